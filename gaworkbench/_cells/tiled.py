"""Levels of the Tiled editor, there and back.

Tiled saves one structure as XML (.tmx) or as JSON (.tmj), and we work on the JSON form. Only what bears on walls,
terrain and points is looked at. The libraries that parse a whole level refuse older files over parts that play no role.
"""

import base64
import json
import math
import os
import re
import unicodedata
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree as xml

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.drawings import Drawing
from gaworkbench._cells.masks import Cell, check_size, picture
from gaworkbench._checks import check_number
from gaworkbench._files import FilePath, check_file, read_text, reading, save

Part: TypeAlias = dict[str, Any]  # A map, tileset, tile, layer or object. From XML, its numbers are still text.
Points: TypeAlias = NDArray[Any]  # A row a point: x, y.

LEVEL_SUFFIXES = (".tmx", ".tmj")
MAX_TILES = 2**24  # In all layers together.
MAX_BYTES = 2**26
TILE_BITS = 2**28 - 1  # The bits above them say how a tile is flipped.
MIRRORED, UPSIDE_DOWN, TRANSPOSED = 2**31, 2**30, 2**29
BOX = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
CIRCLE = (1 + np.column_stack((np.cos(ANGLES), np.sin(ANGLES)))) / 2
LISTS = {"layer": "layers", "group": "layers", "objectgroup": "layers", "tileset": "tilesets", "tile": "tiles"}
OURS = "gaworkbench"  # The property of a layer that we added. Its value is the file's checksum.

# Opening a level.


def _load(path: Path, encoding: str | None) -> tuple[str, Part]:
    """The text of a level, tileset or template, and its JSON form."""
    if check_file(path).stat().st_size > MAX_BYTES:
        raise ValueError("it passes the limit of 64 MiB. In Tiled's map properties, choose the zlib format")
    text = read_text(path, encoding).lstrip()
    return text, _as_json(xml.fromstring(text)) if text.startswith("<") else json.loads(text)


def _as_json(element: xml.Element) -> Part:
    part: Part = dict(element.attrib)
    for child in element:
        if child.tag == "properties":
            part["properties"] = {each.get("name"): each.get("value") for each in child}
        elif child.tag == "data":
            part |= child.attrib
            part["data"] = child.text if child.get("encoding") else [tile.get("gid", 0) for tile in child]
        elif child.tag == "image":
            part |= {"image" + key: value for key, value in child.items()}
        elif child.tag in ("polygon", "polyline"):
            part[child.tag] = [dict(zip("xy", xy.split(","), strict=True)) for xy in child.get("points", "").split()]
        else:  # JSON has some of these alone, as a template's object, and some in lists.
            part[child.tag] = _as_json(child)
            part.setdefault(LISTS.get(child.tag, child.tag + "s"), []).append(part[child.tag])
    return part


def _pair(part: Part, x: str = "x", y: str = "y") -> Points:
    return np.array([float(part.get(x, 0)), float(part.get(y, 0))])


def _properties(part: Part) -> Part:
    """By name, in lower case. JSON has them in a list since Tiled 1.2."""
    found = part.get("properties") or {}
    pairs = found.items() if isinstance(found, dict) else ((each["name"], each.get("value")) for each in found)
    return {name.lower(): str(value).lower() for name, value in pairs}


def _is_true(properties: Part, name: str) -> bool:
    return properties.get(name) in ("true", "1")


def _layers(group: Part, above: tuple[Part, ...] = ()) -> Iterator[tuple[Part, ...]]:
    """Each layer from the bottom up, after the groups that hold it."""
    for layer in group.get("layers", []):
        yield (*above, layer)
        yield from _layers(layer, (*above, layer))


def _measure(level: Any) -> tuple[tuple[int, int], float]:
    """A level's height and width in cells, and a cell's side in pixels, if it is a grid within the limits."""
    if "layers" not in level:
        raise ValueError("it has no tile layer")
    across, down = level.get("tilewidth", 1), level.get("tileheight", 1)
    if level["orientation"] != "orthogonal" or across != down:
        raise ValueError(f"its cells are {level['orientation']}, {across} x {down} pixels, and a grid's are squares")
    if int(level.get("infinite", 0)):
        raise ValueError("it is an infinite map. In Tiled's map properties, untick Infinite")
    width, height = int(level["width"]), int(level["height"])
    check_size("it", width, height)
    if sum("data" in nest[-1] for nest in _layers(level)) * width * height > MAX_TILES:
        raise ValueError(f"its layers hold more than the limit of {MAX_TILES:,} cells. Delete those without walls")
    return (height, width), check_number("tilewidth", float(across), above=0)


