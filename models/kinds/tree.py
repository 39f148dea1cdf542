"""One decision tree, by Gini impurity (CART), information gain (ID3) or gain ratio (C4.5).

scikit-learn has no gain ratio, and sorts again in every node. Here each variable is sorted once.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel, subkernel
from ramanlive.models.fitting.projection import Projection
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Predictor
from ramanlive.models.kinds.tree_arrays import LEAF, Nodes, Trees, tree_inputs

# Gains that differ by less are equal but for rounding.
TIE = 1e-12
_ALIASES = {"cart": "gini", "id3": "entropy", "information-gain": "entropy", "c4.5": "gain-ratio"}

Columns = NDArray[np.float32]
Order = NDArray[np.int32]


class Tree(Kind):
    """One binary decision tree, whose rules can be read.

    Parameters
    ----------
    criterion
        "gini" (CART), "entropy" (ID3) or "gain-ratio" (C4.5).
    components
        Split this many principal components in place of the intensities.
    max_depth
        The most levels of splits. Fewer give a simpler model.
    min_leaf
        The fewest training spectra in a leaf. More give a smoother model.
    min_gain
        The least fall in impurity (Gini, or bits), times the node's share of the training set, that earns a
        split.
    prune
        What a leaf costs, in the same unit. Higher prunes more.
    """

    name: ClassVar[str] = "tree"

    components: int | None = Field(None, ge=1)
    criterion: Literal["gini", "entropy", "gain-ratio"] = "gini"
    max_depth: int = Field(30, ge=1, le=1000)
    min_leaf: int = Field(2, ge=1, le=10**6)
    min_gain: float = Field(0.0, ge=0)
    prune: float = Field(0.0, ge=0)

    @field_validator("criterion", mode="before")
    @classmethod
    def _known_as(cls, value: Any) -> Any:
        name = str(value).lower().replace("_", "-")
        return _ALIASES.get(name, name)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"prune": alpha} for alpha in (0.02, 0.08, 0.04, 0.01, 0.005, 0.002)]

    def fit(self, samples: TrainingSet) -> Predictor:
        return self.fit_each([self], samples)[0]

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], samples: TrainingSet) -> list[Predictor]:
        grown: dict[str, tuple[Projection, Nodes, Floats]] = {}
        predictors: list[Predictor] = []
        for kind in candidates:
            key = kind.model_dump_json(exclude={"prune"})
            if key not in grown:
                grown[key] = kind._unpruned(samples)
            projection, nodes, risks = grown[key]
            predictors.append(Trees.join(projection, [_pruned(nodes, risks, kind.prune)]))
        return predictors

    def _unpruned(self, samples: TrainingSet) -> tuple[Projection, Nodes, Floats]:
        projection, inputs = tree_inputs(samples, self.components)
        weights = self.sample_weights(samples)
        order = np.empty(inputs.T.shape, np.int32)
        for variable, column in enumerate(inputs.T):
            order[variable] = column.argsort()
        *arrays, risks = _grow(
            np.ascontiguousarray(inputs.T),
            order,
            samples.target.astype(np.int64),
            weights / weights.sum(),
            samples.class_count,
            self.criterion != "gini",
            self.criterion == "gain-ratio",
            self.max_depth,
            self.min_leaf,
            self.min_gain,
        )
        return projection, Nodes._make(arrays), risks


def _pruned(nodes: Nodes, risks: Floats, alpha: float) -> Nodes:
    """The smallest subtree with the least risk + alpha × leaves (Breiman's cost-complexity pruning)."""
    variable, costs = nodes.variable.copy(), risks + alpha
    forks = np.flatnonzero(variable != LEAF).tolist()
    for node in reversed(forks):
        split_cost = costs[node + 1] + costs[node + nodes.right[node]]
        if split_cost < costs[node]:
            costs[node] = split_cost
        else:
            variable[node] = LEAF
    kept = np.arange(len(variable)) == 0
    for node in forks:
        kept[node + 1] = kept[node + nodes.right[node]] = kept[node] and variable[node] != LEAF
    place, fork = np.cumsum(kept), variable != LEAF
    right = place[np.arange(len(place)) + nodes.right] - place
    return Nodes._make(part[kept] for part in (variable, nodes.threshold * fork, right * fork, *nodes[3:]))


@subkernel
def _term(weight: float, entropy: bool) -> float:
    """What one class adds to the sum in `_risk`."""
    if not entropy:
        return weight * weight
    return float(weight * np.log2(weight)) if weight > 0 else 0.0


@subkernel
def _risk(weight: float, terms: float, entropy: bool) -> float:
    """A node's impurity times its weight."""
    return _term(weight, entropy) - terms if entropy else weight - terms / weight


@subkernel
def _best_cut(
    column: Columns, rows: Order, target: Ints, weights: Floats, sides: Floats, entropy: bool, min_leaf: int
) -> tuple[int, float, float]:
    """The rows on the left, the children's risk and the left's weight. 0 rows if there is no cut.

    `sides` (4, classes) has the node's weight per class in its first row; the others are room to work in.
    """
    totals, left, left_terms, right_terms = sides[0], sides[1], sides[2], sides[3]
    total = left_weight = left_sum = right_sum = 0.0
    for code in range(len(totals)):
        left[code], left_terms[code], right_terms[code] = 0.0, 0.0, _term(totals[code], entropy)
        total += totals[code]
        right_sum += right_terms[code]
    best = (0, np.inf, 0.0)
    for at in range(len(rows) - min_leaf):
        row = rows[at]
        code = target[row]
        left[code] += weights[row]
        left_weight += weights[row]
        on_left, on_right = _term(left[code], entropy), _term(totals[code] - left[code], entropy)
        left_sum += on_left - left_terms[code]
        right_sum += on_right - right_terms[code]
        left_terms[code], right_terms[code] = on_left, on_right
        if at + 1 >= min_leaf and column[row] < column[rows[at + 1]]:
            risk = _risk(left_weight, left_sum, entropy) + _risk(total - left_weight, right_sum, entropy)
            if risk < best[1] - TIE * total:
                best = (at + 1, risk, left_weight)
    return best


@subkernel
def _choose(gains: Floats, left_shares: Floats, gaps: Floats, by_ratio: bool) -> int:
    """The best variable and, among equals, the one whose cut has the widest gap. Gaps of 0 mean no cut."""
    total, count = 0.0, 0
    for variable in range(len(gains)):
        if gaps[variable] > 0:
            total, count = total + gains[variable], count + 1
    best, most = LEAF, -np.inf
    for variable in range(len(gains)):
        merit = gains[variable]
        # Quinlan's guard: a cut that only shaves off a spectrum has a high ratio, but a low gain.
        if gaps[variable] == 0 or (by_ratio and merit < total / count - TIE):
            continue
        if by_ratio:
            merit /= -_term(left_shares[variable], by_ratio) - _term(1 - left_shares[variable], by_ratio)
        if merit > most + TIE or (merit > most - TIE and gaps[variable] > gaps[best]):
            best, most = variable, merit
    return best


@subkernel
def _partition(order: Order, start: int, cut: int, end: int, chosen: int, scratch: Order) -> None:
    """Move the rows left of the cut to the front for every variable, keeping both sides sorted."""
    goes_left, spare = scratch[0], scratch[1]
    for at in range(start, end):
        goes_left[order[chosen, at]] = at < cut
    for rows in order:
        left, right = start, 0
        for at in range(start, end):
            row = rows[at]
            rows[left] = spare[right] = row
            left += goes_left[row]
            right += 1 - goes_left[row]
        for at in range(right):
            rows[left + at] = spare[at]


@kernel
def _grow(
    columns: Columns,
    order: Order,
    target: Ints,
    weights: Floats,
    classes: int,
    entropy: bool,
    by_ratio: bool,
    max_depth: int,
    min_leaf: int,
    min_gain: float,
) -> tuple[Ints, Floats, Ints, Floats, Ints, Floats]:
    """The fields of `Nodes`, and each node's risk. `order` (p, n) sorts each of `columns`, and is used up."""
    width, count = columns.shape
    variable, right = np.zeros(2 * count, np.int64), np.zeros(2 * count, np.int64)
    sizes, cuts = np.zeros(2 * count, np.int64), np.zeros(width, np.int64)
    threshold, risks, shares = np.zeros(2 * count), np.zeros(2 * count), np.zeros((2 * count, classes))
    gains, left_shares, gaps = np.zeros(width), np.zeros(width), np.zeros(width)
    sides, scratch = np.zeros((4, classes)), np.zeros((2, count), np.int32)
    waiting, node = [(0, count, 0, -1)], -1
    while waiting:
        start, end, depth, right_of = waiting.pop()
        node += 1
        if right_of >= 0:
            right[right_of] = node - right_of
        for row in order[0, start:end]:
            shares[node, target[row]] += weights[row]
        total = terms = 0.0
        for code in range(classes):
            sides[0, code] = shares[node, code]
            total, terms = total + sides[0, code], terms + _term(sides[0, code], entropy)
        for code in range(classes):
            shares[node, code] /= total
        variable[node], sizes[node], risks[node] = LEAF, end - start, _risk(total, terms, entropy)
        if depth == max_depth or end - start < 2 * min_leaf or risks[node] < TIE * total:
            continue
        for each in range(width):
            column, rows = columns[each], order[each][start:end]
            cut, risk, left_weight = _best_cut(column, rows, target, weights, sides, entropy, min_leaf)
            cuts[each], gains[each], left_shares[each] = (
                cut,
                (risks[node] - risk) / total,
                left_weight / total,
            )
            gaps[each] = column[rows[cut]] - column[rows[cut - 1]] if cut else 0.0
        chosen = _choose(gains, left_shares, gaps, by_ratio)
        if chosen == LEAF or gains[chosen] * total < min_gain - TIE:
            continue
        cut = start + cuts[chosen]
        below, above = columns[chosen, order[chosen, cut - 1]], columns[chosen, order[chosen, cut]]
        variable[node], threshold[node] = chosen, below / 2.0 + above / 2.0
        _partition(order, start, cut, end, chosen, scratch)
        waiting.append((cut, end, depth + 1, node))
        waiting.append((start, cut, depth + 1, -1))
    used = node + 1
    return variable[:used], threshold[:used], right[:used], shares[:used], sizes[:used], risks[:used]
