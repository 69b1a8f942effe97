"""Runs the lab's work off the notebook's thread, in a way that can always be ended."""

import ctypes
import math
import re
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numba.core import event

from gaworkbench._population import Costs
from gaworkbench.ga import GA, Result, generations
from gaworkbench.labs.picture import Map, View, array_url
from gaworkbench.labs.world import Settings, World, look_alike

GRACE_SECONDS = 0.3  # How long cancelled work may take to end by itself.
ABANDON_SECONDS = 2.0  # Compiled code cannot be interrupted, so the next job waits no longer than this.
_NOT_THE_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))
# An import, a compile or a message that is cut short would leave the whole kernel broken.
_DELICATE = re.compile(r"importlib|[/\\](numba|ipywidgets)[/\\]")


class Interrupted(BaseException):
    """Raised inside a job that does not end by itself. It is no Exception, which an operator might catch."""


class Job:
    """`work(job)` on a thread of its own. It cancels the job that it comes `after`, and waits for that to end."""

    def __init__(self, work: Callable[["Job"], None], after: "Job | None" = None) -> None:
        self.cancelled, self.answered = threading.Event(), threading.Event()
        self.stuck_at = ""  # The user's line at which it had to be interrupted.
        self._is_interruptible = False
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, args=(work, [after] if after else []), daemon=True)
        self._thread.start()

    def cancel(self, on_stuck: Callable[[], None] = lambda: None) -> None:
        if not self.cancelled.is_set():
            self.cancelled.set()
            threading.Thread(target=self._insist, args=(on_stuck,), daemon=True).start()

    def attempt(self, action: Callable[[], object]) -> BaseException | None:
        """Call `action`, which alone can be interrupted, and return what it raised."""
        try:
            try:
                self._is_interruptible = True
                action()
            finally:
                with self._lock:
                    self._is_interruptible = False
        except BaseException as error:  # Jupyter would show nothing of it.
            self._is_interruptible = False
            return error
        return None

    def _run(self, work: Callable[["Job"], None], earlier: list["Job"]) -> None:
        try:
            while earlier:  # Popped, or each job would keep all the earlier ones alive.
                earlier[0].cancel()
                earlier.pop()._thread.join(ABANDON_SECONDS)
            work(self)
        finally:
            self.answered.set()

    def _insist(self, on_stuck: Callable[[], None]) -> None:
        self._thread.join(GRACE_SECONDS)
        while frame := self._thread.is_alive() and sys._current_frames().get(self._thread.ident or 0):
            stack = traceback.extract_stack(frame)
            is_delicate = any(_DELICATE.search(each.filename) for each in stack)
            with self._lock:
                if self._is_interruptible and not is_delicate:
                    self.stuck_at = self.stuck_at or users_line(stack)
                    on_stuck()
                    thread = ctypes.c_ulong(self._thread.ident or 0)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Interrupted))
            self._thread.join(GRACE_SECONDS)


def users_line(stack: Iterable[traceback.FrameSummary]) -> str:
    """The innermost place in a stack that is neither ours nor a library's, in words; empty if there is none."""
    for frame in reversed(list(stack)):
        file = Path(frame.filename)
        if file.suffix == ".py" and not frame.filename.startswith(_NOT_THE_USERS) and "-packages" not in frame.filename:
            where = "its cell" if "ipykernel" in file.parent.name else file.name
            return f"{frame.name}, line {frame.lineno} of {where}" + f": {frame.line}" * bool(frame.line)
    return ""