def _tiles(layer: Part, height: int, width: int) -> NDArray[np.uint32]:
    data = layer["data"]
    if layer.get("compression") == "zstd":
        raise ValueError("its tile layer format is Zstandard. In Tiled's map properties, choose CSV or zlib")
    if layer.get("encoding") == "base64":
        data = base64.b64decode(data)
        if layer.get("compression"):  # 47 takes both zlib and gzip. One tile too many is enough to refuse it.
            data = zlib.decompressobj(47).decompress(data, 4 * width * height + 4)
        data = np.frombuffer(data, "<u4")
    elif isinstance(data, str):
        data = json.loads(f"[{data.strip().rstrip(',')}]")
    if len(data) != width * height:
        raise ValueError(f"the layer {layer.get('name')!r} does not hold {width} x {height} tiles")
    return np.array(data, np.uint32).reshape(height, width)


def _outside(path: Path) -> Part:
    """A tileset or template in a file of its own. Whether one that does not open is missed is for its user to say."""
    try:
        return _load(path, None)[1]
    except (ValueError, SyntaxError):
        return {"missing": path}


def _tilesets(entries: list[Part], folder: Path) -> dict[int, Part]:
    """Each tileset by its first tile's number, with its "tiles" by their id, as JSON had them before Tiled 1.2."""
    tilesets: dict[int, Part] = {0: {"tiles": {}}}
    for entry in entries:
        tileset = _outside(folder / entry["source"]) if "source" in entry else entry
        tiles = tileset.get("tiles", {})
        tiles = {str(int(tile["id"])): tile for tile in tiles} if isinstance(tiles, list) else tiles
        for number, properties in tileset.get("tileproperties", {}).items():
            tiles.setdefault(number, {})["properties"] = properties
        tilesets[int(entry["firstgid"])] = tileset | {"tiles": tiles}
    return tilesets


def _things(level: Part, folder: Path, tilesets: dict[int, Part]) -> Iterator[tuple[list[str], Part, Part, Part]]:
    """What stands on a level, from the bottom up: the names of its layer and groups, itself, its tileset and its tile.

    A tile that is laid on a layer comes as an object in the top left cell, with all the "cells" where it is laid.
    """
    from scipy.ndimage import value_indices

    @cache
    def template(source: str) -> tuple[Part, dict[int, Part]]:
        saved = _outside(folder / source)
        entries = [saved["tileset"]] if "tileset" in saved else []
        return saved.get("object", saved), _tilesets(entries, (folder / source).parent)

    shape, side = _measure(level)
    for nest in _layers(level):
        layer, things = nest[-1], nest[-1].get("objects", [])
        if "data" in layer:
            # SciPy's time goes by the range of the values, and a flipped tile's number is in the billions.
            gids, kinds = np.unique(_tiles(layer, *shape), return_inverse=True)
            laid = value_indices(kinds.reshape(shape))
            things = [{"gid": gids[kind], "y": side, "cells": np.column_stack((x, y))} for kind, (y, x) in laid.items()]
        for thing in things:
            if "polyline" in thing and OURS in _properties(layer):
                continue  # A saved patrol must not add to the points that it was made from.
            base, own_tilesets = template(thing["template"]) if "template" in thing else ({}, {})
            used = own_tilesets if base and "gid" not in thing else tilesets
            number = int((base | thing).get("gid", 0)) & TILE_BITS
            first = max(each for each in used if each <= number)
            tile = used[first]["tiles"].get(str(number - first), {})
            found = {
                "number": number,
                "properties": _properties(tile) | _properties(base) | _properties(thing),
                "offset": sum(_pair(each, "offsetx", "offsety") for each in nest),
            }
            yield [each.get("name", "") for each in nest], base | thing | found, used[first], tile


# Geometry. Tiled counts in pixels, with y downwards.


