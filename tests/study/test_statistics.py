import csv
import io
import math
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import plot, routes, study
from gaworkbench.study.statistics import holm, over_problems

AWKWARD = ["=1+1", "<script>$x$|_'\"", "서울 50% & #1"]


def runs_of(**costs):
    rows = [{"problem": "p", "recipe": name, "cost": cost} for name, values in costs.items() for cost in values]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("hits", "runs", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_success_rates_match_newcombe_1998(hits, runs, low, high):
    rate = study.success_rate(np.arange(runs) < hits)
    assert (rate.value, rate.low, rate.high) == pytest.approx((hits / runs, low, high), abs=5e-5)


def test_the_interval_agrees_with_student_on_a_normal_sample():
    sample = np.random.default_rng(0).normal(10, 2, 400)
    found = study.mean_interval(sample)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval(), abs=0.02)


def test_an_interval_without_spread_or_with_infinity():
    assert math.isnan(study.mean_interval([3, 3]).low)
    assert str(study.mean_interval([1, math.inf])) == "inf"
    with pytest.raises(ValueError, match="NaN"):
        study.mean_interval([1, math.nan])


def test_holm_rejects_what_the_stepwise_test_rejects():
    p = np.random.default_rng(0).random(12) ** 4
    for level in (0.001, 0.01, 0.05, 0.5):
        rejected = set()
        for done, place in enumerate(p.argsort()):
            if p[place] > level / (len(p) - done):
                break
            rejected.add(place)
        assert set(np.flatnonzero(holm(p) <= level)) == rejected


def test_the_effect_is_the_chance_of_a_lower_cost():
    ours, theirs = [1, 2, 2, 5, math.inf], [2, 3, 6, math.inf]
    row = study.compare(runs_of(a=ours, b=theirs), "a", "b").iloc[0]
    assert row.effect == pytest.approx(np.mean([(a < b) + (a == b) / 2 for a, b in product(ours, theirs)]))


def test_rounding_error_is_no_win():
    row = study.compare(runs_of(a=[0.3] * 30, b=[0.1 + 0.2] * 30), "a").iloc[0]
    assert (row.effect, row.p_holm) == (0.5, 1)


def test_gaps_are_positive_for_negative_costs_too():
    runs = study.with_gaps(runs_of(a=[-200, -150, -200 + 1e-10]), {"p": -200})
    assert runs.gap.tolist() == [0, 0.25, 0]
    assert runs.hit.tolist() == [True, False, True]


def test_expected_evaluations_pay_for_the_failures():
    runs = runs_of(a=[0, 0, 1, 1]).assign(found_at=[10, 30, 5, 5], evaluations=100)
    assert study.expected_evaluations(runs, 0).value == (10 + 30 + 100 + 100) / 2
    assert study.expected_evaluations(runs, -1).value == math.inf


def test_names_stay_text_in_csv_and_latex():
    table = study.summary(runs_of(**{name: [1, -2] for name in AWKWARD}))
    rows = list(csv.DictReader(io.StringIO(study.to_csv(table))))
    assert [row["recipe"] for row in rows] == ["'=1+1", *AWKWARD[1:]]
    assert rows[0]["cost"] == "-0.5"
    latex = study.to_latex(table)
    assert r"서울 50\% \& \#1" in latex
    assert r"\textless{}script\textgreater{}\$x\$\textbar{}\_" in latex


def test_charts_draw_the_runs_under_their_names():
    names = [r"$\nonsense$", "_hidden"]
    runs = gw.sweep({"p": 12}, dict.fromkeys(names, ONES), 8, measure=study.trace, progress=False)
    runs = study.with_gaps(runs, 0)
    bands, lengths, rates = plot.panels(["a", "b", "c"])
    plot.convergence_bands(runs, 0, ax=bands)
    plot.run_lengths(runs, 0, ax=lengths)
    plot.intervals(runs, "problem", by="recipe", ax=rates)
    bands.figure.canvas.draw()
    assert len(lengths.get_legend().get_texts()) == 2
    assert lengths.lines[0].get_ydata()[-1] == rates.lines[0].get_ydata()[0] == runs.hit.mean()
    plt.close("all")


def test_a_heat_map_holds_the_means():
    runs = gw.sweep({"p": 30}, study.recipe_grid(ONES, population=[4, 20], mutation_rate=[0, 0.5]), 3, progress=False)
    cells = plot.heat_map(runs, "population", "mutation_rate", "cost").images[0].get_array()
    assert cells[1, 0] == runs.query("population == 4 and mutation_rate == 0.5").cost.mean()
    plt.close("all")


def paired(column, **values):
    rows = [("p", name, seed, value) for name, each in values.items() for seed, value in enumerate(each)]
    return pd.DataFrame(rows, columns=["problem", "recipe", "seed", column])


@pytest.mark.parametrize(
    ("counts", "low", "high"),
    [((36, 12, 2, 0), 0.0569, 0.3404), ((20, 12, 2, 16), 0.0562, 0.3292), ((54, 0, 0, 0), -0.0664, 0.0664)],
)
def test_paired_rates_match_newcombe_1998(counts, low, high):
    runs = paired("hit", a=np.repeat([True, True, False, False], counts), b=np.repeat([True, False] * 2, counts))
    found = study.estimate(runs, "hit", minus="b")["a"]
    assert (found.low, found.high) == pytest.approx((low, high), abs=5e-5)


def test_a_lead_in_rates_is_clear_when_it_is_and_never_passes_one():
    def lead(runs, hits):
        return study.versus(paired("hit", a=[True] * runs, b=np.arange(runs) < hits), "hit", "a", minus="b")

    assert lead(30, 0).low == pytest.approx(0.84, abs=0.005)
    assert lead(30, 26).low < 0
    assert lead(5, 1).high <= 1


