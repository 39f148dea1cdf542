"""Why a spectrum got no class."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Reason:
    """A stable `code` for programs, and a `message` that tells the technician what to do next."""

    code: str
    message: str
