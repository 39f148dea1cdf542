"""From a reader's arrays to `Spectra`: the axis unit, and the facts that travel as columns until the end."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.headers import ROLES
from ramanlive.limits import SAME_LASER_NM
from ramanlive.spectra import AxisUnit, Spectra

CHUNK_VALUES = 2**20
_TRUTH = dict.fromkeys(("true", "yes", "1", "wahr", "vrai"), True)
_TRUTH |= dict.fromkeys(("false", "no", "0", "falsch", "faux"), False)
# No leading zeros and at most 15 digits: anything else is an identifier that a float would change.
_QUANTITY = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d\d?)?")


def assemble(
    axis: ArrayLike,
    unit: AxisUnit | None,
    intensity: ArrayLike,
    columns: Mapping[str, Any],
    given: DataOptions,
) -> Spectra:
    """`unit` is None where the file states none. A column may be one value for all, or None for unknown."""
    with np.errstate(invalid="ignore"):  # Damaged binary files hold signalling NaNs.
        spectra = Spectra(axis, intensity)
    if given.laser_nm is not None:
        columns = {**columns, "laser_nm": given.laser_nm}
    for name, column in columns.items():
        if column is not None:
            spectra.columns[name] = np.broadcast_to(column, len(spectra)).copy()
    if unit == "nm" and spectra.axis[0] < 100 and not given.axis_unit:
        raise InputError(
            f"the axis is marked as nm, yet starts at {spectra.axis[0]:g}: state its unit (--axis-unit)"
        )
    unit = given.axis_unit or unit or _unstated_unit(spectra.axis, spectra.columns.get("laser_nm"))
    return Spectra.on_axis(spectra.axis, unit, spectra.intensity, columns=spectra.columns)


def monotonic(values: Floats) -> bool:
    """Whether `values` only rise or only fall."""
    return len(values) > 1 and bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def counts_up(values: Floats) -> bool:
    """Whether `values` are 0, 1, 2... or 1, 2, 3..."""
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _unstated_unit(axis: Floats, laser_nm: Floats | None) -> AxisUnit:
    if counts_up(axis):
        return "pixel"
    low, high = axis[0], axis[-1]
    # A Raman spectrum in nm spans a few hundred units at most, in finer steps than one in cm⁻¹.
    if not (axis.size >= 100 and low > 390 and high < min(1.6 * low, 1500) and high - low < 0.6 * axis.size):
        return "cm-1"
    if laser_nm is not None and 0.9 * laser_nm[0] < low < high < 1.6 * laser_nm[0]:
        return "nm"
    raise InputError(
        f"the axis ({low:g} to {high:g}) has no unit and looks like wavelengths: "
        "give the laser wavelength (--laser-nm) if it is in nm, or state its unit (--axis-unit)"
    )


def columns_with_facts(spectra: Spectra) -> dict[str, NDArray[Any]]:
    """The columns, and one more for each known fact of the bench. `with_facts` undoes this."""
    facts: dict[str, float | str] = {}
    if spectra.laser_nm is not None:
        facts["laser_nm"] = float(spectra.laser_nm)
    if spectra.intensity_corrected is not None:
        facts["intensity_corrected"] = str(spectra.intensity_corrected).lower()
    if spectra.simulated:
        facts["simulated"] = "true"
    added = {name: np.full(len(spectra), fact) for name, fact in facts.items() if name not in spectra.columns}
    return spectra.columns | added


def with_facts(spectra: Spectra) -> Spectra:
    """Turn the columns that describe the bench into attributes. One that varies also stays a column."""
    columns = dict(spectra.columns)
    facts: dict[str, Any] = {}
    if "laser_nm" in columns:
        known = columns["laser_nm"][~np.isnan(columns["laser_nm"])]
        tolerance_nm = 0 if spectra.axis_unit == "nm" else SAME_LASER_NM
        if known.size and known.max() <= known.min() + tolerance_nm:
            facts["laser_nm"] = float(np.sort(known)[known.size // 2])
        if len(np.unique(columns["laser_nm"])) == 1:
            del columns["laser_nm"]
    for name in ("intensity_corrected", "simulated"):
        if name in columns:
            texts = {str(text).lower() for text in columns[name].tolist()}
            if odd := texts - {"", *_TRUTH}:
                raise InputError(f"column {name!r} holds {min(odd)!r}: use true or false")
            truths = {_TRUTH.get(text) for text in texts}
            if len(truths) == 1:
                del columns[name]
            agreed = next(iter(truths)) if len(truths) == 1 else None
            facts[name] = True in truths if name == "simulated" else agreed
    unknown = {"laser_nm": None, "intensity_corrected": None, "simulated": False}
    return spectra.replace(columns=columns, **(unknown | facts))


def with_numeric_columns(spectra: Spectra, keep: str | None = None) -> Spectra:
    """Carried columns become floats where that merges no two different cells. `keep` stays text."""
    typed = {
        name: column if name == keep else _typed(name, column) for name, column in spectra.columns.items()
    }
    return spectra.replace(columns=typed)


def _typed(name: str, column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind != "U" or name in ROLES or name == "name":
        return column
    texts = set(column.tolist()) - {""}
    if texts and all(map(_QUANTITY.fullmatch, texts)) and len(set(map(float, texts))) == len(texts):
        return np.array([float(text or "nan") for text in column.tolist()])
    return column
