"""Princeton Instruments' WinSpec and LightField files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._axis import counts_up, monotonic
from ramanlive.formats._options import DataOptions
from ramanlive.formats._vendors import reading_as
from ramanlive.spectra import Spectra

_HEADER_BYTES = 4100


def read_spe(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Each row of each frame is one spectrum."""
    try:
        from spexread.parsing import parse_spe_data, parse_spe_metadata
    except ImportError:
        raise InputError(
            ".spe is Princeton Instruments' format: install ramanlive[spe], or export it as .csv or .spc"
        ) from None
    with reading_as("Princeton .spe"):
        info = parse_spe_metadata(path)
        if not 0 < info.FrameInfo.count * info.FrameInfo.stride <= path.stat().st_size - _HEADER_BYTES:
            raise EOFError
        for region in parse_spe_data(path, info):
            axis = region["wavelength"] if "wavelength" in region.coords else region["x"] * np.nan
            frames = region.transpose(..., axis.dims[0]).values.reshape(-1, axis.size)
            if monotonic(axis.values) and not counts_up(axis.values):
                yield assemble(
                    axis.values, "wavelength", frames, {}, given
                )  # WinSpec may store shifts there.
            else:
                yield assemble(np.arange(axis.size), "pixel", frames, {}, given)
