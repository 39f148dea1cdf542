"""Devices that speak their makers' protocols, so that the real drivers run against the simulated bench."""

from ramanlive.simulators.wire.bench import DEVICES, WireBench, serve
from ramanlive.simulators.wire.server import WireServer, serve_on_pty

__all__ = ["DEVICES", "WireBench", "WireServer", "serve", "serve_on_pty"]
