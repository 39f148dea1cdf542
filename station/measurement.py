"""Raw counts and all that diagnosing them needs. Live scans, reprocessing and `verify` share this path."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Generic, TypeVar, final

import numpy as np
import orjson

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.models import Diagnosis, Model
from ramanlive.processing import combine_frames
from ramanlive.processing.calibration import Calibration, IntensityCalibration, Transfer
from ramanlive.processing.carried_refusals import CODE_COLUMN, SPAN_COLUMN
from ramanlive.reasons import Reason
from ramanlive.specimens import spectrum_keys
from ramanlive.spectra import AxisUnit, Spectra
from ramanlive.station.wording import in_bench_words

Value = TypeVar("Value")

# The instrument behind a watched folder or a replayed file.
FILES = "files"
NUMERIC_DETAILS = ("x_um", "y_um", "exposure_s")
_REFUSAL_COLUMNS = (CODE_COLUMN, SPAN_COLUMN)
# An export names each spectrum by its key, so that it is known again after resampling or rounding.
KEY_COLUMN = "spectrum_key"
_KEY_TEXT = re.compile("k[0-9a-f]{32}")

NO_MODEL = Reason(
    "no_model", "No model is active. The spectrum is stored: activate a model and reprocess it."
)


@final
@dataclass(frozen=True, eq=False)
class Row(Generic[Value]):
    id: int
    value: Value


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    """What many measurements share. `source` is spectrometer, replay, folder or upload."""

    axis: Floats
    axis_unit: AxisUnit
    source: str
    laser_nm: float | None
    intensity_corrected: bool | None
    simulated: bool
    devices: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def description(self) -> str:
        facts = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "axis"}
        return orjson.dumps(facts, option=orjson.OPT_SERIALIZE_NUMPY).decode()

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.description.encode() + self.axis.tobytes()).hexdigest()

    @property
    def spectrometer(self) -> str | None:
        """What its transfers are kept under. An upload may come from anywhere."""
        if self.source == "spectrometer":
            return "{model} {serial}".format_map(self.devices["spectrometer"])
        return None if self.source == "upload" else FILES


@dataclass(eq=False, kw_only=True)
class Measurement:
    """`frames` is (frames, points). `refusal` is one that the bench's state decided.

    `transfers` are its spectrometer's, by the SHA-256 of the model that each is for.
    """

    setup: Setup
    frames: Floats
    saturated: Bools | None = None
    dark: Row[Floats] | None = None
    wavenumber: Row[Calibration] | None = None
    intensity: Row[IntensityCalibration] | None = None
    transfers: Mapping[str, Row[Transfer]] = field(default_factory=dict)
    refusal: Reason | None = None
    details: dict[str, Any] = field(default_factory=dict)
    id: int | None = None

    @cached_property
    def combined(self) -> tuple[Floats, Bools]:
        """Dark-subtracted counts per frame, and the pixels where a cosmic ray was removed."""
        if len(self.frames) == 1 and self.dark is None:
            return self.frames[0], np.zeros(self.frames.shape[1], dtype=bool)
        combined = combine_frames(self.frames, self.dark.value if self.dark else None)
        return combined.counts, combined.repaired

    def treatment(self) -> tuple[object, ...]:
        """Measurements with the same treatment can be calibrated as one batch."""
        calibrations = [each and each.id for each in (self.wavenumber, self.intensity)]
        return self.setup.key, calibrations, self.transfers, self.refusal


def already_measured(
    spectra: Spectra,
    source: str,
    *,
    wavenumber: Row[Calibration] | None = None,
    transfers: Mapping[str, Row[Transfer]] | None = None,
    **details: Any,
) -> list[Measurement]:
    """Spectra from a file or a client, which need no dark and no calibration of this bench."""
    setup = Setup(
        axis=spectra.axis,
        axis_unit=spectra.axis_unit,
        source=source,
        laser_nm=spectra.laser_nm,
        intensity_corrected=spectra.intensity_corrected,
        simulated=spectra.simulated,
    )
    carried = {
        name: column.tolist()
        for name, column in spectra.columns.items()
        if name in (*_REFUSAL_COLUMNS, KEY_COLUMN) or (name in NUMERIC_DETAILS and column.dtype.kind in "fiu")
    }
    return [
        Measurement(
            setup=setup,
            frames=spectra.intensity[row : row + 1],
            saturated=None if spectra.saturated is None else spectra.saturated[row],
            wavenumber=wavenumber,
            transfers=transfers or {},
            details=details | {name: values[row] for name, values in carried.items()},
        )
        for row in range(len(spectra))
    ]


def as_spectra(batch: Sequence[Measurement], *, calibrated: bool = True) -> Spectra:
    """The station's half of the path, for measurements that share one treatment."""
    first = batch[0]
    saturated = None
    if any(measurement.saturated is not None for measurement in batch):
        clear = np.zeros(first.setup.axis.size, dtype=bool)
        saturated = [clear if each.saturated is None else each.saturated for each in batch]
    spectra = Spectra.on_axis(
        first.setup.axis,
        first.setup.axis_unit,
        [measurement.combined[0] for measurement in batch],
        columns={
            name: [each.details.get(name) or "" for each in batch]
            for name in _REFUSAL_COLUMNS
            if any(name in each.details for each in batch)
        },
        saturated=saturated,
        laser_nm=first.setup.laser_nm,
        intensity_corrected=first.setup.intensity_corrected,
        simulated=first.setup.simulated,
    )
    for calibration in (first.wavenumber, first.intensity):
        if calibrated and calibration:
            spectra = calibration.value.apply(spectra)
    return spectra


