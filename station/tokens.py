"""Who may use the station. Named tokens and sign-ins are kept as hashes, in files private to the user."""

import hashlib
import secrets
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import orjson
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.station.requests import Name

OWNER = "owner"
STATION = "station"
SIGN_IN_LIFETIME_S = 30 * 86400
MAX_SIGN_INS_PER_TOKEN = 100

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Operator:
    name: str
    read_only: bool = False


@dataclass(frozen=True)
class _SignIn:
    """A browser's own secret. It ends with the token that it was made from."""

    token_hash: str
    expires_at: float


def read_owner_token(folder: Path) -> str:
    if not (token := (folder / "token").read_text(encoding="utf-8-sig").strip()):
        raise InputError(f"{folder / 'token'} is empty: delete it to get a new token")
    return token


class Tokens:
    """Edits by another process take effect at the next request."""

    def __init__(self, folder: Path, override: str | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._lock = FileLock(folder / "tokens.lock")
        self._named = _Secrets(folder / "tokens.json", TypeAdapter(dict[str, Operator]))
        self._sign_ins = _Secrets(folder / "sign-ins.json", TypeAdapter(dict[str, _SignIn]))
        with self._lock:
            if not (folder / "token").exists():
                _write_private(folder / "token", _new_token().encode())
        self.owner_token = override or read_owner_token(folder)
        self._owner_hash = _hash(self.owner_token)
        self._named.load()

    def identify(self, secret: str) -> Operator | None:
        """`secret` is a token or a sign-in."""
        hashed = _hash(secret)
        if operator := self._holder(hashed):
            return operator
        sign_in = self._live_sign_ins().get(hashed)
        return self._holder(sign_in.token_hash) if sign_in else None

    def operators(self) -> list[Operator]:
        return [Operator(OWNER), *self._named.load().values()]

    def create(self, name: str, *, read_only: bool = False) -> str:
        name = TypeAdapter(Name).validate_python(name)
        with self._lock:
            if name.casefold() in (STATION, *(operator.name.casefold() for operator in self.operators())):
                raise InputError(f"the name {name!r} is taken: revoke it first, or choose another")
            token = _new_token()
            self._named.save(self._named.load() | {_hash(token): Operator(name, read_only)})
        return token

    def revoke(self, name: str) -> None:
        if name == OWNER:
            raise InputError(
                f"to replace the owner's token, delete {self._folder / 'token'} and restart. "
                "To sign its browsers out, run `ramanlive token sign-out owner`"
            )
        with self._lock:
            named = self._named.load()
            del named[self._hash_of(name)]
            self._named.save(named)

    def sign_in(self, secret: str) -> str:
        """A new secret that stands for this token. A sign-in gets no successor, which could outlive it."""
        if self._holder(token_hash := _hash(secret)) is None:
            return secret
        with self._lock:
            kept, sign_in = self._live_sign_ins(), _new_token()
            earlier = [hashed for hashed, each in kept.items() if each.token_hash == token_hash]
            if len(earlier) >= MAX_SIGN_INS_PER_TOKEN:
                del kept[earlier[0]]
            self._sign_ins.save(
                kept | {_hash(sign_in): _SignIn(token_hash, time.time() + SIGN_IN_LIFETIME_S)}
            )
        return sign_in

    def sign_out(self, secret: str) -> None:
        with self._lock:
            if (kept := self._live_sign_ins()).pop(_hash(secret), None):
                self._sign_ins.save(kept)

    def sign_out_all(self, name: str | None) -> None:
        """Every browser of this operator, or of all."""
        with self._lock:
            # Not by the owner's hash: the service may have been given another token than this process.
            others = self._named.load().keys() if name else set()
            ended = self._hash_of(name) if name and name != OWNER else None
            self._sign_ins.save(
                {
                    hashed: each
                    for hashed, each in self._live_sign_ins().items()
                    if (each.token_hash != ended if ended else each.token_hash in others)
                }
            )

    def browsers(self) -> Counter[Operator | None]:
        """How many each operator has signed in."""
        return Counter(self._holder(each.token_hash) for each in self._live_sign_ins().values())

    def _holder(self, token_hash: str) -> Operator | None:
        if secrets.compare_digest(token_hash, self._owner_hash):
            return Operator(OWNER)
        return self._named.load_or_empty().get(token_hash)

    def _hash_of(self, name: str) -> str:
        for hashed, operator in self._named.load().items():
            if operator.name == name:
                return hashed
        raise InputError(f"no token is named {name!r} in {self._folder}")

    def _live_sign_ins(self) -> dict[str, _SignIn]:
        now = time.time()
        return {
            hashed: each for hashed, each in self._sign_ins.load_or_empty().items() if now < each.expires_at
        }


class _Secrets(Generic[Entry]):
    """A JSON file of entries by the hash of their secret, read again when it changes."""

    def __init__(self, path: Path, layout: TypeAdapter[dict[str, Entry]]) -> None:
        self._path = path
        self._layout = layout
        # One value, so that no thread pairs a new stamp with old entries.
        self._loaded: tuple[tuple[int, ...], dict[str, Entry]] = ((), {})

    def load(self) -> dict[str, Entry]:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return {}
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        loaded_stamp, entries = self._loaded
        if stamp != loaded_stamp:
            try:
                entries = self._layout.validate_json(self._path.read_bytes())
            except ValidationError:
                raise InputError(f"{self._path} is damaged: delete it, and make its tokens again") from None
            self._loaded = stamp, entries
        return dict(entries)

    def load_or_empty(self) -> dict[str, Entry]:
        try:
            return self.load()
        except InputError:
            return {}

    def save(self, entries: dict[str, Entry]) -> None:
        _write_private(self._path, orjson.dumps(entries, option=orjson.OPT_INDENT_2))


def _new_token() -> str:
    return secrets.token_hex(24)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _write_private(path: Path, content: bytes) -> None:
    # On Windows the mode does nothing: there the user's profile folder keeps others out.
    with replacing(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(content)
