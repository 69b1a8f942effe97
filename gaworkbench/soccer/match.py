"""A small four-a-side game."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_seed
from gaworkbench._files import bundled
from gaworkbench._jit import allocating_subkernel, kernel, kernel_seed, subkernel
from gaworkbench.ga import GA, evolve
from gaworkbench.soccer.dribbling import (
    Planner,
    along,
    arrival_times,
    as_planner,
    check_waypoints,
    cut_short,
    straight_run,
)
from gaworkbench.soccer.improved import PATH_IMPROVED, SKILL_IMPROVED
from gaworkbench.soccer.paper import PATH_PAPER, SKILL_PAPER
from gaworkbench.soccer.problem import Floats, Obstacle, PathProblem, Scene, check_bounded, frozen
from gaworkbench.soccer.skills import (
    DEFEND,
    LANES,
    PASS,
    RUSH,
    SHOOT,
    SHOOTING_RANGE,
    SKILLS,
    SMALL_PITCH,
    SkillProblem,
    State,
)

# A team is a way to choose skills and a way to choose paths.

# `SkillProblem.scores` as weights. Rows and columns are as in `Team`.
HAND_SET = np.tile([100.0, -1, -3, 0, 0, 0], (7, 1))
HAND_SET[0, [0, 2]], HAND_SET[1, 3] = (100 + 3 * SHOOTING_RANGE, -6), -3
AT_RANDOM = np.empty((0, 0))


@dataclass(frozen=True, repr=False)
class Team:
    """Four players and what drives them.

    Parameters
    ----------
    skills : GA, function or (7, 6) weights
        A skill recipe; `(problem, rng) -> four skill names`; or weights, by which each player scores his options.
        Their rows are shoot, pass and rush on the ball, rush and defend in support, and rush and defend without the
        ball. Their columns are 1, x, y, his free space, that of his destination, and the team-mates nearer the ball.
    paths : GA or function
        The planner of the player on the ball, as for `dribble`.
    teamwork : bool
        Passed on to each `SkillProblem`.
    generations : int or None
        How long a recipe evolves for one decision. None leaves it to the recipe's own limits.
    """

    name: str
    skills: GA | Callable[[SkillProblem, Generator], Sequence[str]] | Sequence[Sequence[float]] | Floats
    paths: GA | Planner = straight_run
    teamwork: bool = False
    generations: int | None = 20

    def __post_init__(self) -> None:
        if not isinstance(self.paths, GA) and not callable(self.paths):
            raise ValueError(f"paths is a recipe or a function, but got {self.paths!r}.")
        if not isinstance(self.skills, GA) and not callable(self.skills):
            table = np.array(self.skills, dtype=object)
            is_table = table.shape == HAND_SET.shape and all(isinstance(weight, Real) for weight in table.flat)
            if not is_table or not all(abs(weight) < 1e100 for weight in table.flat):
                raise ValueError(f"skills is a recipe or a function, or 7 rows of 6 finite weights, not {table!r:.80}.")
            if self.teamwork:
                raise ValueError("Weights score each player alone. Pass teamwork=False, or a function as skills.")
            object.__setattr__(self, "skills", tuple(map(tuple, table.astype(float).tolist())))
        if self.generations is not None:
            check_count("generations", self.generations, least=0)

    def __repr__(self) -> str:
        return f"Team({self.name!r})"


def greedy_skills(problem: SkillProblem, rng: Generator) -> list[str]:
    """Let each player take the skill that scores best for him alone."""
    return [SKILLS[skill] for skill in problem.scores.argmax(axis=1)]


def random_skills(problem: SkillProblem, rng: Generator) -> list[str]:
    """Let each player take any skill that he can use."""
    return [SKILLS[rng.choice(np.flatnonzero(usable))] for usable in problem.usable]


TEAMS: Mapping[str, Team] = MappingProxyType(
    {
        "paper": Team("paper", SKILL_PAPER, PATH_PAPER, generations=None),
        "improved": Team("improved", SKILL_IMPROVED, PATH_IMPROVED),
        "greedy": Team("greedy", greedy_skills),
        "random": Team("random", random_skills),
        "coached": Team("coached", np.loadtxt(bundled("data") / "soccer" / "coached.csv", delimiter=",")),
    }
)


def weights_of(team: Team) -> Floats | None:
    """The weights that make a team's choices in compiled code, if any do."""
    if team.teamwork or isinstance(team.skills, GA):
        return None
    if callable(team.skills):
        return HAND_SET if team.skills is greedy_skills else AT_RANDOM if team.skills is random_skills else None
    return np.array(team.skills)


