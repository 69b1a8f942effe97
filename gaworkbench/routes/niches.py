"""Several routes from one run: the Pareto front of length and delay, and alternatives that share little."""

import warnings
from collections.abc import Callable
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_probability, check_type
from gaworkbench._paths import Floats, cheaper_stretches, rewalk
from gaworkbench._population import Costs, Counted, Genomes, Indices, Population, Score, join, stack, standings, take
from gaworkbench.ga import GA, evolve
from gaworkbench.routes.exact import ROUNDING
from gaworkbench.routes.problem import Route, RouteProblem, edges_of, to_route
from gaworkbench.routes.recipes import IMPROVED, route_costs

NICHE_SIZE = 30
BLIND_SHARE = 0.4  # No toll makes every wanted route the cheapest, so sometimes the operators toss coins.


def _with_tolls(tolls: Callable[..., list[Floats]], **changes: Any) -> GA:
    """`IMPROVED` in niches: equal shares of the population, each bred under edge weights of its own.

    `tolls(problem, state, rng)` lists the weights of each niche.
    """

    def crossover(problem: Any, mothers: Genomes, fathers: Genomes, rate: float, rng: Generator, state: Any) -> Counted:
        return _in_niches(cheaper_stretches, problem, tolls(problem, state, rng), [mothers, fathers], rate, rng)

    def mutate(problem: Any, paths: Genomes, rate: float, rng: Generator, state: Any) -> Counted:
        return _in_niches(_rewalk_part_way, problem, tolls(problem, state, rng), [paths], rate, rng)

    # Niches exchange stretches of any length, so crossing more often would let one corridor take over too soon.
    return IMPROVED.replace(
        crossover=crossover, mutate=mutate, crossover_rate=0.2, mutation_rate=0.3, stall_generations=50, **changes
    )


def _pool(parents: Population, children: Population, state: dict[str, Any]) -> Population:
    """The mothers, their children and the archive, in that order."""
    pool = join(parents, children)
    return join(pool, state["archive"]) if "archive" in state else pool


def _survivors(mothers: Indices, size: int, costs: Costs, kinds: NDArray[Any]) -> Indices:
    """The rows that live on in a niche. A child, `size` rows after its mother, has to be cheaper and of a new kind."""
    rows, present = mothers.copy(), set(kinds[mothers].tolist())
    for place in np.flatnonzero(costs[mothers + size] < costs[mothers]):
        if (kind := kinds[mothers[place] + size]) not in present:
            present.add(kind)
            rows[place] += size
    return rows


def _in_niches(
    operator: Any, problem: RouteProblem, niches: list[Floats], parents: list[Genomes], rate: float, rng: Generator
) -> Counted:
    bred = []
    for weights, *shares in zip(niches, *(np.split(paths, len(niches)) for paths in parents), strict=True):
        weights.flags.writeable = False  # Or numba compiles every kernel a second time.
        additive = problem.network.additive and rng.random() >= BLIND_SHARE
        tolled = SimpleNamespace(network=problem.network._replace(weights=weights, additive=additive))
        bred.append(operator(tolled, *shares, rate, rng))
    counts = {name: sum(share.counts[name] for share in bred) for name in bred[0].counts}
    return Counted(reduce(stack, (share.values for share in bred)), **counts)


def _rewalk_part_way(problem: Any, paths: Genomes, rate: float, rng: Generator) -> Counted:
    """A low rate goes only part of the way to the tolled optimum, which is often where the answer lies."""
    return rewalk(problem, paths, 2 * rate * rng.random(), rng)


# The Pareto front of a route's length and its delay, from one run.

FRONT_TOLLS = 0.0, 0.3, 1.5, 1000.0  # What a unit of delay costs in each of the first niches, in units of length.
NICHES = 6


def front(problem: RouteProblem, *, seed: int | None = None) -> list[Route]:
    """Evolve the Pareto front of `length` and `delay`: the routes that none beats in both, shortest first.

    The best route for every delay weight of 1 or more is on this front. So are compromises that are best for none,
    which Dijkstra cannot find at any weight.

    Examples
    --------
    >>> from gaworkbench import routes
    >>> town = routes.load("town58")
    >>> shortest, *_, clear = front(routes.RouteProblem(town, 0, 57, town.graph["delayed"]), seed=1)
    >>> round(shortest.delay, 2), clear.delay, shortest.length < clear.length
    (4.4, 0.0, True)
    """
    check_type(problem, RouteProblem)
    encoding = IMPROVED.encoding.replace(cost=_length_and_delay, decode=_to_route)
    recipe = _with_tolls(_front_tolls, encoding=encoding, survive=_keep_front, population=NICHES * NICHE_SIZE)
    archive = evolve(problem, recipe, seed=seed).state["archive"]
    return [_to_route(problem, path, objectives) for path, objectives in zip(*archive, strict=True)]


