import io
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

from gaworkbench import labs, plot, soccer

NAME = "_<b>$\\x$|"


@pytest.fixture
def lab():
    made = labs.soccer(seed=1)
    yield made
    made.close()


def use(lab, tool, *points):
    lab.edit(**lab._world.tools[tool](lab.settings, np.array(points, dtype=float)))


def test_pitch_and_formation_draw_what_they_are_given():
    problem = soccer.PathProblem(soccer.load("midfield"))
    path = soccer.best_path(problem)
    ax = plot.pitch(problem, {NAME: path})
    ax.figure.canvas.draw()
    assert np.array_equal(ax.lines[-1].get_xydata(), path.points)
    assert len(ax.patches) == 5
    skills = soccer.SkillProblem(soccer.generate_state(4, seed=1))
    ax = plot.formation(skills, skills.plan([0, 1, 0, 0, 1, 0, 1, 1]))
    drawn = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert drawn["shoot"] == [list(skills.state.team[1])]
    plt.close("all")


def test_animations_have_a_frame_for_each_moment():
    run = soccer.dribble(soccer.Scene((0, 0), (7, 0), [soccer.Obstacle((4, 5))]), soccer.straight_run)
    match = soccer.play(replace(soccer.TEAMS["greedy"], name=NAME), "random", seed=1, seconds=1)
    animations = plot.animate_dribble({NAME: run}, fps=4), plot.animate_match(match)
    assert [Image.open(io.BytesIO(each.data)).n_frames for each in animations] == [5, 6]


def test_a_match_shows_its_ball_its_speed_and_its_goals(monkeypatch):
    match = soccer.play("greedy", "random", seed=1, seconds=4)
    match = replace(match, scores=np.column_stack([match.times > 2.95, match.times > 0.95]).astype(int))
    monkeypatch.setattr("gaworkbench.plot.pitches.animate", lambda *parts, fps, size: (*parts, fps))
    background, draw, ticks, fps = plot.animate_match(match, speed_up=4)
    background(ax := plt.axes())
    assert "ball" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert (len(ticks) - 1) / fps == pytest.approx(1)
    titles = [draw(tick, ax) or ax.get_title() for tick in (9, 10, 40)]
    assert "4× speed" in titles[0]
    goals = [title.split("Goals: ")[1] for title in titles]
    assert goals == ["none yet", "random at 1 s", "random at 1 s, greedy at 3 s"]
    plt.close("all")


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
