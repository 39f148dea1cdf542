"""Arrays as bytes, in the narrowest type that loses nothing."""

import numpy as np

from ramanlive.arrays import Floats

_TYPES = ("<u2", "<f4", "<f8")


def pack(values: Floats) -> bytes:
    """Three characters that name the type, then the values."""
    for name in _TYPES[:-1]:
        with np.errstate(invalid="ignore", over="ignore"):
            narrow = values.astype(name)
        if (narrow == values).all():
            return name.encode() + narrow.tobytes()
    return _TYPES[-1].encode() + values.astype(_TYPES[-1], copy=False).tobytes()


def unpack(packed: bytes) -> Floats:
    name = packed[:3].decode()
    if name not in _TYPES:
        raise ValueError(f"unknown array type {name!r}")
    return np.frombuffer(packed, name, offset=3).astype(np.float64)
