"""Scores and times knack, bm25s and semantic-router on the same sets, in one run."""

import json
import logging
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import Stemmer
import yaml  # type: ignore[import-untyped, unused-ignore]
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import FastEmbedEncoder

MODEL = "Xenova/all-MiniLM-L6-v2"
Skill = dict[str, Any]
Search = Callable[[str], list[str]]


def output(*command: str | Path, **env: str) -> Any:
    return json.loads(subprocess.run(command, env=os.environ | env, check=True, stdout=subprocess.PIPE).stdout)


def read_skills(folder: Path) -> list[Skill]:
    listed = folder / "routing.json"
    examples = json.loads(listed.read_text()) if listed.exists() else {}
    skills: list[Skill] = output("knack", "list", "--json", "--skills", folder)["skills"]
    for skill in skills:
        manifest = Path(skill["path"]).with_name("skill.yaml")
        stated = yaml.safe_load(manifest.read_text()).get("triggers", {}) if manifest.exists() else {}
        skill["examples"] = examples.get(skill["name"], []) + stated.get("examples", [])
        skill["text"] = " ".join([Path(skill["path"]).read_text(), *skill["examples"]])
    return skills


def lexical_peer(skills: list[Skill]) -> Search:
    stemmer, index = Stemmer.Stemmer("english"), bm25s.BM25()
    index.index(bm25s.tokenize([s["text"] for s in skills], stemmer=stemmer, show_progress=False), show_progress=False)

    def search(request: str) -> list[str]:
        tokens = bm25s.tokenize(request, stemmer=stemmer, return_ids=False, show_progress=False)
        return [skills[i]["name"] for i in index.retrieve(tokens, k=10, show_progress=False)[0][0]]

    return search


def dense_peer(skills: list[Skill], encoder: FastEmbedEncoder) -> Search:
    routes = [Route(name=s["name"], utterances=[f"{s['name']}: {s['description']}", *s["examples"]]) for s in skills]
    router = IndexedRouter(encoder, routes, top_k=60, aggregation="max")
    return lambda request: [choice.name for choice in router(request, limit=10)]


def row(name: str, top1: float, recall: float, index: float, seconds: list[float], more: str = "") -> None:
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    print(f"  {name:16} top-1 {top1:.1f}  recall@10 {recall:.1f}  index {index:.1f} s  median {median:.2f} ms  p99 {p99:.2f} ms {more}")


def measure_peer(name: str, build: Callable[[], Search], cases: list[dict[str, Any]]) -> None:
    began = time.perf_counter()
    search = build()
    index, seconds, top1, recall = time.perf_counter() - began, [], [], []
    for case in cases:
        began = time.perf_counter()
        found = search(case["request"])
        seconds.append(time.perf_counter() - began)
        if right := set(case["skills"]):
            top1.append(found[0] in right)
            recall.append(len(right & set(found)) / len(right))
    row(name, 100 * statistics.mean(top1), 100 * statistics.mean(recall), index, seconds)


def measure_knack(name: str, folder: Path, cases: Path, cache: str, embeddings: str) -> None:
    env = {"KNACK_CACHE": cache, "KNACK_EMBEDDINGS": embeddings}
    timed = output("latency", folder, cases, cache, **env)
    report = output("knack", "route", "--json", "--skills", folder, "--gold", cases, **env)
    assert embeddings == "off" or "unavailable" not in report.get("fallback", ""), report["fallback"]
    more = "".join(f" {k} {report[k]['percent']:.0f}" for k in ("precision", "coverage", "abstention", "both") if report[k]["of"])
    row(name, report["top1"]["percent"], report["recall_at_10"]["percent"], timed["index"], timed["requests"], more)


def median_seconds(command: str, cache: str) -> float:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"KNACK_CACHE": cache})
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def compare(folder: Path, encoder: FastEmbedEncoder) -> None:
    path = Path(f"{folder}.cases.jsonl")
    cases, skills = [json.loads(line) for line in path.open()], read_skills(folder)
    print(f"{folder.name}: {len(skills)} skills, {len(cases)} cases", flush=True)
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
        output("knack", "route", "--json", "download the model", KNACK_CACHE=cache)
        measure_knack("knack", folder, path, cache, "on")
        measure_knack("knack, lexical", folder, path, other, "off")
        process = median_seconds(f"knack route --skills {shlex.quote(str(folder))} 'fix a flaky test'", cache)
        reading = median_seconds(f"find {shlex.quote(str(folder))} -type f -exec cat {{}} +", cache)
    measure_peer("bm25s", lambda: lexical_peer(skills), cases)
    measure_peer("semantic-router", lambda: dense_peer(skills, encoder), cases)
    print(f"  a whole knack route process {process:.3f} s; reading the files {reading:.3f} s", flush=True)


def main() -> None:
    logging.disable(logging.WARNING)
    TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384)
    encoder = FastEmbedEncoder(name=MODEL)
    encoder._client.model.tokenizer.enable_padding()  # this export pads every text to 128 tokens, which would slow the peer
    for folder in sys.argv[1:]:
        compare(Path(folder), encoder)


if __name__ == "__main__":
    main()
