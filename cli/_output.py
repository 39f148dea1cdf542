"""Output conventions that commands share: results on standard output, progress on standard error."""

import sys
from typing import Annotated

import orjson
import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def print_json(document: object) -> None:
    """NaN becomes null, so the output is always valid JSON."""
    print(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY).decode())


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
