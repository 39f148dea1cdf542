"""Calibration and preprocessing: arrays in, arrays out."""

from ramanlive.processing._resampling import resample
from ramanlive.processing._rows import dot, project
from ramanlive.processing.frames import Combined, combine_frames
from ramanlive.processing.marks import carried_reasons
from ramanlive.processing.pipeline import Pipeline, Processed
from ramanlive.processing.recipe import Recipe

__all__ = [
    "Combined",
    "Pipeline",
    "Processed",
    "Recipe",
    "carried_reasons",
    "combine_frames",
    "dot",
    "project",
    "resample",
]
