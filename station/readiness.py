"""Whether the next scan will give a diagnosis. The status, the page and model activation all ask here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import cast

import numpy as np

from ramanlive.acquisition.interfaces import DeviceInfo, Inbox, Playback
from ramanlive.errors import InputError, RamanliveError
from ramanlive.models import Model
from ramanlive.processing import coarseness, shortfall
from ramanlive.processing.calibration import Transfer
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.devices import Devices
from ramanlive.station.bench.file_bench import FileBench
from ramanlive.station.bench.links import Link
from ramanlive.station.measurement import (
    FILES,
    Measurement,
    Row,
    as_given_to,
    bench_mismatch,
    lacks_shifts,
)
from ramanlive.station.replies.bench import Readiness
from ramanlive.station.replies.calibrations import (
    CalibrationEntry,
    CalibrationKind,
    CalibrationState,
    EntryState,
)
from ramanlive.station.replies.models import ActiveModel
from ramanlive.station.store.calibrations import ActiveCalibration
from ramanlive.station.wording import in_bench_words, sentence

# How far a maker's axis may be off, before it is calibrated.
UNCALIBRATED_DOUBT_CM1 = 100.0
READY = Readiness(ready=True, code="ready", headline="Ready", advice="", view=None)
_CALIBRATION_HEADLINES = {
    CalibrationState.MISSING: "Not calibrated",
    CalibrationState.FAILED: "Calibration check failed",
    CalibrationState.EXPIRED: "Calibration expired",
}


@dataclass(frozen=True, eq=False)
class BenchFit:
    """Says whether a model belongs on this bench. What either side does not know is no obstacle."""

    file_bench: FileBench
    devices: Devices
    links: dict[str, Link[DeviceInfo]]
    bench: Bench | None

    @property
    def spectrometer(self) -> str | None:
        if self.bench:
            return self.bench.setup(connect=False).spectrometer if self.bench.instrument else None
        return FILES if self.devices.source else None

    def replayed(self) -> list[Measurement] | None:
        """The next spectrum of a replayed file, which is none at its end. None without such a file."""
        source = self.devices.source
        if self.bench or source is None or isinstance(source, Inbox) or not self.links["spectrometer"].info:
            return None
        upcoming = cast(Playback, source).upcoming()
        return [] if upcoming is None else self.file_bench.measurements(upcoming, "replay")

    def mismatch(self, model: Model) -> str | None:
        if (replayed := self.replayed()) and not lacks_shifts(replayed):
            return _mismatch(replayed[0], model, doubt_cm1=0)
        return self.mismatch_at_start(model)

    def mismatch_at_start(self, model: Model) -> str | None:
        """A file that does not fit may be replayed on purpose, to see its refusals."""
        if self.bench and self.bench.instrument:
            return _probed_mismatch(self.bench, self.bench.calibration, self._transfer(model), model)
        link = self.links.get("spectrometer")
        # A folder's files are yet to come, and each is checked as it does.
        info = None if link is None or isinstance(self.devices.source, Inbox) else link.info
        laser_nm = self.bench.laser_nm if self.bench else self.file_bench.laser_nm
        return bench_mismatch(model, laser_nm, None, info.simulated if info else None)

    def with_effect(self, entry: CalibrationEntry, model: Row[Model] | None) -> CalibrationEntry:
        """Adds what accepting the calibration would do to the next scans, if that is any harm."""
        bench = self.bench
        if entry.kind == CalibrationKind.TRANSFER and entry.state == EntryState.UNUSED and model:
            name = self.file_bench.archive.model_name(model.id)
            harm = (
                f"It would be used for “{name}”, which is wrong unless that is the other instrument's model."
            )
            return entry.model_copy(update={"effect": harm})
        if not (bench and entry.state == EntryState.UNUSED) or entry.kind == CalibrationKind.TRANSFER:
            return entry
        proposed, effect = bench.calibrations.proposed(entry.id, bench.instrument or ""), None
        if proposed is None:
            effect = "It was made with another spectrometer or laser, so it would not be used here."
        elif proposed.refusal and entry.kind == CalibrationKind.WAVENUMBER:
            effect = f"Every scan would be refused. {proposed.refusal.message}"
        elif (
            model
            and not self.mismatch(model.value)
            and (cause := _probed_mismatch(bench, proposed, self._transfer(model.value), model.value))
        ):
            effect = (
                f"The active model would refuse every scan: {cause}. "
                "To scan again, you would have to undo this calibration, or train a model with it."
            )
        return entry.model_copy(update={"effect": effect})

    def _transfer(self, model: Model) -> Row[Transfer] | None:
        return self.file_bench.archive.transfers(self.spectrometer).get(model.sha256)


@lru_cache(8)
def _probed_mismatch(
    bench: Bench, calibration: ActiveCalibration, transfer: Row[Transfer] | None, model: Model
) -> str | None:
    """Sends an empty frame down the path of a real one, to see what the model would be given."""
    setup = bench.setup(connect=False)
    if not setup.axis.size:  # Only a measurement from a template tells it.
        return bench_mismatch(model, setup.laser_nm, None, setup.simulated)
    probe = calibration.attach(Measurement(setup=setup, frames=np.zeros((1, setup.axis.size))))
    probe.transfers = {model.sha256: transfer} if transfer else {}
    return _mismatch(probe, model, doubt_cm1=0 if calibration.wavenumber else UNCALIBRATED_DOUBT_CM1)


def _mismatch(probe: Measurement, model: Model, doubt_cm1: float) -> str | None:
    try:
        spectra = as_given_to(model, [probe])
    except InputError as error:
        return f"the calibrations in force do not go together ({error})"
    if cause := bench_mismatch(model, spectra.laser_nm, spectra.intensity_corrected, spectra.simulated):
        return cause
    if spectra.axis_unit == "pixel" or (spectra.axis_unit == "nm" and not spectra.laser_nm):
        return None
    axis, grid = spectra.shift_cm1, model.parts.pipeline.grid_cm1
    if shortfall(axis[[0, -1]] + (-doubt_cm1, doubt_cm1), grid):
        return (
            f"it needs {grid[0]:.0f} to {grid[-1]:.0f} cm⁻¹, "
            f"and this bench measures {axis[0]:.0f} to {axis[-1]:.0f} cm⁻¹"
        )
    too_coarse = None if doubt_cm1 else coarseness(axis, grid)
    return too_coarse and f"this bench {too_coarse}"


def readiness(fit: BenchFit, require_open: Callable[[], None], model: ActiveModel | None) -> Readiness:
    """The first thing to put right, in the order in which a person can do so."""
    return next(chain((advice for _, advice in faults(fit, require_open)), _obstacles(fit, model)), READY)


def faults(fit: BenchFit, require_open: Callable[[], None]) -> Iterator[tuple[str | None, Readiness]]:
    """What keeps the station from scanning, short of arming and calibration: each error, and its advice."""
    try:
        require_open()
    except RamanliveError as error:
        yield str(error), _not_ready("record", "Cannot store scans", str(error))
    if (bench := fit.bench) and bench.guard:
        try:
            bench.guard.require_known()
        except RamanliveError as error:
            yield str(error), _not_ready("laser_unknown", "Laser state unknown", bench.in_words(error))
    for role, link in fit.links.items():
        if not link.connected:
            advice = in_bench_words(link.error or "check its cable and power", {role: link.url})
            yield link.error, _not_ready("disconnected", f"{role.capitalize()} not connected", advice)


def _obstacles(fit: BenchFit, model: ActiveModel | None) -> Iterator[Readiness]:
    bench = fit.bench
    if bench and bench.guard and not (laser := bench.guard.describe())["armed"]:
        if laser["fault"]:
            advice = f"{bench.in_words(laser['fault'])}. Put that right, then arm the laser"
            yield _not_ready("laser_fault", "Laser fault", advice)
        if laser["max_power_mw"] is None:
            yield _not_ready("not_armed", "Laser has no power limit", "Set max_power_mw in station.toml")
        yield _not_ready("not_armed", "Laser not armed", "Choose a power, and arm the laser")
    if bench and (refusal := bench.calibration.refusal):
        headline = _CALIBRATION_HEADLINES[bench.calibration.state]
        yield _not_ready("uncalibrated", headline, refusal.message, "calibrate")
    if (replayed := fit.replayed()) == []:
        yield _not_ready("replay_ended", "Replayed file is used up", "Restart the service to play it again")
    elif replayed and lacks_shifts(replayed):
        advice = "The replayed file has no Raman shifts. Set calibration_file or laser_nm in station.toml"
        yield _not_ready("uncalibrated", "Not calibrated", advice)
    if model is None:
        advice = "Scans are stored without a diagnosis. Train or upload a model, and activate it"
        yield _not_ready("no_model", "No model", advice, "models")
    elif model.mismatch:
        corrections = {
            "intensity calibration": bench and bench.calibration.intensity,
            "transfer": bench and bench.calibrations.transfer_id(fit.spectrometer),
        }
        undo = " or the ".join(name for name, each in corrections.items() if each)
        way_out = f"Stop using the {undo}, or activate" if undo else "Activate"
        advice = f"Every scan would be refused: {model.mismatch}. {way_out} a model that fits"
        yield _not_ready("wrong_bench", "Model does not fit", advice, "calibrate" if undo else "models")


def _not_ready(code: str, headline: str, advice: str, view: str | None = None) -> Readiness:
    return Readiness(ready=False, code=code, headline=headline, advice=sentence(advice), view=view)
