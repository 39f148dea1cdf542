"""The microscope, its pictures, regions and trays."""

from pydantic import Field

from ramanlive.station.replies import Reply, Signed
from ramanlive.station.replies.scans import Scan

Pair = tuple[float, float]


class CameraAlignment(Reply):
    um_per_px: tuple[Pair, Pair] = Field(
        description="A pixel lies at the picture's position plus this matrix times (pixel - spot_px)."
    )
    spot_px: Pair = Field(description="The laser's spot, as column and row.")
    size_px: tuple[int, int]
    backlash_um: float
    pixel_um: float
    rotation_deg: float


class MicroscopeView(Reply):
    position_um: Pair | None
    z_um: float | None
    alignment: CameraAlignment | None


class LivePicture(MicroscopeView):
    """The position is the one at which the picture was taken."""

    number: int
    size_px: tuple[int, int] | None
    jpeg: str | None = Field(description="In base64, and at most 1,280 pixels wide. Null if it is not new.")


class StoredPicture(MicroscopeView):
    id: int
    at: str
    size_px: tuple[int, int]
    cells_um: list[Pair] = Field([], description="The cells found in it.")
    skipped_um: list[Pair] = Field([], description="Nuclei passed over: in clumps, odd, or at the edge.")


class Region(Signed):
    id: int
    label: str | None
    corners_um: list[Pair]


class Regions(Reply):
    items: list[Region]
    spectra: dict[str, int] = Field(description="How many measured spectra the regions give each class.")


class Tray(Reply):
    id: int
    finished: bool
    items: list[Scan] = Field(description="A scan for each slide, in the order of the worklist.")
