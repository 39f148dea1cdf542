"""RamanSPy with scikit-learn, set up for speed. It imports nothing of ramanlive.

As a script it is the peer of `ramanlive classify`: _peer.py PICKLE TABLE
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import ramanspy
from pybaselines import Baseline
from ramanspy import preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

WINDOW_POINTS, ORDER, LAM, COMPONENTS = 9, 3, 1e5, 20


class Peer:
    """Despike, resample, Savitzky-Golay, arPLS, vector norm, PCA, LDA. It has no gate."""

    def __init__(self, grid_cm1, classifier=None, *, despike=True):
        fitter = Baseline(grid_cm1, check_finite=False, assume_sorted=True)

        def resample(rows, axis):
            return np.array([np.interp(grid_cm1, axis, row) for row in rows]), grid_cm1

        def arpls(rows, axis):
            return rows - np.array([fitter.arpls(row, lam=LAM)[0] for row in rows]), axis

        steps = [
            preprocessing.despike.WhitakerHayes(),
            preprocessing.PreprocessingStep(resample),
            preprocessing.denoise.SavGol(window_length=WINDOW_POINTS, polyorder=ORDER),
            preprocessing.PreprocessingStep(arpls),
            preprocessing.normalise.Vector(),
        ]
        self.steps = preprocessing.Pipeline(steps if despike else steps[1:])
        self.classifier = classifier

    def features(self, axis, rows):
        return self.steps.apply(ramanspy.SpectralContainer(rows, axis)).spectral_data

    def fit(self, axis, rows, labels):
        estimator = make_pipeline(PCA(COMPONENTS, svd_solver="full"), LinearDiscriminantAnalysis())
        self.classifier = estimator.fit(self.features(axis, rows), labels)
        return self

    def probabilities(self, axis, rows):
        return self.classifier.predict_proba(self.features(axis, rows))


if __name__ == "__main__":
    peer = Peer(*pickle.loads(Path(sys.argv[1]).read_bytes()))
    table = pd.read_csv(sys.argv[2]).drop(columns=["label", "group"]).select_dtypes("number")
    print(json.dumps(peer.probabilities(table.columns.to_numpy(float), table.to_numpy(float)).tolist()))
