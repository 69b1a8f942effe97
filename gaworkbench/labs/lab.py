"""The shell that every lab shares: its controls, and what happens when one moves."""

from __future__ import annotations

import json
import linecache
import math
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as widgets
from IPython.core.getipython import get_ipython
from IPython.display import display

from gaworkbench._checks import NoRouteError, check_count, check_number, check_seed
from gaworkbench._files import FilePath, save
from gaworkbench._workers import fingerprint
from gaworkbench.ga import GA, NOT_MATHEMATICS, Result
from gaworkbench.labs.picture import RECORD_VARIABLE, RECORDED_TYPE, View, to_json
from gaworkbench.labs.running import DROP, PATIENCE, STOP, Run, in_worker, record, warm_up
from gaworkbench.labs.world import (
    KNOBS,
    Plan,
    Saved,
    Settings,
    Setup,
    World,
    check_recipes,
    knobs,
    name_of,
    read_sliders,
    sliders_file,
    turned,
)
from gaworkbench.study.sweeps import Job, seeds, table

if TYPE_CHECKING:
    import pandas as pd

# A live lab hides its still picture. Where the widget's model is gone, the picture hides the widget's error.
EITHER = """<style>.jp-OutputArea-child:has(.gw-view) + .jp-OutputArea-child:has(.gw-still),
.jp-OutputArea-child:has(+ .jp-OutputArea-child .gw-still):not(:has(.gw-view)) { display: none }</style>"""


def _request(part: str) -> Any:
    """A part of the message that asked the kernel for the present cell."""
    return getattr(get_ipython(), "parent_header", {}).get(part, {})


def has_reader() -> bool:
    """Whether someone is at the notebook. Only a reader's front end can be asked for input."""
    return bool(_request("content").get("allow_stdin"))