def _outline(shape: Part) -> Points:
    """The corners of an object that is no tile."""
    corners = shape.get("polygon") or shape.get("polyline")
    unit = BOX if shape.get("ellipse", False) is False else CIRCLE
    return _placed(np.array([*map(_pair, corners)]) if corners else unit * _pair(shape, "width", "height"), shape)


def _placed(corners: Points, shape: Part) -> Points:
    angle = math.radians(float(shape.get("rotation", 0)))
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(corners @ [(cos, sin), (-sin, cos)] + _pair(shape))


def _outlines(thing: Part, tileset: Part, tile: Part, side: float) -> list[Points]:
    """A thing's outline and then its collision shapes, in cells. A tile stands on its bottom left corner."""
    if "gid" not in thing:
        return [(_outline(thing) + thing["offset"]) / side]
    gid, cell = int(thing["gid"]), np.array([side, side])
    sizes = _pair(tile, "width", "height"), _pair(tile, "imagewidth", "imageheight")
    drawn = next(filter(all, (*sizes, _pair(tileset, "tilewidth", "tileheight"), cell)))
    order = [1, 0] if gid & TRANSPOSED else [0, 1]
    laid = cell if tileset.get("tilerendersize") == "grid" else drawn[order]
    size = next(filter(all, (_pair(thing, "width", "height"), laid)))
    word = tileset.get("objectalignment", "bottomleft").replace("unspecified", "bottomleft")
    anchor = (1 + np.array([("right" in word) - ("left" in word), ("bottom" in word) - ("top" in word)])) / 2
    corner = _pair(tileset.get("tileoffset", {})) - size * ((0, 1) if "cells" in thing else anchor)
    shapes = [shape for shape in tile.get("objectgroup", {}).get("objects", []) if "polyline" not in shape]
    units = [unit[:, order] for unit in (BOX, *(_outline(shape) / drawn for shape in shapes))]
    flipped = [np.where([gid & MIRRORED, gid & UPSIDE_DOWN], 1 - unit, unit) for unit in units]
    return [(_placed(corner + size * unit, thing) + thing["offset"]) / side for unit in flipped]


