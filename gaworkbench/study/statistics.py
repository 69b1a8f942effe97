"""Estimates with 95% confidence intervals."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import check_number

Z_95 = 1.959963984540054
SAME_COST = 1e-9  # The same route, summed in another order, differs by less than this share.
RESAMPLES = 2000
SMALL_SAMPLE = 30  # Below this, the bootstrap's intervals are too narrow.
LARGE_SAMPLE = 5000  # From here on Student's interval matches the bootstrap's, at no cost.


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval. A format applies to all three numbers.

    >>> f"{Interval(0.9, 0.83, 0.94):.0%}"
    '90% (83% to 94%)'
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        if math.isnan(self.low):
            return format(self.value, spec)
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


def success_rate(successes: ArrayLike) -> Interval:
    """The share of true values, with Wilson's interval.

    >>> print(f"{success_rate([True] * 81 + [False] * 182):.4f}")
    0.3080 (0.2553 to 0.3662)
    """
    outcomes = _sample(successes)
    if not np.isin(outcomes, (0, 1)).all():
        raise ValueError("success_rate takes a true or false for each run. For other numbers use mean_interval.")
    return wilson(float(outcomes.mean()), len(outcomes))


def wilson(share: float, trials: float) -> Interval:
    """Wilson's (1927) interval. scipy's takes whole counts only, and a share over several problems is not one."""
    pull = Z_95**2 / trials
    centre, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return Interval(
        share, (centre - half) / (1 + pull) if share else 0.0, (centre + half) / (1 + pull) if share < 1 else 1.0
    )


def mean_interval(values: ArrayLike) -> Interval:
    """The mean, with a percentile bootstrap interval, or Student's for fewer than 30 values or very many.

    Values that are all equal say nothing of their spread, so they have no interval; nor has an infinite mean.
    """
    from scipy import stats

    sample = _sample(values)
    mean = float(sample.mean())
    if not math.isfinite(mean) or np.ptp(sample) <= SAME_COST * abs(mean):
        return Interval(mean, math.nan, math.nan)
    if SMALL_SAMPLE <= len(sample) < LARGE_SAMPLE:
        return Interval(mean, *bootstrap(np.mean, sample))
    return Interval(mean, *map(float, stats.t.interval(0.95, len(sample) - 1, mean, stats.sem(sample))))


def bootstrap(statistic: Callable[..., Any], *samples: NDArray[np.float64]) -> tuple[float, float]:
    """The percentile interval of a statistic of paired samples; the same data give the same interval."""
    from scipy import stats

    with np.errstate(divide="ignore", invalid="ignore"):
        found = stats.bootstrap(
            samples, statistic, paired=len(samples) > 1, n_resamples=RESAMPLES, batch=200, method="percentile", rng=0
        )
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def _sample(values: ArrayLike) -> NDArray[np.float64]:
    sample = np.asarray(values, dtype=np.float64).ravel()
    if len(sample) == 0 or np.isnan(sample).any():
        raise ValueError(f"An interval needs numbers, but got {'NaN among them' if len(sample) else 'none'}.")
    return sample


# Statistics on the table that a sweep returns.

if TYPE_CHECKING:
    import pandas as pd

Target = float | Mapping[Any, float]  # One cost, or a cost for each problem by name.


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
    In a group of several problems, a problem is the unit.
    """
    import pandas as pd

    names = [by] if isinstance(by, str) else list(by)
    quality = "gap" if "gap" in runs else "cost"
    rows = []
    for key, group in runs.groupby(names, sort=False, dropna=False):
        row = dict(zip(names, key, strict=True)) | {"runs": len(group)}
        estimates = {"hit_rate": over_problems(group, "hit")} if "hit" in group else {}
        for name, estimate in (estimates | {quality: over_problems(group, quality)}).items():
            row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        row |= {name: group[name].mean() for name in [f"first_{quality}"] if name in group}
        rows.append(row | {name: group[name].median() for name in ("evaluations", "seconds") if name in group})
    return pd.DataFrame(rows).set_index(names)


def over_problems(runs: pd.DataFrame, column: str) -> Interval:
    """A column's rate or mean. Runs on one problem are not independent, so with several a problem is the unit."""
    is_rate = runs[column].dtype == bool
    if "problem" not in runs or runs["problem"].nunique() < 2:
        return (success_rate if is_rate else mean_interval)(runs[column])
    means = runs.groupby("problem", sort=False)[column].mean()
    # Shares from 0 to 1 vary no more than trials that are all 0 or 1, so Wilson's interval errs on the wide side.
    return wilson(float(means.mean()), len(means)) if is_rate else mean_interval(means)


