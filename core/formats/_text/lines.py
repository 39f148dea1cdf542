"""A text file as numbered lines, a batch at a time."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ramanlive.errors import InputError

BATCH_CHARS = 2**20
LARGE_FILE_BYTES = 8 * 2**20  # From here on, loading a compiled parser pays.
FILLED = re.compile(r'[^\s,;|"]')
# Digits say nothing of a language, so the library is given one character to rate, and no pass mark.
_FIRST_THAT_DECODES: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": float("inf")}
_FIRST_THAT_DECODES |= {
    "cp_isolation": ["utf_8", "utf_16", "cp1252", "latin_1"],
    "preemptive_behaviour": False,
}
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
    first, large, blocks = 1, path.stat().st_size >= LARGE_FILE_BYTES, _whole_lines(path)
    for lines in blocks:
        while first == 1 and len(lines) < 80 and (more := next(blocks, None)):  # Enough to show the layout.
            lines += more
        if first == 1 and "\0" in "".join(lines[:3]):
            raise InputError("not text, nor a format that ramanlive reads: export it as UTF-8 text")
        if '"' in "".join(lines):
            _join_quoted(lines, blocks)
        yield LineBlock(first, lines, large)
        first += len(lines)


def whole_text(path: Path) -> str:
    return "".join(map("".join, _whole_lines(path)))


def filled_lines(batches: Iterator[LineBlock]) -> Iterator[tuple[int, str]]:
    return ((number, line) for batch in batches for number, line in batch.numbered() if FILLED.search(line))


def _whole_lines(path: Path) -> Iterator[list[str]]:
    """The one place where bytes become text. It takes a block at a time, so that no map is held whole."""
    from charset_normalizer import from_bytes

    mark, rest = b"", ""
    with path.open("rb") as file:
        while block := file.read(BATCH_CHARS):
            while block[-1] > 127 and len(block) < BATCH_CHARS + 999 and (end_of_character := file.read(2)):
                block += end_of_character
            match = from_bytes(mark + block, **_FIRST_THAT_DECODES)[0]
            mark, text = bytes(match.raw[:2]) if match.encoding == "utf_16" else b"", rest + str(match)
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if file.peek(1) else len(text)
            # DOS programs end a file with Ctrl-Z.
            if lines := io.StringIO(text[:end].lstrip("\ufeff").rstrip("\x1a"), newline=None).readlines():
                yield lines
            rest = text[end:]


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