def _covered(outline: Points, reach: int) -> Points:
    """The cells, up to `reach` from the origin, whose centres lie inside an outline or on it."""
    middle = outline.mean(axis=0)
    outline = middle + (outline - middle) * (1 + 1e-9) - 0.5
    low, high = np.ceil([outline.min(axis=0), outline.max(axis=0)]).clip(-reach, reach).astype(int)
    x, y = np.arange(low[0], high[0]), np.arange(low[1], high[1])
    inside = np.zeros((len(x), len(y)), bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        crossed = (y0 > y) != (y1 > y)  # A ray from inside crosses the outline an odd number of times.
        inside[:, crossed] ^= x[:, None] < x0 + (y[crossed] - y0) / (y1 - y0) * (x1 - x0)
    return np.asarray(np.argwhere(inside) + low)


def _cell(point: Points) -> Cell:
    x, y = point.round(6)
    return math.floor(x), math.floor(y)


def _paint(canvas: NDArray[Any], value: float, thing: Part, outline: Points, *, is_whole: bool = True) -> None:
    """Set the cells that an outline covers, wherever the thing stands. A whole tile takes one cell at least."""
    cells = _covered(outline, max(canvas.shape))
    if is_whole and thing["number"] and not len(cells):
        cells = np.array([_cell(outline.mean(axis=0))])
    few, many = sorted((cells, thing.get("cells", BOX[:1])), key=len)
    for shift in few:
        x, y = (many + shift).T
        on_map = (x >= 0) & (x < canvas.shape[1]) & (y >= 0) & (y < canvas.shape[0])
        canvas[y[on_map], x[on_map]] = value


# Reading.


def read_level(
    path: Path, encoding: str | None, layer: str | None, walls: list[Any] | None, costs: Mapping[str, float]
) -> Drawing:
    """Walls are what `layer` and `walls` name or, if both are None, what collides. `costs` prices layers."""
    if not all(isinstance(tile, Integral) for tile in walls or []):
        raise ValueError(f"For a Tiled level, walls is a tile's number or a list of them, but got {walls!r:.60}.")
    if not isinstance(layer, str | None):
        raise ValueError(f"layer is the name of one layer or group, but got {layer!r:.60}. Group the layers in Tiled.")
    if not isinstance(costs, Mapping):
        raise ValueError(f"costs gives layers their cost, as in {{'Mud': 2}}, but got {costs!r:.60}.")
    costs = {name: check_number(f"costs[{name!r}]", cost, above=0) for name, cost in costs.items()}
    with reading(path.name, "a Tiled level"):
        return _read(_load(path, encoding)[1], path.parent, layer, walls, costs)


def _read(level: Part, folder: Path, layer: str | None, walls: list[int] | None, costs: dict[str, float]) -> Drawing:
    shape, side = _measure(level)
    tilesets = _tilesets(level.get("tilesets", []), folder)
    blocked, mud, saved, given = np.zeros(shape, bool), np.zeros(shape, bool), np.ones(shape), np.zeros(shape)
    numbers: dict[str, set[int]] = {nest[-1].get("name", ""): set() for nest in _layers(level)}
    points: dict[str, list[Cell]] = defaultdict(list)
    by_marks, lack = layer is None and walls is None, ""
    for names, thing, tileset, tile in _things(level, folder, tilesets):
        number, properties, is_laid = thing["number"], thing["properties"], "cells" in thing
        numbers[names[-1]].add(number)
        if is_laid and not number and 0 not in (walls or []):
            continue
        whole, *shapes = _outlines(thing, tileset, tile, side)
        if not is_laid:
            spots = whole if "polygon" in thing or "polyline" in thing else [whole.mean(axis=0)]
            kind = thing.get("type") or thing.get("class") or tile.get("type") or tile.get("class")
            names_given = (unicodedata.normalize("NFC", each.strip()) for each in (thing.get("name", ""), kind or ""))
            for name in filter(None, dict.fromkeys(names_given)):
                points[name] += map(_cell, spots)
        if "polyline" in thing:
            continue
        if by_marks:
            is_wall = _is_true(properties, "collides")
            for outline in shapes:
                _paint(blocked, True, thing, outline, is_whole=False)
        else:
            is_wall = layer in (None, *names) and (walls is None or (number in walls and "gid" in thing))
        missing = (tileset | thing).get("missing")  # A tileset or a template.
        if missing and (is_wall if "missing" in thing else by_marks):
            lack = f"{missing}, which might say what collides, is missing or damaged"
        elif missing:
            warnings.warn(f"{missing} is missing or damaged. Any walls, costs or points in it are lost.", stacklevel=1)
        if is_wall:
            _paint(blocked, True, thing, whole)
        for name in filter(costs.__contains__, names):
            _paint(given, costs[name], thing, whole)
        if is_laid and "cost" in properties:  # An object's cost is more likely its price in a shop.
            is_number = re.fullmatch(r"\d*\.?\d+(e[+-]?\d+)?", properties["cost"])
            _paint(saved, float(properties["cost"]) if is_number else 0, thing, whole)
        if _is_true(properties, "delayed"):
            _paint(mud, True, thing, whole)

    tiles = [tile for tileset in tilesets.values() for tile in tileset["tiles"].values()]
    if by_marks and not (lack or blocked.any() or any(_is_true(_properties(tile), "collides") for tile in tiles)):
        lack = "no tile has a true 'collides' property, or a collision shape over a cell's centre"
    if walls and not blocked.any():
        lack = f"it has no such tile as {walls!r:.60} there"
    for unknown in {layer, *costs} - {None, *numbers}:
        lack = f"it has no layer {unknown!r}"
    if lack:
        listed = "; ".join(f"{name!r} has the tiles {sorted(each - {0})!r:.200}" for name, each in numbers.items())
        raise ValueError(f"{lack}. Name the walls with layer=, walls= or both, or walls=[] for none. Layer {listed}")
    terrain = np.where(given, given, saved)
    for y, x in np.argwhere(~blocked & (terrain == 0))[:1]:
        raise ValueError(f"the cost of the tile at ({x}, {y}) is no number above 0. Mend it, or pass costs=")

    def ends(role: str) -> list[Cell]:
        cells = dict.fromkeys(cell for name in points if name.lower() == role for cell in points[name])
        return [(x, y) for x, y in cells if 0 <= x < shape[1] and 0 <= y < shape[0] and not blocked[y, x]]

    starts, beta = ends("start"), _properties(level).get("delay_weight")
    start = starts[0] if len(starts) == 1 else None
    return Drawing(~blocked, mud, start, ends("goal"), terrain, dict(points), float(beta) if beta else None)


# Writing.

SIDE = 16  # Of the tiles that we make, in pixels.
MAX_KINDS = 2**16
UNSEALED = "crc32:--------"
TAGS = {"tilesets": "tileset", "tiles": "tile", "objects": "object"}


def write_level(
    drawing: Drawing,
    path: Path,
    paths: Mapping[str, list[Cell]] | None = None,
    level: FilePath | None = None,
    encoding: str | None = None,
) -> None:
    """Save a copy of `level`, or else a new level of the drawing, with one more layer that holds the paths."""
    source = path if level is None else check_file(level)
    is_in_place = level is not None and path.exists() and path.samefile(source)
    old = read_text(path, encoding) if path.is_file() and not is_in_place else ""
    if "tilewidth" in old and _checksum(old) not in old:
        raise ValueError(
            f"{path.name} is a level that was made or changed elsewhere, and saving would destroy it. Choose another "
            "name, or pass it as level= to add to it."
        )
    is_xml = path.suffix.lower() == ".tmx"
    if level is None:
        parts = _new_level(drawing, path.parent)
        text = _xml_text(_as_xml("map", parts)) if is_xml else json.dumps(parts)
    with reading(source.name, "a Tiled level"):
        if level is not None:
            text, parts = _load(source, encoding)
        (height, width), side = _measure(parts)
    if (height, width) != drawing.free.shape:
        raise ValueError(f"{source.name} is {width} x {height} cells, and this grid is not. Pass its own level.")
    if text.startswith("<") != is_xml:
        raise ValueError(
            f"A copy of {source.name} keeps its format, so end its name in {LEVEL_SUFFIXES[is_xml]}. "
            "Tiled's Save As turns one format into the other."
        )

    layers = [nest[-1] for nest in _layers(parts)]
    numbered = [parts, *layers, *(thing for layer in layers for thing in layer.get("objects", []))]
    first = 1 + max(int(part.get(key, 0)) for part in numbered for key in ("id", "nextlayerid", "nextobjectid"))
    layer = _object_layer("Paths", first, (paths or {}).items(), side) | _with(**{OURS: UNSEALED})
    counters = dict.fromkeys(("nextlayerid", "nextobjectid"), first + len(layer["objects"]) + 1)
    relink = partial(_relink, old=source.parent.resolve(), new=path.parent.resolve())
    if is_xml:
        root = xml.fromstring(text, xml.XMLParser(target=xml.TreeBuilder(insert_comments=True)))
        for element in root.iter():
            relink(element.attrib)
        root.attrib |= {key: str(count) for key, count in counters.items()}
        root.append(_as_xml("objectgroup", layer))
        text = _xml_text(root)
    else:
        parts = json.loads(text, object_hook=relink) | counters
        parts["layers"].append(layer)
        text = json.dumps(parts) + "\n"
    save(path, text if is_in_place else text.replace(UNSEALED, _checksum(text)))


def _checksum(text: str) -> str:
    """By this we know a file that holds nobody else's work: one that we made, and that has not changed since."""
    return f"crc32:{zlib.crc32(re.sub('crc32:.{8}', '', text).encode()):08x}"


def _relink(part: Part, old: Path, new: Path) -> Part:
    """Keep a part's links to files alive when its level moves from the folder `old` to `new`."""
    for key in ("value",) if part.get("type") == "file" else ("source", "image", "template"):
        if old != new and isinstance(part.get(key), str) and (old / part[key]).is_file():
            part[key] = Path(os.path.relpath(old / part[key], new)).as_posix()
    return part


def _with(**values: Any) -> Part:
    """Custom properties, but for those that are None or False."""
    types = {bool: "bool", float: "float", str: "string"}
    return {"properties": [{"name": key, "type": types[type(it)], "value": it} for key, it in values.items() if it]}


def _object_layer(name: str, first: int, named: Iterable[tuple[str, list[Cell]]], side: float) -> Part:
    """A point for each single cell and a polyline for each longer list, through the cells' centres."""
    objects = []
    for number, (title, cells) in enumerate(named, first + 1):
        if not (isinstance(title, str) and title.isprintable()):
            raise ValueError(f"A path or point is named by a line of text, but got {title!r:.60}.")
        pixels = (np.array(cells) + 0.5) * side
        line = [{"x": x, "y": y} for x, y in (pixels - pixels[0]).tolist()]
        thing = {"id": number, "name": title, "x": pixels[0, 0], "y": pixels[0, 1], "rotation": 0, "visible": True}
        shape = {"polyline": line} if len(line) > 1 else {"point": True}
        objects.append(thing | {"type": "", "width": 0, "height": 0} | shape)
    return _layer("objectgroup", name, first) | {"draworder": "topdown", "objects": objects}


def _layer(kind: str, name: str, number: int) -> Part:
    return {"type": kind, "id": number, "name": name, "x": 0, "y": 0, "opacity": 1, "visible": True}


def _new_level(drawing: Drawing, folder: Path) -> Part:
    """A level with a tile for each kind of cell. The tiles' picture is saved in `folder`, and named by its content."""
    costs = 1.0 if drawing.costs is None else drawing.costs
    cells = np.where(drawing.mud, -1, 1) * costs * drawing.free  # 0 is a wall, and a negative cost a delayed cell's.
    kinds = np.union1d(cells, 0)
    if len(kinds) > MAX_KINDS:
        raise ValueError(f"Each cost takes a tile, and the limit is {MAX_KINDS:,}. Round the costs.")
    columns = math.ceil(len(kinds) ** 0.5)
    sheet = np.resize(kinds, (columns, columns))
    png = picture(sheet != 0, sheet < 0, costs=abs(sheet), scale=SIDE)
    image = f"tiles-{zlib.crc32(png):08x}.png"
    if not (folder / image).exists():  # It may have been painted over since.
        save(folder / image, png)
    tiles = [
        {"id": number} | _with(collides=kind == 0, cost=abs(kind), delayed=kind < 0)
        for number, kind in enumerate(kinds.tolist())
    ]
    square = {"tilewidth": SIDE, "tileheight": SIDE}
    tileset = {"firstgid": 1, "name": "terrain", "tilecount": sheet.size, "columns": columns, "margin": 0, "spacing": 0}
    tileset |= square | {"image": image, "imagewidth": SIDE * columns, "imageheight": SIDE * columns, "tiles": tiles}
    ends = {"start": [drawing.start] if drawing.start else [], "goal": drawing.goals}
    points = {name: ends.pop(name.lower(), []) or each for name, each in (drawing.points or {}).items()} | ends
    size = {"width": cells.shape[1], "height": len(cells)}
    layers = [
        _layer("tilelayer", "Terrain", 1) | size | {"data": (1 + kinds.searchsorted(cells.ravel())).tolist()},
        _object_layer("Points", 2, [(name, [cell]) for name in points for cell in points[name]], SIDE),
    ]
    level = {
        "type": "map",
        "version": "1.8",
        "orientation": "orthogonal",
        "renderorder": "right-down",
        "infinite": False,
    }
    return level | size | square | _with(delay_weight=drawing.delay_weight) | {"tilesets": [tileset], "layers": layers}


def _as_xml(tag: str, part: Part) -> xml.Element:
    """The XML form of a part that we made."""
    element = xml.Element(tag)
    for key, value in part.items():
        if key == "properties":
            xml.SubElement(element, key).extend([_as_xml("property", each) for each in value])
        elif key == "data":
            xml.SubElement(element, key, encoding="csv").text = json.dumps(value, separators=(",", ":"))[1:-1]
        elif key == "polyline":
            xml.SubElement(element, key, points=" ".join(f"{point['x']},{point['y']}" for point in value))
        elif key == "point":
            xml.SubElement(element, key)
        elif key == "image":
            element.append(_as_xml(key, {"source": value, "width": part["imagewidth"], "height": part["imageheight"]}))
        elif isinstance(value, list):
            element.extend([_as_xml(TAGS.get(key) or each["type"].removeprefix("tile"), each) for each in value])
        elif tag == "property":
            element.set(key, value if isinstance(value, str) else json.dumps(value))
        elif key not in ("type", "imagewidth", "imageheight"):
            element.set(key, str(int(value) if isinstance(value, bool) else value))
    xml.indent(element, " ")
    return element


def _xml_text(root: xml.Element) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml.tostring(root, "unicode")}\n'
