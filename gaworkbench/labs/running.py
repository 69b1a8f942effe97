"""A lab's work, as tasks that tell their news, and the process that does them and can always be killed."""

import base64
import gzip
import linecache
import os
import pickle
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from html import escape
from itertools import product
from math import inf
from pathlib import Path
from time import perf_counter
from typing import Any

from loky.backend import get_context

from gaworkbench._checks import NOT_MATHEMATICS
from gaworkbench._result import Result
from gaworkbench._workers import pack
from gaworkbench.ga import generations
from gaworkbench.labs.picture import MAX_FRAMES, Film, Map, Trial, picture_url, spread, tally, to_json
from gaworkbench.labs.world import Part, Plan, Settings, Setup
from gaworkbench.plot.genes import breeding
from gaworkbench.plot.style import Stage
from gaworkbench.study.sweeps import row_of

FIRST_PICTURE = 0.02  # Seconds, as are the next four. A run that ends sooner shows only its end.
REDRAW = 0.3
FILMING = 0.3  # For the frames that Play goes through.
GRACE = 2.0  # How long a task may take to obey, before its worker is killed.
PATIENCE = 10.0  # For more seeds, before the lab offers to go on.
FEW_FRAMES = 6  # Of a run that nobody watches, and in a report.
MAX_RECORDING = 200_000  # Bytes.

STOP, DROP = "stop", "drop"  # The two orders: end and show the best so far; and end, as nobody is looking any more.


# A live lab hides its still picture. Where the widget's model is gone, the picture hides the widget's error.
EITHER = """<style>.jp-OutputArea-child:has(.gw-view) + .jp-OutputArea-child:has(.gw-still),
.jp-OutputArea-child:has(+ .jp-OutputArea-child .gw-still):not(:has(.gw-view)) { display: none }</style>"""


@dataclass
class Line:
    """A task's line to its lab. It tells its news, which become attributes of the lab's Run, and obeys `order`."""

    tell: Callable[..., None]
    order: str = ""
    wrap_up: Part = None  # What another thread can do for a task that is stuck.


# The tasks.


def evolve(plan: Plan, drawn: Map | None, is_watched: bool, line: Line) -> None:
    """Show the map, the run as it goes, and in the end its earlier generations."""
    film, ending = Film(plan), threading.Lock()
    redraw_at = perf_counter() + FIRST_PICTURE if is_watched else inf
    if not drawn:
        drawn = Map(plan.setup)
        line.tell(map=drawn)
    _ = plan.setup.exact

    def show(**news: Any) -> float:
        began, last = perf_counter(), film.frames[-1]
        bare = replace(last, problem=None, recipe=None)  # type: ignore[arg-type]  # The lab has both.
        line.tell(picture=film.picture(drawn, [last]), last=bare, **news)
        return perf_counter() - began

    def wrap_up() -> None:
        with ending:
            if film.frames and line.order != DROP:
                count = min(MAX_FRAMES, int(FILMING / show(is_done=True, doing=""))) * is_watched
                chosen = spread(film.frames, max(FEW_FRAMES, count))
                line.tell(picture=film.picture(drawn, (each for each in chosen if line.order != DROP)))

    line.wrap_up = wrap_up
    for generation in generations(plan.setup.problem, plan.recipe, seed=plan.seed):
        with ending:  # Another thread may be wrapping up, and its picture must end on its result.
            film.add(generation)
        if line.order or generation.stop_reason:
            break
        if perf_counter() > redraw_at:
            redraw_at = max(REDRAW, 4 * show(doing="Running…")) + perf_counter()
    wrap_up()


def repeat(plan: Plan, seeds: list[int], trials: list[Trial], pinned: list[Trial], patience: float, line: Line) -> None:
    """Add runs with the next seeds for a moment, and tally them. A run that outlasts the patience is given up."""
    began, setup, trials = perf_counter(), plan.setup, trials.copy()
    for seed in seeds[len(trials) :]:
        film = Film(plan)
        for last in generations(setup.problem, plan.recipe, seed=seed):
            film.add(last)
            if line.order or perf_counter() > began + patience:
                break
        if last.stop_reason:
            (best, cost), chart = film.best(last), film.chart()
            gap = inf if setup.ask("failure", best) else setup.gap(cost)
            trials.append(Trial(seed, row_of(last), gap, chart["numbers"], chart["curves"]["best"]))
        if not last.stop_reason or perf_counter() > began + REDRAW:
            break
    patience -= perf_counter() - began
    if line.order != DROP:
        line.tell(trials=trials, tally=trials and tally(setup, trials, pinned), patience=patience, doing="")


def step(plan: Plan, number: int, line: Line) -> None:
    stage = Stage((1, 1), dpi=100)
    stage.figure.clear()
    try:
        breeding(plan.setup.problem, plan.recipe, seed=plan.seed, generation=number, figure=stage.figure)
        line.tell(bred=f'<img alt="How the generation was bred" src="{picture_url(stage)}">')
    except ValueError as error:  # The run ends sooner, which is no reason to give up its other seeds.
        line.tell(bred=escape(str(error)))


