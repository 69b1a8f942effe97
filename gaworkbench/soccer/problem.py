"""A start, a target and the defenders between them, and the paths of Zhou and Wen (2017, section 3) across that scene.

Lengths are metres and times seconds. Users write a point as (x, y); kernels take it as the complex number x + yj.
"""

from __future__ import annotations

import cmath
import math
import reprlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import check_count, check_genomes, check_number, check_seed, check_type
from gaworkbench._jit import kernel, subkernel
from gaworkbench._population import Costs, Genomes

Point: TypeAlias = tuple[float, float]
Floats: TypeAlias = NDArray[np.float64]
Places: TypeAlias = NDArray[np.complex128]
Track: TypeAlias = tuple[Floats, Places]  # Times, and where one is at each. In between he moves evenly.
Slowness: TypeAlias = tuple[complex, float, float]  # A patch's centre and radius, and how many times its inside counts.

MAX_OBSTACLES = 1000
MAX_SIDE = 201  # Lines, and points on a line. The exact answer holds lines x points² lengths.
MAX_MAGNITUDE = 10**9  # Squares and products of such numbers stay far from overflow.


def check_bounded(name: str, value: object, most: int = MAX_MAGNITUDE, **bounds: float | None) -> float:
    """Return `value` as a float, if it is within `check_number`'s bounds and no larger in size than `most`."""
    number = check_number(name, value, **bounds)
    if abs(number) > most:
        raise ValueError(f"{name} is {most:,} at most, but got {number:g}.")
    return number


def check_list(name: str, value: Any, expected: str, least: int, most: int) -> tuple[Any, ...]:
    """Return the items of `value`, if it has so many."""
    if not np.iterable(value) or not least <= len(items := tuple(value)) <= most:
        raise ValueError(f"{name} is {expected}, but got {reprlib.repr(value)}.")
    return items


def check_point(name: str, value: Any, above: float | None = None) -> Point:
    """Return `value` as a pair of floats."""
    x, y = check_list(name, value, "a pair of numbers", 2, 2)
    if above is None and type(x) is type(y) is float and abs(x) + abs(y) <= MAX_MAGNITUDE:  # A play has thousands.
        return x, y
    return check_bounded(f"The x of {name}", x, above=above), check_bounded(f"The y of {name}", y, above=above)


def to_point(place: Any) -> Point:
    return float(place.real), float(place.imag)


def to_xy(places: Any) -> Floats:
    """Complex points as an array, whose last axis is x, y."""
    return np.array(places, order="C")[..., None].view(float)


def to_complex(points: Any) -> Any:
    """The inverse of `to_xy`."""
    return np.dot(points, (1, 1j))


@dataclass(frozen=True)
class Obstacle:
    """A defender: a moving disc that the player, a point, must not touch.

    Parameters
    ----------
    turns : sequence of (time, velocity)
        From each time on, the defender has that velocity. No planner is told of a turn before it happens.

    Examples
    --------
    >>> Obstacle((20, 1), velocity=(0, -1), turns=[(2, (1, 0))]).seen_at(5)
    Obstacle(position=(23.0, -1.0), radius=2.0, velocity=(1.0, 0.0))
    """

    position: Point
    radius: float = 2.0
    velocity: Point = (0.0, 0.0)
    turns: Sequence[tuple[float, Point]] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        turns, last = [], 0.0
        for turn in check_list("turns", self.turns, "a list", 0, MAX_MAGNITUDE):
            time, velocity = check_list("A turn", turn, "a pair (time, velocity)", 2, 2)
            last = check_bounded("The time of the next turn", time, above=last)
            turns.append((last, check_point("a turn's velocity", velocity)))
        vars(self).update(
            position=check_point("position", self.position),
            radius=check_bounded("radius", self.radius, above=0),
            velocity=check_point("velocity", self.velocity),
            turns=tuple(turns),
        )

    @cached_property
    def track(self) -> Track:
        """When and where each straight leg begins. The last one outlasts any run."""
        starts, velocities = zip((0.0, self.velocity), *self.turns, strict=True)
        times = np.array([*starts, 2**30])
        return times, np.cumsum([complex(*self.position), *to_complex(velocities) * np.diff(times)])

    def seen_at(self, time: float) -> Obstacle:
        """What an onlooker knows at that time: the position and the velocity."""
        turned = int(self.track[0][1:-1].searchsorted(time, "right"))
        velocity = self.turns[turned - 1][1] if turned else self.velocity
        return Obstacle(to_point(np.interp(time, *self.track)), self.radius, velocity)


