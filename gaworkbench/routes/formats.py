"""GraphML, TNTP and DIMACS."""

from __future__ import annotations

import io
import json
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import XMLPullParser

import numpy as np

from gaworkbench._files import FilePath, Row, StoredNumber, header_key, parse_numbers, read_text, save
from gaworkbench.routes.problem import MAX_IN_FILE, RouteProblem, check_graph, check_size, edge_weight, positions

# What the readers of all formats take, give and check.

Places: TypeAlias = dict[str, tuple[float, float]]
Where: TypeAlias = Callable[[int], str]

WEIGHT_KEYS = {
    *("weight", "length", "distance", "dist", "cost", "time", "duration", "traveltime", "freeflowtime"),
    *("거리", "시간", "비용", "距离", "时间", "权重"),
}
UNITS = (
    "",
    "m",
    "km",
    "mi",
    "ft",
    "meters",
    "metres",
    "miles",
    "s",
    "sec",
    "seconds",
    "min",
    "mins",
    "minutes",
    "h",
    "hours",
)
ID_NAMES = "id", "node", "nodeid", "osmid", "name", "label"
UNKNOWN = {"", "nan", "na"}
WHOLE_FLOAT = re.compile(r"(0|-?[1-9][0-9]*)(\.0+)?")

FORWARD, BOTH, BACKWARD = 1, 0, -1
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n", "")
_KINDS = {"directed": FORWARD, "undirected": BOTH, "mutual": BOTH, "oneway": FORWARD, "twoway": BOTH}
_ONE_WAY = dict.fromkeys(_YES, FORWARD) | dict.fromkeys(_NO, BOTH) | {"-1": BACKWARD}
_TWO_WAY = dict.fromkeys(_YES, BOTH) | dict.fromkeys(_NO, FORWARD)
WAYS = {
    **dict.fromkeys(("directed", "isdirected", "oneway", "isoneway", "dirflag"), _ONE_WAY | _KINDS),
    **dict.fromkeys(("undirected", "twoway", "istwoway", "bidirectional"), _TWO_WAY),
    "direction": _KINDS
    | {"1": FORWARD, "0": BOTH, "-1": BACKWARD, "forward": FORWARD, "both": BOTH, "backward": BACKWARD},
    "type": _KINDS,
}


class Options(NamedTuple):
    """The arguments of `read` that concern one file."""

    source: str | None
    target: str | None
    weight: str | float | None
    directed: bool | None
    encoding: str | None
    decimal: str | None
    separator: str | None
    sheet: str | None


class Listing(NamedTuple):
    """A file's contents, with every node id still as text. The lists have an item for each edge."""

    sources: list[str]
    targets: list[str]
    weights: list[float]
    ways: list[int]
    nodes: dict[str, dict[str, Any]]
    facts: dict[str, Any]
    attributes: Sequence[dict[str, Any]] = ()


def node_names(file: str, cells: Sequence[object]) -> list[str]:
    """Ids as their author sees them. pandas may write the whole number 2 as 2.0, and macOS saves letters in pieces."""
    names = {cell: unicodedata.normalize("NFC", str(cell)) for cell in cells}
    are_numbers = all(map(WHOLE_FLOAT.fullmatch, names.values()))
    for cell, name in names.items():
        if (whole := WHOLE_FLOAT.fullmatch(name)) and (are_numbers or isinstance(cell, StoredNumber | float)):
            names[cell] = whole[1]
        elif whole and whole[2] and whole[1] in names:
            raise ValueError(f"{file} has both the node {whole[1]} and the node {name}. Spell each node in one way.")
    return [names[cell] for cell in cells]


def likely_weight(file: str, names: Sequence[str]) -> str:
    """The one name that reads like a weight, such as "Length" or "time_min"."""
    keys = {key + unit for key in WEIGHT_KEYS for unit in UNITS}
    if len(likely := [name for name in names if header_key(name) in keys]) > 1:
        raise ValueError(f"{file} has several likely weights, {likely}. Choose one, such as weight={likely[0]!r}.")
    if not likely:
        raise ValueError(
            f"{file} has no weight of a usual name, such as length or time; it has {list(names)}. "
            "Name one with weight=, or pass weight=1 to make every edge count 1."
        )
    return likely[0]


