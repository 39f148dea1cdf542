"""Exports with one point per line: two columns, spectra side by side, or a map saved end to end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._axis import monotonic, unstitched
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.cells import as_columns, pop_axis_unit
from ramanlive.formats._text.column_roles import Plan, Trace, plan_columns
from ramanlive.formats._text.dialect import Dialect, check_last_number, uneven_line, with_thousands
from ramanlive.formats._text.headers import read_settings
from ramanlive.formats._text.lines import FILLED, LineBlock
from ramanlive.limits import MAX_POINTS
from ramanlive.spectra import Spectra

_OPENS_WITH_NUMBER = re.compile(r"""[\s,;|"']*[-+−]?\.?\d""")
_ONLY_NUMBERS = re.compile(r'[-+\d.,;|eE\s"]*')


@dataclass(frozen=True)
class _Points:
    """Consecutive data lines: the plan's numeric columns, the lines themselves, and their numbers."""

    values: Floats
    lines: LineBlock
    numbers: Floats


@dataclass
class _Section:
    """Points that follow each other with no header between them, gathered into whole spectra."""

    plan: Plan
    dialect: Dialect
    wanted: dict[int, int]
    remarks: list[str]
    given: DataOptions
    held: list[_Points] = field(default_factory=list)
    held_lines: int = 0
    points: int = 0
    ends: tuple[float, float] | None = None

    def restarts_at(self, following: _Points) -> bool:
        position = following.values[0, self.wanted[self.plan.traces[0].axis]]
        return self.ends is not None and abs(position - self.ends[0]) < abs(position - self.ends[1])

    def add(self, more: _Points) -> Iterator[Spectra]:
        axis = more.values[:, self.wanted[self.plan.traces[0].axis]]
        self.ends = (self.ends[0] if self.ends else float(axis[0]), float(axis[-1]))
        self.held.append(more)
        self.held_lines += len(more.values)
        # Only past the most points that a spectrum can have is it sure that the first one has ended.
        if self.held_lines > MAX_POINTS:
            yield from self._spectra(final=False)

    def finish(self) -> Iterator[Spectra]:
        if self.held:
            yield from self._spectra(final=True)

    def _spectra(self, *, final: bool) -> Iterator[Spectra]:
        values = np.concatenate([part.values for part in self.held])
        numbers = np.concatenate([part.numbers for part in self.held])
        self.points = self.points or _period(values[:, self.wanted[self.plan.traces[0].axis]])
        if self.points > MAX_POINTS:
            raise InputError(f"a spectrum has over {MAX_POINTS} points: bin or crop it")
        whole = len(values) - len(values) % self.points
        if final and whole < len(values):
            raise InputError(
                f"line {numbers[whole]:.0f}: the axis starts again, but for {len(values) - whole} points "
                f"where the first spectrum has {self.points}: the file is cut off or out of order"
            )
        openings, ended = self._openings(), self.held[-1].lines.text.endswith("\n")
        rest = LineBlock(0, openings[whole // self.points :] + ["\n"] * ended)
        self.held = [_Points(values[whole:], rest, numbers[whole:])] if whole < len(values) else []
        self.held_lines = len(values) - whole
        if not whole:
            return
        settings = read_settings(self.remarks)
        if self.points < settings.points and (settings.points_exact or not ended):
            raise InputError(
                f"the file is cut off after {self.points} of {settings.points} points: copy it again"
            )
        maps = values[:whole].reshape(-1, self.points, values.shape[1])
        starts = [self.dialect.split(line) + [""] * self.plan.width for line in openings]
        for trace in self.plan.traces:
            axes = maps[:, :, self.wanted[trace.axis]]
            for start, stop in pairwise([0, *_changes(axes), len(maps)]):
                cells = {name: column * (stop - start) for name, column in trace.cells.items()}
                for at, name in self.plan.keys.items():
                    cells[name] = [row[at] for row in starts[start:stop] for _ in trace.intensities]
                columns = as_columns(cells, self.dialect)
                own = pop_axis_unit(columns, None)
                given = replace(self.given, axis_unit=self.given.axis_unit or own) if own else self.given
                axis, intensity = self._arrays(trace, maps[start:stop], numbers[start * self.points :])
                place = settings.place if len(intensity) == 1 else {}
                stated = settings.unit_of(axis[0], axis[-1])
                unit = (stated or trace.unit) if trace.unit in (None, "wavelength") else trace.unit
                yield assemble(axis, unit, intensity, settings.columns() | place | columns, given)

    def _openings(self) -> list[str]:
        """The first line of each spectrum, which holds its keys."""
        lines, passed = [], 0
        for part in self.held if self.plan.keys else ():
            starts = range(-passed % self.points, len(part.values), self.points)
            lines += [part.lines.part(at, at + 1).text for at in starts]
            passed += len(part.values)
        return lines

    def _arrays(self, trace: Trace, maps: Floats, numbers: Floats) -> tuple[Floats, Floats]:
        """Without the pixels at either end that B&W Tek leaves uncalibrated, or ENLIGHTEN crops."""
        axis = maps[0, :, self.wanted[trace.axis]]
        chosen = np.take(maps, [self.wanted[at] for at in trace.intensities], axis=2)
        if monotonic(axis) and not self.plan.by_pixel:
            return axis, chosen.transpose(0, 2, 1).reshape(-1, axis.size)
        measured = np.asarray(~np.isnan(chosen).all(axis=(0, 2)))
        known = np.flatnonzero(
            ~np.isnan(axis) & (measured if self.plan.by_pixel and measured.any() else True)
        )
        kept = slice(known[0], known[-1] + 1) if known.size else slice(None)
        measured[kept] = measured[0] = False  # Numbers may also head the columns.
        if (
            measured.any()
            and not self.plan.by_pixel
            and not _is_summary(chosen[0, measured], chosen[0, kept])
        ):
            raise InputError(
                f"line {numbers[measured.argmax()]:.0f}: {measured.sum()} rows have no axis value, "
                f"as the axis has {known.size} points: give each spectrum its own axis, or delete them"
            )
        axis, order = unstitched(axis[kept])
        in_order = axis[1:] > axis[:-1] if axis[-1] > axis[0] else axis[1:] < axis[:-1]
        if not in_order.all():
            at = int(np.argmin(in_order)) + 1
            fault = (
                "has no value"
                if np.isnan(axis[at])
                else "folds back"
                if axis[at] != axis[at - 1]
                else "repeats"
            )
            raise InputError(
                f"line {numbers[kept][at]:.0f}: the axis {fault} after {axis[at - 1]:g}: "
                "it must only rise or fall"
                + (". For intensities without an axis, give --axis-file" if in_order.mean() < 0.75 else "")
            )
        return axis, chosen[:, kept][:, order].transpose(0, 2, 1).reshape(-1, axis.size)


def _changes(axes: Floats) -> list[int]:
    """The spectra whose axis differs from the one before."""
    if len(axes) == 1 or (same := axes[1:] == axes[:-1]).all():
        return []
    same |= np.isnan(axes[1:]) & np.isnan(axes[:-1])
    return list(np.flatnonzero(~same.all(axis=1)) + 1)


def _is_summary(rows: Floats, points: Floats) -> bool:
    """Whether `rows` are a spreadsheet's sums or means of `points`."""
    sums = np.nansum(points, axis=0)
    return all(
        any(np.allclose(row, result, rtol=1e-4) for result in (sums, sums / len(points))) for row in rows
    )


def _period(axis: Floats) -> int:
    """The number of points before the axis jumps back to its start, or else all of them."""
    if axis.size > 3 and not monotonic(axis):
        with np.errstate(all="ignore"):
            backwards = np.flatnonzero(np.sign(np.diff(axis)) * np.sign(axis[1] - axis[0]) < 0)
            if backwards.size and (at := int(backwards[0]) + 1) > 2:
                step = abs(axis[1] - axis[0])
                if abs(axis[at] - axis[0]) < max(step / 2, abs(axis[at - 1] - axis[0]) / 20):
                    return at
    return len(axis)


def read_columns(
    batches: Iterator[LineBlock], above: list[str], delimiter: str, given: DataOptions
) -> Iterator[Spectra]:
    first = next(batches)
    dialect, plan = _survey(first, above, delimiter)
    numeric = sorted({at for trace in plan.traces for at in (trace.axis, *trace.intensities)})
    wanted = {at: place for place, at in enumerate(numeric)}
    section = _Section(plan, dialect, wanted, above, given)
    headers = {line.strip() for line in above}
    between: list[tuple[int, str]] = []
    for batch in chain([first], batches):
        for item in _parse(batch, plan, numeric, dialect):
            if not isinstance(item, _Points):
                between.append(item)
                continue
            if between and section.restarts_at(item):
                yield from section.finish()
                section = _Section(plan, dialect, wanted, above + [line for _, line in between], given)
            elif between:
                for number, line in between:
                    if not line.lstrip(' "').startswith(("#", "//", "%")) and line.strip() not in headers:
                        raise InputError(
                            f"line {number}: {line.strip()[:40]!r} is not a point: correct or delete it"
                        )
            between = []
            yield from section.add(item)
    section.remarks = section.remarks + [line for _, line in between]  # Andor's settings may follow the data.
    yield from section.finish()


def _survey(block: LineBlock, above: list[str], delimiter: str) -> tuple[Dialect, Plan]:
    plain = Dialect(delimiter)
    first_line = block.part(0, 1).text
    opening = plain.split(first_line)
    lead = next((at for at, cell in enumerate(opening) if plain.is_number(cell)), 0)

    def points(start: int, count: int) -> list[list[str]]:
        rows = map(plain.split, block.part(start, start + 3 * count).lines)
        return list(islice((row for row in rows if len(row) > lead and plain.is_number(row[lead])), count))

    # Two columns need no telling apart. Wide files show their spelling soon, and are slow to split.
    in_doubt = delimiter == ";" or ('"' if delimiter == "," else ",") in block.text
    rows = points(0, 24 if 2 - in_doubt < len(opening) < 1000 else 3) or [opening]
    further = next(
        filter(lambda pair: len(pair) == 2, (points(block.count // n, 2) for n in (2, 4))), rows[-2:]
    )
    dialect = plain
    if in_doubt:
        lines = (block.part(at, at + 1).text for at in range(0, block.count, block.count // 30 + 1))
        spread = [plain.split(line[:400])[:20] for line in lines if _OPENS_WITH_NUMBER.match(line)]
        dialect = with_thousands(delimiter, [cell for row in rows + spread for cell in row[:40]])
    if delimiter == "," and not above and len(rows) >= 8 and _split_at_decimal_commas(rows):
        raise InputError(
            f"line 1: {first_line.strip()[:40]!r} seems to have both decimal and separating commas: "
            "export it with tabs or semicolons"
        )
    return dialect, plan_columns(above, rows + further, dialect)


def _split_at_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether the first two columns make a more even axis as one number than the first does alone."""
    if not all(len(row) in (3, 4) and row[0].lstrip("-").isdecimal() and row[1].isdecimal() for row in rows):
        return False
    with np.errstate(all="ignore"):
        whole = np.diff([float(row[0]) for row in rows])
        joined = np.diff([float(f"{row[0]}.{row[1]}") for row in rows])
        return bool(np.ptp(joined) < np.ptp(whole) / 2)


def _parse(
    batch: LineBlock, plan: Plan, numeric: list[int], dialect: Dialect
) -> Iterator[_Points | tuple[int, str]]:
    """Runs of points, and the numbered lines of text between them."""
    if not batch.count:
        return
    if (values := _plain_block(batch, plan, dialect)) is not None:
        numbers = np.arange(batch.first, batch.first + batch.count, dtype=float)
        yield _Points(values if len(numeric) == values.shape[1] else values[:, numeric], batch, numbers)
        if not batch.text.endswith("\n"):
            last = batch.part(max(batch.count - 21, 0))
            _check_ending(last.lines, batch.first + batch.count - 1, dialect)
        return
    run: list[tuple[int, str, list[str]]] = []
    for number, line in batch.numbered():
        cells = dialect.split(line)
        if _is_point(line, cells, plan, dialect):
            if len(cells) <= numeric[-1] or (
                len(cells) > plan.width and "".join(cells[plan.width :]).strip()
            ):
                raise uneven_line(
                    number, line, cells, f"others have {plan.width}", short=len(cells) < plan.width
                )
            if stray := [at for at in plan.unused if at < len(cells) and dialect.is_number(cells[at])]:
                raise InputError(
                    f"line {number}: column {stray[0] + 1} starts only here: give it its own file"
                )
            run.append((number, line, [cells[at] for at in numeric]))
        elif FILLED.search(line):
            if run:
                yield _careful_block(run, dialect)
                run = []
            yield number, line
    if run:
        if not run[-1][1].endswith("\n"):
            _check_ending([line for _, line, _ in run[-21:]], run[-1][0], dialect)
        yield _careful_block(run, dialect)


def _is_point(line: str, cells: list[str], plan: Plan, dialect: Dialect) -> bool:
    """True also for a damaged point, so that it is reported and not passed over as a footer."""
    axis = plan.traces[0].axis
    if len(cells) > axis and dialect.is_number(cells[axis]):
        return True
    if any(map(dialect.is_number, cells)) and None not in map(dialect.number, cells):
        return True  # R pads a short column with NA.
    if _OPENS_WITH_NUMBER.match(line):
        return (len(cells) == plan.width and dialect.is_number(cells[plan.traces[0].intensities[0]])) or bool(
            _ONLY_NUMBERS.fullmatch(line)
        )
    return False


def _plain_block(batch: LineBlock, plan: Plan, dialect: Dialect) -> Floats | None:
    """All the lines in one call, if each is nothing but plain numbers."""
    text, width = batch.text, plan.width
    if plan.unused == [width - 1]:  # Each line ends in a separator.
        text, width = text.replace(dialect.delimiter + "\n", "\n"), width - 1
    values = dialect.grid(text, batch.count, width)
    return None if values is None else values.reshape(-1, width)


def _careful_block(run: list[tuple[int, str, list[str]]], dialect: Dialect) -> _Points:
    numbers, lines, rows = zip(*run, strict=True)
    try:
        values = dialect.numbers(list(chain.from_iterable(rows)), numbers[0])
    except InputError:
        values = np.array([dialect.numbers(cells, number) for number, _, cells in run])  # Names the line.
    return _Points(values.reshape(len(run), -1), LineBlock(0, list(lines)), np.array(numbers, dtype=float))


def _check_ending(lines: list[str], line_number: int, dialect: Dialect) -> None:
    *earlier, last = (dialect.split(line)[-1] for line in lines[-21:])
    check_last_number(last, earlier, line_number)
