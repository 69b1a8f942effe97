"""The maze, what a slime senses in it, a walk through it, and the shortest walk."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaworkbench._cells.masks import Cell, Mask, Value, check_cell, check_delayed, check_mask, label_regions, picture
from gaworkbench._checks import NoRouteError, check_count, check_number, check_type

DIRECTIONS = "EWSN"  # The post's order. A move is stored as its place in this string.
CLOCKWISE = "NESW"
WALL, MUD = 1, 2
BUMP_COST = 10
EXIT_REWARD = 1000
MAX_EXITS = 4096  # The slime looks for the nearest from every cell.
MAX_STEPS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Maze(Value):
    """A block maze that can be solved. Its edge is a wall. It displays as a picture in a notebook.

    Parameters
    ----------
    walls : (height, width) array of bool
        `walls[y, x]` is True for a block.
    start : (x, y)
    goals : (x, y), or several
        The exits. Any one of them ends a walk.
    delayed : (height, width) array of bool, optional
        Mud. A move onto it costs `delay_weight`, and the slime cannot sense it.

    Examples
    --------
    >>> Maze([[0, 1, 0], [0, 0, 0]], start=(0, 0), goals=[(2, 0)])
    Maze(3 x 2, start=(0, 0), exit=(2, 0))
    """

    walls: Mask
    start: Cell
    goals: tuple[Cell, ...]
    delayed: Mask

    def __init__(
        self, walls: ArrayLike, start: Cell, goals: Cell | Iterable[Cell], delayed: ArrayLike | None = None
    ) -> None:
        walls = check_mask("walls", walls)
        if start is None:
            raise ValueError("The maze has no start. Mark it with S, or pass start=(x, y).")
        free = ~walls
        start, goals = check_cell("start", start, free), _check_goals(goals, free)
        vars(self).update(walls=walls, start=start, goals=goals, delayed=check_delayed(delayed, free))
        within_reach = self._reachable()
        if not any(within_reach[y, x] for x, y in goals):
            raise NoRouteError(
                f"No way leads from the start {start} to an exit: only {within_reach.sum():,} of the "
                f"{free.sum():,} free cells can be reached, and a slime does not move diagonally. Open a wall."
            )

    @property
    def width(self) -> int:
        return len(self.walls.T)

    @property
    def height(self) -> int:
        return len(self.walls)

    def __repr__(self) -> str:
        exits = f"exit={self.goals[0]}" if len(self.goals) == 1 else f"{len(self.goals)} exits"
        mud = f", {self.delayed.sum():,} cells of mud" if self.delayed.any() else ""
        return f"Maze({self.width} x {self.height}, start={self.start}, {exits}{mud})"

    def _repr_png_(self) -> bytes:
        return picture(~self.walls, self.delayed, self.start, list(self.goals))

    def _reachable(self) -> Mask:
        regions = label_regions(~self.walls)
        return np.asarray(regions == regions[self.start[::-1]])

    @cached_property
    def terrain(self) -> NDArray[np.uint8]:
        """For the simulator: 0 for floor, WALL or MUD, inside a frame of wall and laid flat."""
        return np.pad(self.walls + np.uint8(MUD) * self.delayed, 1, constant_values=WALL).ravel()

    @cached_property
    def regions(self) -> list[NDArray[np.int16]]:
        """The (x, y) of the blocks that a slime can reach; and of those that it cannot, the frame included."""
        within_reach = np.pad(self._reachable().T, 1)
        return [np.argwhere(region).astype(np.int16) - 1 for region in (within_reach, ~within_reach)]


@dataclass(frozen=True, repr=False)
class MazeProblem:
    """Breed one slime for all these mazes. No recipe walks any other maze.

    A slime's cost is its mean over walks of: 1 a move, `delay_weight` a move onto mud, 10 a bump, -1,000 at an exit.

    Parameters
    ----------
    mazes : Maze, or several
    delay_weight : float
        β, the cost of a move onto mud.
    drying_time : int
        The wetness that the slime leaves on a cell, which falls by 1 a step. 0 gives the dry slime.
    max_steps : int, optional
        By default four for each block of the largest maze, and at least the post's 900.
    ties : "shared" or "fixed"
        Whether equally dry neighbours share a rank, or are ranked in the order E, W, S, N.

    Examples
    --------
    >>> import gaworkbench as gw
    >>> from gaworkbench import slime
    >>> training = slime.generate_many(100, seed=1)
    >>> agent = gw.evolve(MazeProblem(training), slime.IMPROVED.replace(max_generations=20), seed=1).best
    >>> (unseen,) = slime.generate_many(1, seed=2, unlike=training)
    >>> agent.walk(unseen, seed=1).solved
    True
    """

    mazes: Any  # A tuple of mazes, once it is checked.
    _: KW_ONLY
    delay_weight: float = 1.5
    drying_time: int = 100
    max_steps: int | None = None
    ties: str = "shared"

    def __post_init__(self) -> None:
        mazes = check_mazes(self.mazes)
        check_ties(self.ties)
        vars(self).update(
            mazes=mazes,
            delay_weight=check_number("delay_weight", self.delay_weight, above=0),
            drying_time=check_count("drying_time", self.drying_time, 0, MAX_STEPS),
            _step_limit=step_limit(self.max_steps, mazes, least=1),
        )

    def __repr__(self) -> str:
        mazes = repr(self.mazes[0]) if len(self.mazes) == 1 else f"{len(self.mazes):,} mazes"
        return f"MazeProblem({mazes}, delay_weight={self.delay_weight:g}, drying_time={self.drying_time})"


class Situation(NamedTuple):
    """All that a slime senses in one step.

    Attributes
    ----------
    walls : str
        The sides that are blocked, in the order "EWSN".
    ranks : tuple of 4 ints
        The wetness rank of the neighbours to the east, west, south and north; 0 is the wettest. A wall is dry.
    exit : str
        Where the nearest exit lies: "N", "NE", "E" and so on.
    """

    walls: str
    ranks: tuple[int, ...]
    exit: str

    @property
    def free(self) -> str:
        """The sides that are not blocked."""
        return "".join(side for side in DIRECTIONS if side not in self.walls)

    def rank(self, side: str) -> int:
        """The wetness rank of the neighbour on one side."""
        return self.ranks[DIRECTIONS.index(side)]


@dataclass(frozen=True, eq=False, repr=False)
class Walk(Value):
    """Where a slime went, and what it cost.

    Attributes
    ----------
    cells : (steps + 1, 2) array of int
        x and y, from the start. A bump repeats the cell.
    situations : tuple of Situation
        What the slime sensed before each step. Empty for the shortest walk, which no slime took.
    """

    maze: Maze
    cells: NDArray[np.int64]
    delay_weight: float
    drying_time: int = 0
    situations: tuple[Situation, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        self.__setstate__({"cells": np.array(self.cells, np.int64)})

    @property
    def solved(self) -> bool:
        """Whether it ended at an exit."""
        return tuple(self.cells[-1].tolist()) in self.maze.goals

    @property
    def steps(self) -> int:
        """Moves and bumps together."""
        return len(self.cells) - 1

    @property
    def bumps(self) -> int:
        """The steps into a wall."""
        return self.steps - len(self._entered())

    @property
    def length(self) -> float:
        """The moves, of which each onto mud counts `delay_weight` times."""
        x, y = self._entered().T
        return len(x) + (self.delay_weight - 1.0) * int(self.maze.delayed[y, x].sum())

    @property
    def cost(self) -> float:
        """The negative of the post's fitness: the length, plus 10 a bump, less 1,000 at an exit."""
        return self.length + BUMP_COST * self.bumps - EXIT_REWARD * self.solved

    def wetness(self, step: int | None = None) -> NDArray[np.int64]:
        """How wet each cell is, as [y, x], when the slime stands on `cells[step]`; by default at the end."""
        step = self.steps if step is None else min(check_count("step", step, least=0), self.steps)
        visits = np.arange(max(0, step - self.drying_time), step + 1)
        x, y = self.cells[visits].T
        wet = np.zeros(self.maze.walls.shape, np.int64)
        np.maximum.at(wet, (y, x), self.drying_time - (step - visits))
        return wet

    def __repr__(self) -> str:
        return f"Walk(solved={self.solved}, steps={self.steps}, bumps={self.bumps}, cost={self.cost:g})"

    def _entered(self) -> NDArray[np.int64]:
        return np.asarray(self.cells[1:][np.diff(self.cells, axis=0).any(axis=1)])


