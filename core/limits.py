"""Size limits that more than one layer enforces."""

MAX_POINTS = 65_536
MAX_MODEL_BYTES = 256 * 2**20
