"""Time the routes and the commands that read the store, on a small store and on a large one.

uv run python benchmarks/routes.py [DIAGNOSES]        1,000,000 by default, which needs 20 GB of disk
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import orjson
from speed_rows._calling import RAMANLIVE, Connection, running
from speed_rows._cells import cells
from speed_rows._timing import best_seconds

from ramanlive.models import TrainSettings, train
from ramanlive.station.measurement import already_measured
from ramanlive.station.settings import Settings
from ramanlive.station.station import Station

PER_SCAN = 10


def fill(folder: Path, diagnoses: int) -> None:
    spectra = cells(1000, seed=3)
    train(cells(300), TrainSettings(components=20)).save(folder / "model.rlm")
    with Station(Settings(data_dir=folder, model=folder / "model.rlm")) as station:
        with station.store._write_lock:
            station.store._writing.execute("PRAGMA synchronous = OFF")  # Filling is not what is timed.
        for number in range(diagnoses // PER_SCAN):
            start = number * PER_SCAN % len(spectra)
            batch = already_measured(spectra[start : start + PER_SCAN], "upload")
            scan = station.scans.begin("scan", {"sample": f"S{number}"}, "benchmark", PER_SCAN, "running")
            station.intake.run(scan, partial(station.intake.feed, scan, [batch], station.models.active))


def timings(folder: Path, diagnoses: int) -> dict[str, float]:
    middle, scan, large = diagnoses // 2, diagnoses // PER_SCAN // 2, cells(400, 4096, seed=4)
    requests = {
        "status": ("/v1/status",),
        "poll, nothing new": (f"/v1/diagnoses?after={diagnoses}",),
        "poll, 100 diagnoses": (f"/v1/diagnoses?after={middle}&limit=100",),
        "one scan": (f"/v1/scans/{scan}",),
        "newest scans": ("/v1/scans",),
        "search that finds nothing": ("/v1/scans?search=nothing",),
        "filter that finds nothing": ("/v1/scans?diagnosed_as=nothing",),
        "spectrum with bands": (f"/v1/diagnoses/{middle}/spectrum",),
        "raw record": (f"/v1/diagnoses/{middle}/raw",),
        "specimen verdict": (f"/v1/specimens?sample=S{scan}",),
        "class map": (f"/v1/scans/{scan}/map",),
        "export": (f"/v1/scans/{scan}/export",),
        "training data": ("/v1/training/data",),
        "audit, 100 entries": (f"/v1/audit?after={middle}&limit=100",),
        "metrics": ("/metrics",),
    }
    for count in (1, len(large)):
        body = {"shift_cm1": large.axis.tolist(), "intensity": large.intensity[:count].tolist()}
        requests[f"classify {count} x 4,096 points"] = ("/v1/classify", orjson.dumps(body))
    started = time.perf_counter()
    with running(RAMANLIVE, "serve", "--port", 0, "--data-dir", folder) as port:
        seconds, client = {"`serve`, until ready": time.perf_counter() - started}, Connection(port)
        for name, request in requests.items():
            seconds[name] = best_seconds(lambda request=request: (client.send(*request), client.receive()))[0]
    for command in (["verify"], ["backup", folder / "copy"]):
        run = partial(
            subprocess.run, [RAMANLIVE, *command, "--data-dir", folder], check=True, capture_output=True
        )
        seconds[f"`{command[0]}`"] = best_seconds(run, rounds=1)[0]
    return seconds


def main(sizes: tuple[int, int]) -> None:
    columns = []
    for diagnoses in sizes:
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), diagnoses)
            columns.append(timings(Path(folder), diagnoses))
    print("| Milliseconds | {:,} diagnoses | {:,} diagnoses |\n|---|--:|--:|".format(*sizes))
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(f"{1e3 * column[name]:,.1f}" for column in columns) + " |")


if __name__ == "__main__":
    main((1000, int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000))
