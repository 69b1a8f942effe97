"""A recipe, the one generation loop, and its result."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import math
import reprlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from html import escape
from itertools import islice
from time import perf_counter
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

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
)
from gaworkbench._population import (
    Costs,
    Counted,
    Crossover,
    Genomes,
    Indices,
    Mutate,
    Population,
    Score,
    Select,
    Survive,
    hypervolume,
    pareto_set,
    reference_point,
    stack,
    standings,
)

# A genetic algorithm as a value.

Part = TypeVar("Part", bound="GA | Encoding")

NOT_MATHEMATICS = "tex2jax_ignore mathjax_ignore"  # Without these classes, Jupyter typesets text between $ signs.


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """How a problem's solutions are written as genomes.

    Attributes
    ----------
    initialise : (problem, size, rng) -> genomes
    cost : (problem, genomes, rng) -> costs
        Lower is better. It may write into `genomes`, which is how what is learned in life gets inherited.
    decode : (problem, genome, cost) -> solution
    judge : (problem, genomes, rng) -> costs, optional
        For noisy costs, where the lowest ever seen is mostly luck. At the end of a run it scores the last population
        and the best so far to pick the winner, then scores the winner afresh.
    genome_bytes : (problem) -> int, optional
        The size of one genome, so that too large a population is refused before any is made.
    failure_cost : float, optional
        A cost above this only ranks solutions that fail, by its excess. Operators see it; results show inf instead,
        and the history has the least excess as `shortfall`.
    """

    initialise: Callable[..., Genomes | Counted]
    cost: Callable[..., Costs | Counted]
    decode: Callable[[Any, Any, Any], Any]
    judge: Callable[..., Costs | Counted] | None = None
    genome_bytes: Callable[[Any], int] | None = None
    failure_cost: float | None = None

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some parts changed."""
        return _replaced(self, changes)

    def __repr__(self) -> str:
        return f"Encoding({describe(self.initialise)}, {describe(self.cost)})"


