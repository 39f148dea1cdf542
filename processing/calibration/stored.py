"""What every calibration file shares."""

from typing import Any

from pydantic import model_validator

from ramanlive.frozen import Frozen

FORMAT_VERSION = 1


class CalibrationFile(Frozen):
    format_version: int = FORMAT_VERSION

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, fields: Any) -> Any:
        """Runs first, because a newer file's other fields would give misleading errors."""
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade ramanlive"
            )
        return fields
