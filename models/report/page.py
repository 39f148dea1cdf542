"""One self-contained HTML page about a model, made from its file alone, or about its blind test."""

import hashlib
from datetime import date
from itertools import chain
from typing import Any

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.files import PathLike, replacing
from ramanlive.models.explanation.bands import assignment
from ramanlive.models.model import Model
from ramanlive.models.report.flow import flow_plot
from ramanlive.models.report.methods import methods_paragraph
from ramanlive.models.report.offline import offline_page
from ramanlive.models.report.plots import Plot, colour, selection_plots, spectrum_plots, validation_plots
from ramanlive.models.report.tree import tree_branches, tree_rules
from ramanlive.models.validation.blind_test import BlindTest
from ramanlive.processing import Recipe


def report_html(model: Model, *, name: str = "", data: str = "", added: date | None = None) -> str:
    """The validation report. A model file holds no name, data file or date, so they may be given."""
    parts, evidence = model.parts, model.parts.evidence
    rows = evidence.answered > 0
    held_out = validation_plots(
        model.info.validation, model.info.target, evidence.target[rows], evidence.held_out[rows]
    )
    plots = {"validation": held_out, "spectra": spectrum_plots(model), "selection": []}
    if parts.selection:
        try:
            plots["selection"] = selection_plots(model, parts.selection)
        except (LookupError, TypeError, ValueError):
            raise InputError("the model's record of its selection is damaged: train it again") from None
    return _render(
        model,
        plots,
        test=None,
        metrics=model.info.validation,
        methods=methods_paragraph(model),
        name=name,
        data=data,
        added=added,
        kept=_stretches(parts.pipeline.axis, parts.selection.variables) if parts.selection else [],
        branches=tree_branches(model),
        rules=tree_rules(model),
    )


def blind_test_html(model: Model, test: BlindTest, *, name: str = "", data: str = "") -> str:
    """The report on what `blind_test` found. `name` is the model's, and `data` that of the test's spectra."""
    rows, metrics = test.answered, test.metrics
    plots = {
        "flow": [flow_plot(metrics, test.unmeasured)],
        "validation": validation_plots(
            metrics, model.info.target, test.labels.target[rows], test.outputs[rows]
        ),
    }
    methods = methods_paragraph(model, metrics)
    return _render(
        model, plots, test=test, metrics=metrics, methods=methods, name=name, data=data, added=None
    )


def _render(model: Model, plots: dict[str, list[Plot]], **fields: Any) -> str:
    parts = model.parts
    return offline_page(
        "ramanlive.models.report",
        "report",
        list(chain(*plots.values())),
        info=model.info,
        sha256=model.sha256,
        data_sha256=hashlib.sha256(parts.fingerprints.spectra.astype("<i8").tobytes()).hexdigest(),
        points=len(parts.pipeline.axis),
        recipes=[_steps(each.recipe) for each in (parts.pipeline, *parts.classifier.alternatives)],
        plots=plots,
        colour=colour,
        **fields,
    )


def write_report(model: Model, path: PathLike) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(report_html(model).encode())


def _stretches(axis: Floats, variables: Ints) -> list[tuple[list[float], str | None]]:
    """The shifts of each run of neighbouring variables, and the assignment at its middle."""
    runs = np.split(axis[variables], np.flatnonzero(np.diff(variables) > 1) + 1)
    return [(run.tolist(), assignment(float(run.mean()))) for run in runs if len(run)]


def _steps(recipe: Recipe) -> list[tuple[str, dict[str, Any]]]:
    """Each step's name and plain settings. Reference spectra are left out."""
    return [
        (step.name, {name: value for name, value in step if name != "name" and len(str(value)) < 60})
        for step in recipe.steps
    ]
