"""The process that `Trainer` starts: labelled scans in, a model file out, progress as lines of JSON."""

import json
import os
import signal
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from ramanlive.errors import InputError, RamanliveError
from ramanlive.formats import merge
from ramanlive.models import TrainSettings, train
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Despike, Emsc, Savgol, Vector
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import Measurement, as_spectra, batches, without_saturated_points
from ramanlive.station.models.trainer import TrainingRequest
from ramanlive.station.store.cohort import scans_in_force
from ramanlive.station.store.database import Reader
from ramanlive.station.store.measurements import Archive


def labelled_spectra(archive: Archive, request: TrainingRequest) -> Spectra:
    """Spectra that were measured without a valid calibration are left out."""
    parts = []
    for scan in scans_in_force(archive.reader):
        if request.labels is not None and scan.label not in request.labels:
            continue
        if scan.patient is None and not request.settings.independent:
            raise InputError(f"scan {scan.id} ({scan.sample}) has a class but no patient: give it a group")
        about = {"label": scan.label, "group": scan.patient, "specimen": scan.sample}
        if request.settings.independent:
            del about["group"], about["specimen"]
        for chunk in archive.measurements(scan.measurement_ids):
            for batch in batches([each for each in chunk if each.objection is None]):
                columns = {name: np.full(len(batch), value) for name, value in about.items()}
                parts.append(without_saturated_points(as_spectra(batch)).replace(columns=columns))
    if not parts:
        raise InputError("there are no calibrated, labelled scans to train on: label some, or import files")
    if len({part.simulated for part in parts}) > 1:
        raise InputError(
            "some labelled scans are simulated and some measured: withdraw the labels of one kind"
        )
    if {True, False} <= {part.intensity_corrected for part in parts}:
        raise InputError("only some labelled scans are intensity-calibrated: withdraw the labels of one kind")
    return merge(parts)


def _without_substrate(settings: TrainSettings, spectra: Spectra, measured: Measurement) -> TrainSettings:
    if settings.recipe:
        raise InputError("a blank brings its own recipe: give blank_scan_id or a recipe, not both")
    blank = as_spectra([measured])
    recipe = Recipe(steps=(Despike(), Savgol(), Emsc(interferents=[blank]), Vector()))
    # Each calibration gives the detector slightly different ends.
    shared_cm1 = (max(blank.axis[0], spectra.shift_cm1[0]), min(blank.axis[-1], spectra.shift_cm1[-1]))
    return settings.model_copy(
        update={"recipe": recipe, "range": settings.range or tuple(map(float, shared_cm1))}
    )


def _tell(**message: object) -> None:
    """If the service has died, this raises, which ends the training too."""
    print(json.dumps(message), flush=True)


def main(data_dir: Path, scratch: Path) -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the service, which then ends this process.
    if sys.platform != "win32":
        os.nice(19)
    request = TrainingRequest.model_validate_json((scratch / "request.json").read_bytes())
    try:
        with closing(Reader(data_dir)) as reader:
            archive = Archive(reader)
            spectra, settings = labelled_spectra(archive, request), request.settings
            if request.blank_scan_id:
                settings = _without_substrate(
                    settings, spectra, archive.reference(request.blank_scan_id, "blank")
                )
        model = train(spectra, settings, progress=lambda done, total: _tell(done=done, total=total))
    except RamanliveError as error:
        _tell(error=str(error))
        return 2
    model.save(scratch / "model.rlm")
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
