"""A user's own peak list: typed in place, or a file with one shift in the first cell of each line."""

import re

from ramanlive.errors import InputError

_NUMBER = r"\d+([.,]\d*)?([eE][+-]?\d+)?"
# What stands where a number was, alone or before further cells. Any other text at the top is a header.
_MISSING = re.compile(
    r'(n/?a|nan|inf(inity)?|null|none|#[\w/]+[!?]|#n/a|\D+\s\d+[.,]\d+)([\t,;|"].*)?|-+', re.IGNORECASE
)
# Anything lower is the piece before a thousands mark, or a row number.
_LOWEST_CM1 = 10


def listed_shifts_cm1(peaks: str) -> list[float]:
    from charset_normalizer import from_path

    if not re.fullmatch(r"[\d\s.,;]*", peaks):
        return _from_lines(str(from_path(peaks).best() or "").splitlines(), peaks)
    # Between semicolons or blanks, a comma inside a number is its decimal mark.
    cells = [cell.strip(",") for cell in re.split(r"[\s;]+", peaks) if cell.strip(",")]
    if len(cells) == 1 or "." in peaks or not all(re.fullmatch(r"\d+(,\d{1,2})?", cell) for cell in cells):
        cells = re.findall(r"[\d.]+", peaks)
    if bad := [cell for cell in cells if not _is_shift(cell)]:
        raise InputError(f"--peaks: {bad[0]!r} is no shift. Write them like 620.9,1001.4,1602.3")
    return [_value(cell) for cell in cells]


def _from_lines(lines: list[str], name: str) -> list[float]:
    shifts: list[float] = []
    commas_part_columns = False
    for number, line in enumerate(lines, 1):
        text = line.strip(" \t,;")
        cell = re.split(r'[\s;|]|"', text.lstrip('"'))[0].rstrip(",")
        if not re.match(r"\d", cell):
            if _MISSING.fullmatch(text.strip('"')) or (shifts and text and not text.startswith("#")):
                raise InputError(f"{name}, line {number}: {text[:40]!r} is no shift")
            commas_part_columns = bool(re.search(r"\w,\w", text)) if text else commas_part_columns
            continue
        if "." in cell or (commas_part_columns and cell == text):
            cell = cell.partition(",")[0]
        elif cell == text and re.fullmatch(r"\d+,\d\d+", cell):
            raise InputError(f"{name}, line {number}: {cell} may be one number or two. Use a decimal point")
        if not _is_shift(cell):
            raise InputError(f"{name}, line {number}: {text[:40]!r} must start with a shift, like 1001.4")
        shifts.append(_value(cell))
    if not shifts:
        raise InputError(f"{name}: no line starts with a shift, like 1001.4")
    return shifts


def _is_shift(cell: str) -> bool:
    return bool(re.fullmatch(_NUMBER, cell)) and _value(cell) >= _LOWEST_CM1


def _value(cell: str) -> float:
    return float(cell.replace(",", "."))
