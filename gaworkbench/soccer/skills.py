"""Which skill each player should use: the problem of Zhou and Wen (2017, section 2), and a harder one.

The paper scores a rush for the ball as 100 - x - 3y, and its other formulas are lost. We give them the same shape:

=============  ======  ===================================================  =====================================
Player         Skill   x                                                    y
=============  ======  ===================================================  =====================================
Without ball   rush    his distance to the ball                             the ball's distance to our goal
               defend  the run to halfway from the ball to our goal         the same
On the ball    rush    0                                                    his distance to their goal
               shoot   3 (y - 14)                                           the same
               pass    its length + 3 × the nearest opponent's distance     that of the team-mate nearest the goal
In support     rush    the run to a lane of his own, halfway to their line  from there to their goal
               defend  the run to halfway from the ball to our goal         the same
=============  ======  ===================================================  =====================================
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from gaworkbench._checks import check_count, check_genomes, check_seed, check_type
from gaworkbench._jit import kernel, subkernel
from gaworkbench._population import Costs, Genomes
from gaworkbench.soccer.problem import (
    Floats,
    Places,
    Point,
    check_list,
    check_point,
    norm,
    to_complex,
    to_xy,
)

SKILLS = ("shoot", "pass", "rush", "defend")
SHOOT, PASS, RUSH, DEFEND = range(4)
RECEIVE = 4  # A further column of scores: what the holder would score by a pass to this player.
NO_ONE = -1

MAX_PLAYERS = 11
SMALL_PITCH, FULL_PITCH = (50.0, 32.0), (105.0, 68.0)
LANES = 0.8  # Attackers spread evenly over this share of the pitch's width.
FORBIDDEN = 100.0  # A skill that cannot be used scores this much less than the player's worst.
CROWDING, ELBOW_ROOM = 40.0, 0.2  # What two players lose by running to one spot; it fades over this share of the pitch.

# The formulas above as weights, in the rows and columns that `Team` describes.
HAND_SET = np.array([[142, -1, -6, 0, 0, 0], [100, -1, -3, -3, 0, 0], *[[100, -1, -3, 0, 0, 0]] * 5], float)


@dataclass(frozen=True)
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
        own = vars(self)
        for name in ("team", "opponents"):
            players = check_list(name, own[name], "a list of the (x, y) of 1 to 11 players", 1, MAX_PLAYERS)
            own[name] = tuple(check_point(f"{name}[{i}]", player) for i, player in enumerate(players))
        own["pitch"] = check_point("pitch", self.pitch, above=0)
        if (self.holder is None) == (self.ball is None):
            raise ValueError("Pass either holder= (the team's player on the ball) or ball= (where else it is).")
        if self.holder is None:
            own["ball"] = check_point("ball", self.ball)
        else:
            check_count("holder", self.holder, 0, len(self.team) - 1)

    @property
    def ball_position(self) -> Floats:
        """Where the ball is, whoever has it."""
        return np.array(self.ball if self.holder is None else self.team[self.holder])


def generate_state(players: int = 4, *, seed: int | None = None, attacking: bool = True) -> State:
    """Scatter two teams over a pitch, full-sized from eight a side. If not `attacking`, an opponent has the ball."""
    check_count("players", players, most=MAX_PLAYERS)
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
        Let the choices interact. In support, "pass" then offers for a pass, and "shoot" breaks for the goal. A pass
        scores for the best of those who offer, and cannot be used if no one does. "defend" marks the nearest opponent.
        Two players with one destination lose 40 points, which fade to 0 at a fifth of the pitch's length.

    Examples
    --------
    >>> problem = SkillProblem(generate_state(4, seed=1))
    >>> problem.plan([0, 1, 0, 0, 1, 0, 1, 1]).skills
    ('pass', 'shoot', 'rush', 'defend')
    """

    state: State
    teamwork: bool = False

    def __post_init__(self) -> None:
        check_type(self.state, State)
        if self.teamwork not in (True, False):
            raise ValueError(f"teamwork is True or False, but got {self.teamwork!r}.")

    @property
    def _bits(self) -> int:
        """The length of a chromosome."""
        return 2 * len(self.state.team)

    @cached_property
    def _options(self) -> tuple[Places, Floats, int]:
        """The destinations, the scores and the receiver that `score_options` finds under the hand-set weights."""
        state, size = self.state, len(self.state.team)
        players, holder = to_complex([*state.team, *state.opponents]), NO_ONE if state.holder is None else state.holder
        spots, scores = np.empty((size, 4), complex), np.empty((size, 5))
        ball = complex(*state.ball_position)
        receiver = score_options(players, ball, int(holder), state.pitch, bool(self.teamwork), HAND_SET, spots, scores)
        return spots, scores, receiver

    @property
    def destinations(self) -> Floats:
        """Where each skill takes each player, with shape (players, 4, 2). One that cannot be used takes him nowhere."""
        return to_xy(self._options[0])

    @cached_property
    def scores(self) -> Floats:
        """What each player scores alone for each skill, with shape (players, 4)."""
        scores = self._options[1][:, :RECEIVE]
        worst = scores.min(axis=1, keepdims=True, where=scores > -np.inf, initial=np.inf)
        filled: Floats = np.maximum(scores, worst - FORBIDDEN)
        filled.flags.writeable = False
        return filled

    def costs(self, chromosomes: Genomes) -> Costs:
        """The cost of each row of bits."""
        return _plan_costs(check_genomes(chromosomes, np.int64, self._bits, 2), *self._tables)

    def plan(self, bits: Genomes, cost: float | None = None) -> Plan:
        """Decode one row of bits."""
        own_cost = self.costs(np.array([bits])).item()  # Also checks the bits.
        skills = np.reshape(bits, (-1, 2)) @ (2, 1)
        return Plan(tuple(SKILLS[int(skill)] for skill in skills), own_cost if cost is None else cost)

    def receiver(self, skills: Sequence[str]) -> int | None:
        """Who would get the holder's pass under this plan."""
        _, scores, foremost = self._options
        mates = [i for i, skill in enumerate(skills) if skill == "pass"] if self.teamwork else [foremost]
        passes = scores[:, RECEIVE]
        return max((mate for mate in mates if passes[mate] > -np.inf), key=passes.item, default=None)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, int]:
        """The arguments of `plan_fitness`."""
        spots, scores, _ = self._options
        overlap = 1 - norm(np.subtract.outer(spots, spots)) / (ELBOW_ROOM * self.state.pitch[0])
        passer = self.state.holder if self.teamwork and self.state.holder is not None else NO_ONE
        crowding = self.teamwork * CROWDING * np.maximum(0, overlap)
        return np.column_stack((self.scores, scores[:, RECEIVE])), crowding, int(passer)


