"""Time ramanlive beside its peers, check that they agree where the method is the same, and print ratios.

    uv run --group peers python benchmarks/speed.py [--cpu] [PART ...]

Each public module of `speed_rows` is one part: its `rows()` yields `Row`s.
With no PART, those of `GOALS` run. --cpu counts processor time, for parts that need one thread on a busy
machine. To hold numba to AVX2 on a processor that has more, set
NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES=+avx2,+fma.
"""

import importlib
import os
import pkgutil
import platform
import sys
import time
import warnings
from pathlib import Path

# One thread on each side. The libraries read these once, on import.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

GOALS = ("diagnosis", "baselines", "leave_one_out", "cars", "rest", "live")


def main(wanted: list[str]) -> None:
    if "--cpu" in wanted:
        wanted.remove("--cpu")
        importlib.import_module("speed_rows._timing").clock = time.process_time
    folder = str(Path(__file__).with_name("speed_rows"))
    parts = [module.name for module in pkgutil.iter_modules([folder]) if not module.name.startswith("_")]
    if unknown := set(wanted) - set(parts):
        sys.exit(f"unknown part {', '.join(sorted(unknown))}: choose from {', '.join(parts)}")
    warnings.simplefilter("ignore")
    from ramanlive.kernels.simd import LANES

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Kernels use {LANES * 32}-bit vectors\n")
    print("| Work | Against | Peer | ramanlive | Ratio | Goal | Largest difference |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for part in wanted or GOALS:
        for row in importlib.import_module(f"speed_rows.{part}").rows():
            print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
