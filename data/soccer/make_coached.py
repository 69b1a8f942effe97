"""Breed the weights of `soccer.TEAMS["coached"]`, in about 360,000 matches: python data/soccer/make_coached.py.

This is the GA of notebook 09, with a larger population, more matches and more generations. The opponents are the
greedy team, the random team and the run's own past champions. A run can settle on a style that only draws with greedy,
so the winners of three runs meet in a play-off.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import gaworkbench as gw
from gaworkbench import operators, soccer
from gaworkbench._files import save
from gaworkbench.soccer.skills import HAND_SET

REACH = np.array([40, 2, 2, 2, 2, 15])  # How far a gene of 1 moves the weight of each feature.
FIRST_SEED = 2**32  # Matches with lower seeds are never trained on.


def team(genes: np.ndarray) -> soccer.Team:
    return soccer.Team("coached", (HAND_SET + REACH * genes.reshape(HAND_SET.shape)).round(2))


def lead(ours: soccer.Team, theirs: soccer.Team | str, seed: int) -> int:
    """Our goals less theirs in 30 seconds. An odd seed makes us the away side."""
    home, away = soccer.play(*((theirs, ours) if seed % 2 else (ours, theirs)), seed=seed, seconds=30).score
    return away - home if seed % 2 else home - away


def season(rounds: int, problem: None, genomes: np.ndarray, rng: Generator, state: dict[str, Any]) -> np.ndarray:
    """Each genome's losses less its wins, per match, over the same fixtures. The best joins the champions."""
    champions = state.setdefault("champions", [soccer.TEAMS["greedy"]])
    opponents = [each for _ in range(rounds) for each in ("greedy", "random", "random", rng.choice(champions))]
    fixtures = [(opponent, int(rng.integers(FIRST_SEED, 2 * FIRST_SEED))) for opponent in opponents]
    costs = -np.sign([[lead(ours, *fixture) for fixture in fixtures] for ours in map(team, genomes)]).mean(axis=1)
    champions.append(team(genomes[costs.argmin()]))
    return costs


COACH = gw.GA(
    encoding=gw.Encoding(
        initialise=lambda problem, size, rng: rng.normal(0, 0.4, (size, HAND_SET.size)),
        cost=partial(season, 4),
        judge=partial(season, 50),
        decode=lambda problem, genes, cost: operators.Solution(genes, cost),
    ),
    select=operators.tournament(3),
    crossover=operators.uniform,
    mutate=operators.gaussian(0.25),
    survive=operators.elitism(0),
    population=80,
    mutation_rate=0.1,
    max_generations=80,
)

if __name__ == "__main__":
    winners = np.array([gw.evolve(None, COACH, seed=seed).best.genes for seed in range(3)])
    costs = season(200, None, winners, np.random.default_rng(0), {"champions": list(map(team, winners))})
    rows = "".join(",".join(map(str, row)) + "\n" for row in team(winners[costs.argmin()]).skills)
    header = "# Written by make_coached.py. soccer.Team describes the rows and columns.\n"
    save(Path(__file__).with_name("coached.csv"), header + rows)
    print("The winners' wins less losses, per match:", -costs)
