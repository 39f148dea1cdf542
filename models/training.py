"""Train a model: check the data, validate the whole procedure, then run it once on everything."""

import os
from collections.abc import Callable

import numpy as np

import ramanlive
from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.models.classifier import Classifier
from ramanlive.models.cohort import check_enough, choose_grid, cohort_warnings, training_labels
from ramanlive.models.fingerprints import Fingerprints, spectrum_hashes
from ramanlive.models.gate import UNFAMILIAR
from ramanlive.models.info import Culled, Evidence, MemberInfo, ModelInfo
from ramanlive.models.learner import Fitted, Learner
from ramanlive.models.model import Model
from ramanlive.models.model_file import encode
from ramanlive.models.parts import Parts
from ramanlive.models.resampling import Experiments
from ramanlive.models.score_map import ScoreMap
from ramanlive.models.scoring import score
from ramanlive.models.settings import TrainSettings
from ramanlive.models.validation import Validation, Workers
from ramanlive.spectra import Spectra

MOST_JOBS = 8


def train(
    spectra: Spectra,
    settings: TrainSettings | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
    jobs: int | None = None,
) -> Model:
    """Train on spectra with `label` and `group` columns. The same input gives the same file.

    `progress` is called with the fits done and expected; an exception from it stops the training.
    `jobs` is the number of threads, by default one per processor.
    """
    import scipy.linalg  # noqa: F401  # Kinds use its BLAS, which the limit below reaches only once loaded.
    from threadpoolctl import threadpool_limits

    workers = Workers(jobs or min(os.cpu_count() or 1, MOST_JOBS), progress)
    # BLAS on several threads adds in another order, and the fits already run side by side.
    with threadpool_limits(1, "blas"):
        return Model(encode(_learn(spectra, settings or TrainSettings(), workers)))


def _learn(spectra: Spectra, settings: TrainSettings, workers: Workers) -> Parts:
    labels = training_labels(spectra, settings)
    check_enough(labels, {})
    grid_cm1 = choose_grid(spectra.shift_cm1, settings)
    learner = Learner(spectra, labels, grid_cm1, settings)
    unusable = learner.unusable()
    check_enough(labels, unusable)
    rows = np.ones(len(spectra), dtype=bool)
    rows[list(unusable)] = False

    validation = Validation(learner, rows)
    experiments = Experiments(learner, rows)
    workers.expected = validation.fit_count + experiments.fit_count + 1
    held_out, answered = validation.run(workers)
    extras = experiments.run(workers, held_out, answered)
    weights = validation.weights(rows)
    (fitted,) = workers.map(lambda chosen: learner.fit(rows, chosen), [np.flatnonzero(weights)])
    unusable = dict.fromkeys(np.flatnonzero(~fitted.rows).tolist(), (UNFAMILIAR,)) | unusable
    check_enough(labels, unusable)
    if not fitted.predictors:
        raise InputError("there are too few usable spectra to fit a model")

    grid_cm1 = fitted.pipeline.grid_cm1
    classifier = learner.classifier(fitted, weights)
    resampled = learner.processed.resampled
    hashes = spectrum_hashes(resampled)
    figures = score(labels, held_out, answered).model_copy(update=extras)
    members = [
        MemberInfo(
            kind=kind.name, settings=kind.model_dump(mode="json"), recipe=each.recipe, weight=each.weight
        )
        for kind, each in zip(learner.kinds(weights), classifier.members, strict=True)
    ]
    info = ModelInfo(
        kind=settings.kind,
        classes=labels.classes,
        target=settings.target,
        range_cm1=(grid_cm1[0], grid_cm1[-1]),
        laser_nm=spectra.laser_nm,
        intensity_corrected=spectra.intensity_corrected,
        simulated=spectra.simulated,
        validation=figures,
        warnings=cohort_warnings(labels, rows, hashes, grid_cm1, settings),
        culled=[Culled(spectrum=row + 1, code=reasons[0].code) for row, reasons in sorted(unusable.items())],
        members=members,
        settings=settings.model_dump(mode="json", exclude={"recipe"}),
        software_version=ramanlive.__version__,
    )
    return Parts(
        info=info,
        pipeline=fitted.pipeline,
        gate=validation.gate(rows),
        classifier=classifier,
        selection=fitted.selection,
        score_map=ScoreMap.fit(learner.samples(fitted.rows, fitted.features[0])),
        evidence=_evidence(learner, fitted, classifier, held_out, answered),
        fingerprints=Fingerprints.of(spectra, hashes[rows]),
        probe=resampled[fitted.rows].mean(axis=0),
    )


def _evidence(
    learner: Learner, fitted: Fitted, classifier: Classifier, held_out: Floats, answered: Bools
) -> Evidence:
    labels = learner.labels
    classes = [fitted.rows & (labels.target == code) for code in range(len(labels.classes))] or [fitted.rows]
    tables = [
        fitted.features[0],
        *(each.transform(learner.processed.resampled) for each in classifier.alternatives),
    ]
    means = np.array([[table[rows].mean(axis=0) for rows in classes] for table in tables])
    return Evidence(
        class_means=means[0],
        class_spreads=np.array([tables[0][rows].std(axis=0) for rows in classes]),
        recipe_means=means.mean(axis=1),
        held_out=held_out,
        target=labels.target,
        answered=answered.astype(np.int64),
    )
