"""The station's models, and their training."""