def check_team(team: Team | str) -> Team:
    """Look up a name, and pass a team through."""
    if isinstance(team, Team):
        return team
    if not isinstance(team, str) or team not in TEAMS:
        raise ValueError(f"A team is a soccer.Team or one of {', '.join(map(repr, TEAMS))}, but got {team!r:.80}.")
    return TEAMS[team]


# The rules of the match, compiled. A point is the complex number x + yj, and a player is 4 * side + his number.

END, TOUCH, GOAL_WIDTH = SMALL_PITCH[0] / 2, SMALL_PITCH[1] / 2, 6.0  # The end lines' x, and the touchlines' y.
FORMATION = (-1 + 0j, -7 + 8j, -7 - 8j, -15 + 0j)
FACING = (1, -1)  # A half turn of the pitch lets the away side, too, attack towards +x.
TICK, TICKS_A_DECISION = 0.1, 5
DRIBBLE, RUN, PASS_SPEED, SHOT_SPEED = 5.0, 6.0, 16.0, 24.0  # Metres a second.
ROLL = 0.93  # The share of its speed that a loose ball keeps in a tick.
KEEPER = 14.0  # A keeper, who does nothing else, holds any ball slower than this: a shot from beyond some 15 m.
CHIP = 0.7  # The share of a pass that the ball spends in the air, over everyone's head.
AIM = 0.15  # The deviation of a kick's direction, in radians.
ROOM, FEET, LEG = 3.0, 1.0, 1.2  # How near a player lets a team-mate come, and an opponent; and his reach.
TACKLE, BLOCK = 0.4, 0.5  # The chances of taking a held ball in one tick, and of stopping a fast one.
RECOVERY = 8  # Ticks for which a kicker cannot touch the ball.
WRONG_FOOTED, STUMBLE = 5.0, 12  # Those this near a lost ball stand for so many ticks. Else every match is one scrum.
NO_ONE = -1
ACTION, DEFENCE, ATTACK, ROUTE = range(4)  # A decision's stages. The action follows the other three.

Log: TypeAlias = tuple[NDArray[np.complex128], NDArray[np.int64]]  # See `record`.
Game: TypeAlias = Any  # A record of type GAME.
GAME = np.dtype(
    [(name, np.int64) for name in ("tick", "stage", "decided_at", "possession", "attackers", "holder", "receiver")]
    + [(name, np.int64, 8) for name in ("skills", "ready_at", "stands_until")]
    + [(name, complex, 8) for name in ("positions", "destinations", "moves")]
    + [("ball", complex), ("ball_velocity", complex), ("route", complex, TICKS_A_DECISION), ("flight", float)]
    + [("score", np.int64, 2), ("gaps", float, 8)]
)


@kernel
def advance(game: Game, log: Log, weights: tuple[Floats, ...], asks: NDArray[np.bool_], rng: Generator) -> int:
    """Play on to a stage of a decision that `asks[side, stage]` leaves to Python. Return that side, or NO_ONE."""
    if game.possession == 0:
        kick_off(game, int(rng.integers(0, 2)), rng)
        record(game, log)
    while game.tick < len(log[0]) - 1:
        game.stage = (game.stage + 1) % 4
        side: int = 1 - game.attackers if game.stage == DEFENCE else game.attackers
        if game.stage == ACTION:
            act(game, log, rng)
        elif asks[side, game.stage]:
            return side
        elif game.stage == ROUTE:
            aim_at_goal(game)
        else:
            choose(game, side, weights[side], rng)
    return NO_ONE


@allocating_subkernel
def choose(game: Game, side: int, weights: Floats, rng: Generator) -> None:
    """Give each player the skill with the highest weighted sum of features or, with no weights, any that he can use."""
    own, other, goal = game.positions[4 * side :][:4], game.positions[4 - 4 * side :][:4], FACING[side] * END
    is_attacking = side == game.attackers
    if is_attacking:
        game.receiver = nearest(game, side, goal, game.holder)
    for number, at in enumerate(own):
        player, place, rank, best, space = 4 * side + number, 0, 0, -math.inf, room(other, at)
        for mate in range(4):
            place += (FACING[side] * own[mate].imag, mate) < (FACING[side] * at.imag, number)
            rank += norm(own[mate] - game.ball) < norm(at - game.ball)
        lane = complex((game.ball.real + goal) / 2, FACING[side] * ((place + 0.5) / 4 - 0.5) * LANES * 2 * TOUCH)
        first, last, row = (SHOOT, RUSH, 0) if player == game.holder else (RUSH, DEFEND, 1 if is_attacking else 3)
        if len(weights) == 0:
            first = last = int(rng.integers(first, last + 1))
        for skill in range(first, last + 1):
            spot = (game.ball - goal) / 2 if skill == DEFEND else lane if row == 1 else game.ball
            aim = game.positions[game.receiver] if skill == PASS else spot
            y = norm(aim - goal if is_attacking else game.ball + goal)
            features, score = (1.0, norm(aim - at), y, space, room(other, aim), float(rank)), 0.0
            for column in range(weights.shape[1]):
                score += weights[row + skill, column] * features[column]
            if score > best:
                best, game.skills[player], game.destinations[player] = score, skill, spot


