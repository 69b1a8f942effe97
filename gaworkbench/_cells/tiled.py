"""Levels of the Tiled editor, as XML or JSON.

pytiled-parser decodes the layers and tilesets. Its reader of whole maps is not used: that takes the memory before
a size can be checked, and fails on older files and on objects that play no part here.
"""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from gaworkbench._cells.masks import Mask, check_size

TILE_BITS = 2**28 - 1  # The four above them say how a tile is flipped.
MAX_TILES = 2**24  # In all layers together.
MAX_CHARACTERS = 2**25  # Decoding takes about 30 times as much memory.


class Layer(NamedTuple):
    name: str
    tiles: NDArray[np.integer]  # 0 is an empty cell.
    is_shifted: bool


def parse_level(text: str, path: Path, layer: str | None, walls: Any) -> Mask:
    """The free cells. Walls are the tiles that `layer` and `walls` name or, if both are None, those that collide."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{path.name} passes the limit of 32 MiB. In Tiled's map properties, choose the zlib format.")
    if walls is not None:
        walls = list(walls) if isinstance(walls, Iterable) else [walls]
        if not all(isinstance(tile, Integral) for tile in walls):
            raise ValueError(f"For a Tiled level, walls is a tile's number or a list of them, but got {walls!r:.60}.")
    try:
        root = ElementTree.fromstring(text) if text.lstrip().startswith("<") else json.loads(text)
        layers = _layers(root)
        solid, lack = _colliding(root, path.parent) if layer is None and walls is None else (walls, "")
    except Exception as error:  # A damaged level fails in the XML or JSON parser, in zlib or in the library.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path.name} cannot be read as a Tiled level: {cause}.") from error
    chosen = [each for each in layers if layer in (None, each.name)]
    blocked = [each.tiles > 0 if solid is None else np.isin(each.tiles, solid) for each in chosen]
    if not chosen or (walls and not np.any(blocked)):
        lack = f"it has no such tile as {walls!r:.60} there" if chosen else f"it has no tile layer {layer!r}"
    if lack:
        listed = "; ".join(f"{each.name!r} has the tiles {_listed(each.tiles)}" for each in layers)
        raise ValueError(f"{path.name}: {lack}. Name the walls with layer=, walls= or both. Layer {listed}.")
    for each, cells in zip(chosen, blocked, strict=True):
        if each.is_shifted and cells.any():
            raise ValueError(f"{path.name}: the layer {each.name!r} holds walls but has an offset. Set it to 0.")
    return np.asarray(~np.any(blocked, axis=0))


def _layers(root: Any) -> list[Layer]:
    from pytiled_parser.parsers.json.layer import parse as from_json
    from pytiled_parser.parsers.tmx.layer import parse as from_xml

    if isinstance(root, list) or not (found := list(_tile_layers(root))):
        raise ValueError("it has no tile layer")
    if root.get("orientation") != "orthogonal" or root.get("tilewidth") != root.get("tileheight"):
        shape = f"{root.get('orientation')}, {root.get('tilewidth')} x {root.get('tileheight')} pixels"
        raise ValueError(f"its cells are {shape}, and a grid's are square and orthogonal")
    if int(root.get("infinite", 0)):
        raise ValueError("it is an infinite map. In Tiled's map properties, untick Infinite")
    width, height = int(root.get("width")), int(root.get("height"))
    check_size("it", width, height)
    if len(found) * width * height > MAX_TILES:
        raise ValueError(f"its layers hold more than the limit of {MAX_TILES:,} cells. Delete those without walls")
    layers = []
    for raw, is_shifted in found:
        is_json = isinstance(raw, dict)
        packing, data = (raw, raw["data"]) if is_json else (raw.find("data"), raw.findtext("data"))
        if packing.get("compression") == "zstd" or not (is_json or packing.get("encoding")):
            raise ValueError("its tile layer format is Zstandard or XML. In Tiled's map properties, choose CSV or zlib")
        if packing.get("compression"):  # The library would unpack any amount.
            (unpacker := zlib.decompressobj(47)).decompress(base64.b64decode(data), 4 * width * height + 1)
            if not unpacker.eof:
                raise ValueError(f"the layer {raw.get('name')!r} is cut short, or larger than the map")
        rows = vars((from_json if is_json else from_xml)(raw, "utf-8"))["data"]
        if len(rows) != height or any(len(row) != width for row in rows):
            raise ValueError(f"the layer {raw.get('name')!r} does not hold {width} x {height} tiles")
        layers.append(Layer(raw.get("name", ""), np.array(rows, np.uint32) & TILE_BITS, is_shifted))
    return layers


def _tile_layers(group: Any, is_shifted: bool = False) -> Iterator[tuple[Any, bool]]:
    """Each tile layer, however deep in groups, and whether it or one of those has an offset."""
    for part in group.get("layers", []) if isinstance(group, dict) else group:
        kind = part["type"] if isinstance(part, dict) else part.tag
        has_offset = is_shifted or any(float(part.get(name, 0)) for name in ("offsetx", "offsety"))
        if kind == "group":
            yield from _tile_layers(part, has_offset)
        elif kind in ("layer", "tilelayer"):
            yield part, has_offset


def _colliding(root: Any, folder: Path) -> tuple[list[int], str]:
    """The tiles with a true `collides` property, and words for why there is no telling, if there is not."""
    from pytiled_parser import parse_tileset
    from pytiled_parser.parsers.json.tileset import parse as from_json
    from pytiled_parser.parsers.tmx.tileset import parse as from_xml

    solid = []
    for raw in root["tilesets"] if isinstance(root, dict) else root.findall("tileset"):
        first, source = int(raw.get("firstgid")), raw.get("source")
        if source and not (folder / source).is_file():
            return [], f"its tileset {source}, which might say what collides, is missing"
        embedded = from_json if isinstance(raw, dict) else from_xml
        tileset = parse_tileset(folder / source, "utf-8-sig") if source else embedded(raw, first, "utf-8")
        for number, tile in (tileset.tiles or {}).items():
            if str((tile.properties or {}).get("collides")).lower() in ("true", "1"):
                solid.append(first + number)
    return solid, "" if solid else "no tile has a true 'collides' property"


def _listed(tiles: NDArray[np.integer]) -> str:
    numbers = np.unique(tiles[tiles > 0]).tolist()
    return f"{numbers[:40]}" + f" and {len(numbers) - 40} more" * (len(numbers) > 40)
