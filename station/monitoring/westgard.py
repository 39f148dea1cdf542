"""Westgard's multirule procedure (Westgard, Barry, Hunt and Groth, Clin. Chem. 27, 493, 1981).

There is one measurement in a run, so the range rule R-4s, which compares two within a run, does not apply.
"""

from collections.abc import Sequence

WARNING = "1-2s"
# name: so many runs in a row, beyond so many standard deviations, on one side of the mean
_REJECTIONS = {"1-3s": (1, 3), "2-2s": (2, 2), "4-1s": (4, 1), "10x": (10, 0)}


def broken_rules(z_scores: Sequence[float]) -> list[str]:
    """Of the last run. Only a run beyond two standard deviations is examined, and that alone is a warning."""
    if abs(z_scores[-1]) <= 2:
        return []
    side = 1 if z_scores[-1] > 0 else -1
    return [WARNING] + [
        name
        for name, (runs, limit) in _REJECTIONS.items()
        if len(z_scores) >= runs and all(side * z > limit for z in z_scores[-runs:])
    ]