@dataclass(frozen=True, kw_only=True)
class GA:
    """A recipe: an encoding, four operators, their rates, and when to stop.

    Any of its functions may add parameters named `state` (a dict that belongs to the run), `generation` (the number
    of the one being made) and `problem`. A callable object is copied for each run.

    Attributes
    ----------
    select : (costs, rng) -> (mothers, fathers)
        Two arrays of indices, a pair for each child.
    crossover : (problem, mothers, fathers, rate, rng) -> children
    mutate : (problem, children, rate, rng) -> children
    survive : (parents, children, score, rng) -> Population
        Calls `score(genomes)` on the children, and chooses the next generation.
    max_generations : int or None
        Generation 0, the first population, does not count.
    stall_generations : int or None
        Stop after this many generations in a row without a new best.
    max_evaluations : int or None
        Stop when one more generation, as costly as the costliest so far, would pass this number.
    max_seconds : float or None
        Stop at the end of the first generation that passes this time. Compiling counts.
    target_cost : float or None
        Stop at a cost this low.
    """

    encoding: Encoding
    select: Select
    crossover: Crossover
    mutate: Mutate
    survive: Survive
    population: int = 50
    mutation_rate: float = 0.01
    crossover_rate: float = 1.0
    max_generations: int | None = 200
    stall_generations: int | None = None
    max_evaluations: int | None = None
    target_cost: float | None = None
    max_seconds: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.encoding, Encoding):
            raise ValueError(f"encoding is a gw.Encoding, but got {self.encoding!r}.")
        for name in ("select", "crossover", "mutate", "survive"):
            if not callable(getattr(self, name)):
                raise ValueError(f"{name} is a function, but got {getattr(self, name)!r}.")
        # Plain ints and floats, so that kernels meet one type and equal recipes are equal.
        store = partial(object.__setattr__, self)
        store("population", check_count("population", self.population))
        for name in ("mutation_rate", "crossover_rate"):
            store(name, check_probability(name, getattr(self, name)))
        limits = {"max_generations": 0, "stall_generations": 1, "max_evaluations": self.population}
        for name, least in limits.items():
            if getattr(self, name) is not None:
                store(name, check_count(name, getattr(self, name), least))
        if self.max_seconds is not None:
            store("max_seconds", check_number("max_seconds", self.max_seconds, above=0))
        elif all(getattr(self, name) is None for name in limits):
            raise ValueError(f"This recipe might never stop. Set {', '.join(limits)} or max_seconds.")
        if self.target_cost is not None and self.target_cost not in (math.inf, -math.inf):
            store("target_cost", check_number("target_cost", self.target_cost))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some parts changed; an ablation is one call."""
        return _replaced(self, changes)

    def _parts(self) -> dict[str, str]:
        parts = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if self.target_cost is not None and self.target_cost == self.encoding.failure_cost:
            parts["target_cost"] = "the first success"
        return {name: describe(value) for name, value in parts.items() if value is not None}

    def __repr__(self) -> str:
        return f"GA({', '.join(f'{name}={text}' for name, text in self._parts().items())})"

    def _repr_html_(self) -> str:
        return html_table(self._parts())


def _replaced(value: Part, changes: dict[str, Any]) -> Part:
    names = [field.name for field in dataclasses.fields(value)]
    for name in changes:
        if name not in names:
            raise ValueError(f"{type(value).__name__} has no part {name!r}. Its parts are {', '.join(names)}.")
    return dataclasses.replace(value, **changes)


def describe(part: object) -> str:
    """Name a part of a recipe as one would type it, without a memory address."""
    if isinstance(part, partial):
        arguments = [*map(describe, part.args), *(f"{k}={describe(v)}" for k, v in part.keywords.items())]
        return f"{describe(part.func)}({', '.join(arguments)})"
    name: str | None = getattr(part, "__name__", None)
    return name.lstrip("_") if name else repr(part)


def html_table(rows: dict[str, str]) -> str:
    """Two columns, names and values, with all text escaped."""
    cells = (f'<tr><th>{escape(k)}</th><td style="text-align:left">{escape(v)}</td></tr>' for k, v in rows.items())
    return f'<table class="{NOT_MATHEMATICS}">{"".join(cells)}</table>'


# Fitting a recipe's functions to one run: their signatures, their state, and what else they ask for.

Function = TypeVar("Function", bound=Callable[..., Any])

OPERATORS = {
    "select": ("costs", "rng"),
    "crossover": ("problem", "mothers", "fathers", "rate", "rng"),
    "mutate": ("problem", "genomes", "rate", "rng"),
    "survive": ("parents", "children", "score", "rng"),
}
ENCODING = {
    "initialise": ("problem", "size", "rng"),
    "cost": ("problem", "genomes", "rng"),
    "judge": ("problem", "genomes", "rng"),
}
ON_REQUEST = ("state", "generation", "problem")


def factory(example: str) -> Callable[[Function], Function]:
    """Mark a function that makes an operator, so that a recipe can tell when it was left uncalled."""

    def mark(function: Function) -> Function:
        vars(function)["example_call"] = example
        return function

    return mark


def bind(recipe: GA, problem: Any, supply: Callable[[str], Any]) -> dict[str, Any]:
    """Each of the recipe's functions by its role, taking that role's usual arguments.

    `supply(name)` gives the present value of a further parameter that a function asks for.
    """
    copies = {id(problem): problem}
    parts = {role: _own_copy(getattr(recipe, role), copies) for role in OPERATORS}
    for role in ENCODING:
        part = getattr(recipe.encoding, role)
        is_shared = id(getattr(part, "__self__", part)) in copies  # An operator's object, serving here as well.
        parts[role] = _own_copy(part, copies) if is_shared else part
    for role, part in parts.items():
        # An object is a new copy in each run, and might not be hashable.
        look_up = _remembered_requests if isinstance(part, FunctionType | partial) else _requests
        if part and (names := look_up(role, part)):
            parts[role] = partial(_call_with, part, names, supply)
    return parts


def check_signature(role: str, function: Any, usual: tuple[str, ...]) -> list[str]:
    """Refuse a function that cannot take the usual arguments. Return the parameters that it needs beyond them."""
    if hasattr(function, "example_call"):
        name = describe(function)
        raise ValueError(
            f"{role}={name} was left uncalled. Call it to get the operator: {name}{function.example_call}."
        )
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # Compiled code may have no signature, and a cost may be put in later.
        return []
    try:
        given = signature.bind_partial(*usual).arguments
    except TypeError:
        raise _wrong_signature(role, function, usual) from None
    named = (each for each in signature.parameters.values() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    return [each.name for each in named if each.name not in given and _is_wanted(each)]


def _is_wanted(parameter: inspect.Parameter) -> bool:
    """An operator that can also be called outside a run asks for its state with `*, state=None`."""
    is_optional_state = parameter.name == "state" and parameter.kind is parameter.KEYWORD_ONLY
    return parameter.default is parameter.empty or (is_optional_state and parameter.default is None)


def _requests(role: str, function: Any) -> list[str]:
    usual = (OPERATORS | ENCODING)[role]
    names = check_signature(role, function, usual)
    if not set(names) <= set(ON_REQUEST):
        raise _wrong_signature(role, function, usual)
    return names


_remembered_requests = lru_cache(maxsize=64)(_requests)  # Reading seven signatures takes longer than a short run.


def _wrong_signature(role: str, function: Any, usual: tuple[str, ...]) -> ValueError:
    takes = ", ".join(inspect.signature(function, follow_wrapped=False).parameters)
    return ValueError(
        f"{role}={describe(function)} has the wrong signature: it takes ({takes}), but {role} is called with "
        f"({', '.join(usual)})."
    )


def _call_with(function: Any, names: list[str], supply: Callable[[str], Any], *arguments: Any) -> Any:
    return function(*arguments, **{name: supply(name) for name in names})


def _own_copy(part: Any, copies: dict[int, Any]) -> Any:
    """Copy a callable object, also one inside a partial, so that what it remembers ends with the run."""
    if isinstance(part, partial):
        inside = [part.func, *part.args, *part.keywords.values()]
        own = [_own_copy(each, copies) for each in inside]
        if all(one is other for one, other in zip(inside, own, strict=True)):
            return part
        return partial(
            own[0], *own[1 : 1 + len(part.args)], **dict(zip(part.keywords, own[1 + len(part.args) :], strict=True))
        )
    if not callable(part) or isinstance(part, FunctionType) or hasattr(part, "py_func"):
        return part
    try:
        return copy.deepcopy(part, copies)
    except TypeError:  # It holds a file or a lock, which can only be shared.
        return part


# What a run hands back: each generation as it goes, and a result at the end.

if TYPE_CHECKING:
    import pandas as pd

HISTORY_COLUMNS = ("best", "best_ever", "mean", "diversity", "evaluations")


class Log(NamedTuple):
    """A run's set-up, and an entry for each generation so far."""

    problem: Any
    recipe: GA
    seed: int
    state: dict[str, Any]
    rows: list[tuple[float, float, float, float, int, float]]  # The history's own columns, and the seconds so far.
    counts: list[dict[str, float]]
    archives: list[Costs]

    def shown(self, cost: float) -> float:
        """A cost as results show it: inf if it only ranks a failure."""
        limit = self.recipe.encoding.failure_cost
        return cost if limit is None or cost <= limit else math.inf

    def solution(self, population: Population, row: int) -> Any:
        cost = population.costs[row].tolist()
        shown = tuple(cost) if isinstance(cost, list) else self.shown(cost)
        return self.recipe.encoding.decode(self.problem, population.genomes[row], shown)


