"""The bench's own time, which tests may run faster than the wall clock."""

import math
import threading
import time

from ramanlive.errors import Cancelled, InputError

# Event.wait ticks every 16 ms on Windows, so the end of a wait is left to the finer time.sleep.
_FINE_WAIT_S = 0.02


class Clock:
    """Seconds since the bench was built. At an infinite `time_scale` only waiting moves it."""

    def __init__(self, time_scale: float) -> None:
        if not time_scale > 0:
            raise InputError(f"the time scale must be above 0, not {time_scale}")
        self.instant = math.isinf(time_scale)
        self._time_scale = time_scale
        self._origin = time.perf_counter()
        self._skipped_s = 0.0
        self._lock = threading.Lock()

    def now_s(self) -> float:
        return self._skipped_s + self._elapsed_s()

    def skip_to(self, time_s: float) -> None:
        with self._lock:
            self._skipped_s = max(self._skipped_s, time_s - self._elapsed_s())

    def wait_until(self, time_s: float, cancel: threading.Event) -> None:
        if not self.instant:
            if self._wall_s_until(time_s) > _FINE_WAIT_S:
                cancel.wait(self._wall_s_until(time_s) - _FINE_WAIT_S)
            if not cancel.is_set():
                time.sleep(self._wall_s_until(time_s))
        if cancel.is_set():
            raise Cancelled("stopped")
        self.skip_to(time_s)

    def _elapsed_s(self) -> float:
        return 0.0 if self.instant else (time.perf_counter() - self._origin) * self._time_scale

    def _wall_s_until(self, time_s: float) -> float:
        return max(0.0, time_s - self.now_s()) / self._time_scale
