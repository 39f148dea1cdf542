"""What a scan finds besides its spectra: pictures, the focus, and cells."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ramanlive.formats.pictures import as_png
from ramanlive.station.bench.view import Snapshot, View
from ramanlive.station.replies import Document
from ramanlive.station.scans.queue import OpenScan
from ramanlive.station.scans.recorder import Recorder, Work
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.microscope import add_picture


@dataclass(frozen=True)
class Findings:
    """They go through the recorder: the detector does not wait, and one thread changes the result."""

    scan: OpenScan
    recorder: Recorder
    view: View
    _pending: list[Future[list[Document]]] = field(default_factory=list)

    def keep_picture(self, snapshot: Snapshot, cells: Document) -> None:
        document = self.view.describe(snapshot) | {"size_px": snapshot.picture.shape[::-1]} | cells
        self._submit(lambda writer, _: add_picture(writer, self.scan.id, document, as_png(snapshot.picture)))

    def note(self, result: Document) -> None:
        def add_to_result(_: object) -> None:
            self.scan.result = self.scan.result | result

        self._submit(lambda *_: None, on_commit=add_to_result)

    def close(self) -> None:
        for future in self._pending:
            future.result()

    def _submit(self, save: Callable[[Writer, object], None], **more: Any) -> None:
        self._pending.append(self.recorder.submit(Work(operator=self.scan.operator, save=save, **more)))
