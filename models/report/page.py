"""One self-contained HTML page about a model, made from its file alone."""

import base64
import hashlib
from importlib.resources import files
from itertools import chain
from typing import Any

import numpy as np
import orjson

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.files import PathLike, replacing
from ramanlive.models.explanation.bands import assignment
from ramanlive.models.model import Model
from ramanlive.models.report.plots import colour, selection_plots, spectrum_plots, validation_plots
from ramanlive.models.report.tree import tree_branches, tree_rules
from ramanlive.processing import Recipe


def report_html(model: Model) -> str:
    """The page fetches nothing, and its own policy lets only its two scripts run."""
    from jinja2 import Environment, StrictUndefined

    parts = model.parts
    plots = {"validation": validation_plots(model), "spectra": spectrum_plots(model), "selection": []}
    if parts.selection:
        try:
            plots["selection"] = selection_plots(model, parts.selection)
        except (LookupError, TypeError, ValueError):
            raise InputError("the model's record of its selection is damaged: train it again") from None
    own = files("ramanlive.models.report")
    sources = (files("plotly") / "package_data" / "plotly.min.js", own / "report.js")
    scripts = [source.read_text("utf-8") for source in sources]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["shown"] = _shown
    return environment.from_string((own / "report.html").read_text("utf-8")).render(
        info=model.info,
        figures=model.info.validation,
        sha256=model.sha256,
        points=len(parts.pipeline.axis),
        recipes=[_steps(each.recipe) for each in (parts.pipeline, *parts.classifier.alternatives)],
        plots=plots,
        kept=_stretches(parts.pipeline.axis, parts.selection.variables) if parts.selection else [],
        branches=tree_branches(model),
        rules=tree_rules(model),
        colour=colour,
        # No "<" is left, so no text can end the script element that holds this.
        plots_json=orjson.dumps(list(chain(*plots.values()))).decode().replace("<", "\\u003c"),
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts],
    )


def write_report(model: Model, path: PathLike) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(report_html(model).encode())


def _shown(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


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