@dataclass(frozen=True)
class Patch:
    """A slow disc of pitch. The part of a path inside it counts `delay_weight` times its length."""

    centre: Point
    radius: float

    def __post_init__(self) -> None:
        vars(self).update(
            centre=check_point("centre", self.centre), radius=check_bounded("radius", self.radius, above=0)
        )


@dataclass(frozen=True, repr=False)
class Scene:
    """A player at `start` has to reach `target` without touching an obstacle.

    Examples
    --------
    >>> Scene(start=(0, 0), target=(50, 0), obstacles=[Obstacle((20, 1), radius=2, velocity=(0, -1))])
    Scene((0, 0) to (50, 0), 1 obstacle)
    """

    start: Point
    target: Point
    obstacles: Sequence[Obstacle] = ()
    target_velocity: Point = (0.0, 0.0)
    delayed: Patch | None = None

    def __post_init__(self) -> None:
        for name in ("start", "target", "target_velocity"):
            vars(self)[name] = check_point(name, getattr(self, name))
        vars(self)["obstacles"] = check_list("obstacles", self.obstacles, "a list of at most 1,000", 0, MAX_OBSTACLES)
        for number, obstacle in enumerate(self.obstacles):
            if math.dist(self.start, check_type(obstacle, Obstacle).position) <= obstacle.radius:
                raise ValueError(
                    f"The start {_show(self.start)} is inside obstacle {number}, which has radius {obstacle.radius:g} "
                    f"around {_show(obstacle.position)}. Move one of them, or make the radius smaller."
                )
        if self.delayed is not None:
            check_type(self.delayed, Patch)

    @cached_property
    def _discs(self) -> Places:
        """The obstacles as kernels take them: rows of position, velocity and radius."""
        rows = [(complex(*each.position), complex(*each.velocity), each.radius) for each in self.obstacles]
        return np.array(rows, complex).reshape(-1, 3)

    def target_at(self, time: float) -> Point:
        """Where the target is at that time."""
        return to_point(complex(*self.target) + time * complex(*self.target_velocity))

    def seen_at(self, time: float, player: Point) -> Scene:
        """The scene as a player standing there would see it at that time."""
        obstacles = [each.seen_at(time) for each in self.obstacles]
        return replace(self, start=player, target=self.target_at(time), obstacles=obstacles)

    def meeting_point(self, speed: float) -> Point:
        """Where a straight run meets the target; the target's present place if it cannot be caught."""
        target, velocity = complex(*self.target), complex(*self.target_velocity)
        way = target - complex(*self.start)
        # The earlier root of |way + velocity t| = speed t, in the form that survives a target as fast as the player.
        squared, away = dot(way, way), dot(way, velocity)
        discriminant = away**2 + squared * (speed**2 - dot(velocity, velocity))
        closing = math.sqrt(discriminant) - away if discriminant >= 0 else 0
        if closing > 1e-6 * squared:
            target += velocity * squared / closing
        return to_point(target)

    def __repr__(self) -> str:
        count, patch = len(self.obstacles), ", a slow patch" if self.delayed else ""
        return f"Scene({_show(self.start)} to {_show(self.target)}, {count} obstacle{'s' * (count != 1)}{patch})"


def _show(point: Point) -> str:
    return f"({point[0]:.4g}, {point[1]:.4g})"


