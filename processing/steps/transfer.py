"""Make one instrument's spectra look like another's."""

from typing import Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.kernels.rowwise import gather
from ramanlive.processing._resampling import cell_widths
from ramanlive.processing.pairs import MIN_PAIRS, check_pairing, held_out
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, StepTrainingData
from ramanlive.processing.steps.reference import Reference

_MAX_HALF_WINDOW = 50
_POINTS_AT_ONCE = 512


class Pds(Step):
    """Piecewise direct standardisation (Wang, Veltkamp and Kowalski, 1991), from `source` to `target`.

    Both hold the same samples in the same order. Each target point is regressed on the source points
    within `width_cm1`. Where the samples say little, `ridge` holds the map to a plain change of scale.
    """

    name: Literal["pds"] = "pds"
    source: Reference
    target: Reference
    width_cm1: float = Field(20.0, gt=0, le=1e4)
    ridge: float = Field(1e-3, ge=1e-12, le=1e3)

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        counts = len(self.source.intensity), len(self.target.intensity)
        if counts[0] != counts[1] or counts[0] < MIN_PAIRS:
            raise ValueError(
                f"source and target must hold the same three or more samples, not {counts[0]} and {counts[1]}"
            )
        return self

    def learn(self, data: StepTrainingData) -> Learned:
        source, target = data.processed(self.source.spectra()), data.processed(self.target.spectra())

        def predict(left_out: Bools) -> Floats:
            block = Block(source[left_out], np.zeros(left_out.sum()))
            self.prepare(data.axis, self._fit(data.axis, source[~left_out], target[~left_out]))(block)
            return block.intensity

        check_pairing(held_out(len(source), predict), target)
        return self._fit(data.axis, source, target)

    def _fit(self, axis: Floats, source: Floats, target: Floats) -> Learned:
        starts, window = self._windows(axis)
        source_mean, target_mean = source.mean(axis=0), target.mean(axis=0)
        source, target = source - source_mean, target - target_mean
        variation = max(float(np.square(source).sum()), 1e-300)
        gain = np.sqrt(np.square(target).sum() / variation)
        penalty = self.ridge * variation / starts.size * np.eye(window)
        weights = np.empty((starts.size, window))
        for first in range(0, starts.size, _POINTS_AT_ONCE):
            points = slice(first, first + _POINTS_AT_ONCE)
            local = sliding_window_view(source, window, axis=1)[:, starts[points]].transpose(1, 2, 0)
            left = (target[:, points] - gain * source[:, points]).T[..., None]
            weights[points] = np.linalg.solve(local @ local.mT + penalty, local @ left)[..., 0]
        weights[np.arange(starts.size), np.arange(starts.size) - starts] += gain
        mapped_mean = (sliding_window_view(source_mean, window)[starts] * weights).sum(axis=1)
        return {"weights": weights, "offset": target_mean - mapped_mean}

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        starts, window = self._windows(axis)
        weights = self._stored(learned, "weights", axis.size, window)
        offset = self._stored(learned, "offset", axis.size)
        noise_gain = float(np.sqrt(np.square(weights).sum(axis=1).mean()))

        def transfer(block: Block) -> None:
            gather(block.intensity.copy(), starts, weights, block.intensity)
            block.intensity += offset
            block.noise *= noise_gain
            block.baseline = None

        return transfer

    def _windows(self, axis: Floats) -> tuple[Ints, int]:
        half = min(int(self.width_cm1 / np.median(cell_widths(axis)) / 2), _MAX_HALF_WINDOW)
        window = min(2 * half + 1, axis.size)
        return np.clip(np.arange(axis.size, dtype=np.int64) - half, 0, axis.size - window), window
