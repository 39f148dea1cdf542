"""`ramanlive convert`: any readable files into one table."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli._options import with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, note, print_json
from ramanlive.formats import DataOptions, UnlikeChunks, read_chunks, read_many, write
from ramanlive.spectra import Spectra


@with_data_options
def command(
    files: Annotated[list[Path], typer.Argument(help="Files of spectra, folders, zip archives or sheets.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .csv table, or .jdx for JCAMP-DX.")],
    resample: Annotated[bool, typer.Option("--resample", help="Put files on different axes on one.")] = False,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Gather spectra into one CSV table or JCAMP-DX file, with their numbers unchanged."""
    check_distinct(files, [output])
    summary: dict[str, object] = {}

    def counted(chunks: Iterable[Spectra]) -> Iterator[Spectra]:
        count = 0
        for chunk in chunks:
            count += len(chunk)
            summary.update(spectra=count, points=chunk.axis.size, axis_unit=chunk.axis_unit)
            yield chunk

    def streamed() -> bool:
        """One large map passes in bounded memory. Parts that differ need a view of the whole."""
        try:
            write(output, counted(read_chunks(files[0], options, target_as="label")))
        except UnlikeChunks:
            return False
        return True

    if len(files) > 1 or resample or not streamed():
        write(output, counted([read_many(files, options, target_as="label", resample=resample)]))
    if as_json:
        print_json(summary)
    else:
        note(f"Wrote {summary['spectra']} x {summary['points']} points ({summary['axis_unit']}) to {output}")
