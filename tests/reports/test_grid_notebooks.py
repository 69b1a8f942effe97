"""What the notebooks on grids, levels and the worth of evolution promise, tried on their own cells."""

from itertools import pairwise

import matplotlib.pyplot as plt
import nbformat
import networkx as nx
import numpy as np
import pytest

from gaworkbench import grids, routes
from gaworkbench.reports import notebooks


def run(number, marks, names=None, **parameters):
    """Run the first code cell that holds each mark. Without `names`, begin with the parameters and the imports."""
    (path,) = (each for each in notebooks.ours() if each.name.startswith(number))
    code = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    if names is None:
        names = {}
        exec(f"{code[0]}\n{code[1]}", names)
    names |= parameters
    for mark in marks:
        exec(next(source for source in code if mark in source), names)
    plt.close("all")
    return names


def test_the_grid_lab_opens_on_the_papers_recipe():
    assert run("02", ["lab = "])["lab"].recipe == grids.PAPER


@pytest.mark.parametrize(("given", "wanted"), [(None, 4), (1.5, 1.5)])
def test_a_delay_weight_that_is_given_beats_the_one_that_the_map_saved(tmp_path, given, wanted):
    grids.write(grids.GridProblem(grids.load("marsh40"), delay_weight=4), tmp_path / "marsh.tmj")
    parameters = {"map_file": str(tmp_path / "marsh.tmj"), "delay_weight": given, "yours": grids.PAPER}
    names = run("02", ["lab = ", "memetic + tighten"], **parameters)
    assert names["lab"].problem.delay_weight == names["problem"].delay_weight == wanted


@pytest.fixture(scope="module")
def levels():
    functions = "distances", "cost", "traits", "dig", "assorted", "enter"
    names = run("08", [f"def {name}(" for name in functions])
    first = names["assorted"](names["NO_MUD"], 400, names["rng"])
    atlas = names["enter"]({}, first, names["cost"](names["NO_MUD"], first, names["rng"]))
    return run("08", ["def pick("], names, atlas=atlas)


@pytest.mark.parametrize(
    ("wish", "culprit"),
    [((45, 20), "wall_share"), ((-0.1, 20), "wall_share"), ((np.nan, 20), "wall_share"), ((0.4, 200), "dead_ends")],
)
def test_a_level_beyond_the_atlas_is_refused(levels, wish, culprit):
    with pytest.raises(ValueError, match=culprit):
        levels["pick"](*wish)


@pytest.mark.parametrize("name", ["level.txt", "level.tmx", "level.tmj"])
def test_a_level_is_saved_and_never_replaced(levels, tmp_path, capsys, name):
    file = tmp_path / name
    run("08", ["grids.write("], levels, level_file=str(file))
    saved = grids.read(file)
    assert np.array_equal(~saved.free[1:-1, 1:-1], levels["level"])
    assert (saved.start, saved.goal) == ((1, 1), (19, 19))
    file.write_text("edited")
    run("08", ["grids.write("], levels)
    assert file.read_text() == "edited"
    assert f"Kept {file}" in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(3))
def test_the_exact_rivals_agree_with_trying_every_route(seed):
    town = routes.generate(12, seed=seed)
    slow = list(town.edges)[::2]
    problem = routes.RouteProblem(town, 0, 11, delayed=slow, delay_weight=1)
    names = run("05", ["def is_sharp(", "def dijkstra_over_edges(", "def label_setting("], across=problem)
    every = [routes.Route(tuple(nodes), 0, problem) for nodes in nx.all_simple_paths(town, 0, 11)]
    assert names["dijkstra_over_edges"](problem).cost == pytest.approx(min(map(names["with_turns"], every)))

    every.sort(key=lambda route: route.length)
    least = [np.inf, *np.minimum.accumulate([round(route.delay, 9) for route in every])]
    front = [route.nodes for route, (before, now) in zip(every, pairwise(least), strict=True) if now < before]
    assert [route.nodes for route in names["label_setting"](problem)] == front