def run_lengths(runs: pd.DataFrame, target: Target) -> NDArray[np.float64]:
    """The evaluations that each run spent until it reached the target; inf if it never did.

    Without a `trace` this is when the run found its best, which is later if it went on past the target.
    """
    targets = _per_run(runs, target)
    if "trace" not in runs:
        return np.where(_gap(runs["cost"], targets) <= 0, runs["found_at"], np.inf)
    lengths = []
    for steps, cost in zip(map(np.array, runs["trace"]), targets, strict=True):
        steps = steps.reshape(-1, 3)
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
    if len(runs) < SMALL_SAMPLE or np.ptp(spent) == 0:  # The ratio's standard error, taken on a log scale.
        error = mean_interval(spent - estimate * succeeded)
        factor = math.exp((error.high - error.value) / spent.mean())
        return Interval(estimate, estimate / factor, estimate * factor)
    # Bootstrap the successes per evaluation, which stay finite in a resample with no success.
    low, high = bootstrap(lambda wins, work, axis: wins.sum(axis) / work.sum(axis), succeeded, spent)
    return Interval(estimate, 1 / high, 1 / low if low else math.inf)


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


# One recipe against another: paired estimates, tests, ranks, and equal budgets.

if TYPE_CHECKING:
    import pandas as pd

UNEQUAL_BUDGETS = 1.1  # The ratio of evaluations from which a comparison is called unfair.


def estimate(runs: pd.DataFrame, column: str = "cost", *, minus: Any = None, over: Any = None) -> dict[Any, Interval]:
    """For each recipe, the mean of a column (the rate, if it is true or false) with its 95% interval.

    With several problems, a problem is the unit, however often it was run. `minus` names a recipe to subtract, and
    `over` one to divide by, pair by pair; ratios are averaged geometrically.
    """
    if minus is not None and over is not None:
        raise ValueError("Pass minus= or over=, but not both.")
    if (rival := over if minus is None else minus) is None:
        return {name: over_problems(group, column) for name, group in runs.groupby("recipe", sort=False)}
    found = {}
    for name in _others(runs, rival):
        ours, theirs = _pairs(runs, name, rival, column)
        if over is None:
            found[name] = mean_interval(ours - theirs)
        elif min(ours.min(), theirs.min()) <= 0:
            raise ValueError(f"over= needs positive values of {column!r}. For others, pass minus=.")
        else:
            found[name] = Interval(*map(math.exp, astuple(mean_interval(np.log(ours / theirs)))))
    return found


def compare(
    runs: pd.DataFrame, recipe: Any, other: Any = None, *, column: str = "cost", paired: bool = False
) -> pd.DataFrame:
    """Compare a recipe with another, or with each other one. It warns if they spent unequal numbers of evaluations.

    By default there is a row for each problem, from the two-sided Mann-Whitney test. With `paired`, there is one row
    for all problems, from Wilcoxon's signed-rank test on each problem's mean (with one problem, on each seed).

    Returns
    -------
    DataFrame
        Both medians; `effect`, the chance that `recipe` is lower than the other, a tie counting half (unpaired, this
        is Vargha and Delaney's A); `p`; and `p_holm`, corrected for all the table's rows.
    """
    import pandas as pd

    rows = []
    others = _others(runs, recipe, other)
    for problem, group in [("all", runs)] if paired else runs.groupby("problem", sort=False):
        samples = {name: part[column].to_numpy(np.float64) for name, part in group.groupby("recipe", sort=False)}
        for name in (name for name in others if name in samples and recipe in samples):
            ours, theirs = _pairs(group, recipe, name, column) if paired else (samples[recipe], samples[name])
            effect, p = (_signed_ranks if paired else _rank_sums)(_rounded(ours), _rounded(theirs))
            rows.append((problem, recipe, name, np.median(ours), np.median(theirs), effect, p))
    if column not in ("evaluations", "seconds", "generations", "found_at"):
        _warn_of_budgets(runs[runs["recipe"].isin([recipe, *others])])
    table = pd.DataFrame(rows, columns=["problem", "recipe", "other", "median", "other_median", "effect", "p"])
    return table.assign(p_holm=holm(table["p"])).set_index(["problem", "recipe", "other"])


def ranks(runs: pd.DataFrame, column: str = "cost") -> pd.DataFrame:
    """Each recipe's mean rank across the problems, 1 being lowest; and `p`, Friedman's test that they do not differ."""
    from scipy import stats

    means = runs.groupby(["problem", "recipe"], sort=False)[column].mean().unstack("recipe")
    if len(means) < 2 or means.shape[1] < 3 or means.isna().any(axis=None):
        raise ValueError("Ranks need three or more recipes, each run on the same two or more problems. See compare.")
    places = means.apply(_rounded).rank(axis="columns")
    p = stats.friedmanchisquare(*places.to_numpy().T).pvalue if places.nunique(axis="columns").max() > 1 else 1.0
    _warn_of_budgets(runs)
    return places.mean().sort_values(kind="stable").to_frame("mean_rank").assign(p=p)


