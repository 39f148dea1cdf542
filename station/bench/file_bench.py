"""The bench behind the watched folder or the replayed file."""

from dataclasses import dataclass

from ramanlive.processing.calibration import Calibration
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import FILES, Measurement, Row, already_measured
from ramanlive.station.store.measurements import Archive


@dataclass(frozen=True)
class FileBench:
    archive: Archive
    laser_nm: float | None
    calibration: Row[Calibration] | None

    def measurements(self, spectra: Spectra, source: str, **details: object) -> list[Measurement]:
        if spectra.laser_nm is None and self.laser_nm:
            spectra = spectra.replace(laser_nm=self.laser_nm)
        transfers = self.archive.transfers(FILES)
        return already_measured(spectra, source, wavenumber=self.calibration, transfers=transfers, **details)
