"""Measured fields of nuclei, made harder, and the finder's score on them."""

import numpy as np

from ramanlive.formats.pictures import read_picture
from ramanlive.processing.imaging.nuclei import find_nuclei

DIAMETER_PX = 28
COUNTED_FROM_PX = 100


def _lamp(field):
    rows, columns = np.indices(field.shape)
    return 0.3 + 0.7 * np.exp(-((columns - 200) ** 2 + (rows - 150) ** 2) / (2 * 300**2))


def _noisy(field):
    return field + np.random.default_rng(0).normal(0, 150, field.shape)


CHANGES = {
    "as measured": lambda field: field,
    "inverted": lambda field: 4095 - field,
    "unevenly lit": lambda field: field * _lamp(field) + np.linspace(0, 350, field.shape[1]),
    "noisy": _noisy,
    "all three": lambda field: _noisy((4095 - field) * (0.5 + _lamp(field) / 2)),
}


def score(folder, change, fields=slice(None)):
    """Recall of nuclei from 100 pixels up, and the share of finds that are the first inside any nucleus."""
    recalled = counted = hits = finds = 0
    for path in sorted(folder.glob("field??.png"))[fields]:
        mask = read_picture(path.with_stem(f"{path.stem}_mask"), "mask")
        picture = CHANGES[change](read_picture(path, path.name).astype(float))
        columns, rows = np.rint(find_nuclei(picture, DIAMETER_PX).centres_px).astype(int).T
        hit = np.setdiff1d(mask[rows, columns], 0)
        large = np.bincount(mask.ravel()) >= COUNTED_FROM_PX
        recalled, counted = recalled + large[hit].sum(), counted + large[1:].sum()
        hits, finds = hits + hit.size, finds + rows.size
    return recalled / counted, hits / finds
