"""Maps in and out of files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaworkbench._checks import check_count, check_number, check_seed
from gaworkbench._files import FilePath, Table, bundled_file, check_file, header_key, read_table
from gaworkbench.routes.formats import (
    BACKWARD,
    BOTH,
    FORWARD,
    ID_NAMES,
    WAYS,
    Listing,
    Options,
    Places,
    likely_weight,
    node_names,
    parse_places,
    parse_ways,
    parse_weights,
    read_dimacs,
    read_geojson,
    read_graphml,
    read_node_lines,
    read_tntp,
)
from gaworkbench.routes.problem import MAX_EDGES, MAX_IN_FILE, Edge, Node, check_size

# Edge lists and node lists in CSV or .xlsx.

_ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("u", "v"),
    ("node1", "node2"),
    ("origin", "destination"),
    ("source", "destination"),
    ("src", "dst"),
    ("start", "end"),
    ("tail", "head"),
    ("init", "term"),
    ("출발", "도착"),
    ("起点", "终点"),
]
END_NAMES = [(source + word, target + word) for source, target in _ENDS for word in ("", "node", "id", "nodeid")]
AXIS_NAMES = [
    ("x", "y"),
    ("xcoord", "ycoord"),
    ("lon", "lat"),
    ("lng", "lat"),
    ("long", "lat"),
    ("longitude", "latitude"),
]


def read_edge_table(path: Path, options: Options) -> Listing:
    pairs = dict.fromkeys((options.source or source, options.target or target) for source, target in END_NAMES)

    def pairs_in(keys: list[str]) -> list[tuple[str, str]]:
        return [pair for pair in pairs if pair[0] != pair[1] and {*map(header_key, pair)} <= {*keys}]

    wanted = "such as source and target, or from and to. Add one, or name the columns with source= and target="
    if options.source or options.target:
        wanted = f"and no row has both source={options.source!r} and target={options.target!r}"
    table = _read(
        path, options, lambda keys: bool(pairs_in(keys)), f"An edge list's header names the two ends, {wanted}."
    )
    found = [[table.column(name) for name in pair] for pair in pairs_in([*map(header_key, table.header)])]
    if len(found) > 1:
        names = [tuple(table.header[column] for column in pair) for pair in found]
        raise ValueError(f"{table.name} has several likely pairs of ends, {names}. Choose with source= and target=.")
    ends = found[0]
    for end in ends:
        if "" in (texts := table.texts(end)):
            raise ValueError(f"{table.where(texts.index(''), end)}: the node is empty. Fill it in, or delete the row.")
    nodes, count = node_names(table.name, table.texts(ends[0]) + table.texts(ends[1])), len(table.rows)
    column = ends[0]
    if not isinstance(options.weight, float):
        others = [name for column, name in enumerate(table.header) if column not in ends]
        column = table.column(options.weight or likely_weight(table.name, others))
    weights = parse_weights(table.texts(column), lambda row: table.where(row, column), options)
    said = {table.header[each]: table.texts(each) for each in table.find(WAYS) if each not in (*ends, column)}
    ways = parse_ways(said, table.where) if options.directed is None else None
    return Listing(nodes[:count], nodes[count:], weights, ways or [BOTH] * count, {}, {})


def read_node_table(path: Path, options: Options) -> Places:
    def axes_in(keys: list[str]) -> list[tuple[str, str]]:
        return [pair for pair in AXIS_NAMES if {*pair} <= {*keys}] if {*ID_NAMES} & {*keys} else []

    expected = "A node list's header names an id (id, node or name) and two coordinates (x and y, or lon and lat)."
    table = _read(path, options, lambda keys: bool(axes_in(keys)), expected)
    axes = axes_in([*map(header_key, table.header)])[0]
    ids = next(name for name in ID_NAMES if table.find([name]))
    names, xs, ys = (table.texts(table.column(name)) for name in (ids, *axes))
    return parse_places(list(zip(node_names(table.name, names), xs, ys, strict=True)), table.where, options)


def _read(path: Path, options: Options, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    return read_table(
        path,
        is_header,
        expected,
        encoding=options.encoding,
        separator=options.separator,
        sheet=options.sheet,
        max_rows=MAX_IN_FILE,
    )


# Reading a network from a file.

if TYPE_CHECKING:
    import networkx as nx

EDGE_READERS = {
    ".graphml": read_graphml,
    ".xml": read_graphml,
    ".tntp": read_tntp,
    ".gr": read_dimacs,
    ".dimacs": read_dimacs,
}
NODE_READERS = {".tntp": read_node_lines, ".co": read_node_lines, ".geojson": read_geojson, ".json": read_geojson}
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,99}")


def read(
    path: FilePath,
    *,
    source: str | None = None,
    target: str | None = None,
    weight: str | float | None = None,
    directed: bool | None = None,
    nodes: FilePath | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    node_sheet: str | None = None,
) -> nx.Graph:
    """Read GraphML, TNTP, DIMACS (.gr), or an edge list in CSV or .xlsx, as a networkx graph.

    Edges carry "weight", and nodes "pos" where it is known. The graph is a multigraph only if it has parallel edges.
    Node ids become ints only if every one of them prints back unchanged.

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
    nodes : path, optional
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
    path = check_file(path)
    if directed not in (None, True, False):
        raise ValueError(f"directed is True or False, but got {directed!r}.")
    if weight is not None and not isinstance(weight, str):
        weight = check_number("weight", weight, least=0)
    options = Options(source, target, weight, directed, encoding, decimal, separator, sheet)
    reader = EDGE_READERS.get(path.suffix.lower(), read_edge_table)
    for name in ("source", "target", "separator", "sheet"):
        if reader is not read_edge_table and getattr(options, name) is not None:
            raise ValueError(f"{name}= is for edge lists in CSV or .xlsx, and {path.name} is not one. Leave it out.")
    listing = reader(path, options)
    if not listing.sources and not listing.nodes:
        raise ValueError(f"{path.name} lists no edges.")
    if nodes is not None:
        nodes = check_file(nodes)
        node_reader = NODE_READERS.get(nodes.suffix.lower(), read_node_table)
        places = node_reader(nodes, options._replace(separator=None, sheet=node_sheet))
        if not (known := places.keys() & chain(listing.sources, listing.targets, listing.nodes)):
            raise ValueError(f"{nodes.name} names none of the nodes of {path.name}. Its first are {list(places)[:3]}.")
        for name in known:
            listing.nodes.setdefault(name, {})["pos"] = places[name]
    return _build(listing, path.name, directed)


