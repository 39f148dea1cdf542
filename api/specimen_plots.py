"""The specimen report's two pictures, as what its template needs to write SVG."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ramanlive.models.report.plots import colour
from ramanlive.station.replies import Document
from ramanlive.station.replies.models import Legend

CHART_WIDTH, CHART_HEIGHT = 680, 110
REFUSED = "#dae0e8"
# Darker with severity, so that a grey print keeps the order.
MILDEST, MIDDLE, MOST_SEVERE = (134, 208, 184), (230, 159, 0), (178, 30, 30)
MIN_MAP_POINTS = 3


@dataclass(frozen=True)
class Chart:
    """The points and colour of each SVG polyline, and the x position of each labelled Raman shift."""

    lines: list[tuple[str, str]]
    ticks: dict[int, float]
    width: int = CHART_WIDTH
    height: int = CHART_HEIGHT


@dataclass(frozen=True)
class ClassMap:
    """A path of squares for each colour, in µm from the top left of the points."""

    paths: dict[str, str]
    step_um: float
    width_um: float
    height_um: float
    scan_id: int


def class_legend(model_info: Document) -> Legend:
    """The page shows these too, so that a colour means the same on the screen and on paper."""
    if not (severity := (model_info.get("verdict_rule") or {}).get("severity")):
        classes = model_info.get("classes", [])
        return Legend(classes=classes, colours=list(map(colour, range(len(classes)))), ordered=False)
    places = np.linspace(0, 2, len(severity))
    channels = [
        np.interp(places, range(3), ramp).astype(int)
        for ramp in zip(MILDEST, MIDDLE, MOST_SEVERE, strict=True)
    ]
    colours = ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in zip(*channels, strict=True)]
    return Legend(classes=severity, colours=colours, ordered=True)


def spectra_chart(inspections: list[Document], colours: Sequence[str | None]) -> Chart | None:
    if not inspections:
        return None
    shift_cm1 = inspections[0]["processed_cm1"]
    rows = np.array([inspection["processed"] for inspection in inspections])
    extent_cm1 = shift_cm1[[0, -1]]
    x = np.asarray(np.interp(shift_cm1, extent_cm1, (0, CHART_WIDTH)))
    heights = np.interp(rows, (rows.min(), rows.max()), (CHART_HEIGHT - 4, 4))
    step_cm1 = next((step for step in (10, 50, 100, 200, 500) if np.ptp(extent_cm1) / step <= 10), 1000)
    shifts_cm1 = range(int(np.ceil(extent_cm1[0] / step_cm1)) * step_cm1, int(extent_cm1[1]) + 1, step_cm1)
    points = (
        " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True)) for y in heights
    )
    return Chart(
        [(line, shade or colour(0)) for line, shade in zip(points, colours, strict=True)],
        {shift: float(np.interp(shift, extent_cm1, (0, CHART_WIDTH))) for shift in shifts_cm1},
    )


def class_map(diagnoses: list[Document], colours: Mapping[str, str]) -> ClassMap | None:
    """Of the scan with the most places. Another scan may have had the slide elsewhere on the stage."""
    by_scan: dict[int, dict[tuple[float, float], str]] = defaultdict(dict)
    rank = {shade: place for place, shade in enumerate((REFUSED, *colours.values()))}
    for each in diagnoses:
        if each["x_um"] is not None and each["y_um"] is not None:
            own, place = by_scan[each["scan_id"]], (each["x_um"], each["y_um"])
            own[place] = max(
                own.get(place, REFUSED), colours.get(each["label"], REFUSED), key=rank.__getitem__
            )
    scan_id, shades = max(reversed(by_scan.items()), key=lambda item: len(item[1]), default=(0, {}))
    if len(shades) < MIN_MAP_POINTS or not colours:
        return None
    from scipy.spatial import KDTree

    places = np.array(list(shades)) * (1, -1)
    places -= places.min(axis=0)
    step_um = max(float(np.median(KDTree(places).query(places, 2)[0][:, 1])), places.max() / 300)
    paths = dict.fromkeys(rank, "")
    for shade in set(shades.values()):
        own_places = places[np.array(list(shades.values())) == shade].tolist()
        paths[shade] = "".join(f"M{x:.5g} {y:.5g}h0" for x, y in own_places)
    width_um, height_um = (places.max(axis=0) + step_um).tolist()
    return ClassMap(paths, step_um, width_um, height_um, scan_id)
