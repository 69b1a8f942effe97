import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gaworkbench as gw
from gaworkbench import slime

DRAWING = "#######\n#S.#.G#\n#.~~.##\n#G#...#\n#######\n"
MOUSE = """\
o---o---o---o
|       | G |
o   o   o   o
| S |     G |
o---o---o---o
"""
MOUSE_IN_BLOCKS = "#######\n#...#G#\n#.#.#.#\n#S#..G#\n#######\n"

AS_PEOPLE_SAVE = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \t\n").encode(),
    "indented": lambda text: ("  " + text.replace("\n", "\n  ")).encode(),
    "title": lambda text: ("Final round, 결승 2024\n\n" + text).encode(),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("slime")


@pytest.fixture(scope="module")
def agent():
    recipe = slime.LAMARCKIAN.replace(population=4, max_generations=1)
    return gw.evolve(slime.MazeProblem(slime.load("marsh"), drying_time=40, ties="fixed"), recipe, seed=0).best


@pytest.fixture(scope="module")
def saved(agent, folder):
    agent.save(folder / "agent.json")
    return (folder / "agent.json").read_text()


def file_of(folder, content, name="MAZE.TXT"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def test_a_drawing_gives_walls_mud_and_ends(folder):
    maze = slime.read(file_of(folder, DRAWING))
    assert (maze.start, maze.goals) == ((1, 1), ((5, 1), (1, 3)))
    assert np.argwhere(maze.delayed).tolist() == [[2, 2], [2, 3]]
    assert maze.walls[1].tolist() == [1, 0, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        MOUSE,
        MOUSE.replace("o", "+"),
        MOUSE.lower(),
        f"```\n{MOUSE}```\n",
        MOUSE + "\nDrawn for the spring contest.\n",
        "+--+--+--+\n|     |G |\n+  +  +  +\n|S |    G|\n+--+--+--+\n",
    ],
)
def test_micromouse_cells_become_blocks(folder, text):
    assert slime.read(file_of(folder, text)) == slime.read(file_of(folder, MOUSE_IN_BLOCKS))


def test_the_outer_wall_may_have_a_way_in_and_out(folder):
    maze = slime.read(file_of(folder, "+--+--+\n S    |\n+--+  +\n|   G  \n+--+--+\n"))
    assert maze == slime.read(file_of(folder, "#####\n.S..#\n###.#\n#..G.\n#####\n"))


def test_the_smallest_micromouse_mazes(folder):
    assert slime.read(file_of(folder, "o---o\n| S |\no   o\n| G |\no---o")).walls.shape == (5, 3)
    assert slime.read(file_of(folder, "o---o---o\n| S   G |\no---o---o")).walls.shape == (3, 5)


@pytest.mark.parametrize("text", [DRAWING, MOUSE], ids=["drawing", "micromouse"])
@pytest.mark.parametrize("save", AS_PEOPLE_SAVE.values(), ids=AS_PEOPLE_SAVE)
def test_mazes_as_people_save_them(folder, text, save):
    assert slime.read(file_of(folder, save(text))) == slime.read(file_of(folder, text))


def test_a_korean_code_page_needs_its_name(folder):
    file = file_of(folder, ("미로 그림\n" + MOUSE).encode("cp949"))
    with pytest.raises(ValueError, match="cp949"):
        slime.read(file)
    assert slime.read(file, encoding="cp949").start == (1, 3)


def test_tables_and_images_take_their_ends_as_arguments(folder):
    expected = slime.Maze([[0, 1, 0], [0, 0, 0]], (0, 0), (2, 0))
    Image.fromarray(~expected.walls).save(folder / "maze.png")
    assert slime.read(folder / "maze.png", start=(0, 0), goals=(2, 0)) == expected
    assert slime.read(file_of(folder, "0;7;0\n0;0;0\n", "maze.csv"), start=(0, 0), goals=[(2, 0)], walls=7) == expected


