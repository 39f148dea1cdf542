"""Does the detector ever wait? Everything is stored, with a poller and an event stream attached."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from ramanlive.formats import write
from ramanlive.station.demo import simulate_cohort
from speed_rows._calling import RAMANLIVE, Connection, running

EXPOSURE_S, FRAMES, DIAGNOSES = 0.01, 2, 1500
REPLAYED = 30_000


def listen(port: int) -> None:
    stream = Connection(port)
    stream.send("/v1/events")
    with suppress(OSError):
        while stream.replies.read1():
            pass


def watched_scan(port: int, **request: object) -> dict[int, float]:
    """When the poller got each diagnosis, by id."""
    threading.Thread(target=listen, args=(port,), daemon=True).start()
    poller, received = Connection(port), {}
    scan = poller.call("/v1/scans", {"sample": "benchmark", **request})
    while len(received) < scan["total"]:
        after = next(reversed(received), 0)
        items = poller.call(f"/v1/diagnoses?scan_id={scan['id']}&after={after}&wait=20")["items"]
        assert items, poller.call(f"/v1/scans/{scan['id']}")
        received |= dict.fromkeys((item["id"] for item in items), time.time())
    return received


def rows() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _measure(Path(scratch))


def _measure(folder: Path) -> Iterator[str]:
    with running(RAMANLIVE, "demo", "--no-browser", "--port", 0, "--data-dir", folder / "demo") as port:
        client = Connection(port)
        # At this power, 10 ms frames are bright enough to be classified.
        client.call("/v1/laser/arm", {"power_mw": 100})
        received = watched_scan(port, exposure_s=EXPOSURE_S, accumulations=FRAMES, count=DIAGNOSES)
        records = [client.call(f"/v1/diagnoses/{each}/raw") for each in received]
        client.send("/v1/models/1/file")
        (folder / "model.rlm").write_bytes(client.receive())
    ended = np.array(
        [datetime.fromisoformat(each["settings"]["measured_at"]).timestamp() for each in records]
    )
    delay_ms = 1e3 * (np.array(list(received.values())) - ended)
    answered = np.mean([each["diagnosis"]["outcome"] == "classified" for each in records])
    duty = EXPOSURE_S * FRAMES * (DIAGNOSES - 1) / (ended[-1] - ended[0])
    assert answered > 0.9, "refusals skip the classifier, and would flatter the figures"
    work = f"Detector duty cycle, {FRAMES} x {EXPOSURE_S * 1e3:g} ms a diagnosis"
    yield f"| {work} | 100% | | {duty:.1%} | | 95%{' MISSED' if duty < 0.95 else ''} | |"
    median_ms, worst_ms = np.percentile(delay_ms, [50, 99])
    work = "End of exposure to poller: median, 99th percentile"
    yield f"| {work} | | | {median_ms:.1f}, {worst_ms:.1f} ms | | | |"

    cohort = simulate_cohort(seed=0)
    write(folder / "cells.csv", (cohort for _ in range(REPLAYED // len(cohort) + 1)))
    serve = ("serve", "--spectrometer", f"replay:{folder / 'cells.csv'}", "--model", folder / "model.rlm")
    with running(RAMANLIVE, *serve, "--port", 0, "--data-dir", folder / "replay") as port:
        started = time.time()
        finished = max(watched_scan(port, count=REPLAYED).values())
    yield f"| Highest sustained rate, replayed | | | {REPLAYED / (finished - started):,.0f} a second | | | |"