class OnCompile(event.Listener):
    """Calls back when numba starts to compile on this thread, and not when it loads from its cache."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback, self.thread = callback, threading.current_thread()

    def on_start(self, event: Any) -> None:
        if threading.current_thread() is self.thread:
            self.callback()

    def on_end(self, event: Any) -> None:
        pass


# One run as the lab remembers it: its generations, its numbers in words, and what the browser needs to show it.

MAX_FRAMES = 240
MAX_BYTES = 200 * 2**20
COST = "cost that the GA minimises"
SHOWN = 24  # More lines than this add time and no information.


@dataclass(eq=False)
class Recording:
    """The generations of a run, thinned evenly when there are too many to keep."""

    world: World
    settings: Settings
    label: str
    recipe: GA
    seed: int
    problem: Any = None
    exact: Any = None
    frames: list[Result] = field(default_factory=list)
    stride: int = 1

    def add(self, generation: Result) -> None:
        kept = [frame for frame in self.frames if frame.number % self.stride == 0]  # Not one kept for being the latest.
        if len(kept) >= MAX_FRAMES or (len(kept) > 3 and len(kept) * generation.population.genomes.nbytes > MAX_BYTES):
            self.stride *= 2
            kept = kept[::2]
        self.frames = [*kept, generation]

    def shown(self, drawn: Map, pinned: "Recording | None" = None) -> dict[str, Any]:
        """The chart, the lines that stay, and the last generation's frame."""
        last, world, (axis, curves) = self.frames[-1], self.world, self._curves()
        lines = {"exact": self._line(drawn, self.exact)}
        # Where the GA minimises something else than the gap compares, the optimum has no place on the chart.
        if self.exact is not None and axis == COST and np.isclose(world.cost(self.problem, last.best), last.cost):
            curves["exact"] = _points([0, max(1, last.number)], [world.cost(self.problem, self.exact)] * 2)
        if pinned:
            lines["pinned"] = pinned._line(drawn, pinned.frames[-1].best)
            if (theirs := pinned._curves())[0] == axis:
                curves["pinned"] = theirs[1]["best"]
        return {
            "axis": axis,
            "curves": curves,
            "lines": lines,
            "pinned": f"Pinned: {' '.join(pinned.words(pinned.frames[-1]))}" if pinned else "",
            "drying": world.drying(self.problem) if world.drying else None,
            "square": bool(world.image),
            "frames": [self._frame(drawn, last)],
            "last": last.number,
        }

    def film(self, drawn: Map, count: int) -> Iterator[dict[str, Any]]:
        """The frames of up to so many generations, evenly spread from the first to the last."""
        for place in np.unique(np.linspace(0, len(self.frames) - 1, count).round().astype(int)):
            yield self._frame(drawn, self.frames[place])

    def words(self, generation: Result) -> list[str]:
        """The best beside the exact answer, and what was run."""
        recipe, world = self.recipe, self.world
        setup = [self.label, f"population {recipe.population}", f"mutation rate {recipe.mutation_rate:g}"]
        setup += [
            f"{slider.label[0].lower()}{slider.label[1:]} {self.settings[name]:g}"
            for name, slider in world.sliders.items()
        ]
        work = f"{generation.evaluations:,} evaluations in {generation.seconds:.2g} s"
        about = f"{world.about(self.settings)} " if world.about else ""
        progress = f"generation {generation.number} of {self.frames[-1].number}"
        return [about + self._standing(generation.best), f"{', '.join(setup)}, seed {self.seed}; {progress}, {work}."]

    def _standing(self, best: Any) -> str:
        world = self.world
        optimum = None if self.exact is None else float(world.cost(self.problem, self.exact))
        figures = [] if optimum is None else [f"{world.exact_name} {optimum:.5g}"]
        cost = float(np.ravel(world.cost(self.problem, best))[0])
        if world.failure and (failure := world.failure(self.problem, best)):
            return f"{failure.rstrip('.')}." + "".join(f" {world.cost_name}: {figure}." for figure in figures)
        if optimum is not None and math.isclose(cost, optimum, rel_tol=1e-9):
            figures.append("gap 0% (optimal)")
        elif optimum is not None and cost < optimum:
            figures.append("but nothing can beat an exact answer. Something is wrong with the cost or an operator")
        elif optimum is not None:
            figures.append(f"gap {(cost - optimum) / abs(optimum):.2%}" if optimum else f"gap {cost:.5g}")
        return f"{world.cost_name}: {', '.join([f'best {cost:.5g}', *figures])}."

    def _line(self, drawn: Map, solution: Any) -> list[int]:
        if solution is None or self.world.line is None:
            return []
        return drawn.line(self.world.line(self.problem, solution), every_step=bool(self.world.drying))

    def _frame(self, drawn: Map, generation: Result) -> dict[str, Any]:
        world, problem, (genomes, costs) = self.world, self.problem, generation.population
        frame = {
            "number": generation.number,
            "words": self.words(generation),
            "best": self._line(drawn, generation.best),
        }
        ranked = _first(costs).argsort(kind="stable")
        if world.line:
            evenly = ranked[np.unique(np.linspace(0, len(ranked) - 1, SHOWN).astype(int))]
            solutions = [generation.solution(row) for row in evenly]
            frame["population"] = drawn.segments([world.line(problem, solution) for solution in solutions])
        elif world.image:
            frame["image"] = array_url(world.image(problem, generation.best))
        elif genomes.dtype.kind in "biuf":
            frame["image"] = array_url(genomes[ranked].reshape(len(ranked), -1)[:, :2000])
        return frame

    def _curves(self) -> tuple[str, dict[str, list[tuple[int, float | None]]]]:
        """The axis's label, and the best and the mean of the finite costs in each generation."""
        costs, axis = np.array([_first(frame.population.costs) for frame in self.frames]), COST
        if self.label in self.world.charted:
            axis, charted = self.world.charted[self.label]
            costs = np.array(list(map(charted, costs)))
        elif (limit := self.recipe.encoding.failure_cost) is not None:
            axis, costs = "distance from success", (costs - limit).clip(min=0)
        finite, numbers = np.isfinite(costs), [frame.number for frame in self.frames]
        with np.errstate(invalid="ignore"):
            means = costs.sum(axis=1, where=finite) / finite.sum(axis=1)
        return axis, {"best": _points(numbers, costs.min(axis=1)), "mean": _points(numbers, means)}


