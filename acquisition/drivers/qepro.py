"""`qepro:PORT`: the Ocean QE Pro over RS-232."""

import struct
import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from ramanlive.acquisition import checks, recording
from ramanlive.acquisition.interfaces import Frame, SpectrometerInfo
from ramanlive.acquisition.protocols import ocean_binary
from ramanlive.acquisition.protocols.ocean_binary import Flag, MessageType
from ramanlive.acquisition.serial_transport import SERIAL_OPTIONS, SerialTransport
from ramanlive.acquisition.transport import Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.arrays import Floats
from ramanlive.errors import DeviceError

_FREE_RUN = 0
_TRIES = 3
_SLOW_POLL_S = 0.05
_FAST_POLL_S = 0.001
_MAX_TERMS = 16


@dataclass(eq=False)
class QePro:
    """The detector runs on into a buffer, so each exposure starts from idle with a buffer seen empty."""

    _transport: Transport
    timeout_s: float = 1.0
    cooling_c: float = -10.0
    linearise: bool = True

    def __post_init__(self) -> None:
        self._name = self._transport.name
        self._regarding = recording.first_message_number()
        self._unread_bytes = ocean_binary.SPECTRUM_BYTES
        self._info: SpectrometerInfo | None = None
        self._linearity: Floats = np.ones(1)
        self._integration_us = 0
        self._last_frame_id = -1
        self._sends_checksums = False

    def connect(self) -> SpectrometerInfo:
        self._info, self._integration_us, self._last_frame_id = None, 0, -1
        self._sends_checksums = False
        self._transport.open()
        serial = self._request(MessageType.GET_SERIAL).replace(b"\0", b"").decode(errors="replace").strip()
        self._request(MessageType.ABORT)
        self._set(MessageType.SET_TRIGGER, MessageType.GET_TRIGGER, "B", _FREE_RUN)
        self._set(MessageType.SET_COOLING, MessageType.GET_COOLING, "B", 1)
        self._set(MessageType.SET_SETPOINT, MessageType.GET_SETPOINT, "f", self.cooling_c)
        if self.linearise:
            terms = self._terms(MessageType.COUNT_LINEARITY_TERMS, MessageType.GET_LINEARITY_TERM)
            self._linearity = checks.check_linearity(self._name, terms, ocean_binary.FULL_SCALE)
        terms = self._terms(MessageType.COUNT_WAVELENGTH_TERMS, MessageType.GET_WAVELENGTH_TERM)
        # The polynomial counts pixels from the detector's edge, not from the first active one.
        axis_nm = polynomial.polyval(
            np.arange(ocean_binary.PIXELS)[ocean_binary.ACTIVE_PIXELS], np.append(terms, 0.0)
        )
        self._info = SpectrometerInfo(
            model="Ocean QE Pro",
            serial=serial,
            simulated=serial.startswith(checks.SIMULATED_MARK),
            axis=checks.check_wavelengths(self._name, np.asarray(axis_nm)),
            axis_unit="nm",
            full_scale=ocean_binary.FULL_SCALE,
            min_exposure_s=self._get(MessageType.GET_MIN_INTEGRATION, "I") / 1e6,
            max_exposure_s=self._get(MessageType.GET_MAX_INTEGRATION, "I") / 1e6,
        )
        return self._info

    def expose(self, exposure_s: float, cancel: threading.Event) -> Frame:
        checks.check_exposure(self._name, self._info, exposure_s)
        if not self._get(MessageType.GET_COOLING_STABLE, "B"):
            raise DeviceError(
                f"{self._name} has its detector at {self.temperature_c():.1f} °C, not yet steady at "
                f"{self.cooling_c:g} °C: wait a minute, or in a warm room raise ?cooling_c= in its URL"
            )
        integration_us = round(exposure_s * 1e6)
        for _ in range(_TRIES):
            if self._start(integration_us):
                self._wait_for_spectrum(exposure_s, cancel)
                if frame := self._take_spectrum(integration_us, cancel):
                    return frame
            self._integration_us = 0
        raise DeviceError(
            f"{self._name} keeps offering spectra from before the exposure: switch it off and on"
        )

    def temperature_c(self) -> float:
        return float(self._get(MessageType.GET_TEMPERATURE, "f"))

    def close(self) -> None:
        self._info = None
        self._transport.close()

    def _start(self, integration_us: int) -> bool:
        self._request(MessageType.ABORT)
        if integration_us != self._integration_us:
            self._integration_us = 0
            self._set(MessageType.SET_INTEGRATION, MessageType.GET_INTEGRATION, "I", integration_us)
            self._integration_us = integration_us
        self._request(MessageType.CLEAR_BUFFER)
        if not self._get(MessageType.GET_IDLE, "B") or self._get(MessageType.COUNT_SPECTRA, "I"):
            return False
        self._request(MessageType.START_ACQUIRING)
        return True

    def _wait_for_spectrum(self, exposure_s: float, cancel: threading.Event) -> None:
        """Poll, because a read that waits would hold the line until the exposure ends."""
        due = time.monotonic() + exposure_s
        checks.pause(self._name, 0, cancel)
        while not self._get(MessageType.COUNT_SPECTRA, "I"):
            left_s = due - time.monotonic()
            if left_s < -self.timeout_s:
                raise DeviceError(
                    f"{self._name} gave no spectrum after {exposure_s:g} s: switch it off and on"
                )
            checks.pause(self._name, min(max(left_s, _FAST_POLL_S), _SLOW_POLL_S), cancel)

    def _take_spectrum(self, integration_us: int, cancel: threading.Event) -> Frame | None:
        """None for a spectrum that its own metadata shows to be stale."""
        data = self._request(
            MessageType.TAKE_SPECTRUM, reply_bytes=ocean_binary.SPECTRUM_BYTES, cancel=cancel
        )
        if len(data) != ocean_binary.SPECTRUM_BYTES:
            raise self._wrong_size(MessageType.TAKE_SPECTRUM, data)
        frame_id, _, actual_us, trigger = ocean_binary.METADATA.unpack_from(data)
        if frame_id <= self._last_frame_id or (actual_us, trigger) != (integration_us, _FREE_RUN):
            return None
        self._last_frame_id = frame_id
        raw = (
            np.frombuffer(data, "<u4", offset=ocean_binary.METADATA.size) & ocean_binary.PIXEL_MASK
        ).astype(np.float64)
        active = raw[ocean_binary.ACTIVE_PIXELS]
        return Frame(
            counts=checks.linearise(active, raw[ocean_binary.DARK_PIXELS].mean(), self._linearity),
            saturated=active >= ocean_binary.FULL_SCALE,
            exposure_s=actual_us / 1e6,
            frame_id=frame_id,
        )

    def _terms(self, count: MessageType, term: MessageType) -> Floats:
        orders = range(min(self._get(count, "B"), _MAX_TERMS))
        return np.array([self._get(term, "f", bytes([order])) for order in orders])

    def _set(self, setter: MessageType, getter: MessageType, layout: str, value: float) -> None:
        # Untouched if it is right already: a new setpoint would unsettle the cooling.
        if abs(self._get(getter, layout) - value) < 0.1:
            return
        self._request(setter, struct.pack(f"<{layout}", value))
        if not abs((actual := self._get(getter, layout)) - value) < 0.1:
            raise DeviceError(
                f"{self._name} reads back {actual:g} after {_describe(setter)} to {value:g}: "
                "check the value, then switch it off and on"
            )

    def _get(self, kind: MessageType, layout: str, operand: bytes = b"") -> Any:
        data = self._request(kind, operand)
        if len(data) != struct.calcsize(f"<{layout}"):
            raise self._wrong_size(kind, data)
        return struct.unpack(f"<{layout}", data)[0]

    def _request(
        self,
        kind: MessageType,
        operand: bytes = b"",
        reply_bytes: int = 0,
        cancel: threading.Event | None = None,
    ) -> bytes:
        """Each request has its own number, so a late reply to an earlier one is skipped."""
        self._regarding = (self._regarding + 1) % 2**32
        request = ocean_binary.Message(kind, operand, Flag.ACK_REQUESTED, self._regarding, md5=True)
        transfer_s = self._transport.transfer_s(
            2 * ocean_binary.SHORTEST_FRAME + reply_bytes + self._unread_bytes
        )
        deadline = time.monotonic() + self.timeout_s + transfer_s
        self._unread_bytes = max(self._unread_bytes, reply_bytes)
        self._transport.write(request.encode())
        decoder, reply = ocean_binary.Decoder(reply_to=request), None
        while reply is None:
            if cancel:
                checks.pause(self._name, 0, cancel)
            if time.monotonic() > deadline:
                raise DeviceError(
                    f"{self._name} gave no whole reply to {_describe(kind)} in time: check its power and "
                    "cable, and on a serial port the baud rate; after power-up it needs 7 s"
                )
            try:
                reply = decoder.feed(self._transport.read(decoder.missing, 0))
                if reply and self._sends_checksums and not reply.md5 and not reply.error:
                    raise ocean_binary.CorruptFrame("no checksum")
            except ocean_binary.CorruptFrame as error:
                raise DeviceError(
                    f"{self._name} sent a corrupt reply to {_describe(kind)} ({error}): "
                    "check the cable, or use a lower baud rate"
                ) from None
        self._unread_bytes = 0
        self._sends_checksums |= reply.md5
        if reply.flags & (Flag.NACK | Flag.HARDWARE_EXCEPTION):
            fault = "refused" if reply.flags & Flag.NACK else "had a hardware fault during"
            reason = ocean_binary.ERRORS.get(reply.error, f"error {reply.error}")
            raise DeviceError(
                f"{self._name} {fault} {_describe(kind)} ({reason}): if it recurs, switch it off and on"
            )
        return reply.data

    def _wrong_size(self, kind: MessageType, data: bytes) -> DeviceError:
        return DeviceError(
            f"{self._name} answered {_describe(kind)} with {len(data)} bytes: check that it is a QE Pro"
        )


def _describe(kind: MessageType) -> str:
    return repr(kind.name.lower().replace("_", " "))


def from_url(url: DeviceUrl) -> QePro:
    url.expect("COM3", *SERIAL_OPTIONS, "cooling_c", "linearise")
    cooling_c = url.number("cooling_c", *ocean_binary.COOLING_RANGE_C)
    return QePro(
        SerialTransport.from_url(url, default_baud=115_200),
        timeout_s=url.timeout_s(1.0),
        cooling_c=-10.0 if cooling_c is None else cooling_c,
        linearise=url.flag("linearise", True),
    )
