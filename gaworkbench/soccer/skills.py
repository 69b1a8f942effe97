"""Which skill each player should use: the problem of Zhou and Wen (2017, section 2), and a harder one."""

import reprlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_seed
from gaworkbench._jit import kernel, subkernel
from gaworkbench._population import Costs, Genomes
from gaworkbench.soccer.problem import Floats, Point, check_genes, check_point, check_sides, frozen

SKILLS = ("shoot", "pass", "rush", "defend")
SHOOT, PASS, RUSH, DEFEND = range(4)

MAX_PLAYERS = 11
SMALL_PITCH, FULL_PITCH = (50.0, 32.0), (105.0, 68.0)
SHOOTING_RANGE = 14.0  # From here in, a shot scores more than a dribble.
LANES = 0.8  # Attackers spread evenly over this share of the pitch's width.
FORBIDDEN = 100.0  # A skill that cannot be used scores this much less than the player's worst.
CROWDING, ELBOW_ROOM = 40.0, 0.2  # What two players lose by running to one spot; it fades over this share of the pitch.


@dataclass(frozen=True, repr=False)
class State:
    """A moment of a match, seen by the team that attacks towards +x. The centre spot is (0, 0).

    Parameters
    ----------
    team, opponents : sequence of (x, y)
    holder : int, optional
        Which of `team` has the ball.
    ball : (x, y), optional
        Where the ball is, if no one of `team` has it.
    pitch : (length, width)
    """

    team: Sequence[Point]
    opponents: Sequence[Point]
    _: KW_ONLY
    holder: int | None = None
    ball: Point | None = None
    pitch: Point = SMALL_PITCH

    def __post_init__(self) -> None:
        store = partial(object.__setattr__, self)
        for name in ("team", "opponents"):
            players = getattr(self, name)
            if not isinstance(players, Sequence | np.ndarray) or not 1 <= len(players) <= MAX_PLAYERS:
                raise ValueError(f"{name} lists the (x, y) of 1 to {MAX_PLAYERS} players, not {reprlib.repr(players)}.")
            store(name, tuple(check_point(f"{name}[{i}]", player) for i, player in enumerate(players)))
        store("pitch", check_sides("pitch", self.pitch))
        if (self.holder is None) == (self.ball is None):
            raise ValueError("Pass either holder= (the team's player on the ball) or ball= (where else it is).")
        if self.holder is None:
            store("ball", check_point("ball", self.ball))
        elif check_count("holder", self.holder, least=0) >= len(self.team):
            raise ValueError(f"holder is one of the players 0 to {len(self.team) - 1}, but got {self.holder}.")

    @property
    def ball_position(self) -> Floats:
        """Where the ball is, whoever has it."""
        return np.array(self.ball if self.holder is None else self.team[self.holder])

    def __repr__(self) -> str:
        ball = "without the ball" if self.holder is None else f"player {self.holder} on the ball"
        return f"State({len(self.team)} against {len(self.opponents)}, {ball})"


def generate_state(players: int = 4, *, seed: int | None = None, attacking: bool = True) -> State:
    """Scatter two teams over a pitch, full-sized from eight a side. If not `attacking`, an opponent has the ball."""
    if check_count("players", players) > MAX_PLAYERS:
        raise ValueError(f"players is {MAX_PLAYERS} at most, but got {players}.")
    rng = np.random.default_rng(check_seed(seed))
    pitch = FULL_PITCH if players >= 8 else SMALL_PITCH
    team, opponents = (rng.uniform(-0.45, 0.45, (2, players, 2)) * pitch).tolist()
    on_ball = int(rng.integers(players))
    if attacking:
        return State(team, opponents, holder=on_ball, pitch=pitch)
    return State(team, opponents, ball=opponents[on_ball], pitch=pitch)


@dataclass(frozen=True)
class Plan:
    """A skill for each player, by name."""

    skills: tuple[str, ...]
    cost: float


