"""A sweep runs the program that is in memory, and a store reuses a run only for that same program."""

import functools
import importlib
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import routes, study
from gaworkbench._fingerprints import fingerprint

MODULE = """
import dataclasses, enum, functools, importlib, typing, numba
from types import SimpleNamespace
import tolls

TOLL = 1
T = typing.TypeVar("T")
def toll(*_): return TOLL + tolls.BRIDGE
def logged(function: T) -> T:
    @functools.wraps(function)
    def wrapper(*arguments): return function(*arguments)
    return wrapper

class Kind(enum.Enum):
    ROAD = 1

@dataclasses.dataclass(frozen=True)
class Booth:
    fee: int = 0
    @logged
    def wrapped(self): return self.fee + toll()
    @functools.lru_cache
    def remembered(self): return self.fee + toll()
    @functools.cached_property
    def repr_fee(self): return toll()

@functools.cache
def stairs(n): return toll() if n == 0 else stairs(n - 1)
def late():
    import tolls as again, costs
    return again.BRIDGE + costs.TOLL
def by_string(): return importlib.import_module("costs").toll()
def through(module): return getattr(module, "to" + "ll")()
def setter():
    import costs
    before, costs.TOLL = costs.TOLL, 0
    bridge, costs.TOLL = toll(), before
    return before + bridge
def dispatched(): return globals()["to" + "ll"]()
def in_a_set(): return sum({toll(), 0}) * len({"a", "b", "c", "d"}) // 4
"""
USES = {
    "function": lambda costs: costs.toll,
    "module": lambda costs: lambda: costs.through(costs),
    "wraps": lambda costs: costs.Booth().wrapped,
    "lru_cache": lambda costs: costs.Booth().remembered,
    "cached_property": lambda costs: lambda: costs.Booth().repr_fee,
    "cache": lambda costs: lambda: costs.stairs(3),
    "import": lambda costs: costs.late,
    "import_module": lambda costs: costs.by_string,
    "setter": lambda costs: costs.setter,
    "globals": lambda costs: costs.dispatched,
    "set": lambda costs: costs.in_a_set,
}


@pytest.fixture
def costs(tmp_path, monkeypatch):
    (tmp_path / "costs.py").write_text(MODULE)
    (tmp_path / "tolls.py").write_text("BRIDGE = 10")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("costs")
    del sys.modules["costs"], sys.modules["tolls"]


def rival(function):
    return lambda problem, rng: SimpleNamespace(cost=function())


@pytest.mark.filterwarnings("ignore:Workers cannot repeat")
def test_a_sweep_runs_what_is_in_memory_and_not_what_is_on_disk(costs, tmp_path):
    def found():
        rivals = {name: rival(use(costs)) for name, use in USES.items()}
        runs = gw.sweep({"p": 0}, rivals, 2, store=tmp_path / "runs")
        return dict(zip(runs.recipe, runs.cost, strict=True))

    assert found() == dict.fromkeys(USES, 11)
    costs.TOLL = 100
    assert found() == dict.fromkeys(USES, 110)
    costs.tolls.BRIDGE = 20
    (tmp_path / "costs.py").write_text(MODULE.replace("TOLL = 1", "TOLL = 5000"))
    assert found() == found() == dict.fromkeys(USES, 120)
    assert len(study.read_store(tmp_path / "runs")) == 3 * 2 * len(USES)
    importlib.reload(costs)
    assert found() == dict.fromkeys(USES, 5020)


def test_the_same_program_has_the_same_fingerprint_in_another_process(costs, tmp_path):
    script = """
import sys, costs, gaworkbench as gw
from gaworkbench import grids, routes, slime, soccer
from gaworkbench._fingerprints import fingerprint
work = [
    (routes.RouteProblem(routes.load("town58"), 0, 57), routes.IMPROVED),
    (grids.GridProblem(grids.load("marsh40")), grids.PAPER),
    (soccer.PathProblem(soccer.load("midfield")), soccer.PATH_PAPER),
    (slime.MazeProblem(slime.load("marsh")), slime.PAPER),
]
work += [costs, costs.Booth(3).wrapped, costs.Kind.ROAD, {"a", "b", "c"}, costs.numba.njit(lambda x: x + 1)]
if sys.argv[1] == "2":
    import pickle, numpy.ma, numpy.fft
    pickle.dumps(costs.Booth())
    for problem, recipe in work[:4]:
        gw.evolve(problem, recipe.replace(max_generations=1))
print([fingerprint(each) for each in work])
"""

    def digests(number):
        environment = os.environ | {"PYTHONHASHSEED": number}
        return subprocess.check_output([sys.executable, "-c", script, number], cwd=tmp_path, env=environment, text=True)

    assert digests("1").split() == digests("2").split()


