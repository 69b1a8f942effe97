"""`reproduce --check`, and the front page."""

import json
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest

from gaworkbench import study
from gaworkbench.cli import main
from gaworkbench.reports.pages import read_board
from gaworkbench.reports.pages import contradictions

STUDY = """
import gaworkbench as gw
from gaworkbench import operators, plot, study
recipe = gw.GA(
    encoding=operators.bit_strings(30, lambda _, genomes: 30 - genomes.sum(axis=1)), select=operators.tournament(2),
    crossover=operators.one_point, mutate=MUTATE, survive=operators.elitism(1),
    population=10, mutation_rate=0.03, max_generations=60,
)
costs = [gw.evolve(None, recipe, seed=1000 * seed + run).cost for run in range(200 if profile == "full" else 20)]
plot.panels(["costs"])[0].hist(costs);
"""
JUDGE = """
claims = study.Claims(source="A source", settings={"population": 10})
claims.judge("A1", "It nearly solves it.", study.mean_interval(costs), "the mean cost", kind="measured", below=2)
claims.findings("It held.")
"""


def write(mutate):
    cells = [
        nbformat.v4.new_code_cell('profile = "quick"\nseed = 0\nunused = 77', metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(STUDY.replace("MUTATE", mutate), metadata={"tags": ["picture"], "alt": "Costs"}),
        nbformat.v4.new_code_cell(JUDGE),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "01_study.ipynb")


def test_an_honest_run_passes_and_a_broken_operator_does_not(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("operators.flip_bits")
    assert main(["reproduce", "--check", "reports/full"]) == 2
    assert main(["reproduce", "--profile", "full"]) == 0
    assert main(["reproduce", "--check", "reports/full", "-p", "seed", "5"]) == 0
    write("lambda problem, genomes, rate, rng: genomes")
    capsys.readouterr()
    assert main(["reproduce", "--check", "reports/full"]) == 3
    message = capsys.readouterr().err
    for profile in ("full", "quick"):
        assert read_board(Path("reports", profile, "claims.json"))["claims"][0]["measured"] in message
    assert "A1 (01_study) has flipped" in message

    index, readme, page = (
        Path("reports/quick", name).read_text() for name in ("index.html", "README.md", "01_study.html")
    )
    for text in index, readme:
        assert all(part in text for part in ("A source", "It held.", "It holds if the mean cost is below 2.", "population = 10"))
        assert "unused" not in text
        assert 'src="figures/01_study/1.png" alt="Costs"' in text
    assert all("This is a quick run" in text and "he record" in text for text in (index, readme, page))
    assert "01_study.html#A1" in index
    assert page.index('id="A1"') < page.index('alt="Costs"')


def judged(figure, **options):
    claims = study.Claims()
    claims.judge("A1", "", figure, "it", **{"kind": "ours", "above": 0} | options)
    return [dict(claims["A1"], notebook="a")]


@pytest.mark.parametrize(
    ("then", "now", "fault"),
    [
        (study.Interval(5, 4, 6), study.Interval(7, 1, 13), ""),
        (study.Interval(5, 4, 6), study.Interval(5, -1, 11), ""),
        (study.Interval(5, 4, 6), study.Interval(9, 8, 10), "moved"),
        (study.Interval(1, 0.1, 2), study.Interval(-1, -2, -0.1), "flipped"),
        (5.0, 5.0 + 1e-9, ""),
        (5.0, 5.01, "moved"),
        (5.0, np.nan, "lost its value"),
        (5.0, None, "disappeared"),
    ],
)
def test_what_contradicts_a_record(then, now, fault):
    claims = [] if now is None else judged(now)
    found = list(contradictions({"claims": judged(then)}, "a", claims))
    assert [fault in each for each in found] == [True] * bool(fault)
    assert bool(list(contradictions({"claims": judged(then, machine=True)}, "a", claims))) == (now is None)


def test_the_released_claims_file_migrates_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    old = json.loads(Path(shutil.copy(Path(__file__).parents[1] / "released/claims.json", "out")).read_text("utf-8"))
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1")]), "99_mine.ipynb")
    assert main(["reproduce", "--out", "out"]) == 0
    new = json.loads(Path("out/claims.json").read_text("utf-8"))
    assert (old["format"], new["format"]) == (1, 2)
    assert old["notebooks"].items() < new["notebooks"].items()
    for before, after in zip(old["claims"], new["claims"], strict=True):
        assert before.items() < after.items()
        assert (after["value"], after["depends_on"], after["anchor"]) == (None, [], before["id"])
