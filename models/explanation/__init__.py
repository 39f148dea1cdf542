"""What lies behind a diagnosis."""