@subkernel
def act(game: Game, log: Log, rng: Generator) -> None:
    """Have the holder use his skill, and play on until the next decision is due."""
    skill, game.decided_at = game.skills[game.holder], game.tick
    if skill == SHOOT:
        kick(game, FACING[game.attackers] * END - game.ball, SHOT_SPEED, 0.0, rng)
    elif skill == PASS and game.receiver != NO_ONE:
        way = game.positions[game.receiver] - game.ball
        kick(game, way, min(PASS_SPEED, RUN + abs(way)), CHIP * abs(way), rng)
    while game.tick < len(log[0]) - 1 and (game.holder == NO_ONE or game.tick < game.decided_at + TICKS_A_DECISION):
        run(game)
        game.tick += 1
        if game.holder == NO_ONE:
            roll(game, rng)
        else:
            game.ball = game.positions[game.holder]
            tackler = nearest(game, 1 - game.attackers, game.ball, NO_ONE, game.tick)
            if game.gaps[tackler] < LEG and rng.random() < TACKLE:
                give_ball(game, tackler)
        record(game, log)


@subkernel
def record(game: Game, log: Log) -> None:
    """Write a row of the players' and the ball's places, and a row of the skills, the holder and the score."""
    places, counts = log[0][game.tick], log[1][game.tick]
    for player in range(8):
        places[player], counts[player] = game.positions[player], game.skills[player]
    places[8], counts[8], counts[9], counts[10] = game.ball, game.holder, game.score[0], game.score[1]


