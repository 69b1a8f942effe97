"""Executed notebooks as a site that needs no network: a page for each, and a front page that says what held."""

import base64
import io
import json
import re
from html import escape, unescape
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from latex2mathml.converter import convert
from nbconvert.filters import ansi2html
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from PIL import Image, ImageSequence

from gaworkbench.labs.picture import RECORDED_TYPE, SCRIPT, STYLE_SHEET
from gaworkbench.reports import folder
from gaworkbench.reports.notebooks import has_tag, read_notebook
from gaworkbench.study.claims import CLAIM_TYPE, FINDINGS_TYPE, TABLE_TYPE, Claim, html
from gaworkbench.study.store import versions


class Report:
    """An executed notebook, with what it tells the front page: its `entry`, its `claims` by id, and its figures.

    `labs` is what `recorded_labs` gives: outputs to publish in place of this run's.
    """

    def __init__(self, name: str, notebook: Any, entry: dict[str, Any], labs: dict[str, Any]) -> None:
        self.name, self.notebook, self.entry, self.labs = name, notebook, entry, labs
        self.claims: dict[str, Claim] = {}
        self.files: dict[str, str | bytes] = {}
        headings = [each for cell in notebook.cells for each in _headings(cell)]
        entry |= {"title": headings[0] if headings else name, "versions": versions()}
        own = [_anchor(each) for each in headings[1:] if each.startswith("Your own")]
        files = [str(value) for key, value in entry["parameters"].items() if key.endswith("_file") and value]
        if own and files:
            entry |= {"own": own[0], "own_file": ", ".join(Path(file).name for file in files)}
        named = {cell.metadata.name: cell for cell in notebook.cells if "name" in cell.metadata}
        latest = None  # The cell with this section's latest figure.
        for cell in notebook.cells:
            pictures, alt = _outputs(cell, "image/png"), cell.metadata.get("alt", [])
            for picture, words in zip(pictures, [alt] * len(pictures) if isinstance(alt, str) else alt, strict=False):
                picture.metadata["alt"] = words
            latest = cell if pictures else None if _headings(cell) else latest
            if pictures and has_tag(cell, "picture") and "picture" not in entry:
                entry |= {"picture": self._figure_file(cell), "picture_alt": pictures[0].metadata.get("alt", "")}
            for output in _outputs(cell, FINDINGS_TYPE):
                entry |= output.data[FINDINGS_TYPE]
            for claim in (output.data[CLAIM_TYPE] for output in _outputs(cell, CLAIM_TYPE)):
                evidence = (named | {None: latest or cell, "": cell}).get(claim["figure"])
                if evidence is None:
                    raise ValueError(
                        f"{name}: claim {claim['id']} has figure={claim['figure']!r}, but no cell has that name."
                    )
                place = {"notebook": name, "cell": evidence.id, "figure": self._figure_file(evidence)}
                self.claims[claim["id"]] = {**claim, **place}

    def _figure_file(self, cell: Any) -> str:
        for output in _outputs(cell, "image/png"):
            png = base64.b64decode(output.data["image/png"])
            file = f"figures/{self.name}/{folder.checksum(png)}.png"
            self.files[file] = png
            return file
        return ""

    def publish(self, out: Path, record: folder.Board, has_own_values: bool) -> None:
        """Write the report, and the front page anew. What `record` has of a claim is shown in place of this run's."""
        claims = [folder.beside_record(claim, record) for claim in self.claims.values()]
        if claims and all("recorded" in claim for claim in claims) and not has_own_values:
            self.entry["findings"] = record["notebooks"][self.name].get("findings", [])
        board = folder.with_notebook(folder.read_board(out), self.name, self.entry, claims)
        section = _section(board, self.name)
        shown = {claim["id"]: claim for claim in section["claims"]}
        for cell in self.notebook.cells:
            for data in (output.data for output in cell.get("outputs", ()) if "data" in output):
                if CLAIM_TYPE in data and "check" in shown[data[CLAIM_TYPE]["id"]]:
                    data["text/html"] = html().card(shown[data[CLAIM_TYPE]["id"]])
                elif TABLE_TYPE in data:
                    data["text/html"] = html().table([shown[id] for id in data[TABLE_TYPE]["ids"] if id in shown])
                elif FINDINGS_TYPE in data:
                    data["text/html"] = html().findings(self.entry["findings"], section["claims"])
                elif RECORDED_TYPE in data:
                    data.pop("image/png", None)  # Its HTML has the same picture.
            if cell.source in self.labs:
                cell.outputs = self.labs[cell.source]
        self.notebook.metadata["checksum"] = folder.MARK
        self.files |= {
            f"{self.name}.html": _fill("page.html", cells=self.notebook.cells, **section),
            f"{self.name}.ipynb": nbformat.writes(self.notebook) + "\n",
            "claims.json": json.dumps(board, indent=2, ensure_ascii=False, default=repr) + "\n",
        }
        self.files |= {name: _front_page(name, board) for name in ("index.html", "README.md")}
        folder.write(out, self.files)
        folder.remove_old_figures(out, self.name, self.files)


