"""Preprocessing steps: frozen settings in physical units."""

from typing import Annotated, get_args

from pydantic import Field

from ramanlive.processing.steps.axis import Crop, Exclude, Resample
from ramanlive.processing.steps.base import Step
from ramanlive.processing.steps.baseline import Airpls, Arpls, Asls, Modpoly, Pybaselines
from ramanlive.processing.steps.denoise import Gaussian, Pca, Savgol, Wavelet, Whittaker
from ramanlive.processing.steps.despike import Despike
from ramanlive.processing.steps.normalise import Area, Band, Compress, Minmax, Snv, Vector
from ramanlive.processing.steps.reference import Reference
from ramanlive.processing.steps.scatter import Emsc, Msc
from ramanlive.processing.steps.transfer import Pds

_Points = Despike | Resample | Crop | Exclude
_Denoisers = Savgol | Whittaker | Gaussian | Wavelet | Pca
_Backgrounds = Asls | Arpls | Airpls | Modpoly | Pybaselines | Emsc
_Scales = Vector | Area | Band | Minmax | Snv | Compress | Msc | Pds
_Steps = _Points | _Denoisers | _Backgrounds | _Scales
AnyStep = Annotated[_Steps, Field(discriminator="name")]
STEPS: dict[str, type[Step]] = {step.model_fields["name"].default: step for step in get_args(_Steps)}

__all__ = [
    "STEPS",
    "Airpls",
    "AnyStep",
    "Area",
    "Arpls",
    "Asls",
    "Band",
    "Compress",
    "Crop",
    "Despike",
    "Emsc",
    "Exclude",
    "Gaussian",
    "Minmax",
    "Modpoly",
    "Msc",
    "Pca",
    "Pds",
    "Pybaselines",
    "Reference",
    "Resample",
    "Savgol",
    "Snv",
    "Step",
    "Vector",
    "Wavelet",
    "Whittaker",
]
