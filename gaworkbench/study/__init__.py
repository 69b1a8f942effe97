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
    with_gaps,
)
from gaworkbench.study.store import read_store
from gaworkbench.study.sweeps import SweepError, recipe_grid, sweep
from gaworkbench.study.tables import readable, to_csv, to_latex
from gaworkbench.study.workers import trace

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
    "ranks",
    "read_store",
    "readable",
    "recipe_grid",
    "success_rate",
    "summary",
    "sweep",
    "to_csv",
    "to_latex",
    "trace",
    "with_gaps",
]
