"""A small four-a-side game, like the one that Zhou and Wen (2017) put their GAs in. Its rules are ours.

The teams decide twice a second while the ball is held, and whenever another player takes it. A ball that goes out is
given to the other side's nearest player, and whoever concedes kicks off. The constants below give the other rules.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_seed
from gaworkbench._files import bundled
from gaworkbench._jit import Stream, allocating_subkernel, kernel, kernel_seed, new_stream, random_float, subkernel
from gaworkbench.ga import GA, evolve
from gaworkbench.soccer.dribbling import Planner, Replanner, ask, cut_short, straight_run
from gaworkbench.soccer.problem import (
    Floats,
    Obstacle,
    PathProblem,
    Scene,
    check_bounded,
    closest_share,
    norm,
    to_complex,
    to_xy,
    unit,
)
from gaworkbench.soccer.recipes import PATH_IMPROVED, PATH_PAPER, SKILL_IMPROVED, SKILL_PAPER
from gaworkbench.soccer.skills import (
    HAND_SET,
    NO_ONE,
    PASS,
    RUSH,
    SHOOT,
    SKILLS,
    SMALL_PITCH,
    SkillProblem,
    State,
    score_options,
)

MAX_SECONDS = 5400
PATH_SETTINGS = PathProblem(Scene((0, 0), (0, 0)))  # A path recipe gets the default weights and lattice.
END, TOUCH, GOAL_WIDTH = 25.0, 16.0, 6.0  # The x of the small pitch's end lines, and the y of its touchlines.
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

# All that changes in a match, as one record. A player is 4 * side + his number.
Game: TypeAlias = Any
GAME = np.dtype(
    [(name, int) for name in ("tick", "decided_at", "possession", "attackers", "holder", "receiver")]
    + [(name, int, 8) for name in ("skills", "ready_at", "stands_until")]
    + [(name, complex, 8) for name in ("positions", "destinations", "moves", "route")]
    + [("ball", complex), ("ball_velocity", complex), ("flight", float), ("score", int, 2)]
)


@dataclass(frozen=True, repr=False)
class Team:
    """Four players and what drives them.

    Parameters
    ----------
    skills : GA, function or (7, 6) weights
        A skill recipe; `(problem, rng) -> four skill names`; or weights, by which each player scores his options.
        Their rows are shoot, pass and rush on the ball, rush and defend in support, and rush and defend without the
        ball. Their columns are 1, x, y, his free space, that of his destination, and the team-mates nearer the ball.
        x is his distance from the destination, which for a pass is the receiver. y is that destination's distance
        from their goal or, without the ball, the ball's from ours. Chance settles a tie.
    paths : GA or function
        The planner of the player on the ball, as for `dribble`.
    generations : int or None
        How long a recipe evolves for one decision. None leaves it to the recipe's own limits.
    """

    name: str
    skills: GA | Callable[[SkillProblem, Generator], Sequence[str]] | Sequence[Sequence[float]] | Floats
    paths: GA | Planner = straight_run
    generations: int | None = 20

    def __post_init__(self) -> None:
        if not isinstance(self.paths, GA) and not callable(self.paths):
            raise ValueError(f"paths is a recipe or a function, but got {self.paths!r}.")
        if not isinstance(self.skills, GA) and not callable(self.skills):
            table = np.array(self.skills, object)
            if table.shape != HAND_SET.shape:
                raise ValueError(f"skills is a recipe, a function or 7 rows of 6 weights, but got {table!r:.80}.")
            vars(self)["skills"] = tuple(tuple(check_bounded("A weight", each) for each in row) for row in table)
        if self.generations is not None:
            check_count("generations", self.generations, 0)

    def __repr__(self) -> str:
        return f"Team({self.name!r})"


TEAMS = MappingProxyType(
    {
        "paper": Team("paper", SKILL_PAPER, PATH_PAPER, generations=None),
        "improved": Team("improved", SKILL_IMPROVED, PATH_IMPROVED),
        "greedy": Team("greedy", HAND_SET),
        "random": Team("random", 0 * HAND_SET),  # All that a player can do ties.
        "coached": Team("coached", np.loadtxt(bundled("data") / "soccer/coached.csv", delimiter=",")),
    }
)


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
    def score(self) -> tuple[int, ...]:
        """The home and the away team's goals."""
        return tuple(self.scores[-1].tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Match) and np.array_equal(self.positions, other.positions)

    def __repr__(self) -> str:
        return f"Match({self.home.name} {self.score[0]}, {self.away.name} {self.score[1]}, seed={self.seed})"


