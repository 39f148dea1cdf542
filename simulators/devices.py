"""The bench's devices, in process, behind the acquisition interfaces."""

import itertools
import threading

from ramanlive.acquisition.checks import check_exposure, check_power
from ramanlive.acquisition.interfaces import DeviceInfo, Frame, LaserInfo, LaserStatus, SpectrometerInfo
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.simulators import spectrograph as optics
from ramanlive.simulators.clock import Clock
from ramanlive.simulators.illumination import Focus

MAX_POWER_MW = 200.0
TRAVEL_UM = 25_000.0
_HALT_POLL_S = 0.05


class SimulatedDevice:
    model: str

    def __init__(self, clock: Clock, focus: Focus, serial: str) -> None:
        self._clock = clock
        self._focus = focus
        self._serial = serial

    def connect(self) -> DeviceInfo:
        return DeviceInfo(model=self.model, serial=self._serial, simulated=True)

    def close(self) -> None:
        pass


class SimulatedSpectrometer(SimulatedDevice):
    model = "Simulated spectrometer"

    def __init__(self, clock: Clock, focus: Focus, spectrograph: optics.Spectrograph, serial: str) -> None:
        super().__init__(clock, focus, serial)
        self._spectrograph = spectrograph
        self._frame_ids = itertools.count(1)

    def connect(self) -> SpectrometerInfo:
        return SpectrometerInfo(
            **vars(super().connect()),
            axis=self._spectrograph.makers_axis_nm.copy(),
            axis_unit="nm",
            full_scale=optics.FULL_SCALE,
            min_exposure_s=optics.MIN_EXPOSURE_S,
            max_exposure_s=optics.MAX_EXPOSURE_S,
        )

    def expose(self, exposure_s: float, cancel: threading.Event) -> Frame:
        check_exposure("the simulated spectrometer", self.connect(), exposure_s)
        start_s = self._clock.now_s()
        end_s = start_s + exposure_s
        # Work the frame out during the exposure, to return on time; again only if the light changed.
        expected = self._focus.light_between(start_s, end_s)
        counts = self._spectrograph.read_out(expected, start_s, exposure_s)
        self._clock.wait_until(end_s, cancel)
        if (lights := self._focus.light_between(start_s, end_s)) != expected:
            counts = self._spectrograph.read_out(lights, start_s, exposure_s)
        return Frame(
            counts=counts,
            saturated=counts >= optics.FULL_SCALE,
            exposure_s=exposure_s,
            frame_id=next(self._frame_ids),
        )

    def temperature_c(self) -> float:
        return optics.DETECTOR_C


class SimulatedLaser(SimulatedDevice):
    """An opened interlock cuts the light and stays tripped until it is closed and the fault is cleared."""

    model = "Simulated laser"
    interlock_open = tripped = False

    def connect(self) -> LaserInfo:
        return LaserInfo(
            **vars(super().connect()),
            wavelength_nm=optics.LASER_NM,
            max_power_mw=MAX_POWER_MW,
            has_watchdog=True,
        )

    def turn_on(self, power_mw: float) -> None:
        check_power("the simulated laser", power_mw, MAX_POWER_MW)
        with self._focus.lock:
            if fault := self.status().fault:
                raise DeviceError(f"the simulated laser cannot start: {fault}")
            self._focus.change(power_mw=power_mw)

    def turn_off(self) -> None:
        self._focus.change(power_mw=0.0)

    def cut(self) -> None:
        self.turn_off()

    def clear_fault(self) -> None:
        with self._focus.lock:
            self.tripped = self.interlock_open

    def status(self) -> LaserStatus:
        with self._focus.lock:
            fault = "the interlock was opened" if self.tripped else None
            return LaserStatus(
                emitting=self._focus.power_mw > 0,
                power_mw=self._focus.power_mw,
                fault="the interlock is open" if self.interlock_open else fault,
            )

    def open_interlock(self) -> None:
        with self._focus.lock:
            self.interlock_open = self.tripped = True
            self.turn_off()

    def close_interlock(self) -> None:
        self.interlock_open = False


class SimulatedStage(SimulatedDevice):
    model = "Simulated stage"

    def move_to(self, x_um: float, y_um: float, cancel: threading.Event) -> None:
        if not (abs(x_um) <= TRAVEL_UM and abs(y_um) <= TRAVEL_UM):
            raise DeviceError(
                f"the simulated stage cannot reach ({x_um:g}, {y_um:g}) µm: its travel is ±{TRAVEL_UM:g} µm"
            )
        try:
            self._focus.start_move((x_um, y_um))
            while (arrival_s := self._focus.arrival_s()) is not None:
                self._clock.wait_until(min(arrival_s, self._clock.now_s() + _HALT_POLL_S), cancel)
        except Cancelled:
            self.halt()
            raise
        if self.position_um() != (x_um, y_um):
            raise DeviceError(f"the simulated stage was halted before it reached ({x_um:g}, {y_um:g}) µm")

    def position_um(self) -> tuple[float, float]:
        return self._focus.position_um()

    def halt(self) -> None:
        self._focus.halt()
