"""From a detector's own points to the grid: check, despike, resample. Set up once per axis."""

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels import spikes
from ramanlive.kernels.rowwise import gather
from ramanlive.processing import _checks, _narrow_bands
from ramanlive.processing._resampling import Interpolation, unbroken_pieces
from ramanlive.processing.steps.base import Block
from ramanlive.reasons import Reason

NOT_FINITE = Reason("not_finite", "The spectrum has missing or infinite values. Measure it again.")
SATURATED = Reason("saturated", "The detector is saturated. Shorten the exposure or lower the laser power.")
CONSTANT = Reason("no_signal", "The spectrum is flat. Check the laser, the shutter and the detector.")
FILLED_IN = Reason(
    "range_not_covered",
    "Part of the range is padding or a straight line, not a measurement. Measure it, or leave that part out.",
)
_REASONS = {
    _checks.FILLED_IN: FILLED_IN,
    _checks.NOT_FINITE: NOT_FINITE,
    _checks.CONSTANT: CONSTANT,
    _checks.FLAT_TOP: SATURATED,
}


class GridPreparation:
    """Only points within the grid's range, and not in its gaps, are judged."""

    def __init__(self, axis: Floats, grid: Floats, spike_threshold: float | None, bands_cm1: Floats) -> None:
        pieces = sorted(unbroken_pieces(grid), key=lambda piece: piece.start - piece.stop)
        self._stretches = [
            (piece, _Stretch(axis, grid[piece], spike_threshold, bands_cm1)) for piece in pieces
        ]

    def fill(self, block: Block, rows: Floats, saturated: Bools | None, repaired: Bools | None) -> None:
        """Write `rows` to `block`, with their noise and faults."""
        if len(self._stretches) == 1:
            self._stretches[0][1].fill(block, rows, saturated, repaired)
            return
        for rank, (piece, stretch) in enumerate(self._stretches):
            part = Block(np.empty((len(rows), piece.stop - piece.start)), np.empty(len(rows)))
            stretch.fill(part, rows, saturated, repaired)
            block.intensity[:, piece] = part.intensity
            if rank == 0:  # the longest stretch speaks for the noise and for a flat spectrum
                block.noise[:] = part.noise
            for row, reason in part.reasons.items():
                if (rank == 0 or reason is not CONSTANT) and block.reasons.get(row) is not NOT_FINITE:
                    block.reasons[row] = reason


class _Stretch:
    """One unbroken part of the grid. The points just outside it give the despiker context."""

    def __init__(self, axis: Floats, grid: Floats, spike_threshold: float | None, bands_cm1: Floats) -> None:
        interpolation = Interpolation.between(axis, grid)
        first = min(int(np.searchsorted(axis, grid[0])), axis.size - 2)
        stop = max(int(np.searchsorted(axis, grid[-1], side="right")), first + 2)
        reach = int(interpolation.starts[-1]) + interpolation.weights.shape[1]
        context = 0 if spike_threshold is None else spikes.CONTEXT
        self._judged = slice(first, stop)
        self._taken = slice(
            max(min(first, int(interpolation.starts[0])) - context, 0),
            min(max(stop, reach) + context, axis.size),
        )
        self._starts = interpolation.starts - self._taken.start
        self._weights = interpolation.weights
        self._noise_gain = interpolation.noise_gain
        self._spike_threshold = spike_threshold
        self._at_bands = _narrow_bands.points_near(axis, bands_cm1)[self._taken] if bands_cm1.size else None

    def fill(self, block: Block, rows: Floats, saturated: Bools | None, repaired: Bools | None) -> None:
        offset, judged = self._taken.start, self._judged
        taken = np.empty((len(rows), self._taken.stop - offset))
        faults = np.empty(len(rows), dtype=np.int64)
        first, stop = judged.start - offset, judged.stop - offset
        if _checks.take_checked(rows, offset, first, stop, taken, block.noise, faults):
            block.reasons.update({int(row): _REASONS[faults[row]] for row in np.flatnonzero(faults)})
        if saturated is not None:
            for row in np.flatnonzero(saturated[:, judged].any(axis=1) & (faults != _checks.NOT_FINITE)):
                block.reasons[int(row)] = SATURATED
        if self._spike_threshold is not None:
            marks = np.zeros(taken.shape, dtype=bool)
            spikes.remove_spikes(taken, block.noise, self._spike_threshold, marks)
            if self._at_bands is not None:
                _narrow_bands.put_back(taken, rows[:, self._taken], marks, self._at_bands)
            if repaired is not None:
                repaired[:, judged] = marks[:, first:stop]
        if self._weights.shape[1] == 1:
            block.intensity[:] = taken[:, first:stop]
        else:
            gather(taken, self._starts, self._weights, block.intensity)
            block.noise *= self._noise_gain
