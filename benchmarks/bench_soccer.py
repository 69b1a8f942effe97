"""The soccer world against its targets. Run as a module, it repeats the search that tuned the potential field."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import gaworkbench as gw
from benchmarks.report import in_turn, public_data, report
from gaworkbench import soccer, study

TUNING_SEEDS = range(10_000, 10_300)  # No figure is reported on these.


def is_exact(result: gw.Result, exact: Any) -> bool:
    return math.isclose(result.cost, exact.cost, rel_tol=1e-9)


def bench_exact_paths() -> None:
    budget = soccer.PATH_PAPER.population * 301
    for defenders in (4, 8):
        problems = [soccer.PathProblem(soccer.generate(defenders, seed=seed, moving=False)) for seed in range(100)]
        exact = [soccer.best_path(problem) for problem in problems]
        for name in ("PATH_IMPROVED", "PATH_PAPER"):
            runs = [gw.evolve(problem, getattr(soccer, name), seed=seed) for seed, problem in enumerate(problems)]
            hits, spent = sum(map(is_exact, runs, exact)), max(run.evaluations for run in runs)
            target = (f"95 within {budget:,}", hits >= 95 and spent <= budget) if name == "PATH_IMPROVED" else ()
            report(f"{name}, {defenders} defenders: exact", f"{hits} of 100, within {spent:,} evaluations", *target)


def dribbles(planner: Any, scenes: list[soccer.Scene]) -> list[soccer.Dribble]:
    return [soccer.dribble(scene, planner, seed=seed) for seed, scene in enumerate(scenes)]


def arrivals(runs: list[soccer.Dribble]) -> int:
    return sum(run.arrived for run in runs)


def mean_detour(runs: list[soccer.Dribble]) -> float:
    return float(np.mean([run.detour for run in runs if run.arrived] or [math.nan]))


def outcomes(runs: list[soccer.Dribble]) -> str:
    counts = ", ".join(f"{count} {name}" for name, count in sorted(Counter(run.outcome for run in runs).items()))
    return f"{counts}; mean detour {mean_detour(runs):.1%}" if arrivals(runs) else counts


def bench_dribbling() -> None:
    scenes = [soccer.generate(4, seed=seed) for seed in range(500)]
    straight, field = dribbles(soccer.straight_run, scenes), dribbles(soccer.potential_field(), scenes)
    improved = dribbles(soccer.PATH_IMPROVED, scenes)
    report("Straight run, 500 scenes", outcomes(straight), "250 collide", sum(run.collided for run in straight) >= 250)
    report("Potential field", outcomes(field))
    report("PATH_PAPER, 20 generations a plan", outcomes(dribbles(soccer.PATH_PAPER, scenes)))
    met = arrivals(improved) >= 475 and arrivals(improved) > arrivals(field) and mean_detour(improved) <= 0.15
    report("PATH_IMPROVED", outcomes(improved), "475 arrive, more than the field's; detour 15%", met)
    median, slow = np.percentile(1000 * np.concatenate([run.plan_seconds for run in improved]), [50, 99])
    report("One re-plan, 99th percentile", f"{slow:.1f} ms", "a 60 Hz frame, 16.7 ms", slow <= 1000 / 60)
    report("One re-plan, median", f"{median:.1f} ms, or {1000 / median:.0f} a second (the paper's game: 300 frames)")


def bench_swerving_defenders() -> None:
    scenes = [soccer.generate(4, seed=seed, swerve=45) for seed in range(200)]
    report("Potential field, 200 scenes with unforeseen turns", outcomes(dribbles(soccer.potential_field(), scenes)))
    report("PATH_IMPROVED, the same scenes", outcomes(dribbles(soccer.PATH_IMPROVED, scenes)))


def bench_real_play() -> None:
    path = public_data() / "soccer" / "last-row" / "LIV_2-1_CHE_every4th.csv"
    scenes = [soccer.read_tracking(path, extent=(100, 100), frame=frame) for frame in range(0, 100, 4)]
    planners = {"Straight run": soccer.straight_run, "Potential field": soccer.potential_field()}
    for name, planner in {**planners, "PATH_PAPER": soccer.PATH_PAPER, "PATH_IMPROVED": soccer.PATH_IMPROVED}.items():
        report(f"{name}, Last Row play from {len(scenes)} frames", outcomes(dribbles(planner, scenes)))


def bench_identical_teams() -> None:
    from scipy.stats import binomtest

    scores = np.array([soccer.play("greedy", "greedy", seed=seed, seconds=30).score for seed in range(200)])
    home, away = int((scores[:, 0] > scores[:, 1]).sum()), int((scores[:, 0] < scores[:, 1]).sum())
    p = binomtest(home, home + away).pvalue
    report("Greedy against itself, 200 matches", f"{home} home wins, {away} away (p = {p:.2f})", "even", p >= 0.05)


def bench_coached_team() -> None:
    def paper_skills(problem: soccer.SkillProblem, rng: np.random.Generator) -> tuple[str, ...]:
        """The GA answers with the best plan that it ever met, so stopping at the optimum only saves time."""
        recipe = soccer.SKILL_PAPER.replace(target_cost=soccer.best_skills(problem).cost)
        return gw.evolve(problem, recipe, seed=int(rng.random() * 2**32)).best.skills

    def leads(ours: str, theirs: soccer.Team | str) -> np.ndarray:
        sides = [(seed, (1, -1)[seed % 2]) for seed in range(1_000_000, 1_000_200)]  # At home, and away.
        return np.array([way * np.subtract(*play(*(ours, theirs)[::way], seed=seed).score) for seed, way in sides])

    play, paper = partial(soccer.play, seconds=30), replace(soccer.TEAMS["paper"], skills=paper_skills)
    assert play(paper, "coached", seed=0) == play("paper", "coached", seed=0)
    ahead = study.mean_interval(leads("coached", "greedy"))
    report("Coached against greedy, 200 matches", f"{ahead:+.2f} goals a match", "+0.5", ahead.low >= 0.5)
    coached, greedy = leads("coached", "random"), leads("greedy", "random")
    figures = f"{study.mean_interval(coached):+.2f}; greedy's is {study.mean_interval(greedy):+.2f}"
    report("Coached against random", figures, "no worse than greedy", study.mean_interval(coached - greedy).low >= 0)
    ahead = study.mean_interval(leads("coached", paper))
    report("Coached against the paper's team", f"{ahead:+.2f}", "ahead", ahead.low > 0)


def bench_skill_peers() -> None:
    from benchmarks.peers_soccer import PEERS, with_numpy_operators

    def ours(problem: soccer.SkillProblem, seed: int) -> float:
        return gw.evolve(problem, soccer.SKILL_PAPER, seed=seed).cost

    solvers = {"gaworkbench": ours, "gaworkbench with NumPy operators": with_numpy_operators, **PEERS}
    problems = [soccer.SkillProblem(soccer.generate_state(4, seed=seed)) for seed in range(20)]
    seconds = in_turn({name: partial(solve, problems[0], 0) for name, solve in solvers.items()})
    for name, solve in solvers.items():
        hits = sum(math.isclose(solve(each, seed), soccer.best_skills(each).cost) for seed, each in enumerate(problems))
        report(f"{name}, 500 generations", f"{1000 * seconds[name]:.1f} ms; best plan met in {hits} of 20")
    for name in solvers.keys() - PEERS:
        report(f"{name} against the fastest peer", f"{min(map(seconds.get, PEERS)) / seconds[name]:.1f} times faster")


def tune_potential_field() -> None:
    """Successive halving over 81 random settings, by arrivals and then by detour."""
    rng = np.random.default_rng(0)
    scenes = [soccer.generate(4, seed=seed) for seed in TUNING_SEEDS]
    low, high = np.log([0.1, 0.5, 0.3, 0.5]), np.log([30, 10, 30, 6])  # push, reach, swerve, horizon
    settings = np.exp(rng.uniform(low, high, (81, 4))).round(1).tolist()
    for count in (30, 100, 300):
        runs = {tuple(each): dribbles(soccer.potential_field(*each), scenes[:count]) for each in settings}
        settings = sorted(runs, key=lambda each: (-arrivals(runs[each]), mean_detour(runs[each])))[: len(runs) // 3]
    for each in settings:
        report(f"push, reach, swerve, horizon = {each}", outcomes(runs[each]))


if __name__ == "__main__":
    tune_potential_field()
