"""Kill and freeze the service, and the laser's process, at random moments of emission. Time the darkness.

uv run python benchmarks/laser_off.py [STRIKES] [cobolt|ips]
"""

import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from lit_service import FATAL, SURVIVED, light_up, seconds_to_dark, thaw, wired_service

from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import WireBench

LIMIT_S = 1.0
LONGEST_RUN_S = 0.5


def main(strikes: int = 100, laser: str = "cobolt") -> int:
    chance, bench, times = random.Random(0), SimulatedBench(), defaultdict(list)
    kinds = SURVIVED | FATAL
    due = [list(kinds)[number % len(kinds)] for number in range(strikes)]
    chance.shuffle(due)
    with tempfile.TemporaryDirectory(prefix="ramanlive-") as folder, WireBench(bench, laser=laser) as wires:
        while due:
            with wired_service(wires, folder) as client:
                while due:
                    scan, name = light_up(client, bench), due.pop()
                    time.sleep(chance.uniform(0, LONGEST_RUN_S))
                    times[name].append(
                        seconds_to_dark(bench, lambda name=name, client=client: kinds[name](client))
                    )
                    if name in FATAL:
                        break
                    thaw(client)
                    if (
                        client.get(scan, params={"wait": 50}).json()["state"] != "failed"
                        or bench.truth.emitting
                    ):
                        raise RuntimeError(f"the light or the scan went on after: {name}")
    print("| Strike | Times | Median, s | Longest, s |\n|---|---|---|---|")
    for name in filter(times.get, kinds):
        print(
            f"| {name} | {len(times[name])} | {statistics.median(times[name]):.2f} | {max(times[name]):.2f} |"
        )
    return int(max(map(max, times.values())) > LIMIT_S)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2]), *sys.argv[2:]))
