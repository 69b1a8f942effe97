import numpy as np
import pandas as pd
import pytest
from toy import ONES

import gaworkbench as gw
from gaworkbench import operators, plot, routes, slime, study
from gaworkbench.plot.charts import band
from gaworkbench.plot.genes import watch_breeding


def test_a_run_shows_its_best_and_mean_and_the_optimum(legend):
    result = gw.evolve(12, ONES, seed=0)
    ax = plot.convergence(result, 0)
    assert legend(ax) == ["best", "population mean", "exact optimum"]
    assert ax.lines[0].get_ydata().tolist() == result.history["best"].tolist()


def test_a_run_with_two_objectives_shows_the_size_of_its_front_and_no_hypervolume():
    encoding = operators.bit_strings(lambda bits: bits, lambda bits, genes: np.c_[genes.sum(1), bits - genes.sum(1)])
    result = gw.evolve(8, ONES.replace(encoding=encoding, survive=operators.nsga2, max_generations=3), seed=0)
    (line,) = plot.convergence(result).lines
    assert line.get_ydata()[-1] == len(result.archive.costs)


def test_a_band_holds_the_quartiles_of_many_seeds():
    traces = [[[0, 10, 9.0], [seed + 1, 10 * seed + 20, float(seed)]] for seed in range(5)]
    runs = pd.DataFrame({"problem": "p", "recipe": "r", "trace": traces, "generations": 8, "evaluations": 90})
    for x, last in ("generations", 8), ("evaluations", 90):
        table = np.array(band(runs, x))
        assert table[1:, 0].tolist() == [9, 9, 9] and table[:, -1].tolist() == [last, 1, 2, 3]
    ax = plot.convergence(runs)
    assert ax.lines[0].get_xydata()[[0, -1]].tolist() == [[0, 9], [8, 2]] and len(ax.collections) == 1
    with pytest.raises(ValueError, match=r"study\.trace"):
        plot.convergence(runs.drop(columns="trace"))


def test_intervals_take_any_columns_and_ratios_get_geometric_means():
    runs = pd.DataFrame({"town": ["plain", "plain", "hub", "hub"], "lethal": [0.1, 0.4, 0.2, 0.8]})
    ax = plot.intervals(runs, "town", "lethal", percent=True)
    ax.figure.canvas.draw()
    assert ax.lines[0].get_ydata() == pytest.approx([0.25, 0.5])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["plain", "hub"]
    assert ax.get_yticklabels()[0].get_text().endswith("%")
    ax = plot.intervals(runs, "town", "lethal", log=True, level=1)
    assert ax.lines[0].get_ydata() == pytest.approx([0.2, 0.4]) and ax.get_yscale() == "log"


def test_a_trade_off_leaves_failed_runs_out_of_the_gap():
    runs = pd.DataFrame({"recipe": [*"aaab"], "gap": [0.1, 0.3, np.inf, np.inf], "seconds": [1, 2, 3, 4]})
    (bars,) = plot.trade_off(runs).containers
    assert bars.lines[0].get_xydata().tolist() == [[2000, 0.2]]


def test_estimates_and_readings_draw_each_interval_against_its_level():
    found = {"ours": study.Interval(2, 1.5, 3), "$other": study.Interval(0.5, 0.2, 0.8)}
    claims = study.Claims("A source")
    for id in "A1", "A2":
        claims.judge(id, "It doubles.", found, "the ratio", kind="ours", above=1)
    (panel,) = plot.readings(claims, "A2")
    for ax in panel, plot.estimates(found, 1):
        ax.figure.canvas.draw()
        assert [list(line.get_xdata()) for line in ax.lines] == [[1.5, 3], [2], [0.2, 0.8], [0.5], [1, 1]]


def test_slime_history_is_drawn_per_walk_and_names_stay_text():
    problem = slime.MazeProblem(slime.generate(5, seed=0))
    result = gw.evolve(problem, slime.PAPER.replace(population=4, max_generations=2), seed=0)
    (line,) = plot.slime_history({"$a$": result}, "bumps").lines
    assert line.get_ydata().tolist() == (result.history.bumps / [4, 5, 5]).tolist()  # The elite walks again.
    assert line.get_label() == r"\$a\$"
    with pytest.raises(ValueError, match="successes"):
        plot.slime_history({"a": result}, "wins")


@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_each_search_gets_a_dot_until_there_are_too_many(count, legend):
    ax = plot.search_by_search(pd.DataFrame({"nodes": np.arange(count) + 5}), {"raw": "nodes"}, published=[40])
    dots = ax.lines[0].get_ydata()
    assert legend(ax) == ["raw", "raw, published"]
    assert len(set(dots)) == min(count, 1000) and set(dots) <= set(range(5, 5 + count))


def test_panels_wrap_so_that_a_phone_can_show_them():
    made = plot.panels([*"abcde"])
    assert made[0].figure.get_figwidth() < 6.5 and made[-1].get_subplotspec().get_geometry()[:2] == (3, 2)


def test_hypervolumes_on_one_chart_share_their_reference_point():
    def run(handicap):
        def cost(bits, genes):
            return handicap + np.c_[genes.sum(1), bits - genes.sum(1)]

        recipe = ONES.replace(encoding=operators.bit_strings(lambda bits: bits, cost), survive=operators.nsga2)
        return gw.evolve(8, recipe.replace(max_generations=3), seed=0)

    good, bad = run(0), run(5)
    assert good.history["hypervolume"].tolist() == pytest.approx(bad.history["hypervolume"].tolist())
    above, below = (line.get_ydata() for line in plot.history({"good": good, "bad": bad}, "hypervolume").lines)
    assert len(above) == 4 and (above > 2 * below).all()


def notes_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_children_who_learn_while_they_are_scored_are_still_known_among_the_survivors():
    recipe = slime.LAMARCKIAN.replace(population=4, survive=operators.elitism(0))
    ax = plot.breeding(slime.MazeProblem(slime.load("marsh")), recipe)
    assert [note.split()[-1] for note in notes_of(ax)] == ["lives", "lives"]
    assert [note.split(",")[0] for note in notes_of(ax.figure.axes[-1])] == ["child 1", "child 2"]


def test_a_child_who_loses_to_its_mother_is_dropped():
    def worsen(bits, genomes, rate, rng):
        return 1 - genomes

    all_ones = ONES.encoding.replace(initialise=lambda bits, size, rng: np.ones((size, bits), int))
    recipe = ONES.replace(encoding=all_ones, mutate=worsen, survive=operators.better_child, population=4)
    ax = plot.breeding(6, recipe)
    assert [note.split()[-1] for note in notes_of(ax)] == ["dropped"] * 4
    assert all(note.startswith("parent") for note in notes_of(ax.figure.axes[-1]))


def test_each_of_58_route_genes_has_its_number_and_none_covers_another():
    problem = routes.RouteProblem(routes.load("town58"), 0, 57)
    ax = plot.breeding(problem, routes.PAPER, seed=1)
    ax.figure.canvas.draw()
    children = watch_breeding(problem, routes.PAPER, 1, 1).mutated
    assert np.reshape([int(text.get_text()) for text in ax.texts], (2, 58)).tolist() == children[:2].tolist()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
