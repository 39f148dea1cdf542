"""Errors that a user can act on. Each message is one line: the cause, then the way out."""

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
    return "; ".join(
        f"{'.'.join(map(str, item['loc']))}: {item['msg']}".removeprefix(": ").replace("Value error, ", "")
        for item in error.errors(include_url=False, include_input=False)[:5]
    )
