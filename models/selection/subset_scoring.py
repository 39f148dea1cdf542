"""Score subsets of variables by cross-validated PLS, as every selector does."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.fitting.folds import assign_folds
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Priors
from ramanlive.models.kinds.partial_least_squares import PlsFits, Scaling, fit_pls, pls_targets
from ramanlive.models.kinds.pc_lda import PcLda
from ramanlive.models.selection.interface import Selection, Selector


class PlsSelector(Selector):
    """The settings that all selectors share.

    Parameters
    ----------
    components
        The most PLS components that a subset may use.
    scaling
        "autoscale" also gives each variable unit variance, which lifts weak bands and noise alike.
    folds, order
        The folds that score a subset. Groups are dealt by target, at random, or as given.
    rule
        "one-sd" takes the fewest components within a standard deviation of the lowest loss.
    priors
        "balanced" counts every class equally in the error rate, and "observed" every spectrum.
    seed
        Of every random draw.
    """

    components: int = Field(10, ge=1, le=50)
    scaling: Scaling = "centre"
    folds: int = Field(10, ge=2, le=100)
    order: Literal["sorted", "random", "given"] = "sorted"
    rule: Literal["lowest", "one-sd"] = "lowest"
    priors: Priors = "balanced"
    seed: int = Field(0, ge=0)


class Score(NamedTuple):
    """`error` is the criterion: the RMSECV of a quantity, or PLS-LDA's error rate for classes."""

    error: float
    rmsecv: float
    components: int


class SubsetScorer:
    """One set of samples and its folds."""

    def __init__(self, samples: TrainingSet, settings: PlsSelector) -> None:
        self.samples, self._settings = samples, settings
        self.random = np.random.default_rng(settings.seed)
        self._centred = samples.features - samples.features.mean(axis=0)
        # A mean is rounded, and autoscaling would take what that leaves of a constant for a signal.
        self._centred[:, np.ptp(samples.features, axis=0) == 0] = 0
        self._targets = pls_targets(samples)
        self._folds = self._deal()
        self._training = self._folds != np.arange(self._folds.max() + 1)[:, None]
        self._rows = np.arange(len(samples))
        self._scores: dict[bytes, Score] = {}
        if samples.class_count:
            self._members = np.eye(samples.class_count)[samples.target]
            self._counts = self._training @ self._members
            balanced = settings.priors == "balanced"
            self._importance = samples.balanced_weights() if balanced else np.ones(len(samples))

    @property
    def everything(self) -> Ints:
        return np.arange(self._centred.shape[1])

    def fit(self, variables: Ints, training: Bools | None = None, components: int | None = None) -> PlsFits:
        """PLS on ascending `variables`, for each of the (sets, n) `training` masks or on all samples."""
        whole = len(variables) == self._centred.shape[1]
        columns = self._centred if whole else np.take(self._centred, variables, axis=1)
        settings = self._settings
        return fit_pls(columns, self._targets, components or settings.components, settings.scaling, training)

    def draw(self, share: float) -> Bools:
        """A share of the samples, or of each class, rounded down and without replacement."""
        drawn = np.zeros(len(self.samples), dtype=bool)
        classes = [np.flatnonzero(self.samples.target == code) for code in range(self.samples.class_count)]
        for rows in classes or [self._rows]:
            drawn[self.random.permutation(rows)[: max(int(share * len(rows) + 1e-9), 1)]] = True
        return drawn

    def score(self, variables: Ints) -> Score:
        key = variables.tobytes()
        if key not in self._scores:
            self._scores[key] = self._cross_validate(variables)
        return self._scores[key]

    def best_of(self, subsets: Sequence[Ints], **traces: NDArray[Any]) -> Selection:
        """The subset with the least error. Error rates often tie: then the smallest wins."""
        scores = [self.score(subset) for subset in subsets]
        errors, sizes = np.array([score.error for score in scores]), np.array(list(map(len, subsets)))
        best = np.flatnonzero(errors <= errors.min() * (1 + 1e-12))
        smallest = best[sizes[best] == sizes[best].min()]
        chosen = int(smallest[-1] if self.samples.class_count else best[0])
        traces |= {
            "sizes": sizes,
            "errors": errors,
            "components": np.array([score.components for score in scores]),
            "chosen": np.array([chosen]),
        }
        return Selection(subsets[chosen], scores[chosen].rmsecv, traces)

    def _deal(self) -> Ints:
        samples, settings = self.samples, self._settings
        if not can_keep_groups(samples):
            samples = TrainingSet(
                samples.features, samples.target, np.arange(len(samples)), samples.class_count
            )
        if settings.order == "sorted":
            return assign_folds(samples, settings.folds)
        _, first, groups = np.unique(samples.groups, return_index=True, return_inverse=True)
        turns = (
            self.random.permutation(len(first)) if settings.order == "random" else first.argsort().argsort()
        )
        return np.asarray(turns[groups] % settings.folds)

    def _cross_validate(self, variables: Ints) -> Score:
        fits, folds = self.fit(variables, self._training), self._folds
        held_out = fits.scores[:, folds, self._rows]
        fitted = np.cumsum(held_out[..., None] * fits.loadings[:, folds], axis=0) + fits.target_means[folds]
        losses = squares = ((fitted - self._targets) ** 2).mean(axis=2)
        if self.samples.class_count:
            losses = (self._classify(fits, held_out) != self.samples.target) * self._importance
        means = losses.mean(axis=1)
        best = int(means.argmin())
        if self._settings.rule == "one-sd":
            best = int(np.argmax(means <= means[best] + losses[best].std(ddof=1)))
        rmsecv = float(np.sqrt(squares[best].mean()))
        return Score(float(means[best]) if self.samples.class_count else rmsecv, rmsecv, best + 1)

    def _classify(self, fits: PlsFits, held_out: Floats) -> Ints:
        """(a, n) classes, from each fold's linear discriminant on its first 1, 2, ... a scores."""
        present = self._counts > 0
        counts = np.where(present, self._counts, 1e-9)
        means = ((fits.scores * self._training) @ self._members / counts).transpose(1, 2, 0)
        # Scores are orthonormal, so one on which the classes' means agree drops out of the discriminant.
        nested = means * np.tri(len(held_out))[:, None, None, :]
        weights, offset = PcLda(priors=self._settings.priors).discriminant(
            np.ones(len(held_out)), nested, counts
        )
        offset[:, ~present] = -np.inf
        answers = np.empty(held_out.shape, np.int64)
        for fold, training in enumerate(self._training):
            found = weights[:, fold] @ held_out[:, ~training] + offset[:, fold, :, None]
            answers[:, ~training] = found.argmax(axis=1)
        return answers


def can_keep_groups(samples: TrainingSet) -> bool:
    """Whether a held-out group can be predicted at all: some class, or the quantity, must span two groups."""
    classes = [samples.target == code for code in range(samples.class_count)]
    return any(np.ptp(samples.groups[rows]) for rows in classes or [slice(None)])


def heaviest(weights: Floats, count: int) -> Ints:
    """The positions of the `count` largest, ascending."""
    return np.sort(np.argsort(-weights, kind="stable")[:count])
