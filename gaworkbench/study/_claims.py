"""A source's claims, each with a verdict from the run."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from gaworkbench._engine import NOT_MATHEMATICS

# An output of this type carries a claim out of an executed notebook, to the scoreboard.
CLAIM_TYPE = "application/vnd.gaworkbench.claim+json"
VERDICT_COLOURS = {"supported": "#00664a", "partly": "#8a5a00", "not supported": "#a63d00", "not testable": "#595959"}
FIELDS = ("id", "statement", "published", "measured", "verdict")

Claim = Mapping[str, Any]


def verdict(supported: bool, partly: bool = False) -> str:
    """Name the outcome of a rule.

    >>> hit_rate = 0.8
    >>> verdict(hit_rate >= 0.95, partly=hit_rate >= 0.5)
    'partly'
    """
    return "supported" if supported else "partly" if partly else "not supported"


class Claims:
    """The claims that a notebook has judged. It displays as their table."""

    def __init__(self) -> None:
        self._claims: dict[str, Claim] = {}

    def add(self, id: str, *, statement: str, published: str = "", measured: str, verdict: str) -> None:
        """Record a claim and show it. `gaworkbench reproduce` copies it to the scoreboard.

        `verdict` is "supported", "partly", "not supported" or "not testable". The same id again replaces the claim.
        """
        from IPython.display import publish_display_data

        if verdict not in VERDICT_COLOURS:
            raise ValueError(f"verdict is one of {list(VERDICT_COLOURS)}, but got {verdict!r}. See study.verdict.")
        claim = dict(zip(FIELDS, map(str, (id, statement, published, measured, verdict)), strict=True))
        self._claims[claim["id"]] = claim
        publish_display_data({"text/plain": _line(claim), "text/html": _card(claim), CLAIM_TYPE: claim})

    def __getitem__(self, id: str) -> Claim:
        return self._claims[id]

    def __repr__(self) -> str:
        return "\n".join(map(_line, in_order(self._claims.values())))

    def _repr_html_(self) -> str:
        return claims_table(in_order(self._claims.values()))


def in_order(claims: Iterable[Claim]) -> list[Claim]:
    """Sort by id, with L2 before L10."""
    return sorted(claims, key=lambda claim: (claim["id"].rstrip("0123456789"), len(claim["id"]), claim["id"]))


def claims_table(claims: Iterable[Claim]) -> str:
    """An HTML table of claims."""

    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left;max-width:none">{c}</{tag}>' for c in cells) + "</tr>"

    head = row("th", ("", "Claim", "Published", "Measured", "Verdict"))
    body = "".join(row("td", [*(escape(claim[field]) for field in FIELDS[:-1]), _badge(claim)]) for claim in claims)
    return (
        f'<table class="{NOT_MATHEMATICS}" style="table-layout:auto"><thead>{head}</thead><tbody>{body}</tbody></table>'
    )


def _line(claim: Claim) -> str:
    return f"{claim['id']} {claim['verdict']}: {claim['statement']} Measured: {claim['measured']}"


def _badge(claim: Claim) -> str:
    style = f"background:{VERDICT_COLOURS[claim['verdict']]};color:white;padding:1px 8px;border-radius:9px"
    return f'<span style="{style};white-space:nowrap">{claim["verdict"]}</span>'


def _card(claim: Claim) -> str:
    published = f"<br><i>Published:</i> {escape(claim['published'])}" if claim["published"] else ""
    style = f"border-left:4px solid {VERDICT_COLOURS[claim['verdict']]};padding:4px 12px;line-height:1.6"
    return (
        f'<div class="{NOT_MATHEMATICS}" style="{style}"><b>{escape(claim["id"])}. {escape(claim["statement"])}</b> '
        f"{_badge(claim)}{published}<br><i>Measured:</i> {escape(claim['measured'])}</div>"
    )
