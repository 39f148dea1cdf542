"""Find what a disk did to a record: pages that are gone, and writes that are."""

import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from ramanlive.files import changed_ns
from ramanlive.station.store.audit import digest

MARK_NAME = "record.mark"
ACCEPTED = "record.accept"
WAY_OUT = "restore a backup, or go on with what is left by `ramanlive verify --accept`"
# Their rows spill into pages of bare data, whose loss SQLite cannot see.
_BULKY_TABLES = ("calibrations", "darks", "measurements", "models", "pictures", "setups")


@dataclass(frozen=True)
class Mark:
    """The newest audit entry that was committed, noted beside the record after every commit.

    SQLite drops all that follows a flipped bit in its write-ahead log, and leaves a record that looks whole.
    The `inode` of the record's file tells the original from a copy. Inodes are given again, so a
    service that stops also notes the file's `changed_ns`.
    """

    entry: int
    seal: bytes
    inode: int
    changed_ns: int = 0

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        # A read may meet a write halfway.
        for _ in range(3):
            try:
                text, _, check = (folder / MARK_NAME).read_bytes().strip().rpartition(b" ")
            except FileNotFoundError:
                break
            if check == b"%08x" % zlib.crc32(text) and text:
                entry, seal, *identity = text.decode().split(" ")
                return cls(int(entry), bytes.fromhex(seal), *map(int, identity))
        return None

    def is_of(self, path: Path) -> bool:
        return self.inode == path.stat().st_ino and self.changed_ns in (0, changed_ns(path))

    def write(self, file: BinaryIO) -> None:
        """Not synced: a mark that lags behind the record is harmless."""
        text = f"{self.entry} {self.seal.hex()} {self.inode} {self.changed_ns}".encode()
        file.seek(0)
        file.write((b"%s %08x" % (text, zlib.crc32(text))).ljust(199) + b"\n")


def lost_entries(connection: sqlite3.Connection, mark: Mark | None) -> Iterator[str]:
    """`mark` must have been read before `connection` began to read."""
    seal = "SELECT 1 FROM audit WHERE id = ? AND chain = ?"
    if mark and mark.entry and not connection.execute(seal, (mark.entry, mark.seal)).fetchone():
        newest = connection.execute("SELECT max(id) FROM audit").fetchone()[0] or 0
        yield (
            f"results are lost: the audit log ends at entry {newest}, but {mark.entry} were written"
            if newest < mark.entry
            else f"this is not the record that was written here: audit {mark.entry} differs from {MARK_NAME}"
        )


def broken_pages(connection: sqlite3.Connection, check: str = "quick_check") -> Iterator[str]:
    for (finding,) in connection.execute(f"PRAGMA {check}").fetchall():
        if finding != "ok":
            yield f"the database is damaged: {' '.join(finding.split())[:200]}"


def damaged_rows(connection: sqlite3.Connection, entries: int = -1) -> Iterator[str]:
    """Among the newest `entries` of the audit log, back to where damage was last accepted."""
    rewritten = set()
    newest = "SELECT action, table_name, row_id, row_digest FROM audit ORDER BY id DESC LIMIT ?"
    for action, table, row_id, sealed in connection.execute(newest, (entries,)):
        if action == ACCEPTED:
            return
        if table in _BULKY_TABLES and (table, row_id) not in rewritten:
            if action != "store":
                rewritten.add((table, row_id))
            row = connection.execute(f"SELECT * FROM {table} WHERE id = ?", (row_id,)).fetchone()
            if row and digest(dict(row)) != sealed:
                yield f"{table} {row_id} is damaged"
