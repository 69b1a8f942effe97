"""Timing, finding the public data, and printing a figure beside its target."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter


class Skipped(Exception):
    """A benchmark cannot run here; the message says why."""


def public_data() -> Path:
    folder = os.environ.get("GAWORKBENCH_DATA")
    if not folder or not Path(folder).is_dir():
        raise Skipped("GAWORKBENCH_DATA does not name the folder of public data sets")
    return Path(folder)


def in_turn(rivals: dict[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Median seconds of each rival. They take turns, so that a busy moment falls on all; the first round warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, work in rivals.items():
            began = perf_counter()
            work()
            seconds[name].append(perf_counter() - began)
    return {name: median(times[1:]) for name, times in seconds.items()}


def report(what: str, measured: str, target: str = "", met: bool | None = None) -> None:
    """Print one row of a Markdown table."""
    outcome = "" if met is None else "met" if met else "MISSED"
    print(f"| {what} | {measured} | {target} | {outcome} |", flush=True)
