"""Maps in and out of files: edge lists, GraphML, TNTP and DIMACS, and the files that hold their coordinates."""

from __future__ import annotations

import io
import json
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree.ElementTree import XMLParser, iterparse

import numpy as np

from gaworkbench._checks import check_number
from gaworkbench._files import (
    FilePath,
    Table,
    TableSource,
    bundled_file,
    header_key,
    parse_numbers,
    read_table,
    read_text,
    reading,
    save,
    source_name,
)
from gaworkbench._roads import check_graph, check_size, edge_weight, paused_collector
from gaworkbench.routes.problem import RouteProblem, positions

if TYPE_CHECKING:
    import networkx as nx

MAX_ROWS = 2_000_000  # Edges in a file, and likewise nodes. Reading an edge takes about a kilobyte.
FORMAT_KEY, FORMAT = "gaworkbench_format", 1

# The usual names of columns, as `header_key` gives them.
ENDS = (
    "source:target from:to u:v node1:node2 origin:destination source:destination src:dst start:end tail:head "
    "init:term 출발:도착 起点:终点"
)
END_NAMES = [[end + word for end in pair.split(":")] for pair in ENDS.split() for word in ("", "node", "id", "nodeid")]
ID_NAMES = "id", "node", "nodeid", "osmid", "name", "label"
AXIS_NAMES = [
    pair.split(":") for pair in ("x:y", "xcoord:ycoord", "lon:lat", "lng:lat", "long:lat", "longitude:latitude")
]
WEIGHT_NAME = (
    "(weight|length|distance|dist|cost|time|duration|traveltime|freeflowtime|거리|시간|비용|距离|时间|权重)"
    "(|m|km|mi|ft|meters|metres|miles|s|sec|seconds|min|mins|minutes|h|hours)"
)

# For each column that tells an edge's direction, the words for two-way, one-way, and one-way from target to source.
BOTH, FORWARD, BACKWARD = range(3)
YES, NO = "yes|y|true|t|1", "no|n|false|f|0|"
TWO_WAY, ONE_WAY = "undirected|mutual|twoway", "directed|oneway"
WAYS = {
    "(is)?(directed|oneway)|dirflag": (f"{TWO_WAY}|{NO}", f"{ONE_WAY}|{YES}", "-1"),
    "undirected|(is)?twoway|bidirectional": (YES, NO),
    "direction": (f"both|0|{TWO_WAY}", f"forward|1|{ONE_WAY}", "backward|-1"),
    "type": (TWO_WAY, ONE_WAY),
}

# The fields of a line in TNTP or DIMACS, and TNTP's columns with their other spellings.
WHOLE, WORD = "0*([0-9]{1,18})", r"(\S+)"
TNTP_COLUMNS = ["source", "target", "capacity", "length", "freeflowtime", "b", "power", "speed", "toll"]
TNTP_NAME = r"(?i)(?:free flow time|speed limit|link type|(?:init|term|from|to) node|[^\s;~(]+)(?: ?\(.*?\))?"
TNTP_KEYS = {
    **dict.fromkeys(("initnode", "init", "tail", "from", "fromnode"), "source"),
    **dict.fromkeys(("termnode", "term", "head", "to", "tonode"), "target"),
    **dict.fromkeys(("time", "fftt", "ftime"), "freeflowtime"),
    "speedlimit": "speed",
}


class Listing(NamedTuple):
    """A file's contents, with every node id still as text."""

    table: Table  # A row for each edge, with the columns that may hold its weight or direction.
    sources: list[str]
    targets: list[str]
    weight: str | None  # The column of weights, if the format has a rule for it.
    ways: list[int]
    nodes: dict[str, dict[str, Any]]
    facts: dict[str, Any]
    attributes: Sequence[dict[str, Any]] = ()


