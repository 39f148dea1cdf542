"""A row of the table, and fair timing."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

clock = time.perf_counter


@dataclass(frozen=True)
class Row:
    """`difference` is between the two results, where the method is the same."""

    work: str
    against: str
    peer_s: float
    ours_s: float
    goal: float = 1.0
    difference: float | None = None

    def __str__(self) -> str:
        ratio = self.peer_s / self.ours_s
        goal = f"{self.goal:g}x" + (" MISSED" if ratio < self.goal else "")
        difference = "" if self.difference is None else f"{self.difference:.0e}"
        cells = (self.work, self.against, _duration(self.peer_s), _duration(self.ours_s), f"{ratio:.1f}x")
        return "| " + " | ".join((*cells, goal, difference)) + " |"


def best_seconds(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each work's best time. They take turns, so that a busy spell slows them all."""
    best = [np.inf] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            start = clock()
            work()
            best[index] = min(best[index], clock() - start)
    return best


def agreement(ours: ArrayLike, peer: ArrayLike, tolerance: float) -> float:
    """The largest difference, as a share of the peer's largest value. Past `tolerance` it stops the run."""
    difference = float(np.abs(np.subtract(ours, peer)).max() / np.abs(peer).max())
    if not difference <= tolerance:
        raise AssertionError(f"the results differ by {difference:.1e}, more than {tolerance:.0e}")
    return difference


def _duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms")
    value, unit = (value, unit) if value >= 1 else (value * 1e3, "µs")
    return f"{value:.3g} {unit}"
