"""What every reader and writer shares: size limits, tables, numbers and safe saving."""

import codecs
import csv
import io
import os
import re
import secrets
import shutil
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import iterparse

import numpy as np
import webencodings
from numpy.typing import NDArray

# Finding a file, and turning it into text.

FilePath: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 256 * 2**20


def check_file(path: FilePath) -> Path:
    """Return the path, if it is an ordinary file within the size limit."""
    path = Path(path).expanduser()
    if not path.is_file():
        fault = "is not an ordinary file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {fault}. Give the path of a file.")
    if not os.access(path, os.R_OK):
        raise ValueError(f"{path} may not be read. Check its permissions.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(
            f"{path.name} holds {size / 2**20:,.0f} MiB, and the limit is 256 MiB. Cut out the part you need."
        )
    return path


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


# Numbers as spreadsheets write them, in any country.

_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_NUMBER = {
    point: re.compile(
        rf"[+-]?(inf|infinity|((\d+|[1-9]\d{{0,2}}([{group} \u00a0\u202f']\d{{3}})+)([{point}]\d*)?|[{point}]\d+)"
        r"(e[+-]?\d+)?)",
        re.IGNORECASE,
    )
    for point, group in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ", \u00a0\u202f'"), ",": str.maketrans(",", ".", ". \u00a0\u202f'")}


class StoredNumber(str):
    """A workbook's cell that holds a number and not text, so that no decimal mark applies to it."""


def parse_numbers(cells: Sequence[str], where: Callable[[int], str], decimal: str | None = None) -> NDArray[np.float64]:
    """Read a column of numbers; `where(i)` names the place of cell i in an error.

    Unless `decimal` is "." or ",", the column itself has to show which mark it uses.

    >>> parse_numbers(["1,5", "1,234"], str).tolist()
    [1.5, 1.234]
    >>> parse_numbers(["1,234"], str, decimal=".").tolist()
    [1234.0]
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal is '.' or ',', but got {decimal!r}.")
    stored = {i: float(cell) for i, cell in enumerate(cells) if isinstance(cell, StoredNumber)}
    cells = ["0" if i in stored else cell for i, cell in enumerate(cells)]
    mark = decimal or _decimal_mark(cells, where)
    is_number, plain = _NUMBER[mark].fullmatch, _PLAIN[mark]
    for i, cell in enumerate(cells):
        if not is_number(cell):
            found = repr(cell[:40]) if cell else "an empty cell"
            hint = f" with the decimal mark {mark!r} (see decimal=)" if "," in cell or "." in cell else ""
            raise ValueError(f"{where(i)}: expected a number{hint}, but found {found}.")
    return np.array([stored.get(i, float(cell.translate(plain))) for i, cell in enumerate(cells)], dtype=np.float64)


def _decimal_mark(cells: Sequence[str], where: Callable[[int], str]) -> str:
    with_comma = [i for i, cell in enumerate(cells) if "," in cell]
    doubtful = [i for i in with_comma if _COULD_BE_THOUSANDS.fullmatch(cells[i])]
    proven = any(_DECIMAL_COMMA.fullmatch(cells[i]) and not _COULD_BE_THOUSANDS.fullmatch(cells[i]) for i in with_comma)
    if not doubtful and not proven:
        return "."
    if proven and not any("." in cell for cell in cells):
        return ","
    i = (doubtful or with_comma)[0]
    raise ValueError(
        f"{where(i)}: the comma in {cells[i][:40]!r} could mark decimals or thousands. "
        "Pass decimal=',' if it marks decimals, or decimal='.' if it marks thousands."
    )


# CSV files and .xlsx sheets as rows of text, each with its line number.

SEPARATORS = "\t;,|"  # On a tie the earlier wins: a comma may be a decimal mark, a semicolon never is.
HEAD_ROWS = 100  # How far down the separator and the header are looked for.
MAX_SHEET_CELLS = 50_000_000
MAX_TABLE_CELLS = 20_000_000  # A table is held whole, at about 80 bytes a cell.


class Covered(str):
    """The text of a merged range, as it shows in any cell but the range's first."""


class Row(NamedTuple):
    """A row that is not empty. Its cells are stripped, and the empty ones at its end are left off."""

    line: int
    cells: list[str]