@subkernel
def kick_off(game: Game, side: int, rng: Generator) -> None:
    for player in range(8):
        spot = FACING[player // 4] * FORMATION[player % 4] + complex(rng.uniform(-1, 1), rng.uniform(-1, 1))
        game.positions[player] = game.destinations[player] = spot + 4 * FACING[side] * (player == 4 - 4 * side)
        game.moves[player] = game.ready_at[player] = game.stands_until[player] = 0
    game.attackers = side
    give_ball(game, 4 * side)


@subkernel
def aim_at_goal(game: Game) -> None:
    goal = FACING[game.attackers] * END
    seconds = abs(goal - game.ball) / DRIBBLE
    for step in range(TICKS_A_DECISION):
        time = TICK * (step + 1)
        game.route[step] = (goal - game.ball) / seconds * time + game.ball if time < seconds else goal


@subkernel
def give_ball(game: Game, player: int) -> None:
    game.stands_until[player] = 0
    for loser in range(4 * game.attackers, 4 * game.attackers + 4):
        if player // 4 != game.attackers and norm(game.positions[loser] - game.positions[player]) < WRONG_FOOTED:
            game.ready_at[loser] = game.stands_until[loser] = game.tick + STUMBLE
    game.attackers, game.holder, game.ball = player // 4, player, game.positions[player]
    game.possession += 1
    game.decided_at = -TICKS_A_DECISION  # A decision is due at once.


@subkernel
def kick(game: Game, way: complex, speed: float, flight: float, rng: Generator) -> None:
    angle = math.atan2(way.imag, way.real) + AIM * rng.standard_normal()
    game.ready_at[game.holder] = game.tick + RECOVERY
    game.holder, game.flight, game.ball_velocity = NO_ONE, flight, speed * complex(math.cos(angle), math.sin(angle))


@subkernel
def run(game: Game) -> None:
    """Move everyone. Defenders who rush follow the ball, and each side's nearest goes for a loose one unasked."""
    for player, at in enumerate(game.positions):
        aim, jostle, side, is_rushing = game.destinations[player], 0j, player // 4, game.skills[player] == RUSH
        if game.holder == NO_ONE:
            if player == nearest(game, side, game.ball + 0.3 * game.ball_velocity, NO_ONE, game.tick):
                aim = game.ball
        elif player == game.holder:
            aim = game.route[game.tick - game.decided_at] if is_rushing else game.ball
        elif is_rushing and side != game.attackers:
            aim = game.ball
        for other in range(8):
            least, apart = ROOM if other // 4 == side else FEET, at - game.positions[other]
            if abs(apart.real) < least and 0 < norm(apart) < least and player != game.holder:
                jostle += apart * ((least - norm(apart)) / max(norm(apart), 1e-9) / 2)
        to = at + stride(stride(0j if game.tick < game.stands_until[player] else aim - at) + jostle)
        game.moves[player] = complex(min(max(to.real, -END), END), min(max(to.imag, -TOUCH), TOUCH)) - at
    for player in range(8):
        game.positions[player] += game.moves[player]


@subkernel
def roll(game: Game, rng: Generator) -> None:
    """Move a loose ball, until a player stops it or it leaves the pitch."""
    start, move, speed = game.ball, game.ball_velocity * TICK, abs(game.ball_velocity)
    to_end = (math.copysign(END, move.real) - start.real) / move.real if move.real else math.inf
    to_touch = (math.copysign(TOUCH, move.imag) - start.imag) / move.imag if move.imag else math.inf
    move *= min(max(min(to_end, to_touch), 0), 1)
    game.ball, game.ball_velocity, game.flight = start + move, ROLL * game.ball_velocity, game.flight - speed * TICK
    chance = 0 if game.flight > 0 else BLOCK if speed > PASS_SPEED else 1
    for player, at in enumerate(game.positions):
        share = ((at - start) * move.conjugate()).real / (norm(move) ** 2 + 1e-12)
        gap = norm(at - (start + min(max(share, 0), 1) * move))
        stops = rng.random() < chance and gap < LEG and game.ready_at[player] <= game.tick
        game.gaps[player] = gap if stops else math.inf
    if min(game.gaps) < math.inf:
        first = 0
        for player in range(8):
            game.gaps[player] += 1e-9 * rng.random()  # Chance settles a tie, so that neither side is favoured.
            first = player if game.gaps[player] < game.gaps[first] else first
        give_ball(game, first)
    elif to_end <= min(1, to_touch) and abs(game.ball.imag) < GOAL_WIDTH / 2 and speed > KEEPER:
        scorers = 0 if game.ball.real > 0 else 1
        game.score[scorers] += 1
        kick_off(game, 1 - scorers, rng)
    elif min(to_end, to_touch) <= 1:
        give_ball(game, nearest(game, 1 - game.attackers, game.ball, NO_ONE))


@subkernel
def nearest(game: Game, side: int, spot: complex, but: int, ready_by: float = math.inf) -> int:
    """A side's player nearest to a spot. It leaves the distances in `game.gaps`, infinite for those left out."""
    best = 4 * side
    for player in range(4 * side, 4 * side + 4):
        counts = player != but and game.ready_at[player] <= ready_by
        game.gaps[player] = norm(game.positions[player] - spot) if counts else math.inf
        best = player if game.gaps[player] < game.gaps[best] else best
    return best


@subkernel
def room(players: NDArray[np.complex128], spot: complex) -> float:
    return min(norm(players[0] - spot), norm(players[1] - spot), norm(players[2] - spot), norm(players[3] - spot))


@subkernel
def stride(move: complex) -> complex:
    """Shorten a move to what can be run in a tick."""
    length = max(norm(move), RUN * TICK)
    return complex(move.real * RUN * TICK / length, move.imag * RUN * TICK / length)


@subkernel
def norm(z: complex) -> float:
    """Several times faster than `abs`, which guards against overflow."""
    return math.sqrt(z.real * z.real + z.imag * z.imag)


# A small four-a-side game, like the one that Zhou and Wen (2017) put their GAs in. Its rules are ours.

PATH_SETTINGS = PathProblem(Scene((0, 0), (0, 0)))  # The default weights and lattice.
MAX_SECONDS = 5400


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """A finished match, with a row for each tick. Side 0 is the home team, which attacks towards +x.

    Attributes
    ----------
    positions : (ticks, 2, 4, 2) array
        By side and player.
    ball : (ticks, 2) array
    holders : (ticks,) array
        4 * side + player, or -1 for a loose ball.
    skills : (ticks, 2, 4) array
        Indices into `SKILLS`.
    scores : (ticks, 2) array
    """

    home: Team
    away: Team
    seed: int
    times: Floats
    positions: Floats
    ball: Floats
    holders: NDArray[np.int64]
    skills: NDArray[np.int64]
    scores: NDArray[np.int64]

    @property
    def score(self) -> tuple[int, int]:
        """The home and the away team's goals."""
        return int(self.scores[-1, 0]), int(self.scores[-1, 1])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Match):
            return NotImplemented
        return np.array_equal(self.positions, other.positions) and np.array_equal(self.ball, other.ball)

    def __repr__(self) -> str:
        return f"Match({self.home.name} {self.score[0]}, {self.away.name} {self.score[1]}, seed={self.seed})"


