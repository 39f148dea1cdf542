"""Spectra that come as files: uploaded, replayed, or saved into a watched folder."""

import hashlib
from dataclasses import replace
from functools import partial

import numpy as np

from ramanlive.acquisition.interfaces import Arrival
from ramanlive.errors import InputError
from ramanlive.processing.calibration import Calibration
from ramanlive.spectra import Spectra
from ramanlive.station.errors import NotReady
from ramanlive.station.limits import MAX_NAME_CHARS
from ramanlive.station.measurement import Measurement, Row, already_measured
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.recorder import BATCH_SPECTRA, Work
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.history import write_label
from ramanlive.station.tokens import STATION


class Imports:
    """`laser_nm` and `calibration` are those of the bench that fills the folder or the replayed file."""

    def __init__(self, intake: Intake, laser_nm: float | None, calibration: Row[Calibration] | None) -> None:
        self._intake = intake
        self._laser_nm = laser_nm
        self._calibration = calibration

    def of_own_bench(self, spectra: Spectra, source: str, **details: object) -> list[Measurement]:
        if spectra.laser_nm is None and self._laser_nm:
            spectra = spectra.replace(laser_nm=self._laser_nm)
        return already_measured(spectra, source, wavenumber=self._calibration, **details)

    def upload(
        self,
        spectra: Spectra,
        name: str,
        operator: str,
        *,
        sample: str | None,
        label: str | None,
        group: str | None,
    ) -> list[int]:
        """One scan for each specimen not imported before. What is given overrides the file's columns."""
        intake, scan_ids, earlier_id = self._intake, [], None
        intake.store.require_space()
        _ = spectra.shift_cm1  # Refuses an axis that gives no shifts.
        specimens = _specimens(spectra, specimen=sample, label=label, group=group)
        for (specimen, its_label, its_group), rows in specimens.items():
            own = spectra[rows]
            key = f"upload:{hashlib.sha256(own.axis.tobytes() + own.intensity.tobytes()).hexdigest()}"
            # The same spectra twice would count twice, in a verdict and in training.
            if known_id := self.scan_of(key):
                earlier_id = known_id
                continue
            stand_in = name if len(specimens) == 1 else f"{name} {its_group} {its_label}".strip()
            scan = intake.scans.begin(
                "import", specimen or self._unused(stand_in), {"file": name}, operator, len(own)
            )
            batches = (
                already_measured(own[start : start + BATCH_SPECTRA], "upload", file=name)
                for start in range(0, len(own), BATCH_SPECTRA)
            )
            job = partial(intake.feed, scan, batches, intake.models.active)
            intake.run(scan, job, partial(_mark, key=key, scan_id=scan.id, label=its_label, group=its_group))
            scan_ids.append(scan.id)
        if not scan_ids:
            raise NotReady(f"{name} is already imported, as scan {earlier_id}: label or reprocess that one")
        return scan_ids

    def scan_of(self, key: str) -> int | None:
        rows = self._intake.store.rows("SELECT scan_id FROM inbox_files WHERE key = ?", key)
        return rows[0][0] if rows else None

    def receive(self, arrival: Arrival) -> None:
        """One scan for each specimen. The last one's mark is that of the whole file."""
        spectra = arrival.spectra
        specimens = _specimens(spectra, specimen=None, group=None, label=None) if spectra else {}
        if not spectra or len(specimens) == 1:
            self._receive(arrival, arrival.name)
            return
        for number, (names, rows) in enumerate(specimens.items(), 1):
            key = arrival.key if number == len(specimens) else f"{number}:{arrival.key}"
            if not self.scan_of(key):
                part = replace(arrival, key=key, spectra=spectra[rows])
                self._receive(part, " ".join(filter(None, (arrival.name, *names))))

    def _receive(self, arrival: Arrival, name: str) -> None:
        """Spectra and their mark as seen share one commit, so a crash neither repeats nor skips them."""
        intake, spectra, sample = self._intake, arrival.spectra, self._unused(name)
        intake.store.require_space()
        scan = intake.scans.begin(
            "scan", sample, {"file": arrival.name}, STATION, len(spectra) if spectra else None
        )

        def job() -> None:
            work = Work(
                operator=STATION,
                measurements=self.of_own_bench(spectra, "folder", file=arrival.name) if spectra else (),
                model=intake.models.active,
                scan_id=scan.id,
                sample=sample,
                also=partial(_mark, key=arrival.key, scan_id=scan.id),
                on_commit=scan.count,
            )
            intake.recorder.submit(work).result()
            if arrival.error:
                raise InputError(arrival.error)

        intake.run(scan, job)

    def _unused(self, name: str) -> str:
        """A sample id from a file's name. A new file under an old name must not share its verdict."""
        store, sample = self._intake.store, name[-MAX_NAME_CHARS:]
        if store.rows("SELECT 1 FROM diagnoses WHERE sample = ? LIMIT 1", sample):
            ending = f" (scan {store.rows('SELECT max(id) + 1 FROM scans')[0][0]})"
            return (sample + ending)[-MAX_NAME_CHARS:]
        return sample


def _specimens(spectra: Spectra, **given: str | None) -> dict[tuple[str, ...], list[int]]:
    """The rows of each combination of the `given` columns."""
    columns = [
        np.full(len(spectra), value or "") if value or key not in spectra.columns else spectra.columns[key]
        for key, value in given.items()
    ]
    specimens: dict[tuple[str, ...], list[int]] = {}
    for row, values in enumerate(zip(*columns, strict=True)):
        specimens.setdefault(tuple(str(value)[:MAX_NAME_CHARS] for value in values), []).append(row)
    return specimens


def _mark(writer: Writer, key: str, scan_id: int, label: str = "", group: str = "") -> None:
    writer.insert("inbox_files", key=key, scan_id=scan_id)
    if label or group:
        write_label(writer, scan_id, label or None, group or None)
