"""The engine: a recipe, the one generation loop, and the run that stands between the loop and the operators."""

from __future__ import annotations

import copy
import inspect
import math
import os
import reprlib
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import (
    GenomeError,
    check_count,
    check_genome_bytes,
    check_number,
    check_probability,
    check_seed,
    describe,
    html_table,
    requests,
)
from gaworkbench._population import (
    Costs,
    Counted,
    Crossover,
    Genomes,
    Mutate,
    Population,
    Select,
    Survive,
    has_advanced,
    pareto_set,
    ranks,
    row_by_row,
    stack,
    take,
)
from gaworkbench._result import HISTORY, Result

# What each part of a recipe is called with, before `rng`.
ARGUMENTS = {
    "initialise": ("problem", "size"),
    "cost": ("problem", "genomes"),
    "judge": ("problem", "genomes"),
    "select": ("costs",),
    "crossover": ("problem", "mothers", "fathers", "rate"),
    "mutate": ("problem", "genomes", "rate"),
    "survive": ("parents", "children", "score"),
}
OPERATORS = ("select", "crossover", "mutate", "survive")
LIMITS = ("max_generations", "stall_generations", "max_evaluations", "max_seconds")
NO_ONE = Population(np.empty(0), np.empty(0))
FRESH_SCORES = 16  # The winner of a noisy run reports the mean of this many new scores.


class Replaceable:
    def replace(self, **changes: Any) -> Self:
        """Return a copy with some parts changed; an ablation is one call."""
        for name in changes.keys() - vars(self):
            raise ValueError(f"{type(self).__name__} has no part {name!r}. Its parts are {', '.join(vars(self))}.")
        return type(self)(**vars(self) | changes)


@dataclass(frozen=True, kw_only=True)
class Encoding(Replaceable):
    """How a problem's solutions are written as genomes.

    Attributes
    ----------
    initialise : (problem, size, rng) -> genomes
    cost : (problem, genomes, rng) -> costs
        Lower is better. It may write into `genomes`, which is how what is learned in life gets inherited.
        One that draws from `rng`, or asks for `state`, is noisy: the lowest score ever seen is mostly luck, so the run
        scores its winner and its archive afresh. One that asks for `generation` may change, so what the run keeps is
        scored again in every generation.
    decode : (problem, genome, cost) -> solution
    encode : (problem, solution) -> genome, optional
        Lets `start=` take solutions in the place of genomes.
    check : (problem, genomes) -> None, optional
        Called before every cost. It refuses genomes with a ValueError, or mends them in place.
    judge : (problem, genomes, rng) -> costs, optional
        A steadier cost, for the end of a noisy run. It scores the finalists, and then the winner alone.
    genome_bytes : (problem) -> int, optional
        The size of one genome, so that too large a population is refused before any is made.
    failure_cost : float, optional
        A cost above this only ranks solutions that fail, by its excess. Operators see it; results show inf instead,
        and the history has the least excess as `shortfall`.
    """

    initialise: Callable[..., Genomes | Counted]
    cost: Callable[..., Costs | Counted]
    decode: Callable[[Any, Any, Any], Any]
    encode: Callable[[Any, Any], Any] | None = None
    check: Callable[[Any, Genomes], None] | None = None
    judge: Callable[..., Costs | Counted] | None = None
    genome_bytes: Callable[[Any], int] | None = None
    failure_cost: float | None = None

    def shown(self, cost: float) -> float:
        """A cost as results show it: inf if it only ranks a failure."""
        return cost if self.failure_cost is None or cost <= self.failure_cost else math.inf

    def __repr__(self) -> str:
        return f"Encoding({describe(self.initialise)}, {describe(self.cost)})"


