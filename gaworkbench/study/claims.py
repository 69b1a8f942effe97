"""A source's claims, each with a rule, an interval and a verdict that follows from them."""

import math
import operator
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from typing import Any, TypeAlias

from gaworkbench._checks import check_number
from gaworkbench.ga import NOT_MATHEMATICS
from gaworkbench.study.statistics import Interval

# Outputs of these types carry claims and findings out of an executed notebook, to the scoreboard.
CLAIM_TYPE = "application/vnd.gaworkbench.claim+json"
FINDINGS_TYPE = "application/vnd.gaworkbench.findings+json"
VERDICT_COLOURS = {
    "supported": "#00664a",
    "not supported": "#a63d00",
    "inconclusive": "#8a5a00",
    "not testable": "#595959",
    "partly": "#8a5a00",
}
KINDS = {
    "measured": "The source measured this",
    "asserted": "The source asserts this",
    "proposed": "The source proposes this",
    "ours": "Our own question",
}
HOW_WE_JUDGE = (
    "A claim is supported if the whole 95% interval meets its rule, and not supported if the whole interval misses it. "
    "Otherwise it is inconclusive, as it is when another reading of the source reverses it. "
    "A claim is not testable if the source has lost what a test needs."
)
_TESTS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "below": operator.lt}

Claim: TypeAlias = Mapping[str, Any]
Figure: TypeAlias = Interval | float


def verdict(supported: bool, partly: bool = False) -> str:
    """Name the outcome of a rule of your own, for `Claims.add`.

    >>> hit_rate = 0.8
    >>> verdict(hit_rate >= 0.95, partly=hit_rate >= 0.5)
    'partly'
    """
    return "supported" if supported else "partly" if partly else "not supported"


