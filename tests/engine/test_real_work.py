"""Head starts, stores, workers and named parameters."""

import os
import pickle
import signal
import sqlite3
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import numpy as np
import pytest
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import _checkpoints, grids, operators, routes, slime, soccer, tours

SPACE = {"hp": range(50, 501), "crit": (0.0, 0.5), "ai": ["rush", "kite", "hide"]}


def imbalance(problem, settings, rng):
    truth = abs(settings["hp"] - 200) / 450 + abs(settings["crit"] - 0.1) + (settings["ai"] != "kite")
    return truth + rng.normal(0, 0.01)


TUNE = ONES.replace(
    encoding=operators.parameters(SPACE, imbalance),
    crossover=operators.uniform,
    mutate=operators.gaussian(0.1),
    mutation_rate=0.3,
    max_generations=15,
)


def assert_same(one, other):
    assert one.history.equals(other.history)
    assert np.array_equal(one.champion.genomes, other.champion.genomes)
    assert np.array_equal(one.population.genomes, other.population.genomes)
    assert (one.cost, one.evaluations, one.stop_reason) == (other.cost, other.evaluations, other.stop_reason)


def test_named_parameters_are_tuned_and_keep_their_types():
    settings = gw.evolve(None, TUNE, seed=0).best.settings
    assert settings == {"hp": pytest.approx(200, abs=15), "crit": pytest.approx(0.1, abs=0.03), "ai": "kite"}
    assert [type(value) for value in settings.values()] == [int, float, str]


def test_a_start_of_settings_comes_back_as_typed_and_one_out_of_range_is_replaced():
    start = [{"hp": 200, "crit": 0.1, "ai": "kite"}, {"hp": 9000, "crit": 0.1, "ai": "kite"}]
    first = next(gw.generations(None, TUNE, seed=0, start=start))
    assert first.best.settings == start[0]
    assert first.history["refused"].tolist() == [1]
    with pytest.raises(ValueError, match="keys hp, crit, ai"):
        gw.evolve(None, TUNE, start=[{"HP": 200}])


def test_an_earlier_result_keeps_its_meaning_when_a_range_changes():
    earlier = gw.evolve(None, TUNE, seed=0)
    wider = TUNE.replace(encoding=operators.parameters(SPACE | {"hp": range(5000)}, imbalance))
    first = next(gw.generations(None, wider, seed=0, start=earlier))
    assert earlier.best.settings in [each.settings for each in first.solutions()]


def test_a_start_is_scored_afresh_and_filled_up():
    earlier = gw.evolve(30, ONES, seed=0)
    opposite = with_cost(lambda _, genomes, rng: genomes.sum(axis=1), max_generations=0)
    result = gw.evolve(30, opposite.replace(population=25), seed=0, start=earlier)
    assert result.evaluations == 25
    assert result.population.costs[:20].tolist() == (30 - np.sort(earlier.population.costs)).tolist()


def test_a_start_keeps_its_best_and_loses_what_does_not_fit():
    misfits = [[1] * 29, [2] * 30, [0.5] * 30]
    result = gw.evolve(30, ONES.replace(max_generations=0), start=[*misfits, *[[0] * 30] * 30, [1] * 30])
    assert (result.cost, len(result.population.costs), result.history["refused"][0]) == (0, 20, 3)


@pytest.mark.parametrize("recipe", [routes.PAPER, routes.IMPROVED])
def test_a_start_follows_a_road_closure(recipe):
    town = routes.load("town58").copy()
    before = gw.evolve(routes.RouteProblem(town, 0, 57), recipe, seed=1)
    town.remove_edge(*before.best.nodes[2:4])
    problem = routes.RouteProblem(town, 0, 57)
    after = gw.evolve(problem, recipe, seed=1, start=before)
    assert all(map(town.has_edge, after.best.nodes, after.best.nodes[1:]))
    assert after.cost >= routes.dijkstra(problem).cost - 1e-9


def test_an_atlas_goes_on_from_an_earlier_one():
    atlas = operators.map_elites(lambda _, genomes: genomes[:, :2], shape=(10, 10))
    recipe = TUNE.replace(encoding=operators.reals(3, lambda _, genomes: genomes[:, 2], 0, 1), survive=atlas)
    earlier = gw.evolve(None, recipe, seed=0)
    later = gw.evolve(None, recipe.replace(max_generations=1), seed=1, start=earlier)
    assert (later.state["cells"] >= 0)[earlier.state["cells"] >= 0].all()


