import csv
import io
import math
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from toy import ONES

import gaworkbench as gw
from gaworkbench import plot, study
from gaworkbench.study.statistics import holm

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


def test_the_bootstrap_agrees_with_student_on_a_normal_sample():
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
