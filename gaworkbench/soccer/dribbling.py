"""Running through a scene while it moves, with a new plan several times a second.

A planner is a function `(scene, speed, seconds) -> waypoints`. It sees the present positions and velocities, and the
player follows its rows of x, y for so many seconds, or stands once they run out. Three come with the package: a
straight line, a potential field and any path GA.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from gaworkbench._checks import check_count, check_genomes, check_seed
from gaworkbench._jit import kernel, kernel_seed
from gaworkbench._population import Costs, Genomes
from gaworkbench._result import Result
from gaworkbench.ga import GA, evolve
from gaworkbench.soccer.problem import (
    Floats,
    Obstacle,
    PathProblem,
    Places,
    Scene,
    Slowness,
    Track,
    check_bounded,
    closest_share,
    dot,
    first_contact,
    norm,
    to_complex,
    to_point,
    to_xy,
    unit,
    weighted_length,
)

Planner: TypeAlias = Callable[[Scene, float, float], Floats]
Numbers: TypeAlias = tuple[float, ...]

REACH = 0.25  # The player has arrived when the target is this near.
SKIN = 1e-6  # A pass this near to an obstacle's edge is a touch, so that rounding never starts a plan inside one.
MAX_PLANS = 10_000
FIELD_STEP, MAX_FIELD_STEPS = 1 / 60, 10_000
MAX_WIDENING = 4.0  # While no plan is safe, the lattice grows to this many times its usual width.
PATIENCE = 1.0  # Seconds. A player does not follow a plan into a touch that is nearer than this, if he can stand.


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
    plan_seconds : list of float
        How long each plan took to make.
    """

    scene: Scene
    outcome: str
    times: Floats
    positions: Floats
    plans: list[tuple[float, Floats]]
    plan_seconds: list[float]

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
        return float(abs(np.diff(to_complex(self.positions))).sum())

    @property
    def detour(self) -> float:
        """How much longer the run was than the straight line between its ends: 0.1 is 10%. NaN without an arrival."""
        straight = math.dist(self.scene.start, self.positions[-1])
        return math.nan if not self.arrived else self.length / straight - 1 if straight else 0.0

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
    if check_bounded("max_seconds", max_seconds, above=0) / interval > MAX_PLANS:
        raise ValueError(
            f"A plan every {interval:g} s for {max_seconds:g} s is more than the limit of {MAX_PLANS:,} plans. "
            "Pass a longer interval= or a shorter max_seconds=."
        )
    if isinstance(planner, GA):
        planner = Replanner(cut_short(planner, generations), settings, np.random.default_rng(check_seed(seed)))
    elif not callable(planner):
        raise ValueError(f"The planner is a recipe such as soccer.PATH_IMPROVED, or a function, but got {planner!r}.")

    target = Obstacle(scene.target, REACH - SKIN, scene.target_velocity)
    times, places, plan_seconds = [0.0], [complex(*scene.start)], []
    plans: list[tuple[float, Floats]] = []
    touch, arrival = math.inf, 0 if math.dist(scene.start, scene.target) <= REACH else math.inf
    while min(touch, arrival, max_seconds) > times[-1]:
        now, end, began = times[-1], min((len(plans) + 1) * interval, max_seconds), perf_counter()
        knots, waypoints = ask(planner, scene.seen_at(now, to_point(places[-1])), speed, end - now)
        plan_seconds.append(perf_counter() - began)
        plans.append((now, to_xy(waypoints)))
        knots = now + knots
        plan = knots, waypoints
        touch, arrival = first_touch(scene.obstacles, plan, end), first_touch([target], plan, end)
        end = min(touch, arrival, end)
        moments = [*knots[(now < knots) & (knots < end)], end]
        times += moments
        places += list(np.interp(moments, *plan))
    outcome = "arrived" if arrival < touch else "collided" if touch < math.inf else "no way found"
    return Dribble(scene, outcome, np.array(times), to_xy(places), plans, plan_seconds)


