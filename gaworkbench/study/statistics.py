"""Estimates with 95% confidence intervals, and tests, on the table that a sweep returns."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaworkbench._checks import check_number

if TYPE_CHECKING:
    from pandas import DataFrame, Series

Floats = NDArray[np.float64]
Target = float | Mapping[Any, float]  # One cost, or a cost for each problem by name.

Z_95 = 1.959963984540054
SAME_COST = 1e-9  # The same route, summed in another order, differs by less than this share.
ROUNDED = 1e-5  # A published optimum of six digits may lie this far above the true one.
SMALL_SAMPLE = 10  # Fewer values show nothing of a distribution's shape.
FEW_MISSES = 5  # Fewer say little of how bad a miss can be.
UNEQUAL_BUDGETS = 1.1  # The ratio of evaluations from which a comparison is called unfair.


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval. A format applies to all three numbers.

    >>> f"{Interval(0.9, 0.83, 0.94):.0%}"
    '90% (83% to 94%)'
    >>> print(mean_interval([1, 1]))
    1 (too few runs to tell)
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    why_none: ClassVar[str] = "too few runs to tell"

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        if not math.isfinite(self.value):
            return self.why_none if math.isnan(self.value) else str(self.value)
        ends = self.why_none if math.isnan(self.low) else f"{self.low:{spec}} to {self.high:{spec}}"
        return f"{self.value:{spec}} ({ends})"

    def __str__(self) -> str:
        return format(self)


class Constant(Interval):
    """Many values that are all equal. They say nothing of how far another might differ."""

    why_none = "the same in every run"


def success_rate(successes: ArrayLike) -> Interval:
    """The share of true values, with Wilson's interval.

    >>> print(f"{success_rate([True] * 81 + [False] * 182):.4f}")
    0.3080 (0.2553 to 0.3662)
    """
    outcomes = _sample(successes)
    if not np.isin(outcomes, (0, 1)).all():
        raise ValueError("success_rate takes a true or false for each run. For other numbers use mean_interval.")
    return _wilson(outcomes)


def _wilson(shares: Floats) -> Interval:
    """Wilson (1927). Shares from 0 to 1 vary no more than trials do, so for them it errs on the wide side."""
    share, pull = float(shares.mean()), Z_95**2 / len(shares)
    centre, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return Interval(share, low if share else 0.0, high if share < 1 else 1.0)


def _newcombe(ours: Floats, theirs: Floats) -> Interval:
    """A difference of paired rates, by method 10 of Newcombe (1998)."""
    one, other = _wilson(ours), _wilson(theirs)
    covariance = np.mean(ours * theirs) - one.value * other.value
    covariance -= np.clip(covariance, 0, 0.5 / len(ours))  # His continuity correction.
    spread = math.sqrt(one.value * (1 - one.value) * other.value * (1 - other.value))
    correlation = covariance / spread if spread else 0

    def margin(a: float, b: float) -> float:
        return math.sqrt(a * a - 2 * correlation * a * b + b * b)

    lead = one.value - other.value
    below, above = (one.value - one.low, other.high - other.value), (one.high - one.value, other.value - other.low)
    return Interval(lead, lead - margin(*below), lead + margin(*above))


def mean_interval(values: ArrayLike, worst: float = -math.inf) -> Interval:
    """The mean, with an interval that allows for a long tail, as gaps have. Under ten values it is Student's.

    A small sample tends to lack the rare large value, and then Student's interval and the bootstrap's both fall
    short. So each end is that of a Bayesian bootstrap (Rubin, 1981) with one more value imagined at that extreme:
    further out on the side of a long tail, and at least `worst` at the top.

    Values that are all equal say nothing of their spread, so they have no interval; nor has an infinite mean.
    """
    from scipy import stats

    sample = _sample(values)
    mean, least, most = float(sample.mean()), sample.min(), max(sample.max(), worst)
    if not math.isfinite(mean) or most - least <= SAME_COST * abs(mean):
        return Interval(mean) if len(sample) < SMALL_SAMPLE else Constant(mean)
    if len(sample) < SMALL_SAMPLE and worst < most:
        return Interval(mean, *map(float, stats.t.interval(0.95, len(sample) - 1, mean, stats.sem(sample))))
    skew = least + sample.max() - 2 * mean
    return Interval(mean, _end(sample, least + min(skew, 0), 0.025), _end(sample, most + max(skew, 0), 0.975))


def _end(sample: Floats, imagined: float, level: float) -> float:
    """A quantile of the mean under Dirichlet weights, from the beta distribution of the same range and moments."""
    from scipy import special

    values = np.append(sample, imagined)
    weights = np.append(np.ones(len(sample)), 1 if len(sample) < 100 else 0.5)  # A large sample needs less caution.
    if not np.ptp(values):
        return float(imagined)
    scaled = (values - values.min()) / np.ptp(values)
    mean = np.average(scaled, weights=weights)
    size = mean * (1 - mean) * (weights.sum() + 1) / np.average((scaled - mean) ** 2, weights=weights) - 1
    return float(values.min() + np.ptp(values) * special.betaincinv(mean * size, (1 - mean) * size, level))


def _logs(values: Floats) -> Floats:
    if values.min() <= 0:
        raise ValueError("A ratio needs positive values. For others, take a difference with minus=.")
    return np.log(values)


def _geometric(logs: Floats) -> Interval:
    found = mean_interval(logs)
    return type(found)(*np.exp(astuple(found)).tolist())


def _sample(values: ArrayLike) -> Floats:
    sample = np.asarray(values, dtype=np.float64).ravel()
    if len(sample) == 0 or np.isnan(sample).any():
        raise ValueError(f"An interval needs numbers, but got {'NaN among them' if len(sample) else 'none'}.")
    return sample


# Estimates from the table of a sweep.


def with_gaps(runs: DataFrame, optimum: Target | None = None, *, against: Any = None) -> DataFrame:
    """Add `gap`, the cost's excess as a share of the optimum's size; `first_gap`, generation 0's; and `hit`.

    `optimum` is one cost, or a dict of them by problem name, and a cost below it is refused. Where it is not known,
    gaps are taken from the best cost found on each problem, or from the mean of the recipe that `against` names.
    """
    if optimum is None:
        costs = (runs if against is None else _runs_of(runs, "recipe", against)).groupby("problem")["cost"]
        best = _per_run(runs, dict(costs.min() if against is None else costs.mean()))
    else:
        best = _per_run(runs, optimum)
    gaps = {
        name: _gap(runs[cost], best) for name, cost in [("gap", "cost"), ("first_gap", "first_cost")] if cost in runs
    }
    if optimum is not None and (gaps["gap"] < -ROUNDED).any():
        place = np.nanargmin(gaps["gap"])
        raise ValueError(
            f"A run has the cost {runs['cost'].iloc[place]:.12g}, so {best[place]:.12g} is not its problem's optimum. "
            "Check the set-up, or leave the optimum out to measure from the best cost found."
        )
    if optimum is not None:
        gaps = {name: gap.clip(min=0) for name, gap in gaps.items()}
    return runs.assign(**gaps, hit=gaps["gap"] <= 0)


def _gap(costs: ArrayLike, best: ArrayLike) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.subtract(costs, best, dtype=np.float64)
        gap = np.where(np.abs(excess) <= SAME_COST * np.where(best, np.abs(best), 1), 0.0, excess / np.abs(best))
    return np.where(np.equal(costs, np.inf), np.inf, np.where(np.equal(best, np.inf), -1.0, gap))


def _per_run(runs: DataFrame, target: Target) -> Floats:
    if not isinstance(target, Mapping):
        return np.full(len(runs), float(target))
    if missing := [name for name in runs["problem"].unique() if name not in target]:
        raise ValueError(f"No cost is given for the problem {missing[0]!r}.")
    return np.array([target[name] for name in runs["problem"]], dtype=np.float64)


def _values(runs: DataFrame, column: str, unit: str = "") -> Series:
    """A column, or an expression of columns, indexed by the independent unit. Missing values are left out.

    Runs on one problem are not independent, so with several the unit is the problem, and otherwise the seed.
    """
    try:
        values = runs[column] if column in runs else runs.eval(column)
    except (NameError, SyntaxError):
        raise ValueError(f"{column!r} is neither a column nor an expression of {list(runs)}.") from None
    return values.set_axis(runs.get(unit or _unit(runs), range(len(runs)))).dropna().infer_objects()


def _unit(runs: DataFrame) -> str:
    problem = "base_problem" if "base_problem" in runs else "problem"
    return problem if problem in runs and runs[problem].nunique() > 1 else "seed"


def _means(values: Series) -> Series:
    return values.groupby(level=0, sort=False).mean()


def _is_rate(values: Series, means: Iterable[float]) -> bool:
    """Truth values are a rate, and so are floats if each unit has a 0 or a 1. All of one kind are more likely a gap."""
    return (values.dtype.kind in "biu" and {*values} <= {0, 1}) or {*means} == {0, 1}


def over_problems(runs: DataFrame, column: str, geometric: bool = False) -> Interval:
    """A column's rate or mean. With several problems each counts once, however often it was run."""
    values = _values(runs, column)
    if values.empty:
        return Interval(math.nan)
    if geometric:
        return _geometric(_means(_logs(values)))
    means = _means(values).to_numpy(np.float64)
    if _is_rate(values, means):
        return _wilson(means)
    if column != "gap" or means.min() < 0:
        return mean_interval(means)
    # Where nearly every run hit the optimum, the next miss might be as bad as generation 0.
    firsts = _values(runs, "first_gap") if "first_gap" in runs else values
    is_rare = np.count_nonzero(means) < min(FEW_MISSES, len(means))
    found = mean_interval(means, firsts[np.isfinite(firsts)].mean() if is_rare else 0)
    return replace(found, low=max(found.low, 0.0))