def play(home: Team | str, away: Team | str, *, seed: int | None = None, seconds: float = 60.0) -> Match:
    """Play a match between two `Team`s, or those of `TEAMS` by name. A coin decides who kicks off.

    Teams of weights that run straight play wholly in compiled code, thousands of matches a second.

    Examples
    --------
    >>> match = play("greedy", "random", seed=1, seconds=20)
    >>> match.positions.shape, match == play("greedy", "random", seed=1, seconds=20)
    ((201, 2, 4, 2), True)
    """
    teams, seed = (_check_team(home), _check_team(away)), check_seed(seed)
    log = np.empty(round(check_bounded("seconds", seconds, MAX_SECONDS, above=0) / TICK) + 1, GAME)
    game, rng = np.zeros(1, GAME)[0], np.random.default_rng(seed)
    game["skills"], stream = RUSH, new_stream(kernel_seed(rng))
    weights = np.array([team.skills if isinstance(team.skills, tuple) else HAND_SET for team in teams])
    pauses = any(not isinstance(team.skills, tuple) or team.paths is not straight_run for team in teams)
    planners: dict[int, Any] = {}  # Each possession starts afresh.
    while _advance(game, log, weights, pauses, stream):
        for side, team in enumerate(teams):
            if not isinstance(team.skills, tuple):
                _ask_for_skills(game, side, team, rng)
        team, possession = teams[game["attackers"]], game["possession"]
        if game["skills"][game["holder"]] == RUSH and team.paths is not straight_run:
            if possession not in planners and isinstance(team.paths, GA):
                planners = {possession: Replanner(cut_short(team.paths, team.generations), PATH_SETTINGS, rng)}
            _ask_for_route(game, planners.get(possession, team.paths))
    holders, skills, scores = (log[name].copy() for name in ("holder", "skills", "score"))
    times, positions = TICK * log["tick"], to_xy(log["positions"]).reshape(-1, 2, 4, 2)
    return Match(*teams, seed, times, positions, to_xy(log["ball"]), holders, skills.reshape(-1, 2, 4), scores)


def _check_team(team: Team | str) -> Team:
    if isinstance(team, Team):
        return team
    if team not in list(TEAMS):
        raise ValueError(f"A team is a soccer.Team or one of {', '.join(map(repr, TEAMS))}, but got {team!r:.80}.")
    return TEAMS[team]


def _ask_for_skills(game: Game, side: int, team: Any, rng: Generator) -> None:
    """Let a recipe or a function overrule the weights' choice."""
    seen: Any = to_xy(FACING[side] * game["positions"]).reshape(2, 4, 2).tolist()
    holder, own = int(game["holder"]) % 4, slice(4 * side, 4 * side + 4)
    ball = {"holder": holder} if side == game["attackers"] else {"ball": seen[1 - side][holder]}
    problem = SkillProblem(State(seen[side], seen[1 - side], **ball))
    if isinstance(team.skills, GA):
        skills = evolve(problem, cut_short(team.skills, team.generations), seed=kernel_seed(rng)).best.skills
    else:
        skills = list(team.skills(problem, rng))
    if len(skills) != 4 or not all(skill in SKILLS for skill in skills):
        raise ValueError(f"{team} must choose four of {SKILLS}, but chose {skills!r:.80}.")
    chosen = game["skills"][own] = list(map(SKILLS.index, skills))
    game["destinations"][own] = FACING[side] * to_complex(problem.destinations[range(4), chosen])


