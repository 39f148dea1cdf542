"""Train on the labelled scans in a process of low priority, so that scanning goes on undisturbed."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import orjson
from pydantic import Field

from ramanlive.errors import RamanliveError
from ramanlive.models import TrainSettings
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.replies.models import Training
from ramanlive.station.replies.scans import ScanState
from ramanlive.station.requests import Name, RecordId, Request
from ramanlive.station.store.database import Store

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
        self.training: Training | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._follower: threading.Thread | None = None

    @property
    def running(self) -> bool:
        return self.training is not None and self.training.state == ScanState.RUNNING

    def start(self, request: TrainingRequest, operator: str) -> Training:
        with self._lock:
            if self.running:
                raise NotReady("a training is already running: wait for it, or abort it")
            scratch = tempfile.TemporaryDirectory(prefix="ramanlive-")
            (Path(scratch.name) / "request.json").write_text(
                request.model_dump_json(exclude_unset=True), encoding="utf-8"
            )
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "ramanlive.station.models.trainer_process",
                    self._store.folder,
                    scratch.name,
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
                creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
            )
            self.training = started = Training(name=request.name)
            self._follower = threading.Thread(
                target=self._follow,
                args=(self._process, scratch, request.name, operator),
                name="training",
                daemon=True,
            )
            self._follower.start()
        self._changes.announce()
        return started

    def abort(self) -> None:
        with self._lock:
            if self._process and self._follower and self._process.poll() is None:
                self._process.kill()
                self._follower.join()
                self._update(state=ScanState.ABORTED, error=None)

    close = abort

    def _follow(
        self,
        process: subprocess.Popen[bytes],
        scratch: "tempfile.TemporaryDirectory[str]",
        name: str,
        operator: str,
    ) -> None:
        error = "the training ended unexpectedly: see the service's log"
        with scratch, process:
            for line in process.stdout or ():
                message = orjson.loads(line)
                error = message.pop("error", error)
                self._update(**message)
            try:
                if process.wait() != 0:
                    raise RamanliveError(error)
                model_id = self._models.add((Path(scratch.name) / "model.rlm").read_bytes(), name, operator)
            except RamanliveError as failure:
                self._update(state=ScanState.FAILED, error=str(failure))
            else:
                self._update(state=ScanState.COMPLETED, model_id=model_id)

    def _update(self, **changes: object) -> None:
        self.training = self.training and self.training.model_copy(update=changes)
        self._changes.announce()
