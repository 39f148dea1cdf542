"""Generated spectrometers and samples for the calibration tests and benchmark.

Band positions are published values. Heights and widths vary at random around plausible ones, and are
typed apart from the product's tables.
"""

from dataclasses import dataclass, replace

import numpy as np

from ramanlive import Spectra
from ramanlive.spectra import shift_from_wavelength, vacuum_wavenumber_cm1

# shift: height, or (height, natural width in cm⁻¹)
# fmt: off
MATERIALS = {
    "polystyrene": {
        222: (7, 35), 620.9: 15, 758: (4, 25), 795.8: (9, 18), 1001.4: 100, 1031.8: 25, 1155.3: 11,
        1182: (11, 14), 1199: (12, 18), 1330: (3, 25), 1450.5: (7, 16), 1583.1: 11, 1602.3: 28,
        2852.4: (9, 22), 2904.5: (15, 40), 3001: (4, 10), 3054.3: (40, 22),
    },
    "paracetamol": {
        213.3: (25, 20), 329.2: (22, 14), 390.9: 38, 465.1: 14, 504.0: 15, 605: 6, 627: 9, 651.6: 45,
        710.8: 14, 797.2: 45, 834.5: 15, 857.9: 100, 968.7: 15, 1017: 5, 1105.5: 10, 1168.5: 60, 1236.8: 65,
        1256: 18, 1278.5: 35, 1323.9: (80, 11), 1371.5: (33, 13), 1447: (6, 15), 1515.1: 7, 1561.6: (30, 12),
        1609.5: 60, 1619: 50, 1648.4: (58, 11), 2931.1: (25, 14), 3064.6: (25, 16), 3102.4: (14, 12),
        3326.6: (8, 35),
    },
    "cyclohexane": {
        384.1: 3, 426.3: 4, 801.3: 100, 1028.3: (22, 12), 1157.6: 7, 1266.4: (18, 11), 1346: 2,
        1444.4: (16, 11), 2664.4: (8, 25), 2852.9: 90, 2923.8: (55, 14), 2938.3: (65, 14),
    },
    "benzonitrile": {
        174: (12, 18), 460.9: 22, 548.5: 9, 625: 6, 751.3: 9, 767.1: 12, 1000.7: 100, 1026.6: 14, 1177.9: 22,
        1192.6: 24, 1598.9: 44, 2229.4: 75, 3072.3: (25, 14),
    },
    "naphthalene": {
        394: 4, 513.8: 34, 763.8: 62, 1021.6: 26, 1147.2: 7, 1244: 3, 1382.2: 100, 1464.5: 17, 1576.6: 18,
        3056.4: (25, 10),
    },
    "acetonitrile": {
        378.5: (14, 14), 919.0: 28, 1375: (8, 16), 1440: (3, 70), 2253.7: 65, 2292.6: 6, 2733: 3, 2940.8: 100,
        3003: (9, 35),
    },
    "calcite": {155.21: 11, 281.26: (30, 10), 711.95: 11, 1085.91: 100, 1435.22: 3, 1748.91: 2},
    "silicon": {303: (2, 30), 520.7: 100, 960: (4, 55)},
    "toluene": {
        217: (12, 18), 521.7: 16, 622: 6, 786.5: 55, 1003.6: 100, 1030.6: 27, 1156: 4, 1180: 4, 1211.4: 24,
        1380: 7, 1586: 5, 1605.1: 10, 2920: (18, 22), 3057.1: (35, 18),
    },
    "cell": {
        621: 10, 643: 12, 727: 14, 757: 18, 786: (35, 14), 830: (16, 14), 853: (26, 16), 936: (25, 25),
        1003: 85, 1032: 25, 1095: (30, 35), 1128: (22, 14), 1157: 10, 1206: 18, 1250: (50, 45),
        1304: (45, 30), 1336: (60, 28), 1450: (90, 30), 1580: (25, 18), 1605: 18, 1657: (95, 40),
        2852: (40, 25), 2886: (90, 40), 2934: (220, 55), 3062: (25, 30),
    },
    "paraffin": {
        890: 10, 1063: 55, 1133: 50, 1171: 8, 1296: 75, 1418: 18, 1441: 55, 1463: 35, 2848: 100, 2882: 150,
    },
    "diamond": {1332: 100},
    "anatase": {144: 300, 197: 8, 396: (30, 25), 516: (25, 25), 639: (45, 27)},
    "glass": {560: (60, 130), 790: (15, 70), 950: (15, 70), 1095: (70, 110), 1380: (100, 190)},
    "blank": {},
}
NEON_NM = {
    540.0562: 3, 576.4419: 3, 585.2488: 100, 588.1895: 20, 594.4834: 35, 597.5534: 9, 602.9997: 9,
    607.4338: 30, 609.6163: 45, 614.3063: 75, 616.3594: 25, 621.7281: 20, 626.6495: 45, 630.4789: 18,
    633.4428: 55, 638.2991: 70, 640.2248: 120, 650.6528: 70, 653.2882: 25, 659.8953: 30, 667.8277: 55,
    671.7043: 33, 692.9467: 50, 703.2413: 95, 717.3938: 9, 724.5166: 40, 743.89: 10, 748.8871: 3, 753.5774: 3,
    754.4044: 1, 813.6406: 0.5, 830.0325: 1, 837.7607: 4, 841.8427: 0.9, 849.5359: 2.7, 859.1258: 1,
    863.4647: 1.2, 865.4383: 2, 877.1658: 0.4, 878.0623: 1.8, 878.3754: 1.4, 885.3867: 0.9, 891.9501: 0.2,
    914.8672: 0.4, 920.1759: 0.3, 930.0853: 0.2, 932.6507: 0.2, 948.6682: 0.1, 953.4164: 0.2, 966.5420: 0.4,
}
# fmt: on


