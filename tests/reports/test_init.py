"""`gaworkbench init`, and the class edition."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from packaging.requirements import Requirement

from gaworkbench.cli import main
from gaworkbench.reports import notebooks


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


def test_init_overwrites_nothing():
    assert main(["init", "mine"]) == 0
    Path("mine/00_start.ipynb").write_text("edited")
    Path("mine/06_your_own_paper.ipynb").unlink()
    assert main(["init", "mine"]) == main(["init", "mine", "00", "--student"]) == 0
    assert Path("mine/00_start.ipynb").read_text() == "edited"
    assert Path("mine/06_your_own_paper.ipynb").exists()
    (wanted,) = yaml.safe_load(Path("mine/environment.yml").read_text())["dependencies"][-1]["pip"]
    assert Requirement(wanted).url  # The bare name would install whatever a registry has under it.
    steps = yaml.safe_load(Path("mine/.github/workflows/notebooks.yml").read_text())["jobs"]["reproduce"]["steps"]
    assert any("--check reports/full" in step.get("run", "") for step in steps)


def test_init_gives_the_named_notebooks():
    assert main(["init", "mine", "06"]) == 0
    assert files("mine") == {"06_your_own_paper.ipynb", "environment.yml", ".github/workflows/notebooks.yml"}
    assert main(["init", "other", "06", "chess"]) == 2
    assert not Path("other").exists()


def test_the_class_edition_is_made_from_the_tags(monkeypatch):
    cells = [new_code_cell(tag, metadata={"tags": [tag]}) for tag in ("claims", "bookkeeping", "solution", "picture")]
    cells += [new_markdown_cell("## Experiments", metadata={"tags": ["experiments"]}), new_code_cell("a sweep")]
    nbformat.write(new_notebook(cells=cells), "01_lesson.ipynb")
    monkeypatch.setattr(notebooks, "ours", lambda: [Path("01_lesson.ipynb")])
    assert main(["init", "class", "--student", "01"]) == 0
    assert files("class") == {"01_lesson.ipynb", "environment.yml"}
    assert [cell.source for cell in nbformat.read("class/01_lesson.ipynb", 4).cells] == ["bookkeeping", "picture"]


@pytest.mark.parametrize("path", notebooks.ours(), ids=lambda path: path.stem)
def test_a_class_edition_has_no_claims_or_solutions_and_runs(path):
    cells = nbformat.read(path, 4).cells
    assert main(["init", "class", path.stem, "--student"]) == 0
    lesson = nbformat.read(Path("class", path.name), 4).cells
    code = [cell.source for cell in lesson if cell.cell_type == "code"]
    assert not re.search(r"\bclaims?\.\w|Claims\(|must_pass", "\n".join(code))
    assert ("study.exercise" in str(code)) == ("study.exercise" in str(cells))
    # In this process, as a kernel would spend longer on its imports than on the lesson.
    names = {"__name__": "__main__", "display": lambda *shown: None}
    for source in code:
        exec(source, names)
    plt.close("all")
