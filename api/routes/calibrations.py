"""Measure standards, and keep the history of the results."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ramanlive.api.context import Id, Limit, OperatorName, OptionalId, TheStation
from ramanlive.api.routes.scans import QUEUED, Queue
from ramanlive.api.uploads import FILE_BODY, UploadedSpectra
from ramanlive.processing.calibration import CERTIFICATES, STANDARDS
from ramanlive.processing.calibration.transfer import MAX_PAIRS
from ramanlive.station import requests
from ramanlive.station.errors import NotFound
from ramanlive.station.measurement import as_spectra
from ramanlive.station.replies import Items
from ramanlive.station.replies.bench import Status
from ramanlive.station.replies.calibrations import (
    CalibrationEntry,
    CalibrationKind,
    Glass,
    ReferenceSpectrum,
    Standards,
)
from ramanlive.station.transfers import add_transfer

router = APIRouter(prefix="/v1", tags=["calibration"])

RecordId = Annotated[int, Field(ge=1, lt=2**53)]


@router.get("/standards")
async def list_standards() -> Standards:
    """Shift standards, and the certified glasses for intensity."""
    glasses = [Glass(name=name, laser_nm=glass.laser_nm) for name, glass in CERTIFICATES.items()]
    return Standards(items=list(STANDARDS), glasses=glasses)


@router.post("/calibrations", **QUEUED)
def calibrate(body: requests.CalibrationRequest, queue: Queue) -> Response:
    """Measure a standard and fit the axis. The scan ends with a `calibration_id`.

    If it fails, the last good calibration stays in force.
    """
    return queue(body)


@router.post("/drift-checks", **QUEUED)
def check_drift(body: requests.DriftRequest, queue: Queue) -> Response:
    """Measure a standard on the present calibration. After a failure, spectra are refused."""
    return queue(body)


@router.post("/intensity-calibration", **QUEUED)
def calibrate_intensity(body: requests.IntensityRequest, queue: Queue) -> Response:
    """Measure a certified glass. Models trained without this correction will no longer fit the bench."""
    return queue(body)


@router.delete("/intensity-calibration")
def drop_intensity_calibration(station: TheStation, operator: OperatorName) -> Status:
    """Go back to uncorrected intensities."""
    station.calibrations.choose(CalibrationKind.INTENSITY, station.instrument, None, operator)
    return station.status()


@router.post("/transfer", status_code=201, openapi_extra=FILE_BODY)
def make_transfer(
    target: UploadedSpectra,
    station: TheStation,
    operator: OperatorName,
    scan_id: Annotated[
        list[RecordId] | None, Query(max_length=MAX_PAIRS, description="One for each.")
    ] = None,
    accept: bool = True,
) -> CalibrationEntry:
    """The body is a file of the scans' samples, from the instrument that the active model was trained on.

    They pair by sample id where the file has all of them, or else in order. Held-out pairs check the result.
    No other model gets the transfer, unless it is accepted again while that one is active.
    """
    calibrations = station.calibrations
    transfer_id = add_transfer(
        station.archive, calibrations, station.spectrometer, scan_id or [], target, operator
    )
    if accept:
        calibrations.accept(transfer_id, operator)
    return get_calibration(transfer_id, station)


@router.delete("/transfer")
def drop_transfer(station: TheStation, operator: OperatorName) -> Status:
    """Give the active model this instrument's own spectra again."""
    station.calibrations.choose(CalibrationKind.TRANSFER, station.spectrometer, None, operator)
    return station.status()


@router.post("/lamps", **QUEUED)
def measure_lamp(body: requests.LampRequest, queue: Queue) -> Response:
    """Measure a neon lamp with the laser off, for a calibration's `lamp_scan_id`."""
    return queue(body)


@router.post("/blanks", **QUEUED)
def measure_blank(body: requests.BlankRequest, queue: Queue) -> Response:
    """Measure the bare substrate, for a training's `blank_scan_id`."""
    return queue(body)


@router.get("/references/{scan_id}")
def get_reference(scan_id: Id, station: TheStation) -> ReferenceSpectrum:
    """What a lamp or blank scan measured, also if it failed its check."""
    if (measurement_id := station.scans.describe(scan_id).get("measurement_id")) is None:
        raise NotFound(f"scan {scan_id} measured no lamp or blank")
    spectra = as_spectra([station.archive.measurement(measurement_id)])
    return ReferenceSpectrum(
        axis=spectra.axis.tolist(), axis_unit=spectra.axis_unit, counts=spectra.intensity[0].tolist()
    )


@router.get("/calibrations")
def list_calibrations(
    station: TheStation, limit: Limit = 200, before: OptionalId = None
) -> Items[CalibrationEntry]:
    """Calibrations and drift checks, failed ones too, newest first."""
    entries = station.calibrations.describe_all(limit, before)
    return Items(items=[station.fit.with_effect(entry, station.models.active) for entry in entries])


@router.get("/calibrations/{calibration_id}")
def get_calibration(calibration_id: Id, station: TheStation) -> CalibrationEntry:
    """`result` is the calibration file."""
    return station.fit.with_effect(station.calibrations.describe(calibration_id), station.models.active)


@router.post("/calibrations/{calibration_id}/accept")
def accept_calibration(calibration_id: Id, station: TheStation, operator: OperatorName) -> CalibrationEntry:
    station.calibrations.accept(calibration_id, operator)
    return station.calibrations.describe(calibration_id)
