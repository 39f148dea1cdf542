"""The process that `Trainer` starts: labelled scans in, a model file out, progress as lines of JSON."""

import json
import os
import signal
import sys
from contextlib import closing
from pathlib import Path

from ramanlive.errors import InputError, RamanliveError
from ramanlive.models import TrainSettings, train
from ramanlive.models.training.cautions import check_patients
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Despike, Emsc, Savgol, Vector
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import Measurement, as_spectra
from ramanlive.station.models.cohort import Cohort
from ramanlive.station.models.trainer import TrainingRequest
from ramanlive.station.store.database import Reader
from ramanlive.station.store.measurements import Archive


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
            cohort = Cohort.gather(archive, request.labels, independent=request.settings.independent)
            spectra = cohort.spectra
            _tell(left_out=[each.model_dump() for each in cohort.left_out(None)])
            if request.settings.batch:
                cohort.require_batches(request.settings.batch)
            one_each = len(set(spectra.columns["group"])) == len(spectra)
            settings = request.settings.model_copy(
                update={"independent": request.settings.independent and one_each}
            )
            if request.blank_scan_id:
                settings = _without_substrate(
                    settings, spectra, archive.reference(request.blank_scan_id, "blank")
                )
        check_patients(spectra, settings)
        model = train(spectra, settings, progress=lambda done, total: _tell(done=done, total=total))
        _tell(left_out=[each.model_dump() for each in cohort.left_out(model)])
        model.save(scratch / "model.rlm")
    except RamanliveError as error:
        _tell(error=str(error))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
