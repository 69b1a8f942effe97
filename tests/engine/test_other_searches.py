"""Local search, several objectives, archives, and operators that remember."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from moocore import hypervolume
from toy import ONES, zeros

import gaworkbench as gw
from gaworkbench import operators, plot
from gaworkbench._population import standings
from gaworkbench.plot.genes import watch_breeding


def zdt1(problem, genomes):
    g = 1 + 9 * genomes[:, 1:].mean(axis=1)
    return np.column_stack([genomes[:, 0], g * (1 - np.sqrt(genomes[:, 0] / g))])


def real_recipe(cost, survive, **changes):
    parts = {"select": operators.tournament(2), "crossover": operators.uniform, "mutate": operators.gaussian(0.1)}
    settings = {"population": 60, "mutation_rate": 0.15, "max_generations": 150} | changes
    return gw.GA(encoding=operators.reals(8, cost, low=0, high=1), survive=survive, **parts | settings)


def test_nsga2_reaches_zdt1s_known_front_and_random_search_does_not():
    recipe = real_recipe(zdt1, operators.nsga2)
    result = gw.evolve(None, recipe, seed=0)
    assert hypervolume(result.archive.costs, ref=np.ones(2)) == pytest.approx(2 / 3, abs=0.02)
    assert np.array_equal(zdt1(None, result.archive.genomes), result.archive.costs)
    assert hypervolume(gw.evolve(None, operators.random_search(recipe), seed=0).archive.costs, ref=np.ones(2)) < 0.3
    assert "hypervolume" in result.history
    assert len(plot.archive(result).collections[0].get_offsets()) == len(result.archive.costs)


@pytest.mark.parametrize("objectives", [2, 3])
def test_nsga2_ranks_as_pymoo_does(objectives):
    from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
    from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

    costs = np.random.default_rng(objectives).random((200, objectives))
    ours, fronts = standings(costs), NonDominatedSorting().do(costs)
    for better, worse in itertools.pairwise(fronts):
        assert ours[better].max() < ours[worse].min()
    crowding = calc_crowding_distance(costs[fronts[0]])[ours[fronts[0]].argsort()]
    assert (crowding[:-1] >= crowding[1:] - 1e-12).all()


def test_map_elites_keeps_the_best_ever_seen_in_each_cell():
    seen = []

    def cost(problem, genomes):
        seen.append(genomes.copy())
        return genomes[:, 2:].sum(axis=1)

    recipe = real_recipe(
        cost, operators.map_elites(lambda _, genomes: genomes[:, :2], shape=(5, 4)), max_generations=40
    )
    archive, best = gw.evolve(None, recipe, seed=0).archive, {}
    for genome in np.vstack(seen):
        cell = min(4, int(genome[0] * 5)), min(3, int(genome[1] * 4))
        best[cell] = min(best.get(cell, np.inf), genome[2:].sum())
    assert sorted(archive.costs) == pytest.approx(sorted(best.values()))
    assert archive.costs.sum() < gw.evolve(None, operators.random_search(recipe), seed=0).archive.costs.sum() / 2


def test_annealing_leaves_a_valley_that_holds_a_hill_climber():
    def terraces(problem, genomes):
        ones = genomes.sum(axis=1)
        return 40 - ones + 2 * (ones % 2)

    def flip_one(problem, genomes, rate, rng):
        return genomes ^ (np.arange(40) == rng.integers(40, size=(len(genomes), 1)))

    recipe = ONES.replace(encoding=operators.bit_strings(40, terraces), mutate=flip_one)
    climbed, annealed = (
        [gw.evolve(None, control(recipe, 4000), seed=seed) for seed in range(5)]
        for control in (operators.hill_climbing, operators.annealing)
    )
    assert max(run.cost for run in annealed) < min(run.cost for run in climbed)
    assert {run.evaluations for run in climbed + annealed} == {4000}


def test_a_run_stops_on_the_clock():
    assert gw.evolve(9, ONES.replace(max_generations=None, max_seconds=0.05)).stop_reason == "max_seconds"


def test_what_an_operator_remembers_ends_with_the_run():
    class Cooling:
        calls = 0

        def __call__(self, problem, genomes, rate, rng):
            self.calls += 1
            return operators.flip_bits(problem, genomes, 1 / self.calls, rng)

    def counting(problem, genomes, rate, rng, state, generation):
        state.setdefault("seen", []).append(generation)
        return genomes

    recipe = ONES.replace(mutate=Cooling())
    assert gw.evolve(50, recipe, seed=1).history.equals(gw.evolve(50, recipe, seed=1).history)
    for _ in range(2):
        assert gw.evolve(50, ONES.replace(mutate=counting, max_generations=3)).state["seen"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"encoding": operators.permutations(8, zeros), "mutate": operators.no_mutation}, "crossover=one_point"),
        ({"mutate": lambda problem, genomes, rate, rng: genomes + 2}, "mutate="),
        ({"select": operators.tournament}, "left uncalled"),
        ({"mutate": lambda genomes, rng: genomes}, "wrong signature"),
    ],
)
def test_a_mistake_is_named(changes, words):
    with pytest.raises(ValueError, match=words):
        gw.evolve(8, ONES.replace(**changes), seed=0)


def test_a_selection_that_writes_into_its_costs_harms_no_one():
    def careless(costs, rng):
        costs -= costs.min()
        return ONES.select(costs, rng)

    assert gw.evolve(50, ONES.replace(select=careless), seed=2).history.equals(gw.evolve(50, ONES, seed=2).history)


def test_the_breeding_that_is_drawn_is_the_runs_own():
    recipe = ONES.replace(population=6, select=operators.roulette(operators.inverse), mutation_rate=0.1)
    steps, bred = list(gw.generations(12, recipe, seed=4)), watch_breeding(12, recipe, 4, 2)
    assert np.array_equal(bred.parents.genomes, steps[1].population.genomes)
    assert np.array_equal(bred.survivors.genomes, steps[2].population.genomes)
    assert bred.chances == pytest.approx(1 / bred.parents.costs / (1 / bred.parents.costs).sum(), abs=0.01)
    genes = [int(text.get_text()) for text in plot.breeding(12, recipe, seed=4, generation=2).texts]
    assert genes == bred.mutated.ravel().tolist()


def test_a_cached_kernel_follows_a_constant_in_another_file(tmp_path):
    (tmp_path / "fast.py").write_text(
        "from gaworkbench._jit import kernel\nfrom slow import TOLL\n@kernel\ndef toll(): return TOLL"
    )
    for toll in ("1", "22"):
        (tmp_path / "slow.py").write_text(f"TOLL = {toll}")
        command = [sys.executable, "-c", "import fast; print(fast.toll())"]
        assert subprocess.check_output(command, cwd=tmp_path, env=os.environ, text=True).strip() == toll
