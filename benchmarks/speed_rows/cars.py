"""CARS at the size of its paper's example."""

from collections.abc import Iterator

from ramanlive.models.selection import Cars
from speed_rows._learning import processed
from speed_rows._timing import Row
from speed_rows.selection import selector_row


def rows() -> Iterator[Row]:
    yield selector_row("CARS, 50 runs, 10 folds", Cars(), processed(80, 700, quantity=True), goal=5)