def test_the_recipe_that_fails_less_wins():
    rows = [
        (problem, recipe, seed, math.inf if seed < failures else cost)
        for problem, seed in product(range(12), range(10))
        for recipe, failures, cost in [("a", 1, 50.0), ("b", 5, 10.0), ("c", 9, -10.0)]
    ]
    runs = pd.DataFrame(rows, columns=["problem", "recipe", "seed", "cost"])
    assert (study.compare(runs, "a", paired=True).p < 0.01).all()
    assert study.ranks(runs).mean_rank.to_dict() == {"a": 1, "b": 2, "c": 3}
    assert study.versus(runs, "cost", "a", beats="b").value == 1
    with pytest.raises(ValueError, match="beats="):
        study.versus(runs, "cost", "a", minus="b")


def test_the_interval_of_a_mean_gap_covers_on_real_runs():
    town = routes.RouteProblem(routes.load("town58"), 0, 57)
    runs = gw.sweep({"town": town}, {"r": routes.PAPER.replace(mutation_rate=0.05)}, 300, progress=False)
    runs = study.with_gaps(runs, routes.dijkstra(town).cost)[["gap", "first_gap"]]
    rng = np.random.default_rng(0)
    found = [over_problems(runs.sample(30, replace=True, random_state=rng), "gap") for _ in range(400)]
    assert np.mean([each.low <= runs.gap.mean() <= each.high for each in found]) >= 0.93
    assert min(each.low for each in found) >= 0
    # Thirty runs hold one or two misses, which say little of the spread: wide, then, but not without bound.
    assert np.median([each.high - each.low for each in found]) < 4 * 2 * 1.96 * runs.gap.std() / math.sqrt(30)


@pytest.mark.parametrize("shape", [stats.norm(), stats.expon(), stats.lognorm(1), stats.uniform()])
def test_the_interval_of_a_mean_covers(shape):
    found = map(study.mean_interval, shape.rvs((1000, 30), random_state=0))
    assert np.mean([each.low <= shape.mean() <= each.high for each in found]) >= 0.93


def test_a_cost_below_the_optimum_is_refused():
    runs = runs_of(a=[84, 100], b=[120, 120])
    with pytest.raises(ValueError, match="84, so 100 is not"):
        study.with_gaps(runs, 100)
    assert study.with_gaps(runs, 84.0001).gap[0] == 0
    assert study.with_gaps(runs).hit.tolist() == [True, False, False, False]
    assert study.with_gaps(runs, against="b").gap.tolist() == pytest.approx([-0.3, -1 / 6, 0, 0])


def test_a_comparison_takes_expressions_readings_and_several_rivals():
    runs = pd.concat(paired("cost", a=[k, 2 * k], b=[2, 4], c=[4, 8]).assign(reading=k) for k in (1, 2))
    ratios = study.versus(runs, "cost", "a", over="b", per="reading")
    assert {k: each.value for k, each in ratios.items()} == pytest.approx({1: 0.5, 2: 1})
    leads = study.versus(runs, "-cost", "a", minus=["b", "c"])
    assert {name: each.value for name, each in leads.items()} == {"b": 0.75, "c": 3.75}
    assert study.estimate(runs, "cost < 2", by="reading")[1].value == pytest.approx(1 / 6)
    assert study.tabulate(runs, {"cost": ".1f"}, over="b").loc["c", "cost over b"] == "2.0 (too few runs to tell)"
    with pytest.raises(ValueError, match="No run has the recipe 'd'"):
        study.estimate(runs, minus="d")


def test_a_rival_can_set_the_budget():
    recipes = {"long": ONES, "short": ONES.replace(max_generations=3)}
    runs = gw.sweep({"p": 60}, recipes, 4, measure=study.trace, progress=False)
    cut = study.at_budget(runs, evaluations="short")
    assert cut.cost[:4].tolist() == runs.cost[4:].tolist() != runs.cost[:4].tolist()


def test_a_readable_table_shows_no_nan():
    table = study.readable(study.summary(runs_of(a=[1.0], b=[2.0] * 12).assign(evaluations=math.nan)))
    assert table["mean cost"].tolist() == ["1 (too few runs to tell)", "2 (the same in every run)"]
    assert "nan" not in table.to_string().lower()


def test_a_lucky_score_along_the_way_is_no_result():
    noisy = with_cost(lambda bits, genomes, rng: zeros(bits, genomes) + rng.normal(size=len(genomes)))
    runs = gw.sweep({"p": 4}, {"noisy": noisy}, 4, measure=study.trace, progress=False)
    assert study.at_budget(runs, evaluations=700).cost.tolist() == runs.cost.tolist()
    assert study.expected_evaluations(runs, -1.5).value == math.inf  # No genome's true cost is below 0.
    with pytest.raises(ValueError, match="noisy"):
        study.at_budget(runs, evaluations=300)


def test_a_failed_run_has_no_ratio():
    runs = runs_of(a=[30.0] * 12, b=[10.0] * 11 + [math.inf]).assign(seed=[*range(12)] * 2)
    with pytest.raises(ValueError, match="beats="):
        study.versus(runs, "cost", "a", over="b")


def test_a_rate_may_be_kept_as_floats():
    runs = runs_of(a=[True] * 30, b=[True] * 26 + [False] * 4).assign(seed=[*range(30)] * 2)
    lead = study.versus(runs.astype({"cost": float}), "cost", "a", minus="b")
    assert lead == study.versus(runs, "cost", "a", minus="b")
    assert lead.low < 0


def test_rounding_error_above_an_optimum_of_zero_is_a_hit():
    assert study.with_gaps(runs_of(a=[0, 1e-12, 1e-3]), 0).hit.tolist() == [True, True, False]
