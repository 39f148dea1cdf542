"""Each kind and selector on the measured cohorts, as `train` validates it, and the selectors on corn.

uv run python benchmarks/validation/methods.py [METHOD ...]

RAMANLIVE_TEST_DATA names the folder of measured spectra.
"""

import os
import sys
from pathlib import Path

import numpy as np

from ramanlive import read
from ramanlive.models import TrainSettings, select_variables, train
from ramanlive.models.kinds import KINDS
from ramanlive.models.selection import SELECTORS

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data")) / "labelled"
RANGES_CM1 = {"ecoli_growth_phase": (600, 1800), "saliva_covid": (401, 1600), "serum_covid": (600, 1800)}


def main(methods: list[str]) -> None:
    cohorts = [(read(DATA / f"{name}.csv"), range_cm1) for name, range_cm1 in RANGES_CM1.items()]
    corn, (serum, serum_cm1) = read(DATA / "corn_nir.csv"), cohorts[-1]
    _, first, patients = np.unique(serum.columns["group"], return_index=True, return_inverse=True)
    labels = np.random.default_rng(0).permutation(serum.columns["label"][first])[patients]
    cohorts.append((serum.replace(columns={"label": labels, "group": patients}), serum_cm1))
    print("| Method | E. coli | Saliva | Serum | Mean | Serum, shuffled | Corn moisture, RMSECV |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for method in methods or [*(name for name, kind in KINDS.items() if not kind.quantitative), *SELECTORS]:
        option, moisture = {"select" if method in SELECTORS else "kind": method}, ""
        *scores, shuffled = (
            train(spectra, TrainSettings(range=range_cm1, **option)).info.validation.balanced_accuracy
            for spectra, range_cm1 in cohorts
        )
        if method in SELECTORS:
            moisture = f"{select_variables(corn, 'moisture', method).rmsecv:.4f}"
        cells = " | ".join(f"{score:.3f}" for score in (*scores, np.mean(scores), shuffled))
        print(f"| `{method}` | {cells} | {moisture} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