def generate(defenders: int = 4, *, seed: int | None = None, moving: bool = True, swerve: float = 0.0) -> Scene:
    """Draw a 50 m run with defenders in the way, each of radius 2 to 3 m.

    Parameters
    ----------
    moving : bool
        The target drifts at up to 1.5 m/s, and each defender runs at 2 to 5 m/s so as to pass within 4 m of a player
        who heads straight for it at 7 m/s. If False, all stand still, the defenders at those passing places.
    swerve : float
        Moving defenders turn once a second, by a normal angle with this deviation in degrees.

    Examples
    --------
    >>> generate(4, seed=1)
    Scene((0, 0) to (50, 0), 4 obstacles)
    """
    check_count("defenders", defenders, 0, MAX_OBSTACLES)
    swerve = math.radians(check_bounded("swerve", swerve, least=0)) * moving
    rng = np.random.default_rng(check_seed(seed))
    drift = cmath.rect(*rng.uniform(0, (1.5 * moving, math.tau)))
    empty = Scene((0, 0), (50, 0), target_velocity=to_point(drift))
    run, obstacles = complex(*empty.meeting_point(7)), []
    for _ in range(defenders):
        radius, pace, heading, share, aside = rng.uniform((2, 2, 0, 0.2, -4), (3, 5, math.tau, 0.85, 4))
        velocity = cmath.rect(pace * moving, heading)
        position = share * (run - velocity * abs(run) / 7) + 1j * aside
        position *= max(1, (radius + 1) / abs(position))  # Clear of the start.
        swerved = to_xy(velocity * np.exp(1j * swerve * rng.normal(size=15).cumsum()))
        turns = list(enumerate(swerved, 1)) if swerve else []
        obstacles.append(Obstacle(to_point(position), radius, to_point(velocity), turns))
    return replace(empty, obstacles=obstacles)


@dataclass(frozen=True)
class Path:
    """One way across the lattice.

    Attributes
    ----------
    genes : tuple of int
        The point chosen on each line; 0 is the top, which is on the player's left.
    points : (lines + 2, 2) array
        The start, the waypoints and the target.
    length : float
        In metres, without the delay weight.
    clearance : float
        The least distance² - radius² from a waypoint to an obstacle, in m², up to the problem's cap.
    safe : bool
        Whether every whole segment misses the obstacles where they stand. The paper's fitness does not ask.
    """

    genes: tuple[int, ...]
    points: Floats = field(repr=False, compare=False)
    length: float
    clearance: float
    safe: bool
    cost: float


