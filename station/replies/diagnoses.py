"""Diagnoses, what lies behind them, and verdicts."""

from typing import Literal

from pydantic import Field

from ramanlive.station.replies import Document, Reply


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


class InspectedSpectrum(Reply):
    """`counts` are on `axis`, `resampled` and `baseline` on `grid_cm1`, `processed` on `processed_cm1`."""

    id: int
    axis: list[float]
    axis_unit: str
    counts: list[float | None]
    repaired: list[int]
    saturated: list[int]
    grid_cm1: list[float] | None
    resampled: list[float | None] | None
    baseline: list[float | None] | None
    processed_cm1: list[float] | None
    processed: list[float | None] | None
    position: tuple[float, float] | None
    bands: list[Document]


class RawRecord(Reply):
    diagnosis: Diagnosis
    devices: Document
    settings: Document
    axis: list[float]
    axis_unit: str
    frames: list[list[float | None]]
    dark: list[float] | None
    saturated_pixels: list[int]


class Verdict(Reply):
    sample: str
    outcome: str
    label: str | None
    reasons: list[Reason]
    spectra: int
    model_id: int | None
    scan_ids: list[int]
    simulated: bool