def _build(listing: Listing, name: str, directed: bool | None) -> nx.Graph:
    import networkx as nx

    # In the order of the edges, so that the order of a file of coordinates changes no run.
    texts = dict.fromkeys(chain(chain.from_iterable(zip(listing.sources, listing.targets, strict=True)), listing.nodes))
    labels: dict[str, Node] = {text: text for text in texts}
    if all(map(WHOLE_NUMBER.fullmatch, texts)):
        labels = {text: int(text) for text in sorted(texts, key=int)}
    is_directed = any(listing.ways) if directed is None else directed

    def arcs(source: str, target: str, way: int) -> list[Edge]:
        """In a directed graph, a two-way edge is one edge each way."""
        pair, way = (labels[source], labels[target]), way if is_directed and directed is None else FORWARD
        return [pair[::-1]] if way == BACKWARD else [pair, pair[::-1]] if way == BOTH and source != target else [pair]

    def edges() -> Iterator[tuple[Node, Node, dict[str, Any]]]:
        for row, edge in enumerate(zip(listing.sources, listing.targets, listing.ways, strict=True)):
            data = (listing.attributes[row] if listing.attributes else {}) | {"weight": listing.weights[row]}
            yield from ((u, v, data) for u, v in arcs(*edge))

    pairs = [(u, v) if is_directed or u <= v else (v, u) for u, v, _ in edges()]  # type: ignore[operator]
    kinds = (nx.Graph, nx.DiGraph) if len(set(pairs)) == len(pairs) else (nx.MultiGraph, nx.MultiDiGraph)
    del pairs
    graph, facts = kinds[is_directed](), listing.facts | {"name": name}
    for end in facts.keys() & {"start", "goal"}:
        facts[end] = labels.get(str(facts[end]), facts[end])
    if "delayed" in facts:
        facts["delayed"] = list(dict.fromkeys(pair for edge in facts["delayed"] for pair in arcs(*edge)))
    graph.graph.update(facts)
    graph.add_nodes_from((label, listing.nodes.get(text, {})) for text, label in labels.items())
    graph.add_edges_from(edges())
    return graph


