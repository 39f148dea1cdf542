"""Compile the frame kernels before the first scan needs them. Loading a model warms its own."""

import numpy as np

from ramanlive.processing import combine_frames


def warm_up() -> None:
    frames = np.random.default_rng(0).poisson(1000, (2, 256)).astype(np.float64)
    combine_frames(frames, np.zeros(256))
