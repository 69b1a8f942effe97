"""A source's claims, each with a rule, an interval and a verdict that follows from them; and a class's exercises."""

import math
import operator
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from string import Template
from typing import Any, TypeAlias

from gaworkbench._checks import NOT_MATHEMATICS, check_number
from gaworkbench.study.statistics import Interval

# Outputs of these types carry claims, their table and the findings out of an executed notebook, to its report.
CLAIM_TYPE = "application/vnd.gaworkbench.claim+json"
TABLE_TYPE = "application/vnd.gaworkbench.verdicts+json"
FINDINGS_TYPE = "application/vnd.gaworkbench.findings+json"
KINDS = "measured", "asserted", "proposed", "ours"
_TESTS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "below": operator.lt}

Claim: TypeAlias = Mapping[str, Any]  # A judged claim, with the fields that it has in claims.json.
Estimate: TypeAlias = Interval | float


@dataclass(slots=True)
class StatedClaim:
    """A claim that is yet to be judged. Give any of its fields to `Claims.state` or to `judge`, or assign it.

    Attributes
    ----------
    kind : "measured", "asserted" or "proposed" (by the source), or "ours"
    plain : str
        The claim in words that need no source, for "Held" or "Did not hold" on the front page.
    published : str
        What the source itself says or shows.
    rule : str
        A sentence, such as "It holds if paths get shorter." By default it is made from the bounds.
    at_least, above, at_most, below : float
        The rule as a bound on the estimate, or as two for a range.
    format : str
        For the estimate, such as ".0%".
    figure : str
        The `name`, in its metadata, of the cell that shows the evidence. A link to the claim leads there. By default
        it leads to the last figure above the claim in its section, and with "" to the claim itself.
    depends_on : list of str
        Choices of ours that the estimate rests on.
    machine : bool
        Whether it rests on timings.
    lost : str
        What the source has lost, such as "its map", if that makes the claim "not testable".
    """

    judged: dict[str, Claim]
    id: str
    statement: str
    kind: str = "ours"
    plain: str = ""
    published: str = ""
    rule: str = ""
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    format: str = ".3g"
    figure: str | None = None
    depends_on: Sequence[str] = ()
    machine: bool = False
    lost: str = ""

    def judge(self, estimate: Estimate | Mapping[str, Estimate], of: str, **fields: Any) -> None:
        """Give the verdict, and show it. The same id again replaces the claim.

        It is "supported" if the whole interval meets the rule, "not supported" if the whole interval misses it, and
        otherwise "inconclusive".

        Parameters
        ----------
        estimate : Interval, number, or dict of them
            A bare number is exact: the same for every seed. A dict has an estimate for each reading of the source,
            ours first. If another reading gives the opposite verdict, the claim is inconclusive and names it.
        of : str
            What the estimate is, such as "the share of runs that find the shortest route".
        """
        from IPython.display import publish_display_data

        readings = dict(estimate) if isinstance(estimate, Mapping) else {"": estimate}
        claim = self.judged[self.id] = _judged(replace(self, **fields), readings, of)
        publish_display_data({"text/plain": _line(claim), "text/html": html().card(claim), CLAIM_TYPE: claim})


