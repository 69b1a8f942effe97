"""Pictures. Each function draws on `ax=`, or on a new figure, and returns the axes; an animation returns an image."""

from gaworkbench.plot.cells import grid, maze, rays, slime_rules, slime_trail
from gaworkbench.plot.charts import (
    archive,
    convergence,
    convergence_bands,
    estimates,
    heat_map,
    history,
    intervals,
    readings,
    run_lengths,
    search_by_search,
    slime_history,
    trade_off,
)
from gaworkbench.plot.genes import breeding
from gaworkbench.plot.networks import graph, route, route_front, route_genes, route_set, tour
from gaworkbench.plot.pitches import animate_dribble, animate_match, field, formation, pitch
from gaworkbench.plot.style import animate, panels

__all__ = [
    "animate",
    "animate_dribble",
    "animate_match",
    "archive",
    "breeding",
    "convergence",
    "convergence_bands",
    "estimates",
    "field",
    "formation",
    "graph",
    "grid",
    "heat_map",
    "history",
    "intervals",
    "maze",
    "panels",
    "pitch",
    "rays",
    "readings",
    "route",
    "route_front",
    "route_genes",
    "route_set",
    "run_lengths",
    "search_by_search",
    "slime_history",
    "slime_rules",
    "slime_trail",
    "tour",
    "trade_off",
]
