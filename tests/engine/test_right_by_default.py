"""Limits, bounds, noisy and changing costs, archives and the controls, with nothing but their defaults."""

import math

import numpy as np
import pytest
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import operators
from gaworkbench._population import hypervolumes


def reals(genes, cost, **changes):
    parts = {"crossover": operators.uniform, "mutate": operators.gaussian(0.1), "mutation_rate": 0.3}
    return ONES.replace(encoding=operators.reals(genes, cost, low=0, high=1), **parts | changes)


def test_only_a_run_with_no_limit_stops_at_200_generations():
    bare = ONES.replace(max_generations=None, population=2)
    assert gw.evolve(9, bare).generations == 200
    assert gw.evolve(9, bare.replace(max_evaluations=1000)).evaluations == 1000
    assert gw.evolve(9, bare.replace(stall_generations=300)).generations >= 300


def test_each_genes_bounds_outlive_a_new_cost():
    encoding = operators.reals(2, None, low=[0, 10], high=[1, 100]).replace(cost=lambda _, g, rng: g[:, 1] - g[:, 0])
    result = gw.evolve(None, reals(2, None).replace(encoding=encoding, mutate=operators.gaussian(5)), seed=0)
    assert result.best.genes.tolist() == [1, 10]
    with pytest.raises(ValueError, match="one for each gene"):
        operators.reals(3, None, low=[0, 10], high=100)


def noisy_sphere(problem, genomes, rng):
    return (genomes**2).sum(axis=-1) + rng.normal(0, 0.2, genomes.shape[:-1])


@pytest.mark.parametrize("cost", [noisy_sphere, operators.one_by_one(noisy_sphere)])
def test_a_noisy_cost_is_reported_without_its_luck_and_within_the_budget(cost):
    recipe = reals(3, cost, max_generations=None, max_evaluations=200)
    runs = [gw.evolve(None, recipe, seed=seed) for seed in range(20)]
    assert np.mean([run.cost - (run.best.genes**2).sum() for run in runs]) == pytest.approx(0, abs=0.035)
    assert np.mean([run.history["best"].min() for run in runs]) < -0.2
    assert max(run.evaluations for run in runs) <= 200


def test_a_lucky_draw_does_not_meet_the_target():
    result = gw.evolve(None, reals(3, noisy_sphere, target_cost=-0.25), seed=0)
    assert result.history["best"].min() < -0.25 and result.stop_reason == "max_generations"
    result = gw.evolve(None, reals(3, noisy_sphere, target_cost=0.1), seed=0)
    assert result.stop_reason == "target_cost" and result.cost <= 0.1


@pytest.mark.parametrize(
    "survive",
    [operators.elitism(1), operators.best_distinct, operators.map_elites(lambda _, g: g[:, :1], shape=(5,))],
)
def test_nothing_keeps_a_cost_that_has_changed(survive):
    recipe = reals(3, lambda _, genomes, generation: genomes.sum(axis=1) + 10 * generation, survive=survive)
    result = gw.evolve(None, recipe, seed=0)
    for genomes, costs in result.champion, result.population, result.archive or result.population:
        assert costs == pytest.approx(genomes.sum(axis=1) + 300)
    assert result.cost < 300.2


def test_a_request_in_the_place_of_rng_is_refused():
    with pytest.raises(ValueError, match="wrong signature"):
        gw.evolve(9, with_cost(lambda bits, genomes, generation: zeros(bits, genomes)))


def test_the_best_of_several_objectives_is_allowed_and_not_dominated():
    def cost(problem, g):
        return np.column_stack([g[:, 0].round(1), np.where(g[:, 0] < 0.2, np.inf, 1 - g[:, 0] + g[:, 1])])

    result = gw.evolve(None, reals(2, cost, survive=operators.nsga2), seed=0)
    assert np.isfinite(result.archive.costs).all()
    assert result.best.cost == tuple(result.archive.costs[0]) == pytest.approx((0.2, 0.75), abs=0.02)


@pytest.mark.parametrize("objectives", [2, 10])
def test_a_front_stalls_once_it_has_converged(objectives):
    centres = np.linspace(0.2, 0.8, objectives)
    recipe = reals(4, lambda _, g: ((g[:, :, None] - centres) ** 2).sum(axis=1), survive=operators.nsga2)
    result = gw.evolve(None, recipe.replace(stall_generations=10, max_generations=2000), seed=0)
    assert result.stop_reason == "stall_generations" and result.generations < 300
    assert np.median(result.archive.genomes.std(axis=1)) < 0.07  # The true front has four equal genes.
    assert result.history["hypervolume"].iloc[-1] > result.history["hypervolume"].iloc[0]


