"""What column names and instrument headers mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from ramanlive.errors import InputError
from ramanlive.formats._text.escaping import unescape
from ramanlive.spectra import AxisUnit

HeadingUnit = AxisUnit | Literal["wavelength"]  # Programs also put that word over shifts.

IDENTITIES = ("label", "group", "specimen")
MEASURES = ("x_um", "y_um", "z_um", "time_s", "exposure_s", "laser_nm")
ROLES = frozenset((*IDENTITIES, *MEASURES, "axis_unit", "intensity_corrected", "simulated", "file"))
_RENISHAW = {"#x": "x_um", "#y": "y_um", "#z": "z_um", "#time": "time_s"}

_UNITS: dict[AxisUnit | None, re.Pattern[str]] = {
    "cm-1": re.compile(r"cm\W{0,3}[1¹]|cm_1|/ ?cm|(?<![a-z])r?cm\b"),
    "nm": re.compile(r"(?<![a-z])(?:nm|nanomet)"),
    None: re.compile(r"[(\[] ?(?:m?ev|[µμu]m|[gt]hz|å) ?[)\]]|^(?:m?ev|micromet\w+|[gt]hz)$"),
}
_QUANTITIES: dict[AxisUnit, re.Pattern[str]] = {
    "cm-1": re.compile(r"shift|wave[ _]?n(?:um|o\b|r\b)|wellenzahl|nombre d.onde|^wn$"),
    "nm": re.compile(r"wave[ _]?length|wellenl|longueur d.onde|longitud de onda|^(?:wl|lambda|λ)$"),
    "pixel": re.compile(r"^(?:pix(?:els?)?|px|channels?|diode)(?:[ _]?(?:#|n\w*\.?|index))?$"),
}
_SETTING = re.compile(r"laser|excit|cent(?:er|re)|resol|\d\d")


@lru_cache(maxsize=4096)
def column_name(cell: str) -> str:
    """Names with a role are matched in any letter case; others stay as given."""
    name = unescape(cell)
    plain = re.sub(r"[ -]", "_", name.lower().lstrip("# "))
    return plain if plain in ROLES else _RENISHAW.get(name.lower(), name)


@lru_cache(maxsize=4096)
def axis_unit_in(text: str) -> AxisUnit | None:
    """The unit that a name such as `Raman shift (cm-1)` gives to an axis."""
    text = text.lower().strip(' #"\n\t')
    if _SETTING.search(text):
        return None
    found = [(match.start(), unit) for unit, rule in _UNITS.items() if unit and (match := rule.search(text))]
    if found:
        return min(found)[1]
    return next((unit for unit, rule in _QUANTITIES.items() if rule.search(text)), None)


def heading_unit(text: str) -> HeadingUnit | None:
    unit = axis_unit_in(text)
    return "wavelength" if unit == "nm" and not _UNITS["nm"].search(text.lower()) else unit


def refuse_foreign_unit(name: str) -> None:
    if _UNITS[None].search(name.lower().strip()):
        raise InputError(f"the axis is headed {name.strip()!r}: export it in cm⁻¹, nm or pixels")


def stated_unit(text: str) -> AxisUnit:
    """The unit in a cell or setting that must hold one."""
    unit = axis_unit_in(text)
    if unit is None:
        raise InputError(f"unknown axis unit {text.strip()[:40]!r}: use cm-1, nm or pixel")
    return unit


@dataclass
class HeaderFacts:
    """What the lines around an export's numbers say. `points` is binding only if `points_exact`."""

    axis_unit: AxisUnit | None = None
    laser_nm: float | None = None
    exposure_s: float | None = None
    intensity_corrected: bool | None = None
    place: dict[str, float] = field(default_factory=dict)  # Of the stage: for a map, not of each spectrum.
    centre_nm: float | None = None  # Of the spectrograph.
    points: int = 0
    points_exact: bool = False

    def unit_of(self, low: float, high: float) -> AxisUnit | None:
        """A narrow axis around the spectrograph's centre is in nm."""
        centred = (
            self.centre_nm and abs(low + high - 2 * self.centre_nm) < abs(high - low) / 4 < self.centre_nm / 6
        )
        return self.axis_unit or ("nm" if centred else None)

    def columns(self) -> dict[str, Any]:
        known: dict[str, float | str | None] = {"exposure_s": self.exposure_s, "laser_nm": self.laser_nm}
        if self.intensity_corrected is not None:
            known["intensity_corrected"] = str(self.intensity_corrected).lower()
        return {name: value for name, value in known.items() if value is not None}


