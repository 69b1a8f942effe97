"""What the shell needs to know about a world."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from gaworkbench.ga import GA
from gaworkbench.operators.selection import tournament
from gaworkbench.operators.survival import elitism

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
USUAL_DELAY_WEIGHT = 1.5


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
        Draws the map, after each change of a setting. What it labels goes into the legend.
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
    read : (path) -> changed settings, optional
        Reads what `save` wrote. The sliders are then saved too, in a file whose name adds ".lab.json".
    image : (problem, solution) -> 2-D array, optional
        A picture of the best solution, for a world without `line`.
    about : (settings) -> str, optional
        Words to stand before the figures, such as the names of the two ends.
    undrawn : list of str
        Settings that `draw` does not show, so that their sliders need not wait for it.
    paints : dict of str
        For each tool that fills the cells at whole x and y, their colour. The browser shows it at once.
    drying : (problem) -> int, optional
        If `line` is a walk, the steps that its trail takes to dry. The lab then offers to play it.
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
    read: Callable[[Path], Settings] | None = None
    image: Callable[[Any, Any], ArrayLike] | None = None
    about: Callable[[Settings], str] | None = None
    undrawn: Collection[str] = ()
    paints: Mapping[str, str] = field(default_factory=dict)
    drying: Callable[[Any], int] | None = None


def look_alike(world: World, one: Settings, other: Settings) -> bool:
    """Whether one drawing of the map serves for both."""
    return all(one[name] is other[name] or name in world.undrawn for name in one)


def with_recipes(world: World, recipes: Mapping[str, GA]) -> World:
    """The world with more recipes on its switch. One that takes a label over drops what the world said of it."""
    if not isinstance(recipes, Mapping) or not all(isinstance(each, GA) for each in recipes.values()):
        raise ValueError("recipes is a dict of gw.GA by label, such as {'mine': my_recipe}.")
    return replace(
        world,
        recipes={**world.recipes, **recipes},
        recipe_code={label: code for label, code in world.recipe_code.items() if label not in recipes},
        charted={label: chart for label, chart in world.charted.items() if label not in recipes},
    )


# The parts of a recipe that sliders can move.

FOLDED = {
    "crossover_rate": Slider("Crossover rate", 0.0, 1.0, 0.05),
    "tournament_size": Slider("Selection pressure (tournament size)", 1, 10, 1),
    "elites": Slider("Elites", 0, 10, 1),
}
_OPERATORS: dict[str, tuple[str, Any, str]] = {
    "tournament_size": ("select", tournament, "size"),
    "elites": ("survive", elitism, "count"),
}


def knobs(recipe: GA) -> dict[str, float]:
    """The present value of each one that this recipe has."""
    values = {name: getattr(recipe, name) for name in ("population", "mutation_rate", "crossover_rate")}
    for name, (role, make, argument) in _OPERATORS.items():
        if isinstance(part := getattr(recipe, role), partial) and part.func is make().func:
            values[name] = part.keywords[argument]
    return values


def turned(recipe: GA, **values: Any) -> GA:
    """The recipe with some of them moved. None leaves one alone."""
    values = {name: value for name, value in values.items() if value not in (None, knobs(recipe).get(name))}
    for name in values.keys() & _OPERATORS:
        role, make, argument = _OPERATORS[name]
        values[role] = make(**getattr(recipe, role).keywords | {argument: values.pop(name)})
    return recipe.replace(**values)


def mutation_slider(recipe: GA) -> Slider:
    """Useful rates differ a hundredfold between recipes, so the scale follows the recipe."""
    usual = max(recipe.mutation_rate or 0.005, 1e-4)
    return Slider("Mutation rate", 0.0, min(1.0, 20 * usual), 10 ** math.floor(math.log10(usual / 2)))
