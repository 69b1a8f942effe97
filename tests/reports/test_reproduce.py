import html
import json
import shlex
from pathlib import Path

import nbformat
import pytest
import yaml
from packaging.requirements import Requirement

from gaworkbench import __version__
from gaworkbench.cli import main
from gaworkbench._files import bundled

PARAMETERS = 'profile: str = "quick"\nseed: int = 0\nrate: float = 1\nloud: bool = True\nstart: str = ""\nmap_file = ""'
PARAMETERS += "\nreader_options = {}"
AWKWARD = "<script>alert(1)</script> $x$ | 'a' \"b\" {c} \\n 서울"


def claim(id, measured="'yes'"):
    call = f"Claims().judge({id!r}, 's', 1, 'it', above=0, published={measured})"
    return f"from gaworkbench.study import Claims\n{call}"


def write(name, *sources):
    cells = [
        nbformat.v4.new_markdown_cell(f"# Title of {name}\n\n$x^2$ and [the next](02_beta.ipynb)"),
        nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_markdown_cell("## Your own file"),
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
    assert [each["published"] for each in board()["claims"]] == [repr(["quick", 7, 0.5, False, AWKWARD]), "yes"]
    entry = board()["notebooks"]["01_alpha"]
    assert (board()["format"], entry["parameters"]["seed"], entry["versions"]["gaworkbench"]) == (2, 7, __version__)
    files = {name: data.decode() for name, data in published().items()}
    assert "<math" in files["01_alpha.html"]
    assert 'href="02_beta.html"' in files["01_alpha.html"]
    assert r"\$x\$ \|" in files["README.md"]
    assert not any("<script>alert" in files[name] for name in ("01_alpha.html", "index.html", "README.md"))
    assert not any(str(tmp_path) in text for text in files.values())

    write("01_alpha", claim("A2", "repr(start)"))
    assert main(["reproduce", "1", "-p", "start", "12"]) == 0
    assert [(each["id"], each["published"]) for each in board()["claims"]] == [("A2", "'12'"), ("B1", "yes")]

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
    ("name", "text"), [("claims.json", '{"format": 3}'), ("claims.json", '{"format": 1'), ("README.md", "Mine")]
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
    assert Path("mine/06_your_own_paper.ipynb").exists()
    (wanted,) = yaml.safe_load(Path("mine/environment.yml").read_text())["dependencies"][-1]["pip"]
    assert Requirement(wanted).url  # The bare name would install whatever a registry has under it.
    steps = yaml.safe_load(Path("mine/.github/workflows/notebooks.yml").read_text())["jobs"]["reproduce"]["steps"]
    assert any("--check reports/full" in step.get("run", "") for step in steps)


def test_only_the_parameters_that_were_passed_are_injected():
    assert main(["reproduce", str(Path(__file__).with_name("parameters.ipynb"))]) == 0
    assert nbformat.read("reports/quick/parameters.ipynb", 4).cells[-1].outputs[0].text == "10 [1, 2]\n"
    assert board()["notebooks"]["parameters"]["parameters"] == {}


@pytest.mark.parametrize("given", ["population 0", "mutation_rate 5", "delay_weight -1", "seed -1"])
def test_a_value_that_no_run_can_take_is_refused_before_anything_runs(given, capsys):
    assert main(["reproduce", str(bundled("notebooks") / "01_routes_lee2009.ipynb"), "-p", *given.split()]) == 2
    assert given.split()[0] in capsys.readouterr().err
    assert not Path("reports").exists()


def test_a_readers_advice_can_be_obeyed_and_the_result_is_linked(capsys):
    Path("roads.csv").write_bytes("from,to,weight\n서울,부산,4\n".encode("cp949"))
    write("01_alpha", "import os\nfrom gaworkbench import routes\nlist(routes.read(map_file, **reader_options))")
    arguments = ["reproduce", "01", "-p", "map_file", "roads.csv"]
    assert main(arguments) == 2
    message = capsys.readouterr().err
    assert "import os" not in message
    assert main([*arguments, *shlex.split(message.partition("On the command line: ")[2])]) == 0
    assert "01_alpha.html#Your-own-file" in capsys.readouterr().out
    page = published()["01_alpha.html"].decode()
    assert "['서울', '부산']" in html.unescape(page)
    assert 'id="Your-own-file"' in page


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"gaworkbench {__version__}\n"
