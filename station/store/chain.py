"""The audit log: each entry seals one row, and the entry before it."""

import hashlib
import sqlite3
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import orjson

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
