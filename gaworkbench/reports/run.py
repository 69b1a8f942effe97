"""Running notebooks through papermill, and publishing each as it ends."""

import inspect
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import quote

import loky
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

import gaworkbench
from gaworkbench.labs.picture import RECORD_VARIABLE
from gaworkbench.reports import folder, pages
from gaworkbench.reports.notebooks import (
    assign_parameters,
    find_notebooks,
    has_tag,
    is_ours,
    parameters_of,
    read_notebook,
)
from gaworkbench.study.claims import Claim

RECORD_SECONDS = {"quick": "1", "full": "30"}  # To spend on each lab's offline sliders.
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# The start of a line that a terminal would have overwritten, and the folder in a warning.
_UNWANTED = re.compile(r"(?m)^.*\r(?!\n)|^.*[/\\](?=[^/\\\n]+\.py:\d+: \w+: )")
_KEYWORD = re.compile(r"\b([a-z_]+)=('[^']*'|\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|[\w.-]*\w|(?=\W|$))")


def reproduce(
    names: Sequence[str], profile: str, out: Path, given: list[tuple[str, str]], timeout: int, check: Path | None
) -> tuple[list[Exception], list[str]]:
    """Run and publish each notebook. One that fails keeps its old report.

    Return the errors, of which a ValueError is bad input, and the ways in which the run contradicts the record `check`.
    """
    assigned = assign_parameters(find_notebooks(names), given, profile)
    stems, record_folder = [path.stem for path in assigned], check or Path("reports/full")
    is_record = record_folder.resolve() == out.resolve()
    record = folder.read_board(record_folder) if check or profile == "quick" else folder.EMPTY
    shown = record if profile == "quick" and not is_record else folder.EMPTY
    if check and not stems & record["notebooks"].keys():
        raise ValueError(f"--check {check} holds no report of these notebooks. Make one with --profile full --out.")
    if any(path.parent == out.resolve() for path in assigned):
        raise ValueError(f"--out {out} holds the notebooks, which would be overwritten. Name another folder.")
    reports = [name for stem in stems for name in (f"{stem}.html", f"{stem}.ipynb", f"figures/{stem}/any.png")]
    folder.check_writable(out, ["claims.json", "index.html", "README.md", "any.tmp", *reports])
    out.mkdir(parents=True, exist_ok=True)

    def run(path: Path) -> pages.Report | Exception:
        recorded = record_folder / path.name if path.stem in shown["notebooks"] and not given else None
        try:
            return _run(path, assigned[path], profile, timeout, recorded)
        except (RuntimeError, ValueError) as error:
            return error

    # The record's timings want the machine to themselves, and a user's notebook may need the one before it.
    workers = min(4, loky.cpu_count()) if profile == "quick" and all(map(is_ours, assigned)) else 1
    earlier = record["notebooks"] | folder.read_board(out)["notebooks"]
    longest_first = sorted(assigned, key=lambda path: -earlier.get(path.stem, {}).get("seconds", 0))
    gone = [] if names or not check else record["notebooks"].keys() - stems
    errors, faults = [], [each for name in gone for each in _compare(record, name, {})]
    print(f"Running {', '.join(stems)} ...", flush=True)
    with ThreadPool(workers) as pool:  # Each thread waits for a kernel, and a kernel ends when this process does.
        for place, report in enumerate(pool.imap_unordered(run, longest_first if workers > 1 else assigned), start=1):
            if isinstance(report, Exception):
                print(f"[{place}/{len(stems)}] failed: {str(report).partition(':')[0]}", flush=True)
                errors.append(report)
                continue
            name, entry = report.name, report.entry
            print(f"[{place}/{len(stems)}] {name} done in {entry['seconds']} s", flush=True)
            found = _compare(record, name, report.claims) if check else []
            faults += found
            if not (found and is_record):
                report.publish(out, shown, has_own_values=bool(given))
            if "own" in entry:
                page = (out / f"{name}.html").resolve().as_uri()
                print(f"The result on {entry['own_file']}: {page}#{quote(entry['own'])}")
    if len(errors) < len(assigned):
        print(f"Open {out / 'index.html'}")
    return errors, faults