@kernel
def score_options(
    players: Places,
    ball: complex,
    holder: int,
    pitch: Point,
    teamwork: bool,
    weights: Floats,
    spots: Places,
    scores: Floats,
) -> int:
    """Fill in where each skill takes each of our players, and its weighted score: -inf if he cannot use it.

    This is the one scoring, for a `SkillProblem` and for a match. `players` has our team first, as many as `spots` has
    rows. Return the holder's team-mate nearest the goal, who gets a plain pass.
    """
    size, goal, receiver = len(spots), pitch[0] / 2, holder
    opponents = players[size:]
    pressure = norm(_nearest(opponents, ball) - ball)
    for player in range(size):
        at, lane, rank = players[player], 0.5, 0.0
        for mate in range(size):
            lane += players[mate].imag < at.imag or (players[mate].imag == at.imag and mate < player)
            rank += norm(players[mate] - ball) < norm(at - ball)
        marked = _nearest(opponents, at)
        space, back = norm(marked - at), marked - 0.15 * (goal + marked) if teamwork else 0.5 * (ball - goal)
        scores[player, RECEIVE] = -np.inf
        if holder == NO_ONE:
            first, last, rush_row, aims = RUSH, DEFEND, 5, (at, at, ball, back)
        elif player == holder:
            first, last, rush_row, aims = SHOOT, RUSH, 2, (at, at, at, at)
        else:
            forward = complex((ball.real + goal) / 2, (lane / size - 0.5) * LANES * pitch[1])
            first, last, rush_row = SHOOT if teamwork else RUSH, DEFEND, 3
            aims = 0.5 * (at + goal), (at + ball + goal) / 3, forward, back
            scores[player, RECEIVE] = _weigh(weights[PASS], norm(at - ball), norm(at - goal), pressure, space, 0.0)
            if receiver == holder or norm(at - goal) < norm(players[receiver] - goal):
                receiver = player
        for skill, aim in enumerate(aims):
            spots[player, skill], scores[player, skill] = at, -np.inf
            if first <= skill <= last:
                row = skill if player == holder else rush_row + (skill == DEFEND)
                y, room = norm(ball + goal if holder == NO_ONE else aim - goal), norm(_nearest(opponents, aim) - aim)
                spots[player, skill] = aim
                scores[player, skill] = _weigh(weights[row], norm(aim - at), y, space, room, rank)
    if holder != NO_ONE:
        scores[holder, PASS] = scores[receiver, RECEIVE]
    return receiver


