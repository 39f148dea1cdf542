"""Which calibration is in force, and whether it can still be trusted."""

import sqlite3
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from ramanlive.errors import InputError
from ramanlive.processing.calibration import Calibration, IntensityCalibration, load_calibration
from ramanlive.reasons import Reason
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, Row
from ramanlive.station.scans.recorder import Document
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive, save_measurement


@dataclass(frozen=True)
class ActiveCalibration:
    """`made` is the wavenumber calibration's row, and `check` that of its latest drift check."""

    wavenumber: Row[Calibration] | None = None
    intensity: Row[IntensityCalibration] | None = None
    made: sqlite3.Row | None = None
    check: sqlite3.Row | None = None

    @cached_property
    def _made_at(self) -> datetime | None:
        return datetime.fromisoformat(self.made["at"]) if self.made else None

    def age_h(self) -> float | None:
        return (datetime.now(UTC) - self._made_at).total_seconds() / 3600 if self._made_at else None


class Calibrations:
    """A calibration belongs to one `instrument`: a spectrometer, its axis and the laser's wavelength."""

    def __init__(self, store: Store, archive: Archive, changes: Changes, max_age_h: float) -> None:
        self._store = store
        self._archive = archive
        self._changes = changes
        self._max_age_h = max_age_h
        self._lock = threading.Lock()
        self._in_force: dict[str, ActiveCalibration] = {}

    def in_force(self, instrument: str) -> ActiveCalibration:
        if (known := self._in_force.get(instrument)) is None:
            with self._lock:
                known = self._in_force[instrument] = self._look_up(instrument)
        return known

    def standing(self, in_force: ActiveCalibration) -> tuple[str, Reason | None]:
        """valid, missing, failed or expired, with the refusal that the last three give."""
        if (age_h := in_force.age_h()) is None:
            state, fault = "missing", "The spectrometer is not calibrated"
        elif in_force.check and not in_force.check["passed"]:
            state, fault = "failed", "The calibration failed its last drift check"
        elif age_h > self._max_age_h:
            state, fault = "expired", f"The calibration is more than {self._max_age_h:g} h old"
        else:
            return "valid", None
        return state, Reason("uncalibrated", f"{fault}. Place a standard and calibrate, then scan again.")

    def add(
        self,
        operator: str,
        *,
        kind: str,
        instrument: str,
        document: str | None,
        error: str | None = None,
        standard: str | None = None,
        measurement: Measurement | None = None,
        checks_id: int | None = None,
    ) -> int:
        """Keep an attempt, good or bad. `kind` is wavenumber, intensity or drift."""
        with self._lock, self._store.transaction(operator) as writer:
            self._in_force.clear()
            return writer.insert_signed(
                "calibrations",
                f"calibration.{kind}",
                {"standard": standard, "error": error},
                kind=kind,
                instrument=instrument,
                standard=standard,
                passed=int(error is None),
                measurement_id=measurement and save_measurement(writer, measurement),
                checks_id=checks_id,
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
            self._in_force.clear()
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
        return Row(self.add(operator, kind="wavenumber", instrument="files", document=document), calibration)

    def status(self, instrument: str) -> Document:
        in_force = self.in_force(instrument)
        return {
            "state": self.standing(in_force)[0],
            "id": in_force.wavenumber and in_force.wavenumber.id,
            "at": in_force.made and in_force.made["at"],
            "standard": in_force.made and in_force.made["standard"],
            "max_age_h": self._max_age_h,
            "intensity_id": in_force.intensity and in_force.intensity.id,
        }

    def describe(self, calibration_id: int) -> Document:
        return self._describe(self._store.row("calibrations", calibration_id))

    def describe_all(self, limit: int, before: int | None) -> list[Document]:
        sql = "SELECT * FROM calibrations WHERE id < coalesce(?, id + 1) ORDER BY id DESC LIMIT ?"
        return [self._describe(row) for row in self._store.rows(sql, before, limit)]

    def _describe(self, row: sqlite3.Row) -> Document:
        shown = {
            name: row[name] for name in ("id", "at", "operator", "kind", "standard", "checks_id", "error")
        }
        in_force = self.in_force(row["instrument"])
        return shown | {
            "passed": bool(row["passed"]),
            "active": any(
                each and each.id == row["id"] for each in (in_force.wavenumber, in_force.intensity)
            ),
            "result": row["document"] and orjson.loads(row["document"]),
        }

    def _look_up(self, instrument: str) -> ActiveCalibration:
        chosen: dict[str, Any] = {}
        for kind in ("wavenumber", "intensity"):
            if calibration_id := self._store.chosen(f"{kind} {instrument}"):
                chosen[kind] = self._archive.calibration(calibration_id)
        if wavenumber := chosen.get("wavenumber"):
            chosen["made"] = self._store.row("calibrations", wavenumber.id)
            latest = "SELECT * FROM calibrations WHERE checks_id = ? ORDER BY id DESC LIMIT 1"
            chosen["check"] = next(iter(self._store.rows(latest, wavenumber.id)), None)
        return ActiveCalibration(**chosen)
