"""What the learned verdict rules share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.frozen import Frozen
from ramanlive.models.verdict.answers import Answers, Finding
from ramanlive.models.verdict.result import StatedError, Verdict
from ramanlive.reasons import Reason

MIN_BEFORE_STOPPING = 3
# Some patients have this many times the usual share of spectra that look like another class.
STRAYS_OVER_MEAN = 3


class Rule(Frozen):
    """A rule has a limit for each of `sizes`, the number of answered spectra, and interpolates between.

    `max_wrong` and `max_milder` are the errors that its held-out `groups` support. `caveat` says why they
    may not hold for new specimens.
    """

    max_wrong: float
    max_milder: float | None = None
    groups: int
    min_answered: int
    sizes: list[int]
    caveat: str = ""

    def verdict(self, answers: Answers) -> Verdict:
        found = answers.shortfall(self.min_answered) or self._decide(answers)
        return answers.verdict(found, self.error, self.statement)

    def settled(self, answers: Answers, remaining: int) -> bool:
        """Whether `remaining` more spectra would leave the verdict as it is."""
        enough = len(answers.outputs) >= MIN_BEFORE_STOPPING and not answers.shortfall(self.min_answered)
        return enough and self._settled(answers, remaining)

    @property
    def error(self) -> StatedError:
        return StatedError(self.max_wrong, self.max_milder, self.groups)

    @property
    def statement(self) -> str:
        error = self.error
        milder = f", and at most {in_100(error.milder)} too mild a one" if error.milder else ""
        return f"At most {in_100(error.wrong)} specimens get a wrong class{milder}. {self._basis('patients')}"

    def _basis(self, subjects: str) -> str:
        reach = f"but {self.caveat}" if self.caveat else "and holds for specimens like theirs"
        return f"This was learned on {self.groups} {subjects}, {reach}."

    def has_valid_shapes(self, classes: Sequence[str]) -> bool:
        rising = bool(self.sizes) and bool(np.all(np.diff([0, *self.sizes]) > 0))
        return (
            rising and self.min_answered > 0 and all(len(each) == len(self.sizes) for each in self._limits())
        )

    def _at(self, limits: Sequence[float], count: int) -> float:
        return float(np.interp(np.log(count), np.log(self.sizes), limits))

    @abstractmethod
    def _limits(self) -> list[list[float]]: ...

    @abstractmethod
    def _decide(self, answers: Answers) -> Finding: ...

    @abstractmethod
    def _settled(self, answers: Answers, remaining: int) -> bool: ...


class Sensitivity(Frozen):
    """The operating point that was asked for one class.

    A spectrum gets that class from a probability of `threshold`. A specimen is cleared of it only while
    its mean probability is under `limits`.
    """

    label: str
    asked: float
    threshold: float
    limits: list[float]


class ClassRule(Rule):
    """`stray_share` is how many confident spectra of another class a pure specimen may show by error."""

    stray_share: float
    sensitivity: Sensitivity | None = None

    def label_codes(self, probabilities: Floats, classes: Sequence[str]) -> Ints:
        """The class of each spectrum."""
        if self.sensitivity:
            code, probabilities = classes.index(self.sensitivity.label), probabilities.copy()
            probabilities[:, code] = np.where(probabilities[:, code] >= self.sensitivity.threshold, 2, -1)
        return np.asarray(probabilities.argmax(axis=1))

    def misses(self, codes: Ints, watched: int, classes: Sequence[str]) -> Bools:
        """Which of these verdicts would clear a specimen of the class `watched`."""
        return np.asarray((codes >= 0) & (codes != watched))

    def has_valid_shapes(self, classes: Sequence[str]) -> bool:
        point = self.sensitivity
        fits = point is None or (point.label in classes and len(point.limits) == len(self.sizes))
        return bool(classes) and fits and super().has_valid_shapes(classes)

    @abstractmethod
    def features(self, probabilities: Floats, classes: Sequence[str]) -> Floats:
        """What each spectrum adds to its specimen's sums. The probabilities come first."""

    @abstractmethod
    def codes(self, sums: Floats, counts: Ints, size: int, classes: Sequence[str]) -> Ints:
        """The class of each specimen under the limits for `size`, or -1."""

    @abstractmethod
    def _why_not(self, answers: Answers, sums: Floats) -> Reason: ...

    def _support(self, answers: Answers, code: int) -> Floats:
        return np.asarray(answers.outputs.mean(axis=0))

    def _decide(self, answers: Answers) -> Finding:
        classes, count = answers.classes, len(answers.outputs)
        sums = self.features(answers.outputs, classes).sum(axis=0, keepdims=True)
        codes = self.codes(sums, np.array([count]), count, classes)
        if codes[0] < 0:
            return self._why_not(answers, sums)
        if point := self.sensitivity:
            watched = classes.index(point.label)
            if self.misses(codes, watched, classes)[0] and sums[0, watched] >= count * self._at(
                point.limits, count
            ):
                return Reason("uncertain", f"The spectra cannot rule out {point.label}. {REVIEW}")
        return int(codes[0]), self._support(answers, int(codes[0]))


REVIEW = "Have the specimen examined another way."


def in_100(share: float) -> str:
    return f"{100 * share:.3g} in 100"


def stored(limits: Floats | Sequence[float], low: float, high: float) -> list[float]:
    return list(np.clip(limits, low, high).round(6).tolist())