@dataclass(frozen=True)
class SkillProblem:
    """Give each player one of four skills, two bits a player. The cost is the negative of the summed scores.

    Parameters
    ----------
    teamwork : bool
        Let the choices interact. A pass needs a receiver, and players who run to the same spot lose points.
        Off the ball, "pass" then offers for a pass, "shoot" breaks for the goal, and "defend" marks an opponent.

    Examples
    --------
    >>> problem = SkillProblem(generate_state(4, seed=1))
    >>> problem.plan([0, 1, 0, 0, 1, 0, 1, 1]).skills
    ('pass', 'shoot', 'rush', 'defend')
    """

    state: State
    teamwork: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.state, State):
            raise ValueError(f"state is a soccer.State, but got {type(self.state).__name__}.")
        if not isinstance(self.teamwork, bool | np.bool_):
            raise ValueError(f"teamwork is True or False, but got {self.teamwork!r}.")

    @property
    def _bits(self) -> int:
        """The length of a chromosome."""
        return 2 * len(self.state.team)

    @cached_property
    def destinations(self) -> Floats:
        """Where each skill takes each player, with shape (players, 4, 2). One that cannot be used takes him nowhere."""
        state, ball, goal = self.state, self.state.ball_position, self._goal
        team = np.array(state.team)
        spots = np.repeat(team[:, None], 4, axis=1)
        spots[:, RUSH], spots[:, DEFEND] = ball, (ball - goal) / 2
        if self.teamwork:
            marked = np.array(state.opponents)[self._to_opponents.argmin(axis=1)]
            spots[:, DEFEND] = marked + 0.15 * (-goal - marked)
        if state.holder is not None:
            lanes = ((team[:, 1].argsort(kind="stable").argsort() + 0.5) / len(team) - 0.5) * LANES * state.pitch[1]
            spots[:, RUSH, 0], spots[:, RUSH, 1] = (ball[0] + goal[0]) / 2, lanes
            if self.teamwork:
                spots[:, SHOOT] = (team + goal) / 2
                spots[:, PASS] = (team + ball + goal) / 3
            spots[state.holder] = ball
        return frozen(spots)

    @cached_property
    def usable(self) -> NDArray[np.bool_]:
        """Which skills each player can use, with shape (players, 4)."""
        holder = self.state.holder
        usable = np.ones((len(self.state.team), 4), dtype=bool)
        usable[:, [SHOOT, PASS]] = self.teamwork and holder is not None
        if holder is not None:
            usable[holder] = True, len(usable) > 1, True, False
        usable.flags.writeable = False
        return usable

    @cached_property
    def scores(self) -> Floats:
        """What each player scores alone for each skill, with shape (players, 4).

        x is how far he has to run. Without the ball, y is the ball's distance from our goal; with it, that of his
        destination from theirs.
        """
        holder = self.state.holder
        x = _norm(self.destinations - np.array(self.state.team)[:, None])
        y = _norm(self.state.ball_position + self._goal if holder is None else self.destinations - self._goal)
        scores = 100 - x - 3 * y  # The paper's score for a rush, and our pattern for the three that are lost.
        if holder is not None:
            scores[holder, SHOOT] += 3 * (SHOOTING_RANGE - y[holder, SHOOT])
            scores[holder, PASS] = self._pass_scores[self._foremost]
        worst = np.where(self.usable, scores, np.inf).min(axis=1, keepdims=True)
        return frozen(np.where(self.usable, scores, worst - FORBIDDEN))

    def costs(self, chromosomes: Genomes) -> Costs:
        """The cost of each row of bits."""
        return _plan_costs(check_genes(chromosomes, self._bits, 2), *self._tables)

    def plan(self, bits: Genomes, cost: float | None = None) -> Plan:
        """Decode one row of bits."""
        row = np.asarray(bits)[None]
        own_cost = self.costs(row).item()  # Also checks the bits.
        skills = 2 * row[0, ::2] + row[0, 1::2]
        return Plan(tuple(SKILLS[skill] for skill in skills), own_cost if cost is None else cost)

    def receiver(self, skills: Sequence[str]) -> int | None:
        """Who would get the holder's pass under this plan."""
        mates = [i for i in range(len(self.state.team)) if self.state.holder not in (None, i)]
        if not self.teamwork:
            return self._foremost if mates else None
        return max((i for i in mates if skills[i] == "pass"), key=lambda i: self._pass_scores[i], default=None)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats, int]:
        """The arguments of `plan_fitness`."""
        players, holder = len(self.state.team), self.state.holder
        crowding = np.zeros((players, 4, players, 4))
        if self.teamwork:
            apart = _norm(self.destinations[:, :, None, None] - self.destinations)
            crowding = CROWDING * np.maximum(0, 1 - apart / (ELBOW_ROOM * self.state.pitch[0]))
        if not self.teamwork or holder is None:
            return self.scores, frozen(crowding), frozen(np.zeros(players)), -1
        passes = self._pass_scores.copy()
        passes[holder] = min(passes.min(), self.scores[holder].min() + FORBIDDEN) - FORBIDDEN  # A pass to no one.
        return self.scores, frozen(crowding), frozen(passes), int(holder)

    @property
    def _goal(self) -> Floats:
        return np.array([self.state.pitch[0] / 2, 0])

    @cached_property
    def _to_opponents(self) -> Floats:
        return _norm(np.array(self.state.team)[:, None] - self.state.opponents)

    @cached_property
    def _foremost(self) -> int:
        """The holder's team-mate nearest the goal."""
        to_goal = _norm(self.state.team - self._goal)
        to_goal[self.state.holder] = np.inf
        return int(to_goal.argmin())

    @cached_property
    def _pass_scores(self) -> Floats:
        """The score of a pass to each player: it is better under pressure, short, and to a place near the goal."""
        x = 3 * self._to_opponents[self.state.holder].min() + _norm(self.state.team - self.state.ball_position)
        return np.asarray(100 - x - 3 * _norm(self.state.team - self._goal))


def _norm(vectors: Any) -> Floats:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


@subkernel
def plan_fitness(skills: NDArray[np.int64], scores: Floats, crowding: Floats, passes: Floats, passer: int) -> float:
    """The players' scores, less crowding. If `passer` passes, he scores for the best of those who offer."""
    total = 0.0
    for player in range(len(skills)):
        score = scores[player, skills[player]]
        if player == passer and skills[player] == PASS:
            score = passes[passer]
            for mate in range(len(skills)):
                if skills[mate] == PASS:
                    score = max(score, passes[mate])
        total += score
        for other in range(player):
            total -= crowding[player, skills[player], other, skills[other]]
    return total


@kernel
def _plan_costs(bits: Genomes, scores: Floats, crowding: Floats, passes: Floats, passer: int) -> Costs:
    costs, skills = np.empty(len(bits)), np.empty(len(scores), np.int64)
    for row in range(len(bits)):
        for player in range(len(skills)):
            skills[player] = 2 * bits[row, 2 * player] + bits[row, 2 * player + 1]
        costs[row] = -plan_fitness(skills, scores, crowding, passes, passer)
    return costs


def to_bits(codes: NDArray[np.int64], bits: int) -> Genomes:
    """Write each number as a row of so many bits, the highest first."""
    return codes[:, None] >> np.arange(bits - 1, -1, -1) & 1
