"""Options that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ramanlive.errors import InputError
from ramanlive.formats import DataOptions
from ramanlive.spectra import AxisUnit, Spectra

if TYPE_CHECKING:
    from ramanlive.processing import Recipe


_PANEL = "What is in the data"
# The type, the placeholder and the help of each field of `DataOptions`.
_DATA_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "target": (str, "COLUMN", "Holds the class or quantity. Default: label."),
    "group": (str, "COLUMN", "Holds the patient. Default: group."),
    "specimen": (str, "COLUMN", "Holds the specimen. Default: specimen."),
    "names": (str, "PATTERN", 'Take columns from file names, as in "{label}_{group}_*".'),
    "where": (list[str], "COLUMN=A,B", "Keep only these rows. COLUMN!=A leaves them out."),
    "rename": (list[str], "OLD=NEW", "Rename a class. Several may become one."),
    "axis": (str, "ARRAY", "Holds the axis, in a file of several arrays."),
    "axis_file": (Path, "FILE", "Holds the axis of bare intensities."),
    "laser_nm": (float, "NM", "Laser wavelength, to turn nm into shifts. Overrides the file's."),
    "axis_unit": (AxisUnit, None, "Unit of the axis. Overrides the file's."),
}


def with_data_options(
    command: Callable[..., None], names: Iterable[str] = _DATA_OPTIONS
) -> Callable[..., None]:
    """Show the command's `options: DataOptions` parameter as one option for each of these fields."""

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        said = {name: value for name in names if (value := arguments.pop(name)) is not None}
        command(**arguments, options=DataOptions(**said))

    shown = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
    for name in names:
        kind, metavar, text = _DATA_OPTIONS[name]
        flag = f"--{name.replace('_', '-')}"
        typed = Annotated[kind | None, Option(flag, metavar=metavar, help=text, rich_help_panel=_PANEL)]  # type: ignore[valid-type]
        shown.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=typed))
    gathered.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in shown}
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
