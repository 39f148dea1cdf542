"""End a scan once more spectra would not change the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ramanlive.models import Diagnosis, Model
from ramanlive.station.measurement import Measurement, diagnose


@dataclass
class StoppingRule:
    """Diagnoses each spectrum itself, so that the detector does not wait for the record's disk."""

    model: Model
    planned: int
    diagnoses: list[Diagnosis] = field(default_factory=list)
    settled: bool = False

    def add(self, measurements: Sequence[Measurement]) -> None:
        self.diagnoses += diagnose(measurements, self.model)
        self.settled = len(self.diagnoses) < self.planned and self.model.settled(self.diagnoses, self.planned)

    def limit(self, batches: Iterable[Sequence[Measurement]]) -> Iterator[Sequence[Measurement]]:
        """The batches, up to the one that settles the verdict."""
        for batch in batches:
            yield batch
            self.add(batch)
            if self.settled:
                return