def parse_weights(cells: Sequence[str], where: Where, options: Options) -> list[float]:
    if isinstance(options.weight, float):
        return [options.weight] * len(cells)
    if "" in cells:
        raise ValueError(
            f"{where(cells.index(''))}: the weight is empty. Fill it in (inf closes a road), "
            "or choose another with weight=."
        )
    weights = parse_numbers(cells, where, options.decimal)
    if (weights < 0).any():
        row = int((weights < 0).argmax())
        raise ValueError(f"{where(row)}: the weight {cells[row]} is negative. A weight is zero or more.")
    return list(weights.tolist())


def parse_ways(columns: Mapping[str, Sequence[str]], where: Where) -> list[int] | None:
    """Which way each edge runs, if one of these columns, whose names are in `WAYS`, says so."""
    said: dict[str, list[int]] = {}
    for name, cells in columns.items():
        words = WAYS[header_key(name)]
        ways = {cell: words.get(re.sub(r"\.0$|(?<=[a-z])[-_ ]", "", cell.lower())) for cell in dict.fromkeys(cells)}
        strange = [cell for cell, way in ways.items() if way is None]
        if len(strange) == len(ways) and header_key(name) in ("type", "direction"):  # A kind of road, or a bearing.
            continue
        if strange:
            raise ValueError(
                f"{where(cells.index(strange[0]))}: {name!r} is {strange[0]!r}, which does not say which way the edge "
                f"runs. Use one of {[*filter(None, words)]}, or pass directed=True or directed=False for all edges."
            )
        said[name] = [ways[cell] or BOTH for cell in cells]
    for row, each in enumerate(zip(*said.values(), strict=True)):
        if len(set(each)) > 1:
            raise ValueError(
                f"{where(row)}: {list(said)} disagree on which way the edge runs. Keep one, or pass directed=."
            )
    return next(iter(said.values()), None)


