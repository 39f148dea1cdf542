"""Wire-level devices by name, alone or as a whole bench."""

from contextlib import AbstractContextManager, ExitStack
from typing import Any

from ramanlive.errors import InputError
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.wire.aq6373 import Aq6373Device
from ramanlive.simulators.wire.cobolt import CoboltDevice
from ramanlive.simulators.wire.device import WireDevice
from ramanlive.simulators.wire.ips import IpsDevice
from ramanlive.simulators.wire.ms2000 import Ms2000Device
from ramanlive.simulators.wire.qepro import QeProDevice
from ramanlive.simulators.wire.server import WireServer
from ramanlive.simulators.wire.spektralwerk import SpektralwerkDevice

DEVICES: dict[str, type[WireDevice[Any]]] = {
    "qepro": QeProDevice,
    "scpi": SpektralwerkDevice,
    "aq6373": Aq6373Device,
    "cobolt": CoboltDevice,
    "ips": IpsDevice,
    "ms2000": Ms2000Device,
}


def serve(name: str, bench: SimulatedBench, port: int = 0) -> WireServer:
    """Start one of `DEVICES` on a loopback port. Port 0 is any free one."""
    if name not in DEVICES:
        raise InputError(f"there is no simulated {name!r}: choose from {', '.join(DEVICES)}")
    return WireServer(DEVICES[name](bench), port)


class WireBench(AbstractContextManager["WireBench"]):
    """Spectrometer, laser and stage over one bench, on `port` and the next two, or on any free ports."""

    def __init__(
        self, bench: SimulatedBench, *, spectrometer: str = "qepro", laser: str = "cobolt", port: int = 0
    ) -> None:
        with ExitStack() as started:
            self.servers = [
                started.enter_context(serve(name, bench, port and port + offset))
                for offset, name in enumerate((spectrometer, laser, "ms2000"))
            ]
            self.close = started.pop_all().close
        self.spectrometer, self.laser, self.stage = self.servers

    def __exit__(self, *_: object) -> None:
        self.close()
