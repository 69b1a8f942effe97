"""The slime: a table from situations to moves, which is bred, written by hand or loaded; and its simulator."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._cells.masks import Cell, Value
from gaworkbench._checks import GenomeError, check_count, check_number, check_seed, check_type
from gaworkbench._files import FilePath, check_file, read_text, reading, save, source_name
from gaworkbench._jit import Stream, in_threads, kernel, kernel_seed, new_stream, random_bits, seed_row, subkernel
from gaworkbench._population import Costs
from gaworkbench.slime.problem import (
    BUMP_COST,
    CLOCKWISE,
    DIRECTIONS,
    EXIT_REWARD,
    MAX_STEPS,
    MUD,
    WALL,
    Maze,
    Situation,
    Walk,
    cells_at,
    check_mazes,
    check_ties,
    step_limit,
)

if TYPE_CHECKING:
    import pandas as pd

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

KIND = "gaworkbench slime"
FORMAT = 1
MAX_SLOTS = 1000
MAX_FILE_BYTES = 16 * 2**20  # Ten times the largest slime. JSON can take 30 times its size in memory.


@dataclass(frozen=True, eq=False, repr=False)
class Slime(Value):
    """A table of rules. In each step the slime looks up its situation and draws one of that rule's slots.

    Get one from `gw.evolve`, `Slime.from_rule` or `Slime.load`. Walking does not change it.

    Attributes
    ----------
    table : (situations, slots) array of int
        0 to 3 for E, W, S, N; a row of -1 where it has no rule. `rules` is the readable form.
    drying_time : int
        The wetness it leaves on a cell, which falls by 1 a step. At 0 it is the dry slime.
    ties : "shared" or "fixed"
        Whether equally dry neighbours share a rank, or are ranked in the order E, W, S, N.
    cost : float or None
        Its mean cost on the training mazes, if it was bred.

    Examples
    --------
    >>> from gaworkbench import slime
    >>> southeast = Slime.from_rule(lambda situation: "S" if "E" in situation.walls else "E")
    >>> southeast.walk(slime.Maze([[0, 0], [1, 0]], start=(0, 0), goals=(1, 1))).cells.tolist()
    [[0, 0], [1, 0], [1, 1]]
    """

    table: NDArray[np.int8]
    drying_time: int = 100
    ties: str = "shared"
    cost: float | None = None

    def __post_init__(self) -> None:
        table, rows = np.array(self.table), len(senses(check_ties(self.ties))[0])
        if table.dtype.kind not in "iu" or table.shape[:-1] != (rows,) or not table.size:
            raise ValueError(f"table is a row of whole numbers for each of {rows:,} situations. Try Slime.from_rule.")
        table = check_slots(table, "table=")
        drying_time = check_count("drying_time", self.drying_time, 0, MAX_STEPS)
        cost = None if self.cost is None else check_number("cost", self.cost)
        self.__setstate__({"table": table, "drying_time": drying_time, "cost": cost})

    @classmethod
    def from_rule(
        cls, rule: Callable[[Situation], str | None], *, drying_time: int = 100, ties: str = "shared"
    ) -> Slime:
        """Write a slime yourself. `rule(situation)` gives equally likely moves, such as "EES", or None for no rule."""
        situations = senses(check_ties(ties))[0]
        rules = {row: moves for row, moves in enumerate(map(rule, situations)) if moves is not None}
        for row, moves in rules.items():
            if not isinstance(moves, str) or not moves or moves.strip(DIRECTIONS):
                raise ValueError(f"Moves are letters of {DIRECTIONS!r}, but {situations[row]} has {moves!r:.40}.")
        slots = math.lcm(*map(len, rules.values())) if rules else SLOTS
        if slots > MAX_SLOTS:
            raise ValueError(f"These rules need {slots:,} slots, and the limit is {MAX_SLOTS:,}. Give all one length.")
        table = np.full((len(situations), slots), NO_RULE, np.int8)
        for row, moves in rules.items():
            table[row] = [*map(DIRECTIONS.index, moves)] * (slots // len(moves))
        return cls(table, drying_time, ties)

    @property
    def rules(self) -> dict[Situation, str]:
        """The slots of each situation that it has a rule for, such as "EEESEEENEE"."""
        rows = zip(senses(self.ties)[0], self.table.tolist(), strict=True)
        return {situation: "".join(DIRECTIONS[move] for move in row) for situation, row in rows if row[0] != NO_RULE}

    def walk(
        self, maze: Maze, *, max_steps: int | None = None, delay_weight: float = 1.5, seed: int | None = None
    ) -> Walk:
        """Walk until an exit or `max_steps`: by default four steps for each block of the maze, and at least 900.

        Where it has no rule it invents one from the seed, and forgets it after the walk.
        """
        mazes, delay_weight = (check_type(maze, Maze),), check_number("delay_weight", delay_weight, above=0)
        trace = np.empty((step_limit(max_steps, mazes), 2), np.int64)
        rows, places = trace[: self._simulate(mazes, 1, len(trace), seed, trace)[0, STEPS]].T
        situations = tuple(map(senses(self.ties)[0].__getitem__, rows.tolist()))
        return Walk(maze, np.vstack([maze.start, cells_at(maze, places)]), delay_weight, self.drying_time, situations)

    def walks(
        self,
        mazes: Maze | Iterable[Maze],
        *,
        repeats: int = 1,
        max_steps: int | None = None,
        delay_weight: float = 1.5,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Walk each maze `repeats` times, and return a row a walk: maze (its index), solved, steps, bumps, cost.

        By default `max_steps` is that of `walk` for the largest maze.
        """
        import pandas as pd

        mazes, repeats = check_mazes(mazes), check_count("repeats", repeats)
        check_count("the number of walks, mazes times repeats,", len(mazes) * repeats, most=MAX_STEPS)
        delay_weight = check_number("delay_weight", delay_weight, above=0)
        outcomes = self._simulate(mazes, repeats, step_limit(max_steps, mazes), seed, NO_TRACE)
        solved, steps, bumps, *_ = outcomes.T
        order, costs = np.arange(len(mazes)).repeat(repeats), costs_of(outcomes, delay_weight)
        return pd.DataFrame({"maze": order, "solved": solved == 1, "steps": steps, "bumps": bumps, "cost": costs})

    def save(self, path: FilePath) -> None:
        """Write it as JSON, a rule a line. Rules name their situations, so a file does not depend on their order."""
        head = {"kind": KIND, "format": FORMAT, "drying_time": self.drying_time, "ties": self.ties, "cost": self.cost}
        text = json.dumps(head | {"slots": self.table.shape[1], "rules": []})
        lines = ",\n".join(
            json.dumps({**situation._asdict(), "moves": moves}) for situation, moves in self.rules.items()
        )
        save(path, text.replace("[]", f"[\n{lines}\n]") + "\n")

    @classmethod
    def load(cls, path: FilePath) -> Slime:
        """Read a saved slime. With the same seed it walks exactly as the one that was saved."""
        text = read_text(check_file(path, MAX_FILE_BYTES))
        with reading(source_name(path), "a slime's JSON"):
            return _from_json(json.loads(text, parse_int=_number, parse_float=_number))

    def __repr__(self) -> str:
        cost = "" if self.cost is None else f", cost={self.cost:.6g}"
        return f"Slime({len(self.rules):,} rules, drying_time={self.drying_time}{cost})"

    def _simulate(self, mazes: tuple[Maze, ...], repeats: int, limit: int, seed: int | None, trace: Ints) -> Ints:
        courses = [(maze, maze.start, maze.goals, self.drying_time, limit) for maze in mazes]
        rng = np.random.default_rng(check_seed(seed))
        tables = self.table[np.newaxis].copy()  # For a read-only array, numba would compile a second time.
        return simulate(tables, self.ties, courses, rng, FORGET, repeats, trace).reshape(-1, 5)


