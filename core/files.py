"""Write files whole or not at all."""

import os
import secrets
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
