"""Spectra and calibration"""
