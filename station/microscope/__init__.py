"""The camera, stage and focus drive, and the scans that use them."""
