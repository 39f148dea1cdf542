"""The lab's record: one SQLite database."""
