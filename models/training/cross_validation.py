"""Nested cross-validation by group.

Groups are dealt into at most five blocks. Settings, calibration and the gate for a held-out fold are learned
from the blocks that do not hold it, each of them held out in turn. The inner fit that leaves out blocks
i and j serves both, and the outer fits serve as the final model's inner ones: 15 fits instead of 30.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.kernels.scores import softmax
from ramanlive.models.fitting.folds import Split, assign_folds, splits_of
from ramanlive.models.fitting.weighting import choose_weights
from ramanlive.models.training.tuning import Fitted, Tuner
from ramanlive.reasons import Reason

BLOCKS = 5
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """Runs fits side by side, and counts them for a progress bar."""

    def __init__(self, jobs: int, progress: Callable[[int, int], None] | None) -> None:
        self._jobs, self._progress = jobs, progress
        self._done = self.expected = 0

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results, pool = [], ThreadPoolExecutor(self._jobs)
        try:
            for result in pool.map(function, items) if self._jobs > 1 else map(function, items):
                results.append(result)
                self._done += 1
                if self._progress:
                    self._progress(self._done, max(self.expected, self._done))
        finally:
            # An error, or Ctrl-C, does not wait for the fits that are left.
            pool.shutdown(wait=False, cancel_futures=True)
        return results


class HeldOutOutputs(NamedTuple):
    """Each row's held-out probabilities or quantity, and whether it was answered."""

    outputs: Floats
    answered: Bools


