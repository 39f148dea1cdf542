"""What the record already holds of a file: its spectra, and its earlier versions in the watched folder."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ramanlive.station.store.audit import Rows, Writer
from ramanlive.station.store.specimens import IN_FORCE

# A client's arrays and a replayed file are sent anew at will, so they keep no file from being imported.
_NEWEST_COPY = """
    SELECT d.scan_id, k.id, p.specimen_id, json_extract(document, '$.source') AS source,
        p.withdrawn, p.operator
    FROM spectrum_keys k
    JOIN diagnoses d ON d.id = (SELECT min(id) FROM diagnoses WHERE measurement_id = k.id)
    JOIN scans ON scans.id = d.scan_id
    JOIN placements p ON p.id = (SELECT max(id) FROM placements WHERE scan_id = d.scan_id)
    WHERE k.key = ? AND kind != 'classify' AND source != 'replay' ORDER BY p.withdrawn, k.id DESC LIMIT 1
"""


@dataclass(frozen=True, slots=True)
class Copy:
    """Where a spectrum is already stored. `placed_by` made the placement in force, such as a withdrawal."""

    scan_id: int
    measurement_id: int
    specimen_id: int
    source: str
    withdrawn: bool
    placed_by: str


def stored_copies(record: Rows, keys: Iterable[bytes]) -> dict[bytes, Copy]:
    return {key: Copy(*row) for key in keys for row in record.rows(_NEWEST_COPY, key)}


def erased_among(record: Rows, keys: Iterable[bytes]) -> set[bytes]:
    """Of the keys of spectra, or the hashes of files."""
    if not record.rows("SELECT 1 FROM erased_keys LIMIT 1"):
        return set()
    return {key for key in keys if record.rows("SELECT 1 FROM erased_keys WHERE key = ?", key)}


def keys_of_scan(record: Rows, scan_id: int) -> set[bytes]:
    sql = "SELECT key FROM diagnoses JOIN spectrum_keys k ON k.id = measurement_id WHERE scan_id = ?"
    return {key for (key,) in record.rows(sql, scan_id)}


def has_spectra(record: Rows, specimen_id: int) -> bool:
    sql = (
        "SELECT 1 FROM placements p JOIN diagnoses d ON d.scan_id = p.scan_id"
        f" WHERE specimen_id = ? AND NOT withdrawn AND {IN_FORCE} LIMIT 1"
    )
    return bool(record.rows(sql, specimen_id))


def newest_version(record: Rows, name: str) -> sqlite3.Row | None:
    return record.first("SELECT * FROM watched_files WHERE name = ? ORDER BY id DESC LIMIT 1", name)


def files_of_specimen(record: Rows, specimen_id: int) -> list[str]:
    sql = (
        "SELECT DISTINCT name FROM placements p JOIN watched_files w ON w.scan_id = p.scan_id"
        " WHERE specimen_id = ?"
    )
    return [name for (name,) in record.rows(sql, specimen_id)]


def was_emptied(record: Rows, subfolder: str, holds: Callable[[str], bool]) -> bool:
    """Whether files were taken from it without a fault, and none of them is still there."""
    # "0" is the character after "/".
    sql = (
        "SELECT DISTINCT name FROM watched_files JOIN scans ON scans.id = scan_id"
        " WHERE name > ?1 || '/' AND name < ?1 || '0' AND error IS NULL LIMIT ?2"
    )
    # The first one usually tells, so a full subfolder costs no more than an empty one.
    for limit in (1, -1):
        taken = record.rows(sql, subfolder, limit)
        if not taken or any(holds(name) for (name,) in taken):
            return False
    return True


def scans_of_growing_file(record: Rows, name: str) -> list[int]:
    """Since the file was last written from its start."""
    start = "SELECT max(id) FROM watched_files WHERE name = ?1 AND NOT continues"
    sql = f"SELECT scan_id FROM watched_files WHERE name = ?1 AND id >= coalesce(({start}), 0)"
    return [scan_id for (scan_id,) in record.rows(sql, name)]


def note_version(
    writer: Writer,
    scan_ids: list[int],
    name: str,
    sha256: bytes,
    size: int | None,
    *,
    continues: bool = False,
) -> None:
    """A row for each scan that the version gave. All but the first continue it."""
    for number, scan_id in enumerate(scan_ids):
        goes_on = int(continues or number > 0)
        writer.insert(
            "watched_files", scan_id=scan_id, name=name, sha256=sha256, size=size, continues=goes_on
        )
