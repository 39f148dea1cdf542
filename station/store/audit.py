"""The audit log: each entry seals one row, and the entry before it."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import orjson

from ramanlive.station.store.schema import MIGRATIONS

# Bulk rows are sealed under this action, which listings of the log leave out.
ROUTINE = "store"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def digest(row: Mapping[str, Any], previous: bytes = b"") -> bytes:
    """Empty columns are left out, so a migration can add one without breaking old seals."""
    sha = hashlib.sha256(previous)
    for name, value in sorted(row.items()):
        if value is None:
            continue
        if isinstance(value, bytes):
            sha.update(f"{name}:b{len(value)}:".encode())
            sha.update(value)
        elif isinstance(value, str):
            sha.update(f"{name}:s{len(value)}:{value}".encode(errors="surrogateescape"))
        else:
            sha.update(f"{name}:n{value};".encode())
    return sha.digest()


class Writer:
    """One transaction. Every change goes through here, so none escapes the log."""

    def __init__(self, connection: sqlite3.Connection, operator: str) -> None:
        self.connection = connection
        self.operator = operator
        self.at = now()
        last = connection.execute("SELECT chain FROM audit ORDER BY id DESC LIMIT 1").fetchone()
        self._chain: bytes = last[0] if last else b""
        self._last_ids: dict[str, int] = {"audit": entries_written(connection)}

    def next_id(self, table: str) -> int:
        if table not in self._last_ids:
            self._last_ids[table] = self.connection.execute(f"SELECT max(id) FROM {table}").fetchone()[0] or 0
        return self._last_ids[table] + 1

    def insert(self, table: str, action: str = ROUTINE, detail: object = None, **row: Any) -> int:
        row_id = self._append(table, row)
        self.log(action, detail, table_name=table, row_id=row_id, row_digest=digest(row))
        return row_id

    def insert_signed(self, table: str, action: str, detail: object = None, **row: Any) -> int:
        """For tables that say who made each row, and when."""
        return self.insert(table, action, detail, at=self.at, operator=self.operator, **row)

    def update_scan(self, scan_id: int, action: str, **changes: Any) -> None:
        """Scans are the only rows that change: once, when they end."""
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self.connection.execute(f"UPDATE scans SET {assignments} WHERE id = ?", (*changes.values(), scan_id))
        row = self.connection.execute("SELECT * FROM scans WHERE id = ?", (scan_id,)).fetchone()
        self.log(action, table_name="scans", row_id=scan_id, row_digest=digest(dict(row)))

    def log(self, action: str, detail: object = None, **sealed: Any) -> None:
        entry = {"id": self.next_id("audit"), "at": self.at, "operator": self.operator, "action": action}
        entry |= sealed | {"detail": None if detail is None else to_json(detail)}
        entry["chain"] = self._chain = digest(entry, self._chain)
        self._append("audit", entry)

    def _append(self, table: str, row: dict[str, Any]) -> int:
        row["id"] = self._last_ids[table] = row_id = self.next_id(table)
        marks = ",".join("?" * len(row))
        self.connection.execute(
            f"INSERT INTO {table} ({','.join(row)}) VALUES ({marks})", tuple(row.values())
        )
        return row_id


def entries_written(connection: sqlite3.Connection) -> int:
    """SQLite's own counter, which outlives the removal of the newest entries."""
    row = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'audit'").fetchone()
    return int(row[0]) if row else 0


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
