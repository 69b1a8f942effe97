"""A small four-a-side game, like the one that Zhou and Wen (2017) put their GAs in. Its rules are ours."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gaworkbench._engine import GA, check_seed, evolve, kernel_seed
from gaworkbench.soccer._dribble import along, arrival_times, as_planner, check_waypoints, cut_short
from gaworkbench.soccer._problem import PathProblem
from gaworkbench.soccer._scene import Floats, Obstacle, Scene, check_bounded, frozen
from gaworkbench.soccer._skills import RUSH, SKILLS, SMALL_PITCH, SkillProblem, State
from gaworkbench.soccer._teams import Team, check_team

HALF = np.array(SMALL_PITCH) / 2
GOAL_WIDTH = 6.0
FORMATION = np.array([(-1.0, 0.0), (-7.0, 8.0), (-7.0, -8.0), (-15.0, 0.0)])
FACING = (1, -1)  # A half turn of the pitch lets the away side, too, attack towards +x.
PATH_SETTINGS = PathProblem(Scene((0, 0), (0, 0)))  # The default weights and lattice.

TICK, TICKS_A_DECISION = 0.1, 5
MAX_SECONDS = 5400
DRIBBLE, RUN, PASS_SPEED, SHOT_SPEED = 5.0, 6.0, 16.0, 24.0  # Metres a second.
ROLL = 0.93  # The share of its speed that a loose ball keeps in a tick.
KEEPER = 14.0  # A keeper, who does nothing else, holds any ball slower than this: a shot from beyond some 15 m.
CHIP = 0.7  # The share of a pass that the ball spends in the air.
AIM = 0.15  # The deviation of a kick's direction, in radians.
# How near each of the eight lets each other come: team-mates keep their distance, and opponents only their feet.
ROOM = np.kron([[3.0, 1.0], [1.0, 3.0]], np.ones((4, 4)))
LEG = 1.2  # How far a player reaches for the ball.
TACKLE, BLOCK = 0.4, 0.5  # The chances of taking a held ball in one tick, and of stopping a fast one.
RECOVERY = 8  # Ticks for which a kicker cannot touch the ball.
# Those within so many metres of a lost ball stand for so many ticks. Else every match is one scrum.
WRONG_FOOTED, STUMBLE = 5.0, 12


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
    game = Game(teams, np.random.default_rng(seed))
    frames = [game.snapshot()]
    for _ in range(round(seconds / TICK)):
        game.step()
        frames.append(game.snapshot())
    return Match(*teams, seed, frozen(TICK * np.arange(len(frames))), *map(np.array, zip(*frames, strict=True)))


class Game:
    """The state of play. A player is a pair (side, number)."""

    def __init__(self, teams: tuple[Team, Team], rng: Generator) -> None:
        self.teams, self.rng = teams, rng
        self.choosers = [cut_short(team.skills, team.generations) for team in teams]
        self.dribblers = [cut_short(team.paths, team.generations) for team in teams]
        self.tick = 0
        self.score = [0, 0]
        self.skills = np.full((2, 4), RUSH)
        self.kick_off(int(rng.integers(2)))

    def snapshot(self) -> tuple[Floats, Floats, int, NDArray[np.int64], list[int]]:
        holder = -1 if self.holder is None else 4 * self.holder[0] + self.holder[1]
        return self.positions.copy(), self.ball.copy(), holder, self.skills.copy(), self.score.copy()

    def step(self) -> None:
        if self.holder and self.tick >= self.next_decision:
            self.decide(self.holder)
        self.run()
        self.tick += 1
        if self.holder:
            self.carry(self.holder)
        else:
            self.roll()

    def kick_off(self, side: int) -> None:
        lined_up = np.array([FORMATION, -FORMATION]) + self.rng.uniform(-1, 1, (2, 4, 2))
        lined_up[1 - side, 0, 0] += 4 * FACING[side]
        self.positions: Floats = lined_up
        self.destinations = lined_up.copy()
        self.velocities = np.zeros((2, 4, 2))
        self.ready_at = np.zeros((2, 4), dtype=np.int64)
        self.stands_until = np.zeros((2, 4), dtype=np.int64)
        self.attackers = side
        self.give_ball(side, 0)

    def give_ball(self, side: int, number: int) -> None:
        self.stands_until[side, number] = 0
        if side != self.attackers:
            beaten = np.linalg.norm(self.positions[1 - side] - self.positions[side, number], axis=1) < WRONG_FOOTED
            self.ready_at[1 - side, beaten] = self.stands_until[1 - side, beaten] = self.tick + STUMBLE
        self.attackers = side
        self.holder: tuple[int, int] | None = side, number
        self.ball: Floats = self.positions[side, number].copy()
        self.ball_velocity = np.zeros(2)
        self.next_decision = self.tick
        self.planner = as_planner(self.dribblers[side], PATH_SETTINGS, self.rng)  # Each possession starts afresh.

    def decide(self, holder: tuple[int, int]) -> None:
        """Have both teams choose their skills, and the holder act on his."""
        self.next_decision = self.tick + TICKS_A_DECISION
        attackers, number = holder
        self.choose_skills(1 - attackers, None)
        problem, skills = self.choose_skills(attackers, number)
        self.route = [self.ball] * TICKS_A_DECISION
        if skills[number] == "shoot":
            self.kick(holder, FACING[attackers] * np.array([HALF[0], 0]), SHOT_SPEED)
        elif skills[number] == "pass" and (mate := problem.receiver(skills)) is not None:
            # A chip: it flies over everyone for most of the way, and comes to the receiver at a running pace.
            distance = math.dist(self.ball, self.positions[attackers, mate])
            self.kick(holder, self.positions[attackers, mate], min(PASS_SPEED, RUN + distance), CHIP * distance)
        elif skills[number] == "rush":
            self.route = list(FACING[attackers] * self.plan_dribble(attackers))

    def choose_skills(self, side: int, holder: int | None) -> tuple[SkillProblem, list[str]]:
        seen = (FACING[side] * self.positions).tolist()
        ball = (FACING[side] * self.ball).tolist() if holder is None else None
        problem = SkillProblem(State(seen[side], seen[1 - side], holder=holder, ball=ball), self.teams[side].teamwork)
        chooser = self.choosers[side]
        if isinstance(chooser, GA):
            skills = list(evolve(problem, chooser, seed=kernel_seed(self.rng)).best.skills)
        else:
            skills = list(chooser(problem, self.rng))
        if len(skills) != 4 or not all(skill in SKILLS for skill in skills):
            raise ValueError(f"{self.teams[side]} must choose four of {SKILLS}, but chose {skills!r:.80}.")
        self.skills[side] = [SKILLS.index(skill) for skill in skills]
        self.destinations[side] = FACING[side] * problem.destinations[range(4), self.skills[side]]
        return problem, skills

    def plan_dribble(self, side: int) -> Floats:
        """The holder's place after each of the coming ticks, as his own side sees the pitch."""
        here = FACING[side] * self.ball
        opponents = zip(FACING[side] * self.positions[1 - side], FACING[side] * self.velocities[1 - side], strict=True)
        # No path avoids one who is already within reach.
        obstacles = [Obstacle(at, LEG, velocity) for at, velocity in opponents if math.dist(at, here) > LEG]
        scene = Scene(here.tolist(), (HALF[0], 0), obstacles)
        waypoints = check_waypoints(self.planner(scene, DRIBBLE, TICKS_A_DECISION * TICK), here)
        return along(waypoints, arrival_times(waypoints, DRIBBLE), TICK * np.arange(1.0, TICKS_A_DECISION + 1))

    def kick(self, kicker: tuple[int, int], aim: Floats, speed: float, flight: float = 0.0) -> None:
        dx, dy = aim - self.ball
        angle = math.atan2(dy, dx) + AIM * self.rng.normal()
        self.ball_velocity = speed * np.array([math.cos(angle), math.sin(angle)])
        self.holder, self.flight = None, flight
        self.ready_at[kicker] = self.tick + RECOVERY

    def run(self) -> None:
        """Move everyone. Those who rush follow the ball, and each side's nearest goes for a loose one unasked."""
        aims = self.destinations.copy()
        if self.holder:
            defenders = 1 - self.holder[0]
            aims[defenders, self.skills[defenders] == RUSH] = self.ball
            aims[self.holder] = self.route.pop(0)
        else:
            aims[[0, 1], self.reach(self.ball + 0.3 * self.ball_velocity).argmin(axis=1)] = self.ball
        is_standing = self.tick < self.stands_until
        aims[is_standing] = self.positions[is_standing]
        jostles = _jostles(self.positions)
        if self.holder:
            jostles[self.holder] = 0
        moves = _stride(_stride(aims - self.positions) + jostles)
        moves = (self.positions + moves).clip(-HALF, HALF) - self.positions
        self.positions, self.velocities = self.positions + moves, moves / TICK

    def reach(self, spots: Floats) -> Floats:
        """How far each player is from a spot; infinitely far while he recovers."""
        return np.where(self.ready_at <= self.tick, np.linalg.norm(self.positions - spots, axis=2), np.inf)

    def carry(self, holder: tuple[int, int]) -> None:
        self.ball = self.positions[holder].copy()
        side = 1 - holder[0]
        distances = self.reach(self.ball)[side]
        if distances.min() < LEG and self.rng.random() < TACKLE:
            self.give_ball(side, int(distances.argmin()))

    def roll(self) -> None:
        """Move a loose ball, until a player stops it or it leaves the pitch."""
        move = self.ball_velocity * TICK
        with np.errstate(divide="ignore", invalid="ignore"):
            to_line = np.where(move == 0, np.inf, (np.sign(move) * HALF - self.ball) / move)
        move *= float(to_line.min().clip(0, 1))
        share = ((self.positions - self.ball) @ move / (move @ move + 1e-12)).clip(0, 1)
        distances = self.reach(self.ball + share[..., None] * move)
        speed = np.hypot(*self.ball_velocity)
        self.flight -= speed * TICK
        chance = 0 if self.flight > 0 else BLOCK if speed > PASS_SPEED else 1
        stops = (distances < LEG) & (self.rng.random((2, 4)) < chance)
        self.ball = self.ball + move
        self.ball_velocity = ROLL * self.ball_velocity
        if stops.any():
            # Chance decides between two who are equally near, so that neither side is favoured.
            nearness = np.where(stops, distances + 1e-9 * self.rng.random((2, 4)), np.inf)
            self.give_ball(*divmod(int(nearness.argmin()), 4))
        elif to_line[0] <= min(1, to_line[1]) and abs(self.ball[1]) < GOAL_WIDTH / 2 and speed > KEEPER:
            scorers = 0 if self.ball[0] > 0 else 1
            self.score[scorers] += 1
            self.kick_off(1 - scorers)
        elif to_line.min() <= 1:
            side = 1 - self.attackers
            self.give_ball(side, int(np.linalg.norm(self.positions[side] - self.ball, axis=1).argmin()))


def _stride(moves: Floats) -> Floats:
    """Shorten each move to what can be run in a tick."""
    return np.asarray(moves * RUN * TICK / np.linalg.norm(moves, axis=2, keepdims=True).clip(RUN * TICK))


def _jostles(positions: Floats) -> Floats:
    """How far each player steps back from those who crowd him."""
    apart = positions.reshape(8, 1, 2) - positions.reshape(8, 2)
    distances = np.linalg.norm(apart, axis=2).clip(1e-9)
    pushes = apart * ((ROOM - distances).clip(0) / distances / 2)[..., None]
    return np.asarray(pushes.sum(axis=1).reshape(2, 4, 2))
