"""The manual's examples run as written.

A page's `sh` and `python` blocks run in order, in a folder that holds the files of `examples`, with a demo
on 8470 if they call it. A `toml` block that starts with `# NAME.toml` is saved under that name first.
What needs hardware or runs for long is fenced as `console` instead.
"""

import math
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from rig import TOKEN, cell_model, cohort, service_process

from ramanlive import Spectra
from ramanlive.formats import write
from ramanlive.simulators import LASER_NM, SimulatedBench
from ramanlive.station.demo import simulate_cohort

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """The README's first block installs the project and starts these tests."""
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, text) for language, text in found if "pip install" not in text]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder, bench = tmp_path_factory.mktemp("examples"), SimulatedBench(time_scale=math.inf)
    write(folder / "cohort.csv", cohort())
    write(folder / "blind.csv", simulate_cohort(3, 5, seed=1))
    cell_model().save(folder / "model.rlm")
    axis = bench.spectrometer.connect().axis

    def counts(frames=8):
        return np.median([bench.spectrometer.expose(0.1, threading.Event()).counts for _ in range(frames)], 0)

    dark = counts()
    for name in ("neon", "polystyrene", "paracetamol", "silicon", "SRM 2241", "glass", "healthy"):
        bench.place(name)
        spectra = Spectra.on_axis(axis, "nm", counts() - dark, laser_nm=LASER_NM, simulated=True)
        write(folder / f"{'cells' if name == 'healthy' else name.lower().replace(' ', '')}.csv", spectra)
        bench.laser.turn_on(50)
    return folder


def three_free_ports():
    while True:
        with ExitStack() as held, suppress(OSError, OverflowError):
            first = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in (first + 1, first + 2):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def run_examples(page, folder):
    """Returns what the page's examples printed. Its fixed ports are swapped for free ones."""
    script, runs = ["set -e"], blocks(page)
    with ExitStack() as cleanup:
        first = three_free_ports()
        ports = {"5000": first, "5001": first + 1, "5002": first + 2, "8470": three_free_ports()}
        commands = "".join(text for language, text in runs if language in ("sh", "python"))
        if "8470" in commands and "ramanlive serve" not in commands:
            demo = cleanup.enter_context(
                service_process("demo", "--no-browser", "--data-dir", folder / "demo")
            )
            ports["8470"] = demo.base_url.port
        python = ""
        for language, text in runs:
            text = (
                re.sub(r"(?<=:)(500[012]|8470)\b|(?<=--port )\d+", lambda port: str(ports[port[0]]), text)
                if language != "console"
                else ""
            )
            if language == "toml" and (name := re.match(r"# (\S+\.toml)", text)):
                (folder / name[1]).write_text(text, encoding="utf-8")
            elif language == "sh":
                script.append(
                    text.replace("uv run ", "").replace("curl ", "curl --fail-with-body --noproxy '*' ")
                )
            elif language == "python":
                python += text
        (folder / "example.py").write_text(python, encoding="utf-8")
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAMANLIVE_TOKEN": TOKEN,
            "RAMANLIVE_PORT": str(ports["8470"]),
            "RAMANLIVE_DATA_DIR": str(folder / "demo"),
            "XDG_DATA_HOME": str(folder / "home"),
        }
        with (folder / "printed.txt").open("w") as printed:
            shell = subprocess.Popen(
                ["bash", "-c", "\n".join([*script, "python example.py"])],
                cwd=folder,
                env=environment,
                stdout=printed,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                code = shell.wait(250)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()
    output = (folder / "printed.txt").read_text(encoding="utf-8")
    assert code == 0, output[-3000:]
    return output


@pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("curl"), reason="the examples need bash and curl"
)
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python"} & dict(blocks(page)).keys()],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, examples, tmp_path):
    output = run_examples(page, shutil.copytree(examples, tmp_path / "examples"))
    assert "Traceback" not in output
    if page.name == "README.md":
        assert '"outcome":' in output
    if page.name == "station.md":
        points = re.findall(r'"x_um":([-\d.]+),"y_um":([-\d.]+),"label":"([a-z ]+)"', output)
        slide = SimulatedBench()
        slide.place("mixed slide")
        assert len(points) > 15
        assert np.mean([label == slide.truth.class_at(float(x), float(y)) for x, y, label in points]) > 0.8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