class Cooling:
    calls = 0

    def __call__(self, problem, genomes, rate, rng, state):
        self.calls += 1
        state.setdefault("recent", deque(maxlen=3)).append((np.float32(self.calls), {1, 2}, rng.spawn(1)[0].random()))
        return operators.gaussian(state["recent"][0][2] / self.calls)(problem, genomes, rate, rng)


def test_a_broken_run_resumes_to_the_result_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(_checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    calls = []

    def failing(problem, settings, rng):
        calls.append(1)
        if len(calls) == 200:
            raise KeyboardInterrupt
        return imbalance(problem, settings, rng)

    recipe, store = TUNE.replace(encoding=operators.parameters(SPACE, failing), mutate=Cooling()), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        gw.evolve(None, recipe, store=store)
    resumed = gw.evolve(None, recipe, store=store)
    assert len(calls) <= resumed.evaluations + 21 + 4  # One generation, and two probes a call.
    calls_before = len(calls)
    assert_same(gw.evolve(None, recipe, store=store), resumed)
    assert len(calls) == calls_before + 2
    unbroken = gw.evolve(None, recipe, seed=resumed.seed)
    assert_same(resumed, unbroken)
    assert resumed.state == unbroken.state


def test_a_run_survives_a_kill(tmp_path):
    (tmp_path / "job.py").write_text(
        "import os, sys, gaworkbench as gw\nfrom toy import ONES\nfrom gaworkbench import _checkpoints\n"
        "_checkpoints.SECONDS_BETWEEN_SAVES = 0\n"
        "for step in gw.generations(30, ONES, seed=1, store='run.sqlite'):\n"
        "    if step.number == 12: os.kill(os.getpid(), 9)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.path.dirname(sys.modules["toy"].__file__)}  # noqa: PTH120
    assert subprocess.run([sys.executable, "job.py"], cwd=tmp_path, env=environment).returncode == -signal.SIGKILL
    steps = list(gw.generations(30, ONES, seed=1, store=tmp_path / "run.sqlite"))
    assert steps[0].number == 12
    assert_same(steps[-1], gw.evolve(30, ONES, seed=1))


def worlds():
    town = routes.RouteProblem(routes.load("town58"), 0, 57)
    grid = grids.GridProblem(grids.generate(24, seed=0))
    points = np.random.default_rng(0).random((60, 2))
    yield town, routes.PAPER
    yield town, routes.IMPROVED
    yield grid, grids.IMPROVED
    yield tours.TourProblem(np.linalg.norm(points[:, None] - points, axis=2)), tours.EAX
    yield soccer.SkillProblem(soccer.generate_state(4, seed=0)), soccer.SKILL_PAPER
    yield slime.MazeProblem([slime.generate(7, seed=0)]), slime.LAMARCKIAN
    yield None, TUNE
    yield None, TUNE.replace(encoding=operators.reals(2, lambda _, g: (g - [0, 1]) ** 2), survive=operators.nsga2)


def test_a_higher_limit_goes_on_and_a_lower_one_does_not_in_every_world(tmp_path):
    for problem, recipe in worlds():
        short, long = (recipe.replace(max_generations=limit, stall_generations=9) for limit in (2, 5))
        ended = gw.evolve(problem, short, seed=3, store=tmp_path / "runs").generations
        steps = list(gw.generations(problem, long, seed=3, store=tmp_path / "runs"))
        assert steps[0].number == ended
        assert_same(steps[-1], gw.evolve(problem, long, seed=3))
        assert_same(gw.evolve(problem, short, seed=3, store=tmp_path / "runs"), gw.evolve(problem, short, seed=3))


def test_another_problem_or_data_file_is_another_run_and_the_first_is_kept(tmp_path):
    store, name = tmp_path / "run.sqlite", str(tmp_path / "toll.txt")
    recipe = with_cost(lambda bits, genomes, rng: zeros(bits, genomes) + np.loadtxt(name), max_generations=3)
    firsts = []
    for bits, toll in (30, 0), (31, 0), (30, 100), (30, 0):
        np.savetxt(name, [toll])
        steps = list(gw.generations(bits, recipe, seed=0, store=store))
        assert_same(steps[-1], gw.evolve(bits, recipe, seed=0))
        firsts.append(steps[0].number)
    assert firsts == [0, 0, 0, 3]


def test_a_store_runs_no_code_and_spares_a_file_that_is_none(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    gw.evolve(30, ONES, seed=0, store=tmp_path / "run")
    with closing(sqlite3.connect(tmp_path / "run")) as database, database:
        database.execute("UPDATE checkpoints_1 SET state = ?", (pickle.dumps(Planted()),))
    with pytest.raises(ValueError, match="damaged"):
        gw.evolve(30, ONES, seed=0, store=tmp_path / "run")
    assert not (tmp_path / "ran").exists()
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="is not a store of runs"):
        gw.evolve(30, ONES, store=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_the_result_is_the_same_for_any_workers():
    from distributed import Client

    def local(problem, settings, rng):
        return abs(settings["hp"] - 200) + rng.normal()

    recipe = TUNE.replace(encoding=operators.parameters(SPACE, local), max_generations=2, population=6)
    alone = gw.evolve(None, recipe, seed=0)
    with Client(processes=False, n_workers=1, dashboard_address=None, protocol="inproc://") as dask:
        for workers in 1, 2, dask.get_executor():
            assert_same(gw.evolve(None, recipe, seed=0, workers=workers), alone)


def test_workers_bring_back_counts_and_what_the_cost_wrote():
    def learning(bits, genomes, rng):
        genomes[:, 0] = 1
        return gw.Counted(zeros(bits, genomes), lessons=len(genomes))

    recipe = with_cost(learning, max_generations=3)
    with ThreadPoolExecutor(3) as threads:
        assert_same(gw.evolve(30, recipe, seed=0, workers=threads), gw.evolve(30, recipe, seed=0))
    with pytest.raises(ValueError, match="asks for state"):
        gw.evolve(30, with_cost(lambda bits, genomes, rng, state: zeros(bits, genomes)), workers=2)


def test_the_bar_shows_the_best_cost(capsys):
    result = gw.evolve(30, ONES, seed=0, progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert "30/30" in last and f"best cost {result.cost:g}" in last


def test_a_store_sees_a_file_that_only_some_genomes_read_and_ignores_those_that_the_run_writes(tmp_path):
    log, bonus = tmp_path / "log.txt", tmp_path / "bonus.txt"

    def cost(bits, genomes, rng):
        subprocess.run([sys.executable, "-c", f"open({str(log)!r}, 'a').write('.')"], check=True)
        assert log.read_text()
        return zeros(bits, genomes) - (float(bonus.read_text()) if len(genomes) > 1 else 0)  # A probe scores one.

    firsts = []
    for value in 0, 0, 100:
        bonus.write_text(str(value))
        steps = list(gw.generations(30, with_cost(cost, max_generations=2), seed=0, store=tmp_path / "run"))
        assert steps[-1].cost == gw.evolve(30, ONES.replace(max_generations=2), seed=0).cost - value
        firsts.append(steps[0].number)
    assert firsts == [0, 2, 0]


def test_an_operator_with_slots_resumes(tmp_path):
    class Fading:
        __slots__ = ("calls",)

        def __call__(self, problem, genomes, rate, rng):
            self.calls = getattr(self, "calls", 0) + 1
            return operators.flip_bits(problem, genomes, 0.5 / self.calls, rng)

    recipe = ONES.replace(mutate=Fading())
    gw.evolve(30, recipe.replace(max_generations=5), seed=0, store=tmp_path / "run")
    assert_same(gw.evolve(30, recipe, seed=0, store=tmp_path / "run"), gw.evolve(30, recipe, seed=0))


@pytest.mark.parametrize("draw", [np.random.default_rng(5).random, np.random.RandomState(5).rand, Random(5).random])
def test_workers_do_not_all_draw_the_same_numbers_from_a_simulators_own_generator(draw):
    recipe = with_cost(lambda bits, genomes, rng: [draw() for _ in genomes], max_generations=0, population=6)
    assert len(set(gw.evolve(3, recipe, seed=0, workers=2).population.costs)) == 6
    assert gw.sweep({"p": 3}, {"own dice": recipe}, 6, progress=False).cost.nunique() == 6


def test_a_cost_that_cannot_travel_is_refused_with_advice():
    with closing(sqlite3.connect(":memory:")) as database, pytest.raises(ValueError, match="inside the cost"):
        gw.evolve(3, with_cost(lambda bits, genomes, rng: zeros(bits, genomes) + database.total_changes), workers=2)
