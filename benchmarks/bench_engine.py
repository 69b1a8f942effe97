"""The engine on a user's own problem, the import, and sweeps."""

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter

import numpy as np
from scipy import optimize

import gaworkbench as gw
from benchmarks.report import in_turn, report
from gaworkbench import routes


def bench_own_cost_peers() -> None:
    from benchmarks.peers_engine import ITEMS, PEERS, Knapsack, with_gaworkbench

    values, weights = np.random.default_rng(0).integers(1, 100, (2, ITEMS)).astype(np.float64)
    sack = Knapsack(values, weights, weights.sum() // 2)
    fits = optimize.LinearConstraint(weights, ub=sack.capacity)
    optimum = optimize.milp(-values, integrality=1, bounds=(0, 1), constraints=fits, options={"mip_rel_gap": 0}).fun
    solvers = {"gaworkbench": with_gaworkbench, **PEERS}
    seconds = in_turn({name: partial(solve, sack, 0) for name, solve in solvers.items()})
    for name, solve in solvers.items():
        gap = np.mean([1 - solve(sack, seed) / optimum for seed in range(10)])
        report(f"{name}, knapsack of 100, 200 generations", f"{1000 * seconds[name]:.1f} ms; mean gap {gap:.2%}")
    ratio = min(seconds[name] for name in PEERS) / seconds["gaworkbench"]
    report("Against the fastest peer", f"{ratio:.1f} times faster", "5 times", ratio >= 5)


def bench_import() -> None:
    lines = "import gaworkbench", "from gaworkbench import grids, routes, slime, soccer"
    seconds = in_turn({line: partial(subprocess.run, [sys.executable, "-c", line], check=True) for line in lines})
    report(f"`{lines[0]}`, in a new process", f"{seconds[lines[0]]:.2f} s", "1.5 s", seconds[lines[0]] <= 1.5)
    report("The four worlds", f"{seconds[lines[1]]:.2f} s")


def bench_sweep() -> None:
    """The default executor pays for starting its workers; the single worker is warm."""
    problems, recipes = {"town": routes.RouteProblem(routes.load("town58"), 0, 57)}, {"paper": routes.PAPER}
    sweep = partial(gw.sweep, problems, recipes, progress=False)
    with ProcessPoolExecutor(1, get_context("spawn")) as single:
        sweep(5, executor=single)
        repeats = int(30 / sweep(200, executor=single)["seconds"].mean())
        began = perf_counter()
        sweep(repeats, executor=single)
        alone = perf_counter() - began
    began = perf_counter()
    sweep(repeats)
    ratio = alone / (perf_counter() - began)
    report(
        f"{repeats:,} runs, {alone:.0f} s on one core", f"{ratio:.2f} times faster on all", "1.7 times", ratio >= 1.7
    )
