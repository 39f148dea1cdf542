"""Kill the service again and again during a stream, and look for anything that a client saw and is gone.

uv run python benchmarks/kills.py [KILLS]
"""

import hashlib
import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx2
import orjson
from _service import lab, one_spectrum, prepared_folder, service

from ramanlive.formats import table_text
from ramanlive.station.store.upkeep.verify import verify

LONGEST_RUN_S = 0.4
PER_SPECIMEN = 20
FILE_NUMBERS = itertools.count()

Document = dict[str, Any]


def polled(
    client: httpx2.Client, after: int, wait_s: float = 30, what: str = "diagnoses"
) -> Iterator[Document]:
    while items := client.get(f"/v1/{what}", params={"after": after, "wait": wait_s}).json()["items"]:
        yield from items
        after = items[-1]["id"]


def streamed(client: httpx2.Client) -> Iterator[Document]:
    with client.stream("GET", "/v1/events") as stream:
        event = ""
        for line in stream.iter_lines():
            if line.startswith("event: "):
                event = line.removeprefix("event: ")
            elif line.startswith("data: ") and event == "diagnosis":
                yield orjson.loads(line.removeprefix("data: "))


def classified(client: httpx2.Client) -> Iterator[Document]:
    body = orjson.dumps(one_spectrum())
    while True:
        yield client.post("/v1/classify", content=body).raise_for_status().json()


def imported(client: httpx2.Client) -> Iterator[Document]:
    """Tables of two specimens, each new. Gives the verdict on one."""
    while True:
        name = next(FILE_NUMBERS)
        table = lab.cells("healthy", 2 * PER_SPECIMEN, group=f"P{name}", specimen=["a", "b"] * PER_SPECIMEN)
        client.post("/v1/files", params={"name": f"{name}.csv"}, content=table_text(table)).raise_for_status()
        yield (
            client.get("/v1/specimens", params={"sample": "a", "patient": f"P{name}"})
            .raise_for_status()
            .json()
        )


def fingerprint(result: Document) -> tuple[int, bytes]:
    return result["id"], hashlib.sha256(orjson.dumps(result)).digest()


def witness(diagnoses: Iterator[Document], flowing: threading.Event) -> set[tuple[int, bytes]]:
    """All that one client saw before its connection broke."""
    seen = set()
    with suppress(httpx2.TransportError):
        for diagnosis in diagnoses:
            seen.add(fingerprint(diagnosis))
            flowing.set()
    return seen


def main(kills: int) -> int:
    chance, reported, issued, scan_ids = random.Random(0), set(), set(), []
    with prepared_folder() as folder, ThreadPoolExecutor(4) as pool:
        for _ in range(kills):
            with service(folder) as (client, process):
                for _ in ("running", "queued"):
                    started = client.post("/v1/scans", json={"sample": "S1", "count": 100_000})
                    scan_ids.append(started.raise_for_status().json()["id"])
                after = max(reported, default=(0,))[0]
                clients = {
                    threading.Event(): each
                    for each in (
                        polled(client, after),
                        streamed(client),
                        classified(client),
                        imported(client),
                    )
                }
                witnesses = [pool.submit(witness, each, flowing) for flowing, each in clients.items()]
                if not all(flowing.wait(60) for flowing in clients):
                    raise RuntimeError("a client saw no diagnosis")
                time.sleep(chance.uniform(0, LONGEST_RUN_S))
                process.kill()
                issued.update(witnesses.pop().result())
                reported.update(*(each.result() for each in witnesses))
        with service(folder) as (client, _):
            stored, by_scan = set(), Counter[int]()
            for diagnosis in polled(client, 0, wait_s=0):
                stored.add(fingerprint(diagnosis))
                by_scan[diagnosis["scan_id"]] += 1
            scans = [client.get(f"/v1/scans/{scan_id}").json() for scan_id in scan_ids]
            verdicts = list(polled(client, 0, wait_s=0, what="verdicts"))
            imports = client.get("/v1/scans", params={"kind": "import", "limit": 10_000}).json()["items"]
        problems = verify(folder).problems
    by_file = Counter[str]()
    for scan in imports:
        by_file[scan["request"]["file"]] += by_scan[scan["id"]]
    faults = {
        "Reported, then lost or changed": len(reported - stored),
        "Interrupted scans not `failed` with their spectra": sum(
            (scan.get("state"), scan.get("done")) != ("failed", by_scan[scan_id])
            for scan_id, scan in zip(scan_ids, scans, strict=True)
        ),
        "Verdicts issued, then lost or changed": len(issued - set(map(fingerprint, verdicts))),
        "Files stored in part": sum(count != 2 * PER_SPECIMEN for count in by_file.values()),
        "Imported specimens without a verdict": len(
            {scan["specimen_id"] for scan in imports} - {verdict["specimen_id"] for verdict in verdicts}
        ),
        "Findings of `verify`": len(problems),
    }
    counts = {"Kills": kills, "Diagnoses reported": len(reported), "Diagnoses stored": len(stored)}
    counts |= {"Files stored": len(by_file), "Verdicts issued": len(issued)}
    for name, count in (counts | faults).items():
        print(f"| {name} | {count:,} |")
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
