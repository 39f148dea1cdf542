"""The model's HTML report."""
