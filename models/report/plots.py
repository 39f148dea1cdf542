"""The report's plots, as the plain data that plotly.js draws."""

import html
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ramanlive.arrays import Floats
from ramanlive.models.kinds.interface import Linear
from ramanlive.models.kinds.radial_basis import RadialBasis
from ramanlive.models.kinds.tree_arrays import LEAF, Trees
from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.model import Model
from ramanlive.models.report.tree import variable_axis
from ramanlive.models.selection import Selection
from ramanlive.processing import unbroken_pieces

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#333333")
MARKERS = ("circle", "diamond", "square", "triangle-up", "cross")
INK, GREY = "#16222f", "#9aa7b5"
SHIFT = "Raman shift (cm⁻¹)"
LONGEST_NAME = 28
MAX_POINTS = 5000

Trace = dict[str, Any]


@dataclass(frozen=True)
class Plot:
    """`span` is how many sixths of the page's width it takes."""

    title: str
    caption: str
    x_title: str
    y_title: str
    traces: list[Trace]
    span: int = 3
    layout: dict[str, Any] = field(default_factory=dict)


def colour(code: int) -> str:
    return COLOURS[code % len(COLOURS)]


def validation_plots(
    metrics: Metrics | QuantityMetrics, name: str, known: Floats, outputs: Floats
) -> list[Plot]:
    """`known` and `outputs` are the truth and the answer of each answered spectrum."""
    plots = _class_plots(metrics) if isinstance(metrics, Metrics) else _quantity_plots(name, known, outputs)
    measure = "Balanced accuracy" if isinstance(metrics, Metrics) else "RMSE"
    if test := metrics.permutation_test:
        own = metrics.balanced_accuracy if isinstance(metrics, Metrics) else metrics.rmse
        bars = {"type": "histogram", "x": test.scores, "marker": {"color": GREY}}
        caption = (
            f"The whole procedure on {len(test.scores)} shuffles of the targets: p = {test.p_value:.3g}."
        )
        plots.append(
            Plot("Permutation test", caption, measure, "Shuffles", [bars], layout=_mark(own, "model"))
        )
    if curve := metrics.learning_curve:
        scores = np.array([point.score for point in curve])
        low, high = np.transpose([point.interval or (point.score, point.score) for point in curve])
        ends = {"array": _numbers(high - scores), "arrayminus": _numbers(scores - low), "thickness": 1}
        line = _line([point.groups for point in curve], scores, mode="lines+markers", error_y=ends)
        caption = "With 95% intervals. A curve that has not levelled off says that more groups would help."
        plots.append(Plot("Learning curve", caption, "Groups", measure, [line]))
    return plots


def spectrum_plots(model: Model) -> list[Plot]:
    axis, evidence, plane = model.parts.pipeline.axis, model.parts.evidence, model.score_map
    bands, means, points = [], [], []
    for code, (name, placed) in enumerate(plane["points"].items()):
        mean, spread = evidence.class_means[code], evidence.class_spreads[code]
        bands += [_band(axis[run], mean[run], spread[run], code) for run in unbroken_pieces(axis)]
        means.append(_spectrum(axis, mean, code, name))
        x, y = np.reshape(placed, (-1, 2)).T
        points.append(_dots(x, y, code, name=plain_text(name)))
    title = "Class means" if model.info.classes else "Mean spectrum"
    caption = "Processed training spectra, with one standard deviation either side."
    plots = [Plot(title, caption, SHIFT, "Processed intensity", bands + means, 6)]
    if model.info.classes:
        apart = evidence.class_means - evidence.class_means.mean(axis=0)
        traces = [_spectrum(axis, apart[code], code, name) for code, name in enumerate(model.info.classes)]
        caption = "Each class's mean, less the mean of the classes."
        plots.append(Plot("Class differences", caption, SHIFT, "Difference", traces, 6))
    loadings = [
        _spectrum(axis, row, None, name) | {"line": {"color": shade, "width": 1.2}}
        for name, row, shade in zip(plane["axes"], model.parts.score_map.loadings, (INK, GREY), strict=True)
    ]
    caption = "Training spectra" + (": new groups will lie less far apart." if model.info.classes else ".")
    return [
        *plots,
        Plot("Score plot", caption, plane["axes"][0], plane["axes"][1], points),
        Plot("Loadings", "What each shift adds to the score plot's two axes.", SHIFT, "Loading", loadings),
        *_own_weights(model),
    ]


