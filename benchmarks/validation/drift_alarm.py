"""How often the drift and refusal alarms ring, on new patients with and without a tilted response.

    python benchmarks/validation/drift_alarm.py

Half of a cohort's patients train a model. Random sets of 10 to 20 of the others stand for recent specimens.
The measured cohorts need the public spectra at RAMANLIVE_TEST_DATA.
"""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from ramanlive import Spectra, read
from ramanlive.models import train
from ramanlive.station.demo import simulate_cohort
from ramanlive.station.monitoring.drift import MIN_SUBJECTS, RECENT_SUBJECTS, Summary, judge_recent

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
TILTS = (0.0, 0.1, 0.2, 0.4)
SPLITS, DRAWS = 4, 50


def alarm_shares(cohort: Spectra) -> list[float]:
    groups, random = cohort.columns["group"], np.random.default_rng(0)
    rang = defaultdict(list)
    for _ in range(SPLITS):
        known, new = np.array_split(random.permutation(np.unique(groups)), 2)
        model = train(cohort[np.isin(groups, known)])
        for tilt in TILTS:
            tilted = cohort.replace(intensity=cohort.intensity * np.exp(tilt * (cohort.axis - 1100) / 700))
            patients = (tilted[groups == patient] for patient in new)
            subjects = [Summary.of(model, spectra, model.classify(spectra)) for spectra in patients]
            subjects = [each for each in subjects if each.spectra]
            for size in random.integers(MIN_SUBJECTS, RECENT_SUBJECTS + 1, DRAWS):
                recent = [subjects[index] for index in random.permutation(len(subjects))[:size]]
                rang[tilt].append(bool(judge_recent(model, recent)[1]))
    return [float(np.mean(rang[tilt])) for tilt in TILTS]


if __name__ == "__main__":
    cohorts = {"simulated": simulate_cohort(24, 6)}
    if DATA.is_dir():
        cohorts |= {name: read(DATA / "labelled" / f"{name}_covid.csv") for name in ("serum", "saliva")}
    print("| Cohort |", " | ".join(f"Tilt {tilt:.0%}" for tilt in TILTS), "|")
    for name, cohort in cohorts.items():
        print(f"| {name} |", " | ".join(f"{share:.0%}" for share in alarm_shares(cohort)), "|", flush=True)