def test_what_an_object_holds_is_in_its_fingerprint(costs):
    def graph(toll):
        roads = nx.path_graph(3)
        roads.toll = toll
        return roads

    makers = [
        lambda n: costs.Booth(n).wrapped,
        lambda n: costs.Booth(n).remembered,
        lambda n: functools.update_wrapper(functools.partial(costs.toll, n), costs.toll),
        lambda n: type("Rule", (), {"repr_weight": n})(),
        lambda n: costs.numba.njit(lambda x: x + n),
        graph,
        lambda n: routes.RouteProblem(nx.Graph([(0, 1, {"weight": 1, "toll": n})]), 0, 1),
    ]
    for make in makers:
        assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


@pytest.mark.filterwarnings("ignore:Workers cannot repeat")
def test_a_kernel_keeps_its_constant_until_it_is_defined_again_as_in_a_plain_call(costs):
    for costs.TOLL, is_defined, expected in (1, True, 1), (2, False, 1), (2, True, 2):
        if is_defined:
            exec("@numba.njit\ndef fast(): return TOLL", vars(costs))
        assert set(gw.sweep({"p": 0}, {"r": rival(costs.fast)}, 4).cost) == {costs.fast()} == {expected}


def test_a_sweep_leaves_the_users_classes_alone_and_returns_their_instances(costs):
    with ThreadPoolExecutor(1) as threads:
        for executor in (None, threads):
            kept = lambda result: {"kept": (costs.Booth(2), costs.Kind.ROAD)}  # noqa: E731
            runs = gw.sweep({"p": 5}, {"r": ONES}, 1, executor=executor, measure=kept)
            assert runs.kept[0] == (costs.Booth(2), costs.Kind.ROAD)
    costs.TOLL = 7
    assert costs.Booth().wrapped() == 17


def test_a_lock_travels_and_an_open_connection_is_used_here(costs, tmp_path):
    exec("import threading\nLOCK = threading.Lock()\ndef guarded():\n    with LOCK: return toll()", vars(costs))
    costs.TOLL = 3
    assert gw.sweep({"p": 0}, {"r": rival(costs.guarded)}, 1).cost[0] == 13
    with closing(sqlite3.connect(":memory:")) as database:
        asking = rival(lambda: database.execute("PRAGMA user_version").fetchone()[0])
        for number in (1, 2):
            database.execute(f"PRAGMA user_version = {number}")
            with pytest.warns(UserWarning, match="made here|cannot reuse"):
                assert gw.sweep({"p": 0}, {"r": asking}, 1, store=tmp_path / "runs").cost[0] == number


def test_moving_code_discards_nothing_and_changing_it_does():
    source = """
import dataclasses
@dataclasses.dataclass
class Rule:
    fee: int = 0
    def rate(self) -> int: return 7
def cost(problem: int):
    class Local: pass
    return Rule().rate()
"""

    def digest(text):
        names = {"__name__": "__main__"}
        exec(text, names)
        return fingerprint(names["cost"])

    moved = source.replace("def cost", "\n\ndef cost").replace("    class", "    # A note.\n    class")
    assert digest(source) == digest("\n" * 3 + source) == digest("\n" * 300 + moved)
    assert digest(source) != digest(source.replace("7", "8"))


def test_a_changed_file_or_variable_gets_no_old_row_however_late_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("gaworkbench.study.sweeps.PROBE_SECONDS", 0)  # So no probe can be what notices.
    file = str(tmp_path / "price.txt")
    rivals = {"file": rival(lambda: np.loadtxt(file)), "variable": rival(lambda: float(os.environ["PRICE"]))}
    for price in (1, 100, 100):
        Path(file).write_text(str(price))
        monkeypatch.setenv("PRICE", str(price))
        with ThreadPoolExecutor(1) as threads:
            assert set(gw.sweep({"p": 0}, rivals, 2, 0, threads, tmp_path / "runs").cost) == {price}
    assert len(study.read_store(tmp_path / "runs")) == 8


def test_a_setting_changed_in_memory_reaches_the_rows(tmp_path, monkeypatch):
    recipes = {
        "GA": with_cost(lambda bits, genomes, rng: zeros(bits, genomes) + routes.PAPER.population),
        "rival": rival(lambda: routes.PAPER.population),
    }
    assert set(gw.sweep({"p": 3}, recipes, 3, store=tmp_path / "runs").cost) == {routes.PAPER.population}
    monkeypatch.setattr(routes, "PAPER", routes.PAPER.replace(population=4))
    with pytest.warns(UserWarning, match="made here"):
        assert set(gw.sweep({"p": 3}, recipes, 3, store=tmp_path / "runs").cost) == {4}
    assert set(gw.sweep({"p": 3}, recipes, 3, store=tmp_path / "runs").cost) == {4}
    assert len(study.read_store(tmp_path / "runs")) == 12


