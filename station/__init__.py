"""The running bench: scan worker, laser guard, calibration state and store."""
