"""An ordered list of steps, as plain data that a model file can carry."""

import tomllib
from typing import Any, Self

from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ramanlive.arrays import Floats
from ramanlive.errors import InputError, describe_invalid
from ramanlive.processing.pipeline import Pipeline
from ramanlive.processing.steps import STEPS, AnyStep, Arpls, Despike, Savgol, Step, Vector
from ramanlive.spectra import Spectra


class Recipe(BaseModel):
    """Steps run in order, except that despiking always comes first, before any resampling."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: tuple[AnyStep, ...] = Field(max_length=64)

    @classmethod
    def default(cls) -> Self:
        return cls(steps=(Despike(), Savgol(), Arpls(), Vector()))

    @classmethod
    def from_names(cls, names: str) -> Self:
        """From "despike,savgol,arpls,vector"."""
        return cls._checked({"steps": [{"name": name} for name in names.split(",") if name.strip()]})

    @classmethod
    def from_toml_text(cls, text: str) -> Self:
        """From one `[[steps]]` table per step, each with a `name` and any settings."""
        try:
            return cls._checked(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"the recipe is not valid TOML: {error}") from None

    @classmethod
    def _checked(cls, document: dict[str, Any]) -> Self:
        steps = document.get("steps")
        if not isinstance(steps, list) or not all(
            isinstance(step, dict) and "name" in step for step in steps
        ):
            raise InputError('a recipe is one [[steps]] table per step, each with a name such as "savgol"')
        for step in steps:
            step["name"] = str(step["name"]).strip().lower()
            if step["name"] not in STEPS:
                raise InputError(f"unknown step {step['name']!r}: choose from {', '.join(STEPS)}")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise InputError(f"in the recipe, {describe_invalid(error)}") from None

    @property
    def learns(self) -> bool:
        """Whether `fit` looks at the intensities. If not, all folds can share one pass."""
        return any(step.learns for step in self.steps)

    @property
    def spike_threshold(self) -> float | None:
        return next((step.threshold for step in self.steps if isinstance(step, Despike)), None)

    @property
    def steps_on_grid(self) -> list[Step]:
        """The steps that follow resampling."""
        return [step for step in self.steps if not isinstance(step, Despike)]

    def grid_from(self, axis: Floats) -> Floats:
        return axis

    def fit(self, spectra: Spectra, grid_cm1: ArrayLike | None = None) -> Pipeline:
        """Learn what the steps need from `spectra`. The grid defaults to their own points."""
        return Pipeline.learn(self, spectra.shift_cm1 if grid_cm1 is None else grid_cm1, spectra)
