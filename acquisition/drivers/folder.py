"""`folder:DIR`: each file that other software saves into a folder, once it is fully written."""

import hashlib
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from ramanlive.acquisition.interfaces import Arrival, DeviceInfo
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError, InputError
from ramanlive.formats import NOT_SPECTRA, DataOptions, is_companion, read_chunks

# In units of settle_s: how long to wait for a file that looks unfinished, or that a program holds open.
_PATIENCE_UNFINISHED = 3
_PATIENCE_HELD = 30
# The folder is polled, since network shares announce no changes. A large one is polled less often.
_REST_PER_LISTING_S = 20
_MIN_REST_S = 0.2
# A file's bytes are kept while it settles, in case it is saved over. Not those of an old one.
_MAX_KEPT_FILE_BYTES, _MAX_KEPT_BYTES = 2**24, 2**28
_OLD_S = 60
_COLUMN_OPTIONS = ("names", "target", "group", "specimen")

# Modification time in ns, and size.
Stamp = tuple[int, int]
IsKnown = Callable[[str, bytes], bool]


@dataclass
class _SeenFile:
    """One version of a file. `earlier` is the version before, if that was never handed over."""

    stamp: Stamp
    unchanged_since: float
    is_new: bool
    patience: int = 1
    done: bool = False
    content: bytes | None = None
    earlier: bytes | None = None


class Folder:
    def __init__(
        self, path: Path, *, pattern: str = "*", settle_s: float = 2.0, options: DataOptions | None = None
    ) -> None:
        self._path = path
        self._pattern = pattern
        self._settle_s = settle_s
        self._options = options or DataOptions()
        self._files: dict[str, _SeenFile] = {}

    def connect(self) -> DeviceInfo:
        self._list()
        return DeviceInfo(model="Folder", serial=_storable(str(self._path)))

    def arrivals(self, is_known: IsKnown, cancel: threading.Event) -> Iterator[Arrival]:
        files: dict[str, _SeenFile] | None = None
        while not cancel.is_set():
            started = time.monotonic()
            stamps = self._list()
            now = time.monotonic()
            files, lost = self._compare(files, stamps, now)
            self._files = files
            waiting = sorted((seen.stamp[0], name) for name, seen in files.items() if not seen.done)
            self._keep_contents({name: files[name] for _, name in waiting})
            yield from (arrival for arrival in lost if not is_known(arrival.name, arrival.sha256))
            for _, name in waiting:
                if not cancel.is_set():
                    yield from self._examine(name, files[name], now, is_known)
            cancel.wait(max(min(_MIN_REST_S, self._settle_s / 2), _REST_PER_LISTING_S * (now - started)))

    def holds(self, name: str) -> bool:
        return name in self._files

    def unread(self, name: str) -> bytes | None:
        seen, path = self._files.get(name), self._path / name
        with suppress(OSError):
            if not (seen and seen.done and seen.stamp == _stamp(path)):
                return path.read_bytes()
        return None

    def close(self) -> None:
        pass

    def _compare(
        self, before: dict[str, _SeenFile] | None, stamps: dict[str, Stamp], now: float
    ) -> tuple[dict[str, _SeenFile], list[Arrival]]:
        """The files as they are now, and reports of what went before it could be read."""
        files, lost = {}, []
        for name, stamp in stamps.items():
            old = before.get(name) if before else None
            if old and old.stamp == stamp:
                files[name] = old
                continue
            files[name] = _SeenFile(stamp, now, before is not None or time.time() - stamp[0] / 1e9 < _OLD_S)
            if old and not old.done and not self._why_skipped(name):
                files[name].earlier = old.earlier or old.content
                if old.content is None and stamp[1] < old.stamp[1]:
                    lost.append(_report(name, old.stamp, "was saved over before it could be read"))
        gone = [(name, seen) for name, seen in (before or {}).items() if name not in stamps and not seen.done]
        renamed = (
            {seen.stamp for name, seen in files.items() if name not in (before or ())} if gone else set()
        )
        for name, seen in gone:
            if seen.stamp not in renamed and not self._why_skipped(name):
                lost.append(_report(name, seen.stamp, "was deleted or moved before it could be read"))
        return files, lost

    def _keep_contents(self, waiting: dict[str, _SeenFile]) -> None:
        room = _MAX_KEPT_BYTES - sum(len(seen.content or b"") for seen in waiting.values())
        for name, seen in waiting.items():
            is_wanted = seen.is_new and seen.content is None and not self._why_skipped(name)
            if is_wanted and seen.stamp[1] <= min(room, _MAX_KEPT_FILE_BYTES):
                with suppress(OSError):
                    seen.content = self._content(name, seen.stamp)
                    room -= seen.stamp[1]

    def _content(self, name: str, stamp: Stamp, *, even_if_held: bool = False) -> bytes | None:
        """None while a program writes to it."""
        with (path := self._path / name).open("rb") as file:
            if not even_if_held and _is_open_for_writing(path, file.fileno()):
                return None
            content = file.read()
        return content if _stamp(path) == stamp else None

    def _examine(self, name: str, seen: _SeenFile, now: float, is_known: IsKnown) -> Iterator[Arrival]:
        waited = (now - seen.unchanged_since) / self._settle_s
        is_due, content, arrival = waited >= seen.patience, seen.content, None
        if is_due and (why := self._why_skipped(name)):
            arrival = replace(_report(name, None, f"was skipped: {why}"), is_skipped=True)
        elif is_due and content is None:
            try:
                content = self._content(name, seen.stamp, even_if_held=waited >= _PATIENCE_HELD)
            except OSError as failure:
                # On Windows, a writer may lock its file. It is tried again until it opens.
                why = f"cannot be opened ({failure.strerror}): close it, or check its permissions"
                report = _report(name, None, why)
                if waited >= _PATIENCE_HELD and not is_known(report.name, report.sha256):
                    yield report
        if seen.earlier and content is not None:
            earlier, seen.earlier = seen.earlier, None
            if not content.startswith(earlier) and not is_known(
                _storable(name), hashlib.sha256(earlier).digest()
            ):
                yield self._read_copy(name, earlier)
        if is_due and content is not None:
            if is_known(_storable(name), hashlib.sha256(content).digest()):
                seen.done, seen.content = True, None
                return
            arrival = self._read(self._path / name, name, content)
            stops_mid_line = b"\0" not in content[:4096] and content[-1:] not in b"\r\n}]"
            if (arrival.error or stops_mid_line) and waited < _PATIENCE_UNFINISHED:
                seen.patience = _PATIENCE_UNFINISHED
                return
            if _stamp(self._path / name) != seen.stamp:
                return
        if arrival:
            if not is_known(arrival.name, arrival.sha256):
                yield arrival
            seen.done, seen.content = True, None

    def _read(self, path: Path, name: str, content: bytes) -> Arrival:
        if not content:
            return _report(name, _stamp(path), "is empty: save it again")
        arrival = Arrival(name=_storable(name), sha256=hashlib.sha256(content).digest(), content=content)
        try:
            chunks = list(read_chunks(path, self._options, target_as="label", file_name=arrival.name))
        except (InputError, OSError) as failure:
            return replace(arrival, error=_storable(str(failure).replace(str(path), name)))
        for chunk in chunks:
            # A patient that the pattern names has one specimen, not one for each file.
            if "{group}" in (self._options.names or "").lower() and "specimen" not in chunk.columns:
                chunk.columns["specimen"] = chunk.columns["group"]
        return replace(arrival, spectra=chunks)

    def _read_copy(self, name: str, content: bytes) -> Arrival:
        with tempfile.TemporaryDirectory(prefix="ramanlive-") as scratch:
            (path := Path(scratch) / Path(name).name).write_bytes(content)
            return self._read(path, name, content)

    def _why_skipped(self, name: str) -> str | None:
        last = name.rstrip("/").rpartition("/")[2]
        if NOT_SPECTRA.search(last):
            return "its name is that of a document, a picture, or a hidden or temporary file"
        if not fnmatchcase(last.casefold(), self._pattern.casefold()):
            return f"its name does not fit the pattern {self._pattern}"
        return None

    def _list(self) -> dict[str, Stamp]:
        """Files by their path within the folder. A subfolder that is skipped is listed too, ending in /."""
        try:
            os.scandir(self._path).close()
        except OSError as error:
            raise DeviceError(
                f"folder:{self._path} cannot be listed ({error.strerror}): "
                "check the path and, for a network share, the connection"
            ) from error
        stamps: dict[str, Stamp] = {}
        for parent, folders, names in os.walk(self._path):
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(self._path).parts)
            stamps |= {f"{prefix}{name}/": (1, 0) for name in folders if NOT_SPECTRA.search(name)}
            folders[:] = [name for name in folders if not NOT_SPECTRA.search(name)]
            for name in names:
                if (stamp := _stamp(f"{parent}/{name}")) != (0, 0) and not _serves_another(name):
                    stamps[prefix + name] = stamp
        return stamps


