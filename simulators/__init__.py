"""One optical model of a bench, and wire-level devices on top of it."""
