"""A spectrometer whose own software runs each measurement, such as Renishaw's WiRE."""

import threading
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import cast

from ramanlive.acquisition.interfaces import Frame, TemplateSpectrometer
from ramanlive.station.bench.detector import Detector
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, Setup
from ramanlive.station.requests import Acquisition


class TemplateDetector(Detector):
    """The template decides exposure, accumulations and power, and the software takes its own dark."""

    def choose_exposure(self, request: Acquisition, cancel: threading.Event, *, lit: bool = True) -> float:
        return 1.0

    def frame(self, exposure_s: float, cancel: threading.Event, *, lit: bool = True) -> Frame:
        raise NotReady(
            "this spectrometer gives whole measurements only: focus and bleach in its own software"
        )

    def measure(
        self, setup: Setup, request: Acquisition, exposure_s: float, cancel: threading.Event, **_: bool
    ) -> Measurement:
        started = time.monotonic()
        with self.link.watching():
            spectra = cast(TemplateSpectrometer, self._spectrometer).measure(cancel)
        laser_nm, exposures_s = spectra.laser_nm or setup.laser_nm, spectra.columns.get("exposure_s")
        return Measurement(
            setup=replace(setup, axis=spectra.axis, axis_unit=spectra.axis_unit, laser_nm=laser_nm),
            frames=spectra.intensity,
            saturated=None if spectra.saturated is None else spectra.saturated[0],
            details={
                "measured_at": datetime.now(UTC).isoformat(),
                "elapsed_s": time.monotonic() - started,
                "exposure_s": None if exposures_s is None else float(exposures_s[0]),
            },
        )
