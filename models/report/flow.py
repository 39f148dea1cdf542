"""The flow of specimens through a blind test, laid out as the STARD 2015 guideline asks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.report.plots import GREY, INK, Plot, plain_text

MAX_BRANCHES = 5
# A box: its heading, its count, and the counts listed under it.
Box = tuple[str, int, dict[str, int]]


def flow_plot(metrics: Metrics | QuantityMetrics, unmeasured: int) -> Plot:
    """Of spectra, where specimens could not be scored."""
    unit = "specimens" if metrics.per_specimen else "spectra"
    total = metrics.per_specimen.specimens if metrics.per_specimen else metrics.spectra
    sizes = {"groups": metrics.groups, "spectra": metrics.spectra, "spectra refused": _refused(metrics)}
    outcomes = _outcomes(metrics)
    places = (np.arange(len(outcomes)) + 0.5) / len(outcomes)
    boxes = [
        ((f"Measured {unit}", total, sizes), 0.5, 1.0),
        *((box, x, 0.5) for box, x in zip(outcomes, places, strict=True)),
    ]
    lines = [(0.5, 0.8, 0.5, 0.6), (places[0], 0.6, places[-1], 0.6), *((x, 0.6, x, 0.45) for x in places)]
    if unmeasured:
        boxes.append((("In the key, but not measured", unmeasured, {}), 0.85, 0.93))
        lines.append((0.5, 0.89, 0.85, 0.89))
    hidden = {"visible": False, "range": [0, 1], "fixedrange": True}
    layout = {
        "xaxis": hidden,
        "yaxis": hidden,
        "margin": {"l": 0, "r": 0, "t": 4, "b": 0},
        "annotations": [_drawn(box, float(x), y) for box, x, y in boxes],
        "shapes": [
            {"type": "line", "layer": "below", "line": {"color": GREY}}
            | dict(zip(("x0", "y0", "x1", "y1"), map(float, ends), strict=True))
            for ends in lines
        ],
    }
    numbers = [
        {"name": name, "x": [count], "y": [0], "mode": "markers", "opacity": 0, "hoverinfo": "skip"}
        for (heading, own, listed), _, _ in boxes
        for name, count in {heading: own, **{f"{heading}: {name}": n for name, n in listed.items()}}.items()
    ]
    caption = "What the model said, and under each answer, what the reference said."
    return Plot(f"Flow of {unit}", caption, "Count", "", numbers, 6, layout)


def _refused(metrics: Metrics | QuantityMetrics) -> int:
    return round(metrics.refused * metrics.spectra)


def _outcomes(metrics: Metrics | QuantityMetrics) -> list[Box]:
    if isinstance(metrics, QuantityMetrics):
        if (own := metrics.per_specimen) is None:
            return [("Answered", metrics.spectra - _refused(metrics), {}), ("Refused", _refused(metrics), {})]
        shares = {"Interval holds the value": own.right, "Misses it": own.wrong, "None": own.inconclusive}
        return [(name, round(share * own.specimens), {}) for name, share in shares.items()]
    classes, specimens = list(map(plain_text, metrics.per_class)), metrics.per_specimen
    confusion = np.array(specimens.confusion if specimens else metrics.confusion)
    if specimens:
        count = round(specimens.inconclusive * specimens.specimens)
        undecided = _listed(classes, specimens.undecided) | {"is mixed": count - sum(specimens.undecided)}
        none: Box = ("Inconclusive", count, undecided)
        unclassed = specimens.specimens - count - int(confusion.sum())
    else:
        sizes = np.array([own.spectra for own in metrics.per_class.values()])
        none, unclassed = ("Refused", _refused(metrics), _listed(classes, sizes - confusion.sum(axis=1))), 0
    mixed: list[Box] = [("Given a class, but mixed", unclassed, {})] if unclassed else []
    if len(classes) > MAX_BRANCHES:
        right = int(confusion.trace())
        return [
            ("Right", right, {}),
            ("Wrong", int(confusion.sum()) - right + unclassed, {}),
            (*none[:2], {}),
        ]
    called = zip(classes, confusion.T, strict=True)
    return [
        *((f"Called {name}", int(own.sum()), _listed(classes, own)) for name, own in called),
        *mixed,
        none,
    ]


def _listed(classes: list[str], counts: Iterable[int]) -> dict[str, int]:
    return {f"is {name}": int(count) for name, count in zip(classes, counts, strict=True)}


def _drawn(box: Box, x: float, y: float) -> dict[str, Any]:
    heading, count, listed = box
    lines = [f"<b>{heading}: {count}</b>", *(f"{name}: {own}" for name, own in listed.items() if own)]
    frame = {"bgcolor": "#fff", "bordercolor": INK, "borderpad": 6, "showarrow": False, "align": "left"}
    return frame | {"x": x, "y": y, "xanchor": "center", "yanchor": "top", "text": "<br>".join(lines)}
