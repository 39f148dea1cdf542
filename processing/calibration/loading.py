"""Open a calibration file of either kind."""

from pathlib import Path

import orjson
from pydantic import ValidationError

from ramanlive.errors import InputError, describe_invalid
from ramanlive.files import PathLike
from ramanlive.processing.calibration.file import Calibration
from ramanlive.processing.calibration.intensity import IntensityCalibration

_MAX_BYTES = 32 * 2**20


def load_calibration(path: PathLike) -> Calibration | IntensityCalibration:
    """Either kind has `apply(spectra)`. A `Calibration` that holds the other kind applies both."""
    file = Path(path)
    try:
        fields = orjson.loads(file.read_bytes()) if file.stat().st_size <= _MAX_BYTES else None
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict) or "format_version" not in fields:
        raise InputError(f"{file} is not a whole calibration file: make one with `ramanlive calibrate`")
    try:
        return (IntensityCalibration if fields.get("kind") == "intensity" else Calibration).model_validate(
            fields
        )
    except ValidationError as error:
        raise InputError(f"cannot use the calibration {file}: {describe_invalid(error)}") from None
