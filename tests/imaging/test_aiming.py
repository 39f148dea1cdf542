"""Focus, alignment and paths, against the simulator's truth and against plain arithmetic."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wire_rig import NEVER

from ramanlive.errors import CalibrationError
from ramanlive.processing.imaging.alignment import align, find_spot
from ramanlive.processing.imaging.focus import (
    FocusPlane,
    NoFocus,
    find_focus,
    picture_sharpness,
    spectrum_sharpness,
)
from ramanlive.processing.imaging.paths import short_path, spiral
from ramanlive.simulators import SimulatedBench


def bench_over(sample, seed=0):
    bench = SimulatedBench(seed, math.inf)
    bench.place(sample, seed)
    bench.focus_drive.move_to(-bench.truth.defocus_um, NEVER)
    return bench


def search(bench, away_um, sharpness):
    true_um, looks = bench.focus_drive.position_um(), []

    def sharpness_at(z_um):
        looks.append(z_um)
        bench.focus_drive.move_to(z_um, NEVER)
        return sharpness()

    return find_focus(sharpness_at, true_um + away_um, (-100, 100), 12) - true_um, len(looks)


@pytest.mark.parametrize("away_um", [-20, -7, 0, 3, 17, 20])
@pytest.mark.parametrize("sample", ["scattered healthy", "tissue section"])
def test_pictures_find_the_focus(sample, away_um):
    bench = bench_over(sample)
    error_um, looks = search(bench, away_um, lambda: picture_sharpness(bench.camera.capture(NEVER)))
    assert abs(error_um) < 1
    assert looks <= 10


@pytest.mark.parametrize("away_um", [-15, 4, 15])
@pytest.mark.parametrize("sample", ["healthy", "silicon"])
def test_the_raman_signal_finds_the_focus(sample, away_um):
    bench = bench_over(sample)
    bench.laser.turn_on(50)
    error_um, _ = search(
        bench, away_um, lambda: spectrum_sharpness(bench.spectrometer.expose(0.2, NEVER).counts)
    )
    assert abs(error_um) < 1


def test_bare_glass_has_no_focus():
    bench = bench_over("glass")
    with pytest.raises(NoFocus, match="nothing comes into focus"):
        search(bench, 0, lambda: picture_sharpness(bench.camera.capture(NEVER)))


@given(st.floats(-80, 80), st.floats(-30, 20), st.floats(1, 15))
def test_the_search_keeps_within_its_limits_and_never_gives_a_false_focus(true_um, start_um, depth_um):
    def sharpness_at(z_um):
        assert -30 <= z_um <= 20
        return 1 / (1 + ((z_um - true_um) / depth_um) ** 2)

    try:
        assert find_focus(sharpness_at, start_um, (-30, 20), 12) == pytest.approx(true_um, abs=0.01)
    except NoFocus:
        assert not -28 < true_um < 18


def test_a_plane_follows_the_tilt_and_assumes_none_where_it_has_not_looked():
    plane = FocusPlane([(0, 0, 5), (400, 0, 7)])
    assert plane.z_um(800, 300) == pytest.approx(9, abs=0.05)
    plane.found_um.append((0, 400, 4))
    assert plane.z_um(800, 800) == pytest.approx(7, abs=0.1)


def aligned(bench, turn=lambda picture: picture):
    def picture_at(x_um, y_um):
        bench.stage.move_to(x_um, y_um, NEVER)
        return turn(bench.camera.capture(NEVER))

    dark = picture_at(0, 0)
    bench.laser.turn_on(50)
    spot_px = find_spot(dark, picture_at(0, 0))
    bench.laser.turn_off()
    return align(picture_at, spot_px)


@pytest.mark.parametrize(
    ("sample", "backlash_um"), [("scattered healthy", 4), ("healthy", 0), ("silicon", 0)]
)
def test_alignment_finds_the_cameras_mounting(sample, backlash_um):
    bench = bench_over(sample, seed=2)
    found = aligned(bench)
    assert found.pixel_um == pytest.approx(bench.camera.pixel_um, rel=0.003)
    assert found.rotation_deg == pytest.approx(math.degrees(bench.camera.rotation_rad), abs=0.15)
    assert found.spot_px == pytest.approx(bench.camera.spot_px, abs=0.7)
    assert found.backlash_um == pytest.approx(backlash_um, abs=0.3)


def test_a_mirrored_camera_aims_at_the_same_place():
    plain, mirrored = (aligned(bench_over("healthy"), turn) for turn in (np.asarray, np.transpose))
    assert mirrored.to_stage(np.array([40, 600]), (5, 5)) == pytest.approx(
        plain.to_stage(np.array([600, 40]), (5, 5)), abs=0.2
    )


def test_alignment_needs_detail_and_a_stage_that_moves():
    with pytest.raises(CalibrationError, match="too little to follow"):
        aligned(bench_over("glass"))
    bench = bench_over("healthy")
    with pytest.raises(CalibrationError, match="did not move"):
        align(lambda *_: bench.camera.capture(NEVER), (0, 0))
    assert find_spot(bench.camera.capture(NEVER), bench.camera.capture(NEVER)) is None


@pytest.mark.parametrize("count", range(8))
def test_a_path_visits_every_place_once_and_is_nearly_the_shortest(count):
    points = np.random.default_rng(count).uniform(0, 100, (count, 2))

    def length(order):
        return np.hypot(*np.diff(np.vstack([(0, 0), points[list(order)]]), axis=0).T).sum()

    path = short_path(points, (0, 0))
    assert sorted(path) == list(range(count))
    assert length(path) <= 1.1 * min(map(length, itertools.permutations(range(count))))


def test_a_spiral_covers_its_square_in_single_steps():
    tiles = list(spiral(3))
    assert sorted(tiles) == list(itertools.product(range(-3, 4), repeat=2))
    assert {math.dist(*pair) for pair in itertools.pairwise(tiles)} == {1}