class Claims:
    """The claims that a notebook has judged. It displays as their table, and `gaworkbench reproduce` collects them.

    `source` is the citation of the work that makes them, and `settings` are those that the verdicts rest on.
    """

    def __init__(self, source: str = "", settings: Mapping[str, Any] | None = None) -> None:
        self._claims: dict[str, Claim] = {}
        self._about = {"source": str(source), "settings": {name: str(each) for name, each in (settings or {}).items()}}
        self._place: Any = None

    def judge(
        self,
        id: str,
        statement: str,
        figure: Figure | Mapping[str, Figure],
        of: str,
        *,
        kind: str,
        at_least: float | None = None,
        above: float | None = None,
        at_most: float | None = None,
        below: float | None = None,
        format: str = ".3g",
        published: str = "",
        depends_on: Iterable[str] = (),
        machine: bool = False,
        lost: str = "",
    ) -> None:
        """Judge a claim by a rule, and show it. The same id again replaces the claim.

        It is "supported" if the whole interval meets the rule, "not supported" if the whole interval misses it, and
        otherwise "inconclusive".

        Parameters
        ----------
        figure : Interval, number, or dict of them
            A bare number is exact: the same for every seed. A dict has a figure for each reading of the source, ours
            first. If another reading gives the opposite verdict, the claim is inconclusive and names that reading.
        of : str
            What the figure is, such as "the share of runs that find the shortest route".
        kind : "measured", "asserted", "proposed" or "ours"
        at_least, above, at_most, below : float
            The rule: one bound, or two for a range.
        format : str
            For the figures, such as ".0%".
        depends_on : list of str
            Choices of ours that the figure rests on.
        machine : bool
            Whether it rests on timings.
        lost : str
            What the source has lost, such as "its map", if that makes the claim "not testable".
        """
        given = zip(_TESTS, (at_least, above, at_most, below), strict=True)
        bounds = {name: check_number(name.replace(" ", "_"), bound) for name, bound in given if bound is not None}
        if kind not in KINDS or not (bounds or lost):
            raise ValueError(f"A claim needs a kind from {list(KINDS)}, and at_least=, above=, at_most= or below=.")
        readings = dict(figure) if isinstance(figure, Mapping) else {"": figure}
        verdicts = {name: "not testable" if lost else _verdict(each, bounds) for name, each in readings.items()}
        ours = next(iter(readings))
        against = [name for name in readings if {verdicts[ours], verdicts[name]} == {"supported", "not supported"}]
        limits = " and ".join(f"{name} {bound:{format}}" for name, bound in bounds.items())
        self._record(
            id=str(id),
            statement=statement,
            published=published,
            measured=f"{readings[ours]:{format}}" + "".join(f"; {name}: {readings[name]:{format}}" for name in against),
            verdict="inconclusive" if against else verdicts[ours],
            kind=kind,
            rule=f"None, as the source has lost {lost}. We give {of}."
            if lost
            else f"{of[:1].upper()}{of[1:]} is {limits}.",
            **_numbers(readings[ours]),
            depends_on=[*map(str, against), *([depends_on] if isinstance(depends_on, str) else depends_on)],
            machine=bool(machine),
            exact=not isinstance(readings[ours], Interval),
            bounds=bounds,
            format=format,
            readings=[
                {"name": str(name), **_numbers(each), "verdict": verdicts[name]}
                for name, each in readings.items()
                if len(readings) > 1
            ],
        )

    def add(self, id: str, *, statement: str, published: str = "", measured: str, verdict: str) -> None:
        """Record a claim that you have judged yourself, and show it. The same id again replaces the claim.

        `verdict` is "supported", "not supported", "inconclusive", "not testable" or "partly".
        """
        if verdict not in VERDICT_COLOURS:
            raise ValueError(f"verdict is one of {list(VERDICT_COLOURS)}, but got {verdict!r}. See study.verdict.")
        parts = {"id": id, "statement": statement, "published": published, "measured": measured, "verdict": verdict}
        self._record(**{name: str(part) for name, part in parts.items()})

    def findings(self, text: str | None = None) -> None:
        """Without `text`, keep a place for the findings, at the top of a notebook. With it, fill that place in.

        A blank line begins a new paragraph. The scoreboard repeats the first paragraph.
        """
        from IPython.display import display

        words = "The findings appear here when the whole notebook has run." if text is None else text.strip()
        paragraphs = [" ".join(each.split()) for each in re.split(r"\n\s*\n", words)]
        body = "".join(f"<p>{escape(each)}</p>" for each in [*paragraphs, tally(self)] if each)
        body += f"<p><small>{HOW_WE_JUDGE}</small></p>" if any(claim["bounds"] for claim in self) else ""
        bundle: dict[str, Any] = {"text/plain": words, "text/html": _boxed(body, "#0072B2")}
        if text is not None:
            bundle[FINDINGS_TYPE] = self._about | {"findings": paragraphs}
        if text is None or self._place is None:
            self._place = display(bundle, raw=True, display_id=True)
        else:
            self._place.update(bundle, raw=True)

    def _record(self, **parts: Any) -> None:
        from IPython.display import publish_display_data

        claim = self._claims[parts["id"]] = completed(parts)
        publish_display_data({"text/plain": _line(claim), "text/html": _card(claim), CLAIM_TYPE: claim})

    def __getitem__(self, id: str) -> Claim:
        return self._claims[id]

    def __iter__(self) -> Iterator[Claim]:
        return iter(in_order(self._claims.values()))

    def __repr__(self) -> str:
        return "\n".join(map(_line, self))

    def _repr_html_(self) -> str:
        return claims_table(self)


def completed(claim: Claim) -> Claim:
    """A claim with every field of format 2. One of format 1, or from `Claims.add`, has words and no numbers."""
    empty = {"kind": "", "rule": "", "value": None, "low": None, "high": None, "depends_on": [], "anchor": claim["id"]}
    empty |= {"machine": False, "exact": False, "bounds": {}, "format": ".3g", "readings": []}
    return {**claim, **{name: value for name, value in empty.items() if name not in claim}}


def in_order(claims: Iterable[Claim]) -> list[Claim]:
    """Sort by id, with L2 before L10 and L8a before L8b."""
    return sorted(claims, key=lambda claim: re.sub(r"\d+", lambda digits: digits[0].zfill(9), claim["id"]))


def tally(claims: Iterable[Claim]) -> str:
    """Count the verdicts in words, keeping a source's claims apart from ours."""
    claims, sentences = list(claims), []
    for whose, is_ours in ("Published claims", False), ("Our own claims", True):
        verdicts = [claim["verdict"] for claim in claims if (claim["kind"] == "ours") == is_ours]
        counts = [f"{verdicts.count(each)} {each}" for each in VERDICT_COLOURS if each in verdicts]
        sentences += [f"{whose}: {', '.join(counts)}."] if counts else []
    return " ".join(sentences)


