"""Fit and predict with each kind, beside the same method in scikit-learn."""

from collections.abc import Iterator
from dataclasses import replace

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import KINDS, Kind
from speed_rows._learning import SIZES, peer_of, processed, side_by_side
from speed_rows._timing import Row, best_seconds

# scikit-learn's network cannot stop on held-out groups, so both sides run every epoch.
OPTIONS = {"ann": {"early_stopping": False}}
WITHOUT_PEER = ("som", "rnn")


def rows() -> Iterator[Row]:
    for count, points in SIZES:
        data = {quantity: processed(count, points, quantity=quantity) for quantity in (False, True)}
        for name, kind in ((name, kind) for name, kind in KINDS.items() if name not in WITHOUT_PEER):
            yield from _rows(kind(**OPTIONS.get(name, {})), data[kind.quantitative])


def _rows(kind: Kind, samples: TrainingSet) -> Iterator[Row]:
    title, peer, fitted = (
        "{}, {:,} x {:,}".format(kind.name, *samples.features.shape),
        peer_of(kind, exact=False),
        [],
    )
    # Compile and import first. A copy of the samples starts without their principal components.
    few = samples.rows(slice(100))
    kind.fit(few).scores(few.features)
    peer.fit(few.features, few.target)
    works = (
        lambda: peer.fit(samples.features, samples.target),
        lambda: fitted.append(kind.fit(replace(samples))),
    )
    yield Row(f"{title}: fit", "scikit-learn", *side_by_side(*works))

    batch, one, ours = samples.features[:1000], samples.features[:1], fitted[-1].scores
    times = best_seconds(lambda: peer.predict(batch), lambda: ours(batch))
    yield Row(f"{title}: predict a batch, each", "scikit-learn", *(each / len(batch) for each in times))
    times = best_seconds(lambda: peer.predict(one), lambda: ours(one), rounds=30)
    yield Row(f"{title}: predict one", "scikit-learn", *times)
