import numpy as np
import pytest

from gaworkbench import labs, soccer


@pytest.fixture
def lab():
    made = labs.soccer(seed=1)
    yield made
    made.close()


def use(lab, tool, *points):
    lab.edit(**lab._world.tools[tool](lab.settings, np.array(points, dtype=float)))


@pytest.mark.parametrize("name", ["delay_weight", "length_weight", "clearance_weight", "population", "mutation_rate"])
def test_both_ends_of_every_slider_are_legal_and_differ(lab, name):
    means = []
    for value in (lab.sliders[name].min, lab.sliders[name].max):
        lab.sliders[name].value = value
        means.append(lab.result.history["mean"].tolist())
    assert means[0] != means[1]


def test_edits_reach_the_problem_the_code_and_the_saved_file(lab, tmp_path):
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


def test_a_defender_dropped_on_the_start_is_a_message_and_can_be_dragged_off(lab):
    use(lab, "Drag", (12, 1), (0, 0))
    assert "inside obstacle 0" in str(lab.error)
    use(lab, "Drag", (2.1, 0), (12.1, 10))  # By his rim, as the start lies on top of him.
    assert (lab.error, lab.result.problem.scene.obstacles[0].position) == (None, (10, 10))


def test_the_lab_takes_a_scene_of_ones_own():
    scene = soccer.generate(2, seed=1, swerve=30)
    lab = labs.soccer(scene, population=10, delay_weight=2)
    names = {}
    exec(lab.code, names)
    assert names["problem"] == lab.result.problem == soccer.PathProblem(scene, delay_weight=2)
    lab.close()