def play(home: Team | str, away: Team | str, *, seed: int | None = None, seconds: float = 60.0) -> Match:
    """Play a match between two `Team`s, or those of `TEAMS` by name. A coin decides who kicks off.

    Examples
    --------
    >>> match = play("greedy", "random", seed=1, seconds=20)
    >>> match.positions.shape, match == play("greedy", "random", seed=1, seconds=20)
    ((201, 2, 4, 2), True)
    """
    teams, seed = (check_team(home), check_team(away)), check_seed(seed)
    if check_bounded("seconds", seconds, above=0) > MAX_SECONDS:
        raise ValueError(f"A match lasts {MAX_SECONDS:,} seconds at most, but got seconds={seconds:g}.")
    rng, game, rows = np.random.default_rng(seed), np.zeros(1, GAME)[0], round(seconds / TICK) + 1
    game["skills"] = RUSH
    places, counts = log = np.empty((rows, 9), complex), np.empty((rows, 11), np.int64)
    tables = [weights_of(team) for team in teams]
    weights = tuple(AT_RANDOM if table is None else table for table in tables)
    asks = np.array([(False, t is None, t is None, teams[i].paths is not straight_run) for i, t in enumerate(tables)])
    planners: dict[int, Planner] = {}  # Each possession starts afresh.
    while (side := advance(game, log, weights, asks, rng)) != NO_ONE:
        team = teams[side]
        if game["stage"] != ROUTE:
            _choose_skills(game, side, team, rng)
        elif game["skills"][game["holder"]] == RUSH:
            if (possession := game["possession"]) not in planners:
                planners = {possession: as_planner(cut_short(team.paths, team.generations), PATH_SETTINGS, rng)}
            game["route"] = FACING[side] * _plan_dribble(game, side, planners[possession]) @ (1, 1j)
    positions, skills = _xy(places[:, :8]).reshape(-1, 2, 4, 2), counts[:, :8].reshape(-1, 2, 4)
    times = frozen(TICK * np.arange(rows))
    return Match(*teams, seed, times, positions, _xy(places[:, 8]), counts[:, 8], skills, counts[:, 9:])


def _choose_skills(game: Game, side: int, team: Team, rng: Generator) -> None:
    seen, own = _xy(FACING[side] * game["positions"].reshape(2, 4)).tolist(), slice(4 * side, 4 * side + 4)
    holder = int(game["holder"]) % 4 if side == game["attackers"] else None
    ball = _xy(FACING[side] * game["ball"]).tolist() if holder is None else None
    problem = SkillProblem(State(seen[side], seen[1 - side], holder=holder, ball=ball), team.teamwork)
    chooser: Any = cut_short(team.skills, team.generations)
    is_recipe = isinstance(chooser, GA)
    skills = list(evolve(problem, chooser, seed=kernel_seed(rng)).best.skills if is_recipe else chooser(problem, rng))
    if len(skills) != 4 or not all(skill in SKILLS for skill in skills):
        raise ValueError(f"{team} must choose four of {SKILLS}, but chose {skills!r:.80}.")
    game["skills"][own] = [SKILLS.index(skill) for skill in skills]
    game["destinations"][own] = FACING[side] * problem.destinations[range(4), game["skills"][own]] @ (1, 1j)
    if holder is not None:
        game["receiver"] = NO_ONE if (mate := problem.receiver(skills)) is None else 4 * side + mate


def _plan_dribble(game: Game, side: int, planner: Planner) -> Floats:
    """The holder's place after each of the coming ticks, as his own side sees the pitch."""
    here, places, moves = (FACING[side] * _xy(game[name]) for name in ("ball", "positions", "moves"))
    opponents = [(places[player], moves[player] / TICK) for player in range(8) if player // 4 != side]
    # No path avoids one who is already within reach.
    obstacles = [Obstacle(at, LEG, velocity) for at, velocity in opponents if math.dist(at, here) > LEG]
    scene = Scene(here.tolist(), (END, 0), obstacles)
    waypoints = check_waypoints(planner(scene, DRIBBLE, TICKS_A_DECISION * TICK), here)
    return along(waypoints, arrival_times(waypoints, DRIBBLE), TICK * np.arange(1.0, TICKS_A_DECISION + 1))


def _xy(points: Any) -> Floats:
    return np.array(points)[..., None].view(np.float64)
