"""The laser, stage and slide as one history of what was lit, which any exposure can be read from."""

import math
import threading
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from ramanlive.simulators.clock import Clock
from ramanlive.simulators.materials import Spot
from ramanlive.simulators.slides import Slide

Point = tuple[float, float]

_SPEED_UM_S = 5000.0
_SETTLING_S = 0.004
_BLEACHING_DOSE_MJ = 60.0
_UNBLEACHABLE = 0.35
_HISTORY = 4096


class Light(NamedTuple):
    """One spot's share of an exposure. `fluorescing_mj` is `energy_mj` less what bleaching took."""

    spot: Spot
    duration_s: float
    energy_mj: float
    fluorescing_mj: float


@dataclass(frozen=True)
class _Period:
    start_s: float
    spot: Spot
    power_mw: float
    dose_mj: float

    def dose_at(self, time_s: float) -> float:
        return self.dose_mj + self.power_mw * max(0.0, time_s - self.start_s)

    def light(self, start_s: float, end_s: float) -> Light:
        before, after = self.dose_at(start_s), self.dose_at(end_s)
        decay = math.exp(-before / _BLEACHING_DOSE_MJ) - math.exp(-after / _BLEACHING_DOSE_MJ)
        fluorescing_mj = _UNBLEACHABLE * (after - before) + (1 - _UNBLEACHABLE) * _BLEACHING_DOSE_MJ * decay
        return Light(self.spot, end_s - start_s, after - before, fluorescing_mj)


class Focus:
    """Safe to use from any thread. The old spot stays in the focus until a move ends."""

    def __init__(self, clock: Clock, slide: Slide) -> None:
        self.lock = threading.RLock()
        self.slide = slide
        self.power_mw = 0.0
        self._clock = clock
        self._origin: Point = (0.0, 0.0)
        self._target: Point = (0.0, 0.0)
        self._move_s: tuple[float, float] | None = None
        self._periods = deque([_Period(0.0, slide.spot_at(0.0, 0.0), 0.0, 0.0)], maxlen=_HISTORY)

    def set_power(self, power_mw: float) -> None:
        with self.lock:
            now_s = self._catch_up()
            self.power_mw = power_mw
            self._begin(now_s, self._periods[-1].spot)

    def set_slide(self, slide: Slide) -> None:
        with self.lock:
            now_s = self._catch_up()
            self.slide = slide
            self._begin(now_s, slide.spot_at(*self.position_um()))

    def start_move(self, target: Point) -> None:
        with self.lock:
            self._origin, self._target = self.position_um(), target
            now_s = self._clock.now_s()
            self._move_s = now_s, now_s + _SETTLING_S + math.dist(self._origin, target) / _SPEED_UM_S

    def halt(self) -> None:
        with self.lock:
            self._target = self.position_um()
            if self._move_s:
                self._move_s = None
                self._begin(self._clock.now_s(), self.slide.spot_at(*self._target))

    def arrival_s(self) -> float | None:
        """None while the stage is at rest."""
        with self.lock:
            self._catch_up()
            return self._move_s[1] if self._move_s else None

    def position_um(self) -> Point:
        with self.lock:
            now_s = self._catch_up()
            if not self._move_s:
                return self._target
            done = (now_s - self._move_s[0]) / (self._move_s[1] - self._move_s[0])
            (x0, y0), (x1, y1) = self._origin, self._target
            return x0 + done * (x1 - x0), y0 + done * (y1 - y0)

    def light_between(self, start_s: float, end_s: float) -> list[Light]:
        """Time that is yet to come is taken to stay as the present is."""
        lights = []
        with self.lock:
            self._catch_up()
            for period in reversed(self._periods):
                if period.start_s < end_s:
                    lights.append(period.light(max(start_s, period.start_s), end_s))
                    end_s = period.start_s
                if end_s <= start_s:
                    break
        return lights

    def _catch_up(self) -> float:
        now_s = self._clock.now_s()
        if self._move_s and self._move_s[1] <= now_s:
            self._begin(self._move_s[1], self.slide.spot_at(*self._target))
            self._move_s = None
        return now_s

    def _begin(self, time_s: float, spot: Spot) -> None:
        last = self._periods[-1]
        last.spot.dose_mj = last.dose_at(time_s)
        self._periods.append(_Period(time_s, spot, self.power_mw, spot.dose_mj))
