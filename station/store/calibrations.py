"""Which calibration is in force, and whether it can still be trusted."""

import sqlite3
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from ramanlive.errors import InputError
from ramanlive.processing.calibration import Calibration, IntensityCalibration, load_calibration
from ramanlive.reasons import Reason
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import FILES, Measurement, Row
from ramanlive.station.replies import Document
from ramanlive.station.replies.calibrations import (
    CalibrationEntry,
    CalibrationKind,
    CalibrationState,
    CalibrationStatus,
    EntryState,
)
from ramanlive.station.store.audit import Rows
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive, save_measurement
from ramanlive.station.tokens import STATION

# Time servers step a clock by seconds.
CLOCK_SLACK = timedelta(minutes=5)
_LAPSED = "calibration.lapsed"


@dataclass(eq=False)
class Lifetime:
    """Ends at `max_age_h`, or when the clock goes back and the age is no longer known. It never resumes."""

    made_at: datetime
    latest_time: datetime
    max_age_h: float
    ended_because: str | None = None
    end_is_recorded: bool = False

    def check(self) -> str | None:
        now = datetime.now(UTC)
        self.latest_time = max(self.latest_time, now)
        if self.ended_because is None:
            if (self.latest_time - self.made_at).total_seconds() > self.max_age_h * 3600:
                self.ended_because = f"The calibration is more than {self.max_age_h:g} h old"
            elif self.latest_time - now > CLOCK_SLACK:
                self.ended_because = "The PC's clock was set back, so the calibration's age is unknown"
        return self.ended_because


@dataclass(frozen=True, eq=False)
class ActiveCalibration:
    """`made` is the wavenumber calibration's row, and `check` the latest drift check that bears on it."""

    max_age_h: float
    wavenumber: Row[Calibration] | None = None
    intensity: Row[IntensityCalibration] | None = None
    made: sqlite3.Row | None = None
    check: sqlite3.Row | None = None
    lifetime: Lifetime | None = None
    optional: bool = False

    @property
    def state(self) -> CalibrationState:
        if self.lifetime is None:
            return CalibrationState.MISSING
        if self.lifetime.check():
            return CalibrationState.EXPIRED
        return CalibrationState.FAILED if self.check and not self.check["passed"] else CalibrationState.VALID

    @property
    def refusal(self) -> Reason | None:
        """What a spectrum that is measured now gets, unless the state is valid."""
        if (state := self.state) == CalibrationState.VALID or (self.optional and self.lifetime is None):
            return None
        if state == CalibrationState.FAILED:
            assert self.check
            return Reason("uncalibrated", failed_check_advice(self.check["standard"], self.check["document"]))
        fault = self.lifetime.check() if self.lifetime else "The spectrometer is not calibrated"
        return Reason("uncalibrated", f"{fault}. Place a standard and calibrate, then scan again.")

    def attach(self, measurement: Measurement) -> Measurement:
        measurement.wavenumber, measurement.intensity = self.wavenumber, self.intensity
        return measurement

    def status(self) -> CalibrationStatus:
        refusal = self.refusal
        return CalibrationStatus(
            state=self.state,
            advice=refusal and refusal.message,
            id=self.wavenumber and self.wavenumber.id,
            at=self.made and self.made["at"],
            standard=self.made and self.made["standard"],
            max_age_h=self.max_age_h,
            intensity_id=self.intensity and self.intensity.id,
        )

    def state_of(self, row: sqlite3.Row) -> EntryState:
        if not row["passed"]:
            return EntryState.FAILED
        if row["kind"] == CalibrationKind.DRIFT:
            return EntryState.PASSED
        chosen = getattr(self, row["kind"])
        if chosen is None or chosen.id != row["id"]:
            return EntryState.UNUSED
        if chosen is not self.wavenumber or self.state == CalibrationState.VALID:
            return EntryState.IN_FORCE
        if self.state == CalibrationState.EXPIRED:
            return EntryState.EXPIRED
        return EntryState.DRIFTED if self.check and self.check["document"] else EntryState.UNCONFIRMED


def failed_check_advice(standard: str, found_bands: object) -> str:
    if found_bands:
        return (
            "The last drift check found the axis off. Calibrate, or repeat the check: a pass lifts the block."
        )
    return (
        f"The last drift check did not find {standard}, which says nothing about drift. "
        f"Focus on {standard} and repeat the check: a pass lifts the block."
    )


