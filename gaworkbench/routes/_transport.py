"""The formats of transport research: TNTP and DIMACS, and the files that hold their coordinates."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gaworkbench._files import Row, header_key, read_text
from gaworkbench.routes._graphs import check_edge_count
from gaworkbench.routes._listing import Listing, Options, Places, Where, node_name, parse_places, parse_weights

TNTP_COLUMNS = "init_node", "term_node", "capacity", "length", "free_flow_time", "b", "power", "speed", "toll"


def read_tntp(path: Path, options: Options) -> Listing:
    """One-way links. Nodes below the first through node are zones, where a route may only start or end."""
    rows, tags = _rows(path, options, comment="~"), {}
    for row in rows:
        if tag := re.fullmatch(r"<([^>]*)>\s*(\S*).*", " ".join(row.cells)):
            if header_key(tag[1]) == "endofmetadata":
                break
            tags[header_key(tag[1])] = Row(row.line, [tag[2]])
    else:
        raise ValueError(f"{path.name} has no <END OF METADATA>, so it is no TNTP network. Give the _net file.")
    for name in ("NUMBER OF LINKS", "FIRST THRU NODE"):
        if header_key(name) not in tags:
            raise ValueError(f"{path.name} has no <{name}> among its metadata. Add it.")
    declared, first_through = (_whole(path, tags[key], 0) for key in ("numberoflinks", "firstthrunode"))
    links = _take(path, rows, declared)
    column = 0
    if not isinstance(options.weight, float):
        keys, key = [*map(header_key, TNTP_COLUMNS)], header_key(options.weight or "time")
        key = "freeflowtime" if key == "time" else key
        if key not in keys[2:]:
            raise ValueError(f"weight is one of {TNTP_COLUMNS[2:]} for a TNTP file, but got {options.weight!r}.")
        column = keys.index(key)
    for row in links:
        if len(row.cells) != len(links[0].cells) or len(row.cells) <= max(column, 4):
            expected = max(len(links[0].cells), column + 1, 5)
            raise ValueError(f"{path.name}, line {row.line}: expected {expected} values, but found {len(row.cells)}.")
    listing = _listing(path, links, 0, column, options)
    zones = {end for edge in listing.edges for end in edge[:2] if int(end) < first_through}
    listing.nodes.update({zone: {"through": False} for zone in zones})
    return listing


def read_dimacs(path: Path, options: Options) -> Listing:
    """One-way arcs, `a FROM TO WEIGHT`, under the line `p sp NODES ARCS`."""
    if isinstance(options.weight, str) and header_key(options.weight) != "weight":
        raise ValueError(f"A DIMACS arc has one weight, so weight={options.weight!r} chooses nothing. Leave it out.")
    rows = _rows(path, options, comment="c")
    sizes = next(rows, Row(1, []))
    _expect(path, sizes, "p sp NODES ARCS")
    nodes, arcs = _whole(path, sizes, 2), _take(path, rows, _whole(path, sizes, 3))
    for row in arcs:
        _expect(path, row, "a FROM TO WEIGHT")
        if not (1 <= _whole(path, row, 1) <= nodes and 1 <= _whole(path, row, 2) <= nodes):
            raise ValueError(f"{path.name}, line {row.line}: an end lies outside the declared nodes, 1 to {nodes:,}.")
    return _listing(path, arcs, 1, 3, options)


def read_tntp_nodes(path: Path, options: Options) -> Places:
    rows = list(_rows(path, options, comment="~"))
    has_header = bool(rows) and not rows[0].cells[0].isdigit()
    return _places(path, rows[has_header:], "NODE X Y", options)


def read_dimacs_nodes(path: Path, options: Options) -> Places:
    return _places(
        path, [row for row in _rows(path, options, comment="c") if row.cells[0] != "p"], "v NODE X Y", options
    )


def read_geojson(path: Path, options: Options) -> Places:
    text = read_text(path, options.encoding)
    try:
        points = [
            (node_name((point.get("properties") or {}).get("id", point.get("id", ""))), str(x), str(y))
            for point in json.loads(text)["features"]
            for x, y in [point["geometry"]["coordinates"][:2]]
        ]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path.name} is not a GeoJSON collection of points with ids: {error!r}.") from None
    names, xs, ys = ([point[part] for point in points] for part in range(3))
    return parse_places(names, xs, ys, lambda row: f"{path.name}, feature {row + 1}", options._replace(decimal="."))


def _rows(path: Path, options: Options, comment: str) -> Iterator[Row]:
    for line, text in enumerate(io.StringIO(read_text(path, options.encoding)), start=1):
        if (cells := text.replace(";", " ").split()) and not cells[0].startswith(comment):
            yield Row(line, cells)


def _take(path: Path, rows: Iterator[Row], declared: int) -> list[Row]:
    """The rest of the rows, if they are as many as the header says."""
    check_edge_count(path.name, declared)
    taken = list(islice(rows, declared))
    if extra := next(rows, None):
        raise ValueError(
            f"{path.name}, line {extra.line}: the header declares {declared:,} edges, but the file goes on. "
            "Correct the header, or delete what is not an edge."
        )
    if len(taken) < declared:
        raise ValueError(f"{path.name} declares {declared:,} edges but lists {len(taken):,}. Is it cut short?")
    return taken


def _expect(path: Path, row: Row, form: str) -> None:
    """See that a row has this form, in which capitals stand for values."""
    words = form.split()
    if len(row.cells) != len(words) or any(w.islower() and w != cell for w, cell in zip(words, row.cells, strict=True)):
        raise ValueError(f"{path.name}, line {row.line}: expected {form!r}, but found {' '.join(row.cells)[:60]!r}.")


def _whole(path: Path, row: Row, column: int) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", row.cells[column]):
        raise ValueError(
            f"{path.name}, line {row.line}: expected a whole number, but found {row.cells[column][:40]!r}."
        )
    return int(row.cells[column])


def _where(path: Path, rows: list[Row]) -> Where:
    return lambda row: f"{path.name}, line {rows[row].line}"


def _listing(path: Path, rows: list[Row], source: int, weight: int, options: Options) -> Listing:
    if isinstance(options.weight, float):
        weights = [options.weight] * len(rows)
    else:
        weights = parse_weights([row.cells[weight] for row in rows], _where(path, rows), options)
    edges = [
        (str(_whole(path, row, source)), str(_whole(path, row, source + 1)), {"weight": value})
        for row, value in zip(rows, weights, strict=True)
    ]
    return Listing(edges, {}, True, {})


def _places(path: Path, rows: list[Row], form: str, options: Options) -> Places:
    for row in rows:
        _expect(path, row, form)
    xs, ys = ([row.cells[column] for row in rows] for column in (-2, -1))
    return parse_places([str(_whole(path, row, -3)) for row in rows], xs, ys, _where(path, rows), options)
