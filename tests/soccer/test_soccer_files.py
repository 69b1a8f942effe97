import contextlib
import json
import runpy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaworkbench import soccer
from gaworkbench._files import bundled

PLAY = """player,frame,x,y,team
0,0,50.5,50,
0,20,60,50,
0,40,90,25,
7,0,50,50,attack
7,20,55,50,attack
7,40,60,50,attack
9,0,70,80,attack
4,0,70,50,defense
4,20,70,25,defense
4,40,80,25,defense
"""
SCENE = soccer.Scene(
    (52.5, 34), (94.5, 17), [soccer.Obstacle((73.5, 34), 1.5, (0, -17), [(1, (10.5, 0)), (2, (0, 0))])]
)
HEADER, *ROWS = PLAY.splitlines()
read_percent = partial(soccer.read, extent=(100, 100))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(content, name="play.csv"):
        path = folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    folder = tmp_path_factory.mktemp("soccer")
    return save


@pytest.mark.parametrize(
    "content",
    [
        PLAY,
        PLAY.encode("utf-8-sig"),
        PLAY.replace(",", "\t").encode("utf-16"),
        PLAY.replace("\n", "  \r\n").rstrip(),
        PLAY.replace(",", ";").replace(".", ","),
        "Second half\n\n" + PLAY.replace("\n7,0", "\n,,,,\n\n7,0"),
        PLAY.replace(HEADER, " Player , FRAME,X (%),Y (%),Team").replace("defense", "Defense"),
        "\n".join(",".join(f'"{cell}"' for cell in [*line.split(","), "note"]) for line in PLAY.splitlines()),
        "\n".join([HEADER, *reversed(ROWS)]),
        PLAY.replace(",\n", ",ball\n").replace("\n7,", "\n손흥민,").replace("\n4,", "\nNA,"),
    ],
)
def test_a_play_reads_the_same_however_it_was_saved(saved, content):
    assert read_percent(saved(content, "PLAY.CSV")) == SCENE


@pytest.mark.parametrize("blank", ["", "NaN", "nan", "NA", "#N/A", "null"])
def test_a_frame_without_a_position_is_skipped(saved, blank):
    lost = [(0, 10, ""), (0, 60, blank), (4, 30, "defense"), (7, -20, "attack"), (12, 0, "defense")]
    rows = "".join(f"{player},{frame},{blank},{blank},{team}\n" for player, frame, team in lost)
    assert read_percent(saved(PLAY + rows)) == SCENE


def test_a_ball_that_is_never_seen_is_no_ball(saved):
    path = saved("\n".join([HEADER, "0,0,NaN,NaN,", *ROWS[3:]]))
    with pytest.raises(ValueError, match=r"no ball.*player="):
        read_percent(path)
    assert read_percent(path, player=7, target=SCENE.target) == SCENE


@pytest.mark.parametrize("extent", [(105, 68), (10500, 6800), (2, 2)])
def test_a_play_measured_from_the_centre_spot_keeps_that_origin(saved, extent):
    places = {"0,0,": (-40, -20), "0,9,": (10, 0), "1,0,attack": (-40, -20), "2,0,defense": (-30, 0)}
    rows = [f"{who},{x * extent[0] / 105},{y * extent[1] / 68}" for who, (x, y) in places.items()]
    path = saved("\n".join(["player,frame,team,x,y", *rows]))
    scene = soccer.read(path, extent=extent)
    assert (*scene.start, *scene.target, *scene.obstacles[0].position) == pytest.approx((-40, -20, 10, 0, -30, 0))
    with pytest.raises(ValueError, match=r"line 2, column 'x'.*a larger extent="):
        soccer.read(path, extent=(extent[0] / 4, extent[1]))


