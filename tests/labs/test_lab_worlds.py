"""The four worlds' labs: the mouse, the code that they show, and the files that they save."""

import sys

import networkx as nx
import numpy as np
import pytest
from grids.grid_oracles import drawn

import gaworkbench as gw
from gaworkbench import grids, labs, routes, slime, soccer

FORK = slime.Maze([[0, 0, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 0, 0]], (0, 0), (4, 0))


def fork_lab():
    return labs.slime(FORK, recipe="Lamarckian", population=10, delay_weight=4.0)


def use(lab, tool, *points):
    """Make a stroke as the browser does, through points of the map. What goes wrong shows in the lab's message."""
    if lab.result or not hasattr(lab, "_to_pixels"):
        lab._show(lab._run)
    lab._attempt(
        lab._on_message, {"stroke": lab._to_pixels.transform(np.array(points, float)), "tool": tool, "id": "a"}
    )


def test_the_mouse_edits_the_lab_and_its_file_reads_back(tmp_path):
    town = routes.load("town58")
    pos = {node: np.array(place) for node, place in town.nodes(data="pos")}
    lab = labs.routes(delay_weight=3)
    use(lab, "Delay roads", *np.linspace(pos[0], pos[6], 50), *np.linspace(pos[6], pos[12], 50))
    assert set(lab.problem.delayed) == {*town.graph["delayed"], (0, 6), (6, 12)}
    use(lab, "Delay roads", (pos[0] + pos[6]) / 2)
    use(lab, "Move goal", pos[57], pos[40] + 0.1)
    use(lab, "Move start", pos[3])
    problem = lab.result.problem
    assert (problem.start, problem.goal, set(problem.delayed)) == (3, 40, {*town.graph["delayed"], (6, 12)})
    lab.save(tmp_path / "mine.graphml")
    saved = routes.read(tmp_path / "mine.graphml").graph
    assert (saved["start"], saved["goal"], saved["delay_weight"]) == (3, 40, 3)
    assert set(saved["delayed"]) == set(problem.delayed)
    exec(lab.code, names := {})
    assert names["result"].history.equals(lab.result.history)


@pytest.mark.parametrize("cost", [None, lambda route: len(route.nodes)])
def test_a_lab_on_ones_own_problem_recovers_from_a_cut_off_goal(cost):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("$a$", "<script>", 1), ("<script>", "it's \"|", 1), ("$a$", "it's \"|", 2.2)])
    lab = labs.routes(routes.RouteProblem(graph, "$a$", "it's \"|", cost=cost))
    lab.edit(start="<script>", goal="$a$")
    assert "No route leads" in str(lab.error)
    lab.edit(start="$a$", goal="it's \"|")
    exec(lab.code, names := {"lab": lab})
    assert names["result"].best == lab.result.best
    assert len(lab.result.best.nodes) == (2 if cost else 3)


def test_a_wall_that_cuts_off_the_goal_is_reported_and_the_eraser_recovers():
    lab = labs.grids(drawn("S...G", "....."), recipe="Improved")
    use(lab, "Paint wall", (2, 0), (2.2, 0.9), (2, 7))
    assert isinstance(lab.error, gw.NoRouteError) and lab.result is None
    use(lab, "Erase", (2, 1))
    assert lab.result.cost == pytest.approx(2 + 2 * 2**0.5)


@pytest.mark.parametrize("recipe", ["Paper", "No heuristic"])
def test_the_code_repeats_a_run_of_h_gap(recipe):
    lab = labs.grids(grids.load("world20"))
    lab._switch.value = recipe
    exec(lab.code, names := {"lab": lab})
    assert names["result"].best == lab.result.best
    assert (lab.result.generations > 0) == (recipe == "No heuristic")


def test_the_ends_stay_out_of_walls():
    lab = labs.grids(drawn("S.G#"))
    use(lab, "Paint wall", (0, 0))
    use(lab, "Move goal", (2, 0), (9, 0))
    assert "(3, 0) is a wall" in lab._message.value
    assert (lab.result.cost, lab._history) == (2, [])  # Neither stroke has used up an Undo.