def paint(plan: Plan, last: Result, picture: Settings, band: Any, line: Line) -> None:
    line.tell(still=Film(plan).still(last, picture, band))


def attempt(task: Callable[[Line], None], line: Line) -> None:
    try:
        task(line)
    except (Exception, SystemExit) as error:  # Jupyter would show nothing of it.
        line.tell(failure=error, stack=_places(traceback.walk_tb(error.__traceback__)))


def _places(frames: Any) -> list[Any]:
    return [(frame.f_code.co_filename, number, frame.f_code.co_name) for frame, number in frames]


@dataclass(eq=False)
class Run:
    """What is wanted of one plan, and what its tasks have told so far."""

    plan: Plan
    seeds: list[int]
    pinned: list[Trial]
    map: Any = None
    listener: Part = None  # A live lab's, which is called after all news.
    trials: list[Trial] = field(default_factory=list)
    patience: float = PATIENCE  # The seconds left for more seeds.
    step: int | None = None  # The generation whose breeding is still to be shown.
    wants_still = is_done = is_busy = False
    tally: Any = None
    picture: Any = None
    last: Any = None
    error: Any = None  # What ended the run itself; `failure` may come from any task.
    failure: Any = None
    stack: Any = ()  # Where a task failed or was stuck.
    doing, bred, still = "Running…", "", ""

    def __post_init__(self) -> None:
        self.line = Line(self.hear)

    def hear(self, **news: Any) -> None:
        if news.get("failure") and not self.is_done:
            news |= {"error": news["failure"], "is_done": True}
        vars(self).update(news)
        if self.listener:
            self.listener(self)

    def advance(self, do: Callable[..., None] = attempt) -> bool:
        """Do the next task, and say whether there was one."""
        if self.line.order or self.failure:
            return False
        if not self.is_done:
            task = partial(evolve, self.plan, self.map, bool(self.listener))
        elif self.step and self.last:
            task, self.step = partial(step, self.plan, self.step), None
        elif len(self.trials) < len(self.seeds) and self.patience > 0:
            task = partial(repeat, self.plan, self.seeds, self.trials, self.pinned, self.patience)
        elif self.wants_still and self.last:
            self.wants_still = False
            task = partial(paint, self.plan, self.result(), self.picture, self.tally and self.tally["band"])
        else:
            return False
        do(task, self.line)
        return True

    def result(self) -> Any:
        return self.last and replace(self.last, problem=self.plan.setup.problem, recipe=self.plan.recipe)

    def bundle(self, reported: str) -> dict[str, Any]:
        """The run as a picture and words, for a notebook's output."""
        if not self.still:
            return {"text/html": f'{EITHER}<p class="gw-still">Run this cell to open the lab.</p>'}
        alt = "The lab's map with the best solution, and the cost in each generation"
        lines = [*self.picture["frames"][-1]["words"], *([self.tally["words"], reported] if self.tally else [])]
        html = (
            f'{EITHER}<div class="gw-still {NOT_MATHEMATICS}"><img alt="{alt}" style="max-width:100%" '
            f'src="{self.still}"><p>{"<br>".join(map(escape, lines))}</p></div>'
        )
        return {"image/png": self.still.partition(",")[2], "text/html": html, "text/plain": str(self.plan)}

    def map_for(self, setup: Setup) -> Any:
        """This run's map, if it serves for other settings too."""
        return self.map if self.plan.setup.changes(setup.settings) <= {*setup.world.undrawn} else None

    def place(self) -> str:
        """The innermost place in the stack that is neither ours nor a library's, in words; empty if there is none."""
        others = "<", str(Path(os.__file__).parent), str(Path(__file__).parents[1])
        for file, number, name in reversed(self.stack):
            if not file.startswith(others) and "-packages" not in file:
                where = "its cell" if "ipykernel" in file else Path(file).name
                return f" in {name}, line {number} of {where}: {linecache.getline(file, number).strip()}"
        return ""


# The runs that a report plays without a kernel.