if has_reader():
    warm_up()  # So that the worker is ready when the first lab is.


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
    source : str, optional
        What the source reports, in a sentence to stand beside our figure.
    stops : dict of lists, optional
        The sliders of a report that has no kernel, and their values. The first and the paper's are always added.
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
        recipes: Mapping[str, GA] | None = None,
        seed: int | None = None,
        repeats: int = 100,
        saved: FilePath | None = None,
        paper: Settings | None = None,
        source: str = "",
        stops: Mapping[str, Iterable[float]] | None = None,
        **values: Any,
    ) -> None:
        self._own = recipes = recipes or {}
        if recipes:
            check_recipes(recipes)
            code = {label: text for label, text in world.recipe_code.items() if label not in recipes}
            world = replace(world, recipes={**world.recipes, **recipes}, recipe_code=code)
        self._world, self._paper, self._source, self._stops = world, dict(paper or {}), source, stops
        self._repeats = check_count("repeats", repeats, least=0)
        self._check_names([*values, *self._paper.keys() - {"recipe"}], world.settings)
        self._check_names(stops or (), world.sliders)
        for label in recipe, self._paper.get("recipe"):
            if label not in (None, *world.recipes):
                raise ValueError(f"recipe is one of {list(world.recipes)}, but got {label!r}.")

        kept, settings, self._files = Saved(), dict(world.settings), set[Path]()
        if saved:
            if not world.read:
                raise ValueError("This world has no read=, so its lab cannot open a saved map.")
            file = Path(saved).expanduser().resolve()
            if sliders_file(file).exists():
                kept, self._files = read_sliders(sliders_file(file)), {file}
            settings |= {name: kept.settings[name] for name in kept.settings.keys() & settings} | {**world.read(file)}
        if kept.label and kept.label not in world.recipes:
            warnings.warn(
                f"{saved} was saved on the recipe {kept.label!r}. To have it back with its sliders, "
                f"pass recipes={{{kept.label!r}: ...}}.",
                stacklevel=2,
            )
        offered = recipes or world.recipes
        self._label = recipe or (kept.label if kept.label in offered else next(iter(offered)))
        self._setup = Setup(world, settings)
        self._moved = {label: dict[str, Any]() for label in world.recipes} | kept.recipes
        population = kept.recipes.get(kept.label, {}).get("population", world.recipes[self._label].population)
        self._set({"population": population} | {name: value for name, value in values.items() if value is not None})
        try:
            _ = self.recipe, self.problem  # Bad input fails here, in the reader's cell.
        except NoRouteError:
            if not world.tools:  # The mouse can mend a map that is walled off.
                raise

        self._history: list[Settings] = []  # For each edit, the values that it replaced.
        self._stills: list[Any] = []  # The displays that wait for a picture.
        self._run: Any = None
        self._pinned: Run | None = None
        self._stroke, self._ticket, self._pump = "", 0, threading.Thread()
        self._showing, self._turn = threading.RLock(), threading.Lock()
        self._is_live, self._cell = has_reader(), _request("metadata").get("cellId")
        super().__init__(self._lay_out(check_seed(kept.seed if seed is None else seed), saved))
        self.add_class("gw-lab")
        if self._cell:
            get_ipython().events.register("pre_run_cell", self._on_cell)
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
    def error(self) -> BaseException | None:
        """What ended the present run, if it failed. It waits for the run."""
        self._wait(lambda: self._run.is_done)
        return self._run.error  # type: ignore[no-any-return]

    @property
    def result(self) -> Result | None:
        """The present run, once it has ended or been stopped; None if it failed, and then `error` says why."""
        return None if self.error or not self._run.kept else self._run.kept.open(self._run.plan)

    @property
    def runs(self) -> pd.DataFrame:
        """The table of `gw.sweep({"lab": lab.problem}, {label: lab.recipe}, repeats, seed)`. It waits for all of it."""
        run = self._run
        self._resume(least=self._repeats)
        self._wait(lambda: len(run.trials) == self._repeats)
        if run.error or run.failure:
            raise run.error or run.failure
        return table({Job("lab", run.plan.label, n, trial.seed): trial.row for n, trial in enumerate(run.trials)})

    @property
    def code(self) -> str:
        """Python that repeats the present run, edits included."""
        run = self._run
        last = run.kept.open(run.plan) if run.is_done and run.kept else None
        is_cut_short = last and last.stop_reason in (None, "max_seconds")
        code: str = run.plan.code(name_of(self) or "lab", last.number if last and is_cut_short else None)
        if _edition(run.plan.recipe) != self._edition:
            return f"# An operator has been edited since this run. Run the lab's cell again to use it.\n{code}"
        return code

    def edit(self, **changes: Any) -> None:
        """Change settings, as the mouse does, and run again."""
        if unknown := changes.keys() - self.settings.keys():
            raise ValueError(f"This lab has no setting {min(unknown)!r}. Its settings are {list(self.settings)}.")
        if before := {name: self.settings[name] for name in self._setup.changes(changes)}:
            self._set(changes)
            self._history = [*self._history[-99:], before]
            self._restart()

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the edited map. Unless told to, it overwrites no file but those that this lab has saved."""
        if self._world.save is None:
            raise ValueError("This lab has no map to save.")
        file = Path(path).expanduser().resolve()
        if file.is_dir():
            raise ValueError(f"Give the file a name, such as {self._world.file_name}.")
        if file.exists() and not overwrite and file not in self._files:
            raise ValueError(f"{file.name} exists already. Choose another name, or pass overwrite=True.")
        self._world.save(self.settings, file)
        self._files.add(file)
        if self._world.read:
            plain = {name: value for name, value in self.settings.items() if isinstance(value, int | float | str)}
            parts = Saved(plain, self._label, self._moved, self._seed.value)._asdict()
            save(sliders_file(file), json.dumps({"format": 2} | parts, indent=1, default=float))

    def close(self) -> None:
        """End the lab's work, and take it off the page. A lab is closed when the cell that made it runs again."""
        if getattr(self, "_run", None):
            if self._cell:
                get_ipython().events.unregister("pre_run_cell", self._on_cell)
            self._run.line.order, self._cell = DROP, None
            for child in self.children:
                _close(child)
        super().close()

    def __repr__(self) -> str:
        return f"Lab({', '.join(self._run.plan.words())})"

    # Settings, and the run that follows from them.

    def _check_names(self, names: Iterable[str], known: Iterable[str]) -> None:
        for name in {*names} - {*KNOBS, *known}:
            raise ValueError(f"This lab has no slider {name!r}. It has {[*KNOBS, *self._world.sliders]}.")

    def _set(self, values: Settings) -> None:
        """Take new values of settings and knobs.

        A knob moves in every recipe that started it at the same value, and the population in all, so that the switch
        changes only what the recipes differ in.
        """
        recipes = self._world.recipes
        for name in values.keys() & self._world.sliders.keys():
            check_number(name, values[name])
        turned(self.recipe, values)  # A value that is refused changes nothing.
        if own := {name: values[name] for name in values.keys() & self.settings.keys()}:
            self._setup = Setup(self._world, {**self.settings, **own})
        for name in values.keys() - own.keys():
            for label, recipe in recipes.items():
                if name == "population" or knobs(recipe).get(name) == knobs(recipes[self._label]).get(name):
                    self._moved[label][name] = values[name]

    def _restart(self, seed: int | None = None) -> None:
        """Replace the run; with `seed`, by one of the seeds in its tally, which stays."""
        old, first = self._run, self._seed.value
        plan = Plan(self._setup, self._label, self.recipe, first if seed is None else seed)
        listener = self._show if self._is_live else None
        run = Run(plan, seeds(first, "lab", self._repeats), old and old.map_for(self._setup), listener)
        if seed is not None:
            run.trials, run.tally, run.patience = old.trials, old.tally, old.patience
        with self._showing:
            if old:
                old.line.order = DROP
            self._run, self._ticket, self._edition = run, self._ticket + 1, _edition(plan.recipe)
            self._view.tally, self._breeding.value = to_json(run.tally), ""
        self._show_sliders()
        self._show_pinned()
        self._resume(step=self._wanted_step(), wants_still=bool(self._stills))

    def _resume(self, **wishes: Any) -> None:
        run = self._run
        if run.line.order != DROP:
            vars(run).update(wishes, pinned=self._pinned, failure=run.error)
            run.line.order = self._message.value = ""
        if self._is_live:
            self._pump = threading.Thread(target=self._work, args=[run], daemon=True)
            self._pump.start()

    def _work(self, run: Run) -> None:
        with self._turn:
            run.hear(is_busy=True)
            while run.advance(in_worker):
                pass
            place = _users_line(run.stack)
            run.hear(is_busy=False, is_done=True, doing=f"Stopped{place and ' in '}{place}." * bool(run.line.order))

    def _stop(self) -> None:
        self._run.line.order, self._run.patience, self._run.least = STOP, 0, 0

    def _wait(self, is_ready: Callable[[], bool], seconds: float = math.inf) -> None:
        try:
            while not is_ready() and seconds > 0 and (self._pump.is_alive() if self._is_live else self._run.advance()):
                if self._is_live:
                    self._pump.join(0.01)
                    seconds -= 0.01
        except KeyboardInterrupt:
            if self._is_live:
                self._stop()
            raise

    # The controls.

    def _lay_out(self, seed: int, saved: FilePath | None) -> list[Any]:
        world = self._world
        self.sliders = {}
        for name, slider in (KNOBS | dict(world.sliders)).items():
            is_whole = all(isinstance(number, int) for number in (*slider[1:4], self.settings.get(name, 0)))
            make = widgets.IntSlider if is_whole else partial(widgets.FloatSlider, readout_format=".4")
            self.sliders[name] = self._wired(make(description=slider.label), partial(self._on_slider, name))
        folded = [self.sliders[name] for name in list(KNOBS)[2:]]
        self._more = widgets.Accordion([widgets.HBox(folded)], titles=["More of the recipe"])
        switch = widgets.ToggleButtons(options=list(world.recipes), value=self._label, description="Recipe")
        self._switch = self._wired(switch, self._on_switch)
        box = widgets.BoundedIntText(seed, max=max(seed, 2**53), description="Seed", layout={"width": "170px"})
        self._seed = self._wired(box, lambda _: self._restart())
        top = [self._switch, self._seed]
        if self._paper:
            top.append(self._wired(widgets.Button(description="The paper's settings"), self._on_paper))

        self._view = View()
        self._view.on_msg(lambda _, message, buffers: self._attempt(self._on_message, message))
        self._message, self._code, self._breeding = (_text(name) for name in ("gw-message", "gw-code", "gw-breeding"))
        self._pin = self._wired(widgets.ToggleButton(description="Pin this run"), self._on_pin)
        self._shows_code = self._wired(widgets.ToggleButton(description="Show code"), self._show_code)
        self._file = widgets.Text(str(saved if self._files else world.file_name), tooltip="The file to save to")
        self._replace = widgets.Button(description="Replace it", button_style="warning", layout={"display": "none"})
        saving = [self._wired(each, self._on_save) for each in (widgets.Button(description="Save map"), self._replace)]

        self._number = widgets.BoundedIntText(1, min=1, max=10**9, description="Generation")
        self._step = widgets.Accordion(
            [widgets.VBox([self._number, self._breeding])], titles=["Step: how one generation is bred"]
        )
        self._step.observe(self._on_step, "selected_index")
        self._number.observe(self._on_step, "value")
        return [
            widgets.HBox(top),
            widgets.HBox([each for each in self.sliders.values() if each not in folded]),
            self._more,
            self._view,
            self._message,
            widgets.HBox([self._pin, self._shows_code, *([self._file, *saving] if world.save else [])]),
            self._code,
            self._step,
        ]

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
            self._message.value = _error_html(error, [])

    def _on_slider(self, name: str, value: float) -> None:
        present = {**knobs(self.recipe), **self.settings}.get(name, value)
        if not math.isclose(value, present):  # Or it is our own doing, or the browser's echo of it.
            self._set({name: value if isinstance(value, int) else float(f"{value:.12g}")})  # Not 0.30000000000000004.
            self._restart()

    def _on_switch(self, label: str) -> None:
        if label != self._label:
            self._label = label
            self._restart()

    def _papers_values(self) -> dict[str, Any]:
        values = dict(self._paper)
        return knobs(self._world.recipes[values.pop("recipe", self._label)]) | values

    def _on_paper(self, _: object) -> None:
        self._label = self._paper.get("recipe", self._label)
        self._set(self._papers_values())
        self._restart()

    def _on_message(self, message: dict[str, Any]) -> None:
        """What view.js asks for. A stroke comes with its tool, and in pixels."""
        match message:
            case {"stop": _}:
                self._stop()
            case {"more": _}:
                self._resume(patience=PATIENCE, least=len(self._run.trials) + 1)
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
                    self._show(self._run, {})

    def _on_pin(self, is_pinned: bool) -> None:
        self._pinned = self._run.pinned = self._run if is_pinned and self._run.picture else None
        self._pin.value = bool(self._pinned)
        self._pin.description = "Unpin" if self._pinned else "Pin this run"
        self._show_pinned()

    def _on_save(self, button: Any) -> None:
        name = self._file.value.strip()
        # Only the file that was asked about is replaced, though the name may have been changed since.
        asks = Path(name).expanduser().is_file() and (button is not self._replace or name != button.tooltip)
        self._replace.layout.display, self._replace.tooltip = None if asks else "none", name
        words = escape(f"{name} exists already. Replace it, or choose another name.")
        if not asks:
            self.save(name, overwrite=True)
            own = ", ".join(f"{label!r}: {name_of(recipe) or '...'}" for label, recipe in self._own.items())
            line = f"{self._world.opener}{name!r}" + f", recipes={{{own}}}, recipe={self._label!r}" * bool(own) + ")"
            words = "Saved." + f" To reopen it: <code>{escape(line)}</code>" * bool(self._world.read)
        self._message.value = f"<span>{words}</span>"

    def _wanted_step(self) -> int | None:
        return None if self._step.selected_index is None else self._number.value

    def _on_step(self, _: object) -> None:
        self._breeding.value = ""
        self._resume(step=self._wanted_step())

    def _on_cell(self, info: Any) -> None:
        if info.cell_id == self._cell:
            self.close()

    # Keeping the page true to the run.

    def _show_sliders(self) -> None:
        """The browser rounds to the nearest step, so a slider's range and step are fitted to its value."""
        plan = self._run.plan
        self._switch.value = self._label
        self._more.layout.display = None if plan.values.keys() & list(KNOBS)[2:] else "none"
        for name, widget in self.sliders.items():
            widget.layout.display = None if name in plan.values else "none"
            _, low, high, step, _ = plan.slider(name)
            value = plan.values.get(name, self.settings.get(name, low))
            if name == "population":
                high = self._world.max_population
            if name == "mutation_rate":  # Useful rates differ a hundredfold between recipes.
                high = min(1, max(0.1, 20 * self._world.recipes[self._label].mutation_rate))
            if widget.value == value and widget.max >= high and self._ticket > 1:
                continue
            low, high = min(low, value), max(high, value)
            steps = (value - low) / step
            if not math.isclose(steps, round(steps)):
                step = 1 if isinstance(widget, widgets.IntSlider) else (value - low) / math.ceil(steps)
            # A view that still has the old range would answer with a value within it, unless it is kept quiet.
            with widget.hold_sync(), widget.hold_trait_notifications():
                widget.continuous_update = False
                widget.min, widget.max, widget.step, widget.value = low, high, step, value
            widget.continuous_update = True

    def _show_pinned(self) -> None:
        pinned, plan, shown = self._pinned, self._run.plan, None
        if pinned:
            then, now = pinned.plan.words(), plan.words()
            differs = [each for each in then if each not in now]
            differs += ["another map"] * bool({*plan.setup.changes(pinned.plan.setup.settings)} - {*self.sliders})
            words = [pinned.picture["frames"][-1]["words"][0], pinned.tally["words"] if pinned.tally else ""]
            shown = pinned.picture | {
                "frames": pinned.picture["frames"][-1:],
                "words": f"Pinned, with {', '.join(differs) or 'the same settings'}. {' '.join(words)}",
                "is_present": pinned is self._run,
            }
        self._view.pinned = to_json(shown)

    def _show_code(self, _: object = None) -> None:
        self._code.value = f"<pre>{escape(self.code)}</pre>" if self._shows_code.value else ""

    def _show(self, run: Any, news: Mapping[str, Any]) -> None:
        """Pass a run's news on to the page, if it is still the present run. The worker's news come on a thread."""
        with self._showing:
            if run is not self._run or run.line.order == DROP:
                return
            view, world = self._view, self._world
            if "map" in news:
                view.map, self._to_pixels = to_json(run.map.shown), run.map.to_pixels
            if "picture" in news or (run.is_done and not run.picture):
                view.picture = to_json(run.picture)
            if "tally" in news:
                view.tally = to_json(run.tally)
            if "bred" in news:
                self._breeding.value = f'<img alt="How the generation was bred" src="{news["bred"]}">'
            if "failure" in news:
                self._message.value = _error_html(run.failure, run.stack)
            if "is_busy" in news or "is_done" in news:
                self._show_code()
            while run.still and self._stills:
                self._stills.pop().update(self._still(), raw=True)
            view.state = to_json(
                {
                    "ticket": self._ticket,
                    "comm": view.model_id,
                    "doing": run.doing,
                    "is_stale": not run.picture and not run.is_done,
                    "is_done": run.is_done,
                    "is_busy": run.is_busy,
                    "has_more": len(run.trials) < self._repeats and not run.error,
                    "can_undo": bool(self._history),
                    "stroke": run.map and self._stroke,
                    "seed": run.plan.seed,
                    "source": self._source,
                    "tools": {label: world.paints.get(label) for label in world.tools},
                }
            )

    # A lab where it cannot be live: in a report, on GitHub, or in a notebook that was saved and reopened.

    def _ipython_display_(self) -> None:
        if not self._is_live:
            if error := self.error:
                get_ipython().showtraceback((type(error), error, error.__traceback__))
            return display(self._repr_mimebundle_(), raw=True)
        display(super()._repr_mimebundle_() | {"text/plain": repr(self)}, raw=True)
        self._stills.append(display(self._still(), raw=True, display_id=True))
        self._run.wants_still = True
        if not self._run.line.order:
            self._resume()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The run as a picture and words, and with its recorded neighbours if a report is being made."""
        run, seconds = self._run, float(os.environ.get(RECORD_VARIABLE, 0))
        self._resume(patience=seconds / 7, least=2, wants_still=True)
        self._wait(lambda: False)
        bundle = self._still()
        if seconds and run.still:
            bundle[RECORDED_TYPE] = {"runs": record(run, self._offline_stops(), seconds), "source": self._source}
        return bundle

    def _still(self) -> dict[str, Any]:
        run = self._run
        if not run.still:
            return {"text/html": f'{EITHER}<p class="gw-still">Run this cell to open the lab.</p>'}
        alt = "The lab's map with the best solution, and the cost in each generation"
        picture = f'<img alt="{alt}" style="max-width:100%" src="data:image/png;base64,{run.still}">'
        words = "<br>".join(map(escape, [*run.picture["frames"][-1]["words"], run.tally["words"] if run.tally else ""]))
        html = f'<div class="gw-still {NOT_MATHEMATICS}">{picture}<p>{words}</p><i>{escape(self._source)}</i></div>'
        return {"image/png": run.still, "text/html": EITHER + html, "text/plain": repr(self)}

    def _offline_stops(self) -> dict[str, list[float]]:
        """At least three values for each slider of a report: the present one, the paper's, those given, and others."""
        plan, stops = self._run.plan, {}
        own = sorted(self._world.sliders, key="delay_weight".__ne__)
        usual = [name for name in ("population", "mutation_rate", *own) if name in plan.values][:3]
        papers = self._papers_values() if self._paper else {}
        for name, given in (self._stops or dict.fromkeys(usual, ())).items():
            if name in plan.values:
                value, (_, low, high, step, _) = plan.values[name], plan.slider(name)
                others = [low + step * round(share * (high - low) / step) for share in (0.5, 0, 1)]
                if name == "population":
                    others = [max(4, value * 2 // 5), 2 * value, 3 * value]
                if name == "mutation_rate":
                    others = [min(1, 5 * value), 0, 0.05, 0.01]
                chosen = {value, papers.get(name, value), *given}
                for other in others:
                    if len(chosen) < 3:
                        chosen.add(round(other, 9))
                stops[name] = sorted(chosen)
        return stops


def _text(name: str) -> Any:
    return widgets.HTML(_dom_classes=[name, *NOT_MATHEMATICS.split()])


def _close(widget: Any) -> None:
    for child in getattr(widget, "children", ()):
        _close(child)
    widget.close()


def _edition(recipe: GA) -> object:
    """What changes when an operator is edited: its code and all that it reads, or the function under its name."""
    names = vars(sys.modules["__main__"])
    parts = [getattr(part, "func", part) for part in (*vars(recipe).values(), *vars(recipe.encoding).values())]
    try:
        return fingerprint([recipe, *(names.get(getattr(part, "__name__", "")) for part in parts)])
    except ValueError:
        return None


def _users_line(stack: list[tuple[str, int, str]]) -> str:
    """The innermost place in a stack that is neither ours nor a library's, in words; empty if there is none."""
    for file, number, name in reversed(stack):
        if not file.startswith(("<", os.path.dirname(os.__file__), str(Path(__file__).parents[1]))) and "-packages" not in file:
            where = "its cell" if "ipykernel" in file else Path(file).name
            return f"{name}, line {number} of {where}: {linecache.getline(file, number).strip()}"
    return ""


def _error_html(error: BaseException, stack: list[tuple[str, int, str]]) -> str:
    place, words = _users_line(stack), re.sub(r"A cell is \(x, y\).*", "", str(error))  # No mouse swaps x and y.
    if place or not isinstance(error, ValueError | OSError):
        words = f"{type(error).__name__}: {words}"
    return f"<b>{escape(words)}</b>" + f"<br>In {escape(place)}" * bool(place)
