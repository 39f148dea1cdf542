"""Write the sample models of a new format version, with spectra and the diagnoses that they gave.

Never run it for a released version: `uv run python tests/models/make_sample_models.py`.
"""

import json
from pathlib import Path

import numpy as np

from ramanlive import Spectra, read
from ramanlive.formats import write
from ramanlive.models import TrainSettings, train
from ramanlive.models.file.archive import FORMAT_VERSION
from ramanlive.station.demo import simulate_cohort

# Between them they hold every type of predictor, alternative recipes, a selection and a quantity.
SETTINGS = {
    "pc-lda": {},
    "ann": {"kind": "ann", "components": 4, "options": {"hidden": [4]}},
    "svm": {"kind": "svm", "components": 4},
    "tree": {"kind": "tree", "tune": False},
    "plsr": {"kind": "plsr", "components": 3, "target": "grade", "select": "vip"},
}

if __name__ == "__main__":
    folder = Path(__file__).parent / f"format_version_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    cohort = simulate_cohort(patients=4, cells=4)
    grades = np.unique(cohort.columns["label"], return_inverse=True)[1]
    cohort = cohort.replace(columns=cohort.columns | {"grade": grades})
    near = (cohort.axis > 900) & (cohort.axis < 1150)
    cells = cohort.intensity[::16, near].round()
    write(folder / "spectra.csv", Spectra(cohort.axis[near].round(2), np.vstack([cells, cells[:1, ::-1]])))
    diagnoses = {}
    for name, settings in SETTINGS.items():
        model = train(cohort, TrainSettings(range=(920, 1130), **settings))
        model.save(folder / f"{name}.rlm")
        diagnoses[name] = [each.to_dict() for each in model.classify(read(folder / "spectra.csv"))]
    (folder / "diagnoses.json").write_text(json.dumps(diagnoses, indent=1) + "\n")
