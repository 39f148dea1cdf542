"""How the model and the bench are doing in use."""

from typing import Literal

from pydantic import Field

from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.station.replies import Reply
from ramanlive.station.replies.bench import Alarm


class ControlPoint(Reply):
    scan_id: int
    at: str
    value: float | None = Field(description="None where the model refused the spectrum.")
    state: Literal["baseline", "accepted", "warning", "rejected"]
    rules: list[str] = Field(description="The Westgard rules that it breaks.")


class ControlSeries(Reply):
    """`mean` and `sd` are None until there are enough runs for limits."""

    name: str
    unit: str
    mean: float | None
    sd: float | None
    points: list[ControlPoint]


class ControlChart(Reply):
    control: str
    series: list[ControlSeries]


class SpecimenDrift(Reply):
    """How far the mean of recent specimens lies from the training set, leaving out class differences."""

    standard_errors: float
    spreads: float = Field(description="In standard deviations of the training spectra.")
    largest_at_cm1: float


class RecentSpecimens(Reply):
    subjects: int = Field(description="Patients, or specimens where the patient is not known.")
    refused: float | None
    refused_in_validation: float
    drift: SpecimenDrift | None = Field(description="None while there are too few.")


class Monitoring(Reply):
    alarms: list[Alarm]
    controls: list[ControlChart]
    recent: RecentSpecimens | None


class LiveScore(Reply):
    model_id: int
    scans: int = Field(description="Labelled scans that were scored.")
    scans_seen_in_training: int = Field(description="Left out, since their spectra or patient were.")
    metrics: Metrics | QuantityMetrics | None


class ChangedVerdict(Reply):
    scan_id: int
    sample: str
    patient: str | None
    label: str | None = Field(description="The known class.")
    active: str
    candidate: str


class Comparison(Reply):
    """Two models on the same stored scans, which neither was trained on."""

    active: LiveScore
    candidate: LiveScore
    specimens: int = Field(description="Labelled or not.")
    changed: list[ChangedVerdict]
