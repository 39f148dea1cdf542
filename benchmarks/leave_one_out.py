"""Exact leave-one-out PC-LDA beside scikit-learn refitting each fold, on one thread.

uv run python benchmarks/leave_one_out.py
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from ramanlive import Spectra
from ramanlive.models import TrainSettings, train
from ramanlive.models.kinds import PcLda
from ramanlive.models.leave_one_out import leave_one_out_scores
from ramanlive.models.rowwise import softmax
from ramanlive.models.samples import Samples
from ramanlive.processing import Recipe

SPECTRA, POINTS, COMPONENTS = 600, 1000, 20
# scikit-learn's folds all cost the same, so a sample of them is timed, and scaled up.
PEER_FOLDS = 30


def cohort() -> Spectra:
    random, shift_cm1 = np.random.default_rng(0), np.linspace(600, 1800, POINTS)
    centres, widths = random.uniform(620, 1780, (30, 1)), random.uniform(4, 20, (30, 1))
    classes = np.arange(SPECTRA) % 3
    heights = random.lognormal(0, 0.03, (3, 30))[classes] * random.lognormal(0, 0.1, (SPECTRA, 30))
    counts = heights @ (1 / (1 + ((shift_cm1 - centres) / widths) ** 2))
    return Spectra(shift_cm1, random.normal(counts, 0.05), columns={"label": classes.astype(str)})


def fastest(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def refit(samples: Samples, solver: str) -> np.ndarray:
    answers = []
    for row in range(PEER_FOLDS):
        others = np.arange(SPECTRA) != row
        peer = make_pipeline(PCA(COMPONENTS, svd_solver=solver, random_state=0), LinearDiscriminantAnalysis())
        peer.fit(samples.features[others], samples.target[others])
        answers.append(peer.predict_proba(samples.features[[row]])[0])
    return np.array(answers)


def main() -> None:
    spectra, rows = cohort(), np.arange(SPECTRA)
    samples = Samples(Recipe.default().fit(spectra).apply(spectra).intensity, rows % 3, rows, 3)
    ours_s, ours = fastest(
        lambda: softmax(leave_one_out_scores(PcLda(components=COMPONENTS), samples, rows)), 5
    )
    settings = TrainSettings(components=COMPONENTS, cv="loo", independent=True)
    train_s, _ = fastest(lambda: train(spectra, settings, jobs=1), 3)
    print(f"Leave-one-out PC-LDA, {SPECTRA} x {POINTS}, {COMPONENTS} components\n")
    print(f"ramanlive: {ours_s:.3f} s. All of `train --cv loo`, with gate and intervals: {train_s:.3f} s.\n")
    print(
        "| scikit-learn's solver | Seconds | Ratio | Largest difference in probability |\n|---|---|---|---|"
    )
    for solver in ("randomized", "arpack", "covariance_eigh", "full"):
        peer_s, theirs = fastest(lambda solver=solver: refit(samples, solver), 1)
        peer_s *= SPECTRA / PEER_FOLDS
        difference = np.abs(theirs - ours[:PEER_FOLDS]).max()
        print(f"| {solver} | {peer_s:.1f} | {peer_s / ours_s:.0f}x | {difference:.0e} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
