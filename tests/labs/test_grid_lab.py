import dataclasses

import numpy as np
import pytest
from grids.grid_oracles import drawn

import gaworkbench as gw
from gaworkbench import grids, labs


@pytest.fixture
def open_lab():
    opened = []
    yield lambda *problem, **options: opened.append(labs.grids(*problem, **options)) or opened[-1]
    for lab in opened:
        lab.close()


def use(lab, tool, *cells):
    lab.edit(**lab._world.tools[tool](lab.settings, np.array(cells, float)))


def test_a_wall_that_cuts_off_the_goal_is_reported_and_the_eraser_recovers(open_lab):
    lab = open_lab(drawn("S...G", "....."))
    use(lab, "Paint wall", (2, 0), (2.2, 0.9), (2, 7))
    assert isinstance(lab.error, gw.NoRouteError) and lab.result is None
    use(lab, "Erase", (2, 1))
    assert lab.result.cost == pytest.approx(2 + 2 * 2**0.5)


@pytest.mark.parametrize("recipe", ["Paper", "No heuristic"])
def test_the_code_repeats_a_run_of_h_gap(open_lab, recipe):
    lab = open_lab(grids.load("world20"))
    lab._controls.recipe.value = recipe
    exec(lab.code, names := {})
    assert names["result"].best == lab.result.best
    assert (lab.result.generations > 0) == (recipe == "No heuristic")


def test_the_ends_stay_out_of_walls(open_lab):
    lab = open_lab(drawn("S.G#"))
    use(lab, "Paint wall", (0, 0))
    with pytest.raises(ValueError, match="is a wall"):
        use(lab, "Move goal", (2, 0), (9, 0))
    assert lab.result.cost == 2


@pytest.mark.parametrize("own", [False, True])
def test_edits_survive_in_the_code_and_in_the_saved_file(open_lab, tmp_path, own):
    lab = open_lab(*[grids.GridProblem(grids.load("world20"))] * own, delay_weight=2.5, population=8)
    free = np.argwhere(lab.problem.grid.free)[:, ::-1]
    before = lab.problem
    use(lab, "Paint mud", *free[:30])
    use(lab, "Paint wall", free[200])
    use(lab, "Move start", free[3])
    use(lab, "Move goal", free[150])
    assert lab.problem.delayed[free[3][1], free[3][0]] and lab.problem.grid.free.sum() == before.grid.free.sum() - 1
    exec(lab.code, names := {})
    assert names["result"].best == lab.result.best
    lab.save(tmp_path / "edited.txt")
    saved = dataclasses.replace(lab.problem.grid, start=lab.problem.start, goal=lab.problem.goal)
    assert grids.read(tmp_path / "edited.txt") == saved
