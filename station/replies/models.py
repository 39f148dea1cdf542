"""Models, and their training."""

from pydantic import Field

from ramanlive.station.replies import Document, Reply, Signed
from ramanlive.station.replies.scans import ScanState


class LeftOut(Reply):
    """Spectra of a labelled scan that a training did not use."""

    scan_id: int
    sample: str | None = Field(None, description="Given with a model, while the scan is in the record.")
    spectra: int
    code: str
    reason: str


class ModelEntry(Signed):
    id: int
    name: str
    sha256: str
    info: Document = Field(description="What the model says about itself, with its validation.")
    active: bool
    left_out: list[LeftOut] = Field(description="Known of a model that was trained here.")
    message: str | None = Field(None, description="After an upload: that the station already had this file.")


class ActiveModel(Reply):
    id: int
    name: str
    previous_id: int | None
    kind: str
    classes: list[str]
    range_cm1: tuple[float, float]
    simulated: bool
    mismatch: str | None = Field(None, description="Why it no longer fits the bench.")


class Legend(Reply):
    classes: list[str] = Field(description="From the mildest to the most severe, if they are `ordered`.")
    colours: list[str]
    ordered: bool


class ScoreMap(Reply):
    axes: list[str]
    points: dict[str, list[tuple[float, float]]]


class Training(Reply):
    name: str
    state: ScanState = ScanState.RUNNING
    done: int = 0
    total: int | None = None
    model_id: int | None = None
    error: str | None = None
    message: str | None = Field(None, description="How it ended, for a person.")
    left_out: list[LeftOut] = Field([])


class LabelledClass(Reply):
    label: str
    scans: int
    groups: int
    scans_without_group: int
    spectra: int
