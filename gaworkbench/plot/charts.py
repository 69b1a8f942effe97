"""Charts of runs and sweeps. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter
from numpy.typing import NDArray

from gaworkbench._population import Genomes, stack
from gaworkbench.ga import GA, Breeding, Result, watch_breeding
from gaworkbench.plot.style import (
    DASHES,
    EVOLVED,
    EXACT,
    GREEN,
    GREY,
    INK,
    MARKERS,
    PALE,
    SERIES,
    VERMILION,
    axes,
    chart,
    legend_below,
    plain,
    use_installed_fonts,
)
from gaworkbench.study.claims import Claim
from gaworkbench.study.statistics import Target, over_problems
from gaworkbench.study.statistics import run_lengths as lengths_of

if TYPE_CHECKING:
    import pandas as pd

_LABELS = {"hit": "runs that found the optimum", "gap": "mean gap to the optimum", "first_gap": "gap in generation 0"}
_PROGRESS = {
    "hypervolume": "hypervolume of the Pareto front",
    "archive_size": "solutions in the archive",
    "shortfall": "distance from success",
}


def convergence(result: Result, optimum: float | None = None, *, label: str = "cost", ax: Axes | None = None) -> Axes:
    """The best and the mean cost in each generation of one run.

    A run with an archive shows its hypervolume or its size instead, and a failed search how near it came.
    """
    history = result.history
    curves = {"mean": "population mean", "best": "best"}
    measure = next((name for name in _PROGRESS if name in history), None)
    if measure and (measure != "shortfall" or np.isinf(history["best"]).any()):
        curves, label, optimum = {measure: _PROGRESS[measure]}, _PROGRESS[measure], None
    ax = chart(ax, "generation", label)
    for column, name in curves.items():
        colour, width = (VERMILION, 1) if column == "mean" else (EVOLVED, 2)
        ax.plot(history[column], color=colour, linewidth=width, marker="o" if len(history) == 1 else None, label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(ax, optimum) if len(curves) > 1 else ax


def archive(result: Result, labels: Sequence[str] = (), *, ax: Axes | None = None) -> Axes:
    """A run's Pareto front, or the costs in its `map_elites` grid. `labels` names x, y and the colour."""
    if result.archive is None or ("cells" not in result.state and result.archive.costs.ndim == 1):
        raise ValueError("This run has no archive to draw. Use survive=operators.nsga2 or operators.map_elites(...).")
    costs = result.archive.costs
    usual = ["objective 1", "objective 2", "objective 3"] if costs.ndim == 2 else ["trait 1", "trait 2", "cost"]
    x, y, colour = [*labels, *usual[len(labels) :]]
    ax = chart(ax, x, y, (5.2, 4.0))
    if costs.shape[1:] == (2,):
        ax.scatter(costs[:, 0], costs[:, 1], s=16, color=EVOLVED)
        return ax
    if costs.ndim == 2:
        image: Any = ax.scatter(costs[:, 0], costs[:, 1], s=16, c=costs[:, 2], cmap="cividis_r")
    else:
        cells = np.append(costs, np.inf)[result.state["cells"]]
        cheapest = cells.reshape(*(*cells.shape, 1)[:2], -1).min(axis=2)  # Over any traits beyond the second.
        image = ax.imshow(cheapest.T, origin="lower", extent=(0, 1, 0, 1), aspect="auto", cmap="cividis_r")
        ax.grid(visible=False)
    ax.figure.colorbar(image, ax=ax, label=plain(colour))
    return ax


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
    along = 0 if x == "generations" else 1
    for group, style in _series(runs, "recipe"):
        traces = [np.array(steps) for steps in group["trace"]]
        first, last = max(steps[0, along] for steps in traces), group[x].max()
        places = np.geomspace(first, last, 300) if along else np.linspace(first, last, 300)
        costs = [steps[steps[:, along].searchsorted(places + 1e-6) - 1, 2] for steps in traces]
        low, median, high = np.quantile(
            costs, [0.25, 0.5, 0.75], axis=0, method="nearest" if np.isinf(costs).any() else "linear"
        )
        ax.fill_between(places, low, high, color=style["color"], alpha=0.18, linewidth=0)
        ax.plot(places, median, **style)
    ax.set_xscale("log" if along else "linear")
    return _finish(ax, optimum)