@dataclass(slots=True, eq=False)
class Generation:
    """One step of a run. `best`, `cost`, `evaluations`, `seconds` and `archive` cover the run so far."""

    number: int
    population: Population = field(repr=False)
    cost: float
    evaluations: int
    seconds: float
    stop_reason: str | None
    _best: Any = field(repr=False)
    _log: Log = field(repr=False)
    archive: Population | None = field(default=None, repr=False)

    @property
    def best(self) -> Any:
        """The best solution so far."""
        return self._log.solution(self._best, 0)

    def solutions(self, limit: int | None = None) -> list[Any]:
        """Decode the population, cheapest first; at most `limit` of it."""
        costs = self.population.costs
        order = (costs if costs.ndim == 1 else standings(costs)).argsort(kind="stable")
        return [self._log.solution(self.population, row) for row in order[:limit]]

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
            archive=self.archive,
            _log=log,
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A finished run.

    Attributes
    ----------
    best : solution
        The best ever found, whether or not it survived. With several objectives, `best` and `cost` go by the first.
    cost : float
        Its cost; inf if the search failed.
    stop_reason : str
        The name of the recipe's limit that ended the run, such as "stall_generations", or "converged" if an
        operator set `state["converged"]`. None for a run cut short.
    population : Population
        The last generation, with the costs that the operators saw.
    archive : Population or None
        The Pareto set, the elites of `map_elites`, or what an operator left in `state["archive"]`.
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
    archive: Population | None = None
    _log: Log

    @property
    def state(self) -> dict[str, Any]:
        """What the operators kept in the run's `state`, as it stands now."""
        return self._log.state

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row per generation, from 0.

        `best` and `mean` are the costs in that generation and `best_ever` the lowest so far. `diversity` is the
        number of distinct costs over the population's size. `evaluations` is a running total. Whatever the operators
        counted follows, generation by generation.

        An archive adds `archive_size`, and its `archive_mean` cost or, with several objectives, its `hypervolume` up
        to a point just beyond the worst of this run's fronts.
        """
        import pandas as pd  # Half a second that a run without a history need not spend.

        log, length = self._log, self.generations + 1
        table = pd.DataFrame([row[:-1] for row in log.rows[:length]], columns=HISTORY_COLUMNS)
        if (limit := self.recipe.encoding.failure_cost) is not None:
            table["shortfall"] = (table["best"] - limit).clip(lower=0)
            table[["best", "best_ever"]] = table[["best", "best_ever"]].map(log.shown)
        if self.archive is not None:
            late = len(log.rows) - len(log.archives)  # An operator may have begun its archive in a later generation.
            archives = pd.Series(log.archives[: length - late], range(late, length), dtype=object)
            table["archive_size"] = archives.map(len)
            if self.archive.costs.ndim == 2:
                reference = reference_point(list(archives))
                table["hypervolume"] = archives.map(lambda front: hypervolume(front, reference))
            else:
                table["archive_mean"] = archives.map(lambda costs: costs.mean() if len(costs) else math.nan)
        names = dict.fromkeys(name for counts in log.counts[:length] for name in counts if name != "evaluations")
        counted = {name: [counts.get(name, 0) for counts in log.counts[:length]] for name in names}
        return table.assign(**counted).rename_axis("generation")

    @property
    def improvements(self) -> list[tuple[int, int, float]]:
        """(generation, evaluations, cost) for generation 0 and for each generation that found a new best."""
        steps: list[tuple[int, int, float]] = []
        for number, (_, lowest, _, _, evaluations, _) in enumerate(self._log.rows[: self.generations + 1]):
            if not steps or self._log.shown(lowest) < steps[-1][2]:
                steps.append((number, evaluations, self._log.shown(lowest)))
        return steps

    def __repr__(self) -> str:
        archive = "" if self.archive is None else f", archive of {len(self.archive.costs)}"
        return (
            f"Result(cost={self.cost:.6g}{archive}, generations={self.generations}, evaluations={self.evaluations}, "
            f"stop_reason={self.stop_reason!r}, seed={self.seed})"
        )

    def _repr_html_(self) -> str:
        brief = reprlib.Repr()
        brief.maxother = brief.maxstring = 160
        cost = f"{self.cost:.6g} (generation 0 had {self._log.shown(self._log.rows[0][0]):.6g})"
        rows = {"best": brief.repr(self.best), "cost": cost}
        if self.archive is not None and len(costs := self.archive.costs):
            ranges = " and ".join(f"{each.min():.4g} to {each.max():.4g}" for each in costs.reshape(len(costs), -1).T)
            if costs.ndim == 2:
                rows = {"Pareto front": f"{len(costs):,} solutions, with objectives from {ranges}"}
            else:
                rows["archive"] = f"{len(costs):,} solutions, with costs from {ranges}"
        limit = self.recipe._parts().get(self.stop_reason or "")
        rows["work"] = f"{self.generations:,} generations, {self.evaluations:,} evaluations, {self.seconds:.3g} s"
        rows["stopped by"] = f"{self.stop_reason} = {limit}" if limit else self.stop_reason or "the caller"
        return html_table(rows | {"seed": str(self.seed)})


# The bookkeeping of one run: calling the operators, checking and counting what they return, and when to stop.

LARGE_POPULATION = 1000  # From here on it is worth making one genome just to measure it.


class Run:
    """Stands between the loop and the operators."""

    def __init__(self, problem: Any, recipe: GA, seed: int) -> None:
        if not isinstance(recipe, GA):
            raise ValueError(f"The problem comes first and then a recipe (a gw.GA), but got {type(recipe).__name__}.")
        self.problem, self.recipe, self.seed = problem, recipe, seed
        self.state: dict[str, Any] = {}
        self.log = Log(problem, recipe, seed, self.state, [], [], [])
        self.parts = bind(recipe, problem, partial(_on_request, self.log))
        check_genome_bytes(recipe.population, self._genome_bytes())
        survive = getattr(recipe.survive, "func", recipe.survive)
        self.keeps_archive = hasattr(survive, "keeps_archive")
        self.trusts_survival = str(getattr(survive, "__module__", "")).startswith("gaworkbench.")
        self.made: dict[str, Genomes] = {}
        self.archive: Population | None = None
        self.standing: Costs = np.empty(0)
        self.best: Population | None = None
        self.best_cost = math.inf
        self.improved_in = self.evaluations = 0
        self.costliest_generation = recipe.population
        self.counts: dict[str, float] = {}
        self.seconds = self.resumed_at = 0.0

    def resume(self) -> None:
        """Start the clock, which stands while the caller looks at a generation."""
        self.resumed_at = perf_counter()

    def scorer(self, rng: Generator) -> Score:
        """Start the run, and return the function through which every candidate gets its cost."""
        self.resume()
        return partial(self._score, "cost", rng)

    def make(self, role: str, *arguments: Any) -> Genomes:
        """Call `initialise`, `crossover` or `mutate`."""
        genomes = self.made[role] = self._output(role, self.parts[role](*arguments), self.recipe.population)
        return genomes

    def first_population(self, genomes: Genomes, score: Score, rng: Generator) -> Population:
        if self.keeps_archive:
            return self.survive(Population(genomes[:0], np.empty(0)), genomes, score, rng)
        return score(genomes)

    def select(self, population: Population, rng: Generator) -> tuple[Genomes, Genomes]:
        """Copy out the genomes that `select` chooses. It gets a copy too, so that it cannot harm the population."""
        self.made = {}
        chosen = self.parts["select"](self.standing.copy(), rng)
        try:
            mothers, fathers = chosen
            if len(mothers) == len(fathers) == self.recipe.population:
                return population.genomes.take(mothers, axis=0), population.genomes.take(fathers, axis=0)
            fault = f"it chose {len(mothers)} and {len(fathers)}"
        except (IndexError, TypeError, ValueError) as error:
            fault = str(error)
        raise ValueError(f"select must return (mothers, fathers), {self.recipe.population} indices each: {fault}.")

    def survive(self, parents: Population, children: Genomes, score: Score, rng: Generator) -> Population:
        if not self.trusts_survival:  # The caller may still hold the parents, as an earlier generation.
            parents = Population(parents.genomes.copy(), parents.costs.copy())
        population = self.parts["survive"](parents, children, score, rng)
        if not isinstance(population, Population) or len(population.costs) != self.recipe.population:
            raise ValueError(f"survive must return a gw.Population of {self.recipe.population} genomes and costs.")
        return population

    def record(self, population: Population, rng: Generator) -> Generation:
        """Close a generation."""
        log, number = self.log, len(self.log.rows)
        if number:
            self.costliest_generation = max(self.costliest_generation, self.evaluations - log.rows[-1][4])
        self._rank(population)
        stop_reason, lowest_ever = self._stop_reason(number), self.best_cost
        if stop_reason and self.parts["judge"]:
            self._judge(population, rng)
        self.seconds += perf_counter() - self.resumed_at
        # Python's min and sum beat NumPy's on a population's few numbers.
        costs = (population.costs if population.costs.ndim == 1 else population.costs[:, 0]).tolist()
        limit = self.recipe.encoding.failure_cost
        sound = costs if limit is None else [cost for cost in costs if cost <= limit] or [math.inf]
        mean, diversity = sum(sound) / len(sound), len(set(costs)) / len(costs)
        log.rows.append((min(costs), lowest_ever, mean, diversity, self.evaluations, self.seconds))
        log.counts.append(self.counts)
        self.counts = {}
        cost = log.shown(self.best_cost)
        return Generation(
            number, population, cost, self.evaluations, self.seconds, stop_reason, self.best, log, self.archive
        )

    @contextmanager
    def naming_mistakes(self, rng: Generator) -> Iterator[None]:
        """When genomes are refused, find the first operator of this generation whose output the cost refuses."""
        try:
            yield
        except GenomeError as error:
            role = next((role for role, genomes in self.made.items() if self._is_refused(genomes, rng)), None)
            if role is None:
                raise
            culprit = f"{role}={describe(getattr(self.recipe.encoding if role == 'initialise' else self.recipe, role))}"
            if role == "crossover" and self.made.get("mutate") is self.made[role]:
                culprit += f" or mutate={describe(self.recipe.mutate)}, which works in place,"
            raise GenomeError(str(error).replace("An operator", culprit, 1)) from None

    def _is_refused(self, genomes: Genomes, rng: Generator) -> bool:
        try:
            self.parts["cost"](self.problem, genomes, rng)
        except GenomeError:
            return True
        return False

    def _output(self, role: str, returned: NDArray[Any] | Counted, rows: int) -> NDArray[Any]:
        """Take the counts off what an operator returned, and see that it has a row for each individual."""
        if isinstance(returned, Counted):
            self._count(returned.counts)
            returned = returned.values
        array = np.asarray(returned)
        if array.ndim == 0 or len(array) != rows:
            found = repr(returned) if array.ndim == 0 else f"{len(array)} rows"
            raise ValueError(f"{role} must return an array with a row for each of {rows} genomes, but gave {found}.")
        return array

    def _count(self, counts: dict[str, float]) -> None:
        self.evaluations += int(counts.get("evaluations", 0))
        if not _RESERVED.isdisjoint(counts):
            name = min(_RESERVED.intersection(counts))
            raise ValueError(f"The history has its own column {name!r}; give the count another name.")
        if self.counts:
            counts = {name: count + self.counts.get(name, 0) for name, count in counts.items()}
        self.counts.update(counts)

    def _score(self, role: str, rng: Generator, genomes: Genomes) -> Population:
        costs = self._output(role, self.parts[role](self.problem, genomes, rng), len(genomes)).astype(np.float64)
        if costs.ndim != 1 and (costs.ndim > 2 or costs.shape[1] < 2):
            raise ValueError(
                f"cost must return one number for each genome, or a row of two or more objectives, but gave shape "
                f"{costs.shape}."
            )
        self.evaluations += len(costs)
        if len(costs):
            place = costs.argmin()  # Of a NaN, if there is one.
            if math.isnan(lowest := costs.item(place)):
                raise ValueError(
                    f"The cost of genome {place // costs[0].size} in generation {len(self.log.rows)} is NaN. "
                    "For a solution that is not allowed, return inf."
                )
            if costs.ndim == 2:  # With several objectives, "best" goes by the first.
                place = costs[:, 0].argmin()
                lowest = costs.item(place, 0)
            if lowest < self.best_cost or self.best is None:
                self.best = Population(genomes[place : place + 1].copy(), costs[place : place + 1].copy())
                self.best_cost, self.improved_in = lowest, len(self.log.rows)
        return Population(genomes, costs)

    def _rank(self, population: Population) -> None:
        """Work out what `select` will go by, and bring the archive up to date. A changed archive is progress."""
        self.standing, archive = population.costs, self.state.get("archive")
        if population.costs.ndim == 2:
            self.standing = standings(population.costs)
            archive = archive or pareto_set(population, self.standing)
        if archive is None:
            return
        if not isinstance(archive, Population):
            raise ValueError(f"state['archive'] becomes result.archive, so it is a gw.Population, not {archive!r:.40}.")
        if self.archive is None or not np.array_equal(archive.costs, self.archive.costs):
            self.improved_in = len(self.log.rows)
        self.archive = archive
        self.log.archives.append(archive.costs)

    def _judge(self, population: Population, rng: Generator) -> None:
        finalists = population.genomes if self.best is None else stack(self.best.genomes, population.genomes)
        for _ in range(2):  # First all the finalists, then the winner alone: winning a noisy contest flatters a score.
            self.best = None
            costs = self._score("judge", rng, finalists).costs
            finalists = finalists[[costs.reshape(len(costs), -1)[:, 0].argmin()]]

    def _stop_reason(self, number: int) -> str | None:
        ga = self.recipe
        if ga.target_cost is not None and self.best_cost <= ga.target_cost:
            return "target_cost"
        if self.state.get("converged"):
            return "converged"
        if ga.stall_generations is not None and number - self.improved_in >= ga.stall_generations:
            return "stall_generations"
        if ga.max_generations is not None and number >= ga.max_generations:
            return "max_generations"
        if ga.max_evaluations is not None:
            judging = ga.population + 2 if ga.encoding.judge else 0
            if self.evaluations + self.costliest_generation + judging > ga.max_evaluations:
                return "max_evaluations"
        if ga.max_seconds is not None and self.seconds + perf_counter() - self.resumed_at >= ga.max_seconds:
            return "max_seconds"
        return None

    def _genome_bytes(self) -> int:
        if self.recipe.encoding.genome_bytes:
            return max(1, self.recipe.encoding.genome_bytes(self.problem))
        if self.recipe.population < LARGE_POPULATION:
            return 1
        sample = self.parts["initialise"](self.problem, 1, np.random.default_rng(0))
        self.state.clear()
        return max(1, np.asarray(sample.values if isinstance(sample, Counted) else sample).nbytes)


_RESERVED = frozenset(HISTORY_COLUMNS) - {"evaluations"}


def _on_request(log: Log, name: str) -> Any:
    return len(log.rows) if name == "generation" else getattr(log, name)


# The one generation loop.


def evolve(problem: Any, recipe: GA, *, seed: int | None = None) -> Result:
    """Run a recipe on a problem until it stops.

    One seed gives one result. Without a seed a fresh one is drawn, and `result.seed` tells which.

    Examples
    --------
    >>> from gaworkbench import routes
    >>> problem = routes.RouteProblem(routes.load("town58"), 0, 57)
    >>> evolve(problem, routes.IMPROVED, seed=1).best.nodes == routes.dijkstra(problem).nodes
    True
    """
    return deque(generations(problem, recipe, seed=seed), maxlen=1).pop().result()


def generations(problem: Any, recipe: GA, *, seed: int | None = None) -> Iterator[Generation]:
    """Run a recipe one generation at a time, from generation 0 to the one whose `stop_reason` is set."""
    return loop(problem, recipe, Run(problem, recipe, check_seed(seed)))  # Bad input fails here, not at next().


def loop(problem: Any, ga: GA, run: Run) -> Iterator[Generation]:
    rng = np.random.default_rng(run.seed)
    score = run.scorer(rng)
    with run.naming_mistakes(rng):
        population = run.first_population(run.make("initialise", problem, ga.population, rng), score, rng)
        while True:
            generation = run.record(population, rng)
            yield generation
            if generation.stop_reason:
                return
            run.resume()
            mothers, fathers = run.select(population, rng)
            children = run.make("crossover", problem, mothers, fathers, ga.crossover_rate, rng)
            children = run.make("mutate", problem, children, ga.mutation_rate, rng)
            population = run.survive(population, children, score, rng)


# A look inside one generation of a run, for teaching.

SAMPLED_PARENTS = 20_000  # Enough to know each one's chance to within a point.


class Breeding(NamedTuple):
    """What each operator made of one generation. `chances` is each parent's share of the draws."""

    parents: Population
    chances: Costs
    mothers: Indices
    fathers: Indices
    crossed: Genomes
    mutated: Genomes
    survivors: Population