@pytest.mark.parametrize("own", [False, True])
def test_edits_survive_in_the_code_and_in_the_saved_file(tmp_path, own):
    lab = labs.grids(*[grids.GridProblem(grids.load("world20"))] * own, delay_weight=2.5, population=8)
    free = np.argwhere(lab.problem.grid.free)[:, ::-1]
    before = lab.problem
    use(lab, "Paint mud", *free[:30])
    use(lab, "Paint wall", free[200])
    use(lab, "Move start", free[3])
    use(lab, "Move goal", free[150])
    assert lab.problem.delayed[free[3][1], free[3][0]] and lab.problem.grid.free.sum() == before.grid.free.sum() - 1
    exec(lab.code, names := {"lab": lab} if own else {})
    assert names["result"].best == lab.result.best
    lab.save(tmp_path / "edited.tmj")
    assert grids.read(tmp_path / "edited.tmj") == lab.problem.grid


@pytest.mark.parametrize("name", ["level.txt", "level.tmj"])
def test_terrain_and_points_are_honoured_and_kept(tmp_path, name):
    grid = grids.Grid(np.ones((2, 4)), None, (0, 0), (3, 0), [[1, 9, 9, 1], [1] * 4], {"patrol": [(1, 1), (2, 0)]})
    lab = labs.grids(grid, recipe="Improved")
    assert lab.result.cost < 5  # Straight through the terrain costs 19.
    use(lab, "Paint wall", (0, 1))
    lab.save(tmp_path / name)
    again = labs.grids(tmp_path / name)
    assert np.array_equal(again.problem.grid.costs, grid.costs)
    assert again.problem.grid.points["patrol"] == grid.points["patrol"]
    exec(again.code, names := {})
    assert names["result"].cost == lab.result.cost > 5


def test_a_files_own_options_reach_its_reader_and_the_code(tmp_path):
    (tmp_path / "tiles.csv").write_text("5,7,5\n5,5,5\n")
    with pytest.raises(ValueError, match="walls="):
        labs.grids(tmp_path / "tiles.csv")
    lab = labs.grids(tmp_path / "tiles.csv", walls=[7], start=(0, 0), goal=(2, 0))
    exec(lab.code, names := {})
    assert names["result"].cost == lab.result.cost >= 4
    assert "tiles.csv" in lab.code and len(lab.code) < 500


def test_painted_mud_and_walls_are_saved_and_read_back(tmp_path):
    lab = fork_lab()
    use(lab, "Paint mud", (0, 0), (1, 0), (2.2, 0.1), (2, 1), (-3, 9))
    use(lab, "Erase", (3, 1))
    use(lab, "Paint wall", (4, 1), (4, 0))
    use(lab, "Move start", (1, 1), (0, 1))
    use(lab, "Move exit", (4, 0), (4, 2))
    lab.save(tmp_path / "edited.txt")
    maze = slime.read(tmp_path / "edited.txt")
    assert maze == lab.problem.mazes[0]
    assert (maze.start, maze.goals) == ((0, 1), ((4, 2),))
    assert np.argwhere(maze.delayed).tolist() == [[0, 0], [0, 1], [0, 2]]
    assert np.argwhere(maze.walls).tolist() == [[1, 1], [1, 2], [1, 4]]


def test_the_shown_code_repeats_the_edited_run(monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "fork", FORK, raising=False)
    lab = fork_lab()
    use(lab, "Paint mud", (1, 0), (2, 0))
    lab.sliders["drying_time"].value = 7
    lab.sliders["mutation_rate"].value = 0.05
    assert lab.result.best.drying_time == 7
    exec(lab.code, repeated := {"fork": FORK})
    assert repeated["problem"] == lab.problem
    assert repeated["result"].best == lab.result.best


def test_a_wall_across_the_way_is_reported_and_can_be_erased():
    lab = fork_lab()
    use(lab, "Paint wall", (2, 0), (2, 1), (2, 2))
    assert isinstance(lab.error, gw.NoRouteError)
    use(lab, "Erase", (2, 2))
    assert lab.result.best.walk(lab.problem.mazes[0], seed=0).steps == 8


def test_a_lab_trains_on_all_of_a_problems_mazes():
    problem = slime.MazeProblem([FORK, slime.generate(5, seed=0)], drying_time=9, max_steps=50, ties="fixed")
    lab = labs.slime(problem, population=4)
    assert lab.result.problem == problem


