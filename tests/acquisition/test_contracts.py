"""One suite for each interface, run on every driver and on the in-process devices."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
from seabreeze_stand_in import StandIn
from wire_rig import NEVER, eventually, is_lit, wired

from ramanlive.acquisition.drivers.seabreeze import SeaBreeze
from ramanlive.acquisition.interfaces import Laser, Spectrometer, Stage, WarmingLaser
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.simulators import SimulatedBench


@pytest.fixture
def time_scale():
    return math.inf


@pytest.fixture
def bench(time_scale):
    return SimulatedBench(time_scale=time_scale)


def device_on(bench, name, in_process):
    if name == "seabreeze":
        return nullcontext((None, SeaBreeze("seabreeze:SIM-1", lambda: StandIn(bench))))
    return nullcontext((None, in_process)) if name == "sim" else wired(name, bench)


class TestSpectrometer:
    @pytest.fixture(params=["sim", "qepro", "scpi", "aq6373", "seabreeze"])
    def spectrometer(self, request, bench):
        with device_on(bench, request.param, bench.spectrometer) as (_, device):
            self.info = device.connect()
            self.exposure_s = max(0.1, self.info.min_exposure_s)
            yield device

    def test_it_describes_itself(self, spectrometer, bench):
        assert isinstance(spectrometer, Spectrometer)
        assert self.info.simulated
        assert self.info.axis_unit == "nm"
        assert self.info.axis == pytest.approx(bench.spectrograph.makers_axis_nm, abs=1e-3)
        assert spectrometer.temperature_c() in (None, -10)

    def test_a_band_arrives_on_its_pixel(self, spectrometer, bench):
        bench.place("polystyrene")
        bench.laser.turn_on(50)
        frame = spectrometer.expose(self.exposure_s, NEVER)
        assert (frame.counts.dtype, frame.counts.shape) == (np.float64, (1024,))
        assert bench.truth.shift_cm1[frame.counts.argmax()] == pytest.approx(1001.4, abs=0.9)
        assert frame.exposure_s == self.exposure_s
        assert not frame.saturated.any()

    def test_a_frame_never_predates_the_call(self, spectrometer, bench):
        bench.place("SRM 2241")
        frames = []
        for lit in (False, True, False, True):
            bench.clock.skip_to(bench.clock.now_s() + 5.05)
            bench.laser.turn_on(50) if lit else bench.laser.turn_off()
            frames.append(spectrometer.expose(self.exposure_s, NEVER))
        assert [is_lit(frame) for frame in frames] == [False, True, False, True]
        assert np.median(frames[1].counts) == pytest.approx(np.median(frames[3].counts), rel=0.01)
        assert (np.diff([frame.frame_id for frame in frames]) > 0).all()

    # A scanning analyser has neither exposure nor full scale.
    @pytest.mark.parametrize("spectrometer", ["sim", "qepro", "scpi", "seabreeze"], indirect=True)
    def test_counts_follow_the_exposure_until_they_saturate(self, spectrometer, bench):
        bench.place("SRM 2241")
        bench.laser.turn_on(50)
        short, long, clipped = (spectrometer.expose(exposure_s, NEVER) for exposure_s in (0.02, 0.2, 0.5))
        assert np.median((long.counts - 1500) / (short.counts - 1500)) == pytest.approx(10, rel=0.004)
        assert clipped.saturated[-1]
        assert not clipped.saturated[0]

    @pytest.mark.parametrize("exposure_s", [1e-4, 1e5, math.nan])
    def test_an_impossible_exposure_is_refused(self, spectrometer, exposure_s):
        with pytest.raises(DeviceError, match="cannot expose"):
            spectrometer.expose(exposure_s, NEVER)

    @pytest.mark.parametrize("time_scale", [1])
    def test_an_exposure_can_be_cancelled(self, spectrometer):
        cancel = threading.Event()
        threading.Timer(0.05, cancel.set).start()
        with pytest.raises(Cancelled):
            spectrometer.expose(min(1000, self.info.max_exposure_s), cancel)

    def test_it_works_after_a_cancel_and_after_reconnecting(self, spectrometer):
        cancel = threading.Event()
        cancel.set()
        with pytest.raises(Cancelled):
            spectrometer.expose(self.exposure_s, cancel)
        assert not is_lit(spectrometer.expose(self.exposure_s, NEVER))
        spectrometer.close()
        spectrometer.close()
        assert spectrometer.connect().serial == self.info.serial
        assert not is_lit(spectrometer.expose(self.exposure_s, NEVER))


class TestLaser:
    @pytest.fixture(params=["sim", "cobolt", "ips"])
    def laser(self, request, bench):
        with device_on(bench, request.param, bench.laser) as (_, device):
            self.info = device.connect()
            yield device

    def test_it_describes_itself(self, laser):
        assert isinstance(laser, Laser)
        assert (self.info.simulated, self.info.wavelength_nm) == (True, 785)

    def test_it_gives_the_power_asked_for_and_stops(self, laser, bench):
        for power_mw in (12.5, 50):
            laser.turn_on(power_mw)
            status = laser.status()
            assert (status.emitting, status.fault) == (True, None)
            assert status.power_mw == pytest.approx(power_mw) == bench.focus.power_mw
        laser.turn_off()
        assert not bench.truth.emitting
        assert not laser.status().emitting

    def test_an_unsafe_power_is_refused_not_clamped(self, laser, bench):
        for power_mw in (0, -1, math.nan, math.inf, 201):
            with pytest.raises(DeviceError):
                laser.turn_on(power_mw)
            assert not bench.truth.emitting

    def test_cuts_from_another_thread_leave_replies_in_step(self, laser, bench):
        laser.turn_on(50)
        with ThreadPoolExecutor() as other:
            for _ in range(20):
                cut = other.submit(laser.cut)
                assert laser.status().power_mw in (0, 50)
                cut.result()
        eventually(lambda: not bench.truth.emitting)
        laser.turn_on(20)
        assert laser.status().power_mw == pytest.approx(20)

    def test_an_open_interlock_shows_and_clearing_it_gives_no_light(self, laser, bench):
        laser.turn_on(50)
        bench.laser.open_interlock()
        assert not laser.status().emitting
        laser.turn_off()
        bench.laser.close_interlock()
        laser.clear_fault()
        assert laser.status().fault is None
        assert not bench.truth.emitting
        if isinstance(laser, WarmingLaser):
            laser.allow_warm_up()
        laser.turn_on(50)
        assert laser.status().emitting


class TestStage:
    @pytest.fixture(params=["sim", "ms2000"])
    def stage(self, request, bench):
        with device_on(bench, request.param, bench.stage) as (_, device):
            assert isinstance(device, Stage)
            assert device.connect().simulated
            yield device

    @pytest.mark.parametrize("time_scale", [math.inf, 100])
    def test_a_move_returns_on_arrival(self, stage, bench):
        for target in ((100, -25.5), (-12_345.6, 0), (-12_345.6, 0)):
            stage.move_to(*target, NEVER)
            assert bench.stage.position_um() == pytest.approx(target) == stage.position_um()

    @pytest.mark.parametrize("x_um", [30_000, 1e9, math.nan])
    def test_an_unreachable_target_is_an_error(self, stage, x_um):
        with pytest.raises(DeviceError):
            stage.move_to(x_um, 0, NEVER)

    @pytest.mark.parametrize("time_scale", [1])
    @pytest.mark.parametrize(("how", "error"), [("cancel", Cancelled), ("halt", DeviceError)])
    def test_a_move_can_be_stopped_from_another_thread(self, stage, bench, how, error):
        cancel = threading.Event()
        with ThreadPoolExecutor() as other:
            move = other.submit(stage.move_to, 20_000, 0, cancel)
            eventually(bench.focus.arrival_s)
            cancel.set() if how == "cancel" else stage.halt()
            with pytest.raises(error):
                move.result()
        eventually(lambda: bench.focus.arrival_s() is None)
        assert 0 < stage.position_um()[0] < 19_000
        stage.move_to(0, 0, NEVER)
