"""Everything that a model is made of."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.classifier import Classifier
from ramanlive.models.explanation.score_map import ScoreMap
from ramanlive.models.fingerprints import Fingerprints
from ramanlive.models.gate import Gate
from ramanlive.models.info import Evidence, ModelInfo
from ramanlive.models.selection import Selection
from ramanlive.processing import Pipeline
from ramanlive.spectra import Spectra


@dataclass(frozen=True, eq=False)
class ModelContents:
    """`probes` are the spectra on which the file's known-answer check runs.

    Arrays over points, such as class means and selected variables, follow `pipeline.axis`.
    """

    info: ModelInfo
    pipeline: Pipeline
    gate: Gate
    classifier: Classifier
    selection: Selection | None
    score_map: ScoreMap
    evidence: Evidence
    fingerprints: Fingerprints
    probes: Floats

    def answers_to_probes(self) -> Floats:
        """Per probe, the scores and all that the gate measures, which depend on every step of a diagnosis."""
        processed = self.pipeline.apply(Spectra(self.pipeline.grid_cm1, self.probes))
        features = self.classifier.features(processed)
        found = [self.classifier.scores(features), *self.gate.measure(processed.resampled, features)]
        return np.asarray(np.nan_to_num(np.column_stack(found)))


def probes_from(mean: Floats) -> Floats:
    """The mean training spectrum, and copies that are noisy, shifted and spiked, so that no check is idle."""
    noise = np.abs(np.diff(mean)).mean() * np.random.default_rng(0).normal(size=(3, len(mean)))
    shifted, spiked = np.interp(np.arange(len(mean)) + 1.5, np.arange(len(mean)), mean), mean.copy()
    spiked[len(mean) // 2] += 100 * noise.std()
    return np.vstack([mean, mean + 3 * noise[0], shifted + noise[1], spiked + noise[2]])
