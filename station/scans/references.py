"""Turn a measured standard, lamp or blank into a record."""

from typing import Any

from ramanlive.errors import CalibrationError, InputError
from ramanlive.processing.calibration import (
    calibrate,
    calibrate_intensity,
    check_drift,
    find_certificate,
    find_standard,
)
from ramanlive.spectra import Spectra
from ramanlive.station.bench.bench import Bench
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, as_spectra
from ramanlive.station.requests import (
    BlankRequest,
    CalibrationRequest,
    DriftRequest,
    IntensityRequest,
    StandardRequest,
)
from ramanlive.station.scans.queue import Scan
from ramanlive.station.store.calibrations import Calibrations
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive, save_measurement

_KINDS = {CalibrationRequest: "wavenumber", DriftRequest: "drift", IntensityRequest: "intensity"}


class References:
    def __init__(self, bench: Bench, store: Store, archive: Archive, calibrations: Calibrations) -> None:
        self._bench = bench
        self._store = store
        self._archive = archive
        self._calibrations = calibrations

    def admit(self, request: StandardRequest) -> None:
        """Find what is wrong before the laser comes on."""
        if isinstance(request, CalibrationRequest | DriftRequest):
            find_standard(request.standard)
        if isinstance(request, IntensityRequest):
            find_certificate(request.standard)
        if isinstance(request, CalibrationRequest) and request.lamp_scan_id:
            self._archive.reference(request.lamp_scan_id, "lamp")
        state, objection = self._calibrations.standing(self._bench.in_force())
        if isinstance(request, DriftRequest) and state == "missing":
            raise NotReady("there is no calibration to check: calibrate first")
        if isinstance(request, IntensityRequest | BlankRequest) and objection:
            raise NotReady(f"the wavenumber calibration is {state}: calibrate first")

    def record(self, scan: Scan, request: StandardRequest, measurement: Measurement) -> None:
        in_force = self._bench.in_force()
        if isinstance(request, IntensityRequest | BlankRequest | DriftRequest):
            measurement.wavenumber = in_force.wavenumber
        if isinstance(request, BlankRequest):
            measurement.intensity = in_force.intensity
        if isinstance(request, CalibrationRequest | DriftRequest | IntensityRequest):
            self._calibrate(scan, request, measurement)
        elif (
            isinstance(request, BlankRequest)
            and measurement.saturated is not None
            and measurement.saturated.any()
        ):
            raise InputError("the blank is saturated: shorten the exposure")
        else:
            with self._store.transaction(scan.operator) as writer:
                scan.result = {"measurement_id": save_measurement(writer, measurement)}

    def _calibrate(
        self,
        scan: Scan,
        request: CalibrationRequest | DriftRequest | IntensityRequest,
        measurement: Measurement,
    ) -> None:
        document = error = None
        try:
            result = self._fit(request, measurement)
            document = result.model_dump_json()
            if isinstance(request, DriftRequest) and not result.passed:
                error = f"the axis has drifted: bands are {result.error_cm1:.1f} cm⁻¹ off. Calibrate again"
        except InputError as refusal:
            error = str(refusal)
        checked = measurement.wavenumber if isinstance(request, DriftRequest) else None
        calibration_id = self._calibrations.add(
            scan.operator,
            kind=_KINDS[type(request)],
            instrument=self._bench.instrument or "",
            standard=request.standard,
            measurement=measurement,
            checks_id=checked and checked.id,
            document=document,
            error=error,
        )
        scan.result = {"calibration_id": calibration_id}
        if error:
            raise CalibrationError(error)
        if not isinstance(request, DriftRequest) and request.accept:
            self._calibrations.accept(calibration_id, scan.operator)

    def _fit(
        self, request: CalibrationRequest | DriftRequest | IntensityRequest, measurement: Measurement
    ) -> Any:
        if isinstance(request, IntensityRequest):
            return calibrate_intensity(as_spectra([measurement]), request.standard)
        raw = as_spectra([measurement], calibrated=False)
        if isinstance(request, DriftRequest):
            assert measurement.wavenumber
            return check_drift(raw, request.standard, measurement.wavenumber.value)
        lamp: Spectra | None = None
        if request.lamp_scan_id:
            lamp = as_spectra([self._archive.reference(request.lamp_scan_id, "lamp")])
        return calibrate(raw, request.standard, laser_nm=raw.laser_nm, lamp=lamp)
