"""The slime: the simulator's speed, and how well IMPROVED does on mazes it has never seen."""

import runpy
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

import gaworkbench as gw
from benchmarks.report import in_turn, public_data, report
from gaworkbench import slime

RUNS = 10


def bench_simulator() -> None:
    """The same walks, step for step, by the literal Python version and through the public `walks`."""
    post = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "slime" / "literal.py"))
    mazes = slime.generate_many(100, seed=0)
    blank = slime.Slime.from_rule(lambda situation: None)

    def literal() -> int:
        random = post["draws_of"](0)
        return sum(len(post["literal_walk"]({}, maze, random)[0]) - 1 for maze in mazes)

    steps = int(blank.walks(mazes, seed=0).steps.sum())
    if literal() != steps:
        raise AssertionError("The two simulators walked differently.")
    seconds = in_turn({"literal": literal, "compiled": lambda: blank.walks(mazes, seed=0)}, rounds=3)
    ratio = seconds["literal"] / seconds["compiled"]
    each = " against ".join(f"{1e9 * seconds[name] / steps:,.0f} ns" for name in ("compiled", "literal"))
    report("Compiled against literal Python, a step", f"{ratio:.0f} times faster: {each}", "50 times", ratio >= 50)


def bench_improved() -> None:
    training = slime.generate_many(500, seed=1)
    unseen = slime.generate_many(500, seed=2, unlike=training)
    results = [gw.evolve(slime.MazeProblem(training), slime.IMPROVED, seed=seed) for seed in range(RUNS)]
    walks = max(int(result.history[["walks", "judged_walks"]].sum().sum()) for result in results)
    seconds = median(result.seconds for result in results)
    report("Walks in a training run", f"{walks:,}, in {seconds:.1f} s", "at most 1,000,000", walks <= 10**6)

    tests = [result.best.walks(unseen, max_steps=900, seed=result.seed) for result in results]
    solved, steps = [test.solved.mean() for test in tests], [test.steps.mean() for test in tests]
    report(f"500 unseen mazes solved, median of {RUNS} runs", _spread(solved, ".1%"), "99%", median(solved) >= 0.99)
    rivals = {name: rival.walks(unseen, repeats=RUNS, seed=0) for name, rival in slime.baselines().items()}
    driest = rivals["driest neighbour"].steps.mean()
    saving = 1 - median(steps) / driest
    measured = f"{_spread(steps, '.1f')}, {saving:.0%} fewer"
    report("Mean steps, against the driest neighbour", measured, "no more; aim for 10% fewer", saving >= 0)
    for name, rival in rivals.items():
        report(f"The {name} on those mazes", f"{rival.solved.mean():.1%} solved, {rival.steps.mean():.1f} steps")
    report("The shortest walk on those mazes", f"{np.mean([slime.shortest_walk(m).steps for m in unseen]):.1f} steps")

    contest = [slime.read(file) for file in sorted((public_data() / "micromouse" / "classic").glob("*.txt"))]

    def contest_share(agent: slime.Slime) -> float:
        return float(agent.walks(contest, repeats=20, max_steps=5000, seed=0).solved.mean())

    shares = [contest_share(result.best) for result in results]
    what = f"{len(contest)} contest mazes solved within 5,000 steps"
    report(what, _spread(shares, ".1%"), "90%", median(shares) >= 0.9)
    for name, agent in slime.baselines().items():
        report(f"The {name} on the contest mazes", f"{contest_share(agent):.1%}")


def bench_growth() -> None:
    """Ten times the cells, each time."""
    for size in (101, 321, 1015):
        began = perf_counter()
        maze = slime.generate(size, "looped", seed=0)
        made = perf_counter()
        slime.shortest_walk(maze)
        times = (
            f"{1e3 * (made - began):.1f} ms to generate, {1e3 * (perf_counter() - made):.1f} ms for the shortest walk"
        )
        report(f"A maze of {size} x {size}", times)


def _spread(values: list[float], spec: str) -> str:
    return f"{median(values):{spec}} (runs from {min(values):{spec}} to {max(values):{spec}})"
