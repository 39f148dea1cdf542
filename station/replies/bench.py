"""The state of the bench."""

from typing import Literal

from pydantic import Field

from ramanlive.station.replies import Reply
from ramanlive.station.replies.calibrations import CalibrationStatus
from ramanlive.station.replies.models import ActiveModel, Training
from ramanlive.station.replies.scans import Scan
from ramanlive.station.settings import Travel


class Health(Reply):
    status: Literal["ready"] = "ready"


class DeviceStatus(Reply):
    url: str
    connected: bool
    error: str | None
    model: str | None
    serial: str | None


class ManualLaserStatus(Reply):
    control: Literal["manual"]
    wavelength_nm: float | None


class AutomaticLaserStatus(Reply):
    control: Literal["automatic"]
    wavelength_nm: float | None
    emission: Literal["off", "on", "unknown"]
    armed: bool
    power_mw: float | None
    max_power_mw: float | None
    disarmed_because: str | None
    fault: str | None
    waiting_for: str | None = Field(description="Why a scan has no light yet, such as a warm-up.")
    has_watchdog: bool


class SimulatorStatus(Reply):
    placed: str
    choices: list[str]


class Readiness(Reply):
    """Whether the next scan will give a diagnosis, or else the first thing to put right."""

    ready: bool
    code: str
    headline: str
    advice: str
    view: str | None = Field(description="The view of the bench page in which to put it right.")


class Alarm(Reply):
    """Scans still work, but their results deserve doubt."""

    code: Literal["control", "drift", "refusals"]
    message: str


class Status(Reply):
    software: str
    readiness: Readiness
    alarms: list[Alarm]
    obstacle: str | None = Field(description="Why the health check fails.")
    simulated: bool
    devices: dict[str, DeviceStatus]
    laser: AutomaticLaserStatus | ManualLaserStatus | None
    temperature_c: float | None
    calibration: CalibrationStatus | None
    transfer_id: int | None
    travel: Travel | None
    model: ActiveModel | None
    queued: int
    running: Scan | None
    training: Training | None
    simulator: SimulatorStatus | None


class LiveFrame(Reply):
    """Number 0 stands for no frame yet."""

    number: int = 0
    axis: list[float] = Field([])
    axis_unit: str | None = None
    counts: list[float] = Field([])
    signal_counts: float = Field(0, description="The tallest band's height above the local floor.")
    saturated: bool = False