def cut_short(recipe: GA, generations: int | None) -> GA:
    """Give a recipe so many generations for one decision."""
    return recipe if generations is None else recipe.replace(max_generations=check_count("generations", generations, 0))


def ask(planner: Planner, scene: Scene, speed: float, seconds: float) -> Track:
    """The player's run from his place through the planner's waypoints."""
    waypoints = np.asarray(planner(scene, speed, seconds))
    if waypoints.dtype.kind not in "iuf" or waypoints.shape[1:] != (2,) or not (abs(waypoints) < 1e100).all():
        raise ValueError(f"A planner returns rows of finite x, y, but gave {waypoints.tolist()!r:.80}.")
    return run_through(np.concatenate(([scene.start], waypoints)), speed)


def run_through(points: Floats, speed: float) -> Track:
    places = to_complex(points)
    return np.append(0, abs(np.diff(places)).cumsum() / speed), places


def first_touch(obstacles: Iterable[Obstacle], run: Track, end: float) -> float:
    """When a run first touches one of these obstacles; inf if it has not by `end`."""
    touch = math.inf
    for obstacle in obstacles:
        moments = np.sort(np.append(run[0], obstacle.track[0])).clip(run[0][0], end)  # Between them, both run straight.
        apart = np.interp(moments, *run) - np.interp(moments, *obstacle.track)
        touch = min(touch, first_contact(moments, apart, obstacle.radius + SKIN))
    return touch


# Planners.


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
    return partial(_follow_field, (push, reach, swerve, horizon))


def _follow_field(field: Numbers, scene: Scene, speed: float, seconds: float) -> Floats:
    aim = complex(*scene.meeting_point(speed))
    return to_xy(_descend(complex(*scene.start), aim, scene._discs, speed, seconds, field))


@kernel
def _descend(here: complex, aim: complex, discs: Places, speed: float, seconds: float, field: Numbers) -> Places:
    """Follow the field at full speed while the discs move on."""
    push, reach, swerve, horizon = field
    steps = min(MAX_FIELD_STEPS, math.ceil(seconds / FIELD_STEP))
    tick, waypoints = seconds / steps, np.empty(steps, np.complex128)
    for step in range(steps):
        force = pull = unit(aim - here)
        for disc in range(len(discs)):
            velocity, radius = discs[disc, 1], discs[disc, 2].real
            away, closing = here - discs[disc, 0] - velocity * step * tick, speed * pull - velocity
            force += push * max(0.0, 1 / max(norm(away) - radius, 1e-3) - 1 / reach) * unit(away)
            when = -dot(away, closing) / max(dot(closing, closing), 1e-12)
            if 0 < when < min(horizon, norm(aim - here) / speed):
                miss = away + closing * when
                side = unit(miss) if norm(miss) > 1e-9 else 1j * pull
                force += swerve * max(0.0, 1 - (norm(miss) - radius) / reach) * (1 - when / horizon) * side
        here = waypoints[step] = aim if norm(aim - here) <= speed * tick else here + speed * tick * unit(force)
    return waypoints


