"""Which columns of an export hold the axis, the intensities, and a map's positions."""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._axis import ABSOLUTE_CM1, STEADY_POINTS, counts_up, monotonic, steady
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.headers import (
    IDENTITIES,
    ROLES,
    HeadingUnit,
    axis_unit_in,
    column_name,
    heading_unit,
    refuse_foreign_unit,
)

# B&W Tek and Wasatch save each stage of one spectrum side by side. The first kind present is read.
_STAGES = [re.compile(name, re.I) for name in (r"dark subtracted( #\d+)?", "processed", r"raw( data #\d+)?")]
_INTENSITY = re.compile(r"intens|count|signal", re.I)
_HAS_WORDS = re.compile(r"[^\W_]")
_MAP_PLACE = re.compile(r"\((?P<x_px>\d+)/(?P<y_px>\d+)\)\s*$")  # Ends the names in WITec's tables.
_INDEX_TITLES = ("", "index", "unnamed: 0")
_POSITIONS = {"x": "x_um", "y": "y_um", "z": "z_um"}


@dataclass(frozen=True)
class Trace:
    """One axis column and the intensity columns on it. `cells` has one value per intensity column."""

    axis: int
    unit: HeadingUnit | None
    intensities: list[int]
    cells: dict[str, list[str]]


@dataclass(frozen=True)
class Plan:
    """`keys` are columns that stay constant through each spectrum of a map saved end to end.

    An instrument that lists every pixel (`by_pixel`) leaves the shift or the intensity blank at the edges.
    """

    width: int
    traces: list[Trace]
    keys: dict[int, str]
    unused: list[int]
    by_pixel: bool


class _Sample:
    """The headings and some rows of an export."""

    def __init__(self, above: list[str], rows: list[list[str]], dialect: Dialect) -> None:
        self.dialect = dialect
        self.width = max(map(len, rows[:3]))
        self.rows = [self._padded(row) for row in rows]
        self.used = [at for at in range(self.width) if any(row[at].strip() for row in self.rows)]
        if len(self.used) < 2:
            raise InputError("found an axis but no intensities beside it")
        self.above = list(filter(_HAS_WORDS.search, above))
        self.headings = self._headings()
        self.name_rows = self._name_rows()
        self.titles = [
            " ".join(row[at].strip() for row in self.name_rows).strip() for at in range(self.width)
        ]
        # A row of units comes below a row of names, and is the more exact.
        self.units = {
            at: unit
            for row in self.name_rows
            for at in self.used
            if (unit := heading_unit(row[at]))
            and (at == self.used[0] or not _INTENSITY.search(self.titles[at]))
        }

    def values(self, at: int) -> Floats:
        """The column's numbers, without blanks and text."""
        numbers = (self.dialect.number(row[at]) for row in self.rows)
        return np.array([number for number in numbers if number is not None and math.isfinite(number)])

    def is_constant(self, at: int) -> bool:
        return len({row[at] for row in self.rows[:3]}) == 1 or len(set(self.values(at)[:3])) == 1

    def is_axis(self, at: int) -> bool:
        return at in self.units and monotonic(self.values(at)[:4])

    def _padded(self, cells: list[str]) -> list[str]:
        return (cells + [""] * self.width)[: self.width]

    def _headings(self) -> list[list[str]]:
        """The rows directly above the numbers that have a cell for each column."""
        headings: list[list[str]] = []
        for line in reversed(self.above):
            bare = line.strip().removeprefix("# ")
            # Renishaw doubles the header's tabs, and names in a file of blanks hold blanks themselves.
            splits = self.dialect.split(line), re.split(r"\s*\t\s*|\s{2,}", bare), self.dialect.split(bare)
            fitting = (
                row for row in splits if len(row) > self.used[-1] and not "".join(row[self.width :]).strip()
            )
            cells = self._padded(next(fitting, []))
            if not any(cells[at].strip() for at in self.used[1:]) and not axis_unit_in(cells[self.used[0]]):
                break  # No heading, or a title that a spreadsheet padded.
            if self.width == 2 and cells[0].rstrip().endswith((":", "=")):
                break  # A setting.
            headings.insert(0, cells)
        return headings

    def _name_rows(self) -> list[list[str]]:
        """The headings that name the columns and their units, unlike a transposed table's `label` row."""
        left = self.used[0]
        naming = [at for at, row in enumerate(self.headings) if any(map(axis_unit_in, row[: left + 30]))]
        if not naming:
            return (
                []
                if any(column_name(row[left]) in IDENTITIES for row in self.headings)
                else self.headings[-1:]
            )
        last = naming[-1]
        # A row of bare units belongs to the names above it.
        units_only = last > 0 and not re.search(
            r"(?i)shift|wave|pixel", "".join(self.headings[last][: left + 30])
        )
        names_above = units_only and column_name(self.headings[last - 1][left]) not in ROLES
        return self.headings[last - names_above : last + 1]


