"""Output conventions that commands share: results on standard output, progress on standard error."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import orjson
import typer

from ramanlive.errors import InputError

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def print_json(document: object) -> None:
    """NaN becomes null, so the output is always valid JSON."""
    print(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY).decode())


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def check_distinct(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    """Keep a command from writing over what it reads, or has just written."""
    taken = list(filter(None, inputs))
    for output in filter(None, outputs):
        if any(_is_same_file(output, other) for other in taken):
            raise InputError(f"{output} is named twice, and would be overwritten: write to another file")
        taken.append(output)


def _is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
