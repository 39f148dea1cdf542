"""Find the certified bands of a standard in its spectrum."""
