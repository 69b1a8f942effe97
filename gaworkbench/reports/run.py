"""From notebooks to a folder of reports."""

import json
from collections.abc import Generator, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import quote
import loky
from gaworkbench._files import save
from gaworkbench.reports.pages import EMPTY
from gaworkbench.reports.pages import Board
from gaworkbench.reports.pages import read_board
from gaworkbench.reports.pages import with_notebook
from gaworkbench.reports.pages import contradictions
from gaworkbench.reports.pages import recorded
from gaworkbench.reports.notebooks import NotebookError
from gaworkbench.reports.notebooks import execute
from gaworkbench.reports.notebooks import assign_parameters
from gaworkbench.reports.notebooks import default_parameters
from gaworkbench.reports.notebooks import find_notebooks
from gaworkbench.reports.notebooks import is_ours
from gaworkbench.reports.pages import Report
from gaworkbench.reports.pages import report
from gaworkbench.reports.pages import front_pages
from gaworkbench.labs.offline import RECORD_VARIABLE


RECORD_SECONDS = {"quick": 2, "full": 15}  # For each lab's offline sliders.


def reproduce(
    names: Sequence[str], profile: str, out: Path, parameters: dict[str, str], cell_timeout: int, check: Path | None
) -> tuple[list[NotebookError], list[str]]:
    """Run and publish each notebook. One that fails keeps its old report.

    Return the errors, and the ways in which the run contradicts the report folder `check`.
    """
    assigned = assign_parameters(find_notebooks(names), parameters, profile)
    stems, is_record = {path.stem for path in assigned}, check and check.resolve() == out.resolve()
    record = read_board((check or Path("reports/full")) / "claims.json") if check or profile == "quick" else EMPTY
    if check and not stems & record["notebooks"].keys():
        raise ValueError(f"--check {check} holds no report of these notebooks. Make one with --profile full --out.")
    _check_folder(out, list(assigned))
    gone = [] if names or not check else sorted(record["notebooks"].keys() - stems)
    errors, faults = [], [fault for name in gone for fault in contradictions(record, name, [])]
    with closing(_run_all(assigned, profile, cell_timeout, record)) as outcomes:
        for name, outcome in outcomes:
            if isinstance(outcome, NotebookError):
                errors.append(outcome)
                continue
            found = list(contradictions(record, name, outcome.claims)) if check else []
            faults += found
            if not (found and is_record):
                _publish(out, name, outcome)
            if own := outcome.entry.get("own"):
                print(f"The result on your own file: {(out / f'{name}.html').resolve().as_uri()}#{quote(own)}")
    if len(errors) < len(assigned):
        print(f"Open {out / 'index.html'}")
    return errors, faults


def _run_all(
    assigned: dict[Path, dict[str, Any]], profile: str, cell_timeout: int, record: Board
) -> Generator[tuple[str, Report | NotebookError], None, None]:
    # The record's timings want the machine to themselves, and a user's notebook may need the one before it.
    workers = min(2, loky.cpu_count(), len(assigned)) if profile == "quick" and all(map(is_ours, assigned)) else 1
    pool = loky.ProcessPoolExecutor(workers, env={RECORD_VARIABLE: str(RECORD_SECONDS[profile])})
    try:
        runs = {
            pool.submit(_run, path, given, profile, cell_timeout, record): path.stem for path, given in assigned.items()
        }
        print(f"Running {', '.join(runs.values())} ...", flush=True)
        for place, run in enumerate(as_completed(runs), start=1):
            outcome, seconds = run.result()
            ending = "failed" if isinstance(outcome, NotebookError) else "done"
            print(f"[{place}/{len(runs)}] {runs[run]} {ending} in {seconds:.0f} s", flush=True)
            yield runs[run], outcome
    finally:
        pool.shutdown(kill_workers=True)


def _run(
    path: Path, given: dict[str, Any], profile: str, cell_timeout: int, record: Board
) -> tuple[Report | NotebookError, float]:
    began = perf_counter()
    try:
        notebook = execute(path, given, cell_timeout)
    except NotebookError as error:
        return error, perf_counter() - began
    known = {name: value for name, value in (default_parameters(path) | given).items() if value is not ...}
    run = {"profile": profile, "parameters": known}
    return report(notebook, path.stem, run, recorded(record, path.stem)), perf_counter() - began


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


def _publish(out: Path, name: str, new: Report) -> None:
    board = with_notebook(read_board(out / "claims.json"), name, new.entry, new.claims)
    text = json.dumps(board, indent=2, ensure_ascii=False, default=repr) + "\n"
    files = new.files | {"claims.json": text} | front_pages(board)
    for file, content in files.items():
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        save(out / file, content)
    for old in (out / "figures" / name).glob("[0-9]*.png"):
        if old.relative_to(out).as_posix() not in files:
            old.unlink()
