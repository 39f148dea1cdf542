"""Learn everything that a model holds from a subset of a cohort, and from nothing else."""

import copy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.classifier import Classifier, Member
from ramanlive.models.cohort import Labels
from ramanlive.models.gate import NO_SIGNAL
from ramanlive.models.gate_fitting import GateLearner
from ramanlive.models.kinds import Kind, PcLda, Predictor
from ramanlive.models.leave_one_out import leave_one_out_scores
from ramanlive.models.recipes import tuning_recipes
from ramanlive.models.samples import Samples
from ramanlive.models.selection import Selection
from ramanlive.models.settings import TrainSettings
from ramanlive.processing import Pipeline, Processed, Recipe
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

# The score of a class that a fold's training side lacks.
ABSENT = -1e3


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    recipe: int


@dataclass(frozen=True)
class Fitted:
    """Candidates fitted to `rows`. `classes` are the codes that those rows hold, and the predictors know."""

    rows: Bools
    pipeline: Pipeline
    features: list[Floats]
    refused: list[int]
    classes: Ints
    selection: Selection | None
    predictors: list[Predictor]


class Learner:
    """Holds one cohort, with the preprocessing that needs no learning done once."""

    def __init__(self, spectra: Spectra, labels: Labels, grid_cm1: Floats, settings: TrainSettings) -> None:
        self.spectra, self.labels, self.grid_cm1, self.settings = spectra, labels, grid_cm1, settings
        kinds = settings.kinds()
        varied = settings.tuned and not (settings.recipe or settings.select) and kinds[0].averaged
        self.recipe, *recipes = tuning_recipes() if varied else [settings.recipe or Recipe.default()]
        self._pipeline = self.recipe.fit(spectra, grid_cm1)
        self.processed: Processed = self._pipeline.apply(spectra)
        self.gates = GateLearner(self.processed, labels)
        self.alternatives = [recipe.fit(spectra, grid_cm1) for recipe in recipes]
        self._alternative_features = [each.transform(self.processed.resampled) for each in self.alternatives]
        self.candidates = [
            Candidate(candidate, recipe)
            for kind in kinds
            for recipe in range(1 + len(recipes) if kind.averaged else 1)
            for candidate in (kind.candidates() if settings.tuned else [kind])
        ]
        # Candidates of one kind on one recipe are rivals, and share their work.
        names = [f"{candidate.recipe} {candidate.kind.name}" for candidate in self.candidates]
        self.families: Ints = np.unique(names, return_inverse=True)[1]

    def relabelled(self, labels: Labels) -> Self:
        other = copy.copy(self)
        other.labels, other.gates = labels, GateLearner(self.processed, labels)
        return other

    def unusable(self) -> dict[int, tuple[Reason, ...]]:
        """Rows that fail on their own, whatever else is in the cohort."""
        return dict.fromkeys(self.gates.featureless(), (NO_SIGNAL,)) | self.processed.reasons

    def kinds(self, weights: Floats) -> list[Kind]:
        return [self.candidates[index].kind for index in np.flatnonzero(weights)]

    def samples(self, rows: Bools, features: Floats | None = None) -> Samples:
        table = np.empty((len(rows), 0)) if features is None else features
        return Samples(table, self.labels.target, self.labels.groups, len(self.labels.classes)).rows(rows)

    def fit(self, rows: Bools, chosen: Ints) -> Fitted:
        """Fit the `chosen` candidates. With fewer than two classes among `rows` there is nothing to fit."""
        if self.settings.tuned:
            rows = self.gates.usable(rows)
        pipeline, processed = self._pipeline, self.processed
        if self.recipe.learns and rows.any():
            pipeline = self.recipe.fit(self.spectra[rows], self.grid_cm1)
            processed = pipeline.apply(self.spectra)
        rows = rows.copy()
        rows[list(processed.reasons)] = False
        features = [processed.intensity, *self._alternative_features]
        classes, target = np.arange(1), self.labels.target[rows]
        if self.labels.classes:
            classes, target = np.unique(target, return_inverse=True)
        class_count = len(classes) if self.labels.classes else 0
        selection, predictors = None, []
        if class_count != 1 and len(target) > max(class_count, 1):
            tables = [
                Samples(table[rows], target, self.labels.groups[rows], class_count) for table in features
            ]
            if selector := self.settings.selector():
                selection = selector.select(tables[0])
                tables = [
                    replace(tables[0], features=np.take(tables[0].features, selection.variables, axis=1))
                ]
            for _, indices in groupby(chosen.tolist(), self.families.__getitem__):
                rivals = [self.candidates[index] for index in indices]
                samples = tables[rivals[0].recipe]
                predictors += type(rivals[0].kind).fit_each([rival.kind for rival in rivals], samples)
        return Fitted(rows, pipeline, features, list(processed.reasons), classes, selection, predictors)

    def try_out(self, rows: Bools, chosen: Ints, test: Bools) -> tuple[Floats, Bools]:
        """Fit to `rows`. Gives (chosen, n, outputs) scores, and which of the `test` rows have one."""
        fitted = self.fit(rows, chosen)
        scored = test.copy()
        scored[fitted.refused] = False
        scores = np.full((len(chosen), len(rows), max(len(self.labels.classes), 1)), ABSENT)
        if not fitted.predictors:
            if self.labels.classes:
                scores[:, :, fitted.classes] = 0
            return scores, scored & bool(self.labels.classes)
        tables = [table[scored] for table in fitted.features]
        if fitted.selection:
            tables = [np.take(tables[0], fitted.selection.variables, axis=1)]
        for table, index, predictor in zip(scores, chosen, fitted.predictors, strict=True):
            found = predictor.scores(tables[self.candidates[index].recipe])
            table[np.ix_(scored, fitted.classes)] = found
            if len(fitted.classes) < len(self.labels.classes):
                table[np.ix_(scored, fitted.classes)] -= found.max(axis=1, keepdims=True)
        return scores, scored

    def has_shortcut(self, rows: Bools) -> bool:
        """Whether leaving out each of `rows` can do without a refit."""
        if self.recipe.learns or self.settings.select or self.settings.kind != PcLda.name:
            return False
        single = len(np.unique(self.labels.groups[rows])) == np.count_nonzero(rows)
        return single and bool(
            np.bincount(self.labels.target[rows], minlength=len(self.labels.classes)).min() > 4
        )

    def leave_each_out(self, rows: Bools, weights: Floats, test: Bools) -> Floats:
        """Scores of the `test` rows, each from all other `rows`. It needs `has_shortcut`."""
        features = [self.processed.intensity, *self._alternative_features]
        scores = np.zeros((np.count_nonzero(test), len(self.labels.classes)))
        for index in np.flatnonzero(weights):
            kind, samples = (
                self.candidates[index].kind,
                self.samples(rows, features[self.candidates[index].recipe]),
            )
            assert isinstance(kind, PcLda)
            scores += weights[index] * leave_one_out_scores(kind, samples, np.flatnonzero(test[rows]))
        return scores

    def classifier(self, fitted: Fitted, weights: Floats) -> Classifier:
        """The candidates that have a weight, and only the recipes that they use."""
        chosen = np.flatnonzero(weights)
        recipes = sorted({0, *(self.candidates[index].recipe for index in chosen)})
        members = (
            Member(recipes.index(self.candidates[index].recipe), predictor, float(weights[index]))
            for index, predictor in zip(chosen, fitted.predictors, strict=True)
        )
        return Classifier(
            tuple(self.alternatives[recipe - 1] for recipe in recipes[1:]),
            fitted.selection.variables if fitted.selection else None,
            tuple(members),
        )
