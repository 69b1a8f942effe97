"""The shortest walk, for which one must see the whole maze."""

import numpy as np

from gaworkbench._checks import check_number, check_type
from gaworkbench.slime.problem import Maze, MazeProblem, Walk, check_maze


def shortest_walk(maze: Maze, *, delay_weight: float = 1.5) -> Walk:
    """Find the cheapest walk to any exit by Dijkstra's algorithm. No slime's walk costs less.

    Examples
    --------
    >>> shortest_walk(Maze([[0, 1, 0], [0, 0, 0]], start=(0, 0), goals=(2, 0)))
    Walk(solved=True, steps=4, bumps=0, cost=-996)
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    delay_weight = check_number("delay_weight", delay_weight, above=0)
    y, x = np.nonzero(~check_maze(maze).walls)
    node = np.full((maze.height + 2, maze.width + 2), -1, np.int32)  # With a border, so every cell has four sides.
    node[y + 1, x + 1] = np.arange(len(x))
    sides = np.column_stack((node[y + 1, x + 2], node[y + 1, x], node[y + 2, x + 1], node[y, x + 1]))
    targets = sides[sides >= 0]
    offsets = np.concatenate(([0], np.cumsum((sides >= 0).sum(axis=1)))).astype(np.int32)
    weights = np.where(maze.delayed[y, x], delay_weight, 1.0)[targets]
    start, *exits = (node[row + 1, column + 1] for column, row in (maze.start, *maze.goals))
    graph = csr_array((weights, targets, offsets), shape=(len(x), len(x)))
    lengths, came_from = dijkstra(graph, indices=start, return_predecessors=True)
    back = [min(exits, key=lengths.__getitem__)]
    while back[-1] != start:
        back.append(came_from[back[-1]])
    return Walk(maze, np.column_stack((x[back], y[back]))[::-1], delay_weight)


def cheapest_walk(problem: MazeProblem) -> Walk:
    """The cheapest walk in any of a problem's mazes, which no slime's mean can beat."""
    walks = (shortest_walk(maze, delay_weight=problem.delay_weight) for maze in check_type(problem, MazeProblem).mazes)
    return min(walks, key=lambda walk: walk.cost)