def selection_plots(model: Model, selection: Selection) -> list[Plot]:
    axis, traces, kept = model.parts.pipeline.axis, selection.traces, selection.variables
    mean = model.parts.evidence.class_means.mean(axis=0)
    recipe = model.parts.classifier.members[0].recipe + 1
    caption = f"Chosen after recipe {recipe}, and shown on the mean spectrum after recipe 1."
    caption = caption if recipe > 1 else "On the mean processed spectrum."
    on_mean = [_spectrum(axis, mean, None, "mean spectrum"), _dots(axis[kept], mean[kept], 1, name="kept")]
    plots = [Plot("Chosen variables", caption, SHIFT, "Processed intensity", on_mean, 6)]
    error = "Error rate" if model.info.classes else "RMSECV"
    chosen, sizes, errors = int(traces["chosen"][0]), traces["sizes"], traces["errors"]
    if "coefficients" in traces:
        runs, mark = np.arange(1, len(sizes) + 1), _mark(chosen + 1, "chosen")
        paths = traces["coefficients"]
        lines = [_paths(np.delete(paths, kept, axis=1), "#c5ced8"), _paths(paths[:, kept], colour(1))]
        size = "Size of coefficient" if len(model.info.classes) > 2 else "Coefficient"
        by_run = (
            ("Variables", "How many each run began with.", "Variables", [_line(runs, sizes)]),
            (error, "Of each run's subset, by inner folds.", error, [_line(runs, errors)]),
            ("Coefficient paths", "The chosen variables are in colour.", size, lines),
        )
        return plots + [Plot(title, text, "Run", y, drawn, 2, mark) for title, text, y, drawn in by_run]
    if "merit" in traces:
        title, caption, values = "Merit", "Variables are kept from the highest down.", traces["merit"]
    elif "frequency" in traces:
        title, caption, values = "Frequency", "In the best fifth of the subsets tried.", traces["frequency"]
    else:
        title, caption, values = error, "Of each interval alone.", traces["interval_errors"]
    merit = [_spectrum(axis, values, None, "all"), _dots(axis[kept], values[kept], 1, name="kept")]
    plots.append(Plot(f"{title} by shift", caption, SHIFT, title, merit, 3 if len(sizes) > 1 else 6))
    if len(sizes) > 1:
        order = np.argsort(sizes)
        line = _line(sizes[order], errors[order], mode="lines+markers")
        mark = _mark(int(sizes[chosen]), "chosen")
        plots.append(Plot("Subsets tried", "Scored by inner folds.", "Variables", error, [line], 3, mark))
    return plots


def _class_plots(metrics: Metrics) -> list[Plot]:
    unit_square: Trace = {"xaxis": {"range": [-0.02, 1.02]}, "yaxis": {"range": [-0.02, 1.04]}}
    curves = []
    for code, (name, own) in enumerate(metrics.per_class.items()):
        if own.auc is not None and metrics.roc.get(name):
            label = f"{plain_text(name)} ({own.auc:.2f})"
            x, y = np.transpose(metrics.roc[name])
            thresholds: Trace = {}
            if at := metrics.roc_thresholds.get(name):
                hint = "Threshold %{customdata:.3f}<br>Sensitivity %{y:.2f}<br>1 − specificity %{x:.2f}"
                thresholds = {"customdata": _numbers(at), "hovertemplate": hint}
            curves.append(_line(x, y, colour(code), name=label, **thresholds))
    stated, right, counts = np.reshape(metrics.reliability, (-1, 3)).T
    marker = {"size": (6 + 16 * np.sqrt(counts / counts.max(initial=1))).tolist(), "line": {"width": 0}}
    texts = [f"{count:.0f} spectra" for count in counts]
    reliability = _line(stated, right, mode="lines+markers", marker=marker, text=texts)
    return [
        Plot(
            "ROC",
            "Each class against the rest, with the area under its curve.",
            "1 − specificity",
            "Sensitivity",
            [_guide([0, 1], [0, 1]), *curves],
            layout=unit_square | {"meta": "threshold"},
        ),
        Plot(
            "Reliability",
            "Below the diagonal the model is too sure of itself. Larger dots hold more spectra.",
            "Stated probability",
            "Share that was right",
            [_guide([0, 1], [0, 1]), reliability],
            layout=unit_square,
        ),
    ]


def _quantity_plots(name: str, known: Floats, outputs: Floats) -> list[Plot]:
    if not len(known):
        return []
    name, ends = plain_text(name), [known.min(), known.max()]
    rows = np.random.default_rng(0).permutation(len(known))[:MAX_POINTS]
    known, predicted = known[rows], outputs[rows, 0]
    against = [_guide(ends, ends), _dots(known, predicted, 0)]
    residuals = [_guide(ends, [0, 0]), _dots(known, predicted - known, 0)]
    caption = "A slope or a bend means an error that depends on the level."
    return [
        Plot("Predicted against known", "Held-out spectra.", f"Known {name}", f"Predicted {name}", against),
        Plot("Residuals", caption, f"Known {name}", "Predicted − known", residuals),
    ]


