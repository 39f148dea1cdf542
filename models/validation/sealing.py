"""The double-blind test: predictions are sealed with a hash before anyone supplies the labels."""

import hashlib
from collections.abc import Iterable

import numpy as np
from pydantic import ValidationError

from ramanlive.errors import InputError
from ramanlive.frozen import Frozen
from ramanlive.models.diagnosis import Diagnosis
from ramanlive.models.model import Model
from ramanlive.spectra import Spectra


class _Sealed(Frozen):
    model_sha256: str
    spectra: list[int]
    diagnoses: list[Diagnosis]


def seal(model: Model, batches: Iterable[Spectra]) -> tuple[bytes, str]:
    """A JSON document of predictions, and its SHA-256 for whoever holds the labels."""
    hashes, diagnoses = [], []
    for spectra in batches:
        hashes += model.spectrum_hashes(spectra).tolist()
        diagnoses += model.classify(spectra)
    document = (
        _Sealed(model_sha256=model.sha256, spectra=hashes, diagnoses=diagnoses).model_dump_json().encode()
    )
    return document, hashlib.sha256(document).hexdigest()


def unseal(document: bytes, sha256: str, model: Model, spectra: Spectra) -> list[Diagnosis]:
    """The sealed predictions for `spectra`, which must be all of the sealed ones, in any order."""
    if hashlib.sha256(document).hexdigest() != sha256.strip().lower():
        raise InputError("the sealed predictions do not match their hash: they were changed after sealing")
    try:
        sealed = _Sealed.model_validate_json(document)
    except ValidationError:
        raise InputError("that is not a file of sealed predictions: `classify --seal` writes one") from None
    if sealed.model_sha256 != model.sha256:
        raise InputError(f"the sealed predictions come from another model ({sealed.model_sha256[:12]})")
    hashes = model.spectrum_hashes(spectra)
    if len(sealed.diagnoses) != len(hashes) or not np.array_equal(np.sort(hashes), np.sort(sealed.spectra)):
        raise InputError(
            f"the {len(hashes)} labelled spectra are not the {len(sealed.spectra)} that were sealed: "
            "none may be added, changed or left out"
        )
    by_hash = dict(zip(sealed.spectra, sealed.diagnoses, strict=True))
    return [by_hash[each] for each in hashes.tolist()]
