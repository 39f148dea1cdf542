"""A file as the body of a request, and the query parameters that say what is in it."""

import re
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from starlette.concurrency import run_in_threadpool

from ramanlive.errors import InputError
from ramanlive.formats import DataOptions, read_dataset
from ramanlive.spectra import AxisUnit, Spectra
from ramanlive.station.requests import Name

BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY: dict[str, Any] = {"requestBody": {"required": True, "content": BYTES}}


def _text(description: str) -> Any:
    return Query(max_length=200, description=description)


def _data_options(
    target: Annotated[str | None, _text("The column that holds the class.")] = None,
    group_column: Annotated[str | None, _text("The column that holds the patient.")] = None,
    specimen: Annotated[str | None, _text("The column that holds the specimen.")] = None,
    names: Annotated[str | None, _text("Columns from file names, as in `{label}_{group}_*`.")] = None,
    where: Annotated[list[str] | None, Query(description="Rows to keep, as `COLUMN=A,B`.")] = None,
    rename: Annotated[list[str] | None, Query(description="A new name for a class, as `OLD=NEW`.")] = None,
    axis: Annotated[str | None, _text("The array that holds the axis.")] = None,
    laser_nm: float | None = None,
    axis_unit: AxisUnit | None = None,
) -> DataOptions:
    """`group` was a patient's id here first, so the column is `group_column`. A client can name no file."""
    return DataOptions(
        target, group_column, specimen, names, where or (), rename or (), axis, None, laser_nm, axis_unit
    )


UploadOptions = Annotated[DataOptions, Depends(_data_options)]


def _scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ramanlive-") as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch_folder)]


@asynccontextmanager
async def received(request: Request, scratch: Path, name: str) -> AsyncIterator[Path]:
    """The body as a file. An error in the block calls it by the client's `name`."""
    # Of the client's name, only the ending reaches the disk.
    path = scratch / ("upload" + "".join(re.findall(r"(?:\.\w{1,8}){1,2}$", name, re.ASCII)))
    with path.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    try:
        yield path
    except InputError as error:
        raise InputError(str(error).replace(str(path), path.name).replace(path.name, name)) from None


async def _uploaded_spectra(
    request: Request, scratch: Scratch, options: UploadOptions, name: Name
) -> Spectra:
    async with received(request, scratch, name) as path:
        return await run_in_threadpool(read_dataset, path, options, target_as="label", file_name=name)


UploadedSpectra = Annotated[Spectra, Depends(_uploaded_spectra)]
