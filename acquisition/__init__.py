"""Device interfaces, transports and drivers."""

from ramanlive.acquisition.urls import (
    DeviceUrl,
    open_camera,
    open_focus,
    open_laser,
    open_shutter,
    open_spectrometer,
    open_stage,
)

__all__ = [
    "DeviceUrl",
    "open_camera",
    "open_focus",
    "open_laser",
    "open_shutter",
    "open_spectrometer",
    "open_stage",
]
