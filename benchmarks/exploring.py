"""Time `explore` on generated maps of 1,000 points, in Python and as a command.

uv run python benchmarks/exploring.py [--spectra 10000 100000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ramanlive import Spectra
from ramanlive.explore import exploration_html, explore
from ramanlive.formats import write


def generated_map(count):
    """Three materials in waves and a disc, on a sloping background."""
    random, axis, across = np.random.default_rng(0), np.linspace(400, 1800, 1000).round(2), int(count**0.5)
    y, x = np.divmod(np.arange(count), across)
    pure = np.exp(-(((axis - random.uniform(500, 1700, (3, 8, 1))) / 10) ** 2)).sum(axis=1)
    disc = np.hypot(x - across / 2, y - across / 2) < across / 5
    counts = np.column_stack([2 + np.sin(x / 40), 2 + np.cos(y / 30), 2 * disc]) @ (300 * pure)
    for rows in np.array_split(counts, 100):
        rows[:] = (rows + 500 + axis / 5 + random.normal(0, 15, rows.shape)).round()
    return Spectra(axis, counts, columns={"x_um": x * 1.0, "y_um": y * 1.0})


def seconds(call, *arguments, **keywords):
    start = time.perf_counter()
    result = call(*arguments, **keywords)
    return time.perf_counter() - start, result


def main(counts, folder):
    explore(generated_map(100))  # Loads the libraries.
    print("| Spectra | `explore()`, s | Its page, s | Page, MB | Command, s |\n|---|---|---|---|---|")
    for count in counts:
        write(table := folder / "map.csv", spectra := generated_map(count))
        explore_s, found = seconds(explore, spectra)
        page_s, page = seconds(exploration_html, found)
        del spectra, found
        command = [Path(sys.executable).with_name("ramanlive"), "explore", table, "-o", folder / "map.html"]
        command_s, _ = seconds(subprocess.run, command, check=True, capture_output=True)
        print(f"| {count:,} | {explore_s:.1f} | {page_s:.1f} | {len(page) / 1e6:.0f} | {command_s:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectra", type=int, nargs="+", default=[10_000, 100_000])
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().spectra, Path(scratch))