@paused_collector()
def read(
    path: TableSource,
    *,
    source: str | None = None,
    target: str | None = None,
    weight: str | float | None = None,
    directed: bool | None = None,
    nodes: TableSource | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    node_sheet: str | None = None,
) -> nx.Graph:
    """Read GraphML, TNTP, DIMACS (.gr), or an edge list in CSV, .xlsx or a DataFrame, as a networkx graph.

    Edges carry "weight", and nodes "pos" where it is known. The graph is a multigraph only if it has parallel edges.
    Node ids become ints only if every one of them prints back unchanged; in a table of whole numbers, 2.0 is 2.
    `graph.graph["weight_name"]` is what the file calls the weight, such as "Length (km)".

    Parameters
    ----------
    source, target : str, optional
        The columns of an edge list that hold the ends, unless they have usual names such as from and to.
    weight : str or number, optional
        The column or attribute that holds the weight, unless just one has a usual name such as length or time.
        TNTP's default is "free_flow_time". A number gives every edge that weight.
    directed : bool, optional
        True makes every edge one-way, and False two-way. Otherwise the file says, edge by edge; an edge list with no
        column such as oneway or directed is two-way.
    nodes : path or DataFrame, optional
        Coordinates: a table of id, x and y, a TNTP node file, a DIMACS .co file or GeoJSON points.
    encoding, decimal, separator : str, optional
        For text that is not UTF-8 (such as "cp949"), numbers like 1,234, and a separator that cannot be told.
    sheet, node_sheet : str, optional
        The sheet of edges, and of coordinates, in a workbook with several.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "roads.csv"
    >>> _ = file.write_text("From;To;Length (km)\\n007;NA;1,5\\n")
    >>> list(read(file).edges(data="weight"))
    [('007', 'NA', 1.5)]
    """
    name, suffix = source_name(path), _suffix(path)
    if directed not in (None, True, False):
        raise ValueError(f"directed is True or False, but got {directed!r}.")
    if suffix not in (".graphml", ".xml", ".tntp", ".gr", ".dimacs"):
        listing = _read_edge_list(path, source, target, encoding=encoding, separator=separator, sheet=sheet)
    elif source or target or separator or sheet:
        raise ValueError(f"source=, target=, separator= and sheet= are for edge lists, and {name} is not one.")
    elif suffix == ".tntp":
        listing = _read_tntp(name, read_text(path, encoding), weight if isinstance(weight, str) else "free_flow_time")
    else:
        listing = (_read_dimacs if suffix in (".gr", ".dimacs") else _read_graphml)(name, read_text(path, encoding))
    if not listing.sources and not listing.nodes:
        raise ValueError(f"{name} lists no edges.")
    if directed and listing.attributes and not any(listing.ways):
        raise ValueError(f"{name} says that its edges are two-way, so they have no direction. Leave out directed=.")
    weight_name, weights = _weights(listing, weight, decimal)
    ways = _ways(listing) if directed is None else [FORWARD if directed else BOTH] * len(weights)
    # The order of nodes decides a seeded run. It is that of the edges, unless we saved the map with its own.
    order = listing.nodes if listing.facts.pop(FORMAT_KEY, None) else ()
    ends = chain.from_iterable(zip(listing.sources, listing.targets, strict=True))
    found = {node: listing.nodes.get(node, {}) for node in dict.fromkeys(chain(order, ends, listing.nodes))}
    placed = [node for node, data in listing.nodes.items() if "x" in data and "y" in data]
    rows = [(node, _cell(found[node].pop("x")), _cell(found[node].pop("y"))) for node in placed]
    places = _places(_table(name, ["id", "x", "y"], rows, "node", map(repr, placed)), decimal)
    if nodes is not None:
        given = _places(_read_nodes(nodes, encoding, node_sheet), "." if "json" in _suffix(nodes) else decimal)
        if given.keys().isdisjoint(found):
            raise ValueError(f"{source_name(nodes)} names none of the nodes of {name}, but {list(given)[:3]}.")
        places |= given
    for node in places.keys() & found:
        found[node]["pos"] = places[node]
    is_directed = any(ways) if directed is None else directed
    facts = listing.facts | {"name": name, "weight_name": weight_name}
    return _build(listing._replace(ways=ways, nodes=found, facts=facts), weights, is_directed)


def load(name: str) -> nx.Graph:
    """Load a map that comes with the package. `graph.graph` holds its "start", "goal" and "delayed" roads.

    "town58" stands in for the lost map of Lee (2009): 58 nodes, and about 3.36 million routes from node 0 to node 57.

    >>> town = load("town58")
    >>> len(town), town.graph["start"], town.graph["goal"]
    (58, 0, 57)
    """
    graph = read(bundled_file("*.graphml", name, "map", "routes.read"))
    graph.name = name
    return graph


