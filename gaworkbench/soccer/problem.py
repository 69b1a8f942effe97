"""A start, a target and the defenders between them. Lengths are metres and times seconds."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from gaworkbench._checks import GenomeError, check_count, check_genomes, check_number, check_seed
from gaworkbench._jit import kernel, subkernel
from gaworkbench._population import Costs, Genomes

Point: TypeAlias = tuple[float, float]
Floats: TypeAlias = NDArray[np.float64]

MAX_OBSTACLES = 1000
MAX_MAGNITUDE = 1e9  # Squares and products of such numbers stay far from overflow.


def check_bounded(name: str, value: object, *, above: float | None = None, least: float | None = None) -> float:
    """Return `value` as a float, if it is within the bounds given and safe to compute with."""
    if isinstance(value, Real) and MAX_MAGNITUDE < abs(cast(float, value)) < math.inf:
        raise ValueError(f"{name} may be {MAX_MAGNITUDE:g} in size at most, but got {reprlib.repr(value)}.")
    return check_number(name, value, above=above, least=least)


def check_point(name: str, value: Any) -> Point:
    """Return `value` as a pair of floats."""
    x, y = _pair(name, value, "(x, y)")
    if type(x) is type(y) is float and abs(x) + abs(y) <= MAX_MAGNITUDE:  # A recorded play has thousands of points.
        return x, y
    return check_bounded(f"The x of {name}", x), check_bounded(f"The y of {name}", y)


def check_sides(name: str, value: Any) -> Point:
    """Return `value` as a length and a width."""
    length, width = _pair(name, value, "(length, width)")
    return check_bounded(f"{name}'s length", length, above=0), check_bounded(f"{name}'s width", width, above=0)


def check_genes(genomes: object, length: int, values: int) -> Genomes:
    """Return rows of `length` genes, each from 0 to `values` - 1, as a kernel takes them."""
    rows = check_genomes(genomes, np.int64, length)
    if rows.view(np.uint64).max(initial=0) >= values:  # Read without its sign, a negative gene is huge.
        raise GenomeError(f"A gene here is 0 to {values - 1}, but got {rows[(rows < 0) | (rows >= values)][0]}.")
    return rows


def _pair(name: str, value: Any, form: str) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise ValueError(f"{name} is a pair {form}, but got {reprlib.repr(value)}.") from None
    return first, second


def _items(name: str, value: Any) -> tuple[Any, ...]:
    if not isinstance(value, Iterable) or isinstance(value, str | dict):
        raise ValueError(f"{name} is a list, but got {reprlib.repr(value)}.")
    return tuple(value)


def frozen(values: Any) -> Floats:
    """A read-only copy, as floats."""
    array = np.array(values, dtype=np.float64, order="C")
    array.flags.writeable = False
    return array


@dataclass(frozen=True, repr=False)
class Obstacle:
    """A defender: a moving disc that the player, a point, must not touch.

    Parameters
    ----------
    turns : sequence of (time, velocity)
        From each time on, the defender has that velocity. No planner is told of a turn before it happens.

    Examples
    --------
    >>> Obstacle((20, 1), velocity=(0, -1), turns=[(2, (1, 0))]).positions([0, 2, 5]).tolist()
    [[20.0, 1.0], [20.0, -1.0], [23.0, -1.0]]
    """

    position: Point
    radius: float = 2.0
    velocity: Point = (0.0, 0.0)
    turns: Sequence[tuple[float, Point]] = ()

    def __post_init__(self) -> None:
        store = partial(object.__setattr__, self)
        store("position", check_point("position", self.position))
        store("radius", check_bounded("radius", self.radius, above=0))
        store("velocity", check_point("velocity", self.velocity))
        turns: list[tuple[float, Point]] = []
        for turn in _items("turns", self.turns):
            time, velocity = _pair("A turn", turn, "(time, velocity)")
            time = check_bounded("The time of the next turn", time, above=turns[-1][0] if turns else 0)
            turns.append((time, check_point("a turn's velocity", velocity)))
        store("turns", tuple(turns))

    @cached_property
    def _legs(self) -> tuple[Floats, Floats, Floats]:
        """When and where each straight leg begins, and its velocity."""
        times = np.array([0.0, *(time for time, _ in self.turns)])
        velocities = np.array([self.velocity, *(velocity for _, velocity in self.turns)])
        return times, np.cumsum([self.position, *(velocities[:-1] * np.diff(times)[:, None])], axis=0), velocities

    def positions(self, times: Sequence[float] | Floats) -> Floats:
        """Where the defender is at each of these times, as rows of x, y."""
        begins, origins, velocities = self._legs
        leg = begins[1:].searchsorted(times, side="right")
        return np.asarray(origins[leg] + velocities[leg] * (times - begins[leg])[:, None])

    def seen_at(self, time: float) -> Obstacle:
        """What an onlooker knows at that time: the position and the velocity."""
        begins, _, velocities = self._legs
        leg = begins[1:].searchsorted(time, side="right")
        return Obstacle(self.positions([time])[0].tolist(), self.radius, velocities[leg].tolist())

    def __repr__(self) -> str:
        turns = f", {len(self.turns)} turns" if self.turns else ""
        return f"Obstacle({_show(self.position)}, radius={self.radius:g}, velocity={_show(self.velocity)}{turns})"


@dataclass(frozen=True)
class Patch:
    """A slow disc of pitch. The part of a path inside it counts `delay_weight` times its length."""

    centre: Point
    radius: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "centre", check_point("centre", self.centre))
        object.__setattr__(self, "radius", check_bounded("radius", self.radius, above=0))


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
        store = partial(object.__setattr__, self)
        for name in ("start", "target", "target_velocity"):
            store(name, check_point(name, getattr(self, name)))
        store("obstacles", _items("obstacles", self.obstacles))
        if len(self.obstacles) > MAX_OBSTACLES:
            raise ValueError(f"A scene holds at most {MAX_OBSTACLES:,} obstacles, but got {len(self.obstacles):,}.")
        for number, obstacle in enumerate(self.obstacles):
            if not isinstance(obstacle, Obstacle):
                raise ValueError(f"Obstacle {number} is {reprlib.repr(obstacle)}. Write soccer.Obstacle((x, y)).")
            if math.dist(self.start, obstacle.position) <= obstacle.radius:
                raise ValueError(
                    f"The start {_show(self.start)} is inside obstacle {number}, which has radius {obstacle.radius:g} "
                    f"around {_show(obstacle.position)}. Move one of them, or make the radius smaller."
                )
        if not isinstance(self.delayed, Patch | None):
            raise ValueError(f"delayed is a soccer.Patch(centre, radius), but got {reprlib.repr(self.delayed)}.")

    @cached_property
    def _discs(self) -> Floats:
        """A row for each obstacle: x, y, the two parts of its velocity, and its radius."""
        return frozen([(*each.position, *each.velocity, each.radius) for each in self.obstacles]).reshape(-1, 5)

    def target_positions(self, times: Sequence[float] | Floats) -> Floats:
        """Where the target is at each of these times, as rows of x, y."""
        return np.asarray(self.target + np.multiply.outer(times, self.target_velocity))

    def seen_at(self, time: float, player: Point) -> Scene:
        """The scene as a player standing there would see it at that time."""
        target = self.target_positions([time])[0].tolist()
        return replace(self, start=player, target=target, obstacles=[each.seen_at(time) for each in self.obstacles])

    def meeting_point(self, speed: float) -> Point:
        """Where a straight run meets the target; the target's present place if it cannot be caught."""
        (x, y), (vx, vy) = self.target, self.target_velocity
        dx, dy = x - self.start[0], y - self.start[1]
        # The earlier root of |d + v t| = speed t, in the form that survives a target as fast as the player.
        squared, away = dx * dx + dy * dy, dx * vx + dy * vy
        discriminant = away * away + squared * (speed * speed - vx * vx - vy * vy)
        closing = math.sqrt(discriminant) - away if discriminant >= 0 else 0.0
        time = squared / closing if closing > 1e-6 * squared else 0.0
        return x + vx * time, y + vy * time

    def __repr__(self) -> str:
        count = len(self.obstacles)
        patch = ", a slow patch" if self.delayed else ""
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
    if check_count("defenders", defenders, least=0) > MAX_OBSTACLES:
        raise ValueError(f"defenders is {MAX_OBSTACLES:,} at most, but got {defenders:,}.")
    swerve = math.radians(check_bounded("swerve", swerve, least=0))
    rng = np.random.default_rng(check_seed(seed))
    speed = 7.0
    drift = _polar(rng.uniform(0, 1.5), rng.uniform(0, math.tau))
    empty = Scene((0, 0), (50, 0), target_velocity=drift if moving else (0, 0))
    run = np.array(empty.meeting_point(speed))
    obstacles = []
    for _ in range(defenders):
        radius, pace, heading = rng.uniform(2, 3), rng.uniform(2, 5) * moving, rng.uniform(0, math.tau)
        share = rng.uniform(0.2, 0.85)
        passing = share * run + (0, rng.uniform(-4, 4))
        position = passing - np.array(_polar(pace, heading)) * share * np.hypot(*run) / speed
        position *= max(1, (radius + 1) / np.hypot(*position))  # Clear of the start.
        headings = heading + swerve * rng.normal(size=15).cumsum()
        turns = [(second + 1, _polar(pace, angle)) for second, angle in enumerate(headings)] if swerve and pace else []
        obstacles.append(Obstacle(position.tolist(), radius, _polar(pace, heading), turns))
    return replace(empty, obstacles=obstacles)


