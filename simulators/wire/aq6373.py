"""A Yokogawa AQ6373 on its network port: a login, sweeps, and traces as text or binary blocks."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.wire.scpi import ScpiDevice, ScpiError, parameter

_SWEEP_S = 0.2
_PAUSE_S, _PAUSE_EVERY_S = 30.0, 600.0
_MW_PER_COUNT = 1e-12
_FORMATS = {"ASCII": "", "REAL,32": "<f4", "REAL,64": "<f8"}


class Aq6373Device(ScpiDevice):
    title = "A Yokogawa AQ6373 analyser"
    url_template = "scpi:TCPIP::127.0.0.1::{port}::SOCKET?profile=aq6373"
    own_faults = ("stale",)
    line_ending = b"\r\n"

    def __init__(self, bench: SimulatedBench) -> None:
        self.serial = f"SIM-Y{bench.seed}"
        self.wavelengths_nm = bench.spectrograph.makers_axis_nm
        self._format = "ASCII"
        self._sweep_mode = 2
        self._sweep_start_s: float | None = None
        self._trace_dbm: Floats = np.empty(0)
        self._awaits_password = False
        super().__init__(
            bench,
            {
                "*IDN?": lambda _: f"Simulated,AQ6373,{self.serial},01.00",
                "INITiate:SMODe": self._set_sweep_mode,
                "INITiate:SMODe?": lambda _: str(self._sweep_mode),
                "FORMat:DATA": self._set_format,
                "FORMat:DATA?": lambda _: self._format,
                "INITiate:IMMediate": self._start,
                "ABORt": self._abort,
                "STATus:OPERation:CONDition?": self._condition,
                "TRACe:X?": lambda _: self._send(1e-9 * self.wavelengths_nm[: self._trace_dbm.size]),
                "TRACe:Y?": lambda _: self._send(self._trace_dbm),
            },
        )

    def can_commit(self, fault: str, request: str) -> bool:
        if fault == "stale":
            return ":IMM" in request.upper()
        # A block has no checksum of its own: on this port, TCP's guards it.
        return super().can_commit(fault, request) and not (fault == "corrupt" and "TRAC" in request.upper())

    def answer(self, request: str, fault: str | None) -> bytes:
        clock = self.bench.clock
        # It takes no remote commands while it zeroes itself.
        if (left_s := -clock.now_s() % _PAUSE_EVERY_S) < _PAUSE_S and clock.now_s() > _PAUSE_S:
            clock.wait_until(clock.now_s() + left_s, self.stopping)
        was_asked, self._awaits_password = self._awaits_password, request.upper().startswith("OPEN ")
        if self._awaits_password:
            return b"AUTHENTICATE CRAM-MD5.\r\n"
        return b"ready\r\n" if was_asked else super().answer(request, fault)

    def _set_sweep_mode(self, text: str) -> None:
        self._sweep_mode = int(parameter(text, 1, 4))

    def _set_format(self, text: str) -> None:
        if text.upper() not in _FORMATS:
            raise ScpiError(-222, "Data out of range")
        self._format = text.upper()

    def _start(self, _: str) -> None:
        if self.committing != "stale":
            self._sweep_start_s = self.bench.clock.now_s()

    def _abort(self, _: str) -> None:
        self._sweep_start_s = None

    def _condition(self, _: str) -> str:
        bench, start_s = self.bench, self._sweep_start_s
        if start_s is not None:
            if bench.clock.instant:
                bench.clock.skip_to(start_s + _SWEEP_S)
            if bench.clock.now_s() < start_s + _SWEEP_S:
                return "0"
            lights = bench.focus.light_between(start_s, start_s + _SWEEP_S)
            self._trace_dbm = 10 * np.log10(
                _MW_PER_COUNT * bench.spectrograph.read_out(lights, start_s, _SWEEP_S)
            )
            self._sweep_start_s = None
        return "1"

    def _send(self, values: Floats) -> bytes:
        if not _FORMATS[self._format]:
            return ",".join(f"{value:+.8E}" for value in values).encode()
        data = values.astype(_FORMATS[self._format]).tobytes()
        return f"#{len(str(len(data)))}{len(data)}".encode() + data
