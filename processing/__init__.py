"""Calibration and preprocessing: arrays in, arrays out."""

from ramanlive.processing._resampling import coarseness, resample, shortfall, unbroken_pieces
from ramanlive.processing.carried_refusals import carried_reasons
from ramanlive.processing.frames import Combined, combine_frames
from ramanlive.processing.pipeline import Pipeline, Processed
from ramanlive.processing.recipe import Recipe

__all__ = [
    "Combined",
    "Pipeline",
    "Processed",
    "Recipe",
    "carried_reasons",
    "coarseness",
    "combine_frames",
    "resample",
    "shortfall",
    "unbroken_pieces",
]
