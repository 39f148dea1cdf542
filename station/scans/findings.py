"""What a scan finds besides its spectra: pictures, the focus, and cells."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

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
        self._submit(lambda writer: add_picture(writer, self.scan.id, document, as_png(snapshot.picture)), {})

    def note(self, result: Document) -> None:
        self._submit(lambda _: None, result)

    def close(self) -> None:
        for future in self._pending:
            future.result()

    def _submit(self, write: Callable[[Writer], None], result: Document) -> None:
        def save(writer: Writer, _: object) -> list[Document]:
            write(writer)
            return []

        def add_to_result(_: object) -> None:
            self.scan.result = self.scan.result | result

        work = Work(operator=self.scan.operator, save=save, on_commit=add_to_result)
        self._pending.append(self.recorder.submit(work))
