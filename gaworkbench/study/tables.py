"""Tables for a reader, a spreadsheet and a paper."""

from __future__ import annotations

import csv
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gaworkbench._checks import check_count
from gaworkbench._files import FilePath, save
from gaworkbench.study.statistics import SMALL_SAMPLE, Constant, Interval, estimate

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {"hit_rate": ".0%", "gap": ".2%", "first_gap": ".2%", "evaluations": ",.0f", "effect": ".2f"}
_HEADINGS = {
    "gap": "mean gap",
    "cost": "mean cost",
    "first_gap": "gap in generation 0",
    "first_cost": "cost in generation 0",
}
_BEST = {"hit_rate": "max", "gap": "min", "cost": "min", "seconds": "min", "mean_rank": "min"}
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-"}  # Else options of the row before, or joined to a dash.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "\n": " "}
)


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a `summary` or a comparison into text: rounded, with percentages, each interval in its estimate's cell."""
    import pandas as pd

    columns = {}
    for name in table.columns:
        if str(name).endswith(("_low", "_high")) and str(name).rpartition("_")[0] in table:
            continue
        values = table[name].tolist()
        if f"{name}_low" in table:
            counts = table.get("runs", [0] * len(table))
            ends = zip(counts, values, table[f"{name}_low"], table[f"{name}_high"], strict=True)
            values = [(Interval if count < SMALL_SAMPLE else Constant)(*each) for count, *each in ends]
        spec = _FORMATS.get(name, ".3g" if name in ("seconds", "p", "p_holm") else ".5g")
        heading = _HEADINGS.get(name, name) if "runs" in table else name
        columns[str(heading).replace("_", " ")] = [_shown(value, spec) for value in values]
    return pd.DataFrame(columns, index=table.index)


def _shown(value: object, spec: str) -> object:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return format(value, spec) if isinstance(value, float | Interval) else value


def tabulate(runs: pd.DataFrame, formats: Mapping[str, str], by: str = "recipe", **options: Any) -> pd.DataFrame:
    """A table to display, with a row for each recipe (or value of `by`) and an `estimate` of each column.

    `formats` gives the columns with their formats, such as `{"arrived": ".0%", "cost": ".1f"}`. The options are those
    of `estimate`, such as `over="A*"`.
    """
    import pandas as pd

    rival = "".join(f" {way} {options[way]}" for way in ("minus", "over", "beats") if way in options)
    columns = {}
    for column, spec in formats.items():
        found = estimate(runs, column, by=by, **options)
        texts = {name: "" if math.isnan(each.value) else format(each, spec) for name, each in found.items()}
        columns[column.replace("_", " ") + rival] = texts
    return pd.DataFrame(columns).rename_axis(columns=by)


def to_csv(table: pd.DataFrame, path: FilePath | None = None) -> str:
    """Return a table as CSV, and write it if given a path.

    Text is quoted, and gets a leading apostrophe where a spreadsheet would run it as a formula.
    """
    safe = _with_text(table, lambda text: f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text)
    text: str = safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    if path is not None:
        save(path, text.encode("utf-8-sig"))  # Without the mark, Excel garbles Korean and Chinese.
    return text


def to_latex(
    table: pd.DataFrame,
    path: FilePath | None = None,
    *,
    caption: str = "",
    digits: int = 4,
    best: Mapping[str, str] | None = None,
) -> str:
    """Return a table as a booktabs `tabular` whose text prints as typed, and write it if given a path.

    A `caption` makes it a floating table. Numbers keep `digits` significant digits. `best` tells for a column whether
    its "min" or its "max" is set in bold, problem by problem; by default, those of a `summary` or of `ranks`.
    """
    best = {name: way for name, way in _BEST.items() if name in table} if best is None else best
    if not set(best) <= set(table) or not set(best.values()) <= {"min", "max"}:
        raise ValueError(f"best gives 'min' or 'max' for some of the columns {list(table)}, but got {best!r}.")
    flat = _with_text(table, lambda text: text.translate(_LATEX))
    styler = flat.style.hide(axis="index").format(partial(_with_digits, check_count("digits", digits)))
    for name, way in best.items():
        column = flat[str(name).translate(_LATEX)]
        if column.dtype.kind in "iuf":
            rivals = column.groupby(flat.get("problem", np.zeros(len(flat))))
            wins = np.isclose(column, rivals.transform(way), rtol=1e-9, atol=0) & (rivals.transform("size") > 1)
            styler.set_properties((flat.index[wins], [column.name]), textbf="--rwrap")
    text: str = styler.to_latex(hrules=True, caption=caption.translate(_LATEX) or None)
    if path is not None:
        save(path, text)
    return text


def _with_digits(digits: int, value: object) -> object:
    if not isinstance(value, float) or math.isnan(value):
        return _shown(value, "")
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e9 else f"{value:.{digits}g}"


def _with_text(table: pd.DataFrame, protect: Callable[[str], str]) -> pd.DataFrame:
    """The table, its index made columns unless it only numbers the rows, and all its text protected."""

    def cell(value: object) -> object:
        return value if value is None or isinstance(value, int | float) else protect(str(value))

    flat = table if table.index.names == [None] and table.index.dtype.kind == "i" else table.reset_index()
    flat = flat.set_axis([cell(name) for name in flat.columns.to_flat_index()], axis="columns")
    return flat.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(cell))
