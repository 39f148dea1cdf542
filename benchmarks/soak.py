"""One long scan with 20 pollers: is every diagnosis seen once by each, and does memory stay flat?

    uv run python benchmarks/soak.py [SPECTRA]

200,000 spectra need 2 GB of disk while it runs.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import httpx2
import numpy as np
import orjson
from _service import prepared_folder, service

from ramanlive.station.store.database import FILE_NAME
from ramanlive.station.store.upkeep.verify import verify

# Page size and pause of each poller: some keep up at once, and some fall behind and catch up.
POLLERS = [(limit, pause_s) for limit in (500, 1000, 2000, 10_000) for pause_s in (0, 0.02, 0.1, 0.2, 0.5)]
FLAT_MB = 20
BOUNDED_LOG_MB = 64


def poll(client: httpx2.Client, spectra: int, limit: int, pause_s: float) -> np.ndarray:
    """How often each id was seen. Gives up after a minute without news."""
    times_seen, after = np.zeros(spectra, dtype=int), 0
    while after < spectra:
        page = client.get("/v1/diagnoses", params={"after": after, "limit": limit, "wait": 50})
        if not (ids := [item["id"] for item in orjson.loads(page.raise_for_status().content)["items"]]):
            break
        np.add.at(times_seen, np.array(ids) - 1, 1)
        after = ids[-1]
        time.sleep(pause_s)
    return times_seen


def main(spectra: int) -> int:
    with prepared_folder() as folder, ThreadPoolExecutor(len(POLLERS)) as pool:
        with service(folder) as (client, process):
            started = time.monotonic()
            scan = client.post("/v1/scans", json={"sample": "S1", "count": spectra}).raise_for_status()
            pollers = [pool.submit(poll, client, spectra, *habit) for habit in POLLERS]
            memory_mb, log_mb = [], []
            while wait(pollers, 0.1).not_done:
                memory_mb.append(process.memory_info().rss / 1e6)
                log_mb.append((folder / f"{FILE_NAME}-wal").stat().st_size / 1e6)
            elapsed_s = time.monotonic() - started
            state = client.get(scan.headers["location"], params={"wait": 10}).json()["state"]
        times_seen = np.array([poller.result() for poller in pollers])
        started = time.monotonic()
        problems = verify(folder).problems
        verify_s = time.monotonic() - started
        record_bytes = (folder / FILE_NAME).stat().st_size
    missed, repeated = int((times_seen == 0).sum()), int((times_seen > 1).sum())
    fifths_mb = [np.median(part) for part in np.array_split(memory_mb, 5)]
    print(f"| Spectra, pollers | {spectra:,}, {len(POLLERS)} |")
    print(f"| Scan | {state} in {elapsed_s:.0f} s ({spectra / elapsed_s:,.0f} a second) |")
    print(f"| Missed, repeated | {missed}, {repeated} |")
    print(f"| Resident memory, median of each fifth | {', '.join(f'{each:.0f}' for each in fifths_mb)} MB |")
    print(f"| Largest write-ahead log | {max(log_mb):.0f} MB |")
    print(f"| Record | {record_bytes / spectra / 1e3:.1f} kB a spectrum |")
    print(f"| `verify` | {len(problems)} findings in {verify_s:.0f} s |")
    grew = fifths_mb[-1] - fifths_mb[1] > FLAT_MB or max(log_mb) > BOUNDED_LOG_MB
    return int(bool(missed or repeated or problems or grew or state != "completed"))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200_000))
