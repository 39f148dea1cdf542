"""Ocean Binary Protocol frames, as the QE Pro data sheet defines them."""

import hashlib
import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag

START = b"\xc1\xc0"
FOOTER = b"\xc5\xc4\xc3\xc2"
SHORTEST_FRAME = 64

_HEADER = struct.Struct("<2sHHHII6xBB16sI")
_VERSION = 0x1100
_TRAILER_BYTES = 20
_MAX_PAYLOAD_BYTES = 16_384

# A spectrum: running count, clock in µs, integration time in µs and trigger mode, then the pixels.
METADATA = struct.Struct("<IQI2xB13x")
PIXELS = 1044
ACTIVE_PIXELS = slice(10, 1034)
DARK_PIXELS = [0, 1, 2, 3, 1040, 1041, 1042, 1043]
PIXEL_MASK = 0x3FFFF
COOLING_RANGE_C = (-15.0, 40.0)
FULL_SCALE = 200_000
SPECTRUM_BYTES = METADATA.size + 4 * PIXELS


class Flag(IntFlag):
    REPLY = 0x01
    ACK = 0x02
    ACK_REQUESTED = 0x04
    NACK = 0x08
    HARDWARE_EXCEPTION = 0x10


class MessageType(IntEnum):
    GET_SERIAL = 0x00000100
    GET_SERIAL_LENGTH = 0x00000101
    ABORT = 0x00100000
    CLEAR_BUFFER = 0x00100830
    COUNT_SPECTRA = 0x00100900
    START_ACQUIRING = 0x00100902
    GET_IDLE = 0x00100908
    TAKE_SPECTRUM = 0x00100928
    GET_INTEGRATION = 0x00110000
    GET_MIN_INTEGRATION = 0x00110001
    GET_MAX_INTEGRATION = 0x00110002
    SET_INTEGRATION = 0x00110010
    GET_TRIGGER = 0x00110100
    SET_TRIGGER = 0x00110110
    COUNT_WAVELENGTH_TERMS = 0x00180100
    GET_WAVELENGTH_TERM = 0x00180101
    COUNT_LINEARITY_TERMS = 0x00181100
    GET_LINEARITY_TERM = 0x00181101
    GET_COOLING = 0x00420000
    GET_SETPOINT = 0x00420001
    GET_COOLING_STABLE = 0x00420003
    GET_TEMPERATURE = 0x00420004
    SET_COOLING = 0x00420010
    SET_SETPOINT = 0x00420011


ERRORS = {
    1: "unsupported protocol",
    2: "unknown message type",
    3: "bad checksum",
    4: "message too large",
    5: "wrong payload length",
    6: "bad value",
    7: "not ready",
    8: "unknown checksum type",
    9: "unexpected reset",
    10: "too many buses",
    11: "out of memory",
    12: "the information does not exist",
    13: "internal error",
    14: "message ended badly",
    15: "scan interrupted",
}


@dataclass(frozen=True)
class Message:
    """`regarding` is the host's own number, which the reply repeats."""

    kind: int
    data: bytes = b""
    flags: int = 0
    regarding: int = 0
    error: int = 0
    md5: bool = False

    def encode(self) -> bytes:
        immediate, payload = (self.data, b"") if len(self.data) <= 16 else (b"", self.data)
        fields = (self.flags, self.error, self.kind, self.regarding, self.md5, len(immediate), immediate)
        body = _HEADER.pack(START, _VERSION, *fields, len(payload) + _TRAILER_BYTES) + payload
        return body + (_md5(body) if self.md5 else bytes(16)) + FOOTER


class CorruptFrame(Exception):
    """A frame has a wrong length, checksum or footer."""


class Decoder:
    """Picks frames out of a byte stream. With `reply_to`, everything but that request's reply is skipped."""

    def __init__(self, reply_to: Message | None = None) -> None:
        self.missing = SHORTEST_FRAME
        self._buffer = bytearray()
        self._address = struct.pack("<II", reply_to.kind, reply_to.regarding) if reply_to else b""

    def feed(self, data: bytes) -> Message | None:
        """The next whole message, if any. Otherwise at least `missing` more bytes are due."""
        buffer = self._buffer
        buffer += data
        self._skip_to_start()
        self.missing = SHORTEST_FRAME - len(buffer)
        if len(buffer) < _HEADER.size:
            return None
        _, _, flags, error, kind, regarding, md5, length, immediate, remaining = _HEADER.unpack_from(buffer)
        if md5 > 1 or length > 16 or not 0 <= remaining - _TRAILER_BYTES <= _MAX_PAYLOAD_BYTES:
            raise self._corrupt("header")
        end = _HEADER.size + remaining
        self.missing = end - len(buffer)
        if self.missing > 0:
            return None
        body = bytes(buffer[: end - _TRAILER_BYTES])
        if buffer[end - 4 : end] != FOOTER:
            raise self._corrupt("footer")
        if md5 and buffer[len(body) : end - 4] != _md5(body):
            raise self._corrupt("checksum")
        del buffer[:end]
        return Message(kind, body[_HEADER.size :] or immediate[:length], flags, regarding, error, bool(md5))

    def _skip_to_start(self) -> None:
        buffer = self._buffer
        at = buffer.find(START)
        while at >= 0 and self._address and not self._address.startswith(buffer[at + 8 : at + 16]):
            at = buffer.find(START, at + 1)
        del buffer[: at if at >= 0 else len(buffer) - buffer.endswith(START[:1])]

    def _corrupt(self, part: str) -> CorruptFrame:
        del self._buffer[: len(START)]
        return CorruptFrame(f"bad {part}")


def _md5(body: bytes) -> bytes:
    return hashlib.md5(body, usedforsecurity=False).digest()