@dataclass(frozen=True)
class PathProblem:
    """Find the path of greatest fitness, `length_weight / length + clearance_weight * clearance`.

    The cost is the negative of that fitness. The scene is taken as it stands; `dribble` sets it moving.

    Parameters
    ----------
    length_weight, clearance_weight : float
        The paper's α (100 to 300) and β (0.1 to 0.5).
    delay_weight : float
        How many times a metre counts inside the scene's slow patch. The patch does not slow a dribbler down.
    clearance_cap : float
        Clearance beyond this many m² earns nothing. Without a cap the best path runs along the lattice's edge.
    lines, points : int
        So many lines cross the way from start to target, with so many points on each.
    width : float, optional
        The lines' length. By default 0.64 of the distance, or more if the obstacles are large. A scene has no
        touchlines.

    Examples
    --------
    >>> problem = PathProblem(Scene((0, 0), (50, 0)), lines=3, points=5)
    >>> problem.costs([[2, 2, 2]]).round(9).tolist()  # 200 / 50 + 0.3 * 9
    [-6.7]
    """

    scene: Scene
    length_weight: float = 200.0
    clearance_weight: float = 0.3
    _: KW_ONLY
    delay_weight: float = 1.5
    clearance_cap: float = 9.0
    lines: int = 12
    points: int = 31
    width: float | None = None

    def __post_init__(self) -> None:
        check_type(self.scene, Scene)
        own = vars(self)
        for name in ("length_weight", "clearance_weight", "clearance_cap"):
            own[name] = check_bounded(name, own[name], least=0)
        for name in ("lines", "points"):
            own[name] = check_count(name, own[name], most=MAX_SIDE)
        own["delay_weight"] = check_bounded("delay_weight", self.delay_weight, above=0)
        if self.width is not None:
            own["width"] = check_bounded("width", self.width, above=0)

    @cached_property
    def _way(self) -> complex:
        """From start to target; 0 if rounding alone could part them."""
        way = complex(*self.scene.target) - complex(*self.scene.start)
        return way if abs(way) > 1e-6 else 0

    @property
    def _span(self) -> float:
        """The length of a line: `width`, or its default."""
        distance, largest = abs(self._way), max((each.radius for each in self.scene.obstacles), default=0)
        return self.width or max(0.64 * distance, min(8 * largest, 4 * distance))

    @property
    def _step_down(self) -> complex:
        """From one point of a line to the next."""
        return -1j * complex(unit(self._way)) * self._span / (self.points + 1)

    @cached_property
    def _layers(self) -> Places:
        """The lattice between two more lines, whose points all lie on the start and on the target."""
        middles = complex(*self.scene.start) + np.arange(self.lines + 2) / (self.lines + 1) * self._way
        layers = middles[:, None].repeat(self.points, axis=1)
        layers[1:-1] += (np.arange(self.points) - (self.points - 1) / 2) * self._step_down
        return layers

    @property
    def lattice(self) -> Floats:
        """The x and y of every point, with shape (lines, points, 2)."""
        return to_xy(self._layers[1:-1])

    @cached_property
    def _clearances(self) -> Floats:
        """The capped clearance of each point of `_layers`. No gene moves the two ends, so they get the cap."""
        clearances = np.full(self._layers.shape, self.clearance_cap)
        for position, _, radius in self.scene._discs:
            apart = self._layers[1:-1] - position
            clearances[1:-1] = np.minimum(clearances[1:-1], dot(apart, apart) - radius.real**2)
        return clearances

    @cached_property
    def _slowness(self) -> Slowness:
        patch = self.scene.delayed
        return (complex(*patch.centre), patch.radius, self.delay_weight) if patch else (0j, 0.0, 1.0)

    def costs(self, paths: Genomes) -> Costs:
        """The cost of each row of genes. It looks at waypoints only, and at obstacles where they stand."""
        paths = check_genomes(paths, np.int64, self.lines, self.points)
        weights = self.length_weight, self.clearance_weight
        costs = _waypoint_costs(paths, self._layers, self._clearances, self._slowness, weights)
        return costs if self._way else np.zeros(len(paths))

    def path(self, genes: Genomes, cost: float | None = None) -> Path:
        """Decode one row of genes."""
        own_cost = self.costs(np.array([genes])).item()  # Also checks the genes.
        chosen = np.arange(self.lines + 2), np.array([0, *genes, 0])
        places = self._layers[chosen][: None if self._way else 1]
        order = np.arange(float(len(places)))
        return Path(
            genes=tuple(map(int, genes)),
            points=to_xy(places),
            length=float(norm(np.diff(places)).sum()),
            clearance=float(self._clearances[chosen].min()),
            safe=all(first_contact(order, places - at, radius.real) == math.inf for at, _, radius in self.scene._discs),
            cost=own_cost if cost is None else cost,
        )

    def _nearest_genes(self, offsets: Floats) -> Genomes:
        """The points nearest to these offsets, which count points down from the middle of a line."""
        return np.rint(offsets + (self.points - 1) / 2).clip(0, self.points - 1).astype(np.int64)


