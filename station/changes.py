"""Tell waiting clients that something changed, without ever waiting for them."""

from collections.abc import Callable


class Changes:
    def __init__(self) -> None:
        self.count = 0
        self._listeners: list[Callable[[], None]] = []

    def listen(self, listener: Callable[[], None]) -> None:
        """`listener` runs on the announcing thread, so it must not block."""
        self._listeners.append(listener)

    def announce(self) -> None:
        self.count += 1
        for listener in self._listeners:
            listener()
