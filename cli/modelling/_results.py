"""The rows that `classify` gives out: a diagnosis beside what the input said of its spectrum."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ramanlive.arrays import Ints
from ramanlive.formats.tables import write_table
from ramanlive.spectra import Spectra

if TYPE_CHECKING:
    from ramanlive.models import Diagnosis

Row = dict[str, Any]
_ANSWER = ("outcome", "label", "probabilities", "reasons", "quantity", "uncertain", "bands", "position")
_OWN_NAMES = {*_ANSWER, "spectrum", "value", "reason", "message", "verdict", "verdict_reason"}


def result_rows(path: Path, numbers: Ints, spectra: Spectra, diagnoses: Sequence["Diagnosis"]) -> list[Row]:
    """`spectrum` counts from 1 in each input. An input column with a name of ours, such as the true `label`,
    becomes `input_label`."""
    columns: Row = {
        "spectrum": numbers.tolist(),
        "file": [str(path).encode(errors="replace").decode()] * len(spectra),
    }
    for name, column in spectra.columns.items():
        taken = name in _OWN_NAMES or name.startswith("probability_")
        columns[f"input_{name}" if taken else name] = column.tolist()
    return [
        dict(zip(columns, cells, strict=True), **diagnosis.to_dict())
        for diagnosis, *cells in zip(diagnoses, *columns.values(), strict=True)
    ]


def write_csv(
    path: Path, classes: Sequence[str], rows: Callable[[], Iterable[tuple[Row, Row | None]]]
) -> None:
    """`rows` gives each row with its specimen's verdict. It is called twice, as inputs differ in columns."""
    names = list({name: None for row, _ in rows() for name in row if name not in _ANSWER})
    write_table(
        path,
        ({name: row.get(name) for name in names} | _cells(row, verdict, classes) for row, verdict in rows()),
    )


def _cells(row: Row, verdict: Row | None, classes: Sequence[str]) -> Row:
    cells: Row = {"outcome": row["outcome"]}
    if classes:
        cells["label"] = row["label"]
        cells |= {f"probability_{name}": (row["probabilities"] or {}).get(name) for name in classes}
        cells["uncertain"] = row.get("uncertain", False)
    else:
        cells["value"] = row.get("quantity", {}).get("value")
    cells["reason"] = " ".join(reason["code"] for reason in row["reasons"])
    cells["message"] = " ".join(reason["message"] for reason in row["reasons"])
    if "bands" in row:
        cells["bands"] = " ".join(f"{band['shift_cm1']:.0f}" for band in row["bands"])
    if verdict:
        value = verdict["quantity"]["value"] if verdict["quantity"] else verdict["label"]
        cells["verdict"] = verdict["outcome"] if value is None else value
        cells["verdict_reason"] = " ".join(reason["code"] for reason in verdict["reasons"])
    return cells
