"""Meet each limit at full size, on a service with capped memory and time, then crowd a scan with clients.

    uv run python benchmarks/limits.py

The caps need Linux.
"""

import io
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import orjson
import psutil
from _service import prepared_folder, raw_http, rig, service

from ramanlive.api.limits import LARGE_BODY_BYTES, MAX_BODY_BYTES, MAX_OPEN_STREAMS, MAX_WAITING_CLIENTS
from ramanlive.limits import MAX_POINTS
from ramanlive.station.limits import MAX_SPECTRA_PER_REQUEST, MAX_VALUES_PER_REQUEST
from ramanlive.station.settings import Settings

MEMORY_CAP_BYTES = 2 * 2**30
PROCESSOR_CAP_S = 240
FILES_CAP = 1024
TIMED_SCAN = {"sample": "S1", "exposure_s": 0.05, "accumulations": 2, "count": 50}

# What is tried, the status that it must get, and the call.
Trial = tuple[str, int, Callable[[], tuple[int, str]]]


def spectra_body(rows: int, points: int) -> bytes:
    cells = rig.cohort()
    axis = np.linspace(*cells.shift_cm1[[0, -1]], points)
    intensity = np.tile(np.interp(axis, cells.shift_cm1, cells.intensity[0]), (rows, 1))
    return orjson.dumps({"shift_cm1": axis, "intensity": intensity}, option=orjson.OPT_SERIALIZE_NUMPY)


def zeros_zip(member: str, mebibytes: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive, archive.open(member, "w") as file:
        for _ in range(mebibytes):
            file.write(b"0" * 2**20)
    return packed.getvalue()


def largest_table() -> bytes:
    """Small whole numbers, which take the most memory for their bytes."""
    axis, chance = rig.cohort().shift_cm1, np.random.default_rng(0)
    rows = chance.integers(10, 100, (254 * 2**20 // (3 * axis.size + 2), axis.size), np.uint8)
    lines = (b"S," + orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] for row in (axis, *rows))
    return b"specimen" + b"\n".join(lines)[1:]


def trials(client: httpx2.Client) -> Iterator[Trial]:
    def ask(line: str, body: bytes = b"", declared_bytes: int = 0) -> Callable[[], tuple[int, str]]:
        return lambda: raw_http.answer(raw_http.begin(client, line, declared_bytes or len(body), body))

    classify = partial(ask, "POST /v1/classify")
    yield "Most points", 200, classify(spectra_body(1, MAX_POINTS))
    yield "One point more", 422, classify(spectra_body(1, MAX_POINTS + 1))
    yield "A million points", 422, classify(spectra_body(1, 10**6))
    yield "Most spectra, of 1,024 points", 200, classify(spectra_body(MAX_SPECTRA_PER_REQUEST, 1024))
    yield "One spectrum more", 422, classify(spectra_body(MAX_SPECTRA_PER_REQUEST + 1, 1024))
    yield "Too many values", 413, classify(b'{"intensity": [%s0]}' % (b"0," * 7 * MAX_VALUES_PER_REQUEST))
    for path, limit_bytes in ({"/v1/scans": MAX_BODY_BYTES} | LARGE_BODY_BYTES).items():
        yield f"One byte too many for {path}", 413, ask(f"POST {path}", declared_bytes=limit_bytes + 1)
    yield "A table of 254 MiB", 201, ask("POST /v1/files?name=a.csv", largest_table())
    yield "A model that unpacks to 1 GiB", 422, ask("POST /v1/models", zeros_zip("weights.npy", 1024))
    yield "A zip of a 1 GiB line", 422, ask("POST /v1/files?name=a.zip", zeros_zip("a.csv", 1024))
    with ExitStack() as held:
        for size_bytes in (255 * 2**20,) * 2:
            held.enter_context(raw_http.begin(client, "POST /v1/models", size_bytes + 1, bytes(size_bytes)))
        time.sleep(1)
        yield "Large uploads at once", 429, ask("POST /v1/models", bytes(4 * 2**20))
    with ExitStack() as held:
        poll = f"GET /v1/diagnoses?after={10**9}&wait=60"
        for line in [poll] * MAX_WAITING_CLIENTS + ["GET /v1/events"] * MAX_OPEN_STREAMS:
            held.enter_context(raw_http.begin(client, line))
        time.sleep(2)
        yield "One waiting client more", 429, ask(poll)
        yield "One stream more", 429, ask("GET /v1/events")
    long_scan = ask("POST /v1/scans", orjson.dumps({"sample": "S1", "exposure_s": 60}))
    for _ in range(Settings().queue_length + 1):
        long_scan()
    yield "One queued scan more", 429, long_scan
    client.post("/v1/stop")


def scan_s(client: httpx2.Client) -> float:
    started = time.perf_counter()
    if (finished := rig.rest_scan(client, **TIMED_SCAN))["state"] != "completed":
        raise RuntimeError(finished["error"])
    return time.perf_counter() - started


def crowded_scans(client: httpx2.Client) -> Iterator[tuple[str, float]]:
    client.post("/v1/laser/arm", json={"power_mw": 50})
    scan_s(client)  # Takes the dark.
    yield "alone", scan_s(client)
    crowds = {
        "50 streams that never read": [("GET /v1/events?after=0",)] * 50,
        "50 large replies never read": [("GET /v1/diagnoses?limit=10000",)] * 50,
        "100 uploads that stop halfway": [("POST /v1/classify", 100, b"{")] * 100,
        "400 idle long polls": [(f"GET /v1/diagnoses?after={10**9}&wait=60",)] * 400,
    }
    for name, requests in crowds.items():
        with ExitStack() as held:
            for request in requests:
                held.enter_context(raw_http.begin(client, *request))
            time.sleep(2)
            yield f"beside {name}", scan_s(client)
    largest = spectra_body(MAX_SPECTRA_PER_REQUEST, 1024)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(client.post, "/v1/classify", content=largest)
        yield "beside the largest classify request", scan_s(client)


def main() -> int:
    wrong = 0
    with prepared_folder() as folder, service(folder, time_scale=1) as (client, process):
        process.rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2)
        process.rlimit(psutil.RLIMIT_CPU, (PROCESSOR_CAP_S,) * 2)
        process.rlimit(psutil.RLIMIT_NOFILE, (FILES_CAP,) * 2)
        for name, expected, call in trials(client):
            started = time.perf_counter()
            status, text = call()
            elapsed_ms = 1e3 * (time.perf_counter() - started)
            wrong += status != expected
            print(f"| {name} | {status} | {elapsed_ms:.0f} ms | {'' if status < 300 else text[:150]} |")
        for name, elapsed_s in crowded_scans(client):
            print(f"| A scan of 5 s, {name} | {elapsed_s:.2f} s |")
        peak_kb = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        print(f"| Peak resident memory | {int(peak_kb) / 1e3:.0f} MB |")
    return int(wrong > 0)


if __name__ == "__main__":
    raise SystemExit(main())
