"""The compiled simulator. A slime is a table with a row of slots for each situation that it can tell apart."""

from functools import cache, partial
from itertools import product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._cells.masks import Cell
from gaworkbench._checks import GenomeError
from gaworkbench._jit import Stream, in_threads, kernel, kernel_seed, new_stream, random_bits, seed_row, subkernel
from gaworkbench._population import Costs
from gaworkbench.slime.problem import BUMP_COST, DIRECTIONS, EXIT_REWARD, MUD, WALL, Maze, Situation

Ints = NDArray[np.int64]
Tables = NDArray[np.int8]  # Indexed [slime, situation, slot].
Course = tuple[Maze, Cell, tuple[Cell, ...], int, int]  # A maze, a start, the exits, the drying time and a step limit.

SLOTS = 10  # In a rule of the post's.
NO_RULE = -1  # In every slot of a situation that has no rule.
BEARINGS = "NW", "N", "NE", "W", "", "E", "SW", "S", "SE"  # Where the exit lies, in reading order.
AT_EXIT = 4  # The middle of the nine bearings.
# What a walk does to a slime's table: nothing, or any sum of the others.
FORGET, KEEP, REDRAW_BUMPS, SPREAD_FINDS, SPREAD_MOVES = 0, 1, 2, 4, 8
SOLVED, STEPS, BUMPS, MUDDY, EXPLORED = range(5)  # The columns of a walk's outcome.
BATCH_STEPS = 20_000_000  # At most 0.4 s. Ctrl-C waits for the end of a batch.
HEAVY_STEPS = 5000  # With fewer in a kernel call, threads only queue for the interpreter.
NO_TRACE = np.empty((0, 2), np.int64)


@cache
def senses(ties: str) -> tuple[tuple[Situation, ...], NDArray[np.int16]]:
    """Every situation that can arise, and the row of each by [walls as 4 bits, bearing, shared ranks in base 4].

    Equally dry neighbours have a "shared" rank, or ranks in the "fixed" order E, W, S, N.
    """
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
    return tuple(numbers), rows


def check_slots(tables: NDArray[np.integer], giver: str = "An operator") -> Tables:
    """Refuse rules that the simulator, which checks no bounds, could not follow."""
    if not NO_RULE <= tables.min() <= tables.max() <= 3:
        raise GenomeError(f"{giver} gave a slot out of range: a slot holds 0 to 3 for E, W, S, N, or -1 for none.")
    changes = np.flatnonzero(np.diff(tables.ravel() == NO_RULE)) + 1  # Far quicker than any() along a short axis.
    if (changes % tables.shape[-1]).any():
        raise GenomeError(f"{giver} gave a rule empty slots (-1) beside filled ones. Fill all of its slots, or none.")
    return np.asarray(tables, np.int8, order="C")


