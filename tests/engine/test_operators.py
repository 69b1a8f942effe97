from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gaworkbench as gw
from gaworkbench import operators

INF = np.inf


def assert_chances(select, costs, chances):
    rng = np.random.default_rng(0)
    chosen = np.concatenate([np.ravel(select(np.array(costs, float), rng)) for _ in range(2000)])
    counts, chances = np.bincount(chosen, minlength=len(costs)), np.array(chances) / sum(chances)
    assert not counts[chances == 0].any()
    if (chances > 0).sum() > 1:
        assert stats.chisquare(counts[chances > 0], chances[chances > 0] * len(chosen)).pvalue > 0.001


@pytest.mark.parametrize(
    ("weight", "costs", "chances"),
    [
        (operators.inverse, [1, 2, 4], [4, 2, 1]),
        (operators.inverse, [3, 3, 3], [1, 1, 1]),
        (operators.inverse, [0, 5, 0], [1, 0, 1]),
        (operators.inverse, [-0.0, 5], [1, 0]),
        (operators.inverse, [INF, 1, 2], [0, 2, 1]),
        (operators.inverse, [INF, INF], [1, 1]),
        (operators.inverse, [1e-308, 1e-308, 2e-308], [2, 2, 1]),
        (operators.above_worst, [-5, -1, 1], [6, 2, 0]),
        (operators.above_worst, [-2, -2, -2], [1, 1, 1]),
        (operators.above_worst, [0, 0, INF], [1, 1, 0]),
        (operators.above_worst, [-INF, 3, INF], [1, 0, 0]),
    ],
)
def test_roulette_chooses_in_proportion(weight, costs, chances):
    assert_chances(operators.roulette(weight), costs, chances)


def test_roulette_refuses_a_negative_weight():
    with pytest.raises(ValueError, match=r"cost -2 got the weight -0\.5.*above_worst"):
        operators.roulette(operators.inverse)(np.array([1.0, -2.0]), np.random.default_rng(0))


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_tournament_matches_enumeration(size):
    costs = [3, -1, 7, 5]
    winners = [min(entrants, key=costs.__getitem__) for entrants in product(range(4), repeat=size)]
    assert_chances(operators.tournament(size), costs, np.bincount(winners))


def test_the_weaker_sometimes_wins_a_bout():
    assert_chances(operators.tournament(2, fitter_wins=0.9), [0, 1], [0.25 + 0.5 * 0.9, 0.25 + 0.5 * 0.1])


def survivors(survive, parents, children):
    def score(genomes):
        return gw.Population(genomes, genomes[:, 0].astype(float))

    population = survive(score(np.array(parents)[:, None]), np.array(children)[:, None], score, None)
    assert population.costs.tolist() == population.genomes[:, 0].tolist()
    return population.costs.tolist()


def test_survival_rules():
    parents, children = [5, 2, 9, 7], [8, 3, 2, 4]
    assert survivors(operators.elitism(0), parents, children) == children
    assert survivors(operators.elitism(2), parents, children) == [2, 3, 2, 5]
    assert survivors(operators.elitism(1), parents, [3, 8, 2, 4]) == [3, 2, 2, 4]
    assert survivors(operators.better_child, parents, children) == [5, 2, 9, 4]
    assert survivors(operators.best_distinct, parents, children) == [2, 3, 4, 5]


def test_one_point_cuts_anywhere_inside_at_its_rate():
    mothers = np.zeros((8000, 5), int)
    children = operators.one_point(None, mothers, mothers + 1, 0.8, np.random.default_rng(0))
    assert (np.diff(children) >= 0).all()
    assert stats.chisquare(np.bincount(children.sum(axis=1))).pvalue > 0.001  # A fifth are copies; four cuts.


def test_uniform_crossover_mixes_half_and_half():
    mothers = np.zeros((1000, 40), int)
    shares = operators.uniform(None, mothers, mothers + 1, 0.5, np.random.default_rng(0)).mean(axis=1)
    assert (shares == 0).mean() == pytest.approx(0.5, abs=0.05)
    assert shares[shares > 0].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("shape", [(10, 100), (100, 100)])
def test_genes_mutate_at_their_rate_and_the_input_is_kept(shape):
    genomes, rng = np.zeros(shape, int), np.random.default_rng(0)
    assert np.mean([operators.flip_bits(None, genomes, 0.1, rng) for _ in range(50)]) == pytest.approx(0.1, abs=0.005)
    assert np.mean([operators.redraw(5)(None, genomes, 0.1, rng) for _ in range(50)]) == pytest.approx(0.2, abs=0.02)
    assert not genomes.any()


@given(st.integers(1, 12), st.integers(0, 1000), st.floats(0, 1))
def test_permutations_stay_permutations(length, seed, rate):
    rng = np.random.default_rng(seed)
    mothers, fathers = (operators.permutations(length, None).initialise(None, 9, rng) for _ in range(2))
    children = operators.order_crossover(None, mothers, fathers, rate, rng)
    assert (np.sort(operators.reverse_stretch(None, children, rate, rng)) == np.arange(length)).all()


def test_integers_and_a_plain_cost_find_a_known_word():
    recipe = gw.GA(
        encoding=operators.integers(5, operators.one_by_one(lambda word, genes: (genes != word).sum()), values=26),
        select=operators.tournament(3),
        crossover=operators.uniform,
        mutate=operators.redraw(26),
        survive=operators.elitism(),
        mutation_rate=0.1,
    )
    assert gw.evolve([18, 11, 8, 12, 4], recipe, seed=0).best.genes.tolist() == [18, 11, 8, 12, 4]
