"""Finding notebooks, and checking the parameters meant for them."""

import ast
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
import nbformat
from gaworkbench._checks import check_count
from gaworkbench._checks import check_number
from gaworkbench._checks import check_probability
from gaworkbench._checks import check_seed
from gaworkbench._files import bundled
from gaworkbench._files import read_text
import logging
import tempfile
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
import json
from importlib.metadata import distribution
from gaworkbench._files import save


_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number"}
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "seed": lambda name, seed: check_seed(seed),
    "population": check_count,
    "mutation_rate": check_probability,
    "delay_weight": partial(check_number, above=0),
}


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """The notebooks that these paths, numbers or words name; with no names, all of them.

    They are those in ./notebooks, or else the numbered ones in this folder, or else the package's own.
    """
    known = (
        sorted(Path("notebooks").glob("[!.]*.ipynb"))
        or sorted(Path().glob("[0-9][0-9]_*.ipynb"))
        or sorted(bundled("notebooks").glob("*.ipynb"))
    )
    chosen = list(dict.fromkeys(_find(name, known).resolve() for name in names)) or [path.resolve() for path in known]
    stems = [path.stem for path in chosen]
    if twins := [stem for stem in stems if stems.count(stem) > 1 or stem == "index"]:
        raise ValueError(f"Two pages of the report would be named {twins[0]}.html. Rename that notebook.")
    return chosen


def _find(name: str, known: list[Path]) -> Path:
    if name.lower().endswith(".ipynb") and Path(name).is_file():
        return Path(name)
    word = name.casefold().removesuffix(".ipynb")
    word = word.zfill(2) if word.isdecimal() else word
    whole = [path for path in known if word in (path.stem.casefold(), *path.stem.casefold().split("_"))]
    found = whole or [path for path in known if word in path.stem.casefold() and len(word) > 2]
    if len(found) != 1:
        fault = "names several notebooks" if found else "is no notebook's path, number or word"
        raise ValueError(f"{name!r} {fault}. Choose from {', '.join(path.stem for path in found or known)}.")
    return found[0]


def read_notebook(path: Path) -> Any:
    text = read_text(path)
    try:
        return nbformat.reads(text, as_version=4)
    except Exception as error:  # nbformat has no one error for JSON that is not a notebook.
        raise ValueError(f"{path.name} is not a Jupyter notebook ({type(error).__name__}).") from error


def is_ours(path: Path) -> bool:
    """Whether this is one of the package's notebooks, or a copy under the same name."""
    return (bundled("notebooks") / path.name).exists()


def default_parameters(path: Path) -> dict[str, Any]:
    """What the cell tagged `parameters` assigns. A value that only a run can tell is `...`."""
    defaults: dict[str, Any] = {}
    cells = [cell.source for cell in read_notebook(path).cells if "parameters" in cell.metadata.get("tags", ())]
    try:
        statements = ast.parse(re.sub(r"(?m)^\s*[%!].*", "", "\n".join(cells))).body
    except SyntaxError as error:
        raise ValueError(f"{path.name}: its parameters cell is not Python ({error.msg}).") from None
    for statement in statements:
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                default = _literal(value)
                is_float = ast.unparse(annotation) == "float" and isinstance(default, int)
                defaults[name] = float(default) if is_float else default
            case ast.Assign([ast.Name(name)], value):
                defaults[name] = _literal(value)
            case ast.AugAssign(ast.Name(name)) | ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))) if name in defaults:
                defaults[name] = ...
    return defaults


def assign_parameters(paths: list[Path], given: dict[str, str], profile: str) -> dict[Path, dict[str, Any]]:
    """For each notebook, the values of the profile and of what was given, as far as it has those parameters."""
    defaults = {path: default_parameters(path) for path in paths}
    names = list(dict.fromkeys(name for own in defaults.values() for name in own))
    for name in given:
        if name not in names:
            raise ValueError(f"No chosen notebook has a parameter {name!r}. They have: {', '.join(names) or 'none'}.")
    texts, assigned = given | {"profile": profile}, {}
    for path, own in defaults.items():
        assigned[path] = values = {name: _convert(name, texts[name], own[name]) for name in own if name in texts}
        for name in values.keys() & _CHECKS if is_ours(path) else ():
            _CHECKS[name](name, values[name])
    return assigned


