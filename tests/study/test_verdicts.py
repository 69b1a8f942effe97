import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from toy import ONES

import gaworkbench as gw
from gaworkbench import operators, plot, routes, study
from gaworkbench.study import Interval


def judged(figure, **options):
    claims = study.Claims()
    claims.judge("A1", "<b>It works.</b>", figure, "the rate", kind="measured", **options)
    return claims


@pytest.mark.parametrize(
    ("figure", "rule", "verdict"),
    [
        (Interval(5, 4, 6), {"at_least": 4}, "supported"),
        (Interval(5, 4, 6), {"above": 4}, "inconclusive"),
        (Interval(5, 4, 6), {"above": 6}, "not supported"),
        (Interval(5, 4, 6), {"at_least": 3, "at_most": 5}, "inconclusive"),
        (Interval(5, 4, 6), {"at_least": 1, "at_most": 3}, "not supported"),
        (Interval(5, math.nan, math.nan), {"above": 0}, "inconclusive"),
        (5, {"at_most": 5}, "supported"),
        (5, {"lost": "its map"}, "not testable"),
    ],
)
def test_a_verdict_follows_from_the_interval_and_the_rule(figure, rule, verdict):
    assert judged(figure, **rule)["A1"]["verdict"] == verdict


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.publish_display_data", bundles.append)
    monkeypatch.setattr("IPython.display.display", lambda bundle, **options: bundles.append(bundle))
    return bundles


def test_a_reading_that_reverses_a_verdict_makes_it_inconclusive_and_is_named(shown):
    readings = {"ours": Interval(9, 8, 10), "alike": Interval(8, 7, 9), "<unsure>": Interval(5, 1, 9)}
    claims = judged(readings | {"literal": Interval(2, 1, 3)}, above=5)
    assert (claims["A1"]["verdict"], claims["A1"]["depends_on"]) == ("inconclusive", ["literal"])
    card = shown[0]["text/html"]
    assert "Another reading of the source reverses it." in card
    assert "&lt;unsure&gt;: inconclusive; literal: not supported" in card
    assert "alike" not in card
    assert "<b>It" not in card + claims._repr_mimebundle_()["text/html"]
    assert plot.readings(claims) is not None


def test_a_claim_is_stated_first_and_judged_later(shown):
    claims = study.Claims()
    claim = claims.state("A1", "It arrives.", kind="measured", published="Once.")
    claim.rule = "It holds if most runs arrive."
    claim.judge(Interval(0.8, 0.7, 0.9), "the share that arrive", above=0.5, format=".0%", figure="arrivals")
    found = [claims["A1"][name] for name in ("verdict", "published", "rule", "figure")]
    assert found == ["supported", "Once.", "It holds if most runs arrive.", "arrivals"]
    assert "The share that arrive is 80% (70% to 90%)." in shown[0]["text/html"]
    claims.findings("It arrives in $A1 of runs, for $5.")
    assert "It arrives in 80% (70% to 90%) of runs, for $5." in shown[1]["text/html"]
    with pytest.raises(AttributeError):
        claim.rules = "A slip of the pen."
    with pytest.raises(TypeError, match="at_leest"):
        claim.judge(1, "it", at_leest=1)
    with pytest.raises(ValueError, match="at_least="):
        claim.judge(1, "it")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"below": 0, "format": "+.2f"}, "below 0"),
        ({"at_least": 0.07, "at_most": 0.995, "format": ".0%"}, "at least 7% and at most 99.5%"),
    ],
)
def test_a_rule_made_from_bounds_reads_as_a_sentence(rule, words):
    assert judged(1, **rule)["A1"]["rule"] == f"It holds if the rate is {words}."


@pytest.mark.parametrize(
    ("estimate", "measured", "words"),
    [
        (Interval(1.25, -3, 5), "1.25 (-3 to 5)", "too few runs to tell"),
        (Interval(1.25, math.nan, math.nan), "unknown", "too few, or too alike, to tell"),
        (math.nan, "unknown", "no finite number"),
    ],
)
def test_a_claim_says_why_it_cannot_tell_and_shows_no_number_without_its_interval(shown, estimate, measured, words):
    assert judged(estimate, above=0)["A1"]["measured"] == measured
    assert words in shown[0]["text/html"]
    assert shown[0]["text/html"].count("1.25") == measured.count("1.25")


