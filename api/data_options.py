"""The query parameters that say what is in an uploaded file."""

from typing import Annotated

from fastapi import Depends, Query

from ramanlive.formats import DataOptions
from ramanlive.spectra import AxisUnit


def _data_options(
    target: Annotated[
        str | None, Query(max_length=200, description="The column that holds the class.")
    ] = None,
    group_column: Annotated[
        str | None, Query(max_length=200, description="The column that holds the patient.")
    ] = None,
    specimen: Annotated[
        str | None, Query(max_length=200, description="The column that holds the specimen.")
    ] = None,
    names: Annotated[
        str | None, Query(max_length=200, description="Columns from file names, as in `{label}_{group}_*`.")
    ] = None,
    where: Annotated[list[str] | None, Query(description="Rows to keep, as `COLUMN=A,B`.")] = None,
    rename: Annotated[list[str] | None, Query(description="A new name for a class, as `OLD=NEW`.")] = None,
    axis: Annotated[str | None, Query(max_length=200, description="The array that holds the axis.")] = None,
    laser_nm: float | None = None,
    axis_unit: AxisUnit | None = None,
) -> DataOptions:
    """`group` was a patient's id here first, so the column is `group_column`. A client can name no file."""
    return DataOptions(
        target, group_column, specimen, names, where or (), rename or (), axis, None, laser_nm, axis_unit
    )


UploadOptions = Annotated[DataOptions, Depends(_data_options)]
