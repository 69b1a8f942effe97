"""Mazes laid out for the simulator, and the one checked way into it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaworkbench._engine import Costs, check_count
from gaworkbench.slime._kernels import BUMPS, MUD, MUDDY, NO_RULE, SOLVED, STEPS, WALL, WIDTH, Ints, walk_all
from gaworkbench.slime._senses import senses
from gaworkbench.slime._world import Maze

Tables = NDArray[np.int8]  # Indexed [slime, situation, slot].

BUMP_COST = 10
EXIT_REWARD = 1000
MAX_STEPS = 10_000_000
NO_TRACE = np.empty((0, 2), np.int64)


class Arena(NamedTuple):
    """Mazes end to end, each inside a wall of its own, and a course through each. See `_kernels.walk_all`."""

    blocks: NDArray[np.uint8]
    exits: Ints
    courses: Ints
    cells: int


def lay_out(mazes: tuple[Maze, ...], drying_time: int) -> Arena:
    sizes = [(maze.height + 2) * (maze.width + 2) for maze in mazes]
    blocks = np.full(sum(sizes), WALL, np.uint8)
    exits: list[tuple[int, int]] = []
    courses, origin = [], 0
    for maze, size in zip(mazes, sizes, strict=True):
        width, (x, y) = maze.width + 2, maze.start
        inside = blocks[origin : origin + size].reshape(-1, width)[1:-1, 1:-1]
        inside[:] = maze.walls
        inside[maze.delayed] = MUD
        courses.append((origin, width, (y + 1) * width + x + 1, len(exits), len(exits) + len(maze.goals), drying_time))
        exits += [(x + 1, y + 1) for x, y in maze.goals]
        origin += size
    return Arena(blocks, np.array(exits, np.int64), np.array(courses, np.int64), max(sizes))


def coordinates(cells: Ints, course: Ints) -> Ints:
    """Turn the simulator's cell numbers into the x and y of the course's maze."""
    y, x = np.divmod(cells, course[WIDTH])
    return np.column_stack((x - 1, y - 1))


def simulate(
    tables: Tables, ties: str, arena: Arena, max_steps: int, memory: int, seed: int, trace: Ints = NO_TRACE
) -> Ints:
    """Check the tables, and walk each through every course of the arena. The walks may write into `tables`."""
    check_tables(tables, ties)
    return walk_all(tables, senses(ties).rows, *arena, max_steps, memory, seed, trace)


def costs_of(outcomes: Ints, delay_weight: float) -> Costs:
    """The negative of the post's fitness, with mud added."""
    moves = outcomes[..., STEPS] - outcomes[..., BUMPS]
    length = moves + (delay_weight - 1.0) * outcomes[..., MUDDY]
    return np.asarray(length + BUMP_COST * outcomes[..., BUMPS] - EXIT_REWARD * outcomes[..., SOLVED], np.float64)


def check_tables(tables: NDArray[np.integer], ties: str) -> None:
    situations = len(senses(ties).situations)
    if tables.ndim != 3 or tables.shape[1] != situations or tables.shape[2] == 0:
        raise ValueError(
            f"A table of rules has a row of slots for each of {situations:,} situations, but got {tables.shape[1:]}."
        )
    if tables.size and not NO_RULE <= tables.min() <= tables.max() <= 3:
        culprit = tables.max() if tables.max() > 3 else tables.min()
        raise ValueError(f"A slot holds 0 to 3 for E, W, S, N, or {NO_RULE} for no rule, but one holds {culprit}.")
    is_empty = (tables == NO_RULE).reshape(-1)
    changes = np.flatnonzero(is_empty[1:] != is_empty[:-1]) + 1  # Far quicker than any() along a short axis.
    if (changes % tables.shape[2]).any():
        raise ValueError(f"A rule has empty slots ({NO_RULE}) beside filled ones. Fill all of a rule's slots, or none.")


def check_steps(name: str, value: object, least: int) -> int:
    steps = check_count(name, value, least)
    if steps > MAX_STEPS:
        raise ValueError(f"{name} is at most {MAX_STEPS:,}, but got {steps:,}.")
    return steps


def step_limit(max_steps: int | None, mazes: tuple[Maze, ...]) -> int:
    """Check `max_steps`, or choose it: the post allows 900 steps for 225 blocks, and asks for more in larger mazes."""
    if max_steps is None:
        return min(max(900, *(4 * maze.walls.size for maze in mazes)), MAX_STEPS // 10)
    return check_steps("max_steps", max_steps, least=0)
