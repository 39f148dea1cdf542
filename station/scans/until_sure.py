"""End a scan once more spectra would not change the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from ramanlive.models import Diagnosis, Model
from ramanlive.station.measurement import Measurement, diagnose
from ramanlive.station.requests import ScanRequest
from ramanlive.station.store.audit import Rows
from ramanlive.station.store.scans import scan_row
from ramanlive.station.store.verdicts import distinct_spectra

# So many spread places show two spectra of a class that covers a fifth of a map, 95 times in 100.
PLACES_TO_SEE_A_MIXTURE = 22


@dataclass
class StoppingRule:
    """Diagnoses each spectrum itself, so that the detector does not wait for the record's disk.

    The verdict also rests on the specimen's `earlier` diagnoses, so it must be settled with them too.
    """

    model: Model
    planned: int
    earlier: Sequence[Diagnosis] = ()
    at_least: int = 0
    diagnoses: list[Diagnosis] = field(default_factory=list)
    settled: bool = False

    def add(self, measurements: Sequence[Measurement]) -> None:
        self.diagnoses += diagnose(measurements, self.model)
        settled, earlier, own = self.model.settled, self.earlier, self.diagnoses
        self.settled = self.at_least <= len(own) < self.planned and settled(own, self.planned)
        if self.settled and earlier:
            self.settled = settled([*earlier, *own], len(earlier) + self.planned)

    def limit(self, batches: Iterable[Sequence[Measurement]]) -> Iterator[Sequence[Measurement]]:
        """The batches, up to the one that settles the verdict."""
        for batch in batches:
            yield batch
            self.add(batch)
            if self.settled:
                return


def fewest_spectra(request: ScanRequest, model: Model) -> int:
    """A rule without a severity order takes a specimen for uniform, which a map has yet to show."""
    if model.info.settings.get("severity") or not (request.grid or request.points):
        return 0
    # A list of points may come in any order.
    return request.count * PLACES_TO_SEE_A_MIXTURE if request.grid else request.total


def earlier_diagnoses(record: Rows, scan_id: int, model_id: int) -> list[Diagnosis]:
    """The model's, of the specimen that the scan is about to measure."""
    spectra = distinct_spectra(record, scan_row(record, scan_id)["specimen_id"], model_id)
    return [Diagnosis.from_dict(orjson.loads(each.diagnosis)) for each in spectra if each.diagnosis]
