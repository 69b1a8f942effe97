"""What a lab is made of: its world, and the plan of one run in it."""

import dis
import inspect
import json
import pickle
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache, partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gaworkbench._checks import describe
from gaworkbench._files import read_text
from gaworkbench._fingerprints import fingerprint
from gaworkbench._paths import Floats
from gaworkbench._workers import pack
from gaworkbench.ga import GA
from gaworkbench.operators.selection import tournament
from gaworkbench.operators.survival import elitism

Settings: TypeAlias = Mapping[str, Any]
Stroke: TypeAlias = Floats  # (n, 2) points without gaps, from press to release, in the map's x and y.
Part: TypeAlias = Callable[..., Any] | None


class Slider(NamedTuple):
    """A slider for one setting; whole numbers make a slider of whole numbers.

    It is hidden while `matters(settings)` is false, as the price of mud is on a map without mud.
    """

    label: str
    low: float
    high: float
    step: float
    matters: Part = None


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
        By their labels on the switch. The lab starts on the first.
    sliders : dict of Slider
        By the name of the setting that each one moves. The recipe brings sliders of its own.
    draw : (settings, ax), optional
        Draws the map, after each change of a setting. What it labels goes into the legend.
    line : (problem, solution) -> (n, 2) points, optional
        A solution's line on the map. Without it the lab shows the population's genes.
    image : (problem, solution) -> 2-D array, optional
        A picture of the best solution, for a world without `line`.
    exact : (problem) -> solution or its cost, optional
    typical : (problem, solution) -> what stands for it, optional
        For a solution that acts by chance: one typical outcome of the best, which `line`, `cost` and `failure` get.
    cost : (problem, solution) -> float, optional
        What the figures and the chart show, under `cost_name`, in place of the cost that the GA minimises.
    failure : (problem, solution) -> str, optional
        Words for a solution that does not do its job, such as "Did not arrive."; empty if it does.
    tools : dict of (settings, stroke) -> changed settings
        What the mouse can do, by label. A tool returns new values and leaves the old ones alone. A stroke is refused
        if `build` then raises, unless it raises NoRouteError, which the next stroke may mend.
    paints : dict of str
        For each tool that fills the cells at whole x and y, their colour. The browser shows it at once.
    code : (settings) -> str, optional
        Python that imports what it needs and defines `problem`.
    recipe_code : dict of str
        For each label, a Python expression for that recipe.
    save : (settings, path), optional
    read : (path) -> changed settings, optional
        Reads what `save` wrote. The sliders are then saved too, in a file whose name adds ".lab.json".
    opener : str
        The beginning of the line that reopens a saved map, up to its path.
    about : (settings) -> str, optional
        Words to stand before the figures, such as the names of the two ends.
    undrawn : list of str
        Settings that `draw` does not show, so that their sliders need not wait for it.
    drying : (problem) -> int, optional
        If `line` is a walk, the steps that its trail takes to dry. The lab then offers to play it.
    """

    build: Callable[..., Any]
    settings: Settings
    recipes: Mapping[str, GA]
    sliders: Mapping[str, Slider] = field(default_factory=dict)
    draw: Part = None
    line: Part = None
    image: Part = None
    exact: Part = None
    exact_name: str = "exact"
    typical: Part = None
    cost: Part = None
    cost_name: str = "Cost"
    failure: Part = None
    tools: Settings = field(default_factory=dict)
    paints: Settings = field(default_factory=dict)
    code: Part = None
    recipe_code: Settings = field(default_factory=dict)
    save: Part = None
    read: Part = None
    opener: str = "labs.Lab(world, saved="
    file_name: str = "my_map.txt"
    max_population: int = 200
    about: Part = None
    undrawn: Collection[str] = ()
    drying: Part = None

    def __post_init__(self) -> None:
        check_recipes(self.recipes)
        for name in self.settings.keys() & KNOBS:
            raise ValueError(f"{name!r} is a slider of the recipe. Give your setting another name.")
        for name, slider in self.sliders.items():
            if not isinstance(self.settings.get(name), Real) or not isinstance(slider, Slider):
                raise ValueError(
                    f"sliders[{name!r}] has to be a labs.Slider, under the name of a setting that is a number. "
                    f"The settings are {list(self.settings)}."
                )


def check_recipes(recipes: Settings) -> None:
    if not isinstance(recipes, Mapping) or {*map(type, recipes.values())} != {GA}:
        raise ValueError("recipes is a dict of one or more gw.GA by label, such as {'mine': my_recipe}.")


# The parts of a recipe that sliders can move.

KNOBS = {
    "population": Slider("Population", 4, 200, 1),
    "mutation_rate": Slider("Mutation rate", 0.0, 1.0, 0.001),
    "crossover_rate": Slider("Crossover rate", 0.0, 1.0, 0.05),
    "tournament_size": Slider("Tournament size", 1, 10, 1),
    "elites": Slider("Elites", 0, 10, 1),
}
_OPERATORS: dict[str, tuple[str, Any, str]] = {
    "tournament_size": ("select", tournament, "size"),
    "elites": ("survive", elitism, "count"),
}


def knobs(recipe: GA) -> dict[str, Any]:
    """The present value of each one that makes a difference to this recipe."""
    values: dict[str, Any] = {"population": recipe.population}
    if _reads_rate(recipe.mutate, 2):
        values["mutation_rate"] = recipe.mutation_rate
    if _reads_rate(recipe.crossover, 3):
        values["crossover_rate"] = recipe.crossover_rate
    for name, (role, make, argument) in _OPERATORS.items():
        part = getattr(recipe, role)
        if getattr(part, "func", None) is make().func:
            values[name] = part.keywords[argument]
    return values


def _reads_rate(operator: Any, place: int) -> bool:
    """Whether an operator's code loads the parameter in that place. Code that cannot be read is taken to."""
    try:
        rate = list(inspect.signature(operator, follow_wrapped=False).parameters)[place]
        return rate in _names_loaded(getattr(operator, "func", operator).__code__)
    except (AttributeError, IndexError, ValueError):
        return True


