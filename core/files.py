"""Write files whole or not at all, and tell when one was changed."""

import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ramanlive.errors import InputError

PathLike = str | os.PathLike[str]

_IN_USE_WAIT_S = 1.0


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    target = Path(path)
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a folder")
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        _replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def _replace(scratch: Path, target: Path) -> None:
    """Windows refuses while any program has the file open. A virus scanner, or a reader, soon lets go."""
    give_up_at = time.monotonic() + _IN_USE_WAIT_S
    while True:
        try:
            scratch.replace(target)
            return
        except PermissionError:
            if time.monotonic() > give_up_at:
                raise InputError(
                    f"cannot replace {target}: close it wherever it is open, or check its permissions"
                ) from None
            time.sleep(0.02)


def changed_ns(path: Path) -> int:
    """When the file or its attributes last changed, which setting its modification time does not hide."""
    if sys.platform != "win32":
        return path.stat().st_ctime_ns
    import ctypes
    import msvcrt

    # There st_ctime is the time of creation. FILE_BASIC_INFO has four times in 100 ns, the change's last.
    times = (ctypes.c_int64 * 5)()
    with path.open("rb") as file:
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
        if not ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, times, ctypes.sizeof(times)):
            raise ctypes.WinError()
    return int(times[3]) * 100
