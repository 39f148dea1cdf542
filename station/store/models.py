"""Stored models, which one was chosen, and how trainings went."""

import itertools
import sqlite3

import orjson

from ramanlive.models import Model
from ramanlive.station.errors import NotFound
from ramanlive.station.replies.models import LeftOut, Training
from ramanlive.station.store.database import Store
from ramanlive.station.store.scans import scan_row

_SHOWN = "id, at, operator, name, sha256, info"
_TRAININGS = "SELECT detail FROM audit WHERE action GLOB 'training.*'"


class ModelTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, model: Model, name: str, operator: str) -> tuple[int, bool]:
        """Its id, and whether it is new: the same file twice is one model. A name in use gets a number."""
        name = name.encode(errors="replace").decode()
        with self._store.transaction(operator) as writer:
            for row in writer.rows("SELECT id FROM models WHERE sha256 = ?", model.sha256):
                return int(row["id"]), False
            taken = {row["name"].casefold() for row in writer.rows("SELECT name FROM models")}
            names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
            about = {
                "name": next(each for each in names if each.casefold() not in taken),
                "sha256": model.sha256,
            }
            info, file = model.info.model_dump_json(), model.to_bytes()
            return writer.insert_signed("models", "model.add", about, info=info, file=file, **about), True

    def choose(self, model_id: int, operator: str) -> None:
        detail = {"model_id": model_id, "sha256": self.row(model_id)["sha256"]}
        with self._store.transaction(operator) as writer:
            writer.insert_signed("choices", "model.activate", detail, slot="model", chosen_id=model_id)

    def row(self, model_id: int) -> sqlite3.Row:
        return self._store.row("models", model_id, _SHOWN)

    def file(self, model_id: int) -> bytes:
        return bytes(self._store.row("models", model_id, "file")["file"])

    def rows(self) -> list[sqlite3.Row]:
        return self._store.rows(f"SELECT {_SHOWN} FROM models ORDER BY id DESC")

    def log_training(self, training: Training, operator: str) -> None:
        """Its error could name a patient, whom the audit trail must not hold."""
        with self._store.transaction(operator) as writer:
            writer.log(
                f"training.{training.state}", training.model_dump(mode="json", exclude={"error", "message"})
            )

    def last_training(self) -> Training | None:
        rows = self._store.rows(f"{_TRAININGS} ORDER BY id DESC LIMIT 1")
        return Training.model_validate_json(rows[0]["detail"]) if rows else None

    def left_out(self) -> dict[int, list[LeftOut]]:
        """By the id of each model that was trained here."""
        trainings = (
            orjson.loads(row["detail"])
            for row in self._store.rows(f"{_TRAININGS} AND action = 'training.completed'")
        )
        return {
            training["model_id"]: [
                LeftOut(**each | {"sample": self._sample(each["scan_id"])}) for each in training["left_out"]
            ]
            for training in trainings
        }

    def _sample(self, scan_id: int) -> str | None:
        try:
            return str(scan_row(self._store, scan_id)["placed_sample"])
        except NotFound:
            return None
