"""`ramanlive evaluate`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ramanlive.cli._options import with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, note, print_json
from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.formats import DataOptions, read_dataset
from ramanlive.spectra import Spectra


@with_data_options
def command(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file.")],
    data: Annotated[Path, Argument(help="Spectra that the model was not trained on.")],
    key: Annotated[Path | None, Option(help="A table of their labels, if they have none.")] = None,
    report: Annotated[Path | None, Option(help="Also write a report, as one HTML file.")] = None,
    allow_same_group_ids: Annotated[
        bool, Option("--allow-same-group-ids", help="These are new subjects, whose ids merely collide.")
    ] = False,
    sealed: Annotated[Path | None, Option(help="Score the predictions of `classify --seal`.")] = None,
    sha256: Annotated[str | None, Option(help="The hash that sealing printed.")] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Test a model blind, on labelled spectra."""
    from ramanlive.cli.modelling._metrics_text import print_metrics
    from ramanlive.models import blind_test, blind_test_html, load_model

    if (sealed is None) != (sha256 is None):
        raise InputError("--sealed and --sha256 go together")
    check_distinct([model_file, data, key, sealed], [report])
    model = load_model(model_file)
    if model.info.target != "label":
        options = replace(options, target=options.target or model.info.target)
    with replacing(report) if report else nullcontext() as scratch:
        if key:
            spectra, unmeasured = _read_with_key(data, key, options, model.info.target)
        else:
            spectra, unmeasured = read_dataset(data, options, target_as=model.info.target), 0
        test = blind_test(
            model,
            spectra,
            allow_same_group_ids=allow_same_group_ids,
            sealed=(sealed.read_bytes(), sha256) if sealed and sha256 is not None else None,
        ).with_unmeasured(unmeasured)
        if scratch:
            source = f"{data.name}, with the key {key.name}" if key else data.name
            scratch.write_bytes(blind_test_html(model, test, name=model_file.name, data=source).encode())
    for warning in test.metrics.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(test.metrics.model_dump())
    else:
        print_metrics(test.metrics, model.info.verdict_rule)
    if report:
        note(f"Wrote {report}")


def _read_with_key(data: Path, key: Path, options: DataOptions, target: str) -> tuple[Spectra, int]:
    """The options that name or filter columns apply once the key's have joined the data's."""
    from ramanlive.formats.tables import read_table
    from ramanlive.models.validation.key import join_key

    heading = options.target or target
    table = read_table(key, heading)
    spectra = read_dataset(
        data, replace(options, target=None, group=None, specimen=None, where=(), rename=())
    )
    in_data, in_key = ({name.casefold() for name in each} for each in (spectra.columns, table))
    # The key may call the data's patients `group`, and may leave out what a filter does.
    roles = [
        name if name and name.casefold() in in_data - in_key else None
        for name in (options.group, options.specimen)
    ]
    spectra = DataOptions(group=roles[0], specimen=roles[1]).apply(spectra)
    filters = [
        text
        for text, condition in zip(options.where, options.conditions, strict=True)
        if condition.column.casefold() in in_data - {heading.casefold()}
    ]
    columns, unmeasured = join_key(
        spectra.columns, DataOptions(where=filters).passes(spectra), table, heading
    )
    options = replace(options, names=None, target=heading)
    return options.apply(spectra.replace(columns=columns), target_as=target), unmeasured
