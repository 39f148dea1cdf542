"""Read JCAMP-DX: plain and compressed tables, alone or in linked blocks.

The `jcamp` package is not used: it misreads repeat counts, and only prints when a check value is wrong.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.cells import as_columns
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.headers import read_settings, stated_unit
from ramanlive.formats._text.lines import text_batches
from ramanlive.limits import MAX_POINTS
from ramanlive.spectra import Spectra

_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_PLAIN_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][-+]?\d{{1,3}})?|\?|[^\s,;]")
# E and e are also compressed digits, so there an exponent needs its sign.
_COMPRESSED_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][-+]\d{{1,3}})?|[@%A-Za-s][\d.]*|[^\s,;]")
_SQUEEZED = dict(
    zip("@ABCDEFGHIabcdefghi", [*map(str, range(10)), *map(str, range(-1, -10, -1))], strict=True)
)
_DIFFERENCE = dict(zip("%JKLMNOPQRjklmnopqr", _SQUEEZED.values(), strict=True))
_REPEAT = dict(zip("STUVWXYZs", "123456789", strict=True))


@dataclass
class _Block:
    records: dict[str, str] = field(default_factory=dict)
    own_columns: list[str] = field(default_factory=list)  # The lines that continue ##$COLUMNS.
    headers: list[str] = field(default_factory=list)
    table: list[tuple[int, str]] = field(default_factory=list)

    def number(self, label: str, default: float | None = None) -> float:
        value = Dialect(";").number(self.records.get(label, "?"))
        if value is None or not np.isfinite(value):
            if default is None or label in self.records:
                raise InputError(f"##{label} is missing or not a number: export the spectrum again")
            return default
        return value


def read_jcamp(path: Path, given: DataOptions) -> Iterator[Spectra]:
    found = False
    for block in _blocks(path):
        if block.table:
            found = True
            yield _spectrum(block, given)
    if not found:
        raise InputError(
            "no ##XYDATA or ##XYPOINTS table here: export the spectrum itself, not peaks or n-tuples"
        )


def _blocks(path: Path) -> Iterator[_Block]:
    opened: list[_Block] = []
    label = ""
    for number, line in chain.from_iterable(batch.numbered() for batch in text_batches(path)):
        line = line.partition("$$")[0].strip()
        if line.startswith("##"):
            label, _, value = line[2:].partition("=")
            label = re.sub(r"[-\s/_]", "", label).upper()
            if label == "END":
                yield from opened[-1:]
                del opened[-1:]
                continue
            if label == "TITLE" or not opened:
                opened.append(_Block())
            opened[-1].records[label] = value.strip()
            opened[-1].headers.append(line.lstrip("#$."))
        elif line and opened and label in ("XYDATA", "XYPOINTS"):
            opened[-1].table.append((number, line))
        elif opened and label == "$COLUMNS":
            opened[-1].own_columns.append(line)
    if opened:
        raise InputError("the file is cut off before its ##END: copy or export it again")


def _spectrum(block: _Block, given: DataOptions) -> Spectra:
    records = block.records
    kind = records.get("DATATYPE", "").upper()
    if re.search("NMR|MASS|INTERFEROGRAM", kind):
        raise InputError(f"this JCAMP-DX file holds a {kind[:40]}, not a Raman spectrum")
    evenly_spaced = "++" in records.get("XYDATA", "")
    if evenly_spaced:
        intensity = _ordinates(block.table)
        axis = np.linspace(block.number("FIRSTX"), block.number("LASTX"), intensity.size)
    else:
        numbers = np.array(list(chain.from_iterable(_plain(line, number) for number, line in block.table)))
        axis, intensity = numbers[::2] * block.number("XFACTOR", 1), numbers[1::2]
    declared = block.number("NPOINTS", None if evenly_spaced else axis.size)
    if not declared == axis.size == intensity.size:
        raise InputError(f"##NPOINTS is {declared:g}, but the table has {intensity.size}: export it again")
    with np.errstate(all="ignore"):
        intensity = intensity * block.number("YFACTOR", 1)
    x_units = records.get("XUNITS", "")
    unit = None if not x_units or "ARBITRARY" in x_units.upper() or given.axis_unit else stated_unit(x_units)
    own = parse_qsl(records.get("$COLUMNS", "") + "".join(block.own_columns), keep_blank_values=True)
    columns = as_columns({name: [text] for name, text in own}, Dialect(","))
    return assemble(axis, unit, intensity, read_settings(block.headers).columns() | columns, given)


def _plain(line: str, line_number: int) -> list[float]:
    try:
        return [float("nan" if token == "?" else token) for token in _PLAIN_TOKEN.findall(line)]
    except ValueError:
        raise InputError(f"line {line_number}: {line[:40]!r} is not a row of numbers") from None


def _ordinates(table: list[tuple[int, str]]) -> Floats:
    """The intensities of an (X++(Y..Y)) table, whose lines each open with an axis value."""
    text = "\n".join(line for _, line in table)
    # A lone E between digits is an exponent only if blanks or signs also separate that line's numbers.
    if not re.search(r"[@%A-DF-Za-df-s]|(?m:^[-+]?[\d.]+ ?[Ee]\d*(?:[Ee]\d*)*$)", text):
        return np.array([value for number, line in table for value in _plain(line, number)[1:]])
    values: list[Decimal] = []
    check_follows = False
    for number, line in table:
        try:
            row, ends_in_difference = _expand(_COMPRESSED_TOKEN.findall(line)[1:])
        except (ArithmeticError, LookupError, ValueError):
            raise InputError(f"line {number}: {line[:40]!r} is not compressed JCAMP-DX data") from None
        # A line that ends in a difference has its last value repeated at the start of the next.
        if check_follows and row:
            closing = number == table[-1][0] and len(row) == 1 and not row[0]  # Some programs end on a zero.
            if row.pop(0) != values[-1] and not closing:
                raise InputError(
                    f"line {number}: the check value is wrong, so the file is damaged: copy it again"
                )
        values += row
        check_follows = ends_in_difference
        if len(values) > MAX_POINTS:
            raise InputError(f"a spectrum has over {MAX_POINTS} points: bin or crop it")
    return np.array(values, dtype=float)


def _expand(tokens: list[str]) -> tuple[list[Decimal], bool]:
    row: list[Decimal] = []
    step: Decimal | None = None
    for token in tokens:
        lead, rest = token[0], token[1:]
        if lead in _REPEAT:
            repeats = int(_REPEAT[lead] + rest) - 1
            if len(row) + repeats > MAX_POINTS:
                raise OverflowError
            for _ in range(repeats):
                row.append(row[-1] + (step or 0))
        elif lead in _DIFFERENCE:
            step = Decimal(_DIFFERENCE[lead] + rest)
            row.append(row[-1] + step)
        else:
            step = None
            row.append(Decimal("nan" if token == "?" else _SQUEEZED.get(lead, lead) + rest))
    return row, step is not None
