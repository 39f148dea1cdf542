"""`POST /v1/classify`. Ours checks a token and commits each result to the disk; the peer does neither."""

import pickle
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import orjson

from ramanlive.models import train
from speed_rows._calling import RAMANLIVE, Connection, running
from speed_rows._cells import cells
from speed_rows._peer import Peer
from speed_rows._timing import Row, best_seconds

REQUESTS = 960


def rows() -> Iterator[Row]:
    cohort, unseen = cells(600), cells(REQUESTS, seed=1, offset_cm1=0.4)
    peer = Peer(cohort.axis).fit(cohort.axis, cohort.intensity, cohort.columns["label"])
    bodies = [
        orjson.dumps({"shift_cm1": unseen.axis.tolist(), "intensity": row})
        for row in unseen.intensity.tolist()
    ]
    with tempfile.TemporaryDirectory() as folder:
        train(cohort).save(model := Path(folder, "model.rlm"))
        (pickled := Path(folder, "peer.pickle")).write_bytes(pickle.dumps((cohort.axis, peer.classifier)))
        with (
            running(sys.executable, "-m", "speed_rows._peer_service", pickled) as theirs,
            running(RAMANLIVE, "serve", "--model", model, "--port", 0, "--data-dir", folder) as ours,
        ):
            for clients in (1, 4, 16):
                loads = [
                    partial(_post_all, [Connection(port) for _ in range(clients)], bodies)
                    for port in (theirs, ours)
                ]
                peer_s, ours_s = best_seconds(*loads, rounds=3)
                work = f"`POST /v1/classify`, stored, {clients} at a time, each"
                yield Row(work, "a FastAPI route around the peer", peer_s / REQUESTS, ours_s / REQUESTS, 2)


def _post_all(connections: list[Connection], bodies: list[bytes]) -> None:
    """Each connection sends its next request once it has its reply."""
    for index, body in enumerate(bodies):
        connection = connections[index % len(connections)]
        if index >= len(connections):
            connection.receive()
        connection.send("/v1/classify", body)
    for connection in connections:
        connection.receive()
