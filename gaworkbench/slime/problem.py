"""The maze: blocks, a start, one or several exits, and mud."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gaworkbench._cells.masks import (
    SLOW,
    WALL,
    Cell,
    Mask,
    Terrain,
    Value,
    check_cell,
    check_delayed,
    check_mask,
    label_regions,
    picture,
    terrain_of,
)
from gaworkbench._checks import GenomeError, NoRouteError, check_count, check_number, check_type
from gaworkbench._jit import in_threads, kernel, subkernel
from gaworkbench._population import Costs, Counted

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
        if not any(within_reach[y, x] for x, y in self.goals):
            exits = f"the exit {self.goals[0]}" if len(self.goals) == 1 else f"any of the {len(self.goals)} exits"
            raise NoRouteError(
                f"No way leads from the start {self.start} to {exits}: only {within_reach.sum():,} of the "
                f"{free.sum():,} free cells can be reached, and a slime does not move diagonally. Open a wall."
            )

    @property
    def width(self) -> int:
        return int(self.walls.shape[1])

    @property
    def height(self) -> int:
        return int(self.walls.shape[0])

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
    def _terrain(self) -> Terrain:
        """The blocks inside a frame of wall, laid flat."""
        return terrain_of(~self.walls, self.delayed).ravel()

    @cached_property
    def _regions(self) -> list[NDArray[np.int32]]:
        """The places in `_terrain` that a slime can reach; and those that it cannot."""
        within_reach = np.pad(self._reachable(), 1)
        return [np.flatnonzero(region).astype(np.int32) for region in (within_reach, ~within_reach)]


def check_maze(maze: object) -> Maze:
    if not isinstance(maze, Maze):
        raise ValueError(f"Expected a slime.Maze, but got {maze!r:.60}. Use slime.generate, slime.read or slime.Maze.")
    return maze


def check_mazes(mazes: Maze | Iterable[Maze]) -> tuple[Maze, ...]:
    """Return one maze or several as a tuple."""
    several = isinstance(mazes, Iterable) and not isinstance(mazes, str)
    checked = tuple(map(check_maze, mazes)) if several else (check_maze(mazes),)  # type: ignore[arg-type]
    if not checked:
        raise ValueError("mazes is empty. Give at least one, such as [slime.generate(15, seed=1)].")
    return checked


def check_steps(name: str, value: object, least: int) -> int:
    if (steps := check_count(name, value, least)) > MAX_STEPS:
        raise ValueError(f"{name} is at most {MAX_STEPS:,}, but got {steps:,}.")
    return steps


def step_limit(max_steps: int | None, mazes: tuple[Maze, ...]) -> int:
    """Check `max_steps`, or choose it: the post allows 900 steps for 225 blocks, and asks for more in larger mazes."""
    if max_steps is None:
        return min(max(900, *(4 * maze.walls.size for maze in mazes)), MAX_STEPS // 10)
    return check_steps("max_steps", max_steps, least=0)


def _check_goals(goals: Any, free: Mask) -> tuple[Cell, ...]:
    """Return the exits in reading order, so that the order they were given in changes nothing."""
    is_several = isinstance(goals, Iterable) and not isinstance(goals, str)
    cells = list(goals) if is_several else [] if goals is None else [goals]
    if not cells:
        raise ValueError("The maze has no exit. Mark one or more with G, or pass goals=[(x, y)].")
    if len(cells) > 1 and isinstance(cells[0], Real):
        cells = [tuple(cells)]
    if len(cells) > MAX_EXITS:
        raise ValueError(f"The maze has {len(cells):,} exits, and the limit is {MAX_EXITS:,}. Keep fewer.")
    return tuple(sorted({check_cell("goals", cell, free) for cell in cells}, key=lambda cell: cell[::-1]))


# What a slime can tell apart. Each situation is one row of its table of rules.

DIRECTIONS = "EWSN"  # The post's order. A move is stored as its place in this string.
CLOCKWISE = "NESW"
SLOTS = 10  # In a rule of the post's.
BEARINGS = ("NW", "N", "NE", "W", "", "E", "SW", "S", "SE")  # Where the exit lies, in reading order.
NO_RULE = -1  # In every slot of a situation that has no rule.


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


class Senses(NamedTuple):
    """Every situation that can arise, and the way from the simulator's readings to its row."""

    situations: tuple[Situation, ...]
    rows: NDArray[np.int16]  # Indexed by [walls as 4 bits, bearing, shared ranks as 4 base-4 digits].


