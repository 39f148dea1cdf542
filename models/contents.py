"""Everything that a model is made of."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.classifier import Classifier
from ramanlive.models.explanation.score_map import ScoreMap
from ramanlive.models.fingerprints import Fingerprints
from ramanlive.models.gate.band_shape import Gate, band_shapes
from ramanlive.models.gate.distance import FeatureDistance
from ramanlive.models.gate.residuals import Residuals
from ramanlive.models.info import Evidence, ModelInfo
from ramanlive.models.selection import Selection
from ramanlive.processing import Pipeline
from ramanlive.spectra import Spectra


@dataclass(frozen=True, eq=False)
class ModelContents:
    """`probe` is the mean raw training spectrum, on which the file's known-answer check runs.

    Arrays over points, such as class means and selected variables, follow `pipeline.axis`.
    """

    info: ModelInfo
    pipeline: Pipeline
    gate: Gate
    reach: FeatureDistance
    residuals: Residuals
    classifier: Classifier
    selection: Selection | None
    score_map: ScoreMap
    evidence: Evidence
    fingerprints: Fingerprints
    probe: Floats

    def answer_to_probe(self) -> Floats:
        """The scores and the gate's statistics, which together depend on every step of a diagnosis."""
        processed = self.pipeline.apply(Spectra(self.pipeline.grid_cm1, self.probe))
        scores = self.classifier.scores(self.classifier.features(processed, slice(None)))
        statistics = self.gate.measure(band_shapes(processed.resampled, self.gate.background))
        return np.asarray(np.nan_to_num(np.concatenate([scores[0], statistics[0]])))