def _to_route(problem: RouteProblem, path: Genomes, objectives: object) -> Route:
    return to_route(problem, path, route_costs(problem, path[None])[0])


def _length_and_delay(problem: RouteProblem, paths: Genomes, rng: Generator) -> Costs:
    rows, edges = edges_of(problem, paths)
    sums = [np.bincount(rows, part[edges], len(paths)) for part in (problem._roads.lengths, problem._roads.delays)]
    fractions, exponents = np.frexp(np.column_stack(sums))
    return np.asarray(np.ldexp(fractions.round(10), exponents))  # Sums that differ only by rounding are equal.


def _front_tolls(problem: RouteProblem, state: dict[str, Any], rng: Generator) -> list[Floats]:
    """A niche for each fixed toll. The others breed from the front itself, under any toll, to fill its gaps."""
    tolls = *FRONT_TOLLS, *np.exp(rng.normal(-1, 1.5, NICHES - len(FRONT_TOLLS)))
    return [problem._roads.lengths + toll * problem._roads.delays for toll in tolls]


def _keep_front(
    parents: Population, children: Genomes, score: Score, rng: Generator, state: dict[str, Any]
) -> Population:
    """Archive the front. In a niche with a fixed toll, a child replaces its mother if it is cheaper and no repeat."""
    size, scored = len(children), score(children)
    pool = _pool(parents, scored, state)
    order = pool.costs[:, 0].argsort()
    unbeaten = order[standings(pool.costs)[order] < 1.75]  # The first front, without repeats.
    state["archive"], survivors = take(pool, unbeaten), rng.choice(unbeaten, size)
    for toll, mothers in zip(FRONT_TOLLS, np.arange(size).reshape(NICHES, -1), strict=False):
        tolled = pool.costs[:, 0] + toll * pool.costs[:, 1]
        survivors[mothers] = _survivors(mothers, size, tolled, tolled)
    return take(pool, survivors)


# Several routes that share little, from one run: Lee's (2009) reason for using a GA at all.

MAX_NICHES = 10  # Beyond this many routes, the last niche looks for each of the rest in turn.
TOLLS = 0.03, 10.0  # The range of the surcharge on a road that another route uses, as a part of its weight.
STEEP_TOLLS = 0.3, 1000.0  # The same for a niche with no route yet, which may have to go a very long way round.
FINE = 2.0  # For survival, each unit of overlap beyond the limit costs this many times the route's own cost.


def alternatives(
    problem: RouteProblem, k: int = 3, max_overlap: float = 0.5, *, seed: int | None = None
) -> list[Route]:
    """Evolve `k` loop-free routes, cheapest first, of which any two share at most `max_overlap` of the cheaper one.

    The first is the cheapest route met, and the others have the lowest total cost found beside it. If the run finds
    fewer than `k`, it warns and returns those. No exact search is used.

    Examples
    --------
    >>> from gaworkbench import routes
    >>> best, second, third = alternatives(routes.RouteProblem(routes.load("town58"), 0, 57), k=3, seed=1)
    >>> best.cost <= second.cost <= third.cost and routes.overlap(best, second) <= 0.5
    True
    """
    check_type(problem, RouteProblem)
    k, max_overlap = check_count("k", k), check_probability("max_overlap", max_overlap)
    survive = partial(_keep_apart, k=k, max_overlap=max_overlap)
    recipe = _with_tolls(partial(_tolls, k=k), survive=survive, population=min(k, MAX_NICHES) * NICHE_SIZE)
    archive = evolve(problem, recipe, seed=seed).state["archive"]
    found = [to_route(problem, path, cost) for path, cost in zip(*archive, strict=True)]
    if len(found) < k:
        warnings.warn(
            f"Found only {len(found)} of {k} routes that overlap by at most {max_overlap:g}. There may be no more; "
            "try a higher max_overlap.",
            stacklevel=2,
        )
    return found


def _rivals(niche: int, found: int, k: int) -> list[int]:
    """Niche i looks for a better i-th route, which has to keep away from these others of those found."""
    return [place for place in range(found if niche else 0) if place != niche or MAX_NICHES == niche + 1 < k]