def _polar(length: float, angle: float) -> Point:
    return length * math.cos(angle) + 0.0, length * math.sin(angle) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


# Compiled measurements of paths among discs. `discs` has the columns of `Scene._discs`.


@subkernel
def weighted_length(x: Any, y: Any, dx: Any, dy: Any, patch: Floats) -> Any:
    """The length of the step (dx, dy) from (x, y). `patch` is x, y, radius and how many times its inside counts.

    Kernels pass numbers, and Python may pass arrays.
    """
    length = np.sqrt(dx * dx + dy * dy)
    if patch[2] == 0:
        return length
    along = ((patch[0] - x) * dx + (patch[1] - y) * dy) / np.maximum(length, 1e-300)
    across = ((patch[0] - x) * dy - (patch[1] - y) * dx) / np.maximum(length, 1e-300)
    half_chord = np.sqrt(np.maximum(0.0, patch[2] ** 2 - across**2))
    inside = np.maximum(0.0, np.minimum(length, along + half_chord) - np.maximum(0.0, along - half_chord))
    return length + (patch[3] - 1) * inside


@kernel
def score_waypoints(paths: Genomes, layers: Floats, clearances: Floats, patch: Floats, weights: Point) -> Costs:
    """The paper's fitness of each path, negated."""
    length_weight, clearance_weight = weights
    size, lines = paths.shape
    costs = np.empty(size)
    for row in range(size):
        x, y = layers[0, 0, 0], layers[0, 0, 1]
        length, clearance = 0.0, np.inf
        for line in range(1, lines + 2):
            point = paths[row, line - 1] if line <= lines else 0
            dx, dy = layers[line, point, 0] - x, layers[line, point, 1] - y
            length += weighted_length(x, y, dx, dy, patch)
            clearance = min(clearance, clearances[line, point])
            x, y = x + dx, y + dy
        costs[row] = -length_weight / length - clearance_weight * clearance
    return costs


