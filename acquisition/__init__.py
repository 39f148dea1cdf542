"""Device interfaces, transports and drivers."""

from ramanlive.acquisition.urls import DeviceUrl, open_laser, open_spectrometer, open_stage

__all__ = ["DeviceUrl", "open_laser", "open_spectrometer", "open_stage"]
