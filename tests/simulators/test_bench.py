import math
import threading

import numpy as np
import pytest
from pybaselines import Baseline
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from ramanlive.errors import DeviceError, InputError
from ramanlive.simulators import CLASSES, LASER_NM, SimulatedBench
from ramanlive.spectra import shift_from_wavelength

NEVER = threading.Event()


@pytest.fixture
def bench():
    return SimulatedBench(time_scale=math.inf)


def frames(bench, count, exposure_s=0.1):
    return np.array([bench.spectrometer.expose(exposure_s, NEVER).counts for _ in range(count)])


def signal(bench, name):
    """Dark-subtracted, and free of cosmic rays."""
    dark = np.median(frames(bench, 5), axis=0)
    bench.place(name)
    bench.laser.turn_on(50)
    return np.median(frames(bench, 5), axis=0) - dark


def summit(axis, counts, near):
    top = np.argmax(np.where(abs(axis - near) < 8, counts, 0))
    curve = np.polyfit(axis[top - 1 : top + 2] - near, np.log(counts[top - 1 : top + 2]), 2)
    return near - curve[1] / (2 * curve[0])


def test_a_seed_fixes_the_frames():
    first, again, other = (signal(SimulatedBench(seed, math.inf), "low grade") for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(3))
def test_the_makers_axis_is_uneven_and_needs_calibrating(seed):
    bench = SimulatedBench(seed, math.inf)
    truth = bench.truth.shift_cm1
    assert truth.size == 1024
    assert truth[0] < 400
    assert truth[-1] > 1800
    assert np.diff(truth)[0] > 1.5 * np.diff(truth)[-1]
    assert 2 < abs(shift_from_wavelength(bench.spectrometer.connect().axis, LASER_NM) - truth).max() < 10


def test_drift_spares_a_working_day_but_not_a_month(bench):
    def band_cm1():
        return summit(morning, signal(bench, "silicon"), 520.45)

    morning = bench.truth.shift_cm1
    bench.clock.skip_to(8 * 3600)
    assert 0.05 < abs(band_cm1() - 520.45) < 0.4
    bench.laser.turn_off()
    bench.clock.skip_to(30 * 86_400)
    assert abs(band_cm1() - 520.45) > 2


@pytest.mark.parametrize(
    ("name", "band_cm1"),
    [
        ("polystyrene", 1001.4),
        ("paracetamol", 1323.9),
        ("cyclohexane", 801.3),
        ("benzonitrile", 1000.7),
        ("naphthalene", 1382.2),
        ("toluene/acetonitrile", 1003.6),
        ("sulfur", 473.2),
        ("silicon", 520.45),
        ("calcite", 1085.91),
    ],
)
def test_standards_show_their_published_band_unsaturated(bench, name, band_cm1):
    counts = signal(bench, name)
    assert summit(bench.truth.shift_cm1, counts, band_cm1) == pytest.approx(band_cm1, abs=0.15)
    assert 20_000 < counts.max() < 150_000


def test_neon_shines_without_the_laser(bench):
    bench.place("neon")
    brightest = np.argmax(np.median(frames(bench, 3), axis=0))
    assert bench.truth.shift_cm1[brightest] == pytest.approx(1e7 / 785 - 1e7 / 837.7607, abs=2)


def test_srm_glass_is_its_certificate_times_the_response(bench):
    emitted = signal(bench, "srm 2241") / bench.spectrograph.response
    at = np.interp([500, 1000, 1800], bench.truth.shift_cm1, emitted)
    assert at / at[1] == pytest.approx(np.array([0.2179, 0.3967, 0.7705]) / 0.3967, rel=0.02)
    assert bench.spectrograph.response[-1] < 0.7 * bench.spectrograph.response[0]


def test_noise_is_read_noise_plus_shot_noise(bench):
    def noise(stack):
        return np.median(stack.var(axis=0, ddof=1) / (36 + stack.mean(axis=0) - 1500))

    assert noise(frames(bench, 100)) == pytest.approx(1, abs=0.05)
    bench.place("SRM 2241")
    bench.laser.turn_on(50)
    assert noise(frames(bench, 100)) == pytest.approx(1, abs=0.05)


