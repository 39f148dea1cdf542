"""Learn everything that a model holds from a subset of a cohort, and from nothing else."""

import copy
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.classifier import Classifier, Member
from ramanlive.models.cohort import Labels
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.gate.band_shape import NO_SIGNAL
from ramanlive.models.gate.band_shape_limits import BandShapeLearner
from ramanlive.models.gate.shift_tolerance import tolerated_shift_cm1
from ramanlive.models.kinds import Kind, PcLda, Predictor
from ramanlive.models.selection import Selection
from ramanlive.models.settings import TrainSettings
from ramanlive.models.training.leave_one_out import leave_one_out_scores
from ramanlive.models.training.recipes import recipes_for
from ramanlive.processing import Pipeline
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

# The score of a class that a fold's training side lacks.
ABSENT = -1e3
MAX_CULLED_SHARE = 1 / 3


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    recipe: int


@dataclass(frozen=True)
class Fitted:
    """Candidates fitted to `rows`. `classes` are the codes that those rows hold, and the predictors know."""

    rows: Bools
    chosen: Ints
    pipeline: Pipeline
    features: list[Floats]
    refused: list[int]
    classes: Ints
    selections: dict[int, Selection]
    predictors: list[Predictor]

    @property
    def selection(self) -> Selection | None:
        """That of a finished model: with a selector, tuning settles on one recipe."""
        return next(iter(self.selections.values()), None)


