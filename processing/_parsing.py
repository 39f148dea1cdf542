"""Recipes as people write them: a line of names, or TOML."""

import re
import tomllib
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from ramanlive.errors import InputError, describe_invalid
from ramanlive.processing.steps import STEPS, Pybaselines, Step
from ramanlive.processing.steps.base import RangeStep
from ramanlive.spectra import Spectra

Reader = Callable[[str], Spectra]


def steps_from_names(names: str, read: Reader | None) -> list[Step]:
    steps = []
    for item in filter(str.strip, names.split(",")):
        # Only a colon before `key=` starts a setting, so that C:\data\glass.txt stays whole.
        head, *pairs = re.split(r":\s*(?=\w+\s*=)", item)
        name, *limits = (part.strip() for part in head.split(":"))
        settings: dict[str, Any] = dict(zip(("low_cm1", "high_cm1"), limits, strict=False))
        if limits and (len(limits) != 2 or not issubclass(STEPS.get(name.lower(), Step), RangeStep)):
            raise InputError(f"cannot read the step {item!r}: write it like savgol:order=2 or crop:600:1800")
        for pair in pairs:
            key, text = (part.strip() for part in pair.split("=", 1))
            if key == "interferents":
                settings.setdefault(key, []).append(text)
            else:
                settings[key] = _value(text)
        steps.append(_step(name, settings, read))
    return steps


def steps_from_toml(text: str, read: Reader | None) -> list[Step]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the recipe is not valid TOML: {error}") from None
    tables = document.pop("steps", None)
    if (
        document
        or not isinstance(tables, list)
        or not all(isinstance(t, dict) and "name" in t for t in tables)
    ):
        raise InputError(
            'a recipe holds only [[steps]] tables, one per step, each with a name such as "savgol"'
        )
    return [_step(str(table.pop("name")), table, read) for table in tables]


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _step(name: str, settings: dict[str, Any], read: Reader | None) -> Step:
    name = name.strip().lower()
    if name not in STEPS:
        if name not in Pybaselines.methods():
            raise InputError(
                f"unknown step {name!r}: choose from {', '.join(STEPS)}, or a method of pybaselines"
            )
        name, settings = "pybaselines", {"method": name, "settings": settings}
    known = [field for field in STEPS[name].model_fields if field != "name"]
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(
            f"the step {name} has no setting {unknown[0]!r}: it has {', '.join(known) or 'none'}"
        )
    try:
        return STEPS[name].model_validate(settings, context={"read": read})
    except ValidationError as error:
        raise InputError(f"in the step {name}, {describe_invalid(error)}") from None