def shortest_walk(maze: Maze, *, delay_weight: float = 1.5) -> Walk:
    """Find the cheapest walk to any exit by Dijkstra's algorithm, which sees the whole maze. No slime's costs less.

    Examples
    --------
    >>> shortest_walk(Maze([[0, 1, 0], [0, 0, 0]], start=(0, 0), goals=(2, 0)))
    Walk(solved=True, steps=4, bumps=0, cost=-996)
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    delay_weight = check_number("delay_weight", delay_weight, above=0)
    terrain, width = check_type(maze, Maze).terrain, maze.width + 2
    is_free = terrain != WALL
    sides = np.add.outer(np.flatnonzero(is_free), (1, -1, width, -width), dtype=np.int32).ravel()
    prices = np.array([1, np.inf, delay_weight])[terrain[sides]]  # Of a step onto floor, a wall or mud.
    graph = csr_array((prices, sides, np.pad(4 * is_free.cumsum(dtype=np.int32), (1, 0))), shape=2 * terrain.shape)
    start, *exits = ((y + 1) * width + x + 1 for x, y in (maze.start, *maze.goals))
    lengths, came_from = dijkstra(graph, indices=start, return_predecessors=True)
    back = [exits[lengths[exits].argmin()]]
    while back[-1] != start:
        back.append(came_from[back[-1]])
    return Walk(maze, cells_at(maze, back[::-1]), delay_weight)


def cells_at(maze: Maze, places: Any) -> Any:
    """The (x, y) of places in `maze.terrain`."""
    return np.column_stack(np.divmod(places, maze.width + 2)[::-1]) - 1


def check_mazes(mazes: Any) -> tuple[Maze, ...]:
    """Return one maze or several as a tuple."""
    checked = tuple(check_type(maze, Maze) for maze in (mazes if isinstance(mazes, Iterable) else [mazes]))
    if not checked:
        raise ValueError("mazes is empty. Give at least one, such as [slime.generate(15, seed=1)].")
    return checked


def step_limit(max_steps: int | None, mazes: tuple[Maze, ...], least: int = 0) -> int:
    """Check `max_steps`, or choose it: the post allows 900 steps for 225 blocks, and asks for more in larger mazes."""
    if max_steps is None:
        return min(max(900, *(4 * maze.walls.size for maze in mazes)), MAX_STEPS // 10)
    return check_count("max_steps", max_steps, least, MAX_STEPS)


def check_ties(ties: str) -> str:
    if ties not in ("shared", "fixed"):
        raise ValueError(f"ties is 'shared' or 'fixed', but got {ties!r:.60}.")
    return ties


def _check_goals(goals: Any, free: Mask) -> tuple[Cell, ...]:
    """Return the exits in reading order, so that the order they were given in changes nothing."""
    cells = list(goals) if isinstance(goals, Iterable) and not isinstance(goals, str) else [goals]
    if goals is None or not cells:
        raise ValueError("The maze has no exit. Mark one or more with G, or pass goals=[(x, y)].")
    if isinstance(cells[0], Real):
        cells = [goals]
    if len(cells) > MAX_EXITS:
        raise ValueError(f"The maze has {len(cells):,} exits, and the limit is {MAX_EXITS:,}. Keep fewer.")
    return tuple(sorted({check_cell("goals", cell, free) for cell in cells}, key=lambda cell: cell[::-1]))