def test_a_written_maze_reads_back(folder):
    maze = slime.Maze([[0, 1, 0], [0, 0, 0]], (0, 0), [(2, 0), (2, 1)], delayed=[[1, 0, 1], [0, 1, 0]])
    slime.write(maze, folder / "written.txt")
    assert slime.read(folder / "written.txt") == maze


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DRAWING.replace("S", "."), "MAZE.TXT: The maze has no start"),
        (DRAWING.replace("G", "."), "MAZE.TXT: The maze has no exit"),
        ("S#G\n", "MAZE.TXT: No way leads"),
        (MOUSE.replace("S", " "), "no start"),
        (MOUSE.replace("G", "S"), "3 starts"),
        (MOUSE.replace("| S", "| ?"), "line 4: ' \\? ' does not belong"),
        (MOUSE.replace("| S |", "| S  |"), "line 4 is not as long as the top wall, 13"),
        (MOUSE.replace("|     G |", "|     G"), "line 4"),
        (MOUSE.replace("o   o   o   o\n", ""), "line 3"),
        ("\n".join(MOUSE.split("\n")[:3]), "line 3.*cut short"),
        ("\n".join(MOUSE.split("\n")[:4]), "line 4.*cut short"),
        ("o" + "---o" * 3000 + "\n| S |\n", "limit is 4,096"),
        (MOUSE + "l   |   |   |\nx---o---o---x\n", "line 6 has walls"),
        ("", "no drawing"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_maze_file_says_why(folder, text, message):
    with pytest.raises(ValueError, match=message):
        slime.read(file_of(folder, text))


@pytest.mark.parametrize("name", ["cells.num", "cells.txt"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_mms_number_format_is_not_taken_for_a_table(folder, name, ending):
    file = file_of(folder, ending.join(["0 0 1 0 1 1", "0 1 1 0 1 1", "1 0 0 1 1 0", "1 1 1 1 0 0", ""]), name)
    with pytest.raises(ValueError, match=f"{name} .* number format"):
        slime.read(file, start=(0, 0), goals=(1, 0))
    assert slime.read(file, start=(0, 0), goals=(1, 0), separator=" ").walls.shape == (4, 6)


def test_json_is_a_tiled_level_or_points_to_the_slimes_loader(folder, saved):
    layer = {"type": "tilelayer", "name": "Walls", "width": 3, "height": 2, "data": [0, 1, 0, 0, 0, 0]}
    layer |= {"opacity": 1, "visible": True}
    level = {"orientation": "orthogonal", "width": 3, "height": 2, "layers": [layer], "tilesets": []}
    maze = slime.read(file_of(folder, json.dumps(level), "level.json"), start=(0, 0), goals=(2, 0), layer="Walls")
    assert maze == slime.Maze([[0, 1, 0], [0, 0, 0]], (0, 0), (2, 0))
    with pytest.raises(ValueError, match="no other terrain"):
        slime.read(folder / "level.json", start=(0, 0), goals=(2, 0), layer="Walls", costs={"Walls": 2})
    with pytest.raises(ValueError, match=r"Slime\.load"):
        slime.read(file_of(folder, saved, "copy.json"))


def test_contest_mazes_match_their_known_properties(public_data):
    mazes = [slime.read(file) for file in sorted((public_data / "micromouse").glob("*/*.txt"))]
    assert sorted(maze.width for maze in mazes) == [33] * 32 + [43] + [65] * 4
    assert all(maze.start == (1, maze.height - 2) and len(maze.goals) in (4, 9) for maze in mazes)
    moves = [slime.shortest_walk(maze).steps / 2 for maze in mazes]
    assert (min(moves), max(moves)) == (33, 176)
    assert slime.baselines()["wall follower"].walks(mazes).solved.sum() == 9


@pytest.mark.parametrize("save", [save for name, save in AS_PEOPLE_SAVE.items() if name != "title"])
def test_a_saved_slime_walks_exactly_as_before(folder, agent, saved, save):
    loaded, maze = slime.Slime.load(file_of(folder, save(saved), "copy.json")), slime.load("memory")
    assert loaded == agent
    assert loaded.walk(maze, seed=4) == agent.walk(maze, seed=4)


def test_a_slime_may_be_saved_again_by_another_program(folder, agent, saved):
    text = json.dumps(json.loads(saved, parse_int=float), indent=2, sort_keys=True)
    assert slime.Slime.load(file_of(folder, text, "copy.json")) == agent


def test_written_and_empty_slimes_can_be_saved(folder):
    for agent in (*slime.baselines().values(), slime.Slime.from_rule(lambda _: None)):
        agent.save(folder / "written.json")
        assert slime.Slime.load(folder / "written.json") == agent


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved.update(format=2, novelty=1), "format 2.*Upgrade"),
        (lambda saved: saved.update(format="1"), "format is a whole number"),
        (lambda saved: saved.pop("kind"), "Slime.save"),
        (lambda saved: saved.update(colour="green"), "unknown key 'colour'"),
        (lambda saved: saved.pop("ties"), "lacks.*ties"),
        (lambda saved: saved.update(slots=10**9), "Rule 1 needs"),
        (lambda saved: saved.update(drying_time=-1), "drying_time"),
        (lambda saved: saved.update(cost=float("nan")), "cost"),
        (lambda saved: saved.update(cost=10**400), "cost"),
        (lambda saved: saved.update(rules={}), "not a list"),
        (lambda saved: saved["rules"].insert(0, saved["rules"][0]), "Rule 2 repeats a situation"),
        (lambda saved: saved["rules"][0].update(moves="EEE"), "Rule 1 needs 10 letters"),
        (lambda saved: saved["rules"][0].update(moves="EEEEXEEEEE"), "letters of .*EEEEXEEEEE"),
        (lambda saved: saved["rules"][1].update(ranks=[[3]]), "Rule 2 .* cannot arise"),
    ],
)
def test_a_faulty_saved_slime_says_why(folder, saved, change, message):
    change(contents := json.loads(saved))
    with pytest.raises(ValueError, match=f"faulty.json.*{message}"):
        slime.Slime.load(file_of(folder, json.dumps(contents), "faulty.json"))


def test_broken_json_says_so(folder, saved):
    for text in (saved[:-40], "", "[" * 100_000):
        with pytest.raises(ValueError, match="cannot be read as a slime's JSON"):
            slime.Slime.load(file_of(folder, text, "broken.json"))


damages = st.lists(
    st.tuples(
        st.floats(0, 1), st.integers(0, 12), st.binary(max_size=2) | st.text('o|-#SG~ \n"[]{}:,19e').map(str.encode)
    ),
    min_size=1,
    max_size=3,
)


def damaged(text, edits):
    content = text.encode()
    for place, cut, patch in edits:
        at = int(place * len(content))
        content = content[:at] + patch + content[at + cut :]
    return content


@pytest.mark.parametrize("text", [DRAWING, MOUSE], ids=["drawing", "micromouse"])
@given(damages)
def test_a_damaged_maze_is_solvable_or_refused(folder, text, edits):
    try:
        maze = slime.read(file_of(folder, damaged(text, edits)))
    except ValueError as error:
        assert "MAZE.TXT" in str(error)
    else:
        assert slime.shortest_walk(maze).solved


@given(damages)
def test_a_damaged_slime_walks_or_is_refused(folder, saved, edits):
    try:
        agent = slime.Slime.load(file_of(folder, damaged(saved, edits), "damaged.json"))
    except ValueError as error:
        assert "damaged.json" in str(error)
    else:
        assert agent.walk(slime.load("marsh"), max_steps=20, seed=0).steps == 20
