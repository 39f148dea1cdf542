"""Which spectra are one specimen, which ids are the same, and which spectra are copies of one measurement."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Bools, Ints
from ramanlive.errors import InputError
from ramanlive.spectra import Spectra

_ID = r"[ _.-]?(?:id|no\.?|number|#)"
_PATIENT_HEADING = re.compile(rf"(?i)(?:patient|subject|donor|participant|animal|mouse)(?:{_ID})?")
_SPECIMEN_HEADING = re.compile(rf"(?i)(?:sample|specimen){_ID}")  # A bare "sample" often names each spectrum.


def id_key(text: str) -> str:
    """The form in which ids are compared and searched: "élodie" and " ÉLODIE" have the same key."""
    # Upper case first, and the dot dropped after, so that Turkish ı and İ match their other cases too.
    folded = unicodedata.normalize("NFD", text.strip()).upper().casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", folded)


def id_text(column: NDArray[Any]) -> NDArray[np.str_]:
    """A column's values without surrounding blanks. A missing value is empty."""
    text = np.char.strip(column.astype(str))
    return np.where(np.isin(text, ["nan", "None"]), "", text) if column.dtype.kind in "fO" else text


@dataclass(frozen=True)
class Specimen:
    """`patient` and `name` are as first written, and empty if not given. Equality ignores letter case.

    `source` is the file or folder, which stands for the specimen when there is no id at all.
    """

    patient: str = field(compare=False)
    name: str = field(compare=False)
    source: str = field(default="", compare=False)
    key: tuple[str, str, str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        source = "" if self.patient or self.name else self.source
        object.__setattr__(self, "key", (id_key(self.patient), id_key(self.name), source))

    def __str__(self) -> str:
        return "/".join(filter(None, (self.patient, self.name))) or self.source


def specimen_rows(
    spectra: Spectra, source: str = "", *, patient: str | None = None, name: str | None = None
) -> dict[Specimen, Ints]:
    """The rows of each specimen, in order of first appearance. The label plays no part.

    Rows that share `group` and `specimen` are one specimen. A missing column counts as empty, so a patient
    without specimen ids has one specimen, and so has a file without either. Of a collection of files, each
    subfolder is one.
    `patient` and `name` take the place of those columns.
    """
    columns = [
        [(given or "").strip()] * len(spectra)
        if given or column not in spectra.columns
        else id_text(spectra.columns[column]).tolist()
        for column, given in (("group", patient), ("specimen", name))
    ]
    files = spectra.columns["file"].tolist() if "file" in spectra.columns else [""] * len(spectra)
    folders = {file: str(file).replace("\\", "/").rpartition("/")[0] for file in set(files)}
    columns.append([folders[file] for file in files])
    as_written: dict[tuple[str, str, str], list[int]] = {}
    for row, ids in enumerate(zip(*columns, strict=True)):
        as_written.setdefault(ids, []).append(row)
    found: dict[Specimen, list[int]] = {}
    for (patient_id, specimen_id, folder), rows in as_written.items():
        place = source if patient_id or specimen_id else "/".join(filter(None, (source, folder)))
        found.setdefault(Specimen(patient_id, specimen_id, place), []).extend(rows)
    return {specimen: np.sort(rows) for specimen, rows in found.items()}


class UndeclaredIds:
    """Keeps several patients from sharing a verdict because nobody named their column."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Specimen, str], set[str]] = {}
        self._patients: dict[Specimen, str] = {}

    def check(self, spectra: Spectra, specimen: Specimen, rows: Ints) -> None:
        """Call it with each part of the input."""
        has_id = specimen.patient or specimen.name
        for name in spectra.columns:
            if _PATIENT_HEADING.fullmatch(name) or (_SPECIMEN_HEADING.fullmatch(name) and not has_id):
                seen = self._seen.setdefault((specimen, name), set())
                ids = list(filter(None, id_text(spectra.columns[name][rows]).tolist()))
                seen.update(map(id_key, ids))
                if ids and specimen.name and not specimen.patient:
                    self._patients.setdefault(specimen, ids[0])
                if len(seen) > 1:
                    raise InputError(
                        f"{str(specimen)!r} would get one verdict, but its column {name!r} has several "
                        "values: name it with --group if these are patients, or else with --specimen"
                    )

    def with_patient(self, specimen: Specimen) -> Specimen:
        """That column's one value is the patient, or the id would join another file's of another patient."""
        return Specimen(self._patients.get(specimen, specimen.patient), specimen.name, specimen.source)


def spectrum_keys(spectra: Spectra) -> list[bytes]:
    """16 bytes for each spectrum, equal for copies of one measurement. A copy counts once.

    Only the counts decide, in single precision and without gaps, so a key survives another file format,
    another calibration or laser wavelength, and the padding of a join with longer spectra.
    """
    with np.errstate(over="ignore"):
        rows = ((row[~np.isnan(row)] + 0.0).astype("<f4") for row in spectra.intensity)
        return [hashlib.sha256(row.tobytes()).digest()[:16] for row in rows]


def first_copies(spectra: Spectra, within: Ints | None = None) -> Bools:
    """Which spectra are no copy of an earlier one, or of an earlier one with the same code in `within`."""
    keys = zip(spectrum_keys(spectra), [0] * len(spectra) if within is None else within.tolist(), strict=True)
    first_rows: dict[tuple[bytes, int], int] = {}
    return np.array([first_rows.setdefault(key, row) == row for row, key in enumerate(keys)], dtype=bool)
