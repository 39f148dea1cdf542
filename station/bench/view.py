"""What the camera last saw, and where the stage and the focus drive were."""

import threading
from dataclasses import dataclass, field

from ramanlive.arrays import Picture
from ramanlive.processing.imaging.alignment import Alignment
from ramanlive.station.replies import Document
from ramanlive.station.requests import Position


@dataclass(frozen=True, eq=False)
class Snapshot:
    picture: Picture
    position_um: Position | None
    z_um: float | None


@dataclass(eq=False)
class View:
    """Whoever uses the camera, the stage or the focus drive holds `lock`. Anyone may read the rest."""

    alignment: Alignment | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    snapshot: Snapshot | None = None
    snapshots: int = 0
    position_um: Position | None = None
    z_um: float | None = None
    watched_until: float = 0.0
    # Where the last move ended with the backlash taken up.
    settled_um: Position | None = None
    jog_cancel: threading.Event = field(default_factory=threading.Event)

    def describe(self, snapshot: Snapshot | None = None) -> Document:
        """As it is now, or as it was for a snapshot."""
        place = snapshot or self
        alignment = self.alignment and self.alignment.describe()
        return {"position_um": place.position_um, "z_um": place.z_um, "alignment": alignment}

    def stop_jog(self) -> None:
        stopped, self.jog_cancel = self.jog_cancel, threading.Event()
        stopped.set()
