"""An executed notebook as a page that needs no network."""

import re
from html import escape
from typing import Any

from jinja2 import DictLoader, pass_context
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

_TEMPLATE = """
{% extends "lab/index.html.j2" %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
{% block jupyter_widgets %}{% endblock %}
{% block extra_css %}
<link rel="icon" href="data:,">
<style>
  body.jp-Notebook main { max-width: 1000px; margin: auto; }
  .jp-InputPrompt, .jp-OutputPrompt, .jp-Collapser { display: none !important; }
  .jp-RenderedMarkdown { font-size: 16px; line-height: 1.55; }
  .jp-RenderedHTMLCommon table { margin-left: 0; table-layout: auto; }
  .jp-RenderedMarkdown :is(td, th) { text-align: left; max-width: none; }
  .dataframe tbody th { white-space: nowrap; }
  .jp-RenderedImage img { max-width: 100%; height: auto; }
  .jp-InputArea-editor pre, .jp-RenderedText pre { white-space: pre-wrap; word-break: normal; }
  nav { max-width: 1000px; margin: auto; }
</style>
{% endblock %}
{% block body_header %}{{ super() }}<nav><a href="index.html">All notebooks and verdicts</a></nav>{% endblock %}
"""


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


def to_html(notebook: Any, title: str) -> str:
    loader = DictLoader({"report": _TEMPLATE})
    exporter = _Exporter(extra_loaders=[loader], template_file="report")  # type: ignore[no-untyped-call]
    return str(exporter.from_notebook_node(notebook, {"metadata": {"name": title}})[0])


def _mathml(latex: str, display: str) -> str:
    try:
        return convert(latex, display=display)
    except Exception:  # latex2mathml knows less than MathJax, and its errors share no base.
        return f"<code>{escape(latex)}</code>"
