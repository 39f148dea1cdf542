"""Exact leave-one-out PC-LDA beside scikit-learn refitting each fold with its fastest solver."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from ramanlive import Spectra
from ramanlive.kernels.scores import softmax
from ramanlive.models import TrainSettings, train
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import PcLda
from ramanlive.models.training.leave_one_out import leave_one_out_scores
from ramanlive.processing import Recipe
from speed_rows._timing import Row, agreement, best_seconds

SPECTRA, POINTS, COMPONENTS = 600, 1000, 20
SOLVERS = ("randomized", "arpack", "covariance_eigh", "full")
CHECKED_FOLDS = 30


def cohort() -> Spectra:
    random, shift_cm1 = np.random.default_rng(0), np.linspace(600, 1800, POINTS)
    centres, widths = random.uniform(620, 1780, (30, 1)), random.uniform(4, 20, (30, 1))
    classes = np.arange(SPECTRA) % 3
    heights = random.lognormal(0, 0.03, (3, 30))[classes] * random.lognormal(0, 0.1, (SPECTRA, 30))
    counts = heights @ (1 / (1 + ((shift_cm1 - centres) / widths) ** 2))
    return Spectra(shift_cm1, random.normal(counts, 0.05), columns={"label": classes.astype(str)})


def refit(samples: TrainingSet, solver: str, folds: int) -> np.ndarray:
    answers = []
    for row in range(folds):
        others = np.arange(SPECTRA) != row
        peer = make_pipeline(PCA(COMPONENTS, svd_solver=solver, random_state=0), LinearDiscriminantAnalysis())
        peer.fit(samples.features[others], samples.target[others])
        answers.append(peer.predict_proba(samples.features[[row]])[0])
    return np.array(answers)


def rows() -> Iterator[Row]:
    spectra, each = cohort(), np.arange(SPECTRA)
    samples = TrainingSet(Recipe.default().fit(spectra).apply(spectra).intensity, each % 3, each, 3)
    settings = TrainSettings(components=COMPONENTS, cv="loo", independent=True)

    def ours() -> np.ndarray:
        return softmax(leave_one_out_scores(PcLda(components=COMPONENTS), samples, each))

    trials = best_seconds(*(partial(refit, samples, solver, 3) for solver in SOLVERS), rounds=2)
    solver = SOLVERS[int(np.argmin(trials))]
    [peer_s] = best_seconds(partial(refit, samples, solver, SPECTRA), rounds=1)
    ours_s, train_s = best_seconds(ours, lambda: train(spectra, settings, jobs=1))
    # The fastest solver is approximate, so the answers are checked against the exact one.
    difference = agreement(ours()[:CHECKED_FOLDS], refit(samples, "full", CHECKED_FOLDS), 1e-8)
    work, against = (
        f"Exact leave-one-out PC-LDA, {SPECTRA} x {POINTS:,}",
        f"scikit-learn refitting ({solver})",
    )
    yield Row(work, against, peer_s, ours_s, 30, difference)
    yield Row("All of `train --cv loo`, with preprocessing, gate and intervals", against, peer_s, train_s)
