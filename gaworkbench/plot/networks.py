"""Road maps, and the routes and tours on them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from gaworkbench._checks import check_type
from gaworkbench._paths import Floats
from gaworkbench._roads import Edge, Node, check_graph
from gaworkbench.plot.cells import draw_cells
from gaworkbench.plot.style import (
    BLUE,
    DELAYED,
    GREY,
    INK,
    ON_TOP,
    PALE,
    PURPLE,
    VERMILION,
    add_legend,
    arrows,
    axes,
    chart,
    draw_paths,
    mark,
    mark_ends,
    plain,
)
from gaworkbench.routes.problem import Route, RouteProblem, positions
from gaworkbench.routes.recipes import checked_genomes, genes_path
from gaworkbench.tours.problem import Tour

MAX_LABELLED = 80  # Nodes. Beyond this, names and arrows hide the map.
MAX_LETTERS = 300  # Of all the names together; likewise.


def graph(source: nx.Graph | RouteProblem, *, labels: bool | None = None, ax: Axes | None = None) -> Axes:
    """Draw a graph, or a problem's, with its ends and delayed roads. Without coordinates the layout is ours.

    A small graph gets arrows on its one-way streets and, if they are short or `labels` is True, its nodes' names.
    """
    if isinstance(source, RouteProblem):
        return add_legend(_draw_problem(source, ax, labels)[1])
    saved = source.graph.get
    return add_legend(Drawing(source).draw(ax, saved("start"), saved("goal"), saved("delayed"), labels))


def route(found: Route, exact: Route | None = None, *, labels: bool | None = None, ax: Axes | None = None) -> Axes:
    """Draw a route on its map, and an exact one dashed over it.

    A map with no room for every name gets those of the ends, and of as many of the route's nodes as fit.
    """
    return route_set({"route": found} if exact is None else {"GA": found, "Dijkstra": exact}, labels=labels, ax=ax)


def route_set(
    found: Sequence[Route] | Mapping[str, Route], *, labels: bool | None = False, ax: Axes | None = None
) -> Axes:
    """Draw several routes on one map, each thinner than the last. One named "Dijkstra" is dashed in black."""
    named = found if isinstance(found, Mapping) else {f"route {n}": each for n, each in enumerate(found, start=1)}
    if not named:
        raise ValueError("There are no routes to draw. For the map alone, call plot.graph.")
    first = check_type(next(iter(named.values())), Route)
    drawing, ax = _draw_problem(first.problem, ax, labels)
    if labels is None and not drawing.has_room:
        drawing.name(ax, dict.fromkeys([first.nodes[0], first.nodes[-1], *first.nodes]), if_room=True)
    lines = {f"{name}: cost {each.cost:,.5g}": drawing.line(each.nodes) for name, each in named.items()}
    draw_paths(ax, lines, exact="Dijkstra")
    return add_legend(ax)


def route_genes(problem: RouteProblem, genes: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a genome of `routes.PAPER` as an arrow from each node: bold along its route, and short for the introns."""
    signs = checked_genomes(check_type(problem, RouteProblem), np.asarray(genes)[None])[0]
    path, goal = genes_path(problem, signs), problem.network.goal
    drawing, ax = _draw_problem(problem, ax, True)
    moves = drawing.xy[signs] - drawing.xy
    used = np.isin(range(len(signs)), path[path != goal])
    name, colour = ("route", BLUE) if path[-1] == goal else ("lethal loop", PURPLE)
    arrows(ax, drawing.xy[used], 0.95 * moves[used], colour, 0.03, label=name)
    arrows(ax, drawing.xy[~used], 0.4 * moves[~used], INK, label="intron")
    ax.margins(0.1)
    return add_legend(ax)


def route_front(found: Sequence[Route], exact: Iterable[Route] = (), *, ax: Axes | None = None) -> Axes:
    """Chart `routes.front` as delay against length, with rings for routes from an exact method."""
    ax = chart(ax, "length", "length on delayed roads")
    ax.step([each.length for each in found], [each.delay for each in found], "o-", where="post", label="evolved")
    rings = [(each.length, each.delay) for each in exact]
    mark(ax, rings, "o", INK, 12, "exact" if rings else "", fillstyle="none")
    return add_legend(ax)


