"""How a text file separates cells and spells numbers."""

import csv
import math
import re
import struct
import sys
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import orjson

from ramanlive.arrays import Floats
from ramanlive.errors import InputError

_DELIMITERS = "\t;|, "
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "#num!", "#div/0!", "-1.#ind", "1.#qnan"}
_TWO_NUMBERS = re.compile(r'\d\.?"?[,;\t| ][\s",;|]*+[-+−]?\.?\d')
_NUMBER_LIKE = re.compile(r"[-+−]?[.,]?\d[\d.,'’\xa0\u202f]*(?:[eE][-+]?\d+)?")
_SPACE_GROUPED = re.compile(r"[-+]?\d{1,3}(?:[ '’\xa0\u202f]\d{3})+(?:[.,]\d*)?")
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_IN_NUMBERS = b"0123456789+-.,eE "
_TOUCHING = re.compile(r"-?\d+[.,]\d+(?:[eE][-+]\d+)?-?\d+[.,]\d[-+\deE.,]*")
_ERROR_CODE = re.compile(r"#[A-Z/0]+[!?]")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class _CompiledParser:
    """Several times as fast, but slow to load: that pays once this process has read enough text."""

    pays_after_bytes = 4 * 2**20

    def __init__(self) -> None:
        self._seen_bytes = 0
        self._parse: Callable[..., bool] | None = None

    def after(self, more_bytes: int) -> Callable[..., bool] | None:
        self._seen_bytes += more_bytes
        # Most of the wait is for numba, which anything that goes on to process spectra has loaded.
        if self._seen_bytes < self.pays_after_bytes * (1 if "numba" in sys.modules else 4):
            return None
        if self._parse is None:
            from ramanlive.formats._text.short_numbers import parse_short_numbers

            self._parse = parse_short_numbers
        return self._parse


_COMPILED = _CompiledParser()