def parse_places(rows: Sequence[Sequence[str]], where: Where, options: Options) -> Places:
    """Coordinates from rows of id, x and y. Both axes are read as one, as either may show the decimal mark in use."""
    known = [row for row, (_, x, y) in enumerate(rows) if not {x.lower(), y.lower()} <= UNKNOWN]
    cells = [cell for row in known for cell in rows[row][1:]]
    xy = parse_numbers(cells, lambda cell: where(known[cell // 2]), options.decimal).reshape(-1, 2)
    if not np.isfinite(xy).all():
        raise ValueError(f"{where(known[np.isfinite(xy).all(axis=1).argmin()])}: a coordinate is infinite.")
    places: Places = {}
    for row, (x, y) in zip(known, xy.tolist(), strict=True):
        if not (name := rows[row][0]):
            raise ValueError(f"{where(row)}: the node has no id.")
        if places.setdefault(name, (x, y)) != (x, y):
            raise ValueError(f"{where(row)}: node {name!r} already has the position {places[name]}. Keep one of them.")
    return places


# GraphML: what OSMnx saves, and what we save.

if TYPE_CHECKING:
    import networkx as nx

FORMAT_KEY, FORMAT = "gaworkbench_format", 1
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(source: RouteProblem | nx.Graph, path: FilePath) -> None:
    """Save a graph, or a problem with its ends and delays, as GraphML.

    `read` gives the graph back with "start", "goal", "delayed" and "delay_weight" in `graph.graph`. Node labels are
    saved as text. A cost function is not saved, nor any attribute other than a number or text.

    >>> from gaworkbench import routes
    >>> file = getfixture("tmp_path") / "mine.graphml"
    >>> write(routes.RouteProblem(routes.load("town58"), 3, 40, delayed=[(0, 1)]), file)
    >>> saved = routes.read(file).graph
    >>> saved["start"], saved["goal"], saved["delayed"]
    (3, 40, [(0, 1)])
    """
    import networkx as nx

    path = Path(path).expanduser()
    if path.suffix.lower() != ".graphml":
        raise ValueError(f"A network is saved as GraphML, so end its name in .graphml, not {path.name!r}.")
    graph, weight = (source.graph, source.weight) if isinstance(source, RouteProblem) else (source, "weight")
    check_graph(graph)
    facts = dict(graph.graph)
    if isinstance(source, RouteProblem):
        facts |= {name: getattr(source, name) for name in ("start", "goal", "delayed", "delay_weight")}
    if len(set(map(str, graph))) < len(graph):
        raise ValueError(
            "Two nodes of the graph print alike, such as 1 and '1', and would be saved as one. Rename one."
        )
    delayed = {(u, v) for u, v in facts.pop("delayed", ())}
    saved = nx.MultiDiGraph() if graph.is_directed() else nx.MultiGraph()
    saved.graph.update(_plain(facts) | {end: str(facts[end]) for end in ("start", "goal") if end in facts})
    saved.graph[FORMAT_KEY] = FORMAT
    for (node, data), (x, y) in zip(graph.nodes(data=True), positions(graph).tolist(), strict=True):
        saved.add_nodes_from([(str(node), _plain(data) | ({} if np.isnan(x) else {"x": x, "y": y}))])
    for key, (u, v, data) in enumerate(graph.edges(data=True)):
        is_delayed = (u, v) in delayed or (not graph.is_directed() and (v, u) in delayed)
        ours = {"weight": edge_weight(graph, u, v, data, weight), "delayed": is_delayed}
        saved.add_edges_from([(str(u), str(v), key, _plain(data) | ours)])
    buffer = io.BytesIO()
    nx.write_graphml_xml(saved, buffer)
    if NOT_IN_XML.search(buffer.getvalue().decode()):
        raise ValueError("A name in the graph holds a control character, which GraphML cannot. Rename it.")
    save(path, buffer.getvalue())


def read_graphml(path: Path, options: Options) -> Listing:
    text = read_text(path, options.encoding)
    if "<!ENTITY" in text:
        raise ValueError(f"{path.name} defines XML entities, which can unpack to any size. Save it without them.")
    for tag in "node", "edge":
        check_size(path.name, text.count(f"<{tag}"), f"{tag}s")
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern untyped keys, which change no route.
            sources, targets, _, ways, nodes, facts, edges = _parse(text)
    except Exception as error:  # A damaged file fails in the XML parser, or anywhere in networkx's decoding.
        raise ValueError(f"{path.name} cannot be read as GraphML: {error}.") from error
    is_ours = FORMAT_KEY in facts
    if str(version := facts.pop(FORMAT_KEY, FORMAT)) != str(FORMAT):
        raise ValueError(f"{path.name} was saved in format {version}, and gaworkbench reads {FORMAT}. Upgrade it.")

    def column(name: str) -> list[str]:
        return [str(data.get(name, "")).strip() for data in edges]

    def where(edge: int) -> str:
        return f"{path.name}, edge {sources[edge]!r} to {targets[edge]!r}"

    names, name = list(dict.fromkeys(name for data in edges for name in data)), "weight"
    if edges and not isinstance(options.weight, float):
        # Gephi writes a weight of 1 on every edge, beside the real length.
        has_weight = "weight" in names and (is_ours or not {*column("weight")} <= {"1", "1.0"})
        if (name := options.weight or ("weight" if has_weight else likely_weight(path.name, names))) not in names:
            raise ValueError(f"The edges of {path.name} have no {name!r}. Choose weight= from {names}.")
    # OSMnx and `write` list each direction as an edge, whatever its attributes say.
    if options.directed is None and not is_ours and "osmid" not in names:
        said = {each: column(each) for each in names if header_key(each) in WAYS}
        for edge, way in enumerate(parse_ways(said, where) or ()):
            ways[edge] = way if any(cells[edge] for cells in said.values()) else ways[edge]
    elif options.directed and edges and not any(ways):
        raise ValueError(
            f"{path.name} says that its edges are two-way, so they have no direction. Leave out directed=."
        )
    placed = [
        (node, *(str(data.pop(axis)).strip() for axis in "xy")) for node, data in nodes.items() if {"x", "y"} <= {*data}
    ]
    for node, place in parse_places(placed, lambda row: f"{path.name}, node {placed[row][0]!r}", options).items():
        nodes[node]["pos"] = place
    for data in nodes.values():
        if "through" in data:
            data["through"] = _is_true(data["through"])
    weights = parse_weights(column(name), where, options)
    delayed = [(sources[i], targets[i], ways[i]) for i, data in enumerate(edges) if _is_true(data.pop("delayed", 0))]
    return Listing(sources, targets, weights, ways, nodes, facts | {"delayed": delayed}, edges)


def _parse(text: str) -> Listing:
    """Take nodes and edges at any depth, one at a time, and let networkx decode their attributes.

    Its own reader holds the whole tree, drops nested graphs, and refuses one-way and two-way edges together.
    """
    from networkx.readwrite.graphml import GraphMLReader

    reader, events = GraphMLReader(), _events(text.strip())
    edges: list[dict[str, Any]] = []
    listing, root = Listing([], [], [], [], {}, {}, edges), next(events)[1]
    reader.NS_GRAPHML = root.tag.rpartition("}")[0][1:]
    prefix, defaults = root.tag.removesuffix("graphml"), {}
    graphs: list[Any] = []  # Those that are open, the innermost last.
    for event, element in events:
        tag = element.tag.removeprefix(prefix)
        if tag == "hyperedge":
            raise ValueError("it has hyperedges, and a road has two ends")
        if (event, tag) == ("start", "graph"):
            if not graphs:
                keys, values = reader.find_graphml_keys(root)
                for kind in "node", "edge":
                    defaults[kind] = {
                        keys[k]["name"]: v for k, v in values.items() if keys[k]["for"] in (kind, "all", None)
                    }
            graphs.append(element)
        elif tag == "graph":
            graphs.pop()
        elif event == "end" and tag in ("node", "edge"):
            data = defaults[tag] | reader.decode_data_elements(keys, element)
            if None in (ids := [element.get(name) for name in (["id"] if tag == "node" else ["source", "target"])]):
                raise ValueError("a node lacks its id, or an edge its source or target")
            if tag == "node":
                listing.nodes.setdefault(ids[0], {}).update(data)
            else:
                listing.sources.append(ids[0])
                listing.targets.append(ids[1])
                is_one_way = _is_true(element.get("directed", graphs[-1].get("edgedefault") == "directed"))
                listing.ways.append(FORWARD if is_one_way else BOTH)
                edges.append(data)
            element.clear()
    if len(graphs := root.findall(prefix + "graph")) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs. Save one to a file")
    return listing._replace(facts=reader.decode_data_elements(keys, graphs[0]))


def _events(text: str) -> Iterator[tuple[str, Any]]:
    parser: Any = XMLPullParser(("start", "end"))
    for first in range(0, len(text), 2**16):
        parser.feed(text[first : first + 2**16])
        yield from parser.read_events()
    parser.close()
    yield from parser.read_events()


def _is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "yes")


def _plain(data: dict[Any, Any]) -> dict[str, Any]:
    """The attributes that GraphML can hold."""
    values = {str(name): value.item() if isinstance(value, np.generic) else value for name, value in data.items()}
    return {name: value for name, value in values.items() if type(value) in (bool, int, float, str)}


# The formats of transport research: TNTP and DIMACS, and the files that hold their coordinates.

TNTP_COLUMNS = "init_node", "term_node", "capacity", "length", "free_flow_time", "b", "power", "speed", "toll"
TNTP_NAME = re.compile(
    r"(?:free flow time|speed limit|link type|(?:init|term|from|to) node|[^\s;~(]+)(?: ?\(.*?\))?", re.I
)
TNTP_SPELLINGS = {"time": "freeflowtime", "fftt": "freeflowtime", "ftime": "freeflowtime", "speedlimit": "speed"}
TNTP_ENDS = [("initnode", "termnode"), ("init", "term"), ("tail", "head"), ("from", "to"), ("fromnode", "tonode")]


def read_tntp(path: Path, options: Options) -> Listing:
    """One-way links. Nodes below the first through node are zones, where a route may only start or end."""
    metadata, *body = re.split(r"(?i)<\s*END\s+OF\s+METADATA\s*>", read_text(path, options.encoding), maxsplit=1)
    if not body:
        raise ValueError(f"{path.name} has no <END OF METADATA>, so it is no TNTP network. Give the _net file.")
    tags = {header_key(name): cell for name, cell in re.findall(r"(?m)^[ \t]*<([^>\n]*)>[ \t]*([^\s;]*)", metadata)}
    if "numberoflinks" not in tags:
        raise ValueError(f"{path.name} has no <NUMBER OF LINKS> among its metadata. Add it.")
    declared = _whole(f"{path.name}, <NUMBER OF LINKS>", tags["numberoflinks"])
    first_through = _whole(f"{path.name}, <FIRST THRU NODE>", tags.get("firstthrunode", "0"))
    rows = _rows(body[0], "~", first=metadata.count("\n") + 1)
    first = list(islice(rows, 1))
    width = len(first[0].cells) if first else len(TNTP_COLUMNS)
    names, ends = _tntp_header(body[0], width)
    keys, column = _tntp_keys(names), ends[0]
    if not isinstance(options.weight, float):
        [key] = _tntp_keys([wanted := options.weight or "free_flow_time"])
        if key not in keys or (column := keys.index(key)) in ends:
            raise ValueError(f"{path.name} has no weight {wanted!r}. Choose weight= from its columns, {names}.")
    last = max(column, *ends)
    if width <= last or (width != len(keys) and keys[2 : last + 1] != _tntp_keys(TNTP_COLUMNS)[2 : last + 1]):
        raise ValueError(f"{path.name} has {width} values to a link, for the columns {names}. Correct its ~ header.")

    def links() -> Iterator[Row]:
        for line, cells in chain(first, rows):
            if len(cells) != width:
                raise ValueError(f"{path.name}, line {line}: expected {width} values, but found {len(cells)}.")
            yield Row(line, [cells[ends[0]], cells[ends[1]], cells[column]])

    listing = _listing(path, links(), declared, options)
    zones = {end for end in {*listing.sources, *listing.targets} if int(end) < first_through}
    return listing._replace(nodes={zone: {"through": False} for zone in zones})


def read_dimacs(path: Path, options: Options) -> Listing:
    """One-way arcs, `a FROM TO WEIGHT`, under the line `p sp NODES ARCS`."""
    if isinstance(options.weight, str) and header_key(options.weight) != "weight":
        raise ValueError(f"A DIMACS arc has one weight, so weight={options.weight!r} chooses nothing. Leave it out.")
    rows = _rows(read_text(path, options.encoding), "c")
    line, sizes = _values(path, next(rows, Row(1, [])), "p sp NODES ARCS")
    nodes, declared = (_whole(f"{path.name}, line {line}", size) for size in sizes)
    return _listing(path, (_values(path, row, "a FROM TO WEIGHT") for row in rows), declared, options, nodes)


def read_node_lines(path: Path, options: Options) -> Places:
    """A TNTP node file, or a DIMACS .co file."""
    text = read_text(path, options.encoding)
    check_size(path.name, text.count("\n"), "lines")
    if path.suffix.lower() == ".co":
        rows = [_values(path, row, "v NODE X Y") for row in _rows(text, "c") if row.cells[0] != "p"]
    else:
        rows = [_values(path, row, "NODE X Y") for row in _rows(text, "~")]
        if rows and not rows[0].cells[0].isdigit():
            is_y_first = header_key(rows.pop(0).cells[1]) in ("y", "lat", "latitude")
            rows = [Row(line, [node, y, x] if is_y_first else [node, x, y]) for line, (node, x, y) in rows]
    places = [(str(_whole(f"{path.name}, line {line}", node)), x, y) for line, (node, x, y) in rows]
    return parse_places(places, lambda row: f"{path.name}, line {rows[row].line}", options)


def read_geojson(path: Path, options: Options) -> Places:
    text, ids, axes = read_text(path, options.encoding), [], []
    check_size(path.name, text.count("{") // 3, "points", MAX_IN_FILE // 2)  # A point is three objects.
    try:
        for point in json.loads(text)["features"]:
            own = {header_key(name): value for name, value in (point.get("properties") or {}).items()}
            candidates = [*map(own.get, ID_NAMES[:-2]), point.get("id"), *map(own.get, ID_NAMES[-2:]), ""]
            ids.append(next(each for each in candidates if each is not None))
            x, y = point["geometry"]["coordinates"][:2]
            axes.append((str(x), str(y)))
        rows = [(name, *xy) for name, xy in zip(node_names(path.name, ids), axes, strict=True)]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path.name} is not a GeoJSON collection of points with ids: {error!r}.") from None
    return parse_places(rows, lambda row: f"{path.name}, feature {row + 1}", options._replace(decimal="."))


def _tntp_header(body: str, width: int) -> tuple[list[str], list[int]]:
    """The columns, and which are the ends. The header is the comment that names the ends, or else every column."""
    found = [*TNTP_COLUMNS]
    for line in re.split(r"(?m)^[ \t]*[0-9]", body, maxsplit=1)[0].split("\n"):
        is_tabbed = line.strip("~; \t").count("\t") > 1
        names = [name.strip() for name in re.findall(r"[^\s;~][^\t;]*" if is_tabbed else TNTP_NAME, line)]
        keys = _tntp_keys(names)
        for pair in TNTP_ENDS:
            if {*pair} <= {*keys[:3]}:
                return names, [*map(keys.index, pair)]
        if len(keys) == width and {*keys[2:]} & {"capacity", "length", "freeflowtime"}:
            found = names
    return found, [0, 1]


def _tntp_keys(names: Iterable[str]) -> list[str]:
    return [TNTP_SPELLINGS.get(key, key) for key in map(header_key, names)]


def _rows(text: str, comment: str, first: int = 1) -> Iterator[Row]:
    for line, words in enumerate(io.StringIO(text), start=first):
        if (cells := words.replace(";", " ").split()) and not cells[0].startswith(comment):
            yield Row(line, cells)


def _values(path: Path, row: Row, form: str) -> Row:
    """The values in a row of this form, in which capitals stand for them."""
    words = form.split()
    fixed = [word for word in words if word.islower()]
    if len(row.cells) != len(words) or row.cells[: len(fixed)] != fixed:
        raise ValueError(f"{path.name}, line {row.line}: expected {form!r}, but found {' '.join(row.cells)[:60]!r}.")
    return Row(row.line, row.cells[len(fixed) :])


def _whole(where: str, cell: str) -> int:
    if not (cell.isascii() and cell.isdigit() and len(cell) < 19):
        raise ValueError(f"{where}: expected a whole number, but found {cell[:40]!r}.")
    return int(cell)


def _listing(path: Path, rows: Iterator[Row], declared: int, options: Options, nodes: int | None = None) -> Listing:
    """Gather rows of source, target and weight, if they are as many as the header says."""
    check_size(path.name, declared)
    lines: list[int] = []
    ends, cells = [], []
    for line, (source, target, weight) in rows:
        where = f"{path.name}, line {line}"
        if len(lines) == declared:
            raise ValueError(
                f"{where}: the header declares {declared:,} edges, but the file goes on. "
                "Correct the header, or delete what is not an edge."
            )
        pair = _whole(where, source), _whole(where, target)
        if nodes is not None and not 1 <= min(pair) <= max(pair) <= nodes:
            raise ValueError(f"{where}: an end lies outside the declared nodes, 1 to {nodes:,}.")
        ends += [sys.intern(str(end)) for end in pair]
        lines.append(line)
        cells.append(weight)
    if len(lines) < declared:
        raise ValueError(f"{path.name} declares {declared:,} edges but lists {len(lines):,}. Is it cut short?")
    weights = parse_weights(cells, lambda row: f"{path.name}, line {lines[row]}", options)
    return Listing(ends[::2], ends[1::2], weights, [FORWARD] * declared, {}, {})