def write(source: RouteProblem | nx.Graph, path: FilePath) -> None:
    """Save a graph, or a problem with its ends and delays, as GraphML.

    `read` gives the graph back with "start", "goal", "delayed" and "delay_weight" in `graph.graph`. Node labels are
    saved as text. A cost function is not saved, nor any attribute other than a number or text.

    >>> file = getfixture("tmp_path") / "mine.graphml"
    >>> write(RouteProblem(load("town58"), 3, 40, delayed=[(0, 1)]), file)
    >>> saved = read(file).graph
    >>> saved["start"], saved["goal"], saved["delayed"]
    (3, 40, [(0, 1)])
    """
    import networkx as nx

    if _suffix(path) != ".graphml":
        raise ValueError(f"A network is saved as GraphML, so end its name in .graphml, not {source_name(path)!r}.")
    graph: Any = source
    weight, facts = "weight", {}
    if isinstance(source, RouteProblem):
        graph, weight = source.graph, source.weight
        facts = {name: getattr(source, name) for name in ("start", "goal", "delayed", "delay_weight")}
    check_graph(graph)
    facts = graph.graph | facts | {FORMAT_KEY: FORMAT}
    delayed = {(u, v) for u, v in facts.pop("delayed", ())}
    saved = nx.MultiDiGraph() if graph.is_directed() else nx.MultiGraph()
    saved.graph = _plain(facts) | {end: str(facts[end]) for end in ("start", "goal") if end in facts}
    for (node, data), (x, y) in zip(graph.nodes(data=True), positions(graph).tolist(), strict=True):
        saved.add_nodes_from([(str(node), _plain(data) | ({} if np.isnan(x) else {"x": x, "y": y}))])
    if len(saved) < len(graph):
        raise ValueError("Two nodes print alike, such as 1 and '1', and would be saved as one. Rename one.")
    for key, (u, v, data) in enumerate(graph.edges(data=True)):
        is_delayed = (u, v) in delayed or (not graph.is_directed() and (v, u) in delayed)
        ours = {"weight": edge_weight(u, v, data, weight), "delayed": is_delayed}
        saved.add_edges_from([(str(u), str(v), key, _plain(data) | ours)])
    buffer = io.BytesIO()
    nx.write_graphml_xml(saved, buffer)
    if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", buffer.getvalue().decode()):
        raise ValueError("A name in the graph holds a control character, which GraphML cannot. Rename it.")
    save(path, buffer.getvalue())


def _plain(data: dict[Any, Any]) -> dict[str, Any]:
    """The attributes that GraphML can hold."""
    values = {str(name): value.item() if isinstance(value, np.generic) else value for name, value in data.items()}
    return {name: value for name, value in values.items() if type(value) in (bool, int, float, str)}


def _suffix(source: TableSource) -> str:
    return Path(source_name(source)).suffix.lower()


def _cell(value: object) -> str:
    return str(value).strip()


def _is_true(value: object) -> bool:
    return _cell(value).lower() in ("true", "1", "yes")


# From text to a graph, in one way for every format.


def _table(name: str, header: list[str], rows: list[Any], row_word: str, labels: Iterable[object]) -> Table:
    import pandas as pd

    return Table(name, header, pd.DataFrame(rows, list(labels), range(len(header)), dtype=object), row_word)


def _weights(listing: Listing, weight: str | float | None, decimal: str | None) -> tuple[str, list[float]]:
    """The name that the file has for the weights, and the weights."""
    table, chosen = listing.table, listing.weight if weight is None else weight
    if not isinstance(chosen, str | None):
        return "weight", [check_number("weight", chosen, least=0)] * len(listing.sources)
    if not listing.sources:
        return "weight", []
    likely = [chosen] if chosen else [each for each in table.header if re.fullmatch(WEIGHT_NAME, header_key(each))]
    if len(likely) != 1:
        fault = f"several likely weights, {likely}" if likely else f"no weight of a usual name among {table.header}"
        raise ValueError(f"{table.name} has {fault}. Name one with weight=, or pass weight=1 to count edges.")
    column = table.column(likely[0])
    for row in np.flatnonzero(table.rows[column] == ""):
        raise ValueError(f"{table.where(row, column)} is empty. Fill it in (inf closes a road), or pass weight=.")
    weights = table.numbers(column, decimal)
    for row in np.flatnonzero(weights < 0):
        raise ValueError(f"{table.where(row)}: the weight {weights[row]:g} is negative. A weight is zero or more.")
    return table.header[column], weights.tolist()


