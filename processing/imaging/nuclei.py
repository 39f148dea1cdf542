"""Find nuclei in a picture, bright on dark or dark on bright."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np
import scipy
import skimage
from numpy.polynomial import legendre
from numpy.typing import NDArray

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError

Polarity = Literal["auto", "bright", "dark"]
Image = NDArray[np.float32]
Labels = NDArray[np.int32]

MIN_DIAMETER_PX = 4.0

# Pictures are binned until a nucleus is about this wide, so the time does not grow with magnification.
_WORKING_DIAMETER_PX = 14
# Lengths are in diameters, and areas are shares of a round nucleus of that diameter.
_SMOOTHING, _LANDSCAPE_SMOOTHING = 0.04, 0.09
_BACKGROUND, _NEARBY = 3.0, 0.4
_MIN_AREA, _MAX_AREA, _MIN_WIDTH, _HOLE = 0.14, 5.0, 0.2, 0.12
_SMOOTHING_PER_NOISE = 8
_MIN_CONTRAST_TO_NOISE = 4.5
# Shares: of a typical nucleus's brightness, of the brightness nearby, and of the lower of two summits.
_STEEP = 0.5
_FAINTEST, _EDGE, _NECK = 0.3, 0.5, 0.865
# A nucleus to aim at is alone, of the usual size, and no fibre.
_ALONE = 1.4
_USUAL_AREA = (0.4, 2.5)
_USUAL_WIDTH = 0.55


@dataclass(frozen=True)
class Nuclei:
    """`centres_px` holds (column, row). `single` leaves out clumps, likely debris and the picture's edge."""

    centres_px: Floats
    single: Bools


def find_nuclei(picture: NDArray[Any], diameter_px: float, polarity: Polarity = "auto") -> Nuclei:
    """Threshold against the local brightness, then part touching nuclei at their necks."""
    if not MIN_DIAMETER_PX <= diameter_px <= min(picture.shape):
        raise InputError(
            f"a nucleus must be from {MIN_DIAMETER_PX:g} to {min(picture.shape)} pixels across in this "
            f"picture, not {diameter_px:g}"
        )
    binning = max(round(diameter_px / _WORKING_DIAMETER_PX), 1)
    diameter = diameter_px / binning
    signal, noise = _above_background(binned(_without_hot_pixels(picture), binning), diameter, polarity)
    # A smooth slope in whole grey levels is a staircase, with no noise to show for it.
    noise = max(noise, 0.3 if picture.dtype.kind in "iu" else 0)
    brightness = _relative_brightness(signal, noise, diameter)
    inside = _without_holes(_with_edges(brightness, diameter), diameter)
    depth = scipy.ndimage.distance_transform_edt(inside).astype(np.float32)
    landscape = scipy.ndimage.gaussian_filter(
        depth * np.minimum(brightness, 1).clip(_EDGE), _LANDSCAPE_SMOOTHING * diameter
    )
    return _measure(_part(landscape, inside), depth, diameter, binning)


def _without_hot_pixels(picture: NDArray[Any]) -> NDArray[Any]:
    """No pixel beyond all its four neighbours. On a large picture, a median filter would take seconds."""
    padded = np.pad(picture, 1, mode="reflect")
    around = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    return np.asarray(np.clip(picture, reduce(np.minimum, around), reduce(np.maximum, around)))


def binned(picture: NDArray[Any], size: int) -> Image:
    rows, columns = (length - length % size for length in picture.shape)
    whole = picture[:rows, :columns]
    return np.asarray(
        whole
        if size == 1
        else skimage.measure.block_reduce(whole, size, np.mean, func_kwargs={"dtype": np.float32}),
        dtype=np.float32,
    )


