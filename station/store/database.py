"""Open, migrate, copy and write the SQLite file."""

import queue
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from math import ceil
from pathlib import Path
from typing import Any

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from ramanlive.files import replacing
from ramanlive.station.errors import NotFound, StoreError
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.schema import APPLICATION_ID, MIGRATIONS

FILE_NAME = "record.sqlite"
# As Linux and macOS name them. Windows marks its network drives "remote".
_NETWORK_FILE_SYSTEMS = {"afpfs", "cifs", "fuse.sshfs", "nfs", "nfs4", "smb3", "smbfs", "webdav"}


class Reader:
    """Reads beside a running service, from any thread, and sees only what is committed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        self._idle: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        if not self.path.is_file():
            raise StoreError(f"{folder} holds no ramanlive record: check the data folder")
        with closing(_connect(self.path)) as connection:
            self.version = _version(connection, self.path)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = _connect(self.path)
            connection.execute("PRAGMA query_only = ON")
        try:
            yield connection
        except sqlite3.DatabaseError as error:
            raise StoreError(f"cannot read {self.path} ({error}): run `ramanlive verify`") from error
        finally:
            self._idle.put(connection)

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self.connection() as connection:
            return connection.execute(sql, values).fetchall()

    def row(self, table: str, row_id: int, columns: str = "*") -> sqlite3.Row:
        for row in self.rows(f"SELECT {columns} FROM {table} WHERE id = ?", row_id):
            return row
        raise NotFound(f"id {row_id} is not among the {table}")

    def chosen(self, slot: str) -> int | None:
        """The id last chosen for `slot`, such as "model"."""
        rows = self.rows("SELECT chosen_id FROM choices WHERE slot = ? ORDER BY id DESC LIMIT 1", slot)
        return rows[0][0] if rows else None

    def copy_to(self, folder: Path, min_free_mb: float = 0) -> None:
        """A whole copy as of one instant. Copying the file itself would miss the write-ahead log."""
        size = "SELECT page_count * page_size / 1e6 FROM pragma_page_count, pragma_page_size"
        # A copy that filled the station's own disk would stop its scan.
        require_space(folder, self.rows(size)[0][0] + min_free_mb)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder / FILE_NAME) as scratch, self.connection() as source:
            scratch.touch(mode=0o600)
            try:
                with closing(sqlite3.connect(scratch)) as copy:
                    source.backup(copy)
                    # One file, which also opens on a read-only medium.
                    copy.execute("PRAGMA journal_mode = DELETE")
            except sqlite3.Error as error:
                raise StoreError(f"cannot copy the record to {folder}: {error}") from error

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


class Store(Reader):
    """The one writer of a data folder."""

    def __init__(self, folder: Path, min_free_mb: float = 0) -> None:
        self._min_free_mb = min_free_mb
        self._write_lock = threading.Lock()
        with ExitStack() as opened:
            opened.callback(lock_folder(folder).release)
            if not (folder / FILE_NAME).exists():
                (folder / FILE_NAME).touch(mode=0o600)
            super().__init__(folder)
            self._writing = opened.enter_context(closing(_connect(self.path)))
            opened.callback(super().close)
            with self._writes():
                self._writing.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                    "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864"
                )
            self._migrate()
            self._opened = opened.pop_all()

    def _migrate(self) -> None:
        if 0 < self.version < len(MIGRATIONS):
            self.copy_to(self.folder / f"backup-format-{self.version}")
        for version, script in enumerate(MIGRATIONS[self.version :], self.version + 1):
            try:
                self._writing.executescript(
                    f"BEGIN; {script}; PRAGMA user_version = {version};"
                    f"PRAGMA application_id = {APPLICATION_ID}; COMMIT"
                )
            except sqlite3.Error as error:
                raise StoreError(f"cannot bring {self.path} to format {version}: {error}") from error
            self.version = version

    @contextmanager
    def transaction(self, operator: str) -> Iterator[Writer]:
        """On the disk when the block ends, or not at all."""
        with self._writes(), self._writing:
            self._writing.execute("BEGIN IMMEDIATE")
            yield Writer(self._writing, operator)

    @contextmanager
    def _writes(self) -> Iterator[None]:
        try:
            with self._write_lock:
                yield
        except sqlite3.DatabaseError as error:
            raise StoreError(f"cannot write the record in {self.folder}: {error}") from error

    def require_space(self) -> None:
        require_space(self.folder, self._min_free_mb)

    def close(self) -> None:
        with self._write_lock:
            self._opened.close()


def lock_folder(folder: Path) -> BaseFileLock:
    """Held until it is released, or its process dies."""
    if _is_on_network(folder):
        raise StoreError(
            f"{folder} is on a network drive, where a record can be corrupted: give a local --data-dir"
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / "service.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise StoreError(f"another ramanlive service is using {folder}: stop it, or use --data-dir") from None
    return lock


def require_space(folder: Path, megabytes: float) -> None:
    """`folder` need not exist yet."""
    existing = folder if folder.exists() else next(filter(Path.exists, folder.absolute().parents), folder)
    free_mb = shutil.disk_usage(existing).free / 1e6
    if free_mb < megabytes:
        raise StoreError(
            f"the disk of {folder} is full ({int(free_mb)} MB left, {ceil(megabytes)} needed): free space"
        )


def _is_on_network(folder: Path) -> bool:
    """SQLite's write-ahead log needs the locks and shared memory of a local disk."""
    folder = folder.resolve()
    mounts = {Path(mount.mountpoint): mount for mount in psutil.disk_partitions(all=True)}
    for place in (folder, *folder.parents):
        if mount := mounts.get(place):
            return mount.fstype in _NETWORK_FILE_SYSTEMS or "remote" in mount.opts.split(",")
    return folder.drive.startswith("\\\\")


def _connect(path: Path) -> sqlite3.Connection:
    try:
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=10)
    except sqlite3.Error as error:
        raise StoreError(f"cannot open {path}: {error}") from error
    connection.row_factory = sqlite3.Row
    return connection


def _version(connection: sqlite3.Connection, path: Path) -> int:
    try:
        owner, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        is_damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        remedy = "restore a backup" if is_damaged else "check its folder's permissions and free space"
        raise StoreError(f"cannot read {path} ({error}): {remedy}") from error
    if tables and owner != APPLICATION_ID:
        raise StoreError(f"{path} is not a ramanlive record")
    if version > len(MIGRATIONS):
        raise StoreError(f"{path} has format {version}, newer than this release reads: upgrade ramanlive")
    return int(version)
