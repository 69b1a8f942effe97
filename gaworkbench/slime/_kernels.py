"""The compiled simulator. Its caller, `_simulate.simulate`, checks the input."""

import numpy as np
from numpy.typing import NDArray

from gaworkbench._engine import kernel

FLOOR, WALL, MUD = 0, 1, 2
NO_RULE = -1

# What becomes of a slime's rules during a walk.
FORGET = 0  # The rules it invents last for that walk only.
KEEP = 1  # They stay in its table.
ADAPT = 2  # They stay, and use and disuse rewrite their slots.

# The columns of a course, which is one maze with a start, some exits and a drying time.
ORIGIN, WIDTH, START, FIRST_EXIT, END_EXIT, DRYING_TIME = range(6)
# The columns of an outcome.
SOLVED, STEPS, BUMPS, MUDDY, EXPLORED = range(5)

AT_EXIT = 4  # The middle of the nine bearings.

Ints = NDArray[np.int64]


@kernel
def walk_all(
    tables: NDArray[np.int8],
    rows: NDArray[np.int16],
    blocks: NDArray[np.uint8],
    exits: Ints,
    courses: Ints,
    cells: int,
    max_steps: int,
    memory: int,
    seed: int,
    trace: Ints,
) -> Ints:
    """Walk every slime through every course, and return the outcomes as [slime, course, column].

    `blocks` holds the mazes end to end, each with a wall around it and none larger than `cells`. If `trace` has
    rows, each step leaves there the rule it used and the cell it ended on.
    """
    slots, dice = tables.shape[2], np.uint64(seed)
    outcomes = np.zeros((len(tables), len(courses), 5), np.int64)
    invented = np.empty(tables.shape[1], np.int64)
    # Drying needs no sweep over the maze: a cell's wetness is how long it has left until it is dry.
    # The clock runs on from walk to walk, so the maze needs no wiping either.
    dry_at = np.zeros(cells, np.int64)
    clock = 0
    # A cell's walls and bearing are the same for every slime, so the first to get there works them out.
    walls_at, bearing_at = np.empty(cells, np.uint8), np.empty(cells, np.uint8)
    for course in range(len(courses)):
        maze = blocks[courses[course, ORIGIN] :]
        width, drying_time = courses[course, WIDTH], courses[course, DRYING_TIME]
        ways_out = exits[courses[course, FIRST_EXIT] : courses[course, END_EXIT]]
        strides = np.array([1, -1, width, -width])
        course_began = clock
        for slime in range(len(tables)):
            cell, began = courses[course, START], clock
            steps = bumps = muddy = explored = inventions = 0
            while True:
                if dry_at[cell] <= course_began:
                    walls_at[cell], bearing_at[cell] = _walls(maze, cell, width), _bearing(ways_out, cell, width)
                walls, bearing = walls_at[cell], bearing_at[cell]
                if bearing == AT_EXIT or steps == max_steps:
                    break
                clock += 1
                dry_at[cell] = clock + drying_time

                east, west = max(dry_at[cell + 1], clock), max(dry_at[cell - 1], clock)
                south, north = max(dry_at[cell + width], clock), max(dry_at[cell - width], clock)
                rule = rows[walls, bearing, _ranks(east, west, south, north)]
                if tables[slime, rule, 0] == NO_RULE:
                    for slot in range(slots):
                        dice, tables[slime, rule, slot] = _roll(dice, 4)
                    invented[inventions] = rule
                    inventions += 1
                dice, slot = _roll(dice, slots)
                move = tables[slime, rule, slot]

                if walls >> move & 1:
                    bumps += 1
                    if memory == ADAPT:
                        dice, tables[slime, rule, slot] = _roll(dice, 4)
                else:
                    cell += strides[move]
                    is_new = dry_at[cell] <= began
                    explored += is_new
                    muddy += maze[cell] == MUD
                    if memory == ADAPT and is_new:
                        dice, slot = _roll(dice, slots)
                        tables[slime, rule, slot] = move
                if len(trace):
                    trace[steps, 0], trace[steps, 1] = rule, cell
                steps += 1

            clock += drying_time
            if memory == FORGET:
                for k in range(inventions):
                    for slot in range(slots):
                        tables[slime, invented[k], slot] = NO_RULE
            outcome = outcomes[slime, course]
            outcome[SOLVED], outcome[STEPS], outcome[BUMPS] = bearing == AT_EXIT, steps, bumps
            outcome[MUDDY], outcome[EXPLORED] = muddy, explored
    return outcomes


@kernel
def _walls(maze: NDArray[np.uint8], cell: int, width: int) -> int:
    """The blocked sides as four bits, east lowest."""
    east, west, south, north = maze[cell + 1], maze[cell - 1], maze[cell + width], maze[cell - width]
    return int((east == WALL) + (west == WALL) * 2 + (south == WALL) * 4 + (north == WALL) * 8)


@kernel
def _bearing(exits: Ints, cell: int, width: int) -> int:
    """Where the nearest exit lies, from 0 (north-west) to 8 (south-east)."""
    nearest, bearing = 1 << 62, AT_EXIT
    for k in range(len(exits)):
        dx, dy = exits[k, 0] - cell % width, exits[k, 1] - cell // width
        if dx * dx + dy * dy < nearest:
            nearest, bearing = dx * dx + dy * dy, AT_EXIT + np.sign(dx) + 3 * np.sign(dy)
    return bearing


@kernel
def _ranks(east: int, west: int, south: int, north: int) -> int:
    """How many neighbours are wetter than each, as four digits in base 4, east lowest."""
    return (
        ((west > east) + (south > east) + (north > east))
        + ((east > west) + (south > west) + (north > west)) * 4
        + ((east > south) + (west > south) + (north > south)) * 16
        + ((east > north) + (west > north) + (south > north)) * 64
    )


@kernel
def _roll(dice: np.uint64, sides: int) -> tuple[np.uint64, int]:
    """The next state of Knuth's 64-bit congruential generator, and a number below `sides` from its upper half.

    Unlike a call to numba's own generator, this stays in a register.
    """
    dice = dice * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return dice, int(np.int64(dice >> np.uint64(32)) * sides >> 32)


@kernel
def share_slots(weights: NDArray[np.float64], kind_of_move: Ints, slots: int) -> NDArray[np.int8]:
    """Write out whole tables: the four moves of each rule share its slots in proportion to their kinds' weights."""
    tables = np.empty((len(weights), len(kind_of_move), slots), np.int8)
    for slime in range(len(weights)):
        for rule in range(len(kind_of_move)):
            east = weights[slime, kind_of_move[rule, 0]]  # Running totals.
            west = east + weights[slime, kind_of_move[rule, 1]]
            south = west + weights[slime, kind_of_move[rule, 2]]
            share = (south + weights[slime, kind_of_move[rule, 3]]) / slots
            for slot in range(slots):
                middle = (slot + 0.5) * share
                tables[slime, rule, slot] = (middle > east) + (middle > west) + (middle > south)
    return tables
