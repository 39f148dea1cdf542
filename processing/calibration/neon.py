"""Neon lines: NIST wavelengths in air, in nm, each with a rough strength in a small glow lamp."""

from ramanlive.processing.calibration.standards import Band, Standard
from ramanlive.spectra import vacuum_wavenumber_cm1

# fmt: off
_LINES_NM = {
    540.0562: 2, 556.2766: 0.1, 565.6659: 0.2, 571.9225: 0.1, 574.8298: 0.4, 576.4419: 2, 580.4450: 0.3,
    582.0156: 1.3, 585.2488: 100, 587.2828: 0.8, 588.1895: 15, 590.2462: 0.6, 594.4834: 28, 596.5471: 0.5,
    597.5534: 8, 598.7907: 0.3, 602.9997: 8, 607.4338: 28, 609.6163: 40, 612.8450: 2, 614.3063: 70,
    616.3594: 22, 618.2146: 0.3, 621.7281: 17, 626.6495: 43, 630.4789: 18, 633.4428: 48, 638.2991: 65,
    640.2248: 110, 650.6528: 60, 653.2882: 23, 659.8953: 28, 667.8277: 48, 671.7043: 28, 692.9467: 35,
    702.4050: 2, 703.2413: 70, 705.9108: 0.6, 717.3938: 6, 724.5166: 28, 748.8871: 2, 753.5774: 2,
    754.4044: 1, 794.3180: 0.3, 808.2458: 0.1, 811.8550: 0.05, 813.6406: 0.2, 830.0325: 0.7, 836.5746: 0.1,
    837.7607: 4, 841.8427: 0.55, 846.3357: 0.08, 849.5359: 2.4, 854.4695: 0.03, 857.1354: 0.05,
    859.1258: 0.45, 863.4647: 0.7, 865.4383: 0.9, 870.4112: 0.08, 877.1658: 0.2, 878.0623: 1, 878.3754: 0.7,
    885.3867: 0.4, 891.9501: 0.1, 898.8556: 0.03, 914.8672: 0.1, 920.1759: 0.08, 927.5519: 0.01,
    930.0853: 0.05, 932.6507: 0.04, 937.3308: 0.01, 942.5380: 0.03, 945.9211: 0.02, 948.6682: 0.02,
    953.4164: 0.03, 954.7405: 0.015, 966.5420: 0.04,
}
# Lines that show in a lamp's spectrum, placed only well enough to be recognised.
_UNCERTIFIED_NM = {743.89: 7, 747.24: 0.3, 826.7: 0.15, 868.1: 0.35, 886.55: 0.25}
# fmt: on


def neon_lines(laser_nm: float) -> Standard:
    """The lines that a Raman spectrometer on this laser could see, at their apparent shifts."""
    laser_cm1 = vacuum_wavenumber_cm1(laser_nm)
    bands = [
        Band(
            float(laser_cm1 - vacuum_wavenumber_cm1(nm)),
            strength,
            "sharp" if nm in _LINES_NM else "uncertified",
        )
        for nm, strength in sorted((_LINES_NM | _UNCERTIFIED_NM).items())
    ]
    return Standard("neon", tuple(band for band in bands if -300 < band.shift_cm1 < 4500), is_lamp=True)
