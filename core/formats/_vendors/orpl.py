"""The JSON acquisitions of the ORPL probe software."""

from typing import Any

import numpy as np

from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions
from ramanlive.spectra import Spectra


def read_acquisition(record: dict[str, Any], given: DataOptions) -> Spectra:
    frames = np.atleast_2d(np.array(record["RawSpectra"], dtype=float).T)
    exposure_ms, laser_nm = record.get("ExpTime"), record.get("Wavelength")
    columns = {
        "exposure_s": exposure_ms / 1000 if exposure_ms else None,
        "laser_nm": float(laser_nm) if laser_nm else None,
    }
    return assemble(np.arange(frames.shape[1]), "pixel", frames, columns, given)