def _tolls(problem: RouteProblem, state: dict[str, Any], rng: Generator, *, k: int) -> list[Floats]:
    if "archive" not in state:
        return [problem.network.weights]
    found, roads = state["archive"].genomes, problem._roads.numbers
    rows, edges = edges_of(problem, found)
    tolls = np.ones((min(k, MAX_NICHES), roads.max(initial=0) + 1))
    for niche, toll in enumerate(tolls):
        lowest, highest = TOLLS if niche < len(found) else STEEP_TOLLS
        for rival in _rivals(niche, len(found), k):
            toll[roads[edges[rows == rival]]] += lowest * (highest / lowest) ** rng.random()
    return [problem.network.weights * toll[roads] for toll in tolls]


def _keep_apart(
    parents: Population,
    children: Genomes,
    score: Score,
    rng: Generator,
    problem: RouteProblem,
    state: dict[str, Any],
    *,
    k: int,
    max_overlap: float,
) -> Population:
    """Archive the best set of routes so far. A child replaces its mother if it costs less, with a fine for overlap."""
    size, scored = len(children), score(children)
    pool = _pool(parents, scored, state)
    firsts: dict[bytes, int] = {}
    copies = np.array([firsts.setdefault(path.tobytes(), row) for row, path in enumerate(pool.genomes)])
    excess = _overlaps(problem, pool.genomes) - max_overlap - ROUNDING
    excess[copies[:, None] == copies] = max(1 - max_overlap, 0.1)
    chosen = _cheapest_set(pool.costs, excess <= 0, k, np.arange(2 * size, len(copies)))
    state["archive"] = take(pool, chosen)
    survivors, sizes = np.arange(size), np.where(np.isfinite(pool.costs), np.abs(pool.costs), 0)
    for niche, mothers in enumerate(np.arange(size).reshape(-1, NICHE_SIZE)):
        beyond = excess[:, chosen[_rivals(niche, len(chosen), k)]].clip(min=0).sum(axis=1)
        # A niche with no route yet goes by overlap alone: the only one that fits may be very dear.
        fined = pool.costs + FINE * sizes * beyond if niche < len(chosen) else beyond
        survivors[mothers] = _survivors(mothers, size, fined, copies)
        if niche < len(chosen) and copies[chosen[niche]] not in copies[survivors[mothers]]:  # Born in another niche.
            survivors[mothers[0]] = chosen[niche]
    return take(pool, survivors)


def _overlaps(problem: RouteProblem, paths: Genomes) -> Floats:
    """The overlap of every two paths."""
    from scipy.sparse import csr_array

    rows, edges = edges_of(problem, paths)
    used, roads = np.unique(problem._roads.numbers[edges], return_inverse=True)
    weights = csr_array((problem.network.weights[edges], (rows, roads)), (len(paths), len(used)))
    shared = weights @ np.sign(weights.T.toarray())  # A dense product's threads crawl when a sweep fills the cores.
    lighter = np.minimum.outer(shared.diagonal(), shared.diagonal())
    return np.asarray(shared / np.where(lighter > 0, lighter, 1.0))


def _cheapest_set(costs: Costs, apart: NDArray[np.bool_], k: int, old: Indices) -> Indices:
    """The cheapest route and up to k - 1 companions: as many as can be, and then as cheap.

    Each possible companion starts a set, which takes the cheapest route that fits until it is full. For k up to 3
    that finds the best set in the pool. The old set wins a tie, so that the answer never gets worse.
    """
    first = old[0] if len(old) and costs[old[0]] <= costs.min() else costs.argmin()
    fitting = np.flatnonzero(apart[first])
    fitting = fitting[costs[fitting].argsort(kind="stable")]
    sets = [old if first in old else np.array([first])]
    if k > 1 and len(fitting):
        among = apart[np.ix_(fitting, fitting)]
        members, fits = np.eye(len(fitting), dtype=bool), among.copy()
        for _ in range(min(k - 2, len(fitting))):
            growing = np.flatnonzero(fits.any(axis=1))
            cheapest = fits[growing].argmax(axis=1)
            members[growing, cheapest] = True
            fits[growing] &= among[cheapest]
        totals = np.where(members, costs[fitting], 0).sum(axis=1)
        sets.append(np.r_[first, fitting[members[np.lexsort((totals, -members.sum(axis=1)))[0]]]])
    return min(sets, key=lambda rows: (-len(rows), costs[rows].sum()))
