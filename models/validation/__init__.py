"""Score held-out answers, and run blind tests."""