def _run(path: Path, parameters: dict[str, Any], profile: str, timeout: int, recorded: Path | None) -> pages.Report:
    """If `recorded` is a run of this very notebook, its offline sliders serve again, which spares recording them."""
    began, notebook = perf_counter(), read_notebook(path)
    labs = pages.recorded_labs(recorded, notebook) if recorded else {}
    _execute(path, notebook, parameters, timeout, "" if labs else RECORD_SECONDS[profile])
    defaults = {name: each.default for name, each in parameters_of(path).items() if each.default is not ...}
    entry = {"profile": profile, "parameters": defaults | parameters, "seconds": round(perf_counter() - began)}
    notebook, entry = _without_folders([notebook, entry], [path, *parameters.values()])
    return pages.Report(path.stem, nbformat.from_dict(notebook), entry, labs)


def _compare(record: folder.Board, name: str, claims: dict[str, Claim]) -> list[str]:
    """Print what cannot be checked of a notebook's claims, and return a sentence for each that is contradicted."""
    recorded, faults = folder.claims_of(record, name), []
    limits = {"Not checked, as the record lacks them": [id for id in claims if id not in recorded]}
    for id, then in recorded.items():
        now = claims.get(id)
        fault = folder.fault(then, now, len(record["claims"]))
        if fault or not now:
            found = f" This run has {now['measured']}, {now['verdict']}." if now else ""
            faults.append(f"{id} ({name}) {fault}. The record has {then['measured']}, {then['verdict']}.{found}")
        elif not (folder.has_interval(then) and folder.has_interval(now)):
            limits.setdefault("Figures not checked, for want of an interval", []).append(id)
        elif then["machine"]:
            limits.setdefault("Timings, checked only within a factor of 10", []).append(id)
    for limit, ids in limits.items():
        if ids:
            print(f"    {limit}: {', '.join(ids)}")
    return faults


def _execute(path: Path, notebook: Any, parameters: dict[str, Any], timeout: int, record_seconds: str) -> None:
    """Run a notebook in place, in this very Python and from the current folder."""
    _inject(notebook, parameters)
    # With no folders to search, "python3" is this interpreter and never a kernel that the user has registered.
    kernel = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    quiet = logging.getLogger("papermill")
    quiet.setLevel(logging.CRITICAL)  # It would repeat what we report.
    # papermill.execute_notebook would save and validate the whole notebook twice for each cell.
    manager = NotebookExecutionManager(notebook, progress_bar=False)
    manager.notebook_start()
    arguments = ["--IPKernelApp.log_level=CRITICAL"]
    client = PapermillNotebookClient(manager, km=kernel, timeout=timeout, log=quiet, extra_arguments=arguments)
    crash = None
    try:
        client.execute(cleanup_kc=True, env=os.environ | {RECORD_VARIABLE: record_seconds})
    except Exception as error:  # The kernel has died or never started, or a cell has run out of time.
        crash = error
    where = path.name
    started = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.metadata.papermill["start_time"]]
    for number, cell in enumerate((cell for cell in started if cell.source.strip()), start=1):
        where = f"{path.name}, cell In [{number}]"
        # papermill lets a failure pass if it is in a display, or is sys.exit(0).
        for output in cell.outputs:
            is_error = output.output_type == "error" and not has_tag(cell, "raises-exception")
            if is_error and not isinstance(crash, TimeoutError):
                raise _explained(where, output, parameters_of(path))
    if isinstance(crash, TimeoutError):
        raise RuntimeError(f"{where}: ran past --timeout {timeout} s.")
    if crash:
        raise RuntimeError(f"{where}: {crash}")
    _tidy(notebook)


