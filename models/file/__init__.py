"""The model file: JSON and plain arrays in a zip."""
