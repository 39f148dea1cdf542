"""Time each command that works on files, as a whole process, on a usual input and on two large ones.

uv run python benchmarks/commands.py
"""

import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from speed_rows._calling import RAMANLIVE
from speed_rows._cells import cells

from ramanlive.formats import write

SIZES = ((500, 1024), (5000, 1024), (50_000, 1024), (5000, 4096))
COMMANDS = {
    "convert": "convert cells.csv -o out.csv",
    "process": "process cells.csv -o out.csv --steps despike,savgol,arpls,vector",
    "train --components 20": "train cells.csv -o model.rlm --components 20",
    "train": "train cells.csv -o model.rlm",
    "classify --json": "classify model.rlm unseen.csv --json",
    "evaluate": "evaluate model.rlm unseen.csv --allow-same-group-ids",
    "select": "select cells.csv --target label",
}


def cost(command: str, folder: str) -> str:
    """Wall time and peak resident memory."""
    started, peak_bytes = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([RAMANLIVE, *command.split()], cwd=folder, **quiet) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.01)
    assert process.returncode == 0, command
    return f"{time.perf_counter() - started:.1f} s, {peak_bytes / 1e6:,.0f} MB"


def column(count: int, points: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "cells.csv"), cells(count, points, seed=11))
        write(Path(folder, "unseen.csv"), cells(count, points, seed=12))
        return [cost(command, folder) for command in COMMANDS.values()]


if __name__ == "__main__":
    column(*SIZES[0])  # Compiles the kernels.
    columns = [column(*size) for size in SIZES]
    print("| Command | " + " | ".join("{:,} x {:,}".format(*size) for size in SIZES) + " |")
    print("|---|" + "--:|" * len(SIZES))
    for name, *costs in zip(COMMANDS, *columns, strict=True):
        print(f"| `{name}` | " + " | ".join(costs) + " |")
