"""Renishaw WiRE, through its externally controlled measurement interface: JSON-RPC 2.0 over HTTP.

Written from Renishaw's own Python client and examples. It has not run on hardware. WiRE owns the laser,
and the template decides exposure, accumulations and power.
"""

import base64
import itertools
import math
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
import numpy as np

from ramanlive.acquisition.checks import SIMULATED_MARK, pause
from ramanlive.acquisition.interfaces import DeviceInfo, SpectrometerInfo
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.arrays import Picture
from ramanlive.errors import DeviceError, InputError
from ramanlive.formats import read, whole_text
from ramanlive.formats.pictures import read_picture
from ramanlive.spectra import Spectra

_EXAMPLE = "http://127.0.0.1:9880/api"
_POLL_S = 0.05
_START_S = 10.0
_LONGEST_MOVE_S = 60.0
_ARRIVED_UM = 0.5


def from_url(url: DeviceUrl) -> "_Client":
    return _ROLES[url.role](url)


class _Refused(DeviceError):
    """WiRE answered, with an error."""


class _Client:
    def __init__(self, url: DeviceUrl) -> None:
        # One URL may be copied to every role.
        url.expect(_EXAMPLE, "template", "folder", "measurement_s", "timeout_s")
        if not url.address.startswith(("http://", "https://")):
            raise InputError(f"{url} needs WiRE's address, as in wire:{_EXAMPLE}")
        self._url = url
        self._timeout_s = url.timeout_s(5)
        self._ids = itertools.count(1)
        self._http: httpx2.Client | None = None

    def connect(self) -> DeviceInfo:
        self.close()
        self._http = httpx2.Client(trust_env=False)
        self._call("Queue.GetHandles")
        version = ""
        with suppress(_Refused):
            version = str(self._call("version"))
        return DeviceInfo(
            model=f"Renishaw WiRE {version}".strip(),
            serial=self._url.address,
            simulated=SIMULATED_MARK in version,
        )

    def close(self) -> None:
        if self._http:
            self._http.close()
        self._http = None

    def _call(self, method: str, **parameters: object) -> Any:
        if self._http is None:
            raise DeviceError("WiRE is not connected")
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": parameters}
        try:
            timeout_s = max(self._timeout_s, _LONGEST_MOVE_S if method == "WiRE.MoveXYZStage" else 0)
            response = self._http.post(self._url.address, json=request, timeout=timeout_s)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise DeviceError(
                "WiRE does not answer: start it, with externally controlled measurement switched on"
            ) from error
        if response.status_code != 200:
            raise _Refused(f"WiRE refused {method}: {response.text[:200] or response.status_code}")
        with self._understanding(method):
            reply = response.json()
            if reply.get("error"):
                raise _Refused(f"WiRE refused {method}: {reply['error']['message']}")
            return reply["result"]

    @contextmanager
    def _understanding(self, method: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DeviceError(f"WiRE's reply to {method} cannot be understood") from error


class WireSpectrometer(_Client):
    def __init__(self, url: DeviceUrl) -> None:
        super().__init__(url)
        if "template" not in url.options:
            raise InputError(f"{url} needs a measurement template saved by WiRE: add ?template=FILE.wxm")
        self._longest_s = url.number("measurement_s", 0.01, 86_400) or 900

    def connect(self) -> SpectrometerInfo:
        """Only a measurement would tell the axis, and it would light the laser."""
        self._template()
        return SpectrometerInfo(
            **vars(super().connect()),
            axis=np.empty(0),
            axis_unit="cm-1",
            full_scale=None,
            min_exposure_s=0,
            max_exposure_s=math.inf,
        )

    def measure(self, cancel: threading.Event) -> Spectra:
        pause("WiRE", 0, cancel)
        with ExitStack() as ending:
            folder = self._url.options.get("folder") or ending.enter_context(
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            )
            # A new name each time, so that an earlier file is never taken for this one.
            path = Path(folder, f"{uuid.uuid4().hex}.wdf").absolute()
            template = self._template()
            # Renishaw's example passes the template as wxmString, and its later users as remoteString.
            handle = self._call(
                "Queue.Add", paused=True, monitor=False, wxmString=template, remoteString=template
            )
            try:
                self._call("Measurement.SetFilename", handle=handle, filename=str(path))
                self._call("Queue.Continue", handle=handle)
                self._wait(handle, cancel)
            except BaseException:
                self._abort(handle)
                raise
            self._call("Queue.Remove", handle=handle)
            try:
                spectra = read(path)
            except (OSError, InputError) as error:
                raise DeviceError(
                    f"WiRE's file cannot be read ({error}): if WiRE runs on another PC or account, "
                    "add &folder= with a folder that both reach by that name"
                ) from error
        if len(spectra) != 1:
            raise DeviceError(f"WiRE's template gave {len(spectra)} spectra: save one for a single spectrum")
        return spectra

    def temperature_c(self) -> None:
        """WiRE does not tell it, but asking shows that WiRE is still there."""
        self._call("Queue.GetHandles")

    def _template(self) -> str:
        try:
            return whole_text(Path(self._url.options["template"]).expanduser())
        except (OSError, InputError) as error:
            raise DeviceError(f"WiRE's template cannot be read: {error}") from error

    def _wait(self, handle: object, cancel: threading.Event) -> None:
        began, has_run = time.monotonic(), False
        while (state := self._call("Queue.GetMeasurementState", handle=handle)) != "COMPLETE":
            waited_s = time.monotonic() - began
            if state == "IDLE" and (has_run or waited_s > _START_S):
                raise DeviceError(
                    "WiRE's measurement was aborted there, or never began: look at WiRE's window"
                )
            if waited_s > self._longest_s:
                raise DeviceError(f"WiRE's measurement took over {self._longest_s:g} s: raise measurement_s")
            has_run |= state != "IDLE"
            pause("WiRE", _POLL_S, cancel)

    def _abort(self, handle: object) -> None:
        try:
            self._call("Queue.Abort", handle=handle)
        except DeviceError as error:
            raise DeviceError(
                f"{error}. WiRE MAY STILL BE MEASURING, with its laser on: abort it there"
            ) from error
        with suppress(DeviceError):
            self._call("Queue.Remove", handle=handle)


class WireCamera(_Client):
    def capture(self, cancel: threading.Event) -> Picture:
        pause("WiRE", 0, cancel)
        reply = self._call("WiRE.GetImage")
        with self._understanding("WiRE.GetImage"):
            return read_picture(base64.b64decode(reply["data"]), "WiRE's picture")


class _Axes(_Client):
    def halt(self) -> None:
        """WiRE has no call that stops its stage: a move that has begun runs to its target."""

    def _position_um(self, axes: str) -> list[float]:
        reply = self._call("WiRE.GetXYZStagePosition")
        with self._understanding("WiRE.GetXYZStagePosition"):
            return [float(reply[f"{axis}Position"]) for axis in axes]

    def _move(self, cancel: threading.Event, **target_um: float) -> None:
        if not all(map(math.isfinite, target_um.values())):
            raise DeviceError(f"WiRE's stage cannot move to {tuple(target_um.values())} µm")
        pause("WiRE", 0, cancel)
        # The other axes get their present positions, which is harmless even if their flags are ignored.
        whole_um = dict(zip("xyz", self._position_um("xyz"), strict=True)) | target_um
        targets = {f"{axis}TargetPos": float(value) for axis, value in whole_um.items()}
        self._call(
            "WiRE.MoveXYZStage", **targets, **{f"move{axis.upper()}": axis in target_um for axis in "xyz"}
        )
        deadline = time.monotonic() + self._timeout_s
        while math.dist(self._position_um("".join(target_um)), list(target_um.values())) > _ARRIVED_UM:
            if time.monotonic() > deadline:
                raise DeviceError("WiRE's stage did not reach its target: check its limits in WiRE")
            pause("WiRE", _POLL_S, cancel)


class WireStage(_Axes):
    def move_to(self, x_um: float, y_um: float, cancel: threading.Event) -> None:
        self._move(cancel, x=x_um, y=y_um)

    def position_um(self) -> tuple[float, float]:
        x_um, y_um = self._position_um("xy")
        return x_um, y_um


class WireFocusDrive(_Axes):
    def move_to(self, z_um: float, cancel: threading.Event) -> None:
        self._move(cancel, z=z_um)

    def position_um(self) -> float:
        return self._position_um("z")[0]


_ROLES: dict[str, type[_Client]] = {
    "spectrometer": WireSpectrometer,
    "stage": WireStage,
    "camera": WireCamera,
    "focus_drive": WireFocusDrive,
}
