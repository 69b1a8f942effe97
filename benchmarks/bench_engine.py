"""The engine on a user's own problem, the import, and sweeps."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from statistics import median
from time import perf_counter, process_time

import numpy as np
from scipy import optimize

import gaworkbench as gw
from benchmarks.report import in_turn, report
from gaworkbench import operators, routes, study


def bench_own_cost_peers() -> None:
    from benchmarks.peers_engine import IN_NUMPY, ITEMS, PEERS, RECIPE, Knapsack

    values, weights = np.random.default_rng(0).integers(1, 100, (2, ITEMS)).astype(np.float64)
    sack = Knapsack(values, weights, weights.sum() // 2)
    fits = optimize.LinearConstraint(weights, ub=sack.capacity)
    optimum = optimize.milp(-values, integrality=1, bounds=(0, 1), constraints=fits, options={"mip_rel_gap": 0}).fun
    ours = {
        "gaworkbench, the peers' NumPy operators": lambda sack, seed: gw.evolve(sack, IN_NUMPY, seed=seed).cost,
        "gaworkbench, its own operators": lambda sack, seed: gw.evolve(sack, RECIPE, seed=seed).cost,
    }
    seconds, costs = race({name: partial(solve, sack) for name, solve in (ours | PEERS).items()}, 10)
    for name in seconds:
        gap = 1 - np.mean(costs[name]) / optimum
        report(f"{name}, knapsack of 100, 200 generations", f"{1000 * seconds[name]:.1f} ms; mean gap {gap:.2%}")
    for name in ours:
        ratio = min(seconds[peer] for peer in PEERS) / seconds[name]
        report(f"{name}, against the fastest peer", f"{ratio:.1f} times faster", "10 times", ratio >= 10)


def bench_archive_peers() -> None:
    from benchmarks import peers_archives as peers

    for name, quality, target, rivals in (
        ("nsga2", "hypervolume", 10, {"gaworkbench": peers.our_nsga2, "pymoo": peers.pymoo_nsga2}),
        ("map_elites", "total score", 2, {"gaworkbench": peers.our_map_elites, "pyribs": peers.pyribs_map_elites}),
    ):
        seconds, scores = race(rivals, 10)
        for rival in rivals:
            each, score = 1000 * seconds[rival] / peers.GENERATIONS, study.mean_interval(scores[rival])
            report(f"{name} in {rival}", f"{each:.3f} ms a generation; {quality} {score:.4g}")
        ours, theirs = seconds.values()
        report(
            f"{name}, against the peer", f"{theirs / ours:.1f} times faster", f"{target} times", theirs >= target * ours
        )


def race(rivals: Mapping[str, Callable[[int], float]], seeds: int) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Median CPU seconds and all results, with the rivals taking turns at each seed. Seed 0 also warms up."""
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in rivals}
    for seed in (0, *range(seeds)):
        for name, solve in rivals.items():
            began = process_time()
            runs[name].append((solve(seed), process_time() - began))
    seconds = {name: median(time for _, time in each[1:]) for name, each in runs.items()}
    return seconds, {name: [result for result, _ in each[1:]] for name, each in runs.items()}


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


def bench_workers_and_store() -> None:
    def simulate(problem: None, genome: np.ndarray) -> float:
        began = process_time()
        while process_time() < began + 0.05:
            pass
        return float(genome.sum())

    slow = gw.GA(
        encoding=operators.reals(8, operators.one_by_one(simulate)),
        select=operators.tournament(2),
        crossover=operators.uniform,
        mutate=operators.gaussian(0.1),
        survive=operators.elitism(1),
        population=20,
        max_generations=4,
    )
    town = routes.RouteProblem(routes.load("town58"), 0, 57)
    lee = routes.PAPER.replace(max_generations=2000, stall_generations=None)
    with tempfile.TemporaryDirectory() as folder:
        files = (f"{folder}/{number}.sqlite" for number in count())
        run = partial(gw.evolve, None, slow, seed=0)
        one, two, stored = in_turn(
            {"one": run, "two": partial(run, workers=2), "stored": lambda: run(store=next(files))}, 1
        ).values()
        report("A cost of 50 ms, on two workers", f"{one / two:.2f} times faster", "1.8 times", one >= 1.8 * two)
        report("The same with a store", f"{stored / one - 1:+.1%}", "5%", stored < 1.05 * one)
        run = partial(gw.evolve, town, lee, seed=0)
        plain, stored = in_turn({"plain": run, "stored": lambda: run(store=next(files))}, 15).values()
        report("Lee's GA with a store, 2,000 generations", f"{stored / plain - 1:+.1%}", "20%", stored <= 1.2 * plain)
