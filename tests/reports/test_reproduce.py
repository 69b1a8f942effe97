import html
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from signal import SIGINT, default_int_handler
from signal import signal as set_handler

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import gaworkbench
from gaworkbench._files import bundled
from gaworkbench.cli import main
from gaworkbench.reports import folder
from gaworkbench.reports.notebooks import assign_parameters

PARAMETERS = """profile: str = "quick"
seed: int = 0
rate: float = 1
loud: bool = True
start: str = ""
map_file = ""
level_file = ""
reader_options = {}
beta: float | None = None
goal: str | None = None
limit = None
node: int | str | None = None
"""
AWKWARD = "<script>alert(1)</script> $x$ | 'a' \"b\" {c} \\n /a/b 서울"


def claim(id, published="'yes'"):
    return f"from gaworkbench.study import Claims\nClaims().judge({id!r}, 's', 1, 'it', above=0, published={published})"


def write(name, *sources):
    cells = [
        new_markdown_cell(f"# Title of {name}\n\n$x^2$ and [the next](02_beta.ipynb)"),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_markdown_cell("## Your own file"),
        *map(new_code_cell, sources),
    ]
    Path("notebooks").mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=cells), f"notebooks/{name}.ipynb")


def board():
    return json.loads(Path("reports/quick/claims.json").read_text(encoding="utf-8"))


def published():
    return {path.name: path.read_text(encoding="utf-8") for path in Path("reports/quick").glob("*.*")}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    (tmp_path / "내 실험 1").mkdir()
    monkeypatch.chdir(tmp_path / "내 실험 1")
    write("01_alpha", claim("A1", "repr([profile, seed, rate, loud, start])"))
    write("02_beta", claim("B1"))


def test_a_report_has_its_parameters_claims_and_pages():
    given = ["-p", "seed", "7", "-p", "rate", "0.5", "-p", "loud", "false", "-p", "start", AWKWARD]
    assert main(["reproduce", *given]) == 0
    assert [each["published"] for each in board()["claims"]] == [repr(["quick", 7, 0.5, False, AWKWARD]), "yes"]
    entry = board()["notebooks"]["01_alpha"]
    assert (entry["parameters"]["seed"], entry["versions"]["gaworkbench"]) == (7, gaworkbench.__version__)
    files = published()
    assert "<math" in files["01_alpha.html"]
    assert 'href="02_beta.html"' in files["01_alpha.html"]
    assert r"\$x\$ \|" in files["README.md"]
    assert not any("<script>alert" in files[name] for name in ("01_alpha.html", "index.html", "README.md"))
    nbformat.validate(nbformat.reads(files["01_alpha.ipynb"], 4))

    write("01_alpha", claim("A2"))
    assert main(["reproduce", "1"]) == 0
    assert [each["id"] for each in board()["claims"]] == ["A2", "B1"]

    before = published()
    write("01_alpha", "1 / 0")
    assert main(["reproduce", "alpha"]) == 1
    assert published() == before


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("start 12", "12"),
        ("rate 2", 2.0),
        ("beta 2", 2.0),
        ("beta None", None),
        ("goal 12", "12"),
        ("node 12", 12),
        ("node north", "north"),
        ("limit 12", 12),
        ("limit 0.5", 0.5),
        ("limit false", False),
        ("limit north", "north"),
        ("level_file new.txt", "new.txt"),
        ("reader_options a=1,b='x'", {"a": 1, "b": "x"}),
    ],
)
def test_a_value_is_read_as_its_parameters_type(given, value):
    path, (name, text) = Path("notebooks/01_alpha.ipynb"), given.split()
    assert repr(assign_parameters([path], [(name, text)], "quick")[path][name]) == repr(value)


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("int('x')", 1, "ValueError"),
        ("import sys; sys.exit(0)", 1, "SystemExit"),
        ("import os; os._exit(3)", 1, "Kernel died"),
        ("import time; time.sleep(99)", 1, "ran past --timeout 2 s"),
        ("raise ValueError('Pass rate=0.45, and size=3.')", 2, 'Pass -p rate "0.45", and size=3.'),
        ("class Shown:\n    def _repr_html_(self):\n        1 / 0\nShown()", 1, "ZeroDivisionError"),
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


def test_a_claim_may_name_only_a_figure_that_is_there(capsys):
    write("01_alpha", claim("A1", "'', figure='hubs'"))
    assert main(["reproduce", "01"]) == 2
    assert "figure='hubs'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "sead", "1"], "No chosen notebook has a parameter 'sead'"),
        (["-p", "seed", "1.5"], "takes a whole number"),
        (["-p", "rate", "nan"], "takes a finite number"),
        (["-p", "beta", "high"], "takes a finite number"),
        (["-p", "loud", "maybe"], "takes true or false"),
        (["-p", "map_file", "absent.csv"], "there is no file 'absent.csv'"),
        (["-p", "seed"], "expected 2 arguments"),
        (["gamma"], "Choose from 01_alpha, 02_beta"),
        (["--profile", "long"], "invalid choice"),
        (["--out", "notebooks"], "would be overwritten"),
        (["--out", "notebooks/02_beta.ipynb/pages"], "cannot be written"),
    ],
)
def test_bad_arguments_get_one_line_before_anything_runs(arguments, words, capsys):
    assert main(["reproduce", *arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, len(printed.err.splitlines())) == ("", 1)
    assert words in printed.err
    assert not Path("reports").exists()


def test_a_read_only_folder_is_refused_before_anything_runs(monkeypatch, capsys):
    Path("locked").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "locked")  # root may write anywhere.
    assert main(["reproduce", "--out", "locked/new"]) == 2
    assert capsys.readouterr() == ("", "gaworkbench: locked cannot be written to. Name another folder with --out.\n")


