"""From a reader's arrays to `Spectra`: the axis unit, and the facts that travel as columns until the end."""

import copy
import re
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramanlive.errors import InputError
from ramanlive.formats._axis import plausible_unit, unstitched
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.headers import ROLES, HeadingUnit
from ramanlive.limits import SAME_LASER_NM
from ramanlive.spectra import AxisOutOfOrder, AxisUnit, Spectra, checked_laser_nm

CHUNK_VALUES = 2**20
_TRUTH = dict.fromkeys(("true", "yes", "1", "wahr", "vrai"), True)
_TRUTH |= dict.fromkeys(("false", "no", "0", "falsch", "faux"), False)
# No leading zeros and at most 15 digits: anything else is an identifier that a float would change.
_QUANTITY = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d\d?)?")


def assemble(
    axis: ArrayLike,
    unit: HeadingUnit | None,
    intensity: ArrayLike,
    columns: Mapping[str, Any],
    given: DataOptions,
) -> Spectra:
    """`unit` is None where the file states none. A column may be one value for all, or None for unknown."""
    with np.errstate(invalid="ignore"):  # Damaged binary files hold signalling NaNs.
        try:
            spectra = Spectra(axis, intensity)
        except AxisOutOfOrder:
            axis, order = unstitched(np.asarray(axis, dtype=float))
            spectra = Spectra(axis, np.asarray(intensity)[..., order])
    if given.laser_nm is not None:
        columns = {**columns, "laser_nm": given.laser_nm}
    for name, column in columns.items():
        if column is not None:
            spectra.columns[name] = np.full(len(spectra), column)
    laser_nm = spectra.columns["laser_nm"][0] if "laser_nm" in spectra.columns and len(spectra) else None
    if given.axis_unit and given.axis_unit not in get_args(AxisUnit):
        raise InputError(f"unknown axis unit {given.axis_unit!r}: use cm-1, nm or pixel")
    spectra.axis_unit = given.axis_unit or plausible_unit(spectra.axis, unit, laser_nm)
    return spectra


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
    if len(columns.get("laser_nm", ())) == 1:
        laser_nm = float(columns.pop("laser_nm")[0])
        facts["laser_nm"] = None if np.isnan(laser_nm) else laser_nm
    elif "laser_nm" in columns:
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
    described = copy.copy(spectra)  # Its numbers need no second check.
    described.columns, described.laser_nm = columns, checked_laser_nm(facts.get("laser_nm"))
    described.intensity_corrected = facts.get("intensity_corrected")
    described.simulated = facts.get("simulated", False)
    return described


def with_numeric_columns(spectra: Spectra, keep: str | None = None) -> Spectra:
    """In place, carried columns become floats where that merges no two different cells. `keep` stays text."""
    spectra.columns |= {
        name: _typed(name, column) for name, column in spectra.columns.items() if name != keep
    }
    return spectra


def _typed(name: str, column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind != "U" or name in ROLES or name == "name":
        return column
    texts = set(column.tolist()) - {""}
    if texts and all(map(_QUANTITY.fullmatch, texts)) and len(set(map(float, texts))) == len(texts):
        return np.array([float(text or "nan") for text in column.tolist()])
    return column
