"""The shell that every lab shares: what happens when a control moves."""

import base64
import math
import traceback
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

import ipywidgets as widgets
from numba.core import event

from gaworkbench._engine import GA, NOT_MATHEMATICS, Result, check_number, check_seed, generations
from gaworkbench._files import FilePath
from gaworkbench.labs._controls import Controls
from gaworkbench.labs._definition import Settings, World
from gaworkbench.labs._picture import Picture
from gaworkbench.labs._recording import Recording
from gaworkbench.labs._runner import OnCompile, Runner

REDRAW_SECONDS = 0.4  # How often a long run shows where it has got to.
PLAY_SECONDS = 0.12  # How long playback shows a generation.


class Lab(widgets.VBox):  # type: ignore[misc]
    """Sliders over a live map and convergence plot. Outside JupyterLab it shows as a picture.

    Parameters
    ----------
    world : World
    recipe : str, optional
        The label of the recipe to start on; the first by default.
    population, mutation_rate : optional
        That recipe's first values.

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
    ) -> None:
        label = next(iter(world.recipes)) if recipe is None else recipe
        if label not in world.recipes:
            raise ValueError(f"recipe is one of {list(world.recipes)}, but got {recipe!r}.")
        given = {"population": population, "mutation_rate": mutation_rate}
        self._recipes = dict(world.recipes)
        self._recipes[label] = world.recipes[label].replace(**{k: v for k, v in given.items() if v is not None})
        self._world, self.settings = world, dict(world.settings)
        self._built = self.settings, world.build(**self.settings)  # Bad input fails here, in the reader's cell.
        self._controls = Controls(world, self.settings, label, self._recipes[label], check_seed(seed))
        self.sliders = self._controls.sliders
        self._picture = Picture(world)
        self._runner = Runner(self._show_error)
        self._run: Recording | None = None
        self._pinned: Recording | None = None
        self._error: Exception | None = None
        self._saved: set[Path] = set()
        self._edits, self._edits_drawn, self._shown = 0, -1, -1
        self._is_started = self._is_stopped = False
        super().__init__(self._controls.rows)
        self.add_class("gw-lab")
        self._connect()

    @property
    def problem(self) -> Any:
        """The problem as it stands, edits included."""
        settings = self.settings
        if self._built[0] is not settings:
            self._built = settings, self._world.build(**settings)
        return self._built[1]

    @property
    def recipe(self) -> GA:
        """The recipe as the sliders have it."""
        return self._recipes[self._controls.recipe.value]

    @property
    def result(self) -> Result | None:
        """The present run, once it has ended; None if it failed, and then `error` says why."""
        self._wait()
        return self._run.frames[-1].result() if self._run else None

    @property
    def error(self) -> Exception | None:
        """What ended the present run, if it failed."""
        self._wait()
        return self._error

    @property
    def code(self) -> str:
        """Python that repeats the present run, edits included."""
        world, recipe = self._world, self.recipe
        problem = world.code(self.settings).strip() if world.code else "problem = lab.problem"
        source = world.recipe_code.get(self._controls.recipe.value, "lab.recipe")
        changes = f"population={recipe.population}, mutation_rate={recipe.mutation_rate!r}"
        if self._is_stopped and self._run and not self._run.frames[-1].stop_reason:
            changes += f", max_generations={self._run.frames[-1].number}"
        run = f"result = gw.evolve(problem, recipe, seed={self._controls.seed.value})"
        return f"import gaworkbench as gw\n{problem}\nrecipe = {source}.replace({changes})\n{run}\n"

    def edit(self, **changes: Any) -> None:
        """Change settings, as the mouse does, and run again."""
        if unknown := changes.keys() - self.settings.keys():
            raise ValueError(f"This lab has no setting {min(unknown)!r}. Its settings are {list(self.settings)}.")
        slid = changes.keys() & self.sliders.keys()
        for name in slid:
            check_number(name, changes[name])
        self.settings = self.settings | changes
        self._edits += 1
        for name in slid:
            self._controls.show_value(name, changes[name])
        self._restart()

    def save(self, path: FilePath) -> None:
        """Write the edited map. It overwrites no file but those that it wrote itself."""
        path = Path(path).expanduser().resolve()
        if self._world.save is None:
            raise ValueError("This lab has no map to save.")
        if path.exists() and path not in self._saved:
            raise ValueError(f"{path.name} exists already. Choose another name.")
        self._world.save(self.settings, path)
        self._saved.add(path)

    def close(self) -> None:
        if hasattr(self, "_runner"):
            self._runner.close()
            self._controls.close()
        super().close()

    # What the controls do. These run on the notebook's thread, and only queue work.

    def _connect(self) -> None:
        controls = self._controls
        for name, slider in controls.sliders.items():
            slider.observe(partial(self._on_slider, name), "value")
        controls.recipe.observe(self._on_switch, "value")
        controls.seed.observe(lambda _: self._restart(), "value")
        controls.generation.observe(self._on_scrub, "value")
        controls.play.observe(self._on_play, "value")
        controls.pin.observe(lambda _: self._runner.submit("pin", self._pin), "value")
        controls.show_code.observe(lambda _: self._runner.submit("code", lambda _: self._show_code()), "value")
        controls.stop.on_click(lambda _: setattr(self, "_is_stopped", True))
        controls.save.on_click(lambda _: self._attempt(self._on_save))
        controls.canvas.on_msg(lambda _, message, buffers: self._attempt(partial(self._on_stroke, message["stroke"])))

    def _on_slider(self, name: str, change: Any) -> None:
        present = self.settings[name] if name in self._world.sliders else getattr(self.recipe, name)
        if math.isclose(change.new, present):  # Our own doing, or the browser's echo of it with a rounding error.
            return
        value = change.new if isinstance(change.new, int) else float(f"{change.new:.12g}")  # Not 0.30000000000000004.
        if name in self._world.sliders:
            self.settings = self.settings | {name: value}
        else:
            self._recipes[self._controls.recipe.value] = self.recipe.replace(**{name: value})
        self._restart()

    def _on_switch(self, change: Any) -> None:
        self._controls.show_recipe(self.recipe)
        self._restart()

    def _on_scrub(self, change: Any) -> None:
        # Playback moves the scrubber at every step, and `result` must not wait for all of them.
        self._runner.submit("scrub", self._scrub, is_awaited=not self._controls.play.value)

    def _on_play(self, change: Any) -> None:
        change.owner.description, change.owner.icon = ("Pause", "pause") if change.new else ("Play", "play")
        if change.new:
            self._runner.submit("play", self._play, is_awaited=False)

    def _on_stroke(self, pixels: list[list[float]]) -> None:
        if (stroke := self._picture.stroke(pixels)) is not None:
            self.edit(**self._world.tools[self._controls.tool.value](self.settings, stroke))

    def _on_save(self) -> None:
        self.save(name := self._controls.file_name.value)
        self._controls.message.value = f'<span style="color:var(--jp-ui-font-color1)">Saved {escape(name)}.</span>'

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._controls.message.value = _error_html(error)

    def _restart(self) -> None:
        self._is_started, self._is_stopped = True, False
        self._controls.play.value = False
        self._runner.submit("run", self._evolve)

    def _wait(self) -> None:
        if not self._is_started:
            self._restart()
        try:
            self._runner.wait()
        except KeyboardInterrupt:
            self._is_stopped = True
            raise

    # The work, on the runner's thread, which alone touches the figures.

    def _evolve(self, is_replaced: Callable[[], bool]) -> None:
        controls, world = self._controls, self._world
        self._error, controls.message.value = None, ""
        self._draw_map(self._edits, self.settings)
        compiling = partial(setattr, controls.status, "value", "<b>Compiling the solver.</b> This happens only once.")
        with event.install_listener("numba:compile", OnCompile(compiling)):
            problem, recipe = self.problem, self.recipe
            run = Recording(world, problem, controls.recipe.value, recipe, world.exact and world.exact(problem))
            redraw_at = perf_counter() + REDRAW_SECONDS
            for generation in generations(problem, recipe, seed=controls.seed.value):
                run.add(generation)
                if is_replaced():
                    return
                if self._is_stopped:
                    break
                if perf_counter() > redraw_at:
                    self._show_run(run, is_running=True)
                    redraw_at = perf_counter() + REDRAW_SECONDS
            self._show_run(run, is_running=False)

    def _draw_map(self, edits: int, settings: Settings) -> None:
        if edits != self._edits_drawn:
            self._picture.draw_map(settings)
            self._edits_drawn = edits

    def _show_run(self, run: Recording, is_running: bool) -> None:
        controls, last = self._controls, run.frames[-1].number
        self._run = run
        self._picture.draw_chart(run, self._pinned)
        self._show_generation(
            run, last, "Running: " if is_running else "" if run.frames[-1].stop_reason else "Stopped: "
        )
        controls.show_last_generation(last, is_running)
        self._show_code()

    def _show_generation(self, run: Recording, number: int, state: str = "") -> None:
        generation, self._shown = run.at(number), number
        self._controls.canvas.show(self._picture.png(run, generation, self._pinned))
        lines = [f"<b>{escape(run.standing(generation.best))}</b>", escape(state + run.progress(generation))]
        if pinned := self._pinned:
            last = pinned.frames[-1]
            lines.append(escape(f"Pinned: {pinned.standing(last.best)} ({pinned.progress(last)})"))
        self._controls.status.value = "<br>".join(lines)

    def _scrub(self, is_replaced: Callable[[], bool]) -> None:
        if self._run and (number := self._controls.generation.value) != self._shown:
            self._show_generation(self._run, number)

    def _play(self, is_replaced: Callable[[], bool]) -> None:
        """Show one more generation and queue the next, so that other work gets its turn."""
        controls, run, due = self._controls, self._run, perf_counter() + PLAY_SECONDS
        if run and controls.play.value:
            number = controls.generation.value = run.played_after(controls.generation.value)
            self._show_generation(run, number)
            if number < run.frames[-1].number and not is_replaced():
                sleep(max(0.0, due - perf_counter()))
                self._runner.submit("play", self._play, is_awaited=False)
                return
        if not is_replaced():
            controls.play.value = False

    def _pin(self, is_replaced: Callable[[], bool]) -> None:
        self._pinned = self._run if self._controls.pin.value else None
        self._controls.pin.description = "Unpin" if self._controls.pin.value else "Pin this run"
        if self._run:
            self._show_run(self._run, is_running=False)

    def _show_code(self) -> None:
        self._controls.code.value = f"<pre>{escape(self.code)}</pre>" if self._controls.show_code.value else ""

    def _show_error(self, error: Exception) -> None:
        controls = self._controls
        self._run, self._error = None, error
        controls.message.value, controls.status.value = _error_html(error), "No result."
        controls.stop.disabled = controls.play.disabled = controls.generation.disabled = True
        if self._edits_drawn == self._edits:  # The map without the old lines, for the next edit to mend.
            self._picture.draw_chart(None, None)
            controls.canvas.show(self._picture.png(None, None, None))

    # Display

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        self._wait()
        png = base64.b64encode(self._controls.canvas.png).decode()
        picture = (
            f'<img alt="The map and the convergence plot" style="max-width:100%" src="data:image/png;base64,{png}">'
        )
        words = f'<p class="{NOT_MATHEMATICS}">{self._controls.status.value}{self._controls.message.value}</p>'
        return self._widget_bundle() | {"image/png": png, "text/html": picture + words}

    def _widget_bundle(self) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        """Show the controls at once, and add the picture for reports when the first run has ended."""
        from IPython.core.getipython import get_ipython
        from IPython.display import display

        handle = display(self._widget_bundle(), raw=True, display_id=True)
        try:
            handle.update(self._repr_mimebundle_(), raw=True)
        except KeyboardInterrupt:
            return
        if self._error and (shell := get_ipython()):  # A headless run has to fail on it.
            shell.showtraceback((type(self._error), self._error, self._error.__traceback__))

    def __repr__(self) -> str:
        return f"Lab({', '.join(f'{name}={slider.value:g}' for name, slider in self.sliders.items())})"


def _error_html(error: Exception) -> str:
    if isinstance(error, ValueError | OSError):
        return f"<b>{escape(str(error))}</b>"
    return f"<pre>{escape(''.join(traceback.format_exception(error, limit=-3)))}</pre>"
