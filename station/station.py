"""The running station: its parts, their threads, and the order in which they start and stop."""

import threading
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial

from ramanlive import __version__
from ramanlive.acquisition.interfaces import DeviceInfo, Inbox, Playback, Spectrometer, TemplateSpectrometer
from ramanlive.errors import DeviceError
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.devices import Devices, open_devices
from ramanlive.station.bench.file_bench import FileBench
from ramanlive.station.bench.laser_guard import LaserGuard
from ramanlive.station.bench.links import Link
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady, StoreError
from ramanlive.station.measurement import FILES
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.models.trainer import Trainer
from ramanlive.station.monitoring.monitor import Monitor
from ramanlive.station.readiness import BenchFit, faults, readiness
from ramanlive.station.replies.bench import Status
from ramanlive.station.requests import BenchRequest
from ramanlive.station.scans.imports import Imports
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.queue import Scans
from ramanlive.station.scans.recorder import Recorder
from ramanlive.station.scans.sources import BenchSource, FolderSource, ReplaySource, Source
from ramanlive.station.scans.trays import Trays
from ramanlive.station.scans.worker import ScanWorker, warm_up
from ramanlive.station.settings import Settings
from ramanlive.station.specimens.corrections import Corrections
from ramanlive.station.specimens.verdicts import Verdicts
from ramanlive.station.store.calibrations import Calibrations
from ramanlive.station.store.database import Store
from ramanlive.station.store.history import History
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.upkeep.erasure import finish_erasure
from ramanlive.station.tokens import STATION, Tokens

SHUTDOWN_S = 10.0


class Station(AbstractContextManager["Station"]):
    """Use it in a `with` block: leaving the block turns the laser off and closes the record."""

    def __init__(self, settings: Settings, devices: Devices | None = None) -> None:
        self.settings = settings
        self.devices = devices or open_devices(settings)
        self.changes = Changes()
        self.closing = threading.Event()
        self.bench: Bench | None = None
        self.links: dict[str, Link[DeviceInfo]] = {}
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
        self.calibrations = Calibrations(
            store,
            archive,
            changes,
            settings.calibration_max_age_h,
            optional=isinstance(source, TemplateSpectrometer),
        )
        if isinstance(source, Spectrometer | TemplateSpectrometer):
            self.bench = Bench(
                self.devices, settings, store, self.calibrations, changes, self._ask, self._disarmed
            )
            self.links = self.bench.links
            self._cleanup.callback(self._close_bench, self.bench)
            self.bench.start()
        elif source:
            link = self.links["spectrometer"] = Link(settings.spectrometer or "", source, changes)
            self._cleanup.callback(link.close)
            link.connect()
        for_files = None
        if settings.calibration_file:
            for_files = self.calibrations.from_file(settings.calibration_file, STATION)
        self._file_bench = FileBench(archive, settings.laser_nm, for_files)
        self.fit = BenchFit(self._file_bench, self.devices, self.links, self.bench)
        self.models = ModelRegistry(store, archive, changes, self.fit.mismatch)
        if settings.model:
            self.models.offer(settings.model, self.fit.mismatch_at_start)
        self.intake = Intake(store, archive, scans, self.recorder, self.models)
        self.imports = Imports(self.intake, self._file_bench)
        self.history = History(store, archive)
        self.corrections = Corrections(store, changes)
        self.verdicts = Verdicts(store, archive, self.models, changes)
        self._cleanup.callback(self.verdicts.close)
        with suppress(NotReady, StoreError):
            finish_erasure(store)
        self.trainer = Trainer(store, self.models, changes)
        self._cleanup.callback(self.trainer.close)
        self.monitor = Monitor(archive, self.models, changes)
        self._cleanup.callback(self.monitor.close)
        warm_up()
        self.recorder.log(STATION, "service.start", {"software": __version__})
        self.worker = ScanWorker(self._source(), self.intake, self.closing, self.halt)
        self.trays = Trays(store, scans, self.worker.admit, settings.queue_length)
        worker = threading.Thread(target=self.worker.work, name="scans", daemon=True)
        worker.start()
        self._cleanup.callback(scans.wait_until_ended, SHUTDOWN_S)
        self._cleanup.callback(worker.join, SHUTDOWN_S)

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
        return self.scans.submit(request, operator, idempotency_key, partial(self.worker.admit, request))

    @property
    def instrument(self) -> str:
        """What calibrations are kept under."""
        if self.devices.source is None or (self.bench and not self.bench.instrument):
            raise NotReady("no spectrometer is connected")
        return (self.bench and self.bench.instrument) or FILES

    @property
    def spectrometer(self) -> str:
        """What transfers are kept under."""
        if (name := self.fit.spectrometer) is None:
            raise NotReady("no spectrometer is connected")
        return name

    @property
    def guard(self) -> LaserGuard:
        if self.bench is None or self.bench.guard is None:
            raise NotReady("the station controls no laser: none is configured")
        return self.bench.guard

    def arm(self, power_mw: float, operator: str) -> None:
        def record() -> None:
            self.worker.require_open()
            with self.store.transaction(operator) as writer:
                writer.log("laser.arm", {"power_mw": power_mw})

        self.guard.arm(power_mw, record)

    def halt(self, reason: str, operator: str | None = None) -> None:
        """Cut the laser, halt the stage and interrupt every scan. Waits for no thread and no disk."""
        self.scans.interrupt_all(reason, operator)
        if self.bench:
            self.bench.stop(reason, operator or STATION)
        self.changes.announce()

    def not_ready_reason(self) -> str | None:
        return next((error for error, _ in faults(self.fit, self.worker.require_open)), None)

    def status(self) -> Status:
        bench, running, simulator = self.bench, self.scans.running, self.devices.simulator
        model = self.models.summary()
        return Status(
            software=__version__,
            readiness=readiness(self.fit, self.worker.require_open, model),
            alarms=self.monitor.alarms,
            obstacle=self.not_ready_reason(),
            simulated=any(link.info and link.info.simulated for link in self.links.values()),
            devices={role: link.status(role) for role, link in self.links.items()},
            laser=bench and bench.laser_status(),
            temperature_c=bench.detector.temperature_c if bench and bench.detector.link.connected else None,
            calibration=bench and bench.calibration.status(),
            transfer_id=self.calibrations.transfer_id(self.fit.spectrometer),
            travel=self.settings.travel,
            model=model,
            queued=self.scans.queued,
            running=running and self.scans.describe(running.id),
            training=self.trainer.training,
            simulator=simulator and {"placed": simulator.placed, "choices": simulator.choices},
        )

    def _source(self) -> Source:
        match self.devices.source:
            case Playback() as playback:
                return ReplaySource(playback, self._file_bench, self.intake, self.links["spectrometer"])
            case Inbox() as inbox:
                return FolderSource(
                    inbox, self.imports, self.intake, self.links["spectrometer"], self.closing
                )
        return BenchSource(self.bench, self.intake) if self.bench else Source()

    def _ask(self, prompt: str) -> None:
        if scan := self.scans.running:
            self.scans.ask(scan, prompt)

    def _disarmed(self, operator: str, reason: str) -> None:
        self.scans.interrupt_all(
            f"the laser was disarmed: {self.bench.in_words(reason) if self.bench else reason}"
        )
        self.recorder.log(operator, "laser.disarm", {"reason": reason})

    def _close_bench(self, bench: Bench) -> None:
        if not bench.close():
            self.recorder.log(STATION, "laser.unconfirmed")
            raise DeviceError(
                "the laser did not confirm that it is off, and MAY STILL BE ON: turn its key off"
            )
