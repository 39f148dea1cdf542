"""The figures that validation and the blind test report. A figure that the data cannot give is None."""

from pydantic import BaseModel, ConfigDict

Interval = tuple[float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ClassFigures(Record):
    """One class against the rest. The predictive values hold at this data's share of the class."""

    spectra: int
    refused: float | None
    sensitivity: float | None
    specificity: float | None
    positive_predictive_value: float | None
    negative_predictive_value: float | None
    auc: float | None
    intervals: dict[str, Interval | None]


class SpecimenFigures(Record):
    """Per specimen that got a verdict; `inconclusive` is the share that did not."""

    specimens: int
    inconclusive: float
    balanced_accuracy: float | None
    interval: Interval | None
    confusion: list[list[int]]


class PermutationTest(Record):
    """The score of the whole procedure on shuffled targets: balanced accuracy, or RMSE for a quantity."""

    scores: list[float]
    p_value: float


class LearningPoint(Record):
    groups: int
    score: float


class CommonFigures(Record):
    """Per answered spectrum; `refused` is the share not answered. 95% intervals resample groups."""

    interval: Interval | None
    refused: float
    spectra: int
    groups: int
    warnings: list[str] = []
    permutation_test: PermutationTest | None = None
    learning_curve: list[LearningPoint] | None = None


class Figures(CommonFigures):
    """`confusion` has a row per true class, in the order of `per_class`.

    `roc` holds each class's (1 - specificity, sensitivity) points. `reliability` holds, for each band of
    stated probability, its mean, the share that was right and the number of spectra.
    """

    balanced_accuracy: float | None
    per_class: dict[str, ClassFigures]
    confusion: list[list[int]]
    auc: float | None
    roc: dict[str, list[tuple[float, float]]]
    reliability: list[tuple[float, float, int]]
    per_specimen: SpecimenFigures | None


class QuantityFigures(CommonFigures):
    """`interval` is that of `rmse`."""

    rmse: float | None
    bias: float | None
    r_squared: float | None
