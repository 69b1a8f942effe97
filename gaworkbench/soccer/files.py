"""Scenes in and out of files."""

import json
import math
import re
from collections import Counter
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaworkbench._checks import check_type
from gaworkbench._files import FilePath, Table, bundled_file, check_file, read_table, read_text, save
from gaworkbench.soccer.problem import MAX_OBSTACLES, Floats, Obstacle, Patch, Point, Scene, check_bounded, check_sides
from gaworkbench.soccer.skills import FULL_PITCH

# A recorded play as a scene, from a table in the layout of the Last Row data of Ricardo Tavares.

COLUMNS = ("player", "frame", "team", "x", "y")
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "<na>")  # As pandas, R, Excel and SQL write it.
MAX_ROWS = 1_000_000
STRAY = 0.25  # How far off the pitch a position may lie, as a share of its side, before we doubt its unit.


class Track(NamedTuple):
    """One player's rows, or the ball's, whose team is empty."""

    team: str
    frames: Floats
    places: Floats

    def at(self, frame: float) -> Point:
        """Between two frames he moves evenly. Before his first and after his last he stands."""
        x, y = (float(np.interp(frame, self.frames, column)) for column in self.places.T)
        return x, y


def read_tracking(
    path: FilePath,
    *,
    player: str | int | None = None,
    target: Point | None = None,
    frame: float | None = None,
    play: str | None = None,
    radius: float = 1.5,
    pitch: Point = FULL_PITCH,
    extent: Point | None = None,
    frame_rate: float = 20.0,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Scene:
    """Read a CSV or .xlsx table with the columns player, frame, team, x and y. The ball's team is empty.

    One player becomes the dribbler. The other team become obstacles that run as they were recorded. A row whose
    x and y are both empty, NaN or NA is a frame in which that player or the ball was lost from sight, and is skipped.

    Parameters
    ----------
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
    pitch, extent : (length, width)
        The pitch in metres, and in the file's units. By default x and y each run from 0 to 100, on different scales.
        With `extent`, (0, 0) may be a corner or the centre spot, and the scene keeps that origin.
    frame_rate : float
        How much the frame number grows in a second.
    """
    radius, frame_rate = check_bounded("radius", radius, above=0), check_bounded("frame_rate", frame_rate, above=0)
    table = read_table(
        path,
        set(COLUMNS).issubset,
        f"A tracking file has the columns {', '.join(COLUMNS)}, and a saved scene's name ends in .json.",
        encoding=encoding,
        separator=separator,
        sheet=sheet,
        max_rows=MAX_ROWS,
    )
    table = _seen(_one_play(table, play))
    tracks = _tracks(table, _shares(table, extent, decimal) * check_sides("pitch", pitch), decimal)
    first, last = min(each.frames[0] for each in tracks.values()), max(each.frames[-1] for each in tracks.values())
    frame = first if frame is None else check_bounded("frame", frame)
    if not first <= frame <= last:
        raise ValueError(f"{table.name} holds frames {first:g} to {last:g}, but got frame={frame:g}.")

    players = {name: track for name, track in tracks.items() if track.team}
    if player is None:
        player = _nearest_with_room(players, _ball(table, tracks, "player").at(frame), frame, radius)
    if str(player) not in players:
        raise ValueError(f"{table.name} has no player {player!r}. Its players are {list(players)[:30]}.")
    dribbler = players[str(player)]
    target = _ball(table, tracks, "target").at(last) if target is None else target
    defenders = {name: track for name, track in players.items() if track.team != dribbler.team}
    for name, track in defenders.items():
        if (gap := math.dist(track.at(frame), dribbler.at(frame))) <= radius:
            raise ValueError(
                f"{table.name}, frame {frame:g}: player {player} starts inside defender {name}, {gap:.2f} m from him. "
                "Pass a smaller radius=, or another player= or frame=."
            )
    try:
        return Scene(dribbler.at(frame), target, [_obstacle(d, frame, frame_rate, radius) for d in defenders.values()])
    except ValueError as error:
        raise ValueError(f"{table.name}: {error}") from None


def _one_play(table: Table, play: str | None) -> Table:
    if play is None and not table.find(["play"]):
        return table
    column = table.column("play")
    plays = list(dict.fromkeys(table.texts(column)))
    if len(plays) > 1 if play is None else str(play) not in plays:
        raise ValueError(f"{table.name} holds the plays {plays[:30]}. Name one with play=.")
    return replace(table, rows=table.rows if play is None else table.rows[table.rows[column] == str(play)])


def _seen(table: Table) -> Table:
    """Leave out the rows that have no position."""
    x, y = table.column("x"), table.column("y")
    rows = table.rows[~table.rows[[x, y]].map(str.lower).isin(MISSING).all(axis=1)]
    if rows.empty:
        raise ValueError(f"{table.name} has a header and no rows with an x and a y.")
    return replace(table, rows=rows)


def _shares(table: Table, extent: Point | None, decimal: str | None) -> Floats:
    """Each row's x and y as shares of the pitch's sides."""
    sides = (100.0, 100.0) if extent is None else check_sides("extent", extent)
    mend = "Pass the pitch's length and width in the file's units, such as extent=(105, 68) for metres."
    shares = []
    for name, side in zip("xy", sides, strict=True):
        column = table.column(name)
        if extent is None and re.search(r"[(\[]\s*[^\W\d]", table.header[column]):
            raise ValueError(f"{table.name}: the column {table.header[column]!r} has a unit of its own. {mend}")
        values = table.numbers(column, decimal)
        low = -side / 2 if extent is not None and values.min() < -STRAY * side else 0.0
        for row in np.flatnonzero(np.abs(values - low - side / 2) > (0.5 + STRAY) * side).tolist():
            fault = f"{table.where(row, column)}: {values[row]:g} is far outside {low:g} to {low + side:g}."
            raise ValueError(f"{fault} {mend if extent is None else 'Correct it, or pass a larger extent=.'}")
        shares.append(values / side)
    if extent is None and np.abs(shares).max() <= (1 + STRAY) / 100:
        raise ValueError(f"{table.name}: no x or y passes {1 + STRAY:g}. If they run from 0 to 1, pass extent=(1, 1).")
    return np.column_stack(shares)


def _tracks(table: Table, places: Floats, decimal: str | None) -> dict[str, Track]:
    player, frame, team = map(table.column, COLUMNS[:3])
    frames = table.numbers(frame, decimal)
    for row in np.flatnonzero(np.abs(frames) > 1e9).tolist():
        raise ValueError(f"{table.where(row, frame)}: {frames[row]:g} is too large for a frame number.")
    teams = ["" if text.casefold() in ("ball", *MISSING) else text.casefold() for text in table.texts(team)]
    if not 1 <= len(sides := Counter(filter(None, teams))) <= 2:
        where = table.where(teams.index(min(sides, key=sides.__getitem__)), team) if sides else table.name
        raise ValueError(f"{where}: the file has the teams {list(sides)[:10]}. A play has two, and the ball has none.")
    rows_of: dict[str, list[int]] = {}
    for row, name in enumerate(map(str, table.texts(player))):
        rows = rows_of.setdefault(name, [])
        if not name:
            raise ValueError(f"{table.where(row, player)}: expected a player, but found an empty cell.")
        if rows and teams[row] != teams[rows[0]]:
            raise ValueError(
                f"{table.where(row, team)}: player {name!r} had the team {teams[rows[0]]!r} before. "
                "Give each player one team, and a name that no one else has."
            )
        rows.append(row)
    if len(rows_of) > MAX_OBSTACLES:
        raise ValueError(f"{table.name} has {len(rows_of):,} players, and the limit is {MAX_OBSTACLES:,}.")
    tracks = {}
    for name, rows in sorted(rows_of.items()):
        rows.sort(key=frames.item)
        for repeat in np.flatnonzero(np.diff(frames[rows]) == 0):
            raise ValueError(f"{table.where(rows[repeat + 1], frame)}: player {name!r} has this frame twice. Keep one.")
        tracks[name] = Track(teams[rows[0]], frames[rows], places[rows])
    if len(teamless := [name for name, track in tracks.items() if not track.team]) > 1:
        raise ValueError(f"{table.name}: {teamless[:10]} have no team. Only the ball may have none.")
    return tracks


def _ball(table: Table, tracks: dict[str, Track], argument: str) -> Track:
    for track in tracks.values():
        if not track.team:
            return track
    raise ValueError(f"{table.name} has no ball (rows with an empty team) to go by. Pass {argument}=.")


def _nearest_with_room(players: dict[str, Track], ball: Point, frame: float, radius: float) -> str:
    places = {name: track.at(frame) for name, track in players.items()}

    def rank(name: str) -> tuple[bool, float]:
        opponents = (other for other, track in players.items() if track.team != players[name].team)
        is_held = any(math.dist(places[name], places[other]) <= radius for other in opponents)
        return is_held, math.dist(places[name], ball)

    return min([name for name, track in players.items() if track.team == "attack"] or players, key=rank)


def _obstacle(track: Track, frame: float, frame_rate: float, radius: float) -> Obstacle:
    later = track.frames > frame
    times = np.append(0, track.frames[later] - frame) / frame_rate
    with np.errstate(all="ignore"):  # Obstacle refuses what overflows.
        legs = np.diff([track.at(frame), *track.places[later]], axis=0) / np.diff(times)[:, None]
    velocities = [*legs.tolist(), (0.0, 0.0)]
    return Obstacle(track.at(frame), radius, velocities[0], list(zip(times[1:].tolist(), velocities[1:], strict=True)))


# Scenes as files.

FORMAT = 1
MAX_BYTES = 48 * 2**20  # Parsed JSON takes up to 30 times the room of its text.


def load(name: str) -> Scene:
    """Return one of our scenes: "midfield", "cup" (a trap for potential fields) or "ring" (no way through).

    >>> load("midfield")
    Scene((0, 0) to (50, 0), 4 obstacles, a slow patch)
    """
    return read(bundled_file("soccer/*.json", name, "scene", "soccer.read"))


def read(path: FilePath, *, encoding: str | None = None, **options: Any) -> Scene:
    """Read a .json scene, as `write` and the lab save it. Any other file goes to `read_tracking`, with `options`."""
    path = check_file(path)
    if path.suffix.lower() != ".json":
        return read_tracking(path, encoding=encoding, **options)
    if options:
        raise ValueError(f"{path.name} is a saved scene, and {list(options)} are for tracking tables. Leave them out.")
    _check_size(path, path.stat().st_size)
    text = read_text(path, encoding)
    try:
        return _scene(json.loads(text, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path.name}, line {error.lineno}: this is not JSON. {error.msg}.") from None
    except RecursionError:
        raise ValueError(f"{path.name} is nested too deeply to be a scene.") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def write(scene: Scene, path: FilePath) -> None:
    """Save a scene as a .json file that `read` gives back unchanged."""
    check_type(scene, Scene)
    path = Path(path).expanduser()
    if path.suffix.lower() != ".json":
        raise ValueError(f"A scene is saved as .json, but got {path.name!r}. Pass {path.stem + '.json'!r}.")
    parts = {name: json.dumps(value) for name, value in {"format": FORMAT, **asdict(scene)}.items()}
    parts["obstacles"] = "[" + ",".join(f"\n    {json.dumps(asdict(each))}" for each in scene.obstacles) + "\n  ]"
    lines = ",\n".join(f'  "{name}": {text}' for name, text in parts.items())
    text = "{\n" + lines + "\n}\n"
    _check_size(path, len(text))
    save(path, text)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path.name}: a scene file has {MAX_BYTES >> 20} MiB at most. Keep fewer obstacles or turns.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r:.40} is given {count} times. Keep one.")
    return dict(pairs)


