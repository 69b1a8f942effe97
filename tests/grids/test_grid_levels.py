import base64
import dataclasses
import gzip
import json
import os
import shutil
import subprocess
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image

from gaworkbench import grids

CASES = Path(__file__).with_name("cases")
needs_tiled = pytest.mark.skipif(not shutil.which("tiled"), reason="Tiled is not installed")
GROUND = [1] * 6
WALLS = [0, 3 | 2**31, 0, 2, 0, 0]  # Tile 3, flipped, collides; tile 2 does not.
TILESET = (
    '<tileset {} name="t" tilewidth="8" tileheight="8" tilecount="4" columns="2">'
    '<tile id="1"><properties><property name="collides" type="bool" value="false"/></properties></tile>'
    '<tile id="2"><properties><property name="collides" type="bool" value="true"/></properties></tile></tileset>'
)
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress}


def packed(tiles, packing):
    return base64.b64encode(PACKERS[packing](np.array(tiles, "<u4").tobytes())).decode()


def tmx(packing=None, walls=WALLS, tileset=TILESET.format('firstgid="1"')):  # noqa: B008
    def layer(name, tiles):
        data = f'encoding="csv">{str(tiles)[1:-1]}'
        if packing is not None:
            data = f'encoding="base64" compression="{packing}">{packed(tiles, packing)}'
        return f'<layer name="{name}" width="3" height="2"><data {data}</data></layer>'

    head = '<map orientation="orthogonal" width="3" height="2" tilewidth="8" tileheight="8">'
    return f'{head}{tileset}{layer("Ground", GROUND)}<group name="g">{layer("Walls", walls)}</group></map>'


def tmj(packing=None):
    def layer(name, tiles):
        data = {"encoding": "base64", "compression": packing, "data": packed(tiles, packing)} if packing else {}
        return {"type": "tilelayer", "name": name, "width": 3, "height": 2, "opacity": 1, "visible": True} | (
            data or {"data": tiles}
        )

    layers = [layer("Ground", GROUND), {"type": "group", "layers": [layer("Walls", WALLS)]}, {"type": "objectgroup"}]
    size = {"orientation": "orthogonal", "width": 3, "height": 2, "tilewidth": 8, "tileheight": 8, "infinite": False}
    return json.dumps(size | {"layers": layers, "tilesets": [{"firstgid": 1, "source": "t.tsx"}]})


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / "t.tsx").write_text(TILESET.format(""))
        (tmp_path / name).write_text(text, "utf-8-sig")
        return (~grids.read(tmp_path / name, **options).free).astype(int).ravel().tolist()

    return read


LEVELS = [("a.tmx", tmx(packing)) for packing in (None, *PACKERS)]
LEVELS += [("a.TMX", tmx(tileset='<tileset firstgid="1" source="t.tsx"/>')), ("a.tmj", tmj()), ("a.json", tmj("zlib"))]


@pytest.mark.parametrize(("name", "text"), LEVELS, ids=range(len(LEVELS)))
def test_walls_are_what_collides_or_what_is_named(read, name, text):
    assert read(name, text) == [0, 1, 0, 0, 0, 0]
    assert read(name, text, layer="Walls") == read(name, text, walls=[2, 3]) == [0, 1, 0, 1, 0, 0]
    assert read(name, text, layer="Walls", walls=2) == [0, 0, 0, 1, 0, 0]
    assert read(name, text, layer="Walls", walls=0) == [1, 0, 1, 0, 1, 1]
    assert read(name, text, walls=[]) == [0] * 6


