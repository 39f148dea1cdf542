"""Bring the contents of an older model file up to date, in memory. Each step goes up by one format."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.models.gate.band_shape import UNLIMITED

Arrays = dict[str, NDArray[Any]]


def _from_format_1(document: dict[str, Any], arrays: Arrays) -> None:
    arrays["gate/sharp_band_filters"] = arrays.pop("gate/detectors")
    arrays["gate/stretch_weights"] = arrays.pop("gate/rulers")
    # It had no limit on a tilt, and blamed the axis without checking that this explained the spectrum.
    arrays["gate/tilt_weights"] = np.zeros_like(arrays["gate/templates"])
    arrays["gate/limits"] = np.append(arrays["gate/limits"], [UNLIMITED] * 6)
    arrays["gate/ordinary"] = np.full_like(arrays["gate/limits"], UNLIMITED)
    for name in ("means", "radii", "least_lengths"):
        arrays[f"distance/{name}"] = arrays.pop(f"reach/{name}")
    # It had one probe, whose answer ended with the band shape's statistics.
    arrays["check/spectra"] = arrays.pop("check/spectrum")[None]
    arrays["check/answers"] = arrays.pop("check/answer")[None]


UPGRADES = (_from_format_1,)