class Validation:
    """The folds over `rows` of a cohort, and the fits made on them. `blocks` holds each row's block."""

    def __init__(self, tuner: Tuner, rows: Bools) -> None:
        self._tuner, self._rows = tuner, rows
        cv = tuner.settings.cv
        self._folds = np.full(len(rows), -1)
        self._folds[rows] = tuner.folds(rows, len(rows) if cv == "loo" else cv)
        if not self._folds.max():
            raise InputError("all usable spectra come from one batch: validation needs at least two")
        self.blocks = np.where(rows, self._folds % BLOCKS, -1)
        self._outer = splits_of(self.blocks, rows)
        self._finer = bool(self._folds.max() >= BLOCKS)
        self._shortcut = self._finer and not tuner.copies and tuner.has_shortcut(rows)
        self._refits = np.unique(self._folds[rows]).tolist() if self._finer and not self._shortcut else []
        needed = [] if self._finer and not tuner.settings.tuned else list(self._outer)
        if tuner.settings.tuned:
            needed += [split for outer in self._outer for split in self.inner(outer.train)]
        self._trainings = {split.train.tobytes(): split.train for split in needed}
        self._trials: dict[bytes, tuple[Floats, Bools]] = {}
        self._weights: dict[bytes, Floats] = {}
        self.refusals: dict[int, tuple[Reason, ...]] = {}
        self.changed_bench: HeldOutOutputs | None = None

    @property
    def fit_count(self) -> int:
        return len(self._trainings) + len(self._refits)

    def run(self, workers: Workers) -> HeldOutOutputs:
        """The answers on the same bench. Those on a changed one are left in `changed_bench`."""
        tuner, rows = self._tuner, self._rows
        everyone = np.arange(len(tuner.candidates))

        outer_fits: dict[bytes, Fitted | None] = {outer.train.tobytes(): None for outer in self._outer}

        def trial(train: Bools) -> tuple[Floats, Bools]:
            fitted = tuner.fit(train, everyone)
            if fitted.predictors and train.tobytes() in outer_fits:
                outer_fits[train.tobytes()] = replace(fitted, features=[], copies=[])
            return tuner.score_held_out(fitted, rows & ~train)

        trials = workers.map(trial, list(self._trainings.values()))
        self._trials = dict(zip(self._trainings, trials, strict=True))
        weights = [self.weights(outer.train) for outer in self._outer]
        scores = np.zeros((len(rows), tuner.bench_count, max(len(tuner.labels.classes), 1)))
        answered = np.zeros(scores.shape[:2], dtype=bool)

        def refit(fold: int) -> None:
            test, own = self._folds == fold, weights[fold % BLOCKS]
            found, scored = tuner.score_held_out(tuner.fit(rows & ~test, np.flatnonzero(own)), test)
            scores[test], answered[test] = np.tensordot(own[own != 0], found, 1), scored[:, None]

        workers.map(refit, self._refits)
        if self._shortcut:
            scores[rows, 0], answered[rows] = tuner.leave_each_out(rows), True
        for (train, test), own in zip(self._outer, weights, strict=True):
            if not self._finer:
                found, scored = self._trial(Split(train, test))
                scores[test], answered[test] = np.tensordot(own, found, 1), scored[:, None]
            features, tested = tuner.features(own), np.flatnonzero(test).tolist()
            gate = tuner.gates.fit(features, tuner.kept(train), self.inner(train))
            fitted = outer_fits[train.tobytes()]
            rescore = partial(tuner.classifier(fitted, own).rescore, fitted.pipeline) if fitted else None
            for place, reason in tuner.gates.refusals(gate, features, test, rescore).items():
                row, bench = tested[place // tuner.bench_count], place % tuner.bench_count
                answered[row, bench] = False
                if not bench:
                    self.refusals[row] = (reason,)
        same, *changed = (
            HeldOutOutputs(self._outputs(scores[:, bench]), answered[:, bench].copy())
            for bench in range(tuner.bench_count)
        )
        self.changed_bench = changed[0] if changed else None
        return same

    def weights(self, rows: Bools) -> Floats:
        """The weight of each candidate, from the inner folds of `rows`, on both benches. It needs `run`."""
        tuner = self._tuner
        if not tuner.settings.tuned:
            return np.ones(1)
        if (key := rows.tobytes()) not in self._weights:
            scores, held_out = self._inner_scores(rows)
            held_out &= tuner.gates.shapes.usable(rows)
            samples = tuner.samples(np.flatnonzero(held_out).repeat(tuner.bench_count))
            scores = scores[:, held_out].reshape(len(scores), -1, scores.shape[-1])
            self._weights[key] = choose_weights(scores, samples, tuner.families, tuner.kind_codes)
        return self._weights[key]

    def inner(self, rows: Bools) -> list[Split]:
        if splits := splits_of(self.blocks, rows):
            return splits
        halves = np.zeros(len(rows), dtype=np.int64)
        halves[rows] = assign_folds(self._tuner.samples(rows), 2)
        return splits_of(halves, rows)

    def inner_outputs(self, rows: Bools) -> HeldOutOutputs:
        """Answers to `rows` from their inner folds, before the gate. It needs tuning, and `run` first."""
        scores, held_out = self._inner_scores(rows)
        return HeldOutOutputs(self._outputs(np.tensordot(self.weights(rows), scores[:, :, 0], 1)), held_out)

    def _inner_scores(self, rows: Bools) -> tuple[Floats, Bools]:
        tuner, labels = self._tuner, self._tuner.labels
        scores = np.zeros((len(tuner.candidates), len(rows), tuner.bench_count, max(len(labels.classes), 1)))
        held_out = np.zeros(len(rows), dtype=bool)
        for train, test in self.inner(rows):
            scores[:, test], held_out[test] = self._trial(Split(train, test))
            if labels.classes:
                held_out[test] &= np.isin(labels.target[test], labels.target[train])
        return scores, held_out

    def _trial(self, split: Split) -> tuple[Floats, Bools]:
        found, scored = self._trials[split.train.tobytes()]
        tested = split.test[self._rows & ~split.train]
        return found[:, tested], scored[tested]

    def _outputs(self, scores: Floats) -> Floats:
        scores = np.ascontiguousarray(scores)
        return softmax(scores) if self._tuner.labels.classes else scores
