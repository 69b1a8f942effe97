"""What a run hands back, after each generation and at the end."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gaworkbench._checks import html_table
from gaworkbench._population import Costs, Population, hypervolumes, ranks

if TYPE_CHECKING:
    import pandas as pd

    from gaworkbench.ga import GA

HISTORY = ("best", "best_ever", "mean", "diversity", "evaluations")


@dataclass(eq=False, repr=False)
class Result:
    """A run, as it stood after one of its generations.

    Attributes
    ----------
    state : dict
        What the operators keep in the run's `state`, as it stands now.
    cost : float
        The cost of `best`; inf if the search failed. With several objectives, it is the first.
    stop_reason : str or None
        The name of the recipe's limit that ended the run, such as "stall_generations", or "converged" if an
        operator set `state["converged"]`. None while the run goes on.
    population : Population
        The last generation, with the costs that the operators saw.
    archive : Population or None
        The Pareto set, the elites of `map_elites`, or what an operator left in `state["archive"]`.
    champion : Population
        The genome of `best`, as a population of one.
    """

    problem: Any
    recipe: GA
    seed: int
    state: dict[str, Any]
    generations: int
    cost: float
    evaluations: int
    seconds: float
    stop_reason: str | None
    population: Population
    archive: Population | None
    champion: Population
    _all_rows: list[tuple[Any, ...]]  # HISTORY, seconds, counts and the archive's summary; the run goes on adding.

    @property
    def number(self) -> int:
        """Which generation this is, from 0."""
        return self.generations

    @cached_property
    def best(self) -> Any:
        """The best solution ever found, whether or not it survived."""
        return dataclasses.replace(self, population=self.champion).solution(0)

    def solution(self, row: int) -> Any:
        """Decode one row of the population."""
        encoding, cost = self.recipe.encoding, self.population.costs[row].tolist()
        shown = tuple(cost) if isinstance(cost, list) else encoding.shown(cost)
        return encoding.decode(self.problem, self.population.genomes[row], shown)

    def solutions(self, limit: int | None = None) -> list[Any]:
        """Decode the population, cheapest first; at most `limit` of it."""
        return [self.solution(row) for row in ranks(self.population).argsort(kind="stable")[:limit]]

    @property
    def _rows(self) -> list[tuple[Any, ...]]:
        return self._all_rows[: self.generations + 1]

    @property
    def elapsed(self) -> list[float]:
        """The seconds spent by the end of each generation."""
        return [row[5] for row in self._rows]

    @property
    def fronts(self) -> list[Costs]:
        """With several objectives, the Pareto front of each generation."""
        return [row[7][1] for row in self._rows]

    @property
    def improvements(self) -> list[tuple[int, int, float]]:
        """(generation, evaluations, cost) for generation 0 and for each generation that found a new best."""
        steps: list[tuple[int, int, float]] = []
        for number, row in enumerate(self._rows):
            cost = self.recipe.encoding.shown(row[1])
            if not steps or cost < steps[-1][2]:
                steps.append((number, row[4], cost))
        return steps

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row per generation, from 0.

        `best` and `mean` are the costs in that generation and `best_ever` the lowest so far. `diversity` is the
        number of distinct costs over the population's size. `evaluations` is a running total. Whatever the operators
        counted follows, generation by generation.

        An archive adds `archive_size`, and its `archive_mean` cost or, with several objectives, its `hypervolume`.
        That is measured from a point just beyond this run's own fronts; `gw.sweep` gives one that compares runs.
        """
        import pandas as pd  # Half a second that a run without a history need not spend.

        rows, encoding = self._rows, self.recipe.encoding
        table = pd.DataFrame([row[:5] for row in rows], columns=HISTORY)
        if encoding.failure_cost is not None:
            table["shortfall"] = (table["best"] - encoding.failure_cost).clip(lower=0)
            table[["best", "best_ever"]] = table[["best", "best_ever"]].map(encoding.shown)
        if self.archive:
            sizes, summaries = zip(*(row[7] or (0, math.nan) for row in rows), strict=True)
            table["archive_size"] = sizes
            if self.archive.costs.ndim == 2:
                table["hypervolume"] = hypervolumes(summaries)
            else:
                table["archive_mean"] = summaries
        names = dict.fromkeys(name for row in rows for name in row[6])
        counted = {name: [row[6].get(name, 0) for row in rows] for name in names}
        return table.assign(**counted).rename_axis("generation")

    def __repr__(self) -> str:
        archive = f", archive of {len(self.archive.costs)}" if self.archive else ""
        return (
            f"Result(cost={self.cost:.6g}{archive}, generations={self.generations}, evaluations={self.evaluations}, "
            f"stop_reason={self.stop_reason!r}, seed={self.seed})"
        )

    def _repr_html_(self) -> str:
        cost = f"{self.cost:.6g} (generation 0 had {self.improvements[0][2]:.6g})"
        rows = {"best": f"{self.best!r:.160}", "cost": cost}
        if self.archive:
            rows["archive"] = f"{len(self.archive.costs):,} solutions"
        limit = self.recipe._parts().get(self.stop_reason or "")
        rows["work"] = f"{self.generations:,} generations, {self.evaluations:,} evaluations, {self.seconds:.3g} s"
        rows["stopped by"] = f"{self.stop_reason} = {limit}" if limit else self.stop_reason or "the caller"
        return html_table(rows | {"seed": str(self.seed)})
