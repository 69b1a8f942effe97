"""Files saved by release 44e2d29 open whole. contents.json is what that release had in memory when it saved them."""

import dataclasses
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from gaworkbench import grids, labs, routes, slime, soccer, study

HERE = Path(__file__).parent
SAVED = json.loads((HERE / "contents.json").read_text(encoding="utf-8"))


def digest(*arrays):
    return hashlib.sha256(b"".join(np.ascontiguousarray(array).tobytes() for array in arrays)).hexdigest()[:16]


def as_json(value):
    return json.loads(json.dumps(value))


def test_a_run_store(tmp_path):
    runs = study.read_store(shutil.copy(HERE / "runs.sqlite", tmp_path))
    assert json.loads(runs.to_json(orient="records", double_precision=15)) == SAVED["runs"]


def test_a_graphml_map():
    graph = routes.read(HERE / "map.graphml")
    problem = routes.RouteProblem(graph, graph.graph["start"], graph.graph["goal"], graph.graph["delayed"], 2.5)
    found = {"edges": graph.number_of_edges(), "delayed": problem.delayed, "cost": routes.dijkstra(problem).cost}
    assert as_json(found) == SAVED["map"]


def test_a_grid():
    grid = grids.read(HERE / "grid.txt")
    cost = pytest.approx(grids.astar(grids.GridProblem(grid)).cost)
    found = {"cells": digest(grid.free, grid.delayed), "start": [*grid.start], "goal": [*grid.goal], "cost": cost}
    assert found == SAVED["grid"]


def test_a_maze():
    maze = slime.read(HERE / "maze.txt")
    assert (
        as_json({"cells": digest(maze.walls, maze.delayed), "start": maze.start, "goals": maze.goals}) == SAVED["maze"]
    )


def test_a_scene():
    assert as_json(dataclasses.asdict(soccer.read(HERE / "scene.json"))) == SAVED["scene"]


def test_a_slime():
    agent = slime.Slime.load(HERE / "slime.json")
    found = {"table": digest(agent.table), "drying_time": agent.drying_time, "ties": agent.ties, "cost": agent.cost}
    assert found == SAVED["slime"]


def test_a_lab_with_its_sliders():
    lab = labs.slime(HERE / "lab-maze.txt")
    rules = {"delay_weight": 2.5, "drying_time": 40, "max_steps": 300, "ties": "fixed"}
    assert lab.problem == slime.MazeProblem(slime.load("marsh"), **rules)
    assert repr(lab).startswith("Lab(Improved, population 12, mutation rate 0.02,")
    assert "elites 3" in repr(lab) and repr(lab).endswith("seed 7)")
