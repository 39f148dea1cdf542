"""Compare the rows with the audit log that sealed them."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from ramanlive.station.store.audit import ERASED, digest, entries_written
from ramanlive.station.store.schema import MIGRATIONS, UNSEALED

# Format 1 kept what a client sent to /v1/classify without a scan. The upgrade gives it one, with this action.
ADOPTED = "scan.adopt"
_NOT_ENDED = {"finished_at": None, "error": None, "result": None}


def broken_seals(connection: sqlite3.Connection) -> Iterator[str]:
    """Name each log entry and row that was altered, removed or added behind the log's back."""
    expected = _tables_of_format(connection.execute("PRAGMA user_version").fetchone()[0])
    present = _tables(connection)
    yield from (f"the table {table} was removed" for table in sorted(expected - present))
    tables = (expected & present) - UNSEALED - {"audit"}
    events = (
        "SELECT table_name, row_id, row_digest FROM audit WHERE action != 'store' AND action = ? ORDER BY id"
    )
    erased = {(table, row_id): left for table, row_id, left in connection.execute(events, (ERASED,))}
    adopters = {row_id for _, row_id, _ in connection.execute(events, (ADOPTED,))}
    sealed_count: Counter[str] = Counter()
    scan_digests: dict[int, list[bytes]] = {}

    def check(table: str, row_id: int, digests: list[bytes]) -> Iterator[str]:
        found = connection.execute(f"SELECT * FROM {table} WHERE id = ?", (row_id,)).fetchone()
        if found is None:
            yield f"{table} {row_id} was removed"
            return
        sealed_count[table] += 1
        row = dict(found)
        if table == "diagnoses" and row["scan_id"] in adopters and (table, row_id) not in erased:
            row["scan_id"] = None if _was_adopted(connection, row) else row["scan_id"]
        if not _matches(row, digests):
            yield f"{table} {row_id} was altered"

    previous, previous_id = b"", 0
    for entry in map(dict, connection.execute("SELECT * FROM audit ORDER BY id")):
        table, left = entry["table_name"], erased.get(("audit", entry["id"]))
        is_whole = left is not None and digest(entry, previous) == left
        chain = entry.pop("chain")
        # Ids skip ahead after a restore, so only a broken link shows that entries are gone.
        if not is_whole and digest(entry, previous) != chain:
            is_next = entry["id"] == previous_id + 1
            yield f"audit {entry['id']} was altered" if is_next else _removed(previous_id, entry["id"] - 1)
        previous, previous_id = chain if isinstance(chain, bytes) else b"", entry["id"]
        if table in tables and (table, entry["row_id"]) not in erased:
            if table == "scans":
                scan_digests.setdefault(entry["row_id"], []).append(entry["row_digest"])
            else:
                yield from check(table, entry["row_id"], [entry["row_digest"]])
    if (written := entries_written(connection)) > previous_id:
        yield _removed(previous_id, written)
    for scan_id, digests in scan_digests.items():
        yield from check("scans", scan_id, digests)
    for (table, row_id), left in erased.items():
        if table in tables and left is not None:
            yield from check(table, row_id, [left])
    for table in sorted(tables):
        if connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] != sealed_count[table]:
            sealed = "SELECT row_id FROM audit WHERE table_name = ?1"
            kept = f"{sealed} EXCEPT {sealed} AND row_digest IS NULL"
            unsealed = f"SELECT id FROM {table} EXCEPT SELECT * FROM ({kept})"
            for (row_id,) in connection.execute(unsealed, (table,)):
                yield f"{table} {row_id} is not in the audit log"


def _removed(after: int, last: int) -> str:
    return f"audit {after + 1} to {last} were removed"


def _was_adopted(connection: sqlite3.Connection, diagnosis: dict[str, Any]) -> bool:
    """The scan's own sealed row says which diagnoses it took."""
    sql = (
        "SELECT 1 FROM scans WHERE id = :scan_id AND sample IS :sample"
        " AND :id BETWEEN json_extract(request, '$.first_id') AND json_extract(request, '$.last_id')"
    )
    return connection.execute(sql, diagnosis).fetchone() is not None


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
        for script in MIGRATIONS[:version]:
            blank.executescript(script)
        return _tables(blank)
