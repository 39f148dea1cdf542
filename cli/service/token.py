from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramanlive.cli.service._options import Config, DataDir, OfDemo, data_folder
from ramanlive.errors import InputError

if TYPE_CHECKING:
    from ramanlive.station.tokens import Tokens

command = typer.Typer(help="Show, make and revoke the tokens of a station.")


def _tokens(config: Path | None, data_dir: Path | None, demo: bool) -> "Tokens":
    from ramanlive.station.settings import load_settings
    from ramanlive.station.tokens import Tokens

    return Tokens(data_folder(config, data_dir, demo), load_settings(config).token_text)


@command.command()
def show(config: Config = None, data_dir: DataDir = None, demo: OfDemo = False) -> None:
    """Print the owner's token."""
    print(_tokens(config, data_dir, demo).owner_token)


@command.command()
def create(
    name: Annotated[str, typer.Argument(help="The operator, as the audit log will name them.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="For a client that only polls.")] = False,
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
) -> None:
    """Make a named token and print it. It cannot be shown again."""
    if not (folder := data_folder(config, data_dir, demo)).is_dir():
        raise InputError(f"there is no data folder {folder}: check the path, or start the service once")
    print(_tokens(config, data_dir, demo).create(name, read_only=read_only))


@command.command()
def revoke(name: str, config: Config = None, data_dir: DataDir = None, demo: OfDemo = False) -> None:
    """End a named token at once, also in a running service."""
    _tokens(config, data_dir, demo).revoke(name)


@command.command("sign-out")
def sign_out(
    name: Annotated[str | None, typer.Argument(help="The operator. Everyone, if left out.")] = None,
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
) -> None:
    """Sign browsers out at once, also in a running service. Their tokens stay valid."""
    _tokens(config, data_dir, demo).sign_out_all(name)


@command.command("list")
def list_names(config: Config = None, data_dir: DataDir = None, demo: OfDemo = False) -> None:
    """Name the tokens in force, and count the browsers that are signed in with each."""
    browsers = (tokens := _tokens(config, data_dir, demo)).browsers()
    for operator in tokens.operators():
        signed_in = f"  (browsers signed in: {browsers[operator]})" if browsers[operator] else ""
        print(operator.name + ("  (read-only)" if operator.read_only else "") + signed_in)
