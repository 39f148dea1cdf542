"""A hand on a running simulator: a connection that opens with PREFIX talks to the bench, not the device."""

import socket
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ramanlive.errors import InputError, RamanliveError, describe_invalid
from ramanlive.simulators.wire.device import WireDevice

PREFIX = b"#ramanlive "
HAND_POWER_MW = 50.0

_DONE = b"done\n"
_REFUSED = b"refused: "
_TIMEOUT_S = 3.0


class Order(BaseModel):
    action: Literal["place", "light", "fault"]
    name: str
    patient: int | None = None


def send(port: int, order: Order) -> None:
    try:
        with socket.create_connection(("127.0.0.1", port), _TIMEOUT_S) as connection:
            connection.sendall(PREFIX + order.model_dump_json().encode() + b"\n")
            with connection.makefile("rb") as replies:
                reply = replies.readline(4096)
    except OSError:
        reply = b""
    if reply.startswith(_REFUSED):
        raise InputError(reply.removeprefix(_REFUSED).decode(errors="replace").strip())
    if reply != _DONE:
        raise InputError(f"no simulator answers on port {port}: start one with `ramanlive simulate bench`")


def obey(device: WireDevice[Any], line: bytes) -> bytes:
    try:
        order = Order.model_validate_json(line.removeprefix(PREFIX))
        match order.action, order.name:
            case "place", _:
                device.bench.place(order.name, order.patient)
            case "fault", _:
                device.faults.inject(order.name)
            case "light", "on":
                device.bench.laser.turn_on(HAND_POWER_MW)
            case "light", "off":
                device.bench.laser.turn_off()
            case _:
                raise InputError(f"the light is on or off, not {order.name!r}")
    except ValidationError as error:
        return _REFUSED + describe_invalid(error).encode() + b"\n"
    except RamanliveError as error:
        return _REFUSED + str(error).encode() + b"\n"
    return _DONE
