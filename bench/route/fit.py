"""Fits the ranker's weights, prints them as Go, and checks them on held-out sources.

usage: fit.py SIGNALS.jsonl...   (one file for each set, from ./signals)
"""

import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float64]
SHORTLIST = 24
# The last signals carry what an author said outright, so they are set and not fitted.
STATED = np.array([12.0, -4.0, -3.0, -20.0])
STATED_CONTEXT = np.array([-3.0])
PRELOAD = 0.7


@dataclass
class Rows:
    name: str
    signals: Floats
    right: NDArray[np.bool_]
    padding: Floats
    context: Floats
    wanted: NDArray[np.int64]
    size: NDArray[np.int64]
    fold: NDArray[np.int64]

    def where(self, keep: NDArray[np.bool_]) -> "Rows":
        return Rows(self.name, *(array[keep] for array in list(vars(self).values())[1:]))

    def shares(self, weights: Floats) -> Floats:
        logits = self.signals @ weights + self.padding
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def importance(self) -> float:
        return min(1.0, len(self.wanted) / 1000) / max(len(self.wanted), 1)


def read(path: Path) -> Rows:
    rows = [json.loads(line) for line in path.open()]
    signals = np.zeros((len(rows), SHORTLIST, len(rows[0]["Signals"][0])))
    right, padding = np.zeros(signals.shape[:2], bool), np.full(signals.shape[:2], -1e9)
    for i, row in enumerate(rows):
        n = len(row["Right"])
        signals[i, :n], right[i, :n], padding[i, :n] = row["Signals"], row["Right"], 0
    columns = [np.array([row[key] for row in rows]) for key in ("Context", "Wanted", "Size")]
    fold = np.array([zlib.crc32(row["Source"].split(":")[0].encode()) % 4 for row in rows])
    return Rows(path.stem, signals, right, padding, columns[0], columns[1], columns[2], fold)


def fit_signals(sets: list[Rows]) -> Floats:
    sets = [s.where(s.right.any(1) & (s.size == 0)) for s in sets]

    def loss(free: Floats) -> tuple[float, Floats]:
        total, slope = 1e-4 * float(free @ free), 2e-4 * free
        for s in sets:
            shares = s.shares(np.r_[free, STATED])
            on_right = (shares * s.right).sum(1, keepdims=True)
            total -= s.importance() * np.log(on_right + 0.003).sum()  # some labels are wrong
            pull = shares * (on_right - s.right) / (on_right + 0.003)
            slope += s.importance() * np.einsum("ij,ijk->k", pull, s.signals)[: len(free)]
        return total, slope

    return np.asarray(np.r_[minimize(loss, np.ones(sets[0].signals.shape[2] - len(STATED)), jac=True).x, STATED])


def scores(s: Rows, signals: Floats, context: Floats) -> Floats:
    return np.asarray(s.shares(signals)[:, 0] / (1 + np.exp(-s.context @ context)))


def fit_context(sets: list[Rows], signals: Floats) -> Floats:
    # With a pool, an unlabelled skill is often right, which would teach needless doubt.
    sets = [s for s in sets if "pool" not in s.name and len(s.wanted)]
    best = [s.shares(signals)[:, 0] for s in sets]

    def loss(free: Floats) -> float:
        total = 1e-4 * float(free @ free)
        for s, share in zip(sets, best):
            chance = (share / (1 + np.exp(-s.context @ np.r_[free, STATED_CONTEXT]))).clip(1e-3, 1 - 1e-3)
            total -= s.importance() * np.log(np.where(s.right[:, 0], chance, 1 - chance)).sum()
        return total

    return np.asarray(np.r_[minimize(loss, np.zeros(sets[0].context.shape[1] - 1)).x, STATED_CONTEXT])


def top1(s: Rows, signals: Floats) -> NDArray[np.bool_]:
    s = s.where((s.size == 0) & (s.wanted > 0))
    return np.asarray(s.right[np.arange(len(s.right)), s.shares(signals).argmax(1)])


def main() -> None:
    sets = [read(Path(path)) for path in sys.argv[1:]]
    signals = fit_signals(sets)
    context = fit_context(sets, signals)
    for kind, weights in (("Signals", signals), ("Context", context)):
        print(f"{kind}{{{', '.join(f'{round(w, 2) + 0:g}' for w in weights)}}},")
    held_out = [fit_signals([s.where(s.fold != fold) for s in sets]) for fold in range(4)]
    for s in sets:
        unseen = np.concatenate([top1(s.where(s.fold == fold), held_out[fold]) for fold in range(4)])
        print(f"{s.name}: top-1 {100 * top1(s, signals).mean():.1f}, with its source held out {100 * unseen.mean():.1f}")
        for size in np.unique(s.size):
            part = s.where(s.size == size)
            sure, right, needed = scores(part, signals, context) >= PRELOAD, part.right[:, 0], part.wanted > 0
            abstention = f"{100 * (~sure[~needed]).mean():.0f}" if (~needed).any() else "-"
            print(
                f"  size {size or 'all'}: precision {100 * right[sure & needed].mean():.0f},"
                f" coverage {100 * (sure & right)[needed].mean():.0f}, abstention {abstention}"
            )


if __name__ == "__main__":
    main()
