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
        self._ranges = {
            "population": Slider("Population", 4, world.max_population, 1),
            "mutation_rate": Slider("Mutation rate", 0.0, 1.0, 0.001),
            **world.sliders,
        }
        values = {"population": recipe.population, "mutation_rate": recipe.mutation_rate, **settings}
        self.sliders = {name: _slider(slider, values[name]) for name, slider in self._ranges.items()}
        self.show_recipe(recipe)
        for name in world.sliders:
            self.show_value(name, settings[name])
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
        usual = max(recipe.mutation_rate or 0.005, 1e-4)
        scale = {"high": min(1.0, 20 * usual), "step": 10 ** math.floor(math.log10(usual / 2))}
        self._ranges["mutation_rate"] = self._ranges["mutation_rate"]._replace(**scale)
        self.show_value("population", recipe.population)
        self.show_value("mutation_rate", recipe.mutation_rate)

    def show_value(self, name: str, value: float) -> None:
        """Move a slider. The browser rounds to the nearest step, so the range and the step are fitted to the value."""
        widget, (_, low, high, step) = self.sliders[name], self._ranges[name]
        low, high = min(low, value), max(high, value)
        steps = (value - low) / step
        if not math.isclose(steps, round(steps)):
            step = 1 if isinstance(widget, widgets.IntSlider) else (value - low) / math.ceil(steps)
        _set_quietly(widget, min=low, max=high, step=step, value=value)

    def show_last_generation(self, last: int, is_running: bool) -> None:
        self.stop.disabled, self.play.disabled, self.play.value = not is_running, is_running, False
        _set_quietly(self.generation, max=last, value=last, disabled=is_running)

    def close(self) -> None:
        for widget in [*self.sliders.values(), *self.rows, *vars(self).values()]:
            if isinstance(widget, widgets.Widget):
                widget.close()


def _label(width: str = "120px") -> dict[str, Any]:
    return {"style": {"description_width": width}}


def _slider(slider: Slider, value: float) -> Any:
    whole = all(isinstance(number, int) for number in (*slider[1:], value))
    return (widgets.IntSlider if whole else widgets.FloatSlider)(
        description=slider.label,
        readout_format="d" if whole else ".4",
        layout={"width": "400px"},
        **_label("120px" if len(slider.label) < 17 else "auto"),
    )


def _set_quietly(slider: Any, **traits: Any) -> None:
    """Keep a slider's views from answering: one that still has the old range would send back a value within it."""
    with slider.hold_sync(), slider.hold_trait_notifications():
        for name, value in {"continuous_update": False, **traits}.items():
            setattr(slider, name, value)
    slider.continuous_update = True


def _text(name: str) -> Any:
    text = widgets.HTML()
    for css_class in (name, *NOT_MATHEMATICS.split()):
        text.add_class(css_class)
    return text
