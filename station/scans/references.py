"""Procedures that measure a standard, a lamp, a blank or a control."""

from abc import abstractmethod
from typing import ClassVar, TypeVar

from pydantic import BaseModel

from ramanlive.errors import CalibrationError, InputError
from ramanlive.processing.calibration import (
    calibrate,
    calibrate_intensity,
    check_blank,
    check_drift,
    check_lamp,
    find_certificate,
    find_standard,
)
from ramanlive.spectra import Spectra
from ramanlive.station import requests
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, as_spectra
from ramanlive.station.replies.calibrations import CalibrationKind
from ramanlive.station.scans.procedures import ExposingProcedure
from ramanlive.station.scans.queue import OpenScan
from ramanlive.station.store.calibrations import failed_check_advice
from ramanlive.station.store.measurements import save_measurement

Standard = TypeVar("Standard", bound=requests.StandardRequest)
Named = TypeVar("Named", requests.CalibrationRequest, requests.DriftRequest, requests.IntensityRequest)


class ReferenceScan(ExposingProcedure[Standard]):
    def run(self, scan: OpenScan) -> None:
        detector, setup, lit = self.bench.detector, self.bench.setup(), self.lit
        exposure_s = detector.choose_exposure(self.request, scan.cancel, lit=lit)
        measurement = detector.measure(setup, self.request, exposure_s, scan.cancel, with_dark=lit, lit=lit)
        self.bench.laser.release()
        if measurement.refusal:
            raise InputError(measurement.refusal.message)
        self.keep(scan, measurement)

    def keep(self, scan: OpenScan, measurement: Measurement) -> None:
        """Comes before any check, so that a person can see what was wrong."""
        with self.intake.store.transaction(scan.operator) as writer:
            scan.result = {"measurement_id": save_measurement(writer, measurement)}

    def require_calibration(self) -> None:
        if refusal := self.bench.calibration.refusal:
            raise NotReady(f"this needs a valid calibration. {refusal.message}")


class LampScan(ReferenceScan[requests.LampRequest]):
    """A lamp needs no laser, and would shine into its own dark."""

    lit = False

    def keep(self, scan: OpenScan, measurement: Measurement) -> None:
        super().keep(scan, measurement)
        try:
            check_lamp(as_spectra([measurement]))
        except CalibrationError as error:
            raise CalibrationError(
                "the lines of neon are not there: switch the lamp on, aim it, and measure again"
            ) from error


class CalibratedScan(ReferenceScan[Standard]):
    """Measured as a specimen would be."""

    def admit(self) -> None:
        self.require_calibration()
        super().admit()

    def keep(self, scan: OpenScan, measurement: Measurement) -> None:
        super().keep(scan, self.bench.calibration.attach(measurement))
        if measurement.saturated is not None and measurement.saturated.any():
            raise InputError(f"the {self.request.kind} is saturated: shorten the exposure")


class BlankScan(CalibratedScan[requests.BlankRequest]):
    def keep(self, scan: OpenScan, measurement: Measurement) -> None:
        super().keep(scan, measurement)
        check_blank(as_spectra([measurement]), self.request.sample)


class FittedScan(ReferenceScan[Named]):
    """Every attempt is kept as a calibration of this `kind`, good or bad."""

    kind: ClassVar[CalibrationKind]

    @abstractmethod
    def fit(self, measurement: Measurement) -> tuple[BaseModel, str | None]:
        """The result, and why it fails if it does."""

    def keep(self, scan: OpenScan, measurement: Measurement) -> None:
        document, calibrations = None, self.bench.calibrations
        try:
            result, error = self.fit(measurement)
            document = result.model_dump_json()
        except InputError as refusal:
            error = str(refusal)
        calibration_id = calibrations.add(
            scan.operator,
            kind=self.kind,
            instrument=self.bench.instrument or "",
            standard=self.request.standard,
            measurement=measurement,
            document=document,
            error=error,
        )
        scan.result = {"calibration_id": calibration_id}
        if error:
            raise CalibrationError(error)
        if self.request.accept:
            calibrations.accept(calibration_id, scan.operator)


class WavenumberScan(FittedScan[requests.CalibrationRequest]):
    kind = CalibrationKind.WAVENUMBER

    def admit(self) -> None:
        find_standard(self.request.standard)
        self._lamp()
        super().admit()

    def fit(self, measurement: Measurement) -> tuple[BaseModel, None]:
        raw = as_spectra([measurement])
        return calibrate(raw, self.request.standard, laser_nm=raw.laser_nm, lamp=self._lamp()), None

    def _lamp(self) -> Spectra | None:
        scan_id = self.request.lamp_scan_id
        return as_spectra([self.intake.archive.reference(scan_id, "lamp")]) if scan_id else None


class DriftScan(FittedScan[requests.DriftRequest]):
    kind = CalibrationKind.DRIFT

    def admit(self) -> None:
        find_standard(self.request.standard)
        if self.bench.calibration.wavenumber is None:
            raise NotReady("there is no calibration to check: calibrate first")
        super().admit()

    def fit(self, measurement: Measurement) -> tuple[BaseModel, str | None]:
        checked = measurement.wavenumber = self.bench.calibration.wavenumber
        assert checked
        standard = self.request.standard
        try:
            check = check_drift(as_spectra([measurement], calibrated=False), standard, checked.value)
        except CalibrationError as error:
            raise CalibrationError(failed_check_advice(standard, found_bands=False)) from error
        drifted = (
            f"the axis has drifted: bands are {check.error_cm1:.1f} cm⁻¹ off. "
            "Scans are refused until you calibrate again, or a repeated check passes"
        )
        return check, None if check.passed else drifted


class IntensityScan(FittedScan[requests.IntensityRequest]):
    kind = CalibrationKind.INTENSITY

    def admit(self) -> None:
        find_certificate(self.request.standard)
        self.require_calibration()
        super().admit()

    def fit(self, measurement: Measurement) -> tuple[BaseModel, None]:
        measurement.wavenumber = self.bench.calibration.wavenumber
        return calibrate_intensity(as_spectra([measurement]), self.request.standard), None
