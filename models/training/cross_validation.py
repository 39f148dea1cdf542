"""Nested cross-validation by group.

Groups are dealt into at most five blocks. Settings, calibration and the gate for a held-out fold are learned
from the blocks that do not hold it, each of them held out in turn. The inner fit that leaves out blocks
i and j serves both, and the outer fits serve as the final model's inner ones: 15 fits instead of 30.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels.scores import softmax
from ramanlive.models.fitting.folds import Split, assign_folds, splits_of
from ramanlive.models.fitting.weighting import choose_weights
from ramanlive.models.gate import Gate
from ramanlive.models.training.tuning import Fitted, Tuner

BLOCKS = 5
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """Runs fits side by side, and counts them for a progress bar."""

    def __init__(self, jobs: int, progress: Callable[[int, int], None] | None) -> None:
        self._jobs, self._progress = jobs, progress
        self._done = self.expected = 0

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        from joblib import Parallel, delayed

        results = []
        parallel = Parallel(self._jobs, prefer="threads", return_as="generator")
        for result in parallel(delayed(function)(item) for item in items):
            results.append(result)
            self._done += 1
            if self._progress:
                self._progress(self._done, max(self.expected, self._done))
        return results


class Validation:
    """The folds over `rows` of a learner's cohort, and the fits made on them."""

    def __init__(self, tuner: Tuner, rows: Bools) -> None:
        self._tuner, self._rows = tuner, rows
        cv = tuner.settings.cv
        self._folds = np.full(len(rows), -1)
        self._folds[rows] = assign_folds(tuner.samples(rows), len(rows) if cv == "loo" else cv)
        self._blocks = self._folds % BLOCKS
        self._outer = splits_of(self._blocks, rows)
        self._finer = bool(self._folds.max() >= BLOCKS)
        self._shortcut = self._finer and cv == "loo" and tuner.has_shortcut(rows)
        self._refits = np.unique(self._folds[rows]).tolist() if self._finer and not self._shortcut else []
        needed = [] if self._finer and not tuner.settings.tuned else list(self._outer)
        if tuner.settings.tuned:
            needed += [split for outer in self._outer for split in self._inner(outer.train)]
        self._trainings = {split.train.tobytes(): split.train for split in needed}
        self._trials: dict[bytes, tuple[Floats, Bools]] = {}

    @property
    def fit_count(self) -> int:
        return len(self._trainings) + len(self._refits)

    def run(self, workers: Workers) -> tuple[Floats, Bools]:
        """Each row's held-out probabilities or quantity, and whether it was answered."""
        tuner = self._tuner
        everyone = np.arange(len(tuner.candidates))
        outer_fits: dict[bytes, Fitted | None] = {outer.train.tobytes(): None for outer in self._outer}

        def trial(train: Bools) -> tuple[Floats, Bools]:
            fitted = tuner.fit(train, everyone)
            if tuner.settings.tuned and train.tobytes() in outer_fits:
                outer_fits[train.tobytes()] = fitted
            return tuner.score_held_out(fitted, self._rows & ~train)

        trials = workers.map(trial, list(self._trainings.values()))
        self._trials = dict(zip(self._trainings, trials, strict=True))
        weights = [self.weights(outer.train) for outer in self._outer]
        scores = np.zeros((len(self._rows), max(len(tuner.labels.classes), 1)))
        answered = np.zeros(len(self._rows), dtype=bool)

        def refit(fold: int) -> None:
            test, own = self._folds == fold, weights[fold % BLOCKS]
            found, scored = tuner.score_held_out(tuner.fit(self._rows & ~test, np.flatnonzero(own)), test)
            scores[test], answered[test] = np.tensordot(own[own != 0], found[:, test], 1), scored[test]

        workers.map(refit, self._refits)
        if self._shortcut and not tuner.settings.tuned:
            scores[self._rows] = tuner.leave_each_out(self._rows, weights[0], self._rows)
        answered |= self._rows & self._shortcut
        for (train, test), own in zip(self._outer, weights, strict=True):
            if self._shortcut and tuner.settings.tuned:
                scores[test] = tuner.leave_each_out(tuner.kept(train) | test, own, test)
            elif not self._finer:
                found, scored = self._trials[train.tobytes()]
                scores[test], answered[test] = np.tensordot(own, found[:, test], 1), scored[test]
            fitted = outer_fits[train.tobytes()]
            tolerated_cm1 = tuner.tolerated_shift_cm1(fitted, own) if fitted else np.inf
            features = tuner.features(own)
            gate = self.gate(train, features, tolerated_cm1)
            refused = gate.refusals(tuner.processed.resampled[test], [table[test] for table in features])
            answered[np.flatnonzero(test)[list(refused)]] = False
        return softmax(scores) if tuner.labels.classes else scores, answered

    def gate(self, rows: Bools, features: list[Floats], tolerated_shift_cm1: float) -> Gate:
        tuner = self._tuner
        return Gate.fit(tuner.shapes, features, tuner.kept(rows), self._inner(rows), tolerated_shift_cm1)

    def weights(self, rows: Bools) -> Floats:
        """The weight of each candidate, from the inner folds of `rows`. It needs `run` first."""
        tuner = self._tuner
        if not tuner.settings.tuned:
            return np.ones(1)
        scores = np.zeros((len(tuner.candidates), len(rows), max(len(tuner.labels.classes), 1)))
        held_out = np.zeros(len(rows), dtype=bool)
        for train, test in self._inner(rows):
            found, scored = self._trials[train.tobytes()]
            if tuner.labels.classes:
                scored = scored & np.isin(tuner.labels.target, tuner.labels.target[train])
            scores[:, test], held_out[test] = found[:, test], scored[test]
        held_out &= tuner.shapes.usable(rows)
        return choose_weights(scores[:, held_out], tuner.samples(held_out), tuner.families)

    def _inner(self, rows: Bools) -> list[Split]:
        if splits := splits_of(self._blocks, rows):
            return splits
        halves = np.zeros(len(rows), dtype=np.int64)
        halves[rows] = assign_folds(self._tuner.samples(rows), 2)
        return splits_of(halves, rows)
