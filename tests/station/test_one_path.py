"""Whichever way a file reaches a model, its spectra get the same diagnoses."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from rig import cell_model, cohort, diagnoses_of, ended, eventually, scan, serving, station_settings

from ramanlive.formats import read, write
from ramanlive.station.station import Station

FAULTS = {
    "none": lambda counts: counts,
    "clipped": lambda counts: np.minimum(counts, np.quantile(counts, 0.9)),
    "noise": lambda counts: np.random.default_rng(int(counts.sum())).normal(100, 10, counts.size),
    "reversed": lambda counts: counts[::-1],
}
MARKS = [("", ""), ("saturated", ""), ("saturated", "100 to 200"), ("no_signal", ""), ("some note", "")]
ROWS = st.lists(
    st.tuples(st.integers(0, 239), st.sampled_from(list(FAULTS)), st.sampled_from(MARKS)),
    min_size=1,
    max_size=5,
    unique_by=lambda row: row[0],
)
NUMBERS = itertools.count()


def answers(diagnoses):
    return [
        {name: each[name] for name in ("outcome", "label", "probabilities", "reasons")} for each in diagnoses
    ]


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    cell_model().save(path := tmp_path_factory.mktemp("model") / "cells.rlm")
    return path


@settings(
    max_examples=6,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@example([(row, "none", MARKS[1]) for row in range(6)], "csv", 785, None)
@given(ROWS, st.sampled_from(["csv", "jdx"]), st.sampled_from([785, 785, 532]), st.sampled_from([None, True]))
def test_every_path_gives_the_same_diagnoses(tmp_path, cli, model_file, rows, ending, laser_nm, corrected):
    folder = tmp_path / str(next(NUMBERS))
    (watched := folder / "watched").mkdir(parents=True)
    codes, spans = zip(*(mark for _, _, mark in rows), strict=True)
    made = cohort()[[row for row, _, _ in rows]].replace(
        intensity=[FAULTS[fault](cohort().intensity[row]) for row, fault, _ in rows],
        columns={"refused": codes, "refused_cm1": spans},
        laser_nm=laser_nm,
        intensity_corrected=corrected,
    )
    write(path := watched / f"cells.{ending}", made)
    expected = answers(cli("classify", model_file, path, "--json").json["diagnoses"])
    if laser_nm == 785 and not corrected:
        assert all(
            each["outcome"] == "refused"
            for each, row in zip(expected, rows, strict=True)
            if row[2] == MARKS[1]
        )

    def station(name, **source):
        return Station(station_settings(folder / name, model=model_file, **source))

    got = {}
    with station("rest") as running, serving(running) as client:
        body = {
            "shift_cm1": made.axis.tolist(),
            "intensity": read(path).intensity.tolist(),
            "laser_nm": laser_nm,
        }
        body |= {"intensity_corrected": corrected, "refused": codes, "refused_cm1": spans}
        got["classify"] = client.post("/v1/classify", content=json.dumps(body)).json()["diagnoses"]
        [imported] = client.post("/v1/files", params={"name": path.name}, content=path.read_bytes()).json()[
            "items"
        ]
        got["files"] = diagnoses_of(running, imported)
        again = client.post(f"/v1/scans/{imported['id']}/reprocess", json={}).json()
        got["reprocess"] = diagnoses_of(running, ended(running, again["id"]))
        (exported := folder / "exported.csv").write_bytes(
            client.get(f"/v1/scans/{imported['id']}/export").content
        )
        got["export"] = cli("classify", model_file, exported, "--json").json["diagnoses"]
    with station("folder", spectrometer=f"folder:{watched}?settle_s=0.01") as running:
        eventually(running.history.last_diagnosis_id)
        got["folder"] = diagnoses_of(running, {"id": 1})
    with station("replay", spectrometer=f"replay:{path}") as running:
        got["replay"] = diagnoses_of(running, scan(running, count=len(rows)))
    assert {way: answers(diagnoses) for way, diagnoses in got.items()} == dict.fromkeys(got, expected)
