"""A quick run against a record: `reproduce --check`, the one verdict on the pages, and `render`."""

import json
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gaworkbench import study
from gaworkbench.cli import main
from gaworkbench.reports.folder import beside_record, fault, read_board
from gaworkbench.study import Interval

STUDY = """
import gaworkbench as gw
from gaworkbench import operators, study
recipe = gw.GA(
    encoding=operators.bit_strings(30, lambda _, genomes: 30 - genomes.sum(axis=1)), select=operators.tournament(2),
    crossover=operators.one_point, mutate=MUTATE, survive=operators.elitism(1),
    population=10, mutation_rate=0.03, max_generations=60,
)
costs = [gw.evolve(None, recipe, seed=1000 * seed + run).cost for run in range(60 if profile == "full" else 20)]
"""
PICTURE = 'from PIL import Image\nImage.new("RGB", (40, 30), {!r})'
LAB = """import os
from IPython.display import display
seconds = os.environ["GAWORKBENCH_RECORD_SECONDS"]
recording = {"application/vnd.gaworkbench.recorded+json": {"runs": f"for-{seconds}-seconds"}} if seconds else {}
display({"text/html": "A lab"} | recording, raw=True)
"""
JUDGE = """
claims = study.Claims(source="A source", tried="It breeds bits.", settings={"population": 10})
cost = study.Interval(np.mean(costs), *np.mean(costs) + np.array([-2, 2]) * np.std(costs) / len(costs) ** 0.5)
claim = claims.state("A1", "It nearly solves it.", kind="measured", plain="Nearly all bits end up set.")
claim.judge(cost, "the mean cost", below=2, figure="costs")
close = study.Interval(-2, -3, -1) if profile == "full" else study.Interval(1.25, -9, 11)
claims.judge("A2", "It wins the close race.", close, "the lead", kind="asserted", above=0)
claims.judge("A3", "It is quick.", 100, "the speed-up", above=1, machine=True, figure="")
claims.findings("The lead is $A2.")
claims
"""


def write(mutate):
    cells = [
        new_code_cell('profile = "quick"\nseed = 0\nunused = 77', metadata={"tags": ["parameters"]}),
        new_code_cell("import numpy as np" + STUDY.replace("MUTATE", mutate)),
        new_code_cell(LAB),
        new_code_cell(PICTURE.format("red"), metadata={"tags": ["picture"], "alt": "Costs", "name": "costs"}),
        new_markdown_cell("Something else."),
        new_code_cell(PICTURE.format("blue"), metadata={"alt": "Other"}),
        new_code_cell(JUDGE),
    ]
    nbformat.write(new_notebook(cells=cells), "01_study.ipynb")


def read(folder, *names):
    return [Path("reports", folder, name).read_text(encoding="utf-8") for name in names]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write("operators.flip_bits")
        assert main(["reproduce", "--check", "reports/full"]) == 2
        assert main(["reproduce", "--profile", "full"]) == 0
    return folder


@pytest.fixture
def record(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(recorded, tmp_path / "copy"))


def test_the_front_page_says_what_held_and_a_claim_leads_to_the_figure_that_it_names(record):
    for text in read("full", "index.html", "README.md"):
        parts = "It breeds bits.", "Held:", "Nearly all bits end up set.", "Did not hold:", "It wins the close race."
        assert sorted(parts, key=text.index) == list(parts)
        assert all(part in text for part in ("A source", "It holds if the mean cost is below 2.", "population = 10"))
        assert "Published claims: 1 supported, 1 not supported. Our own claims: 1 supported." in text
        assert "unused" not in text
    index, page = read("full", "index.html", "01_study.html")
    assert "01_study.html#A1" in index
    parts = 'id="A1"', 'alt="Costs"', 'id="A2"', 'alt="Other"', 'id="A3"', 'id="Verdicts"'
    assert sorted(parts, key=page.index) == list(parts)
    board = read_board(Path("reports/full"))
    assert board["claims"][0]["figure"] == board["notebooks"]["01_study"]["picture"] != board["claims"][1]["figure"]
    assert Path("reports/full", board["claims"][1]["figure"]).is_file()


def test_a_record_is_rendered_without_running_it(record):
    pages = read("full", "index.html", "01_study.html")
    for path in [Path("01_study.ipynb"), *Path("reports/full").glob("*.html")]:
        path.unlink()
    assert main(["render"]) == main(["render", "reports/full"]) == 0
    assert read("full", "index.html", "01_study.html") == pages
    assert 'data-runs="for-30-seconds"' in pages[1]
    assert main(["render", "reports"]) == 2


