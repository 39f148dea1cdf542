"""Open a calibration file of any kind."""

from pathlib import Path

import orjson

from ramanlive.errors import InputError, naming
from ramanlive.files import PathLike
from ramanlive.processing.calibration.file import Calibration
from ramanlive.processing.calibration.intensity import IntensityCalibration
from ramanlive.processing.calibration.transfer import Transfer

_MAX_BYTES = 32 * 2**20

AnyCalibration = Calibration | IntensityCalibration | Transfer
KINDS: dict[str, type[AnyCalibration]] = {
    "wavenumber": Calibration,
    "intensity": IntensityCalibration,
    "transfer": Transfer,
}


def load_calibration(path: PathLike) -> AnyCalibration:
    """Each kind has `apply(spectra)`. A `Calibration` that holds an intensity calibration applies both."""
    file = Path(path)
    try:
        fields = orjson.loads(file.read_bytes()) if file.stat().st_size <= _MAX_BYTES else None
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict) or "format_version" not in fields:
        raise InputError(f"{file} is not a whole calibration file: make one with `ramanlive calibrate`")
    with naming(f"cannot use the calibration {file}"):
        return KINDS.get(str(fields.get("kind")), Calibration).model_validate(fields)
