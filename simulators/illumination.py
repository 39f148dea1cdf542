"""The laser, stage, focus and slide as one history of what was lit, which any exposure can be read from."""

import math
import threading
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from ramanlive.simulators import cells
from ramanlive.simulators.clock import Clock
from ramanlive.simulators.materials import Spot
from ramanlive.simulators.slides import Slide

Point = tuple[float, float]

_SPEED_UM_S = 5000.0
_SETTLING_S = 0.004
_BLEACHING_DOSE_MJ = 60.0
_UNBLEACHABLE = 0.35
_HISTORY = 4096
# The sample gives half its signal this far from the focus.
_DEPTH_UM = 4.0
_WORKING_DISTANCE_UM = 200.0
_GLASS = cells.glass()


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
    defocus_um: float = 0.0

    def dose_at(self, time_s: float) -> float:
        return self.dose_mj + self.power_mw * max(0.0, time_s - self.start_s)

    def lights(self, start_s: float, end_s: float) -> list[Light]:
        before, after = self.dose_at(start_s), self.dose_at(end_s)
        decay = math.exp(-before / _BLEACHING_DOSE_MJ) - math.exp(-after / _BLEACHING_DOSE_MJ)
        fluorescing_mj = _UNBLEACHABLE * (after - before) + (1 - _UNBLEACHABLE) * _BLEACHING_DOSE_MJ * decay
        share = 1 / (1 + (self.defocus_um / _DEPTH_UM) ** 2)
        lights = [Light(self.spot, end_s - start_s, share * (after - before), share * fluorescing_mj)]
        if share < 1 and cells.lies_on_glass(self.spot):
            stray_mj = (1 - share) * (after - before)
            lights.append(Light(_GLASS, end_s - start_s, stray_mj, stray_mj))
        return lights


class Focus:
    """Safe to use from any thread. The old spot stays in the focus until a move ends."""

    def __init__(self, clock: Clock, slide: Slide) -> None:
        self.lock = threading.RLock()
        self.slide = slide
        self.power_mw = 0.0
        self.shutter_open = True
        self.z_um = 0.0
        self.objective_hit = False
        self._placed_z_um = 0.0
        self._slack_um: Point = (0.0, 0.0)
        self._clock = clock
        self._rest: Point = (0.0, 0.0)
        self._origin: Point = (0.0, 0.0)
        self._target: Point = (0.0, 0.0)
        self._move_s: tuple[float, float] | None = None
        self._periods = deque([_Period(0.0, slide.spot_at(0.0, 0.0), 0.0, 0.0)], maxlen=_HISTORY)

    @property
    def beam_mw(self) -> float:
        """What reaches the sample."""
        return self.power_mw if self.shutter_open else 0.0

    def lit_um(self) -> Point:
        """The place on the slide that is under the laser. After a move towards minus, the slide lags."""
        return self._rest[0] + self._slack_um[0], self._rest[1] + self._slack_um[1]

    def defocus_um(self) -> float:
        surface_um = self.slide.surface_um(*self.lit_um())
        return self.z_um - (self._placed_z_um if surface_um is None else surface_um)

    def change(self, **state: float) -> None:
        """Set `power_mw`, `shutter_open` or `z_um`, from now on."""
        with self.lock:
            now_s = self._catch_up()
            vars(self).update(state)
            self._begin(now_s, self._periods[-1].spot)

    def set_slide(self, slide: Slide) -> None:
        with self.lock:
            now_s = self._catch_up()
            if slide is not self.slide:
                self.slide, self._placed_z_um = slide, self.z_um
            self._come_to_rest(now_s, self.position_um())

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
                self._come_to_rest(self._clock.now_s(), self._target)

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
                    lights += period.lights(max(start_s, period.start_s), end_s)
                    end_s = period.start_s
                if end_s <= start_s:
                    break
        return lights

    def _catch_up(self) -> float:
        now_s = self._clock.now_s()
        if self._move_s and self._move_s[1] <= now_s:
            self._come_to_rest(self._move_s[1], self._target)
            self._move_s = None
        return now_s

    def _come_to_rest(self, time_s: float, position_um: Point) -> None:
        slack_x, slack_y = (
            min(max(lit - new, 0.0), self.slide.backlash_um)
            for lit, new in zip(self.lit_um(), position_um, strict=True)
        )
        self._rest, self._slack_um = position_um, (slack_x, slack_y)
        self._begin(time_s, self.slide.spot_at(*self.lit_um()))

    def _begin(self, time_s: float, spot: Spot) -> None:
        last = self._periods[-1]
        last.spot.dose_mj = last.dose_at(time_s)
        defocus_um = self.defocus_um()
        self.objective_hit |= defocus_um > _WORKING_DISTANCE_UM
        self._periods.append(_Period(time_s, spot, self.beam_mw, spot.dose_mj, defocus_um))