def simulate(
    tables: Tables,
    ties: str,
    courses: list[Course],
    rng: Generator,
    learning: int = FORGET,
    repeats: int = 1,
    trace: Ints = NO_TRACE,
) -> Ints:
    """Walk each slime `repeats` times through each course, and return the outcomes as [course, walk, column].

    If `trace` has rows, each step leaves there the rule it used and the place it ended on.
    """
    rows, each, limit, seed = senses(ties)[1], len(tables) * repeats, max(1, courses[0][-1]), kernel_seed(rng)
    outcomes = np.zeros((len(courses) * each, 5), np.int64)

    def work(offset: int, first: int, end: int) -> None:
        first, end = offset + first, offset + end
        for number in range(first // each, (end - 1) // each + 1):
            maze, start, exits, drying_time, max_steps = courses[number]
            dry_at, views = np.zeros((2, maze.terrain.size), np.int64)  # Unlike numba's, it costs only where touched.
            course = maze.terrain, np.array(exits), (maze.width + 2, start, drying_time, max_steps)
            walks = max(first, number * each), min(end, (number + 1) * each)
            _walk(tables, rows, *course, learning, seed, *walks, dry_at, views, outcomes, trace)

    # A slime that learns writes into its table, so it may not be in one batch twice.
    batch = max(1, min(BATCH_STEPS // limit, each if learning else len(outcomes)))
    for offset in range(0, len(outcomes), batch):
        in_threads(partial(work, offset), min(batch, len(outcomes) - offset), is_heavy=each * limit >= HEAVY_STEPS)
    return outcomes.reshape(len(courses), each, 5)


def costs_of(outcomes: Ints, delay_weight: float) -> Costs:
    """The negative of the post's fitness, with mud added."""
    solved, steps, bumps, muddy, _ = np.moveaxis(outcomes, -1, 0)
    return np.asarray(steps - bumps + (delay_weight - 1) * muddy + BUMP_COST * bumps - EXIT_REWARD * solved)


@kernel
def _walk(
    tables: Tables,
    rows: NDArray[np.int16],
    terrain: NDArray[np.uint8],
    exits: Ints,
    course: tuple[int, Cell, int, int],
    learning: int,
    seed: int,
    first: int,
    end: int,
    dry_at: Ints,
    views: Ints,
    outcomes: Ints,
    trace: Ints,
) -> None:
    """Take a range of the numbered walks, for which the slimes take turns."""
    width, (x, y), drying_time, max_steps = course
    _, rules, slots = tables.shape
    invented, invented_at = np.empty((rules, slots), np.int8), np.zeros(rules, np.int64)
    stream = new_stream(0)
    clock = 0  # Drying needs no sweep: a cell notes when it will be dry, by a clock that runs on from walk to walk.
    for walk in range(first, end):
        table = tables[walk % len(tables)]
        seed_row(stream, seed, walk)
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

            rule = rows[walls, bearing, _ranks(dry_at, cell, width, clock)]
            if table[rule, 0] == NO_RULE and invented_at[rule] <= began:
                invented_at[rule] = clock
                for slot in range(slots):
                    invented[rule, slot] = _below(stream, 4)
                    if learning != FORGET:
                        table[rule, slot] = invented[rule, slot]
            slot = _below(stream, slots)
            move = invented[rule, slot] if table[rule, slot] == NO_RULE else table[rule, slot]

            if walls >> move & 1:
                bumps += 1
                if learning & REDRAW_BUMPS:
                    table[rule, slot] = _below(stream, 4)
            else:
                cell += (1 - move % 2 * 2) * (1 + move // 2 * (width - 1))  # E, W, S, N; a branch would be slower.
                muddy += terrain[cell] == MUD
                explored += dry_at[cell] <= began
                if learning & SPREAD_MOVES or (learning & SPREAD_FINDS and dry_at[cell] <= began):
                    table[rule, _below(stream, slots)] = move
            if len(trace):
                trace[steps, 0], trace[steps, 1] = rule, cell
            steps += 1
        clock += drying_time
        for column, count in enumerate((int(bearing == AT_EXIT), steps, bumps, muddy, explored)):
            outcomes[walk, column] = count


@subkernel
def _view(terrain: NDArray[np.uint8], exits: Ints, cell: int, width: int) -> int:
    """Four bits for the walls, east lowest, and above them the nearest exit's place in BEARINGS."""
    nearest, bearing = 1 << 62, AT_EXIT
    for k in range(len(exits)):
        dx, dy = exits[k, 0] + 1 - cell % width, exits[k, 1] + 1 - cell // width
        if dx * dx + dy * dy < nearest:
            nearest, bearing = dx * dx + dy * dy, AT_EXIT + (dx > 0) - (dx < 0) + 3 * (dy > 0) - 3 * (dy < 0)
    view = bearing
    for step in -width, width, -1, 1:
        view = 2 * view + (terrain[cell + step] == WALL)
    return view


@subkernel
def _ranks(dry_at: Ints, cell: int, width: int, clock: int) -> int:
    """How many neighbours are wetter than each, as four digits in base 4, east lowest."""
    east, west, south, north = dry_at[cell + 1], dry_at[cell - 1], dry_at[cell + width], dry_at[cell - width]
    digits = 0
    for side in north, south, west, east:
        own = max(side, clock)
        digits = 4 * digits + (east > own) + (west > own) + (south > own) + (north > own)
    return digits


@subkernel
def _below(stream: Stream, count: int) -> int:
    """A whole number from 0 up to, but not including, `count`."""
    return (random_bits(stream) & 0xFFFFFFFF) * count >> 32
