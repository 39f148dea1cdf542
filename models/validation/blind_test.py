"""The blind test: score a model on labelled spectra that it has never seen."""

import numpy as np

from ramanlive.errors import InputError
from ramanlive.models.cohort import read_labels
from ramanlive.models.metrics import Figures, QuantityFigures
from ramanlive.models.model import Model
from ramanlive.models.validation.scoring import score
from ramanlive.models.validation.sealing import unseal
from ramanlive.spectra import Spectra


def evaluate(
    model: Model,
    spectra: Spectra,
    *,
    allow_same_group_ids: bool = False,
    sealed: tuple[bytes, str] | None = None,
) -> Figures | QuantityFigures:
    """Refuses training spectra, and training groups unless their ids are declared to merely collide.

    With `sealed`, the result of `seal`, those predictions are scored instead of new ones.
    """
    info = model.info
    labels = read_labels(spectra, info.target, quantitative=not info.classes, classes=info.classes)
    if mismatch := model.mismatch(spectra.laser_nm, spectra.intensity_corrected):
        raise InputError(f"the model is for another bench: {mismatch}")
    _check_unseen(model, spectra, allow_same_group_ids=allow_same_group_ids)
    diagnoses = unseal(*sealed, model, spectra) if sealed else model.classify(spectra)
    answered = np.array([diagnosis.outcome == "classified" for diagnosis in diagnoses])
    figures = score(labels, np.array([each.outputs(info.classes) for each in diagnoses]), answered)
    warnings = list(figures.warnings)
    if "group" not in spectra.columns:
        warnings.append("The data has no groups, so the intervals treat every spectrum as another subject's.")
    elif figures.groups == 1:
        warnings.append("The data is one group, so the intervals resample its spectra and hold for it alone.")
    if missing := [name for code, name in enumerate(info.classes) if code not in labels.target[answered]]:
        warnings.append(
            f"The data has no answered spectrum of {', '.join(missing)}: balanced accuracy covers the rest."
        )
    return figures.model_copy(update={"warnings": warnings})


def _check_unseen(model: Model, spectra: Spectra, *, allow_same_group_ids: bool) -> None:
    seen = model.trained_on(spectra)
    if seen.any():
        raise InputError(
            f"the model was trained on {seen.sum()} of these {len(seen)} spectra (first: spectrum "
            f"{seen.argmax() + 1}): a blind test needs new data, and `train` reports held-out figures"
        )
    if not allow_same_group_ids and (known := model.parts.fingerprints.known_groups(spectra)):
        raise InputError(
            f"the model was trained on {len(known)} of these groups (first: {known[0]!r}): a blind test "
            "needs new subjects; if only the ids are the same, use --allow-same-group-ids"
        )
