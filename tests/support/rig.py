"""Stations and services for tests."""

import functools
import math
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx2
import numpy as np

from ramanlive.api.server import Server, reserve_port
from ramanlive.errors import Cancelled
from ramanlive.models import TrainSettings, train
from ramanlive.simulators import SimulatedBench
from ramanlive.station.bench.devices import open_devices
from ramanlive.station.demo import simulate_cohort
from ramanlive.station.requests import CalibrationRequest, ScanRequest
from ramanlive.station.settings import Settings
from ramanlive.station.station import Station

TOKEN = "test-token"
TRAVEL = {"x_um": (-500, 500), "y_um": (-500, 500)}


@functools.cache
def cohort():
    return simulate_cohort(8, 10)


@functools.cache
def cell_model(components=12):
    return train(cohort(), TrainSettings(components=components, range=(450, 1800)))


def eventually(look, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := look()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.005)
    return result


def finish(station, request):
    scan_id = station.submit(request, "tester")
    return ended(station, scan_id)


def ended(station, scan_id):
    eventually(lambda: station.scans.describe(scan_id)["finished_at"])
    return station.scans.describe(scan_id)


def scan(station, **fields):
    return finish(station, ScanRequest(**{"sample": "S1"} | fields))


def diagnoses_of(station, finished):
    return [station.history.diagnosis(each) for each in station.history.diagnoses(0, 10**6, finished["id"])]


def make_ready(station, bench):
    """Armed, calibrated, with a model, over a high-grade smear."""
    station.models.activate(station.models.add(cell_model().to_bytes(), "cells", "tester"), "tester")
    if station.bench.guard:
        station.arm(50, "tester")
    bench.place("paracetamol")
    assert finish(station, CalibrationRequest(standard="paracetamol", exposure_s=0.1))["error"] is None
    bench.place("high grade", 0)


def station_settings(folder, **settings):
    return Settings(**{"data_dir": folder, "port": 0, "token": TOKEN, "min_free_disk_mb": 1} | settings)


@contextmanager
def sim_station(folder, *, ready=True, time_scale=math.inf, **settings):
    usual = {"spectrometer": "sim:", "laser": "sim:", "stage": "sim:", "max_power_mw": 100, "travel": TRAVEL}
    settings = station_settings(folder, **usual | settings)
    bench = SimulatedBench(time_scale=time_scale)
    with Station(settings, open_devices(settings, bench)) as station:
        if ready:
            make_ready(station, bench)
        yield station


class Gate:
    """Lets the bench measure so many `spectra`. A scan then holds, lit, until it is stopped or allowed more.

    So a test acts on a running scan at a known point, however fast or slow the machine is.
    """

    def __init__(self, station, spectra=0):
        self._allowed, self._measured, self._waiting = spectra, 0, None
        bench, measure = station.bench, station.bench.measure_sample

        def gated(setup, request, exposure_s, cancel):
            if self._measured >= self._allowed:
                bench.laser.light(cancel)
            while self._measured >= self._allowed:
                self._waiting = cancel
                if cancel.wait(0.02):
                    raise Cancelled
            self._waiting = None
            self._measured += 1
            return measure(setup, request, exposure_s, cancel)

        bench.measure_sample = gated

    @property
    def holding(self):
        return self._measured >= self._allowed and (cancel := self._waiting) and not cancel.is_set()

    def allow(self, spectra=math.inf):
        """From now on."""
        self._allowed = self._measured + spectra


def knock(station, monkeypatch):
    """Shift every spectrum by two pixels."""
    expose = station.devices.source.expose

    def knocked(*arguments):
        frame = expose(*arguments)
        frame.counts[:] = np.roll(frame.counts, 2)
        return frame

    monkeypatch.setattr(station.devices.source, "expose", knocked)


def client_of(url, token=TOKEN, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False, **options)


@contextmanager
def serving(station, **options):
    """A real server on a free loopback port. The client also has the sign-in `link` and `printed_link`."""
    links = []
    with reserve_port(station.settings) as listener:
        server = Server(station, listener, links.append)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            eventually(lambda: links)
            with client_of(server.url, **options) as client:
                client.link, client.printed_link = f"{server.url}/?token={TOKEN}", links[0]
                yield client
        finally:
            station.begin_closing()
            server.should_exit = True
            thread.join()


@contextmanager
def service_process(*arguments, **popen):
    """`ramanlive ARGUMENTS --port 0` in a process of its own. The client also has `process` and `link`."""
    command = [sys.executable, "-c", "from ramanlive.cli._main import main; main()", *map(str, arguments)]
    environment = os.environ | {"RAMANLIVE_TOKEN": TOKEN}
    with subprocess.Popen(
        [*command, "--port", "0"], stdout=subprocess.PIPE, text=True, env=environment, **popen
    ) as process:
        try:
            link = next(filter(None, (re.search(r"(http\S+)/\?token=\S+", line) for line in process.stdout)))
            with client_of(link[1]) as client:
                client.process, client.link = process, f"{link[1]}/?token={TOKEN}"
                yield client
        finally:
            process.kill()


def rest_scan(client, path="/v1/scans", **body):
    """Post a request, and wait for the scan's end."""
    started = client.post(path, json=body)
    assert started.status_code == 202, started.text
    return client.get(f"/v1/scans/{started.json()['id']}", params={"wait": 50}).json()
