import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from ramanlive.cli._main import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def measured():
    """The folder of public measured spectra, which is not part of the repository."""
    folder = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no measured spectra: set RAMANLIVE_TEST_DATA")
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a ramanlive command in this process."""

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


def pytest_configure():
    # Inherited by the workers and by the services that they start, which already share the cores.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