def estimate(
    runs: DataFrame, column: str = "cost", *, by: str = "recipe", geometric: bool = False, **rival: Any
) -> dict[Any, Interval]:
    """For each recipe, or each value of `by`, the mean of a column (the rate, if it is true or false).

    The column may be an expression, such as "hit & around" or "-cost". With several problems each counts once.
    `geometric` is for a column of ratios. With `minus=`, `over=` or `beats=`, each is set against that one, as in
    `versus`.
    """
    rival = {way: name for way, name in rival.items() if name is not None}
    groups = {name: group for name, group in runs.groupby(by, sort=False) if name not in rival.values()}
    if rival:
        return {name: versus(runs, column, name, by=by, **rival) for name in groups}
    return {name: over_problems(group, column, geometric) for name, group in groups.items()}


def versus(runs: DataFrame, column: str, one: Any, *, by: str = "recipe", per: str | None = None, **rival: Any) -> Any:
    """One recipe, or one value of `by`, against another: problem by problem or, with one problem, seed by seed.

    Parameters
    ----------
    minus, over, beats : name, or list of names
        The rival, under one of these. `minus` gives the mean difference (Newcombe's interval, for rates), `over` the
        geometric mean of the ratios, and `beats` the share of pairs in which `one` is lower, a tie counting half.
    per : str
        A column, such as "reading", for each of whose values to compare.

    Returns
    -------
    Interval, or a dict of them for a list of rivals or for `per`, as a claim takes its readings.
    """
    if len(rival) != 1 or not rival.keys() <= {"minus", "over", "beats"}:
        raise ValueError(f"Name the rival with one of minus=, over= and beats=, but got {list(rival)}.")
    ((way, other),) = rival.items()
    if per is not None:
        return {name: versus(part, column, one, by=by, **rival) for name, part in runs.groupby(per, sort=False)}
    if isinstance(other, list):
        return {name: versus(runs, column, one, by=by, per=None, **{way: name}) for name in other}
    ours, theirs = _pairs(runs, column, by, one, other, ranked=way == "beats")
    if not len(ours):
        return Interval(math.nan)
    if way == "beats":
        return _wilson((np.sign(theirs - ours) + 1) / 2)
    if (any if way == "over" else all)(np.isinf(side).any() for side in (ours, theirs)):
        raise ValueError(f"{one!r} and {other!r} have failed runs, with {column} inf. Pass beats= instead.")
    if way == "over":
        return _geometric((_logs(ours) - _logs(theirs)).round(12))  # Or rounding error would pass for a spread.
    is_rate = _is_rate(_values(runs, column), [*ours, *theirs])
    return _newcombe(ours, theirs) if is_rate else mean_interval(ours - theirs)


