"""A scan's way from the queue to the record."""