def best_path(problem: PathProblem) -> Path:
    """Find the lattice path of least cost.

    The best path is the shortest of those that have its clearance. So find the shortest path, shut out every point
    with as little clearance as that path has, and repeat until a line has no point left.

    Examples
    --------
    >>> from gaworkbench import soccer
    >>> scene = soccer.Scene((0, 0), (50, 0), [soccer.Obstacle((20, 1), radius=2)])
    >>> path = best_path(soccer.PathProblem(scene))
    >>> round(path.length, 1), path.safe
    (50.8, True)
    """
    clearances, lines = check_type(problem, PathProblem)._clearances, pairwise(problem._layers[..., None])
    steps = [weighted_length(here, there.T - here, problem._slowness) for here, there in lines]
    candidates, least = [], -np.inf
    while (clearances > least).any(axis=1).all():
        candidates.append(_shortest(steps, np.where(clearances > least, 0, np.inf)))
        least = clearances[range(1, problem.lines + 1), candidates[-1]].min()
    return problem.path(candidates[problem.costs(np.array(candidates)).argmin()])


def _shortest(steps: list[Floats], tolls: Floats) -> Genomes:
    """Dynamic programming, line by line. A point that is shut has an infinite toll."""
    lengths, paths = tolls[0], np.zeros((tolls.shape[1], len(steps)), int)  # The shortest way to each point of a line.
    for line, step in enumerate(steps):
        ways = lengths[:, None] + step
        came_from = ways.argmin(axis=0)
        lengths, paths = ways.min(axis=0) + tolls[line + 1], paths[came_from]
        paths[:, line] = came_from
    return paths[0, 1:]


# Compiled geometry. Kernels pass numbers to the subkernels, and Python may pass arrays.


@subkernel
def dot(a: Any, b: Any) -> Any:
    return a.real * b.real + a.imag * b.imag


@subkernel
def norm(z: Any) -> Any:
    """Several times faster than `abs`, which guards against overflow."""
    return np.sqrt(dot(z, z))


@subkernel
def unit(z: Any) -> Any:
    """The direction of z, or 0."""
    return z * (1 / np.maximum(norm(z), 1e-12))


@subkernel
def closest_share(start: complex, move: complex) -> float:
    """How far along this move, from 0 to 1, it passes closest to the origin."""
    return float(min(1.0, max(0.0, -dot(start, move) / max(dot(move, move), 1e-300))))


@subkernel
def weighted_length(start: Any, move: Any, slowness: Slowness) -> Any:
    """The length of a move, of which the part inside the slow patch counts extra."""
    centre, radius, weight = slowness
    length = norm(move)
    if radius == 0:
        return length
    seen = (centre - start) * unit(move).conjugate()  # The centre, with the move as the x axis.
    half_chord = np.sqrt(np.maximum(0.0, radius**2 - seen.imag**2))
    inside = np.minimum(length, seen.real + half_chord) - np.maximum(0.0, seen.real - half_chord)
    return length + (weight - 1) * np.maximum(0.0, inside)


@kernel
def _waypoint_costs(paths: Genomes, layers: Places, clearances: Floats, slowness: Slowness, weights: Point) -> Costs:
    size, lines = paths.shape
    costs = np.empty(size)
    for row in range(size):
        here, length, clearance = layers[0, 0], 0.0, np.inf
        for line in range(1, lines + 2):
            point = paths[row, line - 1] if line <= lines else 0
            length += weighted_length(here, layers[line, point] - here, slowness)
            here, clearance = layers[line, point], min(clearance, clearances[line, point])
        costs[row] = -weights[0] / length - weights[1] * clearance
    return costs


@kernel
def first_contact(times: Floats, places: Places, radius: float) -> float:
    """When a point that moves evenly between these places first comes within `radius` of the origin; or inf."""
    for k, here in enumerate(places):
        then = min(k + 1, len(places) - 1)
        move, outside = places[then] - here, dot(here, here) - radius**2
        if outside <= 0:
            return float(times[k])
        if norm(here + closest_share(here, move) * move) <= radius:
            closing = -dot(here, move)
            share = outside / (closing + math.sqrt(max(0.0, closing**2 - dot(move, move) * outside)))
            return float(times[k] + share * (times[then] - times[k]))
    return np.inf