def _own_weights(model: Model) -> list[Plot]:
    """What the model's own fits look at, where the kind can say."""
    axis, members = variable_axis(model), model.parts.classifier.members
    first = members[0].predictor
    if isinstance(first, Trees) and len(first.roots) > 1 and not len(first.offset):
        forks = first.variable != LEAF
        use = np.bincount(first.variable[forks], first.sizes[forks], len(axis))
        bars: Trace = {"type": "bar", "x": _numbers(axis), "y": _numbers(use / (use.sum() or 1))}
        bars["marker"] = {"color": colour(0), "line": {"width": 1, "color": colour(0)}}
        caption = "Each split counts by the training spectra that reach it."
        return [Plot("Where the forest splits", caption, SHIFT, "Share of splits", [bars], 6)]
    sloped = [(each, each.predictor) for each in members if isinstance(each.predictor, Linear | RadialBasis)]
    if not sloped:
        return []
    member, predictor = max(sloped, key=lambda pair: pair[0].weight)
    slopes = predictor.weights if isinstance(predictor, Linear) else predictor.mean_slopes()
    weights = member.weight * (slopes - (slopes.mean(axis=0) if model.info.classes else 0))
    traces = [
        _spectrum(axis, row, code, name)
        if model.parts.selection is None
        else _dots(axis, row, code, name=plain_text(name))
        for code, (name, row) in enumerate(
            zip(model.info.classes or [model.info.target], weights, strict=True)
        )
    ]
    subject = "each class's log-probability" if model.info.classes else "the prediction"
    which = "" if isinstance(predictor, Linear) else " on average"
    which += ", in the fit with the most weight" if len(members) > 1 else ""
    caption = f"What a unit of intensity after recipe {member.recipe + 1} adds to {subject}{which}."
    return [Plot("Coefficients", caption, SHIFT, "Coefficient", traces, 6)]


def plain_text(name: str) -> str:
    """plotly reads some tags and links in any text."""
    return html.escape(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…", quote=False)


def _numbers(values: ArrayLike) -> list[float]:
    """Short enough to keep the page small. NaN breaks a line."""
    return [float(f"{value:.6g}") for value in np.ravel(values).tolist()]


def _line(x: ArrayLike, y: ArrayLike, shade: str = COLOURS[0], width: float = 2, **more: Any) -> Trace:
    trace = {"x": _numbers(x), "y": _numbers(y), "mode": "lines", "line": {"color": shade, "width": width}}
    return trace | {"showlegend": "name" in more} | more


def _dots(x: ArrayLike, y: ArrayLike, code: int, **more: Any) -> Trace:
    marker = {"color": colour(code), "symbol": MARKERS[code % len(MARKERS)], "size": 6, "opacity": 0.75}
    return _line(x, y, mode="markers", marker=marker, **more)


def _guide(x: ArrayLike, y: ArrayLike) -> Trace:
    return _line(x, y, hoverinfo="skip", meta="guide") | {"line": {"color": GREY, "width": 1, "dash": "dash"}}


def _spectrum(axis: Floats, values: Floats, code: int | None, name: str) -> Trace:
    gaps = [piece.start for piece in unbroken_pieces(axis)[1:]]  # Where a recipe excluded a region.
    x, y = (np.insert(each, gaps, np.nan) for each in (axis, values))
    group = name if code is None else str(code)
    return _line(x, y, GREY if code is None else colour(code), 1.4, name=plain_text(name), legendgroup=group)


def _band(axis: Floats, mean: Floats, spread: Floats, code: int) -> Trace:
    x, y = np.concatenate([axis, axis[::-1]]), np.concatenate([mean + spread, (mean - spread)[::-1]])
    return _line(
        x, y, width=0, fill="toself", fillcolor=colour(code) + "22", hoverinfo="skip", legendgroup=str(code)
    )


def _paths(coefficients: Floats, shade: str) -> Trace:
    """One trace for all variables, each up to the run that drops it."""
    paths = np.pad(coefficients.T, ((0, 0), (0, 1)), constant_values=np.nan)
    drawn = np.isnan(paths) | (paths != 0) | (np.roll(paths, 1, axis=1) != 0)
    return _line(np.nonzero(drawn)[1] + 1, paths[drawn], shade, 1, hoverinfo="skip")


def _mark(x: float | None, label: str) -> dict[str, Any]:
    if x is None:
        return {}
    line = {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
    words = {"x": x, "y": 1, "yref": "paper", "yanchor": "bottom", "text": label, "showarrow": False}
    return {"shapes": [line | {"line": {"color": INK, "width": 1, "dash": "dot"}}], "annotations": [words]}