_KEY_VALUE = re.compile(r'[#/$\s",;|]*([^=:;,|\t"]*)[=:;,|\t"\s]*(.*)')
_FIRST_NUMBER = re.compile(r"(\d{1,12}(?:[.,]\d+)?(?:e[-+]?\d{1,2})?) ?([a-zµ]*)")
_LASER = re.compile(
    r"(?:laser|excitation|raman(?=.?wave)|laser.?excitation).?(?:wavelength|line)?\W*_?(?:nm\W*)?"
)
_EXPOSURE = re.compile(
    r"(?:acq\. time|int[ei]gration.?times?|exposure(?:.?time|.length)?|tiempo de integraci\S+)[\W_]*(\w*)\W*"
)
_PLACE = re.compile(r"position([xyz])|([xyz]) \([µμu]m\)|stage_([xyz])_position")  # WITec, Horiba, Kaiser
_LONE_UNIT = re.compile(r"[(\[]?(?:(?:rel\. )?1/cm|cm\W{1,2}[1¹]|nm|nanometers)[)\]]?")  # PerkinElmer
_AXIS_UNIT = re.compile(r"x[ -]?(?:axis|data)? ?(?:units?|mode|kind)|axis[ _]?units?(?:\[1\])?")
_SECONDS = {
    "s": 1,
    "sec": 1,
    "secs": 1,
    "seconds": 1,
    "ms": 1e3,
    "msec": 1e3,
    "us": 1e6,
    "usec": 1e6,
    "µs": 1e6,
}


def read_settings(lines: Iterable[str]) -> HeaderFacts:
    settings = HeaderFacts()
    bare_time_unit = ""
    for line in lines:
        parts = _KEY_VALUE.match(line[:200].lower())
        assert parts is not None
        key, value = parts[1].strip(), parts[2].strip(' \t,;"')
        found = _FIRST_NUMBER.search(value)
        number = float(found[1].replace(",", ".")) if found else 0.0
        if key.startswith("enlighten"):
            bare_time_unit = "ms"
        elif key.startswith(">>>>>"):  # Ocean's software; SpectraSuite has no line for the unit.
            settings.axis_unit = settings.axis_unit or "nm"
        elif _AXIS_UNIT.fullmatch(key) and value:
            refuse_foreign_unit(value)
            settings.axis_unit = axis_unit_in(re.split(r"[,;|\t]", value)[0])
        elif not value and _LONE_UNIT.fullmatch(key):
            settings.axis_unit = axis_unit_in(key)
        elif key == "wavelength (nm)":  # Andor
            settings.centre_nm = number
        elif _LASER.fullmatch(key) and 200 < number < 2000:
            settings.laser_nm = number
        elif found and (exposure := _EXPOSURE.fullmatch(key)):
            # The logs of Renishaw's and Kaiser's .spc files.
            log_unit = "ms" if value.startswith("time:") or key == "exposure_length" else ""
            per_second = _SECONDS.get(exposure[1] or found[2] or bare_time_unit or log_unit)
            settings.exposure_s = number / per_second if per_second else None
        elif found and (place := _PLACE.fullmatch(key)):
            settings.place[f"{place[place.lastindex or 0]}_um"] = -number if value.startswith("-") else number
        elif key in ("ics correction", "raman intensity corrected", "intensity_corrected"):
            settings.intensity_corrected = value.startswith(("on", "true", "yes", "1"))
        elif key in ("spectrumsize", "pixel_num", "pixel count") or key.startswith("number of pixels in"):
            settings.points = int(number)
            settings.points_exact = key == "spectrumsize" or "processed" in key
    return settings