def table(costs):
    """costs[problem][recipe][seed]"""
    return pd.DataFrame(
        {"problem": problem, "recipe": "abc"[recipe], "seed": seed, "cost": cost}
        for (problem, recipe, seed), cost in np.ndenumerate(costs)
    )


def test_the_problem_is_the_unit_and_the_tests_are_scipys():
    costs = np.random.default_rng(1).random((9, 3, 6)) + np.arange(9)[:, None, None] + np.arange(3)[:, None] / 5
    runs, means = table(costs), costs.mean(axis=2).T
    difference = study.estimate(runs, minus="b")["a"]
    assert (difference.low, difference.high) == pytest.approx(stats.ttest_rel(*means[:2]).confidence_interval())
    assert study.estimate(table(costs.repeat(5, axis=2)), minus="b")["a"].low == pytest.approx(difference.low)
    assert study.compare(runs, "a", "b", paired=True).p.item() == pytest.approx(stats.wilcoxon(*means[:2]).pvalue)
    ranks = study.ranks(runs)
    assert ranks.p.iloc[0] == pytest.approx(stats.friedmanchisquare(*means).pvalue)
    assert ranks.mean_rank[["a", "b", "c"]].tolist() == pytest.approx(stats.rankdata(means, axis=0).mean(axis=1))


def test_runs_cut_at_a_budget_have_the_cost_that_they_had_then():
    recipes = {"long": ONES.replace(max_generations=60), "short": ONES.replace(max_generations=9)}
    runs = gw.sweep({"p": 80}, recipes, 4, measure=study.trace)
    with pytest.warns(UserWarning, match="budgets differ"):
        study.compare(runs, "long")
    cut = study.at_budget(runs, evaluations=runs.evaluations.min())
    assert cut.cost[:4].tolist() == cut.cost[4:].tolist() != runs.cost[:4].tolist()


def test_a_function_is_swept_and_stored_like_a_recipe(tmp_path):
    town = routes.RouteProblem(routes.load("town58"), 0, 57)
    rivals = {
        "exact": lambda problem, rng: routes.dijkstra(problem),
        "dice": lambda _, rng: operators.Solution([], rng.random()),
    }
    runs = gw.sweep({"town": town}, rivals, 2, store=tmp_path / "runs")
    assert runs.cost.tolist()[:2] == [routes.dijkstra(town).cost] * 2
    assert runs.cost[3] == np.random.default_rng(runs.seed[3]).random()
    assert gw.sweep({"town": town}, rivals, 2, store=tmp_path / "runs").seconds.tolist() == runs.seconds.tolist()


def test_latex_has_a_caption_few_digits_and_each_problems_best_in_bold():
    runs = table(np.array([[[1 / 3], [2 / 3]], [[123456.7], [5.0]]]))[["problem", "recipe", "cost"]]
    latex = study.to_latex(runs, caption="50% of it")
    assert r"\caption{50\% of it}" in latex
    rows = [line.split(" & ")[2].rstrip("\\ ") for line in latex.splitlines() if " & " in line]
    assert rows == ["cost", r"\textbf{0.3333}", "0.6667", "123457", r"\textbf{5}"]


def test_an_exercise_tells_how_an_answer_did(capsys):
    def check(answer):
        assert answer == 4, "Count again."

    for answer in (..., 5, 4):
        study.exercise(answer, check)
    assert [line[:9] for line in capsys.readouterr().out.splitlines() if line[0] in "NR"] == [
        "Not answe",
        "Not right",
        "Right.",
    ]
    study.exercise(4, check, must_pass=True)
    assert capsys.readouterr().out == ""
    with pytest.raises(AssertionError):
        study.exercise(5, check, must_pass=True)
