import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import routes, study

TESTS = str(Path(__file__).parents[1])
PROBLEMS = {"small": 10, "large": 40}


class Counting(ThreadPoolExecutor):
    """Counts the runs that a sweep asks for."""

    runs = 0

    def submit(self, function, jobs):
        self.runs += len(jobs)
        return super().submit(function, jobs)


def runs_made(problem, recipe, store, **options):
    with Counting(1) as executor:
        gw.sweep({"p": problem}, {"r": recipe}, executor=executor, store=store, **{"repeats": 2} | options)
    return executor.runs


def assert_same_rows(one, other):
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), other.drop(columns="seconds"))


def cell(source):
    """What a notebook's cell defines: functions with no module to import them from."""
    names = {"__name__": "__main__"}
    exec(source, names)
    return names


def test_a_row_is_the_run_of_its_seed():
    runs = gw.sweep(PROBLEMS, {"a": ONES, "b": ONES.replace(population=6)}, repeats=3, seed=5)
    assert list(runs.columns[:5]) == ["problem", "recipe", "repeat", "seed", "cost"]
    assert len(runs) == 12
    assert runs.seed.nunique() == 6
    for row in runs[runs.recipe == "a"].itertuples():
        result = gw.evolve(PROBLEMS[row.problem], ONES, seed=row.seed)
        assert (row.cost, row.evaluations, row.first_cost) == (result.cost, result.evaluations, result.history.best[0])


def test_the_rows_do_not_depend_on_the_executor(tmp_path):
    town = routes.RouteProblem(routes.load("town58"), 0, 57)
    arguments = {"town": town}, study.recipe_grid(routes.PAPER, population=[6, 20]), 12
    expected = gw.sweep(*arguments)
    assert expected.cost.nunique() > 1
    spawn = multiprocessing.get_context("spawn")
    for executor in ThreadPoolExecutor(3), ProcessPoolExecutor(1, spawn):
        with executor:
            assert_same_rows(gw.sweep(*arguments, executor=executor), expected)
    for _ in range(2):
        assert_same_rows(gw.sweep(*arguments, store=tmp_path / "runs.sqlite"), expected)


def test_dask_runs_a_cells_operator_and_survives_a_killed_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    mutate = cell(
        f"""
import os, pathlib
def mutate(problem, genomes, rate, rng):
    fuse = pathlib.Path({str(tmp_path / "fuse")!r})
    if os.getpid() != {os.getpid()} and fuse.exists():
        fuse.unlink()
        os._exit(9)
    return genomes ^ (rng.random(genomes.shape) < rate)
"""
    )["mutate"]
    arguments = PROBLEMS, {"mine": ONES.replace(mutate=mutate)}, 8
    expected = gw.sweep(*arguments)
    (tmp_path / "fuse").touch()
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet
    )
    with cluster, distributed.Client(cluster) as client:
        assert_same_rows(gw.sweep(*arguments, executor=client.get_executor(pure=False)), expected)
    assert not (tmp_path / "fuse").exists()


SLOW_SWEEP = """
import os, time
import gaworkbench as gw
from toy import ONES

def measure(result):
    time.sleep(0.3 if os.path.exists("slowly") else 0)
    return {}

gw.sweep({"p": 40}, {"r": ONES}, 60, store=os.environ["STORE"], measure=measure).to_pickle("runs.pickle")
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_sweep_resumes_after_ctrl_c_and_after_kill(tmp_path):
    (tmp_path / "sweep.py").write_text(SLOW_SWEEP)

    def start(store):
        environment = os.environ | {"PYTHONPATH": TESTS, "STORE": store}
        return subprocess.Popen(
            [sys.executable, "sweep.py"],
            cwd=tmp_path,
            env=environment,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def stored():
        try:
            return study.read_store(tmp_path / "broken.sqlite")
        except ValueError:
            return pd.DataFrame()

    (tmp_path / "slowly").touch()
    for send, sign in (os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL):
        before, process = len(stored()), start("broken.sqlite")
        while len(stored()) <= before and process.poll() is None:
            time.sleep(0.05)
        send(process.pid, sign)
        assert process.wait(60) != 0
        assert before < len(stored()) < 60
    kept = stored()
    (tmp_path / "slowly").unlink()
    assert start("broken.sqlite").wait(120) == 0
    resumed = pd.read_pickle(tmp_path / "runs.pickle")
    assert_same_rows(resumed, gw.sweep({"p": 40}, {"r": ONES}, 60))
    assert set(kept.seconds) <= set(resumed.seconds)


def test_a_store_runs_only_what_is_missing(tmp_path):
    store = tmp_path / "runs.sqlite"
    assert [runs_made(20, ONES, store, repeats=repeats) for repeats in (2, 2, 5, 1)] == [2, 0, 3, 0]
    assert runs_made(20, ONES.replace(mutation_rate=0.031), store) == 2
    assert runs_made(21, ONES, store) == 2
    assert runs_made(20, ONES, store, seed=1) == 2
    assert {"numpy", "numba", "gaworkbench"} <= study.read_store(store).versions[0].keys()


def test_a_changed_map_gets_no_old_row(tmp_path):
    def made(weight, **options):
        graph = nx.path_graph(4)
        nx.set_edge_attributes(graph, weight, "weight")
        return runs_made(routes.RouteProblem(graph, 0, 3, [(0, 1)], **options), routes.IMPROVED, tmp_path / "s")

    assert [made(1.0), made(1.0), made(2.0), made(1.0, delay_weight=3)] == [2, 0, 2, 2]


OPERATOR = """
import numpy as np
SCALE = 1
TABLE = np.zeros(5000)
class Rule:
    def rate(self, rate): return rate * 3
