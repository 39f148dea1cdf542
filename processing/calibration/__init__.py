"""Wavenumber and intensity calibration."""
