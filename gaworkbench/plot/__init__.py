"""Pictures. Each function draws on `ax=`, or on a new figure, and returns the axes; an animation returns an image."""

from gaworkbench.plot.cells import grid, maze, rays, search_by_search, slime_history, slime_rules, slime_trail
from gaworkbench.plot.charts import (
    archive,
    breeding,
    convergence,
    convergence_bands,
    heat_map,
    intervals,
    readings,
    run_lengths,
    trade_off,
)
from gaworkbench.plot.networks import graph, route, route_front, route_genes, route_set, tour
from gaworkbench.plot.pitches import animate_dribble, animate_match, formation, pitch
from gaworkbench.plot.style import animate, panels

__all__ = [
    "animate",
    "animate_dribble",
    "animate_match",
    "archive",
    "breeding",
    "convergence",
    "convergence_bands",
    "formation",
    "graph",
    "grid",
    "heat_map",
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
