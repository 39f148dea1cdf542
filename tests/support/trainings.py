"""The station's training processes, as tests need them."""

import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

# At its usual lowest priority, a training would starve beside the other tests.
PRELUDE = """import os, runpy, sys
os.nice = lambda _: 0
sys.stdin.read()
runpy.run_module(sys.argv.pop(1), run_name="__main__")"""


class Trainings:
    def __init__(self, monkeypatch):
        self._held = None
        stand_in = SimpleNamespace(**vars(subprocess) | {"Popen": self._start, "IDLE_PRIORITY_CLASS": 0})
        monkeypatch.setattr("ramanlive.station.models.trainer.subprocess", stand_in)

    def _start(self, command, **options):
        command = [word for part in command for word in (["-c", PRELUDE] if part == "-m" else [part])]
        process = subprocess.Popen(command, **options | {"stdin": subprocess.PIPE})
        if self._held is None:
            process.stdin.close()
        else:
            self._held.append(process)
        return process

    @contextmanager
    def held(self):
        """A training that starts in this block is still running at its end, however fast the machine is."""
        self._held = []
        try:
            yield
        finally:
            for process in self._held:
                process.stdin.close()
            self._held = None
