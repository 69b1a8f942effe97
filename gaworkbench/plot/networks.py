"""Maps and routes. Each function draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from gaworkbench import routes
from gaworkbench._checks import check_type
from gaworkbench._paths import Floats
from gaworkbench.plot.cells import draw_cells
from gaworkbench.plot.style import (
    DELAYED,
    EVOLVED,
    EXACT,
    GOAL,
    GREY,
    INK,
    PURPLE,
    SERIES,
    START,
    VERMILION,
    axes,
    chart,
    legend_below,
    plain,
)
from gaworkbench.routes.paper import checked_genomes, genes_path
from gaworkbench.routes.problem import Edge, Node, check_graph, positions
from gaworkbench.tours.problem import Tour

if TYPE_CHECKING:
    import networkx as nx

MAX_LABELLED = 80  # Nodes. Beyond this, names and arrows hide the map.
MAX_LETTERS = 300  # Of all the names together; likewise.
ROAD = "#B8B8B8"
HALO = withStroke(linewidth=2.5, foreground="white")


def graph(source: nx.Graph | routes.RouteProblem, *, labels: bool | None = None, ax: Axes | None = None) -> Axes:
    """Draw a graph, or a problem's, with its ends and delayed roads. Without coordinates the layout is ours.

    A small graph gets arrows on its one-way streets and, if they are short or `labels` is True, its nodes' names.
    """
    return legend_below(Drawing.of(source).draw(ax, labels))


def route(
    found: routes.Route, exact: routes.Route | None = None, *, labels: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a route on its map, and an exact one dashed over it.

    A map with no room for every name gets those of the ends, and of as many of the route's nodes as fit.
    """
    drawing = Drawing.of(found.problem)
    ax = drawing.draw(ax, labels)
    if labels is None and not drawing.has_room:
        drawing.name_some(ax, dict.fromkeys([found.nodes[0], found.nodes[-1], *found.nodes]))
    name = "route" if exact is None else "GA"
    ax.plot(*drawing.line(found.nodes).T, color=EVOLVED, linewidth=4, label=f"{name}: cost {found.cost:,.5g}")
    if exact is not None:
        points = drawing.line(exact.nodes).T
        ax.plot(*points, color="white", linewidth=1.6)  # So that the dashes show on the GA's dark line.
        ax.plot(*points, color=EXACT, linewidth=1.6, linestyle=(0, (3, 2)), label=f"Dijkstra: cost {exact.cost:,.5g}")
    return legend_below(ax)


def route_set(
    found: Sequence[routes.Route] | Mapping[str, routes.Route], *, labels: bool | None = False, ax: Axes | None = None
) -> Axes:
    """Draw several routes on one map, each thinner than the last so that shared roads show them all."""
    named = found if isinstance(found, Mapping) else {f"route {n}": each for n, each in enumerate(found, start=1)}
    if not named:
        raise ValueError("There are no routes to draw. For the map alone, call plot.graph.")
    drawing = Drawing.of(next(iter(named.values())).problem)
    ax = drawing.draw(ax, labels)
    for number, (name, each) in enumerate(named.items()):
        width = 6.0 - 4.0 * number / max(1, len(named) - 1)
        colour = (EVOLVED, PURPLE, INK, *SERIES[1:3])[number % 5]
        ax.plot(*drawing.line(each.nodes).T, color=colour, linewidth=width, label=f"{plain(name)}: {each.cost:,.5g}")
    return legend_below(ax)


