"""Calibrations, and the standards that they are made from."""

from enum import StrEnum

from pydantic import Field

from ramanlive.station.replies import Document, Reply


class CalibrationKind(StrEnum):
    WAVENUMBER = "wavenumber"
    INTENSITY = "intensity"
    DRIFT = "drift"


class CalibrationState(StrEnum):
    VALID = "valid"
    MISSING = "missing"
    FAILED = "failed"
    EXPIRED = "expired"


class CalibrationEntry(Reply):
    id: int
    at: str
    operator: str
    kind: CalibrationKind
    standard: str | None
    checks_id: int | None = Field(description="The calibration that a drift check checked.")
    error: str | None
    passed: bool
    active: bool
    result: Document | None = Field(description="The calibration file.")


class CalibrationStatus(Reply):
    state: CalibrationState
    id: int | None
    at: str | None
    standard: str | None
    max_age_h: float | None
    intensity_id: int | None


class Glass(Reply):
    name: str
    laser_nm: float | None


class Standards(Reply):
    items: list[str]
    glasses: list[Glass]