# Maps of our own.

if TYPE_CHECKING:
    import networkx as nx

JITTER = 0.3  # Junctions stray this far from a square lattice, which keeps them apart.
WINDING = 0.25  # A road is up to this much longer than the straight line.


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


def generate(nodes: int, *, degree: float = 3.25, seed: int | None = None) -> nx.Graph:
    """Make a connected, planar, road-like graph with about `degree` roads at a node; planarity keeps that under 6.

    In `graph.graph`, "start" and "goal" are the first and last node, at opposite corners, and "delayed" lists the
    roads of the centre.

    >>> graph = generate(1000, seed=1)
    >>> len(graph), graph.number_of_edges(), graph.graph["goal"]
    (1000, 1625, 999)
    """
    import networkx as nx
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import Delaunay

    nodes, degree = check_count("nodes", nodes, least=2), check_number("degree", degree, least=2)
    if degree > 6:
        raise ValueError(f"degree is at most 6 in a planar graph, but got {degree:g}.")
    check_size(f"A map of {nodes:,} nodes", nodes * round(100 * degree) // 200, limit=MAX_EDGES)
    rng = np.random.default_rng(check_seed(seed))
    rows = max(1, round((nodes / 1.5) ** 0.5))
    xy = np.column_stack(np.divmod(np.arange(nodes), rows)) + rng.uniform(-JITTER, JITTER, (nodes, 2))
    xy[nodes // rows * rows :, 1] += -nodes % rows  # A short last column hangs from the top, where the goal is.
    triangles = Delaunay(xy).simplices.astype(np.int64) if nodes > 2 else np.array([[0, 1]])
    sides = np.sort(np.stack((triangles, np.roll(triangles, 1, axis=1)), axis=2).reshape(-1, 2))
    sources, targets = np.divmod(np.unique(sides[:, 0] * nodes + sides[:, 1]), nodes)
    spans = np.hypot(*(xy[sources] - xy[targets]).T)
    prices = spans * rng.uniform(1, 2, len(spans))  # Short roads tend to be built first, after those that connect.
    tree = minimum_spanning_tree(
        coo_array((prices, (sources.astype(np.int32), targets.astype(np.int32))), (nodes, nodes))
    )
    prices[np.isin(prices, tree.data)] = 0
    built = np.sort(prices.argsort(kind="stable")[: round(nodes * degree / 2)])
    sources, targets = sources[built], targets[built]
    lengths = spans[built] * rng.uniform(1, 1 + WINDING, len(built))
    in_centre = np.hypot(*(xy - xy.mean(axis=0)).T) < 0.25 * rows
    delayed = np.column_stack((sources, targets))[in_centre[sources] & in_centre[targets]]
    graph = nx.Graph(start=0, goal=nodes - 1, delayed=list(map(tuple, delayed.tolist())))
    graph.add_nodes_from((node, {"pos": tuple(pos)}) for node, pos in enumerate(xy.tolist()))
    graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), lengths.tolist(), strict=True))
    return graph
