"""Calibration and preprocessing: arrays in, arrays out."""
