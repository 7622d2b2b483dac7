"""Grows a library to 100,000 skills, and plots accuracy and prompt size against its size.

usage: scale.py SET DISTRACTORS

Up to the set's size, a library is a random part of it. Then distractors are added,
and beyond their number, renamed copies of them; accuracy is not measured on copies.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

SIZES = [10, 30, 100, 300, 1000, 3000, 10_000, 100_000]
SKILL_BODY = re.compile(r"<skill_content name=.*</skill_content>", re.DOTALL)
prompt_sizes: list[int] = []


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for message in request["messages"]:
            message["content"] = SKILL_BODY.sub("", message["content"])
        prompt_sizes.append(len(json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b'data: {"choices":[{"delta":{"content":"Done."},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n')

    def log_message(self, format: str, *args: Any) -> None:
        pass


def grow(library: Path, sources: list[Path], start: int, size: int) -> None:
    for i in range(start, size):
        copy, source = i // len(sources), sources[i % len(sources)]
        name, text = source.name, (source / "SKILL.md").read_text()
        if copy:
            name = f"{name[:60].strip('-')}-{copy}"
            text = re.sub(r"(?m)^name:.*", f"name: {name}", text, count=1)
        (library / name).mkdir(exist_ok=True)
        (library / name / "SKILL.md").write_text(text)


def run(*command: str | Path) -> tuple[Any, float, float]:
    """Returns a command's JSON, its seconds and its peak memory in MB."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        result = json.load(process.stdout)
        return result, time.perf_counter() - began, os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def measure(work: Path, size: int, cases: list[dict[str, Any]], port: int) -> dict[str, float]:
    library, gold = work / "skills", work / "gold.jsonl"
    cases = [c for c in cases if all((library / name).exists() for name in c["skills"])]
    gold.write_text("".join(json.dumps(c) + "\n" for c in cases))
    flags: list[str | Path] = ["--json", "--skills", library, "--data", work / "data"]
    report, _, first_mb = run("knack", "route", "--gold", gold, *flags)
    seconds, mb = min(run("knack", "route", "fix a flaky test", *flags)[1:] for _ in range(4))  # the first ones warm the page cache
    timed, _, _ = run("latency", library, gold, os.environ["KNACK_CACHE"])
    prompt_sizes.clear()
    for case in random.Random(1).sample(cases, 10):
        run("knack", "run", "--model", "compat/m", "--base-url", f"http://127.0.0.1:{port}", *flags, "--", case["request"])
    return {
        "skills": size, "top1": report["top1"]["percent"], "recall": report["recall_at_10"]["percent"],
        "prompt_kb": max(prompt_sizes) / 1000, "request_ms": 1000 * statistics.median(timed["requests"]),
        "process_s": seconds, "memory_mb": mb, "indexing_mb": first_mb,
    }


def plot(rows: list[dict[str, float]], distinct: int) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, (accuracy, prompt) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    real = [r for r in rows if r["skills"] <= distinct]
    for key, label in (("recall", "Recall@10"), ("top1", "Top-1")):
        accuracy.semilogx([r["skills"] for r in real], [r[key] for r in real], marker="o", label=label)
    accuracy.set(xlabel="Skills", title="Accuracy, %", ylim=(0, 105))
    accuracy.legend()
    prompt.semilogx([r["skills"] for r in rows], [r["prompt_kb"] for r in rows], marker="o")
    prompt.set(xlabel="Skills", title="First model request, KB", ylim=(0, 12))
    figure.savefig(Path(__file__).parents[2] / "docs" / "routing.svg", metadata={"Date": None})


def main() -> None:
    sources: dict[str, Path] = {}
    for folder in sys.argv[1:3]:
        found = sorted(path.parent for path in Path(folder).glob("*/SKILL.md"))
        for source in random.Random(1).sample(found, len(found)):
            sources.setdefault(source.name, source)
    cases = [json.loads(line) for line in Path(f"{sys.argv[1]}.cases.jsonl").read_text().split("\n") if line]
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    rows = []
    with tempfile.TemporaryDirectory() as work:
        os.environ.setdefault("KNACK_CACHE", f"{work}/cache")
        (Path(work) / "skills").mkdir()
        for start, size in zip([0, *SIZES], SIZES):
            grow(Path(work) / "skills", list(sources.values()), start, size)
            rows.append(measure(Path(work), size, cases, server.server_port))
            print({key: round(value, 2) for key, value in rows[-1].items()}, flush=True)
    plot(rows, len(sources))


if __name__ == "__main__":
    main()