def render(record: Path) -> None:
    """Write the HTML of a report folder from its notebooks and claims.json, and run nothing."""
    board = folder.read_board(record)
    paths = [path for path in record.glob("*.ipynb") if path.stem in board["notebooks"]]
    if not paths:
        raise ValueError(f"{record} holds no report. Make one with gaworkbench reproduce --profile full.")
    files = {
        f"{path.stem}.html": _fill("page.html", cells=read_notebook(path).cells, **_section(board, path.stem))
        for path in paths
    }
    folder.write(record, files | {"index.html": _front_page("index.html", board)})
    print(f"Open {record / 'index.html'}")


def recorded_labs(path: Path, notebook: Any) -> dict[str, Any]:
    """The outputs of the cells with a recorded lab, by their code, if `path` is a run of this very notebook."""
    cells = read_notebook(path).cells if path.exists() else []
    sources = [cell.source for cell in cells if not has_tag(cell, "injected-parameters")]
    if sources != [cell.source for cell in notebook.cells]:
        return {}
    return {cell.source: cell.outputs for cell in cells if _outputs(cell, RECORDED_TYPE)}


def _outputs(cell: Any, kind: str) -> list[Any]:
    return [output for output in cell.get("outputs", ()) if kind in output.get("data", ())]


def _headings(cell: Any) -> list[str]:
    return re.findall(r"(?m)^#+ +(.*\S)", cell.source) if cell.cell_type == "markdown" else []


def _anchor(heading: str) -> str:
    """As Jupyter names a heading, so that a notebook's own links hold in its report."""
    return "-".join(heading.split())


def _section(board: folder.Board, name: str) -> dict[str, Any]:
    """What the templates know of a notebook. Each claim has one verdict: the record's, where there is one."""
    entry = board["notebooks"][name]
    claims = [{**claim, **claim.get("recorded", {})} for claim in folder.claims_of(board, name).values()]
    run = {key: value for key, value in entry["parameters"].items() if key in ("profile", "seed")}
    theirs = [claim for claim in claims if claim["kind"] != "ours"]
    # A card lists the claims that have plain words, and never leaves out a source's claim that did not hold.
    plain = [claim for claim in claims if claim.get("plain")]
    failed = [claim for claim in theirs if claim["verdict"] == "not supported" and claim not in plain]
    lists = {"claims": claims, "theirs": theirs, "listed": plain + failed if plain else theirs}
    return {"name": name, "title": name, **run, **entry, "settings": run | entry.get("settings", {}), **lists}


def _front_page(name: str, board: folder.Board) -> str:
    return _fill(name, sections=[_section(board, each) for each in board["notebooks"]])


def _fill(template: str, /, **parts: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(parts, show=html())


class _Renderer(IPythonRenderer):
    """Markdown with mathematics as MathML, which browsers draw themselves, and with links from report to report."""

    def inline_math(self, body: str, display: str = "inline") -> str:
        try:
            return convert(body, display=display)
        except Exception:  # latex2mathml knows less than MathJax, and its errors share no base.
            return f"<code>{escape(body)}</code>"

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return str(super().link(text, re.sub(r"^([^/:]+)\.ipynb(?=#|$)", r"\1.html", url), title))

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f'<h{level} id="{escape(_anchor(unescape(re.sub("<.*?>", "", text))))}">{text}</h{level}>\n'


def _markdown(source: str, attachments: Any = None) -> str:
    return str(MarkdownWithMath(renderer=_Renderer(escape=False, attachments=attachments)).render(source))


def _frames(png: str) -> list[tuple[str, float]]:
    """Each frame of an animated picture with its milliseconds, since a browser cannot pause one; none of a still."""
    picture, frames = Image.open(io.BytesIO(base64.b64decode(png))), []
    for frame in ImageSequence.Iterator(picture) if getattr(picture, "is_animated", False) else ():
        file = io.BytesIO()
        frame.save(file, "png")
        frames.append((base64.b64encode(file.getvalue()).decode(), frame.info["duration"]))
    return frames


def _plain(text: object) -> str:
    """Text that Markdown shows as typed."""
    return re.sub(r"[\\`*_\[\]|$~]", r"\\\g<0>", escape(" ".join(str(text).split()), quote=False))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gaworkbench.reports"),
    autoescape=jinja2.select_autoescape(["html.j2"]),
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"markdown": _markdown, "frames": _frames, "plain": _plain, "ansi": ansi2html}
_TEMPLATES.filters["python"] = lambda source: _Renderer().block_code(source, "python")
_TEMPLATES.globals |= {"mark": folder.MARK, "lab_type": RECORDED_TYPE, "lab_script": SCRIPT}
_TEMPLATES.globals["styles"] = STYLE_SHEET
