"""Statistics on the table that a sweep returns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaworkbench.study._intervals import Interval, bootstrap, mean_interval, success_rate

if TYPE_CHECKING:
    import pandas as pd

Target = float | Mapping[Any, float]  # One cost, or a cost for each problem by name.
SAME_COST = 1e-9  # The same route, summed in another order, differs by less than this share.


def with_gaps(runs: pd.DataFrame, optimum: Target) -> pd.DataFrame:
    """Add `gap`, the cost's excess as a share of the optimum's size; `first_gap`, generation 0's; and `hit`.

    `optimum` is one cost, or a dict of them by problem name.
    """
    best = _per_run(runs, optimum)
    gaps = {"gap": _gap(runs["cost"], best)}
    if "first_cost" in runs:
        gaps["first_gap"] = _gap(runs["first_cost"], best)
    return runs.assign(**gaps, hit=gaps["gap"] <= 0)


def summary(runs: pd.DataFrame, by: str | Sequence[str] = ("problem", "recipe")) -> pd.DataFrame:
    """A row for each group of runs: its quality with 95% intervals, generation 0's, and the median work.

    After `with_gaps` quality is the hit rate and the mean gap; before, the mean cost. `readable` shortens the table.
    """
    import pandas as pd

    names = [by] if isinstance(by, str) else list(by)
    quality = "gap" if "gap" in runs else "cost"
    rows = []
    for key, group in runs.groupby(names, sort=False, dropna=False):
        row = dict(zip(names, key, strict=True)) | {"runs": len(group)}
        estimates = {"hit_rate": success_rate(group["hit"])} if "hit" in group else {}
        for name, estimate in (estimates | {quality: mean_interval(group[quality])}).items():
            row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        row |= {name: group[name].mean() for name in [f"first_{quality}"] if name in group}
        rows.append(row | {name: group[name].median() for name in ("evaluations", "seconds") if name in group})
    return pd.DataFrame(rows).set_index(names)


def run_lengths(runs: pd.DataFrame, target: Target) -> NDArray[np.float64]:
    """The evaluations that each run spent until it reached the target; inf if it never did.

    Without a `trace` this is when the run found its best, which is later if it went on past the target.
    """
    targets = _per_run(runs, target)
    if "trace" not in runs:
        return np.where(_gap(runs["cost"], targets) <= 0, runs["found_at"], np.inf)
    lengths = []
    for steps, cost in zip(map(np.array, runs["trace"]), targets, strict=True):
        lengths.append(steps[_gap(steps[:, 2], cost) <= 0, 1].min(initial=np.inf))
    return np.array(lengths)


def expected_evaluations(runs: pd.DataFrame, target: Target) -> Interval:
    """The evaluations that it takes to reach a target, starting again after each run that fails.

    That is all evaluations spent short of the target, over the number of successes; inf with none. For a target above
    the optimum, sweep with `measure=study.trace`.
    """
    lengths = run_lengths(runs, target)
    succeeded = np.isfinite(lengths).astype(np.float64)
    spent = np.where(succeeded, lengths, runs["evaluations"])
    if not succeeded.any():
        return Interval(math.inf, math.nan, math.nan)
    estimate = float(spent.sum() / succeeded.sum())
    if len(runs) < 2:
        return Interval(estimate, math.nan, math.nan)
    # Bootstrap the successes per evaluation, which stay finite in a resample with no success.
    low, high = bootstrap(lambda wins, work, axis: wins.sum(axis) / work.sum(axis), succeeded, spent)
    return Interval(estimate, 1 / high, 1 / low if low else math.inf)


def compare(runs: pd.DataFrame, recipe: Any, other: Any = None, *, column: str = "cost") -> pd.DataFrame:
    """Compare a recipe with another, or with each other one, on every problem.

    Returns
    -------
    DataFrame
        Both medians; `effect`, Vargha and Delaney's A: the chance that a run of `recipe` is lower than a run of the
        other, a tie counting half; `p` from the two-sided Mann-Whitney test; and `p_holm`, corrected for all the
        table's rows.
    """
    import pandas as pd
    from scipy import stats

    names = list(runs["recipe"].unique())
    others = [name for name in names if name != recipe] if other is None else [other]
    if not others or any(name not in names for name in (recipe, *others)):
        raise ValueError(f"Name two of the recipes {names}, but got {recipe!r} and {other!r}.")
    rows = []
    for problem, group in runs.groupby("problem", sort=False):
        samples = {name: part[column].to_numpy(np.float64) for name, part in group.groupby("recipe", sort=False)}
        for name in (name for name in others if name in samples and recipe in samples):
            ours, theirs = _rounded(samples[recipe]), _rounded(samples[name])
            test = stats.mannwhitneyu(theirs, ours)
            effect = test.statistic / (len(ours) * len(theirs))
            p = 1.0 if effect == 0.5 else test.pvalue
            rows.append((problem, recipe, name, np.median(ours), np.median(theirs), effect, p))
    table = pd.DataFrame(rows, columns=["problem", "recipe", "other", "median", "other_median", "effect", "p"])
    return table.assign(p_holm=holm(table["p"])).set_index(["problem", "recipe", "other"])


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's (1979) step-down correction, which scipy lacks."""
    p = np.asarray(p_values, dtype=np.float64)
    order = p.argsort()
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Twelve significant digits, so that rounding error is a tie and not a win."""
    return np.array([float(f"{value:.12g}") for value in values])


def _gap(costs: ArrayLike, best: ArrayLike) -> NDArray[np.float64]:
    excess = np.asarray(costs, dtype=np.float64) - np.asarray(best)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.abs(excess) <= SAME_COST * np.abs(best), 0.0, excess / np.abs(best))


def _per_run(runs: pd.DataFrame, target: Target) -> NDArray[np.float64]:
    if not isinstance(target, Mapping):
        return np.full(len(runs), float(target))
    if missing := [name for name in runs["problem"].unique() if name not in target]:
        raise ValueError(f"No cost is given for the problem {missing[0]!r}.")
    return np.array([target[name] for name in runs["problem"]], dtype=np.float64)
