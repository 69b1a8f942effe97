import math
import runpy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import binomtest

import gaworkbench as gw
from gaworkbench import soccer
from gaworkbench._files import bundled

GREEDY, RANDOM = soccer.TEAMS["greedy"], soccer.TEAMS["random"]


def leads(home, away, matches, seconds):
    return np.array([np.subtract(*soccer.play(home, away, seed=k, seconds=seconds).score) for k in range(matches)])


def test_a_match_keeps_to_its_rules():
    match = soccer.play("improved", "greedy", seed=2, seconds=60)
    goal = np.diff(match.scores.sum(axis=1)) > 0
    assert goal.any()
    assert (np.abs(match.ball[:-1][goal, 0]) > 22).all()
    assert np.linalg.norm(np.diff(match.positions, axis=0)[~goal], axis=3).max() <= 0.6 + 1e-9
    assert (np.abs(match.positions) - 1e-9 <= (25, 16)).all()
    assert (np.abs(match.ball) <= (25 + 1e-9, 16 + 1e-9)).all()
    held = np.flatnonzero(match.holders >= 0)
    assert np.array_equal(match.ball[held], match.positions.reshape(-1, 8, 2)[held, match.holders[held]])
    assert set(match.skills.ravel()) == {0, 1, 2, 3}
    assert set(match.holders // 4) == {-1, 0, 1}


def test_one_seed_gives_one_match():
    first, again, other = (soccer.play("paper", "random", seed=seed, seconds=2) for seed in (1, 1, 2))
    assert first == again != other


def longest_rest(match, is_counted):
    """The most seconds on end for which the ball moves at under 1 m/s, among the ticks that count."""
    is_still = (np.linalg.norm(np.diff(match.ball, axis=0), axis=1) < 0.1) & is_counted[1:]
    return 0.1 * (np.diff(np.flatnonzero(np.r_[True, ~is_still, True])).max() - 1)


@pytest.mark.parametrize("length", [10, 22, 30, 34, 38])
def test_a_pass_of_any_length_lands_and_is_picked_up(length):
    passes = []

    def pass_from_afar(problem, rng):
        """The holder runs for a corner until the pass is long enough. The others cannot shoot, and so stand."""
        state, skills = problem.state, ["shoot"] * 4
        if state.holder is not None:
            passes.append(math.dist(state.ball_position, state.team[problem.receiver([])]) > length)
            skills[state.holder] = "pass" if passes[-1] else "rush"
        return skills

    team = soccer.Team("x", pass_from_afar, lambda *_: [(25, 16)])
    for seed in range(6):
        match = soccer.play(team, team, seed=seed, seconds=15)
        assert longest_rest(match, match.holders < 0) < 2
    assert any(passes)


def test_no_team_leaves_a_loose_ball_lying():
    rng = np.random.default_rng(0)
    for seed in range(500):
        teams = [soccer.Team("x", GREEDY.skills + rng.normal(size=(7, 6)) * [40, 2, 2, 2, 2, 15]) for _ in range(2)]
        match = soccer.play(*teams, seed=seed)
        assert longest_rest(match, match.holders < 0) < 3


@pytest.mark.parametrize("seed", range(4))
def test_compiled_choices_are_those_of_the_skill_problem_and_the_planner(seed):
    plain = soccer.Team("x", lambda problem, rng: soccer.best_skills(problem).skills, partial(soccer.straight_run))
    way = (1, -1)[seed % 2]
    one, other = (soccer.play(*(team, RANDOM)[::way], seed=seed, seconds=10) for team in (GREEDY, plain))
    assert np.array_equal(one.skills, other.skills)
    assert one.positions == pytest.approx(other.positions, abs=1e-6)


def test_the_random_team_takes_each_usable_skill_as_often():
    skills = np.array([soccer.play(RANDOM, RANDOM, seed=seed, seconds=0.1).skills[1].ravel() for seed in range(900)])
    assert np.bincount(skills.ravel()) / 900 == pytest.approx([1 / 3, 1 / 3, 1 / 3 + 7 / 2, 7 / 2], rel=0.15)


def test_a_match_too_short_for_a_tick_is_its_kick_off():
    match = soccer.play("paper", "greedy", seed=1, seconds=0.01)
    assert (match.positions.shape, match.score) == ((1, 2, 4, 2), (0, 0))


@pytest.mark.parametrize("team", ["greedy", "random"])
def test_identical_teams_come_out_even(team):
    lead = leads(team, team, 1500, 20)
    assert np.count_nonzero(lead) >= 300
    assert binomtest(int((lead > 0).sum()), np.count_nonzero(lead)).pvalue > 0.01


def test_greedy_beats_random_from_either_side():
    assert leads("greedy", "random", 50, 40).sum() > 0 > leads("random", "greedy", 50, 40).sum()


def test_the_coached_team_beats_greedy_and_does_better_than_it_against_random():
    def lead(ours, theirs):
        return (leads(ours, theirs, 100, 30).mean() - leads(theirs, ours, 100, 30).mean()) / 2

    assert lead("coached", "greedy") >= 0.5
    assert lead("coached", "random") >= lead("greedy", "random")


def test_the_coaching_script_breeds_a_population_that_wins():
    script = runpy.run_path(bundled("data") / "soccer" / "make_coached.py")
    encoding = script["COACH"].encoding.replace(cost=partial(script["season"], 1), judge=None)
    recipe = script["COACH"].replace(encoding=encoding, population=40, max_generations=20)
    first, *_, last = (
        np.mean([script["lead"](script["team"](genes), "greedy", k) for k, genes in enumerate(each.population.genomes)])
        for each in gw.generations(None, recipe, seed=0)
    )
    assert first < -1 < 0 < last


@pytest.mark.parametrize("column", range(6))
def test_each_weight_is_that_of_the_feature_that_the_manual_names(column):
    weights = np.random.default_rng(column).normal(size=(7, 6)) * np.where(np.arange(6) == column, 10, 0.1)

    def by_the_manual(problem, rng):
        state, ball = problem.state, problem.state.ball_position

        def score(player, row, skill):
            at = state.team[player]
            to = state.team[problem.receiver([])] if skill == 1 else problem.destinations[player, skill]
            y = math.dist(ball, (-25, 0)) if state.holder is None else math.dist(to, (25, 0))
            spaces = [min(math.dist(spot, each) for each in state.opponents) for spot in (at, to)]
            nearer = sum(math.dist(mate, ball) < math.dist(at, ball) for mate in state.team)
            return weights[row] @ [1, math.dist(at, to), y, *spaces, nearer]

        off_ball = {2: 5, 3: 6} if state.holder is None else {2: 3, 3: 4}
        rows = [{0: 0, 1: 1, 2: 2} if player == state.holder else off_ball for player in range(4)]
        return [soccer.SKILLS[max(row, key=lambda s: score(k, row[s], s))] for k, row in enumerate(rows)]

    one, other = (soccer.play(RANDOM, soccer.Team("x", each), seed=1, seconds=10) for each in (weights, by_the_manual))
    assert np.array_equal(one.skills, other.skills)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: soccer.play("greedy", "Liverpool"), "one of 'paper'"),
        (lambda: soccer.play("greedy", soccer.SKILL_PAPER), "soccer.Team"),
        (lambda: soccer.play("greedy", "greedy", seconds=math.inf), "seconds"),
        (lambda: soccer.play("greedy", "greedy", seconds=1e6), "seconds is 5,400 at most"),
        (lambda: soccer.play("greedy", soccer.Team("x", lambda *_: ["dive"] * 4)), "must choose four of"),
        (lambda: replace(soccer.TEAMS["paper"], paths=None), "paths is a recipe or a function"),
        (lambda: soccer.Team("x", np.zeros((6, 7))), "7 rows of 6 weights"),
        (lambda: soccer.Team("x", np.full((7, 6), np.nan)), "A weight is a finite number"),
        (lambda: soccer.Team("x", "greedy"), "7 rows of 6 weights"),
    ],
)
def test_a_bad_match_is_refused(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
