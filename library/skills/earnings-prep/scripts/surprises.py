"""Print a Markdown table of earnings beats and misses.

Usage: surprises.py QUARTER ESTIMATE ACTUAL [QUARTER ESTIMATE ACTUAL ...]
"""

import re
import sys
from decimal import Decimal


def number(text: str) -> Decimal:
    if not re.fullmatch(r"[-+]?\d*\.?\d+", text):
        sys.exit(f"{text!r} is not a plain number; write it like 1.25 or -0.40")
    return Decimal(text)


def outcome(estimate: Decimal, actual: Decimal) -> str:
    if actual == estimate:
        return "in line"
    return "beat" if actual > estimate else "miss"


def surprise(estimate: Decimal, actual: Decimal) -> str:
    if estimate == 0:
        return "n/a"
    # Dividing by the magnitude makes a smaller loss than expected positive.
    return f"{(actual - estimate) / abs(estimate):+.1%}"


def main(args: list[str]) -> None:
    if not args or len(args) % 3:
        sys.exit(__doc__)
    quarters = [
        (args[i], number(args[i + 1]), number(args[i + 2]))
        for i in range(0, len(args), 3)
    ]
    print("| Quarter | Estimate | Actual | Surprise | Result |")
    print("|---|--:|--:|--:|---|")
    for label, estimate, actual in quarters:
        change, result = surprise(estimate, actual), outcome(estimate, actual)
        print(f"| {label} | {estimate} | {actual} | {change} | {result} |")
    beats = sum(actual > estimate for _, estimate, actual in quarters)
    print(f"\nBeat the estimate in {beats} of {len(quarters)} quarters.")


if __name__ == "__main__":
    main(sys.argv[1:])
