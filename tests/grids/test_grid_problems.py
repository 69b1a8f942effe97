import dataclasses
import io
import pickle

import networkx as nx
import numpy as np
import pytest
from grids.grid_oracles import drawn, step_graph
from PIL import Image

import gaworkbench as gw
from gaworkbench import grids

WIDE = drawn("S..#..", "#..#.#", "...G#.").grid


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ((3, 0), r"is in a wall. The nearest free cell is \(2, 0\)"),
        ((0, 1), r"is in a wall.*swapped, pass start=\(1, 0\)"),
        ((0, 4), r"off the map.*swapped, pass start=\(4, 0\)"),
        ((6, 0), "off the map, where x runs from 0 to 5"),
        ((10**30, 0), "off the map"),
        ((-1, 0), "is negative"),
        ((96, 32), "in pixels"),
        ((0.5, 0), "two whole numbers.*in pixels"),
        ((float("nan"), 0), "two whole numbers"),
        ((0, 0, 0), "two whole numbers"),
        ("here", "two whole numbers"),
        (3, "two whole numbers"),
    ],
)
def test_a_bad_end_is_named_with_its_cause(cell, words):
    with pytest.raises(ValueError, match=f"start.*{words}"):
        grids.GridProblem(WIDE, cell, (2, 2))


@pytest.mark.parametrize("cell", [(2, 1), [2, 1], np.array([2, 1], np.uint8), (2.0, 1.0), "2,1", "(2, 1)", " 2 1 "])
def test_a_cell_may_be_written_in_many_ways(cell):
    assert grids.GridProblem(WIDE, cell).start == (2, 1)


def test_a_goal_behind_a_diagonal_gap_is_walled_off():
    with pytest.raises(gw.NoRouteError, match=r"walled off.*only 9 of the 13"):
        grids.GridProblem(WIDE, goal=(4, 1))


def test_a_walled_off_goal_says_when_swapping_would_join_the_ends():
    with pytest.raises(gw.NoRouteError, match="swapped"):
        drawn("S#G", ".##", "...")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: grids.Grid([[0, 255]]), "other than True and False"),
        (lambda: grids.Grid([[True], [True, False]]), "differ in length"),
        (lambda: grids.Grid([True]), "2-D"),
        (lambda: grids.Grid(np.ones((0, 3), bool)), "at least one"),
        (lambda: grids.Grid(np.broadcast_to(True, (10**5, 10**5))), "limit is 4,096"),
        (lambda: grids.GridProblem(WIDE, delayed=WIDE.free.T), "delayed.T"),
        (lambda: grids.GridProblem(WIDE, delay_weight=0), "delay_weight must be above 0"),
        (lambda: grids.GridProblem(WIDE.free, (0, 0), (1, 0)), "grids.Grid"),
        (lambda: grids.GridProblem(grids.Grid(WIDE.free)), "marks no start"),
        (lambda: grids.Grid([[1, 1]], costs=[[1, 0]]), r"cell \(1, 0\) costs 0"),
        (lambda: grids.Grid([[1, 1]], costs=[[np.nan, 1]]), r"cell \(0, 0\) costs nan"),
        (lambda: grids.Grid([[1, 1]], costs=[[1], [1]]), r"shape \(1, 2\)"),
        (lambda: grids.astar(drawn("S~~G", delay_weight=1e308)), "delay_weight is from"),
        (lambda: grids.Path(grids.GridProblem(WIDE), [(0, 0)], stops=[(1, 0)]), "not one of the path's points"),
        (lambda: grids.astar(WIDE), "GridProblem"),
        (lambda: gw.evolve(WIDE, grids.PAPER), "GridProblem"),
        (lambda: gw.evolve(WIDE, grids.IMPROVED), "GridProblem"),
        (lambda: grids.smooth([(0, 0)]), "grids.Path"),
        (lambda: grids.generate(5000), "limit is 4,096"),
        (lambda: grids.generate(20, "caves"), "'rooms'"),
        (lambda: grids.load("../town58"), "world20"),
        (lambda: grids.move_strings(6), "4 or 8"),
    ],
)
def test_bad_arguments_are_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([(0, 0), (1, 1)], "touches a wall"),
        ([(0, 0), (3, 0)], r"points\[1\].*in a wall"),
        ([(-1, 0)], "negative"),
        ([(0, 0), (10**12, 0)], "off the map"),
        ([(0.5, 0)], "whole numbers"),
        ([], "one or more"),
    ],
)
def test_a_path_is_checked(points, words):
    with pytest.raises(ValueError, match=words):
        grids.Path(grids.GridProblem(WIDE), points)


def test_problems_copy_freeze_pickle_and_compare_by_value():
    free = np.ones((3, 4), bool)
    problem = grids.GridProblem(grids.Grid(free), (0, 0), (3, 0), delayed=free, delay_weight=2)
    free[:] = False
    path = grids.astar(problem)
    copy = pickle.loads(pickle.dumps(path))
    assert (copy, hash(copy), copy.cost) == (path, hash(path), 6)
    assert not any(array.flags.writeable for array in (copy.points, copy.problem.grid.free, copy.problem.delayed))
    assert grids.astar(dataclasses.replace(problem, delay_weight=3)).cost == 9
    assert not dataclasses.replace(path, points=path.points[:2]).reaches_goal


def test_a_problem_takes_the_grids_mud_unless_given_its_own():
    problem = drawn("S~G", delay_weight=3)
    assert grids.astar(problem).cost == 4
    assert grids.astar(dataclasses.replace(problem, delayed=np.zeros((1, 3), bool))).cost == 2


def test_a_delay_multiplies_the_terrain_and_the_callers_beta_wins_over_the_grids():
    grid = grids.Grid([[1, 1, 1]], [[0, 1, 0]], (0, 0), (2, 0), costs=[[1, 2, 1]], delay_weight=4)
    assert [grids.astar(grids.GridProblem(grid, delay_weight=beta)).cost for beta in (None, 1.5)] == [9, 4]
    assert grids.astar(grids.GridProblem(dataclasses.replace(grid, costs=None))).cost == 5


def test_a_grid_displays_as_its_picture():
    image = Image.open(io.BytesIO(WIDE._repr_png_())).convert("L")
    scale = image.width // WIDE.width
    assert ((np.asarray(image)[::scale, ::scale] > 128) == WIDE.free).all()


@pytest.mark.parametrize("kind", ["blocks", "rooms", "maze"])
@pytest.mark.parametrize("size", [5, 6, 20, 33])
def test_generated_worlds_are_joined_and_repeatable(kind, size):
    grid = grids.generate(size, kind, seed=size)
    assert grid == grids.generate(size, kind, seed=size)
    graph = step_graph(grid.free)
    assert nx.is_connected(graph) and grid.start != grid.goal
    assert kind != "maze" or nx.is_tree(graph)


def test_mud_covers_its_share_and_leaves_the_walls_alone():
    muddy = grids.generate(200, mud=0.25, seed=1)
    assert (muddy.free == grids.generate(200, seed=1).free).all()
    assert muddy.delayed.sum() / muddy.free.sum() == pytest.approx(0.25, abs=0.03)
