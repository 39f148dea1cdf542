"""What the microscope works out from pictures and positions. Nothing here sees a device.

SciPy and scikit-image are named in full, so that each part loads on first use and not at the service's start.
"""