def _ways(listing: Listing) -> list[int]:
    """Which way each edge runs: as its row says in a column of `WAYS`, or else as the format does."""
    said: dict[int, int] = {}
    for column, name in enumerate(listing.table.header):
        words = next((words for key, words in WAYS.items() if re.fullmatch(key, header_key(name))), ())
        cells = listing.table.texts(column) if words else ()
        plain = {cell: re.sub(r"\.0$|(?<=[a-z])[-_ ]", "", cell.lower()) for cell in set(cells)}
        ways = {cell: way for cell in plain for way, each in enumerate(words) if plain[cell] in each.split("|")}
        if not ways and header_key(name) in ("type", "direction"):  # A kind of road, or a bearing.
            continue
        for row, cell in enumerate(cells):
            if not cell and listing.attributes:  # A GraphML edge without the attribute keeps its own direction.
                continue
            if cell not in ways or said.setdefault(row, ways[cell]) != ways[cell]:
                fault = "disagrees with another column on" if cell in ways else f"is none of {words} and does not say"
                raise ValueError(
                    f"{listing.table.where(row)}: {name!r} is {cell!r}, which {fault} which way the edge runs. "
                    "Correct it, or pass directed=True or directed=False for all edges."
                )
    return [said.get(row, way) for row, way in enumerate(listing.ways)]


def _place_columns(keys: list[str]) -> list[str]:
    return next(([node, *axes] for node in ID_NAMES for axes in AXIS_NAMES if {node, *axes} <= {*keys}), [])


def _places(table: Table, decimal: str | None) -> dict[str, tuple[float, float]]:
    """Both axes are read as one column, as either may show the decimal mark in use."""
    ids, xs, ys = (table.texts(table.column(key)) for key in _place_columns([*map(header_key, table.header)]))
    if table.row_word != "node":  # GraphML's own ids are exact.
        ids = _node_names(table.name, ids)
    unknown = "", "nan", "na"
    rows = [row for row, x in enumerate(xs) if x.lower() not in unknown or ys[row].lower() not in unknown]
    cells = [axis[row] for axis in (xs, ys) for row in rows]
    xy = parse_numbers(cells, lambda cell: table.where(rows[cell % len(rows)]), decimal).reshape(2, -1)
    for cell in np.flatnonzero(np.isinf(xy).any(axis=0)):
        raise ValueError(f"{table.where(rows[cell])}: a coordinate is infinite. Correct it, or leave both empty.")
    places: dict[str, tuple[float, float]] = {}
    for row, place in zip(rows, zip(*xy.tolist(), strict=True), strict=True):
        if not ids[row] or places.setdefault(ids[row], place) != place:
            raise ValueError(f"{table.where(row)}: the id {ids[row]!r} is empty, or already has another position.")
    return places


def _node_names(name: str, cells: Sequence[str]) -> list[str]:
    """Ids as their author sees them. pandas may write the whole number 2 as 2.0, and macOS saves letters in pieces."""
    is_whole = re.compile(r"(0|-?[1-9][0-9]*)(\.0+)?").fullmatch
    text = "".join(cells)
    if text.isascii() and "." not in text:  # The usual case.
        return list(map(str, cells))
    names = {cell: unicodedata.normalize("NFC", str(cell)) for cell in set(cells)}
    floats = {cell: cell.partition(".")[0] for cell in names if "." in cell and is_whole(cell)}
    if floats and all(map(is_whole, names)):
        names |= floats
    elif twins := sorted(cell for cell in floats if floats[cell] in names):
        raise ValueError(f"{name} has both the node {floats[twins[0]]} and the node {twins[0]}. Spell it in one way.")
    return [names[cell] for cell in cells]


