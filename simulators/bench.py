"""A whole micro-spectrometer: one sample under one objective, seen by three devices."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.simulators.cells import CLASSES
from ramanlive.simulators.clock import Clock
from ramanlive.simulators.devices import SimulatedLaser, SimulatedSpectrometer, SimulatedStage
from ramanlive.simulators.illumination import Focus
from ramanlive.simulators.slides import CHOICES, MIXED_SLIDE, MixedSlide, Slide, Smear, Uniform
from ramanlive.simulators.spectrograph import Spectrograph

_INSTRUMENT, _CELLS, _NUMBERED_PATIENTS, _NEW_PATIENTS = range(4)


class SimulatedBench:
    """Safe to use from several threads. It starts with the laser off, over a healthy smear.

    Parameters
    ----------
    seed
        Fixes the instrument's errors, the patients and the noise.
    time_scale
        Bench seconds per real second. With `math.inf` nothing waits, but the bench's clock still advances.
    """

    choices = CHOICES

    def __init__(self, seed: int = 0, time_scale: float = 1.0) -> None:
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        self.seed = seed
        self.clock = Clock(time_scale)
        self._cell_rng = np.random.default_rng([seed, _CELLS])
        self._new_patient_rng = np.random.default_rng([seed, _NEW_PATIENTS])
        self.placed = CLASSES[0]
        self.focus = Focus(self.clock, self._slide(self.placed, None))
        self.spectrograph = Spectrograph(np.random.default_rng([seed, _INSTRUMENT]))
        self.spectrometer = SimulatedSpectrometer(self.clock, self.focus, self.spectrograph, f"SIM-S{seed}")
        self.laser = SimulatedLaser(self.focus, f"SIM-L{seed}")
        self.stage = SimulatedStage(self.clock, self.focus, f"SIM-X{seed}")
        self.truth = Truth(self)

    def place(self, name: str, patient: int | None = None) -> None:
        """Put one of `choices` under the objective. Without `patient`, a smear comes from a new one."""
        chosen = {choice.casefold(): choice for choice in CHOICES}.get(name.casefold())
        if chosen is None:
            raise InputError(f"the simulated bench has no {name!r}: choose from {', '.join(CHOICES)}")
        if patient is not None and patient < 0:
            raise InputError(f"the patient number must be 0 or more, not {patient}")
        with self.focus.lock:
            self.focus.set_slide(self._slide(chosen, patient))
            self.placed = chosen

    def next_cell(self) -> None:
        """Bring a fresh cell of a smear into the focus. Other samples stay as they are."""
        with self.focus.lock:
            if isinstance(slide := self.focus.slide, Smear):
                slide.next_field()
                self.focus.set_slide(slide)

    def _slide(self, name: str, patient: int | None) -> Slide:
        if name == MIXED_SLIDE:
            return MixedSlide(self._cell_rng)
        if name not in CLASSES:
            return Uniform(name)
        if patient is None:
            return Smear(name, self._new_patient_rng, self._cell_rng)
        patient_rng = np.random.default_rng([self.seed, _NUMBERED_PATIENTS, CLASSES.index(name), patient])
        return Smear(name, patient_rng, self._cell_rng)


class Truth:
    """What no real bench would tell. For tests only."""

    def __init__(self, bench: SimulatedBench) -> None:
        self._bench = bench

    @property
    def shift_cm1(self) -> Floats:
        """The Raman shift that falls on each pixel now."""
        return self._bench.spectrograph.shift_cm1(self._bench.clock.now_s())

    @property
    def emitting(self) -> bool:
        return self._bench.focus.power_mw > 0

    def class_at(self, x_um: float, y_um: float) -> str:
        """A class, "glass" or the name of a standard."""
        with self._bench.focus.lock:
            return self._bench.focus.slide.spot_at(x_um, y_um).name