def route_genes(problem: routes.RouteProblem, genes: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a genome of `routes.PAPER` as an arrow from each node: bold along its route, and short for the introns."""
    check_type(problem, routes.RouteProblem)
    signs = checked_genomes(problem, np.asarray(genes)[None])[0]
    drawing, path = Drawing.of(problem), genes_path(problem, signs).tolist()
    ax = drawing.draw(ax, labels=True)
    arrives = path[-1] == problem.network.goal
    for node, following in enumerate(signs.tolist()):
        tail, head = drawing.xy[node], drawing.xy[following]
        style = {"color": EVOLVED if arrives else PURPLE, "linewidth": 2.5, "shrinkB": 4}
        if node not in path or node == problem.network.goal:
            head, style = tail + 0.4 * (head - tail), {"color": INK, "linewidth": 1, "shrinkB": 0}
        ax.annotate("", head, tail, arrowprops=style | {"arrowstyle": "-|>", "shrinkA": 0}, zorder=4)
    ax.plot([], [], color=EVOLVED if arrives else PURPLE, linewidth=2.5, label="route" if arrives else "lethal loop")
    ax.plot([], [], color=INK, linewidth=1, label="intron")
    ax.margins(0.1)
    return legend_below(ax)


def route_front(found: Sequence[routes.Route], exact: Iterable[routes.Route] = (), *, ax: Axes | None = None) -> Axes:
    """Chart `routes.front` as delay against length, with rings for routes from an exact method."""
    ax = chart(ax, "length", "length on delayed roads")
    lengths, delays = [each.length for each in found], [each.delay for each in found]
    ax.step(lengths, delays, "o-", where="post", color=EVOLVED, markersize=5, label="front from one run")
    if rings := [(each.length, each.delay) for each in exact]:
        ax.plot(
            *np.transpose(rings), "o", markersize=12, markerfacecolor="none", color=EXACT, label="exact, for some β"
        )
    return legend_below(ax)


class Drawing:
    """A graph's shape on the page, and what is marked on it."""

    def __init__(self, graph: nx.Graph, weight: str = "weight") -> None:
        check_graph(graph)
        self.graph, self.weight = graph, weight
        self.xy = positions(graph)
        self.is_located = bool(len(graph)) and not np.isnan(self.xy).all()
        if np.isnan(self.xy).any():
            self.xy = _fill_in(graph, self.xy) if self.is_located else _lay_out(graph)
        self.places = dict(zip(graph, self.xy, strict=True))
        in_degrees = "4326" in str(graph.graph.get("crs")) and self.is_located and abs(self.xy[:, 1]).max() < 89
        self.aspect = 1 / math.cos(math.radians(self.xy[:, 1].mean())) if in_degrees else 1.0
        self.marks = {name: graph.graph.get(name) for name in ("start", "goal", "delayed")}
        self.has_room = len(graph) <= MAX_LABELLED and sum(len(str(node)) for node in graph) <= MAX_LETTERS
        self._roads: dict[Edge, Floats] = {}

    @classmethod
    def of(cls, source: nx.Graph | routes.RouteProblem) -> Drawing:
        if not isinstance(source, routes.RouteProblem):
            return cls(source)
        drawing = cls(source.graph, source.weight)
        drawing.marks = {name: getattr(source, name) for name in drawing.marks}
        return drawing

    def road(self, source: Node, target: Node) -> Floats:
        """The points of the cheapest edge between two nodes."""
        if (source, target) not in self._roads:
            data = self.graph[source][target]
            if self.graph.is_multigraph():
                data = min(data.values(), key=lambda each: each.get(self.weight, 0))
            self._roads[source, target] = self._shape(source, target, data.get("geometry"))
        return self._roads[source, target]

    def line(self, nodes: Sequence[Node]) -> Floats:
        return np.vstack([self.places[nodes[0]], *(self.road(*edge)[1:] for edge in pairwise(nodes))])

    def draw(self, ax: Axes | None, labels: bool | None = None) -> Axes:
        ax, graph = axes(ax, (7.0, 5.0)), self.graph
        is_small = len(graph) <= MAX_LABELLED
        shapes = [self._shape(*edge) for edge in graph.edges(data="geometry")]
        ax.add_collection(LineCollection(shapes, color=ROAD, linewidth=1.2 if is_small else 0.7, zorder=1))
        delayed = [self.road(*edge) for edge in self.marks["delayed"] or () if graph.has_edge(*edge)]
        if delayed:
            width = 12 if is_small else 5
            ax.add_collection(
                LineCollection(delayed, color=DELAYED, linewidth=width, alpha=0.7, label="delayed", zorder=0)
            )
        if is_small and graph.is_directed():
            for points in (self.road(u, v) for u, v in graph.edges() if not graph.has_edge(v, u)):
                tail, head = points[len(points) // 2 - 1 :][:2]
                arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0}
                ax.annotate("", 0.4 * tail + 0.6 * head, (tail + head) / 2, arrowprops=arrow, zorder=1)
        xs, ys = self.xy.T
        ax.scatter(xs, ys, s=12 if is_small else 2, color=GREY, linewidths=0, zorder=3 if is_small else 1)
        if labels or (labels is None and self.has_room):
            for node in graph:
                self._name(ax, node)
        for end, colour, marker in (("start", START, "o"), ("goal", GOAL, "s")):
            if self.marks[end] is not None and self.marks[end] in graph:
                place = self.places[self.marks[end]]
                ax.plot(*place, marker, color=colour, markersize=10, markeredgecolor="white", label=end, zorder=30)
        ax.set(aspect=self.aspect, xticks=[], yticks=[], frame_on=False)
        if len(graph) and not self.is_located:
            ax.set_xlabel("no coordinates: the layout is not to scale", fontsize=8, color=GREY)
        return ax

    def name_some(self, ax: Axes, nodes: Iterable[Node]) -> None:
        """Name these nodes in turn, but for any whose name would cover an earlier one."""
        ax.apply_aspect()
        taken: list[Bbox] = []
        for node in nodes:
            box = (name := self._name(ax, node)).get_window_extent().padded(3)
            if box.count_overlaps(taken):
                name.remove()
            else:
                taken.append(box)

    def _name(self, ax: Axes, node: Node) -> Annotation:
        size = 7.5 if len(self.graph) > 25 or not self.has_room else 10
        is_leftward = self.has_room or self.places[node][0] > np.mean(ax.get_xlim())  # A long name runs inwards.
        style: dict[str, Any] = {"fontsize": size, "color": INK, "path_effects": [HALO], "zorder": 31}
        offset, side = ((-4, 5), "right") if is_leftward else ((4, 5), "left")
        return ax.annotate(plain(node), self.places[node], offset, textcoords="offset points", ha=side, **style)

    def _shape(self, source: Node, target: Node, geometry: object) -> Floats:
        """An edge's points: those of its geometry, if it has the text that OSMnx writes, or else its two ends."""
        ends = np.array([self.places[source], self.places[target]])
        if geometry is None or not self.is_located or not str(geometry).startswith("LINESTRING ("):
            return ends
        numbers = re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", str(geometry))
        points = np.array(numbers[: len(numbers) // 2 * 2], dtype=float).reshape(-1, 2)
        fitting = [each for each in (points, points[::-1]) if len(each) > 1 and np.allclose(each[[0, -1]], ends, 1e-7)]
        return fitting[0] if fitting else ends


def _lay_out(graph: nx.Graph) -> Floats:
    """Place nodes by their hops from a few far-apart ones (Brandes and Pich's pivot MDS), which suits roads.

    networkx's own layouts take minutes on a city. Here one only polishes a small graph.
    """
    import networkx as nx
    from scipy.sparse.csgraph import shortest_path

    links = nx.to_scipy_sparse_array(graph, weight=None)
    hops, nearest = [], np.full(len(graph), np.inf)
    for _ in range(min(len(graph), 30)):
        hops.append(shortest_path(links, "D", directed=False, unweighted=True, indices=int(nearest.argmax())))
        nearest = np.minimum(nearest, hops[-1])
    table = np.transpose(hops)
    squares = np.minimum(table, table[np.isfinite(table)].max() + 1) ** 2  # Separate parts lie just out of reach.
    squares = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    xy = np.zeros((len(graph), 2))
    xy[:, : len(hops)] = np.linalg.svd(squares, full_matrices=False)[0][:, :2] * len(graph) ** 0.5
    xy += np.random.default_rng(0).normal(0, 0.1 / len(graph) ** 0.5, xy.shape)  # Parts twins such as two dead ends.
    if 2 < len(graph) <= MAX_LABELLED and np.isfinite(table).all():
        polished = nx.kamada_kawai_layout(nx.Graph(graph), pos=dict(zip(graph, xy, strict=True)), weight=None)
        return np.array([polished[node] for node in graph])
    return xy


def _fill_in(graph: nx.Graph, xy: Floats) -> Floats:
    """Put each node that has no position amid its neighbours."""
    import networkx as nx

    links = nx.to_scipy_sparse_array(graph, weight=None)
    unknown = np.flatnonzero(np.isnan(xy[:, 0]))
    links = (links + links.T)[unknown]
    centre, size = np.nanmean(xy, axis=0), np.ptp(xy[~np.isnan(xy[:, 0])], axis=0).max() or 1.0
    xy = np.nan_to_num(xy - centre)
    for _ in range(50):
        xy[unknown] = links @ xy / links.sum(axis=1).clip(min=1)[:, None]
    xy[unknown] += np.random.default_rng(0).normal(0, 0.02 * size, (len(unknown), 2))
    return np.asarray(xy + centre)


# A tour, along its streets or cells.


def tour(found: Tour, *, ax: Axes | None = None) -> Axes:
    """Draw a tour on the map that its problem was made from, with a dot on each stop."""
    if not isinstance(found, Tour) or (streets := found.problem.streets) is None:
        raise ValueError("plot.tour draws a Tour, such as result.best, of a problem made by TourProblem.on.")
    if streets.is_grid:
        draw_cells(ax := axes(ax, (6, 6)), streets.map.free, streets.delayed)
        line, stops = np.array(found.path), np.array(found.problem.stops)
    else:
        drawing = Drawing(streets.map, streets.weight)
        drawing.marks = {"start": None, "goal": None, "delayed": streets.delayed}
        ax = drawing.draw(ax, labels=False)
        line, stops = drawing.line(found.path), np.array([drawing.places[stop] for stop in found.problem.stops])
    ax.plot(*line.T, color=EVOLVED, linewidth=1.8, zorder=4, label=f"tour: cost {found.cost:,.5g}")
    ax.plot(*stops.T, "o", color=VERMILION, markersize=4, zorder=5, label="stops")
    return legend_below(ax)
