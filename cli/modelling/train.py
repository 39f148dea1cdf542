"""`ramanlive train`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ramanlive.cli._options import assigned, with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, note, print_json
from ramanlive.files import replacing
from ramanlive.formats import DataOptions, read_dataset

if TYPE_CHECKING:
    from ramanlive.models import ModelInfo

LISTED = 20


@with_data_options
def command(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="Spectra with label and group columns.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    kind: Annotated[
        str, Option(help="pc-lda, pls-da, plsr, tree, ann, logistic, svm, forest, som, rnn or auto.")
    ] = "pc-lda",
    range_cm1: Annotated[
        str | None,
        Option("--range", metavar="LOW:HIGH", help="In cm⁻¹. Default: the data's part of 400:1800."),
    ] = None,
    components: Annotated[int | None, Option(help="Use this many, and turn all tuning off.")] = None,
    shrinkage: Annotated[float | None, Option(help="Of pc-lda's covariance, from 0 to 1.")] = None,
    priors: Annotated[str | None, Option(help="balanced or observed.")] = None,
    option: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Fix another setting of the kind.")
    ] = None,
    tune: Annotated[bool, Option(help="Choose settings, cull and calibrate by inner folds.")] = True,
    recipe: Annotated[Path | None, Option(help="Preprocessing steps, as a TOML file.")] = None,
    select: Annotated[
        str | None, Option(help="Select variables inside each fold, such as with cars.")
    ] = None,
    select_option: Annotated[
        list[str] | None, Option("--select-set", metavar="NAME=VALUE", help="A setting of the selector.")
    ] = None,
    cv: Annotated[str, Option(metavar="loo|K", help="Leave one group out, or K folds of groups.")] = "5",
    independent: Annotated[
        bool, Option("--independent", help="Every spectrum comes from a different subject.")
    ] = False,
    batch: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold out whole days or instruments, and report each.")
    ] = None,
    severity: Annotated[
        str | None,
        Option(
            metavar="A,B", help="The classes from mildest to most severe. The most severe present decides."
        ),
    ] = None,
    max_error: Annotated[float, Option(help="The share of specimens that may get a wrong class.")] = 0.1,
    max_milder: Annotated[float, Option(help="The share that may get too mild a class.")] = 0.05,
    sensitivity: Annotated[
        str | None, Option(metavar="CLASS=SHARE", help="Find this share of one class, as in tumour=0.95.")
    ] = None,
    permutations: Annotated[int, Option(help="Validate again on this many shuffles of the labels.")] = 0,
    learning_curve: Annotated[
        bool, Option("--learning-curve", help="Validate again on fewer groups.")
    ] = False,
    report: Annotated[Path | None, Option(help="Also write a report, as one HTML file.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Threads. Default: one per processor.")] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Train a model, and validate it on groups that it has not seen."""
    from ramanlive.cli.modelling._metrics_text import print_metrics
    from ramanlive.models import TrainSettings, report_html, train, tree_rules
    from ramanlive.processing import Recipe

    # The other options are settings as they stand, under the same names.
    plain = {name: value for name, value in context.params.items() if name in TrainSettings.model_fields}
    parsed = {
        "kind": kind.lower(),
        "range": range_cm1,
        "options": assigned(option),
        "recipe": Recipe.from_toml(recipe) if recipe else None,
        "select": select and select.lower(),
        "select_options": assigned(select_option),
        "cv": cv.lower(),
        "target": options.target or "label",
    }
    settings = TrainSettings.model_validate(plain | parsed)
    check_distinct([data, recipe], [output, report])
    with (
        replacing(output) as scratch,
        replacing(report) if report else nullcontext() as report_scratch,
        _progress_bar() as progress,
    ):
        spectra = read_dataset(data, options)
        model = train(spectra, settings, progress=progress, jobs=jobs)
        scratch.write_bytes(model.to_bytes())
        if report_scratch:
            report_scratch.write_bytes(report_html(model, name=output.name, data=data.name).encode())
    rules = tree_rules(model)
    _print_notes(model.info)
    if as_json:
        print_json(model.info.model_dump() | {"sha256": model.sha256} | ({"rules": rules} if rules else {}))
    else:
        print("{} on {:.0f} to {:.0f} cm⁻¹".format(model.info.kind, *model.info.range_cm1))
        print_metrics(model.info.validation, model.info.verdict_rule)
        if rules:
            print(f"\n{rules}")
        print(f"\nWrote {output}" + (f" and {report}" if report else ""))


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training", total=None)
        yield lambda done, expected: bar.update(task, completed=done, total=expected)


def _print_notes(info: "ModelInfo") -> None:
    for warning in (*info.warnings, *info.validation.warnings):
        note(f"Warning: {warning}")
    by_code = defaultdict(list)
    for culled in info.culled:
        by_code[culled.code].append(str(culled.spectrum))
    for code, numbers in by_code.items():
        more = ", ... (--json lists all)" if len(numbers) > LISTED else ""
        note(f"Left out {len(numbers)} spectra as {code}: {', '.join(numbers[:LISTED])}{more}")