def dependencies(claim: Claim) -> str:
    return "; ".join([*claim["depends_on"], *(["this machine's timings"] if claim["machine"] else [])])


def badge(verdict: str) -> str:
    style = f"background:{VERDICT_COLOURS[verdict]};color:white;padding:1px 8px;border-radius:9px"
    return f'<span style="{style};white-space:nowrap">{verdict}</span>'


def claims_table(claims: Iterable[Claim]) -> str:
    """An HTML table of claims."""

    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left;max-width:none">{c}</{tag}>' for c in cells) + "</tr>"

    head = row("th", ("", "Claim", "Measured", "Verdict"))
    body = "".join(
        row("td", [*(escape(claim[part]) for part in ("id", "statement", "measured")), badge(claim["verdict"])])
        for claim in claims
    )
    return (
        f'<table class="{NOT_MATHEMATICS}" style="table-layout:auto"><thead>{head}</thead><tbody>{body}</tbody></table>'
    )


def _verdict(figure: Figure, bounds: Mapping[str, float]) -> str:
    ends = (figure.low, figure.high) if isinstance(figure, Interval) else (figure, figure)
    if math.isnan(ends[0]) or math.isnan(ends[1]):
        return "inconclusive"
    meets = [[_TESTS[name](end, bound) for end in ends] for name, bound in bounds.items()]
    if not all(map(any, meets)):
        return "not supported"
    return "supported" if all(map(all, meets)) else "inconclusive"


def _numbers(figure: Figure) -> dict[str, float | None]:
    """As JSON can hold them: it has no NaN and no infinity."""
    parts = vars(figure) if isinstance(figure, Interval) else {"value": figure, "low": math.nan, "high": math.nan}
    return {name: float(part) if math.isfinite(part) else None for name, part in parts.items()}


def _line(claim: Claim) -> str:
    return f"{claim['id']} {claim['verdict']}: {claim['statement']} Measured: {claim['measured']}"


def _dissent(readings: list[dict[str, Any]]) -> str:
    """The readings whose verdict is not that of ours, the first."""
    differing = [each for each in readings if each["verdict"] != readings[0]["verdict"]]
    return "; ".join(f"{each['name']}: {each['verdict']}" for each in differing)


def _card(claim: Claim) -> str:
    parts = {"Published": claim["published"], "Rule": claim["rule"], "Measured": claim["measured"]}
    parts["Other readings"] = _dissent(claim["readings"])
    parts["Depends on"] = dependencies(claim)
    lines = "".join(f"<br><i>{name}:</i> {escape(part)}" for name, part in parts.items() if part)
    kind = f" <small>{KINDS[claim['kind']]}</small>" if claim["kind"] else ""
    head = f"<b>{escape(claim['id'])}. {escape(claim['statement'])}</b> {badge(claim['verdict'])}{kind}"
    return _boxed(head + lines, VERDICT_COLOURS[claim["verdict"]])


def _boxed(html: str, colour: str) -> str:
    style = f"border-left:4px solid {colour};padding:4px 12px;line-height:1.6"
    return f'<div class="{NOT_MATHEMATICS}" style="{style}">{html}</div>'


# Telling a student whether an answer is right.


def exercise(answer: Any, check: Callable[[Any], object], *, must_pass: bool = False) -> None:
    """Print whether `answer` passes `check(answer)`, which asserts what a right answer does.

    An answer that is `...`, or that raises NotImplementedError, counts as not answered. Nothing stops the notebook,
    unless `must_pass` is set, as it is for a model solution.

    >>> exercise(..., check=print)
    Not answered yet.
    """
    try:
        if answer is ...:
            raise NotImplementedError("The exercise has no answer.")
        check(answer)
    except Exception as error:
        if must_pass:
            raise
        if isinstance(error, NotImplementedError):
            print("Not answered yet.")
        elif isinstance(error, AssertionError):
            print(f"Not right yet. {error}")
        else:
            print("Not right yet. It fails with:", *traceback.format_exception(error, limit=-1)[1:], sep="\n", end="")
    else:
        print("Right.")
