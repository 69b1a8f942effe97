"""Finding notebooks, and checking the parameters meant for them."""

import ast
import math
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat

from gaworkbench._files import bundled, read_text

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number"}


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


def default_parameters(path: Path) -> dict[str, Any]:
    """The plain values assigned in the cell tagged `parameters`."""
    defaults: dict[str, Any] = {}
    for cell in read_notebook(path).cells:
        if "parameters" not in cell.metadata.get("tags", ()):
            continue
        try:
            for statement in ast.parse(re.sub(r"(?m)^\s*[%!].*", "", cell.source)).body:
                match statement:
                    case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                        default = ast.literal_eval(value)
                        is_float = ast.unparse(annotation) == "float" and isinstance(default, int)
                        defaults[name] = float(default) if is_float else default
                    case ast.Assign([ast.Name(name)], value):
                        defaults[name] = ast.literal_eval(value)
        except (SyntaxError, ValueError):
            raise ValueError(f"{path.name}: its parameters cell must assign plain values, like seed = 0.") from None
    return defaults


def assign_parameters(paths: list[Path], given: dict[str, str], profile: str) -> dict[Path, dict[str, Any]]:
    """All the parameters of each notebook: its defaults, and what was given for the names that it has."""
    defaults = {path: default_parameters(path) for path in paths}
    names = list(dict.fromkeys(name for own in defaults.values() for name in own))
    for name in given:
        if name not in names:
            raise ValueError(f"No chosen notebook has a parameter {name!r}. They have: {', '.join(names) or 'none'}.")
    texts = given | {"profile": profile}
    return {
        path: {name: _convert(name, texts[name], value) if name in texts else value for name, value in own.items()}
        for path, own in defaults.items()
    }


def _convert(name: str, text: str, default: object) -> object:
    """Read a value as the type of its default, so that a node named 12 stays text and `false` is not true."""
    kind: Any = type(default)
    if kind is str or default is None:
        if name.endswith("_file") and text and not Path(text).expanduser().is_file():
            raise ValueError(f"-p {name}: there is no file {text!r}.")
        return text
    try:
        value = _BOOLEANS[text.lower()] if kind is bool else kind(text) if kind in _KINDS else ast.literal_eval(text)
        if type(value) is kind and (kind is not float or math.isfinite(value)):
            return value
    except (KeyError, SyntaxError, ValueError):
        pass
    raise ValueError(f"-p {name} takes {_KINDS.get(kind, f'a {kind.__name__}')}, like {default!r}, but got {text!r}.")


def copy_notebooks(folder: Path) -> dict[Path, bool]:
    """Copy the package's notebooks into a folder, overwriting nothing. Tell for each whether it was written."""
    folder.mkdir(parents=True, exist_ok=True)
    written = {}
    for source in sorted(bundled("notebooks").glob("*.ipynb")):
        copy = folder / source.name
        written[copy] = not (copy.exists() or copy.is_symlink())
        if written[copy]:
            shutil.copyfile(source, copy)  # Not the permissions: those of an install may be read-only.
    return written
