"""A report folder's front page, as HTML and as Markdown."""

import re
from html import escape
from typing import Any
import jinja2
from gaworkbench.study.claims import html as macros
import json
from pathlib import Path
from typing import Any, TypeAlias
from gaworkbench._files import read_text
from gaworkbench.study.claims import CLAIM_TYPE
from gaworkbench.study.claims import FINDINGS_TYPE
from gaworkbench.study.claims import Claim
from gaworkbench.study.claims import in_order
from gaworkbench.study.store import versions
import math
from collections.abc import Iterator
from statistics import NormalDist
import base64
import copy
import io
from bs4 import BeautifulSoup
from jinja2 import pass_context
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from PIL import Image, ImageSequence
from gaworkbench.labs.offline import RECORDED_SCRIPT
from gaworkbench.labs.offline import RECORDED_TYPE
from gaworkbench.labs.picture import STYLE_SHEET
from typing import Any, NamedTuple
import nbformat


TEMPLATES = jinja2.PackageLoader("gaworkbench.reports")


def front_pages(board: dict[str, Any]) -> dict[str, str]:
    """The text of each, by its file's name."""
    sections = []
    for name, entry in board["notebooks"].items():
        claims = [claim for claim in board["claims"] if claim.get("notebook") == name]
        theirs = [claim for claim in claims if claim["kind"] != "ours"]
        ours = [claim for claim in claims if claim["kind"] == "ours"]
        run = {key: value for key, value in entry["parameters"].items() if key in ("profile", "seed")}
        section = {"name": name, "title": name, "claims": claims, "theirs": theirs, "ours": ours} | entry
        sections.append(section | {"settings": run | entry.get("settings", {})})
    is_quick = any(section.get("profile", section["settings"].get("profile")) == "quick" for section in sections)
    html = jinja2.select_autoescape(["html.j2"])
    pages = jinja2.Environment(loader=TEMPLATES, autoescape=html, trim_blocks=True, keep_trailing_newline=True)
    pages.filters |= {name: getattr(macros(), name) for name in ("badge", "dependencies", "tally")} | {"plain": _plain}
    parts = {"sections": sections, "claims": board["claims"], "is_quick": is_quick, "kinds": macros().kinds}
    parts["method"] = f"Each verdict was computed by its notebook's run. {macros().method}"
    return {name: pages.get_template(f"{name}.j2").render(parts) for name in ("index.html", "README.md")}


def _plain(text: object) -> str:
    """Text that Markdown shows as typed."""
    return re.sub(r"[\\`*_\[\]|$~]", r"\\\g<0>", escape(" ".join(str(text).split()), quote=False))


# claims.json: what each notebook of a report folder found.

FORMAT = 2
Board: TypeAlias = dict[str, Any]
EMPTY: Board = {"format": FORMAT, "notebooks": {}, "claims": []}


def read_board(path: Path) -> Board:
    """The claims in a report folder, as format 2. A file that we cannot read is refused, and so never overwritten."""
    if not path.exists():
        return EMPTY
    try:
        board: Board = json.loads(read_text(path))
        if board["format"] in (1, FORMAT):
            board |= {"format": FORMAT, "claims": list(map(completed, board["claims"]))}
            front_pages(board)
            return board
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Move it away, or name another folder.") from error
    raise ValueError(f"{path} has format {board['format']!r}, and this gaworkbench reads {FORMAT}. Upgrade it.")


def completed(claim: Claim) -> Claim:
    """A claim with every field of format 2. One of format 1 has words and no numbers."""
    empty = {"kind": "", "rule": "", "value": None, "low": None, "high": None, "depends_on": [], "anchor": claim["id"]}
    return empty | {"machine": False, "exact": False, "bounds": {}, "format": ".3g", "readings": []} | dict(claim)


def with_notebook(board: Board, name: str, entry: dict[str, Any], claims: list[Claim]) -> Board:
    """The board with one notebook's entry and claims replaced, and the others' as they were."""
    ids = {claim["id"] for claim in claims}
    kept = [claim for claim in board["claims"] if claim.get("notebook", claim["id"] in ids and name) != name]
    return board | {
        "notebooks": dict(sorted((board["notebooks"] | {name: entry}).items())),
        "claims": sorted(in_order([*kept, *claims]), key=lambda claim: claim.get("notebook", "")),
    }


