"""Measured standards, the simulated bench, and a peak reader that shares no code with the product."""

import threading

import numpy as np

from ramanlive import Spectra

# fmt: off
SHARP_CM1 = {
    "polystyrene": [620.9, 1001.4, 1031.8, 1155.3, 1583.1, 1602.3],
    "paracetamol": [390.9, 465.1, 504.0, 651.6, 710.8, 797.2, 857.9, 968.7, 1168.5, 1236.8, 1278.5, 1323.9,
                    1371.5, 1561.6, 1648.4],
}
# fmt: on
_NAME_PARTS = {
    "polystyrene": ("pst", "polystyrene"),
    "paracetamol": ("paracetamol", "acetaminophen", "tylenol"),
    "cyclohexane": ("cyclohexane",),
    "acetonitrile": ("acetonitrile",),
    "calcite": ("ncal", "calcium carbonate"),
    "silicon": ("s0n", "silicon"),
}


def material_of(path):
    """The standard that a measured file holds, or None."""
    name = path.name.lower()
    return next((key for key, parts in _NAME_PARTS.items() if any(part in name for part in parts)), None)


def standard_files(folder, material=None):
    """Every file under standards/, and the vendors' files of a standard in a format that can be read."""
    vendor = [path for path in folder.glob("vendor/*/*") if material_of(path)]
    paths = [*folder.glob("standards/*/*"), *(path for path in vendor if path.suffix not in (".l6s", ".spe"))]
    return sorted(path for path in paths if material in (None, material_of(path)))


def calcite_pairs(folder):
    """Polystyrene and calcite from the same instrument."""
    calcite = {path.parent: path for path in standard_files(folder, "calcite") if "standards" in path.parts}
    return [
        (path, calcite[path.parent])
        for path in standard_files(folder, "polystyrene")
        if path.parent in calcite
    ]


def lamp_pairs(folder):
    """Acetonitrile and neon from the same day."""
    days = folder / "standards" / "openraman_pixel_axis_532"
    return list(zip(sorted(days.glob("*acetonitrile*")), sorted(days.glob("*neon*")), strict=True))


def top_cm1(spectra, near_cm1, reach_cm1=2.5):
    """The vertex of a parabola through the highest points within 6 cm⁻¹."""
    shift, counts = spectra.shift_cm1, spectra.intensity.mean(axis=0)
    highest = np.argmax(np.where(np.abs(shift - near_cm1) < 6, counts, -np.inf))
    reach = max(1, round(reach_cm1 / (shift[highest + 1] - shift[highest])))
    top = slice(highest - reach, highest + reach + 1)
    bend, slope, _ = np.polyfit(shift[top] - shift[highest], counts[top], 2)
    return shift[highest] - slope / (2 * bend)


def sharp_band_error_cm1(spectra, standard):
    bands = [band for band in SHARP_CM1[standard] if spectra.axis[0] + 10 < band < spectra.axis[-1] - 10]
    return np.mean([abs(top_cm1(spectra, band) - band) for band in bands])


def measure_on_bench(bench, name):
    axis, never = bench.spectrometer.connect().axis, threading.Event()
    bench.laser.turn_off()
    bench.place("glass")
    dark = np.median([bench.spectrometer.expose(0.1, never).counts for _ in range(3)], axis=0)
    bench.place(name)
    if name != "neon":
        bench.laser.turn_on(50)
    frames = [bench.spectrometer.expose(0.1, never).counts - dark for _ in range(2)]
    return Spectra.on_axis(axis, "nm", frames, laser_nm=785.0, simulated=True)
