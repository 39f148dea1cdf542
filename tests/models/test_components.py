import numpy as np
import pytest

from ramanlive.models.fitting.pca import principal_axes


@pytest.mark.parametrize("shape", [(80, 600), (520, 600), (600, 520), (2500, 100)])
@pytest.mark.parametrize("rank", [5, 500])
def test_axes_equal_those_of_a_full_decomposition(shape, rank):
    random = np.random.default_rng(0)
    rows = random.normal(size=(shape[0], rank)) @ random.normal(size=(rank, shape[1]))
    centred = rows - rows.mean(axis=0)
    variances, axes = principal_axes(rows + 100, 70, rows.mean(axis=0) + 100)
    _, lengths, expected = np.linalg.svd(centred, full_matrices=False)
    count = min(rank, 70)
    np.testing.assert_allclose(variances, lengths[:count] ** 2 / len(rows), rtol=1e-10)
    np.testing.assert_allclose(np.abs(axes @ expected[:count].T), np.eye(count), atol=1e-8)


def test_few_axes_of_a_large_table_equal_those_found_among_many():
    rows = 100 + np.random.default_rng(0).normal(size=(1300, 1250)) * np.linspace(1, 2, 1250)
    (variances, axes), many = (principal_axes(rows, most, rows.mean(axis=0)) for most in (4, 210))
    np.testing.assert_allclose(variances, many[0][:4], rtol=1e-10)
    np.testing.assert_allclose(axes, many[1][:4], atol=1e-8)
    assert principal_axes(np.ones_like(rows), 4, np.ones(1250))[1].shape == (0, 1250)
