"""Three ways to decide where to run next: a GA, a straight line and a potential field.

A planner is a function `(scene, speed, seconds) -> waypoints`. It sees the present positions and velocities, and the
player follows its rows of x, y for so many seconds, or stands once they run out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from time import perf_counter
from typing import Literal, TypeAlias, TypeVar

import numpy as np
from numpy.random import Generator

from gaworkbench._checks import check_count, check_seed
from gaworkbench._jit import kernel, kernel_seed
from gaworkbench._population import Genomes
from gaworkbench.ga import GA, evolve
from gaworkbench.soccer.problem import Floats, MovingProblem, PathProblem, Scene, check_bounded, first_contact, frozen

Planner: TypeAlias = Callable[[Scene, float, float], Floats]

FIELD_STEP = 1 / 60
MAX_FIELD_STEPS = 10_000
MAX_WIDENING = 4.0  # While no plan is safe, the lattice grows to this many times its usual width.
PATIENCE = 1.0  # Seconds. A player does not follow a plan into a touch that is nearer than this, if he can stand.


def straight_run(scene: Scene, speed: float, seconds: float) -> Floats:
    """Head for the place where the target will be, whatever is in the way."""
    return np.array([scene.meeting_point(speed)])


def potential_field(push: float = 1.0, reach: float = 7.6, swerve: float = 0.4, horizon: float = 3.9) -> Planner:
    """Return the planner that runs down a field: the target pulls with a force of 1, and near obstacles push.

    The defaults are the best of a random search, which benchmarks/bench_soccer.py can repeat.

    Parameters
    ----------
    push, reach : float
        An obstacle whose edge is `gap` metres away pushes with `push * (1 / gap - 1 / reach)`, out to `reach`.
    swerve, horizon : float
        An obstacle that a straight run would pass within `reach`, less than `horizon` seconds from now, also pushes
        the player sideways, to widen that miss. With `swerve=0` the field ignores velocities.
    """
    push, swerve = check_bounded("push", push, least=0), check_bounded("swerve", swerve, least=0)
    reach, horizon = check_bounded("reach", reach, above=0), check_bounded("horizon", horizon, above=0)
    return partial(_follow_field, field=(push, reach, swerve, horizon))


def _follow_field(scene: Scene, speed: float, seconds: float, *, field: tuple[float, ...]) -> Floats:
    return _descend(complex(*scene.start), complex(*scene.meeting_point(speed)), scene._discs, speed, seconds, field)


@kernel
def _descend(here: complex, aim: complex, discs: Floats, speed: float, time: float, field: tuple[float, ...]) -> Floats:
    """Follow the field at full speed while the discs move on. Points and forces are complex numbers, x + iy."""
    push, reach, swerve, horizon = field
    steps = min(MAX_FIELD_STEPS, math.ceil(time / FIELD_STEP))
    tick = time / steps
    waypoints = np.empty((steps, 2))
    for step in range(steps):
        pull = (aim - here) / max(abs(aim - here), 1e-12)
        force = pull
        for disc in range(len(discs)):
            velocity, radius = complex(discs[disc, 2], discs[disc, 3]), discs[disc, 4]
            away = here - complex(discs[disc, 0], discs[disc, 1]) - velocity * step * tick
            gap = max(abs(away) - radius, 1e-3)
            force += push * max(0.0, 1 / gap - 1 / reach) * away / max(abs(away), 1e-12)
            closing = speed * pull - velocity
            when = -(away * closing.conjugate()).real / max(abs(closing) ** 2, 1e-12)
            if 0 < when < min(horizon, abs(aim - here) / speed):
                miss = away + closing * when
                side = miss / abs(miss) if abs(miss) > 1e-9 else 1j * pull
                force += swerve * max(0.0, 1 - (abs(miss) - radius) / reach) * (1 - when / horizon) * side
        here = aim if abs(aim - here) <= speed * tick else here + speed * tick * force / max(abs(force), 1e-12)
        waypoints[step, 0], waypoints[step, 1] = here.real, here.imag
    return waypoints


class Replanner:
    """A GA as a planner. Each call lays a new lattice, moves the last population onto it, and evolves that further."""

    def __init__(self, recipe: GA, settings: PathProblem, rng: Generator) -> None:
        self.recipe = recipe
        self.settings = {each.name: getattr(settings, each.name) for each in fields(PathProblem)}
        self.rng = rng
        self.last: tuple[PathProblem, Genomes] | None = None
        self.widening = 1.0
        self.evaluations = 0

    def __call__(self, scene: Scene, speed: float, seconds: float) -> Floats:
        aimed = replace(scene, target=scene.meeting_point(speed))
        problem = MovingProblem(**{**self.settings, "scene": aimed}, speed=speed)
        if problem.width is None and problem._distance and self.widening > 1:
            problem = replace(problem, width=self.widening * problem._span)
        recipe = self.recipe
        if self.last and problem._distance:
            carried = carry_over(*self.last, problem)
            recipe = recipe.replace(encoding=recipe.encoding.replace(initialise=lambda problem, size, rng: carried))
        end = evolve(problem, recipe, seed=kernel_seed(self.rng))
        self.last = problem, end.population.genomes
        self.evaluations += end.evaluations
        path = end.best
        if path.cost > 0 and problem.touched_at(path) < math.inf:  # The recipe's own cost says that it found no way.
            self.widening = min(MAX_WIDENING, 1.25 * self.widening)
            if problem.touched_at(path) < PATIENCE + seconds and _can_stand(scene, PATIENCE + seconds):
                return np.array([scene.start])
        return np.asarray(path.points[1:])


def carry_over(old: PathProblem, paths: Genomes, new: PathProblem) -> Genomes:
    """For each path on the old lattice, the genes of the nearest path on the new one."""
    genes = np.zeros((len(paths), old.lines + 2), dtype=np.int64)
    genes[:, 1:-1] = paths
    places = old._layers[np.arange(old.lines + 2), genes] - new.scene.start
    in_lines, in_points = (places @ step / (step @ step) for step in new._frame)
    lines, furthest = np.arange(1.0, new.lines + 1), np.maximum.accumulate(in_lines, axis=1)  # np.interp needs order.
    return new._nearest_genes(np.array([np.interp(lines, *path) for path in zip(furthest, in_points, strict=True)]))


def _can_stand(scene: Scene, seconds: float) -> bool:
    times = np.array([0, seconds])
    return all(
        first_contact(times, each.positions(times) - scene.start, each.radius) == math.inf for each in scene.obstacles
    )


# Running through a scene while it moves, with a new plan several times a second.

Other = TypeVar("Other")

REACH = 0.25  # The player has arrived when the target is this near.
SKIN = 1e-6  # A pass this near to an obstacle's edge is a touch, so that rounding never starts a plan inside one.
MAX_PLANS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Dribble:
    """What happened in one run.

    Attributes
    ----------
    outcome : str
        "arrived"; "collided"; or "no way found", if time ran out first. The run ends at that moment.
    times, positions : (n,) and (n, 2) arrays
        The player moves evenly from each row to the next.
    plans : list of (time, waypoints)
    plan_seconds : array
        How long each plan took to make.
    evaluations : int
        The paths that a GA scored, in all plans together.
    """

    scene: Scene
    speed: float
    outcome: Literal["arrived", "collided", "no way found"]
    times: Floats
    positions: Floats
    plans: list[tuple[float, Floats]] = field(default_factory=list)
    plan_seconds: Floats = field(default_factory=lambda: np.empty(0))
    evaluations: int = 0

    @property
    def arrived(self) -> bool:
        """Whether the player reached the target untouched."""
        return self.outcome == "arrived"

    @property
    def collided(self) -> bool:
        return self.outcome == "collided"

    @property
    def length(self) -> float:
        """The metres run."""
        return float(np.hypot(*np.diff(self.positions, axis=0).T).sum())

    @property
    def detour(self) -> float:
        """How much longer the run was than the straight line between its ends: 0.1 is 10%. NaN without an arrival."""
        straight = math.dist(self.positions[0], self.positions[-1])
        return math.nan if not self.arrived else self.length / straight - 1 if straight else 0.0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dribble):
            return NotImplemented
        same_track = np.array_equal(self.times, other.times) and np.array_equal(self.positions, other.positions)
        return same_track and (self.scene, self.outcome) == (other.scene, other.outcome)

    def __repr__(self) -> str:
        return f"Dribble({self.outcome} after {self.times[-1]:.1f} s and {self.length:.1f} m, {len(self.plans)} plans)"


def dribble(
    scene: Scene | PathProblem,
    planner: GA | Planner,
    *,
    speed: float = 7.0,
    seed: int | None = None,
    interval: float = 0.25,
    generations: int | None = 20,
    max_seconds: float | None = None,
) -> Dribble:
    """Run to the target, planning afresh as it and the obstacles move. Touches are found in continuous time.

    Parameters
    ----------
    scene : Scene or PathProblem
        A problem also gives the weights and the lattice of every re-plan.
    planner : GA or function
        A path recipe, `straight_run`, `potential_field()`, or your own `(scene, speed, seconds) -> waypoints`.
    speed : float
        In metres a second.
    interval : float
        The seconds from one plan to the next.
    generations : int or None
        How long a recipe evolves for each plan, starting from the last plan's population. None leaves it to
        the recipe's own limits.
    max_seconds : float, optional
        When to give up. By default, 5 s more than three times what a straight run needs.

    Examples
    --------
    >>> from gaworkbench import soccer
    >>> scene = soccer.Scene((0, 0), (50, 0), [soccer.Obstacle((20, 3), radius=2, velocity=(0, -1))])
    >>> dribble(scene, soccer.straight_run).outcome, dribble(scene, soccer.PATH_IMPROVED, seed=1).outcome
    ('collided', 'arrived')
    """
    settings = scene if isinstance(scene, PathProblem) else PathProblem(scene)
    scene = settings.scene
    speed, interval = check_bounded("speed", speed, above=0), check_bounded("interval", interval, above=0)
    if max_seconds is None:
        max_seconds = 5 + 3 * math.dist(scene.start, scene.meeting_point(speed)) / speed
    if not check_bounded("max_seconds", max_seconds, above=0) / interval <= MAX_PLANS:
        raise ValueError(
            f"A plan every {interval:g} s for {max_seconds:g} s is more than the limit of {MAX_PLANS:,} plans. "
            "Pass a longer interval= or a shorter max_seconds=."
        )
    plan = as_planner(cut_short(planner, generations), settings, np.random.default_rng(check_seed(seed)))

    times, positions = [np.zeros(1)], [np.array([scene.start])]
    plans: list[tuple[float, Floats]] = []
    plan_seconds = []
    ending = _ending(scene, times[0], positions[0])
    while not ending and (now := len(plans) * interval) < max_seconds:
        here, seconds = positions[-1][-1], min(interval, max_seconds - now)
        began = perf_counter()
        waypoints = check_waypoints(plan(scene.seen_at(now, here.tolist()), speed, seconds), here)
        plan_seconds.append(perf_counter() - began)
        plans.append((now, waypoints))
        knots = now + arrival_times(waypoints, speed)
        moments = np.array([*knots[knots < now + seconds], now + seconds])
        if ending := _ending(scene, moments, along(waypoints, knots, moments)):
            moments = np.array([*moments[moments < ending[0]], ending[0]])
        times.append(moments[1:])
        positions.append(along(waypoints, knots, moments[1:]))
    return Dribble(
        scene=scene,
        speed=speed,
        outcome=ending[1] if ending else "no way found",
        times=frozen(np.concatenate(times)),
        positions=frozen(np.concatenate(positions)),
        plans=plans,
        plan_seconds=frozen(plan_seconds),
        evaluations=plan.evaluations if isinstance(plan, Replanner) else 0,
    )


def cut_short(chooser: GA | Other, generations: int | None) -> GA | Other:
    """Give a recipe so many generations; anything else has none to cut."""
    if generations is None:
        return chooser
    generations = check_count("generations", generations, least=0)
    return chooser.replace(max_generations=generations) if isinstance(chooser, GA) else chooser


def as_planner(planner: GA | Planner, settings: PathProblem, rng: np.random.Generator) -> Planner:
    """Wrap a recipe, and pass a function through."""
    if isinstance(planner, GA):
        return Replanner(planner, settings, rng)
    if not callable(planner):
        raise ValueError(f"The planner is a recipe such as soccer.PATH_IMPROVED, or a function, but got {planner!r}.")
    return planner


def check_waypoints(returned: object, here: Floats) -> Floats:
    """Put the player's place in front of what a planner returned, and drop the repeats."""
    waypoints = np.asarray(returned)
    is_points = waypoints.dtype.kind in "iuf" and waypoints.ndim == 2 and waypoints.shape[1] == 2
    if not is_points or not (np.abs(waypoints) < 1e100).all():
        raise ValueError(f"A planner returns rows of finite x, y, but gave {returned!r:.80}.")
    waypoints = np.concatenate(([here], waypoints))
    return frozen(waypoints[np.concatenate(([True], np.diff(waypoints, axis=0).any(axis=1)))])


def arrival_times(waypoints: Floats, speed: float) -> Floats:
    """When each waypoint is reached, from 0."""
    return np.concatenate(([0], np.hypot(*np.diff(waypoints, axis=0).T).cumsum() / speed))


def along(waypoints: Floats, knots: Floats, times: Floats) -> Floats:
    """The places at `times` of one who passes the waypoints at `knots`."""
    return np.column_stack([np.interp(times, knots, column) for column in waypoints.T])


def _ending(scene: Scene, times: Floats, positions: Floats) -> tuple[float, Literal["arrived", "collided"]] | None:
    """The first touch or arrival on this stretch of the run. A touch wins a tie."""
    touch = math.inf
    for obstacle in scene.obstacles:
        turns = obstacle._legs[0]
        moments = np.union1d(times, turns[(times[0] < turns) & (turns < times[-1])])  # Between them, both run straight.
        player = along(positions, times, moments)
        touch = min(touch, first_contact(moments, player - obstacle.positions(moments), obstacle.radius + SKIN))
    arrival = first_contact(times, positions - scene.target_positions(times), REACH)
    if min(touch, arrival) == math.inf:
        return None
    return (arrival, "arrived") if arrival < touch else (touch, "collided")