def _first(costs: Costs) -> Costs:
    return costs if costs.ndim == 1 else costs[:, 0]


def _points(numbers: list[int], values: Any) -> list[tuple[int, float | None]]:
    """As JSON can hold them, and no longer than a chart needs."""
    return [(x, float(f"{y:.6g}") if math.isfinite(y) else None) for x, y in zip(numbers, values, strict=True)]


# The lab's present run: doing it in the background, and keeping the view true to it.

FIRST_PICTURE_SECONDS = 0.02  # A run that ends sooner shows only its end.
REDRAW_SECONDS = 0.3
FILM_FRAMES, FILM_SECONDS, FILM_LETTERS = 120, 2.0, 4_000_000


class Session:
    """Only the latest run reaches the view. `on_answer` is called from its thread when it has ended."""

    def __init__(self, world: World, view: View, on_answer: Callable[[], None]) -> None:
        self.world, self.view, self.on_answer = world, view, on_answer
        self.run: Recording | None = None
        self.pinned: Recording | None = None
        self.error: BaseException | None = None
        self.drawn: Map | None = None
        self.shown: dict[str, Any] = {}
        self._job: Job | None = None
        self._filming: Job | None = None
        self._built: tuple[Settings, Any] | None = None
        self._exact: tuple[Any, Any] | None = None
        self._ticket = self._map_id = 0
        self._stroke = ""
        self._lock = threading.RLock()

    def problem(self, settings: Settings) -> Any:
        if not (built := self._built) or built[0] is not settings:
            built = self._built = settings, self.world.build(**settings)
        return built[1]

    def start(self, run: Recording, stroke: str) -> None:
        """Mark what is shown as stale, and run. `stroke` is the last stroke of the mouse that the settings include."""
        with self._lock:
            self.run, self.error, self._ticket = run, None, self._ticket + 1
            self._say(run, "Running…")
            if self._filming:
                self._filming.cancel()
            self._job = Job(partial(self._work, run, stroke), after=self._job)

    def finished(self) -> Recording | None:
        """The present run, if it has ended without an error."""
        run, shown = self.run, self.shown
        return run if shown.get("ticket") == self._ticket and shown["frames"] and not shown.get("running") else None

    def stop(self) -> None:
        if (job := self._job) and (run := self.run):
            job.cancel(lambda: self._say(run, f"Stopping{job.stuck_at and ' in '}{job.stuck_at}…", urgent=True))

    def wait(self, seconds: float = float("inf")) -> None:
        end = perf_counter() + seconds
        try:
            while self._job and not self._job.answered.wait(0.1) and perf_counter() < end:
                pass
        except KeyboardInterrupt:
            self.stop()
            raise

    def pin(self, is_pinned: bool) -> None:
        with self._lock:
            run = self.run if self.run and self.run.frames and not self.error else None
            self.pinned = replace(run) if run and is_pinned else None
            if run and self.drawn and self.shown.get("ticket") == self._ticket and self.shown["frames"]:
                self._show(run, self.shown | run.shown(self.drawn, self.pinned) | {"frames": self.shown["frames"]})

    def close(self) -> None:
        self.run = None
        for job in filter(None, (self._job, self._filming)):
            job.cancel()

    def _work(self, run: Recording, stroke: str, job: Job) -> None:
        if run is not self.run:
            return
        compiling = OnCompile(partial(self._say, run, "Compiling the solver. This happens only once.", urgent=True))
        with event.install_listener("numba:compile", compiling):
            error = job.attempt(partial(self._evolve, run, stroke, job))
        note = f"Stopped{job.stuck_at and ' in '}{job.stuck_at or '.'}"
        if isinstance(error, Interrupted) and run.frames:
            error = job.attempt(partial(self._show_run, run, note=note))
        with self._lock:
            if run is not self.run:
                return
            self.error = None if isinstance(error, Interrupted) else error
            if error:
                self._show(run, {"frames": [], "note": "No result." if self.error else note})
            else:
                self._filming = Job(partial(self._film, run))
        self.on_answer()

    def _evolve(self, run: Recording, stroke: str, job: Job) -> None:
        redraw_at = perf_counter() + FIRST_PICTURE_SECONDS
        self._show_map(run.settings, stroke)
        run.problem = self.problem(run.settings)
        if self.world.exact and (not self._exact or self._exact[0] is not run.problem):
            self._say(run, "Finding the exact answer…")
            self._exact = run.problem, self.world.exact(run.problem)
            self._say(run, "Running…")
        run.exact = self._exact and self._exact[1]
        for generation in generations(run.problem, run.recipe, seed=run.seed):
            run.add(generation)
            if job.cancelled.is_set() or generation.stop_reason:
                break
            if perf_counter() > redraw_at:
                self._show_run(run, note="Running…", running=True)
                self._say(run, "Running…")
                redraw_at = perf_counter() + REDRAW_SECONDS
        self._show_run(run, note="" if run.frames[-1].stop_reason else "Stopped.")

    def _show_map(self, settings: Settings, stroke: str) -> None:
        if not self.drawn or not look_alike(self.world, settings, self.drawn.settings):
            self.drawn, self._map_id = Map(self.world, settings), self._map_id + 1
        elif stroke == self._stroke:
            return
        self._stroke = stroke
        self.view.show("map", self.drawn.shown | {"id": self._map_id, "stroke": stroke})

    def _show_run(self, run: Recording, **state: Any) -> None:
        if self.drawn and run is self.run:
            self._show(run, run.shown(self.drawn, self.pinned) | state)

    def _film(self, run: Recording, job: Job) -> None:
        """Send the earlier generations too, once the sliders have come to rest."""
        if job.cancelled.wait(REDRAW_SECONDS) or not self.drawn:
            return
        began = perf_counter()
        letters = len(str(next(run.film(self.drawn, 1))))
        count = min(FILM_FRAMES, FILM_LETTERS / letters, FILM_SECONDS / (perf_counter() - began))
        frames = []
        for frame in run.film(self.drawn, max(2, int(count))):
            if job.cancelled.is_set():
                return
            frames.append(frame)
        with self._lock:
            self._show(run, self.shown | {"frames": frames})

    def _show(self, run: Recording, shown: dict[str, Any]) -> None:
        with self._lock:
            if run is self.run:
                self.shown = shown | {"ticket": self._ticket, "map": self._map_id}
                self.view.show("run", self.shown)

    def _say(self, run: Recording, words: str, urgent: bool = False) -> None:
        with self._lock:
            if run is self.run:
                self.view.show("doing", {"ticket": self._ticket, "words": words, "urgent": urgent})
