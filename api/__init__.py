"""HTTP routes, the event stream, the bench page and the Python client."""
