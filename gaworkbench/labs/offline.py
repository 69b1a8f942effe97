"""A lab's runs over a grid of slider values, packed for a report that has no kernel."""

import base64
import gzip
import json
import os
from html import escape
from itertools import product
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from gaworkbench._checks import NOT_MATHEMATICS
from gaworkbench.ga import generations
from gaworkbench.labs.picture import SCRIPT, Map, still
from gaworkbench.labs.running import Recording, Session
from gaworkbench.labs.world import look_alike

RECORDED_TYPE = "application/vnd.gaworkbench.recorded+json"
RECORD_VARIABLE = "GAWORKBENCH_RECORD_SECONDS"  # Set while a report is made: the time to spend on recording a lab.
RECORDED_SCRIPT = SCRIPT + Path(__file__).with_name("recorded.js").read_text(encoding="utf-8")
MAX_BYTES = 1_900_000
FRAMES = 16


def record(first: Recording, drawn: Map, seconds: float) -> str:
    """The runs around `first` as gzipped JSON in base64. Each slider gets two to five stops, as time allows."""
    world, maps = first.world, [drawn]
    began = process_time()
    list(first.film(drawn, FRAMES))
    pace = process_time() - began + first.frames[-1].seconds
    count = int(np.clip((seconds / max(pace, 1e-3)) ** (1 / 3), 2, 5))
    population, rate = first.recipe.population, first.recipe.mutation_rate
    sliders = {
        "Population": _stops(population, [max(4, round(population * k)) for k in (0.4, 2, 0.2, 3)], count),
        "Mutation rate": _stops(rate, [min(1, (rate or 0.005) * k) for k in (5, 0, 0.3, 15, 0.1, 0.6)], count),
    }
    own = "delay_weight" if "delay_weight" in world.sliders else next(iter(world.sliders), None)
    if own:
        label, low, high, step = world.sliders[own]
        spread = [low + step * round(share * (high - low) / step) for share in (0.5, 0, 1, 0.25, 0.75)]
        sliders[label] = _stops(first.settings[own], spread, count)
    runs = []
    for size, mutation_rate, *value in product(*(stops["values"] for stops in sliders.values())):
        settings = {**first.settings, **dict(zip([own] if own else [], value, strict=True))}
        if not any(look_alike(world, settings, each.settings) for each in maps):
            maps.append(Map(world, settings))
        place = next(place for place, each in enumerate(maps) if look_alike(world, settings, each.settings))
        recipe = first.recipe.replace(population=size, mutation_rate=mutation_rate)
        runs.append(_run(Recording(world, settings, first.label, recipe, first.seed), maps[place]) | {"map": place})
    data = {
        "sliders": [{"label": label, **stops} for label, stops in sliders.items()],
        "maps": [each.shown | {"id": place} for place, each in enumerate(maps)],
        "runs": [run | {"ticket": ticket} for ticket, run in enumerate(runs)],
    }
    return _packed(data)


def _stops(present: float, others: list[float], count: int) -> dict[str, Any]:
    rounded = [each if isinstance(each, int) else float(f"{each:.6g}") for each in others]
    values = sorted(list(dict.fromkeys([present, *rounded]))[:count])
    return {"values": values, "first": values.index(present)}


def _run(run: Recording, drawn: Map) -> dict[str, Any]:
    try:
        run.problem = run.world.build(**run.settings)
        run.exact = run.world.exact and run.world.exact(run.problem)
        for generation in generations(run.problem, run.recipe, seed=run.seed):
            run.add(generation)
    except ValueError as error:  # The live lab would say so too, at these values.
        return {"frames": [], "note": str(error)}
    return run.shown(drawn) | {"frames": list(run.film(drawn, FRAMES))}


def _packed(data: dict[str, Any]) -> str:
    """Drop every other frame, and in the end the population's lines, until it is small enough; empty if it is not."""
    for halving in range(7):
        text = base64.b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)).decode()
        if len(text) <= MAX_BYTES:
            return text
        for run in data["runs"]:
            run["frames"] = [each | {"population": []} if halving > 1 else each for each in run["frames"][::-2][::-1]]
    return ""


# A lab where it cannot be live: in a report, on GitHub, or in a notebook that was saved and reopened.

# A live lab hides its picture. Where the widget's model is gone, the picture hides the widget's error.
_EITHER = """<style>.jp-OutputArea-child:has(.gw-view) + .jp-OutputArea-child:has(.gw-still),
.jp-OutputArea-child:has(+ .jp-OutputArea-child .gw-still):not(:has(.gw-view)) { display: none }</style>"""


def still_bundle(session: Session) -> dict[str, Any]:
    """The finished run as a picture and words, and with its recorded neighbours if a report is being made."""
    run, drawn, shown = session.run, session.drawn, session.shown
    if not (run and drawn and shown.get("frames")):
        return {"text/html": f'{_EITHER}<p class="gw-still">Run this cell to open the lab.</p>'}
    png = base64.b64encode(still(drawn, shown)).decode()
    alt = "The lab's map with the best solution, and the cost in each generation"
    picture = f'<img alt="{alt}" style="max-width:100%" src="data:image/png;base64,{png}">'
    words = "<br>".join(map(escape, shown["frames"][-1]["words"]))
    html = f'{_EITHER}<div class="gw-still {NOT_MATHEMATICS}">{picture}<p>{words}</p></div>'
    bundle: dict[str, Any] = {"image/png": png, "text/html": html}
    if seconds := os.environ.get(RECORD_VARIABLE):
        bundle[RECORDED_TYPE] = {"runs": record(run, drawn, float(seconds))}
    return bundle
