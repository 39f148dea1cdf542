"""How well calibration works, and how often it accepts the wrong sample.

    python benchmarks/validation/calibration_accuracy.py [measured] [simulated] [generated] [refusals]
        [transfer] [speed]

The measured parts need the public spectra at RAMANLIVE_TEST_DATA.
"""

import math
import os
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))

import calibration_checks as checks  # noqa: E402
from calibration_spectra import MATERIALS, Instrument  # noqa: E402

from ramanlive import Spectra, read  # noqa: E402
from ramanlive.errors import CalibrationError  # noqa: E402
from ramanlive.models import TrainSettings, train  # noqa: E402
from ramanlive.processing import resample  # noqa: E402
from ramanlive.processing.calibration import STANDARDS, calibrate, fit_transfer  # noqa: E402
from ramanlive.simulators import SimulatedBench  # noqa: E402

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", ROOT.parent / "shared" / "data"))
SEED = 8_000_000


def table(*header: str) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")


def row(*cells: object) -> None:
    texts = (
        "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)


def accepts(spectra: Spectra, standard: str) -> bool:
    try:
        calibrate(spectra, standard)
    except CalibrationError:
        return False
    return True


def measured() -> None:
    if not DATA.is_dir():
        return print("No measured spectra: set RAMANLIVE_TEST_DATA")
    table("File", "Fit", "Before", "After", "Held out", "Peak tops", "Calcite")
    calcite = dict(checks.calcite_pairs(DATA))
    for standard in checks.SHARP_CM1:
        for path in checks.standard_files(DATA, standard):
            spectra = read(path)
            found = calibrate(spectra, standard)
            tops = checks.sharp_band_error_cm1(found.apply(spectra), standard)
            other = (
                checks.top_cm1(found.apply(read(calcite[path])), 1086) - 1085.9 if path in calcite else None
            )
            errors = (found.error_before_cm1, found.error_after_cm1, found.error_held_out_cm1)
            row(f"{path.parent.name}/{path.name}", found.fit, *errors, tops, other)
    table("Neon and acetonitrile", "After", "Held out", "Laser, nm")
    for sample, lamp in checks.lamp_pairs(DATA):
        found = calibrate(read(sample), "acetonitrile", laser_nm=532, lamp=read(lamp))
        row(sample.name[:10], found.error_after_cm1, found.error_held_out_cm1, found.measured_laser_nm)
    table("Wrong sample", "Pairings", "Accepted")
    files = [(read(path), checks.material_of(path)) for path in checks.standard_files(DATA)]
    wrong = [accepts(spectra, name) for spectra, own in files for name in STANDARDS if name != own]
    row("standards, lamps, glasses and tissue", len(wrong), sum(wrong))
    wrong = []
    for name in ("ecoli_growth_phase", "saliva_covid", "serum_covid", "algae_on_glass"):
        cohort = read(DATA / "labelled" / f"{name}.csv")
        for count, index in enumerate(np.random.default_rng(SEED).choice(len(cohort), 50, replace=False)):
            spectra = cohort[index]
            if count < 10:
                spectra = spectra.replace(axis=np.arange(cohort.axis.size), axis_unit="pixel")
            wrong += [accepts(spectra, standard) for standard in STANDARDS]
    return row("cells, saliva and serum", len(wrong), sum(wrong))


def simulated() -> None:
    table("Worst of 20 simulated benches", "Largest error in the valid range", "Mean error, whole axis")
    for standard, with_lamp in (("polystyrene", False), ("paracetamol", False), ("silicon:520.45", True)):
        errors = []
        for seed in range(SEED, SEED + 20):
            bench = SimulatedBench(seed, math.inf)
            lamp = checks.measure_on_bench(bench, "neon") if with_lamp else None
            found = calibrate(checks.measure_on_bench(bench, standard.split(":")[0]), standard, lamp=lamp)
            truth = bench.truth.shift_cm1
            error = np.abs(found.shift_cm1 - truth)
            errors.append((error[np.clip(truth, *found.valid_range_cm1) == truth].max(), error.mean()))
        row(standard + " and neon" * with_lamp, *np.max(errors, axis=0))


def generated() -> None:
    table("100 generated instruments", "Axis", "Accepted", "Median", "95%", "Worst", "Outside, 95%")
    for number, standard in enumerate(("polystyrene", "paracetamol", "cyclohexane")):
        for unit in ("cm-1", "pixel"):
            inside, outside = [], []
            for seed in range(100):
                rng = np.random.default_rng([SEED, number, seed])
                instrument = Instrument.random(rng, unit)
                try:
                    found = calibrate(instrument.measure(standard, rng), standard)
                except CalibrationError:
                    continue
                truth = instrument.true_cm1
                error = np.abs(found.shift_cm1 - truth)
                inside.append(error[np.clip(truth, *found.valid_range_cm1) == truth].mean())
                outside.append(error.max())
            row(
                standard, unit, len(inside), *np.percentile(inside, [50, 95, 100]), np.percentile(outside, 95)
            )


def refusals() -> None:
    table("Generated wrong samples", "Pairings", "Accepted", "Which")
    samples = [*MATERIALS, "neon", *["random"] * 4]
    for unit, repeats in (("cm-1", 50), ("pixel", 12)):
        tried, accepted = 0, Counter[str]()
        for number, sample in enumerate(samples * repeats):
            rng = np.random.default_rng([SEED, number])
            spectra = Instrument.random(rng, unit).measure(sample, rng)
            others = [name for name in STANDARDS if name != sample]
            tried += len(others)
            accepted.update(f"{sample} as {name}" for name in others if accepts(spectra, name))
        row(unit, tried, accepted.total(), ", ".join(f"{name} ({count})" for name, count in accepted.items()))


def transfer() -> None:
    """Measured standards and test spectra, each moved to a second instrument by the same known change."""
    if not DATA.is_dir():
        print("No measured spectra: set RAMANLIVE_TEST_DATA")
        return

    def elsewhere(spectra: Spectra) -> Spectra:
        t = (spectra.axis - 1100) / 700
        return spectra.replace(axis=spectra.axis + 8 + 2 * t, intensity=spectra.intensity * np.exp(-0.5 * t))

    names = ("acetaminophen", "polystyrene", "cyclohexane", "calcium carbonate")
    files = [read(DATA / "standards" / "wasatch_785" / f"{name}.csv") for name in names]
    table("Cohort", "Own instrument", "Second instrument", "With the transfer")
    for name in ("serum_covid", "saliva_covid"):
        cohort = read(DATA / "labelled" / f"{name}.csv")
        standards = Spectra(cohort.axis, [resample(each, cohort.axis).intensity[0] for each in files])
        patients = np.random.default_rng(0).permutation(np.unique(cohort.columns["group"]))
        held_out = np.isin(cohort.columns["group"], patients[::3])
        span_cm1 = (cohort.axis[0] + 15, cohort.axis[-1] - 15)
        model, test = train(cohort[~held_out], TrainSettings(range=span_cm1)), cohort[held_out]
        moved = fit_transfer(elsewhere(standards), standards).apply(elsewhere(test))
        labels = (
            [each.label for each in model.classify(spectra)] for spectra in (test, elsewhere(test), moved)
        )
        row(name, *(float(np.mean(each == test.columns["label"])) for each in labels))


def speed() -> None:
    table("Points", "Axis", "Polystyrene, s", "Paracetamol, s", "With neon, s", "Apply, ms")
    calibrate(Instrument().measure("polystyrene"), "polystyrene")
    for pixels in (1024, 16_384):
        for unit in ("nm", "pixel"):
            instrument = Instrument(pixels=pixels, slit_px=pixels / 300, unit=unit)
            seconds = []
            for name, lamp in (("polystyrene", None), ("paracetamol", None), ("polystyrene", "neon")):
                spectra, lamp_spectra = instrument.measure(name), lamp and instrument.measure(lamp)
                start = time.perf_counter()
                found = calibrate(spectra, name, lamp=lamp_spectra)
                seconds.append(time.perf_counter() - start)
            start = time.perf_counter()
            for _ in range(100):
                found.apply(spectra)
            row(pixels, unit, *seconds, 10 * (time.perf_counter() - start))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (measured, simulated, generated, refusals, transfer, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
