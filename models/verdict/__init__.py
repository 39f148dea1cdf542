"""From the diagnoses of a specimen to its verdict."""
