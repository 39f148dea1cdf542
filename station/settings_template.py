"""A station.toml made from the settings themselves, so that the two cannot drift apart."""

import json

from ramanlive.station.settings import Settings

_ACTIVE = {"spectrometer": '"sim:"', "laser": '"sim:"', "max_power_mw": "50"}
_EXAMPLES = {
    "stage": '"ms2000:COM5?baud=9600"',
    "camera": '"mm:scope.cfg"',
    "focus_drive": '"mm:scope.cfg"',
    "shutter": '"mm:scope.cfg?shutter=Laser"',
    "laser_nm": "785",
    "travel": "{ x_um = [-5000, 5000], y_um = [-5000, 5000] }",
    "model": '"model.rlm"',
    "calibration_file": '"calibration.json"',
    "data_dir": r"'D:\raman\record'",
    "allowed_hosts": '["raman-pc"]',
    "tls_certificate": '"certificate.pem"',
    "tls_key": '"key.pem"',
}


def template() -> str:
    lines = [
        "# ramanlive station. Check it with `ramanlive doctor`, run it with `ramanlive serve --config FILE`.",
        "# Write Windows paths in single quotes. A commented-out setting shows its default or an example.",
    ]
    for name, field in Settings.model_fields.items():
        if name != "token":
            value = _ACTIVE.get(name) or _EXAMPLES.get(name) or json.dumps(field.default)
            lines += ["", f"# {field.description}", f"{'' if name in _ACTIVE else '# '}{name} = {value}"]
    return "\n".join(lines) + "\n"
