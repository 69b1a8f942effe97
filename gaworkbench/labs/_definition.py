"""What the shell needs to know about a world."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from gaworkbench._engine import GA

Settings: TypeAlias = Mapping[str, Any]
Stroke: TypeAlias = NDArray[np.float64]  # (n, 2) points without gaps, from press to release, in the map's x and y.
Tool: TypeAlias = Callable[[Settings, Stroke], Settings]


class Slider(NamedTuple):
    """A slider for one setting; whole numbers make a slider of whole numbers."""

    label: str
    low: float
    high: float
    step: float


DELAY_WEIGHT = Slider("Delay weight β", 1.0, 5.0, 0.05)


@dataclass(frozen=True, kw_only=True)
class World:
    """The definition of a lab. Only the first three parts are needed.

    The lab holds settings and not a problem, because an edit may leave a map with no problem on it, such as one
    with its goal walled off.

    Attributes
    ----------
    build : (**settings) -> problem
    settings : dict
    recipes : dict of GA
        By their labels on the switch.
    sliders : dict of Slider
        By the name of the setting that each one moves. Population and mutation rate are always there.
    draw : (settings, ax), optional
        Draws the map, after each edit. What it labels goes into the legend.
    line : (problem, solution) -> (n, 2) points, optional
        A solution's line on the map. Without it the lab shows the population's genes.
    exact : (problem) -> solution, optional
    cost : (problem, solution) -> float
        What the gap compares: by default, `solution.cost`.
    failure : (problem, solution) -> str, optional
        Words for a solution that does not do its job, such as "Did not arrive."; empty if it does.
    charted : dict of (axis label, (costs) -> values)
        By a recipe's label, what the chart shows in place of costs that would mean nothing to a reader.
    tools : dict of (settings, stroke) -> changed settings
        What the mouse can do, by label. A tool returns new values and leaves the old ones alone.
    code : (settings) -> str, optional
        Python that imports what it needs and defines `problem`.
    recipe_code : dict of str
        For each label, a Python expression for that recipe.
    save : (settings, path), optional
    """

    build: Callable[..., Any]
    settings: Settings
    recipes: Mapping[str, GA]
    sliders: Mapping[str, Slider] = field(default_factory=dict)
    draw: Callable[[Settings, Axes], object] | None = None
    line: Callable[[Any, Any], ArrayLike] | None = None
    exact: Callable[[Any], Any] | None = None
    exact_name: str = "exact"
    cost: Callable[[Any, Any], float] = lambda problem, solution: solution.cost
    cost_name: str = "Cost"
    failure: Callable[[Any, Any], str] | None = None
    charted: Mapping[str, tuple[str, Callable[[Any], Any]]] = field(default_factory=dict)
    tools: Mapping[str, Tool] = field(default_factory=dict)
    code: Callable[[Settings], str] | None = None
    recipe_code: Mapping[str, str] = field(default_factory=dict)
    save: Callable[[Settings, Path], object] | None = None
    file_name: str = "my_map.txt"
    max_population: int = 200