def _runs_of(runs: DataFrame, by: str, name: Any) -> DataFrame:
    chosen = runs[runs[by].isin([name])]
    if chosen.empty:
        raise ValueError(f"No run has the {by} {name!r}. Name one of {runs[by].unique().tolist()}.")
    return chosen


def _pairs(runs: DataFrame, column: str, by: str, one: Any, other: Any, ranked: bool = False) -> tuple[Floats, Floats]:
    """The means of the two on each unit that they share. Ranked, they are fit only to be put in order."""
    limit = _penalty(_values(runs, column)) if ranked else math.inf
    sides = [_values(_runs_of(runs, by, name), column, _unit(runs)).astype(float) for name in (one, other)]
    ours, theirs = (_means(side.clip(-limit, limit)) for side in sides)
    ours, theirs = map(np.asarray, ours.align(theirs, join="inner"))
    return (_rounded(ours), _rounded(theirs)) if ranked else (ours, theirs)


def _penalty(values: Series) -> float:
    """What a failed run counts as in a mean: so much that fewer failures win, and the other runs only break a tie."""
    sizes = np.abs(values.to_numpy(np.float64))
    return float(2 * len(sizes) * (sizes.max(initial=0, where=np.isfinite(sizes)) or 1))


def _rounded(values: ArrayLike) -> Floats:
    """Twelve significant digits, so that rounding error is a tie and not a win."""
    return np.array([float(f"{value:.12g}") for value in np.asarray(values)])


