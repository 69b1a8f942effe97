"""What a run hands back: each generation as it goes, and a result at the end."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from gaworkbench._engine._population import Genomes, Population
from gaworkbench._engine._recipe import GA, html_table

if TYPE_CHECKING:
    import pandas as pd

HISTORY_COLUMNS = ("best", "best_ever", "mean", "diversity", "evaluations")


class Log(NamedTuple):
    """A run's set-up, and an entry for each generation so far."""

    problem: Any
    recipe: GA
    seed: int
    rows: list[tuple[float, float, float, float, int]]
    counts: list[dict[str, float]]


@dataclass(slots=True, eq=False)
class Generation:
    """One step of a run. `best`, `cost`, `evaluations` and `seconds` cover the run so far."""

    number: int
    population: Population = field(repr=False)
    cost: float
    evaluations: int
    seconds: float
    stop_reason: str | None
    _best_genome: Genomes = field(repr=False)
    _log: Log = field(repr=False)

    @property
    def best(self) -> Any:
        """The best solution so far."""
        return self._log.recipe.encoding.decode(self._log.problem, self._best_genome[0], self.cost)

    def solutions(self, limit: int | None = None) -> list[Any]:
        """Decode the population, cheapest first; at most `limit` of it."""
        genomes, costs = self.population
        decode = self._log.recipe.encoding.decode
        return [decode(self._log.problem, genomes[i], float(costs[i])) for i in costs.argsort(kind="stable")[:limit]]

    def result(self) -> Result:
        """The run as it stood at this generation."""
        log = self._log
        return Result(
            problem=log.problem,
            recipe=log.recipe,
            seed=log.seed,
            best=self.best,
            cost=self.cost,
            evaluations=self.evaluations,
            generations=self.number,
            stop_reason=self.stop_reason,
            seconds=self.seconds,
            population=self.population,
            _log=log,
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A finished run.

    Attributes
    ----------
    best : solution
        The best ever found, whether or not it survived.
    stop_reason : str
        The name of the recipe's limit that ended the run, such as "stall_generations". None for a run cut short.
    population : Population
        The last generation.
    """

    problem: Any
    recipe: GA
    seed: int
    best: Any
    cost: float
    evaluations: int
    generations: int
    stop_reason: str | None
    seconds: float
    population: Population
    _log: Log

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row per generation, from 0.

        `best` and `mean` are the costs in that generation and `best_ever` the lowest so far. `diversity` is the
        number of distinct costs over the population's size. `evaluations` is a running total. Whatever the operators
        counted follows, generation by generation.
        """
        import pandas as pd  # Half a second that a run without a history need not spend.

        length = self.generations + 1
        costs = pd.DataFrame(self._log.rows[:length], columns=HISTORY_COLUMNS)
        names = dict.fromkeys(name for counts in self._log.counts[:length] for name in counts)
        counted = {name: [counts.get(name, 0) for counts in self._log.counts[:length]] for name in names}
        return costs.assign(**counted).rename_axis("generation")

    @property
    def improvements(self) -> list[tuple[int, int, float]]:
        """(generation, evaluations, cost) for generation 0 and for each generation that found a new best."""
        steps: list[tuple[int, int, float]] = []
        for number, (_, best_ever, _, _, evaluations) in enumerate(self._log.rows[: self.generations + 1]):
            if not steps or best_ever < steps[-1][2]:
                steps.append((number, evaluations, best_ever))
        return steps

    def __repr__(self) -> str:
        return (
            f"Result(cost={self.cost:.6g}, generations={self.generations}, evaluations={self.evaluations}, "
            f"stop_reason={self.stop_reason!r}, seed={self.seed})"
        )

    def _repr_html_(self) -> str:
        brief = reprlib.Repr()
        brief.maxother = brief.maxstring = 160
        limit = f"{self.stop_reason} = {getattr(self.recipe, self.stop_reason)}" if self.stop_reason else "the caller"
        return html_table(
            {
                "best": brief.repr(self.best),
                "cost": f"{self.cost:.6g} (generation 0 had {self._log.rows[0][0]:.6g})",
                "work": f"{self.generations:,} generations, {self.evaluations:,} evaluations, {self.seconds:.3g} s",
                "stopped by": limit,
                "seed": str(self.seed),
            }
        )