class Claims:
    """The claims that a notebook has judged. It displays as their table, and `gaworkbench reproduce` collects them.

    `source` is the citation of the work that makes them, `tried` says in a plain sentence what that work set out to
    do, and `settings` are those that the verdicts rest on.
    """

    def __init__(self, source: str = "", settings: Mapping[str, Any] | None = None, tried: str = "") -> None:
        self._claims: dict[str, Claim] = {}
        settings = {name: str(value) for name, value in (settings or {}).items()}
        self._about = {"source": source, "settings": settings, "tried": tried}
        self._place: Any = None

    def state(self, id: str, statement: str, **fields: Any) -> StatedClaim:
        """Begin a claim, to be judged once its runs are done. `StatedClaim` lists the fields."""
        return StatedClaim(self._claims, str(id), statement, **fields)

    def judge(
        self, id: str, statement: str, estimate: Estimate | Mapping[str, Estimate], of: str, **fields: Any
    ) -> None:
        """State a claim and judge it, in one call."""
        self.state(id, statement, **fields).judge(estimate, of)

    def findings(self, text: str = "") -> None:
        """Without `text`, keep a place for the findings, at the top of a notebook. With it, fill that place in.

        `$L2` stands for claim L2's estimate with its interval. A blank line begins a new paragraph, and the front
        page repeats the first.
        """
        from IPython.display import display

        words = Template(text).safe_substitute({claim["id"]: claim["measured"] for claim in self})
        paragraphs = [" ".join(each.split()) for each in re.split(r"\n\s*\n", words) if each.strip()]
        bundle = {"text/plain": words, "text/html": html().findings(paragraphs, list(self))}
        bundle[FINDINGS_TYPE] = self._about | {"findings": paragraphs}
        if text and self._place:
            self._place.update(bundle, raw=True)
        else:
            self._place = display(bundle, raw=True, display_id=True)

    def __getitem__(self, id: str) -> Claim:
        return self._claims[id]

    def __iter__(self) -> Iterator[Claim]:
        return iter(in_order(self._claims.values()))

    def __repr__(self) -> str:
        return "\n".join(map(_line, self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {"text/html": html().table(list(self)), TABLE_TYPE: {"ids": [claim["id"] for claim in self]}}


def in_order(claims: Iterable[Claim]) -> list[Claim]:
    """Sort by id, with L2 before L10 and L8a before L8b."""
    return sorted(claims, key=lambda claim: re.sub(r"\d+", lambda digits: digits[0].zfill(9), claim["id"]))


@cache
def html() -> Any:
    """The macros of claims.html.j2, which show claims alike in JupyterLab and in a report."""
    import jinja2

    pages = jinja2.Environment(loader=jinja2.PackageLoader("gaworkbench.study", ""), autoescape=True, trim_blocks=True)
    return pages.get_template("claims.html.j2").make_module({"not_mathematics": NOT_MATHEMATICS})


def _judged(claim: StatedClaim, readings: dict[str, Estimate], of: str) -> Claim:
    given = zip(_TESTS, (claim.at_least, claim.above, claim.at_most, claim.below), strict=True)
    bounds = {name: check_number(name.replace(" ", "_"), bound) for name, bound in given if bound is not None}
    if claim.kind not in KINDS or not (bounds or claim.lost):
        raise ValueError(f"A claim needs a kind from {KINDS}, and at_least=, above=, at_most= or below=.")
    verdicts = {name: "not testable" if claim.lost else _verdict(each, bounds) for name, each in readings.items()}
    ours = next(iter(readings))
    against = [name for name in readings if {verdicts[ours], verdicts[name]} == {"supported", "not supported"}]
    measured = {name: _measured(each, claim.format) for name, each in readings.items()}
    limits = " and ".join(
        f"{name} {100 * bound:g}%" if "%" in claim.format else f"{name} {bound:,g}" for name, bound in bounds.items()
    )
    rule = f"No test is possible: the source has lost {claim.lost}." if claim.lost else f"It holds if {of} is {limits}."
    depends_on = [claim.depends_on] if isinstance(claim.depends_on, str) else claim.depends_on
    return {
        **{name: getattr(claim, name) for name in ("id", "statement", "kind", "plain", "published", "format")},
        "figure": claim.figure,
        "anchor": claim.id,
        "rule": claim.rule or rule,
        "bounds": bounds,
        "of": of,
        "measured": measured[ours] + "".join(f"; {name}: {measured[name]}" for name in against),
        **_numbers(readings[ours]),
        "verdict": "inconclusive" if against else verdicts[ours],
        "depends_on": [*map(str, against), *depends_on],
        "machine": bool(claim.machine),
        "exact": not isinstance(readings[ours], Interval),
        "readings": [
            {"name": str(name), **_numbers(each), "verdict": verdicts[name]}
            for name, each in readings.items()
            if len(readings) > 1
        ],
    }


def _ends(estimate: Estimate) -> tuple[float, float]:
    return (estimate.low, estimate.high) if isinstance(estimate, Interval) else (estimate, estimate)


def _verdict(estimate: Estimate, bounds: Mapping[str, float]) -> str:
    meets = [[_TESTS[name](end, bound) for end in _ends(estimate)] for name, bound in bounds.items()]
    if all(map(all, meets)):
        return "supported"
    return "inconclusive" if all(map(any, meets)) or _is_unknown(estimate) else "not supported"


def _is_unknown(estimate: Estimate) -> bool:
    return any(map(math.isnan, _ends(estimate)))


def _measured(estimate: Estimate, spec: str) -> str:
    """A number without its interval would pass for a finding."""
    return "unknown" if _is_unknown(estimate) else format(estimate, spec)


def _numbers(estimate: Estimate) -> dict[str, float | None]:
    """As JSON can hold them: it has no NaN and no infinity."""
    interval = estimate if isinstance(estimate, Interval) else Interval(estimate, math.nan, math.nan)
    parts = {"value": interval.value, "low": interval.low, "high": interval.high}
    return {name: float(part) if math.isfinite(part) else None for name, part in parts.items()}


def _line(claim: Claim) -> str:
    return f"{claim['id']} {claim['verdict']}: {claim['statement']} Measured: {claim['measured']}"


def exercise(answer: Any, check: Callable[[Any], object], *, must_pass: bool = False) -> None:
    """Print whether `answer` passes `check(answer)`, which asserts what a right answer does.

    An answer that is `...`, or that raises NotImplementedError, counts as not answered, and nothing stops the
    notebook. A model solution sets `must_pass`: it then prints nothing, and stops the notebook if it is wrong.

    >>> exercise(..., check=print)
    Not answered yet.
    """
    if must_pass:
        check(answer)
        return
    try:
        if answer is ...:
            raise NotImplementedError
        check(answer)
    except NotImplementedError:
        print("Not answered yet.")
    except AssertionError as error:
        print(f"Not right yet. {error}")
    except Exception as error:
        print("Not right yet. It fails with:", *traceback.format_exception(error, limit=-1)[1:], sep="\n", end="")
    else:
        print("Right.")