@pytest.mark.parametrize("read", [soccer.read, soccer.read_tracking])
def test_a_table_is_never_read_in_a_guessed_unit(saved, read):
    path = saved("player,frame,team,x,y\n0,0,,104,2\n0,1,,104,67\n1,0,attack,104,2\n2,0,defense,100,30\n")
    with pytest.raises(ValueError, match=r"play.csv.*from 100 to 104.*extent=\(105, 68\) for metres"):
        read(path)
    scene = read(path, extent=(105, 68))
    assert (scene.start, scene.target) == ((104, 2), (104, 67))


def test_a_workbook_and_a_dataframe_read_as_their_csv(saved, tmp_path):
    assert read_percent(pd.read_csv(saved(PLAY))) == SCENE
    pd.read_csv(saved(PLAY)).to_excel(tmp_path / "play.xlsx", index=False)
    assert read_percent(tmp_path / "play.xlsx") == SCENE


def test_the_options_choose_player_frame_target_units_and_play(saved):
    two = "\n".join([f"{HEADER},play", *(f"{row},{play}" for play in "ab" for row in ROWS)])
    options = {"pitch": (100, 100), "extent": (100, 100), "frame_rate": 10, "radius": 2}
    scene = soccer.read_tracking(saved(two), play="b", player=9, frame=10, target=(1, 2), **options)
    defender = soccer.Obstacle((70, 37.5), 2, (0, -12.5), [(1, (5, 0)), (3, (0, 0))])
    assert scene == soccer.Scene((70, 80), (1, 2), [defender])
    with pytest.raises(ValueError, match=r"\['a', 'b'\]. Name one with play="):
        read_percent(saved(two))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("4,20,70", "4,20,", "line 10, column 'x': expected a number"),
        ("4,20,70", "4,20,NaN", "line 10, column 'x'"),
        ("4,20,70", "4,20,7000", "line 10, column 'x': '7000' is far off.*extent="),
        ("4,20,70", "4,inf,70", "line 10, column 'frame'"),
        ("4,20,70", "4,0,70", "line 10.*this frame twice"),
        ("4,20,70", ",20,70", "line 10.*is no name"),
        ("80,25,defense", "80,25,attack", "line 11.*had another team"),
        ("70,80,attack", "70,80,atack", "line 8, column 'team'.*a third team"),
        ("70,80,attack", "70,80,", "Only the ball"),
        ("team", "side", "has the columns player, frame, team"),
        ("\n".join(ROWS[:3]), "", "no ball.*player="),
        ("\n".join(ROWS), "", "no rows"),
        ("\n".join(ROWS), "0,0,5,5,", "no player with a team"),
    ],
)
def test_a_doubtful_play_is_refused_with_its_place(saved, old, new, words):
    with pytest.raises(ValueError, match=f"play.csv.*{words}"):
        read_percent(saved(PLAY.replace(old, new)))


def test_a_player_inside_a_defender_is_passed_over_unless_asked_for(saved):
    path = saved(PLAY.replace("4,0,70", "4,0,51"))
    assert read_percent(path).start == pytest.approx((73.5, 54.4))
    with pytest.raises(ValueError, match=r"player 7 starts inside defender 4.*radius="):
        read_percent(path, player=7)


def test_the_last_row_play_keeps_its_two_scales_and_can_be_dribbled(public_data):
    path = public_data / "soccer" / "last-row" / "LIV_2-1_CHE_every4th.csv"
    scene = read_percent(path)
    rows = pd.read_csv(path).query("team == 'defense'")
    recorded = {tuple((track[["x", "y"]] * [1.05, 0.68]).round(6).stack()) for _, track in rows.groupby("player")}
    times = np.arange(0, 193, 4) / 20
    seen = [[each.seen_at(time).position for time in times] for each in scene.obstacles]
    assert {tuple(np.round(track, 6).ravel()) for track in seen} == recorded
    assert (*scene.start, *scene.target) == pytest.approx((47.17, 65.65, -0.71, 33.29), abs=0.01)
    assert soccer.dribble(scene, soccer.PATH_IMPROVED, seed=1).arrived