def test_the_slimes_figure_is_where_its_chart_ends_and_is_that_of_the_drawn_walk():
    lab = labs.slime(recipe="Lamarckian", mutation_rate=0.2, population=20)
    walks = [lab.result.best.walk(lab.problem.mazes[0], seed=seed) for seed in range(9)]
    median = sorted(walks, key=lambda walk: walk.cost)[4]
    picture, effort = lab._run.picture, median.cost + 1000 * median.solved
    assert picture["curves"]["best"][-1] == effort
    assert len(picture["frames"][-1]["best"]) == 4 * (len(median.cells) - 1)
    assert (f"best {effort:.5g}," if median.solved else "is lost") in picture["frames"][-1]["words"][0]


@pytest.mark.parametrize("name", ["delay_weight", "length_weight", "clearance_weight", "population", "mutation_rate"])
def test_both_ends_of_every_slider_are_legal_and_differ(name):
    lab, means = labs.soccer(seed=1), []
    for value in (lab.sliders[name].min, lab.sliders[name].max):
        lab.sliders[name].value = value
        means.append(lab.result.history["mean"].tolist())
    assert means[0] != means[1]


def test_edits_reach_the_problem_the_code_and_the_saved_file(tmp_path):
    lab = labs.soccer(seed=1)
    use(lab, "Drag", (12.5, 1), (15.5, 9))
    use(lab, "Drag", (50, 0), (48, 3))
    use(lab, "Add or remove a defender", (39, -1))
    use(lab, "Add or remove a defender", (30, -9))
    use(lab, "Draw the slow patch", (8, -4), (8, -1))
    lab.sliders["delay_weight"].value = 3
    scene = lab.problem.scene
    assert [each.position for each in scene.obstacles] == [(15, 9), (20, -7), (31, 8), (30, -9)]
    assert (scene.target, scene.delayed, lab.problem.delay_weight) == ((48, 3), soccer.Patch((8, -4), 3), 3)
    names = {}
    exec(lab.code, names)
    assert (names["problem"], names["result"].best) == (lab.problem, lab.result.best)
    lab.save(tmp_path / "scene.json")
    assert soccer.read(tmp_path / "scene.json") == scene


def test_a_defender_dropped_on_the_start_is_refused():
    lab = labs.soccer()
    use(lab, "Drag", (12, 1), (0, 0))
    assert "inside obstacle 0" in lab._message.value
    assert lab.result.problem.scene == soccer.load("midfield")


def test_the_lab_takes_a_scene_of_ones_own():
    scene = soccer.generate(2, seed=1, swerve=30)
    lab = labs.soccer(scene, population=10, delay_weight=2)
    assert lab.result.problem == soccer.PathProblem(scene, delay_weight=2)


def test_the_code_repeats_a_run_whose_edits_are_saved_already(tmp_path):
    (tmp_path / "map.csv").write_text("S,0,0\n0,2,0\n3,0,G\n")
    grids.write(grids.Grid(np.ones((5, 5)), start=(0, 0), goal=(4, 4)), tmp_path / "map.txt")
    edited = labs.grids(tmp_path / "map.txt", recipe="Improved")
    use(edited, "Paint wall", (2, 1), (2, 2), (2, 3))
    edited.save(tmp_path / "map.txt", overwrite=True)
    for lab in edited, labs.grids(tmp_path / "map.csv", walls={2, 3}):
        exec(lab.code, names := {})
        assert np.array_equal(names["problem"].grid.free, lab.problem.grid.free)


def test_a_map_with_named_nodes_reopens_to_the_same_run(tmp_path):
    town = nx.relabel_nodes(routes.generate(80, seed=1), lambda node: f"n{node}")
    town.graph.clear()
    lab = labs.routes(town, population=10)
    lab.save(tmp_path / "named.graphml")
    assert labs.routes(tmp_path / "named.graphml").result.history.equals(lab.result.history)


def test_the_chart_shows_the_exact_answer_only_beside_a_cost_of_its_kind():
    problem = grids.GridProblem(grids.load("world20"))
    distance = grids.PAPER.encoding.replace(cost=lambda *each: grids.PAPER.encoding.cost(*each).values // 1e9)
    charts = {}
    for name, recipe in {
        "path": grids.PAPER.replace(target_cost=None, max_generations=5),
        "arrival": grids.PAPER,
        "other": grids.PAPER.replace(encoding=distance.replace(failure_cost=None), target_cost=0),
    }.items():
        lab = labs.grids(problem, recipes={name: recipe})
        assert lab.result.best.reaches_goal
        charts[name] = lab._run.picture["axis"], "exact" in lab._run.picture["curves"]
    assert [*charts.values()] == [
        ("Cost", True),
        ("Distance from success", False),
        ("What this recipe minimises", False),
    ]
