"""Measurements to and from the store's rows."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import orjson

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.models import Model, load_model
from ramanlive.processing.calibration import Calibration, Transfer
from ramanlive.processing.calibration.loading import KINDS
from ramanlive.reasons import Reason
from ramanlive.station.measurement import Measurement, Row, Setup
from ramanlive.station.store.audit import Writer, to_json
from ramanlive.station.store.database import Reader
from ramanlive.station.store.scans import scan_row

_TYPES = ("<u2", "<f4", "<f8")


def save_measurement(writer: Writer, measurement: Measurement) -> int:
    setup, saturated = measurement.setup, measurement.saturated
    known = writer.connection.execute("SELECT id FROM setups WHERE key = ?", (setup.key,)).fetchone()
    return writer.insert(
        "measurements",
        setup_id=known[0]
        if known
        else writer.insert("setups", key=setup.key, description=setup.description, axis=pack(setup.axis)),
        dark_id=measurement.dark and measurement.dark.id,
        wavenumber_id=measurement.wavenumber and measurement.wavenumber.id,
        intensity_id=measurement.intensity and measurement.intensity.id,
        objection=measurement.refusal and to_json(measurement.refusal),
        details=to_json(measurement.details),
        saturated=np.packbits(saturated).tobytes() if saturated is not None and saturated.any() else None,
        frames=pack(measurement.frames),
    )


def save_dark(writer: Writer, counts: Floats, **settings: object) -> int:
    return writer.insert("darks", at=writer.at, settings=to_json(settings), counts=pack(counts))


class Archive:
    """Loads stored rows as objects. Rows never change, so those that many share are cached."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.setup = lru_cache(32)(self._setup)
        self.dark = lru_cache(32)(self._dark)
        self.calibration = lru_cache(32)(self._calibration)
        self.model = lru_cache(4)(self._model)

    def measurement(self, measurement_id: int) -> Measurement:
        return self._measurements([self.reader.row("measurements", measurement_id)])[0]

    def behind(self, diagnosis: sqlite3.Row) -> Measurement:
        """With the transfer that the diagnosis had, whichever is in force now."""
        transfers = {}
        if transfer_id := orjson.loads(diagnosis["document"]).get("transfer_id"):
            transfers[self.model(diagnosis["model_id"]).value.sha256] = self.calibration(transfer_id)
        row = self.reader.row("measurements", diagnosis["measurement_id"])
        return self._measurement(row, transfers)

    def transfers(self, spectrometer: str | None) -> dict[str, Row[Transfer]]:
        """Those in force, by their model's SHA-256."""
        sql = "SELECT slot, chosen_id FROM choices WHERE slot GLOB 'transfer *' ORDER BY id"
        chosen = {tuple(slot.split(" ", 2)[1:]): chosen_id for slot, chosen_id in self.reader.rows(sql)}
        return {
            sha256: self.calibration(chosen_id)
            for (sha256, owner), chosen_id in chosen.items()
            if chosen_id and owner == spectrometer
        }

    def measurements(self, measurement_ids: Sequence[int]) -> Iterator[list[Measurement]]:
        """A few at a time, in the order given."""
        sql = "SELECT m.* FROM json_each(?) CROSS JOIN measurements m ON m.id = value ORDER BY key"
        for start in range(0, len(measurement_ids), 256):
            rows = self.reader.rows(sql, to_json(measurement_ids[start : start + 256]))
            yield self._measurements(rows)

    def reference(self, scan_id: int, kind: str) -> Measurement:
        """What a lamp or blank scan measured."""
        scan = scan_row(self.reader, scan_id)
        if (scan["kind"], scan["state"]) != (kind, "completed"):
            raise InputError(f"scan {scan_id} is not a completed {kind} scan")
        if scan["withdrawn"]:
            raise InputError(f"the {kind} of scan {scan_id} was discarded: use another")
        return self.measurement(orjson.loads(scan["result"])["measurement_id"])

    def model_name(self, model_id: int) -> str:
        return str(self.reader.row("models", model_id, "name")["name"])

    def of_scan(self, scan_id: int) -> Iterator[dict[int, Measurement]]:
        """A few at a time, by diagnosis id."""
        after = 0
        while rows := self.reader.rows(
            "SELECT diagnoses.id AS diagnosis_id, measurements.* FROM diagnoses"
            " JOIN measurements ON measurements.id = measurement_id"
            " WHERE scan_id = ? AND diagnoses.id > ? ORDER BY diagnoses.id LIMIT 256",
            scan_id,
            after,
        ):
            yield dict(zip((row["diagnosis_id"] for row in rows), self._measurements(rows), strict=True))
            after = rows[-1]["diagnosis_id"]

    def _measurements(self, rows: list[sqlite3.Row]) -> list[Measurement]:
        transfers = cache(lambda setup_id: self.transfers(self.setup(setup_id).spectrometer))
        return [self._measurement(row, transfers(row["setup_id"])) for row in rows]

    def _measurement(self, row: sqlite3.Row, transfers: Mapping[str, Row[Transfer]]) -> Measurement:
        setup = self.setup(row["setup_id"])
        saturated = None
        if row["saturated"]:
            saturated = np.unpackbits(np.frombuffer(row["saturated"], np.uint8), count=setup.axis.size) > 0
        return Measurement(
            id=row["id"],
            setup=setup,
            frames=unpack(row["frames"]).reshape(-1, setup.axis.size),
            saturated=saturated,
            dark=row["dark_id"] and self.dark(row["dark_id"]),
            wavenumber=row["wavenumber_id"] and self.calibration(row["wavenumber_id"]),
            intensity=row["intensity_id"] and self.calibration(row["intensity_id"]),
            transfers=transfers,
            refusal=row["objection"] and Reason(**orjson.loads(row["objection"])),
            details=orjson.loads(row["details"]),
        )

    def _setup(self, setup_id: int) -> Setup:
        row = self.reader.row("setups", setup_id)
        return Setup(axis=unpack(row["axis"]), **orjson.loads(row["description"]))

    def _dark(self, dark_id: int) -> Row[Floats]:
        return Row(dark_id, unpack(self.reader.row("darks", dark_id)["counts"]))

    def _calibration(self, calibration_id: int) -> Row[Any]:
        row = self.reader.row("calibrations", calibration_id)
        kind = KINDS.get(row["kind"], Calibration)
        return Row(calibration_id, kind.model_validate_json(row["document"]))

    def _model(self, model_id: int) -> Row[Model]:
        return Row(model_id, load_model(self.reader.row("models", model_id)["file"]))


def pack(values: Floats) -> bytes:
    """In the narrowest type that loses nothing: three characters that name it, then the values."""
    for name in _TYPES[:-1]:
        with np.errstate(invalid="ignore", over="ignore"):
            narrow = values.astype(name)
        if (narrow == values).all():
            return name.encode() + narrow.tobytes()
    return _TYPES[-1].encode() + values.astype(_TYPES[-1], copy=False).tobytes()


def unpack(packed: bytes) -> Floats:
    name = packed[:3].decode()
    if name not in _TYPES:
        raise ValueError(f"unknown array type {name!r}")
    return np.frombuffer(packed, name, offset=3).astype(np.float64)
