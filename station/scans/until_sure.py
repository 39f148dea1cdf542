"""End a scan once more spectra would not change the verdict."""

from collections.abc import Iterable, Iterator, Sequence

from ramanlive.models import Diagnosis, Model
from ramanlive.station.measurement import Measurement, diagnose

# Each look goes through all the diagnoses, so a long scan looks less often than at every spectrum.
GROWTH_BETWEEN_LOOKS = 1.02


class StoppingRule:
    """Diagnoses each spectrum itself, so that the detector does not wait for the record's disk.

    `surveys_area`: the planned spectra cover places, any of which could hold a lesion.
    """

    def __init__(self, model: Model, planned: int, *, surveys_area: bool) -> None:
        self._model = model
        self._planned = planned
        self._surveys_area = surveys_area
        self._looked_at = 0
        self.diagnoses: list[Diagnosis] = []
        self.settled = False

    def add(self, measurements: Sequence[Measurement]) -> None:
        self.diagnoses += diagnose(measurements, self._model)
        if int(self._looked_at * GROWTH_BETWEEN_LOOKS) < len(self.diagnoses) < self._planned:
            self._looked_at = len(self.diagnoses)
            self.settled = self._model.settled(self.diagnoses, self._planned) and not self._may_miss_lesion()

    def limit(self, batches: Iterable[Sequence[Measurement]]) -> Iterator[Sequence[Measurement]]:
        """The batches, up to the one that settles the verdict."""
        for batch in batches:
            yield batch
            self.add(batch)
            if self.settled:
                return

    def _may_miss_lesion(self) -> bool:
        severity = self._model.info.settings.get("severity")
        return bool(
            self._surveys_area and severity and self._model.verdict(self.diagnoses).label != severity[-1]
        )