class Tuner:
    """Holds one cohort, with the preprocessing that needs no learning done once."""

    def __init__(self, spectra: Spectra, labels: Labels, grid_cm1: Floats, settings: TrainSettings) -> None:
        self.spectra, self.labels, self.grid_cm1, self.settings = spectra, labels, grid_cm1, settings
        self.recipe, *recipes = recipes_for(settings)
        self._pipeline = self.recipe.fit(spectra, grid_cm1)
        self.processed = self._pipeline.apply(spectra)
        self.shapes = BandShapeLearner(self.processed, labels)
        self.alternatives = [recipe.fit(spectra, grid_cm1) for recipe in recipes]
        transformed = (pipeline.transform(self.processed.resampled) for pipeline in self.alternatives)
        self._features = [self.processed.intensity, *transformed]
        self.candidates = [
            Candidate(candidate, recipe)
            for recipe in range(1 + len(recipes))
            for kind in settings.kinds()
            if recipe == 0 or kind.averaged or kind.quantitative
            for candidate in (kind.candidates() if settings.tuned else [kind])
        ]
        # Candidates of one kind on one recipe are rivals, and share their work.
        names = [f"{candidate.recipe} {candidate.kind.name}" for candidate in self.candidates]
        self.families: Ints = np.unique(names, return_inverse=True)[1]

    def relabelled(self, labels: Labels) -> Self:
        other = copy.copy(self)
        other.labels, other.shapes = labels, BandShapeLearner(self.processed, labels)
        return other

    def unusable(self) -> dict[int, tuple[Reason, ...]]:
        """Rows that fail on their own, whatever else is in the cohort."""
        return dict.fromkeys(self.shapes.featureless(), (NO_SIGNAL,)) | self.processed.reasons

    def kinds(self, weights: Floats) -> list[Kind]:
        return [self.candidates[index].kind for index in np.flatnonzero(weights)]

    def recipes(self, weights: Floats) -> list[int]:
        """The model's own, and the alternatives that have a weight."""
        return sorted({0, *(self.candidates[index].recipe for index in np.flatnonzero(weights))})

    def features(self, weights: Floats) -> list[Floats]:
        return [self._features[recipe] for recipe in self.recipes(weights)]

    def samples(self, rows: Bools, features: Floats | None = None) -> TrainingSet:
        table = np.empty((len(rows), 0)) if features is None else features
        return TrainingSet(table, self.labels.target, self.labels.groups, len(self.labels.classes)).rows(rows)

    def varies(self, rows: Bools) -> bool:
        """Whether the processed spectra differ by more than rounding."""
        first, *others = (self._features[0][row] for row in np.flatnonzero(rows))
        return any(np.abs(other - first).max() > 1e-9 * np.abs(first).max() for other in others)

    def kept(self, rows: Bools) -> Bools:
        """Culling is part of tuning. It drops strays: where a class splits in two, neither side is one."""
        if not self.settings.tuned:
            return rows
        kept = self.shapes.usable(rows)
        for code in range(len(self.labels.classes)):
            members = rows & (self.labels.target == code)
            if np.count_nonzero(members & ~kept) > MAX_CULLED_SHARE * np.count_nonzero(members):
                kept |= members
        return kept

    def fit(self, rows: Bools, chosen: Ints) -> Fitted:
        """Fit the `chosen` candidates. With one class or spectrum among `rows` there is nothing to fit."""
        rows = self.kept(rows)
        pipeline, processed = self._pipeline, self.processed
        if self.recipe.learns and rows.any():
            pipeline = self.recipe.fit(self.spectra[rows], self.grid_cm1)
            processed = pipeline.apply(self.spectra)
        rows = rows.copy()
        rows[list(processed.reasons)] = False
        features = [processed.intensity, *self._features[1:]]
        classes, target = np.arange(1), self.labels.target[rows]
        if self.labels.classes:
            classes, target = np.unique(target, return_inverse=True)
        class_count = len(classes) if self.labels.classes else 0
        selections, predictors = {}, []
        if class_count != 1 and len(target) > max(class_count, 1) and self.varies(rows):
            for recipe, alike in groupby((self.candidates[index] for index in chosen), attrgetter("recipe")):
                samples = TrainingSet(features[recipe][rows], target, self.labels.groups[rows], class_count)
                if selector := self.settings.selector():
                    selections[recipe] = selection = selector.select(samples)
                    samples = replace(
                        samples, features=np.take(samples.features, selection.variables, axis=1)
                    )
                for _, rivals in groupby((candidate.kind for candidate in alike), attrgetter("name")):
                    kinds = list(rivals)
                    predictors += type(kinds[0]).fit_each(kinds, samples)
        return Fitted(
            rows, chosen, pipeline, features, list(processed.reasons), classes, selections, predictors
        )

    def score_held_out(self, fitted: Fitted, test: Bools) -> tuple[Floats, Bools]:
        """(chosen, n, outputs) scores, and which of the `test` rows have one."""
        scored = test.copy()
        scored[fitted.refused] = False
        scores = np.full((len(fitted.chosen), len(test), max(len(self.labels.classes), 1)), ABSENT)
        if not fitted.predictors:
            if self.labels.classes:
                scores[:, :, fitted.classes] = 0
            return scores, scored & bool(self.labels.classes)
        tables = [table[scored] for table in fitted.features]
        for recipe, selection in fitted.selections.items():
            tables[recipe] = np.take(tables[recipe], selection.variables, axis=1)
        for table, index, predictor in zip(scores, fitted.chosen, fitted.predictors, strict=True):
            found = predictor.scores(tables[self.candidates[index].recipe])
            table[np.ix_(scored, fitted.classes)] = found
            if len(fitted.classes) < len(self.labels.classes):
                table[np.ix_(scored, fitted.classes)] -= found.max(axis=1, keepdims=True)
        return scores, scored

    def has_shortcut(self, rows: Bools) -> bool:
        """Whether leaving out each of `rows` can do without a refit."""
        if self.recipe.learns or self.settings.select or self.settings.kind != PcLda.name:
            return False
        class_sizes = np.bincount(self.labels.target[rows], minlength=len(self.labels.classes))
        return bool(len(np.unique(self.labels.groups[rows])) == class_sizes.sum() and class_sizes.min() > 4)

    def leave_each_out(self, rows: Bools, weights: Floats, test: Bools) -> Floats:
        """Scores of the `test` rows, each from all other `rows`. It needs `has_shortcut`."""
        scores = np.zeros((np.count_nonzero(test), len(self.labels.classes)))
        for index in np.flatnonzero(weights):
            kind = self.candidates[index].kind
            samples = self.samples(rows, self._features[self.candidates[index].recipe])
            assert isinstance(kind, PcLda)
            scores += weights[index] * leave_one_out_scores(kind, samples, np.flatnonzero(test[rows]))
        return scores

    def tolerated_shift_cm1(self, fitted: Fitted, weights: Floats) -> float:
        if not (self.labels.classes and fitted.predictors):
            return np.inf
        classifier = self.classifier(fitted, weights)
        return tolerated_shift_cm1(fitted.pipeline, classifier, self.processed.resampled, fitted.rows)

    def classifier(self, fitted: Fitted, weights: Floats) -> Classifier:
        """The candidates that have a weight, and only the recipes that they use."""
        recipes = self.recipes(weights)
        members = (
            Member(recipes.index(self.candidates[index].recipe), predictor, float(weights[index]))
            for index, predictor in zip(fitted.chosen, fitted.predictors, strict=True)
            if weights[index]
        )
        return Classifier(
            tuple(self.alternatives[recipe - 1] for recipe in recipes[1:]),
            fitted.selection.variables if fitted.selection else None,
            tuple(members),
        )
