"""The shape of seabreeze's Spectrometer over a simulated bench: a USB model that holds two old spectra."""

import threading
from collections import deque
from types import SimpleNamespace

import numpy as np


class StandIn:
    model = "USB4000"
    serial_number = "SIM-1"
    max_intensity = 200_000.0
    integration_time_micros_limits = (8000, 3_600_000_000)

    def __init__(self, bench):
        self._bench = bench
        self._exposure_s = 0.1
        self._held = deque([np.zeros(1024)] * 2)
        self.f = SimpleNamespace(
            data_buffer=None,
            thermo_electric=None,
            spectrum_processing=None,
            nonlinearity_coefficients=None,
            spectrometer=SimpleNamespace(get_electric_dark_pixel_indices=list),
        )

    def wavelengths(self):
        return self._bench.spectrograph.makers_axis_nm

    def trigger_mode(self, mode):
        assert mode == 0

    def integration_time_micros(self, micros):
        self._exposure_s = micros / 1e6

    def intensities(self):
        self._held.append(self._bench.spectrometer.expose(self._exposure_s, threading.Event()).counts)
        return self._held.popleft()

    def close(self):
        pass