def _literal(source: str | ast.expr) -> Any:
    try:
        return ast.literal_eval(source)
    except (SyntaxError, ValueError):
        return ...


def _convert(name: str, text: str, default: object) -> object:
    """Read a value as the type of its default, so that a node named 12 stays text and `false` is not true."""
    kind: Any = type(default)
    if default is ... and (value := _literal(text)) is not ...:
        return value
    if kind is str or default in (None, ...):
        if name.endswith("_file") and text and not Path(text).expanduser().is_file():
            raise ValueError(f"-p {name}: there is no file {text!r}.")
        return text
    try:
        value = _BOOLEANS[text.lower()] if kind is bool else kind(text) if kind in (int, float) else _literal(text)
        if kind is dict and value is ...:  # As an error advises them: encoding='cp949', weight='length'
            call: Any = ast.parse(f"dict({text})", mode="eval").body
            value = {each.arg: ast.literal_eval(each.value) for each in call.keywords} if not call.args else ...
        if type(value) is kind and (kind is not float or math.isfinite(value)):
            return value
    except (AttributeError, KeyError, SyntaxError, ValueError):
        pass
    example = "\"encoding='cp949'\"" if name == "reader_options" else repr(default)
    raise ValueError(f"-p {name} takes {_KINDS.get(kind, f'a {kind.__name__}')}, like {example}, but got {text!r}.")


# Running one notebook through papermill.

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_KEPT = ("tags", "alt", "jupyter")


class NotebookError(Exception):
    """A cell failed. `is_bad_input` tells a ValueError, whose message is all that the reader needs."""

    def __init__(self, message: str, details: str = "", is_bad_input: bool = False) -> None:
        super().__init__(message)
        self.details, self.is_bad_input = details, is_bad_input


class _OwnKernel(AsyncKernelManager):
    """With no folders to search, "python3" is this interpreter and never a kernel that the user has registered."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def execute(path: Path, parameters: dict[str, Any], cell_timeout: int) -> Any:
    """Run a notebook in this very Python, from the current folder, and return it ready to publish."""
    notebook = read_notebook(path)
    notebook.metadata.kernelspec = nbformat.from_dict(
        {"name": "python3", "display_name": "Python 3", "language": "python"}
    )
    _inject(notebook, parameters)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # It would repeat what we report.
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "source.ipynb"), Path(scratch, "output.ipynb")
        nbformat.write(notebook, source)
        crash = None
        try:
            papermill.execute_notebook(
                source,
                output,
                kernel_manager_class=_OwnKernel,
                execution_timeout=cell_timeout,
                progress_bar=False,
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except Exception as error:  # A cell raised, ran out of time or killed the kernel; the output shows which cell.
            if not output.exists():
                raise NotebookError(f"{path.name} could not be started: {error}") from error
            crash = error
        executed = nbformat.read(output, as_version=4)
    _check(path, executed, crash, cell_timeout)
    return _tidy(executed)


def _inject(notebook: Any, parameters: dict[str, Any]) -> None:
    """Add the parameters by `repr`: papermill's own way drops some text, and reads braces in it as a template."""
    cells = notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", ())]
    places = [place for place, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", ())]
    if places and parameters:
        source = "\n".join(["# Parameters of this run", *(f"{name} = {value!r}" for name, value in parameters.items())])
        cell = nbformat.v4.new_code_cell(source, id="injected-parameters", metadata={"tags": ["injected-parameters"]})
        cells.insert(places[-1] + 1, cell)
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)
    notebook.update(nbformat.validator.normalize(notebook)[1])