@kernel
def score_runs(paths: Genomes, layers: Floats, patch: Floats, discs: Floats, speed: float, weights: Floats) -> Floats:
    """Run each path at `speed` among the moving discs. Return a row of costs and a row of times of contact.

    The paper counts only the closest pass, so one close defender makes all others free to graze. Here every segment
    pays for the clearance that it lacks: by the square up to a touch, and the more the sooner it is run.
    """
    length_weight, clearance_weight, cap, penalty = weights
    size, lines = paths.shape
    scores = np.empty((2, size))
    for row in range(size):
        x, y = layers[0, 0, 0], layers[0, 0, 1]
        length, shortfall, time, touched_at = 0.0, 0.0, 0.0, np.inf
        for line in range(1, lines + 2):
            point = paths[row, line - 1] if line <= lines else 0
            dx, dy = layers[line, point, 0] - x, layers[line, point, 1] - y
            length += weighted_length(x, y, dx, dy, patch)
            duration = math.sqrt(dx * dx + dy * dy) / speed
            clearance = cap
            for disc in range(len(discs)):
                # Seen from the disc, the player still moves in a straight line.
                vx, vy = discs[disc, 2], discs[disc, 3]
                apart_x, apart_y = x - discs[disc, 0] - vx * time, y - discs[disc, 1] - vy * time
                move_x, move_y = dx - vx * duration, dy - vy * duration
                nearest = -(apart_x * move_x + apart_y * move_y) / max(move_x**2 + move_y**2, 1e-300)
                share = min(1.0, max(0.0, nearest))  # How far along the segment he passes closest.
                room = (apart_x + share * move_x) ** 2 + (apart_y + share * move_y) ** 2 - discs[disc, 4] ** 2
                clearance = min(clearance, room)
                if room <= 0:
                    touched_at = min(touched_at, time + share * duration)
            lack = cap - clearance
            shortfall += lack * lack / max(cap, lack, 1e-300) / (1 + time)
            x, y, time = x + dx, y + dy, time + duration
        cost = -length_weight / length + clearance_weight * (shortfall - cap)
        if touched_at < np.inf:  # An early touch is worse than a late one, which there is time to mend.
            cost += penalty + penalty / (1 + touched_at)
        scores[0, row], scores[1, row] = cost, touched_at
    return scores