def helper(rate, offset=0): return Rule().rate(rate) * SCALE + offset + TABLE[2500]
def make(extra):
    def mutate(problem, genomes, rate, rng):
        return genomes ^ (rng.random(genomes.shape) < helper(rate) + extra)
    return mutate
mutate = make(0.0)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" < ", " > "),
        ("SCALE = 1", "SCALE = 2"),
        ("rate * 3", "rate * 4"),
        ("offset=0", "offset=1"),
        ("make(0.0)", "make(0.1)"),
        ("np.zeros(5000)", "np.eye(1, 5000, 2500)[0]"),
    ],
)
def test_a_changed_operator_gets_no_old_row(tmp_path, old, new):
    sources = OPERATOR, "# A comment changes nothing.\n" + OPERATOR, OPERATOR.replace(old, new)
    assert [runs_made(9, ONES.replace(mutate=cell(text)["mutate"]), tmp_path / "s") for text in sources] == [2, 0, 2]


def test_a_run_that_raises_costs_no_other(tmp_path):
    def fragile(bits, genomes, rng):
        return zeros(bits, genomes) if bits < 20 else 1 / 0

    with pytest.raises(study.SweepError, match=r"(?s)problem 'large', recipe 'weak', seed \d+.*ZeroDivision") as caught:
        gw.sweep(PROBLEMS, {"weak": with_cost(fragile), "sound": ONES}, 3, store=tmp_path / "s")
    assert (len(caught.value.runs), len(caught.value.failures), len(study.read_store(tmp_path / "s"))) == (9, 3, 9)


def test_a_foreign_or_newer_store_is_refused_and_kept(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes " * 50)
    runs_made(5, ONES, tmp_path / "newer")
    for name, statement in ("other", "CREATE TABLE people (name)"), ("newer", "UPDATE meta SET value = '3'"):
        with closing(sqlite3.connect(tmp_path / name)) as database, database:
            database.execute(statement)
    for name, message in ("notes.txt", "not a store"), ("other", "not a store"), ("newer", "has format 3"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=message):
            runs_made(5, ONES, tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_names_stay_text_in_a_store(tmp_path):
    name = "'); DROP TABLE runs; -- 서울"
    gw.sweep({name: 5}, {"007": ONES}, 1, store=tmp_path / "s")
    assert study.read_store(tmp_path / "s").loc[0, ["problem", "recipe"]].tolist() == [name, "007"]


def test_an_outcome_is_strict_json(tmp_path):
    rival = lambda problem, rng: {"cost": np.inf, "spread": np.array([np.nan, -np.inf])}  # noqa: E731
    gw.sweep({"p": 0}, {"r": rival}, 1, store=tmp_path / "s")
    with closing(sqlite3.connect(tmp_path / "s")) as database:
        (outcome,) = database.execute("SELECT outcome FROM runs").fetchone()
    json.loads(outcome, parse_constant=pytest.fail)
    row = study.read_store(tmp_path / "s").iloc[0]
    np.testing.assert_equal([row.cost, row.evaluations, *row.spread], [np.inf, np.nan, np.nan, -np.inf])


def test_a_released_store_takes_new_runs_and_keeps_its_own(tmp_path):
    store = shutil.copy(Path(TESTS, "released", "runs.sqlite"), tmp_path)
    before = study.read_store(store)
    assert [runs_made(5, ONES, store) for _ in range(2)] == [2, 0]
    after = study.read_store(store)
    assert after[after.fingerprint.isin(before.fingerprint)].cost.tolist() == before.cost.tolist()
    assert len(after) == len(before) + 2


def test_a_run_that_imports_is_timed_again(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    clock = lambda: 1.0 * ("slow_to_import" in sys.modules)  # noqa: E731
    monkeypatch.setattr("gaworkbench.study.sweeps.perf_counter", clock)

    def rival(problem, rng):
        import slow_to_import  # noqa: F401

        return {"cost": 0}

    with ThreadPoolExecutor(1) as threads:
        assert gw.sweep({"p": 0}, {"r": rival}, 2, executor=threads).seconds.tolist() == [0, 0]


def test_grids_add_columns_and_variants_of_a_problem_meet_the_same_seeds():
    town = routes.RouteProblem(nx.Graph([(0, 1, {"weight": 1}), (1, 2, {"weight": 1})]), 0, 2, delayed=[(0, 1)])
    problems = study.problem_grid(replace, {"a": town, "b": town}, delay_weight=[1, 3])
    runs = gw.sweep(problems, {"exact": lambda problem, rng: routes.dijkstra(problem)}, 2)
    assert runs.groupby("delay_weight").cost.mean().to_dict() == {1: 2, 3: 4}
    assert runs.groupby("base_problem").seed.nunique().tolist() == [2, 2]
    assert study.versus(runs, "cost", 3, over=1, by="delay_weight").value == pytest.approx(2)
    readings = study.recipe_grid({"small": ONES.replace(population=4), "large": ONES}, max_generations=[1])
    assert gw.sweep({"p": 5}, readings, 1).reading.tolist() == ["small", "large"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([5], {"r": ONES}), "problems is a dict"),
        (({"p": 5}, ONES), "recipes is a dict"),
        (({"p": 5}, {"r": 3}), "neither a gw.GA nor a function"),
        (({"p": 5}, {"r": ONES}, 0), "repeats"),
        (({"p": 5}, {"r": ONES}, 1, 0, 2), "executor is a"),
    ],
)
def test_a_sweep_names_a_wrong_argument(arguments, words):
    with pytest.raises(ValueError, match=words):
        gw.sweep(*arguments)
