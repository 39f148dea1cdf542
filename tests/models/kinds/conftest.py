import numpy as np
import pytest
from cohorts import cohort

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.processing import Recipe


@pytest.fixture(scope="session")
def samples_of():
    """Processed spectra of a generated cohort, with its classes or its dose."""

    def make(quantity=False, **settings):
        spectra = cohort(**{"effect": 0.2} | settings)
        features = Recipe.default().fit(spectra).apply(spectra).intensity
        groups = np.unique(spectra.columns["group"], return_inverse=True)[1]
        if quantity:
            return TrainingSet(features, spectra.columns["dose"], groups, 0)
        classes, codes = np.unique(spectra.columns["label"], return_inverse=True)
        return TrainingSet(features, codes, groups, len(classes))

    return make
