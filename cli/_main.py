"""Build the command line from the packages beside this module, and turn errors into one line."""

import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer
from pydantic_core import ValidationError

import ramanlive.cli
from ramanlive.errors import RamanliveError, describe_invalid


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ramanlive {ramanlive.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show it.")] = False,
) -> None:
    """Live Raman diagnosis: from the spectrometer to a validated model."""


def build_app(wanted: str = "") -> typer.Typer:
    """Each public module of a subpackage has a `command`: a function, or a Typer of subcommands.

    If `wanted` names one, the others are not loaded.
    """
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, callback=_root)
    found = pkgutil.walk_packages(ramanlive.cli.__path__, "ramanlive.cli.")
    modules = {each.name.rpartition(".")[2].replace("_", "-"): each.name for each in found if not each.ispkg}
    for name, module in modules.items():
        if not name.startswith("-") and (name == wanted or wanted not in modules):
            command = importlib.import_module(module).command
            panel = sys.modules[module.rpartition(".")[0]].__doc__
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(name, rich_help_panel=panel)(command)
    return app


def run(arguments: list[str]) -> int:
    """Run one command and return its exit code: 2 for bad input."""
    try:
        arguments = arguments or ["--help"]
        return build_app(arguments[0])(arguments, prog_name="ramanlive", standalone_mode=False) or 0
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        message = error.format_message()
    except ValidationError as error:
        message = describe_invalid(error)
    except RamanliveError as error:
        message = str(error)
    except BrokenPipeError:
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print("ramanlive:", " ".join(message.split()), file=sys.stderr)
    return 2


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows defaults to a code page that has no "cm⁻¹".
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # numba's imports make so many objects that collecting among them would be 40% of a short command.
    gc.set_threshold(1_000_000)
    # pydantic would search every installed package for them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    exit_code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)
