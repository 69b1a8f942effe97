"""Who breeds. Each selection returns the indices of a mother and a father for every child."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_probability
from gaworkbench._jit import kernel
from gaworkbench._population import Costs, Indices, Select

Weights = NDArray[np.float64]


def roulette(weight: Callable[[Costs], Weights]) -> Select:
    """Choose each parent with a chance in proportion to `weight(costs)`, such as `inverse` or `above_worst`.

    Infinite weights share the whole wheel, and if all weights are zero everyone has the same chance.

    >>> mothers, fathers = roulette(inverse)(np.array([5.0, 0.0, np.inf]), np.random.default_rng(0))
    >>> mothers.tolist()
    [1, 1, 1]
    """
    return partial(_roulette, weight)


def inverse(costs: Costs) -> Weights:
    """Weigh by 1 / cost, for costs such as lengths that are never negative."""
    costs = np.asarray(costs, dtype=np.float64)
    if costs.item(costs.argmin()) > 1e-300:  # The usual case, in half the time.
        return 1 / costs
    with np.errstate(all="ignore"):
        return 1 / (costs + 0.0)  # Adding zero turns -0 into 0.


def above_worst(costs: Costs) -> Weights:
    """Weigh by the lead over the worst finite cost, for costs of either sign. The worst gets no chance."""
    return _lead(np.asarray(costs, dtype=np.float64))


def tournament(size: int = 2, *, fitter_wins: float = 1.0) -> Select:
    """Choose each parent by a knock-out among `size` entrants drawn at random.

    The fitter of two wins a bout with probability `fitter_wins`; at 1 the best entrant always wins.
    """
    return partial(
        _tournament, size=check_count("size", size), fitter_wins=check_probability("fitter_wins", fitter_wins)
    )


def in_turn(costs: Costs, rng: Generator) -> tuple[Indices, Indices]:
    """Make everyone a mother once, with a father at random. It leaves all the pressure to survival."""
    return np.arange(len(costs)), (rng.random(len(costs)) * len(costs)).astype(np.intp)


def _roulette(weight: Callable[[Costs], Weights], costs: Costs, rng: Generator) -> tuple[Indices, Indices]:
    size = len(costs)
    weights = np.asarray(weight(costs), dtype=np.float64)
    if weights.shape != (size,):
        raise ValueError(f"Roulette needs one weight for each of {size} costs, but got shape {weights.shape}.")
    chosen = np.empty(2 * size, np.intp)
    if not _spin(weights, rng.random(2 * size), chosen):
        culprit = np.argmin(weights >= 0)
        raise ValueError(
            f"Roulette weights are zero or more, but the cost {costs[culprit]:g} got the weight "
            f"{weights[culprit]:g}. For costs of either sign, use roulette(above_worst)."
        )
    return chosen[:size], chosen[size:]


def _tournament(costs: Costs, rng: Generator, *, size: int, fitter_wins: float) -> tuple[Indices, Indices]:
    count = len(costs)
    winners = _knock_out(np.asarray(costs, dtype=np.float64), rng.random((2 * count, 2 * size - 1)), fitter_wins)
    return winners[:count], winners[count:]


@kernel
def _lead(costs: Costs) -> Weights:
    best, worst = np.inf, -np.inf
    for cost in costs:
        if np.isfinite(cost):
            best, worst = min(best, cost), max(worst, cost)
    weights = np.empty(len(costs))
    for i in range(len(costs)):
        if np.isinf(costs[i]):
            weights[i] = 0.0 if costs[i] > 0 else np.inf
        else:  # Equal finite costs still beat an infinite one.
            weights[i] = worst - costs[i] if best < worst else 1.0
    return weights


@kernel
def _spin(weights: Weights, draws: Weights, chosen: Indices) -> bool:
    """Turn each draw from [0, 1) into an index. Return False if a weight is negative or NaN."""
    heaviest = 0.0
    for weight in weights:
        if not weight >= 0:
            return False
        heaviest = max(heaviest, weight)
    slot_ends = np.empty(len(weights))
    total = 0.0
    for i in range(len(weights)):
        # Measuring against the heaviest cannot overflow, and it settles the all-zero and the infinite wheel.
        total += 1.0 if weights[i] == heaviest else weights[i] / heaviest
        slot_ends[i] = total
    for k in range(len(draws)):
        ball, first, span = draws[k] * total, 0, len(weights)
        while span > 1:  # A bisection without branches, which random draws would mispredict.
            half = span // 2
            first += half * (slot_ends[first + half - 1] <= ball)
            span -= half
        chosen[k] = first
    return True


@kernel
def _knock_out(costs: Costs, draws: NDArray[np.float64], fitter_wins: float) -> Indices:
    """Each row of draws picks the entrants of one tournament, and then settles its bouts."""
    entrants = (draws.shape[1] + 1) // 2
    queue = np.empty(draws.shape[1], np.intp)  # Two step off the front, and the winner joins the back.
    winners = np.empty(len(draws), np.intp)
    for row in range(len(draws)):
        for place in range(entrants):
            queue[place] = int(draws[row, place] * len(costs))
        for bout in range(entrants - 1):
            one, other = queue[2 * bout], queue[2 * bout + 1]
            no_upset = draws[row, entrants + bout] < fitter_wins
            queue[entrants + bout] = one if (costs[one] <= costs[other]) == no_upset else other
        winners[row] = queue[-1]
    return winners