def check_ties(ties: object) -> str:
    if not isinstance(ties, str) or ties not in ("shared", "fixed"):
        raise ValueError(f"ties is 'shared' or 'fixed', but got {ties!r:.60}.")
    return ties


@cache
def senses(ties: str) -> Senses:
    """List the situations. Equally dry neighbours have a "shared" rank, or ranks in the "fixed" order E, W, S, N."""
    numbers: dict[Situation, int] = {}
    rows = np.zeros((16, len(BEARINGS), 256), np.int16)
    for wetness in product(range(-1, 5), repeat=4):  # -1 stands for a wall.
        wet = [level for level in wetness if level > 0]
        if max(wetness) < 0 or sorted(wet) != list(range(1, len(wet) + 1)):
            continue  # A slime wets one cell a step, so only dry cells can tie.
        walls = "".join(side for side, level in zip(DIRECTIONS, wetness, strict=True) if level < 0)
        shared = tuple(sum(other > level for other in wet) for level in wetness)
        fixed = tuple(rank + shared[:side].count(rank) for side, rank in enumerate(shared))
        wall_bits = sum(1 << side for side in range(4) if wetness[side] < 0)
        rank_digits = sum(rank << 2 * side for side, rank in enumerate(shared))
        for bearing, name in enumerate(BEARINGS):
            if name:
                situation = Situation(walls, shared if ties == "shared" else fixed, name)
                rows[wall_bits, bearing, rank_digits] = numbers.setdefault(situation, len(numbers))
    rows.flags.writeable = False
    return Senses(tuple(numbers), rows)


def check_tables(tables: NDArray[np.integer], ties: str, giver: str = "An operator") -> NDArray[np.int8]:
    """Refuse an array of [slime, situation, slot] that the simulator could not follow."""
    situations = len(senses(ties).situations)
    if tables.ndim != 3 or tables.shape[1] != situations or tables.shape[2] == 0:
        raise ValueError(f"A table has a row of slots for each of {situations:,} situations, not {tables.shape[1:]}.")
    if tables.size and not NO_RULE <= tables.min() <= tables.max() <= 3:
        culprit = tables.max() if tables.max() > 3 else tables.min()
        raise GenomeError(f"{giver} gave a slot {culprit}, but a slot holds 0 to 3 for E, W, S, N, or -1 for none.")
    is_empty = (tables == NO_RULE).reshape(-1)
    changes = np.flatnonzero(is_empty[1:] != is_empty[:-1]) + 1  # Far quicker than any() along a short axis.
    if (changes % tables.shape[2]).any():
        raise GenomeError(f"{giver} gave a rule empty slots (-1) beside filled ones. Fill all of its slots, or none.")
    return np.asarray(tables, np.int8, order="C")


# The compiled simulator. It checks no bounds, so its tables go through `check_tables` first.

Ints = NDArray[np.int64]
Tables = NDArray[np.int8]  # Indexed [slime, situation, slot].
Course = tuple[Maze, Cell, tuple[Cell, ...], int, int]  # A maze, a start, the exits, the drying time and a step limit.

# What a walk does to a slime's table: nothing, or any sum of the others.
FORGET, KEEP, REDRAW_BUMPS, SPREAD_FINDS, SPREAD_MOVES = 0, 1, 2, 4, 8
SOLVED, STEPS, BUMPS, MUDDY, EXPLORED = range(5)  # The columns of a walk's outcome.
AT_EXIT = 4  # The middle of the nine bearings.

BUMP_COST = 10
EXIT_REWARD = 1000
BATCH_STEPS = 20_000_000  # At most 0.4 s. Ctrl-C and a lab's Stop wait for the end of a batch.
HEAVY_STEPS = 5000  # With fewer in a kernel call, threads only queue for the interpreter.
NO_TRACE = np.empty((0, 2), np.int64)