def run_lengths(runs: pd.DataFrame, target: Target, *, ax: Axes | None = None) -> Axes:
    """For each recipe, the share of all its runs that had reached the target after so many evaluations (an ECDF)."""
    ax = chart(ax, "evaluations", "runs that reached the target")
    for group, style in _series(runs, "recipe"):
        lengths = np.sort(lengths_of(group, target))
        reached = lengths[np.isfinite(lengths)]
        shares = np.arange(len(reached) + 1) / len(lengths)
        first = min([runs["found_at"].min(), *reached[:1]])
        ax.step([first, *reached, group["evaluations"].max()], [*shares, shares[-1]], where="post", **style)
    ax.set(xscale="log", ylim=(-0.02, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return _finish(ax)


def intervals(
    runs: pd.DataFrame, x: str, y: str = "hit", *, by: str | None = None, label: str = "", ax: Axes | None = None
) -> Axes:
    """The rate or the mean of column `y` at each value of column `x`, with 95% intervals; a series for each `by`.

    The values of `x` are set at equal distances, in the order in which they first appear.
    """
    ax = chart(ax, x.replace("_", " "), label or _LABELS.get(y, y.replace("_", " ")))
    is_rate = runs[y].dtype == bool
    places = {value: place for place, value in enumerate(runs[x].unique())}
    series = list(_series(runs, by))
    for number, (group, style) in enumerate(series):
        found = {places[value]: over_problems(part, y) for value, part in group.groupby(x, sort=False)}
        centres = np.array(list(found)) + 0.08 * (number - (len(series) - 1) / 2)  # Apart, so no bar hides another.
        value, low, high = np.array([(each.value, each.low, each.high) for each in found.values()]).T
        if runs[x].dtype.kind not in "iuf":
            style["linestyle"] = "none"
        errors = np.abs([value - low, high - value])
        ax.errorbar(centres, value, errors, marker=MARKERS[number % len(MARKERS)], markersize=5, capsize=3, **style)
    width = 10 if len(places) > 3 else 24  # Letters; long names break into lines and do not run into each other.
    ax.set_xticks(range(len(places)), [textwrap.fill(_tick(each), width, break_long_words=False) for each in places])
    ax.set_xlim(-0.5, len(places) - 0.5)
    if is_rate or y.endswith("gap"):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return _finish(ax, title=by if by != "recipe" else None) if by else ax


def trade_off(runs: pd.DataFrame, *, legend: bool = True, ax: Axes | None = None) -> Axes:
    """Each recipe's mean gap, with its 95% interval, against its median time.

    `runs` comes from `study.with_gaps`. A run of infinite cost counts in the time and not in the gap.
    """
    ax = chart(ax, "milliseconds a run", _LABELS["gap"])
    for number, (group, style) in enumerate(_series(runs, "recipe")):
        finished = group[np.isfinite(group["gap"])]
        if finished.empty:
            continue
        gap = over_problems(finished, "gap")
        errors = np.abs([[gap.value - gap.low], [gap.high - gap.value]])
        style |= {"linestyle": "none", "marker": MARKERS[number % len(MARKERS)], "markersize": 7, "capsize": 3}
        ax.errorbar(1000 * group["seconds"].median(), gap.value, errors, **style)
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=0.01, linscale=0.5)  # Room for both a gap of zero and one of 1,000%.
    ax.set_ylim(-0.002, 2 * max(0.01, ax.dataLim.y1))
    ax.set_xlim(10 ** np.floor(np.log10(ax.dataLim.x0) - 0.1), 10 ** np.ceil(np.log10(ax.dataLim.x1) + 0.1))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.yaxis.set_major_formatter("{x:,.0%}")
    return _finish(ax) if legend else ax


def heat_map(
    runs: pd.DataFrame, x: str, y: str, value: str = "hit", *, label: str = "", ax: Axes | None = None
) -> Axes:
    """The mean of column `value` for each pair of two parameters, as from a sweep over a `recipe_grid`."""
    ax = axes(ax, (6.0, 3.8))
    means = runs.groupby([y, x])[value].mean().unstack(x)
    is_share = runs[value].dtype == bool or value.endswith("gap")
    image = ax.imshow(means.to_numpy(np.float64), origin="lower", aspect="auto", cmap="cividis")
    if runs[value].dtype == bool:
        image.set_clim(0, 1)
    for (row, column), mean in np.ndenumerate(means.to_numpy(np.float64)):
        text = format(mean, ".0%" if runs[value].dtype == bool else ".1%" if is_share else ".3g")
        colour = "white" if np.asarray(image.norm(mean)) < 0.55 else "black"
        ax.text(column, row, "" if np.isnan(mean) else text, ha="center", va="center", color=colour, fontsize=9)
    ax.set_xticks(range(means.shape[1]), map(_tick, means.columns))
    ax.set_yticks(range(means.shape[0]), map(_tick, means.index))
    ax.set(xlabel=plain(x.replace("_", " ")), ylabel=plain(y.replace("_", " ")))
    name = plain(label or _LABELS.get(value, value.replace("_", " ")))
    ax.figure.colorbar(image, ax=ax, label=name, format=PercentFormatter(1) if is_share else None)
    return ax


def _series(runs: pd.DataFrame, by: str | None) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    groups: Mapping[Any, pd.DataFrame] = dict(iter(runs.groupby(by, sort=False))) if by else {"": runs}
    for number, (name, group) in enumerate(groups.items()):
        colour, dashes = SERIES[number % len(SERIES)], DASHES[number % len(DASHES)]
        yield group, {"label": _tick(name), "color": colour, "linestyle": dashes}


def _tick(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else plain(value)


def _finish(ax: Axes, optimum: float | None = None, title: str | None = None) -> Axes:
    if optimum is not None:
        ax.axhline(optimum, color=EXACT, linestyle=":", linewidth=1.2, label="exact optimum")
    return legend_below(ax, title=title and plain(title.replace("_", " ")))


# How verdicts move with the readings of a source.

MARKS = {"supported": (GREEN, "o"), "not supported": (VERMILION, "X")}


def readings(claims: Iterable[Claim]) -> list[Axes]:
    """A panel for each claim that was judged under several readings: every reading's interval, against the rule."""
    import matplotlib.pyplot as plt

    claims = [claim for claim in claims if claim["readings"]]
    if not claims:
        raise ValueError("No claim has readings. Give Claims.judge a dict of figures, such as study.estimate returns.")
    use_installed_fonts()
    heights = [len(claim["readings"]) + 1 for claim in claims]
    size = 7, 0.24 * sum(heights) + 0.75 * len(claims) + 0.3
    figure, made = plt.subplots(len(claims), figsize=size, height_ratios=heights, layout="constrained", squeeze=False)
    for ax, claim in zip(made[:, 0], claims, strict=True):
        _draw_readings(chart(ax, textwrap.fill(claim["rule"], 75), ""), claim)
    legend = {label: handle for ax in made[:, 0] for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return list(made[:, 0])


def _draw_readings(ax: Axes, claim: Claim) -> None:
    for place, reading in enumerate(claim["readings"]):
        colour, marker = MARKS.get(reading["verdict"], (GREY, "s"))
        ax.plot([reading["low"], reading["high"]], [place, place], color=colour)
        ax.plot([reading["value"]], [place], marker, color=colour, label=reading["verdict"])
    for bound in claim["bounds"].values():
        ax.axvline(bound, color=INK, linestyle=":", label="the rule's bound")
    names = [plain(reading["name"]) for reading in claim["readings"]]
    ax.set_yticks(range(len(names)), names, fontsize=9)
    ax.get_yticklabels()[0].set_fontweight("bold")  # Ours.
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.set_title(plain(textwrap.fill(f"{claim['id']}. {claim['statement']}", 60)), fontsize=10, loc="left")
    ax.xaxis.label.set_fontsize(9)
    ax.xaxis.set_major_formatter(lambda x, _: f"{100 * x:g}%" if claim["format"].endswith("%") else f"{x:,g}")


# One generation's breeding, gene by gene.

ALL_SHOWN = 8  # Of a larger population, half as many children are shown, with their parents.
MOST_GENES = 120
MOST_NUMBERED = 30
PLAIN = "#F0F0F0"
ORIGINS = {
    "from the first": "#A8D8F0",
    "from the second": "#F7D488",
    "the same in both": PLAIN,
    "from neither": "#A6E3CF",
    "mutated": "#F08A4B",
}


def breeding(problem: Any, recipe: GA, *, seed: int = 0, generation: int = 1, figure: Figure | None = None) -> Axes:
    """Show how one generation of `evolve(problem, recipe, seed=seed)` was bred, for genomes that are rows of numbers.

    It shows the parents with their slices of the wheel, the pairs chosen, the origin of each child's genes, and who
    survives. The slices are measured by letting the selection choose 20,000 parents, so any selection has them.
    """
    import matplotlib.pyplot as plt

    bred = watch_breeding(problem, recipe, seed, generation)
    if bred.mutated.dtype.kind not in "biuf":
        raise ValueError("The breeding can be drawn only for genomes that are arrays of numbers.")
    size = len(bred.mutated)
    count = size if size <= ALL_SHOWN else ALL_SHOWN // 2
    shown = np.arange(size) if count == size else np.unique([bred.mothers[:count], bred.fathers[:count]])
    parents, crossed, children, survivors = _aligned(bred)
    names = [""] * size
    for letter, row in zip("ABCDEFGH", shown, strict=False):
        names[row] = letter

    use_installed_fonts()
    figure = figure or plt.figure()
    figure.set(size_inches=(7.2, 2.0 + 0.25 * (len(shown) + 2 * count)), layout_engine="constrained")
    places = figure.subplot_mosaic("pw;cl;s.", width_ratios=[3.3, 1], height_ratios=[len(shown), count, count])
    some = "" if count == size else f" ({count} of {size})"

    title = f"1. Selection among generation {generation - 1}"
    notes = [
        f"{cost}, {bred.chances[row]:.0%}" for row, cost in zip(shown, _costs(bred.parents.costs[shown]), strict=True)
    ]
    _table(places["p"], title, parents[shown], [names[row] for row in shown], notes)
    labels = [name if chance else "" for name, chance in zip(names, bred.chances, strict=True)]
    places["w"].pie(
        bred.chances,
        labels=labels,
        colors=[GREY if name else PALE for name in names],
        startangle=90,
        counterclock=False,
        textprops={"size": 9},
        wedgeprops={"edgecolor": "white", "lw": 0.5},
    )
    places["w"].set_title("The wheel", fontsize=10)

    colours = _origins(parents[bred.mothers], parents[bred.fathers], crossed, children)[:count]
    pairs = [f"child {row + 1} = {names[bred.mothers[row]]} × {names[bred.fathers[row]]}" for row in range(count)]
    fates = ["lives" if (survivors == child).all(axis=1).any() else "dropped" for child in children[:count]]
    _table(places["c"], f"2. Crossover and mutation{some}", children[:count], pairs, fates, colours)
    places["l"].set_axis_off()
    keys = [Patch(color=colour, label=origin) for origin, colour in ORIGINS.items()]
    places["l"].legend(handles=keys, loc="center", title="Genes", frameon=False, fontsize=8).set_in_layout(False)

    who = [_who(survivors[row], row, children, parents, names) for row in range(count)]
    title = f"3. Survival: generation {generation}{some}"
    _table(places["s"], title, survivors[:count], who, _costs(bred.survivors.costs[:count]))
    return places["c"]


def _aligned(bred: Breeding) -> list[Genomes]:
    """The four sets of genomes as flat rows of one length."""
    rows = bred.parents.genomes.reshape(len(bred.mutated), -1)
    for genomes in (bred.crossed, bred.mutated, bred.survivors.genomes):
        rows = stack(rows, genomes.reshape(len(genomes), -1))
    return np.split(rows, 4)


def _origins(mothers: Genomes, fathers: Genomes, crossed: Genomes, children: Genomes) -> NDArray[np.float64]:
    first, second = crossed == mothers, crossed == fathers
    origins = np.select([children != crossed, first & second, first, second], [4, 2, 0, 1], default=3)
    return np.asarray(np.array([to_rgb(colour) for colour in ORIGINS.values()])[origins])


def _who(survivor: Genomes, row: int, children: Genomes, parents: Genomes, names: list[str]) -> str:
    as_child, as_parent = (np.flatnonzero((each == survivor).all(axis=1)) for each in (children, parents))
    if row in as_child or (len(as_child) and not len(as_parent)):
        return f"child {(row if row in as_child else as_child[0]) + 1}"
    return f"parent {names[as_parent[0]]}".strip() if len(as_parent) else "changed in scoring"


def _costs(costs: NDArray[np.float64]) -> list[str]:
    return ["cost " + ", ".join(f"{each:.4g}" for each in np.atleast_1d(cost)) for cost in costs]


def _table(
    ax: Axes, title: str, genes: Genomes, left: Sequence[str], right: Sequence[str], colours: Any = None
) -> None:
    """Genomes as rows of cells. Genes too many to number are shaded by their value."""
    title += f", first {MOST_GENES} genes" * (genes.shape[1] > MOST_GENES)
    genes = genes[:, :MOST_GENES].astype(np.float64)
    is_numbered = genes.shape[1] <= MOST_NUMBERED
    if colours is None:
        colours = np.broadcast_to(to_rgb(PLAIN), (*genes.shape, 3)) if is_numbered else genes
    ax.pcolormesh(colours[:, :MOST_GENES], cmap="Greys", edgecolors="white", linewidth=1.5 if is_numbered else 0.2)
    for (row, column), gene in np.ndenumerate(genes) if is_numbered else ():
        text = f"{gene:.0f}" if gene.is_integer() else f"{gene:.2g}"
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", size=min(9, 170 / genes.shape[1]))
    rows = np.arange(len(genes)) + 0.5
    ax.set(xticks=[], ylim=(len(genes), 0), frame_on=False)
    ax.set_title(title, fontsize=10, loc="left", fontweight="bold")
    for side, words in (ax, left), (ax.secondary_yaxis("right", frame_on=False), right):
        side.set_yticks(rows, words, fontsize=9)
        side.tick_params(length=0)