def as_given_to(model: Model, batch: Sequence[Measurement]) -> Spectra:
    """Only the model that a transfer was made for sees it. Exports and training get the bench's own."""
    spectra, transfer = as_spectra(batch), batch[0].transfers.get(model.sha256)
    return transfer.value.apply(spectra) if transfer else spectra


def lacks_shifts(batch: Sequence[Measurement]) -> bool:
    try:
        _ = as_spectra(batch[:1]).shift_cm1
    except InputError:
        return True
    return False


def as_far_as_calibrated(batch: Sequence[Measurement]) -> Spectra:
    """On the axis that it has, if a calibration does not fit."""
    try:
        return as_spectra(batch)
    except InputError:
        return as_spectra(batch, calibrated=False)


def without_saturated_points(spectra: Spectra) -> Spectra:
    """Gaps in their place, for spectra that leave the station: less its dark, a clipped top is not flat."""
    if spectra.saturated is None:
        return spectra
    return spectra.replace(intensity=np.where(spectra.saturated, np.nan, spectra.intensity))


def batches(measurements: Sequence[Measurement]) -> Iterator[list[Measurement]]:
    return (list(batch) for _, batch in groupby(measurements, Measurement.treatment))


def keys_of(measurements: Sequence[Measurement]) -> list[bytes]:
    """What each shares with its copies. For a bench's own, those are the counts that an export gives."""
    keys = []
    for batch in batches(measurements):
        if batch[0].setup.source == "spectrometer":
            keys += spectrum_keys(without_saturated_points(as_far_as_calibrated(batch)))
        else:
            keys += spectrum_keys(as_spectra(batch, calibrated=False))
    named = (str(measurement.details.get(KEY_COLUMN)) for measurement in measurements)
    return [
        bytes.fromhex(text[1:]) if _KEY_TEXT.fullmatch(text) else key
        for text, key in zip(named, keys, strict=True)
    ]


def key_text(key: bytes) -> str:
    """The letter keeps a spreadsheet from taking it for a number."""
    return f"k{key.hex()}"


def bench_mismatch(
    model: Model, laser_nm: float | None, intensity_corrected: bool | None, simulated: bool | None
) -> str | None:
    """Why `model` does not belong on this bench. What either side does not know is no obstacle."""
    if model.info.simulated and simulated is False:
        return "it was trained on simulated spectra, and these are measured"
    return model.mismatch(laser_nm, intensity_corrected)


def diagnose(measurements: Sequence[Measurement], model: Model | None) -> list[Diagnosis]:
    return [diagnosis for batch in batches(measurements) for diagnosis in _diagnose_batch(batch, model)]


def _diagnose_batch(batch: list[Measurement], model: Model | None) -> Sequence[Diagnosis]:
    refusal = batch[0].refusal
    if refusal is None and model is not None:
        try:
            spectra = as_given_to(model, batch)
            # A client's bare arrays may come from the simulator as well as not.
            simulated = None if batch[0].setup.source == "upload" else spectra.simulated
            mismatch = bench_mismatch(model, None, None, simulated)
            if mismatch is None:
                return model.classify(spectra)
            refusal = Reason("wrong_bench", f"The model does not fit: {mismatch}. Activate one that does.")
        except InputError as error:
            refusal = Reason(
                "uncalibrated", f"The spectrum has no usable Raman shifts: {in_bench_words(str(error))}."
            )
    return [Diagnosis.refused((refusal or NO_MODEL,))] * len(batch)
