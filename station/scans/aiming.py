"""Set the microscope up: autofocus, the camera's alignment, and moves by hand."""

from ramanlive.station.bench.bench import Bench
from ramanlive.station.errors import NotReady
from ramanlive.station.microscope.microscope import Microscope, focus_travel_um
from ramanlive.station.replies.scans import ScanKind
from ramanlive.station.requests import AlignmentRequest, FocusRequest, Move
from ramanlive.station.scans.procedures import ExposingProcedure, Procedure
from ramanlive.station.scans.queue import OpenScan, Scans
from ramanlive.station.store.microscope import add_alignment

# Long enough for an earlier move or a picture to end.
TURN_S = 5.0


class FocusScan(ExposingProcedure[FocusRequest]):
    @property
    def by_picture(self) -> bool:
        return self.request.by == "picture" or (self.request.by is None and bool(self.bench.devices.camera))

    def admit(self) -> None:
        focus_travel_um(self.bench)
        self.bench.require("focusing by picture", "camera") if self.by_picture else super().admit()

    def run(self, scan: OpenScan) -> None:
        exposure_s = None if self.by_picture else self.request.exposure_s
        z_um, looks = Microscope(self.bench, scan.cancel).autofocus(exposure_s)
        scan.result = {"focus": {"z_um": z_um, "looks": looks}}


class AlignmentScan(Procedure[AlignmentRequest]):
    def admit(self) -> None:
        self.bench.require("aligning the camera", "camera", "stage")
        if self.request.spot_px is None and self.bench.guard:
            self.bench.guard.require_armed()

    def run(self, scan: OpenScan) -> None:
        alignment = Microscope(self.bench, scan.cancel).align(self.request.spot_px)
        with self.intake.store.transaction(scan.operator) as writer:
            add_alignment(writer, self.bench.aligned_devices, alignment)
        self.bench.view.alignment = alignment
        scan.result = {"alignment": alignment.describe()}


def move(bench: Bench, scans: Scans, wanted: Move) -> None:
    """On the caller's thread, and never during a scan. A live view goes on."""
    busy = NotReady("the bench is measuring: wait for the scan to end, or abort it")
    cancel = bench.view.jog_cancel

    def require_idle() -> None:
        if scans.queued or ((running := scans.running) and running.row["kind"] != ScanKind.LIVE):
            raise busy

    require_idle()
    if not bench.view.lock.acquire(timeout=TURN_S):
        raise busy
    try:
        require_idle()
        _move(Microscope(bench, cancel), wanted)
    finally:
        bench.view.lock.release()


def _move(microscope: Microscope, wanted: Move) -> None:
    """Both targets are checked before anything moves."""

    def target(given_um: float | None, now_um: float | None) -> float:
        return (now_um or 0.0) * (wanted.relative or given_um is None) + (given_um or 0.0)

    (x_um, y_um), z_um = microscope.position_um() or (0, 0), microscope.z_um()
    position_um = target(wanted.x_um, x_um), target(wanted.y_um, y_um)
    if wanted.z_um is not None:
        focus_travel_um(microscope.bench, target(wanted.z_um, z_um))
    if wanted.x_um is not None or wanted.y_um is not None:
        microscope.bench.move_to(position_um, microscope.cancel)
    if wanted.z_um is not None:
        microscope.move_focus(target(wanted.z_um, z_um))
