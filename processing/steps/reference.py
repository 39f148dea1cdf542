"""Measured spectra that a step carries with it, so that a recipe or model needs no other file."""

from typing import Any, Self

import numpy as np
from pydantic import ValidationInfo, model_validator

from ramanlive.frozen import Frozen
from ramanlive.spectra import Spectra

_MAX_VALUES = 1_000_000


class Reference(Frozen):
    """Give `Spectra` wherever one is expected. In a recipe file, give a file name."""

    shift_cm1: tuple[float, ...]
    intensity: tuple[tuple[float, ...], ...]

    @model_validator(mode="before")
    @classmethod
    def _from_spectra(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str):
            # Only a caller that hands over a reader can reach files: never a model file or a request.
            if not (info.context or {}).get("read"):
                raise ValueError(f"cannot open {value!r} from here: use Recipe.from_toml, or give Spectra")
            value = (info.context or {})["read"](value)
        if not isinstance(value, Spectra):
            return value
        if value.intensity.size > _MAX_VALUES:
            raise ValueError(f"a reference may hold {_MAX_VALUES:,} values: give fewer spectra")
        if not np.isfinite(value.intensity).all():
            raise ValueError("the reference has missing or infinite values")
        return {"shift_cm1": value.shift_cm1.tolist(), "intensity": value.intensity.tolist()}

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        self.spectra()
        return self

    def spectra(self) -> Spectra:
        return Spectra(self.shift_cm1, self.intensity)

    def __repr__(self) -> str:
        return f"<Reference: {len(self.intensity)} x {len(self.shift_cm1)} points>"
