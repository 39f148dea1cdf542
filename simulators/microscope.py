"""The bench's camera, focus drive and shutter, in process, behind the acquisition interfaces."""

import math
import threading

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Picture
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.simulators.clock import Clock
from ramanlive.simulators.devices import SimulatedDevice
from ramanlive.simulators.illumination import Focus, Point
from ramanlive.simulators.slides import Slide

WIDTH_PX, HEIGHT_PX = 640, 480
PICTURE_S = 0.04
FOCUS_TRAVEL_UM = 1000.0

_MARGIN_PX = 48
_SHARPEST_PX = 0.8
_BLUR_UM_PER_UM = 0.3
_LAMP_COUNTS = 205.0
_NOISE_COUNTS = 2.0
_FOCUS_SPEED_UM_S = 1000.0
_FOCUS_SETTLING_S = 0.01
_FOCUS_STRIDE_UM = 50.0


class SimulatedCamera(SimulatedDevice):
    """Bright field, with stained cells. It is mounted a little askew, and sees the laser's spot."""

    model = "Simulated camera"

    def __init__(self, clock: Clock, focus: Focus, rng: np.random.Generator, serial: str) -> None:
        super().__init__(clock, focus, serial)
        self._rng = rng
        self.pixel_um = rng.uniform(0.48, 0.52)
        self.rotation_rad = rng.choice([-1, 1]) * math.radians(rng.uniform(1, 3))
        offset_px = rng.choice([-1, 1], 2) * rng.uniform(18, 36, 2)
        self.spot_px = (WIDTH_PX / 2 + offset_px[0], HEIGHT_PX / 2 + offset_px[1])
        self._view: tuple[tuple[Slide, Point, float], NDArray[np.complex128]] | None = None

    def capture(self, cancel: threading.Event) -> Picture:
        from scipy import fft

        end_s = self._clock.now_s() + PICTURE_S
        with self._focus.lock:
            view = self._focus.slide, self._focus.lit_um(), self.pixel_um
            defocus_um, lit = self._focus.defocus_um(), self._focus.beam_mw > 0
        if self._view is None or self._view[0] != view:
            self._view = view, fft.rfft2(self._transmission(*view[:2]))
        blur_px = math.hypot(_SHARPEST_PX, _BLUR_UM_PER_UM * defocus_um / self.pixel_um)
        down, across = (
            np.exp(-2 * (np.pi * blur_px * frequency) ** 2).astype(np.float32)
            for frequency in (
                fft.fftfreq(HEIGHT_PX + 2 * _MARGIN_PX),
                fft.rfftfreq(WIDTH_PX + 2 * _MARGIN_PX),
            )
        )
        light = fft.irfft2(self._view[1] * down[:, None] * across)
        light = light[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
        light *= _LAMP_COUNTS * _glow((WIDTH_PX / 2, HEIGHT_PX / 2), 650)
        if lit:
            light += 2000 * (_SHARPEST_PX / blur_px) ** 0.5 * _glow(self.spot_px, 1.5 + blur_px)
        light += _NOISE_COUNTS * self._rng.standard_normal(light.shape, dtype=np.float32)
        self._clock.wait_until(end_s, cancel)
        return np.asarray(np.clip(np.rint(light), 0, 255), dtype=np.uint8)

    def _transmission(self, slide: Slide, lit_um: Point) -> NDArray[np.float32]:
        density = np.zeros((HEIGHT_PX + 2 * _MARGIN_PX, WIDTH_PX + 2 * _MARGIN_PX), dtype=np.float32)
        turn = np.exp(-1j * self.rotation_rad) / self.pixel_um
        spot = complex(*self.spot_px) + complex(_MARGIN_PX, _MARGIN_PX)
        for shape in slide.shapes_near(*lit_um, self.pixel_um * (WIDTH_PX / 2 + 2 * _MARGIN_PX)):
            centre = spot + turn * (complex(shape.x_um, shape.y_um) - complex(*lit_um))
            reach = shape.long_um / self.pixel_um + 2
            rows, columns = (
                slice(min(max(int(middle - reach), 0), size), min(max(int(middle + reach), 0), size))
                for middle, size in zip((centre.imag, centre.real), density.shape, strict=True)
            )
            if density[rows, columns].size:
                y, x = np.ogrid[rows, columns]
                along = (x + 1j * y - centre) / turn * np.exp(-1j * shape.angle_rad)
                radius = np.hypot(along.real / shape.long_um, along.imag / shape.short_um)
                inside = np.clip((1 - radius) * shape.short_um / self.pixel_um + 0.5, 0, 1)
                density[rows, columns] += shape.density * inside
        return np.exp(-density)


def _glow(centre_px: Point, width_px: float) -> NDArray[np.float32]:
    across, down = (
        np.exp(-0.5 * ((np.arange(size, dtype=np.float32) - float(middle)) / width_px) ** 2)
        for size, middle in zip((WIDTH_PX, HEIGHT_PX), centre_px, strict=True)
    )
    return np.outer(down, across)


class SimulatedFocusDrive(SimulatedDevice):
    model = "Simulated focus drive"
    _halts = 0

    def move_to(self, z_um: float, cancel: threading.Event) -> None:
        if not abs(z_um) <= FOCUS_TRAVEL_UM:
            raise DeviceError(
                f"the simulated focus drive cannot reach {z_um:g} µm: its travel is ±{FOCUS_TRAVEL_UM:g} µm"
            )
        if cancel.is_set():
            raise Cancelled("stopped")
        halts, start_um = self._halts, self._focus.z_um
        strides = math.ceil(abs(z_um - start_um) / _FOCUS_STRIDE_UM)
        for next_um in np.linspace(start_um, z_um, strides + 1)[1:].tolist():
            duration_s = _FOCUS_SETTLING_S + abs(next_um - self._focus.z_um) / _FOCUS_SPEED_UM_S
            self._clock.wait_until(self._clock.now_s() + duration_s, cancel)
            if self._halts != halts:
                raise DeviceError(f"the simulated focus drive was halted before it reached {z_um:g} µm")
            self._focus.change(z_um=next_um)

    def position_um(self) -> float:
        return self._focus.z_um

    def halt(self) -> None:
        self._halts += 1


class SimulatedShutter(SimulatedDevice):
    """Open until it is first closed, so that a bench without one need not know of it."""

    model = "Simulated shutter"

    def set_open(self, is_open: bool) -> None:
        self._focus.change(shutter_open=is_open)

    def is_open(self) -> bool:
        return self._focus.shutter_open
