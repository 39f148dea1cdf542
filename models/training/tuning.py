"""Learn everything that a model holds from a subset of a cohort, and from nothing else."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.classifier import Classifier, Member
from ramanlive.models.cohort import Labels
from ramanlive.models.fitting.folds import assign_folds
from ramanlive.models.fitting.training_set import BenchEffects, TrainingSet, half_changed
from ramanlive.models.gate.band_shape import NO_SIGNAL
from ramanlive.models.kinds import Kind, PcLda, Predictor
from ramanlive.models.selection import Selection
from ramanlive.models.settings import TrainSettings
from ramanlive.models.training.batches import Batches
from ramanlive.models.training.changed_bench import Copies, on_benches
from ramanlive.models.training.gating import GateLearner
from ramanlive.models.training.leave_one_out import leave_one_out_scores
from ramanlive.models.training.recipes import recipes_for
from ramanlive.processing import Pipeline
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

# The score of a class that a fold's training side lacks.
ABSENT = -1e3
MAX_CULLED_SHARE = 1 / 3
# With fewer, fine detail and curved boundaries fit what is peculiar to each group, and folds cannot tell.
MANY_GROUPS = 10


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
    copies: list[Copies]
    refused: list[int]
    classes: Ints
    selections: dict[int, Selection]
    predictors: list[Predictor]

    @property
    def selection(self) -> Selection | None:
        """That of a finished model: with a selector, tuning settles on one recipe."""
        return next(iter(self.selections.values()), None)


class Tuner:
    """Holds one cohort, with the preprocessing that needs no learning done once.

    `copies` holds the spectra on a changed bench. A `robust` model learns from them; others are only scored.
    """

    def __init__(self, spectra: Spectra, labels: Labels, grid_cm1: Floats, settings: TrainSettings) -> None:
        self.spectra, self.labels, self.grid_cm1, self.settings = spectra, labels, grid_cm1, settings
        self.batches = Batches.of(spectra, labels, settings.batch) if settings.batch else None
        many_groups = len(np.unique(self.batches.units if self.batches else labels.groups)) >= MANY_GROUPS
        self.recipe, *recipes = recipes_for(settings, many_groups=many_groups)
        self._pipeline = self.recipe.fit(spectra, grid_cm1)
        self.processed = self._pipeline.apply(spectra)
        self.alternatives = [recipe.fit(spectra, grid_cm1) for recipe in recipes]
        transformed = (pipeline.transform(self.processed.resampled) for pipeline in self.alternatives)
        self._features = [self.processed.intensity, *transformed]
        self.robust = settings.tuned and bool(labels.classes)
        self.copies: Copies | None = None
        self._copies: list[Copies] = []
        if labels.classes and not self.has_shortcut(np.ones(len(spectra), dtype=bool)):
            self.copies = Copies.of(spectra, self.recipe, self.processed)
            self._copies = [self.copies.through(each) for each in (self._pipeline, *self.alternatives)]
        self.gates = GateLearner(
            spectra, labels, self._pipeline, self.processed, self.copies, robust=self.robust
        )
        self.candidates = [
            Candidate(candidate, recipe)
            for recipe in range(1 + len(recipes))
            for kind in settings.kinds()
            if recipe == 0 or kind.averaged or kind.quantitative
            for candidate in (kind.candidates() if settings.tuned else [kind])
            if not _centres(candidate) or _centres(kind) or (many_groups and recipe == len(recipes))
        ]
        # Candidates of one kind on one recipe are rivals. Those of PC-LDA fold into one, so all can share.
        names = [
            f"{each.recipe} {each.kind.name} {index * isinstance(each.kind, PcLda)}"
            for index, each in enumerate(self.candidates)
        ]
        self.families: Ints = np.unique(names, return_inverse=True)[1]
        # Curved discriminants err otherwise than straight ones, as another kind would.
        names = [f"{each.kind.name} {_centres(each.kind)}" for each in self.candidates]
        self.kind_codes: Ints = np.unique(names, return_inverse=True)[1]

    def relabelled(self, labels: Labels) -> Self:
        other = copy.copy(self)
        other.labels, other.gates = labels, self.gates.relabelled(labels)
        return other

    def unusable(self) -> dict[int, tuple[Reason, ...]]:
        """Rows that fail on their own, whatever else is in the cohort."""
        featureless = np.flatnonzero(~self.gates.shapes.has_shape).tolist()
        return dict.fromkeys(featureless, (NO_SIGNAL,)) | self.processed.reasons

    def kinds(self, weights: Floats) -> list[Kind]:
        return [self.candidates[index].kind for index in np.flatnonzero(weights)]

    def recipes(self, weights: Floats) -> list[int]:
        """The model's own, and the alternatives that have a weight."""
        return sorted({0, *(self.candidates[index].recipe for index in np.flatnonzero(weights))})

    def features(self, weights: Floats, fitted: Fitted | None = None) -> list[tuple[Floats, Copies | None]]:
        """Under each recipe in use, with their copies on a changed bench."""
        features, copies = (fitted.features, fitted.copies) if fitted else (self._features, self._copies)
        return [(features[each], copies[each] if copies else None) for each in self.recipes(weights)]

    @property
    def bench_count(self) -> int:
        return 2 if self.copies else 1

    def samples(self, rows: Bools | Ints, features: Floats | None = None) -> TrainingSet:
        table = np.empty((len(self.spectra), 0)) if features is None else features
        return TrainingSet(table, self.labels.target, self.labels.groups, len(self.labels.classes)).rows(rows)

    def folds(self, rows: Bools, count: int) -> Ints:
        """The fold of each of `rows`. It keeps groups together, and batches if there are any."""
        samples = self.samples(rows)
        return assign_folds(
            replace(samples, groups=self.batches.units[rows]) if self.batches else samples, count
        )

    def varies(self, rows: Bools) -> bool:
        """Whether the processed spectra differ by more than rounding."""
        first, *others = (self._features[0][row] for row in np.flatnonzero(rows))
        return any(np.abs(other - first).max() > 1e-9 * np.abs(first).max() for other in others)

    def kept(self, rows: Bools) -> Bools:
        """Culling is part of tuning. It drops strays: where a class splits in two, neither side is one."""
        if not self.settings.tuned:
            return rows
        kept = self.gates.shapes.usable(rows)
        for code in range(len(self.labels.classes)):
            members = rows & (self.labels.target == code)
            if np.count_nonzero(members & ~kept) > MAX_CULLED_SHARE * np.count_nonzero(members):
                kept |= members
        return kept

    def fit(self, rows: Bools, chosen: Ints) -> Fitted:
        """Fit the `chosen` candidates. With one class or spectrum among `rows` there is nothing to fit."""
        rows = self.kept(rows)
        pipeline, processed, copies = self._pipeline, self.processed, self._copies
        if self.recipe.learns and rows.any():
            pipeline = self.recipe.fit(self.spectra[rows], self.grid_cm1)
            processed = pipeline.apply(self.spectra)
            copies = [self.copies.through(pipeline)] if self.copies else []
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
                kinds = [candidate.kind for candidate in alike]
                table, groups = features[recipe][rows], self.labels.groups[rows]
                selector, varied, bench = self.settings.selector(), table, None
                # PC-LDA takes the changes into its covariance. All else learns from changed spectra.
                if self.robust:
                    bench = copies[recipe].effects(features[recipe], rows)
                    if selector or not all(isinstance(kind, PcLda) for kind in kinds):
                        varied = half_changed(table, copies[recipe].changed[rows])
                if selector:
                    selections[recipe] = selector.select(TrainingSet(varied, target, groups, class_count))
                    take = partial(np.take, indices=selections[recipe].variables, axis=1)
                    table, varied = take(table), take(varied)
                    bench = bench and BenchEffects(*map(take, bench))
                plain = TrainingSet(varied, target, groups, class_count)
                paired = TrainingSet(table, target, groups, class_count, bench)
                for name, same_kind in groupby(kinds, attrgetter("name")):
                    rivals = list(same_kind)
                    predictors += type(rivals[0]).fit_each(rivals, paired if name == PcLda.name else plain)
        refused = list(processed.reasons)
        return Fitted(rows, chosen, pipeline, features, copies, refused, classes, selections, predictors)

    def score_held_out(self, fitted: Fitted, test: Bools) -> tuple[Floats, Bools]:
        """(chosen, test rows, benches, outputs) scores, and which of the `test` rows have them."""
        scored = test.copy()
        scored[fitted.refused] = False
        shape = (
            len(fitted.chosen),
            np.count_nonzero(test),
            self.bench_count,
            max(len(self.labels.classes), 1),
        )
        scores = np.full(shape, ABSENT)
        if not fitted.predictors:
            if self.labels.classes:
                scores[..., fitted.classes] = 0
            return scores, scored[test] & bool(self.labels.classes)
        tables = [
            on_benches(table, copies, scored) for table, copies in zip_longest(fitted.features, fitted.copies)
        ]
        for recipe, selection in fitted.selections.items():
            tables[recipe] = np.take(tables[recipe], selection.variables, axis=1)
        places = np.ix_(scored[test].repeat(self.bench_count), fitted.classes)
        for table, index, predictor in zip(scores, fitted.chosen, fitted.predictors, strict=True):
            found = predictor.scores(tables[self.candidates[index].recipe])
            if len(fitted.classes) < len(self.labels.classes):
                found -= found.max(axis=1, keepdims=True)
            table.reshape(-1, shape[-1])[places] = found
        return scores, scored[test]

    def has_shortcut(self, rows: Bools) -> bool:
        """Whether leaving out each of `rows` can do without a refit."""
        settings, kind = self.settings, self.settings.kinds()[0]
        plain = isinstance(kind, PcLda) and not (
            kind.group_weight or kind.centres or settings.tuned or settings.select
        )
        if self.recipe.learns or settings.cv != "loo" or settings.batch or not plain:
            return False
        class_sizes = np.bincount(self.labels.target[rows], minlength=len(self.labels.classes))
        return bool(len(np.unique(self.labels.groups[rows])) == class_sizes.sum() and class_sizes.min() > 4)

    def leave_each_out(self, rows: Bools) -> Floats:
        """Scores of `rows`, each from all the others. It needs `has_shortcut`."""
        kind, samples = self.candidates[0].kind, self.samples(rows, self._features[0])
        assert isinstance(kind, PcLda)
        return leave_one_out_scores(kind, samples, np.arange(len(samples)))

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


def _centres(kind: Kind) -> int:
    return kind.centres if isinstance(kind, PcLda) else 0
