"""Text files and workbooks: tables, exports and their headers."""