def test_hypervolumes_share_one_reference_point():
    assert hypervolumes([[[0, 10], [10, 0]], [[10, 10]], []]) == pytest.approx([21, 1, 0])
    assert hypervolumes([np.zeros((1, 8)), np.ones((1, 8))])[0] == pytest.approx(1.1**8, rel=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_trait_on_an_edge_fills_its_own_cell(dtype):
    atlas = operators.map_elites(lambda _, genomes: genomes.astype(dtype) / 50, shape=(50,))
    recipe = ONES.replace(encoding=operators.integers(1, lambda _, g: g[:, 0], values=50), survive=atlas)
    result = gw.evolve(None, recipe.replace(mutate=operators.redraw(50), mutation_rate=1), seed=0)
    assert result.archive.genomes[result.state["cells"], 0].tolist() == list(range(50))


@pytest.mark.parametrize("penalty", [1e4, 1e12])
def test_a_penalty_does_not_turn_annealing_into_random_search(penalty):
    value, weight = np.random.default_rng(0).integers(5, 50, (2, 40))
    encoding = operators.bit_strings(40, lambda _, g: -(g @ value) + penalty * (g @ weight - 500).clip(min=0))
    recipe = ONES.replace(encoding=encoding, mutation_rate=0.05)
    annealed, drawn, climbed = (
        np.mean([gw.evolve(None, control(recipe, 1500), seed=seed).cost for seed in range(3)])
        for control in (operators.annealing, operators.random_search, operators.hill_climbing)
    )
    assert annealed < 0.75 * climbed + 0.25 * drawn


def test_a_hill_climber_starts_again_from_a_false_summit():
    recipe = reals(1, lambda _, g: np.minimum(g[:, 0] + 0.1, 3 * (1 - g[:, 0])), mutate=operators.gaussian(0.05))
    stuck, free = (
        [
            gw.evolve(None, operators.hill_climbing(recipe, 3000, restart_after=wait), seed=seed).cost
            for seed in range(4)
        ]
        for wait in (math.inf, None)
    )
    assert max(free) == 0 < max(stuck)


def test_a_hill_climber_does_not_rest_on_a_lucky_score():
    recipe = with_cost(lambda bits, genomes, rng: zeros(bits, genomes) + rng.normal(0, 0.7, len(genomes)))
    last = gw.evolve(30, operators.hill_climbing(recipe, 600), seed=0).history["best"].tail(50)
    assert last.nunique() == 50


def test_order_crossover_gives_the_textbook_child(monkeypatch):
    """The example in the textbook of Eiben and Smith (2015)."""
    monkeypatch.setattr(operators.variation, "_stretches", lambda *_: (np.array([[3]]), np.array([[6]])))
    mother, father = np.arange(9)[None], np.array([[9, 3, 7, 8, 2, 6, 5, 1, 4]]) - 1
    child = operators.order_crossover(None, mother, father, 1.0, np.random.default_rng(0))
    assert (child + 1).tolist() == [[3, 8, 2, 4, 5, 6, 7, 1, 9]]


def test_a_noisy_archive_keeps_no_lucky_scores():
    def noise(genomes, rng):
        return rng.normal(0, 0.1, genomes.shape)

    atlas = operators.map_elites(lambda _, genomes: genomes[:, :2], shape=(8, 8))
    recipe = reals(3, lambda _, g, rng: g[:, 2] + noise(g, rng)[:, 2], survive=atlas, max_generations=150)
    elites = gw.evolve(None, recipe, seed=0).archive
    assert abs(np.mean(elites.costs - elites.genomes[:, 2])) < 0.03  # The scores that won the cells are 0.2 too low.
    recipe = reals(2, lambda _, g, rng: g + noise(g, rng), survive=operators.nsga2, max_generations=150)
    result = gw.evolve(None, recipe, seed=0)
    assert result.archive.costs.min() > -0.1
    assert result.best.cost == tuple(result.archive.costs[0])


@pytest.mark.parametrize("budget", [25, 45, 70])
def test_scoring_afresh_keeps_to_a_small_budget(budget):
    for cost in lambda _, g, rng: rng.random(len(g)), lambda _, g, generation: g[:, 0] * generation:
        assert gw.evolve(None, reals(2, cost, max_evaluations=budget), seed=0).evaluations <= budget


def test_one_inf_forbids_a_setting_with_several_objectives():
    def costs(_, settings):
        return math.inf if settings["x"] > 0.5 else (settings["x"], -settings["x"])

    recipe = reals(1, None, survive=operators.nsga2).replace(encoding=operators.parameters({"x": (0, 1)}, costs))
    assert 0.4 < gw.evolve(None, recipe, seed=0).archive.costs.max() <= 0.5
