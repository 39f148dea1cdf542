"""Model kinds: each fits on features and predicts from plain arrays."""
