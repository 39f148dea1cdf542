"""What can be asked of the bench. Unknown fields are errors, so a misspelling never becomes a default."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints, model_validator

from ramanlive.processing.imaging.adaptive import lattice, usual_budget
from ramanlive.processing.imaging.nuclei import Polarity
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
    adaptive: StrictBool | None = Field(None, description="Measure some of the points, and infer the others.")
    lesion_um: Positive | None = Field(None, description="With adaptive: the smallest lesion not to miss.")
    max_points: Count | None = Field(None, description="With adaptive: by default a tenth of a large map.")

    @model_validator(mode="after")
    def _check_adaptive(self) -> Self:
        if not self.adaptive:
            if self.lesion_um or self.max_points:
                raise ValueError('lesion_um and max_points need "adaptive": true')
        elif self.columns * self.rows > limits.MAX_ADAPTIVE_POINTS:
            raise ValueError(f"an adaptive map has up to {limits.MAX_ADAPTIVE_POINTS} points")
        elif self.lesion_um and self.lesion_um < 1.42 * self.step_um:
            raise ValueError(f"a lesion of {self.lesion_um:g} µm fits between the points: shorten the step")
        elif self.max_points and self.max_points < len(self.lattice):
            raise ValueError(f"this map needs {len(self.lattice)} points, and max_points allows fewer")
        return self

    @cached_property
    def lattice(self) -> list[int]:
        """The points that an adaptive map begins with."""
        budget = self.max_points or usual_budget(self.columns * self.rows)
        return lattice(self.columns, self.rows, budget, self.lesion_um and self.lesion_um / self.step_um)

    @property
    def planned(self) -> int:
        points = self.columns * self.rows
        if not self.adaptive:
            return points
        # A lattice made finer for a small lesion must leave points for the borders.
        least = len(self.lattice) * (2 if self.lesion_um else 1)
        return min(self.max_points or max(usual_budget(points), least), points)

    def index(self, x_um: float, y_um: float) -> int:
        """Points count along rows, from 0."""
        column, row = round((x_um - self.x_um) / self.step_um), round((y_um - self.y_um) / self.step_um)
        return row * self.columns + column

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


class Cells(Request):
    """Find cells with the camera, and measure each once."""

    count: Count = Field(50, description="The most cells to measure.")
    diameter_um: Positive = Field(9, description="Of a typical nucleus.")
    rarest_share: Annotated[Positive, Field(le=0.5)] | None = Field(
        None,
        description="With until_sure, also end on a mild verdict: once worse cells, "
        "if they made up this share, would have shown 19 times in 20.",
    )
    nuclei: Polarity = Field("auto", description="Whether they are brighter or darker than the slide.")
    centre_um: Position | None = Field(
        None, description="Where the search begins. By default, where the stage is."
    )
    width_um: Annotated[Positive, Field(le=limits.MAX_SEARCH_UM)] = Field(
        3000, description="Of the square to search."
    )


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
    cells: Cells | None = None
    autofocus: StrictBool | None = Field(None, description="By default, on for cells and off for the rest.")
    z_um: Coordinate | None = Field(None, description="Move the focus drive here first.")
    pictures: StrictBool | None = Field(
        None, description="By default, cells and maps keep the camera's pictures."
    )
    bleach_s: Exposure | None = Field(
        None, description="Light each place this long first, to fade fluorescence."
    )
    until_sure: StrictBool | None = Field(
        None,
        description="End once more spectra would not change the verdict. "
        f"At one place, `count` is then the most to measure: {UNTIL_SURE_SPECTRA} by default.",
    )

    @model_validator(mode="before")
    @classmethod
    def _default_count(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("until_sure"):
            places = any(fields.get(name) is not None for name in ("points", "grid", "cells"))
            return {"count": 1 if places else UNTIL_SURE_SPECTRA} | fields
        return fields

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.points and self.grid:
            raise ValueError("give points or a grid, not both")
        if self.cells and (self.points or self.grid):
            raise ValueError("give only one of cells, points and grid")
        if self.cells and self.cells.rarest_share and not self.until_sure:
            raise ValueError('rarest_share needs "until_sure": true')
        if self.count > 1 and (self.cells or (self.grid and self.grid.adaptive)):
            raise ValueError("cells and adaptive maps take one spectrum at each place: leave count out")
        if self.total > limits.MAX_SPECTRA_PER_SCAN:
            raise ValueError(
                f"{self.total} spectra are more than the {limits.MAX_SPECTRA_PER_SCAN} of one scan"
            )
        return self

    @property
    def total(self) -> int:
        if self.cells:
            return self.cells.count
        return self.count * (self.grid.planned if self.grid else len(self.points or [0]))

    @property
    def uses_microscope(self) -> bool:
        return bool(self.extremes() or self.cells or self.autofocus or self.pictures or self.z_um is not None)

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


class FocusRequest(BenchRequest):
    kind = ScanKind.FOCUS

    by: Literal["picture", "spectrum"] | None = Field(
        None, description="By default, by picture if there is a camera."
    )
    exposure_s: Exposure = Field(0.1, description="Of each spectrum.")


class AlignmentRequest(BenchRequest):
    kind = ScanKind.ALIGNMENT

    spot_px: Position | None = Field(
        None, description="The laser's column and row, if the camera cannot see it."
    )


class Move(Request):
    """An axis that is left out stays where it is."""

    x_um: Coordinate | None = None
    y_um: Coordinate | None = None
    z_um: Coordinate | None = None
    relative: StrictBool = False

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if self.x_um is None and self.y_um is None and self.z_um is None:
            raise ValueError("give x_um, y_um or z_um")
        return self
