"""A fitted decision tree in words, with its splits in cm⁻¹."""

from dataclasses import dataclass, field

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.kinds.tree_arrays import LEAF, Trees
from ramanlive.models.model import Model


@dataclass
class Branch:
    """A node. `condition` leads to it, and `share` of its training spectra, by the priors, are of `code`."""

    condition: str
    depth: int
    code: int
    share: float
    spectra: int
    children: list["Branch"] = field(default_factory=list)


def tree_branches(model: Model) -> list[Branch]:
    """Every node, each before its children. Empty unless the model is one tree."""
    members = model.parts.classifier.members
    tree = members[0].predictor
    if len(members) > 1 or not isinstance(tree, Trees) or len(tree.roots) > 1:
        return []
    axis = variable_axis(model)
    branches = [
        Branch("all", 0, int(shares.argmax()), float(shares.max()), int(size))
        for shares, size in zip(tree.shares, tree.sizes, strict=True)
    ]
    for node in np.flatnonzero(tree.variable != LEAF):
        variable, parent = tree.variable[node], branches[node]
        subject = f"PC{variable + 1}" if len(tree.offset) else f"{axis[variable]:.1f} cm⁻¹"
        parent.children = [branches[node + 1], branches[node + tree.right[node]]]
        for child, relation in zip(parent.children, "≤>", strict=True):
            child.condition, child.depth = (
                f"{subject} {relation} {tree.threshold[node]:.4g}",
                parent.depth + 1,
            )
    return branches


def tree_rules(model: Model) -> str:
    """A line per branch, on the processed intensity at each shift. Empty unless the model is one tree."""
    branches, lines = tree_branches(model), []
    for branch in branches[1:] or branches:
        answer = f": {model.info.classes[branch.code]} ({branch.share:.0%} of {branch.spectra} spectra)"
        lines.append("|   " * (branch.depth - 1) + branch.condition + ("" if branch.children else answer))
    return "\n".join(lines)


def variable_axis(model: Model) -> Floats:
    """The shift of each feature that the predictors see."""
    axis, variables = model.parts.pipeline.axis, model.parts.classifier.variables
    return axis if variables is None else axis[variables]
