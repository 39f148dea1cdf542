"""Recognise training spectra and groups again, without keeping either."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.cohort import group_ids
from ramanlive.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """Sorted 64-bit hashes of what a model was trained on."""

    spectra: Ints
    groups: Ints

    @classmethod
    def of(cls, spectra: Spectra, hashes: Ints) -> Self:
        names = set(group_ids(spectra).tolist()) if "group" in spectra.columns else set()
        unique = np.unique(hashes)
        return cls(unique, np.unique(_group_hashes(names, unique)))

    def known_groups(self, spectra: Spectra) -> list[str]:
        """The group ids of `spectra` that training also had."""
        if "group" not in spectra.columns or not self.groups.size:
            return []
        names, first = np.unique(group_ids(spectra), return_index=True)
        known = np.isin(_group_hashes(names, self.spectra), self.groups)
        return [str(name) for name in spectra.columns["group"][first[known]]]


def spectrum_hashes(resampled: Floats) -> Ints:
    """Single precision, so that a trip through another file format leaves them unchanged."""
    with np.errstate(over="ignore"):
        return _integers(hashlib.sha256(row.astype("<f4").tobytes()).digest() for row in resampled)


def _group_hashes(names: Iterable[str], spectra_hashes: Ints) -> Ints:
    # The salt differs between cohorts, yet training twice gives the same file.
    salt = hashlib.sha256(spectra_hashes.astype("<i8").tobytes()).digest()
    return _integers(hashlib.pbkdf2_hmac("sha256", name.encode(), salt, 500) for name in names)


def _integers(digests: Iterable[bytes]) -> Ints:
    return np.frombuffer(b"".join(digest[:8] for digest in digests), dtype="<i8").astype(np.int64)