def _build(listing: Listing, weights: list[float], is_directed: bool) -> nx.Graph:
    import networkx as nx

    labels: dict[str, Any] = {node: node for node in listing.nodes}
    if all(map(re.compile(r"0|-?[1-9][0-9]{0,99}").fullmatch, labels)):
        labels = {node: int(node) for node in sorted(labels, key=int)}
    ends = listing.sources, listing.targets
    attributes = listing.attributes or [{} for _ in weights]
    for data, weight in zip(attributes, weights, strict=True):
        data["weight"] = weight
    edges = [(labels[u], labels[v], data) for u, v, data in zip(*ends, attributes, strict=True)]
    if is_directed:  # A two-way road becomes an edge each way.
        one_way = []
        for (u, v, data), way in zip(edges, listing.ways, strict=True):
            one_way += [(u, v, data)] * (way != BACKWARD or u == v) + [(v, u, data)] * (way != FORWARD and u != v)
        edges = one_way
    is_simple = len({(u, v) if is_directed or u <= v else (v, u) for u, v, _ in edges}) == len(edges)
    graph = ((nx.Graph, nx.DiGraph) if is_simple else (nx.MultiGraph, nx.MultiDiGraph))[is_directed]()
    graph.graph = listing.facts
    if "delayed" in graph.graph:
        graph.graph["delayed"] = list({(u, v): None for u, v, data in edges if _is_true(data.get("delayed"))})
        for data in attributes:
            data.pop("delayed", None)
    for end in graph.graph.keys() & {"start", "goal"}:
        graph.graph[end] = labels.get(str(graph.graph[end]), graph.graph[end])
    graph.add_nodes_from(labels.values())
    for node, data in zip(labels, graph.nodes.values(), strict=True):
        data.update(listing.nodes[node])
    graph.add_edges_from(edges)
    return graph


# The formats.


