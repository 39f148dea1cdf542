"""`ramanlive simulate`: wire-level devices on loopback ports, and a hand on them while they run."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

import typer

from ramanlive.cli._output import note
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import DEVICES, WireBench, WireServer, serve
from ramanlive.simulators.wire.control import HAND_POWER_MW, Order, send
from ramanlive.simulators.wire.renishaw import RenishawDevice

command = typer.Typer(help="Simulate instruments on loopback ports, speaking their makers' protocols.")

Port = Annotated[int, typer.Option(min=0, max=65535, help="The TCP port on 127.0.0.1; 0 takes any free one.")]
RunningPort = Annotated[int, typer.Option(min=1, max=65535, help="The port of a running simulator.")]
Sample = Annotated[str, typer.Option(help="What lies under the objective, such as polystyrene or healthy.")]
Seed = Annotated[int, typer.Option(help="Fixes the instrument's errors, patients, noise and faults.")]
TimeScale = Annotated[float, typer.Option(help="Simulated seconds per real second.")]
FaultRate = Annotated[float, typer.Option(help="The share of requests that draw a random fault.")]

_DEFAULT_SAMPLE = "mixed slide"


def _protocol(role: str) -> object:
    names = [name for name, device in DEVICES.items() if device.role == role]

    def check(name: str) -> str:
        if name not in names:
            raise typer.BadParameter(f"choose from {', '.join(names)}")
        return name

    return typer.Option(help=f"Its protocol: {', '.join(names)}.", callback=check)


@command.command()
def bench(
    port: Port = 5000,
    spectrometer: Annotated[str, _protocol("spectrometer")] = "qepro",
    laser: Annotated[str, _protocol("laser")] = "cobolt",
    sample: Sample = _DEFAULT_SAMPLE,
    seed: Seed = 0,
    time_scale: TimeScale = 1.0,
    fault_rate: FaultRate = 0.0,
) -> None:
    """Spectrometer, laser and stage on one sample, on PORT and the next two ports."""
    optics = _optics(sample, seed, time_scale)
    with WireBench(optics, spectrometer=spectrometer, laser=laser, port=port) as wires:
        _run(dict(zip(("spectrometer", "laser", "stage"), wires.servers, strict=True)), seed, fault_rate)


@command.command()
def wire(
    port: Port = 9880, sample: Sample = _DEFAULT_SAMPLE, seed: Seed = 0, time_scale: TimeScale = 1.0
) -> None:
    """Renishaw's WiRE, with its spectrometer, stage, camera and focus drive."""
    with WireServer(RenishawDevice(_optics(sample, seed, time_scale)), port) as server:
        note("Add ?template=FILE to the spectrometer's line. Here, any text file will do.")
        _run(dict.fromkeys(("spectrometer", "stage", "camera", "focus_drive"), server), seed, 0)


def _device_command(name: str, role: str) -> Callable[..., None]:
    def run(
        port: Port = 5000,
        sample: Sample = _DEFAULT_SAMPLE,
        seed: Seed = 0,
        time_scale: TimeScale = 1.0,
        fault_rate: FaultRate = 0.0,
    ) -> None:
        optics = _optics(sample, seed, time_scale)
        if role == "spectrometer":
            optics.laser.turn_on(HAND_POWER_MW)
        with serve(name, optics, port) as server:
            _run({role: server}, seed, fault_rate)

    return run


for _name, _device in DEVICES.items():
    _help = _device.title + (", with the light on." if _device.role == "spectrometer" else ".")
    command.command(_name, help=_help)(_device_command(_name, _device.role))


@command.command()
def place(
    sample: Annotated[str, typer.Argument(help="Such as polystyrene, neon, healthy or 'mixed slide'.")],
    port: RunningPort = 5000,
    patient: Annotated[int | None, typer.Option(help="Whose smear; by default a new patient's.")] = None,
) -> None:
    """Put another sample under a running simulator's objective."""
    send(port, Order(action="place", name=sample, patient=patient))


@command.command()
def light(state: Annotated[Literal["on", "off"], typer.Argument()], port: RunningPort = 5000) -> None:
    """Work a running simulator's laser by hand, as on a bench with no laser driver."""
    send(port, Order(action="light", name=state))


@command.command()
def fault(
    name: Annotated[str, typer.Argument(help="Such as silence, late, disconnect or interlock.")],
    port: RunningPort = 5000,
) -> None:
    """Make the device on PORT commit one fault."""
    send(port, Order(action="fault", name=name))


def _optics(sample: str, seed: int, time_scale: float) -> SimulatedBench:
    optics = SimulatedBench(seed, time_scale)
    optics.place(sample)
    return optics


def _run(servers: dict[str, WireServer], seed: int, fault_rate: float) -> None:
    for offset, server in enumerate(servers.values()):
        server.faults.randomise(fault_rate, seed + offset)
    with suppress(KeyboardInterrupt):
        for role, server in servers.items():
            print(f'{role} = "{server.url}"', flush=True)
        note(f"Change the sample with `ramanlive simulate place NAME --port {server.port}`. Ctrl-C stops.")
        while True:
            time.sleep(3600)
