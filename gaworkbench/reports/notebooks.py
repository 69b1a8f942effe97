"""Notebooks as files: finding them, reading their parameters, and copying them into a folder of one's own."""

import ast
import json
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import distribution
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from gaworkbench._checks import check_count, check_number, check_probability, check_seed
from gaworkbench._files import bundled, read_text, reading, save

# These must exist. Any other parameter that names a file may name one that the notebook will write.
INPUT_FILES = "map_file", "graph_file", "maze_file", "tracking_file"
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {"bool": "true or false", "int": "a whole number", "float": "a finite number"}
# What the common parameters of our own notebooks have to be.
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "seed": lambda name, seed: check_seed(seed),
    "population": check_count,
    "mutation_rate": check_probability,
    "delay_weight": partial(check_number, above=0),
}


class Parameter(NamedTuple):
    default: Any  # It is ... if only a run can tell.
    kind: str  # The name of its type; "" if it may be anything.


def find_notebooks(names: Sequence[str], known: Sequence[Path] = ()) -> list[Path]:
    """The notebooks that these paths, numbers or words name; with no names, all that are known.

    By default they are those in ./notebooks, or else the numbered ones in this folder, or else the package's own.
    """
    known = (
        known or sorted(Path("notebooks").glob("[!.]*.ipynb")) or sorted(Path().glob("[0-9][0-9]_*.ipynb")) or ours()
    )
    chosen = list(dict.fromkeys(path.resolve() for path in [_find(name, known) for name in names] or known))
    stems = ["index", *(path.stem for path in chosen)]
    for stem in stems:
        if stems.count(stem) > 1:
            raise ValueError(f"Two pages of the report would be named {stem}.html. Rename that notebook.")
    return chosen


def ours() -> list[Path]:
    return sorted(bundled("notebooks").glob("*.ipynb"))


def is_ours(path: Path) -> bool:
    """Whether this is one of the package's notebooks, or a copy under the same name."""
    return (bundled("notebooks") / path.name).exists()


def _find(name: str, known: Sequence[Path]) -> Path:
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
    with reading(path.name, "a Jupyter notebook"):
        return nbformat.reads(text, as_version=4)


def has_tag(cell: Any, *tags: str) -> bool:
    return any(tag in cell.metadata.get("tags", ()) for tag in tags)


def parameters_of(path: Path) -> dict[str, Parameter]:
    """What the cell tagged `parameters` assigns. An annotation gives the type where the default cannot."""
    source = "\n".join(cell.source for cell in read_notebook(path).cells if has_tag(cell, "parameters"))
    try:
        statements = ast.parse(re.sub(r"(?m)^\s*[%!].*", "", source)).body
    except SyntaxError as error:
        raise ValueError(f"{path.name}: its parameters cell is not Python ({error.msg}).") from None
    found = {}
    for statement in statements:
        match statement:
            case ast.AnnAssign(ast.Name(name), _, ast.expr() as value) | ast.Assign([ast.Name(name)], value):
                default = _literal(value)
                kind = "" if default in (None, ...) else type(default).__name__
                hint = ast.unparse(statement.annotation) if isinstance(statement, ast.AnnAssign) else ""
                hinted = re.findall(r"\b(?:bool|int|float|str|list|tuple|dict)\b", hint)
                if hinted and kind in ("", "int"):
                    kind = hinted[0] if len(hinted) == 1 else ""
                found[name] = Parameter(default, kind)
            case ast.AugAssign(ast.Name(name)) | ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))) if name in found:
                found[name] = Parameter(..., "")
    return found


def assign_parameters(paths: list[Path], given: list[tuple[str, str]], profile: str) -> dict[Path, dict[str, Any]]:
    """For each notebook, the values of the profile and of what was given, as far as it has those parameters.

    Of a name that is given twice the later counts, but dicts add up, so that advice can be added to a command.
    """
    declared = {path: parameters_of(path) for path in paths}
    names = list(dict.fromkeys(name for own in declared.values() for name in own))
    assigned: dict[Path, dict[str, Any]] = {path: {} for path in paths}
    for name, text in [*given, ("profile", profile)]:
        if name not in (*names, "profile"):
            raise ValueError(f"No chosen notebook has a parameter {name!r}. They have: {', '.join(names) or 'none'}.")
        if name in INPUT_FILES and text and not Path(text).expanduser().is_file():
            raise ValueError(f"-p {name}: there is no file {text!r}.")
        for path, values in assigned.items():
            if name in declared[path]:
                value = _convert(name, text, declared[path][name])
                if name in _CHECKS and value is not None and is_ours(path):
                    _CHECKS[name](name, value)
                values[name] = (values.get(name) or {}) | value if isinstance(value, dict) else value
    return assigned


def _literal(source: str | ast.expr) -> Any:
    try:
        return ast.literal_eval(source)
    except (SyntaxError, TypeError, ValueError):
        return ...


def _convert(name: str, text: str, parameter: Parameter) -> Any:
    """Read a value as its parameter's type, so that a node named 12 stays text and `false` is not true."""
    default, kind = parameter
    value = _literal(text.title() if text in ("true", "false") else text)
    if default is None and value is None:
        return None
    if kind in ("str", ""):
        return text if kind or value is ... or name.endswith("_file") else value
    try:
        if kind == "bool":
            value = _BOOLEANS[text.lower()]
        elif kind in _KINDS:
            value = int(text) if kind == "int" else float(text)
        elif kind == "dict" and value is ...:  # As an error advises them: encoding='cp949', weight='length'
            call: Any = ast.parse(f"dict({text})", mode="eval").body
            value = ... if call.args else {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        if type(value).__name__ == kind and (kind != "float" or math.isfinite(value)):
            return value
    except (AttributeError, KeyError, SyntaxError, ValueError):
        pass
    example = "a dict, like \"encoding='cp949'\"" if name == "reader_options" else _KINDS.get(kind, f"a {kind}")
    raise ValueError(f"-p {name} takes {example}, but got {text!r}.")


def init(folder: Path, names: Sequence[str], student: bool) -> None:
    """Put the package's notebooks in a folder, with what installs and runs them. A file that is there is kept."""
    templates, source = Path(__file__).with_name("templates"), _origin()
    files = {path.name: _class_edition(path) if student else read_text(path) for path in find_notebooks(names, ours())}
    files["environment.yml"] = read_text(templates / "environment.yml").replace("SOURCE", source)
    if not student:
        files[".github/workflows/notebooks.yml"] = read_text(templates / "workflow.yml")
    for name, text in files.items():
        path = folder / name
        if path.exists() or path.is_symlink():
            print(f"kept  {path}, which was there already")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, text)
            print(f"wrote {path}")
    if source.startswith("file:"):
        print("environment.yml takes gaworkbench from this computer. For others, put its repository's address there.")


def _class_edition(path: Path) -> str:
    """The lesson and its exercises: the cells before the one tagged `experiments`, but no solutions or claims."""
    notebook = read_notebook(path)
    lesson = takewhile(lambda cell: not has_tag(cell, "experiments"), notebook.cells)
    notebook.cells = [cell for cell in lesson if not has_tag(cell, "solution", "claims")]
    return f"{nbformat.writes(notebook)}\n"


def _origin() -> str:
    """The address that pip installed this package from, without any password. Its bare name may be a stranger's."""
    source = json.loads(distribution("gaworkbench").read_text("direct_url.json") or '{"url": "file:./gaworkbench"}')
    address, vcs = re.sub(r"^(https?://)[^/@]*@", r"\1", source["url"]), source.get("vcs_info")
    return f"{vcs['vcs']}+{address}@{vcs['commit_id']}" if vcs else address