def _read_edge_list(path: TableSource, source: str | None, target: str | None, **options: Any) -> Listing:
    pairs = dict.fromkeys(
        (str(one if source is None else source), str(other if target is None else target)) for one, other in END_NAMES
    )

    def pairs_in(keys: list[str]) -> list[tuple[str, str]]:
        return [pair for pair in pairs if pair[0] != pair[1] and {*map(header_key, pair)} <= {*keys}]

    expected = f"An edge list's header names the two ends, such as {next(iter(pairs))}. Pass source= and target=."
    table = read_table(path, pairs_in, expected, max_rows=MAX_ROWS, **options)
    found = pairs_in([*map(header_key, table.header)])
    if len(found) > 1:
        raise ValueError(f"{table.name} has several likely pairs of ends, {found}. Choose with source= and target=.")
    ends, count = [*map(table.column, found[0])], len(table.rows)
    check_size(table.name, count, "edges", MAX_ROWS)
    cells = table.texts(ends[0]) + table.texts(ends[1])
    if "" in cells or "\n" in "".join(cells):
        cell = next(i for i, node in enumerate(cells) if not node or "\n" in node)
        where = table.where(cell % count, ends[cell // count])
        raise ValueError(f"{where}: the node is empty, or runs over a line. Fill it in, or check the row's quotes.")
    ids = _node_names(table.name, cells)
    return Listing(table, ids[:count], ids[count:], None, [BOTH] * count, {}, {})


def _read_graphml(name: str, text: str) -> Listing:
    if "<!ENTITY" in text:
        raise ValueError(f"{name} defines XML entities, which can unpack to any size. Save it without them.")
    for tag in "node", "edge":
        check_size(name, text.count(f"<{tag}"), f"{tag}s", MAX_ROWS)
    with reading(name, "GraphML"), warnings.catch_warnings(action="ignore"):  # They concern untyped keys.
        nodes, edges, facts = _parse_graphml(text)
    version = facts.get(FORMAT_KEY)
    if version is not None and str(version) != str(FORMAT):
        raise ValueError(f"{name} was saved in format {version}, and gaworkbench reads {FORMAT}. Upgrade it.")
    for data in nodes.values():
        if "through" in data:
            data["through"] = _is_true(data["through"])
    sources, targets, ways, attributes = ([edge[part] for edge in edges] for part in range(4))
    names = list(dict.fromkeys(chain.from_iterable(attributes)))
    if version or "osmid" in names:  # OSMnx and `write` list each direction as an edge, whatever its attributes say.
        names = [each for each in names if not re.fullmatch("|".join(WAYS), header_key(each))]
    rows = [[_cell(data.get(each, "")) for each in names] for data in attributes]
    table = _table(name, names, rows, "edge", map("{!r} to {!r}".format, sources, targets))
    # Gephi writes a weight of 1 on every edge, beside the real length.
    has_weights = "weight" in names and (version or {*table.texts(names.index("weight"))} - {"1", "1.0"})
    facts["delayed"] = []
    return Listing(table, sources, targets, "weight" if has_weights else None, ways, nodes, facts, attributes)


def _parse_graphml(text: str) -> tuple[dict[str, Any], list[Any], dict[str, Any]]:
    """The nodes, the edges as (source, target, way, attributes), and the graph's attributes.

    networkx decodes keys and attributes. Its walk of the tree is not used: that drops nested graphs, merges edges
    that share an id, and refuses one-way and two-way edges together.
    """
    from networkx.readwrite.graphml import GraphMLReader

    events = iterparse(io.BytesIO(text.strip().encode()), ("start", "end"), XMLParser(encoding="utf-8"))
    reader, root = GraphMLReader(), next(events)[1]
    reader.NS_GRAPHML, prefix = root.tag.rpartition("}")[0][1:], root.tag.removesuffix("graphml")
    nodes: dict[str, Any] = {}
    edges, graphs = [], list[Any]()  # The graphs that are open, the innermost last.
    for event, element in events:
        match event, element.tag.removeprefix(prefix):
            case _, "hyperedge":
                raise ValueError("it has hyperedges, and a road has two ends")
            case "start", "graph":
                if not graphs:
                    keys, defaults = reader.find_graphml_keys(root)
                graphs.append(element)
            case "end", "graph":
                graphs.pop()
            case "end", ("node" | "edge") as tag:
                data = {keys[k]["name"]: value for k, value in defaults.items() if keys[k]["for"] in (tag, "all", None)}
                data |= reader.decode_data_elements(keys, element)
                if tag == "node":
                    nodes.setdefault(element.attrib["id"], {}).update(data)
                else:
                    is_one_way = _is_true(element.get("directed", graphs[-1].get("edgedefault") == "directed"))
                    way = FORWARD if is_one_way else BOTH
                    edges.append((element.attrib["source"], element.attrib["target"], way, data))
                element.clear()
    graphs = root.findall(prefix + "graph")
    if len(graphs) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs. Save one to a file")
    return nodes, edges, reader.decode_data_elements(keys, graphs[0])


def _read_tntp(name: str, text: str, weight: str) -> Listing:
    """One-way links. Nodes below the first through node are zones, where a route may only start or end."""
    metadata, *rest = re.split(r"(?i)<\s*END\s+OF\s+METADATA\s*>", text, maxsplit=1)
    tags = {header_key(tag): cell for tag, cell in re.findall(r"(?m)^[ \t]*<([^>\n]*)>[ \t]*([^\s;]*)", metadata)}
    counts = tags.get("numberoflinks", ""), tags.get("firstthrunode", "0")
    if not rest or not re.fullmatch(r"\d{1,18} \d{1,18}", " ".join(counts)):
        raise ValueError(
            f"{name} is no TNTP network, which has a whole <NUMBER OF LINKS> and <FIRST THRU NODE> above "
            "<END OF METADATA>. Give the _net file."
        )
    body = "\n" * metadata.count("\n") + rest[0]
    keys, width = _tntp_columns(body)
    wanted = TNTP_KEYS.get(header_key(weight), header_key(weight))
    if wanted not in keys or wanted in ("source", "target"):
        raise ValueError(f"{name} has no weight {weight!r}. Choose weight= from {keys[2:]}.")
    last = keys.index(wanted) + 1
    if width < last or (width != len(keys) and keys[2:last] != TNTP_COLUMNS[2:last]):
        raise ValueError(f"{name} has {width} values to a link, for the columns {keys}. Correct its ~ header.")
    fields = {keys.index("source"): WHOLE, keys.index("target"): WHOLE, last - 1: WORD}
    pattern = " ".join(fields.get(place, r"\S+") for place in range(width))
    header = [weight if place == last - 1 else keys[place] for place in sorted(fields)]
    table = _lines(name, body, "~", pattern, header, f"{width} values, with whole numbers for the ends", int(counts[0]))
    listing = _arcs(table, weight)
    zones = {end for end in {*listing.sources, *listing.targets} if int(end) < int(counts[1])}
    return listing._replace(nodes={zone: {"through": False} for zone in zones})


def _tntp_columns(body: str) -> tuple[list[str], int]:
    """The columns' keys, and the values to a link. The header is the comment that names the ends or every column."""
    head, *first = re.split(r"(?m)^[ \t]*([0-9].*)", body, maxsplit=1)
    found, width = TNTP_COLUMNS, len(first[0].replace(";", " ").split() if first else TNTP_COLUMNS)
    for line in head.split("\n"):
        is_tabbed = line.strip("~; \t").count("\t") > 1
        names = map(header_key, re.findall(r"[^\s;~][^\t;]*" if is_tabbed else TNTP_NAME, line))
        keys = [TNTP_KEYS.get(key, key) for key in names]
        if {"source", "target"} <= {*keys[:3]}:
            return keys, width
        if len(keys) == width and {*keys[2:]} & {"capacity", "length", "freeflowtime"}:
            found = ["source", "target", *keys[2:]]
    return found, width


def _read_dimacs(name: str, text: str) -> Listing:
    """One-way arcs, `a FROM TO WEIGHT`, under the line `p sp NODES ARCS`."""
    sizes = re.search(r"(?m)^[ \t]*p[ \t]+sp[ \t]+(\d{1,18})[ \t]+(\d{1,18})[ \t]*$", text)
    if not sizes:
        raise ValueError(f"{name} has no line 'p sp NODES ARCS', so it is no DIMACS graph. Give the .gr file.")
    header = ["source", "target", "weight"]
    table = _lines(name, text, ("c", "p sp"), f"a {WHOLE} {WHOLE} {WORD}", header, "'a FROM TO WEIGHT'", int(sizes[2]))
    ends = table.rows[[0, 1]].to_numpy(np.int64)
    for row, _ in np.argwhere((ends < 1) | (ends > int(sizes[1]))):
        raise ValueError(f"{table.where(row)}: an end lies outside the declared nodes, 1 to {sizes[1]}.")
    return _arcs(table, "weight")


def _arcs(table: Table, weight: str) -> Listing:
    sources, targets = (table.texts(table.column(end)) for end in ("source", "target"))
    return Listing(table, sources, targets, weight, [FORWARD] * len(sources), {}, {})


def _read_nodes(path: TableSource, encoding: str | None, sheet: str | None) -> Table:
    name, suffix = source_name(path), _suffix(path)
    if suffix not in (".tntp", ".co", ".geojson", ".json"):
        expected = "A node list's header names an id (id, node or name) and two coordinates (x and y, or lon and lat)."
        return read_table(path, _place_columns, expected, encoding=encoding, sheet=sheet, max_rows=MAX_ROWS)
    text, pattern = read_text(path, encoding), f"{WHOLE} {WORD} {WORD}"
    if "json" in suffix:
        return _read_geojson(name, text)
    if suffix == ".co":
        return _lines(name, text, ("c", "p"), "v " + pattern, ["id", "x", "y"], "'v NODE X Y'")
    top = re.search(r"(?im)\A(?:[ \t]*(?:~.*)?\n)*[ \t]*(?P<line>[^\s\d~]\S*[ \t]+(?P<y>(y|lat|latitude)\b)?.*)", text)
    header = ["id", "y", "x"] if top and top["y"] else ["id", "x", "y"]
    return _lines(name, text.replace(top["line"], "", 1) if top else text, "~", pattern, header, "'NODE X Y'")


def _read_geojson(name: str, text: str) -> Table:
    check_size(name, text.count("{") // 3, "points", MAX_ROWS // 2)  # A point is three objects.
    rows = []
    with reading(name, "a GeoJSON collection of points with ids"):
        for point in json.loads(text)["features"]:
            own = {header_key(key): value for key, value in (point.get("properties") or {}).items()}
            candidates = [*map(own.get, ID_NAMES[:-2]), point.get("id"), *map(own.get, ID_NAMES[-2:]), ""]
            x, y, *_ = point["geometry"]["coordinates"]
            rows.append((next(str(each) for each in candidates if each is not None), str(x), str(y)))
    return _table(name, ["id", "x", "y"], rows, "feature", range(1, len(rows) + 1))


def _lines(
    name: str, text: str, comments: Any, pattern: str, header: list[str], expected: str, declared: int | None = None
) -> Table:
    """The groups of `pattern` in every line that does not begin as one of `comments`: `declared` rows, if given."""
    check_size(name, max(declared or 0, text.count("\n") // 2), "rows", MAX_ROWS)
    rows, match = dict[int, Any](), re.compile(pattern).fullmatch
    for line, words in enumerate(text.split("\n"), start=1):
        row = " ".join(words.replace(";", " ").split())
        if row and not row.startswith(comments):
            found = match(row)
            if len(rows) == declared:
                raise ValueError(f"{name} declares {declared:,} edges, but line {line} goes on.")
            if not found:
                raise ValueError(f"{name}, line {line}: expected {expected}, but found {row[:60]!r}.")
            rows[line] = found.groups()
    if len(rows) < (declared or 0):
        raise ValueError(f"{name} declares {declared:,} edges but lists {len(rows):,}. Is it cut short?")
    check_size(name, len(rows), "rows", MAX_ROWS)
    return _table(name, header, list(rows.values()), "line", rows)
