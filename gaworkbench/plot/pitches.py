"""Scenes, plans and matches on grass."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from gaworkbench import soccer
from gaworkbench.plot.style import (
    DELAYED,
    GREY,
    INK,
    SERIES,
    VERMILION,
    add_legend,
    animate,
    arrows,
    axes,
    draw_paths,
    mark,
    mark_ends,
    plain,
    series,
)
from gaworkbench.soccer.dribbling import Dribble
from gaworkbench.soccer.match import GOAL_WIDTH, Match
from gaworkbench.soccer.problem import Obstacle, Path, PathProblem, Point, Scene
from gaworkbench.soccer.skills import SMALL_PITCH, Plan, SkillProblem

GRASS, CHALK = "#E4F0DC", "#86A078"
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
    ax = axes(ax, 3.8)
    problem = scene if isinstance(scene, PathProblem) else PathProblem(scene)
    lines = {name: each.points if isinstance(each, Path) else each.positions for name, each in (paths or {}).items()}
    draw_ground(ax, problem, lines.values(), lattice=problem is scene)
    draw_defenders(ax, problem.scene.obstacles)
    mark_ends(ax, None, [problem.scene.target], "target")
    if isinstance(scene, Scene):  # Where each will be in a second.
        arrows(ax, [each.position for each in scene.obstacles], [each.velocity for each in scene.obstacles], INK)
        arrows(ax, scene.target, scene.target_velocity, VERMILION)
    draw_paths(ax, lines)
    return add_legend(ax) if legend else ax


def animate_dribble(runs: Dribble | Mapping[str, Dribble], *, fps: float = 8) -> Any:
    """Play runs through one scene together, in real time. The thin line ahead of a player is his present plan."""
    named = {"player": runs} if isinstance(runs, Dribble) else runs
    scenes = {run.scene for run in named.values()}
    if len(scenes) != 1:
        raise ValueError(f"The runs of an animation share one scene, but these have {len(scenes)}.")
    scene, end = scenes.pop(), max(run.times[-1] for run in named.values())

    def background(ax: Axes) -> None:
        draw_ground(ax, PathProblem(scene), [*(run.positions for run in named.values()), scene.target_at(end)])
        draw_defenders(ax, [])
        mark(ax, [], "*", VERMILION, 12, "target")
        for number, name in enumerate(named):
            ax.plot([], label=plain(name), **series(number))
        add_legend(ax)

    def draw(time: float, ax: Axes) -> None:
        draw_defenders(ax, [each.seen_at(time) for each in scene.obstacles])
        mark_ends(ax, None, [scene.target_at(time)])
        ends = []
        for number, (name, run) in enumerate(named.items()):
            style, here = series(number), [[np.interp(time, run.times, axis) for axis in run.positions.T]]
            ax.plot(*np.vstack([run.positions[run.times < time], here]).T, linewidth=2, **style)
            is_over = time >= run.times[-1]
            mark(ax, here, "X" if is_over and run.collided else "o", style["color"], 9, markeredgecolor=INK, zorder=8)
            if is_over:
                ends.append(f"{name}: {run.outcome}")
            else:
                plan = next(waypoints for made, waypoints in reversed(run.plans) if made <= time)
                ax.plot(*plan.T, linewidth=1, alpha=0.7, **style)
        ax.set_title(plain(f"{time:.1f} s\n{',  '.join(ends)}"), fontsize=9)

    count = min(MAX_FRAMES, 1 + math.ceil(end * fps))
    return animate(background, draw, np.linspace(0, end, count), fps=(count - 1) / end if end else fps)


def formation(problem: SkillProblem, plan: Plan | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a state of play and, given a plan, each player's skill and where it takes him."""
    state = problem.state
    ax, team = field(state.pitch, ax=ax), np.array(state.team)
    mark(ax, state.opponents, "s", GREY, 7, "opponent")
    for player, place in enumerate(state.team):
        ax.annotate(str(player), place, (0, 7), textcoords="offset points", ha="center", zorder=9)
    if plan is None:
        mark(ax, team, "o", SERIES[0], 8, "our player")
    else:
        for skill, name in enumerate(soccer.SKILLS):
            chose = np.equal(plan.skills, name)
            mark(ax, team[chose], SHAPES[skill], SERIES[skill], 9, name, zorder=5)
            arrows(ax, team[chose], problem.destinations[chose, skill] - team[chose], SERIES[skill])
        if state.holder is not None and plan.skills[state.holder] == "pass":
            mate = problem.receiver(plan.skills)
            if mate is not None:
                ax.plot(*team[[state.holder, mate]].T, ":", color=INK)
    _draw_ball(ax, state.ball_position)
    return add_legend(ax)