def entry_of(notebook: Any, name: str) -> dict[str, Any]:
    """An executed notebook's title, source, settings and findings."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"(?m)^# (.+)", prose)
    findings = _outputs(notebook, FINDINGS_TYPE)
    return {"title": heading[1].strip() if heading else name, "versions": versions(), **(findings or [{}])[-1]}


def claims_of(notebook: Any, name: str) -> list[Claim]:
    """Of two with one id, the later counts."""
    return list({claim["id"]: {**claim, "notebook": name} for claim in _outputs(notebook, CLAIM_TYPE)}.values())


def _outputs(notebook: Any, kind: str) -> list[Any]:
    bundles = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    return [bundle[kind] for bundle in bundles if kind in bundle]


# Whether a run contradicts a record.

def recorded(record: Board, notebook: str) -> dict[str, Claim]:
    return {claim["id"]: claim for claim in record["claims"] if claim.get("notebook") == notebook}


def contradictions(record: Board, notebook: str, claims: list[Claim]) -> Iterator[str]:
    """A sentence for each of a notebook's recorded claims that is gone, flipped or moved."""
    # Bonferroni's correction: each 95% interval is widened until all of the record's hold together with that chance.
    quantile = NormalDist().inv_cdf
    widening = quantile(0.025 / max(1, len(record["claims"]))) / quantile(0.025)
    found = {claim["id"]: claim for claim in claims}
    for id, then in recorded(record, notebook).items():
        was = f"The record has {then['measured']}, {then['verdict']}."
        if (now := found.get(id)) is None:
            yield f"{id} ({notebook}) has disappeared. {was}"
        elif not then["machine"] and (fault := _fault(then, now, widening)):
            yield f"{id} ({notebook}) {fault}. {was} This run has {now['measured']}, {now['verdict']}."


def _fault(then: Claim, now: Claim, widening: float) -> str:
    if then["verdict"] != now["verdict"] and "inconclusive" not in (then["verdict"], now["verdict"]):
        return "has flipped"
    if then["value"] is None or now["value"] is None:
        return "has lost its value" if then["exact"] and then["value"] is not None else ""
    lower, upper = sorted((then, now), key=lambda claim: claim["value"])
    allowed = widening * (_reach(lower, "high") + _reach(upper, "low"))
    is_near = math.isclose(lower["value"], upper["value"], rel_tol=1e-6, abs_tol=allowed + 1e-12)
    return "" if is_near else "has moved beyond chance"


def _reach(claim: Claim, end: str) -> float:
    """From the value to one end of its interval."""
    return 0.0 if claim["exact"] else math.inf if claim[end] is None else abs(claim[end] - claim["value"])


# An executed notebook as a page that needs no network.

_PNG = "data:image/png;base64,"
_RECORDED = "These are recorded runs, made with this report. Open the notebook in JupyterLab to edit and run your own."


class _OfflineRenderer(IPythonRenderer):
    """Mathematics as MathML, which browsers draw themselves, and links from report to report."""

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return str(super().link(text, re.sub(r"^([^/:]+)\.ipynb(?=#|$)", r"\1.html", url), title))


class _Exporter(HTMLExporter):
    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        attachments = context.get("cell", {}).get("attachments", {})
        renderer = _OfflineRenderer(escape=False, attachments=attachments, exclude_anchor_links=True)
        return str(MarkdownWithMath(renderer=renderer).render(source))


def to_html(notebook: Any, entry: dict[str, Any]) -> str:
    notebook = copy.deepcopy(notebook)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output):
        if runs := output.data.get(RECORDED_TYPE, {}).get("runs"):
            lab = f'<div class="gw-recorded" data-runs="{runs}">{output.data["text/html"]}</div>'
            output.data["text/html"] = f"<p><i>{_RECORDED}</i></p>{lab}"
        elif "image/png" in output.data and "text/html" not in output.data:
            output.data["text/html"] = _figure(output.data["image/png"], output.metadata)
    exporter = _Exporter(extra_loaders=[TEMPLATES], template_file="page.html.j2")  # type: ignore[no-untyped-call]
    resources: dict[str, Any] = {"metadata": {"name": entry["title"]}, "entry": entry}
    resources |= {"lab_script": RECORDED_SCRIPT, "lab_style": STYLE_SHEET}
    return _with_contents(exporter.from_notebook_node(notebook, resources)[0])


def anchor(heading: str) -> str:
    """As Jupyter names a heading, so that a notebook's own links hold in its report."""
    return "-".join(heading.split())


