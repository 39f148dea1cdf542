"""End a scan once more spectra would not change the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from ramanlive.models import Diagnosis, Model
from ramanlive.station.measurement import Measurement, diagnose
from ramanlive.station.store.audit import Rows
from ramanlive.station.store.scans import scan_row
from ramanlive.station.store.verdicts import distinct_spectra


@dataclass
class StoppingRule:
    """Diagnoses each spectrum itself, so that the detector does not wait for the record's disk.

    The verdict also rests on the specimen's `earlier` diagnoses, so it must be settled with them too.
    """

    model: Model
    planned: int
    earlier: Sequence[Diagnosis] = ()
    diagnoses: list[Diagnosis] = field(default_factory=list)
    settled: bool = False

    def add(self, measurements: Sequence[Measurement]) -> None:
        self.diagnoses += diagnose(measurements, self.model)
        settled, earlier, own = self.model.settled, self.earlier, self.diagnoses
        self.settled = len(own) < self.planned and settled(own, self.planned)
        if self.settled and earlier:
            self.settled = settled([*earlier, *own], len(earlier) + self.planned)

    def limit(self, batches: Iterable[Sequence[Measurement]]) -> Iterator[Sequence[Measurement]]:
        """The batches, up to the one that settles the verdict."""
        for batch in batches:
            yield batch
            self.add(batch)
            if self.settled:
                return


def earlier_diagnoses(record: Rows, scan_id: int, model_id: int) -> list[Diagnosis]:
    """The model's, of the specimen that the scan is about to measure."""
    spectra = distinct_spectra(record, scan_row(record, scan_id)["specimen_id"], model_id)
    return [Diagnosis.from_dict(orjson.loads(each.diagnosis)) for each in spectra if each.diagnosis]