@lru_cache
def _names_loaded(code: Any) -> list[str]:
    """Since Python 3.13 a step may load two."""
    return ", ".join(step.argrepr for step in dis.get_instructions(code) if "LOAD" in step.opname).split(", ")


def turned(recipe: GA, values: Settings) -> GA:
    """The recipe with those of its knobs moved that `values` names."""
    changes = {name: values[name] for name, value in knobs(recipe).items() if values.get(name, value) != value}
    for name in changes.keys() & _OPERATORS:
        role, make, argument = _OPERATORS[name]
        changes[role] = partial(getattr(recipe, role), **{argument: make(changes.pop(name)).keywords[argument]})
    return recipe.replace(**changes)


# What a worker is told to run.


class PackedOnce:
    """A dataclass that is packed once and unpacked once, so that a worker keeps what it has worked out for it."""

    @cached_property
    def packed(self: Any) -> bytes:
        return pack([getattr(self, each.name) for each in fields(self)])

    def __reduce__(self) -> Any:
        return _unpack, (type(self), self.packed)


@lru_cache(4)
def _unpack(kind: type, packed: bytes) -> Any:
    return kind(*pickle.loads(packed))


@dataclass(eq=False)
class Setup(PackedOnce):
    """A world with its settings: the problem, and how good a solution of it is."""

    world: World
    settings: Settings

    @cached_property
    def problem(self) -> Any:
        return self.world.build(**self.settings)

    @cached_property
    def exact(self) -> Any:
        return self.ask("exact")

    @cached_property
    def optimum(self) -> Any:
        return self.exact if isinstance(self.exact, Real | None) else self.cost(self.exact)

    def ask(self, name: str, *solution: Any, default: Any = None) -> Any:
        """Call one of the world's optional parts on the problem."""
        part = getattr(self.world, name)
        return part(self.problem, *solution) if part else default

    def cost(self, solution: Any) -> float:
        return float(np.ravel(self.ask("cost", solution) if self.world.cost else solution.cost)[0]) + 0  # Never -0.

    def gap(self, cost: float) -> float:
        """The excess over the optimum as a share of it, or as it is if that is 0; without an optimum, the cost."""
        return cost if self.optimum is None else round((cost - self.optimum) / (abs(self.optimum) or 1), 9) + 0

    def changes(self, settings: Settings) -> set[str]:
        """The names of the settings that these would change."""
        return {name for name, value in settings.items() if not _is_same(value, self.settings[name])}


