"""Who may use the station. Named tokens are kept as hashes, in files private to the user."""

import hashlib
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

import orjson
from filelock import FileLock
from pydantic import TypeAdapter

from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.station.requests import Name

OWNER = "owner"
STATION = "station"


@dataclass(frozen=True)
class Operator:
    name: str
    read_only: bool = False


class Tokens:
    """Edits by another process take effect at the next request."""

    def __init__(self, folder: Path, override: str | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / "tokens.json"
        self._lock = FileLock(folder / "tokens.lock")
        self._stamp: tuple[int, ...] | None = None
        self._named: dict[str, Operator] = {}
        with self._lock:
            if not (folder / "token").exists():
                _write_private(folder / "token", _new_token().encode())
            if not self._path.exists():
                self._save({})
        self.owner_token = override or (folder / "token").read_text(encoding="utf-8").strip()
        if not self.owner_token:
            raise InputError(f"{folder / 'token'} is empty: delete it to get a new token")
        self._owner_hash = _hash(self.owner_token)

    def identify(self, token: str) -> Operator | None:
        hashed = _hash(token)
        return (
            Operator(OWNER) if secrets.compare_digest(hashed, self._owner_hash) else self._load().get(hashed)
        )

    def operators(self) -> list[Operator]:
        return [Operator(OWNER), *self._load().values()]

    def create(self, name: str, *, read_only: bool = False) -> str:
        name = TypeAdapter(Name).validate_python(name)
        with self._lock:
            if name == STATION or any(operator.name == name for operator in self.operators()):
                raise InputError(f"the name {name!r} is taken: revoke it first, or choose another")
            token = _new_token()
            self._save(self._load() | {_hash(token): Operator(name, read_only)})
        return token

    def revoke(self, name: str) -> None:
        if name == OWNER:
            raise InputError(
                f"to replace the owner's token, delete {self._path.with_name('token')} and restart"
            )
        with self._lock:
            named = self._load()
            kept = {hashed: operator for hashed, operator in named.items() if operator.name != name}
            if len(kept) == len(named):
                raise InputError(f"no token is named {name!r}")
            self._save(kept)

    def _load(self) -> dict[str, Operator]:
        try:
            status = os.stat(self._path)  # noqa: PTH116
        except FileNotFoundError:
            return {}
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        if stamp != self._stamp:
            self._named = TypeAdapter(dict[str, Operator]).validate_json(self._path.read_bytes())
            self._stamp = stamp
        return self._named

    def _save(self, named: dict[str, Operator]) -> None:
        _write_private(self._path, orjson.dumps(named, option=orjson.OPT_INDENT_2))


def _new_token() -> str:
    return secrets.token_hex(24)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _write_private(path: Path, content: bytes) -> None:
    # On Windows the mode does nothing: there the user's profile folder keeps others out.
    with replacing(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(content)
