"""Scans, their labels and maps, and the audit trail."""

from enum import StrEnum

from pydantic import Field

from ramanlive.station.replies import Document, Reply


class ScanKind(StrEnum):
    SCAN = "scan"
    IMPORT = "import"
    REPROCESS = "reprocess"
    LIVE = "live"
    CALIBRATION = "calibration"
    DRIFT = "drift"
    INTENSITY = "intensity"
    LAMP = "lamp"
    BLANK = "blank"


class ScanState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    ABORTED = "aborted"
    FAILED = "failed"


class Scan(Reply):
    id: int
    kind: ScanKind | str = Field(union_mode="left_to_right", description="A later release may add kinds.")
    state: ScanState
    sample: str | None
    operator: str
    at: str
    finished_at: str | None
    error: str | None
    prompt: str | None = Field(description="What a person must do before the scan can continue.")
    total: int | None
    done: int
    refused: int
    labels: dict[str, int] = Field(description="How many spectra got each class.")
    label: str | None = Field(description="The known class, given by a person for training.")
    group: str | None
    request: Document
    calibration_id: int | None = None


class ScanPage(Reply):
    items: list[Scan]


class LabelEntry(Reply):
    at: str
    operator: str
    label: str | None
    group: str | None
    reason: str | None


class MapPoint(Reply):
    id: int
    x_um: float | None
    y_um: float | None
    label: str | None


class AuditEntry(Reply):
    id: int
    at: str
    operator: str
    action: str
    table_name: str | None
    row_id: int | None
    detail: Document | None
    chain: str
