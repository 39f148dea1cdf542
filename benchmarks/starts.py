"""How long `demo` takes to be ready and `train` to finish, beside another install such as the last release.

uv run python benchmarks/starts.py [OTHER_RAMANLIVE_COMMAND]

RAMANLIVE_TEST_DATA names the folder of measured spectra.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
ROUNDS = 3


def demo_s(command: str, data_dir: Path, environment: dict[str, str]) -> float:
    arguments = [command, "demo", "--no-browser", "--port", "0", "--data-dir", data_dir]
    start = time.perf_counter()
    with subprocess.Popen(
        arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as demo:
        next(line for line in demo.stdout if line.startswith("Bench page"))
        seconds = time.perf_counter() - start
        demo.terminate()
    return seconds


def timings_s(command: str, folder: Path) -> dict[str, float]:
    # An empty cache folder, on Linux. Bytecode is kept, as pip writes it when it installs.
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
    found = {
        "`demo` until ready, first ever": demo_s(command, folder / "first", environment),
        "`demo`, with a new data folder": demo_s(command, folder / "second", environment),
        "`demo` again": demo_s(command, folder / "second", environment),
    }
    train = [command, "train", DATA / "labelled" / "saliva_covid.csv", "-o", folder / "saliva.rlm"]
    for _ in ("compile", "time"):
        start = time.perf_counter()
        subprocess.run(train, env=environment, check=True, capture_output=True)
    return found | {"`train` on the saliva cohort": time.perf_counter() - start}


def main(others: list[str]) -> None:
    commands = [str(Path(sys.executable).with_name("ramanlive")), *others]
    runs: dict[str, list[dict[str, float]]] = {command: [] for command in commands}
    for command in commands * ROUNDS:
        with tempfile.TemporaryDirectory() as folder:
            runs[command].append(timings_s(command, Path(folder)))
    print("| Seconds, best of three | This |" + " Other |" * len(others) + "\n|---|" + "--:|" * len(commands))
    for work in runs[commands[0]][0]:
        print(f"| {work} |", *(f"{min(run[work] for run in own):.1f} |" for own in runs.values()))


if __name__ == "__main__":
    main(sys.argv[1:])
