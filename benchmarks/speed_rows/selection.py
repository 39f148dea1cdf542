"""Each selector, beside the same loops on ikpls. Both must choose the same variables."""

from collections.abc import Iterator

import numpy as np

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.selection import SELECTORS, Selector
from speed_rows._learning import SIZES, PeerSelection, processed, side_by_side
from speed_rows._timing import Row, agreement


def rows() -> Iterator[Row]:
    for count, points in SIZES:
        samples = processed(count, points, quantity=True)
        for name in ("cars", "mc-uve", "ipls", "vip"):
            yield selector_row(name, SELECTORS[name](), samples)


def selector_row(title: str, selector: Selector, samples: TrainingSet, goal: float = 1) -> Row:
    selector.select(samples.rows(slice(40)))
    theirs, ours = [], []
    peer_s, ours_s = side_by_side(
        lambda: theirs.append(PeerSelection(samples.features, samples.target, selector).select()),
        lambda: ours.append(selector.select(samples)),
    )
    variables, errors = theirs[-1]
    np.testing.assert_array_equal(ours[-1].variables, variables)
    difference = agreement(ours[-1].traces["errors"], errors, 1e-7)
    work = "{}, {:,} x {:,}".format(title, *samples.features.shape)
    return Row(work, "the same loop on ikpls", peer_s, ours_s, goal, difference)
