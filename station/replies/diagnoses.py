"""Diagnoses, what lies behind them, and verdicts."""

from typing import Literal

from pydantic import Field

from ramanlive.station.replies import Document, Reply
from ramanlive.station.replies.scans import Attribution


class Reason(Reply):
    code: str
    message: str


class Quantity(Reply):
    name: str
    value: float
    rmsecv: float | None


class Diagnosis(Attribution):
    id: int
    outcome: Literal["classified", "refused"]
    label: str | None
    probabilities: dict[str, float] | None
    reasons: list[Reason]
    quantity: Quantity | None = Field(None, description="From a model of a quantity, in place of a label.")
    uncertain: bool = Field(False, description="The likeliest classes are nearly tied.")
    scan_id: int | None
    at: str
    operator: str
    source: Literal["spectrometer", "replay", "folder", "upload"]
    simulated: bool
    x_um: float | None
    y_um: float | None
    dark_id: int | None
    calibration_id: int | None
    intensity_calibration_id: int | None
    transfer_id: int | None = None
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


class StatedError(Reply):
    """Upper limits, as shares of all specimens, learned on `patients` held-out patients."""

    wrong: float
    milder: float | None
    patients: int


class SpecimenQuantity(Reply):
    name: str
    value: float
    interval: tuple[float, float] | None


class Verdict(Reply):
    id: int | None = Field(
        description="Null if it is not stored: a scan still runs, or it is another model's."
    )
    at: str | None
    supersedes: int | None
    superseded_by: int | None
    specimen_id: int
    sample: str
    patient: str | None
    fields: dict[str, str]
    outcome: Literal["classified", "inconclusive"]
    label: str | None
    probabilities: dict[str, float] | None
    quantity: SpecimenQuantity | None
    reasons: list[Reason] = Field(description="Why it is inconclusive.")
    error: StatedError | None
    statement: str = Field(description="The stated error, as a sentence.")
    spectra: int = Field(description="How many were used.")
    answered: int
    votes: dict[str, int]
    refusals: dict[str, int]
    left_out: int = Field(description="Spectra of the specimen that this model has not diagnosed.")
    notes: list[Reason]
    model_id: int | None
    scan_ids: list[int]
    measured_from: str | None
    measured_until: str | None
    simulated: bool
