"""Watch the model and the bench while they are in use."""
