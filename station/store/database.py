"""Open, read and write the SQLite file."""

import os
import queue
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from ramanlive.files import changed_ns, replacing
from ramanlive.station.errors import NotReady, StoreError
from ramanlive.station.store.audit import Rows, Writer
from ramanlive.station.store.schema import APPLICATION_ID, MIGRATIONS
from ramanlive.station.store.upkeep import damage
from ramanlive.station.store.upkeep.damage import MARK_NAME, WAY_OUT, Mark
from ramanlive.station.tokens import STATION

FILE_NAME = "record.sqlite"
ENTRIES_CHECKED_AT_START = 5000
# The check of a large record's pages goes on beside the service after this long.
PAGE_CHECK_WAIT_S = 2.0
# More than a station can write, so the age of a record bounds its ids.
MAX_IDS_PER_S = 100_000
# A client may wait for an id that is yet to come.
MAX_CURSOR_LEAD = 10_000
# Without locks, and with the log's index in memory. No service runs, or its index would be there.
_UNSHARED = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"
# As Linux and macOS name them. Windows marks its network drives "remote".
_NETWORK_FILE_SYSTEMS = {"afpfs", "cifs", "fuse.sshfs", "nfs", "nfs4", "smb3", "smbfs", "webdav"}


class Reader(Rows):
    """Reads beside a running service, from any thread, and sees only what is committed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        self._idle: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        if not self.path.is_file():
            lost = f", though it once did: {WAY_OUT}" if Mark.read(folder) else ": check the data folder"
            raise StoreError(f"{folder} holds no ramanlive record{lost}")
        with closing(_connect(self.path, _reading_mode(self.path))) as connection:
            self.version = _version(connection, self.path)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = _connect(self.path, _reading_mode(self.path))
            connection.execute("PRAGMA query_only = ON")
        try:
            yield connection
        except sqlite3.DatabaseError as error:
            raise StoreError(f"cannot read {self.path} ({error}): run `ramanlive verify`") from error
        finally:
            self._idle.put(connection)

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """A connection that sees the record as it is now, until the block ends."""
        with self.connection() as connection:
            connection.execute("BEGIN")
            try:
                connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
                yield connection
            finally:
                connection.rollback()

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self.connection() as connection:
            return connection.execute(sql, values).fetchall()

    def chosen(self, slot: str, *, other_than: int = 0, by: str | None = None) -> int | None:
        """The id last chosen for `slot`, such as "model"."""
        sql = (
            "SELECT chosen_id FROM choices WHERE slot = ? AND chosen_id IS NOT ?"
            " AND operator = coalesce(?, operator) ORDER BY id DESC LIMIT 1"
        )
        return self.number(sql, slot, other_than, by)

    def size_mb(self) -> float:
        return float(
            self.rows("SELECT page_count * page_size / 1e6 FROM pragma_page_count, pragma_page_size")[0][0]
        )

    def last_id(self, table: str) -> int:
        """No id up to this one will be given again."""
        floors = "SELECT floor FROM id_floors WHERE name IN (?, '*')"
        return (
            self.rows(f"SELECT max(id) FROM (SELECT max(id) AS id FROM {table} UNION {floors})", table)[0][0]
            or 0
        )

    def check_cursor(self, table: str, after: int) -> None:
        """Ids skip ahead by the clock at a restore. If that was behind, a cursor may be further on."""
        is_restored = self.rows("SELECT 1 FROM id_floors WHERE name = '*'")
        if is_restored and after > (last := self.last_id(table)) + MAX_CURSOR_LEAD:
            raise NotReady(
                f"no id near {after} was given since the record was restored: the newest is {last}. "
                "Poll again from the last id that still names what you saw"
            )

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


class Store(Reader):
    """The one writer of a data folder. One that has lost results is refused, without `accept`."""

    def __init__(self, folder: Path, min_free_mb: float = 0, *, accept: bool = False) -> None:
        self._min_free_mb = min_free_mb
        self._write_lock = threading.Lock()
        self._fault: str | None = None
        self._mark: Mark | None = None
        self._files: dict[Path, os.stat_result] = {}
        # The file never gets smaller, but by a rebuild: None until that has reached it.
        self._size: int | None = 0
        self.verdicts_due = threading.Event()
        with ExitStack() as opened:
            opened.callback(lock_folder(folder).release)
            mark, path = Mark.read(folder), folder / FILE_NAME
            is_new = not (mark or any(folder.glob(f"{FILE_NAME}*")))
            if is_new or (accept and not (path.exists() and path.stat().st_size)):
                _create(path)
            super().__init__(folder)
            # Only a backup is without a write-ahead log. It is older than the mark, and meant to be.
            is_backup = self.rows("PRAGMA journal_mode")[0][0] != "wal" and not is_new
            with ExitStack() as reading:
                reading.callback(super().close)
                # Before the file is opened for writing, which would discard a damaged write-ahead log.
                if not accept:
                    self._check_newest(None if is_backup else mark)
                stop_checking = self._check_pages()
            opened.callback(self._note_closed)
            self._writing = opened.enter_context(closing(_connect(path)))
            opened.callback(super().close)
            opened.callback(stop_checking)
            self._files[path] = path.stat()
            is_copy = self.version > 1 and not is_new and not (mark and mark.is_of(path))
            self._prepare()
            (folder / MARK_NAME).touch(mode=0o600)
            self._mark_file = opened.enter_context((folder / MARK_NAME).open("r+b", buffering=0))
            with self.transaction(STATION) as writer:
                if is_backup or is_copy or accept:
                    detail = {"last_entry": writer.head[0], "last_entry_written": mark and mark.entry}
                    writer.raise_floor("*", _first_unused_id(writer, mark))
                    writer.log(damage.ACCEPTED if accept else "record.restore", detail)
            with self._writes():
                self._writing.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM id_floors")
                self._files[_log_of(path)] = _log_of(path).stat()
            self._opened = opened.pop_all()

    @contextmanager
    def transaction(self, operator: str) -> Iterator[Writer]:
        """On the disk when the block ends, or not at all."""
        with self._writes():
            with self._writing:
                self._writing.execute("BEGIN IMMEDIATE")
                yield (writer := Writer(self._writing, operator))
            self._require_in_place()
            self._mark = Mark(*writer.head, self._files[self.path].st_ino)
            self._mark.write(self._mark_file)
        if writer.verdicts_due:
            self.verdicts_due.set()

    def rebuild(self) -> None:
        """Write the file afresh and empty its log, so that no trace of a deleted row stays in either."""
        with self._writes():
            self._size = None
            self._writing.execute("VACUUM")
            if self._writing.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise NotReady("another program, such as a backup or a training, is reading the record")
            self._size = 0

    def require_space(self, extra_mb: float = 0) -> None:
        """Raise unless the record can take more."""
        self._require_in_place()
        require_space(self.folder, self._min_free_mb + extra_mb)

    def close(self) -> None:
        with self._write_lock:
            self._opened.close()

    def _note_closed(self) -> None:
        with suppress(OSError):
            if self._mark and self._mark.is_of(self.path):
                with (self.folder / MARK_NAME).open("r+b", buffering=0) as mark_file:
                    replace(self._mark, changed_ns=changed_ns(self.path)).write(mark_file)

    def _prepare(self) -> None:
        with self._writes():
            self._writing.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
                "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864"
            )
        if self.version < len(MIGRATIONS):
            from ramanlive.station.store.upkeep.upgrade import upgrade

            upgrade(self, self._writing)

    @contextmanager
    def _writes(self) -> Iterator[None]:
        try:
            with self._write_lock:
                size = self._require_in_place()
                if size < (self._size or 0):
                    self._fault = f"{self.path} was overwritten while the service ran: restart the service"
                    self._require_in_place()
                self._size = None if self._size is None else size
                yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreError(f"cannot write the record in {self.folder}: {error}") from error

    def _require_in_place(self) -> int:
        """SQLite goes on writing to a file that was deleted, where nobody will find it. Gives its size."""
        if self._fault:
            raise StoreError(self._fault)
        with suppress(OSError):
            found = {path: path.stat() for path in self._files}
            if all(map(os.path.samestat, found.values(), self._files.values())):
                return found[self.path].st_size
        raise StoreError(
            f"{self.path} was deleted, moved or replaced while the service ran, so nothing can be stored: "
            "put it back, or restart the service"
        )

    def _check_newest(self, mark: Mark | None) -> None:
        with self.snapshot() as record:
            findings = (
                damage.lost_entries(record, mark),
                damage.damaged_rows(record, ENTRIES_CHECKED_AT_START),
            )
            for finding in chain(*findings):
                raise StoreError(f"{self.path} is not whole ({finding}): {WAY_OUT}")

    def _check_pages(self) -> Callable[[], None]:
        """Gives the function that ends the check, which may still be running."""
        connection = _connect(self.path, _reading_mode(self.path))

        def check() -> None:
            try:
                finding = next(damage.broken_pages(connection), None)
            except sqlite3.DatabaseError as error:
                finding = None if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT else str(error)
            if finding:
                self._fault = f"{self.path} is not whole ({finding}): restore a backup"

        def stop() -> None:
            connection.interrupt()
            thread.join()
            connection.close()

        (thread := threading.Thread(target=check, name="page check", daemon=True)).start()
        # A backup, and a record that is to be upgraded, are about to be locked for writing.
        is_shared = self.version == len(MIGRATIONS) and self.rows("PRAGMA journal_mode")[0][0] == "wal"
        thread.join(PAGE_CHECK_WAIT_S if is_shared else None)
        if self._fault:
            stop()
            raise StoreError(self._fault)
        return stop


def _create(path: Path) -> None:
    """Whole or not at all, so that an empty file is always damage."""
    with replacing(path) as scratch:
        scratch.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(scratch)) as connection:
                connection.executescript(
                    f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {';'.join(MIGRATIONS)};"
                    f"PRAGMA user_version = {len(MIGRATIONS)}; PRAGMA application_id = {APPLICATION_ID}"
                )
        except sqlite3.Error as error:
            raise StoreError(f"cannot make a record in {path.parent}: {error}") from error
        _log_of(path).unlink(missing_ok=True)


def _first_unused_id(writer: Writer, mark: Mark | None) -> int:
    """Beyond all that any copy of the record can have given: it follows from the record's age."""
    # Every id has an audit entry that is at least as high.
    known = max(writer.next_id("audit"), mark.entry if mark else 0)
    for (first_at,) in writer.rows("SELECT at FROM audit ORDER BY id LIMIT 1"):
        age_s = (datetime.now(UTC) - datetime.fromisoformat(first_at)).total_seconds()
        if age_s * MAX_IDS_PER_S > known:
            return int(age_s * MAX_IDS_PER_S)
    return known + 10**9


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


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _reading_mode(path: Path) -> str:
    """Reading changes no data, and works on a read-only disk, where SQLite can make no helper files."""
    is_writable = os.access(path.parent, os.W_OK) and os.access(path, os.W_OK)
    if not _log_of(path).exists():
        # Only a writer takes those files away again.
        return "mode=rw" if is_writable else "immutable=1"
    return "mode=ro" if is_writable or path.with_name(f"{path.name}-shm").exists() else _UNSHARED


def _connect(path: Path, mode: str = "mode=rw") -> sqlite3.Connection:
    # `Path.as_uri` makes a network share's server the host, which SQLite refuses.
    absolute = path.absolute().as_posix()
    uri = f"file://{'' if absolute.startswith('/') else '/'}{quote(os.fsencode(absolute), safe='/:')}?{mode}"
    try:
        connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False, timeout=10)
        if mode == _UNSHARED:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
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
    if not tables:
        raise StoreError(f"{path} is empty, so its record is lost: {WAY_OUT}")
    if owner != APPLICATION_ID or not version:
        raise StoreError(f"{path} is not a ramanlive record")
    if version > len(MIGRATIONS):
        raise StoreError(f"{path} has format {version}, newer than this release reads: upgrade ramanlive")
    return int(version)
