"""Runs one suite, with an agent and a grader that do next to nothing, through both tools.

The cost of a trial is the difference between a long run and a short one, so start-up is left out.
"""

import os
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

FEW, MANY, ROUNDS = 10, 210, 5
AGENT = "echo done"
SKILL = "---\nname: subject\ndescription: Says done.\n---\nSay done.\n"
SUITE = """version: "1"
tasks:
  - name: write
    instruction: Say done.
    graders:
      - type: deterministic
        run: echo '{"score":1}'
        weight: 1
"""


class Model(BaseHTTPRequestHandler):
    """Answers at once. Its own CPU time is not counted."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b'data: {"choices":[{"delta":{"content":"done"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n')

    def log_message(self, format: str, *args: Any) -> None:
        pass


def cost(command: list[str], folder: Path, trials: int) -> tuple[float, float]:
    """Returns the wall and CPU seconds of a run, which must pass."""
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([*command, f"--trials={trials}", "--parallel=1"], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main() -> None:
    work = Path(sys.argv[1])
    folder = work / "subject"
    folder.mkdir()
    (folder / "SKILL.md").write_text(SKILL)
    (folder / "eval.yaml").write_text(SUITE)
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    knack = [f"{work}/knack", "eval", "--no-baseline", "--fresh", f"--data={work}/data"]
    commands = {
        "knack, own loop": [*knack, "--model=compat/m", f"--base-url=http://127.0.0.1:{server.server_port}"],
        "knack, outside agent": [*knack, f"--agent={AGENT}"],
        "skillgrade": [
            f"{work}/node_modules/.bin/skillgrade", "--ci", "--provider=local", "--agent=command",
            f"--command={AGENT}", f"--output={work}/out",
        ],
    }
    samples: dict[str, list[list[float]]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            few, many = cost(command, folder, FEW), cost(command, folder, MANY)
            samples[name].append([1000 * (b - a) / (MANY - FEW) for a, b in zip(few, many)])
    medians = {name: [statistics.median(column) for column in zip(*rows)] for name, rows in samples.items()}
    for name, (wall, cpu) in medians.items():
        print(f"{name:21} a trial: wall {wall:.1f} ms, CPU {cpu:.1f} ms ({cpu / medians['skillgrade'][1]:.2f} of skillgrade's)")


if __name__ == "__main__":
    main()
