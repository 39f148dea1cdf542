"""One optical model of a bench, and wire-level devices on top of it."""

from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.cells import CLASSES
from ramanlive.simulators.spectrograph import LASER_NM

__all__ = ["CLASSES", "LASER_NM", "SimulatedBench"]