@lru_cache(maxsize=2**16)
def _serves_another(name: str) -> bool:
    return is_companion(Path(name))


def _report(name: str, stamp: Stamp | None, what: str) -> Arrival:
    """Without a `stamp`, it is reported once however often the file changes."""
    name = _storable(name)
    return Arrival(
        name=name, sha256=hashlib.sha256(f"{name} {stamp} {what}".encode()).digest(), error=f"{name} {what}"
    )


def _storable(text: str) -> str:
    """A file name that is not UTF-8 holds characters that neither JSON nor SQLite takes."""
    return text.encode(errors="backslashreplace").decode()


def _stamp(path: Path | str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each file would double the time of a listing)
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


def _is_open_for_writing(path: Path, descriptor: int) -> bool:
    """A file that has a writer can be read, but not on the condition that nobody writes to it."""
    if sys.platform == "win32":
        import _winapi

        share_read_only, sharing_violation = 1, 32
        try:
            _winapi.CloseHandle(
                _winapi.CreateFile(
                    str(path), _winapi.GENERIC_READ, share_read_only, 0, _winapi.OPEN_EXISTING, 0, 0
                )
            )
        except OSError as error:
            return error.winerror == sharing_violation
    # Linux grants such a lease on our own files only.
    if sys.platform == "linux":
        import fcntl

        try:
            # A writer that arrives during the lease sends a signal: choose one that is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def from_url(url: DeviceUrl) -> Folder:
    url.expect("C:\\Spectra", "pattern", "settle_s", "laser_nm", *_COLUMN_OPTIONS)
    columns: dict[str, Any] = {name: url.options.get(name) for name in _COLUMN_OPTIONS}
    return Folder(
        Path(url.address).expanduser(),
        pattern=url.options.get("pattern", "*"),
        settle_s=url.number("settle_s", 0.01, 3600) or 2.0,
        options=DataOptions(**columns, laser_nm=url.number("laser_nm", 100, 3000)),
    )