def _inject(notebook: Any, parameters: dict[str, Any]) -> None:
    """Add the parameters by `repr`: papermill's own way drops some text, and reads braces in it as a template."""
    cells = notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "injected-parameters")]
    if parameters:
        source = "\n".join(["# Parameters of this run", *(f"{name} = {value!r}" for name, value in parameters.items())])
        cell = nbformat.v4.new_code_cell(source, id="injected-parameters", metadata={"tags": ["injected-parameters"]})
        cells.insert(max(place for place, each in enumerate(cells) if has_tag(each, "parameters")) + 1, cell)
    notebook.nbformat_minor = 5
    notebook.update(nbformat.validator.normalize(notebook)[1])
    notebook.metadata = nbformat.from_dict({"papermill": {}})


def _explained(where: str, error: Any, parameters: Iterable[str]) -> Exception:
    """A ValueError that the package or the notebook raises on purpose is bad input. Its advice is reworded for -p."""

    def reworded(keyword: re.Match[str]) -> str:
        name, value = keyword[1], keyword[2] or "..."
        readers = [getattr(gaworkbench, world).read for world in ("routes", "grids", "soccer", "slime")]
        if name in parameters:
            return f'-p {name} "{value.strip(chr(39))}"'
        if "reader_options" in parameters and any(name in inspect.signature(read).parameters for read in readers):
            return f'-p reader_options "{name}={value}"'
        return keyword[0]

    traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
    frames, lines = re.findall(r"(?m)^(?:File|Cell) .*", traceback), re.findall(r"(?m)^-+> *\d+ +(.*)", traceback)
    is_raised = bool(lines) and lines[-1].startswith("raise") and frames[-1].startswith("Cell")
    is_from_package = bool(frames) and re.search(r"gaworkbench[/\\](?!.*site-packages).*\.py", frames[-1])
    if error.ename in ("ValueError", "NoRouteError") and (is_raised or is_from_package):
        return ValueError(f"{where}: {_KEYWORD.sub(reworded, error.evalue)}")
    failure = RuntimeError(f"{where}: {error.ename}: {error.evalue}")
    failure.add_note(traceback)
    return failure


def _tidy(notebook: Any) -> None:
    """Drop what only a live kernel can use: time stamps, widgets and progress bars."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.metadata = {"kernelspec": kernel, "language_info": notebook.metadata["language_info"]}
    for cell in notebook.cells:
        cell.metadata = {
            key: cell.metadata[key] for key in ("tags", "name", "alt", "jupyter") if cell.metadata.get(key)
        }
        outputs: list[Any] = []
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(WIDGET_VIEW, None)
            if "text" in output and outputs and outputs[-1].get("name") == output.name:
                output.text = outputs.pop().text + output.text
            outputs.append(output)
        for output in outputs:
            if "text" in output:
                output.text = _UNWANTED.sub("", output.text)
        if outputs:
            cell.outputs = [output for output in outputs if output.get("text", "a picture").strip()]


def _without_folders(published: Any, given: list[Any]) -> Any:
    """Reports are made to be published. Cut this machine's folders, and those of the `given` paths, from every text."""
    folders = {Path.cwd(), Path.home(), Path(gaworkbench.__file__).parents[1], *map(Path, sys.path)}
    texts = map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', json.dumps(given, default=str)))  # Also those in a list.
    folders |= set(filter(os.path.isdir, (Path(text).parent for text in texts)))
    names = {str(each) for path in folders if path.is_absolute() and path.name for each in (path, path.resolve())}
    choices = "|".join(re.escape(name).replace(r"\\", r"[\\/]+") for name in sorted(names, key=len, reverse=True))
    pattern = re.compile(rf"(?<![\w+.])(?:{choices})(?:([/\\]+)|(?![\w-]))")

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in ("image/png", "runs") else cut(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(cut, value))
        return pattern.sub(lambda found: "" if found[1] else ".", value) if isinstance(value, str) else value

    return cut(published)
