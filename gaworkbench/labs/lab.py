"""The shell that every lab shares: what happens when a control moves."""

import base64
import json
import math
import re
import traceback
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import ipywidgets as widgets
import numpy as np

from gaworkbench._checks import NOT_MATHEMATICS, NoRouteError, check_number, check_seed, describe
from gaworkbench._files import FilePath, read_text, save
from gaworkbench.ga import GA, Result
from gaworkbench.labs.offline import still_bundle
from gaworkbench.labs.picture import View, data_url
from gaworkbench.labs.running import Job, Recording, Session, users_line
from gaworkbench.labs.world import FOLDED, Settings, Slider, World, knobs, mutation_slider, turned, with_recipes
from gaworkbench.plot.charts import breeding
from gaworkbench.plot.style import Stage

# Python that repeats a lab's run.

_UNPACK = "pickle.loads(zlib.decompress(base64.b64decode("


def expression(value: Any) -> str:
    """Python for one of the user's objects: the notebook's name for it, or else the object itself, packed."""
    from IPython.core.getipython import get_ipython

    names = dict(getattr(get_ipython(), "user_ns", {}))
    for name in names:  # The code assigns to these three, so they would not mean the same when it is run again.
        if names[name] is value and not name.startswith("_") and name not in ("problem", "recipe", "result"):
            return str(name)
    try:
        return f'{_UNPACK}"{base64.b64encode(zlib.compress(cloudpickle.dumps(value), 1)).decode()}")))'
    except Exception:
        return f"YOUR_{type(value).__name__.upper()}"  # It holds a file or a lock, so only the reader can name it.


def run_code(run: Recording) -> str:
    world, recipe, original = run.world, run.recipe, run.world.recipes[run.label]
    problem = world.code(run.settings).strip() if world.code else f"problem = {expression(world.build(**run.settings))}"
    source = world.recipe_code.get(run.label) or expression(original)
    lines = [problem, f"recipe = {source}.replace({', '.join(_changes(recipe, original))})"]
    last = run.frames[-1] if run.frames else None
    if last and last.stop_reason in (None, "max_seconds"):  # A limit of generations would end it otherwise.
        unhurried = ".replace(max_seconds=1e9)" * bool(recipe.max_seconds)
        lines.append(f"steps = gw.generations(problem, recipe{unhurried}, seed={run.seed})")
        lines.append(f"result = next(step for step in steps if step.number == {last.number}).result()")
    else:
        lines.append(f"result = gw.evolve(problem, recipe, seed={run.seed})")
    imports = ["import base64, pickle, zlib"] * any(_UNPACK in line for line in lines)
    return "\n".join([*imports, "import gaworkbench as gw", *lines, ""])


def _changes(recipe: GA, original: GA) -> list[str]:
    changes = [f"population={recipe.population}", f"mutation_rate={recipe.mutation_rate!r}"]
    for name in ("crossover_rate", "select", "survive"):
        if (part := getattr(recipe, name)) != getattr(original, name):
            changes.append(f"{name}={'gw.operators.' * isinstance(part, partial)}{describe(part)}")
    return changes


# The lab's widgets, and where they stand.


