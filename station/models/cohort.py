"""The station's labelled scans as a training set, with an account of all that is left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from ramanlive.errors import InputError
from ramanlive.formats import merge
from ramanlive.models import Model
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import (
    Measurement,
    as_spectra,
    batches,
    lacks_shifts,
    without_saturated_points,
)
from ramanlive.station.replies.models import LeftOut
from ramanlive.station.store.cohort import CohortScan, scans_in_force
from ramanlive.station.store.measurements import Archive

_WHY = {
    "copy": "they are copies of other spectra",
    "uncalibrated": "they were measured without a valid calibration",
    "unsteady": "the light changed between frames",
    "bad_dark": "their dark was bad",
    "saturated": "they are saturated",
    "not_finite": "they are saturated, or have gaps",
    "no_signal": "they have no signal",
    "substrate_only": "they show only the substrate",
    "range_not_covered": "they do not cover the range",
    "unfamiliar": "they are unlike all the others",
}

BATCHES = ("date", "calibration", "operator")

Omission = tuple[int, str]


@dataclass(frozen=True)
class Cohort:
    """`scan_ids` has one for each spectrum, and `omitted` a scan id and a code for each that is not there."""

    spectra: Spectra
    scan_ids: list[int]
    omitted: list[Omission]

    @classmethod
    def gather(cls, archive: Archive, labels: Sequence[str] | None, *, independent: bool) -> Self:
        """With `independent`, spectra of no known patient are each another subject's. Patients stay."""
        parts, scan_ids = [], []
        omitted: list[Omission] = []
        for scan in scans_in_force(archive.reader):
            if labels is not None and scan.label not in labels:
                continue
            if scan.patient is None and not independent:
                raise InputError(f"scan {scan.id} has a class but no patient: give it one")
            for batch in usable_batches(archive, scan, omitted):
                spectra = without_saturated_points(as_spectra(batch))
                parts.append(spectra.replace(columns=spectra.columns | _columns(scan, batch)))
                scan_ids += [scan.id] * len(batch)
        if not parts:
            causes = "".join(f"; {_WHY[code]}" for code in dict.fromkeys(code for _, code in omitted))
            raise InputError(f"there are no usable labelled scans{causes}: label some, or import files")
        if len({part.simulated for part in parts}) > 1:
            raise InputError(
                "some labelled scans are simulated and some measured: withdraw the labels of one kind"
            )
        if {True, False} <= {part.intensity_corrected for part in parts}:
            raise InputError(
                "only some labelled scans are intensity-calibrated: withdraw the labels of one kind"
            )
        return cls(merge(parts), scan_ids, omitted)

    def require_batches(self, column: str) -> None:
        """In the station's terms, since nobody can fill in a column here."""
        if column not in BATCHES:
            raise InputError(f"a station's batch is one of {', '.join(BATCHES)}, not {column!r}")
        values = self.spectra.columns[column]
        if lacking := sorted({scan for scan, value in zip(self.scan_ids, values, strict=True) if not value}):
            raise InputError(
                f"the {column} of {len(lacking)} labelled scans is not known, as for scan {lacking[0]}, "
                "which came from a file: train without a batch, or take their classes away"
            )

    def left_out(self, model: Model | None) -> list[LeftOut]:
        """What never reached the training, and what the training of `model` set aside."""
        culled = (
            [(self.scan_ids[each.spectrum - 1], each.code) for each in model.info.culled] if model else []
        )
        return [
            LeftOut(scan_id=scan_id, spectra=count, code=code, reason=_WHY.get(code, code.replace("_", " ")))
            for (scan_id, code), count in sorted(Counter(self.omitted + culled).items())
        ]


def usable_batches(
    archive: Archive, scan: CohortScan, omitted: list[Omission]
) -> Iterator[list[Measurement]]:
    """Those that the bench did not spoil, and that have Raman shifts. The others are added to `omitted`."""
    omitted += [(scan.id, "copy")] * scan.copies
    for chunk in archive.measurements(scan.measurement_ids):
        for batch in batches(chunk):
            if code := "uncalibrated" if lacks_shifts(batch) else batch[0].refusal and batch[0].refusal.code:
                omitted += [(scan.id, code)] * len(batch)
            else:
                yield batch


def _columns(scan: CohortScan, batch: list[Measurement]) -> dict[str, list[str]]:
    """Training checks whether date, calibration or operator predict the class. Blank is unknown."""
    first, count = batch[0], len(batch)
    at_bench = first.setup.source == "spectrometer"
    date = datetime.fromisoformat(scan.at).astimezone().date().isoformat()
    same = {
        "label": scan.label or "",
        "group": scan.patient or f"specimen {scan.specimen_id}",
        "specimen": scan.sample,
        # When a file was uploaded, and by whom, says nothing about its measurement.
        "date": "" if first.setup.source == "upload" else date,
        "calibration": f"no. {first.wavenumber.id}" if first.wavenumber else "",
        "operator": scan.operator if at_bench else "",
    }
    columns = {name: [value] * count for name, value in same.items()}
    # One slide under the objective is one subject, whatever has been declared.
    if scan.patient is None and not at_bench:
        columns["group"] = [f"spectrum {each.id}" for each in batch]
    return columns
