"""What only Windows does. `.ci/windows` runs these."""

import subprocess
import sys
import threading

import pytest

from ramanlive import InputError
from ramanlive.files import replacing

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows behaves so")

# No program can send the event of a closing console, so the handler is called as Windows calls it.
CLOSE_THE_CONSOLE = """
import os, threading, time
from ramanlive.api.server import service_process
from ramanlive.station import signals

def close_console():
    signals._handlers[-1](2)
    os._exit(1)

try:
    with service_process():
        threading.Timer(0.1, close_console).start()
        while True:
            time.sleep(0.1)
except KeyboardInterrupt:
    print("cleaned up", flush=True)
    os._exit(0)
"""


def test_a_closing_console_leaves_time_to_clean_up():
    done = subprocess.run([sys.executable, "-c", CLOSE_THE_CONSOLE], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "cleaned up"), done.stderr


def test_replacing_a_file_that_is_open_waits_a_little_then_names_it(tmp_path):
    def write(text):
        with replacing(path) as scratch:
            scratch.write_text(text)

    (path := tmp_path / "results.csv").write_text("old")
    with path.open() as held:
        with pytest.raises(InputError, match=r"results\.csv: close it"):
            write("new")
        assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
        threading.Timer(0.1, held.close).start()
        write("new")
    assert path.read_text() == "new"
