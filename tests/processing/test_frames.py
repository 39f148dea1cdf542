import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from step_cases import AXIS, bands, lorentzian

from ramanlive import InputError, read
from ramanlive.processing import combine_frames

GLOW = 3000 * np.exp(-AXIS / 1500)


def series(count, *, gain=1.0, seed=0, signal=None):
    electrons = (bands() if signal is None else signal) + GLOW * 0.8 ** np.arange(count)[:, None]
    return gain * np.random.default_rng(seed).poisson(electrons)


@given(
    st.integers(2, 8), st.sampled_from([0.05, 1.0, 20.0]), st.integers(1, 4), st.integers(0, 697), st.data()
)
def test_a_ray_goes_whatever_the_gain_and_bleaching(count, gain, width, start, data):
    clean = series(count, gain=gain, seed=start)
    hit = clean.copy()
    hit[data.draw(st.integers(0, count - 1)), start : start + width] += 1500 * gain
    combined = combine_frames(hit)
    assert combined.repaired[start : start + width].all()
    assert combined.repaired.sum() <= width + 2
    assert np.abs(combined.counts - clean.mean(axis=0)).max() < 200 * gain


@pytest.mark.parametrize("count", [2, 3, 10])
def test_clean_frames_are_just_averaged(count):
    for seed in range(30):
        frames = series(count, seed=seed, signal=bands() + 60_000 * lorentzian(1086, 3))
        frames *= np.linspace(1, 1.1, count)[:, None]
        combined = combine_frames(frames)
        assert not combined.repaired.any()
        assert np.array_equal(combined.counts, frames.mean(axis=0))


def test_bands_that_fade_between_frames_are_not_rays():
    frames = np.random.default_rng(0).poisson([20 * bands() + GLOW, 8 * bands() + GLOW]).astype(float)
    assert not combine_frames(frames).repaired.any()
    frames[1, 50] += 1000
    assert np.flatnonzero(combine_frames(frames).repaired).tolist() == [50]


def test_a_ray_on_a_band_leaves_the_band():
    frames = series(2)
    expected, top = frames.mean(axis=0), np.searchsorted(AXIS, 1004)
    frames[1, top] += 1000
    assert combine_frames(frames).counts[top] == pytest.approx(expected[top], abs=80)


def test_unsigned_counts_do_not_wrap_and_are_not_changed():
    frames, dark = np.random.default_rng(0).poisson(1000, (2, 2, 512)).astype(np.uint16)
    before = frames.copy()
    assert np.abs(combine_frames(frames, dark[0]).counts).max() < 200
    assert np.array_equal(frames, before)


def test_a_gap_stays_and_does_not_hide_the_ray_beside_it():
    frames = series(2)
    frames[0, 100], frames[1, 101] = np.nan, 60_000
    combined = combine_frames(frames)
    assert np.flatnonzero(np.isnan(combined.counts)).tolist() == [100]
    assert combined.counts[101] < 3000


def test_a_dark_of_another_size_is_refused():
    with pytest.raises(InputError, match="dark"):
        combine_frames(series(2), np.zeros(5))


def test_the_measured_ray_goes_and_the_clean_series_is_left_alone(measured):
    folder = measured / "standards" / "cosmic_rays"
    hit = read(folder / "bacon muscle - with cosmic ray.json").intensity
    for frames in (hit, hit[12:14], hit[13:15]):
        repaired = set(np.flatnonzero(combine_frames(frames).repaired))
        assert {547, 548} <= repaired <= set(range(545, 551))
    clean = read(folder / "bacon muscle.json").intensity
    assert not combine_frames(clean).repaired.any()
    assert not any(combine_frames(clean[first : first + 2]).repaired.any() for first in range(19))
