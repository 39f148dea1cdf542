"""Scans, their labels and maps, and the audit trail."""

from enum import StrEnum

from pydantic import Field

from ramanlive.station.replies import Document, Reply, Signed


class ScanKind(StrEnum):
    SCAN = "scan"
    IMPORT = "import"
    REPROCESS = "reprocess"
    CLASSIFY = "classify"
    SKIPPED = "skipped"
    LIVE = "live"
    CALIBRATION = "calibration"
    DRIFT = "drift"
    INTENSITY = "intensity"
    LAMP = "lamp"
    BLANK = "blank"
    CONTROL = "control"
    FOCUS = "focus"
    ALIGNMENT = "alignment"


class ScanState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    ABORTED = "aborted"
    FAILED = "failed"


class Attribution(Reply):
    """Whose the spectra are, as last corrected."""

    sample: str | None
    patient: str | None = None
    fields: dict[str, str] = Field(default_factory=dict)
    specimen_id: int | None = None
    withdrawn: bool = False
    measured_at: str | None = Field(None, description="When the scan that measured them began.")


class Scan(Attribution):
    id: int
    kind: ScanKind | str = Field(union_mode="left_to_right", description="A later release may add kinds.")
    state: ScanState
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
    group: str | None = Field(description="The same as `patient`.")
    duplicates: int = Field(0, description="Spectra of the file that were left out. `note` says why.")
    note: str | None = None
    request: Document
    calibration_id: int | None = None
    focus: Document | None = Field(None, description="After an autofocus: its `z_um`.")
    cells: Document | None = Field(None, description="How many cells were `found`, in how many `fields`.")


class ScanPage(Reply):
    items: list[Scan]


class LabelEntry(Signed):
    label: str | None
    group: str | None
    reason: str | None


class CorrectionEntry(Signed):
    """The first is how the scan was entered, and has no reason."""

    sample: str | None
    patient: str | None
    fields: dict[str, str]
    specimen_id: int | None
    withdrawn: bool
    reason: str | None


class ModelName(Reply):
    id: int
    name: str


class Erasure(Reply):
    id: int = Field(description="Of its entry in the audit log.")
    at: str
    reason: str
    specimens: int
    scans: int
    spectra: int
    models: list[ModelName] = Field(description="The stored models that were trained on the patient.")
    deleted_backups: list[str] = Field(description="The copy made at an upgrade, if it held the patient.")
    not_reached: list[str]
    seal: str = Field(description="The newest seal, to keep for `ramanlive verify --seal`.")


class MapPoint(Reply):
    id: int | None = Field(description="Of its diagnosis, which a point that was not measured does not have.")
    measured: bool
    value: float | None = Field(None, description="From a model of a quantity.")
    x_um: float | None
    y_um: float | None
    label: str | None


class WholeMap(Reply):
    items: list[MapPoint]
    smallest_lesion_um: float | None = Field(description="A round lesion any smaller could have been missed.")


class AuditEntry(Signed):
    id: int
    action: str
    table_name: str | None
    row_id: int | None
    detail: Document | None
    chain: str
