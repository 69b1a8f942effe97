"""Scenes, plans and matches on grass."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle
from matplotlib.patches import Patch as Shape

from gaworkbench import soccer
from gaworkbench.plot.style import (
    DASHES,
    DELAYED,
    EXACT,
    GOAL,
    GREY,
    INK,
    SERIES,
    START,
    animate,
    axes,
    legend_below,
    plain,
)
from gaworkbench.soccer.dribbling import Dribble, along
from gaworkbench.soccer.match import GOAL_WIDTH, Match
from gaworkbench.soccer.problem import Floats, Obstacle, Path, PathProblem, Point, Scene
from gaworkbench.soccer.skills import SMALL_PITCH, Plan, SkillProblem

if TYPE_CHECKING:
    import IPython.display

GRASS, CHALK, DEFENDER = "#E4F0DC", "#86A078", "#7A7A7A"
SHAPES = "^DoP"  # By skill.
MAX_FRAMES = 300


def pitch(
    scene: Scene | PathProblem,
    paths: Mapping[str, Path | Dribble] | None = None,
    *,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw paths by name, on a scene with its velocities or on a problem's lattice. "exact" is dashed in black."""
    ax = axes(ax, (7, 4.8))
    problem = scene if isinstance(scene, PathProblem) else PathProblem(scene)
    lines = {name: each.points if isinstance(each, Path) else each.positions for name, each in (paths or {}).items()}
    draw_ground(ax, problem, lines.values(), lattice=problem is scene)
    draw_defenders(ax, problem.scene.obstacles, arrows=problem is not scene)
    mark_target(ax, problem.scene.target)
    if problem is not scene:
        _arrow(ax, problem.scene.target, problem.scene.target_velocity, GOAL)
    for number, name in enumerate(name for name in lines if name != "exact"):
        ax.plot(*lines[name].T, linewidth=2.2, label=plain(name), **_runner(number))
    if "exact" in lines:
        ax.plot(*lines["exact"].T, color=EXACT, linestyle=(0, (3, 2)), linewidth=1.3, label="exact", zorder=6)
    return legend_below(ax) if legend else ax


def animate_dribble(runs: Dribble | Mapping[str, Dribble], *, fps: float = 8) -> IPython.display.Image:
    """Play runs through one scene together, in real time. The thin line ahead of a player is his present plan."""
    named = {"player": runs} if isinstance(runs, Dribble) else dict(runs)
    if len(scenes := {run.scene for run in named.values()}) != 1:
        raise ValueError(f"The runs of an animation share one scene, but these have {len(scenes)}.")
    scene, end = scenes.pop(), max(run.times[-1] for run in named.values())

    def background(ax: Axes) -> None:
        draw_ground(ax, PathProblem(scene), [*(run.positions for run in named.values()), scene.target_positions([end])])
        draw_defenders(ax, [], arrows=False)  # For the legend.
        ax.plot([], [], "*", color=GOAL, markeredgecolor=INK, markersize=12, label="target")
        for number, name in enumerate(named):
            ax.plot([], [], label=plain(name), **_runner(number))
        legend_below(ax)

    def draw(time: float, ax: Axes) -> None:
        draw_defenders(ax, [each.seen_at(time) for each in scene.obstacles], arrows=False)
        mark_target(ax, scene.target_positions([time])[0])
        for number, run in enumerate(named.values()):
            _draw_run(ax, run, time, _runner(number))
        ends = [f"{plain(name)}: {run.outcome}" for name, run in named.items() if time >= run.times[-1]]
        ax.set_title("    ".join([f"{time:.1f} s", *ends]), fontsize=9)

    count = min(MAX_FRAMES, 1 + int(np.ceil(end * fps)))
    return animate(background, draw, np.linspace(0, end, count), fps=(count - 1) / end if end else fps, size=(7, 5))


def formation(problem: SkillProblem, plan: Plan | None = None, *, legend: bool = True, ax: Axes | None = None) -> Axes:
    """Draw a state of play and, given a plan, each player's skill and where it takes him."""
    ax = axes(ax, (6.4, 4.6))
    state = problem.state
    _markings(ax, state.pitch)
    ax.plot(*np.transpose(state.opponents), "s", color=DEFENDER, markersize=7, label="opponent")
    for player, at in enumerate(state.team):
        ax.annotate(str(player), at, (0, 7), textcoords="offset points", ha="center", fontsize=8, zorder=9)
    if plan is None:
        ax.plot(*np.transpose(state.team), "o", color=SERIES[0], markersize=8, label="our player")
    else:
        _draw_plan(ax, problem, plan)
    _mark(ax, state.ball_position, "o", "white", 5, label="ball")
    return legend_below(ax) if legend else ax