def _ask_for_route(game: Game, planner: Planner) -> None:
    """Set the holder's place after each of the coming ticks. The planner sees the pitch from his own side."""
    side = game["attackers"]
    places, moves = (to_xy(FACING[side] * game[name]).reshape(2, 4, 2) for name in ("positions", "moves"))
    here, opponents = places[side, game["holder"] % 4], zip(places[1 - side], moves[1 - side], strict=True)
    # No path avoids one who is already within reach.
    obstacles = [Obstacle(at, LEG, move / TICK) for at, move in opponents if math.dist(at, here) > LEG]
    run = ask(planner, Scene(here, (END, 0), obstacles), DRIBBLE, TICKS_A_DECISION * TICK)
    game["route"] = FACING[side] * np.interp(TICK * np.arange(1, 9), *run)


# The rules, compiled.


@kernel
def _advance(game: Game, log: Game, weights: Floats, pauses: bool, stream: Stream) -> bool:
    """Play to the end or, if Python has a say, to the next decision. Return whether there is more to play."""
    if game.possession == 0:
        _kick_off(game, int(2 * random_float(stream)), stream)
        log[0] = game
    while game.tick < len(log) - 1:
        if game.holder != NO_ONE and game.tick >= game.decided_at + TICKS_A_DECISION:
            _decide(game, weights, stream)
            if pauses:
                return True
        if game.holder != NO_ONE and game.skills[game.holder] in (SHOOT, PASS):
            _kick(game, stream)
        _run(game)
        game.tick += 1
        if game.holder == NO_ONE:
            _roll(game, stream)
        else:
            game.ball = game.positions[game.holder]
            tackler = _nearest(game, 1 - game.attackers, game.ball, LEG, game.tick)
            if tackler != NO_ONE and random_float(stream) < TACKLE:
                _give_ball(game, tackler)
        log[game.tick] = game
    return False


@allocating_subkernel
def _decide(game: Game, weights: Floats, stream: Stream) -> None:
    """Give each player the skill that scores best under his side's weights, and send the holder straight for goal."""
    seen, spots, scores = np.empty(8, np.complex128), np.empty((4, 4), np.complex128), np.empty((4, 5))
    game.decided_at = game.tick
    teamwork: Any = np.bool_(0)  # A literal False would make numba compile the scoring a second time.
    for side, facing in enumerate(FACING):
        for k in range(8):
            seen[k], game.route[k] = facing * game.positions[(4 * side + k) % 8], FACING[game.attackers] * END
        holder = game.holder % 4 if side == game.attackers else NO_ONE
        mate = score_options(seen, facing * game.ball, holder, SMALL_PITCH, teamwork, weights[side], spots, scores)
        if holder != NO_ONE:
            game.receiver = 4 * side + mate
        for number in range(4):
            player, best = 4 * side + number, -np.inf
            for skill in range(4):
                score = scores[number, skill] + 1e-9 * random_float(stream)
                if score > best:
                    best, game.skills[player], game.destinations[player] = score, skill, facing * spots[number, skill]