def simulate(
    tables: Tables,
    ties: str,
    courses: list[Course],
    memory: int,
    rng: Generator,
    repeats: int = 1,
    trace: Ints = NO_TRACE,
) -> Ints:
    """Walk each slime `repeats` times through each course, and return the outcomes as [course, walk, column].

    If `trace` has rows, each step leaves there the rule it used and the cell it ended on.
    """
    rows, each, limit = senses(ties).rows, len(tables) * repeats, max(1, courses[0][-1])
    outcomes = np.zeros((len(courses) * each, 5), np.int64)
    seeds = (rng.random(len(outcomes)) * 2**32).astype(np.uint64)  # One a walk, whichever thread takes it.

    def work(offset: int, first: int, end: int) -> None:
        first, end = offset + first, offset + end
        for number in range(first // each, (end - 1) // each + 1):
            maze, start, exits, drying_time, max_steps = courses[number]
            dry_at, views = np.zeros((2, maze._terrain.size), np.int64)  # Unlike numba's, it costs only where touched.
            course = maze.width + 2, start, drying_time, max_steps
            walks = max(first, number * each), min(end, (number + 1) * each)
            goals = np.array(exits)
            _walk(tables, rows, maze._terrain, goals, course, memory, seeds, walks, dry_at, views, outcomes, trace)

    # A slime that learns writes into its table, so it may not be in one batch twice.
    batch = max(1, min(BATCH_STEPS // limit, len(outcomes) if memory == FORGET else each))
    for offset in range(0, len(outcomes), batch):
        in_threads(partial(work, offset), min(batch, len(outcomes) - offset), is_heavy=each * limit >= HEAVY_STEPS)
    return outcomes.reshape(len(courses), each, 5)


def costs_of(outcomes: Ints, delay_weight: float) -> Costs:
    """The negative of the post's fitness, with mud added."""
    length = outcomes[..., STEPS] - outcomes[..., BUMPS] + (delay_weight - 1.0) * outcomes[..., MUDDY]
    return np.asarray(length + BUMP_COST * outcomes[..., BUMPS] - EXIT_REWARD * outcomes[..., SOLVED], np.float64)


@kernel
def _walk(
    tables: Tables,
    rows: NDArray[np.int16],
    terrain: Terrain,
    exits: Ints,
    course: tuple[int, Cell, int, int],
    memory: int,
    seeds: NDArray[np.uint64],
    walks: tuple[int, int],
    dry_at: Ints,
    views: Ints,
    outcomes: Ints,
    trace: Ints,
) -> None:
    """Take a range of the numbered walks, for which the slimes take turns."""
    width, (x, y), drying_time, max_steps = course
    _, rules, slots = tables.shape
    invented, invented_in = np.empty((rules, slots), np.int8), np.full(rules, -1)
    clock = 0  # Drying needs no sweep: a cell notes when it will be dry, by a clock that runs on from walk to walk.
    for walk in range(walks[0], walks[1]):
        slime, dice = walk % len(tables), seeds[walk]
        cell, began = (y + 1) * width + x + 1, clock
        steps = bumps = muddy = explored = 0
        while True:
            if dry_at[cell] == 0:  # What a cell looks like is the same for every slime.
                views[cell] = _view(terrain, exits, cell, width)
            walls, bearing = views[cell] & 15, views[cell] >> 4
            if bearing == AT_EXIT or steps == max_steps:
                break
            clock += 1
            dry_at[cell] = clock + drying_time

            east, west = max(dry_at[cell + 1], clock), max(dry_at[cell - 1], clock)
            south, north = max(dry_at[cell + width], clock), max(dry_at[cell - width], clock)
            rule = rows[walls, bearing, _ranks(east, west, south, north)]
            if tables[slime, rule, 0] == NO_RULE and invented_in[rule] != walk:
                invented_in[rule] = walk
                for slot in range(slots):
                    dice, invented[rule, slot] = _roll(dice, 4)
                    if memory != FORGET:
                        tables[slime, rule, slot] = invented[rule, slot]
            dice, slot = _roll(dice, slots)
            move = invented[rule, slot] if tables[slime, rule, slot] == NO_RULE else tables[slime, rule, slot]

            if walls >> move & 1:
                bumps += 1
                if memory & REDRAW_BUMPS:
                    dice, tables[slime, rule, slot] = _roll(dice, 4)
            else:
                cell += (1 - move % 2 * 2) * (1 + move // 2 * (width - 1))  # E, W, S, N; a branch would be slower.
                muddy += terrain[cell] == SLOW
                explored += dry_at[cell] <= began
                if memory & SPREAD_MOVES or (memory & SPREAD_FINDS and dry_at[cell] <= began):
                    dice, slot = _roll(dice, slots)
                    tables[slime, rule, slot] = move
            if len(trace):
                trace[steps, 0], trace[steps, 1] = rule, cell
            steps += 1
        clock += drying_time
        outcomes[walk, SOLVED], outcomes[walk, STEPS], outcomes[walk, BUMPS] = bearing == AT_EXIT, steps, bumps
        outcomes[walk, MUDDY], outcomes[walk, EXPLORED] = muddy, explored


@subkernel
def _view(terrain: Terrain, exits: Ints, cell: int, width: int) -> int:
    """Four bits for the walls, east lowest, and above them the nearest exit's place in BEARINGS."""
    nearest, bearing = 1 << 62, AT_EXIT
    for k in range(len(exits)):
        dx, dy = exits[k, 0] + 1 - cell % width, exits[k, 1] + 1 - cell // width
        if dx * dx + dy * dy < nearest:
            nearest, bearing = dx * dx + dy * dy, AT_EXIT + (dx > 0) - (dx < 0) + 3 * (dy > 0) - 3 * (dy < 0)
    east, west, south, north = terrain[cell + 1], terrain[cell - 1], terrain[cell + width], terrain[cell - width]
    return int((east == WALL) + (west == WALL) * 2 + (south == WALL) * 4 + (north == WALL) * 8 + bearing * 16)


@subkernel
def _ranks(east: int, west: int, south: int, north: int) -> int:
    """How many neighbours are wetter than each, as four digits in base 4, east lowest."""
    return (
        ((west > east) + (south > east) + (north > east))
        + ((east > west) + (south > west) + (north > west)) * 4
        + ((east > south) + (west > south) + (north > south)) * 16
        + ((east > north) + (west > north) + (south > north)) * 64
    )


@subkernel
def _roll(dice: np.uint64, sides: int) -> tuple[np.uint64, int]:
    """The next state of Knuth's congruential generator, and a number below `sides`.

    These are not the engine's dice, because a saved slime and a seed must give the same walk in every version.
    """
    dice = dice * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return dice, int(np.int64(dice >> np.uint64(32)) * sides >> 32)


# One walk through a maze.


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


# The question put to evolution: which rules get a slime through these mazes?

JUDGED_WALKS = (50, 200)  # The fewest and the most fresh walks that each finalist gets.


@dataclass(frozen=True, repr=False, init=False)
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

    mazes: tuple[Maze, ...]
    delay_weight: float
    drying_time: int
    max_steps: int | None
    ties: str

    def __init__(
        self,
        mazes: Maze | Iterable[Maze],
        *,
        delay_weight: float = 1.5,
        drying_time: int = 100,
        max_steps: int | None = None,
        ties: str = "shared",
    ) -> None:
        vars(self).update(
            mazes=check_mazes(mazes),
            delay_weight=check_number("delay_weight", delay_weight, above=0),
            drying_time=check_steps("drying_time", drying_time, least=0),
            max_steps=None if max_steps is None else check_steps("max_steps", max_steps, least=1),
            ties=check_ties(ties),
        )
        vars(self).update(_step_limit=step_limit(max_steps, self.mazes))

    def __repr__(self) -> str:
        mazes = repr(self.mazes[0]) if len(self.mazes) == 1 else f"{len(self.mazes):,} mazes"
        return f"MazeProblem({mazes}, delay_weight={self.delay_weight:g}, drying_time={self.drying_time})"


def table_bytes(problem: MazeProblem) -> int:
    """The slots in a bred slime's table."""
    return len(senses(check_type(problem, MazeProblem).ties).situations) * SLOTS


def draw_mazes(problem: MazeProblem, count: int, rng: Generator) -> list[Maze]:
    """`count` of the problem's mazes. None comes twice before all have come once."""
    chosen = rng.choice(len(problem.mazes), min(count, len(problem.mazes)), replace=False)
    return [problem.mazes[index] for index in np.resize(chosen, count)]


def walk_mazes(problem: MazeProblem, tables: Tables, count: int, memory: int, rng: Generator) -> Ints:
    """Walk each slime through one draw of `count` mazes."""
    limit = vars(problem)["_step_limit"]
    courses = [(maze, maze.start, maze.goals, problem.drying_time, limit) for maze in draw_mazes(problem, count, rng)]
    return simulate(tables, problem.ties, courses, memory, rng)


def with_counts(costs: Costs, outcomes: Ints, **others: int) -> Counted:
    """Each slime's mean cost, and a generation's totals for the history."""
    solved, steps, bumps = (int(outcomes[..., column].sum()) for column in (SOLVED, STEPS, BUMPS))
    return Counted(costs.mean(axis=0), walks=costs.size, successes=solved, moves=steps - bumps, bumps=bumps, **others)


def judge_tables(problem: MazeProblem, tables: Tables, rng: Generator) -> Counted:
    """Score on fresh walks that change no rule: every maze equally often, or a sample of a long list."""
    fewest, most = JUDGED_WALKS
    count = min(most, len(problem.mazes) * math.ceil(fewest / len(problem.mazes)))
    costs = costs_of(walk_mazes(problem, tables, count, FORGET, rng), problem.delay_weight)
    return Counted(costs.mean(axis=0), judged_walks=costs.size)
