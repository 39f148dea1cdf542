"""File readers and writers."""

from ramanlive.formats._assemble import columns_with_facts
from ramanlive.formats._datasets import NOT_SPECTRA
from ramanlive.formats._options import DataOptions, column_of, columns_from_name
from ramanlive.formats._reading import merge, read, read_chunks, read_dataset, read_each, read_many
from ramanlive.formats._text.headers import ROLES
from ramanlive.formats._text.lines import whole_text
from ramanlive.formats._text.peak_list import listed_shifts_cm1
from ramanlive.formats._text.worklist import read_worklist
from ramanlive.formats._vendors.witec import is_companion
from ramanlive.formats._writing import UnlikeChunks, jcamp_text, table_text, write

__all__ = [
    "NOT_SPECTRA",
    "ROLES",
    "DataOptions",
    "UnlikeChunks",
    "column_of",
    "columns_from_name",
    "columns_with_facts",
    "is_companion",
    "jcamp_text",
    "listed_shifts_cm1",
    "merge",
    "read",
    "read_chunks",
    "read_dataset",
    "read_each",
    "read_many",
    "read_worklist",
    "table_text",
    "whole_text",
    "write",
]
