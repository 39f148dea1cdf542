"""Time the readers and the writer beside their usual peers, on generated files, small and large.

uv run --group peers python benchmarks/reading.py [--scale 0.1]

Times are the best CPU time of a few runs, on a warm file cache. The large files need 1 GB of scratch space.
"""

import argparse
import logging
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import brukeropus
import jcamp
import numpy as np
import pandas as pd
import sif_parser
import spc_io
import wdf

from ramanlive import Spectra, read
from ramanlive.formats import read_dataset, write

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from vendor_files import opus_bytes, sif_bytes, spc_bytes, wdf_bytes

# The process's own high-water mark: getrusage would include the parent's.
PEAK = "print(*(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"


def generated(count, points, decimals=2):
    counts = np.random.default_rng(1).normal(5000, 900, (count, points))
    axis = np.linspace(400, 1800, points).round(3)
    labels = np.resize(["healthy", "tumour"], count)
    return Spectra(axis, counts if decimals is None else counts.round(decimals), columns={"label": labels})


def frame(spectra):
    return pd.DataFrame(spectra.intensity, pd.Index(spectra.columns["label"], name="label"), spectra.axis)


def table(path, spectra):
    write(path, spectra)
    return "pandas.read_csv", lambda: pd.read_csv(path, index_col=0).to_numpy()


def semicolon_table(path, spectra):
    write(path, spectra)
    path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    return "pandas.read_csv", lambda: pd.read_csv(path, sep=";", decimal=",", index_col=0).to_numpy()


def columns(path, spectra):
    np.savetxt(path, np.vstack([spectra.axis, spectra.intensity]).T, "%.3f", "\t")
    return "pandas.read_csv", lambda: pd.read_csv(path, sep="\t", header=None).to_numpy()[:, 1:].T


def renishaw_map(path, spectra):
    with path.open("w") as file:
        file.write("#X\t\t#Y\t\t#Wave\t\t#Intensity\n")
        for at, row in enumerate(spectra.intensity.tolist()):
            points = zip(spectra.axis.tolist(), row, strict=True)
            file.writelines(f"{at // 50:f}\t{at % 50:f}\t{x:f}\t{y:f}\n" for x, y in points)
    return "pandas.read_csv", lambda: pd.read_csv(path, sep="\t", header=None, skiprows=1)[3].to_numpy()


def workbook(path, spectra):
    with path.open("wb") as file:
        frame(spectra).to_excel(file, engine="openpyxl")
    return "pandas.read_excel", lambda: pd.read_excel(path, index_col=0).to_numpy()


def wdf_file(path, spectra):
    def peer():
        with wdf.Wdf(str(path)) as source:
            return np.array(source[:])

    path.write_bytes(wdf_bytes(spectra.axis, spectra.intensity))
    return "renishaw-wdf", peer


def spc_file(path, spectra):
    def peer():
        with path.open("rb") as file:
            return np.array([trace.yarray for trace in spc_io.SpcRaw.from_bytes_io(file).subs])

    path.write_bytes(spc_bytes(spectra.intensity))
    return "spc-io", peer


def sif_file(path, spectra):
    path.write_bytes(sif_bytes(spectra.intensity))
    return "sif-parser", lambda: sif_parser.np_open(str(path))[0].astype(float)


def opus_file(path, spectra):
    path.write_bytes(opus_bytes(spectra.intensity[0, ::-1]))
    return "brukeropus", lambda: brukeropus.read_opus(str(path)).ra.y[::-1]


def jcamp_file(path, spectra):
    write(path.with_suffix(".jdx"), spectra)
    path.with_suffix(".jdx").replace(path)
    return "jcamp", lambda: jcamp.readfile(str(path))["y"]


