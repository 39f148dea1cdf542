"""`folder:DIR`: each file that other software saves into a folder, once it is fully written."""

import hashlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ramanlive.acquisition.interfaces import Arrival, DeviceInfo
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError, InputError
from ramanlive.formats import NOT_SPECTRA, read

# In units of settle_s: how long to wait for a file that looks unfinished, or that a program holds open.
_PATIENCE_UNFINISHED = 3
_PATIENCE_HELD = 30
# The folder is polled, since network shares announce no changes. A large one is polled less often.
_REST_PER_LISTING_S = 20
_MIN_REST_S = 0.2

# Modification time in ns, and size.
Stamp = tuple[int, int]


@dataclass
class _Sighting:
    stamp: Stamp
    unchanged_since: float
    patience: int = 1
    done: bool = False


class Folder:
    def __init__(
        self, path: Path, *, pattern: str = "*", settle_s: float = 2.0, laser_nm: float | None = None
    ) -> None:
        self._path = path
        self._pattern = pattern.casefold()
        self._settle_s = settle_s
        self._laser_nm = laser_nm

    def connect(self) -> DeviceInfo:
        self._list()
        return DeviceInfo(model="Folder", serial=_storable(str(self._path)))

    def arrivals(self, is_known: Callable[[str], bool], cancel: threading.Event) -> Iterator[Arrival]:
        files: dict[str, _Sighting] = {}
        while not cancel.is_set():
            started = time.monotonic()
            stamps = self._list()
            now = time.monotonic()
            files = {
                name: files[name] if name in files and files[name].stamp == stamp else _Sighting(stamp, now)
                for name, stamp in stamps.items()
            }
            for _, name in sorted((seen.stamp[0], name) for name, seen in files.items() if not seen.done):
                seen = files[name]
                is_due = now - seen.unchanged_since >= seen.patience * self._settle_s
                if is_due and not cancel.is_set() and (arrival := self._examine(name, seen, now, is_known)):
                    yield arrival
            cancel.wait(max(min(_MIN_REST_S, self._settle_s / 2), _REST_PER_LISTING_S * (now - started)))

    def close(self) -> None:
        pass

    def _examine(
        self, name: str, seen: _Sighting, now: float, is_known: Callable[[str], bool]
    ) -> Arrival | None:
        path, waited = self._path / name, (now - seen.unchanged_since) / self._settle_s
        spectra, error, name = None, None, _storable(name)
        try:
            with path.open("rb") as file:
                if waited < _PATIENCE_HELD and _is_open_for_writing(path, file.fileno()):
                    return None
                is_text = b"\0" not in file.read(4096)
                file.seek(0)
                key = f"{hashlib.file_digest(file, 'sha256').hexdigest()}:{name}"
                file.seek(-1, os.SEEK_END)
                stops_mid_line = is_text and file.read() not in b"\r\n}]"
        except OSError as failure:
            # On Windows, a writer may lock its file.
            if waited < _PATIENCE_HELD:
                return None
            key, stops_mid_line = f"unopened:{name}", False
            error = f"{name} cannot be opened ({failure.strerror}): close it, or check its permissions"
        if is_known(key):
            seen.done = error is None
            return None
        could_open = error is None
        if could_open:
            try:
                spectra = read(path, laser_nm=self._laser_nm)
            except InputError as failure:
                error = _storable(str(failure))
        if (error or stops_mid_line) and waited < _PATIENCE_UNFINISHED:
            seen.patience = _PATIENCE_UNFINISHED
            return None
        if _stamp(path) != seen.stamp:
            return None
        seen.done = could_open
        return Arrival(key=key, name=name, spectra=spectra, error=error)

    def _list(self) -> dict[str, Stamp]:
        """Files that hold something, by their path within the folder."""
        try:
            os.scandir(self._path).close()
        except OSError as error:
            raise DeviceError(
                f"folder:{self._path} cannot be listed ({error.strerror}): "
                "check the path and, for a network share, the connection"
            ) from error
        stamps = {}
        for parent, folders, names in os.walk(self._path):
            folders[:] = [name for name in folders if not NOT_SPECTRA.search(name)]
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(self._path).parts)
            for name in names:
                is_wanted = fnmatchcase(name.casefold(), self._pattern) and not NOT_SPECTRA.search(name)
                if is_wanted and (stamp := _stamp(f"{parent}/{name}"))[1]:
                    stamps[prefix + name] = stamp
        return stamps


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
    url.expect("C:\\Spectra", "pattern", "settle_s", "laser_nm")
    return Folder(
        Path(url.address).expanduser(),
        pattern=url.options.get("pattern", "*"),
        settle_s=url.number("settle_s", 0.01, 3600) or 2.0,
        laser_nm=url.number("laser_nm", 100, 3000),
    )
