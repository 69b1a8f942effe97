"""What every reader and writer shares: size limits, tables, numbers and safe saving."""

from __future__ import annotations

import codecs
import io
import os
import re
import secrets
import shutil
import sqlite3
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from xml.etree.ElementTree import iterparse

import numpy as np
import webencodings
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

# Finding a file, and turning it into text.

FilePath: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 256 * 2**20


def check_file(path: FilePath, limit: int = MAX_FILE_BYTES) -> Path:
    """Return the path, if it is an ordinary file within the size limit."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"Expected the path of a file, but got {type(path).__name__}.")
    path = Path(path).expanduser()
    if not path.is_file():
        fault = "is not an ordinary file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {fault}. Give the path of a file.")
    if not os.access(path, os.R_OK):
        raise ValueError(f"{path} may not be read. Check its permissions.")
    if path.stat().st_size > limit:
        raise ValueError(f"{path.name} is too large: the limit is {limit >> 20} MiB. Cut out the part you need.")
    return path


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Name the file in any error. A damaged one may fail anywhere in a library's parser, and in any way."""
    try:
        yield
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{name} cannot be read as {kind}: {cause}.") from error


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """Read a file as `encoding` (UTF-8 by default) or as its byte-order mark says. Lines end in a plain newline."""
    path = check_file(path)
    try:
        codec = codecs.lookup(encoding or "utf-8")
        text: str = webencodings.decode(path.read_bytes(), webencodings.Encoding(codec.name, codec), "strict")[0]
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Usual ones are 'utf-8', 'cp949' and 'gbk'.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path.name}, line {line}: this is not {error.encoding} text. Pass the file's encoding, such as "
            "encoding='cp949' (Korean), encoding='gbk' (Chinese) or encoding='cp1252' (Western)."
        ) from None
    if "\0" in text:
        raise ValueError(f"{path.name} holds NUL bytes, so it is not text. If it is UTF-16, pass encoding='utf-16-le'.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


# The files that come with the package, and the one way in which a file is saved.


def bundled(folder: str) -> Path:
    """Where "data" or "notebooks" lies: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def bundled_file(pattern: str, name: str, kind: str, reader: str) -> Path:
    """The file of this name among those in data/ that match `pattern`. An error points to `reader` for other files."""
    files = {file.stem: file for file in sorted(bundled("data").glob(pattern))}
    if name not in files:
        raise ValueError(f"There is no {kind} {name!r}. Choose from {', '.join(files)}. For a file, use {reader}.")
    return files[name]


def save(path: FilePath, content: str | bytes) -> None:
    """Replace a file whole or not at all. Text is saved as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(path).expanduser().resolve()  # A link keeps pointing at the file.
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced by a file.
            target.write_bytes(data)
            return
        if target.exists():
            target.open("ab").close()  # A rename would override a read-only file's protection.
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())  # Some disks say that they are full only now.
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"{path} cannot be written: {error.strerror}. Choose another folder or name.") from error


SQLITE_FAULTS = {
    "BUSY": "is locked by another program. Close that program, or name another file",
    "READONLY": "is read-only. Copy it to a folder that you can write to",
    "FULL": "cannot grow, as its disk is full. Make room, and run again",
    "IOERR": "cannot be written or read: its disk may be full. Make room, or name another file",
    "CANTOPEN": "cannot be opened: it is a folder, or its folder is missing or read-only. Name another file",
    "CORRUPT": "is damaged. Name another file",
}


@contextmanager
def sqlite_errors(path: FilePath) -> Iterator[None]:
    """Say what is wrong with a store, and what to do."""
    try:
        yield
    except sqlite3.Error as error:
        fault = SQLITE_FAULTS.get(error.sqlite_errorname.split("_")[1], "is not a store of runs. Name another file")
        raise ValueError(f"{path} {fault} ({error}). What it holds was left as it is.") from error


# Numbers as spreadsheets write them, in any country.

