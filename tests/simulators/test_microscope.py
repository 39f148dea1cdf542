"""The simulated microscope has the faults that the station must overcome."""

import math
from collections import Counter

import numpy as np
import pytest
from wire_rig import NEVER

from ramanlive.simulators import CLASSES, SimulatedBench

ACROSS_UM = np.linspace(-500, 500, 60)


@pytest.fixture
def bench():
    return SimulatedBench(time_scale=math.inf)


def shares(bench):
    names = Counter(bench.truth.class_at(x, y) for x in ACROSS_UM for y in ACROSS_UM)
    return {name: count / names.total() for name, count in names.items()}


def test_a_scattered_slide_is_mostly_glass_with_cells_clumps_and_debris(bench):
    bench.place("scattered low grade", 1)
    found = shares(bench)
    assert found.keys() == {"glass", "low grade", "clump", "debris"}
    assert found["glass"] > 0.9
    bench.place("scattered low grade", 1)
    assert shares(bench) == found


@pytest.mark.parametrize("patient", range(3))
def test_a_tissue_section_has_regions_of_every_class_and_ends(bench, patient):
    bench.place("tissue section", patient)
    found = shares(bench)
    assert found.keys() == set(CLASSES)
    assert min(found.values()) > 0.15
    assert bench.truth.class_at(520, 0) == "glass"


def test_away_from_the_focus_signal_falls_and_glass_rises(bench):
    bench.laser.turn_on(50)
    shift_cm1, heights = bench.truth.shift_cm1, []
    for z_um in (0, 12):
        bench.focus_drive.move_to(z_um, NEVER)
        counts = np.median([bench.spectrometer.expose(0.5, NEVER).counts for _ in range(3)], axis=0)
        at = {cm1: np.interp(cm1, shift_cm1, counts) for cm1 in (985, 1003, 1400, 1780)}
        heights.append((at[1003] - at[985], at[1400] - at[1780]))
    assert heights[1][0] < heights[0][0] / 5
    assert heights[1][1] > heights[0][1]


def test_a_scattered_slide_is_tilted_and_the_others_are_placed_in_focus(bench):
    bench.place("scattered healthy", 0)
    first_um = bench.truth.defocus_um
    bench.stage.move_to(5000, 0, NEVER)
    assert abs(first_um) > 5
    assert abs(bench.truth.defocus_um - first_um) > 1
    bench.focus_drive.move_to(30, NEVER)
    bench.place("paracetamol")
    assert bench.truth.defocus_um == 0
    assert not bench.truth.objective_hit
    bench.focus_drive.move_to(300, NEVER)
    assert bench.truth.objective_hit


@pytest.mark.parametrize(("sample", "lag_um"), [("scattered healthy", 4), ("mixed slide", 0)])
def test_the_slide_lags_when_the_stage_turns_back(bench, sample, lag_um):
    bench.place(sample)
    bench.stage.move_to(100, 100, NEVER)
    bench.stage.move_to(50, 120, NEVER)
    assert bench.stage.position_um() == (50, 120)
    assert bench.focus.lit_um() == (50 + lag_um, 120)


def test_the_camera_sees_the_laser_off_its_centre(bench):
    dark = bench.camera.capture(NEVER).astype(int)
    bench.laser.turn_on(50)
    rows, columns = np.nonzero(bench.camera.capture(NEVER) - dark > 30)
    assert (columns.mean(), rows.mean()) == pytest.approx(bench.camera.spot_px, abs=1)
    assert math.dist(bench.camera.spot_px, (320, 240)) > 20