class Replanner:
    """A GA as a planner. Each call lays a new lattice, moves the last population onto it, and evolves that further.

    While the recipe's own cost says that it found no way, the lattice widens. The player then waits, if a touch is
    near and standing avoids it.
    """

    def __init__(self, recipe: GA, settings: PathProblem, rng: Generator) -> None:
        self.recipe, self.rng, self.widening = recipe, rng, 1.0
        self.settings: Any = {each.name: getattr(settings, each.name) for each in fields(PathProblem)}
        self.last: Result | None = None

    def __call__(self, scene: Scene, speed: float, seconds: float) -> Floats:
        aimed = replace(scene, target=scene.meeting_point(speed))
        problem = MovingProblem(**self.settings | {"scene": aimed}, speed=speed)
        if problem.width is None and self.widening > 1:
            problem = replace(problem, width=self.widening * problem._span or None)
        recipe = self.recipe
        if self.last and problem._way:
            carried = carry_over(self.last.problem, self.last.population.genomes, problem)
            recipe = recipe.replace(encoding=recipe.encoding.replace(initialise=lambda problem, size, rng: carried))
        self.last = evolve(problem, recipe, seed=kernel_seed(self.rng))
        points: Floats = self.last.best.points
        if self.last.cost > 0:
            run, soon = run_through(points, speed), PATIENCE + seconds
            touch = first_touch(scene.obstacles, run, run[0][-1])
            if touch < math.inf:
                self.widening = min(MAX_WIDENING, 1.25 * self.widening)
            if touch < soon < first_touch(scene.obstacles, run_through(points[:1], speed), soon):
                return points[:1]
        return points[1:]


def carry_over(old: PathProblem, paths: Genomes, new: PathProblem) -> Genomes:
    """For each path on the old lattice, the genes of the nearest path on the new one."""
    places = old._layers[range(old.lines + 2), np.pad(paths, ((0, 0), (1, 1)))] - complex(*new.scene.start)
    shares = np.maximum.accumulate((places / new._way).real, axis=1)  # np.interp needs them in order.
    lines, offsets = np.arange(1, new.lines + 1) / (new.lines + 1), (places / new._step_down).real
    return new._nearest_genes(np.array([np.interp(lines, *path) for path in zip(shares, offsets, strict=True)]))


@dataclass(frozen=True, kw_only=True)
class MovingProblem(PathProblem):
    """One re-plan of a dribble. `costs` judges whole segments, run at `speed`, against where the obstacles will be."""

    speed: float

    def costs(self, paths: Genomes) -> Costs:
        if not self._way:
            return super().costs(paths)
        weights = self.length_weight, self.clearance_weight, self.clearance_cap, self.speed
        paths = check_genomes(paths, np.int64, self.lines, self.points)
        return _run_costs(paths, self._layers, self._slowness, self.scene._discs, weights)


@kernel
def _run_costs(paths: Genomes, layers: Places, slowness: Slowness, discs: Places, weights: Numbers) -> Costs:
    """Run each path among the moving discs.

    The paper counts only the closest pass, so one close defender makes all others free to graze. Here every segment
    pays for the clearance that it lacks: by the square up to a touch, and the more the sooner it is run. A touch costs
    more than any safe path.
    """
    length_weight, clearance_weight, cap, speed = weights
    size, lines = paths.shape
    shortest = norm(layers[-1, 0] - layers[0, 0]) * min(1.0, slowness[2])
    penalty = 1 + length_weight / shortest + clearance_weight * cap * (lines + 1)
    costs = np.empty(size)
    for row in range(size):
        here, length, shortfall, time, touched_at = layers[0, 0], 0.0, 0.0, 0.0, np.inf
        for line in range(1, lines + 2):
            step = layers[line, paths[row, line - 1] if line <= lines else 0] - here
            length += weighted_length(here, step, slowness)
            duration, lack = norm(step) / speed, 0.0
            for disc in range(len(discs)):
                # Seen from the disc, the player still moves in a straight line.
                apart, move = here - discs[disc, 0] - discs[disc, 1] * time, step - discs[disc, 1] * duration
                share = closest_share(apart, move)
                apart += share * move
                room = dot(apart, apart) - discs[disc, 2].real ** 2
                lack = max(lack, cap - room)
                if room <= 0:
                    touched_at = min(touched_at, time + share * duration)
            shortfall += lack**2 / max(cap, lack, 1e-300) / (1 + time)
            here, time = here + step, time + duration
        costs[row] = -length_weight / length + clearance_weight * (shortfall - cap)
        if touched_at < np.inf:  # An early touch is worse than a late one, which there is time to mend.
            costs[row] += penalty + penalty / (1 + touched_at)
    return costs
