"""A whole micro-spectrometer: one sample under one objective, seen by its devices."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.simulators.cells import CLASSES
from ramanlive.simulators.clock import Clock
from ramanlive.simulators.devices import SimulatedLaser, SimulatedSpectrometer, SimulatedStage
from ramanlive.simulators.illumination import Focus
from ramanlive.simulators.materials import REFERENCES
from ramanlive.simulators.microscope import SimulatedCamera, SimulatedFocusDrive, SimulatedShutter
from ramanlive.simulators.slides import MIXED_SLIDE, MixedSlide, Slide, Smear, Uniform
from ramanlive.simulators.specimens import (
    SCATTERED,
    TISSUE_SECTION,
    TRAY,
    LoadedTray,
    Scattered,
    TissueSection,
)
from ramanlive.simulators.spectrograph import Spectrograph

_PATIENTS_SLIDES = (*CLASSES, *SCATTERED, TISSUE_SECTION, TRAY)
CHOICES = (*CLASSES, MIXED_SLIDE, *SCATTERED, TISSUE_SECTION, TRAY, "glass", *REFERENCES)

_INSTRUMENT, _CELLS, _NUMBERED_PATIENTS, _NEW_PATIENTS, _CAMERA = range(5)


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
        self.laser = SimulatedLaser(self.clock, self.focus, f"SIM-L{seed}")
        self.stage = SimulatedStage(self.clock, self.focus, f"SIM-X{seed}")
        camera_rng = np.random.default_rng([seed, _CAMERA])
        self.camera = SimulatedCamera(self.clock, self.focus, camera_rng, f"SIM-C{seed}")
        self.focus_drive = SimulatedFocusDrive(self.clock, self.focus, f"SIM-Z{seed}")
        self.shutter = SimulatedShutter(self.clock, self.focus, f"SIM-B{seed}")
        self.truth = Truth(self)

    def place(self, name: str, patient: int | None = None) -> None:
        """Put one of `choices` under the objective. Without `patient`, a specimen is a new one's."""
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
        if name not in _PATIENTS_SLIDES:
            return Uniform(name)
        rng = self._new_patient_rng
        if patient is not None:
            rng = np.random.default_rng(
                [self.seed, _NUMBERED_PATIENTS, _PATIENTS_SLIDES.index(name), patient]
            )
        if name in SCATTERED:
            return Scattered(CLASSES[SCATTERED.index(name)], rng)
        if name == TISSUE_SECTION:
            return TissueSection(rng, self._cell_rng)
        return LoadedTray(rng) if name == TRAY else Smear(name, rng, self._cell_rng)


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
        return self._bench.focus.beam_mw > 0

    @property
    def under_laser(self) -> str:
        """As `class_at`, for where the slide really is, backlash included."""
        return self.class_at(*self._bench.focus.lit_um())

    @property
    def defocus_um(self) -> float:
        return self._bench.focus.defocus_um()

    @property
    def objective_hit(self) -> bool:
        """Whether the objective was ever driven into a slide."""
        return self._bench.focus.objective_hit

    def class_at(self, x_um: float, y_um: float) -> str:
        """A class, "glass", "clump", "debris" or the name of a standard."""
        with self._bench.focus.lock:
            return self._bench.focus.slide.spot_at(x_um, y_um).name
