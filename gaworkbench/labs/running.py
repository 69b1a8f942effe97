"""A lab's work, as tasks that tell their news, and the process that does them and can always be killed."""

import base64
import gzip
import io
import os
import pickle
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from math import inf
from time import perf_counter
from typing import Any, TypeAlias

import cloudpickle
from loky.backend import get_context

from gaworkbench._workers import pack
from gaworkbench.ga import Result, generations
from gaworkbench.labs.picture import MAX_FRAMES, Film, Map, Trial, data_url, still, tally, to_json
from gaworkbench.labs.world import Plan, Setup, turned
from gaworkbench.plot.charts import breeding
from gaworkbench.plot.style import Stage
from gaworkbench.study.sweeps import row_of

FIRST_PICTURE = 0.02  # Seconds, as are the next four. A run that ends sooner shows only its end.
REDRAW = 0.3
FILMING = 0.5  # For the frames that Play goes through.
GRACE = 2.0  # How long a task may take to obey, before its worker is killed.
PATIENCE = 10.0  # For more seeds, before the lab offers to go on.
FEW_FRAMES = 6  # Of a run that nobody watches, and in a report.
MAX_RECORDING = 200_000  # Bytes.

STOP, DROP = "stop", "drop"  # The two orders: end and show the best so far; and end, as nobody is looking any more.


class Line:
    """A task's line to its lab. It tells its news, which become attributes of the lab's Run, and obeys `order`."""

    def __init__(self, tell: Callable[..., None]) -> None:
        self.tell, self.order = tell, ""
        self.wrap_up: Callable[[], None] = lambda: None  # What another thread can do for a task that is stuck.


Task: TypeAlias = Callable[[Line], None]


class Kept:
    """A result. It crosses to another process without its problem and recipe, which the lab has already."""

    def __init__(self, result: Any) -> None:
        self.result = result

    def __reduce__(self) -> Any:
        file, known = io.BytesIO(), {id(self.result.problem): "problem", id(self.result.recipe): "recipe"}

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> str | None:
                return known.get(id(value))

        Pickler(file).dump(self.result)
        return Kept, (file.getvalue(),)

    def open(self, plan: Plan) -> Result:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, name: str) -> Any:
                return plan.recipe if name == "recipe" else plan.setup.problem

        if isinstance(self.result, bytes):
            self.result = Unpickler(io.BytesIO(self.result)).load()
        return self.result  # type: ignore[no-any-return]


# The tasks.


def evolve(plan: Plan, drawn: Map | None, frames: int, line: Line) -> None:
    """Show the map, the run as it goes, and in the end up to so many frames of it."""
    film, ending = Film(plan), threading.Lock()
    redraw_at = perf_counter() + FIRST_PICTURE if frames > FEW_FRAMES else inf
    if not drawn:
        drawn = Map(plan.setup)
        line.tell(map=drawn)
    if plan.setup.world.exact:
        line.tell(doing="Finding the exact answer…")
        _ = plan.setup.optimum
        line.tell(doing="Running…")

    def show(**news: Any) -> float:
        began, last = perf_counter(), film.frames[-1]
        line.tell(picture=film.picture(drawn, [film.frame(drawn, last)]))
        line.tell(kept=Kept(last), **news)
        return perf_counter() - began

    def wrap_up() -> None:
        with ending:
            if film.frames and line.order != DROP:
                pace = show(is_done=True, doing="")
                chosen = film.some(max(FEW_FRAMES, min(frames, int(FILMING / pace))))
                shown = [film.frame(drawn, each) for each in chosen if line.order != DROP]
                line.tell(picture=film.picture(drawn, shown))

    line.wrap_up = wrap_up
    for generation in generations(plan.setup.problem, plan.recipe, seed=plan.seed):
        film.add(generation)
        if line.order or generation.stop_reason:
            break
        if perf_counter() > redraw_at:
            redraw_at = max(REDRAW, 4 * show(doing="Running…")) + perf_counter()
    wrap_up()


def repeat(plan: Plan, seeds: list[int], trials: list[Trial], pinned: list[Trial], seconds: float, line: Line) -> None:
    """Add runs with these seeds for a moment, and tally them. A run that goes on past `seconds` is given up."""
    began, setup, trials = perf_counter(), plan.setup, trials.copy()
    for seed in seeds:
        film = Film(plan)
        for last in generations(setup.problem, plan.recipe, seed=seed):
            film.add(last)
            if line.order or perf_counter() > began + seconds:
                break
        if not last.stop_reason:
            break
        gap = inf if setup.failure(last.best) else setup.gap(film.cost(last))
        numbers = [frame.number for frame in film.frames]
        trials.append(Trial(seed, row_of(last), gap, numbers, film.curves()[1]["best"]))
        if perf_counter() > began + REDRAW:
            break
    if trials and line.order != DROP:
        line.tell(trials=trials, tally=tally(setup, trials, pinned), doing="")