def tour(found: Tour, *, ax: Axes | None = None) -> Axes:
    """Draw a tour on the map that its problem was made from, with a dot on each stop."""
    streets = check_type(found, Tour).problem.streets
    if streets is None:
        raise ValueError("plot.tour draws a Tour, such as result.best, of a problem made by TourProblem.on.")
    ax = axes(ax, 4.6)
    line: Any = found.path
    stops: Any = found.problem.stops
    if streets.is_grid:
        draw_cells(ax, streets.map.free, streets.delayed, streets.map.costs)
    else:
        drawing = Drawing(streets.map, streets.weight)
        drawing.draw(ax, delayed=streets.delayed, labels=False)
        line, stops = drawing.line(line), [drawing.places[stop] for stop in stops]
    draw_paths(ax, {f"tour: cost {found.cost:,.5g}": line})
    mark(ax, stops, "o", VERMILION, 4, "stops", zorder=5)
    return add_legend(ax)


def _draw_problem(problem: RouteProblem, ax: Axes | None, labels: bool | None) -> tuple[Drawing, Axes]:
    drawing = Drawing(problem.graph, problem.weight)
    return drawing, drawing.draw(ax, problem.start, problem.goal, problem.delayed, labels)


class Drawing:
    """A graph's shape on the page."""

    def __init__(self, graph: nx.Graph, weight: str = "weight") -> None:
        check_graph(graph)
        self.graph, self.weight = graph, weight
        self.xy = positions(graph)
        self.is_located = not np.isnan(self.xy).all()
        if np.isnan(self.xy).any():
            self.xy = _fill_in(graph, self.xy) if self.is_located else _lay_out(graph)
        self.places = dict(zip(graph, self.xy, strict=True))
        in_degrees = "4326" in str(graph.graph.get("crs")) and self.is_located and abs(self.xy[:, 1]).max() < 89
        self.aspect = 1 / np.cos(np.radians(self.xy[:, 1].mean())) if in_degrees else 1.0
        self.has_room = len(graph) <= MAX_LABELLED and sum(len(str(node)) for node in graph) <= MAX_LETTERS

    def road(self, source: Node, target: Node) -> Floats:
        """The points of the cheapest edge between two nodes."""
        data = self.graph[source][target]
        if self.graph.is_multigraph():
            data = min(data.values(), key=lambda each: each.get(self.weight, 0))
        return self._shape(source, target, data.get("geometry"))

    def line(self, nodes: Sequence[Node]) -> Floats:
        return np.vstack([self.places[nodes[0]], *(self.road(*edge)[1:] for edge in pairwise(nodes))])

    def draw(
        self,
        ax: Axes | None,
        start: Node = None,
        goal: Node = None,
        delayed: Iterable[Edge] | None = None,
        labels: bool | None = None,
    ) -> Axes:
        """Draw the roads, the nodes and what is marked on them."""
        ax, graph = axes(ax, 4.2), self.graph
        is_small = len(graph) <= MAX_LABELLED
        scale = 1 if is_small else 0.45
        shapes = [self._shape(*edge) for edge in graph.edges(data="geometry")]
        ax.add_collection(LineCollection(shapes, color=PALE, linewidth=1.3 * scale, zorder=1))
        slow = [self.road(*edge) for edge in delayed or () if graph.has_edge(*edge)]
        if slow:
            ax.add_collection(LineCollection(slow, color=DELAYED, linewidth=10 * scale, label="delayed", zorder=0))
        if is_small:
            one_way = [self.road(u, v) for u, v in graph.edges() if not graph.has_edge(v, u)]
            tails, heads = np.reshape([road[len(road) // 2 - 1 :][:2] for road in one_way], (-1, 2, 2)).swapaxes(0, 1)
            arrows(ax, 0.7 * tails + 0.3 * heads, 0.3 * (heads - tails), GREY)
        ax.scatter(self.xy[:, 0], self.xy[:, 1], s=12 * scale**2, color=GREY, linewidths=0, zorder=2)
        mark_ends(ax, self.places.get(start), [self.places[goal]] if goal in graph else [])
        ax.set(aspect=self.aspect, xticks=[], yticks=[], frame_on=False)
        if labels or (labels is None and self.has_room):
            self.name(ax, graph)
        if not self.is_located:
            ax.set_xlabel("no coordinates: the layout is not to scale", fontsize=8, color=GREY)
        return ax

    def name(self, ax: Axes, nodes: Iterable[Node], if_room: bool = False) -> None:
        """Name these nodes in turn; with `if_room`, not one whose name would cover an earlier one."""
        ax.apply_aspect()
        size, middle = 10 if len(self.graph) <= 25 and self.has_room else 8, np.mean(ax.get_xlim())
        taken: list[Any] = []
        for node in nodes:
            place = self.places[node]
            side, shift = ("right", -3) if self.has_room or place[0] > middle else ("left", 3)  # Long ones run inwards.
            name = ax.annotate(plain(node), place, (shift, 4), textcoords="offset points", ha=side, size=size)
            name.set(zorder=ON_TOP + 1, in_layout=not self.has_room)
            if if_room:
                box = name.get_window_extent().padded(3)
                if box.count_overlaps(taken):
                    name.remove()
                else:
                    taken.append(box)
                    name.set_bbox({"color": "white", "alpha": 0.7, "pad": 0})

    def _shape(self, source: Node, target: Node, geometry: object) -> Floats:
        """An edge's points: those of its geometry, if it has the text that OSMnx writes, or else its two ends."""
        ends = np.array([self.places[source], self.places[target]])
        if str(geometry).startswith("LINESTRING ("):
            points = np.array(re.findall(r"(-?\d[\d.e+-]*) (-?\d[\d.e+-]*)", str(geometry)), float)
            for each in points, points[::-1]:
                if len(each) > 1 and np.allclose(each[[0, -1]], ends, 1e-7):
                    return each
        return ends


def _lay_out(graph: nx.Graph) -> Floats:
    """Place nodes by their hops from a few far-apart ones (Brandes and Pich's pivot MDS), which suits roads.

    networkx's own layouts take minutes on a city. Here one only polishes a small graph.
    """
    from scipy.sparse.csgraph import dijkstra

    links = nx.to_scipy_sparse_array(graph, weight=None)
    hops = [dijkstra(links, directed=False, unweighted=True, indices=0)]
    for _ in range(30):
        hops.append(dijkstra(links, directed=False, unweighted=True, indices=np.min(hops, axis=0).argmax()))
    table = np.transpose(hops)
    squares = np.minimum(table, table[np.isfinite(table)].max() + 1) ** 2  # Separate parts lie just out of reach.
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    xy: Floats = np.random.default_rng(0).normal(0, 0.1 / len(graph), (len(graph), 2))  # Parts twin dead ends.
    xy += np.linalg.svd(squares, full_matrices=False)[0][:, :2]
    if 2 < len(graph) <= MAX_LABELLED and np.isfinite(table).all():
        polished = nx.kamada_kawai_layout(nx.Graph(graph), pos=dict(zip(graph, xy, strict=True)), weight=None)
        return np.array([polished[node] for node in graph])
    return xy


def _fill_in(graph: nx.Graph, xy: Floats) -> Floats:
    """Put each node that has no position amid its neighbours."""
    unknown = np.isnan(xy[:, 0])
    links = nx.to_scipy_sparse_array(graph, weight=None)
    links = (links + links.T)[unknown]
    centre, size = xy[~unknown].mean(axis=0), np.ptp(xy[~unknown], axis=0).max() or 1.0
    xy = np.nan_to_num(xy - centre)
    for _ in range(50):
        xy[unknown] = links @ xy / links.sum(axis=1).clip(min=1)[:, None]
    xy[unknown] += np.random.default_rng(0).normal(0, 0.02 * size, (unknown.sum(), 2))
    return np.asarray(xy + centre)