def plan_columns(above: list[str], rows: list[list[str]], dialect: Dialect) -> Plan:
    """`rows` are the first rows, then two from further down."""
    sample = _Sample(above, rows, dialect)
    axes = _named_axes(sample) or _unnamed_axes(sample)
    refuse_foreign_unit(sample.titles[axes[0]])
    stages = _stage_columns(sample)
    _refuse_lost_first_point(sample, axes[0], bool(stages))
    keys = {} if stages else _keys(sample, axes)
    taken = {*keys, *axes}
    spectra = stages or [
        at
        for at in sample.used
        if at not in taken
        and not sample.is_axis(at)
        and not (at < axes[0] and _is_index(sample.values(at)[:3]))
    ]
    if not spectra:
        raise InputError("found an axis but no intensities beside it")
    headings = sample.name_rows if stages else sample.headings
    facts = _rows_about_spectra(headings, sample.name_rows, axes[0], several=len(spectra) > 1)
    loose_unit = _unit_in_loose_title(sample)
    # Each intensity column belongs to the nearest axis on its left, unless the axes follow theirs.
    before = int(spectra[-1] > axes[-1])
    owned: dict[int, list[int]] = {}
    for at in spectra:
        owned.setdefault(axes[max(bisect_left(axes, at) - before, 0)], []).append(at)
    traces = [
        Trace(
            axis,
            sample.units.get(axis, loose_unit),
            own,
            {name: [row[at] for at in own] for name, row in facts.items()},
        )
        for axis, own in owned.items()
    ]
    by_pixel = bool(stages) or any(sample.is_axis(at) for at in sample.units if at not in axes)
    return Plan(sample.width, traces, keys, sorted(set(range(sample.width)) - set(sample.used)), by_pixel)


def _named_axes(sample: _Sample) -> list[int]:
    """The best of the columns headed as an axis, and its namesakes where each spectrum has its own."""

    def rank(at: int) -> int:
        absolute = sample.units[at] == "cm-1" and sample.values(at).min() > ABSOLUTE_CM1
        return 2 if absolute else {"cm-1": 0, "nm": 1, "wavelength": 1, "pixel": 3}[sample.units[at]]

    def stem(at: int) -> str:
        return re.sub(r"[\W\d_]", "", sample.titles[at])  # Programs number repeated names.

    best = min(filter(sample.is_axis, sorted(sample.units)[:4]), key=rank, default=None)
    if best is None:
        return []
    namesakes = (at for at in sorted(sample.units) if stem(at) == stem(best))
    return [at for at in namesakes if sample.is_axis(at) and rank(at) == rank(best)]


def _unnamed_axes(sample: _Sample) -> list[int]:
    used = sample.used
    first = next((place for place, at in enumerate(used[:-1][:4]) if not sample.is_constant(at)), 0)
    if first or len(used) < 3:
        return [used[first]]
    leading = [sample.values(at)[:-2] for at in used[:4]]
    even = list(map(steady, leading))
    if even[1] and (counts_up(leading[0]) or (_is_index(leading[0]) and _in_step(sample, *used[:2]))):
        if len(used) > 3 and even[2]:
            raise InputError("columns 2 and 3 could both be the axis: add a header that names them")
        return [used[1]]  # Row numbers or pixels, then the axis.
    # Too few rows for even steps to tell: pandas and R leave their row numbers without a heading.
    unheaded = sample.titles[used[0]].lower() in _INDEX_TITLES and sample.titles[used[1]]
    small = max(leading[0].size, len(used)) < STEADY_POINTS
    if unheaded and small and counts_up(leading[0]) and monotonic(leading[1]):
        return [used[1]]
    if len(used) % 2 == 0 and (np.array_equal(leading[0], leading[2]) or even == [True, False] * 2):
        return used[::2]
    return [used[0]]


