import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from gaworkbench import soccer
from gaworkbench.soccer._match import Game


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


def test_the_game_turned_round_is_the_same_game():
    class NoLuck:
        """Draws that treat every player alike."""

        def __getattr__(self, name):
            return {
                "integers": lambda _: 0,
                "normal": lambda: 0.3,
                "random": lambda size=(): np.full(size, 0.3),
                "uniform": lambda low, high, size: np.zeros(size),
            }[name]

    game, turned = (Game((soccer.TEAMS["greedy"],) * 2, NoLuck()) for _ in range(2))
    game.positions += np.random.default_rng(1).uniform(-1, 1, (2, 4, 2))
    turned.positions = -game.positions[::-1]
    game.give_ball(0, 0)
    turned.give_ball(1, 0)
    while not any(game.score) and game.tick < 600:
        assert turned.positions == pytest.approx(-game.positions[::-1], abs=1e-6)
        game.step()
        turned.step()
    assert turned.score == game.score[::-1] != [0, 0]


def test_identical_teams_come_out_even():
    lead = leads("greedy", "greedy", 60, 20)
    assert np.count_nonzero(lead) >= 20
    assert binomtest(int((lead > 0).sum()), np.count_nonzero(lead)).pvalue > 0.01


def test_greedy_beats_random_from_either_side():
    assert leads("greedy", "random", 6, 40).sum() > 0 > leads("random", "greedy", 6, 40).sum()


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: soccer.play("greedy", "Liverpool"), "one of 'paper'"),
        (lambda: soccer.play("greedy", soccer.SKILL_PAPER), "soccer.Team"),
        (lambda: soccer.play("greedy", "greedy", seconds=math.inf), "seconds"),
        (lambda: soccer.play("greedy", "greedy", seconds=1e6), "5,400 seconds"),
        (lambda: soccer.play("greedy", soccer.Team("x", lambda *_: ["dive"] * 4)), "must choose four of"),
        (lambda: replace(soccer.TEAMS["paper"], paths=None), "paths is a recipe or a function"),
    ],
)
def test_a_bad_match_is_refused(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
