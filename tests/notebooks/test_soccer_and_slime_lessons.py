"""The algorithms on the pages of notebooks 03, 04 and 09 are those that the package runs for their experiments."""

from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import nbformat
import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import slime, soccer
from gaworkbench._files import bundled


@cache
def lesson(number):
    """What a notebook has defined by the end of its exercises. Nothing is drawn."""
    (path,) = bundled("notebooks").glob(f"{number}_*.ipynb")
    plot, names = MagicMock(panels=lambda titles, **options: [MagicMock() for _ in titles]), {"__name__": "__main__"}
    for cell in nbformat.read(path, 4).cells:
        tags = cell.metadata.get("tags", ())
        if "experiments" in tags:
            return SimpleNamespace(**names)
        if cell.cell_type == "code" and not {"claims", "solution"} & {*tags}:
            exec(cell.source, names)
            names["plot"] = plot
    raise LookupError(f"{path.name} has no cell tagged experiments.")


def assert_same_breeding(problem, ours, twin, seed):
    one, other = (gw.evolve(problem, each.replace(max_generations=15), seed=seed).population for each in (ours, twin))
    np.testing.assert_array_equal(one.genomes, other.genomes)
    np.testing.assert_allclose(one.costs, other.costs)


@pytest.mark.parametrize("seed", range(4))
def test_the_skill_ga_on_the_page_is_the_packages(seed):
    problem = soccer.SkillProblem(soccer.generate_state(4, seed=seed, attacking=seed % 2 == 0))
    assert_same_breeding(problem, lesson("03").skill_ga, soccer.SKILL_PAPER, seed)


@pytest.mark.parametrize("patch", [None, soccer.Patch((25, 0), 8), soccer.Patch((0, 1), 5), soccer.Patch((9, 0), 1)])
def test_the_path_ga_on_the_page_is_the_packages_and_heeds_the_delay_weight(patch):
    problem = soccer.PathProblem(replace(soccer.generate(4, seed=1, moving=False), delayed=patch), delay_weight=3)
    assert_same_breeding(problem, lesson("03").path_ga, soccer.PATH_PAPER, seed=2)


def test_the_slime_on_the_page_walks_and_pays_as_the_packages():
    page, rng = lesson("04"), np.random.default_rng(0)
    for maze in [slime.load("marsh"), *slime.generate_many(12, seed=5)]:
        problem, theirs = slime.MazeProblem(maze, delay_weight=3), page.written.walk(maze, delay_weight=3)
        cells = page.walk(problem, page.written.rules, rng, learn=None)
        np.testing.assert_array_equal(cells, theirs.cells)
        assert page.cost(problem, cells) == theirs.cost


def test_the_slimes_on_the_page_improve_as_fast_as_the_packages():
    ours, theirs = lesson("04").curves.values()
    assert abs(ours - theirs).max() < 200 < ours.iloc[0] - ours.iloc[-1]


def test_the_formula_on_the_page_plays_as_the_compiled_one():
    page = lesson("09")
    weights = page.HAND_SET + np.random.default_rng(3).normal(size=(7, 6))
    plain, compiled = (soccer.Team("ours", each) for each in (partial(page.choose, weights), weights))
    assert soccer.play(plain, "greedy", seed=1, seconds=30) == soccer.play(compiled, "greedy", seed=1, seconds=30)


def test_the_film_shows_goals_and_the_team_that_the_lab_bred():
    page = lesson("09")
    (match,) = page.plot.animate_match.call_args.args
    assert match.home.skills == page.team(page.lab.result.best.genes).skills
    assert sum(match.score) > 0


@pytest.mark.parametrize(
    ("number", "check", "wrong"),
    [
        ("03", "check_population", 255),
        ("03", "check_distance", lambda a, b, centre: min(abs(a - centre), abs(b - centre))),
        ("03", "check_mutation", soccer.PATH_PAPER.mutate),
        ("04", "check_time", 100),
        ("04", "check_rule", lambda situation: situation.free),
        ("04", "check_mend", lambda rule, situation, rng: situation.free[0] * 10),
        ("09", "check_range", 142),
        ("09", "check_weights", soccer.TEAMS["greedy"].skills),
        ("09", "check_crossover", gw.operators.uniform),
    ],
)
def test_an_exercise_refuses_a_wrong_answer(number, check, wrong):
    with pytest.raises(AssertionError):
        getattr(lesson(number), check)(wrong)
