"""From light in the focus to counts: grating, drift, response and detector noise."""

import math
import threading

import numpy as np
from numpy.polynomial import polynomial

from ramanlive.arrays import Floats
from ramanlive.simulators.illumination import Light
from ramanlive.simulators.materials import SRM_2241_POLYNOMIAL, Bands, Spot
from ramanlive.spectra import vacuum_wavenumber_cm1

LASER_NM = 785.0
PIXELS = 1024
FULL_SCALE = 200_000.0
OFFSET_COUNTS = 1500.0
READ_NOISE_COUNTS = 6.0
DETECTOR_C = -10.0
MIN_EXPOSURE_S = 0.008
MAX_EXPOSURE_S = 3600.0

_GROOVE_NM = 1e6 / 1200
_INCIDENCE_RAD = math.radians(17.0)
_CENTRE_NM = 865.0
_PIXEL_OVER_FOCAL_LENGTH = 0.024 / 110
_SLIT_PIXELS = 3.0
_DARK_COUNTS_S = 40.0
_COSMIC_RAYS_S = 0.15
_DAY_S = 86_400.0
_DAILY_SWING_PIXELS = 0.12
_CREEP_PIXELS_DAY = 0.05
_DRIFT_STEP_PIXELS = 0.005

_PIXEL = np.arange(PIXELS, dtype=np.float64)


def _grating_nm(pixel: Floats) -> Floats:
    centre_rad = math.asin(_CENTRE_NM / _GROOVE_NM - math.sin(_INCIDENCE_RAD))
    angle_rad = centre_rad + np.arctan((pixel - (PIXELS - 1) / 2) * _PIXEL_OVER_FOCAL_LENGTH)
    return np.asarray(_GROOVE_NM * (math.sin(_INCIDENCE_RAD) + np.sin(angle_rad)))


def _response() -> Floats:
    """Silicon fades towards the infrared, and a thinned detector adds fringes. The same on every bench."""
    wavelength_nm = _grating_nm(_PIXEL)
    efficiency = 1 / (1 + np.exp((wavelength_nm - 935) / 38))
    fringes = 1 + 0.004 * np.sin(2 * np.pi * wavelength_nm / 7.3)
    return np.asarray(efficiency * fringes * np.random.default_rng(0).normal(1.0, 0.001, PIXELS))


class Spectrograph:
    """One unit, whose maker's calibration and laser wavelength are each a little off."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._lock = threading.Lock()
        self.laser_nm = LASER_NM + rng.uniform(-0.04, 0.04)
        self.response = _response()
        across = np.linspace(-1, 1, PIXELS)
        error_pixels = rng.choice([-1, 1]) * rng.uniform(2.0, 3.0) + rng.uniform(-0.8, 0.8) * across
        error_pixels += rng.uniform(-0.2, 0.2) * across**2
        cubic = polynomial.polyfit(_PIXEL, _grating_nm(_PIXEL + error_pixels), 3)
        self.makers_axis_nm = np.asarray(polynomial.polyval(_PIXEL, cubic), dtype=np.float64)
        self._dark_counts_s = _DARK_COUNTS_S * rng.lognormal(0.0, 0.2, PIXELS)
        self._dark_counts_s[rng.choice(PIXELS, 4, replace=False)] *= 25
        self._drift_pixels = math.nan
        self._shapes: dict[Bands, Floats] = {}
        self._rendered: tuple[Spot, Floats, Floats] | None = None
        self._follow_drift(0.0)

    def shift_cm1(self, time_s: float) -> Floats:
        wavenumber_cm1 = vacuum_wavenumber_cm1(_grating_nm(_PIXEL + _drift_pixels(time_s)))
        return vacuum_wavenumber_cm1(self.laser_nm) - wavenumber_cm1

    def read_out(self, lights: list[Light], start_s: float, exposure_s: float) -> Floats:
        """Whole counts, at one electron each, clipped at full scale."""
        with self._lock:
            self._follow_drift(start_s)
            electrons = self._dark_counts_s * exposure_s
            for light in lights:
                amount = light.duration_s if light.spot.bands.is_lamp else light.energy_mj
                if amount > 0:
                    steady, fluorescence = self._render(light.spot)
                    electrons += amount * steady + light.fluorescing_mj * fluorescence
            counts = self._rng.normal(OFFSET_COUNTS, READ_NOISE_COUNTS, PIXELS)
            counts += self._rng.poisson(electrons)
            for _ in range(self._rng.poisson(_COSMIC_RAYS_S * exposure_s)):
                first = self._rng.integers(PIXELS)
                track = counts[first : first + self._rng.integers(1, 4)]
                track += self._rng.lognormal(8.3, 0.8) * self._rng.uniform(0.3, 1.0, track.size)
        return np.minimum(np.rint(counts, out=counts), FULL_SCALE, out=counts)

    def _follow_drift(self, time_s: float) -> None:
        if not abs(_drift_pixels(time_s) - self._drift_pixels) < _DRIFT_STEP_PIXELS:
            self._drift_pixels = _drift_pixels(time_s)
            self._shift_cm1 = self.shift_cm1(time_s)
            self._shapes.clear()
            self._rendered = None

    def _render(self, spot: Spot) -> tuple[Floats, Floats]:
        if self._rendered is None or self._rendered[0] is not spot:
            if spot.bands not in self._shapes:
                self._shapes[spot.bands] = self._band_shapes(spot.bands) * self.response
            steady = spot.heights @ self._shapes[spot.bands]
            if spot.srm_2241:
                certified = polynomial.polyval(self._shift_cm1, SRM_2241_POLYNOMIAL)
                steady += spot.srm_2241 * certified * self.response
            hump = np.exp(-0.5 * ((self._shift_cm1 - spot.fluorescence_peak_cm1) / 900) ** 2)
            self._rendered = spot, steady, spot.fluorescence * hump * self.response
        return self._rendered[1:]

    def _band_shapes(self, bands: Bands) -> Floats:
        """Pseudo-Voigt profiles of unit height: the band's own width, blurred by the slit."""
        centre_cm1 = bands.centre_cm1[:, None]
        if bands.is_lamp:
            centre_cm1 = vacuum_wavenumber_cm1(self.laser_nm) - centre_cm1
        fwhm_cm1 = np.hypot(bands.fwhm_cm1[:, None], _SLIT_PIXELS * np.gradient(self._shift_cm1))
        squared = (2 * (self._shift_cm1 - centre_cm1) / fwhm_cm1) ** 2
        lorentzian = 0.5 * bands.fwhm_cm1[:, None] / fwhm_cm1
        return np.asarray(lorentzian / (1 + squared) + (1 - lorentzian) * np.exp2(-np.minimum(squared, 60)))


def _drift_pixels(time_s: float) -> float:
    """The room's daily temperature swing, on top of a slow creep."""
    days = time_s / _DAY_S
    return _DAILY_SWING_PIXELS * math.sin(2 * math.pi * days) + _CREEP_PIXELS_DAY * days
