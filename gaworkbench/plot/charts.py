"""Charts of runs, sweeps and claims."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from gaworkbench._population import hypervolumes
from gaworkbench._result import Result
from gaworkbench.plot.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MARKERS,
    VERMILION,
    add_legend,
    axes,
    chart,
    mark,
    new_figure,
    plain,
    series,
)
from gaworkbench.study import statistics

LABELS = {"hit": "runs that found the optimum", "gap": "mean gap to the optimum", "recipe": ""}
VERDICTS = {"supported": (GREEN, "o"), "not supported": (VERMILION, "X")}
MAX_DOTS = 1000


def convergence(
    result: Result | pd.DataFrame, optimum: float | None = None, *, label: str = "cost", ax: Axes | None = None
) -> Axes:
    """The best and the mean cost in each generation of one run; or, for a sweep of many seeds, `convergence_bands`.

    A run with an archive shows its size instead, and a failed search how near it came.
    """
    if isinstance(result, pd.DataFrame):
        return convergence_bands(result, optimum, x="generations", label=label, ax=ax)
    if result.archive is not None:
        return history(result, "archive_size", label="solutions in the archive", ax=ax)
    if "shortfall" in result.history and np.isinf(result.history["best"]).any():
        return history(result, "shortfall", label="distance from success", ax=ax)
    return _curves(ax, {"best": result.history["best"], "population mean": result.history["mean"]}, label, optimum)


def history(
    results: Result | Mapping[str, Result], column: str, per: str = "", *, label: str = "", ax: Axes | None = None
) -> Axes:
    """A column of the history, divided by the column `per` if one is named, with a line for each named run.

    Each run's "hypervolume" has a reference point of its own, so here all are measured again from one,
    and are never divided.
    """
    named = results if isinstance(results, Mapping) else {"": results}
    curves = {}
    for name, run in named.items():
        if not {column, per or column} <= set(run.history):
            raise ValueError(f"The history has the columns {list(run.history)}, but got {column!r} and per={per!r}.")
        curves[name] = run.history[column] / run.history.get(per, 1)
    if column == "hypervolume":
        volumes = iter(hypervolumes([front for run in named.values() for front in run.fronts]))
        curves = {name: pd.Series([next(volumes) for _ in run.fronts]) for name, run in named.items()}
    return _curves(ax, curves, label or (f"{column} / {per}" if per else column))


def slime_history(results: Mapping[str, Result], count: str = "successes", *, ax: Axes | None = None) -> Axes:
    """The "successes", "moves" or "bumps" of the average training walk in each generation, a line for each run."""
    return history(results, count, "walks", label=f"{count} a walk", ax=ax)


def _curves(ax: Axes | None, curves: Mapping[str, pd.Series], label: str, optimum: float | None = None) -> Axes:
    ax = chart(ax, "generation", label)
    for number, (name, curve) in enumerate(curves.items()):
        ax.plot(curve, marker="o" if len(curve) == 1 else None, label=plain(name), **series(number))
    ax.locator_params("x", integer=True)
    return _finish(ax, optimum)


def archive(result: Result, labels: Sequence[str] = (), *, ax: Axes | None = None) -> Axes:
    """A run's Pareto front, or the costs in its `map_elites` grid. `labels` names x, y and the colour."""
    if result.archive is None or ("cells" not in result.state and result.archive.costs.ndim == 1):
        raise ValueError("This run has no archive to draw. Use survive=operators.nsga2 or operators.map_elites(...).")
    costs = result.archive.costs
    usual = ["objective 1", "objective 2", "objective 3"] if costs.ndim == 2 else ["trait 1", "trait 2", "cost"]
    x, y, colour = *labels, *usual[len(labels) :]
    ax = chart(ax, x, y)
    if costs.ndim == 1:
        cells = np.append(costs, np.inf)[result.state["cells"]]
        cheapest = cells.reshape(*(*cells.shape, 1)[:2], -1).min(axis=2).T  # Over any traits beyond the second.
        image: Any = ax.imshow(cheapest, origin="lower", extent=(0, 1, 0, 1), aspect="auto")
    else:
        image = ax.scatter(costs[:, 0], costs[:, 1], s=16, c=costs[:, 2] if costs.shape[1] > 2 else BLUE)
    if image.get_array() is not None:
        ax.figure.colorbar(image, label=plain(colour))
    return ax


