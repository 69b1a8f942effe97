import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import labs, slime

FORK = slime.Maze([[0, 0, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 0, 0]], (0, 0), (4, 0))


@pytest.fixture
def lab():
    made = labs.slime(FORK, population=10, delay_weight=4.0)
    yield made
    made.close()


def drag(lab, tool, *points):
    lab.edit(**lab._world.tools[tool](lab.settings, np.array(points, float)))


def test_painted_mud_and_walls_are_saved_and_read_back(lab, tmp_path):
    drag(lab, "Paint mud", (0, 0), (1, 0), (2.2, 0.1), (2, 1), (-3, 9))
    drag(lab, "Erase", (3, 1))
    drag(lab, "Paint wall", (4, 1), (4, 0))
    drag(lab, "Move start", (1, 1), (0, 1))
    drag(lab, "Move exit", (4, 0), (4, 2))
    lab.save(tmp_path / "edited.txt")
    maze = slime.read(tmp_path / "edited.txt")
    assert maze == lab.problem.mazes[0]
    assert (maze.start, maze.goals) == ((0, 1), ((4, 2),))
    assert np.argwhere(maze.delayed).tolist() == [[0, 0], [0, 1], [0, 2]]
    assert np.argwhere(maze.walls).tolist() == [[1, 1], [1, 2], [1, 4]]


def test_the_shown_code_repeats_the_edited_run(lab):
    drag(lab, "Paint mud", (1, 0), (2, 0))
    lab.sliders["drying_time"].value = 7
    lab.sliders["mutation_rate"].value = 0.05
    assert lab.result.best.drying_time == 7
    exec(lab.code, repeated := {})
    assert repeated["problem"] == lab.problem
    assert repeated["result"].best == lab.result.best


def test_a_wall_across_the_way_is_reported_and_can_be_erased(lab):
    drag(lab, "Paint wall", (2, 0), (2, 1), (2, 2))
    assert isinstance(lab.error, gw.NoRouteError)
    drag(lab, "Erase", (2, 2))
    assert lab.result.best.walk(lab.problem.mazes[0], seed=0).steps == 8


def test_a_lab_trains_on_all_of_a_problems_mazes():
    problem = slime.MazeProblem([FORK, slime.generate(5, seed=0)], drying_time=9, max_steps=50, ties="fixed")
    lab = labs.slime(problem, population=4)
    assert lab.result.problem == problem
    lab.close()
