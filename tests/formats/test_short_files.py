import numpy as np

from ramanlive import Spectra
from ramanlive.formats import merge


def covering(low, high, count=1):
    axis = np.arange(low, high + 1, 2.0)
    return Spectra(axis, np.tile(axis, (count, 1)))


def test_a_rare_short_file_gets_gaps_and_the_others_keep_their_range():
    merged = merge([covering(400, 1800, 30), covering(404, 1800), covering(400, 800)])
    assert merged.axis[[0, -1]].tolist() == [404, 1800]
    assert np.isnan(merged.intensity).any(axis=1).tolist() == [False] * 31 + [True]


def test_a_second_instrument_narrows_the_range():
    merged = merge([covering(400, 1800, 30), covering(600, 1600, 10)])
    assert merged.axis[[0, -1]].tolist() == [600, 1600]
    assert np.isfinite(merged.intensity).all()