@pytest.mark.parametrize("given", ["population 0", "mutation_rate 5", "delay_weight -1", "seed -1"])
def test_a_value_that_no_run_can_take_is_refused_before_anything_runs(given, capsys):
    assert main(["reproduce", str(bundled("notebooks") / "01_routes_lee2009.ipynb"), "-p", *given.split()]) == 2
    assert given.split()[0] in capsys.readouterr().err
    assert not Path("reports").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("claims.json", '{"format": 3}'),
        ("claims.json", '{"format": 1'),
        ("claims.json", '{"format": 2, "notebooks": {}, "claims": [{"id": "A1"}]}'),
        *((name, "Mine") for name in ("README.md", "index.html", "01_alpha.ipynb", "02_beta.html")),
    ],
)
def test_a_file_that_we_did_not_write_is_not_overwritten(name, text):
    Path(name).write_text(text)
    assert main(["reproduce", "--out", "."]) == 2
    assert Path(name).read_text() == text


def test_a_file_that_has_changed_since_we_wrote_it_is_not_overwritten(capsys):
    write("01_alpha", "from PIL import Image\nImage.new('RGB', (4, 4))", claim("A1"))
    assert main(["reproduce", "01"]) == 0
    out = Path("reports/quick")
    for path in out.glob("*.*"):
        data = path.read_bytes()
        path.write_bytes(data + b" ")
        assert main(["reproduce", "01"]) == 2
        assert f"{path.name} is not from a report, or has been changed" in capsys.readouterr().err
        path.write_bytes(data.replace(b"\n", b"\r\n"))  # As git checks it out on Windows.
        assert folder.check_writable(out, [path.name]) == []
    (ours,), mine = out.glob("figures/01_alpha/*"), out / "figures/01_alpha/2.png"
    mine.write_bytes(b"My own sketch")
    folder.remove_old_figures(out, "01_alpha", [])
    assert (ours.exists(), mine.exists()) == (False, True)


def test_only_the_parameters_that_were_passed_are_injected():
    assert main(["reproduce", str(Path(__file__).with_name("parameters.ipynb"))]) == 0
    assert nbformat.read("reports/quick/parameters.ipynb", 4).cells[-1].outputs[0].text == "10 [1, 2]\n"
    assert board()["notebooks"]["parameters"]["parameters"] == {}


def test_a_readers_advice_can_be_obeyed_and_the_report_names_the_file_but_no_folder(tmp_path, capsys):
    (tmp_path / "jane doe").mkdir()
    roads = tmp_path / "jane doe/roads.csv"
    roads.write_bytes("from,to,weight\n서울,부산,4\n".encode("cp949"))
    talk = "import os, warnings\nprint(map_file, os.getcwd(), routes)\nwarnings.warn('Mind')\nroads"
    write("01_alpha", "from gaworkbench import routes\nroads = list(routes.read(map_file, **reader_options))", talk)
    arguments = ["reproduce", "01", "-p", "map_file", str(roads), "-p", "reader_options", "directed=False"]
    assert main(arguments) == 2
    message = capsys.readouterr().err
    assert main([*arguments, *shlex.split(message[message.index("-p reader_options") :])[:3]]) == 0
    assert "01_alpha.html#Your-own-file" in capsys.readouterr().out
    assert board()["notebooks"]["01_alpha"]["parameters"]["reader_options"] == {"directed": False, "encoding": "cp949"}
    page = html.unescape(published()["01_alpha.html"])
    assert all(part in page for part in ("['서울', '부산']", 'id="Your-own-file"', "your own file, roads.csv", "Mind"))
    for name in "jane doe", "내 실험", str(tmp_path), str(Path(gaworkbench.__file__).parent), "ipykernel_":
        assert not any(name in text for text in published().values()), name


def test_a_folders_name_need_not_fit_the_consoles_code_page():
    write("01_alpha", "1")
    command = [sys.executable, "-m", "gaworkbench", "reproduce", "01", "--out", "결과"]
    assert subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True).returncode == 0


@pytest.mark.parametrize("signal", [2, 9])
def test_no_process_outlives_the_command(signal):
    write("01_alpha", "import time; open('started', 'w').close(); time.sleep(300)")
    command = psutil.Popen(
        [sys.executable, "-m", "gaworkbench", "reproduce", "01"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: set_handler(SIGINT, default_int_handler),  # A background job starts with it ignored.
    )
    while not Path("started").exists() and command.poll() is None:
        time.sleep(0.1)
    (kernel,) = (each for each in command.children(recursive=True) if "ipykernel_launcher" in each.cmdline())
    command.send_signal(signal)
    assert command.wait(60) == {2: 130, 9: -9}[signal]
    for _ in range(600):
        if not kernel.is_running() or kernel.status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.1)
    kernel.kill()
    pytest.fail("The kernel was still there after a minute.")


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"gaworkbench {gaworkbench.__version__}\n"


def test_a_list_of_files_is_published_without_its_folder(tmp_path):
    (tmp_path / "client").mkdir()
    cells = [new_code_cell("levels = []", metadata={"tags": ["parameters"]}), new_code_cell("print(levels)")]
    nbformat.write(new_notebook(cells=cells), "mine.ipynb")
    assert main(["reproduce", "mine.ipynb", "-p", "levels", repr([str(tmp_path / "client/a.csv")])]) == 0
    assert "a.csv" in published()["mine.html"]
    assert not any("client/" in text for text in published().values())