@subkernel
def _kick_off(game: Game, side: int, stream: Stream) -> None:
    for player in range(8):
        spot = FACING[player // 4] * FORMATION[player % 4] + 4 * FACING[side] * (player == 4 - 4 * side)
        game.positions[player] = spot + complex(2 * random_float(stream) - 1, 2 * random_float(stream) - 1)
        game.moves[player] = game.ready_at[player] = game.stands_until[player] = 0
    game.attackers = side
    _give_ball(game, 4 * side)


@subkernel
def _give_ball(game: Game, player: int) -> None:
    game.ball, game.stands_until[player] = game.positions[player], 0
    for loser in range(4 * game.attackers, 4 * game.attackers + 4):
        if player // 4 != game.attackers and norm(game.positions[loser] - game.ball) < WRONG_FOOTED:
            game.ready_at[loser] = game.stands_until[loser] = game.tick + STUMBLE
    game.attackers, game.holder = player // 4, player
    game.possession += 1
    game.decided_at = -TICKS_A_DECISION  # A decision is due at once.


@subkernel
def _kick(game: Game, stream: Stream) -> None:
    if game.skills[game.holder] == SHOOT:  # At a point just over the line, so that a shot from it has a direction.
        way, speed, game.flight = FACING[game.attackers] * (END + 0.01) - game.ball, SHOT_SPEED, 0
    else:
        way = game.positions[game.receiver] - game.ball
        speed = min(PASS_SPEED, RUN + norm(way))
        # The chip is a share of the way that the ball can go, so a pass that falls short lands like any other.
        game.flight = CHIP * min(norm(way), speed * TICK / (1 - ROLL))
    # A normal deviate, by Box and Muller's method.
    error = AIM * math.sqrt(-2 * math.log(1 - random_float(stream))) * math.cos(2 * math.pi * random_float(stream))
    game.ready_at[game.holder] = game.tick + RECOVERY
    game.holder, game.ball_velocity = NO_ONE, speed * unit(way) * np.exp(1j * error)


@subkernel
def _run(game: Game) -> None:
    """Move everyone. Defenders who rush follow the ball, and each side's nearest goes for a loose one unasked."""
    for player, at in enumerate(game.positions):
        aim, jostle, side, is_rushing = game.destinations[player], 0j, player // 4, game.skills[player] == RUSH
        if game.holder == NO_ONE:
            if player == _nearest(game, side, game.ball + 0.3 * game.ball_velocity, np.inf, game.tick):
                aim = game.ball
        elif is_rushing and player == game.holder:
            aim = at + _stride(game.route[game.tick - game.decided_at] - at, DRIBBLE)
        elif is_rushing and side != game.attackers:
            aim = game.ball
        for other in range(8):
            least, apart = ROOM if other // 4 == side else FEET, at - game.positions[other]
            if abs(apart.real) < least and 0 < norm(apart) < least and player != game.holder:
                jostle += (least - norm(apart)) / 2 * unit(apart)
        to = at + _stride(_stride(aim - at, RUN) * (game.tick >= game.stands_until[player]) + jostle, RUN)
        game.moves[player] = complex(min(max(to.real, -END), END), min(max(to.imag, -TOUCH), TOUCH)) - at
    for player in range(8):
        game.positions[player] += game.moves[player]


@subkernel
def _roll(game: Game, stream: Stream) -> None:
    """Move a loose ball, until a player stops it or it leaves the pitch."""
    start, move, speed = game.ball, game.ball_velocity * TICK, norm(game.ball_velocity)
    to_end = (math.copysign(END, move.real) - start.real) / move.real if move.real else np.inf
    to_touch = (math.copysign(TOUCH, move.imag) - start.imag) / move.imag if move.imag else np.inf
    move *= max(0.0, min(to_end, to_touch, 1.0))
    game.ball, game.ball_velocity, game.flight = start + move, ROLL * game.ball_velocity, game.flight - speed * TICK
    chance = 0 if game.flight > 0 else BLOCK if speed > PASS_SPEED + 1e-9 else 1
    taker, least = NO_ONE, LEG
    for player, at in enumerate(game.positions):
        gap = norm(start - at + closest_share(start - at, move) * move)
        gap += 1e-9 * random_float(stream)  # Chance settles a tie, so that neither side is favoured.
        if gap < least and game.ready_at[player] <= game.tick and random_float(stream) < chance:
            taker, least = player, gap
    if taker != NO_ONE:
        _give_ball(game, taker)
    elif to_end <= min(1, to_touch) and abs(game.ball.imag) < GOAL_WIDTH / 2 and speed > KEEPER:
        scorers = 0 if game.ball.real > 0 else 1
        game.score[scorers] += 1
        _kick_off(game, 1 - scorers, stream)
    elif min(to_end, to_touch) <= 1:  # Even one who is still stumbling may take the restart.
        _give_ball(game, _nearest(game, 1 - game.attackers, game.ball, np.inf, game.tick + STUMBLE))


@subkernel
def _nearest(game: Game, side: int, spot: complex, within: float, ready_by: int) -> int:
    """Of a side's players who may touch the ball by that tick, the one nearest to a spot; or NO_ONE."""
    best = NO_ONE
    for player in range(4 * side, 4 * side + 4):
        gap = norm(game.positions[player] - spot)
        if gap < within and game.ready_at[player] <= ready_by:
            best, within = player, gap
    return best


@subkernel
def _stride(move: complex, speed: float) -> complex:
    """Shorten a move to what can be run in a tick."""
    return move * float(min(1.0, speed * TICK / norm(move)))