def _with_contents(html: str) -> str:
    page: Any = BeautifulSoup(html, "html.parser")
    for heading in page.select(".jp-RenderedMarkdown :is(h1, h2, h3, h4)"):
        heading["id"] = anchor(heading.text)
        if heading.name == "h2":
            link = page.new_tag("a", href=f"#{heading['id']}")
            link.string = heading.text
            page.find(id="gw-contents").append(link)
            link.wrap(page.new_tag("li"))
    return str(page)


def _figure(png: str, metadata: dict[str, Any]) -> str:
    """A picture with its alt text. An animated one goes frame by frame, since a browser cannot pause it."""
    picture, frames = Image.open(io.BytesIO(base64.b64decode(png))), []
    for frame in ImageSequence.Iterator(picture) if getattr(picture, "is_animated", False) else ():
        frame.save(file := io.BytesIO(), "png")
        frames.append((_PNG + base64.b64encode(file.getvalue()).decode(), frame.info["duration"]))
    alt, width = escape(metadata.get("alt", "A figure")), metadata.get("image/png", {}).get("width", picture.width)
    source = frames[-1][0] if frames else _PNG + png
    still = f'<div class="gw-figure"><img alt="{alt}" width="{width}" src="{source}"></div>'
    if not frames:
        return still
    return f"""<div class="gw-animation" data-frames="{escape(json.dumps(frames))}">{still}
        <div class="gw-player"><button>Pause</button><button>Back</button><button>Step</button>
        <label>Frame <input type="range" min="0" max="{len(frames) - 1}"></label></div></div>"""


def _mathml(latex: str, display: str) -> str:
    try:
        return convert(latex, display=display)
    except Exception:  # latex2mathml knows less than MathJax, and its errors share no base.
        return f"<code>{escape(latex)}</code>"


# One executed notebook as the files of its report.

class Report(NamedTuple):
    entry: dict[str, Any]
    claims: list[Claim]
    files: dict[str, str | bytes]


def report(notebook: Any, name: str, run: dict[str, Any], record: dict[str, Claim]) -> Report:
    """`run` has the profile and the parameters, and `record` the claims of an earlier run by their ids."""
    entry, files = entry_of(notebook, name) | run, dict[str, str | bytes]()
    has_own_file = any(key.endswith("_file") and value for key, value in run["parameters"].items())

    def figure_file(output: Any) -> str:
        png = base64.b64decode(output.data["image/png"])
        file = next((file for file in files if files[file] == png), f"figures/{name}/{len(files) + 1}.png")
        files[file] = png
        return file

    evidence = None  # The latest figure of this section, and its cell.
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (headings := re.findall(r"(?m)^#+ (.+)", cell.source)):
            evidence = None
            if has_own_file and headings[0].startswith("Your own"):
                entry.setdefault("own", anchor(headings[0]))
        for output in [output for output in cell.get("outputs", ()) if "data" in output]:
            if "image/png" in output.data:
                evidence = cell, output
                if "picture" in cell.metadata.get("tags", ()) and "picture" not in entry:
                    entry |= {"picture": figure_file(output), "picture_alt": output.metadata.get("alt", "")}
            if claim := output.data.get(CLAIM_TYPE):
                _mark(*(evidence or (cell, output)), claim["anchor"])
                claim["figure"] = figure_file(evidence[1]) if evidence else ""
                if (verdict := record.get(claim["id"], claim)["verdict"]) != claim["verdict"]:
                    claim["record"] = verdict
                    output.data["text/html"] += f"<p>The record says {macros().badge(verdict)}</p>"
    files[f"{name}.html"] = to_html(notebook, entry)
    files[f"{name}.ipynb"] = nbformat.writes(_without_recordings(notebook)) + "\n"
    return Report(entry, claims_of(notebook, name), files)


def _mark(cell: Any, output: Any, name: str) -> None:
    cell.outputs.insert(cell.outputs.index(output), _html_output(f'<span id="{escape(name)}"></span>'))


def _without_recordings(notebook: Any) -> Any:
    """A stored notebook keeps a lab's picture once, as a picture, and then its words."""
    for cell in notebook.cells:
        for output in list(cell.get("outputs", ())):
            if output.get("data", {}).pop(RECORDED_TYPE, None):
                words = re.sub(r"<img [^>]*>", "", output.data.pop("text/html"))
                cell.outputs.insert(cell.outputs.index(output) + 1, _html_output(words))
    return notebook


def _html_output(html: str) -> Any:
    return nbformat.v4.new_output("display_data", {"text/html": html})
