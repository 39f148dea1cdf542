"""Model kinds, and the predictors that they fit, by the names that options and model files use."""

from ramanlive.models.kinds.interface import Kind, Linear, Predictor
from ramanlive.models.kinds.pc_lda import PcLda

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (PcLda,)}
PREDICTORS: dict[str, type[Predictor]] = {predictor.name: predictor for predictor in (Linear,)}

# What `auto` fits and averages.
AUTO_KINDS: tuple[type[Kind], ...] = (PcLda,)

__all__ = ["AUTO_KINDS", "KINDS", "PREDICTORS", "Kind", "Linear", "PcLda", "Predictor"]
