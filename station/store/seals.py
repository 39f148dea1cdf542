"""Check the audit log against itself, and against the rows that it seals."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from ramanlive.station.store.chain import digest, entries_written
from ramanlive.station.store.schema import MIGRATIONS

_NOT_ENDED = {"finished_at": None, "error": None, "result": None}


def broken_seals(connection: sqlite3.Connection) -> Iterator[str]:
    """Name each log entry and row that was altered, removed or added behind the log's back."""
    expected = _tables_of_format(connection.execute("PRAGMA user_version").fetchone()[0])
    tables = expected & _tables(connection)
    yield from (f"the table {table} was removed" for table in sorted(expected - tables))
    sealed_count: Counter[str] = Counter()
    scan_digests: dict[int, list[bytes]] = {}

    def check(table: str, row_id: int, digests: list[bytes]) -> Iterator[str]:
        row = connection.execute(f"SELECT * FROM {table} WHERE id = ?", (row_id,)).fetchone()
        if row is None:
            yield f"{table} {row_id} was removed"
            return
        sealed_count[table] += 1
        if not _matches(dict(row), digests):
            yield f"{table} {row_id} was altered"

    previous, previous_id = b"", 0
    for entry in map(dict, connection.execute("SELECT * FROM audit ORDER BY id")):
        chain, table = entry.pop("chain"), entry["table_name"]
        if entry["id"] != previous_id + 1:
            yield f"audit {previous_id + 1} to {entry['id'] - 1} were removed"
        elif digest(entry, previous) != chain:
            yield f"audit {entry['id']} was altered"
        previous, previous_id = chain if isinstance(chain, bytes) else b"", entry["id"]
        if table == "scans" and table in tables:
            scan_digests.setdefault(entry["row_id"], []).append(entry["row_digest"])
        elif table in tables:
            yield from check(table, entry["row_id"], [entry["row_digest"]])
    if (written := entries_written(connection)) > previous_id:
        yield f"audit {previous_id + 1} to {written} were removed"
    for scan_id, digests in scan_digests.items():
        yield from check("scans", scan_id, digests)
    for table in sorted(tables - {"audit"}):
        if connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] != sealed_count[table]:
            unsealed = f"SELECT id FROM {table} EXCEPT SELECT row_id FROM audit WHERE table_name = ?"
            for (row_id,) in connection.execute(unsealed, (table,)):
                yield f"{table} {row_id} is not in the audit log"


def _matches(row: dict[str, Any], digests: list[bytes]) -> bool:
    """A scan is sealed again when it ends. Its first seal shows an edit that was made in between."""
    if digest(row) != digests[-1]:
        return False
    return len(digests) == 1 or any(
        digest(row | _NOT_ENDED | {"state": state}) == digests[0] for state in ("queued", "running")
    )


def _tables(connection: sqlite3.Connection) -> set[str]:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return {name for (name,) in connection.execute(listing)}


def _tables_of_format(version: int) -> set[str]:
    with closing(sqlite3.connect(":memory:")) as blank:
        # Version 0 is an empty file or a cleared header: a record has at least the tables of format 1.
        for script in MIGRATIONS[: max(version, 1)]:
            blank.executescript(script)
        return _tables(blank)
