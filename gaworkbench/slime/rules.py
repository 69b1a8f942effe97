"""The slime: a table from situations to moves."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.masks import Value
from gaworkbench._checks import check_count, check_number, check_seed
from gaworkbench._files import FilePath, check_file, read_text, save
from gaworkbench.slime.problem import (
    BUMPS,
    CLOCKWISE,
    DIRECTIONS,
    FORGET,
    NO_RULE,
    NO_TRACE,
    SLOTS,
    SOLVED,
    STEPS,
    Ints,
    Maze,
    Situation,
    Walk,
    check_maze,
    check_mazes,
    check_steps,
    check_tables,
    check_ties,
    costs_of,
    senses,
    simulate,
    step_limit,
)

# A slime as versioned JSON. Rules name their situations, so a file does not depend on the table's order.

KIND = "gaworkbench slime"
FORMAT = 1
MAX_SLOTS = 1000


def to_json(rules: dict[Situation, str], slots: int, drying_time: int, ties: str, cost: float | None) -> str:
    head = {"kind": KIND, "format": FORMAT, "drying_time": drying_time, "ties": ties, "cost": cost, "slots": slots}
    lines = ",\n".join(json.dumps({**situation._asdict(), "moves": moves}) for situation, moves in rules.items())
    return f'{json.dumps(head).removesuffix("}")}, "rules": [\n{lines}\n]}}\n'


def from_json(text: str) -> tuple[NDArray[np.int8], Any, str, Any]:
    """Return the table, drying time, ties and cost, of which `Slime` checks the two numbers."""
    try:
        saved = json.loads(text, object_pairs_hook=_without_repeats, parse_int=_number, parse_float=_number)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"It is damaged, or not JSON: {error}.") from None
    if not isinstance(saved, dict) or saved.get("kind") != KIND:
        raise ValueError(f'It does not say "kind": "{KIND}". Give a file that Slime.save wrote.')
    if check_count("format", saved.get("format")) > FORMAT:
        raise ValueError(f"It has format {saved['format']}, and this version reads {FORMAT}. Upgrade gaworkbench.")
    _check_keys("The file", saved, {"kind", "format", "drying_time", "ties", "cost", "slots", "rules"})
    ties, slots = check_ties(saved["ties"]), check_count("slots", saved["slots"])
    if slots > MAX_SLOTS:
        raise ValueError(f"Its rules have {slots:,} slots, and the limit is {MAX_SLOTS:,}.")
    if not isinstance(saved["rules"], list):
        raise ValueError('"rules" is not a list.')

    rows = {repr([walls, list(ranks), exit]): row for row, (walls, ranks, exit) in enumerate(senses(ties).situations)}
    table = np.full((len(rows), slots), NO_RULE, np.int8)
    for number, rule in enumerate(saved["rules"], start=1):
        _check_keys(f"Rule {number}", rule, {*Situation._fields, "moves"})
        row, moves = rows.get(repr([rule[sense] for sense in Situation._fields])), rule["moves"]
        if row is None:
            raise ValueError(f"Rule {number} is for a situation that cannot arise: {rule!r:.100}.")
        if table[row, 0] != NO_RULE:
            raise ValueError(f"Rule {number} is for the same situation as an earlier rule. Keep one.")
        if not isinstance(moves, str) or len(moves) != slots or moves.strip(DIRECTIONS):
            raise ValueError(f"Rule {number} has the moves {moves!r:.40}, but needs {slots} letters of {DIRECTIONS!r}.")
        table[row] = [DIRECTIONS.index(move) for move in moves]
    return table, saved["drying_time"], ties, saved["cost"]


def _number(text: str) -> float:
    """JSON has one kind of number, so another program may write 100 as 100.0."""
    return int(number) if (number := float(text)).is_integer() else number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        raise ValueError(f"It repeats a key among {[key for key, _ in pairs]!r:.100}.")
    return entries


def _check_keys(what: str, found: object, expected: set[str]) -> None:
    keys = set(found) if isinstance(found, dict) else set()
    if keys != expected:
        fault = f"lacks {sorted(expected - keys)}" if expected - keys else f"has the unknown {sorted(keys - expected)}"
        raise ValueError(f"{what} {fault:.100}.")


if TYPE_CHECKING:
    import pandas as pd

MAX_WALKS = 10_000_000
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
        table = np.asarray(self.table)
        if table.dtype.kind not in "iu":
            raise ValueError("table is an array of whole numbers. To write rules yourself, use Slime.from_rule.")
        table = check_tables(table[np.newaxis], check_ties(self.ties), "table=")[0].copy()
        drying_time = check_steps("drying_time", self.drying_time, least=0)
        cost = None if self.cost is None else check_number("cost", self.cost)
        self.__setstate__({"table": table, "drying_time": drying_time, "cost": cost})

    @classmethod
    def from_rule(
        cls, rule: Callable[[Situation], str | None], *, drying_time: int = 100, ties: str = "shared"
    ) -> Slime:
        """Write a slime yourself. `rule(situation)` gives equally likely moves, such as "EES", or None for no rule."""
        situations = senses(check_ties(ties)).situations
        rules = {row: moves for row, situation in enumerate(situations) if (moves := rule(situation)) is not None}
        for row, moves in rules.items():
            if not isinstance(moves, str) or not moves or moves.strip(DIRECTIONS):
                raise ValueError(f"Moves are letters of {DIRECTIONS!r}, but {situations[row]} has {moves!r:.40}.")
        slots = math.lcm(*map(len, rules.values())) if rules else SLOTS
        if slots > MAX_SLOTS:
            raise ValueError(f"These rules need {slots:,} slots, and the limit is {MAX_SLOTS:,}. Give all one length.")
        table = np.full((len(situations), slots), NO_RULE, np.int8)
        for row, moves in rules.items():
            table[row] = [DIRECTIONS.index(move) for move in moves] * (slots // len(moves))
        return cls(table, drying_time, ties)

    @property
    def rules(self) -> dict[Situation, str]:
        """The slots of each situation that it has a rule for, such as "EEESEEENEE"."""
        rows = zip(senses(self.ties).situations, self.table.tolist(), strict=True)
        return {situation: "".join(DIRECTIONS[move] for move in row) for situation, row in rows if row[0] != NO_RULE}

    def walk(
        self, maze: Maze, *, max_steps: int | None = None, delay_weight: float = 1.5, seed: int | None = None
    ) -> Walk:
        """Walk until an exit or `max_steps`: by default four steps for each block of the maze, and at least 900.

        Where it has no rule it invents one from the seed, and forgets it after the walk.
        """
        delay_weight = check_number("delay_weight", delay_weight, above=0)
        trace = np.empty((step_limit(max_steps, (check_maze(maze),)), 2), np.int64)
        rows, places = trace[: self._simulate((maze,), 1, len(trace), seed, trace)[0, STEPS]].T
        y, x = np.divmod(places, maze.width + 2)
        situations = tuple(map(senses(self.ties).situations.__getitem__, rows.tolist()))
        return Walk(maze, np.vstack((maze.start, np.c_[x, y] - 1)), delay_weight, self.drying_time, situations)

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
        if len(mazes) * repeats > MAX_WALKS:
            raise ValueError(f"That is {len(mazes) * repeats:,} walks, and the limit is {MAX_WALKS:,}. Lower repeats.")
        delay_weight = check_number("delay_weight", delay_weight, above=0)
        outcomes = self._simulate(mazes, repeats, step_limit(max_steps, mazes), seed, NO_TRACE)
        counts = {"solved": outcomes[:, SOLVED] == 1, "steps": outcomes[:, STEPS], "bumps": outcomes[:, BUMPS]}
        order = np.arange(len(mazes)).repeat(repeats)
        return pd.DataFrame({"maze": order, **counts, "cost": costs_of(outcomes, delay_weight)})

    def save(self, path: FilePath) -> None:
        """Write it as JSON, a rule a line."""
        save(path, to_json(self.rules, self.table.shape[1], self.drying_time, self.ties, self.cost))

    @classmethod
    def load(cls, path: FilePath) -> Slime:
        """Read a saved slime. With the same seed it walks exactly as before."""
        if (path := check_file(path)).stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"{path.name} is over the limit of 16 MiB. Give a file that Slime.save wrote.")
        text = read_text(path)
        try:
            return cls(*from_json(text))
        except ValueError as error:
            raise ValueError(f"{path.name} cannot be loaded as a slime. {error}") from None

    def __repr__(self) -> str:
        cost = "" if self.cost is None else f", cost={self.cost:.6g}"
        return f"Slime({(self.table[:, 0] != NO_RULE).sum():,} rules, drying_time={self.drying_time}{cost})"

    def _simulate(self, mazes: tuple[Maze, ...], repeats: int, limit: int, seed: int | None, trace: Ints) -> Ints:
        courses = [(maze, maze.start, maze.goals, self.drying_time, limit) for maze in mazes]
        rng = np.random.default_rng(check_seed(seed))
        tables = self.table[np.newaxis].copy()  # For a read-only array, numba would compile a second time.
        return simulate(tables, self.ties, courses, FORGET, rng, repeats, trace).reshape(len(mazes) * repeats, -1)


# Slimes that nobody bred. They have the same senses as the rest, and never bump.


def baselines(drying_time: int = 100) -> dict[str, Slime]:
    """Return the "random walk", the "wall follower" and the "driest neighbour", by name.

    Examples
    --------
    >>> from gaworkbench import slime
    >>> baselines()["wall follower"].walk(slime.generate(15, "perfect", seed=1)).solved
    True
    """
    return {
        "random walk": Slime.from_rule(_any_free_side, drying_time=0),
        "wall follower": Slime.from_rule(_left_hand_on_the_wall, drying_time=2),  # It only needs its last cell.
        "driest neighbour": Slime.from_rule(_driest_sides, drying_time=drying_time),
    }


def _any_free_side(situation: Situation) -> str:
    return situation.free


def _left_hand_on_the_wall(situation: Situation) -> str:
    """Take the first free side clockwise from the way it came: left, else straight on, else right, else back."""
    is_first_step = situation.ranks.count(0) > 1  # With no trail yet, it turns its back on a wall.
    behind = (situation.walls or "N")[0] if is_first_step else min(situation.free, key=situation.rank)
    return next(side for side in (2 * CLOCKWISE)[CLOCKWISE.index(behind) + 1 :] if side in situation.free)


def _driest_sides(situation: Situation) -> str:
    driest = max(map(situation.rank, situation.free))
    return "".join(side for side in situation.free if situation.rank(side) == driest)
