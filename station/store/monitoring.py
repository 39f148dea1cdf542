"""Runs of control samples, and the newest scans that a model diagnosed."""

from dataclasses import dataclass

import orjson

from ramanlive.specimens import id_key
from ramanlive.station.store.audit import Rows
from ramanlive.station.store.scans import SCANS


@dataclass(frozen=True)
class ControlRun:
    scan_id: int
    at: str
    measurement_id: int


@dataclass(frozen=True)
class RecentScan:
    """`subject` is its patient, or else its specimen."""

    id: int
    subject: str | int


def control_runs(record: Rows) -> dict[str, list[ControlRun]]:
    """By the control's name, oldest first. Discarded runs are left out."""
    sql = f"{SCANS} WHERE scans.kind = 'control' AND scans.state = 'completed' AND p.withdrawn IS NOT 1"
    names: dict[str, str] = {}
    runs: dict[str, list[ControlRun]] = {}
    for row in record.rows(f"{sql} ORDER BY scans.id"):
        name = orjson.loads(row["request"])["control"]
        run = ControlRun(row["id"], row["at"], orjson.loads(row["result"])["measurement_id"])
        runs.setdefault(names.setdefault(id_key(name), name), []).append(run)
    return runs


def recent_scans(record: Rows, model_id: int, limit: int) -> list[RecentScan]:
    """Of the last `limit` scans, those in force that were made with this model active. Newest first."""
    sql = (
        f"{SCANS} WHERE scans.id > (SELECT max(id) FROM scans) - ? AND origin_id IS NULL"
        " AND p.specimen_id IS NOT NULL AND NOT p.withdrawn AND scans.finished_at IS NOT NULL"
        " AND (SELECT model_id FROM diagnoses WHERE scan_id = scans.id LIMIT 1) = ? ORDER BY scans.id DESC"
    )
    return [
        RecentScan(row["id"], row["patient"] or row["specimen_id"])
        for row in record.rows(sql, limit, model_id)
    ]
