import subprocess
import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import ramanlive

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def test_the_wheel_gets_every_source_file():
    setuptools = PROJECT["tool"]["setuptools"]
    for name, folder in setuptools["package-dir"].items():
        for file in (ROOT / folder).rglob("*"):
            if file.suffix == ".py":
                assert ".".join((name, *file.relative_to(ROOT / folder).parts[:-1])) in setuptools["packages"]
            elif file.is_file() and "__pycache__" not in file.parts:
                assert any(fnmatch(file.name, Path(glob).name) for glob in setuptools["package-data"]["*"]), (
                    file
                )


def test_the_version_is_the_projects():
    assert ramanlive.__version__ == PROJECT["project"]["version"]


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys; from ramanlive.cli._main import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "scipy", "sklearn", "fastapi", "plotly", "pyvisa"} & set(loaded.split())
