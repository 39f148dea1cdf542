import gc
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from browsing import chromium
from hypothesis import settings
from trainings import Trainings

from ramanlive.cli._main import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Workers take files in this order, so that both end on short ones. While the first compiles the kernels
# that all need, the drivers' tests need none.
FIRST = (
    "test_docs.py",
    "acquisition",
    "page",
    "reliability",
    "station",
    "microscope",
    "specimens",
    "api",
    "models",
)


@pytest.fixture(scope="session")
def measured():
    """The folder of public measured spectra, which is not part of the repository."""
    folder = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no measured spectra: set RAMANLIVE_TEST_DATA")
    return folder


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """A full collection of a worker's heap stops all its threads for longer than a device may take."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def trainings():
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield Trainings(monkeypatch)


# Playwright keeps an event loop running in this thread, which other tests must not meet.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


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


def pytest_collection_modifyitems(items):
    def turn(item):
        part = item.path.relative_to(Path(__file__).parent).parts[0]
        return FIRST.index(part) if part in FIRST else len(FIRST)

    items.sort(key=turn)


def pytest_configure(config):
    config.option.loadscopereorder = False
    # Inherited by the workers and by the services that they start, which already share the cores.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # Without bytecode, each of some hundred processes would compile every library anew. Keep it aside.
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = str(config.rootpath / ".pytest_cache" / "bytecode")
        sys.pycache_prefix, sys.dont_write_bytecode = os.environ["PYTHONPYCACHEPREFIX"], False
