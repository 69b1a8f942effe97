import json
from pathlib import Path

import nbformat
import pytest

from gaworkbench import __version__
from gaworkbench._cli import main

PARAMETERS = 'profile: str = "quick"\nseed: int = 0\nrate: float = 1\nloud: bool = True\nstart: str = ""\nmap_file = ""'
AWKWARD = "<script>alert(1)</script> $x$ | 'a' \"b\" {c} \\n 서울"


def claim(id, measured="'yes'"):
    call = f"Claims().add({id!r}, statement='s', measured={measured}, verdict='partly')"
    return f"from gaworkbench.study import Claims\n{call}"


def write(name, *sources):
    cells = [
        nbformat.v4.new_markdown_cell(f"# Title of {name}\n\n$x^2$ and [the next](02_beta.ipynb)"),
        nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        *map(nbformat.v4.new_code_cell, sources),
    ]
    Path("notebooks").mkdir(exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells), f"notebooks/{name}.ipynb")


def board():
    return json.loads(Path("reports/quick/claims.json").read_text(encoding="utf-8"))


def published():
    return {path.name: path.read_bytes() for path in Path("reports/quick").iterdir()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "내 실험 1").mkdir()
    monkeypatch.chdir(tmp_path / "내 실험 1")
    write("01_alpha", claim("A1", "repr([profile, seed, rate, loud, start])"))
    write("02_beta", claim("B1"))


def test_a_report_has_its_parameters_claims_and_pages(tmp_path):
    given = ["-p", "seed", "7", "-p", "rate", "0.5", "-p", "loud", "false", "-p", "start", AWKWARD]
    assert main(["reproduce", *given]) == 0
    assert [each["measured"] for each in board()["claims"]] == [repr(["quick", 7, 0.5, False, AWKWARD]), "yes"]
    entry = board()["notebooks"]["01_alpha"]
    assert (board()["format"], entry["parameters"]["seed"], entry["versions"]["gaworkbench"]) == (1, 7, __version__)
    files = {name: data.decode() for name, data in published().items()}
    assert "<math" in files["01_alpha.html"]
    assert 'href="02_beta.html"' in files["01_alpha.html"]
    assert r"\$x\$ \|" in files["README.md"]
    assert not any("<script>alert" in files[name] for name in ("01_alpha.html", "index.html", "README.md"))
    assert not any(str(tmp_path) in text for text in files.values())

    write("01_alpha", claim("A2", "repr(start)"))
    assert main(["reproduce", "1", "-p", "start", "12"]) == 0
    assert [(each["id"], each["measured"]) for each in board()["claims"]] == [("A2", "'12'"), ("B1", "yes")]

    before = published()
    write("01_alpha", claim("A3"), "1 / 0")
    assert main(["reproduce", "alpha"]) == 1
    assert published() == before


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("int('x')", 1, "ValueError"),
        ("import sys; sys.exit(0)", 1, "SystemExit"),
        ("import os; os._exit(3)", 1, "Kernel died"),
        ("import time; time.sleep(99)", 1, "ran past --timeout 2 s"),
        ("from gaworkbench import routes; routes.PAPER.replace(mutation_rate=5)", 2, "pass mutation_rate=0.05"),
    ],
)
def test_a_failing_cell_is_named(source, status, words, capsys):
    write("01_alpha", source, "print('not reached')")
    assert main(["reproduce", "01", "--timeout", "2" if "sleep" in source else "200"]) == status
    lines = capsys.readouterr().err.strip().splitlines()
    assert "01_alpha.ipynb, cell In [3]" in lines[-1]
    assert words in lines[-1]
    assert status == 1 or len(lines) == 1


def test_an_error_inside_a_lab_fails_the_notebook(capsys):
    world = "labs.World(build=dict, settings={}, recipes={'r': routes.PAPER}, exact=lambda problem: 1 / 0)"
    write("01_alpha", f"from gaworkbench import labs, routes\nlabs.Lab({world})")
    assert main(["reproduce", "01"]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "sead", "1"], "No chosen notebook has a parameter 'sead'"),
        (["-p", "seed", "1.5"], "takes a whole number"),
        (["-p", "rate", "nan"], "takes a finite number"),
        (["-p", "loud", "maybe"], "takes true or false"),
        (["-p", "map_file", "absent.csv"], "there is no file 'absent.csv'"),
        (["-p", "seed"], "expected 2 arguments"),
        (["gamma"], "Choose from 01_alpha, 02_beta"),
        (["--profile", "long"], "invalid choice"),
        (["--out", "notebooks"], "would be overwritten"),
    ],
)
def test_bad_arguments_get_one_line_before_anything_runs(arguments, words, capsys):
    assert main(["reproduce", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not Path("reports").exists()


@pytest.mark.parametrize(
    ("name", "text"), [("claims.json", '{"format": 2}'), ("claims.json", '{"format": 1'), ("README.md", "Mine")]
)
def test_a_file_that_we_cannot_read_is_not_overwritten(name, text):
    Path(name).write_text(text)
    assert main(["reproduce", "--out", "."]) == 2
    assert Path(name).read_text() == text


def test_init_overwrites_nothing():
    assert main(["init", "mine"]) == 0
    Path("mine/00_start.ipynb").write_text("edited")
    Path("mine/06_your_own_paper.ipynb").unlink()
    assert main(["init", "mine"]) == 0
    assert Path("mine/00_start.ipynb").read_text() == "edited"
    assert len(list(Path("mine").glob("*.ipynb"))) == 7


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"gaworkbench {__version__}\n"
