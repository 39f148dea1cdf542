"""Calibrations, and the standards that they are made from."""

from enum import StrEnum

from pydantic import Field

from ramanlive.station.replies import Document, Reply, Signed


class CalibrationKind(StrEnum):
    WAVENUMBER = "wavenumber"
    INTENSITY = "intensity"
    TRANSFER = "transfer"
    DRIFT = "drift"


class CalibrationState(StrEnum):
    VALID = "valid"
    MISSING = "missing"
    FAILED = "failed"
    EXPIRED = "expired"


class EntryState(StrEnum):
    """The first four are of the chosen calibration, and `passed` is of a check."""

    IN_FORCE = "in_force"
    EXPIRED = "expired"
    DRIFTED = "drifted"
    UNCONFIRMED = "unconfirmed"
    UNUSED = "unused"
    PASSED = "passed"
    FAILED = "failed"


class CalibrationEntry(Signed):
    id: int
    kind: CalibrationKind
    standard: str | None
    checks_id: int | None = Field(description="The calibration that a drift check checked.")
    error: str | None
    passed: bool
    active: bool = Field(description="It is the chosen one. `state` says whether it still holds.")
    state: EntryState
    effect: str | None = Field(None, description="The harm that accepting it would do to the next scans.")
    result: Document | None = Field(description="The calibration file.")


class CalibrationStatus(Reply):
    state: CalibrationState
    advice: str | None = Field(description="What is wrong, and what to do.")
    id: int | None
    at: str | None
    standard: str | None
    max_age_h: float | None
    intensity_id: int | None


class ReferenceSpectrum(Reply):
    axis: list[float]
    axis_unit: str
    counts: list[float]


class Glass(Reply):
    name: str
    laser_nm: float | None


class Standards(Reply):
    items: list[str]
    glasses: list[Glass]