# Title, how to save it, and the sizes as (spectra, points, decimals).
CASES = [
    ("Table", table, [(10, 1000), (500, 1000), (50_000, 1000), (5000, 4096)]),
    ("Table, 17 digits", table, [(5000, 1000, None)]),
    ("Table, decimal commas", semicolon_table, [(5000, 1000)]),
    ("Columns", columns, [(1, 1000), (1, 4096), (5000, 1000)]),
    ("Renishaw text map", renishaw_map, [(100, 1000), (5000, 1000)]),
    (".xlsx", workbook, [(200, 1000)]),
    (".wdf", wdf_file, [(1, 1000), (20_000, 1000)]),
    (".spc", spc_file, [(1, 1000), (20_000, 1000)]),
    (".sif", sif_file, [(1, 1000), (20_000, 1000)]),
    ("OPUS", opus_file, [(1, 4096)]),
    ("JCAMP-DX", jcamp_file, [(1, 4096)]),
]


def best_ms(call):
    times = []
    # At least two runs, as the first may load a library or compile.
    while len(times) < 2 or (len(times) < 50 and sum(times) < 1.5):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return 1e3 * min(times), result


def report(title, spectra, ours_ms, peer, peer_ms):
    size = f"{len(spectra):,} x {spectra.axis.size:,}"
    print(
        f"| {title} | {size} | {ours_ms:,.2f} | {peer} | {peer_ms:,.2f} | {peer_ms / ours_ms:.1f}x |",
        flush=True,
    )


def report_folder(title, save, count, root):
    """Copies of one file, in a folder for each of a hundred patients."""
    spectra, one = generated(1, 1000), root.with_suffix(".one")
    peer, _ = save(one, spectra)
    for number in range(count):
        (folder := root / "healthy" / f"patient {number % 100}").mkdir(parents=True, exist_ok=True)
        shutil.copy(one, folder / f"cell {number}.dat")

    def peer_row(path):
        if save is columns:
            return pd.read_csv(path, sep="\t", header=None).to_numpy()[:, 1]
        with path.open("rb") as file:
            return spc_io.SpcRaw.from_bytes_io(file).subs[0].yarray

    ours_ms, ours = best_ms(partial(read_dataset, root))
    peer_ms, theirs = best_ms(lambda: np.array(list(map(peer_row, root.rglob("*.dat")))))
    np.testing.assert_allclose(ours.intensity, theirs, rtol=1e-12)
    report(title, ours, ours_ms, peer, peer_ms)
    shutil.rmtree(root)


def peak_mb(code, path):
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; {code}; {PEAK}", path], capture_output=True, check=True
    )
    return int(done.stdout) / 1000


def main(scale, path):
    print("| File | Spectra x points | ramanlive, ms | Peer | Peer, ms | Ratio |\n|---|---|---|---|---|---|")
    for title, save, sizes in CASES:
        for count, *rest in sizes:
            spectra = generated(max(min(count, 10), int(count * scale)), *rest)
            peer, peer_call = save(path, spectra)
            (ours_ms, ours), (peer_ms, theirs) = best_ms(partial(read, path)), best_ms(peer_call)
            np.testing.assert_allclose(ours.intensity.ravel(), theirs.ravel(), rtol=1e-12)
            report(title, spectra, ours_ms, peer, peer_ms)
    for title, save in (("Folder of text files", columns), ("Folder of .spc", spc_file)):
        report_folder(title, save, int(10_000 * scale), path.with_name("folder"))
    spectra = generated(max(10, int(2000 * scale)), 1000, None)
    ours_ms, peer_ms = (
        best_ms(partial(write, path, spectra))[0],
        best_ms(partial(frame(spectra).to_csv, path))[0],
    )
    report("Writing a table", spectra, ours_ms, "DataFrame.to_csv", peer_ms)
    if sys.platform == "linux":
        print("\n| Table | read, MB | read_chunks, MB | pandas.read_csv, MB |\n|---|---|---|---|")
        for count in (int(5000 * scale), int(50_000 * scale)):
            write(path, generated(count, 1000))
            programs = (
                "import ramanlive; ramanlive.read(sys.argv[1])",
                "import ramanlive.formats as f; sum(map(len, f.read_chunks(sys.argv[1])))",
                "import pandas; pandas.read_csv(sys.argv[1], index_col=0).to_numpy()",
            )
            print(f"| {count:,} x 1,000 |", *(f"{peak_mb(code, path):,.0f} |" for code in programs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="share of the large files' spectra")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().scale, Path(scratch) / "spectra")