def step(plan: Plan, number: int, line: Line) -> None:
    stage = Stage((1, 1), dpi=100)
    stage.figure.clear()
    breeding(plan.setup.problem, plan.recipe, seed=plan.seed, generation=number, figure=stage.figure)
    stage.canvas.draw()
    line.tell(bred=data_url(stage.picture()))


def paint(drawn: Map, picture: dict[str, Any], tallied: dict[str, Any] | None, line: Line) -> None:
    line.tell(still=still(drawn, picture, tallied))


def attempt(task: Task, line: Line) -> None:
    try:
        task(line)
    except (Exception, SystemExit) as error:  # Jupyter would show nothing of it.
        line.tell(failure=error, stack=_places(traceback.walk_tb(error.__traceback__)))


def _places(frames: Any) -> list[tuple[str, int, str]]:
    return [(frame.f_code.co_filename, number, frame.f_code.co_name) for frame, number in frames]


@dataclass(eq=False)
class Run:
    """What is wanted of one plan, and what its tasks have told so far."""

    plan: Plan
    seeds: list[int]
    map: Map | None = None
    listener: Callable[["Run", Mapping[str, Any]], None] | None = None  # A live lab, which is told all news.
    trials: list[Trial] = field(default_factory=list)
    tally: dict[str, Any] | None = None
    pinned: "Run | None" = None
    patience: float = PATIENCE  # The seconds left for more seeds.
    least: int = 0  # The seeds to run however long they take.
    step: int | None = None  # The generation whose breeding is still to be shown.
    wants_still: bool = False

    def __post_init__(self) -> None:
        self.line = Line(self.hear)
        self.picture: Any = None
        self.kept: Kept | None = None
        self.is_done = False
        self.error: BaseException | None = None  # What ended the run itself; `failure` may come from any task.
        self.failure: BaseException | None = None
        self.stack: list[tuple[str, int, str]] = []  # Where a task failed or was stuck.
        self.doing, self.still = "Running…", ""

    def hear(self, **news: Any) -> None:
        vars(self).update(news)
        if "failure" in news and not self.is_done:
            self.error, self.is_done = self.failure, True
        if self.listener:
            self.listener(self, news)

    def advance(self, do: Callable[[Task, Line], None] = attempt) -> bool:
        """Do the next task, and say whether there was one."""
        done, began = len(self.trials), perf_counter()
        if self.line.order or self.failure or self.error:
            return False
        if not self.is_done:
            do(partial(evolve, self.plan, self.map, MAX_FRAMES if self.listener else FEW_FRAMES), self.line)
        elif self.step:
            number, self.step = self.step, None
            do(partial(step, self.plan, number), self.line)
        elif done < len(self.seeds) and (self.patience > 0 or done < self.least):
            pinned = self.pinned.trials if self.pinned and self.pinned.trials is not self.trials else []
            seconds = inf if done < self.least else self.patience
            do(partial(repeat, self.plan, self.seeds[done:], self.trials, pinned, seconds), self.line)
            self.patience -= perf_counter() - began
        elif self.wants_still and self.map and self.picture:
            self.wants_still = False
            do(partial(paint, self.map, self.picture, self.tally), self.line)
        else:
            return False
        return True

    def finish(self) -> None:
        while self.advance():
            pass

    def map_for(self, setup: Setup) -> Map | None:
        """This run's map, if it serves for other settings too."""
        return self.map if {*self.plan.setup.changes(setup.settings)} <= {*setup.world.undrawn} else None