def animate_match(match: Match, *, speed_up: float = 2) -> Any:
    """Play a match back, `speed_up` times as fast. The home team attacks to the right; shapes show the skills."""
    stride = max(2, math.ceil(len(match.times) / MAX_FRAMES))
    names = plain(match.home.name), plain(match.away.name)
    goals = np.argwhere(np.diff(match.scores, axis=0))  # The last tick before each goal, and who scored it.

    def background(ax: Axes) -> None:
        field(ax=ax)
        for side, name in enumerate(names):
            mark(ax, [], "s", SERIES[side], 10, name)
        for skill, name in enumerate(soccer.SKILLS):
            mark(ax, [], SHAPES[skill], GREY, 6, name)
        _draw_ball(ax, [])
        add_legend(ax)

    def draw(tick: int, ax: Axes) -> None:
        for side, skills in enumerate(match.skills[tick]):
            for skill in set(skills):
                mark(ax, match.positions[tick, side, skills == skill], SHAPES[skill], SERIES[side], 9)
        _draw_ball(ax, match.ball[tick])
        home, away = match.scores[tick]
        clock = f"{match.times[tick]:.0f} s, at {speed_up:g}× speed"
        scored = [f"{names[side]} at {match.times[before + 1]:.0f} s" for before, side in goals if before < tick]
        news = f"Goals: {'…, ' * (len(scored) > 3)}{', '.join(scored[-3:]) or 'none yet'}"
        ax.set_title(f"{names[0]}  {home} : {away}  {names[1]}      {clock}\n{news}", fontsize=9)

    last = len(match.times) - 1
    return animate(background, draw, [*range(0, last, stride), last], fps=10 * speed_up / stride)


def field(sides: Point = SMALL_PITCH, *, ax: Axes | None = None) -> Axes:
    """An empty pitch of this length and width, centred on (0, 0), to draw on. By default it is that of a match."""
    ax = axes(ax, 3.8)
    x, y = np.divide(sides, 2)
    for end in -1, 1:
        ax.add_patch(Rectangle((0, -y), end * x, 2 * y, facecolor=GRASS, edgecolor=CHALK, zorder=0))
        ax.add_patch(Rectangle((end * x, -GOAL_WIDTH / 2), end * 1.2, GOAL_WIDTH, color=INK))
    ax.add_patch(Circle((0, 0), 0.174 * x, fill=False, edgecolor=CHALK))
    ax.set(aspect=1, xlim=(-x - 2, x + 2), ylim=(-y - 1, y + 1), xticks=[], yticks=[], frame_on=False)
    return ax


def draw_ground(ax: Axes, problem: PathProblem, lines: Iterable[Any] = (), *, lattice: bool = False) -> None:
    """Draw what stays, with room for the lattice, the defenders and these lines."""
    scene, points = problem.scene, problem.lattice.reshape(-1, 2)
    seen = np.vstack([points, scene.start, scene.target, *(each.position for each in scene.obstacles), *lines])
    margin = 1 + 0.03 * np.ptp(seen, axis=0).max()
    across, up = np.c_[seen.min(axis=0) - margin, seen.max(axis=0) + margin]
    ax.set(aspect=1, facecolor=GRASS, xlabel="x (m)", ylabel="y (m)", xlim=across, ylim=up)
    if scene.delayed:
        ax.add_patch(Circle(scene.delayed.centre, scene.delayed.radius, color=DELAYED, alpha=0.35, label="slow patch"))
    if lattice:
        mark(ax, points, ".", CHALK, 2, "lattice", zorder=3)
    mark_ends(ax, scene.start, [])


def draw_defenders(ax: Axes, obstacles: Iterable[Obstacle]) -> None:
    mark(ax, [], "o", GREY, 10, "defender", markeredgecolor=INK, alpha=0.7)
    for each in obstacles:
        ax.add_patch(Circle(each.position, each.radius, facecolor=GREY, edgecolor=INK, alpha=0.7))


def _draw_ball(ax: Axes, place: Any) -> None:
    mark(ax, place, "o", "white", 5, "ball", markeredgecolor=INK, zorder=8)
