"""Limits that more than one layer enforces."""

MAX_POINTS = 65_536
SAME_LASER_NM = 3.0  # Lasers of one nominal line differ by up to this.
MAX_MODEL_BYTES = 256 * 2**20
