"""What a user says about data: the same on the command line, in Python and in an upload."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Bools
from ramanlive.errors import InputError
from ramanlive.files import PathLike
from ramanlive.formats._text.cells import as_columns, as_text
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.escaping import unescape
from ramanlive.formats._text.headers import column_name
from ramanlive.spectra import AxisUnit, Spectra

_FIELD = re.compile(r"(\{[^{}/]+\}|\*+)")


@dataclass(frozen=True)
class DataOptions:
    """What is in the data. Each option overrides what a file says.

    Parameters
    ----------
    target, group, specimen
        The columns that hold the class, the patient and the specimen.
    names
        A pattern such as `{label}_{group}_*`, which takes columns from each file's name or path.
    where
        Rows to keep: `["label=a,b", "day!=3"]`, or `{"label": ["a", "b"]}`.
    rename
        New names for classes: `["low=tumour", "high=tumour"]`, or a mapping.
    axis, axis_file
        The array, or the other file, that holds the axis where it is kept apart from the intensities.
    laser_nm, axis_unit
        The laser's wavelength, and the unit of the axis.
    """

    target: str | None = None
    group: str | None = None
    specimen: str | None = None
    names: str | None = None
    where: Sequence[str] | Mapping[str, Any] = ()
    rename: Sequence[str] | Mapping[str, str] = ()
    axis: str | None = None
    axis_file: PathLike | None = None
    laser_nm: float | None = None
    axis_unit: AxisUnit | None = None

    def __post_init__(self) -> None:
        """Mistakes show before a large file is read."""
        if self.where or self.rename or self.names:
            _ = self.conditions, self.new_names, self.names and _name_rule(self.names)

    @cached_property
    def conditions(self) -> list["_Condition"]:
        if isinstance(self.where, Mapping):
            return [
                _Condition(name, tuple(map(str, np.atleast_1d(np.array(values, object)))), keep=True)
                for name, values in self.where.items()
            ]
        return [
            _Condition(name.removesuffix("!").strip(), tuple(values.split(",")), keep=not name.endswith("!"))
            for name, values in _pairs(self.where, "a filter as COLUMN=A,B")
        ]

    @cached_property
    def new_names(self) -> dict[str, str]:
        """By `_key` of the old name."""
        renamed: dict[str, str] = {}
        for old, new in _pairs(self.rename, "a new name as OLD=NEW"):
            if not new or renamed.setdefault(_key(old), new) != new:
                raise InputError(f"give the class {old!r} one new name")
        return renamed

    def mentions(self, column: str) -> bool:
        named = [self.target, self.group, self.specimen, *(each.column for each in self.conditions)]
        named.append((self.names or "").partition("=")[0])
        return any(name and name.casefold() == column.casefold() for name in named)

    def keeps(self, column: str, value: str) -> bool:
        """Whether rows with this value can pass, so that a sheet or array need not be read."""
        own = (each for each in self.conditions if each.column.casefold() == column)
        return all((_key(value) in each.keys) == each.keep for each in own)

    def passes(self, spectra: Spectra) -> Bools:
        """Which spectra the filters keep."""
        return OptionFilter(self).of(spectra, "")[1]

    def apply(self, spectra: Spectra, *, file: str = "", target_as: str | None = None) -> Spectra:
        """The rows and columns asked for, of spectra that are already read. `file` is for `names`."""
        selection = OptionFilter(self, target_as)
        chosen, _ = selection.of(spectra, file)
        selection.check()
        return chosen


@dataclass(frozen=True)
class _Condition:
    column: str
    values: tuple[str, ...]
    keep: bool

    @cached_property
    def keys(self) -> set[str]:
        return {*map(_key, self.values), _key(",".join(self.values))}  # A value may hold a comma.


class OptionFilter:
    """Applies options to one part after another, and then says if any of them matched nothing."""

    def __init__(self, options: DataOptions, target_as: str | None = None) -> None:
        self._options = options
        self.target = target_as or options.target or "label"
        self._seen: dict[str, dict[str, str]] = defaultdict(dict)
        self._kept = 0

    def of(self, part: Spectra, file: str) -> tuple[Spectra, Bools]:
        """The part as asked for, and which of its rows those are."""
        options, kept = self._options, np.ones(len(part), bool)
        if not any(
            (options.names, options.group, options.specimen, options.target, options.where, options.rename)
        ):
            return part, kept
        part = part[:]
        columns = part.columns
        if options.names:
            columns |= _named_columns(options.names, part, file)
        source = options.target and _spelling(part, options.target)
        roles = {"group": options.group, "specimen": options.specimen, self.target: options.target}
        columns |= {role: _text(column_of(part, name)) for role, name in roles.items() if name}
        for condition in options.conditions:
            wanted = condition.keys
            if condition.column.casefold() in (self.target.casefold(), (options.target or "").casefold()):
                new = wanted - options.new_names.keys()
                wanted = wanted | {old for old, name in options.new_names.items() if _key(name) in new}
            keys, _, rows = self._distinct(part, condition.column)
            kept &= np.array([key in wanted for key in keys])[rows] == condition.keep
        if options.new_names:
            keys, texts, rows = self._distinct(part, self.target)
            columns[self.target] = np.array(list(map(options.new_names.get, keys, texts)))[rows]
        if source not in (None, "", self.target, "group", "specimen"):
            del columns[str(source)]  # A copy of the class would pass for a batch that predicts it.
        self._kept += int(kept.sum())
        return part if kept.all() else part[kept], kept

    def check(self) -> None:
        """A value that no row has is a typing mistake, which would otherwise lose a class in silence."""
        options = self._options
        new = set(map(_key, options.new_names.values()))
        asked: list[tuple[str, tuple[str, ...]]] = [(self.target, (old,)) for old in options.new_names]
        asked += [(each.column, each.values) for each in options.conditions if each.keep]
        for column, values in asked:
            seen = self._seen[column]
            absent = [value for value in values if _key(value) not in seen and _key(value) not in new]
            if absent and _key(",".join(values)) not in seen:
                raise InputError(
                    f"no spectrum has {column} {absent[0].strip()!r} (there are: {listed(seen.values())})"
                )
        if options.conditions and not self._kept:
            raise InputError("no spectrum passes every filter: leave one out")

    def _distinct(self, part: Spectra, name: str) -> tuple[list[str], list[str], NDArray[np.intp]]:
        distinct, rows = np.unique(_text(column_of(part, name)), return_inverse=True)
        texts = distinct.tolist()
        keys = list(map(_key, texts))
        self._seen[name].update(zip(keys, texts, strict=True))
        return keys, texts, rows


def column_of(spectra: Spectra, name: str) -> NDArray[Any]:
    """A column, in any letter case. If it is missing, the error lists those that exist."""
    return spectra.columns[_spelling(spectra, name)]


def columns_from_name(pattern: str, path: str) -> dict[str, str]:
    """What a pattern such as `{label}/{group}_*` takes from the end of a path. The ending is optional."""
    rule, fields = _name_rule(pattern)
    parts = unescape(path).replace("\\", "/").split("/")[-1 - pattern.replace("\\", "/").count("/") :]
    whole = "/".join(parts)
    ending = PurePosixPath(parts[-1]).suffix
    stem = whole.removesuffix(ending) if re.fullmatch(r"\.\d?[a-zA-Z]\w{0,4}", ending) else whole
    if not (match := rule.fullmatch(stem) or rule.fullmatch(whole)):
        raise InputError(f"the name {whole!r} does not fit the pattern {pattern!r}")
    found: dict[str, list[str]] = defaultdict(list)
    for field, text in zip(fields, match.groups(), strict=True):
        found[field].append(text.strip())
    return {field: " ".join(texts) for field, texts in found.items()}


def listed(names: Iterable[str]) -> str:
    """The first few, for a message."""
    every = [name[:40] or "(blank)" for name in names]
    return ", ".join(every[:30]) + (", ..." if len(every) > 30 else "") or "none"


@lru_cache(maxsize=8)
def _name_rule(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    first, *pieces = _FIELD.split(unescape(pattern).replace("\\", "/"))
    wildcards, literals = pieces[::2], pieces[1::2]
    fields = [column_name(each[1:-1]) for each in wildcards if each.startswith("{")]
    if not fields or re.search("[{}]", first + "".join(literals)) or not all(literals[:-1]):
        raise InputError(
            f"write a pattern like {{label}}_{{group}}_*, with text between its parts, not {pattern!r}"
        )
    steps = [
        ("([^/]+?)" if wildcard.startswith("{") else "[^/]*?") + re.escape(literal)
        for wildcard, literal in zip(wildcards, literals, strict=True)
    ]
    # Each part ends at the first text that can end it, and is never tried again.
    return re.compile(
        re.escape(first) + "".join(f"(?>{step})" for step in steps[:-1]) + steps[-1], re.I
    ), fields


def _named_columns(pattern: str, part: Spectra, file: str) -> dict[str, NDArray[Any]]:
    """`COLUMN=PATTERN` takes apart that column's text, as for spectra that are named by their headings."""
    source, _, rest = pattern.partition("=")
    if rest and source.casefold() in map(str.casefold, part.columns):
        texts, pattern = _text(column_of(part, source)), rest
    else:
        texts = part.columns.get("file", np.full(len(part), file))
    distinct, rows = np.unique(texts, return_inverse=True)
    found = [columns_from_name(pattern, text) for text in distinct.tolist()]
    cells = {name: [each[name] for each in found] for name in found[0]}
    return {name: column[rows] for name, column in as_columns(cells, Dialect(",")).items()}


def _spelling(spectra: Spectra, name: str) -> str:
    same = (own for own in spectra.columns if own.casefold() == unescape(name).casefold())
    found = name if name in spectra.columns else next(same, column_name(name))
    if found not in spectra.columns:
        raise InputError(f"the data has no {name!r} column (it has: {listed(spectra.columns)})")
    return found


def _pairs(given: Sequence[str] | Mapping[str, str], form: str) -> list[tuple[str, str]]:
    if isinstance(given, Mapping):
        return [(str(name), str(value).strip()) for name, value in given.items()]
    parts = [each.partition("=") for each in ([given] if isinstance(given, str) else given)]
    if wrong := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"write {form}, not {wrong[0]!r}")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _text(column: NDArray[Any]) -> NDArray[np.str_]:
    return column if column.dtype.kind == "U" else np.array(as_text(column), dtype=str)


def _key(value: str) -> str:
    """Letter case does not count, nor whether a spreadsheet wrote 1 as 1.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unescape(value).casefold())