def record(first: Run, paper: Settings, seconds: float, reported: str) -> str:
    """The runs around `first`, as gzipped JSON in base64.

    Every combination of the sliders' stops is run if the seconds allow each ten seeds; if not, one moves at a time.
    """
    plan, runs, drawn = first.plan, dict[str, Any](), {id(first.map): first}
    names = dict.fromkeys(["population", "mutation_rate", "delay_weight", *plan.setup.world.sliders])
    start = dict([(name, plan.values[name]) for name in names if name in plan.values][:3])
    stops = {name: _stops(plan, name, paper.get(name, value)) for name, value in start.items()}
    choices = [dict(zip(stops, values, strict=True)) for values in product(*stops.values())]
    if 10 * min((trial.row["seconds"] for trial in first.trials), default=inf) * len(choices) > seconds:
        choices = [values for values in choices if len(values.items() - start.items()) <= 1]
    for values in choices:
        with suppress(ValueError):  # The recipe cannot take these values.
            run, moved = first, plan.moved(values)
            if values != start:
                known = next(filter(None, (each.map_for(moved.setup) for each in drawn.values())), None)
                run = Run(moved, first.seeds, [], known, patience=seconds / len(choices))
                while run.advance():
                    pass
            drawn.setdefault(id(run.map), run)
            key = ",".join(str(stops[name].index(value)) for name, value in values.items())
            runs[key] = [[*drawn].index(id(run.map)), run.picture, run.tally, str(run.error or "")]
    sliders = [[plan.slider(name).label, values, values.index(start[name])] for name, values in stops.items()]
    maps = [run.map and run.map.shown for run in drawn.values()]
    data = {"sliders": sliders, "maps": maps, "runs": runs, "reported": reported}
    for _ in range(4):  # Halve the frames until it is small enough, or only the last is left.
        packed = base64.b64encode(gzip.compress(to_json(data).encode(), 6, mtime=0)).decode()
        if len(packed) <= MAX_RECORDING:
            break
        for _, picture, *_ in runs.values():
            if picture:
                picture["frames"] = picture["frames"][::-2][::-1]
    return packed


def _stops(plan: Plan, name: str, papers: float) -> list[float]:
    """Three values for a slider: the present one, the paper's, and others."""
    value, (_, low, high, step, _) = plan.values[name], plan.slider(name)
    others = {"population": [max(4, value * 2 // 5), 2 * value], "mutation_rate": [min(1, 5 * value), 0, 0.01]}
    across = [low + step * round(share * (high - low) / step) for share in (0.25, 1, 0)]
    return sorted([*dict.fromkeys([value, papers, *(round(each, 9) for each in others.get(name, []) + across)])][:3])


# The worker. A thread could not be ended inside compiled code, nor safely anywhere else.

_SPARE: list["Worker"] = []  # One is kept warm, as it takes seconds to start.


class Worker:
    """A process that does one task at a time."""

    def __init__(self) -> None:
        context = get_context("loky")  # It starts afresh, and needs no `__main__` guard.
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=[theirs], daemon=True)
        self.process.start()
        theirs.close()
        self.is_ready = False

    def do(self, packed: bytes, line: Line) -> bool:
        """Pass on the task's news and the line's orders. Say whether the task ended within its grace."""
        self.is_ready = self.is_ready or self.pipe.recv()
        self.pipe.send((packed, Path.cwd(), sys.path))
        order, deadline = "", inf
        while perf_counter() < deadline:
            if line.order not in ("", order):
                order, deadline = line.order, perf_counter() + GRACE
                self.pipe.send(order)
            if self.pipe.poll(0.002):
                news = self.pipe.recv()
                if not news:
                    return True
                if "is_loading" in news and order == DROP:  # The next worker would have to begin it again.
                    deadline = perf_counter() + GRACE
                line.tell(**news)
        return False


def warm_up() -> None:
    if not _SPARE:
        _SPARE.append(Worker())


def in_worker(task: Callable[[Line], None], line: Line) -> None:
    try:
        packed = pack(task)
    except Exception:  # It holds an open file or a connection, and so can run only here.
        return attempt(task, line)
    try:
        worker = _SPARE.pop()
    except IndexError:
        worker = Worker()
    try:
        if worker.do(packed, line) and not _SPARE:
            return _SPARE.append(worker)
    except (EOFError, OSError):
        line.tell(failure=OSError("The run's process has died, perhaps for lack of memory."))
    except Exception as error:  # Some news could not be unpacked.
        line.tell(failure=error)
    worker.process.terminate()
    warm_up()


def _serve(pipe: Any) -> None:
    """The worker's main thread takes orders, and looks in on the thread that does the task."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The notebook's interrupt is for the notebook.
    sending = threading.Lock()

    def tell(**news: Any) -> None:
        with sending:
            pipe.send_bytes(pack(news))

    def work(packed: bytes, folder: Path, path: list[str], line: Line) -> None:
        os.chdir(folder)
        sys.path[:] = path
        attempt(lambda line: pickle.loads(packed)(line), line)
        with looking:  # So that this is the task's last news.
            tell()

    line, thread, looking = Line(tell), threading.Thread(), threading.Lock()
    with suppress(EOFError, OSError):  # The notebook has gone.
        pipe.send(True)
        while True:
            if not pipe.poll(REDRAW):
                with looking:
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
    if re.search(r"numba\W+core\W+compiler\.py", str(stack)):
        line.tell(is_loading=True, doing="Compiling the solver. This happens only once.")
    elif re.search(r"numba\W+core|importlib", str(stack)):
        line.tell(is_loading=True)
    elif stack and line.order == STOP:
        line.order = "stuck"
        line.tell(stack=stack)
        if line.wrap_up:
            line.wrap_up()
