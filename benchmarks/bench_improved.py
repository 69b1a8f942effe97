"""The memetic route search on large maps, with the settings that a user gets by default."""

import os
import subprocess
import sys
from statistics import mean

from benchmarks.report import report

MAPS = {"maze": 255, "rooms": 768, "blocks": 1024, "nodes": 100_000}

SOLVE = """
import sys, time, numpy, gaworkbench as gw
from gaworkbench import grids, routes

def task(kind, size):
    if "nodes" not in kind:
        return grids.GridProblem(grids.generate(size, kind, seed=int(sys.argv[3]))), grids.IMPROVED, grids.astar
    graph = routes.generate(size, seed=int(sys.argv[3]))
    if kind != "nodes":
        for node in graph:
            del graph.nodes[node]["pos"]
    return routes.RouteProblem(graph, 0, size - 1), routes.IMPROVED, routes.dijkstra

kind, size = sys.argv[1], int(sys.argv[2])
gw.evolve(*task(kind, 31)[:2], seed=0)  # Compiles.
problem, recipe, exact = task(kind, size)
began = time.process_time()
results = [gw.evolve(problem, recipe, seed=seed) for seed in range(5)]  # One run's gap is largely luck.
cpu_seconds = (time.process_time() - began) / len(results)
seconds, cost = numpy.mean([(result.seconds, result.cost) for result in results], axis=0)
print(cpu_seconds, seconds, cost / exact(problem).cost - 1)
"""


def bench_threads() -> None:
    cores = os.cpu_count() or 1
    for kind, size in MAPS.items():
        (_, alone, gap), (_, together, same_gap) = _solve(kind, size, 1), _solve(kind, size, cores)
        measured = f"{together:.2f} s on {cores} threads, {alone / together:.2f} times one's speed; gap {gap:z.2%}"
        report(f"{kind} {size:,}", measured, "the same result", gap == same_gap)


def bench_among_rooms() -> None:
    """Maps differ more than runs do, so this takes several that played no part in tuning."""
    seconds, _, gaps = zip(*(_solve("rooms", 768, 1, seed=seed) for seed in (21, 22, 23)), strict=True)
    report(
        "Three maps of rooms, 768 x 768", f"{mean(seconds):.1f} s, gap {mean(gaps):.2%}", "0.5%", mean(gaps) <= 0.005
    )


def bench_without_coordinates() -> None:
    seconds, _, gap = _solve("bare nodes", 100_000, 1)
    report("100,000 nodes without coordinates", f"{seconds:.1f} s, gap {gap:.2%}", "1.5%", gap <= 0.015)


def _solve(kind: str, size: int, threads: int, seed: int = 0) -> list[float]:
    """A run's mean CPU seconds, seconds on the clock and gap."""
    command, settings = [sys.executable, "-c", SOLVE, kind, str(size), str(seed)], {"NUMBA_NUM_THREADS": str(threads)}
    printed = subprocess.check_output(command, env=os.environ | settings, text=True)
    return list(map(float, printed.split()))
