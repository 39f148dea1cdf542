"""Model kinds, and the predictors that they fit, by the names that options and model files use."""

from ramanlive.models.kinds.ann import Ann, Network
from ramanlive.models.kinds.forest import Forest
from ramanlive.models.kinds.interface import Kind, Linear, Predictor
from ramanlive.models.kinds.logistic import Logistic
from ramanlive.models.kinds.pc_lda import PcLda
from ramanlive.models.kinds.pls import PlsDa, Plsr
from ramanlive.models.kinds.radial_basis import RadialBasis
from ramanlive.models.kinds.rnn import Recurrence, Rnn
from ramanlive.models.kinds.som import NearestUnit, Som
from ramanlive.models.kinds.svm import SupportVectors, Svm
from ramanlive.models.kinds.tree import Tree
from ramanlive.models.kinds.tree_arrays import Trees

KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (PcLda, PlsDa, Plsr, Tree, Ann, Logistic, Svm, Forest, Som, Rnn)
}
PREDICTORS: dict[str, type[Predictor]] = {
    each.name: each for each in (Linear, RadialBasis, Network, SupportVectors, Trees, NearestUnit, Recurrence)
}

# What `auto` fits and averages.
AUTO_KINDS: tuple[type[Kind], ...] = (PcLda, Ann, Svm)

__all__ = ["AUTO_KINDS", "KINDS", "PREDICTORS", "Kind", "Linear", "PcLda", "Predictor"]
