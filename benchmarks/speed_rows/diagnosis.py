"""From spectrum to diagnosis, in Python and as a whole process."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from ramanlive import Spectra
from ramanlive.formats import write
from ramanlive.models import Model, TrainSettings, train
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Arpls, Despike, Savgol, Vector
from speed_rows import _peer
from speed_rows._cells import cells
from speed_rows._timing import Row, agreement, best_seconds

AGAINST = "RamanSPy + scikit-learn"
SHARED_STEPS = (Savgol(window_points=_peer.WINDOW_POINTS, order=_peer.ORDER), Arpls(lam=_peer.LAM), Vector())


def rows() -> Iterator[Row]:
    cohort = cells(600, seed=3)
    # Off the model's grid, as live spectra are, so that both sides really resample.
    unseen = cells(1000, seed=1, offset_cm1=0.4)
    peer = _peer.Peer(cohort.axis).fit(cohort.axis, cohort.intensity, cohort.columns["label"])
    same = _fixed_model(cohort, Recipe(steps=(Despike(), *SHARED_STEPS)))
    default = train(cohort)
    # Tuning keeps the curved discriminant for some cohorts only, and those models are the slower.
    assert any(member.settings["centres"] for member in default.info.members)
    difference = _difference_without_despiking(cohort)
    yield from _in_python("the peer's steps", same, peer, unseen, 20, difference)
    yield from _in_python("default `train`", default, peer, unseen, 15, None)
    yield from _whole_process(default, peer, cohort.axis, unseen)


def _fixed_model(cohort: Spectra, recipe: Recipe) -> Model:
    return train(cohort, TrainSettings(recipe=recipe, components=_peer.COMPONENTS))


def _difference_without_despiking(cohort: Spectra) -> float:
    """The despikers and interpolators differ by design. All that follows them must agree."""
    despike = Recipe(steps=(Despike(),)).fit(cohort)
    cohort, unseen = (
        each.replace(intensity=despike.apply(each).intensity) for each in (cohort, cells(200, seed=2))
    )
    model = _fixed_model(cohort, Recipe(steps=SHARED_STEPS))
    peer = _peer.Peer(cohort.axis, despike=False).fit(cohort.axis, cohort.intensity, cohort.columns["label"])
    diagnoses = model.classify(unseen)
    answered = [row for row, diagnosis in enumerate(diagnoses) if diagnosis.probabilities]
    ours = [[diagnoses[row].probabilities[name] for name in peer.classifier.classes_] for row in answered]
    return agreement(ours, peer.probabilities(unseen.axis, unseen.intensity[answered]), 1e-6)


def _in_python(
    name: str, model: Model, peer: _peer.Peer, unseen: Spectra, goal: float, difference: float | None
) -> Iterator[Row]:
    axis, batch, singles = unseen.axis, unseen.intensity, unseen.intensity[:100]
    # A refusal skips the classifier, so a model that refused much would look faster than it is.
    assert np.mean([diagnosis.outcome == "classified" for diagnosis in model.classify(unseen)]) > 0.9
    peer_s, ours_s = best_seconds(
        lambda: peer.probabilities(axis, batch), lambda: model.classify(Spectra(axis, batch))
    )
    work = f"Spectrum to diagnosis, {name}"
    yield Row(f"{work}: batch, each", AGAINST, peer_s / len(batch), ours_s / len(batch), goal, difference)
    peer_s, ours_s = best_seconds(
        lambda: [peer.probabilities(axis, row[None]) for row in singles],
        lambda: [model.classify(Spectra(axis, row)) for row in singles],
    )
    yield Row(f"{work}: one spectrum", AGAINST, peer_s / len(singles), ours_s / len(singles), 12)
    jobs = [unseen] * 8
    with ThreadPoolExecutor(2) as pool:
        one_s, two_s = best_seconds(
            lambda: list(map(model.classify, jobs)), lambda: list(pool.map(model.classify, jobs))
        )
    count = len(jobs) * len(unseen)
    yield Row(f"{work}: two threads, each", "ourselves on one", one_s / count, two_s / count, 1.7)


def _whole_process(model: Model, peer: _peer.Peer, grid_cm1: np.ndarray, unseen: Spectra) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, table = (Path(folder, name) for name in ("model.rlm", "peer.pickle", "cells.csv"))
        model.save(ours)
        theirs.write_bytes(pickle.dumps((grid_cm1, peer.classifier)))
        commands = (
            [sys.executable, _peer.__file__, theirs, table],
            [Path(sys.executable).with_name("ramanlive"), "classify", ours, table, "--json"],
        )
        # Both sides keep their bytecode, as an ordinary install does. The first round writes it.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        runs = [
            partial(subprocess.run, command, check=True, capture_output=True, env=environment)
            for command in commands
        ]
        for count in (1, len(unseen)):
            write(table, unseen[:count])
            work = f"`ramanlive classify`, whole process, a file of {count:,}"
            yield Row(work, f"a {AGAINST} script", *best_seconds(*runs, rounds=8), 4)
