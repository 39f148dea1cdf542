"""JSON: the acquisitions of the ORPL probe software, and the body that the REST API classifies."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.lines import text_batches
from ramanlive.formats._vendors import reading_as
from ramanlive.spectra import Spectra


def read_json(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with reading_as("JSON"):
        yield from _records(
            orjson.loads("".join("".join(batch.lines) for batch in text_batches(path))), given
        )


def _records(document: object, given: DataOptions) -> Iterator[Spectra]:
    for record in document if isinstance(document, list) and document else [document]:
        if isinstance(record, dict) and "RawSpectra" in record:
            frames = np.atleast_2d(np.array(record["RawSpectra"], dtype=float).T)
            exposure_ms, laser_nm = record.get("ExpTime"), record.get("Wavelength")
            columns = {
                "exposure_s": exposure_ms / 1000 if exposure_ms else None,
                "laser_nm": float(laser_nm) if laser_nm else None,
            }
            yield assemble(np.arange(frames.shape[1]), "pixel", frames, columns, given)
        elif isinstance(record, dict) and {"shift_cm1", "intensity"} <= record.keys():
            yield assemble(record["shift_cm1"], "cm-1", record["intensity"], {}, given)
        else:
            raise InputError(
                "this JSON has neither `RawSpectra` nor `shift_cm1` and `intensity`: export as text"
            )
