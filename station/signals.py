"""Every way in which a process, or a scan, is asked to end."""

import signal
import sys
import threading
import time
from collections.abc import Callable

# Windows ends a process this long after its console closes, or as soon as the handler returns.
_CONSOLE_GRACE_S = 5
_CTRL_CLOSE_EVENT = 2
# Windows holds only the address of a handler.
_handlers: list[object] = []


def on_request_to_end(end: Callable[[], None]) -> None:
    """For all but Ctrl-C. `end` must return at once, and may be called on any thread."""
    signal.signal(signal.SIGTERM, lambda *_: end())
    if sys.platform == "win32":
        import ctypes
        from ctypes import wintypes

        def on_console_event(event: int) -> bool:
            """Python's own SIGBREAK handler gets no time when the console closes, or the user logs off."""
            if event >= _CTRL_CLOSE_EVENT:
                end()
                time.sleep(_CONSOLE_GRACE_S)
            return False

        signal.signal(signal.SIGBREAK, lambda *_: end())
        _handlers.append(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)(on_console_event))
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_handlers[-1], True)
    elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: end())


class StopSignal(threading.Event):
    """A thread that looks at it, or waits for it, would obey a stop. That is what makes a worker healthy."""

    def __init__(self) -> None:
        super().__init__()
        self.heeded_until: dict[int, float] = {}

    def is_set(self) -> bool:
        self.heeded_until[threading.get_ident()] = time.monotonic()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        self.heeded_until[threading.get_ident()] = time.monotonic() + (timeout or 0)
        return super().wait(timeout)