@dataclass(frozen=True)
class Dialect:
    """A space as `delimiter` means any run of blanks. `thousands` settles only numbers such as 1,234."""

    delimiter: str
    thousands: str = ""

    def split(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split() if self.delimiter == " " else line.rstrip("\n").split(self.delimiter)
        line = line.strip().replace("\t", " ") if self.delimiter == " " else line.rstrip("\n")
        try:
            return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            return line.split(self.delimiter)

    def number(self, cell: str) -> float | None:
        """NaN for a missing value, None for text."""
        cell = cell.strip()
        if not (self.thousands == "." and "." in cell) and "_" not in cell:
            try:
                return float(cell)
            except ValueError:
                pass
        if cell.lower() in _MISSING:
            return math.nan
        if "²" in cell or "¹" in cell or "³" in cell:  # An exponent or a footnote, and no digit.
            return None
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").removeprefix("'")
        if _SPACE_GROUPED.fullmatch(cell):
            cell = re.sub(r"[ '’\xa0\u202f]", "", cell)
        else:
            for mark, grouped in _GROUPED.items():
                if grouped.fullmatch(cell) and (mark == self.thousands or not _EITHER_WAY.fullmatch(cell)):
                    cell = cell.replace(mark, "")
                    break
        try:
            return None if "_" in cell else float(cell.replace(",", "."))
        except ValueError:
            return None

    def is_number(self, cell: str) -> bool:
        value = self.number(cell)
        return value is not None and math.isfinite(value)

    def is_spoilt_number(self, cell: str, neighbours: Floats) -> bool:
        """Whether `cell` is an error code, or signs or words around the value that precedes `neighbours`."""
        cell = cell.strip()
        if _ERROR_CODE.fullmatch(cell) or (cell.strip("-") and self.number(cell) is not None):
            return True
        inner = _NUMBER_LIKE.search(cell)
        if not inner or (value := self.number(inner[0])) is None:
            return False
        step = abs(float(neighbours[1]) - float(neighbours[0]))
        return (
            not any(map(str.isalpha, cell)) or abs(value - float(neighbours[0])) < 2 * step < abs(value) / 2
        )

    def numbers(self, cells: Sequence[str], line_number: int) -> Floats:
        values = self.plain_numbers(self.delimiter.join(cells), len(cells))
        if values is not None:
            return values
        parsed = list(map(self.number, cells))
        if None in parsed:
            cell = cells[parsed.index(None)].strip()
            raise InputError(f"line {line_number}: {cell[:40]!r} is not a number: correct or clear it")
        return np.array(parsed)

    def grid(self, text: str, rows: int, width: int) -> Floats | None:
        """Whole lines of `width` plain numbers each, or None if any needs a closer look."""
        codes = text.encode() if text.endswith("\n") else text.encode() + b"\n"
        if (parse := _COMPILED.after(len(codes))) and not (self.thousands == "." and self.delimiter == ","):
            values, mark = np.empty(rows * width), ord("," if self.thousands == "." else ".")
            if parse(np.frombuffer(codes, np.uint8), ord(self.delimiter), mark, width, values):
                return values
        if rows == 1:
            return self.plain_numbers(text, width)
        if self.delimiter == " ":
            even = set(map(len, map(bytes.split, codes.splitlines()))) == {width}
        else:
            marks = self.delimiter.encode()
            even = (
                codes.translate(None, _IN_NUMBERS.replace(marks, b"")) == (marks * (width - 1) + b"\n") * rows
            )
        return (
            self.plain_numbers(text.removesuffix("\n").replace("\n", self.delimiter), rows * width)
            if even
            else None
        )

    def plain_numbers(self, text: str, count: int) -> Floats | None:
        """Exactly `count` delimited numbers, or None if any needs a closer look.

        Most numbers are valid JSON, and orjson rounds correctly at several times the speed of `float`.
        """
        if self.delimiter != ",":
            if (self.thousands and self.thousands in text) or (self.delimiter == " " and ", " in text):
                return None
            text = text.replace(",", ".")
            text = ",".join(text.split()) if self.delimiter == " " else text.replace(self.delimiter, ",")
        elif self.thousands == ".":
            return None
        if "u" in text or "l" in text:  # true, false and null
            return None
        try:
            return np.frombuffer(struct.pack(f"{count}d", *orjson.loads(f"[{text}]")))
        except (orjson.JSONDecodeError, struct.error):
            return None


def find_delimiter(lines: Sequence[str]) -> str:
    """The delimiter that leaves the least of the numeric lines unexplained."""
    numeric = list(islice(filter(_TWO_NUMBERS.search, lines), 200))
    sample = [line[:600].strip("\n") for line in numeric[len(numeric) // 2 :: len(numeric) // 12 + 1]]
    candidates = [mark for mark in _DELIMITERS if any(mark in line for line in sample)]
    if len(candidates) < 2:
        return candidates[0] if candidates else ","

    def unexplained(delimiter: str) -> tuple[int, bool]:
        dialect = Dialect(delimiter)
        rows = [dialect.split(line) for line in sample]
        text_chars = 0
        for line, cells in zip(sample, rows, strict=True):
            numbers = [
                cell
                for cell in map(str.strip, cells)
                if _NUMBER_LIKE.fullmatch(cell) or (delimiter != "," and _SPACE_GROUPED.fullmatch(cell))
            ]
            numbers = [cell for cell in numbers if dialect.is_number(cell)]
            digits = sum(map(str.isdigit, "".join(numbers))) if len(numbers) > 1 else 0
            text_chars += sum(map(str.isdigit, line)) - digits
        # Blanks also split names such as "patient 12", so they must explain clearly more to be chosen.
        handicap = sum(map(len, sample)) // 20 if delimiter == " " else 0
        return text_chars + handicap, len(set(map(len, rows))) > 1

    return min(candidates, key=unexplained)


def with_thousands(delimiter: str, cells: Sequence[str], header: Sequence[str] = ()) -> Dialect:
    """Decide from numeric cells whether the mark in a number such as 1,234 groups thousands."""
    text = "\n".join([*cells, *header])
    if "," not in text and (delimiter != ";" or "." not in text):
        return Dialect(delimiter)
    decimals, unsure = _decimal_marks(cells)
    if not decimals:
        # A header that a program wrote as text keeps its points above rows with decimal commas.
        decimals = _decimal_marks(header)[0] - ({"."} if delimiter == ";" and "." not in unsure else set())
    if len(decimals) == 1:
        return Dialect(delimiter, _other(decimals.pop()))
    # Semicolons go with decimal commas, and other separators with decimal points.
    if unsure and not decimals and ("," in unsure) != (delimiter == ";"):
        raise InputError(
            f"{unsure!r} may have a decimal mark or a thousands separator: "
            "save the numbers without separators, or with other than three decimals"
        )
    return Dialect(delimiter)


def _decimal_marks(cells: Sequence[str]) -> tuple[set[str], str]:
    """The marks that are surely decimal, and a cell that could be read either way."""
    decimals: set[str] = set()
    unsure = ""
    for cell in map(str.strip, cells):
        mark = "," if cell.rfind(",") > cell.rfind(".") else "."
        if mark not in cell or not (_NUMBER_LIKE.fullmatch(cell) or _SPACE_GROUPED.fullmatch(cell)):
            continue
        if _EITHER_WAY.fullmatch(cell):
            unsure = cell
        elif cell.count(mark) == 1:
            decimals.add(mark)
        elif _GROUPED[mark].fullmatch(cell):
            decimals.add(_other(mark))
    return decimals, unsure


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def check_last_number(cell: str, earlier: Sequence[str], line_number: int) -> None:
    """In a file that lacks a final line end, refuse a last number with fewer digits than a fixed format's."""

    def decimals(text: str) -> int:
        return len(re.sub(r"^[^.,]*", "", text.strip()))

    widths = set(map(decimals, earlier))
    fixed = len(earlier) >= 8 and len(widths) == 1 and any(text.strip().endswith("0") for text in earlier)
    if (fixed and decimals(cell) < min(widths)) or (not cell.strip() and all(map(str.strip, earlier))):
        raise InputError(f"line {line_number}: the file is cut off inside a number: copy or export it again")


def uneven_line(
    line_number: int, line: str, cells: Sequence[str], expected: str, *, short: bool
) -> InputError:
    """Only a last line that was never ended shows that a file is cut off."""
    touching = next((cell for cell in cells if _TOUCHING.fullmatch(cell.strip())), None)
    if not short:
        cause = "check its separators, and quote text with a separator in it"
    elif touching:
        cause = f"the columns touch in {touching.strip()[:40]!r}, so export them with a separator"
    else:
        cause = (
            "check its separators, and fill in what is missing"
            if line.endswith("\n")
            else "the file may be cut off"
        )
    return InputError(f"line {line_number} has {len(cells)} cells, but {expected}: {cause}")
