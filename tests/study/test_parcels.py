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
from toy import ONES

import gaworkbench as gw
from gaworkbench import routes, study
from gaworkbench.study.workers import Packer, fingerprint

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


def digest(value):
    with Packer() as packer:
        return fingerprint(packer, value)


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
from gaworkbench.study.workers import fingerprint
from gaworkbench.study.workers import Packer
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
with Packer() as packer:
    print([fingerprint(packer, each) for each in work])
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
        assert digest(make(1)) == digest(make(1)) != digest(make(2))


def test_a_kernel_is_compiled_again_when_its_constant_changes(costs):
    exec("@numba.njit\ndef fast(): return TOLL", vars(costs))
    for costs.TOLL in (1, 2):
        assert set(gw.sweep({"p": 0}, {"r": rival(costs.fast)}, 4).cost) == {costs.TOLL}


def test_a_sweep_leaves_the_users_classes_alone_and_returns_their_instances(costs):
    with ThreadPoolExecutor(1) as threads:
        for executor in (None, threads):
            kept = lambda result: {"kept": (costs.Booth(2), costs.Kind.ROAD)}  # noqa: E731
            runs = gw.sweep({"p": 5}, {"r": ONES}, 1, executor=executor, measure=kept)
            assert runs.kept[0] == (costs.Booth(2), costs.Kind.ROAD)
    costs.TOLL = 7
    assert costs.Booth().wrapped() == 17


def test_a_module_with_a_lock_runs_and_is_never_reused(costs, tmp_path):
    with (tmp_path / "costs.py").open("a") as file:
        file.write("import threading\nLOCK = threading.Lock()\ndef guarded():\n    with LOCK: return toll()")
    importlib.reload(costs).TOLL = 3
    for count in (1, 2):
        with pytest.warns(UserWarning, match="costs.LOCK cannot be sent"):
            assert gw.sweep({"p": 0}, {"r": rival(costs.guarded)}, 1, store=tmp_path / "runs").cost[0] == 13
        assert len(study.read_store(tmp_path / "runs")) == count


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
