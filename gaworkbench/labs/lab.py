"""The shell that every lab shares: its controls, and what happens when one moves."""

import json
import math
import os
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from html import escape
from numbers import Real
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import display

from gaworkbench._checks import NOT_MATHEMATICS, NoRouteError, check_count, check_number, check_seed
from gaworkbench._files import FilePath, save
from gaworkbench._result import Result
from gaworkbench.ga import GA
from gaworkbench.labs.picture import RECORD_VARIABLE, RECORDED_TYPE, View, error_html
from gaworkbench.labs.running import DROP, PATIENCE, STOP, Run, in_worker, record, warm_up
from gaworkbench.labs.world import (
    KNOBS,
    Plan,
    Saved,
    Settings,
    Setup,
    World,
    check_recipes,
    edition,
    knobs,
    name_of,
    read_sliders,
    sliders_file,
    turned,
)
from gaworkbench.study.sweeps import Job, seeds, table

_shell: Any = get_ipython


def _request(part: str) -> Any:
    """A part of the message that asked the kernel for the present cell."""
    return getattr(_shell(), "parent_header", {}).get(part, {})


def has_reader() -> bool:
    """Whether someone is at the notebook. Only a reader's front end can be asked for input."""
    return bool(_request("content").get("allow_stdin"))


if has_reader():
    warm_up()  # So that the worker is ready when the first lab is.


class Widening(traitlets.HasTraits):
    """A slider whose range grows to take a value that is set from Python. ipywidgets would clip it without a word."""

    @traitlets.validate("value")
    def _validate_value(self: Any, proposal: Any) -> Any:
        self.min, self.max = min(self.min, proposal.value), max(self.max, proposal.value)
        return proposal.value


class WholeSlider(Widening, widgets.IntSlider): ...  # type: ignore[misc]


class RealSlider(Widening, widgets.FloatSlider): ...  # type: ignore[misc]