def watch_breeding(problem: Any, recipe: GA, seed: int, generation: int) -> Breeding:
    """Repeat the run of `evolve` with this seed, and keep what happened on the way to one generation."""
    check_count("generation", generation)
    run, made = Run(problem, recipe, check_seed(seed)), dict[str, Any]()
    select = run.parts["select"]
    for role in ("select", "crossover", "mutate"):
        run.parts[role] = partial(_keeping, made, role, run.parts[role])
    last_two = list(islice(loop(problem, recipe, run), generation - 1, generation + 1))
    if len(last_two) < 2:
        raise ValueError(
            f"This run ends with generation {len(run.log.rows) - 1}, so generation {generation} is never bred."
        )
    parents, survivors = (each.population for each in last_two)
    costs, rng = parents.costs if parents.costs.ndim == 1 else standings(parents.costs), np.random.default_rng(0)
    draws = np.ravel([select(costs.copy(), rng) for _ in range(1 + SAMPLED_PARENTS // (2 * len(costs)))]) % len(costs)
    mothers, fathers = np.asarray(made["select"]) % len(costs)
    chances = np.bincount(draws, minlength=len(costs)) / len(draws)
    return Breeding(
        parents, chances, mothers, fathers, np.asarray(made["crossover"]), np.asarray(made["mutate"]), survivors
    )


def _keeping(made: dict[str, Any], role: str, operator: Callable[..., Any], *arguments: Any) -> Any:
    output = operator(*arguments)
    made[role] = deepcopy(output.values if isinstance(output, Counted) else output)  # The next may work in place.
    return output
