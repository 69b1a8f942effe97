"""A report folder: its claims.json, checking a run against it, and writing there without harm."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from statistics import NormalDist
from typing import Any, TypeAlias

from gaworkbench._files import read_text, save
from gaworkbench.study.claims import Claim, in_order

# Each text that we write holds this mark, followed by a checksum of the rest, and each picture is named by its
# checksum. So a file itself tells whether it is ours and unchanged, wherever it has been copied or checked out.
MARK = "gaworkbench-checksum:"
FORMAT = 2
Board: TypeAlias = dict[str, Any]  # What claims.json holds.
EMPTY: Board = {"format": FORMAT, "checksum": MARK, "notebooks": {}, "claims": []}
# A claim of format 1 has words and no numbers.
_NO_NUMBERS: dict[str, Any] = {
    "kind": "",
    "rule": "",
    "value": None,
    "low": None,
    "high": None,
    "depends_on": [],
    "readings": [],
}
_NO_NUMBERS |= {"machine": False, "exact": False, "bounds": {}, "format": ".3g", "notebook": ""}


def read_board(folder: Path) -> Board:
    """A folder's claims.json, as format 2. A file that we cannot read is refused, and so never overwritten."""
    path = folder / "claims.json"
    if not path.exists():
        return EMPTY
    try:
        board: Board = json.loads(read_text(path))
        if board["format"] in (1, FORMAT):
            claims = list(map(_completed, board["claims"]))
            notebooks = {
                name: entry | {"parameters": {**entry["parameters"]}} for name, entry in board["notebooks"].items()
            }
            return board | {"format": FORMAT, "notebooks": notebooks, "claims": claims}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Move it away, or name another folder.") from error
    raise ValueError(f"{path} has format {board['format']!r}, and this gaworkbench reads {FORMAT}. Upgrade it.")


def _completed(claim: dict[str, Any]) -> Claim:
    words = {part: str(claim[part]) for part in ("id", "statement", "measured", "verdict")}
    return words | _NO_NUMBERS | {"anchor": claim["id"]} | claim


def claims_of(board: Board, notebook: str) -> dict[str, Claim]:
    return {claim["id"]: claim for claim in board["claims"] if claim["notebook"] == notebook}


def with_notebook(board: Board, name: str, entry: dict[str, Any], claims: Iterable[Claim]) -> Board:
    """The board with one notebook's entry and claims replaced, and the others' as they were."""
    kept = [claim for claim in board["claims"] if claim["notebook"] != name]
    return board | {
        "checksum": MARK,
        "notebooks": dict(sorted((board["notebooks"] | {name: entry}).items())),
        "claims": sorted(in_order([*kept, *claims]), key=lambda claim: claim["notebook"]),
    }


def fault(then: Claim, now: Claim | None, claims: int) -> str:
    """How a run contradicts a claim of a record that has so many claims; "" if it does not."""
    if now is None:
        return "has disappeared"
    if then["value"] is not None and now["value"] is None:
        return "has lost its value"
    has_flipped = then["verdict"] != now["verdict"] and "inconclusive" not in (then["verdict"], now["verdict"])
    if has_flipped and not then["machine"]:
        return "has flipped"
    if not (has_interval(then) and has_interval(now)):
        return ""
    # Bonferroni's correction: each 95% interval is widened until all of the record's hold together with that chance.
    widening = NormalDist().inv_cdf(0.025 / claims) / NormalDist().inv_cdf(0.025)
    lower, upper = sorted((then, now), key=lambda claim: claim["value"])
    chance = _reach(lower, "high", widening) + _reach(upper, "low", widening)
    # Machines differ, so a timing has to move tenfold, or threefold and across its rule.
    share = (2 / 3 if has_flipped else 0.9) if then["machine"] else 1e-6
    if math.isclose(lower["value"], upper["value"], rel_tol=share, abs_tol=chance + 1e-12):
        return ""
    return "has flipped" if has_flipped else "has moved beyond chance"


def has_interval(claim: Claim) -> bool:
    """An exact figure is its own interval."""
    return claim["value"] is not None and (claim["exact"] or (claim["low"], claim["high"]) != (None, None))


def _reach(claim: Claim, side: str, widening: float) -> float:
    """From the value to one end of its widened interval. A timing is never negative, so its interval grows by ratio."""
    value, end = claim["value"], claim["value"] if claim["exact"] else claim[side]
    if end is None:
        return math.inf
    is_ratio = claim["machine"] and min(value, end) > 0
    return float(abs(value * (end / value) ** widening - value if is_ratio else widening * (end - value)))


def beside_record(now: Claim, record: Board) -> Claim:
    """The claim with `recorded`: the record's figure and verdict, to be shown in place of its own, and how it compares.

    A claim whose statement or rule is not the record's is another claim, and keeps its own verdict.
    """
    then = claims_of(record, now["notebook"]).get(now["id"])
    if then is None or any(then[part] != now[part] for part in ("statement", "bounds")):
        return now
    if fault(then, now, len(record["claims"])):
        check = "This run disagrees"
    elif then["verdict"] == now["verdict"]:
        check = "This run agrees"
    else:
        check = "This one has too few runs to tell" if now["verdict"] == "inconclusive" else "This run is close to it"
    recorded = {part: then[part] for part in ("verdict", "measured", "value", "low", "readings", "depends_on")}
    return {**now, "recorded": recorded | {"check": f"{check}: {now['measured']}."}}


def checksum(data: bytes) -> str:
    """It passes over the mark, and over the carriage returns that git adds on Windows."""
    return sha256(re.sub(MARK.encode() + rb"\w*", b"", data.replace(b"\r", b""))).hexdigest()[:16]


def check_writable(folder: Path, names: Iterable[str]) -> list[Path]:
    """Refuse unless these files can be written without loss. Return those that have to be set aside first.

    They are the files of release 0.1, which have no checksums: we wrote them, but cannot tell if they have changed.
    """
    board, to_keep = read_board(folder), []
    unmarked = [name for name, entry in board["notebooks"].items() if "seconds" not in entry]
    unmarked += [] if "checksum" in board else ["claims", "index", "README"]
    for path in (folder / name for name in names):
        nearest = next(each for each in (path, *path.parents) if each.exists())
        if not os.access(nearest, os.W_OK) or nearest.is_dir() == (nearest == path):
            raise ValueError(f"{nearest} cannot be written to. Name another folder with --out.")
        if path.exists() and not _is_unchanged(path):
            if path.stem not in unmarked or Path(f"{path}.old").exists():
                raise ValueError(
                    f"{path} is not from a report, or has been changed since, and would be overwritten. "
                    "Move it away, or name another folder with --out."
                )
            to_keep.append(path)
    return to_keep


def write(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for path in check_writable(folder, files):
        print(f"Kept the earlier {path.name} as {path.rename(f'{path}.old')}")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = content.replace(MARK, MARK + checksum(content.encode()))
        save(folder / name, content)


def remove_old_figures(folder: Path, notebook: str, files: Iterable[str]) -> None:
    for path in (folder / "figures" / notebook).glob("*.png"):
        if path.relative_to(folder).as_posix() not in files and _is_unchanged(path):
            path.unlink()


def _is_unchanged(path: Path) -> bool:
    data = path.read_bytes()
    expected = checksum(data)
    return expected == path.stem or (MARK + expected).encode() in data
