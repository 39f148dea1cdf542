"""The running station: its parts, their threads, and the order in which they start and stop."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self

from ramanlive import __version__
from ramanlive.acquisition.interfaces import DeviceInfo, Inbox, Playback, Spectrometer
from ramanlive.errors import Cancelled, DeviceError, RamanliveError
from ramanlive.models import Model
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.devices import Devices, open_devices
from ramanlive.station.bench.laser_guard import LaserGuard
from ramanlive.station.bench.links import Link
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady, StoreError
from ramanlive.station.measurement import Measurement, bench_mismatch
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.models.trainer import Trainer
from ramanlive.station.requests import BenchRequest, LiveRequest, ScanRequest, StandardRequest
from ramanlive.station.scans.imports import Imports
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.queue import Scan, Scans
from ramanlive.station.scans.recorder import Document, Recorder
from ramanlive.station.scans.references import References
from ramanlive.station.scans.warm_up import warm_up
from ramanlive.station.settings import Settings
from ramanlive.station.store.calibrations import Calibrations
from ramanlive.station.store.database import Store
from ramanlive.station.store.history import History
from ramanlive.station.store.measurements import Archive
from ramanlive.station.tokens import STATION, Tokens

IDLE_S = 0.1
SHUTDOWN_S = 10.0


class Station:
    """Use it in a `with` block: leaving the block turns the laser off and closes the record."""

    def __init__(self, settings: Settings, devices: Devices | None = None) -> None:
        self.settings = settings
        self.devices = devices or open_devices(settings)
        self.changes = Changes()
        self.closing = threading.Event()
        self.bench: Bench | None = None
        self._references: References | None = None
        self._files: Link[DeviceInfo] | None = None
        with ExitStack() as self._cleanup:
            self._start()
            self._cleanup = self._cleanup.pop_all()

    def _start(self) -> None:
        settings, changes, source = self.settings, self.changes, self.devices.source
        self.store = store = Store(settings.data_dir, settings.min_free_disk_mb)
        self._cleanup.callback(store.close)
        self.tokens = Tokens(settings.data_dir, settings.token_text)
        self.archive = archive = Archive(store)
        self.scans = scans = Scans(store, changes, settings.queue_length)
        self.recorder = Recorder(store, changes, lambda error: self.halt(str(error)))
        self._cleanup.callback(self.recorder.close)
        self.calibrations = Calibrations(store, archive, changes, settings.calibration_max_age_h)
        if isinstance(source, Spectrometer):
            self.bench = Bench(
                source, self.devices, settings, store, scans, self.recorder, self.calibrations, changes
            )
            self._cleanup.callback(self.bench.close)
            self.bench.start()
            self._references = References(self.bench, store, archive, self.calibrations)
        elif source:
            self._files = Link(settings.spectrometer or "", source, changes)
            self._cleanup.callback(self._files.close)
            self._files.connect()
        self.models = ModelRegistry(store, archive, changes, self._mismatch)
        if settings.model:
            self.models.activate(
                self.models.add(settings.model.read_bytes(), settings.model.name, STATION), STATION
            )
        for_files = None
        if settings.calibration_file:
            for_files = self.calibrations.from_file(settings.calibration_file, STATION)
        self.intake = Intake(store, archive, scans, self.recorder, self.models)
        self.imports = Imports(self.intake, settings.laser_nm, for_files)
        self.history = History(store, archive, scans)
        self.trainer = Trainer(store, self.models, changes)
        self._cleanup.callback(self.trainer.close)
        warm_up()
        self.recorder.log(STATION, "service.start", {"software": __version__})
        worker = threading.Thread(target=self._work, name="scans", daemon=True)
        worker.start()
        self._cleanup.callback(scans.wait_until_ended, SHUTDOWN_S)
        self._cleanup.callback(worker.join, SHUTDOWN_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.begin_closing()
        self.scans.drop_interrupted()
        self._cleanup.close()

    def begin_closing(self) -> None:
        """Laser off and clients released, without waiting for anything."""
        self.closing.set()
        self.halt("the service stopped")
        self.scans.interrupt_all("the service stopped", bench_only=False)

    def submit(self, request: BenchRequest, operator: str, idempotency_key: str | None = None) -> int:
        return self.scans.submit(request, operator, idempotency_key, partial(self._admit, request))

    @property
    def guard(self) -> LaserGuard:
        if self.bench is None or self.bench.guard is None:
            raise NotReady("the station controls no laser: none is configured")
        return self.bench.guard

    def arm(self, power_mw: float, operator: str) -> None:
        def record() -> None:
            self._require_open()
            with self.store.transaction(operator) as writer:
                writer.log("laser.arm", {"power_mw": power_mw})

        self.guard.arm(power_mw, record)

    def halt(self, reason: str, operator: str | None = None) -> None:
        """Cut the laser, halt the stage and interrupt every scan. Waits for no thread and no disk."""
        self.scans.interrupt_all(reason, operator)
        if self.bench:
            self.bench.stop(reason, operator or STATION)
        self.changes.announce()

    def obstacle(self) -> str | None:
        """What keeps the station from scanning, short of arming and calibration."""
        try:
            self._require_open()
            if self.bench and self.bench.guard:
                self.bench.guard.require_known()
        except RamanliveError as error:
            return str(error)
        return next((link.error for link in self._links().values() if not link.connected), None)

    def status(self) -> Document:
        bench, running, simulator = self.bench, self.scans.running, self.devices.simulator
        return {
            "software": __version__,
            "obstacle": self.obstacle(),
            "simulated": any(link.info and link.info.simulated for link in self._links().values()),
            "devices": {role: link.describe() for role, link in self._links().items()},
            "laser": bench and bench.laser.describe() | {"wavelength_nm": bench.laser_nm},
            "temperature_c": bench and bench.detector.temperature_c,
            "calibration": bench and self.calibrations.status(bench.instrument or ""),
            "travel": self.settings.travel and self.settings.travel.model_dump(),
            "model": self.models.summary,
            "queued": self.scans.queued,
            "running": running and self.scans.describe(running.id),
            "training": self.trainer.describe(),
            "simulator": simulator and {"placed": simulator.placed, "choices": list(simulator.choices)},
        }

    def _links(self) -> dict[str, Link[DeviceInfo]]:
        return self.bench.links() if self.bench else {"spectrometer": self._files} if self._files else {}

    def _mismatch(self, model: Model) -> str | None:
        link = self._links().get("spectrometer")
        # A folder's files are yet to come, and each is checked as it does.
        info = None if link is None or isinstance(self.devices.source, Inbox) else link.info
        simulated = info.simulated if info else None
        if self.bench is None:
            return bench_mismatch(model, self.settings.laser_nm, None, simulated)
        corrected = self.bench.in_force().intensity is not None if self.bench.instrument else None
        return bench_mismatch(model, self.bench.laser_nm, corrected, simulated)

    def _require_open(self) -> None:
        if self.closing.is_set():
            raise NotReady("the service is stopping")
        self.store.require_space()

    def _admit(self, request: BenchRequest) -> None:
        self._require_open()
        if self.bench and self._references:
            if isinstance(request, StandardRequest):
                self._references.admit(request)
            self.bench.admit(request)
        elif not isinstance(self.devices.source, Playback):
            raise NotReady(
                "there is no spectrometer to trigger: "
                + (
                    "save a file into the watched folder"
                    if self._files
                    else "start the service with --spectrometer"
                )
            )
        elif not isinstance(request, ScanRequest) or request.extremes():
            raise NotReady("a replayed file gives plain scans only")

    def _work(self) -> None:
        while not self.closing.is_set():
            try:
                if isinstance(self.devices.source, Inbox):
                    self._watch(self.devices.source)
                if scan := self.scans.take(IDLE_S):
                    self.intake.run(scan, partial(self._carry_out, scan))
                elif self.bench:
                    self.bench.reconnect_idle_devices()
                self.scans.retry_endings()
            # Without this thread, scans would queue for ever behind a healthy-looking service.
            except Exception:
                logging.getLogger(__name__).exception("the scan worker met a fault")
                self.halt("the scan worker met a fault: see the service's log")
                time.sleep(1)

    def _watch(self, inbox: Inbox) -> None:
        assert self._files
        with suppress(DeviceError, StoreError), self._files.watching():
            if self._files.retry() and self.obstacle() is None:
                for arrival in inbox.arrivals(lambda key: bool(self.imports.scan_of(key)), self.closing):
                    self.imports.receive(arrival)

    def _carry_out(self, scan: Scan) -> None:
        request, bench, model = scan.request, self.bench, self.models.active
        assert request
        try:
            if scan.cancel.is_set():
                raise Cancelled
            self._admit(request)
            if bench is None:
                assert isinstance(request, ScanRequest)
                self.intake.feed(scan, self._replay(request.count), model)
            elif isinstance(request, ScanRequest):
                one_by_one = ([measurement] for measurement in bench.measurements(scan, request))
                self.intake.feed(scan, one_by_one, model, on_end=bench.laser.release)
            elif isinstance(request, LiveRequest):
                bench.show_live(scan, request)
            elif isinstance(request, StandardRequest) and self._references:
                measurement = bench.measure_reference(scan, request)
                bench.laser.release()
                self._references.record(scan, request, measurement)
        except (DeviceError, StoreError) as fault:
            # After a fault, only a person lets the laser come on again.
            if bench:
                scan.interrupt(str(fault))
                bench.stop(str(fault), STATION)
            raise
        finally:
            if bench:
                bench.laser.release()

    def _replay(self, count: int) -> Iterator[list[Measurement]]:
        assert isinstance(self.devices.source, Playback)
        next_spectrum = self.devices.source.next_spectrum
        return (self.imports.of_own_bench(next_spectrum(), "replay") for _ in range(count))
