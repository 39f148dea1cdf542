"""`ramanlive classify`."""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import orjson
import typer

from ramanlive.cli._diagnosis_text import diagnosis_line
from ramanlive.cli._output import JsonFlag, print_json
from ramanlive.cli._reading import AxisUnitOption, LaserNm
from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.spectra import Spectra

if TYPE_CHECKING:
    from ramanlive.models import Diagnosis, Model

SPOOLED_BYTES = 2**22
Chunks = Iterator[tuple[Path, int, Spectra]]


def command(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    files: Annotated[list[Path], typer.Argument(help="Spectra.")],
    explain: Annotated[bool, typer.Option("--explain", help="Add the bands that drove each answer.")] = False,
    verdicts: Annotated[bool, typer.Option("--verdicts", help="Add one verdict per specimen.")] = False,
    seal_to: Annotated[
        Path | None, typer.Option("--seal", help="Write the answers to this file, and print only its hash.")
    ] = None,
    laser_nm: LaserNm = None,
    axis_unit: AxisUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Give each spectrum a diagnosis, or the reason why there is none."""
    from ramanlive.formats import read_chunks
    from ramanlive.models import load_model, seal

    model = load_model(model_file)
    if verdicts and not model.info.classes:
        raise InputError("--verdicts needs a model of classes, not of a quantity")

    def chunks() -> Chunks:
        for path in files:
            start = 0
            for spectra in read_chunks(path, laser_nm=laser_nm, axis_unit=axis_unit):
                _check_axis(path, spectra)
                yield path, start, spectra
                start += len(spectra)

    if seal_to:
        if seal_to.exists():
            raise InputError(f"{seal_to} exists: sealed predictions never replace a file")
        with replacing(seal_to) as scratch:
            document, sha256 = seal(model, (spectra for _, _, spectra in chunks()))
            scratch.write_bytes(document)
        return print_json({"sha256": sha256}) if as_json else print(sha256)
    # Nothing is printed until every file has been read, and a large map does not fill the memory.
    with tempfile.SpooledTemporaryFile(SPOOLED_BYTES, "w+", encoding="utf-8") as spool:
        _write(spool, model, chunks(), explain=explain, verdicts=verdicts, as_json=as_json)
        spool.seek(0)
        return shutil.copyfileobj(spool, sys.stdout)


def _check_axis(path: Path, spectra: Spectra) -> None:
    try:
        spectra.shift_cm1  # noqa: B018
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _write(
    out: IO[str], model: "Model", chunks: Chunks, *, explain: bool, verdicts: bool, as_json: bool
) -> None:
    from ramanlive.models import specimen_verdict

    specimens: dict[str, list[Diagnosis]] = defaultdict(list)
    separator = ""
    if as_json:
        out.write('{"diagnoses":[')
    for path, start, spectra in chunks:
        inspection = model.inspect(spectra) if explain else None
        diagnoses = inspection.diagnoses if inspection else model.classify(spectra)
        answers = [diagnosis.to_dict() for diagnosis in diagnoses]
        if inspection:
            for answer, bands, position in zip(answers, inspection.bands, inspection.positions, strict=True):
                answer.update(bands=[band.to_dict() for band in bands], position=position)
        if verdicts:
            for name, diagnosis in zip(_specimen_names(path, spectra), diagnoses, strict=True):
                specimens[name].append(diagnosis)
        if as_json:
            out.write(separator + orjson.dumps(answers).decode()[1:-1])
            separator = ","
        else:
            out.write(
                "".join(
                    f"{path} #{row}: {diagnosis_line(each)}\n" for row, each in enumerate(answers, start + 1)
                )
            )
    decided = [{"specimen": name, **specimen_verdict(own).to_dict()} for name, own in specimens.items()]
    if as_json:
        out.write(f'],"verdicts":{orjson.dumps(decided).decode()}}}\n' if verdicts else "]}\n")
    else:
        out.write(
            "".join(f"Specimen {verdict['specimen']}: {diagnosis_line(verdict)}\n" for verdict in decided)
        )


def _specimen_names(path: Path, spectra: Spectra) -> list[str]:
    present: list[str] = [name for name in ("group", "specimen") if name in spectra.columns]
    if present == ["group"] and "label" in spectra.columns:
        present.append("label")
    columns = [spectra.columns[name].astype(str).tolist() for name in present] or [[str(path)] * len(spectra)]
    return ["/".join(values) for values in zip(*columns, strict=True)]
