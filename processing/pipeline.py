"""A recipe made ready for one grid: the one path that every spectrum takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.processing._narrow_bands import COARSE_CM1, SURVEYED_SPECTRA, recurring_shifts
from ramanlive.processing._resampling import as_grid, coarseness, shortfall
from ramanlive.processing._to_grid import NOT_FINITE, GridPreparation
from ramanlive.processing.carried_refusals import carried_reasons
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, StepTrainingData, spacing
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

if TYPE_CHECKING:
    from ramanlive.processing.recipe import Recipe

# Spectra pass through all the steps in blocks that stay in the CPU's cache.
_BLOCK_VALUES = 32_768
_REMEMBERED_AXES = 16
_NARROW_BANDS = "narrow_bands_cm1"


@dataclass(frozen=True, slots=True)
class Processed:
    """Processed spectra, one row each.

    `reasons` lists the rows that cannot be trusted; those that could not be computed at all hold NaN.
    `noise` is each row's standard deviation per point, in the units of `intensity`.
    `resampled` holds the despiked spectra on `grid_cm1`, before the other steps. With details, `baseline`
    is what was then subtracted from those, and `repaired` marks the input's repaired pixels.
    """

    axis: Floats
    intensity: Floats
    reasons: dict[int, tuple[Reason, ...]]
    noise: Floats
    grid_cm1: Floats
    resampled: Floats
    baseline: Floats | None = None
    repaired: Bools | None = None


class Pipeline:
    """Made by `Recipe.fit`. Thread-safe, and a row's result is bit-identical alone or in any batch.

    Input is resampled to `grid_cm1`. Results are on `axis`, which lacks any points that steps drop.
    """

    def __init__(self, recipe: "Recipe", grid_cm1: ArrayLike) -> None:
        self.recipe = recipe
        self.grid_cm1 = self.axis = recipe.grid_from(as_grid(grid_cm1))
        self._spike_threshold = recipe.spike_threshold
        self._operations: list[Operation] = []
        self._arrays: dict[str, Floats] = {}
        self._intakes: dict[bytes, GridPreparation | Reason] = {}

    @classmethod
    def learn(cls, recipe: "Recipe", grid_cm1: ArrayLike, spectra: Spectra) -> Self:
        pipeline = cls(recipe, grid_cm1)
        if recipe.spike_threshold is not None and spacing(spectra.shift_cm1) > COARSE_CM1:
            some = spectra[:: len(spectra) // SURVEYED_SPECTRA + 1]
            repaired = cls(recipe, grid_cm1).apply(some, details=True).repaired
            assert repaired is not None
            pipeline._arrays[_NARROW_BANDS] = recurring_shifts(spectra.shift_cm1, repaired)
        for step in recipe.steps_on_grid:
            training = partial(pipeline._usable_rows, spectra, step)
            data = StepTrainingData(pipeline.axis, training, partial(pipeline._every_row, step))
            pipeline._append(step, step.learn(data))
        return pipeline

    @classmethod
    def restore(cls, recipe: "Recipe", grid_cm1: ArrayLike, arrays: Mapping[str, Floats]) -> Self:
        """The pipeline whose `arrays()` these are."""
        pipeline = cls(recipe, grid_cm1)
        if _NARROW_BANDS in arrays:
            pipeline._arrays[_NARROW_BANDS] = np.array(arrays[_NARROW_BANDS], dtype=np.float64).ravel()
        for index, step in enumerate(recipe.steps_on_grid):
            prefix = f"{index}_{step.name}_"
            learned = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
            pipeline._append(step, learned)
        return pipeline

    def __reduce__(self) -> tuple[Any, ...]:
        """Operations are closures, so worker processes and scikit-learn get a pipeline by restoring it."""
        return self.restore, (self.recipe, self.grid_cm1, self._arrays)

    def arrays(self) -> dict[str, Floats]:
        """All that the steps learned."""
        return dict(self._arrays)

    def apply(self, spectra: Spectra, *, details: bool = False) -> Processed:
        """Check, despike and resample `spectra`, then run the other steps. A bad row never raises.

        A row that the `refused` column marks stays refused, since processing can hide the cause.
        """
        count = len(spectra)
        result = Processed(
            axis=self.axis,
            intensity=np.empty((count, self.axis.size)),
            reasons={},
            noise=np.empty(count),
            grid_cm1=self.grid_cm1,
            resampled=np.empty((count, self.grid_cm1.size)),
            baseline=np.zeros((count, self.grid_cm1.size)) if details else None,
            repaired=np.zeros(spectra.intensity.shape, dtype=bool) if details else None,
        )
        intake = self._intake(spectra.shift_cm1)
        if isinstance(intake, Reason):
            for row in range(count):
                _refuse(result, row, intake, blank=True)
            return result
        height = max(_BLOCK_VALUES // self.grid_cm1.size, 1)
        for start in range(0, count, height):
            self._apply_to_block(intake, spectra, slice(start, start + height), result)
        for row, reason in carried_reasons(spectra, self.grid_cm1).items():
            _refuse(result, row, reason, blank=False)
        return result

    def transform(self, intensity: Floats) -> Floats:
        """Only the steps after resampling, with no checks, for rows that are already on the grid."""
        if intensity.ndim != 2 or intensity.shape[1] != self.grid_cm1.size:
            raise InputError(f"expected rows of {self.grid_cm1.size} points, not shape {intensity.shape}")
        result = np.empty((len(intensity), self.axis.size))
        height = max(_BLOCK_VALUES // self.grid_cm1.size, 1)
        for start in range(0, len(intensity), height):
            rows = _working_copy(intensity[start : start + height], result[start : start + height])
            block = Block(rows, np.zeros(len(rows)))
            for operate in self._operations:
                operate(block)
            result[start : start + height] = block.intensity
        return result

    def _apply_to_block(
        self, intake: GridPreparation, spectra: Spectra, rows: slice, result: Processed
    ) -> None:
        block = Block(result.resampled[rows], result.noise[rows])
        saturated = None if spectra.saturated is None else spectra.saturated[rows]
        repaired = None if result.repaired is None else result.repaired[rows]
        intake.fill(block, spectra.intensity[rows], saturated, repaired)
        block.intensity = _working_copy(block.intensity, result.intensity[rows])
        block.baseline = None if result.baseline is None else result.baseline[rows]
        for operate in self._operations:
            operate(block)
        result.intensity[rows] = block.intensity
        if not np.isfinite(block.intensity).all():
            for row in np.flatnonzero(~np.isfinite(block.intensity).all(axis=1)).tolist():
                block.reasons.setdefault(row, NOT_FINITE)
        for row in sorted(block.reasons):
            _refuse(result, rows.start + row, block.reasons[row], blank=block.reasons[row] is NOT_FINITE)

    def _intake(self, axis: Floats) -> GridPreparation | Reason:
        key = axis.tobytes()
        intake = self._intakes.get(key)
        if intake is None:
            if problem := shortfall(axis, self.grid_cm1) or coarseness(axis, self.grid_cm1):
                intake = Reason("range_not_covered", f"The spectrum {problem}. Check the grating and range.")
            else:
                bands_cm1 = self._arrays.get(_NARROW_BANDS, np.empty(0))
                intake = GridPreparation(axis, self.grid_cm1, self._spike_threshold, bands_cm1)
            if len(self._intakes) >= _REMEMBERED_AXES:
                self._intakes = {}
            self._intakes[key] = intake
        return intake

    def _append(self, step: Step, learned: Learned) -> None:
        learned = {name: np.array(array, dtype=np.float64, order="C") for name, array in learned.items()}
        prefix = f"{len(self._operations)}_{step.name}_"
        self._operations.append(step.operation(self.axis, learned))
        self._arrays.update({prefix + name: array for name, array in learned.items()})
        self.axis = step.output_axis(self.axis)

    def _usable_rows(self, spectra: Spectra, step: Step) -> Floats:
        processed = self.apply(spectra)
        if len(processed.reasons) == len(spectra):
            cause = processed.reasons[0][0].message if len(spectra) else "There are none."
            raise InputError(f"{step.name} has no usable spectra to learn from. {cause}")
        return np.delete(processed.intensity, list(processed.reasons), axis=0)

    def _every_row(self, step: Step, spectra: Spectra) -> Floats:
        processed = self.apply(spectra)
        for reasons in processed.reasons.values():
            raise InputError(f"a reference of {step.name} is unusable. {reasons[0].message}")
        return processed.intensity


def _working_copy(rows: Floats, destination: Floats) -> Floats:
    """In the result's own memory, unless steps drop points."""
    if rows.shape != destination.shape:
        return np.array(rows, dtype=np.float64, order="C")
    destination[:] = rows
    return destination


def _refuse(result: Processed, row: int, reason: Reason, *, blank: bool) -> None:
    result.reasons[row] = (reason,)
    if blank:
        for values in (result.intensity, result.noise, result.resampled, result.baseline):
            if values is not None:
                values[row] = np.nan
