"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ramanlive.errors import InputError
from ramanlive.formats import DataOptions
from ramanlive.spectra import AxisUnit, Spectra

if TYPE_CHECKING:
    from ramanlive.processing import Recipe


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel="What is in the data")


LaserNm = Annotated[
    float | None,
    _option("--laser-nm", "NM", "Laser wavelength, to turn nm into shifts. Overrides the file's."),
]
AxisUnitOption = Annotated[
    AxisUnit | None, _option("--axis-unit", None, "Unit of the axis. Overrides the file's.")
]
_DATA_OPTIONS = {
    "target": Annotated[
        str | None, _option("--target", "COLUMN", "Holds the class or quantity. Default: label.")
    ],
    "group": Annotated[str | None, _option("--group", "COLUMN", "Holds the patient. Default: group.")],
    "specimen": Annotated[
        str | None, _option("--specimen", "COLUMN", "Holds the specimen. Default: specimen.")
    ],
    "names": Annotated[
        str | None, _option("--names", "PATTERN", 'Take columns from file names, as in "{label}_{group}_*".')
    ],
    "where": Annotated[
        list[str] | None, _option("--where", "COLUMN=A,B", "Keep only these rows. COLUMN!=A leaves them out.")
    ],
    "rename": Annotated[
        list[str] | None, _option("--rename", "OLD=NEW", "Rename a class. Several may become one.")
    ],
    "axis": Annotated[str | None, _option("--axis", "ARRAY", "Holds the axis, in a file of several arrays.")],
    "axis_file": Annotated[
        Path | None, _option("--axis-file", "FILE", "Holds the axis of bare intensities.")
    ],
    "laser_nm": LaserNm,
    "axis_unit": AxisUnitOption,
}


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the command's `options: DataOptions` parameter as one option for each field."""

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        said = {name: value for name in _DATA_OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, options=DataOptions(**said))

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _DATA_OPTIONS.items()
    ]
    gathered.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in own + added}
    return gathered


def assigned(assignments: list[str] | None) -> dict[str, str]:
    """Options of the form NAME=VALUE."""
    pairs = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"write a setting as NAME=VALUE, not {assignment!r}")
        pairs[name.strip().replace("-", "_")] = value.strip()
    return pairs


def recipe_from(
    steps: str | None, file: Path | None, read: Callable[[str], Spectra] | None = None
) -> "Recipe | None":
    """That of `--steps` or `--recipe`. `read` opens the reference files that it names."""
    from ramanlive.processing import Recipe

    if steps is not None and file:
        raise InputError("give --steps or --recipe, not both")
    return Recipe.from_toml(file, read) if file else None if steps is None else Recipe.from_names(steps, read)
