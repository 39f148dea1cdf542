"""Process spectra as training would, and find what stands out in them."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.errors import InputError
from ramanlive.explore.components import (
    Clustering,
    Components,
    Rows,
    clusters_of,
    principal_components,
    sample,
    unmixed,
)
from ramanlive.explore.maps import MapGrid, map_grids
from ramanlive.frozen import Frozen
from ramanlive.models.cohort import choose_grid, covered_shifts
from ramanlive.models.settings import TrainSettings
from ramanlive.processing import Pipeline, Recipe
from ramanlive.processing.steps import Despike, Modpoly, Savgol, Vector
from ramanlive.spectra import Spectra

BAND_HALF_WIDTH_CM1 = 8.0
_MIN_SPECTRA = 3
_BLOCK_ROWS = 1000


class ExploreSettings(Frozen):
    """
    Parameters
    ----------
    clusters
        How many. By default the number from 2 to 6 that parts the spectra best.
    clustering
        `kmeans`, `ward` (hierarchical) or `som` (a self-organising map), on the PCA scores.
    ratios
        Pairs of shifts for a map's band-ratio images, as in `["1003/1450"]`. By default the two bands that
        vary most against each other.
    unmix
        How many non-negative components a map is unmixed into. By default as many as clusters, at least 3.
    range, recipe
        As for training, but a map gets a polynomial baseline by default.
    """

    clusters: int | None = Field(None, ge=1, le=30)
    clustering: Clustering = "kmeans"
    ratios: tuple[tuple[float, float], ...] = Field((), max_length=12)
    unmix: int | None = Field(None, ge=1, le=12)
    range: str | tuple[float, float] | None = None
    recipe: Recipe | None = None

    @field_validator("ratios", mode="before")
    @classmethod
    def _split(cls, ratios: Any) -> Any:
        pairs = [each.split("/") if isinstance(each, str) else each for each in ratios]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError("write a band ratio as two shifts, such as 1003/1450")
        return pairs


@dataclass(frozen=True)
class Exploration:
    """Rows count from 0, as in `spectra`. One that could not be processed holds NaN, and cluster -1.

    `outliers` has the cause for each row that stands out or is refused, worst first. `typical` marks the
    others. `ratios`, `pure_spectra` and `amounts` (NMF) are filled for maps only.
    """

    spectra: Spectra
    settings: ExploreSettings
    recipe: Recipe
    axis: Floats
    axis_unit: str
    processed: Rows
    components: Components
    outliers: dict[int, str]
    typical: Bools
    clusters: Ints
    maps: list[MapGrid]
    ratios: dict[str, Floats]
    pure_spectra: Floats
    amounts: Floats

    def to_dict(self) -> dict[str, Any]:
        return {
            "spectra": len(self.spectra),
            "clusters": self.clusters.tolist(),
            "outliers": sorted(self.outliers),
            "explained_variance": self.components.explained.tolist(),
        }


def explore(spectra: Spectra, settings: ExploreSettings | None = None, **fields: Any) -> Exploration:
    """Needs no labels. The same input gives the same result. `fields` are those of `ExploreSettings`."""
    settings = ExploreSettings(**(dict(settings or {}) | fields))
    has_shifts = spectra.axis_unit == "cm-1" or (spectra.axis_unit == "nm" and spectra.laser_nm is not None)
    maps = map_grids(spectra)
    recipe = settings.recipe or (_default_recipe(for_map=bool(maps)) if has_shifts else Recipe(steps=()))
    source = spectra if has_shifts or recipe.needs_shifts else spectra.replace(axis_unit="cm-1")
    limits = settings.range or (None if has_shifts else (source.axis[0], source.axis[-1]))
    some = source[sample(np.ones(len(source), bool))]
    grid = choose_grid(covered_shifts(some), TrainSettings.model_validate({"range": limits}))
    pipeline = recipe.fit(some, grid)
    processed, outliers = _processed(pipeline, source)
    usable = np.ones(len(spectra), bool)
    usable[list(outliers)] = False
    if usable.sum() < _MIN_SPECTRA:
        cause = f" ({next(iter(outliers.values()))})" if outliers else ""
        raise InputError(f"exploring needs at least {_MIN_SPECTRA} usable spectra, not {usable.sum()}{cause}")

    components = principal_components(processed, usable)
    outliers = _far_out(components, usable) | outliers
    typical = usable & (components.excess <= 1)
    clusters = clusters_of(components.scores, typical, settings.clusters, settings.clustering)
    axis = pipeline.axis
    ratios, pure, amounts = {}, np.empty((0, axis.size)), np.empty((len(spectra), 0))
    if maps or settings.ratios:
        pairs = settings.ratios or _telling_bands(axis, components)
        ratios = {f"{top:g}/{bottom:g}": _ratio(processed, axis, top, bottom) for top, bottom in pairs}
    if (maps or settings.unmix) and components.mean.max() > 0:
        pure, amounts = unmixed(processed, typical, settings.unmix or min(max(3, clusters.max() + 1), 8))
    unit = "cm-1" if has_shifts else spectra.axis_unit
    return Exploration(
        spectra, settings, recipe, axis, unit, processed, components, outliers, typical, clusters,
        maps, ratios, pure, amounts,
    )  # fmt: skip


def _default_recipe(*, for_map: bool) -> Recipe:
    """arPLS can jump between two baselines from one pixel to the next, which would draw false edges."""
    return Recipe(steps=(Despike(), Savgol(), Modpoly(), Vector())) if for_map else Recipe.default()


def _processed(pipeline: Pipeline, spectra: Spectra) -> tuple[Rows, dict[int, str]]:
    """In blocks and as single precision, so that a large map is not held three times."""
    processed = np.empty((len(spectra), pipeline.axis.size), np.float32)

    def block(start: int) -> dict[int, str]:
        result = pipeline.apply(spectra[start : start + _BLOCK_ROWS])
        with np.errstate(over="ignore"):
            rows = result.intensity.astype(np.float32)
        broken = np.flatnonzero(~np.isfinite(rows).all(axis=1)).tolist()
        rows[broken] = np.nan
        processed[start : start + _BLOCK_ROWS] = rows
        causes = dict.fromkeys(broken, "Its values are too large.")
        causes |= {row: reasons[0].message for row, reasons in result.reasons.items()}
        return {start + row: cause for row, cause in causes.items()}

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        refused = list(pool.map(block, range(0, len(spectra), _BLOCK_ROWS)))
    return processed, {row: cause for each in refused for row, cause in each.items()}


def _far_out(components: Components, usable: Bools) -> dict[int, str]:
    excess = components.excess
    rows = np.flatnonzero(usable & (excess > 1))
    return {
        row: f"Has features that the others lack: Q is {excess[row]:.1f} times its limit."
        if components.q_residual[row] / components.q_limit == excess[row]
        else f"An extreme of the usual variation: T² is {excess[row]:.1f} times its limit."
        for row in rows[np.argsort(-excess[rows])].tolist()
    }


def _telling_bands(axis: Floats, components: Components) -> list[tuple[float, float]]:
    """Of the mean spectrum's clear bands, the two that the first component moves furthest apart."""
    from scipy.signal import find_peaks

    mean = components.mean
    peaks = find_peaks(mean, height=0.2 * mean.max(), prominence=0.03 * np.ptp(mean))[0]
    if len(peaks) < 2 or mean.max() <= 0:
        return []
    change = components.loadings[0, peaks] / mean[peaks]
    return [(round(axis[peaks[change.argmax()]]), round(axis[peaks[change.argmin()]]))]


def _ratio(processed: Rows, axis: Floats, top_cm1: float, bottom_cm1: float) -> Floats:
    def height(shift_cm1: float) -> Floats:
        if not axis[0] <= shift_cm1 <= axis[-1]:
            raise InputError(
                f"the band at {shift_cm1:g} lies outside the range, {axis[0]:.0f} to {axis[-1]:.0f}"
            )
        distance = np.abs(axis - shift_cm1)
        return np.asarray(
            processed[:, distance <= max(BAND_HALF_WIDTH_CM1, distance.min())].mean(axis=1), float
        )

    top, bottom = height(top_cm1), height(bottom_cm1)
    return top / np.where(bottom > 0, bottom, np.nan)
