"""Device interfaces, transports and drivers."""
