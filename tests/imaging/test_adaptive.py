import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from ramanlive.processing.imaging.adaptive import AdaptiveSampler, infer, largest_gap, lattice, usual_budget


def sample(columns, rows, evidence, budget, **options):
    """With every result one point late, as at the bench."""
    first = lattice(columns, rows, budget, None)
    sampler, points = AdaptiveSampler(columns, rows, first, **options), []
    for _ in range(max(budget, len(first))):
        if len(points) > 1:
            sampler.record(points[-2], evidence[points[-2]])
        points.append(sampler.next_point())
    return np.array(points)


def test_a_tenth_of_the_points_maps_smooth_regions():
    regions = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(3, 80, 80)), (0, 10, 10))
    truth = regions.argmax(axis=0).ravel()
    evidence = np.eye(3)[truth]
    points = sample(80, 80, evidence, usual_budget(6400))
    assert len(points) == 640
    assert np.mean(infer(80, points, evidence[points], np.arange(6400)).argmax(axis=1) == truth) > 0.98


def test_a_quantity_is_measured_where_it_changes():
    values = np.tile(np.tanh(np.arange(40) - 20.0), 40)[:, None]
    chosen = sample(40, 40, values, 300, quantity=True)[100:]
    assert np.mean(abs(chosen % 40 - 20) <= 5) > 0.8


@given(st.integers(1, 14), st.integers(1, 14), st.booleans())
def test_any_grid_can_be_sampled_to_its_last_point(columns, rows, uniform):
    count = columns * rows
    evidence = np.eye(2)[np.random.default_rng(count).integers(2 - uniform, size=count)]
    assert sorted(sample(columns, rows, evidence, count)) == list(range(count))
    assert len(lattice(columns, rows, usual_budget(count), None)) <= usual_budget(count)


@given(st.integers(2, 60), st.integers(2, 60), st.floats(1.5, 40))
def test_no_lesion_of_the_chosen_size_fits_between_the_lattices_points(columns, rows, lesion):
    assert largest_gap(columns, rows, np.array(lattice(columns, rows, 16, lesion))) <= lesion + 1e-6


def test_the_gap_is_the_largest_empty_circle():
    assert largest_gap(4, 5, np.array([0, 3, 16, 19])) == pytest.approx(5)
