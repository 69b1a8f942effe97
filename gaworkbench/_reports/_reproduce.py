"""From notebooks to a folder of reports."""

import json
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import nbformat

from gaworkbench._reports._execute import NotebookError, execute
from gaworkbench._reports._html import to_html
from gaworkbench._reports._notebooks import assign_parameters, find_notebooks
from gaworkbench._reports._scoreboard import as_html, as_markdown, read_board, title_of, with_notebook


def reproduce(
    names: Sequence[str], profile: str, out: Path, parameters: dict[str, str], cell_timeout: int
) -> list[NotebookError]:
    """Run and publish each notebook. Return the errors of those that failed, whose old reports stay as they were."""
    assigned = assign_parameters(find_notebooks(names), parameters, profile)
    _check_folder(out, list(assigned))
    errors = []
    for place, (path, values) in enumerate(assigned.items(), start=1):
        print(f"[{place}/{len(assigned)}] {path.stem} ...", flush=True)
        began = perf_counter()
        try:
            _publish(out, path.stem, execute(path, values, cell_timeout), values)
            print(f"      done in {perf_counter() - began:.0f} s", flush=True)
        except NotebookError as error:
            print("      failed", flush=True)
            errors.append(error)
    if len(errors) < len(assigned):
        print(f"Open {out / 'index.html'}")
    return errors


def _check_folder(out: Path, notebooks: list[Path]) -> None:
    """Find out before the runs, not after, whether their reports can be written without harm."""
    if any(path.parent == out.resolve() for path in notebooks):
        raise ValueError(
            f"--out {out} holds the notebooks themselves, which would be overwritten. Name another folder."
        )
    read_board(out / "claims.json")
    for name in ("README.md", "index.html"):
        if (out / name).exists() and not (out / "claims.json").exists():
            raise ValueError(f"{out / name} is not from a report, and would be overwritten. Pass another --out.")
    out.mkdir(parents=True, exist_ok=True)


def _publish(out: Path, name: str, notebook: Any, parameters: dict[str, Any]) -> None:
    board = with_notebook(read_board(out / "claims.json"), name, notebook, parameters)
    files = {
        f"{name}.ipynb": nbformat.writes(notebook) + "\n",
        f"{name}.html": to_html(notebook, title_of(notebook, name)),
        "claims.json": json.dumps(board, indent=2, ensure_ascii=False, default=repr) + "\n",
        "index.html": as_html(board),
        "README.md": as_markdown(board),
    }
    for file, text in files.items():  # All are written before any is swapped in, so none is ever left half done.
        (out / f".{file}.new").write_text(text, encoding="utf-8")
    for file in files:
        (out / f".{file}.new").replace(out / file)
