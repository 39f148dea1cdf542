"""Smoothing and derivatives."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.kernels import whittaker
from ramanlive.kernels.rowwise import convolve, mix, project
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, StepTrainingData, spacing

_MAX_WINDOW_POINTS = 2001


class Savgol(Step):
    """Savitzky-Golay: smooth by a polynomial fitted in a sliding window.

    Parameters
    ----------
    width_cm1
        The window, as the nearest odd number of points and at least `order` + 2. Wider removes more noise,
        and lowers bands narrower than itself.
    window_points
        The exact window, in place of `width_cm1`.
    order
        Of the polynomial. Higher keeps narrow bands better, and more noise.
    derivative
        Give this derivative, per cm⁻¹. It removes slow backgrounds, and raises the noise.
    """

    name: Literal["savgol"] = "savgol"
    width_cm1: float = Field(18.0, gt=0, le=1e4)
    window_points: int | None = Field(None, ge=3, le=_MAX_WINDOW_POINTS)
    order: int = Field(3, ge=0, le=8)
    derivative: int = Field(0, ge=0, le=4)
    uses_neighbours: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.derivative > self.order:
            raise ValueError(f"derivative {self.derivative} needs an order of at least {self.derivative}")
        if self.window_points is not None and (
            self.window_points % 2 == 0 or self.window_points <= self.order
        ):
            raise ValueError("window_points must be odd, and more than order")
        return self

    @property
    def needs_shifts(self) -> bool:
        return self.window_points is None

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        nearest_odd = min(2 * int(self.width_cm1 / spacing(axis) / 2) + 1, _MAX_WINDOW_POINTS)
        window = self.window_points or max(nearest_odd, (self.order + 2) | 1)
        half = min(window // 2, (axis.size - 1) // 2)
        order = min(self.order, 2 * half)
        powers = np.vander(np.linspace(-1, 1, 2 * half + 1), order + 1, increasing=True)
        factors = [math.perm(power, self.derivative) for power in range(self.derivative, order + 1)]
        derived = powers[:, : len(factors)] * factors / (max(half, 1) * spacing(axis)) ** self.derivative
        return _sliding(derived @ np.linalg.pinv(powers)[self.derivative :])


class Gaussian(Step):
    """Blur with a Gaussian. The ends are mirrored.

    Parameters
    ----------
    width_cm1
        Its full width at half height. Wider removes more noise, and lowers the resolution.
    """

    name: Literal["gaussian"] = "gaussian"
    width_cm1: float = Field(6.0, ge=1e-3, le=1e4)
    uses_neighbours: ClassVar[bool] = True

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        sigma_points = self.width_cm1 / math.sqrt(8 * math.log(2)) / spacing(axis)
        half = min(int(4 * sigma_points + 0.5), (min(axis.size, _MAX_WINDOW_POINTS) - 1) // 2)
        taps = np.exp(-0.5 * (np.arange(-half, half + 1) / sigma_points) ** 2)
        points = np.arange(taps.size)
        sources = np.lib.stride_tricks.sliding_window_view(np.pad(points, half, "symmetric"), taps.size)
        window_map = np.zeros((taps.size, taps.size))
        np.add.at(window_map, (points[:, None], sources), taps / taps.sum())
        return _sliding(window_map)


class Whittaker(Step):
    """Whittaker smoothing (Eilers, 2003).

    Parameters
    ----------
    width_cm1
        A ripple of this period is halved. Wider removes more noise, and lowers narrow bands.
    lam
        The penalty itself, in place of `width_cm1`.
    """

    name: Literal["whittaker"] = "whittaker"
    width_cm1: float = Field(10.0, ge=1e-3, le=1e6)
    lam: float | None = Field(None, gt=0, le=whittaker.MAX_LAM)
    uses_neighbours: ClassVar[bool] = True

    @property
    def needs_shifts(self) -> bool:
        return self.lam is None

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        lam = self.lam or whittaker.lam_for(self.width_cm1 / spacing(axis))
        response = np.eye(1, axis.size, axis.size // 2)
        whittaker.fit_curves(response, lam, whittaker.SMOOTH, 0.0, 0, 0.0, response)
        noise_gain = float(np.linalg.norm(response))

        def smooth(block: Block) -> None:
            whittaker.fit_curves(block.intensity, lam, whittaker.SMOOTH, 0.0, 0, 0.0, block.intensity)
            block.noise *= noise_gain

        return smooth


class Wavelet(Step):
    """Shrink fine wavelet details by the non-negative garrote, which leaves strong ones nearly whole.

    Parameters
    ----------
    wavelet
        A discrete wavelet of PyWavelets.
    width_cm1
        Only details finer than this are touched.
    threshold
        Details under this many deviations of the spectrum's own noise go. Higher also takes weak bands.
    """

    name: Literal["wavelet"] = "wavelet"
    wavelet: str = "sym6"
    width_cm1: float = Field(40.0, gt=0, le=1e4)
    threshold: float = Field(2.5, gt=0, le=100)
    uses_neighbours: ClassVar[bool] = True

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        import pywt

        if self.wavelet not in pywt.wavelist(kind="discrete"):
            raise InputError(f"unknown wavelet {self.wavelet!r}: use one of PyWavelets', such as sym6 or db4")
        wavelet = pywt.Wavelet(self.wavelet)
        # Level k holds the periods from 2**k to 2**(k + 1) points.
        wanted = max(round(math.log2(self.width_cm1 / spacing(axis))) - 1, 1)
        levels = min(wanted, pywt.dwt_max_level(axis.size, wavelet))

        def shrink(block: Block) -> None:
            if levels == 0:
                return
            coarse, *details = pywt.wavedec(block.intensity, wavelet, level=levels)
            finest, middle = np.abs(details[-1]), details[-1].shape[1] // 2
            finest.partition(middle)
            limit_squared = (self.threshold * finest[:, middle, None] / 0.6745) ** 2 + 1e-300
            for detail in details:
                detail *= 1 - limit_squared / np.maximum(detail * detail, limit_squared)
            block.intensity[:] = pywt.waverec([coarse, *details], wavelet)[:, : axis.size]
            block.noise *= 2 ** (-levels / 2)

        return shrink


class Pca(Step):
    """Rebuild each spectrum from the training set's mean and first principal components.

    Parameters
    ----------
    components
        How many. Fewer remove more noise, and also whatever was rare in training.
    """

    name: Literal["pca"] = "pca"
    components: int = Field(20, ge=1, le=1000)

    @property
    def learns(self) -> bool:
        return True

    def learn(self, data: StepTrainingData) -> Learned:
        from scipy.linalg import eigh

        rows = data.training()
        if self.components >= len(rows) or self.components > rows.shape[1]:
            raise InputError(
                f"pca with {self.components} components needs more than that many spectra and points, "
                f"but n_samples = {len(rows)} with {rows.shape[1]} points each: set fewer components"
            )
        mean = rows.mean(axis=0)
        rows -= mean
        wide = len(rows) < rows.shape[1]
        products = rows @ rows.T if wide else rows.T @ rows
        _, vectors = eigh(products, subset_by_index=(len(products) - self.components, len(products) - 1))
        return {"mean": mean, "axes": np.linalg.qr(rows.T @ vectors[:, ::-1])[0].T if wide else vectors.T}

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        mean = self._stored(learned, "mean", axis.size)
        axes = self._stored(learned, "axes", self.components, axis.size)
        centre = project(mean[None], axes)

        def rebuild(block: Block) -> None:
            mix(mean, project(block.intensity, axes) - centre, axes, block.intensity)
            block.noise *= math.sqrt(self.components / axis.size)

        return rebuild


def _sliding(window_map: Floats) -> Operation:
    """Row i of the square `window_map` gives point i of a window: the middle row slides."""
    half = len(window_map) // 2
    head, taps, tail = window_map[:half].copy(), window_map[half].copy(), window_map[half + 1 :].copy()
    noise_gain = float(np.linalg.norm(taps))

    def slide(block: Block) -> None:
        convolve(block.intensity, taps, head, tail)
        block.noise *= noise_gain

    return slide
