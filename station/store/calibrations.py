"""Which calibration is in force, and whether it can still be trusted."""

import sqlite3
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from ramanlive.errors import InputError
from ramanlive.processing.calibration import Calibration, IntensityCalibration, load_calibration
from ramanlive.reasons import Reason
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, Row
from ramanlive.station.replies.calibrations import (
    CalibrationEntry,
    CalibrationKind,
    CalibrationState,
    CalibrationStatus,
)
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive, save_measurement


@dataclass(frozen=True)
class ActiveCalibration:
    """`made` is the wavenumber calibration's row, and `check` that of its latest drift check."""

    max_age_h: float
    wavenumber: Row[Calibration] | None = None
    intensity: Row[IntensityCalibration] | None = None
    made: sqlite3.Row | None = None
    check: sqlite3.Row | None = None

    @property
    def state(self) -> CalibrationState:
        if self.made is None:
            return CalibrationState.MISSING
        if self.check and not self.check["passed"]:
            return CalibrationState.FAILED
        age_h = (datetime.now(UTC) - datetime.fromisoformat(self.made["at"])).total_seconds() / 3600
        return CalibrationState.EXPIRED if age_h > self.max_age_h else CalibrationState.VALID

    @property
    def refusal(self) -> Reason | None:
        """What a spectrum that is measured now gets, unless the state is valid."""
        fault = {
            CalibrationState.MISSING: "The spectrometer is not calibrated",
            CalibrationState.FAILED: "The calibration failed its last drift check",
            CalibrationState.EXPIRED: f"The calibration is more than {self.max_age_h:g} h old",
        }.get(self.state)
        if fault is None:
            return None
        return Reason("uncalibrated", f"{fault}. Place a standard and calibrate, then scan again.")

    def status(self) -> CalibrationStatus:
        return CalibrationStatus(
            state=self.state,
            id=self.wavenumber and self.wavenumber.id,
            at=self.made and self.made["at"],
            standard=self.made and self.made["standard"],
            max_age_h=self.max_age_h,
            intensity_id=self.intensity and self.intensity.id,
        )


class Calibrations:
    """A calibration belongs to one `instrument`: a spectrometer, its axis and the laser's wavelength."""

    def __init__(self, store: Store, archive: Archive, changes: Changes, max_age_h: float) -> None:
        self._store = store
        self._archive = archive
        self._changes = changes
        self._max_age_h = max_age_h
        self._lock = threading.Lock()
        self._active: dict[str, ActiveCalibration] = {}

    def active(self, instrument: str) -> ActiveCalibration:
        if (known := self._active.get(instrument)) is None:
            with self._lock:
                known = self._active[instrument] = self._look_up(instrument)
        return known

    def add(
        self,
        operator: str,
        *,
        kind: CalibrationKind,
        instrument: str,
        document: str | None,
        error: str | None = None,
        standard: str | None = None,
        measurement: Measurement | None = None,
    ) -> int:
        """Keep an attempt, good or bad. A drift check is of the calibration that its measurement carries."""
        checked = measurement.wavenumber if measurement and kind == CalibrationKind.DRIFT else None
        with self._lock, self._store.transaction(operator) as writer:
            self._active.clear()
            return writer.insert_signed(
                "calibrations",
                f"calibration.{kind}",
                {"standard": standard, "error": error},
                kind=kind,
                instrument=instrument,
                standard=standard,
                passed=int(error is None),
                measurement_id=measurement and save_measurement(writer, measurement),
                checks_id=checked and checked.id,
                document=document,
                error=error,
            )

    def accept(self, calibration_id: int, operator: str) -> None:
        row = self._store.row("calibrations", calibration_id)
        if row["kind"] == "drift" or not row["passed"]:
            raise NotReady(
                f"calibration {calibration_id} cannot be used: {row['error'] or 'it is a drift check'}"
            )
        self.choose(row["kind"], row["instrument"], calibration_id, operator)

    def choose(self, kind: str, instrument: str, calibration_id: int | None, operator: str) -> None:
        with self._lock, self._store.transaction(operator) as writer:
            self._active.clear()
            detail = {"kind": kind, "calibration_id": calibration_id}
            slot = f"{kind} {instrument}"
            writer.insert_signed("choices", "calibration.accept", detail, slot=slot, chosen_id=calibration_id)
        self._changes.announce()

    def from_file(self, path: Path, operator: str) -> Row[Calibration]:
        """Keep the calibration that the settings give for files, once."""
        if not isinstance(calibration := load_calibration(path), Calibration):
            raise InputError(f"{path} calibrates intensity only: calibration_file must give the axis too")
        document = calibration.model_dump_json()
        for row in self._store.rows(
            "SELECT id FROM calibrations WHERE instrument = 'files' AND document = ?", document
        ):
            return Row(row["id"], calibration)
        row_id = self.add(operator, kind=CalibrationKind.WAVENUMBER, instrument="files", document=document)
        return Row(row_id, calibration)

    def describe(self, calibration_id: int) -> CalibrationEntry:
        return self._describe(self._store.row("calibrations", calibration_id))

    def describe_all(self, limit: int, before: int | None) -> list[CalibrationEntry]:
        sql = "SELECT * FROM calibrations WHERE id < coalesce(?, id + 1) ORDER BY id DESC LIMIT ?"
        return [self._describe(row) for row in self._store.rows(sql, before, limit)]

    def _describe(self, row: sqlite3.Row) -> CalibrationEntry:
        active = self.active(row["instrument"])
        return CalibrationEntry(
            **{name: row[name] for name in CalibrationEntry.model_fields.keys() & set(row.keys())},
            active=any(each and each.id == row["id"] for each in (active.wavenumber, active.intensity)),
            result=row["document"] and orjson.loads(row["document"]),
        )

    def _look_up(self, instrument: str) -> ActiveCalibration:
        chosen: dict[str, Any] = {}
        for kind in ("wavenumber", "intensity"):
            if calibration_id := self._store.chosen(f"{kind} {instrument}"):
                chosen[kind] = self._archive.calibration(calibration_id)
        if wavenumber := chosen.get("wavenumber"):
            chosen["made"] = self._store.row("calibrations", wavenumber.id)
            latest = "SELECT * FROM calibrations WHERE checks_id = ? ORDER BY id DESC LIMIT 1"
            chosen["check"] = next(iter(self._store.rows(latest, wavenumber.id)), None)
        return ActiveCalibration(self._max_age_h, **chosen)
