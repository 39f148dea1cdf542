"""A station's REST API as a lab uses it, and spectra that no test has sent before."""

import functools
import itertools
from contextlib import contextmanager

import numpy as np
from rig import cell_model, cohort, eventually, serving, station_settings

from ramanlive.formats import table_text
from ramanlive.station.station import Station

_SEEDS = itertools.count()


@functools.cache
def _clear_cases(label):
    sureness = [(each.probabilities or {}).get(label, 0) for each in cell_model().classify(cohort())]
    return np.argsort(sureness)[-20:]


def cells(label, count, /, **columns):
    """New spectra that the model clearly calls `label`. A column may be one value for all."""
    chance = np.random.default_rng(next(_SEEDS))
    spectra = cohort()[chance.choice(_clear_cases(label), count)]
    counts = spectra.intensity + chance.normal(0, 0.5, spectra.intensity.shape)
    columns = {name: np.broadcast_to(value, count) for name, value in columns.items()}
    return spectra.replace(intensity=counts.round(2), columns=columns)


class Lab:
    def __init__(self, station, client):
        self.station, self.client = station, client

    def get(self, path, **params):
        response = self.client.get(f"/v1/{path}", params=params)
        assert response.is_success, response.text
        return response.json()

    def post(self, path, **body):
        response = self.client.post(f"/v1/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def items(self, path, **params):
        return self.get(path, **params)["items"]

    def status(self, path, **params):
        return self.client.get(f"/v1/{path}", params=params).status_code

    def verdict(self, sample, **params):
        return self.get("specimens", sample=sample, **params)

    def ended(self, scan):
        return self.get(f"scans/{scan['id']}", wait=50)

    def scan(self, sample, **body):
        return self.ended(self.post("scans", sample=sample, **body))

    def send(self, spectra, name="cells.csv", **params):
        content = spectra if isinstance(spectra, bytes) else table_text(spectra)
        return self.client.post("/v1/files", params={"name": name, **params}, content=content)

    def upload(self, spectra, name="cells.csv", **params):
        response = self.send(spectra, name, **params)
        assert response.status_code == 201, response.text
        return response.json()["items"]

    def classify(self, spectra, key=None, **body):
        body |= {"shift_cm1": spectra.axis.tolist(), "intensity": spectra.intensity.tolist()}
        return self.client.post("/v1/classify", json=body, headers={"Idempotency-Key": key} if key else {})

    def correct(self, scan, reason="a mistake", **changes):
        return self.post(f"scans/{scan['id']}/corrections", reason=reason, **changes)

    def scans_of_file(self, name, count=1):
        """Waits for that many, and gives them oldest first."""

        def found():
            scans = [
                scan
                for scan in self.items("scans", after=0, limit=10_000)
                if scan["request"].get("file") == name
            ]
            return scans if len(scans) >= count else None

        return eventually(found)

    def activate(self, model):
        model_id = self.client.post("/v1/models", params={"name": "cells"}, content=model.to_bytes()).json()[
            "id"
        ]
        self.post(f"models/{model_id}/activate")
        return model_id


@contextmanager
def lab_of(station):
    with serving(station) as client:
        yield Lab(station, client)


@contextmanager
def file_lab(folder, **settings):
    """A station without a bench, with the model active."""
    with Station(station_settings(folder, **settings)) as station, lab_of(station) as lab:
        if not station.models.active:
            lab.activate(cell_model())
        yield lab
