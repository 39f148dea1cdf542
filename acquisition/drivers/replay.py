"""`replay:FILE`: a file's spectra in order, one per diagnosis."""

from pathlib import Path

from ramanlive.acquisition.interfaces import DeviceInfo
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError, InputError
from ramanlive.formats import read
from ramanlive.spectra import Spectra


class Replay:
    """Reconnecting keeps the place in the file, so no spectrum is handed out twice."""

    def __init__(self, path: Path, laser_nm: float | None = None) -> None:
        self._path = path
        self._laser_nm = laser_nm
        self._spectra: Spectra | None = None
        self._position = 0

    def connect(self) -> DeviceInfo:
        return DeviceInfo(model="Replay", serial=self._path.name, simulated=self._load().simulated)

    def upcoming(self) -> Spectra | None:
        spectra, position = self._load(), self._position
        return spectra[position] if position < len(spectra) else None

    def next_spectrum(self) -> Spectra:
        spectra = self._load()
        if self._position == len(spectra):
            raise DeviceError(
                f"replay:{self._path} has handed out all its {len(spectra)} spectra: restart to play it again"
            )
        self._position += 1
        return spectra[self._position - 1]

    def close(self) -> None:
        pass

    def _load(self) -> Spectra:
        if self._spectra is None:
            try:
                self._spectra = read(self._path, laser_nm=self._laser_nm)
            except (InputError, OSError) as error:
                raise DeviceError(f"cannot replay {self._path}: {error}") from error
        return self._spectra


def from_url(url: DeviceUrl) -> Replay:
    url.expect("cells.csv", "laser_nm")
    path = Path(url.address).expanduser()
    if not path.is_file():
        raise InputError(f"cannot replay {path}: there is no such file")
    return Replay(path, url.number("laser_nm", 100, 3000))
