"""Copy a record, also beside a running service."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.station.errors import StoreError
from ramanlive.station.store.database import FILE_NAME, Reader, require_space
from ramanlive.station.store.upkeep.damage import WAY_OUT, Mark, broken_pages, damaged_rows, lost_entries

# A signal is acted on between steps.
_PAGES_PER_STEP = 4096


def back_up(reader: Reader, folder: Path, min_free_mb: float = 0) -> None:
    """A checked copy as of one instant, or nothing. Copying the file itself would miss its log."""
    # A write-ahead log that another record left there would be replayed into this one.
    if any(folder.glob(f"{FILE_NAME}*")):
        raise InputError(f"{folder} already holds a record: choose a new folder")
    mark = Mark.read(reader.folder)
    with ExitStack() as undo:
        for made in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
            undo.callback(_remove_if_empty, made)
        with copying(reader, folder, min_free_mb) as copy:
            copy.row_factory = sqlite3.Row
            for finding in chain(broken_pages(copy), lost_entries(copy, mark), damaged_rows(copy)):
                raise StoreError(f"{reader.path} is not whole ({finding}), so no copy was made: {WAY_OUT}")
        undo.pop_all()


@contextmanager
def copying(reader: Reader, folder: Path, min_free_mb: float = 0) -> Iterator[sqlite3.Connection]:
    """The copy gets its name when the block ends."""
    # A copy that filled the station's own disk would stop its scan.
    require_space(folder, reader.size_mb() + min_free_mb)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for left_by_a_kill in folder.glob(f".{FILE_NAME}.*.part*"):
        left_by_a_kill.unlink()
    with replacing(folder / FILE_NAME) as scratch, reader.snapshot() as source:
        scratch.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(scratch)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                source.backup(copy, pages=_PAGES_PER_STEP, progress=lambda *_: None)
                # One file, which opens on a read-only medium. This also marks it as a backup.
                copy.execute("PRAGMA journal_mode = DELETE")
                yield copy
        except sqlite3.Error as error:
            raise StoreError(
                f"cannot copy {reader.path} to {folder} ({error}): run `ramanlive verify`"
            ) from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
