"""Train a model: check the data, validate the whole procedure, then run it once on everything."""

import os
from collections.abc import Callable

import numpy as np

import ramanlive
from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.models.cohort import Labels, check_enough, choose_grid, covered_shifts, training_labels
from ramanlive.models.contents import ModelContents, probes_from
from ramanlive.models.explanation.score_map import ScoreMap
from ramanlive.models.file.document import encode
from ramanlive.models.fingerprints import Fingerprints, spectrum_hashes
from ramanlive.models.gate.band_shape import SUBSTRATE_ONLY, UNFAMILIAR
from ramanlive.models.info import Culled, Evidence, MemberInfo, ModelInfo
from ramanlive.models.metrics import UNTRUSTED
from ramanlive.models.model import Model
from ramanlive.models.settings import TrainSettings
from ramanlive.models.training.batches import check_one_laser, confounder_warnings
from ramanlive.models.training.cautions import cohort_warnings, duplicate_warnings, model_warnings
from ramanlive.models.training.cross_validation import Validation, Workers
from ramanlive.models.training.permutation import PermutationAndLearningCurve
from ramanlive.models.training.recipes import grid_for
from ramanlive.models.training.tuning import Fitted, Tuner
from ramanlive.models.training.verdicts import score_with_verdicts
from ramanlive.models.validation.stated_error import as_validated
from ramanlive.models.verdict.learning import learn_rule
from ramanlive.reasons import Reason
from ramanlive.specimens import first_copies
from ramanlive.spectra import Spectra

MAX_JOBS = 8
# Each fit works on its own copy of the features.
SIDE_BY_SIDE_BYTES = 2**29
COPY = Reason("unfamiliar", "They are copies of earlier spectra.")


def train(
    spectra: Spectra,
    settings: TrainSettings | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
    jobs: int | None = None,
) -> Model:
    """Train on spectra with `label` and `group` columns. The same input gives the same file.

    `progress` is called with the fits done and expected; an exception from it stops the training.
    `jobs` is the number of threads, by default one per processor, or fewer for a large cohort.
    """
    import scipy.linalg  # noqa: F401  # Kinds use its BLAS, which the limit below reaches only once loaded.
    from threadpoolctl import threadpool_limits

    # BLAS on several threads adds in another order, and the fits already run side by side.
    with threadpool_limits(1, "blas"):
        return Model(encode(_learn(spectra, settings or TrainSettings(), jobs, progress)))


