import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from wire_rig import NEVER, driver_for, wired

from ramanlive.errors import DeviceError, InputError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireServer
from ramanlive.simulators.wire.scpi import ScpiDevice

MANUAL = Path(__file__).parents[2] / "docs" / "instruments.md"
# Big-endian 10, 2570, 13 and 1000: three of its bytes are LF, and one is CR.
BLOCK = bytes.fromhex("23 31 38 00 0A 0A 0A 00 0D 03 E8")


class Acme(ScpiDevice):
    """The made-up model that the manual's example profile describes."""

    url_template = "scpi:TCPIP::127.0.0.1::{port}::SOCKET"

    def __init__(self):
        self.exposure_ms, self.block, self.ends_blocks, self.reads = "1", BLOCK, True, 0
        handlers = {
            "*IDN?": lambda _: "Acme,R1,42,1.0",
            "SENSe:AVERage": lambda _: None,
            "SENSe:AVERage?": lambda _: "+1.0E0",
            "SENSe:TIME": lambda text: setattr(self, "exposure_ms", text),
            "SENSe:TIME?": lambda _: self.exposure_ms,
            "SENSe:WAVelengths?": lambda _: "800,801,802,803",
            "READ?": self.read,
        }
        super().__init__(SimulatedBench(), handlers)

    def read(self, _):
        self.reads += 1
        return self.block[:-1] + bytes([self.block[-1] + self.reads % 2])

    def answer(self, request, fault):
        reply = super().answer(request, fault)
        return reply[:-1] if request == "READ?" and not self.ends_blocks else reply


@pytest.fixture
def profile(tmp_path):
    path = tmp_path / "acme.toml"
    path.write_text(re.search(r"```toml\n(# acme\.toml.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1])
    return path


def edit(profile, old, new):
    assert old in profile.read_text()
    profile.write_text(profile.read_text().replace(old, new, 1))


def measure(device, profile):
    with (
        WireServer(device) as server,
        closing(driver_for("scpi", server.url, profile=profile, timeout_s=0.3)) as driver,
    ):
        return driver.connect(), [driver.expose(0.05, NEVER) for _ in range(2)]


@pytest.mark.parametrize("variant", ["plain", "no line ending", "status in line"])
def test_the_manuals_profile_reads_a_block_by_its_length(profile, variant):
    device = Acme()
    device.ends_blocks = variant != "no line ending"
    if variant == "status in line":
        edit(profile, "[[settings]]", "status_in_line = true\n[[settings]]")
    info, frames = measure(device, profile)
    assert (info.model, info.serial, info.simulated, info.min_exposure_s) == ("Acme R1", "42", False, 0.001)
    assert device.exposure_ms == "50"
    assert [frame.counts.tolist() for frame in frames] == [[10, 2570, 13, 1000]] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("READ?", "FETCH?", r"refused 'FETCH\?' \(-113,.Undefined header"),
        ("SENS:AVER 1", "SENS:MEAN 1", r"refused 'SENS:MEAN 1' \(-113"),
        ('expect = "1"', 'expect = "2"', "reads back"),
        ('"uint16"', '"text"', "binary block, but the profile says text"),
        ('"uint16"', '"uint32"', "2 values that do not fit its axis of 4"),
    ],
)
def test_a_profile_that_does_not_fit_the_device_says_where(profile, old, new, message):
    edit(profile, old, new)
    with pytest.raises(DeviceError, match=message):
        measure(Acme(), profile)


@pytest.mark.parametrize(
    ("block", "message"), [(b"#216" + BLOCK[3:], "cut short"), (b"#0" + BLOCK[3:], "no sense")]
)
def test_a_short_block_is_never_padded(profile, block, message):
    device = Acme()
    device.block = block
    with pytest.raises(DeviceError, match=message):
        measure(device, profile)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("byte_order", "order", "spectrum.order"),
        ('byte_order = "big"', "", "needs a byte_order"),
        ("{value}", "", "exposure.set"),
        ('unit = "ms"', 'unit = "hours"', "exposure.unit"),
        ("[axis]", "[axis", "cannot be read as UTF-8 TOML"),
    ],
)
def test_a_faulty_profile_is_refused_before_any_connection(profile, old, new, message):
    edit(profile, old, new)
    with pytest.raises(InputError, match=message):
        driver_for("scpi", "scpi:unopened", profile=profile)


def test_an_unknown_profile_lists_the_shipped_ones():
    with pytest.raises(InputError, match="aq6373 or spektralwerk"):
        driver_for("scpi", "scpi:unopened", profile="acme")


def test_averaging_left_on_by_other_software_is_turned_off():
    with wired("scpi") as (server, driver):
        assert server.device.averages > 1
        driver.connect()
        assert server.device.averages == 1


def test_an_analyser_gives_linear_power_and_notices_a_changed_span():
    with wired("aq6373") as (server, driver):
        driver.connect()
        assert np.median(driver.expose(1, NEVER).counts) == pytest.approx(1508, abs=2)
        server.device.wavelengths_nm = server.device.wavelengths_nm + 5
        with pytest.raises(DeviceError, match="span was changed"):
            driver.expose(1, NEVER)
