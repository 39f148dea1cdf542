"""A verdict from a part of a specimen stands only if the rest could not have changed it."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import orjson

from ramanlive.arrays import Floats
from ramanlive.models import Diagnosis, Model, Verdict
from ramanlive.models.verdict.answers import Answers
from ramanlive.reasons import Reason
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanState
from ramanlive.station.requests import Grid
from ramanlive.station.store.audit import Rows
from ramanlive.station.store.verdicts import scans_unless_completed


@dataclass(frozen=True)
class Progress:
    """How far a scan got. `area_um` is the lowest and the highest corner of its places, if it names any."""

    scan_id: int
    has_ended: bool
    done: int
    total: int
    is_whole: bool
    has_answers: bool
    moves: bool
    is_map: bool
    area_um: Floats | None

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        request = orjson.loads(row["request"])
        area_um = _area_um(request)
        return cls(
            scan_id=row["id"],
            has_ended=row["finished_at"] is not None,
            done=row["done"],
            total=row["total"],
            is_whole=row["state"] == ScanState.COMPLETED or row["done"] >= row["total"],
            has_answers=row["done"] > row["refused"],
            moves=area_um is not None or "cells" in request,
            is_map=bool(request.get("grid") or request.get("points")),
            area_um=area_um,
        )

    @property
    def note(self) -> Reason:
        so_far = f"{self.done} of {self.total} spectra"
        if self.has_ended:
            return Reason("cut_short", f"Scan {self.scan_id} was cut short after {so_far}.")
        return Reason("still_scanning", f"Scan {self.scan_id} has measured {so_far}.")

    def makes_up_for(self, cut: "Progress") -> bool:
        """A whole scan of the same places does, if it is as large or is the operator's later choice."""
        if not (self.is_whole and self.has_answers and self.moves >= cut.moves):
            return False
        mine, theirs = self.area_um, cut.area_um
        covers = theirs is None or (
            mine is not None and bool((mine[0] <= theirs[0]).all() and (mine[1] >= theirs[1]).all())
        )
        return covers and (self.scan_id > cut.scan_id or self.total >= cut.total)


def unfinished(record: Rows, scan_ids: Sequence[int]) -> list[Progress]:
    """Those of a specimen's scans that stopped short or still run, and that no other makes up for."""
    scans = list(map(Progress.of, scans_unless_completed(record, scan_ids)))
    return [cut for cut in scans if not (cut.is_whole or any(each.makes_up_for(cut) for each in scans))]


def doubt_of_unfinished(
    verdict: Verdict, model: Model, diagnoses: Sequence[Diagnosis], scans: Sequence[Progress]
) -> Reason | None:
    """Without a severity order, the stated error holds for any number of spectra from one place."""
    severity, rule = _severity(model), model.info.verdict_rule
    scans = [scan for scan in scans if severity or scan.moves]
    if not scans or verdict.label in severity[-1:]:
        return None
    remaining = sum(scan.total - scan.done for scan in scans)
    # The test takes the spectra so far for a fair sample, which the first rows of a map are not.
    fair = not any(scan.is_map for scan in scans)
    if fair and rule and rule.settled(Answers.of(diagnoses, model.info.classes), remaining):
        return None
    last = scans[-1]
    found = f"So far it is {verdict.label}, but the" if verdict.label else "The"
    rest = "could hold something worse" if severity else "could change the verdict"
    advice = "Scan it again in full, or withdraw that scan." if last.has_ended else "Wait for it to end."
    return Reason(last.note.code, f"{last.note.message} {found} rest {rest}. {advice}")


def doubt_of_left_out(verdict: Verdict, model: Model, earlier: Sequence[Diagnosis]) -> Reason | None:
    """`earlier` are other models' answers to the spectra that this one has not diagnosed."""
    severity = _severity(model)
    if verdict.label is None or verdict.label in severity[-1:]:
        return None
    if severity:
        no_worse = severity[: severity.index(verdict.label) + 1]
        suspect = sum(
            each.reasons[0].code == "no_model" if each.outcome == "refused" else each.label not in no_worse
            for each in earlier
        )
    else:
        labels = [each.label for each in earlier if each.label in model.info.classes]
        others = len(labels) - labels.count(verdict.label)
        suspect = others if others > len(labels) / 2 else 0
    message = (
        f"So far it is {verdict.label}, but {suspect} of the spectra that this model has not diagnosed "
        f"may be {'worse' if severity else 'of another class'}. Reprocess the specimen."
    )
    return Reason("left_out", message) if suspect else None


def _severity(model: Model) -> list[str | None]:
    return list(model.info.settings.get("severity") or ())


def _area_um(request: Document) -> Floats | None:
    places, cells = request.get("points"), request.get("cells") or {}
    if request.get("grid"):
        grid = Grid.model_construct(**request["grid"])
        places = [grid.position(0, 0), grid.position(grid.columns - 1, grid.rows - 1)]
    elif cells.get("centre_um"):
        places = np.add(cells["centre_um"], np.array([[-0.5], [0.5]]) * cells["width_um"]).tolist()
    # Rounded, since two steps that reach one corner differ in the last bit.
    return np.round([np.min(places, axis=0), np.max(places, axis=0)], 3) if places else None
