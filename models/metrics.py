"""The metrics that validation and the blind test report. One that the data cannot give is None."""

from pydantic import Field

from ramanlive.frozen import Frozen

Interval = tuple[float, float]
# A warning that starts like this comes before anything else.
UNTRUSTED = "The metrics cannot be trusted"


class ClassMetrics(Frozen):
    """One class against the rest. The predictive values hold at this data's share of the class."""

    spectra: int
    refused: float | None
    sensitivity: float | None
    specificity: float | None
    positive_predictive_value: float | None
    negative_predictive_value: float | None
    auc: float | None
    intervals: dict[str, Interval | None]


class OperatingPoint(Frozen):
    """What calling a spectrum this class from a probability of `threshold` gives, against the rest.

    It is the threshold that `train` sets when `asked` for that sensitivity, with room for new patients.
    """

    asked: float
    sensitivity: float
    threshold: float
    specificity: float
    positive_predictive_value: float


class SpecimenMetrics(Frozen):
    """The verdicts. `right`, `wrong` and `inconclusive` are shares of all specimens, and add up to 1.

    `milder` is the part of `wrong` that is milder than the truth. `balanced_accuracy` and `confusion` cover
    the specimens that got a class. `undecided` counts the others by true class, and `reasons` by code.
    `mixed` counts specimens with several classes and no order among them: any class is wrong for those.
    A model from before verdicts had a stated error has only the first five.
    """

    specimens: int
    inconclusive: float
    balanced_accuracy: float | None
    interval: Interval | None
    confusion: list[list[int]]
    right: float | None = None
    wrong: float | None = None
    milder: float | None = None
    intervals: dict[str, Interval | None] = Field({})
    undecided: list[int] = Field([])
    reasons: dict[str, int] = Field({})
    mixed: int = 0


class SpecimenQuantityMetrics(Frozen):
    """`right` is the share of all specimens whose interval holds the true value, `wrong` where it misses."""

    specimens: int
    right: float
    wrong: float
    inconclusive: float
    rmse: float | None


class PermutationTest(Frozen):
    """The score of the whole procedure on shuffled targets: balanced accuracy, or RMSE for a quantity."""

    scores: list[float]
    p_value: float


class LearningPoint(Frozen):
    groups: int
    score: float
    interval: Interval | None = None


class GroupsNeeded(Frozen):
    """About how many groups would narrow the 95% interval to plus or minus `half_width`."""

    half_width: float
    groups: int


class BenchMetrics(Frozen):
    """Shares of all spectra, as means over the classes. They add up to 1."""

    right: float
    wrong: float
    refused: float


class BatchMetrics(Frozen):
    """One batch, answered by fits that had not seen it. Balanced accuracy covers the classes that it has."""

    spectra: int
    groups: int
    refused: float
    balanced_accuracy: float | None = None
    rmse: float | None = None


class CommonMetrics(Frozen):
    """Per answered spectrum; `refused` is the share not answered. 95% intervals resample groups."""

    interval: Interval | None
    refused: float
    spectra: int
    groups: int
    warnings: list[str] = Field([])
    permutation_test: PermutationTest | None = None
    learning_curve: list[LearningPoint] | None = None
    groups_needed: list[GroupsNeeded] = Field([])
    per_batch: dict[str, BatchMetrics] = Field({})


class Metrics(CommonMetrics):
    """`confusion` has a row per true class, in the order of `per_class`.

    `roc` holds each class's (1 - specificity, sensitivity) points, and `roc_thresholds` the probability
    at each. `reliability` holds, for each band of stated probability, its mean, the share that was right
    and the number of spectra.
    """

    balanced_accuracy: float | None
    per_class: dict[str, ClassMetrics]
    confusion: list[list[int]]
    auc: float | None
    roc: dict[str, list[tuple[float, float]]]
    reliability: list[tuple[float, float, int]]
    per_specimen: SpecimenMetrics | None
    roc_thresholds: dict[str, list[float]] = Field({})
    operating_points: dict[str, list[OperatingPoint]] = Field({})
    same_bench: BenchMetrics | None = None
    changed_bench: BenchMetrics | None = None


class QuantityMetrics(CommonMetrics):
    """`interval` is that of `rmse`."""

    rmse: float | None
    bias: float | None
    r_squared: float | None
    per_specimen: SpecimenQuantityMetrics | None = None


def shown(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)