def _from_json(saved: Any) -> Slime:
    if not isinstance(saved, dict) or saved.get("kind") != KIND:
        raise ValueError(f'It does not say "kind": "{KIND}". Give a file that Slime.save wrote.')
    if check_count("format", saved.get("format")) > FORMAT:
        raise ValueError(f"It has format {saved['format']}, and this version reads {FORMAT}. Upgrade gaworkbench.")
    _check_keys("The file", saved, {"kind", "format", "drying_time", "ties", "cost", "slots", "rules"})
    if not isinstance(saved["rules"], list):
        raise ValueError('"rules" is not a list.')
    # As text, since a damaged rule may hold what cannot be a key.
    unseen = {json.dumps(situation): situation for situation in senses(check_ties(saved["ties"]))[0]}
    rules = {}
    for number, rule in enumerate(saved["rules"], start=1):
        _check_keys(f"Rule {number}", rule, {*Situation._fields, "moves"})
        situation = unseen.pop(json.dumps([rule[sense] for sense in Situation._fields]), None)
        if situation is None:
            raise ValueError(f"Rule {number} repeats a situation, or is for one that cannot arise: {rule!r:.100}.")
        if not isinstance(rule["moves"], str) or len(rule["moves"]) != saved["slots"]:
            raise ValueError(f"Rule {number} needs {saved['slots']} letters for its moves, one for each slot.")
        rules[situation] = rule["moves"]
    return replace(Slime.from_rule(rules.get, ties=saved["ties"]), drying_time=saved["drying_time"], cost=saved["cost"])


def _number(text: str) -> float:
    """JSON has one kind of number, so another program may write 100 as 100.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _check_keys(what: str, found: object, expected: set[str]) -> None:
    wrong = expected.symmetric_difference(found if isinstance(found, dict) else ())
    if wrong:
        raise ValueError(f"{what} {'lacks' if min(wrong) in expected else 'has the unknown key'} {min(wrong)!r:.40}.")


def baselines(drying_time: int = 100) -> dict[str, Slime]:
    """Return the "random walk", the "wall follower" and the "driest neighbour", by name.

    Nobody bred them. They have the same senses as the rest, and never bump.

    Examples
    --------
    >>> from gaworkbench import slime
    >>> baselines()["wall follower"].walk(slime.generate(15, "perfect", seed=1)).solved
    True
    """
    return {
        "random walk": Slime.from_rule(lambda situation: situation.free, drying_time=0),
        "wall follower": Slime.from_rule(_left_hand_on_the_wall, drying_time=2),  # It only needs its last cell.
        "driest neighbour": Slime.from_rule(_driest_sides, drying_time=drying_time),
    }


def _left_hand_on_the_wall(situation: Situation) -> str:
    """Take the first free side clockwise from the way it came: left, else straight on, else right, else back."""
    is_first_step = situation.ranks.count(0) > 1  # With no trail yet, it turns its back on a wall.
    behind = (situation.walls or "N")[0] if is_first_step else min(situation.free, key=situation.rank)
    return next(side for side in (2 * CLOCKWISE)[CLOCKWISE.index(behind) + 1 :] if side in situation.free)


def _driest_sides(situation: Situation) -> str:
    driest = max(map(situation.rank, situation.free))
    return "".join(side for side in situation.free if situation.rank(side) == driest)


# The simulator. To it a slime is a table with a row of slots for each situation that it can tell apart.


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