def animate_match(match: Match, *, speed_up: float = 2) -> IPython.display.Image:
    """Play a match back, `speed_up` times as fast. The home team attacks to the right; shapes show the skills."""
    stride = max(2, -(-len(match.times) // MAX_FRAMES))
    names = [plain(team.name) for team in (match.home, match.away)]
    goals = np.argwhere(np.diff(match.scores, axis=0)).tolist()  # The last tick before each goal, and who scored it.

    def background(ax: Axes) -> None:
        _markings(ax, SMALL_PITCH)
        for name, colour in zip(names, SERIES, strict=False):
            ax.plot([], [], color=colour, linewidth=6, label=name)
        for name, marker in zip(soccer.SKILLS, SHAPES, strict=False):
            ax.plot([], [], marker, color=GREY, label=name)
        _mark(ax, (np.nan, np.nan), "o", "white", 6, label="ball")
        ax.set_title("Score\nGoals", fontsize=12)  # Never painted; it keeps room for two lines.
        legend_below(ax)

    def draw(tick: int, ax: Axes) -> None:
        for side, skill in np.ndindex(2, len(soccer.SKILLS)):
            places = match.positions[tick, side, match.skills[tick, side] == skill]
            if len(places):
                ax.plot(*places.T, SHAPES[skill], color=SERIES[side], markersize=10, zorder=3 + side + skill / 10)
        _mark(ax, match.ball[tick], "o", "white", 6)
        home, away = match.scores[tick]
        clock = f"{match.times[tick]:.0f} s, played at {speed_up:g}× speed"
        scored = [f"{names[side]} at {match.times[before + 1]:.0f} s" for before, side in goals if before < tick]
        news = f"Goals: {'…, ' * (len(scored) > 3)}{', '.join(scored[-3:]) or 'none yet'}"
        ax.set_title(f"{names[0]}  {home} : {away}  {names[1]}      {clock}\n{news}", fontsize=10)

    ticks = [*range(0, len(match.times) - 1, stride), len(match.times) - 1]
    return animate(background, draw, ticks, fps=10 * speed_up / stride, size=(6.4, 4.6))


def draw_ground(ax: Axes, problem: PathProblem, lines: Iterable[Floats] = (), *, lattice: bool = False) -> None:
    """Draw what stays, with room for the lattice, the defenders and these lines."""
    scene = problem.scene
    seen = np.vstack([problem._layers.reshape(-1, 2), scene._discs[:, :2], *lines])
    low, high = seen.min(axis=0), seen.max(axis=0)
    margin = 1 + 0.03 * (high - low).max()
    ax.set(aspect="equal", facecolor=GRASS, xlabel="x (m)", ylabel="y (m)")
    ax.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + margin))
    if scene.delayed:
        style = {"facecolor": DELAYED, "edgecolor": "#9A6A00", "alpha": 0.35, "hatch": "//"}
        ax.add_patch(Circle(scene.delayed.centre, scene.delayed.radius, label="slow patch", **style))
    if lattice:
        ax.plot(*problem.lattice.reshape(-1, 2).T, ".", color=CHALK, markersize=2.5, label="lattice", zorder=3)
    _mark(ax, scene.start, "o", START, 8, label="start")


def draw_defenders(ax: Axes, obstacles: Iterable[Obstacle], *, arrows: bool) -> None:
    """Draw discs and, if asked, where each will be in a second."""
    ax.plot([], [], "o", color=DEFENDER, markeredgecolor=INK, alpha=0.6, markersize=10, label="defender")
    for each in obstacles:
        ax.add_patch(Circle(each.position, each.radius, facecolor=DEFENDER, edgecolor=INK, alpha=0.6))
        if arrows:
            _arrow(ax, each.position, each.velocity, INK)


def mark_target(ax: Axes, at: Point | Floats) -> None:
    _mark(ax, at, "*", GOAL, 14, label="target")


def _draw_run(ax: Axes, run: Dribble, time: float, style: dict[str, Any]) -> None:
    here = along(run.positions, run.times, np.array([time]))
    ax.plot(*np.vstack([run.positions[run.times < time], here]).T, linewidth=2, **style)
    is_over = time >= run.times[-1]
    _mark(ax, here[0], "X" if is_over and run.collided else "o", style["color"], 10 if is_over else 7)
    if not is_over:
        plan = next(waypoints for made, waypoints in reversed(run.plans) if made <= time)
        ax.plot(*plan.T, color=style["color"], linestyle=style["linestyle"], linewidth=1, alpha=0.7, zorder=4)


def _draw_plan(ax: Axes, problem: SkillProblem, plan: Plan) -> None:
    team, holder = np.array(problem.state.team), problem.state.holder
    for skill, (name, colour) in enumerate(zip(soccer.SKILLS, SERIES, strict=False)):
        chose = np.equal(plan.skills, name)
        ax.plot(*team[chose].T, SHAPES[skill], color=colour, markersize=9, label=name, zorder=5)
        for at, destination in zip(team[chose], problem.destinations[chose, skill], strict=True):
            _arrow(ax, at, destination - at, colour)
    if holder is not None and plan.skills[holder] == "pass" and (mate := problem.receiver(plan.skills)) is not None:
        ax.plot(*team[[holder, mate]].T, ":", color=INK)


def _markings(ax: Axes, sides: Point) -> None:
    length, width = sides
    shapes: list[Shape] = [
        Rectangle((-length / 2, -width / 2), length, width, facecolor=GRASS, edgecolor=CHALK, zorder=0),
        Rectangle((0, -width / 2), 0, width, fill=False, edgecolor=CHALK),
        Circle((0, 0), 0.087 * length, fill=False, edgecolor=CHALK),
        *(Rectangle((x * length / 2, -GOAL_WIDTH / 2), x * 1.2, GOAL_WIDTH, color=INK) for x in (-1, 1)),
    ]
    for shape in shapes:
        ax.add_patch(shape)
    ax.set(aspect="equal", xlim=(-length / 2 - 2, length / 2 + 2), ylim=(-width / 2 - 1, width / 2 + 1))
    ax.set_axis_off()


def _runner(number: int) -> dict[str, Any]:
    return {"color": SERIES[number % len(SERIES)], "linestyle": DASHES[number % len(DASHES)], "zorder": 5}


def _mark(ax: Axes, at: Point | Floats, marker: str, colour: str, size: float, label: str | None = None) -> None:
    ax.plot(*at, marker, color=colour, markeredgecolor=INK, markersize=size, label=label, zorder=8)


def _arrow(ax: Axes, at: Point | Floats, move: Point | Floats, colour: str) -> None:
    if np.hypot(*move) > 0.1:
        style = {"arrowstyle": "->", "color": colour, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", tuple(np.add(at, move)), (at[0], at[1]), arrowprops=style, zorder=4).set_in_layout(False)
