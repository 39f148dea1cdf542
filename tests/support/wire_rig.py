"""Real drivers, connected through real pyserial and PyVISA to wire-level simulators."""

import math
import threading
import time
from contextlib import ExitStack, contextmanager

import numpy as np

from ramanlive.acquisition import open_laser, open_spectrometer, open_stage
from ramanlive.errors import DeviceError
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import serve

NEVER = threading.Event()
# Short, for tests that wait out a timeout. Others keep the default, so that a busy machine fails none.
QUICK_S = 0.25

_OPENERS = {"cobolt": open_laser, "ips": open_laser, "ms2000": open_stage}


def driver_for(name, url, **options):
    query = "&".join(f"{key}={value}" for key, value in options.items())
    return _OPENERS.get(name, open_spectrometer)(url + (query and "?&"["?" in url] + query))


@contextmanager
def wired(name, bench=None, **options):
    """Yields the server and its driver, not yet connected."""
    with ExitStack() as stack:
        server = stack.enter_context(serve(name, bench or SimulatedBench(time_scale=math.inf)))
        server.faults.late_s = 1.6 * QUICK_S
        driver = driver_for(name, server.url, **options)
        stack.callback(driver.close)
        yield server, driver


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.002)


def reconnect(driver):
    """As the station does after a failure."""
    for _ in range(50):
        driver.close()
        try:
            return driver.connect()
        except DeviceError as error:
            failure = error
    raise failure


def is_lit(frame):
    """Whether a frame of SRM 2241 glass was taken under the laser."""
    return np.median(frame.counts) > 2000
