"""How the camera's picture lies over the stage: pixel size, rotation, the laser's spot and backlash."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import scipy
import skimage

from ramanlive.arrays import Floats, Picture
from ramanlive.errors import CalibrationError
from ramanlive.processing.imaging.nuclei import Image, binned

Point = tuple[float, float]

# Longer than any usable stage's backlash.
RUN_UP_UM = 20.0
LONGEST_STEP_UM = 300.0
_FIRST_STEP_UM = 6.0
_STEP_SHARE = 0.2
_WORKING_PX = 700
_MIN_CORRELATION = 0.5


@dataclass(frozen=True)
class Alignment:
    """`um_per_px` takes a step in the picture, as (column, row), to one on the slide. It may mirror."""

    um_per_px: tuple[Point, Point]
    spot_px: Point
    size_px: tuple[int, int]
    backlash_um: float

    @property
    def pixel_um(self) -> float:
        return math.sqrt(abs(np.linalg.det(self.um_per_px)))

    @property
    def rotation_deg(self) -> float:
        return math.degrees(math.atan2(self.um_per_px[1][0], self.um_per_px[0][0]))

    def describe(self) -> dict[str, object]:
        return asdict(self) | {"pixel_um": self.pixel_um, "rotation_deg": self.rotation_deg}

    def to_stage(self, pixels: Floats, taken_at_um: Point) -> Floats:
        """The stage positions that put these pixels under the laser."""
        return np.asarray(taken_at_um + (pixels - self.spot_px) @ np.transpose(self.um_per_px))

    def agrees_with(self, moved_um: Point, shift_px: Floats) -> bool:
        """Whether a picture shifted as it should, which it does not after a change of objective."""
        return math.dist(np.array(self.um_per_px) @ -shift_px, moved_um) < 0.05 * math.hypot(*moved_um) + 1


def shift_between(before: Picture, after: Picture) -> Floats | None:
    """How far the scene moved, as (columns, rows). None if the two do not show one scene."""
    binning = -(-max(before.shape) // _WORKING_PX)
    first, second = (_detail(binned(picture, binning)) for picture in (before, after))
    if not (first.any() and second.any()):
        return None
    shift = skimage.registration.phase_cross_correlation(
        second, first, upsample_factor=20, normalization=None
    )[0]
    overlap = [
        tuple(slice(max(step, 0), size + min(step, 0)) for step, size in zip(steps, first.shape, strict=True))
        for steps in (np.rint(-shift).astype(int), np.rint(shift).astype(int))
    ]
    likeness = np.corrcoef(first[overlap[0]].ravel(), second[overlap[1]].ravel())[0, 1]
    return np.asarray(shift[::-1] * binning, dtype=np.float64) if likeness > _MIN_CORRELATION else None


def _detail(image: Image) -> Image:
    """Without the lamp's shading, which stays put while the slide moves."""
    return np.asarray(scipy.ndimage.gaussian_filter(image, 1) - scipy.ndimage.uniform_filter(image, 31))


def find_spot(dark: Picture, lit: Picture) -> Point | None:
    """The centre of what the laser adds to the picture. None if the camera does not see it."""
    added = scipy.ndimage.gaussian_filter(lit.astype(np.float32) - dark, 1.5)
    added -= np.median(added)
    if added.max() <= 20 * np.median(np.abs(added)) + 1:
        return None
    # Where the spot saturates the camera, what it adds depends on what lay there: so go by its outline.
    patches, _ = scipy.ndimage.label(added > added.max() / 5)
    row, column = scipy.ndimage.center_of_mass(patches == patches.flat[added.argmax()])
    return float(column), float(row)


def align(picture_at: Callable[[float, float], Picture], spot_px: Point) -> Alignment:
    """`picture_at(x, y)` moves the stage straight to that offset from where it began, and takes a picture."""

    def from_below(x_um: float, y_um: float) -> Picture:
        picture_at(x_um - RUN_UP_UM, y_um - RUN_UP_UM)
        return picture_at(x_um, y_um)

    def shift_of(picture: Picture) -> Floats:
        if (shift := shift_between(origin, picture)) is None:
            raise CalibrationError(
                "the picture shows too little to follow as the stage moves: "
                "focus on cells or another sample with detail, and try again"
            )
        return shift

    origin = from_below(0, 0)
    first_px = math.hypot(*shift_of(from_below(_FIRST_STEP_UM, 0)))
    step_um = min(_FIRST_STEP_UM * _STEP_SHARE * min(origin.shape) / max(first_px, 1e-3), LONGEST_STEP_UM)
    shifts = np.column_stack([shift_of(from_below(step_um, 0)), shift_of(from_below(0, step_um))])
    longer, shorter = np.linalg.svd(shifts, compute_uv=False)
    if shorter < max(0.9 * longer, 10):
        raise CalibrationError(
            "the picture did not move alike along x and y: check that the stage moves the slide "
            "in micrometres, and that the picture shows the slide rather than dust on the camera"
        )
    um_per_px = -step_um * np.linalg.inv(shifts)
    picture_at(RUN_UP_UM, RUN_UP_UM)
    backlash_um = float(np.abs(um_per_px @ shift_of(picture_at(0, 0))).max())
    (a, b), (c, d) = um_per_px.tolist()
    return Alignment(((a, b), (c, d)), spot_px, (origin.shape[1], origin.shape[0]), backlash_um)
