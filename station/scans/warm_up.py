"""Compile the frame kernels before the first scan needs them. Loading a model warms its own."""

import numpy as np

from ramanlive.processing import combine_frames, resample
from ramanlive.spectra import Spectra


def warm_up() -> None:
    frames = np.random.default_rng(0).poisson(1000, (2, 256)).astype(np.float64)
    combine_frames(frames, np.zeros(256))
    resample(Spectra(np.arange(256.0), frames), np.arange(10.5, 200))