def at_budget(runs: pd.DataFrame, *, evaluations: int | None = None, seconds: float | None = None) -> pd.DataFrame:
    """Cut every run of a sweep with `measure=study.trace` at one number of evaluations, or of seconds.

    `cost` becomes the best that the run had by then, and inf if generation 0 was not done. A function that reports no
    evaluations is not cut by them. It warns if a recipe's own limit stopped it well short of the budget.
    """
    if (evaluations is None) == (seconds is None) or "trace" not in runs or "gap" in runs:
        raise ValueError(
            "at_budget takes evaluations= or seconds=, and a sweep with measure=study.trace, before with_gaps."
        )
    unit = "seconds" if evaluations is None else "evaluations"
    budget = check_number(unit, seconds if evaluations is None else evaluations, above=0)
    spent = runs["trace_seconds"] if evaluations is None else [[step[1] for step in steps] for steps in runs["trace"]]
    kept = [
        [step for step, used in zip(steps, each, strict=True) if not used > budget]
        for steps, each in zip(runs["trace"], spent, strict=True)
    ]
    is_short = runs["stop_reason"].str.startswith("max_") & (runs[unit] * UNEQUAL_BUDGETS < budget)
    if is_short.any():
        names = list(runs["recipe"][is_short].unique())
        warnings.warn(f"The budgets differ: the limits of {names} stop them short of {budget:g} {unit}.", stacklevel=2)
    cut = runs.assign(
        trace=kept,
        trace_seconds=[times[: len(steps)] for times, steps in zip(runs["trace_seconds"], kept, strict=True)],
        cost=[steps[-1][2] if steps else math.inf for steps in kept],
        found_at=[steps[-1][1] if steps else math.nan for steps in kept],
        **{unit: runs[unit].clip(upper=budget)},
    )
    cut.attrs["budget"] = unit
    return cut


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's (1979) step-down correction, which scipy lacks."""
    p = np.asarray(p_values, dtype=np.float64)
    order = p.argsort()
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


def _others(runs: pd.DataFrame, recipe: Any, other: Any = None) -> list[Any]:
    names = list(runs["recipe"].unique())
    others = [name for name in names if name != recipe] if other is None else [other]
    if not others or any(name not in names for name in (recipe, *others)):
        raise ValueError(f"Name two of the recipes {names}, but got {recipe!r} and {other!r}.")
    return others


def _pairs(runs: pd.DataFrame, one: Any, other: Any, column: str) -> NDArray[np.float64]:
    """Two rows, with a column for each problem or, if there is only one, for each seed."""
    unit = "problem" if runs["problem"].nunique() > 1 else "seed"
    means = runs.groupby([unit, "recipe"], sort=False)[column].mean().unstack("recipe")[[one, other]].dropna()
    if means.empty:
        raise ValueError(f"{one!r} and {other!r} share no {unit} with a value of {column!r}, so they cannot be paired.")
    return np.asarray(means, dtype=np.float64).T


def _rank_sums(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> tuple[float, float]:
    from scipy import stats

    test = stats.mannwhitneyu(theirs, ours)
    effect = test.statistic / (len(ours) * len(theirs))
    return effect, 1.0 if effect == 0.5 else test.pvalue


def _signed_ranks(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> tuple[float, float]:
    from scipy import stats

    differ = ours != theirs
    p = stats.wilcoxon(ours[differ] - theirs[differ]).pvalue if differ.any() else 1.0
    return float(np.mean(ours < theirs) + np.mean(~differ) / 2), p


def _warn_of_budgets(runs: pd.DataFrame) -> None:
    if "evaluations" not in runs or "budget" in runs.attrs:
        return
    if "stop_reason" in runs:  # Such runs had the clock for a budget, or needed no more.
        runs = runs[~runs["stop_reason"].isin(["max_seconds", "target_cost"])]
    spent = runs.groupby("recipe", sort=False)["evaluations"].mean().dropna()
    if spent.max() > UNEQUAL_BUDGETS * spent.min():
        warnings.warn(
            f"The budgets differ: {spent.idxmax()!r} spent {spent.max():,.0f} evaluations a run, and "
            f"{spent.idxmin()!r} {spent.min():,.0f}. Cut the runs at one budget with study.at_budget.",
            stacklevel=3,
        )


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Twelve significant digits, so that rounding error is a tie and not a win."""
    return np.array([float(f"{value:.12g}") for value in values])