def test_a_quick_run_shows_the_records_verdicts_and_says_what_it_could_not_check(record, capsys):
    assert main(["reproduce", "--check", "reports/full"]) == 0
    assert "Timings, checked only within a factor of 10: A3" in capsys.readouterr().out
    for text in read("quick", "index.html", "README.md", "01_study.html"):
        assert "This is a quick run" in text
        assert "The lead is -2 (-3 to -1)." in text
        assert "The lead is 1.25" not in text
        assert "This run agrees" in text
        assert "too few runs to tell: 1.25 (-9 to 11)." in text
        assert ">inconclusive<" not in text
        assert "**inconclusive" not in text
    assert 'data-runs="for-30-seconds"' in text
    assert read_board(Path("reports/quick"))["claims"][1]["verdict"] == "inconclusive"


def test_a_broken_operator_contradicts_the_record(record, capsys):
    write("lambda problem, genomes, rate, rng: genomes")
    assert main(["reproduce", "--check", "reports/full"]) == 3
    message = capsys.readouterr().err
    assert "A1 (01_study) has flipped" in message
    for profile in ("full", "quick"):
        assert read_board(Path("reports", profile))["claims"][0]["measured"] in message
    (page,) = read("quick", "01_study.html")
    assert "This run disagrees" in page
    assert 'data-runs="for-1-seconds"' in page
    assert all("(This quick run disagrees.)" in text for text in read("quick", "index.html", "README.md"))


def judged(estimate, **options):
    claims = study.Claims()
    claims.judge("A1", "", estimate, "it", **{"above": 0} | options)
    return dict(claims["A1"], notebook="a")


@pytest.mark.parametrize(
    ("then", "now", "words"),
    [
        (Interval(5, 4, 6), Interval(7, 1, 13), ""),
        (Interval(5, 4, 6), Interval(5, -1, 11), ""),
        (Interval(5, 4, 6), Interval(9, 8, np.inf), "has moved beyond chance"),
        (Interval(1, 0.1, 2), Interval(-1, -2, -0.1), "has flipped"),
        (5.0, 5.0 + 1e-9, ""),
        (5.0, 5.01, "has moved beyond chance"),
        (5.0, np.nan, "has lost its value"),
        (Interval(5, 4, 6), Interval(np.nan, np.nan, np.nan), "has lost its value"),
        (Interval(5, 4, 6), Interval(np.inf, np.nan, np.nan), "has lost its value"),
        (5.0, None, "has disappeared"),
    ],
)
def test_what_contradicts_a_record(then, now, words):
    assert fault(judged(then), now and judged(now), 1) == words


@pytest.mark.parametrize(
    ("then", "now", "words"),
    [
        (100, 0.01, "has flipped"),
        (100, 2, "has moved beyond chance"),
        (4, 0.5, "has flipped"),
        (100, np.nan, "has lost its value"),
        (100, 20, ""),
        (1.2, 0.8, ""),
    ],
)
def test_a_timing_may_differ_as_machines_do_and_no_more(then, now, words):
    then, now = (judged(Interval(each, 0.99 * each, 1.01 * each), above=1, machine=True) for each in (then, now))
    assert fault(then, now, 1) == words


def test_a_claim_with_another_rule_keeps_its_own_verdict():
    record = {"claims": [judged(5)]}
    assert beside_record(judged(5), record)["recorded"]["check"] == "This run agrees: 5."
    assert "recorded" not in beside_record(judged(5, above=9), record)


@pytest.mark.parametrize("name", ["claims.json", "claims-2.json"])
def test_a_released_report_opens_whole_and_what_is_replaced_is_kept(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    text = Path(shutil.copy(Path(__file__).parents[1] / "released" / name, "out/claims.json")).read_text("utf-8")
    Path("out/README.md").write_text("With my notes")
    nbformat.write(new_notebook(cells=[new_code_cell("1")]), "99_mine.ipynb")
    assert main(["reproduce", "--out", "out"]) == 0
    assert Path("out/README.md.old").read_text() == "With my notes"
    old, new = json.loads(text), json.loads(Path("out/claims.json").read_text("utf-8"))
    assert new["format"] == 2
    assert old["notebooks"].items() < new["notebooks"].items()
    for before, after in zip(old["claims"], new["claims"], strict=True):
        assert before.items() <= after.items()
    page = Path("out/index.html").read_text("utf-8")
    assert page.count('class="gw-verdict"') == len(old["claims"])
    assert ">partly<" in page


def test_a_timing_with_a_wide_interval_cannot_hide_a_collapse():
    def timing(value, verdict):
        numbers = {"value": value, "low": value / 7, "high": value * 7}
        return numbers | {"verdict": verdict, "machine": True, "exact": False}

    assert fault(timing(100, "supported"), timing(0.01, "not supported"), claims=80) == "has flipped"
    assert not fault(timing(100, "supported"), timing(30, "supported"), claims=80)
