"""Errors that a user can act on. Each message is one line: the cause, then the way out."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import ValidationError


class RamanliveError(Exception):
    """Base of every error that ramanlive raises on purpose."""


class InputError(RamanliveError, ValueError):
    """A file, setting or request is wrong."""


class CalibrationError(InputError):
    """A measurement of a standard does not give a trustworthy calibration."""


class DeviceError(RamanliveError):
    """A device failed, refused a command or did not answer in time."""


class Cancelled(RamanliveError):
    """A wait on a device ended because the caller asked it to."""


def describe_invalid(error: ValidationError) -> str:
    """One line that names each wrong field."""
    return describe_faults(error.errors(include_url=False, include_input=False))


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's findings, without echoing the input."""
    return (
        "; ".join(
            f"{'.'.join(str(part)[:80] for part in fault['loc'])}: {fault['msg']}".removeprefix(": ")
            for fault in faults[:5]
        )
        .replace("Value error, ", "")
        .replace("Extra inputs are not permitted", "unknown field")
    )


class naming:  # A class, as it is entered several times for each of thousands of files.
    """Put what is being read, such as a file's name or a line's number, before any complaint about it."""

    def __init__(self, subject: object) -> None:
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ValidationError):
            raise InputError(f"{self._subject}: {describe_invalid(error)}") from None
        if isinstance(error, InputError | OSError):
            raise InputError(f"{self._subject}: {getattr(error, 'strerror', None) or error}") from error
