import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import operators


@given(st.integers(0, 2**40))
def test_one_seed_gives_one_result(seed):
    first, second = (gw.evolve(30, ONES.replace(max_generations=5), seed=seed) for _ in range(2))
    pd.testing.assert_frame_equal(first.history, second.history)
    assert first.best.genes.tolist() == second.best.genes.tolist()


def test_a_run_without_a_seed_tells_how_to_repeat_it():
    first = gw.evolve(60, ONES)
    assert gw.evolve(60, ONES, seed=first.seed).history.equals(first.history)
    assert not gw.evolve(60, ONES, seed=first.seed + 1).history.equals(first.history)


def test_evolution_solves_what_random_search_cannot():
    recipe = ONES.replace(max_generations=150, population=50, mutation_rate=0.01)
    assert gw.evolve(60, recipe, seed=0).cost == 0
    assert gw.evolve(60, operators.random_search(recipe), seed=0).cost > 10


@pytest.mark.parametrize("survive", [operators.elitism(0), operators.elitism(3), operators.better_child])
def test_every_candidate_is_counted_and_the_best_is_never_lost(survive):
    seen = []

    def spy(bits, genomes, rng):
        seen.extend(zeros(bits, genomes))
        return zeros(bits, genomes)

    result = gw.evolve(40, with_cost(spy, survive=survive, mutation_rate=0.5), seed=1)
    assert result.evaluations == len(seen) == result.history["evaluations"].iloc[-1]
    assert result.cost == min(seen) == 40 - result.best.genes.sum()


def test_without_an_elite_the_best_outlives_its_generation():
    result = gw.evolve(40, ONES.replace(survive=operators.elitism(0), mutation_rate=0.5), seed=1)
    assert result.cost < result.population.costs.min()


def test_generation_zero_does_not_count():
    result = gw.evolve(30, ONES.replace(max_generations=0), seed=0)
    assert (result.generations, result.evaluations, len(result.history)) == (0, 20, 1)
    assert [each.number for each in gw.generations(30, ONES.replace(max_generations=3), seed=0)] == [0, 1, 2, 3]


def test_the_history_describes_each_population():
    populations = [each.population.costs for each in gw.generations(30, ONES, seed=2)]
    history = gw.evolve(30, ONES, seed=2).history
    assert history["best"].tolist() == [costs.min() for costs in populations]
    assert history["mean"].tolist() == pytest.approx([costs.mean() for costs in populations])
    assert history["diversity"].tolist() == [len(np.unique(costs)) / 20 for costs in populations]


def test_a_stall_is_counted_from_the_last_improvement():
    result = gw.evolve(12, ONES.replace(max_generations=None, stall_generations=7), seed=0)
    assert result.stop_reason == "stall_generations"
    assert result.generations == result.history["best"].idxmin() + 7


@given(st.integers(20, 300))
def test_a_budget_of_evaluations_is_used_and_not_passed(budget):
    result = gw.evolve(30, ONES.replace(max_generations=None, max_evaluations=budget), seed=0)
    assert result.stop_reason == "max_evaluations"
    assert budget - 20 < result.evaluations <= budget


def test_a_target_stops_the_run_when_first_met():
    result = gw.evolve(30, ONES.replace(target_cost=5), seed=0)
    assert result.stop_reason == "target_cost"
    assert result.history["best"].iloc[-2] > 5 >= result.cost


def test_an_operators_counts_reach_the_history():
    def mutate(bits, genomes, rate, rng):
        return gw.Counted(genomes, lethal=3, evaluations=100)

    result = gw.evolve(30, ONES.replace(mutate=mutate, max_generations=2), seed=0)
    assert result.history["lethal"].tolist() == [0, 3, 3]
    assert result.evaluations == 20 + 2 * (20 + 100)


def test_a_judge_replaces_a_lucky_score():
    def noise(bits, genomes, rng):
        return zeros(bits, genomes) + rng.normal(0, 10, len(genomes))

    encoding = ONES.encoding.replace(cost=noise, judge=lambda bits, genomes, rng: zeros(bits, genomes))
    result = gw.evolve(30, ONES.replace(encoding=encoding), seed=0)
    assert result.cost == 30 - result.best.genes.sum() > result.history["best"].min()


def test_genomes_may_grow():
    def grow(bits, genomes, rate, rng):
        return np.hstack([np.ones((len(genomes), 1), int), genomes])

    encoding = ONES.encoding.replace(cost=lambda _, genomes, rng: -(genomes == 1).sum(axis=1), check=None)
    recipe = ONES.replace(encoding=encoding, mutate=grow, max_generations=5)
    assert len(gw.evolve(3, recipe, seed=0).best.genes) == 8


def test_an_operator_that_writes_into_its_input_harms_no_one():
    def wreck(bits, mothers, fathers, rate, rng):
        mothers[:] = fathers[:] = 0
        return mothers

    result = gw.evolve(30, ONES.replace(crossover=wreck, mutation_rate=0), seed=0)
    assert result.population.costs.min() == 30 - result.population.genomes.sum(axis=1).max() == result.cost


def test_all_costs_may_be_infinite():
    result = gw.evolve(8, with_cost(lambda _, genomes, rng: np.full(len(genomes), np.inf)), seed=0)
    assert result.cost == np.inf
    assert len(result.best.genes) == 8


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (with_cost(lambda _, genomes, rng: np.where(np.arange(len(genomes)) == 4, np.nan, -np.inf)), "genome 4.*NaN"),
        (with_cost(lambda _, genomes, rng: 1.0), "cost must return an array"),
        (with_cost(lambda _, genomes, rng: genomes), "one number for each genome"),
        (ONES.replace(mutate=lambda *_: None), "mutate must return .* gave None"),
        (ONES.replace(crossover=lambda _, mothers, *rest: mothers[:3]), "crossover must return .* 3 rows"),
        (ONES.replace(select=lambda costs, rng: np.arange(20)), "select must return"),
        (ONES.replace(select=lambda costs, rng: (np.full(20, 20),) * 2), "select must return"),
        (ONES.replace(survive=lambda parents, children, score, rng: children), "survive must return"),
        (ONES.replace(survive=operators.elitism(20)), "no room for children"),
        (ONES.replace(population=10**9), "limit is 2 GiB"),
        ("PAPER", "then a recipe"),
    ],
)
def test_a_faulty_part_is_named(recipe, message):
    with pytest.raises(ValueError, match=message):
        gw.evolve(30, recipe, seed=0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mutation_rate": 5}, r"For 5%, pass mutation_rate=0\.05"),
        ({"crossover_rate": float("nan")}, "crossover_rate"),
        ({"crossover_rate": 10**400}, "crossover_rate is a finite number"),
        ({"population": 0}, "population"),
        ({"population": 20.5}, "population"),
        ({"populaton": 5}, "no part 'populaton'"),
        ({"select": "roulette"}, "select is a function"),
    ],
)
def test_a_bad_recipe_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        ONES.replace(**changes)


def test_a_recipe_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        ONES.population = 3


def test_a_result_displays_its_text_as_text():
    encoding = ONES.encoding.replace(decode=lambda *_: "<script>")
    html = gw.evolve(30, ONES.replace(encoding=encoding), seed=0)._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "max_generations = 30" in html


def test_solvers_load_no_drawing_library():
    code = "import sys; from gaworkbench import grids, routes, slime, soccer, study; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "ipywidgets"} & set(loaded)