SPACES = " \u00a0\u202f'"  # Any of these may stand between thousands.
NUMBER = r"(?i)[+-]?(inf|infinity|((\d+|[1-9]\d?\d?([%s]\d{3})+)([%s]\d*)?|[%s]\d+)(e[+-]?\d+)?)"


class StoredNumber(str):
    """A cell that a workbook or DataFrame holds as a number, so that no decimal mark applies to it."""


def parse_numbers(cells: Sequence[str], where: Callable[[int], str], decimal: str | None = None) -> NDArray[np.float64]:
    """Read a column of numbers; `where(i)` names the place of cell i in an error.

    Without `decimal`, commas mark decimals if the column has no point, and some comma cannot mark thousands.

    >>> parse_numbers(["1,5", "1,234"], str).tolist()
    [1.5, 1.234]
    >>> parse_numbers(["1,234"], str, decimal=".").tolist()
    [1234.0]
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal is '.' or ',', but got {decimal!r}.")
    if decimal != "," and re.fullmatch(r"[\d.eE+-]*", "".join(cells)):  # The usual case, and ten times as fast.
        with suppress(ValueError):
            return np.array(cells, dtype=np.float64)
    typed = {i: cell for i, cell in enumerate(cells) if not isinstance(cell, StoredNumber)}
    commas = [i for i, cell in typed.items() if re.fullmatch(r"[^a-df-z]*,\d[\deE.+-]*", cell)]
    if commas and not decimal:
        if "." in "".join(typed.values()) or all(re.fullmatch(r"[+-]?[1-9]\d?\d?(,\d{3})+", cells[i]) for i in commas):
            raise ValueError(
                f"{where(commas[0])}: the comma in {cells[commas[0]][:40]!r} could mark decimals or thousands. "
                "Pass decimal=',' if it marks decimals, or decimal='.' if it marks thousands."
            )
        decimal = ","
    point, group = ",." if decimal == "," else ".,"
    number, plain = re.compile(NUMBER % (group + SPACES, point, point)), str.maketrans(point, ".", group + SPACES)
    texts = list(cells)
    for i, cell in typed.items():
        if not number.fullmatch(cell):
            found = repr(cell[:40]) if cell else "an empty cell"
            hint = f" with the decimal mark {point!r} (see decimal=)" if group in cell else ""
            raise ValueError(f"{where(i)}: expected a number{hint}, but found {found}.")
        texts[i] = cell.translate(plain)
    return np.array(texts, dtype=np.float64)


# CSV files, .xlsx sheets and DataFrames, as cells of text.

TableSource: TypeAlias = "FilePath | pd.DataFrame"

SEPARATORS = "\t;,|"  # On a tie the earlier wins: a comma may be a decimal mark, a semicolon never is.
HEAD_ROWS = 100  # How far down the separator and the header are looked for.
MAX_CELLS = 20_000_000


class Merged(str):
    """The text of a merged range, as it shows in any cell but the range's first."""


def source_name(source: TableSource) -> str:
    return Path(source).name if isinstance(source, str | os.PathLike) else "The DataFrame"


def read_cells(
    source: TableSource,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    max_rows: int = MAX_CELLS,
) -> pd.DataFrame:
    """Every cell of a CSV file, an .xlsx sheet or a DataFrame's values, as stripped text. An empty cell is "".

    Empty rows are left out, and so are the empty columns at the right. The index holds the line numbers, or a
    DataFrame's own labels, and the columns count from 0.
    """
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        _check_shape(source_name(source), len(source), len(source.columns), max_rows)
        cells = _texts(source.astype(object).to_numpy(na_value=""))
    elif check_file(source).suffix.lower() in (".xlsx", ".xlsm"):
        cells = _read_workbook(check_file(source), sheet, max_rows)
    else:
        cells = _read_csv(check_file(source), encoding, separator, max_rows)
    index = source.index if isinstance(source, pd.DataFrame) else range(1, len(cells) + 1)
    filled = cells.astype(bool)
    width = np.flatnonzero(filled.any(axis=0)).max(initial=-1) + 1
    return pd.DataFrame(cells[:, :width], index, dtype=object)[filled.any(axis=1)]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return StoredNumber(str(cell).removesuffix(".0"))
    return "" if cell is None else str(cell).strip()