@kernel
def first_contact(times: Floats, apart: Floats, radius: float) -> float:
    """When a point first comes within `radius` of the origin, moving evenly between the rows of `apart`; or inf."""
    for k in range(len(times)):
        x, y = apart[k, 0], apart[k, 1]
        outside = x * x + y * y - radius * radius
        if outside <= 0:
            return float(times[k])
        if k + 1 < len(times):
            dx, dy = apart[k + 1, 0] - x, apart[k + 1, 1] - y
            closing = -(x * dx + y * dy)
            discriminant = closing * closing - (dx * dx + dy * dy) * outside
            if closing > 0 and discriminant >= 0:
                share = outside / (closing + math.sqrt(discriminant))
                if share <= 1:
                    return float(times[k] + share * (times[k + 1] - times[k]))
    return np.inf


# Paths on the lattice of Zhou and Wen (2017, section 3), and their fitness.

MAX_SIDE = 201  # Lines, and points on a line. The exact answer holds lines x points² lengths.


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
        How many times a metre counts inside the scene's slow patch.
    clearance_cap : float
        Clearance beyond this many m² earns nothing. Without a cap the best path runs along the lattice's edge.
    lines, points : int
        So many lines cross the way from start to target, with so many points on each.
    width : float, optional
        The lines' length. By default 0.64 of the distance, or more if the obstacles are large.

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
        if not isinstance(self.scene, Scene):
            raise ValueError(f"scene is a soccer.Scene, but got {type(self.scene).__name__}.")
        store = partial(object.__setattr__, self)
        for name in ("length_weight", "clearance_weight", "clearance_cap"):
            store(name, check_bounded(name, getattr(self, name), least=0))
        store("delay_weight", check_bounded("delay_weight", self.delay_weight, above=0))
        for name in ("lines", "points"):
            store(name, check_count(name, getattr(self, name)))
            if getattr(self, name) > MAX_SIDE:
                raise ValueError(f"{name} is {MAX_SIDE} at most, but got {getattr(self, name):,}.")
        if self.width is not None:
            store("width", check_bounded("width", self.width, above=0))

    @cached_property
    def _distance(self) -> float:
        """From start to target; 0 if rounding alone could part them."""
        distance = math.dist(self.scene.start, self.scene.target)
        return distance if distance > 1e-6 else 0.0

    @property
    def _span(self) -> float:
        """The length of a line: `width`, or its default."""
        largest = max((obstacle.radius for obstacle in self.scene.obstacles), default=0.0)
        return self.width or max(0.64 * self._distance, min(8 * largest, 4 * self._distance))

    @cached_property
    def _frame(self) -> tuple[Floats, Floats]:
        """The steps from one line to the next, and from one point of a line to the next."""
        spacing = self._span / (self.points + 1)
        dx, dy = np.subtract(self.scene.target, self.scene.start)
        return frozen((dx, dy)) / (self.lines + 1), frozen((dy, -dx)) * spacing / (self._distance or 1)

    @property
    def lattice(self) -> Floats:
        """The x and y of every point, with shape (lines, points, 2)."""
        return self._layers[1:-1]

    @cached_property
    def _layers(self) -> Floats:
        """The lattice between two more lines, whose points all lie on the start and on the target."""
        forward, down = self._frame
        lines, points = np.arange(self.lines + 2), np.arange(self.points) - (self.points - 1) / 2
        layers = self.scene.start + lines[:, None, None] * forward + points[:, None] * down
        layers[0], layers[-1] = self.scene.start, self.scene.target
        return frozen(layers)

    @cached_property
    def _clearances(self) -> Floats:
        """The capped clearance of each point of `_layers`. No gene moves the two ends, so they get the cap."""
        clearances = np.full((self.lines + 2, self.points), self.clearance_cap)
        for x, y, _, _, radius in self.scene._discs:
            room = (self.lattice[..., 0] - x) ** 2 + (self.lattice[..., 1] - y) ** 2 - radius**2
            np.minimum(clearances[1:-1], room, out=clearances[1:-1])
        return frozen(clearances)

    @cached_property
    def _patch(self) -> Floats:
        """The slow patch as the kernels take it."""
        slow = self.scene.delayed
        return frozen((*slow.centre, slow.radius, self.delay_weight) if slow else (0, 0, 0, 1))

    def costs(self, paths: Genomes) -> Costs:
        """The cost of each row of genes. It looks at waypoints only, and at obstacles where they stand."""
        paths, weights = check_genes(paths, self.lines, self.points), (self.length_weight, self.clearance_weight)
        costs = score_waypoints(paths, self._layers, self._clearances, self._patch, weights)
        return costs if self._distance else np.zeros(len(paths))

    def path(self, genes: Genomes, cost: float | None = None) -> Path:
        """Decode one row of genes."""
        row = np.asarray(genes)[None]
        own_cost = self.costs(row).item()  # Also checks the genes.
        chosen = np.arange(self.lines + 2), np.array([0, *row[0], 0])
        points = self._layers[chosen][: None if self._distance else 1]
        order = np.arange(len(points), dtype=np.float64)
        return Path(
            genes=tuple(row[0].tolist()),
            points=frozen(points),
            length=float(np.hypot(*np.diff(points, axis=0).T).sum()),
            clearance=float(self._clearances[chosen].min()),
            safe=all(first_contact(order, points - disc[:2], disc[4]) == math.inf for disc in self.scene._discs),
            cost=own_cost if cost is None else cost,
        )

    def _nearest_genes(self, offsets: Floats) -> Genomes:
        """The points nearest to these offsets, which count points down from the middle of a line."""
        return np.asarray(np.rint(offsets + (self.points - 1) / 2).clip(0, self.points - 1), dtype=np.int64)


@dataclass(frozen=True, kw_only=True)
class MovingProblem(PathProblem):
    """One re-plan of a dribble. `costs` judges whole segments, run at `speed`, against where the obstacles will be."""

    speed: float

    def costs(self, paths: Genomes) -> Costs:
        return self._run(paths)[0] if self._distance else super().costs(paths)

    def touched_at(self, path: Path) -> float:
        """In how many seconds this path runs into an obstacle; inf if it never does."""
        return float(self._run(np.array([path.genes]))[1, 0])

    def _run(self, paths: Genomes) -> Floats:
        paths = check_genes(paths, self.lines, self.points)
        return score_runs(paths, self._layers, self._patch, self.scene._discs, self.speed, self._weights)

    @cached_property
    def _weights(self) -> Floats:
        """Those of length and clearance, the cap, and the price of a touch, which is more than any safe path costs."""
        for_length = self.length_weight / (self._distance or 1) / min(1.0, self.delay_weight)
        for_clearance = self.clearance_weight * self.clearance_cap * (self.lines + 1)
        return frozen((self.length_weight, self.clearance_weight, self.clearance_cap, 1 + for_length + for_clearance))
