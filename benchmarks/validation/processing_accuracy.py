"""How well the despiker and EMSC do on measured spectra.

uv run python benchmarks/validation/processing_accuracy.py DATA_FOLDER
"""

import re
import sys
from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

from ramanlive import InputError, Spectra, read
from ramanlive.processing import Recipe, combine_frames
from ramanlive.processing.steps import Despike, Emsc

COHORTS_CM1 = {
    "ecoli_growth_phase": (600, 1800),
    "saliva_covid": (401, 1600),
    "serum_covid": (600, 1800),
    "algae_on_glass": (713, 1800),
}
# Lamps and light sources have no Raman bands, and the tannic acid and tissue series hold real spikes.
WITHOUT_SURE_BANDS = re.compile(r"neon|^Ne_|^LED|^NIST|^OO|^Ocean|tannic|cosmic", re.IGNORECASE)

# Pixel heights relative to the tallest, by width at the base.
SHAPES = {
    "flat": lambda width, rng: np.ones(width),
    "pointed": lambda width, rng: np.array([[1], [1, 0.5], [0.5, 1, 0.5], [0.4, 1, 0.8, 0.3]][width - 1]),
    "random": lambda width, rng: (heights := rng.uniform(0.05, 1, width)) / heights.max(),
}


def despike(intensity):
    spectra = Spectra(np.arange(intensity.shape[1]), intensity)
    return Recipe.from_names("despike").fit(spectra).apply(spectra, details=True)


def noise_of(intensity):
    """Standard deviation per row, from the median size of the steps between neighbours."""
    steps = np.diff(intensity, axis=-1)
    return 1.4826 * np.median(np.abs(steps - np.median(steps, axis=-1, keepdims=True)), axis=-1) / np.sqrt(2)


def cohort(folder, name):
    """The unclipped spectra, over the range that models use."""
    spectra = read(folder / "labelled" / f"{name}.csv")
    cropped = Recipe.from_names("crop:{}:{}".format(*COHORTS_CM1[name])).fit(spectra).apply(spectra)
    return np.delete(cropped.intensity, list(cropped.reasons), axis=0)


def shares_removed(clean, heights, *, at_edge=False, count=500):
    """By width, from 1 to 4, over all the shapes."""
    return [
        np.mean(
            [
                share_removed(clean, width, shape, heights, at_edge, count, seed)
                for seed, shape in enumerate(SHAPES)
            ]
        )
        for width in (1, 2, 3, 4)
    ]


def share_removed(clean, width, shape, heights, at_edge, count, seed):
    """Plant one spike per spectrum. It counts as removed if under a fifth of its height is left."""
    rng = np.random.default_rng(seed)
    rows = clean[rng.integers(len(clean), size=count)]
    last = rows.shape[1] - width
    starts = rng.choice([0, 1, last - 1, last], count) if at_edge else rng.integers(0, last + 1, count)
    peaks = noise_of(rows) * np.exp(rng.uniform(*np.log(heights), count))
    spikes = np.zeros_like(rows)
    for spike, start, peak in zip(spikes, starts, peaks, strict=True):
        spike[start : start + width] = peak * SHAPES[shape](width, rng)
    left = np.where(spikes > 0, despike(rows + spikes).intensity - rows, 0).max(axis=1)
    return np.mean(left < peaks / 5)


def heights_kept(intensity):
    """The share of height left to each band of 10 times the noise, and 3 or more pixels at half height."""
    kept = []
    for y, after in zip(intensity, despike(intensity).intensity, strict=True):
        tops, found = find_peaks(y, prominence=10 * noise_of(y), width=3, wlen=101)
        kept.extend(1 - (y[tops] - after[tops]) / found["prominences"])
    return kept


def reference_bands_kept(folder):
    """Over the first spectrum of each standard and vendor file."""
    kept = []
    for path in sorted([*folder.glob("standards/*/*"), *folder.glob("vendor/*/*")]):
        if not WITHOUT_SURE_BANDS.search(path.name):
            try:
                kept += heights_kept(read(path).intensity[:1])
            except InputError:
                continue
    return np.array(kept)


def cohort_bands_kept(clean):
    """A peak in one spectrum may be a real spike, so a band is a peak of the cohort's median."""
    median = np.median(clean / np.ptp(clean, axis=1, keepdims=True), axis=0)
    bands = find_peaks(median, prominence=10 * noise_of(median), width=3, wlen=101)[0]
    after = despike(clean).intensity
    kept = []
    for y, repaired in zip(clean, after, strict=True):
        tops, found = find_peaks(y, prominence=10 * noise_of(y), width=3, wlen=101)
        own = np.abs(tops[:, None] - bands).min(axis=1) <= 1
        kept.extend((1 - (y[tops] - repaired[tops]) / found["prominences"])[own])
    return np.array(kept)


def glass_removal(folder):
    """The hump over the carotenoid band before and after EMSC, the algae refused, and the slide's reasons."""
    algae = read(folder / "labelled" / "algae_on_glass.csv")
    slide = read(folder / "standards" / "glass_background" / "glass_slide_background.txt")
    pipeline = Recipe(steps=[Despike(), Emsc(interferents=[slide])]).fit(algae)
    processed = pipeline.apply(algae)

    def hump(rows):
        def level(low, high):
            return rows[:, (algae.axis > low) & (algae.axis < high)].mean(axis=1)

        carotenoid = level(1520, 1530) - (level(1470, 1480) + level(1570, 1580)) / 2
        return np.abs(level(1360, 1400) - (level(1240, 1260) + level(1570, 1590)) / 2) / carotenoid

    return hump(algae.intensity), hump(processed.intensity), processed.reasons, pipeline.apply(slide).reasons


def main(folder):
    print("Planted spikes removed, in %, at widths 1 / 2 / 3 / 4 (mean)\n")
    print("| Spectra | 30 to 300 x noise | The same, at the edges | Exactly 30 x noise | Bands kept to 97% |")
    print("|---|---|---|---|---|")
    for name in COHORTS_CM1:
        clean = cohort(folder, name)
        cases = (
            shares_removed(clean, (30, 300)),
            shares_removed(clean, (30, 300), at_edge=True),
            shares_removed(clean, (30, 30)),
        )
        cells = [
            " / ".join(f"{100 * share:.0f}" for share in case) + f" ({100 * np.mean(case):.1f})"
            for case in cases
        ]
        kept = cohort_bands_kept(clean)
        print(f"| {name} | {' | '.join(cells)} | {np.sum(kept >= 0.97)} of {kept.size} |")
    kept = reference_bands_kept(folder)
    print(f"\nStandards and vendor files: {kept.size} bands, of which the worst keeps {kept.min():.1%}")
    for path in sorted(folder.glob("standards/cosmic_rays/*")):
        frames = read(path).intensity
        singly = np.argwhere(despike(frames).repaired).tolist()
        together = np.flatnonzero(combine_frames(frames).repaired).tolist()
        print(f"{path.name}: repaired [frame, pixel] {singly} singly, and pixels {together} as a series")
    before, after, algae_reasons, slide_reasons = glass_removal(folder)
    print(
        f"Glass hump over the 1525 cm⁻¹ band, median (largest): {np.median(before):.2f} ({before.max():.2f})"
    )
    print(f"After EMSC: {np.median(after):.2f} ({after.max():.2f}), with {len(algae_reasons)} algae refused")
    print("The bare slide:", [reasons[0].code for reasons in slide_reasons.values()] or "accepted")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
