"""Make a transfer from scans of this bench and a file of the same samples from another instrument."""

from collections.abc import Sequence

import numpy as np

from ramanlive.errors import CalibrationError, InputError
from ramanlive.formats import merge
from ramanlive.processing.calibration import fit_transfer
from ramanlive.specimens import id_key
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import as_spectra, batches
from ramanlive.station.replies.calibrations import CalibrationKind
from ramanlive.station.store.calibrations import Calibrations
from ramanlive.station.store.diagnoses import measurements_of
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import scan_row

MAX_SPECTRA_PER_SCAN = 2000


def add_transfer(
    archive: Archive,
    calibrations: Calibrations,
    spectrometer: str,
    scan_ids: Sequence[int],
    target: Spectra,
    operator: str,
) -> int:
    """Keep it like a calibration, also if it fails its check on held-out pairs, which then raises."""
    if not scan_ids:
        raise InputError("choose the scans of the samples that the file holds")
    scans = [_spectra_of(archive, scan_id, spectrometer) for scan_id in scan_ids]
    samples = [scan_row(archive.reader, scan_id)["placed_sample"] or "" for scan_id in scan_ids]
    document = error = None
    try:
        document = fit_transfer(*_pair(scans, samples, target)).model_dump_json()
    except CalibrationError as refusal:
        error = str(refusal)
    transfer_id = calibrations.add(
        operator, kind=CalibrationKind.TRANSFER, instrument=spectrometer, document=document, error=error
    )
    if error:
        raise CalibrationError(error)
    return transfer_id


def _spectra_of(archive: Archive, scan_id: int, spectrometer: str) -> Spectra:
    if len(ids := measurements_of(archive.reader, scan_id)) > MAX_SPECTRA_PER_SCAN:
        raise InputError(f"scan {scan_id} has over {MAX_SPECTRA_PER_SCAN} spectra: scan each sample briefly")
    measurements = [each for chunk in archive.measurements(ids) for each in chunk]
    if not measurements or any(each.setup.spectrometer != spectrometer for each in measurements):
        raise InputError(f"scan {scan_id} has no spectra from this bench")
    for refusal in filter(None, (each.refusal for each in measurements)):
        raise InputError(f"scan {scan_id} cannot be used. {refusal.message}")
    return merge([as_spectra(batch) for batch in batches(measurements)])


def _pair(scans: list[Spectra], samples: list[str], target: Spectra) -> tuple[Spectra, Spectra]:
    """By sample id where the file has them all. Else in order: a row for each scan, or for each spectrum."""
    for column in ("sample", "specimen", "label"):
        keys = np.array([id_key(str(name)) for name in target.columns.get(column, ())])
        if all(id_key(sample) in keys for sample in samples):
            target = merge([_mean(target[keys == id_key(sample)]) for sample in samples])
            break
    return merge(scans if sum(map(len, scans)) == len(target) else list(map(_mean, scans))), target


def _mean(spectra: Spectra) -> Spectra:
    saturated = None if spectra.saturated is None else spectra.saturated.any(axis=0)
    return spectra.replace(intensity=spectra.intensity.mean(axis=0), saturated=saturated, columns={})