@dataclass(frozen=True, kw_only=True)
class GA(Replaceable):
    """A recipe: an encoding, four operators, their rates, and when to stop.

    After `rng`, any of its functions may add parameters with these names: `problem`; `state`, a dict that belongs to
    the run; `generation`, the number of the one being made; `evaluations` so far; `noisy`, whether the cost is; and
    `new_genomes`, a function of how many are wanted. An operator that is a callable object is copied for each run.

    Attributes
    ----------
    select : (costs, rng) -> (mothers, fathers)
        Two arrays of indices, a pair for each child.
    crossover : (problem, mothers, fathers, rate, rng) -> children
    mutate : (problem, children, rate, rng) -> children
    survive : (parents, children, score, rng) -> Population
        Calls `score(genomes)` on the children, and chooses the next generation.
    max_generations : int, optional
        Generation 0, the first population, does not count. With none of these four limits, a run has 200 generations.
    stall_generations : int, optional
        Stop after this many generations in a row without a new best, or a better archive.
    max_evaluations : int, optional
        Stop when one more generation, as costly as the costliest so far, would pass this number.
    max_seconds : float, optional
        Stop at the end of the first generation that passes this time. Compiling counts.
    target_cost : float, optional
        Stop at a cost this low. A noisy cost has to meet it again when scored afresh.
    """

    encoding: Encoding
    select: Select
    crossover: Crossover
    mutate: Mutate
    survive: Survive
    population: int = 50
    mutation_rate: float = 0.01
    crossover_rate: float = 1.0
    max_generations: int | None = None
    stall_generations: int | None = None
    max_evaluations: int | None = None
    target_cost: float | None = None
    max_seconds: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.encoding, Encoding):
            raise ValueError(f"encoding is a gw.Encoding, but got {self.encoding!r}.")
        for name in OPERATORS:
            if not callable(getattr(self, name)):
                raise ValueError(f"{name} is a function, but got {getattr(self, name)!r}.")
        # Plain ints and floats, so that kernels meet one type and equal recipes are equal.
        store = partial(object.__setattr__, self)
        store("population", check_count("population", self.population))
        for name in ("mutation_rate", "crossover_rate"):
            store(name, check_probability(name, getattr(self, name)))
        for name, least in {"max_generations": 0, "stall_generations": 1, "max_evaluations": self.population}.items():
            if getattr(self, name) is not None:
                store(name, check_count(name, getattr(self, name), least))
        if self.max_seconds is not None:
            store("max_seconds", check_number("max_seconds", self.max_seconds, above=0))
        if self.target_cost not in (None, math.inf, -math.inf):
            store("target_cost", check_number("target_cost", self.target_cost))

    @property
    def generation_limit(self) -> int | None:
        """`max_generations`, or 200 if nothing else is sure to end the run."""
        return 200 if all(getattr(self, name) is None for name in LIMITS) else self.max_generations

    def _parts(self) -> dict[str, str]:
        parts = vars(self) | {"max_generations": self.generation_limit}
        if self.target_cost is not None and self.target_cost == self.encoding.failure_cost:
            parts["target_cost"] = "the first success"
        return {name: describe(value) for name, value in parts.items() if value is not None}

    def __repr__(self) -> str:
        return f"GA({', '.join(f'{name}={text}' for name, text in self._parts().items())})"

    def _repr_html_(self) -> str:
        return html_table(self._parts())


def evolve(
    problem: Any,
    recipe: GA,
    *,
    seed: int | None = None,
    start: Iterable[Any] | Result | None = None,
    store: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
    progress: bool = False,
) -> Result:
    """Run a recipe on a problem until it stops.

    Parameters
    ----------
    seed
        One seed gives one result. Without a seed a fresh one is drawn, and `result.seed` tells which.
    start
        Genomes, or an earlier result, to begin from. They are scored afresh, and new ones fill up the population.
        Those that the problem refuses are replaced, and counted in the history as `refused`.
    store
        A file that keeps the run as it goes. The same call resumes it, and with a higher limit it goes on.
    workers
        A number of processes, or an Executor, to share a slow cost. The cost then gets one genome at a time.
    progress
        Show a bar with the best cost.

    Examples
    --------
    >>> from gaworkbench import routes
    >>> problem = routes.RouteProblem(routes.load("town58"), 0, 57)
    >>> evolve(problem, routes.IMPROVED, seed=1).best.nodes == routes.dijkstra(problem).nodes
    True
    """
    run = Run(problem, recipe, seed, start)
    steps = _steps(run, store, workers)
    deque(_with_bar(steps, recipe) if progress else steps, maxlen=0)
    return run.result()


