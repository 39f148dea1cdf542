"""The blind test: score a model on labelled spectra that it has never seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.models.cohort import Labels, read_labels
from ramanlive.models.diagnosis import Diagnosis
from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.model import Model
from ramanlive.models.validation.scoring import score
from ramanlive.models.validation.sealing import unseal
from ramanlive.models.validation.stated_error import refuted_warnings
from ramanlive.models.validation.verdicts import rows_by_specimen, with_verdicts
from ramanlive.specimens import first_copies
from ramanlive.spectra import Spectra


@dataclass(frozen=True, eq=False)
class BlindTest:
    """The metrics, with each spectrum's truth and answer for a report's plots."""

    metrics: Metrics | QuantityMetrics
    labels: Labels
    outputs: Floats
    answered: Bools
    sealed_sha256: str | None = None
    unmeasured: int = 0

    def with_unmeasured(self, count: int) -> Self:
        """`count` rows of the key matched no spectrum."""
        lost = [f"{count} rows of the key have no spectra, and are not scored."] if count else []
        metrics = self.metrics.model_copy(update={"warnings": [*self.metrics.warnings, *lost]})
        return replace(self, metrics=metrics, unmeasured=count)


def evaluate(
    model: Model,
    spectra: Spectra,
    *,
    allow_same_group_ids: bool = False,
    sealed: tuple[bytes, str] | None = None,
) -> Metrics | QuantityMetrics:
    """Refuses training spectra, and training groups unless their ids are declared to merely collide.

    With `sealed`, the result of `seal`, those predictions are scored instead of new ones.
    """
    return blind_test(model, spectra, allow_same_group_ids=allow_same_group_ids, sealed=sealed).metrics


def blind_test(
    model: Model,
    spectra: Spectra,
    *,
    allow_same_group_ids: bool = False,
    sealed: tuple[bytes, str] | None = None,
) -> BlindTest:
    """`evaluate`, keeping what `blind_test_html` needs."""
    info = model.info
    labels = read_labels(spectra, info.target, quantitative=not info.classes, classes=info.classes)
    if mismatch := model.mismatch(spectra.laser_nm, spectra.intensity_corrected):
        raise InputError(f"the model is for another bench: {mismatch}")
    check_unseen(model, spectra, allow_same_group_ids=allow_same_group_ids)
    diagnoses = unseal(*sealed, model, spectra) if sealed else model.classify(spectra)
    distinct = first_copies(spectra, within=labels.specimens)
    # Blank rows are all alike, but each is a refusal.
    rows = np.flatnonzero(distinct | ~(np.ptp(spectra.intensity, axis=1) > 0))
    labels = replace(
        labels, target=labels.target[rows], groups=labels.groups[rows], specimens=labels.specimens[rows]
    )
    test = score_diagnoses(model, labels, [diagnoses[row] for row in rows], distinct[rows])
    if copies := len(spectra) - len(rows):
        test.metrics.warnings.append(f"{copies} spectra are copies of others, and count once.")
    if "group" not in spectra.columns:
        unit = "specimen" if labels.specimens_named else "spectrum"
        test.metrics.warnings.append(
            f"The data has no groups, so the intervals treat every {unit} as another subject's, and "
            "nothing shows whether the model was trained on these patients. Name their column with --group."
        )
    return replace(test, sealed_sha256=sealed[1].strip().lower() if sealed else None)


def score_specimens(
    model: Model, specimens: Sequence[tuple[int, str | None, str, Sequence[Diagnosis]]]
) -> BlindTest:
    """Each is a specimen's number, its patient if known, its truth, and diagnoses of distinct spectra."""
    info = model.info
    rows = [
        (truth, patient or f"specimen {number}", str(number))
        for number, patient, truth, own in specimens
        for _ in own
    ]
    columns = dict(zip((info.target, "group", "specimen"), zip(*rows, strict=True), strict=True))
    table = Spectra([0, 1], np.zeros((len(rows), 2)), columns=columns)
    labels = read_labels(table, info.target, quantitative=not info.classes, classes=info.classes)
    diagnoses = [diagnosis for *_, own in specimens for diagnosis in own]
    return score_diagnoses(model, labels, diagnoses, np.ones(len(rows), bool))


def score_diagnoses(
    model: Model, labels: Labels, diagnoses: Sequence[Diagnosis], counted: Bools
) -> BlindTest:
    """Score answers that `model` has given. A verdict rests on the `counted` ones."""
    classes, rule = model.info.classes, model.info.verdict_rule
    labels = replace(labels, severity=rule.severity if rule and rule.kind == "severity" else ())
    answered = np.array([each.outcome == "classified" for each in diagnoses])
    outputs = np.array([each.outputs(classes) for each in diagnoses])
    called = np.array([classes.index(each.label) if each.label else 0 for each in diagnoses])
    verdicts = [
        model.verdict([diagnoses[row] for row in rows[counted[rows]]]) for rows in rows_by_specimen(labels)
    ]
    metrics = with_verdicts(score(labels, outputs, answered, called), labels, verdicts)
    warnings = [*(refuted_warnings(rule, metrics) if rule else ()), *metrics.warnings]
    if metrics.groups == 1:
        warnings.append("The data is one group, so the intervals resample its spectra and hold for it alone.")
    if missing := [name for code, name in enumerate(classes) if code not in labels.target[answered]]:
        warnings.append(
            f"The data has no answered spectrum of {', '.join(missing)}: balanced accuracy covers the rest."
        )
    return BlindTest(metrics.model_copy(update={"warnings": warnings}), labels, outputs, answered)


def check_unseen(model: Model, spectra: Spectra, *, allow_same_group_ids: bool) -> None:
    seen = model.trained_on(spectra)
    if seen.any():
        raise InputError(
            f"the model was trained on {seen.sum()} of these {len(seen)} spectra (first: spectrum "
            f"{seen.argmax() + 1}): a blind test needs new data, and `train` reports held-out metrics"
        )
    if not allow_same_group_ids and (known := model.parts.fingerprints.known_groups(spectra)):
        raise InputError(
            f"the model was trained on {len(known)} of these groups (first: {known[0]!r}): a blind test "
            "needs new subjects; if only the ids are the same, use --allow-same-group-ids"
        )