class Calibrations:
    """A calibration belongs to one `instrument`: a spectrometer, its axis and the laser's wavelength."""

    def __init__(
        self, store: Store, archive: Archive, changes: Changes, max_age_h: float, *, optional: bool = False
    ) -> None:
        """`optional`: the spectrometer's own software calibrates it."""
        self._optional = optional
        self._store = store
        self.archive = archive
        self._changes = changes
        self._max_age_h = max_age_h
        self._lock = threading.Lock()
        self._active: dict[str, ActiveCalibration] = {}

    def active(self, instrument: str) -> ActiveCalibration:
        if (known := self._active.get(instrument)) is None:
            with self._lock:
                known = self._active[instrument] = self._look_up(instrument)
        return known

    def proposed(self, calibration_id: int, instrument: str) -> ActiveCalibration | None:
        """What would be active if it were accepted. None if it is another instrument's."""
        row = self._store.row("calibrations", calibration_id, "kind, instrument")
        if row["instrument"] != instrument:
            return None
        return self._look_up(instrument, **{row["kind"]: calibration_id})

    def record_expiry(self, instrument: str) -> None:
        """So that no later start, on whatever clock, takes the calibration for valid."""
        active = self.active(instrument)
        if (life := active.lifetime) and active.wavenumber and life.check() and not life.end_is_recorded:
            with self._store.transaction(STATION) as writer:
                writer.log(_LAPSED, {"calibration_id": active.wavenumber.id, "reason": life.check()})
            life.end_is_recorded = True
            self._changes.announce()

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
        """A transfer is chosen for the active model alone: any other would get wrong answers from it."""
        slot, detail = f"{kind} {instrument}", {"kind": kind, "calibration_id": calibration_id}
        if kind == CalibrationKind.TRANSFER:
            if (sha256 := self._active_model_sha256()) is None:
                raise NotReady("a transfer is for one model: activate the other instrument's model first")
            slot, detail = f"{kind} {sha256} {instrument}", detail | {"model_sha256": sha256}
        with self._lock, self._store.transaction(operator) as writer:
            self._active.clear()
            writer.insert_signed("choices", "calibration.accept", detail, slot=slot, chosen_id=calibration_id)
        self._changes.announce()

    def transfer_id(self, spectrometer: str | None) -> int | None:
        """Of the one that the active model gets."""
        transfers = self.archive.transfers(spectrometer)
        transfer = transfers.get(self._active_model_sha256() or "") if transfers else None
        return transfer.id if transfer else None

    def from_file(self, path: Path, operator: str) -> Row[Calibration]:
        """Keep the calibration that the settings give for files, once."""
        if not isinstance(calibration := load_calibration(path), Calibration):
            raise InputError(f"{path} is no calibration of the axis, which calibration_file must be")
        document = calibration.model_dump_json()
        sql = "SELECT id FROM calibrations WHERE instrument = ? AND document = ?"
        if (row_id := self._store.number(sql, FILES, document)) is None:
            row_id = self.add(operator, kind=CalibrationKind.WAVENUMBER, instrument=FILES, document=document)
        return Row(row_id, calibration)

    def describe(self, calibration_id: int) -> CalibrationEntry:
        return self._describe(self._store.row("calibrations", calibration_id))

    def describe_all(self, limit: int, before: int | None) -> list[CalibrationEntry]:
        sql = "SELECT * FROM calibrations WHERE id < coalesce(?, id + 1) ORDER BY id DESC LIMIT ?"
        return [self._describe(row) for row in self._store.rows(sql, before, limit)]

    def _describe(self, row: sqlite3.Row) -> CalibrationEntry:
        if row["kind"] == CalibrationKind.TRANSFER and row["passed"]:
            is_used = self.transfer_id(row["instrument"]) == row["id"]
            state = EntryState.IN_FORCE if is_used else EntryState.UNUSED
        else:
            state = self.active(row["instrument"]).state_of(row)
        return CalibrationEntry(
            **{name: row[name] for name in CalibrationEntry.model_fields.keys() & set(row.keys())},
            active=state not in (EntryState.UNUSED, EntryState.PASSED, EntryState.FAILED),
            state=state,
            result=row["document"] and orjson.loads(row["document"]),
        )

    def _active_model_sha256(self) -> str | None:
        model_id = self._store.chosen("model")
        return str(self._store.row("models", model_id, "sha256")["sha256"]) if model_id else None

    def _look_up(self, instrument: str, **instead: int) -> ActiveCalibration:
        chosen: dict[str, Any] = {}
        for kind in (CalibrationKind.WAVENUMBER, CalibrationKind.INTENSITY):
            if calibration_id := instead.get(kind) or self._store.chosen(f"{kind} {instrument}"):
                chosen[kind] = self.archive.calibration(calibration_id)
        if wavenumber := chosen.get("wavenumber"):
            chosen["made"] = self._store.row("calibrations", wavenumber.id)
            chosen["lifetime"] = self._lifetime(chosen["made"])
            # A failure is the bench's, whichever calibration was checked. Only its own check clears this one.
            latest = (
                "SELECT * FROM calibrations WHERE kind = 'drift' AND instrument = ?1 AND id > ?2"
                " AND (checks_id = ?2 OR NOT passed) ORDER BY id DESC LIMIT 1"
            )
            chosen["check"] = self._store.first(latest, instrument, wavenumber.id)
        return ActiveCalibration(self._max_age_h, optional=self._optional, **chosen)

    def _lifetime(self, made: sqlite3.Row) -> Lifetime:
        """The audit trail since the calibration shows the latest time that the clock has reached."""
        ((latest, ended),) = self._store.rows(
            "SELECT max(at), max(CASE WHEN action = ?1 AND json_extract(detail, '$.calibration_id') = ?2"
            " THEN json_extract(detail, '$.reason') END) FROM audit WHERE action != 'store' AND id >= ("
            " SELECT id FROM audit WHERE action != 'store' AND table_name = 'calibrations' AND row_id = ?2"
            " ORDER BY id DESC LIMIT 1)",
            _LAPSED,
            made["id"],
        )
        made_at, latest_time = datetime.fromisoformat(made["at"]), datetime.fromisoformat(latest)
        return Lifetime(made_at, latest_time, self._max_age_h, ended, end_is_recorded=ended is not None)


def failures_around(record: Rows, since: str, until: str) -> list[Document]:
    """From `since` up to the first calibration or check that passed after `until`, newest first."""
    sql = (
        "SELECT id, at, kind, standard, error FROM calibrations WHERE NOT passed AND at >= ?1"
        " AND id < coalesce((SELECT min(id) FROM calibrations"
        " WHERE passed AND kind != 'intensity' AND at > ?2), id + 1) ORDER BY id DESC"
    )
    return [dict(row) for row in record.rows(sql, since, until)]
