"""Turn the laser off before a start can fail on its settings, its port or its record."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from ramanlive.acquisition import open_laser
from ramanlive.errors import DeviceError, InputError
from ramanlive.station.bench.laser_switch import turn_off


def turn_off_first(config: Path | None, url: str | None) -> str | None:
    """What went wrong, if the laser could not be told. `url` is the command line's."""
    url, shutter_url = url or _setting(config, "laser"), _setting(config, "shutter")
    # What is no driver's URL is the simulator's, or is reported with the other settings.
    with suppress(InputError):
        try:
            if url or shutter_url:
                turn_off(open_laser(url, shutter_url))
        except DeviceError as error:
            return str(error)
    return None


def _setting(config: Path | None, name: str) -> str | None:
    """From the environment, or from its own line, so that a mistake elsewhere does not hide it."""
    if (given := os.environ.get(f"RAMANLIVE_{name.upper()}")) or config is None:
        return given
    with suppress(OSError, ValueError):
        text = config.read_text(encoding="utf-8-sig", errors="replace")
        if line := re.search(rf"""^\s*["']?{name}["']?\s*=.*""", text, re.MULTILINE):
            return str(tomllib.loads(line[0])[name])
    return None
