"""Numbers as spreadsheets write them, in any country."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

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