def _learn(
    spectra: Spectra, settings: TrainSettings, jobs: int | None, progress: Callable[[int, int], None] | None
) -> ModelContents:
    check_one_laser(spectra)
    labels = training_labels(spectra, settings)
    # Blank rows are all alike, but have a cause of their own.
    distinct = first_copies(spectra) | ~(np.ptp(spectra.intensity, axis=1) > 0)
    duplicates = duplicate_warnings(spectra, labels, distinct)
    if np.count_nonzero(distinct) == 1:
        raise InputError("all spectra are the same: there is nothing to learn from")
    if not distinct.all():
        check_enough(labels, dict.fromkeys(np.flatnonzero(~distinct).tolist(), (COPY,)))
        spectra = spectra[distinct]
        labels = training_labels(spectra, settings)
    check_enough(labels, {})
    grid_cm1 = grid_for(settings, choose_grid(covered_shifts(spectra), settings))
    tuner = Tuner(spectra, labels, grid_cm1, settings)
    unusable = tuner.unusable()
    if labels.classes and not settings.tuned:  # Tuning culls every stray itself, fold by fold.
        unusable |= dict.fromkeys(tuner.gates.shapes.substrates(unusable), (SUBSTRATE_ONLY,))
    check_enough(labels, unusable)
    most = min(len(tuner.processed.axis), len(spectra) - len(unusable) - max(len(labels.classes), 1))
    if settings.components and settings.components > most:
        raise InputError(f"this data allows at most {most} components, not {settings.components}")
    rows = np.ones(len(spectra), dtype=bool)
    rows[list(unusable)] = False
    if not tuner.varies(rows):
        raise InputError("all spectra are the same after processing: there is nothing to learn from")

    validation = Validation(tuner, rows)
    experiments = PermutationAndLearningCurve(tuner, rows)
    room = max(SIDE_BY_SIDE_BYTES // tuner.processed.intensity.nbytes, 1)
    workers = Workers(jobs or min(os.cpu_count() or 1, MAX_JOBS, room), progress)
    workers.expected = validation.fit_count + experiments.fit_count + 1
    held_out, answered = validation.run(workers)
    extras = experiments.run(workers, held_out, answered)
    weights = validation.weights(rows)
    (fitted,) = workers.map(lambda chosen: tuner.fit(rows, chosen), [np.flatnonzero(weights)])
    unusable = dict.fromkeys(np.flatnonzero(~fitted.rows).tolist(), (UNFAMILIAR,)) | unusable
    check_enough(labels, unusable)
    if not fitted.predictors:
        raise InputError("there are too few usable spectra to fit a model")

    grid_cm1 = fitted.pipeline.grid_cm1
    classifier = tuner.classifier(fitted, weights)
    resampled = tuner.processed.resampled
    hashes = spectrum_hashes(resampled)
    refusals = validation.refusals | unusable
    metrics, called = score_with_verdicts(labels, settings, validation, held_out, answered, refusals)
    if tuner.batches:
        extras["per_batch"] = tuner.batches.metrics(labels, held_out, answered, called)
    metrics = metrics.model_copy(update=extras)
    members = [
        MemberInfo(
            kind=kind.name, settings=kind.model_dump(mode="json"), recipe=each.recipe, weight=each.weight
        )
        for kind, each in zip(tuner.kinds(weights), classifier.members, strict=True)
    ]
    gate = tuner.gates.fit(tuner.features(weights, fitted), fitted.rows, validation.inner(rows))
    warnings = confounder_warnings(spectra, labels, settings) + duplicates
    warnings += cohort_warnings(labels, grid_cm1, settings)
    warnings += model_warnings(metrics, gate, grid_cm1)
    # As in validation, the rule is learned under the very weights that it will be used with.
    known = validation.inner_outputs(rows).outputs if settings.tuned else held_out
    if rule := learn_rule(labels, known, answered, settings):
        confounded = any(warning.startswith(UNTRUSTED) for warning in warnings)
        rule, shortfalls = as_validated(rule, metrics, settings, confounded=confounded)
        warnings += shortfalls
    numbers = np.flatnonzero(distinct).tolist()
    culled = dict.fromkeys(np.flatnonzero(~distinct).tolist(), "duplicate")
    culled |= {numbers[row]: reasons[0].code for row, reasons in unusable.items()}
    info = ModelInfo(
        kind=settings.kind,
        classes=labels.classes,
        target=settings.target,
        range_cm1=(grid_cm1[0], grid_cm1[-1]),
        laser_nm=spectra.laser_nm,
        intensity_corrected=spectra.intensity_corrected,
        simulated=spectra.simulated,
        validation=metrics,
        warnings=warnings,
        culled=[Culled(spectrum=row + 1, code=code) for row, code in sorted(culled.items())],
        members=members,
        settings=settings.model_dump(mode="json", exclude={"recipe"}),
        software_version=ramanlive.__version__,
        verdict_rule=rule,
    )
    return ModelContents(
        info=info,
        pipeline=fitted.pipeline,
        gate=gate,
        classifier=classifier,
        selection=fitted.selection,
        score_map=ScoreMap.fit(tuner.samples(fitted.rows, fitted.features[0])),
        evidence=_evidence(labels, fitted, held_out, answered),
        fingerprints=Fingerprints.of(spectra, hashes[rows], gate.band_shape.of(resampled)[rows]),
        probes=probes_from(resampled[fitted.rows].mean(axis=0)),
    )


def _evidence(labels: Labels, fitted: Fitted, held_out: Floats, answered: Bools) -> Evidence:
    classes = [fitted.rows & (labels.target == code) for code in range(len(labels.classes))] or [fitted.rows]
    return Evidence(
        class_means=np.array([fitted.features[0][rows].mean(axis=0) for rows in classes]),
        class_spreads=np.array([fitted.features[0][rows].std(axis=0) for rows in classes]),
        held_out=held_out,
        target=labels.target,
        answered=answered.astype(np.int64),
    )