def summary(runs: DataFrame, by: str | Sequence[str] = ("problem", "recipe")) -> DataFrame:
    """A row for each group of runs: its quality with 95% intervals, generation 0's, and the median work.

    After `with_gaps` quality is the hit rate and the mean gap; before, the mean cost. `readable` shortens the table.
    In a group of several problems, each counts once.
    """
    import pandas as pd

    names = [by] if isinstance(by, str) else list(by)
    quality = "gap" if "gap" in runs else "cost"
    rows = []
    for key, group in runs.groupby(names, sort=False, dropna=False):
        row = dict(zip(names, key, strict=True)) | {"runs": len(group)}
        for name, column in {"hit_rate": "hit", quality: quality}.items():
            if column in group:
                row |= zip([name, f"{name}_low", f"{name}_high"], astuple(over_problems(group, column)), strict=True)
        row |= {name: group[name].mean() for name in [f"first_{quality}"] if name in group}
        rows.append(row | {name: group[name].median() for name in ("evaluations", "seconds") if name in group})
    return pd.DataFrame(rows).set_index(names)


def run_lengths(runs: DataFrame, target: Target) -> Floats:
    """The evaluations that each run spent until it reached the target; inf if it never did.

    Without a `trace` this is when the run found its best, which is later if it went on past the target.
    """
    targets = _per_run(runs, target)
    lengths = runs["found_at"]
    if "trace" in runs:
        traces = zip((np.reshape(steps, (-1, 3)) for steps in runs["trace"]), targets, lengths, strict=True)
        lengths = [steps[_gap(steps[:, 2], cost) <= 0, 1].min(initial=latest) for steps, cost, latest in traces]
    return np.where(_gap(runs["cost"], targets) <= 0, lengths, np.inf)  # With a noisy cost, a trace may be luck.


def expected_evaluations(runs: DataFrame, target: Target) -> Interval:
    """The evaluations that it takes to reach a target, starting again after each run that fails.

    That is all evaluations spent short of the target, over the number of successes; inf with none. The interval is
    the delta method's, on a log scale. For a target above the optimum, sweep with `measure=study.trace`.
    """
    lengths = run_lengths(runs, target)
    succeeded = np.isfinite(lengths)
    spent = np.where(succeeded, lengths, runs["evaluations"])
    if not succeeded.any():
        return Interval(math.inf)
    value = float(spent.sum() / succeeded.sum())
    error = mean_interval(1 + (spent - value * succeeded) / spent.mean())
    return type(error)(value, value * math.exp(error.low - 1), value * math.exp(error.high - 1))


# Tests, ranks and equal budgets.


def compare(
    runs: DataFrame, recipe: Any, other: Any = None, *, column: str = "cost", paired: bool = False
) -> DataFrame:
    """Compare a recipe with another, or with each other one. It warns if they spent unequal numbers of evaluations.

    By default there is a row for each problem, from the two-sided Mann-Whitney test. With `paired`, there is one row
    for all problems, from Wilcoxon's signed-rank test on each problem's mean (with one problem, on each seed). Where
    runs failed, the recipe with fewer failures is the lower.

    Returns
    -------
    DataFrame
        Both medians; `effect`, the chance that `recipe` is lower than the other, a tie counting half (unpaired, this
        is Vargha and Delaney's A); `p`; and `p_holm`, corrected for all the table's rows.
    """
    import pandas as pd
    from scipy import stats

    others = [name for name in runs["recipe"].unique() if name != recipe] if other is None else [other]
    runs = pd.concat([_runs_of(runs, "recipe", name) for name in (recipe, *others)])
    rows = []
    for problem, group in [("all", runs)] if paired else runs.groupby("problem", sort=False):
        samples = {name: _rounded(part[column].dropna()) for name, part in group.groupby("recipe", sort=False)}
        for name in (name for name in others if name in samples and recipe in samples):
            if paired:
                ours, theirs = _pairs(group, column, "recipe", recipe, name)
                leads = np.subtract(*_pairs(group, column, "recipe", name, recipe, ranked=True))
                effect = (np.sign(leads).mean() + 1) / 2
                p = stats.wilcoxon(leads[leads != 0]).pvalue if leads.any() else 1
            else:
                ours, theirs = samples[recipe], samples[name]
                wins, p = stats.mannwhitneyu(theirs, ours)
                effect = wins / (len(ours) * len(theirs))
                p = 1 if effect == 0.5 else p
            rows.append((problem, recipe, name, np.median(ours), np.median(theirs), effect, float(p)))
    table = pd.DataFrame(rows, columns=["problem", "recipe", "other", "median", "other_median", "effect", "p"])
    if table.empty or table["effect"].isna().any():
        raise ValueError(f"{recipe!r} needs a rival with values of {column!r} on the same problems and seeds.")
    if column not in ("evaluations", "seconds", "generations", "found_at"):
        _warn_of_budgets(runs)
    return table.assign(p_holm=holm(table["p"])).set_index(["problem", "recipe", "other"])


