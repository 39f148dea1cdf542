"""The gate: refuse spectra that are unlike the training set."""
