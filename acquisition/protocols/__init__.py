"""Wire protocols that drivers share."""
