"""Run a recipe over more spectra than memory holds, into the rows of one table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ramanlive.errors import InputError
from ramanlive.formats import UnlikeChunks, columns_with_facts, merge
from ramanlive.processing import carried_refusals
from ramanlive.processing.pipeline import Pipeline, Processed
from ramanlive.processing.recipe import Recipe
from ramanlive.spectra import Spectra

# Steps that learn see an even sample of the spectra, of at most this many values.
_SAMPLE_VALUES = 6_000_000


@dataclass
class BatchSummary:
    """`refused` counts spectra by reason code."""

    spectra: int = 0
    points: int = 0
    axis_unit: str = "cm-1"
    axis_range: tuple[float, float] = (0.0, 0.0)
    repaired_spectra: int = 0
    repaired_pixels: int = 0
    refused: dict[str, int] = field(default_factory=dict)


class Batch:
    """`chunks` starts a new pass over the input on each call. The axis is taken in whatever unit it has."""

    def __init__(self, recipe: Recipe, chunks: Callable[[], Iterable[Spectra]]) -> None:
        self._recipe = recipe
        self._chunks = chunks
        self.summary = BatchSummary()
        self.messages: dict[str, str] = {}

    def results(self, *, survey: bool) -> Iterator[Spectra]:
        """Processed chunks, with the columns `refused`, `refused_cm1` and `repaired_pixels`.

        A `survey` is a first pass, for the common range, all the columns, and what the steps learn from.
        Without one, a chunk on another axis than the first raises `UnlikeChunks`.
        """
        self.summary = BatchSummary()
        pipeline, names = self._survey() if survey or self._recipe.learns else (None, {})
        first, surveyed = None, pipeline is not None
        for chunk in self._chunks():
            first = first or chunk[:1]
            if not surveyed and not _same_axis(chunk, first):
                raise UnlikeChunks("the spectra are on different axes")
            blanks = {name: np.full(len(chunk), "") for name in names}
            chunk = chunk.replace(columns=blanks | columns_with_facts(chunk))
            if self._recipe.steps:
                pipeline = pipeline or self._recipe.fit(_as_shifts(chunk))
                chunk = self._table_rows(chunk, pipeline.apply(_as_shifts(chunk), details=True))
            self.summary.spectra += len(chunk)
            self.summary.points, self.summary.axis_unit = chunk.axis.size, chunk.axis_unit
            self.summary.axis_range = (float(chunk.axis[0]), float(chunk.axis[-1]))
            yield chunk

    def _survey(self) -> tuple[Pipeline, dict[str, None]]:
        """The fitted pipeline, and the name of every column in order of appearance."""
        first, low, high, sample = None, -np.inf, np.inf, _EvenSample()
        names: dict[str, None] = {}
        for chunk in self._chunks():
            first = first or chunk
            if not self._recipe.resamples and not _same_axis(chunk, first):
                raise InputError(
                    "the spectra are on different axes: add the step resample to put them on one"
                )
            low, high = max(low, chunk.axis[0]), min(high, chunk.axis[-1])
            names.update(dict.fromkeys(columns_with_facts(chunk)))
            if self._recipe.learns:
                sample.add(_as_shifts(chunk))
        if first is None or low >= high:
            raise InputError("the spectra have no range in common")
        if self._recipe.learns:
            return self._recipe.fit(merge(part for part, _ in sample.parts)), names
        return self._recipe.fit(_as_shifts(first), (low, high) if self._recipe.resamples else None), names

    def _table_rows(self, chunk: Spectra, processed: Processed) -> Spectra:
        # An earlier run's refusals stand: processing hides a flat top, but does not undo it.
        refused, spans = (
            chunk.columns[name].astype(str).tolist() if name in chunk.columns else [""] * len(chunk)
            for name in (carried_refusals.CODE_COLUMN, carried_refusals.SPAN_COLUMN)
        )
        for row, (reason, *_) in processed.reasons.items():
            low, high = -np.inf, np.inf
            computed = np.isfinite(processed.noise[row])
            if reason.code in carried_refusals.LOCAL_CODES and chunk.axis_unit == "cm-1" and computed:
                low, high = carried_refusals.fault_span(chunk, row, processed.grid_cm1)
            earlier = carried_refusals.parse_span(spans[row]) if refused[row] else (low, high)
            spans[row] = carried_refusals.span_text(min(low, earlier[0]), max(high, earlier[1]))
            refused[row] = refused[row] or reason.code
            self.summary.refused[reason.code] = self.summary.refused.get(reason.code, 0) + 1
            self.messages[reason.code] = reason.message
        columns = chunk.columns | {
            carried_refusals.CODE_COLUMN: np.array(refused),
            carried_refusals.SPAN_COLUMN: np.array(spans),
        }
        if self._recipe.spike_threshold is not None and processed.repaired is not None:
            pixels = [""] * len(chunk)
            for row in np.flatnonzero(processed.repaired.any(axis=1)).tolist():
                pixels[row] = " ".join(map(str, np.flatnonzero(processed.repaired[row])))
                self.summary.repaired_spectra += 1
            self.summary.repaired_pixels += int(np.count_nonzero(processed.repaired))
            columns["repaired_pixels"] = np.array(pixels)
        return chunk.replace(
            axis=processed.axis, intensity=processed.intensity, columns=columns, saturated=None
        )


class _EvenSample:
    """Every `stride`th spectrum, with its number. The stride doubles whenever the sample grows too large."""

    def __init__(self) -> None:
        self.parts: list[tuple[Spectra, np.ndarray]] = []
        self._seen = self._values = 0
        self._stride = 1

    def add(self, chunk: Spectra) -> None:
        numbers = np.arange(self._seen, self._seen + len(chunk))
        self._seen += len(chunk)
        self._keep(chunk, numbers)
        while self._values > _SAMPLE_VALUES:
            parts, self.parts, self._values, self._stride = self.parts, [], 0, 2 * self._stride
            for part in parts:
                self._keep(*part)

    def _keep(self, spectra: Spectra, numbers: np.ndarray) -> None:
        chosen = numbers % self._stride == 0
        if chosen.any():
            self.parts.append((spectra[chosen], numbers[chosen]))
            self._values += self.parts[-1][0].intensity.size


def mark_clipping(spectra: Spectra) -> Spectra:
    """Record flat tops as saturated points, before an intensity calibration bends them."""
    raw = _as_shifts(spectra)
    reasons = Recipe(steps=()).fit(raw).apply(raw).reasons
    clipped = [row for row, (reason, *_) in reasons.items() if reason.code == "saturated"]
    if not clipped or spectra.saturated is not None:
        return spectra
    mask = np.zeros(raw.intensity.shape, dtype=bool)
    mask[clipped] = [carried_refusals.unmeasured_points(y) for y in raw.intensity[clipped]]
    return spectra.replace(saturated=mask)


def _as_shifts(spectra: Spectra) -> Spectra:
    return Spectra(spectra.axis, spectra.intensity, saturated=spectra.saturated)


def _same_axis(one: Spectra, other: Spectra) -> bool:
    return one.axis_unit == other.axis_unit and np.array_equal(one.axis, other.axis)
