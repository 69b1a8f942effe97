"""Files that have to agree with each other."""

import ast
import json
import re
import shutil
import tomllib
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
import yaml
from packaging.requirements import Requirement

import gaworkbench
from gaworkbench.reports.notebooks import parameters_of

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def named(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.stem for path in paths])


def test_conda_installs_what_pip_does():
    conda = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    listed = {each.replace("matplotlib-base", "matplotlib") for each in conda[:-1] + conda[-1]["pip"][:-1]}
    everywhere = [each for each in PROJECT["project"]["dependencies"] if not Requirement(each).marker]
    assert listed == {*everywhere, "python" + PROJECT["project"]["requires-python"], "pip"}


@pytest.mark.parametrize("platform", ["linux x86_64", "darwin x86_64", "darwin arm64", "win32 AMD64"])
def test_the_lock_file_meets_every_requirement(platform):
    def applying(lines):
        machine = dict(zip(("sys_platform", "platform_machine"), platform.split(), strict=True))
        return [each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(machine)]

    lines = (ROOT / "requirements.lock").read_text().splitlines()
    locked = {each.name: str(each.specifier).removeprefix("==") for each in applying(lines)}
    for wanted in applying(PROJECT["project"]["dependencies"] + PROJECT["dependency-groups"]["dev"]):
        assert locked[wanted.name] in wanted.specifier, wanted


def test_there_is_one_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == PROJECT["project"]["version"] == gaworkbench.__version__


@named(NOTEBOOKS)
def test_a_notebook_has_no_outputs_and_uses_public_names_only(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    for node in ast.walk(ast.parse("\n".join(cell.source for cell in cells))):
        if isinstance(node, ast.Attribute):
            assert not re.match("_[^_]", node.attr) or node.attr in ("_replace", "_asdict"), node.attr
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gaworkbench."):
            assert "._" not in node.module
            assert {alias.name for alias in node.names} <= set(import_module(node.module).__all__)


@named(NOTEBOOKS[1:5])
def test_a_paper_notebook_has_the_common_parameters(path):
    assert {"profile", "seed", "population", "mutation_rate", "delay_weight"} <= parameters_of(path).keys()


@named(NOTEBOOKS)
def test_the_committed_report_is_a_full_run_of_this_notebook(path):
    def sources(path):
        cells = nbformat.read(path, as_version=4).cells
        return [cell.source for cell in cells if "injected-parameters" not in cell.metadata.get("tags", ())]

    report = ROOT / "reports/full" / path.name
    assert sources(report) == sources(path), f"Run: gaworkbench reproduce {path.stem} --profile full"
    board = json.loads((report.parent / "claims.json").read_text(encoding="utf-8"))
    expected = {name: "full" if name == "profile" else each.default for name, each in parameters_of(path).items()}
    assert board["notebooks"][path.stem]["parameters"] == expected
    assert not re.search(r"site-packages|\.py:\d", report.read_text(encoding="utf-8"))


@named(PAGES)
def test_a_pages_links_lead_somewhere_and_its_code_runs(path, tmp_path, monkeypatch):
    text = path.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http|#)([^)#\s]+)[^)]*\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", text)):
        assert (path.parent / link).exists(), link
    for sample in ROOT.glob("docs/town.*"):
        shutil.copy(sample, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in re.findall(r"(?ms)^```python\n(.*?)^```", text):
        exec(block, names)
    plt.close("all")
