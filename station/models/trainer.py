"""Train on the labelled scans in a process of low priority, so that scanning goes on undisturbed."""

import logging
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import orjson
from pydantic import Field

from ramanlive.errors import RamanliveError, naming
from ramanlive.models import TrainSettings
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady, StoreError
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.replies import Document
from ramanlive.station.replies.models import Training
from ramanlive.station.replies.scans import ScanState
from ramanlive.station.requests import Name, RecordId, Request
from ramanlive.station.store.database import Store
from ramanlive.station.wording import in_bench_words, sentence

_TRAINING_MODULE = "ramanlive.station.models.trainer_process"
_UNEXPECTED = "it ended unexpectedly: see the service's log"
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1"
)


class TrainingRequest(Request):
    name: Name
    settings: TrainSettings = Field(default_factory=TrainSettings)
    labels: list[Name] | None = Field(None, description="The classes to use. By default, all.")
    blank_scan_id: RecordId | None = Field(None, description="A substrate blank, to remove by EMSC.")


class Trainer:
    """One training at a time. Its model is added to the registry, and left for a person to activate."""

    def __init__(self, store: Store, models: ModelRegistry, changes: Changes) -> None:
        self._store = store
        self._models = models
        self._changes = changes
        self._lock = threading.Lock()
        self._ending: ScanState | None = None
        self.training = _after_restart(models.table.last_training())
        self._process: subprocess.Popen[bytes] | None = None
        self._follower: threading.Thread | None = None

    @property
    def running(self) -> bool:
        return self.training is not None and self.training.state == ScanState.RUNNING

    def start(self, request: TrainingRequest, operator: str) -> Training:
        with self._lock:
            if self.running:
                raise NotReady("a training is already running: wait for it, or abort it")
            started = Training(name=request.name)
            self._models.table.log_training(started, operator)
            try:
                scratch = tempfile.TemporaryDirectory(prefix="ramanlive-", ignore_cleanup_errors=True)
                self._process = self._launch(request, Path(scratch.name))
            except OSError as error:
                cause = f"the training cannot start: {error}"
                self._models.table.log_training(started.model_copy(update=_failure(cause)), operator)
                raise NotReady(cause) from error
            self.training, self._ending = started, None
            self._follower = threading.Thread(
                target=self._follow, args=(self._process, scratch, operator), name="training", daemon=True
            )
            self._follower.start()
        self._changes.announce()
        return started

    def abort(self) -> None:
        self._kill(ScanState.ABORTED)

    def close(self) -> None:
        """A training that this ends stays on record as running, so the next start tells of it."""
        self._kill(ScanState.RUNNING)

    def _launch(self, request: TrainingRequest, scratch: Path) -> subprocess.Popen[bytes]:
        (scratch / "request.json").write_text(request.model_dump_json(exclude_unset=True), encoding="utf-8")
        return subprocess.Popen(
            [sys.executable, "-P", "-m", _TRAINING_MODULE, self._store.folder, scratch],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )

    def _kill(self, ending: ScanState) -> None:
        with self._lock:
            if self._process and self._follower:
                if self._process.poll() is None:
                    self._ending = ending
                    self._process.kill()
                self._follower.join()

    def _follow(
        self, process: subprocess.Popen[bytes], scratch: "tempfile.TemporaryDirectory[str]", operator: str
    ) -> None:
        """Whatever goes wrong, the training ends: one that stayed running would bar every later one."""
        try:
            with scratch, process:
                ending = self._outcome(process, Path(scratch.name), operator)
        except RamanliveError as error:
            ending = _failure(str(error))
        except Exception:
            logging.getLogger(__name__).exception("the training failed")
            ending = _failure(_UNEXPECTED)
        assert self.training
        training = self.training.model_copy(update=ending)
        with suppress(StoreError):
            self._models.table.log_training(training, operator)
        self._show(training)

    def _outcome(self, process: subprocess.Popen[bytes], scratch: Path, operator: str) -> Document:
        assert self.training
        for line in process.stdout or ():
            with suppress(orjson.JSONDecodeError):  # A killed process may leave half a line.
                self._show(Training.model_validate(self.training.model_dump() | orjson.loads(line)))
        if self._ending is not None:
            return {"state": self._ending, "message": "The training was aborted."}
        if process.wait() != 0:
            raise RamanliveError(self.training.error or _UNEXPECTED)
        with naming(f"cannot read the new model in {scratch}"):
            file = (scratch / "model.rlm").read_bytes()
        model = self._models.receive(file, self.training.name, operator)
        message = (model.message or f"“{model.name}” is trained.") + _omissions(self.training)
        return {"state": ScanState.COMPLETED, "model_id": model.id, "message": message}

    def _show(self, training: Training) -> None:
        self.training = training
        self._changes.announce()


def _failure(error: str) -> Document:
    message = sentence(f"the training failed: {in_bench_words(error)}")
    return {"state": ScanState.FAILED, "error": error, "message": message}


def _omissions(training: Training) -> str:
    spectra = sum(each.spectra for each in training.left_out)
    scans = {each.scan_id for each in training.left_out}
    return f" Left out: {spectra} spectra, in {len(scans)} of the labelled scans." if scans else ""


def _after_restart(last: Training | None) -> Training | None:
    """Only a training that was cut short is still news."""
    if last is None or last.state != ScanState.RUNNING:
        return None
    error = f"the service stopped while “{last.name}” was being trained: start the training again"
    return Training(name=last.name, state=ScanState.FAILED, error=error, message=sentence(error))
