"""An Ocean QE Pro, with the buffer that makes a careless read return old spectra."""

import math
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from ramanlive.acquisition.protocols import ocean_binary
from ramanlive.acquisition.protocols.ocean_binary import Flag, Message, MessageType
from ramanlive.simulators import spectrograph as optics
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.wire.device import WireDevice

_NAMES = {kind.value: kind.name.replace("_", " ") for kind in MessageType}
_CAPACITY = 15_698
_COMPRESSION_PER_COUNT = -1.5e-7
_UNKNOWN_KIND, _WRONG_LENGTH, _BAD_VALUE, _NOT_READY, _NO_SUCH_TERM = 2, 5, 6, 7, 12


class _Nack(Exception):
    pass


@dataclass
class _Run:
    """Back-to-back exposures that wait in the buffer. Their counts are worked out only if they are read."""

    frame_id: int
    start_s: float
    integration_us: int
    count: int

    def drop(self, count: int) -> None:
        self.frame_id += count
        self.start_s += count * self.integration_us / 1e6
        self.count -= count


class QeProDevice(WireDevice[Message]):
    """Tests may change its stored coefficients, and set `unused_bits` of each pixel."""

    title = "An Ocean QE Pro spectrometer"
    url_template = "qepro:socket://127.0.0.1:{port}"
    own_faults = ("stale",)

    def __init__(self, bench: SimulatedBench) -> None:
        super().__init__(bench)
        self.serial = f"SIM-Q{bench.seed}"
        pixel = np.arange(ocean_binary.PIXELS)[ocean_binary.ACTIVE_PIXELS]
        self.wavelength_terms = list(polynomial.polyfit(pixel, bench.spectrograph.makers_axis_nm, 3))
        self.linearity_terms = [1.0, _COMPRESSION_PER_COUNT, *[0.0] * 6]
        self.unused_bits = 0
        self.integration_us = 100_000
        self.trigger_mode = 0
        self.cooling = 1
        self.room_c = 22.0
        self.setpoint_c = optics.DETECTOR_C
        self._rng = np.random.default_rng(bench.seed)
        self._buffer: deque[_Run] = deque()
        self._digitised = 0
        self._exposing_since_s: float | None = bench.clock.now_s()

    def reader(self) -> Callable[[bytes], list[Message]]:
        decoder = ocean_binary.Decoder()

        def read(data: bytes) -> list[Message]:
            requests: list[Message] = []
            while True:
                with suppress(ocean_binary.CorruptFrame):
                    if (request := decoder.feed(data)) is None:
                        return requests
                    requests.append(request)
                data = b""

        return read

    def name_of(self, request: Message) -> str:
        return _NAMES.get(request.kind, "UNKNOWN")

    def can_commit(self, fault: str, request: Message) -> bool:
        if fault == "ignore":
            return self.name_of(request).startswith(("SET", "ABORT", "CLEAR", "START"))
        return fault != "stale" or request.kind == MessageType.CLEAR_BUFFER

    def answer(self, request: Message, fault: str | None) -> bytes:
        self._fill_buffer()
        flags, data, error = Flag.REPLY, b"", 0
        try:
            if fault == "nack":
                raise _Nack(_NOT_READY)
            if fault != "ignore":
                data = self._act(request.kind, request.data)
            if fault == "stale":
                self._store(self.bench.clock.now_s() - 1 - self.integration_us / 1e6, 1)
        except _Nack as nack:
            flags, error = flags | Flag.NACK, nack.args[0]
        if request.flags & Flag.ACK_REQUESTED and not error:
            flags |= Flag.ACK
        if flags == Flag.REPLY and not data:
            return b""
        return Message(request.kind, data, flags, request.regarding, error, request.md5).encode()

    def _act(self, kind: int, operand: bytes) -> bytes:
        match kind:
            case MessageType.ABORT:
                self._exposing_since_s = None
            case MessageType.CLEAR_BUFFER:
                self._buffer.clear()
            case MessageType.START_ACQUIRING:
                if self._exposing_since_s is None:
                    self._exposing_since_s = self.bench.clock.now_s()
            case MessageType.SET_INTEGRATION:
                limits_us = 1e6 * optics.MIN_EXPOSURE_S, 1e6 * optics.MAX_EXPOSURE_S
                self.integration_us = int(_operand("I", operand, *limits_us))
            case MessageType.SET_TRIGGER:
                self.trigger_mode = int(_operand("B", operand, 0, 3))
            case MessageType.SET_COOLING:
                self.cooling = int(_operand("B", operand, 0, 1))
            case MessageType.SET_SETPOINT:
                self.setpoint_c = _operand("f", operand, -15, 40)
            case _:
                return self._look_up(kind, operand)
        return b""

    def _look_up(self, kind: int, operand: bytes) -> bytes:
        temperature_c = max(self.setpoint_c, self.room_c - 40) if self.cooling else self.room_c
        values: dict[int, tuple[str, float]] = {
            MessageType.GET_SERIAL_LENGTH: ("B", 32),
            MessageType.GET_IDLE: ("B", self._exposing_since_s is None),
            MessageType.GET_INTEGRATION: ("I", self.integration_us),
            MessageType.GET_MIN_INTEGRATION: ("I", round(1e6 * optics.MIN_EXPOSURE_S)),
            MessageType.GET_MAX_INTEGRATION: ("I", round(1e6 * optics.MAX_EXPOSURE_S)),
            MessageType.GET_TRIGGER: ("B", self.trigger_mode),
            MessageType.COUNT_WAVELENGTH_TERMS: ("B", len(self.wavelength_terms)),
            MessageType.COUNT_LINEARITY_TERMS: ("B", len(self.linearity_terms)),
            MessageType.GET_COOLING: ("B", self.cooling),
            MessageType.GET_SETPOINT: ("f", self.setpoint_c),
            MessageType.GET_COOLING_STABLE: ("B", abs(temperature_c - self.setpoint_c) < 1),
            MessageType.GET_TEMPERATURE: ("f", temperature_c),
        }
        match kind:
            case MessageType.GET_SERIAL:
                return self.serial.encode()
            case MessageType.TAKE_SPECTRUM:
                return self._take_spectrum()
            case MessageType.COUNT_SPECTRA:
                if self.bench.clock.instant:
                    self._wait_for_spectrum()
                return struct.pack("<I", sum(run.count for run in self._buffer))
            case MessageType.GET_WAVELENGTH_TERM | MessageType.GET_LINEARITY_TERM:
                terms = (
                    self.wavelength_terms if kind == MessageType.GET_WAVELENGTH_TERM else self.linearity_terms
                )
                if (order := int(_operand("B", operand, 0, 255))) >= len(terms):
                    raise _Nack(_NO_SUCH_TERM)
                return struct.pack("<f", terms[order])
        if kind not in values:
            raise _Nack(_UNKNOWN_KIND)
        return struct.pack(f"<{values[kind][0]}", values[kind][1])

    def _fill_buffer(self) -> None:
        """Nothing is wired to the trigger input, so only free running gives spectra."""
        if self._exposing_since_s is not None and not self.trigger_mode:
            exposure_s = self.integration_us / 1e6
            if done := math.floor((self.bench.clock.now_s() - self._exposing_since_s) / exposure_s + 1e-6):
                self._store(self._exposing_since_s, done)
                self._exposing_since_s += done * exposure_s

    def _store(self, start_s: float, count: int) -> None:
        self._buffer.append(_Run(self._digitised + 1, start_s, self.integration_us, count))
        self._digitised += count
        self._drop_oldest(sum(run.count for run in self._buffer) - _CAPACITY)

    def _drop_oldest(self, count: int) -> None:
        while count > 0:
            dropped = min(count, self._buffer[0].count)
            self._buffer[0].drop(dropped)
            count -= dropped
            if not self._buffer[0].count:
                self._buffer.popleft()

    def _wait_for_spectrum(self) -> None:
        if not self._buffer and self._exposing_since_s is not None:
            self.bench.clock.wait_until(self._exposing_since_s + self.integration_us / 1e6, self.stopping)
            self._fill_buffer()

    def _take_spectrum(self) -> bytes:
        self._wait_for_spectrum()
        if self._exposing_since_s is None or not self._buffer:
            raise _Nack(_NOT_READY)
        run = self._buffer[0]
        start_s, exposure_s = max(0.0, run.start_s), run.integration_us / 1e6
        metadata = ocean_binary.METADATA.pack(
            run.frame_id % 2**32, round(start_s * 1e6), run.integration_us, 0
        )
        self._drop_oldest(1)
        lights = self.bench.focus.light_between(start_s, start_s + exposure_s)
        counts = self.bench.spectrograph.read_out(lights, start_s, exposure_s)
        signal = counts - optics.OFFSET_COUNTS
        compressed = optics.OFFSET_COUNTS + signal / (1 - _COMPRESSION_PER_COUNT * signal)
        pixels = self._rng.normal(optics.OFFSET_COUNTS, optics.READ_NOISE_COUNTS, ocean_binary.PIXELS)
        pixels[ocean_binary.ACTIVE_PIXELS] = np.where(counts >= optics.FULL_SCALE, counts, compressed)
        return metadata + (np.rint(pixels) + (self.unused_bits << 18)).astype("<u4").tobytes()


def _operand(layout: str, operand: bytes, low: float, high: float) -> float:
    if len(operand) != struct.calcsize(f"<{layout}"):
        raise _Nack(_WRONG_LENGTH)
    if not low <= (value := struct.unpack(f"<{layout}", operand)[0]) <= high:
        raise _Nack(_BAD_VALUE)
    return float(value)
