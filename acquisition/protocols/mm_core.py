"""Micro-Manager's core, with only those devices of a `.cfg` file that the station uses.

The rest stay unloaded: nothing homes or lights unasked, and the laser's shutter is left to the process
that guards it. Devices of one file share a core, since they may share a hub or a port.
"""

import atexit
import logging
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ramanlive.acquisition.interfaces import DeviceInfo
from ramanlive.errors import DeviceError

_TYPES = {"Camera": "Camera", "XYStage": "XYStage", "Focus": "Stage", "Shutter": "Shutter"}
_CORE_LINES = (["Property", "Core", "Initialize"], ["Property", "Core", "TimeoutMs"])
_SHARED: weakref.WeakValueDictionary[Path, "Configuration"] = weakref.WeakValueDictionary()


class Configuration:
    """`wanted` holds (Micro-Manager's role, label or None) for every driver made from this file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.wanted: set[tuple[str, str | None]] = set()
        self.snapping = threading.Lock()
        self._core: Any = None
        self._labels: dict[tuple[str, str | None], str] = {}
        self._users: set[object] = set()

    @classmethod
    def shared(cls, path: Path) -> "Configuration":
        return _SHARED.setdefault(path.resolve(), cls(path))

    def open(self, user: object, role: str, label: str | None) -> tuple[str, DeviceInfo]:
        if (role, label) not in self._labels:
            self._load()
        self._users.add(user)
        label = self._labels[role, label]
        with self.core(label) as core:
            library = core.getDeviceLibrary(label)
            serials = [name for name in ("SerialNumber", "CameraID") if core.hasProperty(label, name)]
            return label, DeviceInfo(
                model=f"{library} {core.getDeviceName(label)}",
                serial=core.getProperty(label, serials[0]) if serials else label,
                simulated=library == "DemoCamera",
            )

    def release(self, user: object) -> None:
        self._users.discard(user)
        if not self._users and not self.snapping.locked():
            self._unload()

    @contextmanager
    def core(self, label: str) -> Iterator[Any]:
        """After a fault, the next driver to connect loads the devices afresh."""
        if self._core is None:
            raise DeviceError(f"Micro-Manager's {label} is not connected")
        try:
            yield self._core
        except (RuntimeError, OSError, ValueError) as error:
            self._labels = {}
            raise DeviceError(f"Micro-Manager, {label}: {' '.join(str(error).split())}") from error

    def _load(self) -> None:
        if self._core is None:
            level = logging.root.level
            try:
                from pymmcore_plus import CMMCorePlus
            except ImportError as error:
                raise DeviceError(
                    f"mm: needs pymmcore-plus ({error}): install ramanlive[micromanager]"
                ) from error
            # Its import turns on every library's debug log.
            logging.root.setLevel(level)
            self._core = CMMCorePlus()
            # Adapters that are still loaded when Python ends can abort the process.
            atexit.register(self._unload)
        self._unload()
        with self.core(self.path.name) as core, tempfile.TemporaryDirectory() as folder:
            # Labels pass through in whichever encoding Micro-Manager saved them.
            text = self.path.read_text(encoding="utf-8-sig", errors="surrogateescape")
            lines = [line.strip().split(",") for line in text.splitlines() if "," in line]
            labels = {each: self._choose(lines, *each) for each in self.wanted}
            # A file may open a shutter as it loads.
            shutters = [[label, "State"] for (role, _), label in labels.items() if role == "Shutter"]
            lines = [line for line in lines if line[-3:-1] not in shutters]
            excerpt = Path(folder, self.path.name)
            excerpt.write_text(_excerpt(lines, set(labels.values())), "utf-8", "surrogateescape")
            core.loadSystemConfiguration(excerpt)
            core.setAutoShutter(False)
            self._labels = labels

    def _unload(self) -> None:
        self._labels = {}
        if self._core is not None:
            with suppress(RuntimeError, OSError):
                self._core.unloadAllDevices()

    def _choose(self, lines: list[list[str]], role: str, label: str | None) -> str:
        devices = {line[1]: line[2:4] for line in lines if line[0] == "Device" and len(line) == 4}
        choices = [name for name, device in devices.items() if self._type(*device) == _TYPES[role]]
        # Adapters that make their devices behind a hub do not list them, so their type is unknown.
        if label in choices or (label in devices and self._type(*devices[label]) is None):
            return str(label)
        # The core's own shutter is mostly the lamp's, so it is never taken for the laser's.
        usual = [line[3] for line in lines if line[:3] == ["Property", "Core", role] and role != "Shutter"]
        if label is None and len(found := [name for name in usual if name in devices] or choices) == 1:
            return found[0]
        option = "stage" if role == "XYStage" else role.lower()
        if not choices:
            raise DeviceError(
                f"{self.path} has no {option} whose adapter loads: if Micro-Manager itself opens this file, "
                "set MICROMANAGER_PATH to its folder"
            )
        raise DeviceError(f"{self.path}: say which {option} with ?{option}=NAME, one of {', '.join(choices)}")

    def _type(self, library: str, adapter: str) -> str | None:
        from pymmcore_plus import DeviceType

        with suppress(RuntimeError, OSError, ValueError):
            at = self._core.getAvailableDevices(library).index(adapter)
            return str(DeviceType(self._core.getAvailableDeviceTypes(library)[at]).name).removesuffix(
                "Device"
            )
        return None


def _excerpt(lines: list[list[str]], labels: set[str]) -> str:
    """The lines on these devices, and on those that they name: hubs, ports, and parts of a virtual device."""
    devices = {line[1] for line in lines if line[0] == "Device"}
    about = [(_subject(line), line) for line in lines]
    naming = [
        (subject, line[-1]) for subject, line in about if line[0] in ("Parent", "Property", "ConfigGroup")
    ]
    while more := ({named for subject, named in naming if subject in labels} & devices) - labels:
        labels = labels | more
    kept = (line for subject, line in about if subject in labels or line[:3] in _CORE_LINES)
    return "".join(",".join(line) + "\n" for line in kept)


def _subject(line: list[str]) -> str | None:
    """The device that a line sets up. Of the presets, only Startup is applied on loading."""
    if line[0] == "ConfigGroup":
        return line[3] if line[1:3] == ["System", "Startup"] and len(line) > 3 else None
    return (
        line[1] if line[0] in ("Device", "Property", "Parent", "Label", "Delay", "FocusDirection") else None
    )
