import contextlib
import io
import math
import struct
import zlib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from grids.grid_oracles import problems
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gaworkbench import grids

CASES = Path(__file__).with_name("cases")
DRAWING = "######\n#..#.#\n#.....\n#.##.#\n######\n"
FREE = np.array([[symbol == "." for symbol in row] for row in DRAWING.split()])
MAP = "type octile\nheight 5\nwidth 6\nmap\n@@@@@@\nT.GO.W\n@S....\n@.TT.@\n@@@@@@\n"
CSV = "".join(",".join("0" if free else "1" for free in row) + "\n" for row in FREE)
SCENARIO = "version 1\n0\tmaps/a.map\t6\t5\t1\t1\t2\t2\t1.41421\n1\tmaps/a.map\t6\t5\t1\t3\t5\t2\t5\n"
QUERIES = [((1, 1), (2, 2), 1.41421, 0, "a.map", 6, 5), ((1, 3), (5, 2), 5, 1, "a.map", 6, 5)]
WAYS_TO_SAVE = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "title": lambda text: f"Level one\n\n{text}".encode(),
    "title with a comma": lambda text: f"Dungeon, level 2\n{text}".encode(),
    "Korean title": lambda text: f"지도\n{text}".encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(name, contents):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


def picture(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def workbook(rows, first_row=1, first_column=1):
    book = openpyxl.Workbook()
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            book.active.cell(first_row + y, first_column + x, value)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize(("name", "text"), [("a.txt", DRAWING), ("a.MAP", MAP), ("a.CSV", CSV), ("a.txt", CSV)])
def test_ordinary_maps_read_as_the_clean_one(saved, name, text, way):
    assert grids.read(saved(name, WAYS_TO_SAVE[way](text))) == grids.Grid(FREE)


@pytest.mark.parametrize(
    ("name", "contents", "options"),
    [
        ("spaces.txt", DRAWING.replace(".", " "), {}),
        ("indented.txt", "  " + DRAWING.replace("\n", "\n  "), {}),
        ("spaced.txt", "\n".join(" ".join(row) for row in DRAWING.split()), {}),
        ("digits.txt", CSV.replace(",", ""), {}),
        ("numpy.txt", CSV.replace(",", " ").replace("1", "1.0e+00"), {}),
        ("comment.txt", f"# My first level\n{DRAWING}", {}),
        ("numbered.txt", f"Stage 1\n{DRAWING}", {}),
        ("underlined.txt", f"Maze 1\n------\n{DRAWING}", {}),
        ("fenced.txt", f"My maze\n=======\n```\n{DRAWING}```\n", {}),
        ("legend.txt", f"# is a wall\nS = start, G = goal\n\n{DRAWING}", {}),
        ("framed title.txt", f"### Level 1 ###\n{DRAWING}", {}),
        ("wide spaces.txt", DRAWING.replace("#", "■").replace(".", "\u3000"), {}),
        ("numpy.csv", "Level 1\n" + CSV.replace(",", " "), {}),
        ("titles.csv", "My level,,,,,\nDrawn,2024-01-01\n,,,,,\n" + pd.DataFrame(1 - FREE).to_csv(), {}),
        ("chess.csv", pd.DataFrame(1 - FREE, [5, 4, 3, 2, 1], list("CDEFGH")).to_csv(), {"labels": True}),
        ("cropped.csv", pd.DataFrame(1 - FREE, range(7, 12), range(0, 96, 16)).to_csv(), {"labels": True}),
        ("blocks.txt", DRAWING.replace("#", "■").encode("cp949"), {"encoding": "cp949"}),
        ("cited.map", MAP + "////////\n@article{x,\n  year={2012},\n}\n", {}),
        ("upper.map", MAP.replace("height 5\nwidth 6", "Width 6\nHEIGHT  5"), {}),
        ("semicolons.csv", CSV.replace(",", ";").replace("1", "1,0"), {}),
        ("tabs.tsv", CSV.replace(",", "\t"), {}),
        ("quoted.csv", CSV.replace("0", '"0"').replace("1", '"1"'), {}),
        ("truth.csv", CSV.replace("0", "FALSE").replace("1", "TRUE"), {}),
        ("empty rows.csv", CSV.replace("\n", ",\n,,,,,,\n"), {}),
        ("empty floor.csv", CSV.replace("0", ""), {}),
        ("letters.csv", "A,B,C,D,E,F\n" + CSV, {"labels": True}),
        ("pandas.csv", pd.DataFrame(1 - FREE).to_csv(), {}),
        ("pandas header.csv", pd.DataFrame(1 - FREE).to_csv(index=False), {"labels": True}),
        ("pandas index.csv", pd.DataFrame(1 - FREE).to_csv(header=False), {"labels": True}),
        ("named columns.csv", pd.DataFrame(1 - FREE, columns=list("ABCDEF")).to_csv(), {"labels": True}),
        (
            "named rows.csv",
            pd.DataFrame(1 - FREE, index=list("abcde"), columns=list("uvwxyz")).to_csv(),
            {"labels": True},
        ),
        ("inverse.csv", pd.DataFrame(1 * FREE).to_csv(), {"walls": 0}),
        ("tiles.csv", CSV.replace("1", "17").replace("17", "4", 3).replace("0", "-1"), {"walls": range(4, 20)}),
        ("words.csv", CSV.replace("1", "벽").replace("0", "NA"), {"walls": "벽"}),
        ("sheet.XLSX", workbook((1 - FREE).tolist()), {}),
        ("margin.xlsx", workbook([["My level"], [], *np.where(FREE, None, "x").tolist()], 2, 3), {"walls": "X"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_other_spellings_of_the_same_map(saved, name, contents, options):
    assert grids.read(saved(name, contents), **options) == grids.Grid(FREE)


def images():
    grey = Image.fromarray(np.where(FREE, 200, 60).astype(np.uint8))
    deep = Image.fromarray(np.where(FREE, 50_000, 15_000).astype(np.uint16))
    palette = Image.fromarray((~FREE).astype(np.uint8))
    palette.putpalette([250, 250, 200, 10, 10, 90])
    ink = palette.copy()
    ink.putpalette([0] * 6)
    black_on_clear = Image.fromarray(np.dstack([np.zeros((*FREE.shape, 3)), 255 * ~FREE]).astype(np.uint8))
    turned = Image.Exif()
    turned[0x0112] = 6
    return {
        "grey.png": picture(grey),
        "rgb.BMP": picture(grey.convert("RGB"), "BMP"),
        "bits.pbm": picture(Image.fromarray(FREE), "PPM"),
        "deep.png": picture(deep),
        "deep.pgm": picture(deep, "PPM"),
        "deep.tif": picture(deep, "TIFF"),
        "deep and clear.png": picture(Image.fromarray((9 * ~FREE).astype(np.uint16)), transparency=0),
        "12 bits.png": picture(Image.fromarray((4095 * FREE).astype(np.uint16))),
        "integers.tif": picture(Image.fromarray(np.where(FREE, 255, -3).astype(np.int32)), "TIFF"),
        "mask.png": picture(Image.fromarray(FREE.astype(np.uint8))),
        "pale.png": picture(Image.fromarray(np.where(FREE, 255, 180).astype(np.uint8))),
        "float.tiff": picture(Image.fromarray(FREE.astype(np.float32)), "TIFF"),
        "palette.gif": picture(palette, "GIF"),
        "clear palette.png": picture(ink, transparency=0),
        "clear.png": picture(black_on_clear),
        "clear grey.png": picture(black_on_clear.convert("LA")),
        "turned.jpg": picture(grey.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=turned, quality=100),
    }


@pytest.mark.parametrize("name", images())
def test_images_come_out_as_they_look(saved, name):
    assert grids.read(saved(name, images()[name])) == grids.Grid(FREE)


def test_the_threshold_decides_what_is_dark(saved):
    file = saved("a.png", images()["grey.png"])
    assert grids.read(file, threshold=0.1).free.all()
    with pytest.raises(ValueError, match=r"no floor.*threshold="):
        grids.read(file, threshold=0.9)
    greys = saved("b.png", picture(Image.fromarray(np.array([[0, 110, 200]], np.uint8))))
    assert grids.read(greys).free.tolist() == [[False, False, True]]


def png_that_declares(side):
    small = images()["grey.png"]
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.parametrize(
    ("name", "contents", "options", "words"),
    [
        ("a.map", MAP[:-7], {}, "height 5, but 4 rows follow. The file is truncated"),
        ("a.map", MAP[:-3], {}, "line 9: the header says width 6, but this row has 4"),
        ("a.map", MAP[:20], {}, "cut short"),
        ("a.map", MAP + "@....@\n", {}, "height 5, but 6 rows"),
        ("a.map", MAP + "@.\n", {}, "height 5, but 6 rows"),
        ("a.map", MAP.replace("height 5\nwidth 6", "height 6\nwidth 5"), {}, "swapped"),
        ("a.map", MAP.replace("height 5", "height -5"), {}, "'height 64'"),
        ("a.map", MAP.replace("height 5", "height 999999999"), {}, "limit is 4,096"),
        ("a.map", MAP.replace("S", "?"), {}, r"line 7: '\?'"),
        ("a.txt", "", {}, "no drawing"),
        ("a.txt", "#?##\n#..#\n", {}, r"line 1: '\?'"),
        ("a.txt", "####\n#..\n", {}, "line 2 has 3 cells"),
        ("a.txt", "S..S\n", {}, "2 starts"),
        ("a.txt", "G..G\n", {}, "2 goals"),
        ("a.txt", "  # #\n\n# # \n", {}, "line 2 could be a blank line or a row"),
        ("a.txt", "S # \n   G\n    \n", {}, "line 3 could be a blank line or a row"),
        ("a.txt", "TEST\n" + DRAWING.replace(".", " "), {}, "line 1 could be a title"),
        ("a.txt", "# 1\n" + DRAWING, {}, "line 1 could be a title"),
        ("a.txt", DRAWING + "a....b\n", {}, "line 6: 'a'"),
        ("a.txt", DRAWING + "#oops#\n", {}, "line 6: 'o'"),
        ("a.txt", DRAWING + "wwwwww\n", {}, "line 6: 'w'"),
        ("a.txt", "forest\n" + DRAWING, {}, "line 1 could be a title or a row"),
        ("a.txt", DRAWING + "~~mm#\n", {}, "line 6 has 5 cells"),
        ("a.txt", DRAWING.replace(".", " ") + "# mm #\n", {}, "line 6: 'm'"),
        ("a.txt", "S  # #\n  #\n#   G\n# mm\n", {}, "line 4: 'm'"),
        ("a.txt", "# mm\nS  # #\n  #\n#   G\n", {}, "line 1 could be a title or a row"),
        ("a.txt", "# mm #\n" + DRAWING, {}, "line 1 could be a title or a row"),
        ("a.txt", "## hh ##\n#S   G#\n#######\n", {}, "line 1: 'h'"),
        ("a.txt", "#######\n#S   G#\n## hh ##\n", {}, "line 3: 'h'"),
        ("a.txt", f"{DRAWING}\nS = start, G = goal\n", {}, "line 7.*Notes go above"),
        ("a.txt", DRAWING.replace("\n", " top\n", 1), {}, "line 1: 't'.*Notes go above"),
        ("a.txt", "XXXXX\nXOOOX\nXXXXX\n", {}, "no floor.*O and X"),
        ("a.txt", 'gaworkbench: {"points": 1}\n' + DRAWING, {}, "line 1.*damaged"),
        ("a.csv", CSV + "Drawn in 2024\n", {}, "'Drawn in 2024'.*Notes go above"),
        ("a.csv", CSV + "Drawn in 2024\n", {"walls": 1}, "line 6.*Notes go above"),
        ("a.csv", CSV.replace("\n", ",,the top wall\n", 1), {}, "'the top wall'"),
        ("a.csv", pd.DataFrame(1 - FREE).assign(notes="checked").to_csv(), {"labels": True}, "'checked'"),
        ("a.csv", pd.DataFrame(1 - FREE).to_csv(index=False), {}, "first row might be labels"),
        ("a.csv", pd.DataFrame(1 - FREE).to_csv(header=False), {"walls": 1}, "first column might be labels"),
        ("a.csv", pd.DataFrame(1 - FREE, columns=list("ABCDEF")).to_csv(), {}, "might be labels"),
        ("a.csv", "5,1,1\n4,1,0\n3,1,0\n2,1,1\n", {"walls": 1}, "first column might be labels"),
        ("a.csv", "tree,rock,water\nwall,grass,wall\n", {"walls": "wall"}, "might be labels"),
        ("a.csv", "1,0.98,1\n1,0.02,1\n", {}, "'1', '0.98', '0.02'.*walls="),
        ("a.csv", "1,1\n1,1\n", {}, "no floor"),
        ("a.csv", CSV, {"costs": {"Mud": 2}}, "for a Tiled level"),
        ("a.csv", "1,nan\n0,nan\n", {"walls": 1}, "line 1.*'nan'"),
        ("a.csv", "1,0,1\nmud,ice,lava\n", {"walls": 1}, "line 2: the cell"),
        ("a.csv", "sky,sky\n1,0\n", {"walls": 1}, "line 1.*'sky'"),
        ("a.csv", "a,0,1\n", {"walls": 1}, "line 1.*'a'"),
        ("a.csv", CSV, {"layer": "Walls"}, "for a Tiled level"),
        ("a.txt", "#" + "\n" * 10**5, {}, "limit of 4,096"),
        ("a.csv", "x,y,wall\n0,0,1\n1,0,0\n", {}, "lists cells by x and y"),
        ("a.csv", "1,0\nNaN,NaN\n", {"walls": 1}, "line 2.*'nan'"),
        ("a.txt", "." * 5000, {}, "limit is 4,096"),
        ("a.txt", DRAWING, {"walls": 0}, "for a table"),
        ("a.txt", DRAWING, {"threshold": 0.2}, "for an image"),
        ("a.txt", "■.".encode("cp949"), {}, "encoding="),
        ("a.csv", "", {}, "holds no values"),
        ("a.csv", "1,1,1\n1,,0\n", {}, "line 2: the cell at x = 1 .* empty"),
        ("a.csv", "1,1,1\n1,0\n", {}, "line 2: the cell at x = 2 .* empty"),
        ("a.csv", "1,1,1\n1,l,0\n", {"walls": 1}, "line 2.*'l'"),
        ("a.csv", "l,1,1\n1,0,0\n", {"walls": 1}, "line 1.*'l'"),
        ("a.csv", "0,255\n255,0\n", {}, "'255'.*walls="),
        ("a.csv", "1,,1\n,,\n,,1\n", {}, "size is in doubt"),
        ("a.csv", "0,1,2\n0,1,0\n", {}, "labels=True"),
        ("a.csv", "0\n" * 5000, {}, "4,096 rows, which is the limit"),
        ("a.csv", CSV, {"walls": [None]}, "walls is a value"),
        ("a.png", png_that_declares(5000), {}, "limit is 4,096"),
        ("a.png", png_that_declares(10**6), {}, "exceeds limit"),
        ("a.png", DRAWING, {}, "cannot be read as a map image"),
        ("a.png", images()["grey.png"], {"threshold": 128}, "threshold=0.502"),
        ("a.scen", SCENARIO, {}, "read_scenarios"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_faulty_map_is_refused_with_its_cause(saved, name, contents, options, words):
    with pytest.raises(ValueError, match=words):
        grids.read(saved(name, contents), **options)


@pytest.mark.parametrize(
    ("name", "words"),
    [("typo_row.txt", "line 4: 'm'"), ("csv_layer.tmx", r"tiles \[1, 2\]"), ("formulas.xlsx", "no saved value")],
)
def test_what_was_once_misread_is_refused(name, words):
    with pytest.raises(ValueError, match=words):
        grids.read(CASES / name)


def test_what_was_once_misread_is_read():
    assert grids.read(CASES / "turned.tif").free.tolist() == [[0, 0], [0, 1], [1, 1], [1, 1]]
    assert grids.read(CASES / "white_is_zero16.tif").free.tolist() == [[0, 1, 1]]
    assert not grids.read(CASES / "merged.xlsx").free[2].any()
    assert grids.read(CASES / "csv_layer.tmx", walls=2).free.tolist() == [[0] * 4, [0, 1, 1, 0], [0] * 4]
    (query,) = grids.read_scenarios(CASES / "bigger.scen")
    assert (query.width, query.height, grids.read(CASES / query.map_name).width) == (8, 8, 4)
    assert "width=8" in repr(query)


def test_a_merged_wall_fills_its_cells_and_a_merged_title_does_not(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My level"], [0, "wall", None], [0], ["wall"]):
        book.active.append(row)
    for cells in ("A1:C1", "B2:C3", "A4:C5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert grids.read(tmp_path / "a.xlsx", walls="wall").free.tolist() == [[1, 0, 0], [1, 0, 0], [0] * 3, [0] * 3]


def test_a_drawing_that_the_release_saved_as_json_still_reads(saved):
    assert grids.read(saved("q.json", DRAWING)) == grids.Grid(FREE)


def test_labels_settles_a_first_row_that_counts(saved):
    file = saved("a.csv", "1,2,3,4,5\n6,0,0,0,7\n8,9,9,9,10\n")
    assert [grids.read(file, walls=range(1, 11), labels=labels).height for labels in (True, False)] == [2, 3]
    assert grids.read(saved("a.csv", "0,1,2,3\n1,0,1,1\n"), labels=True).free.tolist() == [[0, 1, 0, 0]]


@pytest.mark.parametrize("cells", [1 - FREE, ~FREE, 1.0 - FREE, np.where(FREE, np.nan, 1)])
def test_a_data_frames_values_are_the_map(cells):
    assert grids.read(pd.DataFrame(cells, list("abcde"), list("uvwxyz"))) == grids.Grid(FREE)


def test_a_drawing_keeps_terrain_and_points(tmp_path):
    grid = grids.Grid(FREE, costs=np.arange(1, 31).reshape(5, 6) / 7, points={"순찰\n": [(1, 1), (np.int64(0), 0)]})
    grids.write(grid, tmp_path / "a.txt")
    again = grids.read(tmp_path / "a.txt")
    assert again == grid != grids.Grid(FREE) and again.points == grid.points
    grids.write(grids.Grid(FREE), tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text() == DRAWING


def test_a_table_may_mark_the_ends_and_mud(saved):
    assert grids.read(saved("a.csv", "S,0,1\n~,0,G\n")) == grids.read(saved("a.txt", "S.#\n~.G\n"))


@given(problem=problems())
def test_a_written_problem_reads_back(tmp_path, problem):
    if problem.start == problem.goal:
        with pytest.raises(ValueError, match="both start and goal"):
            grids.write(problem, tmp_path / "a.txt")
    else:
        grids.write(problem, tmp_path / "a.txt")
        assert grids.read(tmp_path / "a.txt") == grids.Grid(
            problem.grid.free, problem.delayed, problem.start, problem.goal, problem.grid.costs
        )


@pytest.mark.parametrize("name", ["a.png", "a.csv", "q.json", "a.npy", "a.pdf", "no folder/a.txt"])
def test_write_refuses_what_would_not_read_back(tmp_path, name):
    with pytest.raises(ValueError, match=r"\.txt"):
        grids.write(grids.Grid(FREE), tmp_path / name)


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("separator", ["\t", " ", ";", ","])
def test_ordinary_scenarios_read_as_the_clean_one(saved, way, separator):
    text = SCENARIO.replace("\t", separator).replace("1.4", "1,4" if separator == ";" else "1.4")
    assert grids.read_scenarios(saved("a.scen", WAYS_TO_SAVE[way](text))) == QUERIES


def test_length_zero_is_no_path_unless_the_ends_are_one(saved):
    queries = grids.read_scenarios(saved("a.scen", "version 1\n0 my map.map 6 5 1 1 1 1 0\n0 a.map 6 5 1 1 2 2 0\n"))
    assert [(query.length, query.map_name) for query in queries] == [(0, "my map.map"), (math.inf, "a.map")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SCENARIO[:-9], "line 3: a query is"),
        (SCENARIO.replace("\t3\t", "\t-3\t"), "line 3.*'-3'"),
        (SCENARIO.replace("\t3\t", "\t5\t"), "line 3.*off its 6 x 5 map"),
        (SCENARIO.replace("1.41421", "nan"), "line 2.*number"),
        (SCENARIO.replace("1.41421", "1,414"), "decimal="),
        (MAP, "no queries"),
    ],
    ids=range(6),
)
def test_a_faulty_scenario_is_refused_with_its_line(saved, text, words):
    with pytest.raises(ValueError, match=words):
        grids.read_scenarios(saved("a.scen", text))


SAMPLES = {"a.txt": DRAWING.encode(), "a.map": MAP.encode(), "a.csv": CSV.encode(), "a.scen": SCENARIO.encode()}
SAMPLES |= {"a.xlsx": workbook((1 - FREE).tolist()), "a.png": images()["clear.png"], "a.pgm": images()["deep.pgm"]}
SCRAPS = st.binary(max_size=3) | st.sampled_from([b"\n", b" ", b",", b'"', b"9" * 30, b"-", b"1e999", "²٣".encode()])


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 5, 10**6]), SCRAPS), min_size=1, max_size=4))
def test_a_damaged_file_gives_a_result_or_a_value_error(saved, name, edits):
    contents = SAMPLES[name]
    for where, cut, scrap in edits:
        place = int(where * len(contents))
        contents = contents[:place] + scrap + contents[place + cut :]
    with contextlib.suppress(ValueError):
        if name == "a.scen":
            assert all(query.length >= 0 for query in grids.read_scenarios(saved(name, contents)))
        else:
            assert grids.read(saved(name, contents)).free.size > 0


def test_robot_floor_plans(public_data):
    folder = public_data / "ros-maps"
    for name, (width, height) in {"depot.pgm": (604, 307), "tb3_sandbox.pgm": (384, 384)}.items():
        greys = np.frombuffer((folder / name).read_bytes()[-width * height :], np.uint8).reshape(height, width)
        assert (grids.read(folder / name).free == (greys > 0)).all()
        assert (grids.read(folder / name, threshold=0.9).free == (greys > 205)).all()
    assert 0 < grids.read(folder / "testmap.png").free.mean() < 1


def test_a_map_with_a_pasted_citation_is_the_same_map(public_data):
    edited, original = (
        grids.read(public_data / "movingai" / folder / "arena.map") for folder in ("hand-edited", "dao")
    )
    assert edited == original


@pytest.mark.parametrize("top", ["XX a XX", "TT ww T", "=======", "|- a -|"])
def test_a_top_wall_with_a_slip_is_no_title(top, saved):
    with pytest.raises(ValueError, match="line 1"):
        grids.read(saved("a.txt", f"{top}\n#S...G#\n#######\n"))


def test_an_empty_row_among_blank_floor_is_in_doubt(saved):
    with pytest.raises(ValueError, match="empty row"):
        grids.read(saved("a.csv", "1,1,1,1,1\n1,,,,1\n,,,,\n1,,1,,1\n1,1,1,1,1\n"))


def test_walls_that_a_table_lacks_are_refused_unless_it_is_all_floor(saved):
    with pytest.raises(ValueError, match="no value"):
        grids.read(saved("a.csv", "0,2\n3,0\n"), walls="W")
    assert grids.read(saved("b.csv", "-1,-1\n-1,-1\n"), walls=[4, 17]).free.all()


def test_labels_may_repeat_if_the_caller_says_that_they_are_labels(saved):
    assert grids.read(saved("a.csv", "A,A,B,B\n#,.,.,#\n#,.,#,#\n"), walls="#", labels=True).free.shape == (2, 4)
