"""What can be asked of the bench. Unknown fields are errors, so a misspelling never becomes a default."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints, model_validator

from ramanlive.station import limits
from ramanlive.station.replies.scans import ScanKind
from ramanlive.station.settings import Coordinate, Positive

Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=limits.MAX_NAME_CHARS, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
Fields = Annotated[dict[Name, Name], Field(max_length=limits.MAX_FIELDS)]
RecordId = Annotated[int, Field(ge=1, lt=2**53, strict=True)]
Count = Annotated[int, Field(ge=1, le=limits.MAX_SPECTRA_PER_SCAN, strict=True)]
Frames = Annotated[int, Field(ge=1, le=limits.MAX_ACCUMULATIONS, strict=True)]
Exposure = Annotated[Positive, Field(le=limits.MAX_EXPOSURE_S)]
Position = tuple[Coordinate, Coordinate]

UNTIL_SURE_SPECTRA = 30


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class BenchRequest(Request):
    """One that waits for its turn in the queue of scans."""

    kind: ClassVar[ScanKind]

    @property
    def total(self) -> int | None:
        """How many spectra it diagnoses at most."""
        return None


class Acquisition(BenchRequest):
    """How each spectrum is measured."""

    exposure_s: Exposure | Literal["auto"] = 0.1
    accumulations: Frames = Field(2, description="Frames per spectrum. Two or more expose cosmic rays.")
    target_fill: Annotated[Positive, Field(le=0.9)] = Field(
        0.6, description='With exposure "auto": the share of full scale for the brightest pixels.'
    )
    max_exposure_s: Exposure = Field(10, description='With exposure "auto": the longest to choose.')
    target_snr: Positive | None = Field(None, description="Add frames until the tallest band reaches it.")
    max_accumulations: Frames = Field(100, description="With target_snr: the most frames to take.")


class Grid(Request):
    """A raster that starts at (x_um, y_um)."""

    x_um: Coordinate = 0
    y_um: Coordinate = 0
    step_um: Positive
    columns: Count
    rows: Count

    def position(self, column: int, row: int) -> Position:
        return self.x_um + column * self.step_um, self.y_um + row * self.step_um

    def raster(self, stride: int = 1) -> Iterator[tuple[int, int]]:
        """Every `stride`th column and row. It snakes, which halves the travel."""
        for turn, row in enumerate(range(0, self.rows, stride)):
            for column in range(0, self.columns, stride)[:: -1 if turn % 2 else 1]:
                yield column, row

    def coarse_to_fine(self) -> Iterator[tuple[int, int]]:
        """Rasters that halve their stride, so that the points visited so far lie all over the grid."""
        yield 0, 0
        for level in reversed(range(max(self.columns, self.rows).bit_length())):
            stride = 2**level
            yield from ((column, row) for column, row in self.raster(stride) if (column | row) & stride)


class ScanRequest(Acquisition):
    kind = ScanKind.SCAN

    sample: Name
    patient: Name | None = Field(None, description="Specimens of different patients may share a sample id.")
    fields: Fields | None = Field(None, description='Text that comes back with results, as {"order": "17"}.')
    count: Count = Field(1, description="Diagnoses, at each position.")
    points: list[Position] | None = Field(
        None,
        min_length=1,
        max_length=limits.MAX_LISTED_POINTS,
        description="Stage positions, as [x, y] in µm.",
    )
    grid: Grid | None = None
    until_sure: StrictBool = Field(
        False,
        description="End once more spectra would not change the verdict. "
        f"At one place, `count` is then the most to measure: {UNTIL_SURE_SPECTRA} by default.",
    )

    @model_validator(mode="before")
    @classmethod
    def _default_count(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("until_sure"):
            places = any(fields.get(name) for name in ("points", "grid", "cells"))
            return {"count": 1 if places else UNTIL_SURE_SPECTRA} | fields
        return fields

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.points and self.grid:
            raise ValueError("give points or a grid, not both")
        if self.total > limits.MAX_SPECTRA_PER_SCAN:
            raise ValueError(
                f"{self.total} spectra are more than the {limits.MAX_SPECTRA_PER_SCAN} of one scan"
            )
        return self

    @property
    def total(self) -> int:
        return self.count * (self.grid.columns * self.grid.rows if self.grid else len(self.points or [0]))

    def extremes(self) -> list[Position]:
        """Positions that enclose every other."""
        if self.grid:
            return [self.grid.position(0, 0), self.grid.position(self.grid.columns - 1, self.grid.rows - 1)]
        return self.points or []

    def positions(self) -> Iterator[Position | None]:
        """None stands for wherever the stage is."""
        if self.grid is None:
            yield from self.points if self.points else (None,)
            return
        for column, row in self.grid.coarse_to_fine() if self.until_sure else self.grid.raster():
            yield self.grid.position(column, row)


class StandardRequest(Acquisition):
    """Standards differ a hundredfold in brightness, so their exposure is automatic by default."""

    exposure_s: Exposure | Literal["auto"] = "auto"
    accumulations: Frames = 4


class CalibrationRequest(StandardRequest):
    kind = ScanKind.CALIBRATION

    standard: Name
    lamp_scan_id: RecordId | None = Field(None, description="A neon lamp scan to fit the dispersion on.")
    accept: StrictBool = Field(True, description="False leaves it unused until it is accepted.")


class DriftRequest(StandardRequest):
    kind = ScanKind.DRIFT
    accept: ClassVar[bool] = False

    standard: Name


class IntensityRequest(StandardRequest):
    kind = ScanKind.INTENSITY

    standard: Name = Field(description='A certified glass, such as "SRM 2241".')
    accept: StrictBool = True


class LampRequest(StandardRequest):
    kind = ScanKind.LAMP


class BlankRequest(StandardRequest):
    kind = ScanKind.BLANK

    sample: Name = Field("glass", description="The bare substrate under the objective.")


class ControlRequest(StandardRequest):
    kind = ScanKind.CONTROL

    control: Name = Field(description="Names the control sample and its chart. A new lot needs a new name.")


class LiveRequest(BenchRequest):
    kind = ScanKind.LIVE

    exposure_s: Exposure = 0.1
