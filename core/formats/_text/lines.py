"""A text file as numbered lines, a batch at a time."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ramanlive.errors import InputError

BATCH_CHARS = 2**20
LARGE_FILE_BYTES = 8 * 2**20  # From here on, loading a compiled parser pays.
FILLED = re.compile(r'[^\s,;|"]')
# In order of preference. Left to rank all code pages, the library misreads the few accents among digits.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_QUOTED_CELL = re.compile(r'(?<![^,;\t|])"(?:[^"]|"")*+("?)')


@dataclass(frozen=True)
class LineBlock:
    """Consecutive lines with their line ends. `first` is the number of the first, from 1."""

    first: int
    lines: list[str]
    of_large_file: bool = False

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, self.first)

    def tail(self, start: int) -> "LineBlock":
        return LineBlock(self.first + start, self.lines[start:], self.of_large_file)


def text_batches(path: Path) -> Iterator[LineBlock]:
    """A quoted cell that spans lines is put on its first line, and leaves the others empty."""
    try:
        with path.open(encoding=_encoding(path)) as file:
            first, large = 1, path.stat().st_size >= LARGE_FILE_BYTES
            while lines := file.readlines(BATCH_CHARS) + list(islice(file, 40)):
                if first == 1:
                    lines[0] = lines[0].lstrip("\ufeff")
                    if "\0" in "".join(lines[:3]):
                        raise UnicodeError
                lines[-1] = lines[-1].rstrip("\x1a")  # DOS programs end a file with Ctrl-Z.
                if '"' in "".join(lines):
                    _join_quoted(lines, file)
                yield LineBlock(first, lines, large)
                first += len(lines)
    except UnicodeError:
        raise InputError("not text, nor a format that ramanlive reads: export it as UTF-8 text") from None


def _encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        # The first block with an accent stands for the file, so that a large map is never held whole.
        sample = next(
            (block for block in iter(lambda: file.read(BATCH_CHARS), b"") if not block.isascii()), b""
        )
        while (
            sample[-1:] >= b"\x80" and (rest_of_character := file.read(2)) and len(sample) < BATCH_CHARS + 999
        ):
            sample += rest_of_character
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def _join_quoted(lines: list[str], more: Iterator[str]) -> None:
    for at, line in enumerate(lines):
        if not line.count('"') % 2 or all(_QUOTED_CELL.findall(line)):
            continue
        for end in range(at + 1, at + 50):
            if end == len(lines):
                lines.append(next(more, ""))
            if lines[end].count('"') % 2:
                lines[at : end + 1] = ["".join(lines[at : end + 1])] + [""] * (end - at)
                break