def header_key(name: str) -> str:
    """A column's name without case, spaces, punctuation or a unit in brackets.

    >>> header_key(" Travel_Time (min) ")
    'traveltime'
    """
    return re.sub(r"[\W_]+", "", re.sub(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]\s*$", "", name.strip())).casefold()


@dataclass(frozen=True)
class Table:
    """The rows under a header, each as wide as the header."""

    name: str
    header: list[str]
    rows: list[Row]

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
        return [row.cells[column] for row in self.rows]

    def numbers(self, column: int, decimal: str | None = None) -> NDArray[np.float64]:
        return parse_numbers(self.texts(column), lambda i: self.where(i, column), decimal)

    def where(self, row: int, column: int | None = None) -> str:
        return f"{self.name}, line {self.rows[row].line}" + (
            "" if column is None else f", column {self.header[column]!r}"
        )


def read_table(
    path: FilePath,
    is_header: Callable[[list[str]], bool],
    expected: str,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    max_rows: int | None = None,
) -> Table:
    """Read the table under the first row whose `header_key`s satisfy `is_header`; rows above it are its title.

    `expected` ends the error message when no row does.
    """
    name = Path(path).name
    rows = read_rows(path, encoding=encoding, separator=separator, sheet=sheet)
    titles: list[Row] = []
    for row in islice(rows, HEAD_ROWS):
        if is_header([header_key(cell) for cell in row.cells]):
            header = row.cells
            break
        titles.append(row)
    else:
        widest = max((row.cells for row in titles[:5]), key=len, default=None)
        found = f"has no header that we know: it begins with {widest[:12]}" if widest else "is empty"
        raise ValueError(f"{name} {found}. {expected}")
    body: list[Row] = []
    for row in rows:
        if len(row.cells) > len(header):
            raise ValueError(
                f"{name}, line {row.line}: {len(row.cells)} cells under a header of {len(header)}. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
        if len(body) == max_rows or len(body) * len(header) >= MAX_TABLE_CELLS:
            raise ValueError(
                f"{name} has more than {len(body):,} rows, which is the limit with {len(header)} columns. "
                "Cut out the rows and columns that you need."
            )
        row.cells.extend([""] * (len(header) - len(row.cells)))
        body.append(row)
    return Table(name, header, body)


def read_rows(
    path: FilePath, *, encoding: str | None = None, separator: str | None = None, sheet: str | None = None
) -> Iterator[Row]:
    """Yield the rows of an .xlsx sheet, or of text separated by commas, semicolons, tabs or bars."""
    path = check_file(path)
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    for line, cells in _sheet_rows(path, sheet) if is_workbook else _text_rows(path, encoding, separator):
        stripped = [cell if isinstance(cell, StoredNumber | Covered) else cell.strip() for cell in cells]
        while stripped and not stripped[-1]:
            stripped.pop()
        if stripped:
            yield Row(line, stripped)


def _text_rows(path: Path, encoding: str | None, separator: str | None) -> Iterator[tuple[int, Sequence[str]]]:
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"separator is one character, such as ';', but got {separator!r}.")
    text = re.sub(r'(?<=")[ \t]+$', "", read_text(path, encoding), flags=re.MULTILINE)  # Strict csv refuses these.
    if declared := re.match(r"sep=(.)\n", text):  # Excel's way to name the separator.
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    separator = separator or max(SEPARATORS, key=lambda candidate: _rows_in_step(text, candidate))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path.name}, line {line}: {error}. Check the quotes in that row.") from None


def _rows_in_step(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells, two or more."""
    lines = islice(filter(str.strip, text[: 2**20].split("\n")), HEAD_ROWS)
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return 0
    widths = Counter(len(cells) for cells in rows if sum(bool(cell.strip()) for cell in cells) > 1)
    return max(widths.values(), default=0)


def _sheet_rows(path: Path, sheet: str | None) -> Iterator[tuple[int, Sequence[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError("it unpacks to more than the limit of 256 MiB")
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # They concern styles, which we do not read.
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for each in workbook.worksheets:
                each.reset_dimensions()  # The declared size may be wrong, or huge.
            filled = [each.title for each in workbook.worksheets if next(each.iter_rows(), None) is not None]
            if (sheet is None and len(filled) != 1) or (sheet is not None and sheet not in filled):
                raise ValueError(f"its sheets with data are {filled}; name one with sheet=")
            yield from _filled_rows(workbook[sheet or filled[0]])
    except Exception as error:  # A damaged workbook fails in zipfile, zlib, the XML parser or openpyxl itself.
        raise ValueError(f"{path.name} cannot be read as a workbook: {error}.") from error


def _filled_rows(sheet: Any) -> Iterator[tuple[int, Sequence[str]]]:
    """A sheet as its author sees it, where every cell of a merged range shows the range's value."""
    merged = _merged_ranges(sheet)
    below: defaultdict[int, list[tuple[int, int, str]]] = defaultdict(list)
    cells = sum((right - left + 1) * (bottom - top + 1) for top in merged for left, right, bottom in merged[top])
    for line, values in enumerate(chain(sheet.iter_rows(values_only=True), repeat(None)), start=1):
        if values is None and not below:
            return
        if (cells := cells + len(values or ()) + 1) > MAX_SHEET_CELLS or line > 2**20:
            raise ValueError(f"it has more than the limit of {MAX_SHEET_CELLS:,} cells or {2**20:,} rows")
        row = [
            "" if each is None else StoredNumber(each) if type(each) in (int, float) else str(each)
            for each in values or ()
        ]
        for left, right, bottom in merged.get(line, ()):
            for later in range(line, bottom + 1) if left <= len(row) else ():
                text = row[left - 1] if isinstance(row[left - 1], StoredNumber) else Covered(row[left - 1].strip())
                below[later].append((left + (later == line), right, text))
        for left, right, text in below.pop(line, ()):
            row += [""] * (right - len(row))
            row[left - 1 : right] = [text] * (right - left + 1)
        yield line, row


def _merged_ranges(sheet: Any) -> dict[int, list[tuple[int, int, int]]]:
    """Left, right and bottom by top row. openpyxl's streaming reader hides these, and formulas that have no value."""
    from openpyxl.utils import range_boundaries

    merged = defaultdict(list)
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                merged[top].append((left, right, bottom))
            elif tag == "row":
                for cell in element.iterfind("{*}c[{*}f]"):
                    if not cell.findtext("{*}v") and cell.get("t") != "str":
                        raise ValueError(
                            f"the formula in cell {cell.get('r')} has no saved value. Open the file in a "
                            "spreadsheet program and save it again"
                        )
                element.clear()
    return merged
