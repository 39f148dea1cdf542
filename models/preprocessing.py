"""The one way in which spectra enter a model, in training and after it."""

from ramanlive.processing import Pipeline, Processed, carried_reasons
from ramanlive.spectra import Spectra


def preprocess(pipeline: Pipeline, spectra: Spectra, *, details: bool = False) -> Processed:
    """Apply the pipeline, and keep refusing what `ramanlive process` marked as refused in its range."""
    processed = pipeline.apply(spectra, details=details)
    for row, reason in carried_reasons(spectra, pipeline.grid_cm1).items():
        processed.reasons[row] = (reason,)
    return processed
