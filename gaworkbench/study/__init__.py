"""Many runs in one call, statistics on them, and verdicts on claims."""

from gaworkbench.study._claims import Claims, verdict
from gaworkbench.study._intervals import Interval, mean_interval, success_rate
from gaworkbench.study._statistics import compare, expected_evaluations, summary, with_gaps
from gaworkbench.study._store import read_store
from gaworkbench.study._sweep import SweepError, recipe_grid, sweep, trace
from gaworkbench.study._tables import readable, to_csv, to_latex

__all__ = [
    "Claims",
    "Interval",
    "SweepError",
    "compare",
    "expected_evaluations",
    "mean_interval",
    "read_store",
    "readable",
    "recipe_grid",
    "success_rate",
    "summary",
    "sweep",
    "to_csv",
    "to_latex",
    "trace",
    "verdict",
    "with_gaps",
]
