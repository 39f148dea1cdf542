"""An ordered list of steps, as plain data that a model file can carry."""

from itertools import takewhile
from pathlib import Path
from typing import Self

from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from ramanlive.arrays import Floats
from ramanlive.errors import naming
from ramanlive.files import PathLike
from ramanlive.frozen import Frozen
from ramanlive.processing._parsing import Reader, steps_from_names, steps_from_toml
from ramanlive.processing.pipeline import Pipeline
from ramanlive.processing.steps import AnyStep, Arpls, Despike, Resample, Savgol, Step, Vector
from ramanlive.processing.steps.axis import AxisStep
from ramanlive.spectra import Spectra


class Recipe(Frozen):
    """Steps run in order, except that despiking always comes first and resampling second."""

    steps: tuple[AnyStep, ...] = Field(max_length=64)

    @model_validator(mode="after")
    def _check_single(self) -> Self:
        names = [step.name for step in self.steps]
        for name in ("despike", "resample"):
            if names.count(name) > 1:
                raise ValueError(f"{name} runs once, at the start: list it only once")
        return self

    @classmethod
    def default(cls) -> Self:
        return cls(steps=(Despike(), Savgol(), Arpls(), Vector()))

    @classmethod
    def from_names(cls, names: str, read: Reader | None = None) -> Self:
        """From a line such as "despike,crop:600:1800,savgol:order=2,arpls". `read` opens reference files."""
        return cls._of(steps_from_names(names, read))

    @classmethod
    def from_toml_text(cls, text: str, read: Reader | None = None) -> Self:
        """From one `[[steps]]` table per step, each with a `name` and any settings."""
        return cls._of(steps_from_toml(text, read))

    @classmethod
    def from_toml(cls, path: PathLike, read: Reader | None = None) -> Self:
        """From a file. Reference files are found relative to it, and opened by `ramanlive.read` or `read`."""
        from ramanlive import formats

        file, open_spectra = Path(path), read or formats.read
        text = file.read_text("utf-8-sig", "replace")
        return cls.from_toml_text(text, lambda name: open_spectra(str(file.parent / name)))

    @classmethod
    def _of(cls, steps: list[Step]) -> Self:
        with naming("the recipe"):
            return cls.model_validate({"steps": steps})

    @property
    def learns(self) -> bool:
        """Whether `fit` looks at the intensities. If not, all folds can share one pass."""
        return any(step.learns for step in self.steps)

    @property
    def needs_shifts(self) -> bool:
        return any(step.needs_shifts for step in self.steps)

    @property
    def resamples(self) -> bool:
        return any(isinstance(step, Resample) for step in self.steps)

    @property
    def spike_threshold(self) -> float | None:
        return next((step.threshold for step in self.steps if isinstance(step, Despike)), None)

    @property
    def steps_on_grid(self) -> list[Step]:
        """The steps that are left once spectra are on the grid."""
        return self._ordered()[len(self._leading_selections()) :]

    def grid_from(self, axis: Floats) -> Floats:
        """`axis` after resampling, and the crops and exclusions that come before any other step."""
        for step in (
            *(step for step in self.steps if isinstance(step, Resample)),
            *self._leading_selections(),
        ):
            axis = step.output_axis(axis)
        return axis

    def fit(self, spectra: Spectra, grid_cm1: ArrayLike | None = None) -> Pipeline:
        """Learn what the steps need from `spectra`. The grid defaults to their own points."""
        return Pipeline.learn(self, spectra.shift_cm1 if grid_cm1 is None else grid_cm1, spectra)

    def _ordered(self) -> list[Step]:
        return [step for step in self.steps if not isinstance(step, Despike | Resample)]

    def _leading_selections(self) -> list[Step]:
        return list(takewhile(lambda step: isinstance(step, AxisStep), self._ordered()))
