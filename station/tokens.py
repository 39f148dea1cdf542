"""Who may use the station. Named tokens are kept as hashes, in files private to the user."""

import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path

import orjson
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.station.requests import Name

OWNER = "owner"
STATION = "station"


@dataclass(frozen=True)
class Operator:
    name: str
    read_only: bool = False


_NAMED = TypeAdapter(dict[str, Operator])


class Tokens:
    """Edits by another process take effect at the next request."""

    def __init__(self, folder: Path, override: str | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / "tokens.json"
        self._lock = FileLock(folder / "tokens.lock")
        # One value, so that no thread pairs a new stamp with old tokens.
        self._loaded: tuple[tuple[int, ...], dict[str, Operator]] = ((), {})
        with self._lock:
            if not (folder / "token").exists():
                _write_private(folder / "token", _new_token().encode())
            if not self._path.exists():
                self._save({})
        self.owner_token = override or (folder / "token").read_text(encoding="utf-8-sig").strip()
        if not self.owner_token:
            raise InputError(f"{folder / 'token'} is empty: delete it to get a new token")
        self._owner_hash = _hash(self.owner_token)
        self._load()

    def identify(self, token: str) -> Operator | None:
        if secrets.compare_digest(hashed := _hash(token), self._owner_hash):
            return Operator(OWNER)
        try:
            return self._load().get(hashed)
        except InputError:
            return None

    def operators(self) -> list[Operator]:
        return [Operator(OWNER), *self._load().values()]

    def create(self, name: str, *, read_only: bool = False) -> str:
        name = TypeAdapter(Name).validate_python(name)
        with self._lock:
            if name.casefold() in (STATION, *(operator.name.casefold() for operator in self.operators())):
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
                raise InputError(f"no token is named {name!r} in {self._path.parent}")
            self._save(kept)

    def _load(self) -> dict[str, Operator]:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return {}
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        loaded_stamp, named = self._loaded
        if stamp != loaded_stamp:
            try:
                named = _NAMED.validate_json(self._path.read_bytes())
            except ValidationError:
                raise InputError(f"{self._path} is damaged: delete it, and make its tokens again") from None
            self._loaded = stamp, named
        return named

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
