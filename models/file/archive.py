"""The container of a model: a zip of one JSON document and plain arrays, with their hashes."""

import hashlib
import io
import math
import zipfile
import zlib
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ramanlive.errors import InputError
from ramanlive.limits import MAX_MODEL_BYTES
from ramanlive.models.file.upgrades import UPGRADES, Arrays

FORMAT = "ramanlive-model"
FORMAT_VERSION = len(UPGRADES) + 1
MANIFEST, DOCUMENT = "manifest.json", "model.json"
MAX_MEMBERS = 1000
MAX_JSON_BYTES = 16 * 2**20


def pack(document: dict[str, Any], arrays: Arrays) -> bytes:
    """The same content always gives the same bytes."""
    members = {DOCUMENT: orjson.dumps(document, option=orjson.OPT_INDENT_2)}
    for name, array in sorted(arrays.items()):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(array, "<f8" if array.dtype.kind == "f" else "<i8", order="C"))
        members[f"{name}.npy"] = buffer.getvalue()
    if sum(map(len, members.values())) > MAX_MODEL_BYTES:
        raise InputError(f"the model would be over the limit of {MAX_MODEL_BYTES >> 20} MiB: make it smaller")
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "sha256": hashes}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in {
            MANIFEST: orjson.dumps(manifest, option=orjson.OPT_INDENT_2),
            **members,
        }.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 0
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def unpack(data: bytes) -> tuple[Any, Arrays]:
    """The document and the arrays, checked against the manifest, in the current format."""
    members = _read_members(data)
    try:
        manifest = orjson.loads(members.pop(MANIFEST))
        known, version, hashes = manifest["format"] == FORMAT, manifest["format_version"], manifest["sha256"]
    except (KeyError, TypeError, ValueError):
        known = False
    if not known:
        raise InputError("it is not a ramanlive model")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"its format version is {version!r:.20}, and this release reads up to {FORMAT_VERSION}: upgrade"
        )
    if hashes != {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}:
        raise InputError("it was edited or damaged: its contents do not match their hashes")
    document = orjson.loads(members.pop(DOCUMENT))
    arrays = {name.removesuffix(".npy"): _read_array(content) for name, content in members.items()}
    for upgrade in UPGRADES[int(version) - 1 :]:
        upgrade(document, arrays)
    return document, arrays


def _read_members(data: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            _check_sizes(entries)
            members = {}
            for entry in entries:
                # zipfile bounds what it inflates only for deflate, and only when asked for a size.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile
                with archive.open(entry) as member:
                    members[entry.filename] = member.read(entry.file_size)
            return members
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError):
        raise InputError("it is not a ramanlive model, or it was cut short or damaged") from None


def _check_sizes(entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_MEMBERS:
        raise InputError(f"it holds more than the limit of {MAX_MEMBERS} files")
    if sum(entry.file_size for entry in entries) > MAX_MODEL_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_MODEL_BYTES >> 20} MiB")
    if any(entry.file_size > MAX_JSON_BYTES for entry in entries if entry.filename.endswith(".json")):
        raise InputError(f"its recipe and description are over the limit of {MAX_JSON_BYTES >> 20} MiB")


def _read_array(content: bytes) -> NDArray[Any]:
    """Unlike `np.load`, this allocates no more than the content, whatever the header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
    if by_column or dtype.str not in ("<f8", "<i8") or 8 * math.prod(shape) != len(content) - stream.tell():
        raise ValueError("an array is not plain numbers")
    array = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).copy()
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN or infinity")
    return array
