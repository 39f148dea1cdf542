"""A text file as numbered lines, a batch at a time."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.errors import InputError

BATCH_CHARS = 2**20
# Room for a million spectra in columns.
MAX_LINE_CHARS = 2**25
FILLED = re.compile(r'[^\s,;|"]')
# Digits say nothing of a language, so the library is given nothing to rate, and no pass mark.
_FIRST_THAT_DECODES: dict[str, Any] = {"steps": 1, "chunk_size": 0, "threshold": float("inf")}
_FIRST_THAT_DECODES |= {
    "cp_isolation": ["utf_8", "utf_16", "cp1252", "latin_1"],
    "preemptive_behaviour": False,
}
_QUOTED_CELL = re.compile(r'(?<![^,;\t|])"(?:[^"]|"")*+("?)')


class LineBlock:
    """Consecutive lines with their line ends. `first` is the number of the first, from 1.

    A block of plain numbers is parsed as one text, so it is split into lines only on demand.
    """

    def __init__(self, first: int, content: str | list[str]) -> None:
        self.first, self._content = first, content

    @cached_property
    def text(self) -> str:
        return self._content if isinstance(self._content, str) else "".join(self._content)

    @cached_property
    def lines(self) -> list[str]:
        return self.top(-1) if isinstance(self._content, str) else self._content

    @cached_property
    def count(self) -> int:
        if isinstance(self._content, list):
            return len(self._content)
        return len(self._line_ends) + (not self._content.endswith("\n") and bool(self._content))

    @cached_property
    def _line_ends(self) -> NDArray[np.intp]:
        # One byte for each character, whatever it is.
        return np.flatnonzero(np.frombuffer(self.text.encode("ascii", "replace"), np.uint8) == ord("\n"))

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, self.first)

    def top(self, count: int) -> list[str]:
        if isinstance(self._content, list):
            return self._content[:count]
        *ended, rest = self._content.split("\n", count)
        return [line + "\n" for line in ended] + ([rest] if rest and len(ended) != count else [])

    def part(self, start: int, stop: int | None = None) -> "LineBlock":
        if not start and stop is None:
            return self
        if isinstance(self._content, list):
            return LineBlock(self.first + start, self._content[start:stop])
        return LineBlock(self.first + start, self._content[self._start_of(start) : self._start_of(stop)])

    def _start_of(self, line: int | None) -> int:
        if line == 0:
            return 0
        return len(self.text) if line is None or line >= self.count else int(self._line_ends[line - 1]) + 1


def text_batches(path: Path) -> Iterator[LineBlock]:
    """A quoted cell that spans lines is put on its first line, and leaves the others empty."""
    first, blocks = 1, _whole_lines(path, MAX_LINE_CHARS)
    for text in blocks:
        block = LineBlock(first, text)
        while first == 1 and block.count < 80 and (more := next(blocks, None)):  # Enough to show the layout.
            block = LineBlock(first, block.text + more)
        if first == 1 and "\0" in block.text[:4096] and "\0" in "".join(block.top(3)):
            raise InputError("not text, nor a format that ramanlive reads: export it as UTF-8 text")
        if '"' in block.text:
            _join_quoted(block.lines, (LineBlock(0, more).lines for more in blocks))
            block = LineBlock(first, block.lines)
        yield block
        first += block.count


def whole_text(path: Path) -> str:
    return "".join(_whole_lines(path, math.inf))


def filled_lines(batches: Iterator[LineBlock]) -> Iterator[tuple[int, str]]:
    return ((number, line) for batch in batches for number, line in batch.numbered() if FILLED.search(line))


def _whole_lines(path: Path, max_line_chars: float) -> Iterator[str]:
    """The one place where bytes become text. It takes a block at a time, so that no map is held whole."""
    from charset_normalizer import from_bytes

    mark, unended = b"", list[str]()
    with path.open("rb") as file:
        while block := file.read(BATCH_CHARS):
            while block[-1] > 127 and len(block) < BATCH_CHARS + 999 and (end_of_character := file.read(2)):
                block += end_of_character
            match = from_bytes(mark + block, **_FIRST_THAT_DECODES)[0]
            mark, text = bytes(match.raw[:2]) if match.encoding == "utf_16" else b"", str(match)
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if file.peek(1) else len(text)
            if not end and file.peek(1):
                unended.append(text)
                if sum(map(len, unended)) > max_line_chars:
                    raise InputError(f"a line has over {max_line_chars:,} characters: save spectra in rows")
                continue
            text, unended = "".join([*unended, text[:end]]), [text[end:]]
            # DOS ends a file with Ctrl-Z.
            if text := text.lstrip("\ufeff").rstrip("\x1a"):
                yield text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _join_quoted(lines: list[str], more: Iterator[list[str]]) -> None:
    for at, line in enumerate(lines):
        if not line.count('"') % 2 or all(_QUOTED_CELL.findall(line)):
            continue
        for end in range(at + 1, at + 50):
            if end == len(lines):
                lines += next(more, [""])
            if lines[end].count('"') % 2:
                lines[at : end + 1] = ["".join(lines[at : end + 1])] + [""] * (end - at)
                break