class Controls:
    """Widgets without behaviour; the shell wires them up."""

    def __init__(self, world: World, settings: Settings, label: str, recipe: GA, seed: int) -> None:
        ranges = {
            "population": Slider("Population", 4, world.max_population, 1),
            "mutation_rate": mutation_slider(recipe),
        }
        self._ranges = FOLDED | ranges | dict(world.sliders)
        self.sliders = {name: _slider(self._ranges[name], settings.get(name, 0)) for name in [*ranges, *world.sliders]}
        self.folded = {name: _slider(slider, 0) for name, slider in FOLDED.items() if name not in self.sliders}
        self.show_recipe(recipe)
        for name in world.sliders:
            self.show_value(name, settings[name])
        self.recipe = widgets.ToggleButtons(options=list(world.recipes), value=label, description="Recipe", **_label())
        self.seed = widgets.BoundedIntText(
            seed, max=max(seed, 2**53), description="Seed", layout={"width": "130px"}, **_label("auto")
        )
        self.tool = widgets.ToggleButtons(options=list(world.tools), description="Mouse", **_label())
        self.view = View()
        self.undo = widgets.Button(description="Undo", disabled=True)
        self.pin = widgets.ToggleButton(description="Pin this run")
        self.show_code = widgets.ToggleButton(description="Show code")
        self.file_name = widgets.Text(world.file_name, layout={"width": "150px"}, tooltip="The file to save to")
        self.save = widgets.Button(description="Save map")
        self.replace = widgets.Button(description="Replace it", button_style="warning", layout={"display": "none"})
        self.message, self.code, self.breeding = _text("gw-message"), _text("gw-code"), _text("gw-breeding")
        self.bred = widgets.BoundedIntText(1, min=1, max=10**9, description="Generation", layout={"width": "170px"})
        self.next = widgets.Button(description="Next generation")
        step = widgets.VBox([widgets.HBox([self.bred, self.next]), self.breeding])
        self.step = widgets.Accordion([step], titles=["Step: how one generation is bred"])
        actions = [self.pin, self.show_code, *([self.file_name, self.save, self.replace] if world.save else [])]
        self.rows = [
            widgets.HBox([self.recipe, self.seed]),
            widgets.HBox(list(self.sliders.values())),
            widgets.Accordion([widgets.HBox(list(self.folded.values()))], titles=["More of the recipe"]),
            *([widgets.HBox([self.tool, self.undo])] if world.tools else []),
            self.view,
            self.message,
            widgets.HBox(actions),
            self.code,
            self.step,
        ]

    def show_recipe(self, recipe: GA) -> None:
        """Set the recipe's sliders, and hide those of parts that it lacks."""
        self._ranges["mutation_rate"], values = mutation_slider(recipe), knobs(recipe)
        for name in values.keys() & {"population", "mutation_rate", *self.folded}:
            self.show_value(name, values[name])
        for name, slider in self.folded.items():
            slider.layout.display = None if name in values else "none"

    def show_value(self, name: str, value: float) -> None:
        """Move a slider. The browser rounds to the nearest step, so the range and the step are fitted to the value."""
        widget, (_, low, high, step) = (self.folded | self.sliders)[name], self._ranges[name]
        low, high = min(low, value), max(high, value)
        steps = (value - low) / step
        if not math.isclose(steps, round(steps)):
            step = 1 if isinstance(widget, widgets.IntSlider) else (value - low) / math.ceil(steps)
        _set_quietly(widget, min=low, max=high, step=step, value=value)

    def close(self) -> None:
        for widget in [*self.sliders.values(), *self.folded.values(), *self.rows, *vars(self).values()]:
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


# The file beside a saved map that keeps the lab's sliders. Map formats have no room for them.


class Sliders(NamedTuple):
    settings: dict[str, Any]
    label: str | None
    knobs: dict[str, float]
    seed: int


def saved_path(argument: object) -> Path | None:
    """The file that a lab's first argument names, if it names one."""
    return Path(argument).expanduser() if isinstance(argument, str | PathLike) else None


def sliders_file(map_file: Path) -> Path:
    return map_file.with_name(f"{map_file.name}.lab.json")


def write_sliders(sliders: Sliders, map_file: Path) -> None:
    plain = {name: value for name, value in sliders.settings.items() if isinstance(value, int | float | str)}
    save(sliders_file(map_file), json.dumps({"format": 1} | sliders._asdict() | {"settings": plain}, indent=1))


def read_sliders(map_file: Path | None) -> Sliders:
    if map_file is None or not (file := sliders_file(map_file)).exists():
        return Sliders({}, None, {}, 0)
    try:
        parts = json.loads(read_text(file, None))
        if parts.pop("format") == 1:
            return Sliders(**parts)
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise ValueError(f"{file.name} is damaged, or is from a later gaworkbench. Delete it to open the map alone.")


