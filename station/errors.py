"""Why the station turns a request down."""

from ramanlive.errors import RamanliveError


class NotFound(RamanliveError):
    """No record has that id."""


class NotReady(RamanliveError):
    """The request is sound, but the bench is in no state to carry it out."""


class Busy(RamanliveError):
    """A queue is full: the same request may succeed later."""


class StoreError(RamanliveError):
    """The record cannot be opened or written."""
