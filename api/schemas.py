"""The replies that programs rely on. They may gain fields."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Reason(Reply):
    code: str
    message: str


class Quantity(Reply):
    name: str
    value: float
    rmsecv: float | None


class Diagnosis(Reply):
    id: int
    outcome: Literal["classified", "refused"]
    label: str | None
    probabilities: dict[str, float] | None
    reasons: list[Reason]
    quantity: Quantity | None = Field(None, description="From a model of a quantity, in place of a label.")
    scan_id: int | None
    sample: str | None
    at: str
    operator: str
    source: Literal["spectrometer", "replay", "folder", "upload"]
    simulated: bool
    x_um: float | None
    y_um: float | None
    dark_id: int | None
    calibration_id: int | None
    intensity_calibration_id: int | None
    model_id: int | None
    model_sha256: str | None
    software: str


class DiagnosisPage(Reply):
    items: list[Diagnosis]


class Diagnoses(Reply):
    diagnoses: list[Diagnosis]


class Scan(Reply):
    id: int
    kind: str = Field(
        description="scan, import, reprocess, live, calibration, drift, intensity, lamp or blank."
    )
    state: Literal["queued", "running", "completed", "aborted", "failed"]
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
    request: dict[str, Any]
    calibration_id: int | None = None


class ScanPage(Reply):
    items: list[Scan]