def _is_index(values: Floats) -> bool:
    """Row numbers, also of a table that was cropped or reversed."""
    return values.size > 1 and values[0] % 1 == 0 and set(np.diff(values).tolist()) in ({1}, {-1})


def _in_step(sample: _Sample, index: int, other: int) -> bool:
    """Whether `other` keeps its slope far down the file, as an axis does and a baseline does not."""
    rows, values = sample.values(index), sample.values(other)
    if rows.size != values.size or rows[-1] == rows[0]:
        return False
    near, far = ((values[at] - values[0]) / (rows[at] - rows[0]) for at in (15, -1))
    return bool(abs(far - near) < 0.2 * abs(near) and sample.titles[index].lower() in _INDEX_TITLES)


def _stage_columns(sample: _Sample) -> list[int]:
    """Users' own columns may be called `raw` too, but not beside an instrument's other names."""
    if {title.lower() for title in sample.titles}.isdisjoint(("processed", "dark", "pixel")):
        return []
    found = ([at for at in sample.used if stage.fullmatch(sample.titles[at])] for stage in _STAGES)
    return next(filter(None, found), [])


def _refuse_lost_first_point(sample: _Sample, axis: int, staged: bool) -> None:
    """A first point with a damaged value would pass for a heading."""
    last = sample.headings[-1] if sample.headings else None
    if not last or (values := sample.values(axis)).size < 2:
        return
    dialect, step = sample.dialect, values[1] - values[0]
    is_point = (
        dialect.is_number(last[axis])
        and abs(values[0] - step - (dialect.number(last[axis]) or 0)) < abs(step) / 2
    )
    if dialect.is_number(last[sample.used[-1]]):
        below_names = len(sample.headings) > 1 and (staged or (sample.width == 2 and not last[axis].strip()))
        is_point = below_names or dialect.is_spoilt_number(last[axis], values)
    if is_point:
        raise InputError(f"the first point, {' '.join(last)[:40]!r}, lacks a number: correct or delete it")


def _keys(sample: _Sample, axes: list[int]) -> dict[int, str]:
    keys = {}
    for at in sample.used:
        name = column_name(sample.titles[at])
        is_text = all(sample.dialect.number(row[at]) is None for row in sample.rows[:3])
        if (at < axes[0] or is_text or name in ROLES) and at not in axes and sample.is_constant(at):
            keys[at] = _POSITIONS.get(name.lower(), name) or f"column_{at + 1}"
    if list(keys.values()) == ["column_1", "column_2"] and sample.values(0).size and sample.values(1).size:
        return {0: "x_um", 1: "y_um"}  # Older WiRE versions write no header.
    return keys


def _rows_about_spectra(
    headings: list[list[str]], name_rows: list[list[str]], axis: int, *, several: bool
) -> dict[str, list[str]]:
    """By column name, as in a table that was transposed."""
    rows = {"name": name_rows[0]} if several and name_rows else {}
    for row in headings:
        name = column_name(row[axis])
        if name in ROLES or (several and name and row not in name_rows):
            rows[name] = row
    places = [_MAP_PLACE.search(name) for name in rows.get("name", ())]
    if len(places) > 2 and all(places[axis + 1 :]):
        rows |= {name: [place[name] if place else "" for place in places] for name in ("x_px", "y_px")}
    return rows


def _unit_in_loose_title(sample: _Sample) -> HeadingUnit | None:
    """From a header that does not split into one name per column."""
    if sample.headings or not sample.above or re.search("[:=]", sample.above[-1]):
        return None
    return heading_unit(sample.above[-1])
