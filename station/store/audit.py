"""The audit log: each entry seals one row, and the entry before it."""

import hashlib
import secrets
import sqlite3
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import orjson

from ramanlive.station.errors import NotFound
from ramanlive.station.store.schema import SALTED

# Bulk rows are sealed under this action, which listings of the log leave out.
ROUTINE = "store"
# Seals what an erasure left of a row, in place of the row's earlier seals. Listings leave it out too.
ERASED = "erase"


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


class Rows:
    """A `Reader`, or a `Writer`, which also sees its own transaction."""

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        raise NotImplementedError

    def first(self, sql: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def number(self, sql: str, *values: Any) -> int | None:
        return next((row[0] for row in self.rows(sql, *values)), None)

    def row(self, table: str, row_id: int, columns: str = "*", *, query: str | None = None) -> sqlite3.Row:
        """`query` takes the place of a plain SELECT of the columns."""
        if row := self.first(f"{query or f'SELECT {columns} FROM {table}'} WHERE {table}.id = ?", row_id):
            return row
        raise NotFound(f"id {row_id} is not among the {table}")


class Writer(Rows):
    """One transaction. Every change goes through here, so none escapes the log.

    An entry cannot be erased without breaking the chain, so its `detail` must name no patient or sample.
    """

    def __init__(self, connection: sqlite3.Connection, operator: str) -> None:
        self.connection = connection
        self.operator = operator
        self.at = now()
        self.verdicts_due = False
        last = connection.execute("SELECT id, chain FROM audit ORDER BY id DESC LIMIT 1").fetchone()
        self.head: tuple[int, bytes] = tuple(last) if last else (0, b"")
        self._floors = dict(connection.execute("SELECT name, floor FROM id_floors").fetchall())
        self._last_ids: dict[str, int] = {"audit": max(entries_written(connection), self._floors.get("*", 0))}

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self.connection.execute(sql, values).fetchall()

    def next_id(self, table: str) -> int:
        if table not in self._last_ids:
            highest = self.connection.execute(f"SELECT max(id) FROM {table}").fetchone()[0] or 0
            self._last_ids[table] = max(highest, self._floors.get(table, 0), self._floors.get("*", 0))
        return self._last_ids[table] + 1

    def raise_floor(self, table: str, floor: int) -> None:
        """New rows of `table`, or of all with "*", get ids above `floor`."""
        self._floors[table] = floor = max(floor, self._floors.get(table, 0))
        self.connection.execute("REPLACE INTO id_floors VALUES (?, ?)", (table, floor))
        if table == "*":
            self._last_ids = {name: max(last, floor) for name, last in self._last_ids.items()}

    def insert(self, table: str, action: str = ROUTINE, detail: object = None, **row: Any) -> int:
        if table in SALTED:
            row["salt"] = secrets.token_bytes(12)
        row_id = self._append(table, row)
        self.log(action, detail, table_name=table, row_id=row_id, row_digest=digest(row))
        return row_id

    def insert_signed(self, table: str, action: str, detail: object = None, **row: Any) -> int:
        """For tables that say who made each row, and when."""
        return self.insert(table, action, detail, at=self.at, operator=self.operator, **row)

    def update(self, table: str, row_id: int, action: str, **changes: Any) -> None:
        """A row changes only when its scan ends, or by an erasure."""
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self.connection.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", (*changes.values(), row_id))
        row, previous = dict(self.rows(f"SELECT * FROM {table} WHERE id = ?", row_id)[0]), b""
        if table == "audit":
            earlier = self.rows("SELECT chain FROM audit WHERE id < ? ORDER BY id DESC LIMIT 1", row_id)
            previous = earlier[0][0] if earlier else b""
        self.log(action, table_name=table, row_id=row_id, row_digest=digest(row, previous))

    def log(self, action: str, detail: object = None, **sealed: Any) -> None:
        entry = {"id": self.next_id("audit"), "at": self.at, "operator": self.operator, "action": action}
        entry |= sealed | {"detail": None if detail is None else to_json(detail)}
        entry["chain"] = chain = digest(entry, self.head[1])
        self.head = self._append("audit", entry), chain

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
