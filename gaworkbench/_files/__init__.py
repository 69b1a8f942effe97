"""What every file reader shares: size limits, decoding, tables and numbers."""

from gaworkbench._files._numbers import parse_numbers
from gaworkbench._files._tables import Row, Table, header_key, read_rows, read_table
from gaworkbench._files._text import FilePath, bundled, check_file, read_text

__all__ = [
    "FilePath",
    "Row",
    "Table",
    "bundled",
    "check_file",
    "header_key",
    "parse_numbers",
    "read_rows",
    "read_table",
    "read_text",
]