def test_dark_current_and_cosmic_rays_grow_with_time(bench):
    stack = frames(bench, 40, exposure_s=10)
    assert np.median(stack) == pytest.approx(1500 + 400, abs=20)
    assert 60 < (stack - np.median(stack, axis=0) > 600).sum() < 200


def test_a_long_exposure_saturates(bench):
    bench.place("polystyrene")
    bench.laser.turn_on(50)
    frame = bench.spectrometer.expose(1.0, NEVER)
    assert frame.counts.max() == 200_000
    assert np.array_equal(frame.saturated, frame.counts == 200_000)


def test_fluorescence_bleaches_under_light_only_and_a_new_cell_has_it_again(bench):
    def glow():
        bench.laser.turn_on(50)
        level = np.median(frames(bench, 1)[0, :60]) - 1500
        bench.laser.turn_off()
        return level

    fresh = glow()
    bench.clock.skip_to(100)
    assert glow() > 0.9 * fresh
    bench.laser.turn_on(50)
    bench.clock.skip_to(110)
    bleached = glow()
    assert bleached < 0.5 * fresh
    bench.next_cell()
    assert glow() > 1.3 * bleached


def test_light_cut_during_an_exposure_gives_part_of_the_signal(bench, monkeypatch):
    whole = signal(bench, "SRM 2241").mean()

    def cut_after_a_quarter(end_s, cancel):
        bench.clock.skip_to(end_s - 0.075)
        bench.laser.cut()
        bench.clock.skip_to(end_s)

    monkeypatch.setattr(bench.clock, "wait_until", cut_after_a_quarter)
    assert (frames(bench, 1).mean() - 1504) / whole == pytest.approx(0.25, abs=0.005)


def test_an_interlock_trip_lasts_until_it_is_cleared(bench):
    bench.laser.turn_on(50)
    bench.laser.open_interlock()
    assert not bench.truth.emitting
    bench.laser.close_interlock()
    with pytest.raises(DeviceError, match="interlock"):
        bench.laser.turn_on(50)
    bench.laser.clear_fault()
    assert not bench.truth.emitting
    bench.laser.turn_on(50)
    assert bench.truth.emitting


def test_the_stage_moves_over_the_mixed_slide(bench):
    bench.place("mixed slide")
    along = [bench.truth.class_at(x_um, 0) for x_um in (0, 10, 20, 40, 60)]
    assert along == ["high grade", "glass", "high grade", "low grade", "healthy"]
    bench.laser.turn_on(50)
    at = np.searchsorted(bench.truth.shift_cm1, [1003, 1018])
    for x_um, has_cell in ((0, True), (10, False), (60, True)):
        bench.stage.move_to(x_um, 0, NEVER)
        phenylalanine, beside = np.median(frames(bench, 3), axis=0)[at]
        assert (phenylalanine - beside > 800) == has_cell


def test_an_unknown_sample_lists_the_choices(bench):
    with pytest.raises(InputError, match=r"no 'granite'.*polystyrene"):
        bench.place("granite")
    assert bench.placed == "healthy"


def test_new_patients_are_classified_well_but_not_perfectly(bench):
    inside = (bench.truth.shift_cm1 > 600) & (bench.truth.shift_cm1 < 1800)
    fitter = Baseline(bench.truth.shift_cm1[inside])
    bench.laser.turn_on(50)

    def cohort(patients, cells):
        rows, labels = [], np.repeat(CLASSES, len(patients) * cells)
        for label in CLASSES:
            for patient in patients:
                bench.place(label, patient)
                for _ in range(cells):
                    bench.next_cell()
                    smooth = savgol_filter(frames(bench, 2).min(axis=0)[inside], 9, 3)
                    bands = smooth - fitter.arpls(smooth, lam=1e5, max_iter=8)[0]
                    rows.append(bands / np.linalg.norm(bands))
        return np.array(rows), labels

    model = make_pipeline(PCA(8, svd_solver="full"), LinearDiscriminantAnalysis()).fit(*cohort(range(10), 12))
    assert 0.83 < model.score(*cohort([None] * 100, 1)) < 0.96
