"""A memetic algorithm for grids that arrives in mazes, rooms and cities, with the operators of `routes.IMPROVED`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import check_type
from gaworkbench._paths import better_route, cheaper_stretches, path_costs, random_walks, rewalk
from gaworkbench._population import PADDING
from gaworkbench.ga import GA, Encoding
from gaworkbench.grids.problem import GridProblem, Path
from gaworkbench.operators.selection import in_turn


def to_path(problem: GridProblem, genome: NDArray[Any], cost: float) -> Path:
    y, x = np.divmod(genome[genome != PADDING].astype(np.int64), problem.grid.width)
    return Path(problem, np.column_stack((x, y)))


def genome_bytes(problem: GridProblem) -> int:
    """Four bytes a free cell, which is the most that a path can need."""
    check_type(problem, GridProblem)
    return 4 * int(np.count_nonzero(problem.grid.free))


IMPROVED = GA(
    encoding=Encoding(initialise=random_walks, cost=path_costs, decode=to_path, genome_bytes=genome_bytes),
    select=in_turn,
    crossover=cheaper_stretches,
    mutate=rewalk,
    survive=better_route,
    population=50,
    mutation_rate=0.1,
    crossover_rate=0.1,  # Crossing more often lets one way through a map of rooms take over too soon.
    max_generations=1000,
    stall_generations=30,
)