def generations(
    problem: Any,
    recipe: GA,
    *,
    seed: int | None = None,
    start: Iterable[Any] | Result | None = None,
    store: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
) -> Iterator[Result]:
    """Like `evolve`, but yield the run so far after each generation, up to the one whose `stop_reason` is set."""
    run = Run(problem, recipe, seed, start)  # Bad input fails here, and not at the first next().
    return (run.result() for _ in _steps(run, store, workers))


def loop(problem: Any, ga: GA, run: Run) -> Iterator[Run]:
    """The one generation loop. `run` checks what each operator returns, and counts its work."""
    rng, crossover, mutate, survive = run.rng, run.calls["crossover"], run.calls["mutate"], run.calls["survive"]
    run.start_clock()
    if not run.evaluations:  # A stored run has its population already.
        run.accept(run.first_population())
        run.notice_noise()
    while True:
        run.end_generation()
        yield run
        if run.stop_reason:
            return
        run.start_clock()
        mothers, fathers = run.select()
        children = run.note("crossover", crossover(problem, mothers, fathers, ga.crossover_rate, rng))
        children = run.note("mutate", mutate(problem, children, ga.mutation_rate, rng))
        run.accept(survive(run.population, children, run.score, rng))


def _steps(run: Run, store: str | os.PathLike[str] | None, workers: int | Executor | None) -> Iterator[Run]:
    """The loop, with its workers and its store open."""
    with ExitStack() as resources:
        if workers is not None:
            from gaworkbench._workers import pool

            run.share_cost(map if workers == 1 else resources.enter_context(pool(workers)).map)
        if store is not None:
            from gaworkbench._checkpoints import checkpoints

            run.save = resources.enter_context(checkpoints(store, run))
        try:
            yield from loop(run.problem, run.recipe, run)
        except GenomeError as error:
            raise GenomeError(f"{error}{run.name_culprit()}").with_traceback(error.__traceback__) from None


@dataclass(slots=True, eq=False, repr=False)
class Progress:
    """All that changes in a run, but for its history. This is what a store keeps."""

    seed: int
    rng: Generator
    cost_rng: Generator  # The cost draws from a stream of its own, which tells afterwards whether it is noisy.
    undrawn: Mapping[str, Any]
    noisy: bool
    costliest_generation: int
    state: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    population: Population = NO_ONE
    ranks: Any = None
    archive: Population | None = None
    archive_to_beat: Costs | None = None
    best: Population = NO_ONE
    best_cost: float = math.inf
    best_ever: float = math.inf  # For the history, which shows the search and not the judging.
    generation: int = 0
    improved_in: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    stop_reason: str | None = None


