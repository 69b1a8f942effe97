"""One generation's breeding, gene by gene."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gaworkbench._checks import check_count
from gaworkbench._population import Costs, Counted, Genomes, Population, ranks, stack
from gaworkbench.ga import GA, Run, loop
from gaworkbench.plot.style import GREY, PALE, mark, new_figure

ALL_SHOWN = 8  # So small a population is shown whole, if its genomes are short.
MOST_GENES = 60
LINE = 44  # The letters that fit across a panel of genes.
ORIGINS = {  # In the order of the sum in `breeding`.
    "from neither": "#A6E3CF",
    "from the first": "#A8D8F0",
    "from the second": "#F7D488",
    "the same in both": "#F0F0F0",
    "mutated": "#F08A4B",
}


@dataclass
class Breeding:
    """What each operator made of one generation.

    `chances` is each parent's share of the draws, and `scored` is the children after the cost, which may change them.
    """

    parents: Population
    chances: Costs
    mothers: NDArray[np.intp]
    fathers: NDArray[np.intp]
    crossed: Genomes
    mutated: Genomes
    scored: Genomes
    survivors: Population


def watch_breeding(problem: Any, recipe: GA, seed: int, generation: int) -> Breeding:
    """Repeat the run of `evolve` with this seed, and keep what happened on the way to one generation."""
    run, size, kept = Run(problem, recipe, seed), recipe.population, dict[str, Any]()
    select = run.calls["select"]

    def keeping(role: str, operator: Callable[..., Any], *arguments: Any) -> Any:
        output = operator(*arguments)
        if role != "cost":
            kept[role] = np.array(output.values if isinstance(output, Counted) else output)
        elif "mutate" in kept:
            kept.setdefault(role, arguments[1][:size].copy())
        return output

    run.calls |= {role: partial(keeping, role, run.calls[role]) for role in ("select", "crossover", "mutate", "cost")}
    steps = map(Run.result, loop(problem, recipe, run))
    before = deque(islice(steps, check_count("generation", generation)), maxlen=1).pop()
    if before.stop_reason:
        raise ValueError(f"This run ends with generation {before.number}, so generation {generation} is never bred.")
    kept.clear()
    survivors = next(steps).population
    mothers, fathers = kept["select"] % size
    draws = np.ravel([select(ranks(before.population), run.rng) for _ in range(1 + 10_000 // size)]) % size
    chances = np.bincount(draws, minlength=size) / len(draws)
    return Breeding(
        before.population, chances, mothers, fathers, kept["crossover"], kept["mutate"], kept["cost"], survivors
    )


def breeding(problem: Any, recipe: GA, *, seed: int = 0, generation: int = 1, figure: Figure | None = None) -> Axes:
    """Show how one generation of `evolve(problem, recipe, seed=seed)` was bred, for genomes that are rows of numbers.

    It shows the parents with their slices of the wheel, the pairs chosen, the origin of each child's genes, and who
    survives. The slices are measured by letting the selection choose 20,000 parents, so any selection has them.
    """
    bred = watch_breeding(problem, recipe, seed, generation)
    if bred.mutated.dtype.kind not in "biuf":
        raise ValueError("The breeding can be drawn only for genomes that are arrays of numbers.")
    size = len(bred.mutated)
    stages = bred.parents.genomes, bred.crossed, bred.mutated, bred.scored, bred.survivors.genomes
    parents, crossed, children, scored, survivors = np.split(stack(*(each.reshape(size, -1) for each in stages)), 5)
    length = parents.shape[1]
    count = min(size, 2) if length > LINE // 3 else size if size <= ALL_SHOWN else 4
    mothers, fathers = bred.mothers[:count], bred.fathers[:count]
    shown = np.arange(size) if count == size else np.union1d(mothers, fathers)
    names = np.full(size, "")
    names[shown] = list("ABCDEFGH")[: len(shown)]

    # A cost may rewrite a genome, so a child is known by what it was once scored. Later entries win.
    who = {genome.tobytes(): f"child {row + 1}" for row, genome in enumerate(scored)}
    who |= {genome.tobytes(): f"parent {name}".strip() for name, genome in zip(names, parents, strict=True)}
    living = {genome.tobytes() for genome in survivors}
    notes = [f"{names[row]}, {_cost(bred.parents.costs[row])}, {bred.chances[row]:.0%}" for row in shown]
    for row in range(count):
        fate = "lives" if scored[row].tobytes() in living else "dropped"
        notes.append(f"child {row + 1} = {names[mothers[row]]} × {names[fathers[row]]}, {fate}")
    for row, survivor in enumerate(survivors[:count]):
        name = f"child {row + 1}" if (survivor == scored[row]).all() else who.get(survivor.tobytes(), "parent")
        notes.append(f"{name}, {_cost(bred.survivors.costs[row])}")

    genes, mixed = np.vstack([parents[shown], children[:count], survivors[:count]]), crossed[:count]
    inherited = (mixed == parents[mothers]) + 2 * (mixed == parents[fathers])
    origins = np.full(genes.shape, 3)
    origins[len(shown) : -count] = np.where(children[:count] == mixed, inherited, 4)
    kept = np.sort((genes == genes[0]).all(axis=0).argsort(kind="stable")[:MOST_GENES])  # First those that differ.
    texts = np.char.mod("%.2g" if (genes % 1).any() else "%d", genes[:, kept])
    lines = math.ceil(len(kept) / (LINE // (1 + max(map(len, texts.flat)))))

    figure = figure or new_figure(1, 1)
    figure.set(size_inches=(6, 2.2 + len(genes) * (0.06 + 0.17 * lines)), layout_engine="constrained")
    places = figure.subplot_mosaic("pw;c.;s.", width_ratios=[4, 1], height_ratios=[len(shown), count, count])
    some = "" if count == size else f" ({count} of {size})"
    for place, title, rows in (
        ("p", f"1. Selection among generation {generation - 1}", slice(len(shown))),
        ("c", f"2. Crossover and mutation{some}", slice(len(shown), -count)),
        ("s", f"3. Survival: generation {generation}{some}", slice(-count, None)),
    ):
        _genes(places[place], texts[rows], origins[rows, kept], notes[rows], lines)
        places[place].set_title(title, fontsize=10, loc="left", fontweight="bold")
    if length > MOST_GENES:
        places["s"].set_xlabel(f"{MOST_GENES} of {length:,} genes, where possible those that differ", fontsize=9)
    colours, labels = [GREY if name else PALE for name in names], list(np.where(bred.chances, names, ""))
    places["w"].pie(bred.chances, labels=labels, colors=colours, wedgeprops={"ec": "white"})
    places["w"].set_title("The wheel", fontsize=10)
    ax: Axes = places["c"]
    for origin, colour in ORIGINS.items():
        mark(ax, [], "s", colour, 9, origin)
    figure.legend(handles=ax.lines, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return ax


def _cost(cost: Any) -> str:
    return "cost " + ", ".join(f"{each:.4g}" for each in np.atleast_1d(cost))


def _genes(ax: Axes, texts: Any, origins: Any, notes: list[str], lines: int) -> None:
    """Genomes as numbered cells, coloured by their `origins`. Each genome takes so many lines."""
    across, pitch = math.ceil(texts.shape[1] / lines), lines + 0.3
    row, gene = np.indices(texts.shape).reshape(2, -1)
    x, y = gene % across, row * pitch + gene // across
    corners = np.c_[x, y][:, None] + 0.47 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    ax.add_collection(PolyCollection(corners, facecolors=np.take(list(ORIGINS.values()), origins.ravel())))
    for cell in zip(x, y, texts.flat, strict=True):
        ax.text(*cell, ha="center", va="center", size=9, in_layout=False)
    ax.set(xticks=[], xlim=(-0.5, across - 0.5), ylim=(y.max() + 0.5, -0.5), frame_on=False)
    ax.set_yticks(pitch * np.arange(len(notes)), notes, fontsize=9)
