"""What a driver needs from a connection: bytes in and out, never without a deadline."""

from typing import Protocol


class Transport(Protocol):
    """Failures are `DeviceError`s that begin with `name`. A write may come from any thread."""

    name: str
    # A read that times out does no harm on a stream. On GPIB or USBTMC it may abort the reply.
    is_stream: bool

    def open(self) -> None: ...

    def write(self, data: bytes) -> None: ...

    def read(self, count: int, timeout_s: float) -> bytes:
        """Fewer than `count` bytes mean that time ran out."""

    def read_line(self, timeout_s: float) -> bytes:
        """Up to and including LF. Without one, time ran out."""

    def transfer_s(self, count: int) -> float:
        """How long the line takes to carry `count` bytes."""

    def close(self) -> None: ...


MAX_LINE_BYTES = 2**21
MAX_BAUD = 4_000_000
# Start bit, eight data bits, stop bit.
BITS_PER_BYTE = 10