class Run(Progress):
    """Stands between the loop and the operators: it calls them, counts their work, and knows when to stop."""

    def __init__(self, problem: Any, recipe: GA, seed: int | None, start: Iterable[Any] | Result | None = None) -> None:
        if not isinstance(recipe, GA):
            raise ValueError(f"The problem comes first and then a recipe (a gw.GA), but got {type(recipe).__name__}.")
        self.problem, self.recipe, self.encoding, self.given_seed = problem, recipe, recipe.encoding, seed
        self.start, self.start_archive = _starting_points(start, recipe)
        self.parts = _own_parts(recipe, problem)
        self.asked = {role: requests(role, part, (*ARGUMENTS[role], "rng")) for role, part in self.parts.items()}
        self.calls = {role: self._answering(role) for role in self.parts}
        self.is_changing, self.generation_limit = "generation" in self.asked["cost"], recipe.generation_limit
        self.share: Callable[..., Any] | None = None
        self.save: Callable[[bool], None] | None = None
        self.made: dict[str, Genomes] = {}
        self.rows: list[tuple[Any, ...]] = []
        seed, noisy = check_seed(seed), "judge" in self.parts or "state" in self.asked["cost"]
        rng, cost_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        a_generation = 2 * recipe.population + 1 if self.is_changing else recipe.population
        super().__init__(seed, rng, cost_rng, cost_rng.bit_generator.state, noisy, a_generation)
        if self.encoding.genome_bytes:
            check_genome_bytes(recipe.population, self.encoding.genome_bytes(problem))
        elif recipe.population >= 1000:  # From here on it is worth making one genome just to measure it.
            check_genome_bytes(recipe.population, Run(problem, recipe.replace(population=1), 0).new_genomes(1).nbytes)

    def notice_noise(self) -> bool:
        """Looking takes time, so it is done after the first population and before any verdict on the best."""
        self.noisy = self.noisy or self.cost_rng.bit_generator.state != self.undrawn
        return self.noisy

    def share_cost(self, map_rows: Callable[..., Any]) -> None:
        if any({"state", "new_genomes"} & set(self.asked.get(role, ())) for role in ("cost", "judge")):
            raise ValueError("A cost that asks for state cannot be shared, as workers do not see it. Drop workers=.")
        self.share = map_rows

    def start_clock(self) -> None:
        """The clock stands still while the caller looks at a generation."""
        self.clock_zero = perf_counter() - self.seconds

    # Calling the operators.

    def _answering(self, role: str) -> Any:
        """The part, to be called with its usual arguments. It also gets what it asked for, as that stands then."""
        part, names, answers = self.parts[role], self.asked[role], dict[str, Any]()

        def call(*arguments: Any) -> Any:
            for name in names:
                answers[name] = getattr(self, name)
            return part(*arguments, **answers)

        return call if names else part

    def new_genomes(self, count: int) -> Genomes:
        return self._unpack("initialise", self.calls["initialise"](self.problem, count, self.rng), count)

    def note(self, role: str, returned: Genomes | Counted) -> Genomes:
        """Check the genomes that an operator made, and remember whose they are."""
        genomes = self.made[role] = self._unpack(role, returned, self.recipe.population)
        return genomes

    def first_population(self) -> Population:
        new = self.made["initialise"] = self.new_genomes(self.recipe.population)
        if self.start is None:
            return self.score(new)
        self.made = {}
        if self.start_archive is not None:
            self.state["archive"] = self._score_accepted(self.start_archive, new[:0])
        scored = self._score_accepted(self.start, new)
        return take(scored, np.sort(ranks(scored).argsort(kind="stable")[: len(new)]))

    def _score_accepted(self, starts: Iterable[Any], new: Genomes) -> Population:
        """Score the starting points that the problem accepts, and new genomes in the places that are left."""
        given = [self._as_population(start, new) for start in starts]
        rows = [row for row in given if row is not None and not (self.encoding.check and self._refuses(row))]
        try:
            scored = self.score(stack(*rows, new[len(rows) :]))
        except ValueError:  # Only now is it worth asking the cost about each one.
            rows = [row for row in rows if not self._refuses(row)]
            scored = self.score(stack(*rows, new[len(rows) :]))
        self.counts["refused"] = len(given) - len(rows)
        return scored

    def _as_population(self, start: Any, new: Genomes) -> Genomes | None:
        """One starting point as an array like `new`, or None if its genes cannot be of that type."""
        if self.encoding.encode and not isinstance(start, np.ndarray | list | tuple):
            start = self.encoding.encode(self.problem, start)
        if new.dtype == object:
            return np.fromiter([start], object)
        given = np.array([start])
        if given.ndim != new.ndim or given.dtype == object:
            raise ValueError(f"start is a list of genomes, each like those of the recipe, but holds {start!r:.80}.")
        row = given.astype(new.dtype)
        return row if new.dtype.kind == "f" or np.array_equal(row, given) else None

    def _refuses(self, genomes: Genomes) -> bool:
        """Ask the encoding's check, or if it has none, its cost."""
        try:
            if self.encoding.check:
                self.encoding.check(self.problem, genomes)
            else:
                self.evaluations += len(genomes)
                self.calls["cost"](self.problem, genomes.copy(), self.cost_rng)
        except ValueError:
            return True
        return False

    def name_culprit(self) -> str:
        """Bad genomes may be noticed late. The operator that made them is the first whose output is refused."""
        for made in self.made.values():
            if self._refuses(made):
                suspects = [f"{role}={describe(self.parts[role])}" for role in self.made if self.made[role] is made]
                return f" Look at {' or '.join(suspects)}."
        return ""

    def select(self) -> tuple[Genomes, Genomes]:
        """Begin a generation, and return the genomes of the mothers and the fathers."""
        self.made = {}
        if self.is_changing:
            self._score_afresh(self.best.genomes)
            if "archive" in self.state:
                self.state["archive"] = self.score(self.state["archive"].genomes.copy())
            self.population = self.score(self.population.genomes)
            self.ranks = ranks(self.population)
        chosen, genomes = self.calls["select"](self.ranks, self.rng), self.population.genomes
        try:
            mothers, fathers = chosen
            if len(mothers) == len(fathers) == self.recipe.population:
                return genomes.take(mothers, 0), genomes.take(fathers, 0)
            fault = f"it chose {len(mothers)} and {len(fathers)}"
        except (IndexError, TypeError, ValueError) as error:
            fault = str(error)
        raise ValueError(f"select must return (mothers, fathers), {self.recipe.population} indices each: {fault}.")

    def _unpack(self, role: str, returned: NDArray[Any] | Counted, rows: int) -> NDArray[Any]:
        """Take the counts off what an operator returned, and see that it has a row for each individual."""
        if isinstance(returned, Counted):
            counts, returned = returned.counts.copy(), returned.values
            self.evaluations += int(counts.pop("evaluations", 0))
            if not counts.keys().isdisjoint(HISTORY):
                raise ValueError(f"The history has its own columns {HISTORY}; give the count another name.")
            if self.counts:
                counts = self.counts | {name: self.counts.get(name, 0) + count for name, count in counts.items()}
            self.counts = counts
        array = np.asarray(returned)
        if array.ndim == 0 or len(array) != rows:
            found = repr(returned) if array.ndim == 0 else f"{len(array)} rows"
            raise ValueError(f"{role} must return an array with a row for each of {rows} genomes, but gave {found}.")
        return array

    # Scoring.

    def score(self, genomes: Genomes, role: str = "cost") -> Population:
        """Every candidate gets its cost here, so the best is never lost."""
        if self.encoding.check:
            self.encoding.check(self.problem, genomes)
        if self.share and len(genomes) > 1:
            cost = partial(self.parts[role], self.problem, **{name: getattr(self, name) for name in self.asked[role]})
            returned = row_by_row(cost, genomes, self.cost_rng, self.share)
        else:
            returned = self.calls[role](self.problem, genomes, self.cost_rng)
        costs = self._unpack(role, returned, len(genomes)).astype(np.float64)
        if costs.ndim != 1 and (costs.ndim > 2 or costs.shape[1] < 2):
            raise ValueError(f"cost must return a number for each genome, or a row of objectives, not {costs.shape}.")
        self.evaluations += len(costs)
        if not len(costs):
            return Population(genomes, costs)
        row = costs.argmin()  # Of a NaN, if there is one.
        lowest = costs.item(row)
        if math.isnan(lowest):
            raise ValueError(
                f"The cost of genome {row // costs[0].size} in generation {self.generation} is NaN. "
                "For a solution that is not allowed, return inf."
            )
        is_better = lowest < self.best_cost
        if costs.ndim == 2:  # The first objective decides, and the later ones break ties, so nothing dominates it.
            if costs.item(costs.argmax()) == np.inf:
                costs[(costs == np.inf).any(axis=1)] = np.inf
            row = np.lexsort(costs.T[::-1])[0]
            lowest, is_better = costs.item(row, 0), [costs[row].tolist()] < self.best.costs.tolist()
        if is_better or not len(self.best.costs):
            self.best = Population(genomes[row : row + 1].copy(), costs[row : row + 1].copy())
            self.best_cost = lowest
            if self.archive is None or costs.ndim == 1:
                self.improved_in = self.generation
        return Population(genomes, costs)

    def _score_afresh(self, genomes: Genomes, role: str = "cost") -> Population:
        """Forget the best so far, and take the best of these. That is no progress."""
        improved_in, self.best = self.improved_in, NO_ONE
        scored = self.score(genomes.copy(), role)
        self.improved_in = improved_in
        return scored

    def _confirm(self, genomes: Genomes) -> Population:
        """Winning a noisy contest flatters a score, so score the winners anew: by the judge, or several times."""
        if "judge" in self.parts:
            return self._score_afresh(genomes, "judge")
        size = len(genomes)
        wanted = FRESH_SCORES if size == 1 else min(FRESH_SCORES, self.evaluations // (10 * size))
        times = max(1, min(wanted, self._room() // size))
        scores = self._score_afresh(genomes.repeat(times, axis=0)).costs
        means = Population(genomes, scores.reshape(size, times, *scores.shape[1:]).mean(axis=1))
        self.best = take(means, np.lexsort(np.atleast_2d(means.costs.T)[::-1])[:1])
        self.best_cost = self.best.costs.item(0)
        return means

    def _room(self) -> int:
        """The evaluations that are left."""
        return (self.recipe.max_evaluations or sys.maxsize) - self.evaluations

    # Closing a generation.

    def accept(self, population: Population) -> None:
        """Take the next generation, and bring the archive up to date."""
        if not isinstance(population, Population) or len(population.costs) != self.recipe.population:
            raise ValueError(f"survive must return a gw.Population of {self.recipe.population} genomes and costs.")
        self.population, self.ranks, self.archive = population, ranks(population), self.state.get("archive")
        if self.archive is None:
            self.archive = pareto_set(population, self.ranks) if population.costs.ndim == 2 else None
        elif not isinstance(self.archive, Population):
            raise ValueError(f"state['archive'] becomes result.archive, so it is a gw.Population: {self.archive!r:.40}")
        if self.archive and self.recipe.stall_generations and has_advanced(self.archive.costs, self.archive_to_beat):
            self.archive_to_beat, self.improved_in = self.archive.costs.copy(), self.generation
        if self.recipe.target_cost is not None and self.best_cost <= self.recipe.target_cost and self.notice_noise():
            self._confirm(self.best.genomes)
        self.best_ever = self.best_cost
        if self.rows:
            self.costliest_generation = max(self.costliest_generation, self.evaluations - self.rows[-1][4])

    def end_generation(self) -> None:
        """Decide whether to stop, and add a row to the history."""
        self.seconds = perf_counter() - self.clock_zero
        if not self.stop_reason:  # A stored run may have ended already.
            reason = self._limit_met()
            if self.save:
                self.save(reason is not None)  # Before the judging, so that a higher limit can go on from here.
            if reason:
                self._stop(reason)
        # Python's min and sum beat NumPy's on a population's few numbers.
        population, archive, failure = self.population, self.archive, self.encoding.failure_cost
        costs = (population.costs if population.costs.ndim == 1 else population.costs[:, 0]).tolist()
        sound = costs if failure is None else [cost for cost in costs if cost <= failure] or [math.inf]
        mean, diversity = sum(sound) / len(sound), len(set(costs)) / len(costs)
        kept = archive and (len(archive.costs), archive.costs if archive.costs.ndim == 2 else _mean(archive.costs))
        self.rows.append(
            (min(costs), self.best_ever, mean, diversity, self.evaluations, self.seconds, self.counts, kept)
        )
        self.generation, self.counts = self.generation + 1, {}

    def result(self) -> Result:
        """The run so far. It has its own copy of the population, which the operators may write into."""
        return Result(
            self.problem,
            self.recipe,
            self.seed,
            self.state,
            self.generation - 1,
            self.encoding.shown(self.best_cost),
            self.evaluations,
            self.seconds,
            self.stop_reason,
            Population(self.population.genomes.copy(), self.population.costs.copy()),
            self.archive,
            self.best,
            self.rows,
        )

    def _stop(self, reason: str) -> None:
        self.stop_reason = reason
        if reason != "target_cost" and self.notice_noise():
            if self.archive and len(self.archive.costs):
                fresh = self._confirm(self.archive.genomes)
                self.archive = fresh if fresh.costs.ndim == 1 else pareto_set(fresh, ranks(fresh))
            if self.best.costs.ndim == 1:  # With several objectives, the best is an end of the front.
                finalists = stack(self.best.genomes, self.population.genomes)[: max(1, self._room() - 1)]
                self._score_afresh(finalists, "judge" if "judge" in self.parts else "cost")
                self._confirm(self.best.genomes)
            self.seconds = perf_counter() - self.clock_zero
            if self.save:
                self.save(True)

    def _limit_met(self) -> str | None:
        ga = self.recipe
        if ga.target_cost is not None and self.best_cost <= ga.target_cost:
            return "target_cost"
        if self.state.get("converged"):
            return "converged"
        if ga.stall_generations and self.generation - self.improved_in >= ga.stall_generations:
            return "stall_generations"
        if self.generation_limit is not None and self.generation >= self.generation_limit:
            return "max_generations"
        if ga.max_evaluations:
            spare, finalists = self._room() - self.costliest_generation, len((self.archive or NO_ONE).costs)
            judging = finalists + ga.population + 1 + (1 if ga.encoding.judge else FRESH_SCORES)
            if spare < 0 or (spare < judging and self.notice_noise()):
                return "max_evaluations"
        return "max_seconds" if ga.max_seconds and self.seconds >= ga.max_seconds else None


def _mean(costs: Costs) -> float:
    return float(costs.sum()) / len(costs) if len(costs) else math.nan


def _own_parts(recipe: GA, problem: Any) -> dict[str, Any]:
    """The recipe's functions by role. Operators that are objects are copied, so their memory ends with the run."""
    copies = {id(problem): problem}
    parts = {role: getattr(recipe if role in OPERATORS else recipe.encoding, role) for role in (*OPERATORS, *ARGUMENTS)}
    for role, part in parts.items():
        owner = getattr(part, "__self__", part)
        is_object = not (inspect.isroutine(owner) or isinstance(owner, partial) or hasattr(owner, "py_func"))
        if (is_object and role in OPERATORS) or id(owner) in copies:
            with suppress(TypeError):  # It holds a file or a lock, which can only be shared.
                parts[role] = copy.deepcopy(part, copies)
    return {role: part for role, part in parts.items() if part is not None}


def _starting_points(start: Iterable[Any] | Result | None, recipe: GA) -> tuple[list[Any] | None, Genomes | None]:
    """What `start=` gives the first population, and the archive that the same kind of search takes over."""
    if not isinstance(start, Result):
        if isinstance(start, str | dict) or not isinstance(start, Iterable | None):
            raise ValueError(f"start is a list of genomes or an earlier result, but got {reprlib.repr(start)}.")
        return None if start is None else list(start), None
    order = ranks(start.population).argsort(kind="stable")[: recipe.population]
    if recipe.encoding.encode and start.recipe.encoding.encode:  # The ranges may have changed, and with them the genes.
        points = [start.best, *map(start.solution, order)]
    else:
        points = [*start.champion.genomes, *start.population.genomes[order]]
    if np.array_equal(start.champion.genomes[0], start.population.genomes[order[0]]):
        del points[0]
    is_same_search = "archive" in start.state and describe(start.recipe.survive) == describe(recipe.survive)
    return points[: recipe.population], start.state["archive"].genomes if is_same_search else None


def _with_bar(steps: Iterator[Run], recipe: GA) -> Iterator[None]:
    from tqdm.auto import tqdm

    unit = "evaluations" if recipe.max_evaluations else "generations"
    with tqdm(total=recipe.max_evaluations or recipe.generation_limit, unit=f" {unit}") as bar:
        for result in map(Run.result, steps):
            bar.set_postfix_str(f"best cost {result.cost:.6g}", refresh=False)
            bar.update(getattr(result, unit) - bar.n)
            yield
