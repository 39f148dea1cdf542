"""Finding nuclei, autofocus, cell scans and adaptive maps, against measured data and the simulator's truth.

uv run python benchmarks/validation/microscope.py [nuclei] [focus] [cells] [duty] [tissue] [cartilage] [speed]
"""

import itertools
import math
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ramanlive.acquisition import open_camera, open_focus
from ramanlive.formats import read
from ramanlive.formats.pictures import read_picture
from ramanlive.models import TrainSettings, train
from ramanlive.processing.imaging import adaptive
from ramanlive.processing.imaging.focus import find_focus, picture_sharpness
from ramanlive.processing.imaging.nuclei import find_nuclei
from ramanlive.simulators import CLASSES, SimulatedBench
from ramanlive.station.demo import simulate_cohort
from ramanlive.station.microscope.microscope import FIRST_STEP_UM
from ramanlive.station.requests import ScanRequest

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
import nuclei_fields
import rig
import scope_rig
from micro_manager import demo_configuration

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
NEVER = threading.Event()
SLIDES_PER_CLASS = 6


def nuclei() -> None:
    for change in nuclei_fields.CHANGES:
        recall, precision = nuclei_fields.score(DATA / "images" / "nuclei", change)
        print(f"  {change}: recall {recall:.3f}, precision {precision:.3f}")


def _search(camera, drive, true_um: float, away_um: float) -> tuple[float, int]:
    looks = []

    def sharpness_at(z_um: float) -> float:
        looks.append(z_um)
        drive.move_to(z_um, NEVER)
        return picture_sharpness(camera.capture(NEVER))

    start_um = true_um + away_um
    found_um = find_focus(sharpness_at, start_um, (start_um - 60, start_um + 60), FIRST_STEP_UM)
    return abs(found_um - true_um), len(looks)


def focus() -> None:
    starts_um = np.linspace(-20, 20, 21)
    results = {"simulator": []}
    for seed in range(5):
        bench = SimulatedBench(seed, math.inf)
        bench.place(f"scattered {CLASSES[seed % 3]}")
        true_um = -bench.truth.defocus_um
        results["simulator"] += [
            _search(bench.camera, bench.focus_drive, true_um, each) for each in starts_um
        ]
    with tempfile.TemporaryDirectory() as folder:
        url = demo_configuration(Path(folder))
        with closing(open_camera(url)) as camera, closing(open_focus(url)) as drive:
            camera.connect(), drive.connect()
            results["Micro-Manager's beads"] = [_search(camera, drive, 0, each) for each in starts_um]
    for name, found in results.items():
        error_um, looks = np.max(found, axis=0)
        print(f"  {name}, {len(found)} starts: at worst {error_um:.2f} µm off, and {looks:.0f} pictures")


@contextmanager
def _station(severity=CLASSES, **settings) -> Iterator:
    model = train(simulate_cohort(), TrainSettings(severity=severity or ()))
    with (
        tempfile.TemporaryDirectory() as folder,
        scope_rig.microscope_station(Path(folder), max_emission_s=math.inf, **settings) as station,
    ):
        station.models.activate(station.models.add(model.to_bytes(), "demo", "tester"), "tester")
        yield station


def _run(station, **fields) -> tuple[dict, float]:
    """The ended scan, and how long it took on the bench's clock."""
    clock = station.devices.simulator.clock
    began_s, scan_id = clock.now_s(), station.submit(ScanRequest(**fields), "tester")
    station.scans.wait_until_ended(3600)
    scan = station.scans.describe(scan_id)
    assert scan["error"] is None, scan["error"]
    return scan, clock.now_s() - began_s


def cells() -> None:
    """Each way of ending a scan, on the same slides."""
    ways = {"50 cells": {}, "until sure": {}, "until sure, rarest share 0.2": {"rarest_share": 0.2}}
    for title, severity in (("with a severity order", CLASSES), ("without one", None)):
        print(f"  {title}")
        with _station(severity) as station, rig.serving(station) as client:
            bench, full_s = station.devices.simulator, None
            hits = scope_rig.log_exposures(bench)
            for way, options in list(ways.items())[: 3 if severity else 2]:
                seconds, outcomes, on_cell = Counter(), Counter(), []
                for label, patient in itertools.product(CLASSES, range(1, SLIDES_PER_CLASS + 1)):
                    bench.place(f"scattered {label}", patient)
                    hits.clear()
                    sample, search = f"{label} {patient} {way}", {"count": 50, "centre_um": (0, 0)} | options
                    sure = way != "50 cells"
                    seconds[label] += _run(
                        station, sample=sample, cells=search, until_sure=sure, exposure_s=1
                    )[1]
                    verdict = client.get("/v1/specimens", params={"sample": sample}).json()["label"]
                    outcomes[{label: "right", None: "inconclusive"}.get(verdict, "wrong")] += 1
                    on_cell += [hit.name == label for hit in hits if hit.lit]
                full_s = full_s or seconds
                shares = ", ".join(f"{label} {seconds[label] / full_s[label]:.2f}" for label in CLASSES)
                print(
                    f"    {way}: time {seconds.total() / full_s.total():.2f} ({shares}), {dict(outcomes)}, "
                    f"{np.mean(on_cell):.1%} on a single cell",
                    flush=True,
                )


