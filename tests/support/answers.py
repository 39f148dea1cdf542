"""Generated held-out probabilities, for testing verdict rules without a classifier."""

import numpy as np
from scipy.special import softmax

from ramanlive.models import Diagnosis, TrainSettings
from ramanlive.models.cohort import Labels
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.learning import learn_rule

CLASSES = ("normal", "dysplasia", "carcinoma")


def answers(random, patients, spectra=10, *, apart=3.0, ordered=False, focal=False, specimens=1):
    """Probabilities and labels. Classes lie `apart` standard deviations of a patient on a line.

    With `focal`, from one to half of a diseased specimen's spectra are diseased, and the rest normal.
    """
    count = patients * specimens
    patient = np.arange(count) // specimens
    target = np.repeat(patient % 3, spectra).reshape(count, spectra)
    if focal:
        target[np.arange(spectra) >= random.integers(1, spectra // 2 + 1, (count, 1))] = 0
    own = random.normal(size=(patients, 3))[patient[:, None], target]
    position = (apart * target + own + random.normal(size=target.shape)).ravel()
    probabilities = softmax(-((position[:, None] - apart * np.arange(3)) ** 2) / 4, axis=1)
    ids = patient.repeat(spectra), np.arange(count).repeat(spectra)
    return probabilities, Labels(CLASSES, target.ravel(), *ids, CLASSES if ordered else (), True)


def learn(probabilities, labels, **settings):
    return learn_rule(labels, probabilities, np.ones(len(probabilities), bool), TrainSettings(**settings))


def verdict_codes(rule, probabilities, labels):
    """-1 where inconclusive."""
    tables = np.split(probabilities, np.flatnonzero(np.diff(labels.specimens)) + 1)
    found = [rule.verdict(Answers(CLASSES, table)).label for table in tables]
    return np.array([CLASSES.index(label) if label else -1 for label in found])


def diagnosis(label, probability=0.97, classes=CLASSES):
    rest = (1 - probability) / (len(classes) - 1)
    return Diagnosis("classified", label, {name: probability if name == label else rest for name in classes})