def _is_same(one: Any, other: Any) -> bool:
    try:
        return one is other or np.array_equal(one, other) or bool(one == other)
    except ValueError:  # Arrays that differ.
        return False


@dataclass(eq=False)
class Plan(PackedOnce):
    """All that decides a run."""

    setup: Setup
    label: str
    recipe: GA
    seed: int

    @cached_property
    def values(self) -> dict[str, Any]:
        """Where the sliders stand that make a difference."""
        settings, sliders = self.setup.settings, self.setup.world.sliders
        own = {name: settings[name] for name, each in sliders.items() if not each.matters or each.matters(settings)}
        return knobs(self.recipe) | own

    def slider(self, name: str) -> Slider:
        return self.setup.world.sliders.get(name) or KNOBS[name]

    def moved(self, values: Settings) -> "Plan":
        settings = {name: values.get(name, value) for name, value in self.setup.settings.items()}
        return replace(self, setup=Setup(self.setup.world, settings), recipe=turned(self.recipe, values))

    def words(self) -> list[str]:
        """The recipe, each slider and the seed, such as "population 50"."""
        sliders = (f"{self.slider(name).label.lower()} {value:g}" for name, value in self.values.items())
        return [self.label, *sliders, f"seed {self.seed}"]

    def __str__(self) -> str:
        return f"Lab({', '.join(self.words())})"

    def code(self, lab: str, last: int | None) -> str:
        """Python that repeats the run, up to generation `last` if given. What has no name is taken from the lab."""
        world = self.setup.world
        problem = world.code(self.setup.settings) if world.code else "problem = lab.problem"
        problem = re.sub(r"\blab(?=\.problem|\.settings)", lab, problem)
        original = world.recipes[self.label]
        recipe = world.recipe_code.get(self.label) or name_of(original)
        changes = ", ".join(
            f"{name}={'gw.operators.' * callable(part)}{describe(part).replace('noisy=', 'rescore=')}"
            for name, part in vars(self.recipe).items()
            if part != getattr(original, name)
        )
        recipe = recipe + (changes and f".replace({changes})") if recipe else f"{lab}.recipe"
        result = f"result = gw.evolve(problem, recipe, seed={self.seed})"
        if last is not None:
            recipe += ".replace(max_seconds=1e9)" * bool(self.recipe.max_seconds)
            result = (
                f"steps = gw.generations(problem, recipe, seed={self.seed})\n"
                f"result = next(step for step in steps if step.number == {last})"
            )
        return f"import gaworkbench as gw\n{problem}\nrecipe = {recipe}\n{result}\nprint(result)\n"


def edition(recipe: GA) -> str | None:
    """What changes when an operator is edited: its code and all that it reads, or the function under its name."""
    parts = *vars(recipe).values(), *vars(recipe.encoding).values()
    named = [vars(sys.modules["__main__"]).get(getattr(part, "__name__", "")) for part in parts]
    with suppress(ValueError):
        return fingerprint([recipe, named])
    return None


def name_of(value: object) -> str:
    """The name that the notebook or script has for an object, if it has one. A cell's output has one such as _12."""
    names = vars(sys.modules["__main__"]).copy()
    return max((name for name in names if names[name] is value and not re.match(r"_(\D|$)", name)), default="")


# The file beside a saved map that keeps the lab's sliders. Map formats have no room for them.


@dataclass
class Saved:
    settings: Settings = field(default_factory=dict)
    label: Any = None
    recipes: dict[str, Any] = field(default_factory=dict)  # The knobs that were moved, for each label.
    seed: int = 0


def sliders_file(map_file: Path) -> Path:
    return map_file.with_name(f"{map_file.name}.lab.json")


def read_sliders(file: Path) -> Saved:
    try:
        parts = json.loads(read_text(file))
        recipes = {parts["label"]: parts["knobs"]} if parts["format"] == 1 else parts["recipes"]
        numbers = [parts["seed"], *(value for values in recipes.values() for value in values.values())]
        if parts["format"] <= 2 and {*map(type, numbers)} <= {int, float} and None not in parts["settings"].values():
            return Saved(parts["settings"], parts["label"], recipes, parts["seed"])
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise ValueError(f"{file.name} is damaged, or is from a later gaworkbench. Delete it to open the map alone.")
