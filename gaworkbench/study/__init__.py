"""Many runs in one call, statistics on them, and verdicts on claims."""

from gaworkbench.study.claims import Claims, exercise
from gaworkbench.study.statistics import (
    Interval,
    at_budget,
    compare,
    estimate,
    expected_evaluations,
    mean_interval,
    ranks,
    success_rate,
    summary,
    versus,
    with_gaps,
)
from gaworkbench.study.store import read_store
from gaworkbench.study.sweeps import SweepError, problem_grid, recipe_grid, sweep, trace
from gaworkbench.study.tables import readable, tabulate, to_csv, to_latex

__all__ = [
    "Claims",
    "Interval",
    "SweepError",
    "at_budget",
    "compare",
    "estimate",
    "exercise",
    "expected_evaluations",
    "mean_interval",
    "problem_grid",
    "ranks",
    "read_store",
    "readable",
    "recipe_grid",
    "success_rate",
    "summary",
    "sweep",
    "tabulate",
    "to_csv",
    "to_latex",
    "trace",
    "versus",
    "with_gaps",
]
