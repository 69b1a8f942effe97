"""Scenes in and out of files: our own JSON, and tracking tables in the layout of Ricardo Tavares's Last Row data."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict, replace
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaworkbench._checks import Kind, check_type
from gaworkbench._files import FilePath, Table, TableSource, bundled_file, read_table, read_text, save, source_name
from gaworkbench.soccer.problem import (
    MAX_OBSTACLES,
    Obstacle,
    Patch,
    Point,
    Scene,
    check_bounded,
    check_point,
    to_point,
)
from gaworkbench.soccer.skills import FULL_PITCH

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MAX_BYTES = 48 * 2**20  # Parsed JSON takes up to 30 times the room of its text.
COLUMNS = ("player", "frame", "team", "x", "y")
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "<na>")  # As pandas, R, Excel and SQL write it.
MAX_ROWS = 1_000_000
STRAY = 0.25  # How far off the pitch a position may lie, as a share of its side.


def load(name: str) -> Scene:
    """Return one of our scenes: "midfield", "cup" (a trap for potential fields) or "ring" (no way through).

    >>> load("midfield")
    Scene((0, 0) to (50, 0), 4 obstacles, a slow patch)
    """
    return read(bundled_file("soccer/*.json", name, "scene", "soccer.read"))


def read(path: Any, *, encoding: str | None = None, **options: Any) -> Scene:
    """Read a .json scene, as `write` and the lab save it. Anything else goes to `read_tracking`, with `options`."""
    name = source_name(path)
    if Path(name).suffix.lower() != ".json":
        return read_tracking(path, encoding=encoding, **options)
    if options:
        raise ValueError(f"{name} is a saved scene, and {list(options)} are for tracking tables. Leave them out.")
    text = _check_size(name, read_text(path, encoding))
    try:
        return _scene(json.loads(text, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise ValueError(f"{name}, line {error.lineno}: this is not JSON. {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}: {error}") from None


def write(scene: Scene, path: FilePath) -> None:
    """Save a scene as a .json file that `read` gives back unchanged."""
    path = Path(path)
    if path.suffix.lower() != ".json":
        raise ValueError(f"A scene is saved as .json, but got {path.name!r}. Pass {path.stem + '.json'!r}.")
    text = json.dumps({"format": FORMAT, **asdict(check_type(scene, Scene))})
    save(path, _check_size(path.name, text.replace('{"position"', '\n  {"position"') + "\n"))


def _check_size(name: str, text: str) -> str:
    if len(text) > MAX_BYTES:
        raise ValueError(f"{name}: a scene file has {MAX_BYTES >> 20} MiB at most. Keep fewer obstacles or turns.")
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r:.40} is given {count} times. Keep one.")
    return dict(pairs)


def _scene(parts: Any) -> Scene:
    if not isinstance(parts, dict) or "format" not in parts:
        raise ValueError(f'A scene file begins {{"format": {FORMAT}, "start": [x, y], "target": [x, y]; this does not.')
    version = parts.pop("format")
    if version != FORMAT:
        raise ValueError(f'Its format is {version!r:.40}, and this gaworkbench reads "format": {FORMAT}.')
    if isinstance(parts.get("obstacles"), list):
        parts["obstacles"] = [_build(Obstacle, each, f"obstacle {k}") for k, each in enumerate(parts["obstacles"])]
    if parts.get("delayed") is not None:
        parts["delayed"] = _build(Patch, parts["delayed"], '"delayed"')
    return _build(Scene, parts, "the scene")


def _build(kind: type[Kind], parts: Any, where: str) -> Kind:
    """Make a dataclass from a JSON object, whose keys must be its fields."""
    try:
        return kind(**parts)
    except TypeError as error:  # A key is unknown or missing, or this is no object.
        keys = list(signature(kind).parameters)
        raise ValueError(f"In {where}: {error!s:.150}. Expected an object with the keys {keys}.") from None
    except ValueError as error:
        raise ValueError(f"In {where}: {error}") from None


def read_tracking(
    path: TableSource,
    *,
    extent: Point | None = None,
    pitch: Point = FULL_PITCH,
    player: str | int | None = None,
    target: Point | None = None,
    frame: float | None = None,
    play: str | None = None,
    radius: float = 1.5,
    frame_rate: float = 20.0,
    decimal: str | None = None,
    **options: Any,
) -> Scene:
    """Read a CSV file, a workbook or a DataFrame with the columns player, frame, team, x and y.

    One player becomes the dribbler. The other team become obstacles that run as they were recorded: evenly between
    frames, and standing before a player's first frame and after his last. The ball's team is empty or "ball". A row
    whose x and y are both empty, NaN or NA is a frame in which sight was lost, and is skipped.

    Parameters
    ----------
    extent : (length, width)
        The pitch in the table's own units: (105, 68) for metres, or (100, 100) for percent. No table shows which, so
        it has to be given. (0, 0) may be a corner or the centre spot, and the scene keeps that origin.
    pitch : (length, width)
        The pitch in metres.
    player : optional
        Who dribbles. By default, the player nearest the ball who is not inside a defender's radius (of the team
        "attack", if there is one).
    target : (x, y), optional
        In metres. By default, where the ball ends up.
    frame : optional
        The frame to start from; by default the first.
    play : optional
        Which play to read, if a column "play" names several.
    radius : float
        Of each defender, in metres.
    frame_rate : float
        How much the frame number grows in a second.
    decimal, encoding, separator, sheet
        As for every table.
    """
    radius, frame_rate = check_bounded("radius", radius, above=0), check_bounded("frame_rate", frame_rate, above=0)
    expected = f"A tracking table has the columns {', '.join(COLUMNS)}, and a saved scene's name ends in .json."
    table = _one_play(read_table(path, set(COLUMNS).issubset, expected, max_rows=MAX_ROWS, **options), play)
    rows = _sightings(table, extent, check_point("pitch", pitch, above=0), decimal)
    first, last = rows.frame.min(), rows.frame.max()
    frame = first if frame is None else check_bounded("frame", frame)
    if not first <= frame <= last:
        raise ValueError(f"{table.name} holds frames {first:g} to {last:g}, but got frame={frame:g}.")

    tracks = dict(iter(rows.groupby("player")))
    places = {name: np.interp(frame, track.frame, track.place) for name, track in tracks.items()}
    teams = dict(rows[rows.team != ""].groupby("player").team.first())
    ball = rows[rows.team == ""]
    if ball.empty and (player is None or target is None):
        raise ValueError(f"{table.name} has no ball (rows with an empty team) to go by. Pass player= and target=.")

    def defenders(name: str) -> list[str]:
        return [other for other in teams if teams[other] != teams[name]]

    def too_near(name: str) -> list[str]:
        return [other for other in defenders(name) if abs(places[other] - places[name]) <= radius]

    if player is None:
        attackers, start = [name for name in teams if teams[name] == "attack"], places[ball.player.iloc[0]]
        player = min(attackers or teams, key=lambda name: (any(too_near(name)), abs(places[name] - start)))
    player = str(player)
    if player not in teams:
        raise ValueError(f"{table.name} has no player {player!r}. Its players are {list(teams)[:30]}.")
    if too_near(player):
        raise ValueError(
            f"{table.name}, frame {frame:g}: player {player} starts inside defender {too_near(player)[0]}. "
            "Pass a smaller radius=, or another player= or frame=."
        )
    obstacles = [_obstacle(tracks[name], frame, frame_rate, radius) for name in defenders(player)]
    target = to_point(ball.place.iloc[-1]) if target is None else target
    return Scene(to_point(places[player]), target, obstacles)


def _one_play(table: Table, play: str | None) -> Table:
    """The rows of this play that have a position."""
    rows = table.rows
    if play is not None or table.find(["play"]):
        column = rows[table.column("play")]
        plays = list(column.unique())
        if len(plays) > 1 if play is None else str(play) not in plays:
            raise ValueError(f"{table.name} holds the plays {plays[:30]}. Name one with play=.")
        rows = rows if play is None else rows[column == str(play)]
    rows = rows[~rows[[table.column("x"), table.column("y")]].map(str.lower).isin(MISSING).all(axis=1)]
    if rows.empty:
        raise ValueError(f"{table.name} has a header and no rows with an x and a y.")
    return replace(table, rows=rows)


def _sightings(table: Table, extent: Point | None, pitch: Point, decimal: str | None) -> pd.DataFrame:
    """The checked rows in order of frame, with player, team ("" for the ball), and place in metres as x + yj."""
    import pandas as pd

    def refuse(is_wrong: Any, name: str, fault: str) -> None:
        if is_wrong.any():
            row, column = int(is_wrong.argmax()), table.column(name)
            raise ValueError(f"{table.where(row, column)}: {table.texts(column)[row]!r:.40} {fault}")

    frame, x, y = (table.numbers(table.column(name), decimal) for name in ("frame", "x", "y"))
    if extent is None:
        raise ValueError(
            f"{table.name} does not say its unit: x runs from {x.min():g} to {x.max():g}, and y from {y.min():g} to "
            f"{y.max():g}. Give soccer.read the pitch's size in that unit, as extent=({pitch[0]:g}, {pitch[1]:g}) for "
            "metres or extent=(100, 100) for percent."
        )
    length, width = check_point("extent", extent, above=0)
    for name, shares in {"x": x / length, "y": y / width}.items():
        middle = 0 if shares.min() < -STRAY else 0.5  # The origin is the centre spot, or a corner.
        refuse(abs(shares - middle) > 0.5 + STRAY, name, "is far off the pitch. Correct it, or pass a larger extent=.")
    refuse(abs(frame) > 1e9, "frame", "is too large for a frame number.")

    player, team = (list(map(str, table.texts(table.column(name)))) for name in ("player", "team"))
    rows = pd.DataFrame({"player": player, "team": team, "frame": frame})
    rows["team"] = team = rows.team.str.casefold().replace(["ball", *MISSING], "")
    rows["place"] = x * (pitch[0] / length) + 1j * y * (pitch[1] / width)
    sizes, balls = rows.team[team != ""].value_counts(), rows.player[team == ""].unique()
    refuse(rows.player == "", "player", "is no name. Give every player one.")
    refuse(rows.player.isin(rows.player.unique()[MAX_OBSTACLES:]), "player", "is past the limit of 1,000 players.")
    refuse(rows.team.isin(sizes.index[2:]), "team", f"is a third team, beside {list(sizes.index[:2])}.")
    refuse(team != rows.groupby("player").team.transform("first"), "player", "had another team before. Give him one.")
    refuse(rows.player.isin(balls[1:]), "player", f"has no team, like {list(balls[:1])}. Only the ball may have none.")
    refuse(rows.duplicated(["player", "frame"]), "player", "has this frame twice. Keep one.")
    if sizes.empty:
        raise ValueError(f"{table.name} has no player with a team.")
    return rows.sort_values("frame")


def _obstacle(track: pd.DataFrame, frame: float, frame_rate: float, radius: float) -> Obstacle:
    frames = np.append(frame, track.frame[track.frame > frame])
    places, times = np.interp(frames, track.frame, track.place), (frames - frame) / frame_rate
    with np.errstate(all="ignore"):  # Obstacle refuses what overflows.
        velocity, *later = map(to_point, [*np.diff(places) / np.diff(times), 0])
    return Obstacle(to_point(places[0]), radius, velocity, list(zip(times[1:].tolist(), later, strict=True)))