class Lab(widgets.VBox):  # type: ignore[misc]
    """Sliders over a live map, a convergence chart, and the figures of many seeds.

    What the caller passes wins over what was saved, and that over the default; None passes nothing. Without a reader,
    as in a script, nothing runs until it is asked for, and the lab shows as a picture.

    Parameters
    ----------
    recipe : str, optional
        The label of the recipe to start on.
    recipes : dict of GA, optional
        More recipes for the switch. The lab starts on the first of them.
    repeats : int
        How many more seeds to run at the same settings.
    saved : path, optional
        A map that this lab saved.
    paper : dict, optional
        The paper's settings, for a button that goes back to them: its "recipe", and any slider that differs from it.
    reported : str, optional
        What the source reports, in a sentence to stand beside our figure.
    **values
        The first value of any slider or setting, such as population, mutation_rate or delay_weight.

    Attributes
    ----------
    sliders : dict
        The slider widgets by name, such as "population". Setting one's `value` runs the lab again.
    """

    def __init__(
        self,
        world: World,
        *,
        recipe: str | None = None,
        recipes: dict[str, GA] | None = None,
        seed: int | None = None,
        repeats: int = 100,
        saved: FilePath | None = None,
        paper: Settings | None = None,
        reported: str = "",
        **values: Any,
    ) -> None:
        self._own = recipes = recipes or {}
        if recipes:
            check_recipes(recipes)
            code = {**world.recipe_code, **dict.fromkeys(recipes)}
            world = replace(world, recipes={**world.recipes, **recipes}, recipe_code=code)
        self._world, self._paper, self._reported = world, paper or {}, reported
        self._repeats = check_count("repeats", repeats, least=0)
        for name in {*values, *self._paper} - {"recipe", *KNOBS, *world.settings}:
            raise ValueError(f"This lab has no slider {name!r}. It has {[*KNOBS, *world.sliders]}.")
        for label in {recipe, self._paper.get("recipe")} - {None, *world.recipes}:
            raise ValueError(f"recipe is one of {list(world.recipes)}, but got {label!r}.")

        kept, settings, self._files = Saved(), dict(world.settings), set[Path]()
        if saved:
            if not world.read:
                raise ValueError("This world has no read=, so its lab cannot open a saved map.")
            file = Path(saved).expanduser().resolve()
            if sliders_file(file).exists():
                kept, self._files = read_sliders(sliders_file(file)), {file}
            settings |= {name: kept.settings[name] for name in kept.settings.keys() & settings} | world.read(file)
        if lost := {kept.label, *kept.recipes} - {None, *world.recipes}:
            warnings.warn(
                f"{saved} was saved with the recipes {sorted(lost)}. Pass recipes= to have them.", stacklevel=2
            )
        # Recipes that the saved lab did not have are what the caller has come for.
        offered = recipes if recipes.keys() - kept.recipes.keys() else world.recipes
        self._label = recipe or (kept.label if kept.label in offered else next(iter(recipes or offered)))
        self._setup = Setup(world, settings)
        self._moved: dict[str, Any] = {label: {} for label in world.recipes} | kept.recipes
        population = kept.recipes.get(kept.label, {}).get("population")
        if population in (None, world.recipes.get(kept.label, self.recipe).population):  # Nobody moved it.
            population = self.recipe.population
        values = {name: value for name, value in values.items() if value is not None}
        for name in values.keys() & {"tournament_size", "elites"} - knobs(self.recipe).keys():
            raise ValueError(f"The recipe {self._label!r} has no {name}. Its sliders are {list(knobs(self.recipe))}.")
        self._set({"population": population} | values)
        with suppress(*[NoRouteError] * bool(world.tools)):  # The mouse can mend a map that is walled off.
            _ = self.problem  # Other bad input fails here, in the reader's cell.

        self._history: list[Settings] = []  # For each edit, the values that it replaced.
        self._stills: list[Any] = []  # The displays that wait for a picture.
        self._run: Any = None
        self._pinned: Any = None
        self._stroke, self._ticket, self._pump = "", 0, threading.Thread()
        self._showing, self._turn = threading.RLock(), threading.Lock()
        self._is_live, self._cell = has_reader(), _request("metadata").get("cellId")
        file_name = str(saved if self._files else world.file_name)
        super().__init__(self._lay_out(check_seed(kept.seed if seed is None else seed), file_name))
        self.add_class("gw-lab")
        if self._cell:
            _shell().events.register("pre_run_cell", self._on_cell)
        self._restart()

    @property
    def settings(self) -> Settings:
        """The map as edited, and the values of the world's own sliders."""
        return self._setup.settings

    @property
    def problem(self) -> Any:
        """The problem as it stands, edits included."""
        return self._setup.problem

    @property
    def recipe(self) -> GA:
        """The recipe as the sliders have it."""
        return turned(self._world.recipes[self._label], self._moved[self._label])

    @property
    def error(self) -> Any:
        """What ended the present run, if it failed. It waits for the run."""
        self._wait(lambda: self._run.is_done)
        return self._run.error

    @property
    def result(self) -> Result | None:
        """The present run, once it has ended or been stopped; None if it failed, and then `error` says why."""
        return None if self.error else self._run.result()

    @property
    def runs(self) -> Any:
        """The table of `gw.sweep({"lab": lab.problem}, {label: lab.recipe}, repeats, seed)`.

        It waits for all the seeds, or until Stop.
        """
        run = self._run
        while len(run.trials) < self._repeats and not run.failure:
            self._resume(patience=math.inf)
            self._wait(lambda: len(run.trials) == self._repeats)
            if run.line.order:
                break
        if run.failure:
            raise run.failure
        return table({Job("lab", run.plan.label, n, trial.seed): trial.row for n, trial in enumerate(run.trials)})

    @property
    def code(self) -> str:
        """Python that repeats the present run, edits included."""
        run = self._run
        is_cut_short = run.is_done and run.last and run.last.stop_reason in (None, "max_seconds")
        code: str = run.plan.code(name_of(self) or "lab", run.last.number if is_cut_short else None)
        if edition(run.plan.recipe) != self._edition:
            return f"# An operator has been edited since this run. Run the lab's cell again to use it.\n{code}"
        return code

    def edit(self, **changes: Any) -> None:
        """Change settings, as the mouse does, and run again."""
        for name in changes.keys() - self.settings:
            raise ValueError(f"This lab has no setting {name!r}. Its settings are {list(self.settings)}.")
        if before := {name: self.settings[name] for name in self._setup.changes(changes)}:
            self._set(changes)
            self._history = [*self._history[-99:], before]
            self._restart()

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the edited map. Unless told to, it overwrites no file but those that this lab has saved."""
        file = Path(path).expanduser().resolve()
        if not self._world.save or file.is_dir():
            raise ValueError(f"Saving needs a world with save=, and a file name such as {self._world.file_name}.")
        if file.exists() and not overwrite and file not in self._files:
            raise ValueError(f"{file.name} exists already. Choose another name, or pass overwrite=True.")
        self._world.save(self.settings, file)
        self._files.add(file)
        if self._world.read:
            plain = {name: value for name, value in self.settings.items() if isinstance(value, Real | str)}
            parts = vars(Saved(plain, self._label, self._moved, self._seed.value))
            save(sliders_file(file), json.dumps({"format": 2} | parts, indent=1, default=np.generic.item))

    def close(self) -> None:
        """End the lab's work, and take it off the page. A lab is closed when the cell that made it runs again."""
        if getattr(self, "_run", None):
            if self._cell:
                _shell().events.unregister("pre_run_cell", self._on_cell)
            self._run.line.order, self._cell = DROP, None
            _close_children(self)
        super().close()

    def __repr__(self) -> str:
        return str(self._run.plan)

    # Settings, and the run that follows from them.

    def _set(self, values: Settings) -> None:
        """Take new values of settings and knobs.

        A knob moves in every recipe that started it at the same value, and the population in all, so that the switch
        changes only what the recipes differ in.
        """
        recipes = self._world.recipes
        for name in values.keys() & self._world.sliders:
            check_number(name, values[name])
        turned(self.recipe, values)  # A value that is refused changes nothing.
        if own := {name: values[name] for name in values.keys() & self.settings}:
            self._setup = Setup(self._world, {**self.settings, **own})
        for name in values.keys() - own:
            for label, recipe in recipes.items():
                if name == "population" or knobs(recipe).get(name) == knobs(recipes[self._label]).get(name):
                    self._moved[label][name] = values[name]

    def _restart(self, seed: int | None = None) -> None:
        """Replace the run; with `seed`, by one of the seeds in its tally, which stays."""
        old, first = self._run, self._seed.value
        plan = Plan(self._setup, self._label, self.recipe, first if seed is None else seed)
        pinned, listener = self._pinned.trials if self._pinned else [], self._show if self._is_live else None
        run = Run(plan, seeds(first, "lab", self._repeats), pinned, old and old.map_for(self._setup), listener)
        if seed is not None:
            run.trials, run.tally, run.patience, run.pinned = old.trials, old.tally, old.patience, old.pinned
        if old:
            old.line.order = DROP
        with self._showing:
            self._run, self._ticket, self._edition = run, self._ticket + 1, edition(plan.recipe)
        self._show_sliders()
        self._show_pinned()
        self._on_step()

    def _resume(self, **wishes: Any) -> None:
        run = self._run
        if run.line.order != DROP:
            run.line.order = self._message.value = ""
            run.hear(failure=run.error, is_busy=True, wants_still=bool(self._stills), **wishes)
            if self._is_live:
                self._pump = threading.Thread(target=self._work, args=[run], daemon=True)
                self._pump.start()

    def _work(self, run: Run) -> None:
        with self._turn:
            while run.advance(in_worker):
                pass
            run.hear(is_busy=False, is_done=True, doing=run.line.order and "Stopped" + (run.place() or "."))

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        """A live lab's work goes on in the background; any other's is done here."""
        try:
            while not is_ready() and (self._pump.is_alive() if self._is_live else self._run.advance()):
                if self._is_live:
                    self._pump.join(0.01)
        except KeyboardInterrupt:
            if self._is_live:
                self._on_message({"stop": True})
            raise

    # The controls.

    def _lay_out(self, seed: int, file_name: str) -> list[Any]:
        world, wired = self._world, self._wired
        self.sliders = {}
        for name, slider in {**KNOBS, **world.sliders}.items():
            is_whole = all(isinstance(number, int) for number in (*slider[1:4], self.settings.get(name, 0)))
            make = WholeSlider if is_whole else partial(RealSlider, readout_format=".4")
            self.sliders[name] = wired(make(description=slider.label), partial(self._on_slider, name))
        self._switch = wired(widgets.ToggleButtons(options=[*world.recipes], value=self._label), self._on_switch)
        self._seed = widgets.BoundedIntText(seed, max=max(seed, 2**53), description="Seed")
        top = [self._switch, wired(self._seed, lambda _: self._restart())]
        if self._paper:
            top.append(wired(widgets.Button(description="The paper's settings"), self._on_paper))
        self._view = View()
        self._view.on_msg(lambda _, message, buffers: self._attempt(self._on_message, message))
        self._message, self._code, self._breeding = (
            widgets.HTML(_dom_classes=[f"gw-{name}", *NOT_MATHEMATICS.split()]) for name in ("message", "code", "bred")
        )
        self._pin = wired(widgets.ToggleButton(description="Pin this run"), self._on_pin)
        self._shows_code = wired(widgets.ToggleButton(description="Show code"), lambda _: self._show(self._run))
        self._saver = wired(widgets.Button(description="Save map"), self._on_save)
        self._file = wired(widgets.Text(file_name), lambda _: setattr(self._saver, "description", "Save map"))
        self._number = wired(widgets.BoundedIntText(1, min=1, max=10**9, description="Generation"), self._on_step)
        inside = widgets.VBox([self._number, self._breeding])
        self._step = widgets.Accordion([inside], titles=["Step: how one generation is bred"])
        self._step.observe(self._on_step, "selected_index")
        below = [self._pin, self._shows_code, *[self._file, self._saver] * bool(world.save)]
        top, sliders, below = map(widgets.HBox, (top, [*self.sliders.values()], below))
        return [top, sliders, self._view, self._message, below, self._code, self._step]

    def _wired(self, widget: Any, action: Callable[[Any], None]) -> Any:
        """Call `action` with the widget's new value, or with the button that was clicked."""
        if isinstance(widget, widgets.Button):
            widget.on_click(partial(self._attempt, action))
        else:
            widget.observe(lambda change: self._attempt(action, change.new), "value")
        return widget

    def _attempt(self, action: Callable[[Any], None], argument: Any) -> None:
        try:
            action(argument)
        except Exception as error:  # Jupyter would show nothing of it.
            self._show_sliders()
            self._message.value = error_html(error, "")

    def _on_slider(self, name: str, value: float) -> None:
        if not math.isclose(value, self._run.plan.values.get(name, self.settings.get(name, value))):
            self._set({name: round(value, 12)})  # Not 0.30000000000000004.
            self._restart()

    def _on_switch(self, label: str) -> None:
        if label != self._label:
            self._label = label
            self._restart()

    def _papers_values(self) -> Settings:
        values = dict(self._paper)
        return values and knobs(self._world.recipes[values.pop("recipe", self._label)]) | values

    def _on_paper(self, _: object) -> None:
        self._label = self._paper.get("recipe", self._label)
        self._set(self._papers_values())
        self._restart()

    def _on_message(self, message: Settings) -> None:
        """What view.js asks for. A stroke comes with its tool, and in pixels."""
        run = self._run
        match message:
            case {"stop": _}:
                run.line.order, run.patience = STOP, 0
            case {"more": _}:
                self._resume(patience=PATIENCE + 2 * run.last.seconds)
            case {"seed": seed}:
                self._restart(seed)
            case {"undo": _} if self._history:
                self._set(self._history.pop())
                self._restart()
            case {"stroke": pixels, "tool": tool, "id": stroke}:
                try:
                    changes = self._world.tools[tool](self.settings, self._to_pixels.inverted().transform(pixels))
                    with suppress(NoRouteError):
                        self._world.build(**{**self.settings, **changes})
                    self._message.value = ""
                    self.edit(**changes)
                finally:
                    self._stroke = stroke
                    self._show(self._run)

    def _on_pin(self, is_pinned: bool) -> None:
        self._pinned = self._run if is_pinned and self._run.picture else None
        self._pin.value, self._pin.description = bool(self._pinned), "Unpin" if self._pinned else "Pin this run"
        self._show_pinned()

    def _on_save(self, button: Any) -> None:
        name = self._file.value.strip()
        if Path(name).expanduser().is_file() and button.description == "Save map":
            button.description, words = "Replace it", f"{name} exists already. Replace it, or choose another name."
        else:
            button.description = "Save map"
            self.save(name, overwrite=True)
            own = ", ".join(f"{label!r}: {name_of(recipe) or '...'}" for label, recipe in self._own.items())
            options = own and f", recipes={{{own}}}, recipe={self._label!r}"
            words = f"Saved. To reopen it: {self._world.opener}{name!r}{options})" if self._world.read else "Saved."
        self._message.value = escape(words)

    def _on_step(self, _: object = None) -> None:
        self._resume(step=None if self._step.selected_index is None else self._number.value, bred="")

    def _on_cell(self, info: Any) -> None:
        if self._cell in (info.cell_id, *_request("metadata").get("deletedCells", ())):
            self.close()

    # Keeping the page true to the run.

    def _show_sliders(self) -> None:
        """The browser rounds to the nearest step, so a slider's range and step are fitted to its value."""
        plan, rate = self._run.plan, self._world.recipes[self._label].mutation_rate
        # Useful rates differ a hundredfold between recipes.
        highs = {"population": self._world.max_population, "mutation_rate": min(1, max(0.1, 20 * rate))}
        self._switch.value = self._label
        for name, widget in self.sliders.items():
            widget.layout.display = None if name in plan.values else "none"
            _, low, high, step, _ = plan.slider(name)
            value, high = plan.values.get(name, self.settings.get(name, low)), highs.get(name, high)
            if widget.value != value or widget.max < high or self._ticket == 1:
                low, high = min(low, value), max(high, value)
                steps = math.ceil(round((value - low) / step, 6))
                step = (value - low) / steps if steps else step
                with widget.hold_sync(), widget.hold_trait_notifications():
                    widget.min, widget.max, widget.value = low, high, value
                    widget.step = int(step) if isinstance(widget, widgets.IntSlider) else round(step, 12)

    def _show_pinned(self) -> None:
        pinned, plan, shown = self._pinned, self._run.plan, None
        if pinned:
            then, now = pinned.plan.words(), plan.words()
            if plan.setup.changes(pinned.plan.setup.settings) - {*self.sliders}:
                then.append("another map")
            differs = ", ".join(each for each in then if each not in now) or "the same settings"
            frame, figures = pinned.picture["frames"][-1], pinned.tally["words"] if pinned.tally else ""
            words = f"Pinned, with {differs}. {frame['words'][0]} {figures}"
            shown = pinned.picture | {"frames": [frame], "words": words}
        self._view.pinned = shown

    def _show(self, run: Run) -> None:
        """Bring the page up to date, if this is still the present run. The worker's news come on a thread."""
        with self._showing, self._view.hold_sync():
            if run is not self._run or run.line.order == DROP:
                return
            view = self._view
            if run.map:
                view.map, self._to_pixels = run.map.shown, run.map.to_pixels
            if run.picture or run.is_done:
                view.picture = run.picture
            if run.failure:
                self._message.value = error_html(run.failure, run.place())
            view.tally = run.tally
            view.state = {name: getattr(run, name) for name in ("doing", "is_done", "is_busy")} | {
                "ticket": self._ticket,
                "comm": view.model_id,
                "is_stale": not (run.picture or run.is_done),
                "has_more": bool(run.last) and len(run.trials) < self._repeats,
                "can_undo": bool(self._history),
                "stroke": run.map and self._stroke,
                "seed": run.plan.seed,
                "reported": self._reported,
                "tools": [*self._world.tools],
            }
            self._breeding.value = run.bred
            self._code.value = f"<pre>{escape(self.code)}</pre>" if self._shows_code.value else ""
            while run.still and self._stills:
                self._stills.pop().update(self._run.bundle(self._reported), raw=True)

    # A lab where it cannot be live: in a report, on GitHub, or in a notebook that was saved and reopened.

    def _ipython_display_(self) -> None:
        if self._is_live:
            display(super()._repr_mimebundle_() | {"text/plain": repr(self)}, raw=True)
            self._stills.append(display(self._run.bundle(self._reported), raw=True, display_id=True))
            self._resume()
        elif self.error:
            _shell().showtraceback((type(self.error), self.error, self.error.__traceback__))
        else:
            display(self._repr_mimebundle_(), raw=True)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The run as a picture and words, and with its recorded neighbours if a report is being made."""
        run, seconds = self._run, float(os.environ.get(RECORD_VARIABLE) or 0)
        run.patience, run.wants_still = seconds / 7, True
        self._wait(lambda: False)
        if seconds and run.still:
            recorded = {"runs": record(run, self._papers_values(), seconds, self._reported)}
            return run.bundle(self._reported) | {RECORDED_TYPE: recorded}
        return run.bundle(self._reported)


def _close_children(widget: Any) -> None:
    for child in getattr(widget, "children", ()):
        _close_children(child)
        child.close()