def _check(path: Path, notebook: Any, crash: Exception | None, cell_timeout: int) -> None:
    """Raise for the first cell that failed, also where papermill lets it pass: in a display, or by `sys.exit(0)`."""
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    started = [cell for cell in code_cells if cell.metadata.papermill.get("start_time")]
    where = path.name
    for number, cell in enumerate(started, start=1):
        where = f"{path.name}, cell In [{number}]"
        if isinstance(crash, TimeoutError) and cell is started[-1]:
            raise NotebookError(f"{where}: ran past --timeout {cell_timeout} s.")
        for output in cell.outputs:
            if output.output_type == "error" and "raises-exception" not in cell.metadata.get("tags", ()):
                details = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(output.traceback))
                is_bad_input = output.ename in ("ValueError", "NoRouteError") and _raised_by_package(details)
                line = re.search(r"(?m)^-+> *\d+ +(.{1,60})", details) if "\nCell In[" in details else None
                message = f"{where}{f' ({line[1]})' if line else ''}: {output.ename}: {output.evalue}"
                advice = re.search(r"\b(?:encoding|weight|directed|layer|walls|sheet)=('[^']*'|\w+)", output.evalue)
                if advice and is_bad_input and "reader_options" in cell.source:
                    message += f' On the command line: -p reader_options "{advice[0]}"'
                raise NotebookError(message, details, is_bad_input)
    if crash:
        raise NotebookError(f"{where}: {crash}")


def _raised_by_package(traceback: str) -> bool:
    frames = re.findall(r"(?m)^(?:File|Cell) .*", traceback)
    return bool(frames) and re.search(r"gaworkbench[/\\](?!.*site-packages).*\.py", frames[-1]) is not None


def _tidy(notebook: Any) -> Any:
    """Drop what only this machine or a live kernel can use: paths, time stamps, widgets and progress bars."""
    notebook.metadata = nbformat.from_dict({key: notebook.metadata[key] for key in ("kernelspec", "language_info")})
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({key: cell.metadata[key] for key in _KEPT if cell.metadata.get(key)})
        if cell.cell_type != "code":
            continue
        outputs: list[Any] = []
        for output in cell.outputs:
            if output.output_type == "stream" and outputs and outputs[-1].get("name") == output.name:
                outputs[-1].text += output.text
            else:
                outputs.append(output)
            output.get("data", {}).pop(WIDGET_VIEW, None)
        for output in outputs:
            if output.output_type == "stream":
                output.text = re.sub(r"[^\r\n]*\r(?!\n)", "", output.text)  # What a terminal would have overwritten.
        cell.outputs = [output for output in outputs if output.output_type != "stream" or output.text.strip()]
        alt = cell.metadata.get("alt", [])
        pictures = [output for output in outputs if "image/png" in output.get("data", {})]
        for picture, words in zip(pictures, [alt] * len(pictures) if isinstance(alt, str) else alt, strict=False):
            picture.metadata["alt"] = words
    return notebook


# A folder of one's own: the notebooks, and what runs them in CI.

def init(folder: Path) -> dict[Path, bool]:
    """Write the files, overwriting nothing. Tell for each whether it was written."""
    templates = Path(__file__).with_name("templates")
    files = {path.name: path.read_bytes() for path in sorted(bundled("notebooks").glob("*.ipynb"))}
    files["environment.yml"] = (templates / "environment.yml").read_bytes().replace(b"SOURCE", origin().encode())
    files[".github/workflows/notebooks.yml"] = (templates / "workflow.yml").read_bytes()
    written = {}
    for name, content in files.items():
        path = folder / name
        written[path] = not (path.exists() or path.is_symlink())
        if written[path]:
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, content)
    return written


def origin() -> str:
    """The address that pip installed this package from, without any password. Its bare name may be a stranger's."""
    source = json.loads(distribution("gaworkbench").read_text("direct_url.json") or '{"url": "file:./gaworkbench"}')
    address = re.sub(r"^(https?://)[^/@]*@", r"\1", source["url"])
    return f"{vcs['vcs']}+{address}@{vcs['commit_id']}" if (vcs := source.get("vcs_info")) else address
