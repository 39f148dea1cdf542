"""Messages for the person at the bench, from those that name fields, options and addresses for programs."""

import re
from collections.abc import Callable, Mapping

# Names in requests, as the page labels them. A setting to "set" keeps the name that station.toml shows.
_FIELDS = {
    "exposure_s": "exposure",
    "max_exposure_s": "longest exposure",
    "max_accumulations": "most frames",
    "target_fill": "detector fill",
    "target_snr": "signal-to-noise",
    "power_mw": "power",
    "x_um": "x",
    "y_um": "y",
    "step_um": "step",
    "laser_nm": "laser wavelength",
    "axis_unit": "axis unit",
    "lamp_scan_id": "lamp",
    "blank_scan_id": "blank",
    "model_id": "model",
    "until_sure": "stop when sure",
    "max_error": "largest error",
    "max_milder": "largest share called too mild",
}
_IN_BRACKETS = r"(?:[^()]|\([^()]*\))*"
_REWRITES: dict[str, str | Callable[[re.Match[str]], str]] = {
    rf" ?\({_IN_BRACKETS}?(?:Errno|WinError){_IN_BRACKETS}\)": "",
    r"\[(?:Errno|WinError) -?\d+\] ?": "",
    r" \(`?(?:\w+ )?--[^()]*\)": "",
    r"(?<![\w-])--([a-z][a-z-]*)": lambda option: f"“{option[1].replace('-', ' ')}”",
    r"(^|; )(?:(?:grid|cells|settings|query|fields)\.)+(?=\w+: )": r"\1",
    r"(^|; )count(?=: )": r"\1spectra",
    r"(^|; )accumulations(?=: )": r"\1frames",
    r"; exposure_s: Input should be 'auto'": ", or auto",
    r": (?:Input|String|Value|List) should": " should",
    r": Field required": " is missing",
    rf"(?<!set )\b({'|'.join(_FIELDS)})\b": lambda field: _FIELDS[field[1]],
}


def in_bench_words(message: str, urls: Mapping[str, str] | None = None) -> str:
    """`urls` has each device's URL by its role, which is then named in its place."""
    for role, url in (urls or {}).items():
        scheme, _, address = map(re.escape, url.partition("?")[0].partition(":"))
        if address:
            message = re.sub(rf"(?:{scheme}:)?{address}(?:\?[^\s:]*)?(?!\w)", f"the {role}", message)
    for pattern, replacement in _REWRITES.items():
        message = re.sub(pattern, replacement, message)
    return message


def sentence(message: str) -> str:
    """A file's name or an id at the start keeps its letter case."""
    start = message[:1].upper() if re.match(r"[^\W\d]+(?:'s)?[,:]? ", message) else message[:1]
    return start + message[1:] + ("" if message.endswith((".", "?")) else ".")
