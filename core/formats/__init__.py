"""File readers and writers."""

from ramanlive.formats._reading import read, read_chunks, read_dataset
from ramanlive.formats._writing import table_text, write

__all__ = ["read", "read_chunks", "read_dataset", "table_text", "write"]
