"""The one way in which spectra enter a model, in training and after it."""

import numpy as np

from ramanlive.processing import Pipeline, Processed
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

REFUSED_COLUMN = "refused"
# Earlier processing can hide these faults: smoothing rounds a clipped top.
CARRIED = ("saturated", "not_finite", "no_signal", "substrate_only", "range_not_covered")


def preprocess(pipeline: Pipeline, spectra: Spectra, *, details: bool = False) -> Processed:
    """Apply the pipeline, and keep refusing what `ramanlive process` marked as refused."""
    processed = pipeline.apply(spectra, details=details)
    if REFUSED_COLUMN in spectra.columns:
        codes = spectra.columns[REFUSED_COLUMN].astype(str)
        for row in np.flatnonzero(np.isin(codes, CARRIED)).tolist():
            reason = Reason(
                str(codes[row]), "The spectrum was refused when it was processed. Measure it again."
            )
            processed.reasons[row] = (reason,)
    return processed