class Lab(widgets.VBox):  # type: ignore[misc]
    """Sliders over a live map and convergence plot. Outside JupyterLab it shows as a picture.

    Parameters
    ----------
    world : World
    recipe : str, optional
        The label of the recipe to start on; the first by default.
    population, mutation_rate, delay_weight : optional
        The sliders' first values.
    recipes : dict of GA, optional
        More recipes for the switch. The lab starts on the first of them.
    saved : path, optional
        A map that this lab saved, to open as it was, but for the other arguments.

    Attributes
    ----------
    sliders : dict
        The slider widgets by name, such as "population". Setting one's `value` runs the lab again.
    settings : dict
        The map as edited, and the values of the world's own sliders.
    """

    def __init__(
        self,
        world: World,
        *,
        recipe: str | None = None,
        population: int | None = None,
        mutation_rate: float | None = None,
        seed: int = 0,
        delay_weight: float | None = None,
        recipes: Mapping[str, GA] | None = None,
        saved: FilePath | None = None,
    ) -> None:
        world, file = with_recipes(world, recipes or {}), saved_path(saved)
        if recipe is not None and recipe not in world.recipes:
            raise ValueError(f"recipe is one of {list(world.recipes)}, but got {recipe!r}.")
        if file and not world.read:
            raise ValueError("This world has no read=, so its lab cannot open a saved map.")
        kept = read_sliders(file)
        self._world, self._recipes, self._saved = world, dict(world.recipes), {file.resolve()} if file else set()
        self.settings = {**world.settings, **kept.settings, **(world.read(file) if file and world.read else {})}
        if delay_weight is not None:
            self.settings["delay_weight"] = check_number("delay_weight", delay_weight)
        wishes = *(recipes or ()), kept.label, recipe, *world.recipes
        label = next(each for each in wishes if each is not None and each in world.recipes)
        first = turned(world.recipes[label], **kept.knobs) if label == kept.label else world.recipes[label]
        self._recipes[label] = turned(first, population=population, mutation_rate=mutation_rate)
        self._controls = Controls(world, self.settings, label, self._recipes[label], check_seed(seed) or kept.seed)
        self._controls.file_name.value = str(file or world.file_name)
        self.sliders = self._controls.sliders
        self._session = Session(world, self._controls.view, self._on_answer)
        self._history: list[Settings] = []  # For each edit, the values that it replaced.
        self._stepping: Job | None = None
        self._stills: list[Any] = []  # The displays that wait for a picture of the first run.
        self._stroke = ""
        try:
            self._session.problem(self.settings)  # Bad input fails here, in the reader's cell.
        except NoRouteError:
            if not world.tools:  # The mouse can mend a map that is walled off.
                raise
        super().__init__(self._controls.rows)
        self.add_class("gw-lab")
        self._connect()

    @property
    def problem(self) -> Any:
        """The problem as it stands, edits included."""
        return self._session.problem(self.settings)

    @property
    def recipe(self) -> GA:
        """The recipe as the sliders have it."""
        return self._recipes[self._controls.recipe.value]

    @property
    def result(self) -> Result | None:
        """The present run, once it has ended; None if it failed, and then `error` says why."""
        run = None if self.error else self._session.run
        return run.frames[-1].result() if run and run.frames else None

    @property
    def error(self) -> BaseException | None:
        """What ended the present run, if it failed."""
        if not self._session.run:
            self._restart()
        self._session.wait()
        return self._session.error

    @property
    def code(self) -> str:
        """Python that repeats the present run, edits included."""
        return run_code(self._session.finished() or self._new_run())

    def edit(self, **changes: Any) -> None:
        """Change settings, as the mouse does, and run again."""
        if unknown := changes.keys() - self.settings.keys():
            raise ValueError(f"This lab has no setting {min(unknown)!r}. Its settings are {list(self.settings)}.")
        for name in changes.keys() & self.sliders.keys():
            check_number(name, changes[name])
        if changes:
            self._history = [*self._history[-99:], {name: self.settings[name] for name in changes}]
        self._apply(changes)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the edited map. Unless told to, it overwrites no file but those that it wrote or was opened on."""
        if self._world.save is None:
            raise ValueError("This lab has no map to save.")
        file = Path(path).expanduser().resolve()
        if file.is_dir() or not str(path).strip():
            raise ValueError(f"Give the file a name, such as {self._world.file_name}.")
        if file.exists() and not overwrite and file not in self._saved:
            raise ValueError(f"{file.name} exists already. Choose another name, or pass overwrite=True.")
        self._world.save(self.settings, file)
        if self._world.read:
            controls = self._controls
            write_sliders(Sliders(self.settings, controls.recipe.value, knobs(self.recipe), controls.seed.value), file)
        self._saved.add(file)

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()
            self._controls.close()
        super().close()

    # What the controls do, on the notebook's thread.

    def _connect(self) -> None:
        controls = self._controls
        for name, slider in (controls.folded | controls.sliders).items():
            slider.observe(partial(self._on_slider, name), "value")
        controls.recipe.observe(self._on_switch, "value")
        controls.seed.observe(lambda _: self._restart(), "value")
        controls.tool.observe(lambda _: self._show_tool(), "value")
        controls.undo.on_click(lambda _: self._apply(self._history.pop() if self._history else {}))
        controls.pin.observe(self._on_pin, "value")
        controls.show_code.observe(lambda _: self._show_code(), "value")
        controls.save.on_click(lambda _: self._attempt(partial(self._on_save, overwrite=False)))
        controls.replace.on_click(lambda _: self._attempt(partial(self._on_save, overwrite=True)))
        controls.file_name.observe(lambda _: setattr(controls.replace.layout, "display", "none"), "value")
        controls.step.observe(lambda _: self._step(), "selected_index")
        controls.bred.observe(lambda _: self._step(), "value")
        controls.next.on_click(lambda _: setattr(controls.bred, "value", controls.bred.value + 1))
        controls.view.on_msg(lambda _, message, buffers: self._on_message(message))
        self._show_tool()

    def _on_slider(self, name: str, change: Any) -> None:
        present = self.settings[name] if name in self._world.sliders else knobs(self.recipe).get(name, change.new)
        if math.isclose(change.new, present):  # Our own doing, or the browser's echo of it with a rounding error.
            return
        value = change.new if isinstance(change.new, int) else float(f"{change.new:.12g}")  # Not 0.30000000000000004.
        if name in self._world.sliders:
            self.settings = self.settings | {name: value}
        else:
            self._recipes[self._controls.recipe.value] = turned(self.recipe, **{name: value})
        self._restart()

    def _on_switch(self, change: Any) -> None:
        self._controls.show_recipe(self.recipe)
        self._restart()

    def _on_message(self, message: dict[str, Any]) -> None:
        if "stop" in message:
            self._session.stop()
        elif self._session.drawn:
            self._stroke, stroke = message["id"], self._session.drawn.unscale.transform(np.array(message["stroke"]))
            try:
                self.edit(**self._world.tools[self._controls.tool.value](self.settings, stroke))
            except Exception as error:
                self._restart()  # Which takes the stroke off the picture.
                self._controls.message.value = _error_html(error)

    def _on_pin(self, change: Any) -> None:
        self._session.pin(change.new)
        change.owner.value = bool(self._session.pinned)
        change.owner.description = "Unpin" if self._session.pinned else "Pin this run"

    def _on_save(self, overwrite: bool) -> None:
        controls, name = self._controls, self._controls.file_name.value.strip()
        asks = Path(name).expanduser().is_file() and not overwrite
        controls.replace.layout.display = None if asks else "none"
        if not asks:
            self.save(name, overwrite=overwrite)
        words = f"{name} exists already. Replace it, or choose another name." if asks else f"Saved {name}."
        controls.message.value = f'<span style="color:var(--jp-ui-font-color1)">{escape(words)}</span>'

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._controls.message.value = _error_html(error)

    def _apply(self, changes: Settings) -> None:
        self.settings = {**self.settings, **changes}
        for name in changes.keys() & self.sliders.keys():
            self._controls.show_value(name, changes[name])
        self._controls.undo.disabled = not self._history
        self._restart()

    def _new_run(self) -> Recording:
        return Recording(
            self._world, self.settings, self._controls.recipe.value, self.recipe, self._controls.seed.value
        )

    def _restart(self) -> None:
        self._controls.message.value = self._controls.breeding.value = ""
        self._session.start(self._new_run(), self._stroke)
        self._show_code()

    def _show_tool(self) -> None:
        if self._world.tools:
            self._controls.view.show("tool", {"paint": self._world.paints.get(self._controls.tool.value)})

    def _show_code(self) -> None:
        try:
            self._controls.code.value = f"<pre>{escape(self.code)}</pre>" if self._controls.show_code.value else ""
        except Exception:
            self._controls.code.value = "<pre># These settings make no problem.</pre>"

    def _step(self) -> None:
        if self._controls.step.selected_index is not None and (run := self._session.finished()):
            self._controls.breeding.layout.visibility = "hidden"
            self._stepping = Job(partial(self._show_breeding, run, self._controls.bred.value), after=self._stepping)

    # On other threads.

    def _on_answer(self) -> None:
        if error := self._session.error:
            self._controls.message.value = _error_html(error)
        self._show_code()
        self._step()
        while self._stills:
            self._stills.pop().update(still_bundle(self._session) | {"text/plain": repr(self)}, raw=True)

    def _show_breeding(self, run: Recording, number: int, job: Job) -> None:
        stage = Stage((1, 1), dpi=100)

        def draw() -> None:
            stage.figure.clear()
            breeding(run.problem, run.recipe, seed=run.seed, generation=number, figure=stage.figure)
            stage.canvas.draw()

        error = None if job.cancelled.is_set() else job.attempt(draw)
        if not job.cancelled.is_set() and run is self._session.run:
            image = f'<img alt="How generation {number} was bred" src="{"" if error else data_url(stage.picture())}">'
            self._controls.breeding.value = _error_html(error) if error else image
            self._controls.breeding.layout.visibility = None

    # Display

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        failure = {"text/html": _error_html(error)} if (error := self.error) else {}
        return self._widget_bundle() | still_bundle(self._session) | failure

    def _widget_bundle(self) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        """Show the controls, and a picture of the first run for wherever they cannot be live."""
        from IPython.core.getipython import get_ipython
        from IPython.display import display

        shell: Any = get_ipython()
        # Only a reader's front end can be asked for input. Without one, wait for the run, and fail if it does.
        if not getattr(shell, "parent_header", {}).get("content", {}).get("allow_stdin"):
            if error := self.error:
                shell.showtraceback((type(error), error, error.__traceback__))
            display(still_bundle(self._session) | {"text/plain": repr(self)}, raw=True)
            return
        display(self._widget_bundle(), raw=True)
        self._stills.append(display(still_bundle(self._session), raw=True, display_id=True))
        if not self._session.run:
            self._restart()
        self._session.wait(seconds=1)  # A short run ends before the next cell begins; a long one frees the kernel.

    def __repr__(self) -> str:
        return f"Lab({', '.join(f'{name}={slider.value:g}' for name, slider in self.sliders.items())})"


def _error_html(error: BaseException) -> str:
    if place := users_line(traceback.extract_tb(error.__traceback__)):
        return f"<b>{type(error).__name__}: {escape(str(error))}</b><br>In {escape(place)}"
    if isinstance(error, ValueError | OSError):
        words = re.sub(r"A cell is \(x, y\).*", "", str(error))  # No mouse swaps x and y.
        return f"<b>{escape(words)}</b>"
    return f"<pre>{escape(''.join(traceback.format_exception(error, limit=-3)))}</pre>"