def _scene(document: Any) -> Scene:
    if not isinstance(document, dict) or "format" not in document:
        raise ValueError(f'A scene file begins {{"format": {FORMAT}, "start": [x, y], "target": [x, y]; this does not.')
    if (version := document.pop("format")) != FORMAT or isinstance(version, bool):
        raise ValueError(f'Its format is {version!r:.40}, and this gaworkbench reads "format": {FORMAT}.')
    if not isinstance(obstacles := document.get("obstacles", []), list):
        raise ValueError(f'"obstacles" is a list, but got {obstacles!r:.40}.')
    document["obstacles"] = [_build(Obstacle, each, f"obstacle {number}") for number, each in enumerate(obstacles)]
    if document.get("delayed") is not None:
        document["delayed"] = _build(Patch, document["delayed"], '"delayed"')
    scene: Scene = _build(Scene, document, "the scene")
    return scene


def _build(kind: Any, parts: Any, where: str) -> Any:
    """Make a dataclass from a JSON object, whose keys must be its fields."""
    try:
        return kind(**parts)
    except TypeError as error:  # A key is unknown or missing, or this is no object.
        keys, fault = [each.name for each in fields(kind)], str(error).rpartition("() ")[2]
        raise ValueError(f"In {where}: {fault:.100}. Expected an object with the keys {keys}.") from None
    except ValueError as error:
        raise ValueError(f"In {where}: {error}") from None
