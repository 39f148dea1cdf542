"""The only code that turns a laser on.

One thread talks to the laser. A second keeps the time limits, and `disarm` cuts the light from whichever
thread calls it, so neither depends on a read returning. Nothing here logs or writes to disk.
The second thread also renews the lease of a `LaserSwitch`, as long as the scan worker heeds its stop signal.
"""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, final

from ramanlive.acquisition.interfaces import ColdLaser, Laser, LaserInfo, LaserStatus, WarmingLaser
from ramanlive.errors import Cancelled, DeviceError, InputError
from ramanlive.station.bench.laser_switch import BEAT_S, LaserSwitch
from ramanlive.station.bench.links import Link
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.settings import Settings
from ramanlive.station.signals import StopSignal
from ramanlive.station.tokens import STATION

POLL_S = 0.2
SWITCHING_POLL_S = 0.02
OFF_DEADLINE_S = 5.0
# The first connection includes the start of a process.
START_DEADLINE_S = 30.0
# A laser that is out of reach may be lit, so it is never left alone for long.
LONGEST_RETRY_S = 0.4
STALE_READ_BACK_S = 5.0
OFF_TRIES_BEFORE_FAULT = 3
# Beyond its exposure, how long the scan worker may go without a look at its stop signal and keep the light.
UNHEEDED_S = 2.0
# The lease outlasts that by the time that a pause takes, so that a slow step costs no arming.
PAUSING_S = 1.0

BLOCK_FOR_WARM_UP = "Block the laser beam, then continue. The laser is cold, and warms up at its own power."
UNBLOCK_AFTER_WARM_UP = "Unblock the laser beam, then continue. The laser is warm, and paused."

Emission = Literal["off", "on", "unknown"]