_texts = np.frompyfunc(_text, 1, 1)


def _check_shape(name: str, rows: int, columns: int, max_rows: int) -> None:
    limit = min(max_rows + HEAD_ROWS, MAX_CELLS // max(columns, 1))
    if rows > limit:
        width = f" with {columns:,} columns" if limit < max_rows else ""
        raise ValueError(
            f"{name} has more than {min(limit, max_rows):,} rows, which is the limit{width}. "
            "Cut out the rows and columns that you need."
        )


def _read_csv(path: Path, encoding: str | None, separator: str | None, max_rows: int) -> NDArray[Any]:
    import pandas as pd

    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise ValueError(f"separator is one character, such as ';', but got {separator!r}.")
    text = read_text(path, encoding)
    if re.match(r"sep=.\n", text):  # Excel's way to name the separator.
        separator, text = separator or text[4], text[5:]
    _check_shape(path.name, text.count("\n") // 2, 1, max_rows)  # At a glance, allowing for empty lines.
    lines = re.sub(r'"[^"]*"', "x", text).split("\n")
    head = list(filter(str.strip, lines[: 2 * HEAD_ROWS]))
    separator = separator or max(SEPARATORS, key=lambda mark: _rows_in_step(head, mark))
    width = max(line.count(separator) for line in lines) + 1
    _check_shape(path.name, len(lines) - lines.count(""), width, max_rows)
    _check_shape(path.name, len(lines) // 2, width, max_rows)
    try:
        # A first row of full width stands as line 0, so that pandas takes titles and ragged rows as they come.
        frame = pd.read_csv(
            io.BytesIO((separator * width + "\n" + text).encode()),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != " ",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        fault = re.sub(r".*starting at row (\d+)", r"line \1 opens a quote that never closes", str(error).strip())
        raise ValueError(f"{path.name}: {fault}. Check the quotes in that row.") from None
    return np.asarray(np.frompyfunc(str.strip, 1, 1)(frame.to_numpy()[1:]))


def _rows_in_step(lines: list[str], separator: str) -> int:
    """How many of these lines this separator cuts into the same number of cells, two or more."""
    widths = Counter(line.count(separator) for line in lines if separator in line.strip(separator + " "))
    return max(widths.values(), default=0)


def _read_workbook(path: Path, sheet: str | None, max_rows: int) -> NDArray[Any]:
    """A sheet as its author sees it, where every cell of a merged range shows the range's value.

    pandas' own reader would leave those cells empty, and also errors such as #DIV/0! and formulas with no value.
    """
    import openpyxl

    with reading(path.name, "a workbook"):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError("it unpacks to more than the limit of 256 MiB")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # They concern styles.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for each in book.worksheets:
                each.reset_dimensions()  # The declared size may be wrong.
            filled = [each.title for each in book.worksheets if any(each.iter_rows())]
            sheet = filled[0] if sheet is None and len(filled) == 1 else sheet
            if sheet not in filled:
                raise ValueError(f"its sheets with data are {filled}; name one with sheet=")
            merged, rows, columns = _survey(book[sheet])
            _check_shape("it", rows, columns, max_rows)
            cells = np.full((rows, columns), None)
            for row, values in enumerate(book[sheet].iter_rows(1, rows, 1, columns, values_only=True)):
                cells[row] = values
    cells = _texts(cells)
    for left, top, right, bottom in merged:
        text = cells[top - 1, left - 1]
        cells[top - 1 : bottom, left - 1 : right].fill(text if isinstance(text, StoredNumber) else Merged(text))
        cells[top - 1, left - 1] = text
    return np.asarray(cells)


def _survey(sheet: Any) -> tuple[list[tuple[int, int, int, int]], int, int]:
    """What the streaming reader does not tell: merged ranges, the size before it is read, and unsaved formulas."""
    from openpyxl.utils import range_boundaries

    merged, rows, columns = [], 1, 1
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                merged.append(range_boundaries(element.get("ref")))
                columns, rows = max(columns, merged[-1][2]), max(rows, merged[-1][3])
            elif element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c[{*}f]"):
                    if not cell.findtext("{*}v") and cell.get("t") != "str":
                        raise ValueError(
                            f"the formula in cell {cell.get('r')} has no saved value. Open the file in a "
                            "spreadsheet program and save it again"
                        )
                for cell in [cell for cell in element if len(cell)][-1:]:
                    place = cell.get("r")  # Without it, cells and rows follow on.
                    column, row = range_boundaries(place)[:2] if place else (len(element), rows + 1)
                    columns, rows = max(columns, column), max(rows, row)
                element.clear()
    return merged, rows, columns


# Tables with a header.


def header_key(name: str) -> str:
    """A column's name without case, spaces, punctuation or a unit in brackets.

    >>> header_key(" Travel_Time (min) ")
    'traveltime'
    """
    return re.sub(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]$|[\W_]", "", name.strip()).casefold()


@dataclass(frozen=True)
class Table:
    """The rows under a header, as `read_cells` gives them. Columns and rows are asked for by their position."""

    name: str
    header: list[str]
    rows: pd.DataFrame
    row_word: str = "line"

    def find(self, names: Iterable[str]) -> list[int]:
        """The columns that go by any of these names."""
        keys = set(map(header_key, names))
        return [i for i, name in enumerate(self.header) if name and header_key(name) in keys]

    def column(self, name: str) -> int:
        """The one column of this name; an exact spelling goes before a loose one."""
        found = [i for i, own in enumerate(self.header) if own == name] or self.find([name])
        if len(found) != 1:
            fault = f"{len(found)} columns" if found else "no column"
            raise ValueError(f"{self.name} has {fault} named {name!r}. Its columns are {self.header}.")
        return found[0]

    def texts(self, column: int) -> list[str]:
        return list(self.rows[column].to_numpy().tolist())

    def numbers(self, column: int, decimal: str | None = None) -> NDArray[np.float64]:
        return parse_numbers(self.texts(column), lambda row: self.where(row, column), decimal)

    def where(self, row: int | np.integer[Any], column: int | None = None) -> str:
        place = f"{self.name}, {self.row_word} {self.rows.index[row]}"
        return place if column is None else f"{place}, column {self.header[column]!r}"


def read_table(source: TableSource, is_header: Callable[[list[str]], object], expected: str, **options: Any) -> Table:
    """Read the table under the first row whose `header_key`s satisfy `is_header`; rows above it are its title.

    `expected` ends the error message when no row does, and `options` go to `read_cells`. A DataFrame's header is its
    column names, with those of its index.
    """
    import pandas as pd

    name = source_name(source)
    if isinstance(source, pd.DataFrame):
        named = [level for level in source.index.names if level is not None and level not in source.columns]
        frame = source.reset_index(named) if named else source
        header = [str(column).strip() for column in frame.columns]
        if not is_header([*map(header_key, header)]):
            raise ValueError(f"{name} has the columns {header[:12]}. {expected}")
        return Table(
            name, header, read_cells(frame, **options).reindex(columns=range(len(header)), fill_value=""), "row"
        )
    cells = read_cells(source, **options)
    head = cells.head(HEAD_ROWS).to_numpy().tolist()
    top = next((i for i, row in enumerate(head) if is_header([*map(header_key, row)])), None)
    if top is None:
        found = f"has no header that we know: it begins with {[row[:12] for row in head[:3]]}" if head else "is empty"
        raise ValueError(f"{name} {found}. {expected}")
    width = max(i for i, cell in enumerate(head[top]) if cell) + 1
    table = Table(name, head[top][:width], cells.iloc[top + 1 :])
    for row, column in np.argwhere(table.rows.to_numpy()[:, width:] != "")[:1]:
        raise ValueError(
            f"{table.where(row)}: {width + column + 1} cells under a header of {width}. "
            "Name every column, and put quotes around a cell that holds the separator."
        )
    return table
