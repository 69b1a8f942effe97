"""The lab's widgets, and where they stand."""

import math
from typing import Any

import ipywidgets as widgets

from gaworkbench._engine import GA, NOT_MATHEMATICS
from gaworkbench.labs._canvas import Canvas
from gaworkbench.labs._definition import Settings, Slider, World


class Controls:
    """Widgets without behaviour; the shell wires them up."""

    def __init__(self, world: World, settings: Settings, label: str, recipe: GA, seed: int) -> None:
        self.sliders = {
            "population": _slider(Slider("Population", 4, world.max_population, 2), recipe.population),
            "mutation_rate": _slider(Slider("Mutation rate", 0.0, 1.0, 0.001), recipe.mutation_rate),
        } | {name: _slider(slider, settings[name]) for name, slider in world.sliders.items()}
        self.show_recipe(recipe)
        self.recipe = widgets.ToggleButtons(options=list(world.recipes), value=label, description="Recipe", **_label())
        self.seed = widgets.BoundedIntText(
            seed, max=max(seed, 2**53), description="Seed", layout={"width": "130px"}, **_label("auto")
        )
        self.tool = widgets.ToggleButtons(options=list(world.tools), description="Mouse", **_label())
        self.canvas = Canvas(editable=bool(world.tools))
        # Not widgets.Play, which stops after one step once it has been displayed twice.
        self.play = widgets.ToggleButton(description="Play", icon="play", layout={"width": "90px"})
        self.generation = widgets.IntSlider(
            max=0, description="Generation", layout={"width": "420px"}, **_label("auto")
        )
        self.stop = widgets.Button(description="Stop run", disabled=True)
        self.pin = widgets.ToggleButton(description="Pin this run")
        self.show_code = widgets.ToggleButton(description="Show code")
        self.file_name = widgets.Text(world.file_name, layout={"width": "150px"}, tooltip="The file to save to")
        self.save = widgets.Button(description="Save map")
        self.status, self.message, self.code = _text("gw-status"), _text("gw-message"), _text("gw-code")
        actions = [self.pin, self.show_code, *([self.file_name, self.save] if world.save else [])]
        self.rows = [
            widgets.HBox([self.recipe, self.seed]),
            widgets.HBox(list(self.sliders.values())),
            *([widgets.HBox([self.tool])] if world.tools else []),
            self.canvas,
            self.status,
            self.message,
            widgets.HBox([self.play, self.generation, self.stop]),
            widgets.HBox(actions),
            self.code,
        ]

    def show_recipe(self, recipe: GA) -> None:
        """Set the recipe's two sliders. Useful rates differ a hundredfold between recipes, so the scale follows."""
        population, rate = self.sliders["population"], self.sliders["mutation_rate"]
        population.min, population.max = min(population.min, recipe.population), max(population.max, recipe.population)
        population.value = recipe.population
        usual = max(recipe.mutation_rate or 0.005, 1e-4)
        rate.max, rate.step = min(1.0, 20 * usual), 10 ** math.floor(math.log10(usual / 2))
        rate.value = recipe.mutation_rate

    def close(self) -> None:
        for widget in [*self.sliders.values(), *self.rows, *vars(self).values()]:
            if isinstance(widget, widgets.Widget):
                widget.close()


def _label(width: str = "120px") -> dict[str, Any]:
    return {"style": {"description_width": width}}


def _slider(slider: Slider, value: float) -> Any:
    whole = all(isinstance(number, int) for number in (*slider[1:], value))
    return (widgets.IntSlider if whole else widgets.FloatSlider)(
        value=value,
        min=min(slider.low, value),
        max=max(slider.high, value),
        step=slider.step,
        description=slider.label,
        readout_format="d" if whole else ".4",
        layout={"width": "400px"},
        **_label("120px" if len(slider.label) < 17 else "auto"),
    )


def _text(name: str) -> Any:
    text = widgets.HTML()
    for css_class in (name, *NOT_MATHEMATICS.split()):
        text.add_class(css_class)
    return text
