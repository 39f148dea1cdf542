import numpy as np
import pytest

from ramanlive.models.fitting.pca import principal_axes


@pytest.mark.parametrize("shape", [(80, 600), (520, 600), (600, 520)])
@pytest.mark.parametrize("rank", [5, 500])
def test_axes_equal_those_of_a_full_decomposition(shape, rank):
    random = np.random.default_rng(0)
    rows = random.normal(size=(shape[0], rank)) @ random.normal(size=(rank, shape[1]))
    centred = rows - rows.mean(axis=0)
    variances, axes = principal_axes(centred, 70)
    _, lengths, expected = np.linalg.svd(centred, full_matrices=False)
    count = min(rank, 70)
    np.testing.assert_allclose(variances, lengths[:count] ** 2 / len(rows), rtol=1e-10)
    np.testing.assert_allclose(np.abs(axes @ expected[:count].T), np.eye(count), atol=1e-8)
