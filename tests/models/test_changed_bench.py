import numpy as np
import pytest
from cohorts import CLASSES, SHIFT_CM1, bad_spectra, cohort, peaks
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from ramanlive import Spectra
from ramanlive.models import TrainSettings, train
from ramanlive.models.fitting.pca import leading_axes, principal_axes
from ramanlive.models.training.changed_bench import change_bench

PLACE = (SHIFT_CM1 - 1100) / 700
CLEAN = {"noise": 0.002, "effect": 0.3}


def changed(row, offset, stretch, blur, tilt, curvature):
    moved = CubicSpline(SHIFT_CM1, row, bc_type="natural")(
        np.clip(SHIFT_CM1 - offset - stretch * PLACE, 600, 1800)
    )
    blurred = gaussian_filter1d(moved, max(blur, 1e-9) / np.diff(SHIFT_CM1)[0], mode="nearest")
    return blurred * np.exp(tilt * PLACE + curvature * PLACE**2)


def draws(count):
    return np.random.default_rng(5).uniform((-3, -1.5, 0, -0.15, -0.1), (3, 1.5, 2, 0.15, 0.1), (count, 5))


def shares(model, spectra, intensity):
    """Right, wrong and refused."""
    labels = np.array([each.label or "" for each in model.classify(Spectra(SHIFT_CM1, intensity))])
    right, refused = np.mean(labels == spectra.columns["label"]), np.mean(labels == "")
    return right, 1 - right - refused, refused


@pytest.fixture(scope="module")
def robust():
    return train(cohort(groups=30, each=5, **CLEAN), jobs=1)


@pytest.fixture(scope="module")
def new():
    return cohort(1, groups=60, each=3, **CLEAN)


def test_the_copies_are_those_that_scipy_would_make(unseen):
    rows, changes = unseen.intensity[:30], draws(30)
    expected = [changed(row, *own) for row, own in zip(rows, changes, strict=True)]
    np.testing.assert_allclose(change_bench(SHIFT_CM1, rows, changes), expected, rtol=1e-9)


def test_a_changed_bench_costs_the_default_nothing_and_validation_says_so(robust, new):
    intensity = [changed(row, *own) for row, own in zip(new.intensity, draws(len(new)), strict=True)]
    right, _, refused = shares(robust, new, intensity)
    assert right >= shares(robust, new, new.intensity)[0] - 0.04 > 0.7
    assert refused <= 0.03
    reported = robust.info.validation
    assert reported.changed_bench.right == pytest.approx(reported.same_bench.right, abs=0.05)


def test_a_model_that_a_changed_bench_upsets_is_warned_of():
    model = train(cohort(groups=30, each=5, **CLEAN), TrainSettings(components=20), jobs=1)
    reported = model.info.validation
    assert reported.changed_bench.right < reported.same_bench.right - 0.1
    assert "On a slightly changed bench" in " ".join(model.info.warnings)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(("offset", "tilt"), [(0, 0.2), (0, 0.4), (0, 0.8), (5, 0), (10, 0)])
def test_a_larger_change_gives_refusals_not_wrong_answers(robust, new, sign, offset, tilt):
    intensity = [changed(row, sign * offset, 0, 0, sign * tilt, 0) for row in new.intensity]
    assert shares(robust, new, intensity)[1] <= shares(robust, new, new.intensity)[1] + 0.03


@pytest.mark.parametrize("height", [0.02, 0.05, 0.1, 0.3])
def test_a_weak_contaminant_gives_refusals_not_wrong_answers(robust, new, height):
    ethanol = [1, 0.3, 0.3, 0.4] @ peaks([(883, 6), (1052, 8), (1096, 8), (1454, 9)])
    wrong = shares(robust, new, new.intensity + 1000 * height * ethanol)[1]
    assert wrong <= shares(robust, new, new.intensity)[1] + 0.03


def test_another_sample_whose_bands_seem_shifted_is_not_told_to_calibrate(model):
    moved = cohort(1, groups=3, axis=SHIFT_CM1 - 8).intensity
    other = moved + 500 * peaks([(1157, 7), (1520, 9)]).sum(axis=0)
    for intensity, code in ((moved, "axis_shifted"), (other, "unfamiliar")):
        assert {each.reasons[0].code for each in model.classify(Spectra(SHIFT_CM1, intensity))} == {code}


def test_a_narrow_model_judges_a_spectrum_by_its_surroundings_where_it_has_them(training, unseen):
    model = train(training, TrainSettings(range=(700, 900)), jobs=1)
    assert model.info.range_cm1 == pytest.approx((700, 900), abs=4)
    wanders = gaussian_filter1d(np.random.default_rng(0).normal(size=(2000, len(SHIFT_CM1))), 3)
    for name, rows in (bad_spectra(unseen) | {"smooth noise": wanders}).items():
        if name != "clipped":
            assert not any(each.label for each in model.classify(Spectra(SHIFT_CM1, rows))), name
    inside = SHIFT_CM1 < 950
    clipped_outside = unseen.replace(saturated=np.tile(SHIFT_CM1 > 1400, (len(unseen), 1)))
    whole = model.classify(unseen)
    assert sum(each.label is None for each in whole) <= 0.05 * len(unseen)
    for other in (Spectra(SHIFT_CM1[inside], unseen.intensity[:, inside]), clipped_outside):
        same = [one.label == each.label for one, each in zip(model.classify(other), whole, strict=True)]
        assert np.mean(same) >= 0.95


def test_data_that_is_narrow_itself_is_warned_of():
    model = train(cohort(classes=CLASSES[:2], axis=np.linspace(700, 900, 100)), TrainSettings(components=5))
    assert "Train on the uncropped spectra" in " ".join(model.info.warnings)


def test_the_axes_of_a_large_matrix_are_nearly_the_exact_ones():
    random = np.random.default_rng(0)
    table = random.normal(size=(1300, 8)) @ random.normal(size=(8, 1250)) + random.normal(size=(1300, 1250))
    np.testing.assert_allclose(
        np.abs(leading_axes(table, 8) @ principal_axes(table, 8)[1].T), np.eye(8), atol=1e-3
    )
