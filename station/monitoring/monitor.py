"""Keep the alarms current, on a thread of its own, so that neither a scan nor the status waits for them."""

import logging
import threading
from functools import lru_cache

from ramanlive.errors import InputError, RamanliveError
from ramanlive.station.changes import Changes
from ramanlive.station.measurement import as_given_to, batches, diagnose
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.monitoring.controls import control_alarm, control_chart
from ramanlive.station.monitoring.drift import RECENT_SUBJECTS, Summary, judge_recent
from ramanlive.station.replies.bench import Alarm
from ramanlive.station.replies.monitoring import ControlChart, Monitoring
from ramanlive.station.store.diagnoses import measurements_of
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.monitoring import ControlRun, control_runs, recent_scans

LOOK_EVERY_S = 5.0
SCANS_LOOKED_AT = 500
SPECTRA_PER_SCAN = 20


class Monitor:
    def __init__(self, archive: Archive, models: ModelRegistry, changes: Changes) -> None:
        self._archive = archive
        self._models = models
        self._changes = changes
        self._summary = lru_cache(SCANS_LOOKED_AT)(self._summarise)
        self._charts: dict[tuple[str, tuple[ControlRun, ...], int | None], ControlChart] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self.alarms: list[Alarm] = []
        self._thread = threading.Thread(target=self._watch, name="monitor", daemon=True)
        self._thread.start()

    def look(self) -> Monitoring:
        with self._lock:
            model = self._models.active
            controls = control_runs(self._archive.reader)
            wanted = ((control, tuple(runs), model and model.id) for control, runs in controls.items())
            self._charts = {each: self._charts.get(each) or self._draw(*each) for each in wanted}
            charts = list(self._charts.values())
            recent, alarms = judge_recent(model.value, self._subjects(model.id)) if model else (None, [])
            alarms += filter(None, map(control_alarm, charts))
            if alarms != self.alarms:
                self.alarms = alarms
                self._changes.announce()
        return Monitoring(alarms=alarms, controls=charts, recent=recent)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _watch(self) -> None:
        seen = None
        while not self._closing.wait(LOOK_EVERY_S):
            if seen != (seen := self._changes.count):
                try:
                    self.look()
                except RamanliveError:
                    continue  # The status already tells of a record that cannot be read.
                except Exception:
                    logging.getLogger(__name__).exception("cannot check for alarms")

    def _subjects(self, model_id: int) -> list[Summary]:
        subjects: dict[str | int, Summary] = {}
        for scan in recent_scans(self._archive.reader, model_id, SCANS_LOOKED_AT):
            if scan.subject not in subjects and len(subjects) == RECENT_SUBJECTS:
                break
            if (summary := self._summary(scan.id, model_id)).spectra:
                subjects[scan.subject] = subjects.get(scan.subject, Summary()) + summary
        return list(subjects.values())

    def _summarise(self, scan_id: int, model_id: int) -> Summary:
        model, summary = self._archive.model(model_id).value, Summary()
        ids = measurements_of(self._archive.reader, scan_id)
        for chunk in self._archive.measurements(ids[:: max(len(ids) // SPECTRA_PER_SCAN, 1)]):
            for batch in batches(chunk):
                try:
                    summary += Summary.of(model, as_given_to(model, batch), diagnose(batch, model))
                except InputError:
                    continue  # Without Raman shifts, it was refused for the bench's sake.
        return summary

    def _draw(self, control: str, runs: tuple[ControlRun, ...], model_id: int | None) -> ControlChart:
        measurements = [self._archive.measurement(run.measurement_id) for run in runs]
        return control_chart(
            control, runs, measurements, self._archive.model(model_id).value if model_id else None
        )