def band(runs: pd.DataFrame, x: str) -> tuple[Any, ...]:
    """Places along `x`, and at each the lower quartile, median and upper quartile of the runs' best cost so far."""
    along = int(x == "evaluations")  # A trace's columns are the generation, the evaluations and the cost.
    traces = [np.array(steps) for steps in runs["trace"]]
    places = (np.geomspace if along else np.linspace)(max(steps[0, along] for steps in traces), runs[x].max(), 300)
    costs = [steps[steps[:, along].searchsorted(places + 1e-6) - 1, 2] for steps in traces]
    return places, *np.quantile(costs, [0.25, 0.5, 0.75], 0, method="nearest" if np.isinf(costs).any() else "linear")


def convergence_bands(
    runs: pd.DataFrame,
    optimum: float | None = None,
    *,
    x: str = "evaluations",
    label: str = "best cost so far",
    ax: Axes | None = None,
) -> Axes:
    """For each recipe, the median best cost so far, with a band over the middle half of the runs.

    `runs` is a sweep of one problem with `measure=study.trace`, and `x` is "evaluations" or "generations".
    """
    if "trace" not in runs or runs["problem"].nunique() != 1 or x not in ("generations", "evaluations"):
        raise ValueError("Bands need a sweep of one problem with measure=study.trace; x is evaluations or generations.")
    ax = chart(ax, x, label)
    for _, group, style in _groups(runs):
        places, low, median, high = band(group, x)
        ax.fill_between(places, low, high, color=style["color"], alpha=0.18, linewidth=0)
        ax.plot(places, median, **style)
    if x == "evaluations":
        _log_scale(ax, "x")
    else:
        ax.locator_params("x", integer=True)
    return _finish(ax, optimum)


def run_lengths(runs: pd.DataFrame, target: statistics.Target, *, ax: Axes | None = None) -> Axes:
    """For each recipe, the share of all its runs that had reached the target after so many evaluations (an ECDF)."""
    ax = chart(ax, "evaluations", "runs that reached the target")
    for _, group, style in _groups(runs):
        lengths = np.sort(statistics.run_lengths(group, target))
        places = np.unique([runs["found_at"].min(), *lengths[np.isfinite(lengths)], group["evaluations"].max()])
        ax.step(places, lengths.searchsorted(places, "right") / len(lengths), where="post", **style)
    _log_scale(ax, "x")
    ax.set_ylim(-0.02, 1.02)
    return _finish(ax, percent=True)