@dataclass(frozen=True)
class Instrument:
    """A grating spectrograph whose maker's axis is off by `offset_px`, and by `stretch_px` at its ends."""

    laser_nm: float = 785.0
    pixels: int = 1024
    low_cm1: float = 250.0
    high_cm1: float = 1900.0
    field: float = 0.13
    slit_px: float = 3.5
    offset_px: float = 2.0
    stretch_px: float = 0.5
    laser_error_nm: float = 0.0
    unit: str = "cm-1"
    reverse: bool = False
    fluorescence: float = 0.1
    signal_to_noise: float = 1000.0
    spikes: int = 0
    clip: float = np.inf

    @classmethod
    def random(cls, rng, unit):
        pixels = int(rng.choice([512, 1024, 2048, 4096], p=[0.1, 0.45, 0.35, 0.1]))
        low = rng.uniform(-100, 600)
        high = rng.uniform(*rng.choice([(1250, 1650), (1650, 2400), (3100, 3800)], p=[0.1, 0.45, 0.45]))
        low = min(low, high - 950)
        cm1_per_px = (high - low) / pixels
        return cls(
            laser_nm=float(rng.choice([488, 532, 633, 785, 830])),
            pixels=pixels,
            low_cm1=low,
            high_cm1=high,
            slit_px=max(1.5, rng.uniform(2, 18) / cm1_per_px),
            field=rng.uniform(0.04, 0.22),
            offset_px=rng.normal(0, 5) / cm1_per_px,
            stretch_px=rng.normal(0, 2) / cm1_per_px,
            laser_error_nm=rng.normal(0, 0.1),
            unit=unit,
            reverse=unit == "pixel" and rng.random() < 0.5,
            fluorescence=rng.choice([0.05, 1, 5]),
            signal_to_noise=10 ** rng.uniform(2.2, 3.5),
            spikes=int(rng.choice([0, 0, 1, 4])),
            clip=rng.choice([np.inf, np.inf, np.inf, 0.7]),
        )

    def but(self, **changes):
        return replace(self, **changes)

    def _wavelength_nm(self, pixel):
        ends_nm = 1e7 / (1e7 / self.laser_nm - np.array([self.low_cm1, self.high_cm1]))
        sine = np.sin(
            0.45 + np.arctan(self.field * (2 * np.r_[0, self.pixels - 1, pixel] / (self.pixels - 1) - 1))
        )
        return ends_nm[0] + (sine[2:] - sine[0]) / (sine[1] - sine[0]) * np.diff(ends_nm)

    @property
    def true_cm1(self):
        """In the order of the spectra's points."""
        wavelength_nm = self._wavelength_nm(np.arange(self.pixels))
        shift = shift_from_wavelength(wavelength_nm, self.laser_nm + self.laser_error_nm)
        return shift[::-1] if self.reverse else shift

    def response(self):
        wavelength_nm = 1e7 / (1e7 / self.laser_nm - self.true_cm1)
        return 1 / (1 + np.exp((wavelength_nm - 970) / 35))

    def spectra(self, counts):
        pixel = np.arange(self.pixels)
        makers_nm = self._wavelength_nm(
            pixel + self.offset_px + self.stretch_px * np.linspace(-1, 1, self.pixels)
        )
        axis = {"pixel": pixel, "nm": makers_nm, "cm-1": shift_from_wavelength(makers_nm, self.laser_nm)}
        return Spectra.on_axis(axis[self.unit], self.unit, counts, laser_nm=self.laser_nm)

    def measure(self, sample, rng=None, frames=1):
        """`sample` is a name in `MATERIALS`, "neon", "random" or a table like those."""
        rng = rng or np.random.default_rng(0)
        shift = self.true_cm1
        light = np.zeros(self.pixels)
        for centre, (height, natural_cm1) in self._bands(sample, rng).items():
            slit_cm1 = self.slit_px * np.abs(np.gradient(shift))[np.argmin(np.abs(shift - centre))]
            width = np.hypot(natural_cm1, slit_cm1)
            squared, share = (2 * (shift - centre) / width) ** 2, 0.8 * natural_cm1 / width
            height *= rng.lognormal(0, 0.25) * (natural_cm1 / width) ** (0.5 * bool(natural_cm1))
            light += height * (share / (1 + squared) + (1 - share) * np.exp2(-np.minimum(squared, 60)))
        light *= self.response()
        light /= light.max() or 1
        if sample != "neon":
            light += (
                self.fluorescence * np.exp(-(((shift - rng.uniform(0, 2500)) / 1300) ** 2)) * self.response()
            )
            light /= 1 + np.exp(np.clip((110 - shift) / 8, -50, 50))
        counts = light + rng.normal(size=(frames, self.pixels)) * np.sqrt(light + 0.1) / self.signal_to_noise
        for _ in range(self.spikes):
            track = counts[rng.integers(frames), rng.integers(self.pixels) :][: rng.integers(1, 4)]
            track += 10 ** rng.uniform(-1, 0.5) * rng.uniform(0.3, 1, track.size)
        return self.spectra(1e4 * np.minimum(counts, self.clip + self.fluorescence * (sample != "neon")))

    def _bands(self, sample, rng):
        if sample == "neon":
            laser_cm1 = vacuum_wavenumber_cm1(self.laser_nm + self.laser_error_nm)
            return {
                float(laser_cm1 - vacuum_wavenumber_cm1(nm)): (height, 0) for nm, height in NEON_NM.items()
            }
        if sample == "random":
            centres = np.r_[rng.uniform(200, 1700, rng.integers(3, 30)), rng.uniform(2820, 3100, 3)]
            return {centre: (rng.lognormal(0, 1), rng.uniform(4, 16)) for centre in centres}
        table = MATERIALS[sample] if isinstance(sample, str) else sample
        return {centre: band if isinstance(band, tuple) else (band, 5) for centre, band in table.items()}