@pytest.mark.parametrize(
    "scene", [SCENE, soccer.Scene((0, 0), (0, 0)), soccer.generate(seed=1), soccer.load("midfield")]
)
def test_a_saved_scene_reads_back_unchanged(saved, scene):
    path = saved("", "Scene.JSON")
    soccer.write(scene, path)
    assert json.loads(path.read_text())["format"] == 1
    assert soccer.read(path) == scene
    assert soccer.read(saved(path.read_text().replace("\n", "\r\n").encode("utf-16"), "notepad.json")) == scene


def test_the_bundled_scenes_are_what_their_script_makes():
    scenes = runpy.run_path(bundled("data") / "soccer" / "make_scenes.py")["SCENES"]
    assert {name: soccer.load(name) for name in scenes} == scenes
    with pytest.raises(ValueError, match="cup, midfield, ring"):
        soccer.load("wembley")


SMALL = '{"format": 1, "start": [0, 0],\n"target": [9, 0], "obstacles": [{"position": [5, 5]}]}'


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 2', "format is 2"),
        ('"format": 1,', "", "begins"),
        ("[9, 0]", "[9, 0", "line 2: this is not JSON"),
        ("[9, 0]", "[9, NaN]", "y of target"),
        ("[9, 0]", '"90"', "x of target"),
        ("[9, 0]", f"[9, {'9' * 400}]", "y of target"),
        ("[9, 0]", "[" * 100_000, "recursion depth"),
        ('"target": [9, 0],', "", "missing.*'target'"),
        ('"target"', '"start"', "given 2 times"),
        ('"position"', '"radios": 3, "position"', "obstacle 0.*unexpected.*'radios'.*'radius'"),
        ('"position"', '"radius": -3, "position"', "obstacle 0: radius must be above 0"),
        ('{"position": [5, 5]}', "[5, 5]", "obstacle 0.*Expected an object"),
        ("[5, 5]", "[1, 1]", "inside obstacle 0"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_scene_file_is_refused_with_its_place(saved, old, new, words):
    with pytest.raises(ValueError, match=f"scene.json.*{words}"):
        soccer.read(saved(SMALL.replace(old, new), "scene.json"))


@pytest.mark.parametrize("name", ["scene.txt", "scene.csv", "scene.xlsx", "scene", "scene.json.gz", ".json"])
def test_write_refuses_a_name_that_read_would_take_for_a_table(tmp_path, name):
    with pytest.raises(ValueError, match=r"saved as \.json"):
        soccer.write(SCENE, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_scene_too_large_to_read_is_not_written_either(saved, monkeypatch):
    monkeypatch.setattr("gaworkbench.soccer.files.MAX_BYTES", 50)
    path = saved(SMALL, "scene.json")
    for attempt in (lambda: soccer.read(path), lambda: soccer.write(SCENE, path)):
        with pytest.raises(ValueError, match="MiB at most"):
            attempt()
    assert path.read_text() == SMALL


def test_a_tables_options_are_not_ignored_for_a_scene(saved):
    with pytest.raises(ValueError, match=r"\['radius'\] are for tracking tables"):
        soccer.read(saved(SMALL, "scene.json"), radius=1)


SCRAPS = st.sampled_from(["", "0", "-", "9e9", "1e-320", "e308", '"', ",", "\n", "[]", "{}", "null", "true", "\0", "é"])


@pytest.mark.parametrize("name", ["damaged.csv", "damaged.json"])
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), SCRAPS), min_size=1, max_size=3))
def test_a_damaged_file_gives_a_usable_scene_or_a_value_error(saved, name, cuts):
    path = saved(PLAY, name)
    if name.endswith("json"):
        soccer.write(replace(SCENE, delayed=soccer.Patch((60, 30), 5)), path)
    text = path.read_text()
    for place, length, scrap in cuts:
        at = int(place * len(text))
        text = text[:at] + scrap + text[at + length :]
    with contextlib.suppress(ValueError):
        scene = (soccer.read if name.endswith("json") else read_percent)(saved(text, name))
        assert np.isfinite(soccer.best_path(soccer.PathProblem(scene, lines=3, points=3)).cost)
