"""An exploration as one HTML page, whose size does not grow with a map's spectra."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ramanlive
from ramanlive.arrays import Ints
from ramanlive.explore.analysis import Exploration
from ramanlive.explore.components import sample
from ramanlive.formats import column_of
from ramanlive.models.report.offline import offline_page
from ramanlive.models.report.plots import COLOURS

MAX_LISTED_OUTLIERS = 200
_MAX_DOTS = 4000
_MAX_STORED_VALUES = 1_500_000
_MAX_MEANS = 30
_MAX_COLUMNS = 30
_AXIS_TITLES = {"cm-1": "Raman shift (cm⁻¹)", "nm": "Wavelength (nm)", "pixel": "Pixel"}


def exploration_html(found: Exploration, *, title: str = "Spectra", colour_by: str | None = None) -> str:
    """One file that fetches nothing. `colour_by` is the column that it opens with, or `cluster`."""
    spectra, components = found.spectra, found.components
    columns = _columns(found, colour_by)
    listed = np.array(list(found.outliers)[:MAX_LISTED_OUTLIERS], np.int64)
    stored = np.union1d(listed, sample(np.ones(len(spectra), bool), _MAX_STORED_VALUES // found.axis.size))
    measured_axis = spectra.shift_cm1 if found.axis_unit == "cm-1" else spectra.axis
    thinned = slice(None, None, 1 + measured_axis.size // 8192)
    document = {
        "count": len(spectra),
        "colours": COLOURS,
        "axisTitle": _AXIS_TITLES[found.axis_unit],
        "axis": _packed(found.axis),
        "columns": columns,
        "mean": _packed(components.mean),
        "loadings": list(map(_packed, components.loadings)),
        "explained": components.explained,
        "scores": list(map(_packed, components.scores.T)),
        "tSquared": _packed(components.t_squared),
        "q": _packed(components.q_residual),
        "limits": [components.t_squared_limit, components.q_limit],
        "dots": np.union1d(listed, sample(np.isfinite(components.t_squared), _MAX_DOTS)),
        "outliers": list(found.outliers.items())[:MAX_LISTED_OUTLIERS],
        "stored": {"rows": stored, "values": _packed(found.processed[stored])},
        "measured": {
            "axis": _packed(measured_axis[thinned]),
            "values": _packed(spectra.intensity[listed, thinned]),
        },
        "maps": [vars(grid) for grid in found.maps],
        "ratios": {name: _packed(values) for name, values in found.ratios.items()},
        "pure": list(map(_packed, found.pure_spectra)),
        "amounts": list(map(_packed, found.amounts.T)),
    }
    fields = {"found": found, "listed": len(listed), "dots": _MAX_DOTS, "version": ramanlive.__version__}
    return offline_page(
        "ramanlive.explore", "page", document, title=title.encode(errors="replace").decode(), **fields
    )


def _columns(found: Exploration, colour_by: str | None) -> list[dict[str, Any]]:
    """What the plots can be coloured by, the one to start with first."""
    own = found.spectra.columns
    first: Mapping[str, NDArray[Any]] = {"label": own["label"]} if "label" in own else {}
    if colour_by and colour_by != "cluster":
        chosen = column_of(found.spectra, colour_by)
        first = {name: column for name, column in own.items() if column is chosen}
    elif colour_by:
        first = {}
    names = [f"cluster {code + 1}" for code in range(found.clusters.max() + 1)]
    clusters = _categories("cluster", names, found.clusters, found) | {"isClusters": True}
    others = [name for name in own if name not in first and len(np.unique(own[name].astype(str))) > 1]
    described = [_described(name, own[name], found) for name in [*first, *others[:_MAX_COLUMNS]]]
    return [*described[: len(first)], clusters, *described[len(first) :]]


def _described(name: str, column: NDArray[Any], found: Exploration) -> dict[str, Any]:
    if column.dtype.kind in "fiu":
        levels = np.unique(column[np.isfinite(column)])
        if len(levels) > len(COLOURS):
            return {"name": name, "values": _packed(column)}
        codes = np.where(np.isfinite(column), np.searchsorted(levels, column), -1)
        return _categories(name, [f"{level:g}" for level in levels], codes, found)
    levels, codes = np.unique(np.append("", column.astype(str)), return_inverse=True)
    texts = [level.encode(errors="replace").decode() for level in levels[1:].tolist()]
    return _categories(name, texts, codes[1:] - 1, found)


def _categories(name: str, levels: list[str], codes: Ints, found: Exploration) -> dict[str, Any]:
    """A blank has the code -1. Means leave the outliers out."""
    means = []
    for code in range(len(levels) if len(levels) <= _MAX_MEANS else 0):
        members = (codes == code) & found.typical
        if len(rows := found.processed[sample(members, 5000)]):
            mean, spread = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float)
            means.append(
                {"code": code, "count": int(members.sum()), "mean": _packed(mean), "spread": _packed(spread)}
            )
    return {"name": name, "levels": levels, "codes": np.ascontiguousarray(codes), "means": means}


def _packed(values: ArrayLike) -> dict[str, str]:
    with np.errstate(over="ignore"):
        return {"float32": base64.b64encode(np.ascontiguousarray(values, "<f4").tobytes()).decode()}