def intervals(
    runs: pd.DataFrame,
    x: str,
    y: str = "hit",
    *,
    by: str | None = None,
    label: str = "",
    percent: bool = False,
    log: bool = False,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rate or the mean of column `y` at each value of column `x`, with 95% intervals; a series for each `by`.

    The values of `x` stand at equal distances, in the order in which they first appear. Rates and gaps are shown as
    percentages, and so is any column with `percent`. For ratios and times, `log` takes geometric means on a log
    scale. `level` draws a dotted line to compare with.
    """
    ax = chart(ax, _label(x), label or _label(y))
    places = runs[x].unique().tolist()
    groups = list(_groups(runs.assign(**{y: np.log(runs[y])}) if log else runs, by))
    for number, group, style in groups:
        found = {places.index(name): statistics.over_problems(part, y) for name, part in group.groupby(x, sort=False)}
        shift = 0.08 * (number - (len(groups) - 1) / 2)  # So that no bar hides another.
        if runs[x].dtype.kind not in "iuf":
            style["linestyle"] = "none"
        table = np.array([astuple(found[place]) for place in sorted(found)]).T
        _error_bars(ax, np.add(sorted(found), shift), np.exp(table) if log else table, number, style)
    letters = int(12 * ax.bbox.width / ax.figure.dpi / len(places))  # Long names break, and do not run together.
    ax.set_xticks(range(len(places)), [fill(_name(each), letters + 1, break_long_words=False) for each in places])
    ax.set_xlim(-0.5, len(places) - 0.5)
    if log:
        _log_scale(ax, "y")
    return _finish(ax, level, "", percent or _is_share(runs[y]), by and plain(_label(by)))


def trade_off(runs: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each recipe's mean gap, with its 95% interval, against its median time.

    `runs` comes from `study.with_gaps`. A run of infinite cost counts in the time and not in the gap.
    """
    ax = chart(ax, "milliseconds a run", LABELS["gap"])
    for number, group, style in _groups(runs):
        finished = group[np.isfinite(group["gap"])]
        if len(finished):
            gap = np.c_[[*astuple(statistics.over_problems(finished, "gap"))]]
            _error_bars(ax, 1000 * group["seconds"].median(), gap, number, style | {"linestyle": "none"})
    _log_scale(ax, "x")
    ax.set_yscale("symlog", linthresh=0.01, linscale=0.5)  # Room for both a gap of zero and one of 1,000%.
    ax.set_ylim(-0.002, 2 * max(0.01, ax.dataLim.y1))
    ax.yaxis.set_major_formatter("{x:,.0%}")
    return add_legend(ax)


def heat_map(runs: pd.DataFrame, x: str, y: str, value: str = "hit", *, ax: Axes | None = None) -> Axes:
    """The mean of column `value` for each pair of two parameters, as from a sweep over a `recipe_grid`."""
    ax = axes(ax, 3.4)
    means = runs.groupby([y, x])[value].mean().unstack(x).astype(float)
    ax.imshow(means, origin="lower", aspect="auto", cmap="Blues", alpha=0.6)
    spec = ".1%" if _is_share(runs[value]) else ".3g"
    for (row, column), mean in np.ndenumerate(means):
        if not np.isnan(mean):
            ax.text(column, row, format(mean, spec), ha="center", va="center", size=9)
    ax.set_xticks(range(means.shape[1]), map(_name, means.columns))
    ax.set_yticks(range(len(means)), map(_name, means.index))
    ax.set(xlabel=plain(_label(x)), ylabel=plain(_label(y)), title=ax.get_title() or plain(_label(value)))
    return ax


def search_by_search(
    runs: pd.DataFrame,
    columns: Mapping[str, str],
    published: Sequence[float] = (),
    *,
    label: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A dot for each search in each named column, on a log scale, with a dashed line at each one's published mean."""
    ax = chart(ax, "search", label)
    shown = np.linspace(0, len(runs) - 1, min(len(runs), MAX_DOTS)).round().astype(int)
    for number, (name, column) in enumerate(columns.items()):
        colour = series(number)["color"]
        mark(ax, np.c_[shown + 1, runs[column].iloc[shown]], "o+x1"[number % 4], colour, 3, plain(name), alpha=0.6)
        if number < len(published):
            dashes = (4 * number, (4, 4))  # Out of step, so that two lines at one height both show.
            ax.axhline(published[number], color=colour, linestyle=dashes, label=f"{plain(name)}, published")
    _log_scale(ax, "y")
    return add_legend(ax) if legend else ax


def estimates(
    found: Mapping[Any, statistics.Interval],
    level: float | None = None,
    *,
    label: str = "",
    percent: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A row for each named interval, such as `study.estimate` returns, and a dotted line at `level`."""
    rows = [{"name": name, **vars(interval)} for name, interval in found.items()]
    return _rows(axes(ax, 0.8 + 0.35 * len(found)), label, rows, [] if level is None else [level], percent)


def readings(claims: Iterable[Any], *ids: str) -> list[Axes]:
    """A panel for each claim that was judged under several readings: every reading's interval, against the rule.

    Name some claims by their `ids` to draw only those.
    """
    claims = [claim for claim in claims if claim["readings"] and (not ids or claim["id"] in ids)]
    if not claims:
        raise ValueError("No claim has readings. Give Claims.judge a dict of figures, such as study.estimate returns.")
    heights = [len(claim["readings"]) + 1 for claim in claims]
    figure = new_figure(5.6, 0.3 * sum(heights) + len(claims))
    made = list(figure.subplots(len(claims), height_ratios=heights, squeeze=False).flat)
    for ax, claim in zip(made, claims, strict=True):
        _rows(ax, claim["of"], claim["readings"], claim["bounds"].values(), claim["format"].endswith("%"))
        ax.set_title(plain(fill(f"{claim['id']}. {claim['statement']}", 44)), fontsize=10, fontweight="bold")
        ax.get_yticklabels()[0].set_fontweight("bold")  # Ours.
    keys = {line.get_label(): line for ax in made for line in ax.get_legend_handles_labels()[0]}
    figure.legend(handles=keys.values(), loc="outside lower center", ncols=3, frameon=False)
    return made


def _rows(ax: Axes, label: str, rows: list[Any], levels: Iterable[float], percent: bool) -> Axes:
    chart(ax, fill(label, 48), "")
    for place, row in enumerate(rows):
        verdict = row.get("verdict", "")
        colour, marker = VERDICTS.get(verdict, (GREY if verdict else BLUE, "s"))
        ax.plot([row["low"], row["high"]], [place, place], color=colour)
        ax.plot([row["value"]], place, marker, color=colour, label=verdict)
    for level in levels:
        ax.axvline(level, color=INK, linestyle=":")
    ax.set_yticks(range(len(rows)), [fill(_name(row["name"]), 26) for row in rows], fontsize=9)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.locator_params("x", nbins=5)
    ax.xaxis.set_major_formatter(PercentFormatter(1) if percent else "{x:,g}")
    return ax


def _groups(runs: pd.DataFrame, by: str | None = "recipe") -> Iterator[tuple[int, pd.DataFrame, dict[str, Any]]]:
    for number, (name, group) in enumerate(runs.groupby(by, sort=False) if by else [("", runs)]):
        yield number, group, {"label": _name(name), **series(number)}


def _error_bars(ax: Axes, x: Any, table: Any, number: int, style: dict[str, Any]) -> None:
    """`table` has three rows: the values, and the low and high ends of their intervals."""
    ax.errorbar(x, table[0], abs(table[1:] - table[0]), marker=MARKERS[number % len(MARKERS)], capsize=3, **style)


def _log_scale(ax: Axes, side: str) -> None:
    """With plain numbers, which are easier to read than powers of ten and much quicker to typeset."""
    ax.set(**{f"{side}scale": "log"})
    low, high = getattr(ax, f"get_{side}lim")()
    steps = (1,) if high > 100 * low else (1, 2, 5)
    getattr(ax, f"{side}axis").set(
        major_locator=LogLocator(subs=steps), major_formatter="{x:,.10g}", minor_formatter=NullFormatter()
    )


def _is_share(column: pd.Series) -> bool:
    return column.dtype == bool or str(column.name).endswith("gap")


def _label(column: str) -> str:
    return LABELS.get(column, column.replace("_", " "))


def _name(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else plain(value)


def _finish(
    ax: Axes, level: float | None = None, name: str = "exact optimum", percent: bool = False, title: str | None = None
) -> Axes:
    if level is not None:
        ax.axhline(level, color=INK, linestyle=":", label=name)
    if percent:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return add_legend(ax, title)
