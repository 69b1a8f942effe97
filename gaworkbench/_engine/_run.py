"""The bookkeeping of one run: what was counted, the best so far, and whether to stop."""

import math
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._engine._checks import check_genome_bytes
from gaworkbench._engine._population import Counted, Genomes, Indices, Population, stack
from gaworkbench._engine._recipe import GA, Score
from gaworkbench._engine._results import HISTORY_COLUMNS, Generation, Log

LARGE_POPULATION = 1000  # From here on it is worth making one genome just to measure it.


class Run:
    """Stands between the loop and the operators, to check and count what they return."""

    def __init__(self, problem: Any, recipe: GA, seed: int) -> None:
        if not isinstance(recipe, GA):
            raise ValueError(f"The problem comes first and then a recipe (a gw.GA), but got {type(recipe).__name__}.")
        check_genome_bytes(recipe.population, _genome_bytes(problem, recipe))
        self.problem, self.recipe, self.seed = problem, recipe, seed
        self.log = Log(problem, recipe, seed, [], [])
        self.best_genome: Any = None
        self.best_cost = math.inf
        self.improved_in = 0
        self.evaluations = 0
        self.dearest_generation = recipe.population
        self.counts: dict[str, float] = {}
        self.seconds = self.resumed_at = 0.0

    def resume(self) -> None:
        """Start the clock, which stands while the caller looks at a generation."""
        self.resumed_at = perf_counter()

    def scorer(self, rng: Generator) -> Score:
        """Start the run, and return the function through which every candidate gets its cost."""
        self.resume()
        return partial(self._score, self.recipe.encoding.cost, rng)

    def output(self, operator: str, returned: NDArray[Any] | Counted, rows: int | None = None) -> NDArray[Any]:
        """Take the counts off what an operator returned, and see that it has a row for each individual."""
        if isinstance(returned, Counted):
            for name, count in returned.counts.items():
                self._count(name, count)
            returned = returned.values
        array = np.asarray(returned)
        rows = self.recipe.population if rows is None else rows
        if array.ndim == 0 or len(array) != rows:
            found = repr(returned) if array.ndim == 0 else f"{len(array)} rows"
            raise ValueError(
                f"{operator} must return an array with a row for each of {rows} genomes, but gave {found}."
            )
        return array

    def parents(self, population: Population, chosen: tuple[Indices, Indices]) -> tuple[Genomes, Genomes]:
        """Copy out the genomes that `select` chose, so that no operator can harm the population."""
        try:
            mothers, fathers = chosen
            if len(mothers) == len(fathers) == self.recipe.population:
                return population.genomes.take(mothers, axis=0), population.genomes.take(fathers, axis=0)
            fault = f"it chose {len(mothers)} and {len(fathers)}"
        except (IndexError, TypeError, ValueError) as error:
            fault = str(error)
        raise ValueError(f"select must return (mothers, fathers), {self.recipe.population} indices each: {fault}.")

    def record(self, population: Population, rng: Generator) -> Generation:
        """Close a generation."""
        if not isinstance(population, Population) or len(population.costs) != self.recipe.population:
            raise ValueError(f"survive must return a gw.Population of {self.recipe.population} genomes and costs.")
        rows = self.log.rows
        number = len(rows)
        if rows:
            self.dearest_generation = max(self.dearest_generation, self.evaluations - rows[-1][-1])
        stop_reason = self._stop_reason(number)
        lowest_ever = self.best_cost
        if stop_reason and self.recipe.encoding.judge:
            self._judge(population, rng)
        costs = population.costs.tolist()  # Python's min and sum beat NumPy's on a population's few numbers.
        rows.append((min(costs), lowest_ever, sum(costs) / len(costs), len(set(costs)) / len(costs), self.evaluations))
        self.log.counts.append(self.counts)
        self.counts = {}
        self.seconds += perf_counter() - self.resumed_at
        return Generation(
            number, population, self.best_cost, self.evaluations, self.seconds, stop_reason, self.best_genome, self.log
        )

    def _count(self, name: str, count: float) -> None:
        if name == "evaluations":
            self.evaluations += int(count)
        elif name in HISTORY_COLUMNS:
            raise ValueError(f"The history has its own column {name!r}; give the count another name.")
        else:
            self.counts[name] = self.counts.get(name, 0) + count

    def _score(self, cost: Any, rng: Generator, genomes: Genomes) -> Population:
        costs = self.output("cost", cost(self.problem, genomes, rng), len(genomes)).astype(np.float64, copy=False)
        if costs.ndim != 1:
            raise ValueError(f"cost must return one number for each genome, but gave shape {costs.shape}.")
        self.evaluations += len(costs)
        if len(costs):
            winner = costs.argmin()  # A NaN, if there is one.
            lowest = costs.item(winner)
            if math.isnan(lowest):
                raise ValueError(
                    f"The cost of genome {winner} in generation {len(self.log.rows)} is NaN. "
                    "For a solution that is not allowed, return inf."
                )
            if lowest < self.best_cost or self.best_genome is None:
                self.best_genome, self.best_cost = genomes[winner : winner + 1].copy(), lowest
                self.improved_in = len(self.log.rows)
        return Population(genomes, costs)

    def _judge(self, population: Population, rng: Generator) -> None:
        finalists = stack(self.best_genome, population.genomes)
        for _ in range(2):  # First all the finalists, then the winner alone: winning a noisy contest flatters a score.
            self.best_genome = None
            self._score(self.recipe.encoding.judge, rng, finalists)
            finalists = self.best_genome

    def _stop_reason(self, number: int) -> str | None:
        ga = self.recipe
        if ga.target_cost is not None and self.best_cost <= ga.target_cost:
            return "target_cost"
        if ga.stall_generations is not None and number - self.improved_in >= ga.stall_generations:
            return "stall_generations"
        if ga.max_generations is not None and number >= ga.max_generations:
            return "max_generations"
        if ga.max_evaluations is not None:
            judging = ga.population + 2 if ga.encoding.judge else 0
            if self.evaluations + self.dearest_generation + judging > ga.max_evaluations:
                return "max_evaluations"
        return None


def _genome_bytes(problem: Any, recipe: GA) -> int:
    if recipe.encoding.genome_bytes:
        return max(1, recipe.encoding.genome_bytes(problem))
    if recipe.population < LARGE_POPULATION:
        return 1
    sample = recipe.encoding.initialise(problem, 1, np.random.default_rng(0))
    return max(1, np.asarray(sample.values if isinstance(sample, Counted) else sample).nbytes)
