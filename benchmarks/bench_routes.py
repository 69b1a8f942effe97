"""Routes: quality on our own and on public networks, speed against other GA libraries, and growth."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import gaworkbench as gw
from benchmarks import peers_routes as peers
from benchmarks.bench_engine import race
from benchmarks.report import Skipped, in_turn, public_data, report
from gaworkbench import routes, study

NETWORKS = {  # The file, that of its coordinates, and the target for the mean gap.
    "Piedmont": ("osmnx/piedmont.graphml", None, 0.005),
    "Anaheim": ("tntp/Anaheim_net.tntp", "tntp/anaheim_nodes.geojson", 0.005),
    "Chicago-Sketch": ("tntp/ChicagoSketch_net.tntp", "tntp/ChicagoSketch_node.tntp", 0.005),
    "rome99": ("dimacs/rome99.gr", None, 0.02),
}


def bench_town58() -> None:
    problem = _town()
    optimum = routes.dijkstra(problem).cost
    for name, recipe in {"PAPER": routes.PAPER, "IMPROVED": routes.IMPROVED}.items():
        hits = sum(gw.evolve(problem, recipe, seed=seed).cost <= optimum for seed in range(100))
        first = sum(gw.evolve(problem, recipe.replace(max_generations=0), seed=s).cost <= optimum for s in range(100))
        report(f"{name} on town58, runs of 100 that find the optimum", f"{hits}; in generation 0, {first}")


def bench_public_networks() -> None:
    for name, (*_, target) in NETWORKS.items():
        problems = _pairs(_network(name), 30)
        results = [gw.evolve(problem, routes.IMPROVED, seed=seed) for seed, problem in enumerate(problems)]
        optima = np.array([routes.dijkstra(problem).cost for problem in problems])
        gaps = np.array([result.cost for result in results]) / optima - 1
        first = np.array([result.history["best"][0] for result in results]) / optima - 1
        exact = in_turn({"": lambda: list(map(routes.dijkstra, problems))}, 1)[""] / 30  # noqa: B023
        measured = (
            f"{gaps.mean():.2%} (worst {gaps.max():.1%}, generation 0 {first.mean():.1%}); "
            f"{np.median([result.seconds for result in results]) * 1e3:.0f} ms a run, Dijkstra {exact * 1e3:.2f} ms"
        )
        report(f"IMPROVED on 30 pairs of {name}, mean gap", measured, f"at most {target:.1%}", gaps.mean() <= target)


def bench_alternatives() -> None:
    _alternatives("town58", [_town(), *_pairs(routes.load("town58"), 29)])
    for name in NETWORKS:
        _alternatives(name, _pairs(_network(name), 20))


def bench_lee_against_peers() -> None:
    _need("deap", "pygad", "pymoo")
    problem = _town()
    lee, optimum = peers.Lee(problem), routes.dijkstra(problem).cost
    recipe = routes.PAPER.replace(max_generations=200, stall_generations=None)
    rivals: dict[str, Callable[[int], float]] = {
        "gaworkbench": lambda seed: gw.evolve(problem, recipe, seed=seed).cost,
        "gaworkbench, the peers' Python operators": partial(peers.lee_in_gaworkbench, lee),
        "DEAP": partial(peers.lee_in_deap, lee),
        "PyGAD": partial(peers.lee_in_pygad, lee),
        "pymoo": partial(peers.lee_in_pymoo, lee),
    }
    seconds, costs = race(rivals, 10)
    costs["gaworkbench"] = list(map(rivals["gaworkbench"], range(200)))
    for name in rivals:
        rate = study.success_rate(np.isclose(costs[name], optimum))
        report(f"{name}, 200 generations", f"{seconds[name] * 1e3:.1f} ms; optimum in {rate:.0%} of {len(costs[name])}")
    ours, engine, *others = seconds.values()
    report("The engine alone, against the fastest peer", f"{min(others) / engine:.1f} times")
    report("With compiled operators", f"{min(others) / ours:.1f} times", "15 times", min(others) >= 15 * ours)


def bench_growth() -> None:
    script = """