@pytest.mark.parametrize("folder", ["site-packages", "game-packages"])
def test_an_upgraded_library_or_an_edited_module_gets_no_old_row(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("gaworkbench.study.sweeps.PROBE_SECONDS", 0)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    site = tmp_path / folder
    (site / "mygame.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(site)
    for price in (1, 100):
        version = price if folder == "site-packages" else 1
        (site / "mygame.dist-info" / "METADATA").write_text(f"Name: mygame\nVersion: {version}\n")
        (site / "mygame.py").write_text(f"def price(): return {price}")
        importlib.invalidate_caches()
        mygame = importlib.reload(importlib.import_module("mygame"))
        assert set(gw.sweep({"p": 0}, {"r": rival(mygame.price)}, 2, store=tmp_path / "runs").cost) == {price}
    del sys.modules["mygame"]
    if folder == "site-packages":
        assert {each["mygame"] for each in study.read_store(tmp_path / "runs").versions} == {"1", "100"}


def test_one_killed_worker_costs_no_run(tmp_path):
    def fragile(problem, rng):
        if (fuse := tmp_path / "fuse").exists():
            fuse.unlink()
            os._exit(9)
        return SimpleNamespace(cost=problem)

    (tmp_path / "fuse").touch()
    assert len(gw.sweep({"p": 5}, {"fragile": fragile, "sound": ONES}, 30)) == 60
    with pytest.raises(study.SweepError) as caught:
        gw.sweep({"p": 5}, {"fatal": lambda problem, rng: os._exit(9), "sound": ONES}, 30)
    assert Counter(caught.value.runs.recipe) == {"sound": 30}


@pytest.mark.parametrize(
    "value",
    [(1, [2, (3,)]), {1: "a", (2, 3): None}, {"\0kind": 1}, {4, 5}, np.eye(2, dtype=np.uint8), np.empty((0, 3)), 2**80],
    ids=repr,
)
def test_a_measure_comes_back_from_a_store_as_it_went_in(value, tmp_path):
    with ThreadPoolExecutor(1) as threads:
        gw.sweep({"p": 5}, {"r": ONES}, 1, 0, threads, tmp_path / "runs", measure=lambda result: {"kept": [value]})
    assert repr(study.read_store(tmp_path / "runs").kept[0]) == repr([value])


def test_a_store_says_what_is_wrong_with_it(tmp_path, monkeypatch):
    def sweep(bits, store="~/runs", **options):
        with ThreadPoolExecutor(1) as threads:
            return gw.sweep({"p": bits}, {"r": ONES}, 1, 0, threads, store, **options)

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("gaworkbench.study.store.LOCK_SECONDS", 0.01)
    sweep(5)
    with pytest.raises(ValueError, match="returned a Counter"):
        sweep(5, measure=lambda result: {"kept": Counter()})
    with closing(sqlite3.connect(tmp_path / "runs")) as other, pytest.raises(ValueError, match="runs is locked"):
        other.execute("BEGIN EXCLUSIVE")
        sweep(6)
    connect = sqlite3.connect
    for pragma, words in ("query_only = 1", "runs is read-only"), ("max_page_count = 1", "runs cannot grow"):
        hampered = lambda *given, pragma=pragma, **more: connect(*given, **more).execute(f"PRAGMA {pragma}").connection  # noqa: E731
        monkeypatch.setattr(sqlite3, "connect", hampered)
        with pytest.raises(ValueError, match=words):
            sweep(6, measure=lambda result: {"kept": "x" * 10**5})
    assert len(study.read_store(Path("~/runs"))) == 1


def test_a_change_that_touches_only_the_last_problem_gets_no_old_row(tmp_path, monkeypatch):
    monkeypatch.setattr("gaworkbench.study.sweeps.PROBE_SECONDS", 0)
    recipe = with_cost(lambda bits, genomes, rng: zeros(bits, genomes) + int(os.environ.get(f"TOLL_{bits}", 0)))
    for toll in 0, 100:
        monkeypatch.setenv("TOLL_5", str(toll))
        with ThreadPoolExecutor(1) as threads:
            runs = gw.sweep({bits: bits for bits in range(2, 6)}, {"GA": recipe}, 2, 0, threads, tmp_path / "runs")
        assert runs.cost.tolist() == [0] * 6 + [toll] * 2


def test_another_programs_input_counts_and_its_output_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr("gaworkbench.study.sweeps.PROBE_SECONDS", 0)
    level, score = tmp_path / "level.txt", tmp_path / "score.txt"

    def simulate():
        subprocess.run([sys.executable, "-c", "import shutil, sys; shutil.copy(*sys.argv[1:])", level, score])
        return float(score.read_text())

    for price in 1, 1, 100:
        level.write_text(str(price))
        score.write_text("0")
        with ThreadPoolExecutor(1) as threads:
            assert set(gw.sweep({"p": 0}, {"game": rival(simulate)}, 2, 0, threads, tmp_path / "runs").cost) == {price}
    assert len(study.read_store(tmp_path / "runs")) == 4
