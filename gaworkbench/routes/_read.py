"""Reading a network from a file."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from gaworkbench._engine import check_number
from gaworkbench._files import FilePath, check_file
from gaworkbench.routes._graphml import read_graphml
from gaworkbench.routes._graphs import Node
from gaworkbench.routes._listing import Listing, Options
from gaworkbench.routes._tables import read_edge_table, read_node_table
from gaworkbench.routes._transport import read_dimacs, read_dimacs_nodes, read_geojson, read_tntp, read_tntp_nodes

if TYPE_CHECKING:
    import networkx as nx

EDGE_READERS = {
    ".graphml": read_graphml,
    ".xml": read_graphml,
    ".tntp": read_tntp,
    ".gr": read_dimacs,
    ".dimacs": read_dimacs,
}
NODE_READERS = {".tntp": read_tntp_nodes, ".co": read_dimacs_nodes, ".geojson": read_geojson, ".json": read_geojson}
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
        An edge list is two-way unless this is True. False makes the roads of any other format two-way.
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
    options = Options(source, target, weight, encoding, decimal, separator, sheet)
    reader = EDGE_READERS.get(path.suffix.lower(), read_edge_table)
    for name in ("source", "target", "separator", "sheet"):
        if reader is not read_edge_table and getattr(options, name) is not None:
            raise ValueError(f"{name}= is for edge lists in CSV or .xlsx, and {path.name} is not one. Leave it out.")
    listing = reader(path, options)
    if directed and listing.directed is False:
        raise ValueError(
            f"{path.name} says that its edges are two-way, so they have no direction. Leave out directed=."
        )
    if not listing.edges and not listing.nodes:
        raise ValueError(f"{path.name} lists no edges.")
    if nodes is not None:
        nodes = check_file(nodes)
        node_reader = NODE_READERS.get(nodes.suffix.lower(), read_node_table)
        places = node_reader(nodes, options._replace(separator=None, sheet=node_sheet))
        if not any(source in places or target in places for source, target, _ in listing.edges):
            raise ValueError(f"{nodes.name} names none of the nodes of {path.name}. Its first are {list(places)[:3]}.")
        for name, place in places.items():
            listing.nodes.setdefault(name, {})["pos"] = place
    return _build(listing, path.name, bool(listing.directed if directed is None else directed))


def _build(listing: Listing, name: str, directed: bool) -> nx.Graph:
    import networkx as nx

    # In the order of the edges, so that the order of a file of coordinates changes no run.
    texts = dict.fromkeys([*(end for edge in listing.edges for end in edge[:2]), *listing.nodes])
    labels: dict[str, Node] = {text: text for text in texts}
    if all(map(WHOLE_NUMBER.fullmatch, texts)):
        labels = {str(number): number for number in sorted(map(int, texts))}
    pairs = {(u, v) if directed or u <= v else (v, u) for u, v, _ in listing.edges}
    kinds = (nx.Graph, nx.DiGraph) if len(pairs) == len(listing.edges) else (nx.MultiGraph, nx.MultiDiGraph)
    graph = kinds[directed]()
    facts: dict[str, Any] = listing.facts | {"name": name}
    for end in facts.keys() & {"start", "goal"}:
        facts[end] = labels.get(str(facts[end]), facts[end])
    if "delayed" in facts:
        facts["delayed"] = [(labels[u], labels[v]) for u, v in facts["delayed"]]
    graph.graph.update(facts)
    graph.add_nodes_from((label, listing.nodes.get(text, {})) for text, label in labels.items())
    graph.add_edges_from((labels[u], labels[v], data) for u, v, data in listing.edges)
    return graph