def holm(p_values: ArrayLike) -> Floats:
    """Holm's (1979) step-down correction, which scipy lacks."""
    p = np.asarray(p_values, dtype=np.float64)
    order = p.argsort()
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[order.argsort()]


def ranks(runs: DataFrame, column: str = "cost") -> DataFrame:
    """Each recipe's mean rank across the problems, 1 being lowest; and `p`, Friedman's test that they do not differ.

    Where runs failed, the recipe with fewer failures ranks first.
    """
    from scipy import stats

    costs = runs.set_index(["problem", "recipe"])[column].astype(float)
    means = costs.clip(upper=_penalty(costs)).groupby(level=[0, 1], sort=False).mean().unstack()
    if len(means) < 2 or means.shape[1] < 3 or means.isna().any(axis=None):
        raise ValueError("Ranks need three or more recipes, each run on the same two or more problems. See compare.")
    places = means.apply(_rounded).rank(axis="columns")
    p = stats.friedmanchisquare(*places.to_numpy().T).pvalue if places.nunique(axis="columns").max() > 1 else 1.0
    _warn_of_budgets(runs)
    return places.mean().sort_values(kind="stable").to_frame("mean_rank").assign(p=p)


def at_budget(
    runs: DataFrame, *, evaluations: int | str | None = None, seconds: float | str | None = None
) -> DataFrame:
    """Cut every run of a sweep with `measure=study.trace` at one number of evaluations, or of seconds.

    In place of a number, a recipe's name stands for what that recipe spent on the same problem and seed. `cost`
    becomes the best that the run had by then, and inf if generation 0 was not done. A function that reports no
    evaluations is not cut by them. It warns if a recipe's own limit stopped it well short of the budget.
    """
    if (evaluations is None) == (seconds is None) or "trace" not in runs or "gap" in runs:
        raise ValueError(
            "at_budget takes evaluations= or seconds=, and a sweep with measure=study.trace, before with_gaps."
        )
    unit, given = ("seconds", seconds) if evaluations is None else ("evaluations", evaluations)
    if isinstance(given, str):
        keys = ["problem", "seed"]
        budgets = runs[keys].merge(_runs_of(runs, "recipe", given), on=keys, how="left")[unit].to_numpy()
    else:
        budgets = np.full(len(runs), check_number(unit, given, above=0))
    spent = runs["trace_seconds"] if evaluations is None else [[step[1] for step in steps] for steps in runs["trace"]]
    counts = [np.sum(~np.greater(each, budget)) for each, budget in zip(spent, budgets, strict=True)]
    kept = {
        name: [steps[:count] for steps, count in zip(runs[name], counts, strict=True)]
        for name in ("trace", "trace_seconds")
    }
    is_short = runs["stop_reason"].str.startswith("max_") & (runs[unit] * UNEQUAL_BUDGETS < budgets)
    if is_short.any():
        names = list(runs["recipe"][is_short].unique())
        warnings.warn(f"The budgets differ: the limits of {names} stop them short of {unit}={given!r}.", stacklevel=2)
    _, found_at, cost = np.array([steps[-1] if steps else [0, math.nan, math.inf] for steps in kept["trace"]]).T
    is_rescored = runs["cost"] != [steps[-1][2] for steps in runs["trace"]]
    if (is_rescored & (runs[unit] > budgets)).any():
        raise ValueError(
            "These costs are noisy or changing, so a run's best along the way is not its true cost, and it cannot be "
            "cut. Give the recipes one max_evaluations or max_seconds, and sweep again."
        )
    cost = np.where(is_rescored, runs["cost"], cost)
    cut = runs.assign(**kept, cost=cost, found_at=found_at, **{unit: np.minimum(runs[unit], budgets)})
    cut.attrs["budget"] = unit
    return cut


def _warn_of_budgets(runs: DataFrame) -> None:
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
