"""Stored models, and which one was chosen."""

import sqlite3

from ramanlive.models import Model
from ramanlive.station.store.database import Store

_SHOWN = "id, at, operator, name, sha256, info"


class ModelTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, model: Model, name: str, operator: str) -> int:
        """The same file given twice is one model."""
        with self._store.transaction(operator) as writer:
            for row in writer.connection.execute("SELECT id FROM models WHERE sha256 = ?", (model.sha256,)):
                return int(row["id"])
            row = {"name": name.encode(errors="replace").decode(), "sha256": model.sha256}
            return writer.insert_signed(
                "models", "model.add", row, info=model.info.model_dump_json(), file=model.to_bytes(), **row
            )

    def choose(self, model_id: int, operator: str) -> None:
        detail = {"model_id": model_id, "sha256": self.row(model_id)["sha256"]}
        with self._store.transaction(operator) as writer:
            writer.insert_signed("choices", "model.activate", detail, slot="model", chosen_id=model_id)

    def chosen(self, *, other_than: int | None = None, by: str | None = None) -> int | None:
        """The model that was chosen last."""
        sql = (
            "SELECT chosen_id FROM choices WHERE slot = 'model' AND chosen_id IS NOT ?"
            " AND operator = coalesce(?, operator) ORDER BY id DESC LIMIT 1"
        )
        return next((row[0] for row in self._store.rows(sql, other_than, by)), None)

    def row(self, model_id: int) -> sqlite3.Row:
        return self._store.row("models", model_id, _SHOWN)

    def rows(self) -> list[sqlite3.Row]:
        return self._store.rows(f"SELECT {_SHOWN} FROM models ORDER BY id DESC")
