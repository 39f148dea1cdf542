"""Renishaw WiRE's externally controlled measurement: JSON-RPC 2.0 over HTTP, and the `.wdf` that it saves."""

import base64
import io
import itertools
import json
import re
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ramanlive.arrays import Floats
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.spectrograph import LASER_NM
from ramanlive.simulators.wire.device import WireDevice

_POWER_MW, _EXPOSURE_S, _FRAMES = 50.0, 0.1, 3
_MAX_REQUEST_BYTES = 10_000_000


@dataclass
class _Measurement:
    state: str = "IDLE"
    filename: str | None = None
    abort: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None


class RenishawDevice(WireDevice[bytes]):
    """A whole microscope. Any template means 0.3 s at 50 mW, on a true axis, less the dark."""

    url_template = "wire:http://127.0.0.1:{port}/api"

    def __init__(self, bench: SimulatedBench) -> None:
        super().__init__(bench)
        self.queue: dict[int, _Measurement] = {}
        self._handles = itertools.count(1)
        self._methods: dict[str, Callable[..., Any]] = {
            "version": lambda: f"SIM-W{bench.seed}",
            "Queue.Add": self._add,
            "Queue.Continue": self._continue,
            "Queue.Abort": self._abort,
            "Queue.Remove": lambda handle: bool(self.queue.pop(handle)),
            "Queue.GetHandles": lambda: list(self.queue) or None,
            "Queue.GetMeasurementState": lambda handle: self.queue[handle].state,
            "Measurement.SetFilename": self._set_filename,
            "WiRE.GetImage": self._image,
            "WiRE.GetXYZStagePosition": self._position,
            "WiRE.MoveXYZStage": self._move,
        }

    def reader(self) -> Callable[[bytes], list[bytes]]:
        unread = b""

        def read(data: bytes) -> list[bytes]:
            nonlocal unread
            unread = (unread + data)[:_MAX_REQUEST_BYTES]
            head, ended, body = unread.partition(b"\r\n\r\n")
            length = re.search(rb"(?im)^content-length: *(\d{1,9})", head)
            if not ended or len(body) < (size := int(length[1]) if length else 0):
                return []
            unread = body[size:]
            return [body[:size]]

        return read

    def name_of(self, request: bytes) -> str:
        return request.decode(errors="replace")

    def can_commit(self, fault: str, request: bytes) -> bool:
        return fault != "ignore" or b"Continue" in request or b"MoveXYZ" in request

    def answer(self, request: bytes, fault: str | None) -> bytes:
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": None}
        try:
            call = json.loads(request)
            reply["id"] = call["id"]
            if fault == "nack":
                raise DeviceError("the instrument is busy")
            reply["result"] = fault == "ignore" or self._methods[call["method"]](**call["params"])
        except (ValueError, LookupError, TypeError, DeviceError) as error:
            reply["error"] = {"code": -32000, "message": str(error)}
        body = json.dumps(reply).encode()
        return (
            b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
            + body
        )

    def _add(self, paused: bool, monitor: bool, wxmString: str = "", remoteString: str = "") -> int:
        if not (wxmString or remoteString):
            raise DeviceError("the template is empty")
        self.queue[handle := next(self._handles)] = _Measurement()
        if not paused:
            self._continue(handle)
        return handle

    def _set_filename(self, handle: int, filename: str, autoincrement: bool = False) -> str:
        if Path(filename).suffix != ".wdf":
            raise DeviceError("the file's name must end in .wdf")
        self.queue[handle].filename = filename
        return filename

    def _continue(self, handle: int) -> bool:
        measurement = self.queue[handle]
        measurement.state = "RUNNING"
        measurement.thread = threading.Thread(target=self._measure, args=(measurement,), daemon=True)
        measurement.thread.start()
        return True

    def _abort(self, handle: int) -> bool:
        self.queue[handle].abort.set()
        if thread := self.queue[handle].thread:
            thread.join()
        return True

    def _measure(self, measurement: _Measurement) -> None:
        def counts() -> Floats:
            frames = [self.bench.spectrometer.expose(_EXPOSURE_S, measurement.abort) for _ in range(_FRAMES)]
            return np.asarray(np.median([frame.counts for frame in frames], axis=0))

        try:
            self.bench.next_cell()
            dark = counts()
            try:
                self.bench.laser.turn_on(_POWER_MW)
                signal = counts() - dark
            finally:
                self.bench.laser.turn_off()
            if measurement.filename:
                with Path(measurement.filename).open("xb") as file:
                    file.write(_wdf(self.bench.truth.shift_cm1[::-1], signal[::-1]))
            measurement.state = "COMPLETE"
        except (Cancelled, DeviceError, OSError):
            measurement.state = "IDLE"

    def _image(self) -> dict[str, str]:
        content = io.BytesIO()
        Image.fromarray(self.bench.camera.capture(self.stopping)).convert("RGB").save(
            content, "JPEG", quality=90
        )
        return {"data": base64.b64encode(content.getvalue()).decode()}

    def _position(self) -> dict[str, float]:
        x_um, y_um = self.bench.stage.position_um()
        return {"xPosition": x_um, "yPosition": y_um, "zPosition": self.bench.focus_drive.position_um()}

    def _move(self, **given: Any) -> bool:
        x_um, y_um, z_um = (
            given[f"{axis}TargetPos"] if given[f"move{axis.upper()}"] else now_um
            for axis, now_um in zip("xyz", self._position().values(), strict=True)
        )
        self.bench.stage.move_to(x_um, y_um, self.stopping)
        self.bench.focus_drive.move_to(z_um, self.stopping)
        return True


def _wdf(shift_cm1: Floats, counts: Floats) -> bytes:
    """The least that Renishaw's own reader accepts: a header, the counts and the axis."""

    def block(name: bytes, body: bytes) -> bytes:
        return name + struct.pack("<IQ", 0, 16 + len(body)) + body

    header = bytearray(block(b"WDF1", bytes(496)))
    struct.pack_into("<IQQIIII", header, 60, counts.size, 1, 1, _FRAMES, 1, counts.size, 0)
    struct.pack_into("<f", header, 156, 1e7 / LASER_NM)
    axis = struct.pack("<II", 19, 1) + shift_cm1.astype("<f4").tobytes()
    return bytes(header) + block(b"DATA", counts.astype("<f4").tobytes()) + block(b"XLST", axis)