@final
class LaserGuard:
    """`on_disarm(operator, reason)` is called with the light already cut, and must not block.

    `ask(prompt)` returns once a person has done it.
    """

    def __init__(
        self,
        url: str,
        laser: Laser,
        settings: Settings,
        changes: Changes,
        on_disarm: Callable[[str, str], None],
        ask: Callable[[str], None],
    ) -> None:
        self.link: Link[LaserInfo] = Link(url, laser, changes, LONGEST_RETRY_S)
        self.power_mw: float | None = None
        self._laser = laser
        self._dead_man = laser if isinstance(laser, LaserSwitch) else None
        self._heeded_until: Callable[[], float] = lambda: 0.0
        # Of light that was asked for and is not yet fit to measure by, as in a warm-up.
        self._rising: LaserStatus | None = None
        self._settings = settings
        self._changes = changes
        self._on_disarm = on_disarm
        self._ask = ask
        self._state = threading.Condition()
        self._emission: Emission = "unknown"
        self._disarmed_because = "the service started"
        self._fault: str | None = None
        self._wanted = False
        self._commanded = False
        self._is_cold = self._beam_is_blocked = False
        self._clear_fault = False
        self._off_tries = 0
        self._rounds = 0
        self._stops = 0
        self._read_back_at = time.monotonic()
        self._used_at = self._read_back_at
        self._lit_since: float | None = None
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._owner = threading.Thread(target=self._talk_to_laser, name="laser", daemon=True)

    def start(self) -> None:
        self._owner.start()
        threading.Thread(target=self._keep_time_limits, name="laser limits", daemon=True).start()
        with self._state:
            self._state.wait_for(lambda: self._emission == "off" or self._fault, START_DEADLINE_S)

    def check_power(self, power_mw: float) -> None:
        if self._settings.max_power_mw is None:
            raise NotReady("no power limit is configured: set max_power_mw in station.toml")
        limit_mw = min(
            self._settings.max_power_mw, (self.link.info and self.link.info.max_power_mw) or math.inf
        )
        if not 0 < power_mw <= limit_mw:
            raise InputError(f"power_mw must be above 0 and at most {limit_mw:g}")

    def arm(self, power_mw: float, record: Callable[[], None]) -> None:
        """A person's act. `record` runs first, so the laser is never armed off the record."""
        self.check_power(power_mw)
        with self._state:
            if self._lit_since is not None:
                raise NotReady("the laser is in use: wait for the scan to end, or abort it")
            self._clear_fault = self._fault is not None
            # The round in progress may have read the laser before this call.
            fresh = self._rounds + 2
            while self._rounds < fresh:
                self._wake.set()
                if not self._state.wait(OFF_DEADLINE_S):
                    break
            if self._emission != "off" or self._fault or self._rounds < fresh:
                raise NotReady(f"cannot arm the laser: {self._fault or 'it is not confirmed off'}")
            stops = self._stops
        record()
        with self._state:
            if self._stops != stops or self._lit_since is not None:
                raise NotReady("the laser was stopped or put to use meanwhile: arm it again")
            self.power_mw, self._used_at = power_mw, time.monotonic()
        self._changes.announce()

    def disarm(self, reason: str, operator: str = STATION) -> None:
        with self._state:
            was_armed = self.power_mw is not None
            self.power_mw, self._wanted = None, False
            self._stops += 1
            if was_armed:
                self._disarmed_because = reason
            self._state.notify_all()
        with suppress(DeviceError):
            self._laser.cut()
        self._wake.set()
        if was_armed:
            self._on_disarm(operator, reason)
        self._changes.announce()

    def require_known(self) -> None:
        if self._emission == "unknown":
            raise NotReady(
                f"the laser's state is unknown, and it may be on: turn its key off ({self._fault})"
            )

    def require_armed(self) -> None:
        self.require_known()
        if self.power_mw is None:
            raise NotReady(f"the laser is not armed ({self._disarmed_because}): arm it with a power")

    def require_lit(self) -> None:
        """After an exposure: the light must have lasted since `light` returned."""
        self._notice_interruption()
        self.require_armed()
        if not self._wanted:
            raise DeviceError("the exposure stalled, so the laser was turned off: check the spectrometer")

    def light(self, cancel: threading.Event, exposure_s: float = 0.0) -> None:
        """Return once emission is read back. It lasts while the caller heeds `cancel`."""
        if self._try_light(cancel, exposure_s):
            return
        self.darken()
        self._ask(BLOCK_FOR_WARM_UP)
        self._try_light(cancel, exposure_s, beam_is_blocked=True)
        self.darken()
        self._ask(UNBLOCK_AFTER_WARM_UP)
        self._lit_since = time.monotonic()
        if not self._try_light(cancel, exposure_s):
            raise DeviceError("the laser does not stay warm while it is dark: it needs a shutter")

    def darken(self, cancel: threading.Event | None = None) -> None:
        """Return once the laser is read back as off. The arming stays."""
        with self._state:
            self._wanted = False
            self._wake.set()
            if not self._state.wait_for(
                lambda: self._emission == "off" and not self._commanded, OFF_DEADLINE_S
            ):
                raise DeviceError("the laser did not confirm that it is off: turn its key off")

    def release(self) -> None:
        """The scan is over."""
        try:
            if self._lit_since is not None:
                self.darken()
        finally:
            with self._state:
                self._lit_since, self._used_at = None, time.monotonic()

    def describe(self) -> dict[str, Any]:
        info, rising = self.link.info, self._rising
        return {
            "control": "automatic",
            "emission": "on" if self._emission == "off" and rising and rising.power_mw else self._emission,
            "armed": self.power_mw is not None,
            "power_mw": self.power_mw,
            "max_power_mw": self._settings.max_power_mw,
            "disarmed_because": None if self.power_mw else self._disarmed_because,
            "fault": self._fault,
            "waiting_for": rising.waiting_for if rising and self._wanted else None,
            "has_watchdog": bool(info and info.has_watchdog),
        }

    def close(self) -> bool:
        """True if the laser is confirmed off."""
        self.disarm("the service stopped")
        if self._owner.is_alive():
            with suppress(DeviceError):
                self.darken()
            self._closing.set()
            self._wake.set()
            self._owner.join(OFF_DEADLINE_S)
        if self._dead_man:
            self._dead_man.end()
        return self._emission == "off" and not self._commanded

    def _try_light(
        self, cancel: threading.Event, exposure_s: float, *, beam_is_blocked: bool = False
    ) -> bool:
        """False if the laser stays dark because it is cold."""
        self._notice_interruption()
        with self._state:
            self.require_armed()
            self._follow(cancel, exposure_s)
            if self._wanted and self._emission == "on":
                return True
            if cancel.is_set():
                raise Cancelled
            # A pause that is under way must end first, or its light would pass for this one.
            if self._commanded and not self._wanted:
                self.darken()
                self.require_armed()
            self._wanted, self._is_cold, self._beam_is_blocked = True, False, beam_is_blocked
            self._lit_since = self._lit_since or time.monotonic()
            self._wake.set()
            deadline = time.monotonic() + self._settings.warm_up_s
            while self._emission != "on" and not self._is_cold:
                if time.monotonic() > deadline:
                    cause = (
                        self._rising and self._rising.waiting_for
                    ) or "check the laser's key and interlock"
                    raise DeviceError(f"no light after {self._settings.warm_up_s:g} s: {cause}")
                self._state.wait(SWITCHING_POLL_S)
                self.require_armed()
                self._follow(cancel, exposure_s)
                if cancel.is_set():
                    raise Cancelled
            return not self._is_cold

    def _follow(self, cancel: threading.Event, exposure_s: float) -> None:
        looks = cancel.heeded_until if isinstance(cancel, StopSignal) else {}
        worker, now = threading.get_ident(), time.monotonic()
        self._heeded_until = lambda: max(now, looks.get(worker, now)) + exposure_s + UNHEEDED_S

    def _notice_interruption(self) -> None:
        if self._wanted and self._dead_man and (reason := self._dead_man.interruption):
            self.disarm(reason)

    def _talk_to_laser(self) -> None:
        while not self._closing.is_set():
            self._wake.clear()
            connections = self.link.connections
            try:
                if not self.link.retry():
                    raise DeviceError(self.link.error)
                with self.link.watching():
                    self._switch(just_connected=self.link.connections != connections)
            # A driver's bug must not end the one thread that can confirm the laser off.
            except Exception as error:
                self._report("unknown", str(error))
            switching = self._emission != ("on" if self._wanted else "off") and self.link.connected
            self._wake.wait(SWITCHING_POLL_S if switching else POLL_S)
        self.link.close()

    def _switch(self, *, just_connected: bool) -> None:
        with self._state:
            power_mw = self.power_mw if self._wanted else None
            turn_on = power_mw is not None and not self._commanded
            turn_off = power_mw is None and (just_connected or self._commanded or self._emission != "off")
            self._commanded |= turn_on
            clear_fault, self._clear_fault = self._clear_fault, False
        if turn_off:
            self._laser.turn_off()
            self._off_tries += 1
        if clear_fault:
            self._laser.clear_fault()
        if turn_on and power_mw is not None:
            if self._beam_is_blocked and isinstance(self._laser, WarmingLaser):
                self._laser.allow_warm_up()
            try:
                self._laser.turn_on(power_mw)
            except ColdLaser:
                self._is_cold = True
            except Cancelled:
                pass
            if self.power_mw is None:  # A stop came just before the command.
                self._laser.cut()
        self._judge(self._laser.status(), asked_on=power_mw is not None)

    def _judge(self, status: LaserStatus, *, asked_on: bool) -> None:
        if (rising := status if asked_on and not status.emitting else None) != self._rising:
            self._rising = rising
            self._changes.announce()
        if asked_on:
            went_out = self._emission == "on" and self._wanted and not status.emitting
            fault = status.fault or ("the laser went out by itself" if went_out else None)
            self._report("on" if status.emitting else "off", fault)
        elif not status.emitting:
            self._off_tries = 0
            self._report("off", status.fault, settled=True)
        elif 0 < self._off_tries < OFF_TRIES_BEFORE_FAULT and self._emission == "on":
            self._report("on", status.fault)
        else:
            self._report("unknown", "the laser emits although it was told not to")

    def _report(self, emission: Emission, fault: str | None, *, settled: bool = False) -> None:
        if fault and (self.power_mw is not None or fault != self._fault):
            self.disarm(fault)
        with self._state:
            changed = (emission, fault) != (self._emission, self._fault)
            self._emission, self._fault, self._read_back_at = emission, fault, time.monotonic()
            self._commanded &= not settled
            self._rounds += 1
            self._state.notify_all()
        if changed:
            self._changes.announce()

    def _keep_time_limits(self) -> None:
        while not self._closing.wait(BEAT_S):
            self._notice_interruption()
            now, lit_since = time.monotonic(), self._lit_since
            if self._dead_man:
                self._dead_man.beat(renew=now < self._heeded_until() + PAUSING_S)
            with self._state:
                if self._wanted and now > self._heeded_until():
                    self._wanted = False
                    self._wake.set()
            if now - self._read_back_at > (STALE_READ_BACK_S if self._rounds else START_DEADLINE_S):
                self._report("unknown", "the laser does not answer")
            elif self.power_mw is None:
                continue
            elif lit_since is None and now - self._used_at > self._settings.idle_timeout_s:
                self.disarm(f"it was unused for {self._settings.idle_timeout_s:g} s")
            elif lit_since is not None and now - lit_since > self._settings.max_emission_s:
                self.disarm(f"it reached the limit of {self._settings.max_emission_s:g} s in one scan")
