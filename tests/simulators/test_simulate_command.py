import math
import subprocess
import sys
import tomllib
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest
from wire_rig import NEVER, is_lit, wired

from ramanlive.acquisition import open_laser, open_spectrometer, open_stage
from ramanlive.acquisition.protocols.ocean_binary import Decoder, Flag, Message, MessageType
from ramanlive.errors import DeviceError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import DEVICES, serve


@contextmanager
def simulating(*arguments, devices):
    """Yields the URLs that the command prints, which are lines of station.toml."""
    command = [sys.executable, "-c", "from ramanlive.cli._main import main; main()", "simulate", *arguments]
    with subprocess.Popen(
        [*command, "--port", "0", "--time-scale", "inf"], stdout=subprocess.PIPE
    ) as process:
        try:
            yield tomllib.loads("".join(process.stdout.readline().decode() for _ in range(devices)))
        finally:
            process.terminate()


def test_a_bench_has_one_sample_that_can_be_changed_while_it_runs(cli):
    with simulating("bench", "--sample", "silicon", devices=3) as urls, ExitStack() as stack:
        openers = {"spectrometer": open_spectrometer, "laser": open_laser, "stage": open_stage}
        spectrometer, laser, stage = (
            stack.enter_context(closing(openers[role](url))) for role, url in urls.items()
        )
        assert all(device.connect().simulated for device in (spectrometer, laser, stage))
        laser.turn_on(50)
        assert spectrometer.expose(0.1, NEVER).counts.argmax() < 200
        port = urls["stage"].rpartition(":")[2]
        assert cli("simulate", "place", "SRM 2241", "--port", port).code == 0
        assert is_lit(spectrometer.expose(0.1, NEVER))
        laser.turn_off()
        assert not is_lit(spectrometer.expose(0.1, NEVER))
        assert cli("simulate", "fault", "nack", "--port", port).code == 0
        with pytest.raises(DeviceError, match="refused"):
            stage.position_um()


def test_a_lone_spectrometer_has_its_light_worked_by_hand(cli):
    with (
        simulating("scpi", "--sample", "SRM 2241", devices=1) as urls,
        closing(open_spectrometer(urls["spectrometer"])) as spectrometer,
    ):
        spectrometer.connect()
        assert is_lit(spectrometer.expose(0.1, NEVER))
        assert cli("simulate", "light", "off", "--port", urls["spectrometer"].split("::")[2]).code == 0
        assert not is_lit(spectrometer.expose(0.1, NEVER))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["place", "granite"], "choose from healthy"),
        (["place", "healthy", "--patient", "-1"], "0 or more"),
        (["fault", "interlock"], "choose from silence"),
        (["qepro"], "cannot listen on port"),
        (["bench", "--sample", "granite"], "no 'granite'"),
        (["bench", "--time-scale", "nan"], "time scale"),
    ],
)
def test_bad_input_is_one_line(cli, arguments, message):
    with serve("qepro", SimulatedBench()) as server:
        outcome = cli("simulate", *arguments, "--port", server.port)
    assert outcome.code == 2
    assert message in outcome.err


def test_a_stopped_simulator_is_named(cli):
    with serve("qepro", SimulatedBench()) as server:
        pass
    assert "no simulator answers" in cli("simulate", "place", "glass", "--port", server.port).err


def test_a_plain_read_of_the_qe_pro_gives_light_that_has_long_gone():
    bench = SimulatedBench(time_scale=math.inf)
    device = DEVICES["qepro"](bench)
    bench.place("SRM 2241")
    bench.laser.turn_on(50)
    bench.clock.skip_to(10)
    bench.laser.turn_off()

    def ask(kind):
        return Decoder().feed(device.handle(Message(kind)).data)

    assert np.median(np.frombuffer(ask(MessageType.TAKE_SPECTRUM).data, "<u4")) > 20_000
    bench.clock.skip_to(10_000)
    assert int.from_bytes(ask(MessageType.COUNT_SPECTRA).data, "little") == 15_698
    assert ask(MessageType.ABORT) is None
    assert ask(MessageType.TAKE_SPECTRUM).flags & Flag.NACK


def test_random_faults_repeat_with_their_seed():
    def fired(seed):
        with wired("cobolt", SimulatedBench(time_scale=math.inf)) as (server, _):
            server.faults.randomise(0.5, seed)
            return [server.device.handle("l0") for _ in range(50)], server.faults.fired

    assert fired(1) == fired(1) != fired(2)
