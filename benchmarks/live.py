"""Does the detector ever wait for us? Everything is stored, with a poller and an event stream attached.

uv run python benchmarks/live.py
"""

import tempfile
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
from speed_rows._service import RAMANLIVE, Connection, running

from ramanlive.formats import write
from ramanlive.station.demo import simulate_cohort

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


def main(folder: Path) -> None:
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
    print(f"Duty cycle, {FRAMES} x {EXPOSURE_S * 1e3:g} ms each: {duty:.1%} ({answered:.0%} classified)")
    print(
        "End of exposure to poller: median {:.1f} ms, 99th percentile {:.1f} ms".format(
            *np.percentile(delay_ms, [50, 99])
        )
    )

    cohort = simulate_cohort(seed=0)
    write(folder / "cells.csv", (cohort for _ in range(REPLAYED // len(cohort) + 1)))
    serve = ("serve", "--spectrometer", f"replay:{folder / 'cells.csv'}", "--model", folder / "model.rlm")
    with running(RAMANLIVE, *serve, "--port", 0, "--data-dir", folder / "replay") as port:
        started = time.time()
        finished = max(watched_scan(port, count=REPLAYED).values())
    print(f"Highest sustained rate, replayed: {REPLAYED / (finished - started):,.0f} diagnoses a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
