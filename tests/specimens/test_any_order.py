"""Whatever is done, in whatever order, each verdict is that of `classify --verdicts` on the right spectra."""

import itertools
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from lab import cells, file_lab
from rig import cell_model

from ramanlive.formats import merge, write
from ramanlive.station.store.upkeep.verify import verify

SAMPLES, PATIENTS = st.sampled_from(["s1", "S1", "s2"]), st.sampled_from(["Éva", "éva", "Bo"])
CLASSES, COUNTS, CHOICE = st.sampled_from(["healthy", "high grade"]), st.integers(1, 4), st.integers(0, 999)
COMPARED = ("outcome", "label", "spectra", "answered", "votes", "reasons")
# By another process, since closing a file here would drop this one's locks on it.
COPY = "import shutil, sys; shutil.copytree(*sys.argv[1:], ignore=shutil.ignore_patterns('*-shm', '*.lock'))"


class Lab(RuleBasedStateMachine):
    """`scans` is the plain truth: whose each scan is, and its spectra."""

    def __init__(self, folders, cli):
        super().__init__()
        self.folders, self.cli = folders, cli
        self.scans, self.files, self.requests, self.cursor, self.polled = {}, [], [], 0, {}
        self.running = ExitStack()
        self.start(next(folders))

    def start(self, folder):
        self.running.close()
        self.folder = folder
        self.lab = self.running.enter_context(file_lab(folder))

    def keep(self, scan_id, spectra, patient, sample):
        self.scans[scan_id] = {"patient": patient, "sample": sample, "withdrawn": False, "spectra": spectra}

    def pick(self, choice):
        return list(self.scans)[choice % len(self.scans)]

    @rule(label=CLASSES, count=COUNTS, patient=PATIENTS, sample=SAMPLES)
    def upload(self, label, count, patient, sample):
        table = cells(label, count, group=patient, specimen=sample)
        [scan] = self.lab.upload(table)
        self.keep(scan["id"], table, patient, sample)
        self.files.append({"table": table, "ids": (patient, sample), "scans": [scan["id"]]})

    def whole_files(self):
        return [
            each for each in self.files if not any(self.scans[scan]["withdrawn"] for scan in each["scans"])
        ]

    @precondition(whole_files)
    @rule(
        choice=CHOICE,
        name=st.sampled_from(["cells.csv", "renamed.csv"]),
        patient=st.sampled_from(["", "Copy"]),
    )
    def upload_again(self, choice, name, patient):
        file = self.whole_files()[choice % len(self.whole_files())]
        assert self.lab.send(file["table"], name, **{"group": patient} if patient else {}).status_code == 409

    @precondition(whole_files)
    @rule(choice=CHOICE, label=CLASSES, count=COUNTS)
    def upload_grown(self, choice, label, count):
        """The new rows go where the first ones are now."""
        file = self.whole_files()[choice % len(self.whole_files())]
        more, first = (
            cells(label, count, group=file["ids"][0], specimen=file["ids"][1]),
            self.scans[file["scans"][0]],
        )
        file["table"] = merge([file["table"], more])
        [scan] = self.lab.upload(file["table"], "grown.csv")
        self.keep(scan["id"], more, first["patient"], first["sample"])
        file["scans"].append(scan["id"])

    @rule(label=CLASSES, count=COUNTS, patient=PATIENTS, sample=SAMPLES)
    def classify(self, label, count, patient, sample):
        self.requests.append((cells(label, count), f"key {len(self.requests)}", patient, sample))
        self.retry(len(self.requests) - 1, with_key=True)

    @precondition(lambda self: self.requests)
    @rule(choice=CHOICE, with_key=st.booleans())
    def retry(self, choice, with_key):
        spectra, key, patient, sample = self.requests[choice % len(self.requests)]
        sent = self.lab.classify(spectra, key if with_key else None, sample=sample, patient=patient)
        if (scan_id := sent.json()["diagnoses"][0]["scan_id"]) not in self.scans:
            self.keep(scan_id, spectra, patient, sample)

    @precondition(lambda self: self.scans)
    @rule(
        choice=CHOICE,
        change=st.one_of(
            st.fixed_dictionaries({name: values})
            for name, values in {"sample": SAMPLES, "patient": PATIENTS, "withdrawn": st.booleans()}.items()
        ),
    )
    def correct(self, choice, change):
        self.lab.correct({"id": self.pick(choice)}, **change)
        self.scans[self.pick(choice)] |= change

    @precondition(lambda self: self.scans)
    @rule(choice=CHOICE, waits=st.booleans())
    def reprocess(self, choice, waits):
        started = self.lab.client.post(f"/v1/scans/{self.pick(choice)}/reprocess", json={})
        assert started.status_code == (409 if self.scans[self.pick(choice)]["withdrawn"] else 202)
        if started.is_success and waits:
            self.lab.ended(started.json())
        elif started.is_success:
            self.kill()

    @rule()
    def restart(self):
        self.start(self.folder)

    @rule()
    def kill(self):
        """Go on from the files as they are between two commits, with no orderly stop."""
        with self.lab.station.store._write_lock:
            subprocess.run(
                [sys.executable, "-I", "-S", "-c", COPY, self.folder, copy := next(self.folders)], check=True
            )
        self.start(copy)

    @precondition(lambda self: self.scans)
    @rule()
    def compare(self):
        for verdict in self.lab.items("verdicts", after=self.cursor):
            self.cursor, self.polled[verdict["patient"].lower(), verdict["sample"].lower()] = (
                verdict["id"],
                verdict,
            )
        parts = [
            scan["spectra"].replace(
                columns={"group": [scan["patient"].lower()] * n, "specimen": [scan["sample"].lower()] * n}
            )
            for scan in self.scans.values()
            if not scan["withdrawn"] and (n := len(scan["spectra"]))
        ]
        expected = {}
        if parts:
            table = merge(parts)
            rows = zip(
                *(table.columns[name] for name in ("group", "specimen")),
                map(bytes, table.intensity),
                strict=True,
            )
            write(
                path := self.folder / "expected.csv",
                table[np.array(list({row: n for n, row in enumerate(rows)}.values()))],
            )
            verdicts = self.cli(
                "classify", self.folder.parent / "cells.rlm", path, "--verdicts", "--json"
            ).json["verdicts"]
            expected = {tuple(each["specimen"].split("/")): each for each in verdicts}
        for patient, sample in itertools.product(["éva", "bo"], ["s1", "s2"]):
            polled = self.polled.get((patient, sample), {"spectra": 0})
            if verdict := expected.get((patient, sample)):
                for got in (polled, self.lab.verdict(sample, patient=patient)):
                    assert [got[name] for name in COMPARED] == [verdict[name] for name in COMPARED]
            else:
                assert (self.lab.status("specimens", sample=sample, patient=patient), polled["spectra"]) == (
                    404,
                    0,
                )

    def teardown(self):
        with self.running:
            self.compare()
        assert not verify(self.folder).problems
        shutil.rmtree(self.folder)


def test_every_verdict_equals_that_of_the_command_line(tmp_path, cli):
    cell_model().save(tmp_path / "cells.rlm")
    folders = (tmp_path / str(number) for number in itertools.count())
    examples = int(os.environ.get("RAMANLIVE_EXAMPLES", 4))
    quick = settings(max_examples=examples, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Lab(folders, cli), settings=quick)
