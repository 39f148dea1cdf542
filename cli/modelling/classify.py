"""`ramanlive classify`."""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import orjson
from typer import Argument, Option

from ramanlive.arrays import Ints
from ramanlive.cli._diagnosis_text import diagnosis_line, verdict_line
from ramanlive.cli._options import with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, note, print_json
from ramanlive.cli.modelling._results import Row, result_rows, write_csv
from ramanlive.errors import InputError, naming
from ramanlive.files import replacing
from ramanlive.formats import DataOptions, read_each
from ramanlive.specimens import Specimen, UndeclaredIds, specimen_rows, spectrum_keys
from ramanlive.spectra import Spectra

if TYPE_CHECKING:
    from ramanlive.models import Diagnosis, Model

SPOOLED_BYTES = 2**22


@with_data_options
def command(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file.")],
    files: Annotated[list[Path], Argument(help="Spectra.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the diagnoses to a CSV file.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add the bands that drove each answer.")] = False,
    verdicts: Annotated[bool, Option("--verdicts", help="Add one verdict per specimen.")] = False,
    until_sure: Annotated[
        bool, Option("--until-sure", help="Give verdicts from only as many spectra as the bench would take.")
    ] = False,
    seal_to: Annotated[
        Path | None, Option("--seal", help="Write the answers to this file, and print only its hash.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Give each spectrum a diagnosis, or the reason why there is none."""
    from ramanlive.models import load_model

    if output and output.suffix.lower() in (".json", ".xlsx", ".xls"):
        raise InputError(f"-o writes CSV, not {output.suffix}: end the name in .csv")
    if seal_to and (output or until_sure):
        raise InputError("--seal keeps every answer out of sight: leave out -o and --until-sure")
    check_distinct([model_file, *files], [output])
    model = load_model(model_file)
    if seal_to:
        return _seal(model, (spectra for _, spectra, _ in _chunks(files, options)), seal_to, as_json=as_json)
    specimens = _Specimens() if verdicts or until_sure else None
    # Nothing is given out until every file has been read, and a large map does not fill the memory.
    with (
        tempfile.SpooledTemporaryFile(SPOOLED_BYTES, "w+", encoding="utf-8") as printed,
        tempfile.SpooledTemporaryFile(SPOOLED_BYTES) as kept,
        replacing(output) if output else nullcontext() as scratch,
    ):
        printed.write('{"diagnoses":[' if as_json else "")
        for index, (rows, owners) in enumerate(_diagnosed(model, files, options, specimens, explain=explain)):
            if as_json:
                printed.write("," * bool(index) + orjson.dumps(rows).decode()[1:-1])
            elif not output:
                printed.writelines(
                    f"{row['file']} #{row['spectrum']}: {diagnosis_line(row)}\n" for row in rows
                )
            if output:
                kept.write(orjson.dumps([rows, owners]) + b"\n")
        decided = specimens.verdicts(model, until_sure=until_sure) if specimens else []
        if as_json:
            printed.write(f'],"verdicts":{orjson.dumps(decided).decode()}}}\n' if specimens else "]}\n")
        elif decided:
            printed.writelines(f"Specimen {each['specimen']}: {verdict_line(each)}\n" for each in decided)
            printed.write(decided[0]["statement"] + "\n")
        if scratch:
            write_csv(scratch, model.info.classes, lambda: _with_verdicts(kept, decided))
        printed.seek(0)
        shutil.copyfileobj(printed, sys.stdout)
    return note(f"Wrote {output}") if output else None


class _Specimens:
    """Each specimen's diagnoses in order, with a copy of a spectrum counted once."""

    def __init__(self) -> None:
        self._numbers: dict[Specimen, int] = {}
        self._diagnoses: dict[Specimen, dict[bytes, Diagnosis]] = defaultdict(dict)
        self._ids = UndeclaredIds()

    def add(self, path: Path, spectra: Spectra, diagnoses: list["Diagnosis"]) -> list[int]:
        """The place of each spectrum's specimen among the verdicts."""
        keys, owners = spectrum_keys(spectra), [0] * len(spectra)
        for specimen, rows in specimen_rows(spectra, str(path)).items():
            number, own = self._numbers.setdefault(specimen, len(self._numbers)), self._diagnoses[specimen]
            self._ids.check(spectra, specimen, rows)
            for row in rows.tolist():
                own.setdefault(keys[row], diagnoses[row])
                owners[row] = number
        return owners

    def verdicts(self, model: "Model", *, until_sure: bool) -> list[Row]:
        decided = []
        for specimen, own in self._diagnoses.items():
            taken = []
            for diagnosis in own.values():
                taken.append(diagnosis)
                if until_sure and model.settled(taken, len(own)):
                    break
            decided.append({"specimen": str(specimen), **model.verdict(taken).to_dict()})
        return decided


def _chunks(files: list[Path], options: DataOptions) -> Iterator[tuple[Path, Spectra, Ints]]:
    for path, spectra, numbers in read_each(files, options):
        with naming(path):
            spectra.shift_cm1  # noqa: B018
        yield path, spectra, numbers


def _diagnosed(
    model: "Model", files: list[Path], options: DataOptions, specimens: _Specimens | None, *, explain: bool
) -> Iterator[tuple[list[Row], list[int]]]:
    for path, spectra, numbers in _chunks(files, options):
        inspection = model.inspect(spectra) if explain else None
        diagnoses = inspection.diagnoses if inspection else model.classify(spectra)
        rows = result_rows(path, numbers, spectra, diagnoses)
        if inspection:
            for row, bands, position in zip(rows, inspection.bands, inspection.positions, strict=True):
                row.update(bands=list(map(asdict, bands)), position=position)
        yield rows, specimens.add(path, spectra, diagnoses) if specimens else []


def _with_verdicts(kept: IO[Any], decided: list[Row]) -> Iterator[tuple[Row, Row | None]]:
    kept.seek(0)
    for rows, owners in map(orjson.loads, kept):
        yield from zip(rows, [decided[owner] for owner in owners] or [None] * len(rows), strict=True)


def _seal(model: "Model", batches: Iterator[Spectra], path: Path, *, as_json: bool) -> None:
    from ramanlive.models import seal

    if path.exists():
        raise InputError(f"{path} exists: sealed predictions never replace a file")
    with replacing(path) as scratch:
        document, sha256 = seal(model, batches)
        scratch.write_bytes(document)
    return print_json({"sha256": sha256}) if as_json else print(sha256)