def record(first: Run, stops: Mapping[str, list[float]], seconds: float) -> str:
    """The runs around `first`, for a page with no kernel, as gzipped JSON in base64.

    Every combination of the stops is run if the seconds allow each ten seeds; if not, one slider moves at a time.
    """
    plan, runs, maps = first.plan, {}, [first]
    world, start = plan.setup.world, {name: plan.values[name] for name in stops}
    pace = min((trial.row["seconds"] for trial in first.trials), default=inf)
    choices = [dict(zip(stops, values, strict=True)) for values in product(*stops.values())]
    if 10 * pace * len(choices) > seconds:
        choices = [values for values in choices if len(values.items() - start.items()) <= 1]
    for values in choices:
        run = first
        if values != start:
            setup = Setup(world, {name: values.get(name, value) for name, value in plan.setup.settings.items()})
            drawn = next(filter(None, (each.map_for(setup) for each in maps)), None)
            try:
                moved = replace(plan, setup=setup, recipe=turned(plan.recipe, values))
            except ValueError:  # The recipe cannot take these values.
                continue
            run = Run(moved, first.seeds, drawn, patience=seconds / len(choices), least=2 * (pace < seconds / 2))
            run.finish()
            if run.map and not drawn:
                maps.append(run)
        place = next((place for place, each in enumerate(maps) if each.map is run.map), 0)
        words = str(run.error or "")
        runs[to_json([stops[name].index(values[name]) for name in stops])] = [place, run.picture, run.tally, words]
    sliders = [[plan.slider(name).label, values, values.index(start[name])] for name, values in stops.items()]
    data = {"sliders": sliders, "maps": [each.map and each.map.shown for each in maps], "runs": runs}
    for _ in range(4):  # Halve the frames until it is small enough, or only the last is left.
        packed = base64.b64encode(gzip.compress(to_json(data).encode(), 6, mtime=0)).decode()
        if len(packed) <= MAX_RECORDING:
            break
        for _, picture, *_ in runs.values():
            if picture:
                picture["frames"] = picture["frames"][::-2][::-1]
    return packed


# The worker. A thread could not be ended inside compiled code, nor safely anywhere else.


class Worker:
    """A process that does one task at a time. One is kept warm, as it takes seconds to start."""

    spare: list["Worker"] = []

    def __init__(self) -> None:
        context = get_context("loky")  # It starts afresh, and needs no `__main__` guard.
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=[theirs], daemon=True)
        self.process.start()
        theirs.close()
        self.is_starting = True

    def do(self, packed: bytes, line: Line) -> bool:
        """Pass on the task's news and the line's orders. Say whether the task ended within its grace."""
        if self.is_starting:
            line.tell(doing="Starting…")
            self.is_starting = self.pipe.recv()
        self.pipe.send((packed, os.getcwd(), sys.path))
        order, deadline = "", inf
        while perf_counter() < deadline:
            if line.order not in ("", order):
                order, deadline = line.order, perf_counter() + GRACE
                self.pipe.send(order)
            if self.pipe.poll(0.002):
                news = pickle.loads(self.pipe.recv_bytes())
                if not news:
                    return True
                if "is_loading" in news and order == DROP:  # The next worker would have to begin it again.
                    deadline = perf_counter() + GRACE
                line.tell(**news)
        return False


def warm_up() -> None:
    if not Worker.spare:
        Worker.spare.append(Worker())


def in_worker(task: Task, line: Line) -> None:
    try:
        packed = pack(task)
    except Exception:  # It holds an open file or a connection, and so can run only here.
        return attempt(task, line)
    try:
        worker = Worker.spare.pop()
    except IndexError:
        worker = Worker()
    try:
        if worker.do(packed, line) and not Worker.spare:
            return Worker.spare.append(worker)
    except (EOFError, OSError):
        line.tell(failure=OSError("The run's process has died, perhaps for lack of memory. Move a slider to try again."))
    except Exception as error:  # Some news could not be unpacked.
        line.tell(failure=error)
    worker.process.terminate()
    warm_up()


def _serve(pipe: Any) -> None:
    """The worker's main thread takes orders, and looks in on the thread that does the task."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The notebook's interrupt is for the notebook.
    sending = threading.Lock()

    def tell(**news: Any) -> None:
        packed = pack(news)
        with sending:
            pipe.send_bytes(packed)

    def work(packed: bytes, folder: str, path: list[str], line: Line) -> None:
        os.chdir(folder)
        sys.path[:] = path
        attempt(lambda line: pickle.loads(packed)(line), line)
        tell()

    line, thread = Line(tell), threading.Thread()
    with suppress(EOFError, OSError):  # The notebook has gone.
        pipe.send(False)
        while True:
            if not pipe.poll(REDRAW):
                _look_in(thread, line)
            elif isinstance(message := pipe.recv(), str):
                line.order = message
            else:
                line = Line(tell)
                thread = threading.Thread(target=work, args=[*message, line])
                thread.start()
    os._exit(0)


def _look_in(thread: threading.Thread, line: Line) -> None:
    """Say that a task is compiling; or, if it has been told to stop, where it is and what it has so far."""
    frame = sys._current_frames().get(thread.ident or 0)
    stack = _places(traceback.walk_stack(frame))[::-1] if frame else []
    files = " ".join(file for file, _, _ in stack)
    if re.search(r"numba.core.compiler\.py", files):
        line.tell(is_loading=True, doing="Compiling the solver. This happens only once.")
    elif re.search(r"numba.core|importlib", files):
        line.tell(is_loading=True)
    elif stack and line.order == STOP:
        line.order = "stuck"
        line.tell(stack=stack)
        line.wrap_up()