def test_a_tile_is_numbered_from_its_tilesets_first(read):
    assert read("a.tmx", tmx(walls=[13, 3, 0, 0, 0, 0], tileset=TILESET.format('firstgid="11"'))) == [1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (tmx().replace("true", "false"), {}, r"'Ground' has the tiles \[1\].*'Walls' has the tiles \[2, 3\]"),
        (tmx(), {"layer": "walls"}, "no layer 'walls'.*'Walls'"),
        (tmx(), {"costs": {"Mud": 2}}, "no layer 'Mud'.*'Ground'"),
        (tmx(), {"costs": {"Ground": 0}}, r"costs\['Ground'\] must be above 0"),
        (tmx(), {"costs": 2}, "costs gives layers"),
        (tmx(), {"walls": 1}, "no floor"),
        (tmx(tileset='<tileset firstgid="1" source="gone.tsx"/>'), {}, r"gone\.tsx.*missing"),
        (tmx(), {"walls": 9}, "no such tile"),
        (tmx(), {"walls": "#"}, "a tile's number"),
        (tmx().replace("orthogonal", "hexagonal"), {}, "hexagonal"),
        (tmx().replace("orthogonal", "isometric"), {}, "isometric"),
        (tmx().replace('tileheight="8"', 'tileheight="4"'), {}, "8 x 4 pixels"),
        (tmx().replace("<map", '<map infinite="1"'), {}, "infinite"),
        (tmx().replace('width="3"', 'width="99999"'), {}, "limit is 4,096"),
        (tmx("zlib").replace("zlib", "zstd"), {}, "Zstandard"),
        (tmx("zlib", [0] * 10**6), {}, "does not hold 3 x 2"),
        (tmx(walls=WALLS[:-1]), {}, "'Walls' does not hold 3 x 2"),
        (tmx()[:-30], {}, "cannot be read as a Tiled level"),
        ("[[0, 1], [1, 0]]", {}, "no tile layer"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_level_that_is_no_plain_grid_is_refused_by_name(read, text, options, words):
    with pytest.raises(ValueError, match=words):
        read("a.tmx", text, **options)


def test_public_levels(public_data):
    folder = public_data / "tiled"
    level = json.loads((folder / "tuxemon-town.json").read_text())
    marked = level["tilesets"][0]["tiles"]
    solid = [1 + tile["id"] for tile in marked if any(p["value"] is True for p in tile.get("properties", []))]
    walls = np.any([np.isin(each["data"], solid) for each in level["layers"] if "data" in each], axis=0)
    for name in ("tuxemon-town.json", "tuxemon-town.tmx"):
        assert walls.any() and (grids.read(folder / name).free.ravel() == ~walls).all()
        assert grids.read(folder / name).points == {"Spawn Point": [(11, 38)]}
    for name, words in {"desert.tmx": "'Ground' has the tiles", "hexagonal-mini.tmx": "hexagonal"}.items():
        with pytest.raises(ValueError, match=words):
            grids.read(folder / name)


# Levels of 6 x 4 cells, each of 16 pixels.

COLLIDES = '<properties><property name="collides" type="bool" value="true"/></properties>'


def cost(value):
    return f'<properties><property name="cost" value="{value}"/></properties>'


def tileset(*tiles, size=(16, 16), extra="", first=1):
    listed = "".join(f'<tile id="{number}">{tile}</tile>' for number, tile in enumerate(tiles))
    head = f'<tileset firstgid="{first}" name="t" tilewidth="{size[0]}" tileheight="{size[1]}">'
    return f"{head}{extra}{listed}</tileset>"


def layer(name, tiles, attributes=""):
    data = ",".join(str(tiles.get((x, y), 0)) for y in range(4) for x in range(6))
    return f'<layer name="{name}" width="6" height="4" {attributes}><data encoding="csv">{data}</data></layer>'


def objects(*things, attributes='name="Objects"'):
    return f"<objectgroup {attributes}>{''.join(things)}</objectgroup>"


@pytest.fixture
def level(tmp_path):
    def level(*parts):
        head = '<map version="1.8" orientation="orthogonal" width="6" height="4" tilewidth="16" tileheight="16">'
        (tmp_path / "town.tmx").write_text(f"{head}{''.join(parts)}</map>", "utf-8")
        return tmp_path / "town.tmx"

    return level


def walls_of(grid):
    return {(x, y) for y, x in np.argwhere(~grid.free).tolist()}


def run_tiled(*command):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(Path(command[-1]).parent)}
    subprocess.run(command, env=environment, check=True, capture_output=True, timeout=60)
    return command[-1]


@pytest.mark.parametrize(
    ("name", "walls"),
    [
        ("large-tile.tmx", {(1, 0), (2, 0), (1, 1), (2, 1)}),
        ("collision-shape.tmx", {(0, 1), (1, 1)}),
        ("no-tilecount.tmx", {(1, 1)}),
        ("unset-colour.tmx", {(1, 1)}),
    ],
)
def test_levels_that_once_lost_walls_or_were_refused(name, walls):
    assert walls_of(grids.read(CASES / name)) == walls


def test_what_older_versions_save(read):
    level = json.loads(tmj())
    level["tilesets"] = [{"firstgid": 1, "tileproperties": {"2": {"collides": True}}, "tiles": {"0": {"terrain": [0]}}}]
    assert read("a.json", json.dumps(level)) == [0, 1, 0, 0, 0, 0]
    wang = '<wangsets><wangset><wangtile tileid="0" wangid="0x10101010"/></wangset></wangsets></tileset>'
    tiles = '<data><tile/><tile gid="3"/><tile gid="0"/><tile gid="2"/><tile/><tile/>'
    text = tmx().replace("</tileset>", wang).replace(f'<data encoding="csv">{str(WALLS)[1:-1]}', tiles)
    assert tiles in text and read("a.tmx", text) == [0, 1, 0, 0, 0, 0]


def test_whole_numbers_that_a_script_saved_with_a_point(read):
    level = json.loads(tmj(), parse_int=float)
    level["tilesets"] = [{"firstgid": 1.0, "tiles": [{"id": 2.0, "properties": [{"name": "collides", "value": True}]}]}]
    assert read("a.tmj", json.dumps(level)) == [0, 1, 0, 0, 0, 0]


def test_names_that_look_alike_are_one(level):
    posts = objects('<object name="caf\u00e9" x="0" y="0"/>', '<object name="cafe\u0301 " x="16" y="0"/>')
    assert grids.read(level(layer("Ground", {}), posts), walls=[]).points == {"caf\u00e9": [(0, 0), (1, 0)]}


def test_parts_that_play_no_role_are_no_fault(level):
    unused, template = '<tileset firstgid="9" source="gone.tsx"/>', '<object template="gone.tx" x="1" y="1"/>'
    things = objects(template, f'<object name="sword" x="-40" y="0">{cost("a lot")}</object>')
    sky = '<imagelayer name="Sky"><image source="gone.png"/></imagelayer>'
    wall = (COLLIDES + cost("none")).replace("</properties><properties>", "")
    grid = grids.read(level(tileset(wall), unused, layer("Walls", {(1, 1): 1}), things, sky))
    assert walls_of(grid) == {(1, 1)} and (grid.costs == 1).all()
    assert walls_of(grids.read(level(unused, layer("Walls", {(1, 1): 9})), layer="Walls")) == {(1, 1)}


@pytest.mark.parametrize(
    ("tiles", "attributes", "walls"),
    [
        (tileset(COLLIDES, size=(16, 48)), "", {(4, 0), (4, 1)}),
        (tileset(COLLIDES, size=(48, 16)), "", {(4, 1), (5, 1)}),
        (tileset(COLLIDES, size=(4, 4)), "", {(4, 1)}),
        (tileset(COLLIDES + '<image width="16" height="32"/>', size=(64, 64)), "", {(4, 0), (4, 1)}),
        (tileset(COLLIDES, extra='<tileoffset x="-32" y="3"/>'), "", {(2, 1)}),
        (tileset(COLLIDES), 'offsetx="-16" offsety="32"', {(3, 3)}),
        (tileset(COLLIDES, size=(10**9, 16)), "", {(4, 1), (5, 1)}),
    ],
    ids=range(7),
)
def test_a_tile_blocks_all_that_it_covers(level, tiles, attributes, walls):
    file = level(tiles, layer("Walls", {(4, 1): 1}, attributes))
    assert walls_of(grids.read(file)) == walls_of(grids.read(file, layer="Walls")) == walls


@pytest.mark.parametrize(
    ("shape", "walls"),
    [
        ('<object x="0" y="24" width="32" height="8"/>', {(1, 2), (2, 2)}),  # A centre on the edge is covered.
        ('<object x="0" y="26" width="32" height="6"/>', set()),
        ('<object x="0" y="0" width="32" height="16"><ellipse/></object>', {(1, 1), (2, 1)}),
        ('<object x="4" y="4" width="24" height="9"><ellipse/></object>', {(1, 1), (2, 1)}),
        ('<object x="7" y="7" width="18" height="18"><ellipse/></object>', set()),
        ('<object x="0" y="0"><polygon points="0,0 0,32 30,32"/></object>', {(1, 2)}),
        ('<object x="16" y="0" width="32" height="16" rotation="90"/>', {(1, 1), (1, 2)}),
        ('<object x="8" y="8"><point/></object>', set()),
    ],
    ids=range(8),
)
def test_a_collision_shape_blocks_the_centres_that_it_covers(level, shape, walls):
    file = level(tileset(objects(shape), COLLIDES, size=(32, 32)), layer("Trees", {(1, 2): 1}))
    assert walls_of(grids.read(file)) == walls


def test_shapes_on_a_named_layer_agree_with_shapely(level):
    rng = np.random.default_rng(0)
    y, x = 16 * np.indices((4, 6)) + 8
    for _ in range(20):
        angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
        corners = rng.uniform(3, 45, (9, 1)) * np.column_stack((np.cos(angles), np.sin(angles)))
        points = " ".join(f"{across},{down}" for across, down in corners)
        file = level(layer("Ground", {}), objects(f'<object x="50" y="30"><polygon points="{points}"/></object>'))
        inside = shapely.contains_xy(shapely.Polygon(corners), x - 50, y - 30)
        assert (grids.read(file, layer="Objects").free == ~inside).all()


@needs_tiled
def test_flipped_and_turned_tiles_block_where_tiled_draws_them(tmp_path):
    """The tile's picture is its collision shape, an L, so Tiled's own rendering is the answer."""
    ink = np.kron([[1, 0], [1, 0], [1, 1]], np.ones((16, 16))).astype(np.uint8)
    Image.fromarray(np.dstack([255 * ink] * 4)).save(tmp_path / "t.png")
    shape = objects('<object x="0" y="0"><polygon points="0,0 16,0 16,32 32,32 32,48 0,48"/></object>')
    tiles = tileset(shape, size=(32, 48), extra='<image source="t.png" width="32" height="48"/>')
    data = np.zeros((12, 36), np.int64)
    data[3, 1:33:4] = 1 + (np.arange(8) << 29)
    things = [
        f'<object gid="{1 + (i % 4 << 30)}" x="{64 + 96 * i}" y="128" width="32" height="48" rotation="{90 * i}"/>'
        for i in range(5)
    ]
    (tmp_path / "a.tmx").write_text(
        f'<map orientation="orthogonal" width="36" height="12" tilewidth="16" tileheight="16">{tiles}<layer name="a" '
        f'width="36" height="12"><data encoding="csv">{str(data.ravel().tolist())[1:-1]}</data></layer>'
        f"{objects(*things)}</map>"
    )
    drawn = np.asarray(Image.open(run_tiled("tmxrasterizer", tmp_path / "a.tmx", tmp_path / "a.png")))[8::16, 8::16, 3]
    assert (drawn > 0).sum() == 13 * 4 and (grids.read(tmp_path / "a.tmx").free == (drawn == 0)).all()


def test_terrain_comes_from_layers_and_tiles(level):
    mud, road = layer("Mud", {(0, 0): 2, (1, 0): 2, (2, 0): 2}), layer("Road", {(1, 0): 3, (2, 0): 4, (3, 0): 3})
    lake = objects('<object x="0" y="48" width="32" height="16"/>', attributes='name="Lake"')
    file = level(tileset(COLLIDES, cost(3), cost(0.5), ""), f'<group name="Wet">{mud}{lake}</group>', road)
    assert grids.read(file).costs[0].tolist() == [3, 0.5, 3, 0.5, 1, 1]
    assert grids.read(file, costs={"Mud": 2}).costs[0].tolist() == [2, 2, 2, 0.5, 1, 1]
    costs = grids.read(file, costs={"Road": 1, "Wet": 5}).costs
    assert costs[0].tolist() == [5, 1, 1, 1, 1, 1] and costs[3].tolist() == [5, 5, 1, 1, 1, 1]


@pytest.mark.parametrize("value", ["0", "-1", "dear", "nan"])
def test_a_faulty_cost_on_the_floor_is_refused_unless_the_caller_gives_one(level, value):
    file = level(tileset(COLLIDES, cost(value)), layer("Mud", {(2, 1): 2}))
    with pytest.raises(ValueError, match=r"tile at \(2, 1\)"):
        grids.read(file)
    assert grids.read(file, costs={"Mud": 2}).costs[1, 2] == 2


@pytest.fixture
def town(level, tmp_path):
    Image.new("RGB", (48, 16)).save(tmp_path / "t.png")
    (tmp_path / "t.tsx").write_text(tileset(COLLIDES, "", "", extra='<image source="t.png" width="48" height="16"/>'))
    (tmp_path / "post.tx").write_text(
        '<template><tileset firstgid="1" source="t.tsx"/>'
        '<object type="patrol" gid="2" width="16" height="16"/></template>'
    )
    return level(
        '<!-- Mind the well. --><tileset firstgid="1" source="t.tsx"/>',
        layer("Walls", {(2, 1): 1, (3, 1): 1}),
        layer("Mud", {(2, 2): 3, (3, 2): 3}),
        objects(
            '<object id="1" name="Start" x="15.9" y="0"><point/></object>',
            '<object id="2" name="goal" x="64" y="32" width="20" height="48"/>',
            '<object id="3" name="gate" type="patrol" x="8" y="24"/>',
            '<object id="4" template="post.tx" x="80" y="16"/>',
            '<object id="5" name="door" x="40" y="24"/>',
            '<object id="6" name="river" x="8" y="8" rotation="90"><polyline points="0,0 32,0 32,-16"/></object>',
        ),
        objects('<object id="7" name="patrol" x="56" y="56"/>', attributes='name="More" offsetx="32"'),
    )


POINTS = {"Start": [(0, 0)], "goal": [(4, 3)], "gate": [(0, 1)], "patrol": [(0, 1), (5, 0), (5, 3)], "door": [(2, 1)]}
POINTS["river"] = [(0, 0), (0, 2), (1, 2)]


def test_objects_are_points_and_ends(town):
    grid = grids.read(town)
    assert (grid.points, grid.start, grid.goal) == (POINTS, (0, 0), (4, 3))
    town.write_text(town.read_text().replace('type="patrol"', 'class="patrol"').replace("river", "goal"))
    grid = grids.read(town)
    assert (grid.points["patrol"], grid.goal) == (POINTS["patrol"], None)
    for pixels in ((88, 56), (1.5, 2.5)):
        with pytest.raises(ValueError, match="pixels"):
            grids.GridProblem(grid, goal=pixels)


def bred():
    free = np.array([[1, 1, 1, 1], [1, 0, 0, 1], [1, 1, 1, 1]])
    grid = grids.Grid(free, costs=[[1, 1 / 3, 2, 1], [1, 1, 1, 5], [2, 1e-7, 1, 1]], points={'"a" & <b>': [(1, 1)]})
    return grids.GridProblem(grid, (0, 0), (3, 2), np.eye(3, 4), delay_weight=2.25)


@pytest.mark.parametrize("suffix", [".tmx", ".TMJ"])
def test_a_new_level_keeps_everything(tmp_path, suffix):
    problem, file = bred(), tmp_path / f"bred{suffix}"
    grids.write(grids.Grid([[True]]), file)
    assert grids.read(file) == grids.Grid([[True]])
    grids.write(problem, file, paths={"way": [(0, 0), (3, 0), (3, 2)]})
    grid = grids.read(file)
    assert grid == grids.Grid(problem.grid.free, problem.delayed, (0, 0), (3, 2), problem.grid.costs, delay_weight=2.25)
    assert grid.points == problem.grid.points | {"start": [(0, 0)], "goal": [(3, 2)]}
    assert [grids.GridProblem(grid, delay_weight=beta).delay_weight for beta in (None, 1.5)] == [2.25, 1.5]


def polyline(level, name):
    (thing,) = (thing for thing in level["layers"][-1]["objects"] if thing["name"] == name)
    return [(thing["x"] + point["x"], thing["y"] + point["y"]) for point in thing["polyline"]]


@needs_tiled
@pytest.mark.parametrize("suffix", [".tmx", ".tmj"])
def test_tiled_opens_and_draws_a_new_level(tmp_path, suffix):
    file = tmp_path / f"bred{suffix}"
    grids.write(bred(), file, paths={"way": [(0, 0), (3, 0), (3, 2)]})
    again = run_tiled("tiled", "--export-map", "json", file, tmp_path / "again.json")
    ours, theirs = grids.read(file), grids.read(again)
    assert theirs.costs == pytest.approx(ours.costs, rel=1e-14)  # Tiled saves 15 digits.
    assert dataclasses.replace(theirs, costs=ours.costs) == ours and theirs.points == ours.points
    assert polyline(json.loads(again.read_text()), "way") == [(8, 8), (56, 8), (56, 40)]
    drawn = run_tiled("tmxrasterizer", "--show-layer", "Terrain", file, tmp_path / "a.png")
    assert (grids.read(drawn, threshold=0.3).free[8::16, 8::16] == bred().grid.free).all()


@needs_tiled
@pytest.mark.parametrize("suffix", [".tmx", ".tmj"])
def test_tiled_finds_a_copy_in_another_folder_whole(town, tmp_path, suffix):
    before = run_tiled("tiled", "--export-map", "json", town, tmp_path / "town.tmj")
    grid, out = grids.read(before), tmp_path / "game" / f"out{suffix}"
    assert grid == grids.read(town) and grid.points == POINTS
    out.parent.mkdir()
    grids.write(grid, out, paths={"patrol": [(0, 0), (5, 0)]}, level=town.with_suffix(suffix))
    assert grids.read(out) == grid and grids.read(out).points == POINTS
    after = json.loads(run_tiled("tiled", "--export-map", "json", out, tmp_path / "after.tmj").read_text())
    before = json.loads(before.read_text())
    assert polyline(after, "patrol") == [(8, 8), (88, 8)] and after["tilesets"] == before["tilesets"]
    assert [each | {"id": 0} for each in after["layers"][:-1]] == [each | {"id": 0} for each in before["layers"]]
    ids = [thing["id"] for each in after["layers"] for thing in each.get("objects", [])]
    assert len(set(ids)) == len(ids) and max(ids) < after["nextobjectid"]


def test_writing_never_destroys_a_level(town, tmp_path):
    grid, text, out = grids.read(town), town.read_text(), tmp_path / "out.tmx"
    for _ in range(2):  # What we made ourselves may be made again,
        grids.write(grid, out, level=town)
    out.write_text(out.read_text().replace("Mud", "Bog"))  # until someone works on it.
    for file, level in ((town, None), (town, out), (out, town), (out, None)):
        with pytest.raises(ValueError, match="would destroy it"):
            grids.write(grid, file, level=level)
    assert town.read_text() == text and "Bog" in out.read_text()
    grids.write(grid, town, paths={"way": [(0, 0), (1, 0)]}, level=town)
    old, new = ([*map(ElementTree.tostring, ElementTree.fromstring(each))] for each in (text, town.read_text()))
    assert new[:-1] == old and "Mind the well" in town.read_text()
    with pytest.raises(ValueError, match="would destroy it"):
        grids.write(grid, town)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("out.tmj", {"level": "town.tmx"}, r"end its name in \.tmx"),
        ("out.txt", {"level": "town.tmx"}, "for Tiled levels"),
        ("out.txt", {"paths": {"a": [(0, 0)]}}, "for Tiled levels"),
        ("out.tmx", {"level": CASES / "large-tile.tmx"}, "3 x 3 cells"),
        ("out.tmx", {"level": "t.tsx"}, "no tile layer"),
        ("out.tmx", {"paths": [(0, 0)]}, "gives each path a name"),
        ("out.tmx", {"paths": {"a": []}}, "list of cells"),
        ("out.tmx", {"paths": {"a": [(8, 8), (24, 8)]}}, "pixels"),
        ("out.tmx", {"paths": {"\0": [(0, 0)]}}, "line of text"),
    ],
    ids=range(9),
)
def test_what_cannot_be_written_is_refused(town, monkeypatch, name, options, words):
    monkeypatch.chdir(town.parent)
    with pytest.raises(ValueError, match=words):
        grids.write(grids.read(town), name, **options)
    assert not Path(name).exists()


def test_a_missing_template_or_tileset_never_goes_unsaid(read):
    crate = '<objectgroup name="Crates"><object template="lost.tx" x="0" y="8"/></objectgroup></map>'
    with pytest.raises(ValueError, match=r"lost\.tx"):
        read("a.tmx", tmx().replace("</map>", crate), layer="Crates")
    with pytest.warns(UserWarning, match=r"lost\.tx"):
        read("a.tmx", tmx().replace("</map>", crate))
    with pytest.warns(UserWarning, match=r"lost\.tsx"):
        read("a.tmx", tmx(tileset='<tileset firstgid="1" source="lost.tsx"/>'), layer="Walls")
