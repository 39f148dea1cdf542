"""The devices of a running station, and the laser's safety."""
