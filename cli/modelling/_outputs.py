"""Keep a command from writing over what it reads."""

from collections.abc import Sequence
from pathlib import Path

from ramanlive.errors import InputError


def check_distinct(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    for index, output in enumerate(outputs):
        if output and output.resolve() in (path.resolve() for path in (*inputs, *outputs[:index]) if path):
            raise InputError(
                f"{output} is named twice, and would be overwritten: give each output its own file"
            )
