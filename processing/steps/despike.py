"""Cosmic rays in a single frame."""

from typing import Literal

from pydantic import Field

from ramanlive.processing.steps.base import Step


class Despike(Step):
    """Repair cosmic rays of up to four pixels. It runs first, on the detector's own points.

    Parameters
    ----------
    threshold
        The least height of a spike, in standard deviations of the noise around it. Lower repairs weaker rays,
        and now and then plain noise.
    """

    name: Literal["despike"] = "despike"
    threshold: float = Field(7.0, ge=4)
