"""Which columns of an export hold the axis, the intensities, and a map's positions."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import counts_up, monotonic
from ramanlive.formats._dialect import Dialect
from ramanlive.formats._lines import FILLED
from ramanlive.formats._names import ROLES, axis_unit_in, column_name, refuse_foreign_unit
from ramanlive.spectra import AxisUnit

# B&W Tek and Wasatch save each stage of one spectrum side by side. The first kind present is read.
_STAGES = [re.compile(pattern) for pattern in (r"dark subtracted( #\d+)?", r"processed", r"raw( data #\d+)?")]
_HAS_WORDS = re.compile(r"[^\W_]")
_POSITIONS = {"x": "x_um", "y": "y_um", "z": "z_um"}


@dataclass(frozen=True)
class Trace:
    """One axis column and the intensity columns on it. `cells` has one value per intensity column."""

    axis: int
    unit: AxisUnit | None
    intensities: list[int]
    cells: dict[str, list[str]]


@dataclass(frozen=True)
class Plan:
    """`keys` are columns that stay constant through each spectrum of a map saved end to end."""

    width: int
    traces: list[Trace]
    keys: dict[int, str]


def plan_columns(above: list[str], rows: list[list[str]], dialect: Dialect) -> Plan:
    """`rows` are the first rows, then two from further down."""
    width = max(map(len, rows[:3]))
    rows = [(row + [""] * width)[:width] for row in rows]
    used = [at for at in range(width) if any(row[at].strip() for row in rows)]
    headings = _headings(above, width, used, dialect)
    named = [
        row for row in headings if column_name(row[used[0]]) not in ROLES - {"x_um", "y_um", "z_um", "time_s"}
    ]
    named = (headings if _heads_roles(headings, used) else named)[-2:]
    if named and width == 2 and not axis_unit_in(named[0][0]):
        named = named[-1:]
    titles = [" ".join(row[at].strip() for row in named).strip() for at in range(width)]
    units = {at: unit for at in used if (unit := _unit_of([row[at] for row in named]))}

    def column(at: int) -> Floats:
        return np.array([dialect.number(row[at]) for row in rows], dtype=float)

    axes = _axis_columns(used, units, titles, [column(at) for at in used[:4]], column)
    refuse_foreign_unit(titles[axes[0]])
    if headings and dialect.is_number(headings[-1][used[-1]]):
        corner = headings[-1][axes[0]].strip()
        lost = len(headings) > 1 and ((not corner and width == 2) or any(map(_is_stage, headings[-2])))
        if lost or dialect.is_spoilt_number(corner, column(axes[0])):
            raise InputError(
                f"the first point, {' '.join(headings[-1])[:40]!r}, lacks a number: correct or delete it"
            )
    keys = {}
    for at in used:
        constant = len({row[at] for row in rows[:3]}) == 1 or len(set(column(at)[:3].tolist())) == 1
        is_text = all(dialect.number(row[at]) is None for row in rows[:3])
        name = column_name(titles[at])
        if at not in axes and constant and (at < axes[0] or is_text or name in ROLES):
            keys[at] = _POSITIONS.get(name.lower(), name) or f"column_{at + 1}"
    if not named and list(keys) == [0, 1]:
        keys = {0: "x_um", 1: "y_um"}  # Older WiRE versions write no header.
    spectra = [
        at
        for at in used
        if at not in keys
        and at not in axes
        and not (at in units and monotonic(column(at)[-2:]) and _is_axis_title(titles[at], column(at)))
        and not (at < axes[0] and (counts_up(column(at)[:3]) or np.isnan(column(at)).all()))
    ]
    staged = next(
        filter(None, ([at for at in spectra if s.fullmatch(titles[at].lower())] for s in _STAGES)), None
    )
    if staged and (units or "#" in titles[staged[0]]) and _beside_stages(titles):
        spectra, keys, headings = staged, {}, named[-1:]
    if not spectra:
        raise InputError("found an axis but no intensities beside it")
    traces = []
    for axis, following in zip(axes, [*axes[1:], width], strict=True):
        own = [at for at in spectra if at < following and (at > axis or axis == axes[0])]
        if own:
            cells = _cells(headings, named, axes[0], own, several=len(spectra) > 1)
            traces.append(Trace(axis, units.get(axis) or _unit_in_loose_title(above, named), own, cells))
    return Plan(width, traces, keys)


def _is_stage(title: str) -> bool:
    return any(stage.fullmatch(title.strip().lower()) for stage in _STAGES[:2])


def _heads_roles(headings: list[list[str]], used: list[int]) -> bool:
    """A header such as `label, shift, intensity`, unlike the `label` row of a transposed table."""
    return bool(headings) and any(axis_unit_in(headings[-1][at]) for at in used[1:30])


def _beside_stages(titles: list[str]) -> bool:
    """Users' own columns may be called `raw` too, but then no instrument's other names stand beside them."""
    names = {title.lower() for title in titles}
    return "processed" in names or bool(names & {"dark", "pixel"})


def _is_axis_title(title: str, values: Floats) -> bool:
    return monotonic(values[~np.isnan(values)][:8]) and not re.search(r"intens|count", title.lower())


def _unit_of(cells: list[str]) -> AxisUnit | None:
    """A row of units comes below a row of names, and is the more exact."""
    return next(filter(None, map(axis_unit_in, reversed(cells))), None)


def _unit_in_loose_title(above: list[str], named: list[list[str]]) -> AxisUnit | None:
    """From a header that does not split into one name per column."""
    last = next(filter(FILLED.search, reversed(above)), "")
    return None if named or ":" in last or "=" in last else axis_unit_in(last)


def _headings(above: list[str], width: int, used: list[int], dialect: Dialect) -> list[list[str]]:
    """The rows directly above the numbers that have a cell for each column."""
    headings: list[list[str]] = []
    for line in filter(_HAS_WORDS.search, reversed(above)):
        cells = dialect.split(line)
        if len(cells) != width and not (used[-1] < len(cells) and not "".join(cells[width:]).strip()):
            # Renishaw doubles the header's tabs, and names in a file of blanks hold blanks themselves.
            spaced = re.split(r"\s*\t\s*|\s{2,}", line.strip().removeprefix("# "))
            cells = spaced if len(spaced) == width else dialect.split(line.removeprefix("# "))
            if len(cells) != width:
                break
        cells = (cells + [""] * width)[:width]
        if not any(cells[at].strip() for at in used[1:]) and not axis_unit_in(cells[used[0]]):
            break  # A title, padded by a spreadsheet.
        headings.insert(0, cells)
    return headings


def _axis_columns(
    used: list[int],
    units: dict[int, AxisUnit],
    titles: list[str],
    leading: list[Floats],
    column: Callable[[int], Floats],
) -> list[int]:
    """One column, or several where each spectrum has its own."""
    candidates = {at: values for at in list(units)[:4] if monotonic((values := column(at))[-2:])}
    if candidates:

        def preference(at: int) -> int:
            absolute = units[at] == "cm-1" and np.nanmin(candidates[at]) > 5000
            return 2 if absolute else {"cm-1": 0, "nm": 1, "pixel": 3}[units[at]]

        best = min(candidates, key=preference)
        return [at for at in units if at == best or _same_title(titles[at], titles[best])]
    first = next((at for at, values in enumerate(leading) if len(set(values[:3])) > 1), 0)
    if first == len(used) - 1 or first > 3:
        first = 0
    steady = [values.size >= 16 and _smooth(values[:-2]) for values in leading]
    if first == 0 and len(used) > 2 and counts_up(leading[0][:-2]) and steady[1]:
        return [used[1]]  # Row numbers or pixels, then the axis.
    paired = len(used) > 2 and len(used) % 2 == 0
    if paired and first == 0 and (np.array_equal(leading[0], leading[2]) or steady == [True, False] * 2):
        return used[::2]
    return [used[first]]


def _same_title(one: str, other: str) -> bool:
    """Apart from the numbers that programs add to repeated names."""
    return re.sub(r"[\W\d_]", "", one) == re.sub(r"[\W\d_]", "", other)


def _smooth(values: Floats) -> bool:
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(values))
        return monotonic(values) and bool(steps.max() < 2.1 * steps.min())


def _cells(
    headings: list[list[str]], named: list[list[str]], axis: int, own: list[int], *, several: bool
) -> dict[str, list[str]]:
    """What the rows above say of each spectrum, as in a table that was transposed."""
    cells = {}
    for row in headings:
        name = column_name(row[axis])
        if name in ROLES:
            cells[name] = [row[at] for at in own]
        elif several and (
            not name or axis_unit_in(name) or (row in named and len(headings) <= 2 and "label" not in cells)
        ):
            cells.setdefault("name", [row[at] for at in own])
        elif several:
            cells[name] = [row[at] for at in own]
    return cells
