"""The slime: a table from situations to moves, which is bred, written by hand or loaded."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.masks import Value
from gaworkbench._checks import check_count, check_number, check_seed, check_type
from gaworkbench._files import FilePath, check_file, read_text, save
from gaworkbench.slime.problem import (
    CLOCKWISE,
    DIRECTIONS,
    Maze,
    Situation,
    Walk,
    cells_at,
    check_mazes,
    check_steps,
    check_ties,
    step_limit,
)
from gaworkbench.slime.simulator import (
    FORGET,
    NO_RULE,
    NO_TRACE,
    SLOTS,
    STEPS,
    Ints,
    check_slots,
    costs_of,
    senses,
    simulate,
)

if TYPE_CHECKING:
    import pandas as pd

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
        drying_time = check_steps("drying_time", self.drying_time)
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
        check_steps("the number of walks, mazes times repeats,", len(mazes) * repeats)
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
        path = check_file(path)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"{path.name} is over the limit of 16 MiB. Give a file that Slime.save wrote.")
        text = read_text(path)
        try:
            return _from_json(json.loads(text, parse_int=_number, parse_float=_number))
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{path.name} is damaged, or not JSON: {error}.") from None
        except ValueError as error:
            raise ValueError(f"{path.name} cannot be loaded as a slime. {error}") from None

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
