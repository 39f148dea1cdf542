"""Put the spectra of several files, or the chunks of one, together."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.spectra import Spectra, shift_from_wavelength

_RARE_SHARE = 0.1
_SLIGHTLY_SHORT = 0.05


def join(parts: list[Spectra], *, resample: bool = True) -> Spectra:
    """Empties `parts` as it goes, so that memory is not doubled. Axes that differ are resampled."""
    if not parts:
        raise InputError("there are no spectra")
    if len(parts) == 1:
        return parts.pop()
    if len({part.axis_unit for part in parts}) > 1 or _lasers_differ_in_nm(parts):
        parts[:] = [piece for part in parts for piece in _in_shifts(part)]
    grid, unit = parts[0].axis, parts[0].axis_unit
    grid_bytes = grid.tobytes()  # Quicker to compare, among thousands of files.
    odd = next((part for part in parts if part.axis.tobytes() != grid_bytes), None)
    if odd is not None:
        pair = f"{_describe(parts[0])} and {_describe(odd)}"
        if not resample:
            raise InputError(
                f"the axes of {pair} differ: keep them apart, or put them on one with `convert --resample`"
            )
        if unit == "pixel":
            raise InputError(f"{pair} have different pixels: calibrate them first (`process --calibration`)")
        grid = _shared_grid(parts)
    names = dict.fromkeys(name for part in parts for name in part.columns)
    columns = {name: _joined_column(name, parts) for name in names}
    intensity = np.empty((sum(map(len, parts)), grid.size))
    saturated = np.zeros(intensity.shape, bool) if any(part.saturated is not None for part in parts) else None
    row = len(intensity)
    while parts:
        part = parts.pop()
        row -= len(part)
        intensity[row : row + len(part)] = (
            part.intensity if odd is None else _on_grid(grid, part.axis, part.intensity)
        )
        if saturated is not None and part.saturated is not None:
            saturated[row : row + len(part)] = _on_grid(grid, part.axis, part.saturated) > 0
    return Spectra.on_axis(grid, unit, intensity, columns=columns, saturated=saturated)


def _on_grid(grid: Floats, axis: Floats, rows: NDArray[Any]) -> NDArray[Any]:
    """Straight lines neither ring around a spike nor round off a clipped top, so both are still found."""
    if np.array_equal(axis, grid):
        return rows
    return np.array([np.interp(grid, axis, row, np.nan, np.nan) for row in rows]).reshape(-1, grid.size)


def _lasers_differ_in_nm(parts: list[Spectra]) -> bool:
    if parts[0].axis_unit != "nm" or any("laser_nm" not in part.columns for part in parts):
        return False
    lasers_nm = np.concatenate([part.columns["laser_nm"] for part in parts])
    return bool(lasers_nm.max() > lasers_nm.min())


def _in_shifts(part: Spectra) -> list[Spectra]:
    if part.axis_unit == "cm-1":
        return [part]
    lasers_nm = part.columns.get("laser_nm", np.full(1, np.nan))
    if part.axis_unit == "pixel" or np.isnan(lasers_nm).any():
        need = "calibrate it first" if part.axis_unit == "pixel" else "give the laser wavelength (--laser-nm)"
        raise InputError(f"{_describe(part)} cannot join spectra on another kind of axis: {need}")
    pieces = [part] if len(set(lasers_nm)) == 1 else [part[row] for row in range(len(part))]
    return [
        one.replace(axis=shift_from_wavelength(one.axis, one.columns["laser_nm"][0]), axis_unit="cm-1")
        for one in pieces
    ]


def _shared_grid(parts: list[Spectra]) -> Floats:
    """The commonest axis, within the range that all cover. A rare, short file does not shrink it."""
    votes: Counter[bytes] = Counter()
    for part in parts:
        votes[part.axis.tobytes()] += len(part)
    axis = np.frombuffer(votes.most_common(1)[0][0])
    ends = np.repeat([part.axis[[0, -1]] for part in parts], [len(part) for part in parts], axis=0)
    low = np.quantile(ends[:, 0], 1 - _RARE_SHARE, method="higher")
    high = np.quantile(ends[:, 1], _RARE_SHARE, method="lower")
    slack = _SLIGHTLY_SHORT * abs(high - low)
    usual = [part for part in parts if part.axis[0] <= low + slack and part.axis[-1] >= high - slack]
    latest = max(usual or parts, key=lambda part: part.axis[0])
    earliest = min(usual or parts, key=lambda part: part.axis[-1])
    grid: Floats = axis[(axis >= latest.axis[0]) & (axis <= earliest.axis[-1])]
    if grid.size < 2:
        raise InputError(f"{_describe(earliest)} and {_describe(latest)} share no range: leave one out")
    return grid


def _joined_column(name: str, parts: list[Spectra]) -> NDArray[Any]:
    numeric = all(part.columns[name].dtype.kind in "fiu" for part in parts if name in part.columns)
    missing = np.nan if numeric else ""
    pieces = [part.columns[name] if name in part.columns else np.full(len(part), missing) for part in parts]
    return np.concatenate(
        pieces if numeric else [piece if piece.dtype.kind == "U" else piece.astype(str) for piece in pieces]
    )


def _describe(part: Spectra) -> str:
    name = part.columns["file"][0] if "file" in part.columns else "a spectrum"
    return f"{name} ({part.axis.size} points, {part.axis[0]:g} to {part.axis[-1]:g} {part.axis_unit})"
