"""Write the three bundled mazes: `python data/mazes/make_mazes.py`.

Each is picked from generated mazes by a calculation in which no GA takes part. Those that ship come from commit
dd62a08; another version may dig, and so pick, others.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from gaworkbench import slime

MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1))
Cell = tuple[int, int]
Situation = tuple[tuple[Cell, ...], bool, bool]
Floats = NDArray[np.float64]


def dry_situation(maze: slime.Maze, x: int, y: int) -> Situation:
    """The free moves, and whether the exit, which is in the corner, lies east and south."""
    exit_x, exit_y = maze.goals[0]
    return tuple((dx, dy) for dx, dy in MOVES if not maze.walls[y + dy, x + dx]), x < exit_x, y < exit_y


def reflexes_suffice(maze: slime.Maze, path: list[Cell], rules: dict[Situation, Cell]) -> bool:
    """Whether some dry slime with one fixed move a situation gets out. If it comes back to a cell, it never will."""
    x, y = path[-1]
    situation = dry_situation(maze, x, y)
    return (x, y) in maze.goals or any(
        reflexes_suffice(maze, [*path, (x + dx, y + dy)], {**rules, situation: (dx, dy)})
        for dx, dy in ([rules[situation]] if situation in rules else situation[0])
        if (x + dx, y + dy) not in path
    )


def dry_steps(maze: slime.Maze) -> float:
    """The expected steps of the best dry slime that gradient descent finds, with any odds for its moves.

    A dry slime's walk is a Markov chain, so one linear system gives the expectation exactly.
    """
    cells = [(x, y) for y, x in np.argwhere(~maze.walls).tolist() if (x, y) not in maze.goals]
    number = {cell: i for i, cell in enumerate([*cells, *maze.goals])}
    situations = [dry_situation(maze, *cell) for cell in cells]
    rule = np.array([situations.index(situation) for situation in situations])
    leads_to = np.array([[number.get((x + dx, y + dy), -1) for dx, dy in MOVES] for x, y in cells])
    size, start = len(cells), number[maze.start]

    def log_steps(likings: Floats) -> tuple[float, Floats]:
        odds = softmax(np.where(leads_to < 0, -np.inf, likings.reshape(size, 4)[rule]), axis=1)
        chain = np.zeros((size, size + 1))
        np.add.at(chain, (np.arange(size)[:, None], leads_to), odds)
        visits = np.linalg.inv((1 + 1e-8) * np.eye(size) - chain[:, :size])  # Even a trapped slime gives up at last.
        steps = np.append(visits.sum(axis=1), 0)
        slope = np.zeros((size, 4))
        np.add.at(slope, rule, visits[start, :, None] * odds * (1 + steps[leads_to] - steps[:size, None]))
        return np.log(steps[start]), slope.ravel() / steps[start]

    return float(np.exp(minimize(log_steps, np.zeros(4 * size), jac=True, bounds=[(-5, 5)] * (4 * size)).fun))


def marshes() -> Iterator[slime.Maze]:
    """Mazes with mud in the middle, which the cheapest walk crosses at β = 1.5 and goes around at β = 3."""
    mud = np.zeros((15, 15), bool)
    mud[4:11, 4:11] = True
    for seed in range(10_000):
        dry = slime.generate(15, "looped", seed=seed)
        maze = slime.Maze(dry.walls, dry.start, dry.goals, mud)
        crossing, around = (slime.shortest_walk(maze, delay_weight=beta) for beta in (1.5, 3.0))
        if crossing.length > crossing.steps and around.length == around.steps:
            yield maze


if __name__ == "__main__":
    perfect = [slime.generate(15, "perfect", seed=seed) for seed in range(1000)]
    mazes = {
        "reflex": next(maze for maze in perfect if reflexes_suffice(maze, [maze.start], {})),
        "memory": max(perfect, key=dry_steps),
        "marsh": next(marshes()),
    }
    for name, maze in mazes.items():
        slime.write(maze, Path(__file__).with_name(f"{name}.txt"))
        print(f"{name}: {slime.shortest_walk(maze).steps} steps at best, {dry_steps(maze):,.0f} for a dry slime")