import re, sys, time, gaworkbench as gw
from gaworkbench import routes
gw.evolve(routes.RouteProblem(routes.generate(9, seed=0), 0, 8), routes.IMPROVED)
marks = [time.perf_counter()]
graph = routes.read(sys.argv[1], nodes=sys.argv[2]); marks.append(time.perf_counter())
problem = routes.RouteProblem(graph, 0, len(graph) - 1); marks.append(time.perf_counter())
result = gw.evolve(problem, routes.IMPROVED.replace(population=int(sys.argv[3])), seed=0)
peak = int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024  # ru_maxrss would be the parent's.
gap = result.cost / routes.dijkstra(problem).cost - 1
print(marks[1] - marks[0], marks[2] - marks[1], result.seconds, result.generations, gap, peak)
"""
    if sys.platform != "linux":
        raise Skipped("peak memory is read from /proc, which only Linux has")
    with tempfile.TemporaryDirectory() as folder:
        edges, places = Path(folder, "edges.csv"), Path(folder, "nodes.csv")
        for nodes, population in ((1000, 50), (1000, 500), (10_000, 50), (100_000, 50)):
            graph = routes.generate(nodes, seed=0)
            edges.write_text("u,v,length\n" + "".join(f"{u},{v},{w}\n" for u, v, w in graph.edges(data="weight")))
            places.write_text("id,x,y\n" + "".join(f"{node},{x},{y}\n" for node, (x, y) in graph.nodes(data="pos")))
            printed = _python(script, str(edges), str(places), str(population))
            read, build, solve, generations, gap, peak = map(float, printed.split())
            measured = (
                f"read {read:.2f} s, build {build:.2f} s, solve {solve:.2f} s ({solve / generations * 1e3:.1f} ms a "
                f"generation), gap {gap:.2%}, peak {peak:.0f} MiB"
            )
            target = ("1 GiB", peak <= 1024) if nodes == 100_000 else ()
            report(f"{nodes:,} nodes from CSV, population {population}", measured, *target)


def bench_first_route() -> None:
    for recipe in ("PAPER", "IMPROVED"):
        script = (
            "import gaworkbench as gw; from gaworkbench import routes; "
            f"gw.evolve(routes.RouteProblem(routes.load('town58'), 0, 57), routes.{recipe}, seed=0).best"
        )
        with tempfile.TemporaryDirectory() as cache:
            for state, limit in (("cold", 15), ("warm", 3)):
                began = perf_counter()
                _python(script, NUMBA_CACHE_DIR=cache)
                seconds = perf_counter() - began
                report(f"First route by {recipe}, {state} cache", f"{seconds:.1f} s", f"{limit} s", seconds <= limit)


def _alternatives(name: str, problems: list[routes.RouteProblem]) -> None:
    methods: dict[str, Callable[[routes.RouteProblem, int], list[routes.Route]]] = {
        "GA": lambda problem, seed: routes.alternatives(problem, 3, 0.5, seed=seed),
        "penalty method": lambda problem, _: routes.penalty_method(problem, 3, max_overlap=0.5),
        "filtered Yen": lambda problem, _: routes.yen(problem, 3, max_overlap=0.5, candidates=200),
    }
    totals, seconds = {}, {}
    for method, solve in methods.items():
        began = perf_counter()
        with warnings.catch_warnings(action="ignore"):  # Finding fewer than three is counted below.
            sets = [solve(problem, seed) for seed, problem in enumerate(problems)]
        seconds[method] = (perf_counter() - began) / len(problems)
        totals[method] = np.array([sum(r.cost for r in found) if len(found) == 3 else np.nan for found in sets])
    ours = totals.pop("GA")
    for method, theirs in totals.items():
        both = ~np.isnan(ours + theirs)
        complete = [int((~np.isnan(each)).sum()) for each in (ours, theirs)]
        ratio = ours[both].sum() / theirs[both].sum()
        measured = (
            f"all three on {complete[0]} against {complete[1]} of {len(problems)} pairs; mean total cost "
            f"{ratio - 1:+.2%} where both have them; {seconds['GA'] * 1e3:.0f} against {seconds[method] * 1e3:.0f} ms"
        )
        met = complete[0] >= complete[1] and ratio <= 1 + 1e-12
        target = ("as often, and no dearer", met) if method == "penalty method" else ()
        report(f"Three alternatives on {name}, GA against {method}", measured, *target)


def _town() -> routes.RouteProblem:
    return routes.RouteProblem(routes.load("town58"), 0, 57)


def _network(name: str) -> Any:
    edges, places, _ = NETWORKS[name]
    return routes.read(public_data() / edges, nodes=public_data() / places if places else None)


def _pairs(graph: Any, count: int, seed: int = 0) -> list[routes.RouteProblem]:
    """Random connected pairs. One with an optimum of 0 has no relative gap, and is passed over."""
    rng, nodes = np.random.default_rng(seed), list(graph)

    def draw() -> Iterator[routes.RouteProblem]:
        while True:
            try:
                problem = routes.RouteProblem(graph, *(nodes[place] for place in rng.integers(len(nodes), size=2)))
            except gw.NoRouteError:
                continue
            if routes.dijkstra(problem).cost > 0:
                yield problem

    return list(islice(draw(), count))


def _need(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise Skipped(f"{', '.join(missing)} is not installed")


def _python(script: str, *arguments: str, **environment: str) -> str:
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=os.environ | environment, check=True, capture_output=True, text=True).stdout
