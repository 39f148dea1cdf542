"""The station's settings: command line over environment over `station.toml` over defaults."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from ramanlive.errors import InputError, naming

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
DEFAULT_PORT = 8470
_FILE_SETTINGS = ("data_dir", "model", "calibration_file", "tls_certificate", "tls_key")

Positive = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Coordinate = Annotated[float, Field(strict=True, allow_inf_nan=False)]


def _number_from_text(value: object) -> object:
    """The environment holds only text, yet `true` must not pass for 1 mW."""
    return float(value) if isinstance(value, str) else value


def default_data_dir(*, demo: bool = False) -> Path:
    return platformdirs.user_data_path("ramanlive", appauthor=False) / ("demo" if demo else "station")


class Travel(BaseModel):
    """The stage positions that are safe, as (lowest, highest)."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    x_um: tuple[Coordinate, Coordinate]
    y_um: tuple[Coordinate, Coordinate]
    z_um: tuple[Coordinate, Coordinate] | None = Field(
        None,
        description="The focus drive stays still until this is set.",
        exclude_if=lambda z_um: z_um is None,
    )

    def allows(self, x_um: float, y_um: float) -> bool:
        return self.x_um[0] <= x_um <= self.x_um[1] and self.y_um[0] <= y_um <= self.y_um[1]


class Settings(BaseSettings):
    """Each field may also come from the environment, as `RAMANLIVE_` and its name."""

    model_config = SettingsConfigDict(env_prefix="RAMANLIVE_", env_ignore_empty=True, frozen=True)

    spectrometer: str | None = Field(None, description="qepro:COM3, scpi:RESOURCE, folder:DIR, sim: ...")
    laser: str | None = Field(None, description="Leave it out if a person switches the laser.")
    stage: str | None = Field(None, description="Needed for maps only.")
    camera: str | None = Field(None, description="For the picture, and for finding cells.")
    focus_drive: str | None = Field(None, description="It also needs z_um under travel.")
    shutter: str | None = Field(
        None, description="In the laser's beam. It is armed and stopped as a laser is."
    )
    laser_nm: float | None = Field(None, gt=100, lt=3000, description="Needed unless the laser reports it.")
    max_power_mw: Annotated[Positive, BeforeValidator(_number_from_text)] | None = Field(
        None, description="The laser cannot be armed until this is set."
    )
    travel: Travel | None = Field(None, description="No map starts until the safe travel is set.")
    model: Path | None = Field(None, description="Activated when this file is new. The latest choice stays.")

    idle_timeout_s: float = Field(900, gt=0, description="The laser disarms after this long unused.")
    max_emission_s: float = Field(3600, gt=0, description="Longest time that one scan may use the laser.")
    warm_up_s: float = Field(300, gt=0, description="Longest wait for light, with key and warm-up.")
    calibration_max_age_h: float = Field(24, gt=0, description="Older calibrations give refusals.")
    calibration_file: Path | None = Field(None, description="Applied to every file of folder: or replay:.")
    focus_range_um: float = Field(60, gt=0, description="How far autofocus may go, each way.")
    dark_frames: int = Field(4, ge=2, le=100, description="Frames averaged into one dark.")
    dark_max_age_s: float = Field(1800, gt=0, description="Older darks are taken again.")
    queue_length: int = Field(100, ge=1, le=10_000, description="Scans that may wait.")
    min_free_disk_mb: float = Field(200, ge=0, description="Scanning stops with less space left.")

    data_dir: Path = Field(default_factory=default_data_dir, description="The record. Use a local disk.")
    port: int = Field(DEFAULT_PORT, ge=0, le=65535, description="0 takes any free port.")
    host: str = Field("127.0.0.1", description="Anything beyond loopback needs the next three settings.")
    allowed_hosts: tuple[str, ...] = Field((), description="The names that clients use for this PC.")
    tls_certificate: Path | None = Field(None, description="PEM file.")
    tls_key: Path | None = Field(None, description="PEM file.")
    token: SecretStr | None = Field(None, description="Replaces the token kept in the data folder.")

    @property
    def token_text(self) -> str | None:
        return self.token.get_secret_value() if self.token else None

    @model_validator(mode="after")
    def _check_exposure_to_network(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key go together")
        if self.host not in LOOPBACK_HOSTS and not (self.tls_certificate and self.allowed_hosts):
            raise ValueError(f"listening on {self.host} needs tls_certificate, tls_key and allowed_hosts")
        return self


def load_settings(config: Path | None = None, **options: Any) -> Settings:
    """Options that are None were not given. Paths in the file are relative to the file."""
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values = tomllib.loads(config.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{config} is not valid TOML: {error}") from None
        for name in _FILE_SETTINGS:
            if isinstance(values.get(name), str):
                values[name] = config.parent / Path(values[name]).expanduser()
    values |= EnvSettingsSource(Settings)()
    values |= {name: value for name, value in options.items() if value is not None}
    with naming(config or "settings"):
        return Settings(**values)
