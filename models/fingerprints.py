"""Recognise training spectra and groups again, without keeping either."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.cohort import group_ids
from ramanlive.models.gate.band_shape import NOISE, BandShape
from ramanlive.spectra import Spectra

SKETCH_SIZE = 16
COPY_DISTANCE_OF_NOISE, MAX_COPY_DISTANCE = 0.25, 0.03


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """What a model was trained on: sorted 64-bit hashes, and (n, 16) sketches of band shapes.

    A sketch is a few random projections. It survives scaling, an offset and rounding, but is far too
    little to rebuild a spectrum from.
    """

    spectra: Ints
    groups: Ints
    sketches: Floats

    @classmethod
    def of(cls, spectra: Spectra, hashes: Ints, shapes: Floats) -> Self:
        names = set(group_ids(spectra).tolist()) if "group" in spectra.columns else set()
        unique = np.unique(hashes)
        return cls(
            unique, np.unique(_group_hashes(names, unique)), np.unique(_sketches(shapes).round(7), axis=0)
        )

    def known_spectra(self, batches: Iterable[Floats], band_shape: BandShape) -> Bools:
        """Copies of training spectra. A second measurement would differ from the first by its noise."""
        from scipy.spatial import KDTree

        tree, hashes, close = KDTree(self.sketches), [], []
        for resampled in batches:
            shapes = band_shape.of(resampled)
            rows = np.isfinite(shapes[:, 0])
            nearest, _ = tree.query(_sketches(shapes[rows]), distance_upper_bound=MAX_COPY_DISTANCE)
            near = np.zeros_like(rows)
            noise = np.sqrt(band_shape.measure(shapes[rows])[:, NOISE])
            near[rows] = nearest < COPY_DISTANCE_OF_NOISE * noise
            hashes.append(spectrum_hashes(resampled))
            close.append(near)
        return np.asarray(np.isin(np.concatenate(hashes), self.spectra) | np.concatenate(close))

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


def _sketches(shapes: Floats) -> Floats:
    """Distances between sketches are about those between shapes. Signs from a hash never change."""
    bins = shapes.shape[1]
    octets = np.frombuffer(hashlib.shake_128(b"ramanlive").digest(bins * SKETCH_SIZE), dtype=np.uint8)
    return np.asarray(
        shapes @ np.where(octets % 2, 1.0, -1.0).reshape(bins, SKETCH_SIZE) / np.sqrt(SKETCH_SIZE)
    )


def _group_hashes(names: Iterable[str], spectra_hashes: Ints) -> Ints:
    # The salt differs between cohorts, yet training twice gives the same file.
    salt = hashlib.sha256(spectra_hashes.astype("<i8").tobytes()).digest()
    return _integers(hashlib.pbkdf2_hmac("sha256", name.encode(), salt, 500) for name in names)


def _integers(digests: Iterable[bytes]) -> Ints:
    return np.frombuffer(b"".join(digest[:8] for digest in digests), dtype="<i8").astype(np.int64)