def _above_background(image: Image, diameter: float, polarity: Polarity) -> tuple[Image, float]:
    """Nuclei as positive heights over the slide's own level, and the noise that is left."""
    noise = 1.4826 * float(np.median(np.abs(np.diff(image[:: max(len(image) // 256, 1)], 2)))) / math.sqrt(6)
    # Rounding is all the noise that a blank or computed picture has.
    rounding = max(1e-4 * float(np.abs(image).max()), 1e-20)
    image = image - _shading(image, diameter)
    soft = scipy.ndimage.gaussian_filter(image, diameter / 8)
    if polarity == "auto":
        polarity = _polarity(soft, diameter)
    if polarity == "dark":
        image, soft = -image, -soft
    width = round(_BACKGROUND * diameter)
    floor = scipy.ndimage.uniform_filter(
        scipy.ndimage.grey_opening(soft, width, mode="nearest"), width // 2, mode="nearest"
    )
    # An opening runs under the noise and under any slope, so the bare slide's own mean corrects it.
    height = soft - floor
    contrast = float(np.percentile(height[::3, ::3], 99.5))
    bare = scipy.ndimage.maximum_filter(height, 3) < _typical(height[::3, ::3]) / 2
    total, share = (
        scipy.ndimage.uniform_filter(each, width) for each in (height * bare, bare.astype(np.float32))
    )
    floor += total / np.maximum(share, 0.02)
    smoothing = float(
        np.clip(_SMOOTHING_PER_NOISE * noise / max(contrast, 1e-30), _SMOOTHING * diameter, diameter / 8)
    )
    signal = scipy.ndimage.gaussian_filter(image, smoothing) - floor
    # Measured anew, since JPEG and colour cameras give noise that smoothing lowers less than it should.
    # The lowest quarter is bare slide, and for normal noise these two lie one standard deviation apart.
    left = float(np.ptp(np.percentile(signal[::2, ::2], [5, 25])))
    return signal, max(left, rounding)


def _shading(image: Image, diameter: float) -> Image:
    """The lamp's fall towards the corners, which can be steeper than a nucleus is dark."""
    down, across = (
        legendre.legvander(np.linspace(-1, 1, size), int(min(size / (4 * diameter), 4))).astype(np.float32)
        for size in image.shape
    )
    return np.asarray(down @ (np.linalg.pinv(down) @ image @ np.linalg.pinv(across).T) @ across.T)


def _polarity(soft: Image, diameter: float) -> Polarity:
    """Nuclei are the minority, so they skew the picture their way."""
    detail = (soft - scipy.ndimage.uniform_filter(soft, round(_BACKGROUND * diameter)))[::2, ::2]
    low, high = np.percentile(detail, [0.1, 99.9])
    detail = detail.clip(low, high).astype(np.float64)
    return "bright" if np.mean((detail - detail.mean()) ** 3) >= 0 else "dark"


def _typical(heights: Image) -> float:
    """The usual height of whatever stands out. Roots keep a few very bright things from setting it."""
    roots = np.sqrt(heights.clip(0))
    return float(np.median(roots[roots >= skimage.filters.threshold_otsu(roots)])) ** 2


def _relative_brightness(signal: Image, noise: float, diameter: float) -> Image:
    """1 on a nucleus and 0 on the slide, however each is stained or lit."""
    typical = _typical(signal[::2, ::2])
    nearby = scipy.ndimage.uniform_filter(
        scipy.ndimage.maximum_filter(signal, round(_NEARBY * diameter) | 1), 3
    )
    least = max(_FAINTEST * typical, _MIN_CONTRAST_TO_NOISE * noise) / _EDGE
    return np.asarray(signal / np.maximum(nearby, least))


def _with_edges(brightness: Image, diameter: float) -> Bools:
    """What stands out, without the gentle swells that uneven light leaves."""
    patches, count = scipy.ndimage.label(brightness > _EDGE)
    drop = brightness - scipy.ndimage.minimum_filter(brightness, round(_NEARBY * diameter) | 1)
    steep = np.bincount(patches[drop > _STEEP], minlength=count + 1) > diameter
    steep[0] = False
    return np.asarray(steep[patches])


def _without_holes(inside: Bools, diameter: float) -> Bools:
    """Nucleoli take no stain."""
    gaps, _ = scipy.ndimage.label(~inside)
    return np.asarray(inside | (np.bincount(gaps.ravel()) < _HOLE * diameter**2)[gaps])


def _part(landscape: Image, inside: Bools) -> Labels:
    """A watershed from every summit, whose basins join again unless a clear neck lies between them."""
    summits, count = scipy.ndimage.label(inside & (landscape == scipy.ndimage.maximum_filter(landscape, 3)))
    basins = skimage.segmentation.watershed(-landscape, summits, mask=inside)
    heights = np.zeros(count + 1, dtype=np.float32)
    heights[summits[summits > 0]] = landscape[summits > 0]
    pairs = []
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        border = (basins[one] != basins[other]) & (basins[one] > 0) & (basins[other] > 0)
        first, second = basins[one][border], basins[other][border]
        neck = np.minimum(landscape[one][border], landscape[other][border])
        pairs.append(np.stack([first, second])[:, neck > _NECK * np.minimum(heights[first], heights[second])])
    joins = np.hstack(pairs)
    graph = scipy.sparse.coo_array((np.ones(joins.shape[1]), tuple(joins)), shape=(count + 1, count + 1))
    return np.asarray(
        scipy.sparse.csgraph.connected_components(graph, directed=False)[1][basins], dtype=np.int32
    )


def _measure(labels: Labels, depth: Image, diameter: float, binning: int) -> Nuclei:
    rows, columns = np.nonzero(labels)
    owner, weight = labels[rows, columns] - 1, depth[rows, columns]
    area = np.bincount(owner) / (math.pi / 4 * diameter**2)
    width = np.zeros(area.size)
    np.maximum.at(width, owner, 2 * weight / diameter)
    # Weighted by depth, the centre of a bent nucleus still lies inside it.
    moments = np.column_stack([np.bincount(owner, weight**2 * along) for along in (columns, rows)])
    centres = moments / np.bincount(owner, weight**2)[:, None]
    large = area >= _MIN_AREA
    centres, area, width = centres[large], area[large], width[large]
    gap = scipy.spatial.KDTree(centres).query(centres, k=2)[0][:, 1]
    margin = np.minimum(centres, np.subtract(labels.shape[::-1], 1) - centres).min(axis=1)
    single = (
        (gap > _ALONE * diameter)
        & (margin > 0.7 * diameter)
        & (area > _USUAL_AREA[0])
        & (area < _USUAL_AREA[1])
    )
    single &= width > _USUAL_WIDTH * np.sqrt(area)
    kept = (area <= _MAX_AREA) & (width >= _MIN_WIDTH)
    return Nuclei((centres[kept] + 0.5) * binning - 0.5, single[kept])
