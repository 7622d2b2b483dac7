"""Time `knack lint --strict` against skills-ref as a library: compare.py KNACK [LIBRARY]."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import skills_ref

ROUNDS = 7
BUNDLED = Path(__file__).resolve().parents[2] / "library" / "skills"


def generate(library: Path, count: int) -> None:
    """Write skills of about 10 KB, a usual size, from the bundled ones' text. A tenth are invalid."""
    texts = [path.read_text().split("---\n", 2) for path in sorted(BUNDLED.glob("*/SKILL.md"))]
    body = "".join(text[2] for text in texts)
    for number in range(count):
        name = f"job-{number}"
        keys = texts[number % len(texts)][1].split("\n", 1)[1]
        extra = "version: 1.0\n" if number % 10 == 0 else ""
        (library / name).mkdir()
        (library / name / "SKILL.md").write_text(f"---\nname: {name}\n{keys}{extra}---\n{body}")


def refused_by_knack(output: bytes) -> set[Path]:
    findings = json.loads(output)["findings"]
    return {Path(finding["path"]).parent for finding in findings if finding["severity"] == "error"}


def measure(action: Callable[[], object]) -> tuple[float, float]:
    """Return the wall and CPU seconds of an action, its child processes included."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    action()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def compare(knack: str, library: Path) -> None:
    folders = sorted(path.parent for path in library.rglob("SKILL.md"))

    def ours() -> bytes:
        command = [knack, "lint", "--strict", "--json", str(library)]
        return subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout

    def theirs() -> set[Path]:
        return {folder for folder in folders if skills_ref.validate(folder)}

    refused = theirs()
    differing = refused ^ refused_by_knack(ours())
    print(f"{len(folders)} skills; the verdicts agree on {len(folders) - len(differing)}")
    for folder in sorted(differing):
        print(f"  only {'skills-ref' if folder in refused else 'knack'} refuses {folder}")

    rounds = [(measure(ours), measure(theirs)) for _ in range(ROUNDS)]
    for index, clock in enumerate(("wall", "CPU")):
        fast, slow = (statistics.median(times[tool][index] for times in rounds) for tool in (0, 1))
        print(f"{clock:4}  knack {fast:.3f} s  skills-ref {slow:.3f} s  ratio {slow / fast:.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if len(sys.argv) < 3:
            generate(Path(scratch), 1000)
        compare(sys.argv[1], Path(sys.argv[2] if len(sys.argv) > 2 else scratch).resolve())


if __name__ == "__main__":
    main()