@subkernel
def _nearest(places: Places, spot: complex) -> complex:
    best, least = spot, np.inf
    for place in places:
        if norm(place - spot) < least:
            best, least = place, norm(place - spot)
    return best


@subkernel
def _weigh(w: Floats, x: float, y: float, space: float, room: float, rank: float) -> float:
    return float(w[0] + w[1] * x + w[2] * y + w[3] * space + w[4] * room + w[5] * rank)


@subkernel
def plan_fitness(skills: Genomes, scores: Floats, crowding: Floats, passer: int) -> float:
    """The players' scores, less crowding. If `passer` passes, he scores for the best of those who offer."""
    total, offer = 0.0, -np.inf
    for player, skill in enumerate(skills):
        if skill == PASS:
            offer = max(offer, scores[player, RECEIVE])
        if skill != PASS or player != passer:
            total += scores[player, skill]
        for other in range(player):
            total -= crowding[player, skill, other, skills[other]]
    if passer != NO_ONE and skills[passer] == PASS:
        total += offer if offer > -np.inf else scores[passer, DEFEND]  # Neither can be used.
    return total


@kernel
def _plan_costs(bits: Genomes, scores: Floats, crowding: Floats, passer: int) -> Costs:
    costs, skills = np.empty(len(bits)), np.empty(len(scores), np.int64)
    for row in range(len(bits)):
        for player in range(len(skills)):
            skills[player] = 2 * bits[row, 2 * player] + bits[row, 2 * player + 1]
        costs[row] = -plan_fitness(skills, scores, crowding, passer)
    return costs


def to_bits(codes: Genomes, bits: int) -> Genomes:
    """Write each number as a row of so many bits, the highest first."""
    return codes[:, None] >> np.arange(bits)[::-1] & 1


def best_skills(problem: SkillProblem) -> Plan:
    """Find the plan of least cost by branch and bound. Of several that tie, it is the lowest as a binary number.

    Examples
    --------
    >>> from gaworkbench import soccer
    >>> state = soccer.State(team=[(0, 0), (-15, 0)], opponents=[(2, 1)], ball=(2, 1))
    >>> best_skills(soccer.SkillProblem(state)).skills
    ('rush', 'defend')
    """
    scores, crowding, passer = check_type(problem, SkillProblem)._tables
    gains = np.array([scores] * (len(scores) + 1))
    if passer != NO_ONE:  # Until the plan is whole, a pass is taken to find the best receiver.
        gains[0, passer, PASS] = scores[:, RECEIVE].max()
    return problem.plan(to_bits(_branch_and_bound(gains, scores, crowding, passer), 2).ravel())


@kernel
def _branch_and_bound(gains: Floats, scores: Floats, crowding: Floats, passer: int) -> Genomes:
    """Give the players their skills in turn, and go back as soon as the rest cannot make up the best plan so far.

    `gains[k]` holds the scores less crowding with the first k players, and `totals[k]` the most that those k can score.
    Crowding only ever takes points away, so the rest can add no more than if they did not crowd one another.
    """
    players = len(scores)
    totals, skills = np.zeros(players + 1), np.full(players, -1)
    best, best_fitness, player = skills.copy(), -np.inf, 0
    while player >= 0:
        skill = skills[player] = skills[player] + 1
        if skill == 4:
            skills[player], player = -1, player - 1
            continue
        bound = totals[player + 1] = totals[player] + gains[player, player, skill]
        for other in range(player + 1, players):
            most = -np.inf
            for his in range(4):
                gains[player + 1, other, his] = gains[player, other, his] - crowding[player, skill, other, his]
                most = max(most, gains[player + 1, other, his])
            bound += most
        if bound < best_fitness - 1e-9 * abs(best_fitness):  # The margin is for rounding.
            continue
        if player < players - 1:
            player += 1
            continue
        fitness = plan_fitness(skills, scores, crowding, passer)
        if fitness > best_fitness:
            best, best_fitness = skills.copy(), fitness
    return best
