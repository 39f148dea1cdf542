"""Look, move, focus and align, within the safe travel."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Picture
from ramanlive.errors import CalibrationError, DeviceError, InputError
from ramanlive.processing.imaging.alignment import (
    LONGEST_STEP_UM,
    RUN_UP_UM,
    Alignment,
    align,
    find_spot,
    shift_between,
)
from ramanlive.processing.imaging.focus import NoFocus, find_focus, picture_sharpness, spectrum_sharpness
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.view import Snapshot
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import Position

FIRST_STEP_UM, NEAR_STEP_UM = 12.0, 4.0
NEAR_RANGE_UM = 20.0
# A smaller change is not worth the drive's settling time.
_SAME_FOCUS_UM = 0.2
_CHECK_STEP_SHARE = 0.1
_REALIGN = "After a change of objective, camera or binning, align the camera again"


def focus_travel_um(bench: Bench, *wanted_um: float) -> tuple[float, float]:
    """Raises unless it is set, and holds the positions wanted."""
    bench.require("focusing", "focus_drive")
    if (travel_um := bench.settings.travel.z_um if bench.settings.travel else None) is None:
        raise NotReady(
            "focusing needs the focus drive's safe travel, so that the objective cannot hit the slide: "
            "set z_um under travel in station.toml"
        )
    for z_um in wanted_um:
        if not travel_um[0] <= z_um <= travel_um[1]:
            raise InputError(
                f"{z_um:g} µm is outside the focus drive's safe travel, "
                f"{travel_um[0]:g} to {travel_um[1]:g} µm"
            )
    return travel_um


@dataclass(frozen=True)
class Microscope:
    """For the thread that holds the view's lock."""

    bench: Bench
    cancel: threading.Event

    def position_um(self) -> Position | None:
        if stage := self.bench.devices.stage:
            with self.bench.using("stage"):
                self.bench.view.position_um = stage.position_um()
        return self.bench.view.position_um

    def z_um(self) -> float | None:
        if drive := self.bench.devices.focus_drive:
            with self.bench.using("focus_drive"):
                self.bench.view.z_um = drive.position_um()
        return self.bench.view.z_um

    def can_reach(self, x_um: float, y_um: float) -> bool:
        return bool((travel := self.bench.settings.travel) and travel.allows(x_um, y_um))

    def move_focus(self, z_um: float) -> None:
        focus_travel_um(self.bench, z_um)
        assert self.bench.devices.focus_drive
        with self.bench.using("focus_drive"):
            self.bench.devices.focus_drive.move_to(z_um, self.cancel)
        self.bench.view.z_um = z_um

    def follow_focus(self, z_um: float) -> None:
        if self.bench.view.z_um is None or abs(z_um - self.bench.view.z_um) > _SAME_FOCUS_UM:
            self.move_focus(z_um)

    def look(self) -> Snapshot:
        """With the laser as it is."""
        view, camera = self.bench.view, self.bench.devices.camera
        assert camera
        with self.bench.using("camera"):
            picture = camera.capture(self.cancel)
        view.snapshot = snapshot = Snapshot(picture, self.position_um(), self.z_um())
        view.snapshots += 1
        return snapshot

    def look_unlit(self) -> Snapshot:
        """Nobody is asked to block a beam by hand for a picture."""
        if self.bench.guard:
            self.bench.guard.darken(self.cancel)
        return self.look()

    def autofocus(self, exposure_s: float | None, *, near: bool = False) -> tuple[float, int]:
        """The focus, and how many looks it took. By picture, or by spectra of `exposure_s`.

        `near`: the focus is expected here. If none is found, the drive goes back to where it was.
        """
        start_um, looks = self.z_um() or 0.0, []
        low_um, high_um = focus_travel_um(self.bench, start_um)
        range_um = min(self.bench.settings.focus_range_um, NEAR_RANGE_UM if near else math.inf)

        def sharpness_at(z_um: float) -> float:
            looks.append(z_um)
            self.move_focus(z_um)
            if exposure_s is None:
                return picture_sharpness(self.look_unlit().picture)
            # The lower of two frames has no cosmic ray.
            frames = [self.bench.detector.frame(exposure_s, self.cancel).counts for _ in range(2)]
            return spectrum_sharpness(np.minimum(*frames))

        limits_um = max(low_um, start_um - range_um), min(high_um, start_um + range_um)
        try:
            best_um = find_focus(sharpness_at, start_um, limits_um, NEAR_STEP_UM if near else FIRST_STEP_UM)
        except NoFocus:
            self.move_focus(start_um)
            raise
        self.move_focus(best_um)
        return best_um, len(looks)

    def align(self, spot_px: Position | None) -> Alignment:
        """Without `spot_px`, the laser is lit to find it. The stage ends where it began."""
        x_um, y_um = self.position_um() or (0, 0)
        for offset_um in (-RUN_UP_UM, LONGEST_STEP_UM):
            if not self.can_reach(x_um + offset_um, y_um + offset_um):
                raise InputError("the stage is too near the end of its safe travel to align: move it inwards")
        if spot_px is None:
            self.bench.laser.darken(self.cancel)
            dark = self.look().picture
            self.bench.laser.light(self.cancel)
            if (spot_px := find_spot(dark, self.look().picture)) is None:
                raise CalibrationError(
                    "the camera does not see the laser's spot: mark it on the picture instead"
                )
        height_px, width_px = self.look_unlit().picture.shape
        if not (0 <= spot_px[0] < width_px and 0 <= spot_px[1] < height_px):
            raise InputError(f"the laser's spot must lie in the picture, of {width_px} x {height_px} pixels")

        def picture_at(right_um: float, up_um: float) -> Picture:
            self.bench.move_straight_to((x_um + right_um, y_um + up_um), self.cancel)
            return self.look().picture

        try:
            return align(picture_at, spot_px)
        except CalibrationError:
            picture_at(0, 0)
            raise

    def confirm_alignment(self, snapshot: Snapshot) -> bool:
        """Move a little, and raise if the picture does not follow. False if it shows too little to tell."""
        alignment, start_um = self.bench.view.alignment, snapshot.position_um
        assert alignment
        assert start_um
        if snapshot.picture.shape[::-1] != alignment.size_px:
            raise CalibrationError(f"the picture's size has changed. {_REALIGN}")
        step_um = _CHECK_STEP_SHARE * min(alignment.size_px) * alignment.pixel_um
        if not self.can_reach(start_um[0] + step_um, start_um[1]):
            step_um = -step_um
        self.bench.move_to((start_um[0] + step_um, start_um[1]), self.cancel)
        shift_px = shift_between(snapshot.picture, self.look_unlit().picture)
        # Dust on the camera stays put, and is all that an empty field shows.
        if shift_px is None or math.hypot(*shift_px) < 1:
            return False
        if not alignment.agrees_with((step_um, 0), shift_px):
            raise CalibrationError(f"the picture no longer follows the stage as it did. {_REALIGN}")
        return True


def refresh_view(bench: Bench) -> None:
    """A new picture and position for whoever is watching. A fault shows in the device's status."""
    view = bench.view
    if time.monotonic() < view.watched_until and view.lock.acquire(blocking=False):
        try:
            with suppress(DeviceError):
                microscope = Microscope(bench, threading.Event())
                if all(link.connected for link in bench.accessories.values()):
                    microscope.look() if bench.devices.camera else (
                        microscope.position_um(),
                        microscope.z_um(),
                    )
        finally:
            view.lock.release()
