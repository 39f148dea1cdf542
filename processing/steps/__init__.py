"""Preprocessing steps: frozen settings in physical units."""

from typing import Annotated, get_args

from pydantic import Field

from ramanlive.processing.steps.base import Step
from ramanlive.processing.steps.baseline import Airpls, Arpls, Asls
from ramanlive.processing.steps.denoise import Savgol
from ramanlive.processing.steps.despike import Despike
from ramanlive.processing.steps.normalise import Vector

_Steps = Despike | Savgol | Asls | Arpls | Airpls | Vector
AnyStep = Annotated[_Steps, Field(discriminator="name")]
STEPS: dict[str, type[Step]] = {step.model_fields["name"].default: step for step in get_args(_Steps)}

__all__ = ["STEPS", "Airpls", "AnyStep", "Arpls", "Asls", "Despike", "Savgol", "Step", "Vector"]
