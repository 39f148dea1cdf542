"""Accuracy and refusal on three public cohorts, beside RamanSPy with scikit-learn on the same folds.

uv run --group peers python benchmarks/accuracy.py [--kinds pc-lda auto] [--shuffles 5]

RAMANLIVE_TEST_DATA names the folder of measured spectra.
"""

import argparse
import os
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import ramanspy
from bad_spectra import bad_spectra
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from ramanlive import Spectra, read
from ramanlive.models import TrainSettings, train

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
COHORTS = {
    "E. coli": ("ecoli_growth_phase.csv", (600, 1800), LeaveOneGroupOut()),
    "saliva": ("saliva_covid.csv", (401, 1600), StratifiedGroupKFold(5, shuffle=True, random_state=0)),
    "serum": ("serum_covid.csv", (600, 1800), StratifiedGroupKFold(5, shuffle=True, random_state=0)),
}


def peer_answers(spectra: Spectra, range_cm1: tuple[int, int], folds: list) -> np.ndarray:
    steps = ramanspy.preprocessing
    recipe = steps.Pipeline(
        [
            steps.misc.Cropper(region=range_cm1),
            steps.despike.WhitakerHayes(),
            steps.denoise.SavGol(window_length=9, polyorder=3),
            steps.baseline.ARPLS(),
            steps.normalise.Vector(),
        ]
    )
    with warnings.catch_warnings(action="ignore"):
        features = recipe.apply(ramanspy.SpectralContainer(spectra.intensity, spectra.axis)).spectral_data
    peer = make_pipeline(PCA(20, svd_solver="full"), LinearDiscriminantAnalysis())
    return cross_val_predict(peer, np.nan_to_num(features), spectra.columns["label"], cv=folds)


def compare(kind: str, cohorts: dict) -> None:
    print(f"\n| `{kind}` | Ours | Peer | Gain, points | Unclipped, refused | Bad, classified | CPU, s |")
    print("|---|---|---|---|---|---|---|")
    scores = []
    for name, (spectra, range_cm1, folds, peer) in cohorts.items():
        settings, diagnoses, tried, passed = TrainSettings(kind=kind, range=range_cm1), {}, 0, Counter()
        for training, test in folds:
            model = train(spectra[training], settings)
            diagnoses.update(zip(test, model.classify(spectra[test]), strict=True))
            for what, rows in bad_spectra(spectra[test], range_cm1, DATA / "standards").items():
                tried += len(rows)
                passed.update(what for each in model.classify(Spectra(spectra.axis, rows)) if each.label)
        start = time.process_time()
        train(spectra, settings, jobs=1)
        train_s = time.process_time() - start
        answered = [row for row, each in diagnoses.items() if each.label]
        clipped = sum(each.reasons[0].code == "saturated" for each in diagnoses.values() if each.reasons)
        truth = spectra.columns["label"][answered]
        ours = balanced_accuracy_score(truth, [diagnoses[row].label for row in answered])
        theirs = balanced_accuracy_score(truth, peer[answered])
        scores.append((ours, theirs))
        print(
            f"| {name} | {ours:.3f} | {theirs:.3f} | {100 * (ours - theirs):+.1f} "
            f"| {1 - len(answered) / (len(spectra) - clipped):.1%} "
            f"| {passed.total()} of {tried} {dict(passed) or ''}| {train_s:.1f} |",
            flush=True,
        )
    ours, theirs = np.mean(scores, axis=0)
    print(f"| mean | {ours:.3f} | {theirs:.3f} | {100 * (ours - theirs):+.1f} | | | |")


def shuffle_labels(cohorts: dict, shuffles: int) -> None:
    print("\n| Labels shuffled between groups | Reported (chance is 0.333) | Mean |\n|---|---|---|")
    for name in ("saliva", "serum"):
        spectra, range_cm1, _, _ = cohorts[name]
        _, first, groups = np.unique(spectra.columns["group"], return_index=True, return_inverse=True)
        for select in (None, "cars"):
            scores = []
            for seed in range(shuffles):
                labels = np.random.default_rng(seed).permutation(spectra.columns["label"][first])[groups]
                shuffled = spectra.replace(columns={"label": labels, "group": groups})
                model = train(shuffled, TrainSettings(range=range_cm1, select=select))
                scores.append(model.info.validation.balanced_accuracy)
            listed = ", ".join(f"{score:.3f}" for score in scores)
            print(f"| {name}{', CARS' if select else ''} | {listed} | {np.mean(scores):.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="*", default=["pc-lda", "auto"])
    parser.add_argument("--shuffles", type=int, default=5)
    arguments = parser.parse_args()
    cohorts = {}
    for name, (file, range_cm1, splitter) in COHORTS.items():
        spectra = read(DATA / "labelled" / file)
        folds = list(splitter.split(spectra.intensity, spectra.columns["label"], spectra.columns["group"]))
        cohorts[name] = (spectra, range_cm1, folds, peer_answers(spectra, range_cm1, folds))
    for kind in arguments.kinds:
        compare(kind, cohorts)
    if arguments.shuffles:
        shuffle_labels(cohorts, arguments.shuffles)


if __name__ == "__main__":
    main()
