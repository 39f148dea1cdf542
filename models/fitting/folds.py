"""Folds that keep each group together."""

from typing import NamedTuple

import numpy as np

from ramanlive.arrays import Bools, Ints
from ramanlive.models.fitting.training_set import TrainingSet


class Split(NamedTuple):
    """Masks over the same rows."""

    train: Bools
    test: Bools


def assign_folds(samples: TrainingSet, count: int) -> Ints:
    """The fold of each sample. Groups are dealt in order of their main class, or of their mean quantity.

    There are `count` folds, or one per group if that is fewer.
    """
    _, groups = np.unique(samples.groups, return_inverse=True)
    sizes = np.bincount(groups)
    if samples.class_count:
        tally = np.zeros((len(sizes), samples.class_count))
        np.add.at(tally, (groups, samples.target), 1)
        rank = tally.argmax(axis=1).astype(float)
    else:
        rank = np.bincount(groups, samples.target) / sizes
    order = np.lexsort((np.random.default_rng(0).permutation(len(sizes)), rank))
    return np.asarray((np.argsort(order) % count)[groups])


def some(rows: Ints, most: int) -> Ints:
    """At most that many of `rows`. They are drawn at random, since every n-th row may be of one class."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).permutation(rows)[:most])


def splits_of(folds: Ints, rows: Bools) -> list[Split]:
    """Hold out each fold that occurs among `rows` in turn. Empty if there is only one."""
    present = np.unique(folds[rows])
    return [Split(rows & (folds != fold), rows & (folds == fold)) for fold in present if len(present) > 1]


def halves(rows: Ints, groups: Ints) -> list[tuple[Ints, Ints]]:
    """The `rows` of every second group and the others, both ways round. A single group is split itself."""
    names, codes = np.unique(groups[rows], return_inverse=True)
    odd = (codes if len(names) > 1 else np.arange(len(rows))) % 2 == 1
    return [(rows[side], rows[~side]) for side in (odd, ~odd) if odd.any()]
