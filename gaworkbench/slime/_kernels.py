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
    np.random.seed(seed)
    slots = tables.shape[2]
    outcomes = np.zeros((len(tables), len(courses), 5), np.int64)
    invented = np.empty(tables.shape[1], np.int64)
    # Drying needs no sweep over the maze: a cell's wetness is how long it has left until it is dry.
    # The clock runs on from walk to walk, so the maze needs no wiping either.
    dry_at = np.zeros(cells, np.int64)
    clock = 0
    for slime in range(len(tables)):
        for course in range(len(courses)):
            origin, width, cell = courses[course, ORIGIN], courses[course, WIDTH], courses[course, START]
            first_exit, end_exit = courses[course, FIRST_EXIT], courses[course, END_EXIT]
            drying_time = courses[course, DRYING_TIME]
            x, y = cell % width, cell // width
            began = clock
            steps = bumps = muddy = explored = inventions = 0
            while True:
                nearest, to_x, to_y = 1 << 62, 0, 0
                for k in range(first_exit, end_exit):
                    dx, dy = exits[k, 0] - x, exits[k, 1] - y
                    if dx * dx + dy * dy < nearest:
                        nearest, to_x, to_y = dx * dx + dy * dy, dx, dy
                if nearest == 0 or steps == max_steps:
                    break
                clock += 1
                dry_at[cell] = clock + drying_time

                east, west = max(dry_at[cell + 1], clock), max(dry_at[cell - 1], clock)
                south, north = max(dry_at[cell + width], clock), max(dry_at[cell - width], clock)
                ranks = (
                    ((west > east) + (south > east) + (north > east))
                    + ((east > west) + (south > west) + (north > west)) * 4
                    + ((east > south) + (west > south) + (north > south)) * 16
                    + ((east > north) + (west > north) + (south > north)) * 64
                )
                here = origin + cell
                walls = (
                    (blocks[here + 1] == WALL)
                    + (blocks[here - 1] == WALL) * 2
                    + (blocks[here + width] == WALL) * 4
                    + (blocks[here - width] == WALL) * 8
                )
                rule = rows[walls, ranks, 4 + (to_x > 0) - (to_x < 0) + 3 * ((to_y > 0) - (to_y < 0))]

                if tables[slime, rule, 0] == NO_RULE:
                    for slot in range(slots):
                        tables[slime, rule, slot] = int(np.random.random() * 4)
                    invented[inventions] = rule
                    inventions += 1
                slot = int(np.random.random() * slots)
                move = tables[slime, rule, slot]

                dx, dy = (move == 0) - (move == 1), (move == 2) - (move == 3)
                if blocks[here + dx + dy * width] == WALL:
                    bumps += 1
                    if memory == ADAPT:
                        tables[slime, rule, slot] = int(np.random.random() * 4)
                else:
                    x, y, cell = x + dx, y + dy, cell + dx + dy * width
                    is_new = dry_at[cell] <= began
                    explored += is_new
                    muddy += blocks[origin + cell] == MUD
                    if memory == ADAPT and is_new:
                        tables[slime, rule, int(np.random.random() * slots)] = move
                if len(trace):
                    trace[steps, 0], trace[steps, 1] = rule, cell
                steps += 1

            clock += drying_time
            if memory == FORGET:
                for k in range(inventions):
                    for slot in range(slots):
                        tables[slime, invented[k], slot] = NO_RULE
            outcome = outcomes[slime, course]
            outcome[SOLVED], outcome[STEPS], outcome[BUMPS] = nearest == 0, steps, bumps
            outcome[MUDDY], outcome[EXPLORED] = muddy, explored
    return outcomes


@kernel
def share_slots(weights: NDArray[np.float64], gene_of_move: Ints, slots: int) -> NDArray[np.int8]:
    """Write out whole tables: the four moves of each rule share its slots in proportion to their genes' weights."""
    tables = np.empty((len(weights), len(gene_of_move), slots), np.int8)
    for slime in range(len(weights)):
        for rule in range(len(gene_of_move)):
            east = weights[slime, gene_of_move[rule, 0]]  # Running totals.
            west = east + weights[slime, gene_of_move[rule, 1]]
            south = west + weights[slime, gene_of_move[rule, 2]]
            share = (south + weights[slime, gene_of_move[rule, 3]]) / slots
            for slot in range(slots):
                middle = (slot + 0.5) * share
                tables[slime, rule, slot] = (middle > east) + (middle > west) + (middle > south)
    return tables
