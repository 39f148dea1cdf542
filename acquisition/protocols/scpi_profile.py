"""The TOML profile that tells the `scpi:` driver how to talk to one model."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ramanlive.errors import InputError, describe_invalid
from ramanlive.frozen import Frozen

_SHIPPED = Path(__file__).parents[1] / "profiles"

Command = Annotated[str, Field(pattern=r"^[ -~]+$")]
Query = Annotated[str, Field(pattern=r"^[ -~]+\?[ -~]*$")]
Positive = Annotated[float, Field(gt=0)]


class Login(Frozen):
    send: str
    expect: str


class Setting(Frozen):
    set: Command
    query: Query
    expect: str


class Exposure(Frozen):
    set: Annotated[str, Field(pattern=r"^[ -~]+\{value\}[ -~]*$")]
    query: Query
    unit: Literal["s", "ms", "us", "ns"] | Query
    min: Positive | Query
    max: Positive | Query


class Sweep(Frozen):
    start: Command
    done_query: Query
    done_mask: int = Field(1, ge=1)
    timeout_s: Positive = 60.0


class Values(Frozen):
    query: Query
    format: Literal["text", "uint16", "int16", "uint32", "int32", "float32", "float64"] = "text"
    byte_order: Literal["big", "little"] | None = None
    skip: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _block_has_order(self) -> Self:
        if self.format != "text" and self.byte_order is None:
            raise ValueError("a binary format needs a byte_order")
        return self


class Axis(Values):
    unit: Literal["nm", "um", "m"] = "nm"


class SpectrumReply(Values):
    full_scale: Positive | Query | None = None
    discard: int = Field(1, ge=0, le=10)
    dbm: bool = False


class Profile(Frozen):
    """docs/instruments.md explains each key."""

    line_ending: Literal["\n", "\r\n", "\r"] = "\n"
    baud: int = Field(9600, ge=300)
    timeout_s: Positive = 2.0
    error_query: Query = "SYST:ERR?"
    status_in_line: bool = False
    reconnect_after_s: Annotated[float, Field(ge=0, le=5)] | None = None
    abort: Command | None = None
    login: tuple[Login, ...] = ()
    settings: tuple[Setting, ...] = ()
    exposure: Exposure | None = None
    sweep: Sweep | None = None
    axis: Axis
    spectrum: SpectrumReply

    @model_validator(mode="after")
    def _can_measure(self) -> Self:
        if self.exposure is None and self.sweep is None:
            raise ValueError("give an [exposure] table, a [sweep] table or both")
        return self


def load_profile(name_or_path: str) -> Profile:
    shipped = {path.stem: path for path in _SHIPPED.glob("*.toml")}
    path = shipped.get(name_or_path.lower(), Path(name_or_path).expanduser())
    if not path.is_file():
        raise InputError(
            f"there is no SCPI profile {name_or_path!r}: give a TOML file, or {' or '.join(sorted(shipped))}"
        )
    try:
        return Profile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"SCPI profile {path}: {describe_invalid(error)}") from None
    except (ValueError, OSError) as error:
        raise InputError(f"SCPI profile {path} cannot be read as UTF-8 TOML: {error}") from None