def duty() -> None:
    """In real time, so that every step of ours counts."""
    with _station(time_scale=1) as station:
        bench = station.devices.simulator
        hits = scope_rig.log_exposures(bench)
        for title, sample, fields in (
            ("30 cells and a dark", "scattered healthy", {"cells": {"count": 30}}),
            (
                "until sure, with no dark",
                "scattered high grade",
                {"cells": {"count": 50}, "until_sure": True},
            ),
        ):
            bench.place(sample, 1)
            hits.clear()
            scan, took_s = _run(station, sample=title, exposure_s=1, **fields)
            share = sum(hit.exposure_s for hit in hits) / took_s
            print(f"  {title}: {scan['done']} spectra in {took_s:.1f} s, exposing {share:.1%} of the time")


def tissue() -> None:
    grid = {"x_um": -495, "y_um": -495, "step_um": 10, "columns": 100, "rows": 100}
    with _station() as station, rig.serving(station) as client:
        bench = station.devices.simulator
        for patient in range(3):
            for is_adaptive in (False, True):
                bench.place("tissue section", patient)
                scan, took_s = _run(
                    station, sample=f"{patient} {is_adaptive}", grid=grid | {"adaptive": is_adaptive}
                )
                whole = client.get(f"/v1/scans/{scan['id']}/map").json()
                right = [
                    each["label"] == bench.truth.class_at(each["x_um"], each["y_um"])
                    for each in whole["items"]
                ]
                print(
                    f"  section {patient}, {scan['done']} points in {took_s:.0f} s: "
                    f"{np.mean(right):.1%} true, smallest lesion {whole['smallest_lesion_um']:.0f} µm"
                )


def _sample(columns: int, rows: int, evidence: np.ndarray, budget: int) -> tuple[np.ndarray, list[float]]:
    """The inferred classes, and each choice's processor time. Results come one point late."""
    sampler, points, times_s = (
        adaptive.AdaptiveSampler(columns, rows, adaptive.lattice(columns, rows, budget, None)),
        [],
        [],
    )
    for _ in range(budget):
        began_s = time.process_time()
        if len(points) > 1:
            sampler.record(points[-2], evidence[points[-2]])
        points.append(sampler.next_point())
        times_s.append(time.process_time() - began_s)
    classes = adaptive.infer(columns, np.array(points), evidence[points], np.arange(columns * rows)).argmax(
        axis=1
    )
    classes[points] = evidence[points].argmax(axis=1)
    return classes, times_s


def cartilage() -> None:
    spectra = read(DATA / "labelled" / "cartilage_map.csv")
    spectra = spectra[np.lexsort((spectra.columns["x_um"], spectra.columns["y_um"]))]
    labels = spectra.columns["label"]
    known = np.flatnonzero(labels != "")
    model = train(
        spectra[known].replace(columns={"label": labels[known], "group": (known // 175).astype(str)})
    )
    classes = model.info.classes
    by_model = [[*each.outputs(classes), each.outcome == "refused"] for each in model.classify(spectra)]
    by_authors = [[label == name for name in (*classes, "")] for label in labels]
    budget = adaptive.usual_budget(len(spectra))
    for name, full in (("a model's diagnoses", by_model), ("the authors' bare labels", by_authors)):
        evidence = adaptive.class_evidence(np.array(full, dtype=float))
        agreement = np.mean(_sample(35, 25, evidence, budget)[0] == evidence.argmax(axis=1))
        print(f"  {name}: {agreement:.1%} as in the full map, from {budget / len(spectra):.1%} of the points")


def speed() -> None:
    field = read_picture(DATA / "images" / "nuclei" / "field00.png", "field")
    find_nuclei(field, nuclei_fields.DIAMETER_PX)
    for picture in (field, np.tile(field, (8, 7))):
        began_s = time.process_time()
        found = len(find_nuclei(picture, nuclei_fields.DIAMETER_PX).centres_px)
        print(
            f"  {found} nuclei in {picture.size / 1e6:.1f} megapixels: {time.process_time() - began_s:.2f} s"
        )
    for side in (100, 316):
        rows, columns = np.indices((side, side)) * 12 / side
        evidence = np.eye(2)[(np.sin(rows) + np.cos(columns + rows / 3) > 0.4).ravel().astype(int)]
        times_ms = 1000 * np.array(_sample(side, side, evidence, side**2 // 10)[1])
        print(
            f"  next point of {side} x {side}: {times_ms.mean():.1f} ms, and {times_ms.max():.0f} ms at worst"
        )


if __name__ == "__main__":
    for part in (nuclei, focus, cells, duty, tissue, cartilage, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(part.__name__, flush=True)
            part()
