"""One run as the lab remembers it, and its numbers in words."""

import math
from bisect import bisect_right
from typing import Any

import numpy as np

from gaworkbench._engine import GA, Generation
from gaworkbench.labs._definition import World

MAX_FRAMES = 400
PLAYED_FRAMES = 80
MAX_BYTES = 200 * 2**20


class Recording:
    """The generations of a run, thinned evenly when there are too many to keep."""

    def __init__(self, world: World, problem: Any, label: str, recipe: GA, exact: Any) -> None:
        self.world, self.problem, self.label, self.recipe, self.exact = world, problem, label, recipe, exact
        self.optimum = None if exact is None else float(world.cost(problem, exact))
        self.axis_label, self.charted = world.charted.get(label, ("cost that the GA minimises", np.asarray))
        self.frames: list[Generation] = []
        self.stride = 1

    def add(self, generation: Generation) -> None:
        if self.frames and self.frames[-1].number % self.stride:
            self.frames.pop()  # It was kept only for being the latest.
        self.frames.append(generation)
        size = len(self.frames)
        if size > MAX_FRAMES or (size > 3 and size * generation.population.genomes.nbytes > MAX_BYTES):
            self.stride *= 2
            self.frames = [frame for frame in self.frames if frame.number % self.stride == 0 or frame is generation]

    def at(self, number: int) -> Generation:
        """The last generation kept that is not after `number`."""
        return self.frames[bisect_right(self.frames, number, key=lambda frame: frame.number) - 1]

    def played_after(self, number: int) -> int:
        """The generation that playback shows next: it skips through a long run, and starts over from the end."""
        last = self.frames[-1].number
        return 0 if number >= last else min(last, number + max(self.stride, last // PLAYED_FRAMES))

    def standing(self, best: Any) -> str:
        """A solution beside the exact answer."""
        world = self.world
        exact = "" if self.optimum is None else f"{world.exact_name} {self.optimum:.5g}"
        if world.failure and (failure := world.failure(self.problem, best)):
            return f"{failure.rstrip('.')}. {exact and f'{world.cost_name}: {exact}'}"
        cost = float(world.cost(self.problem, best))
        if self.optimum is None:
            return f"{world.cost_name}: best {cost:.5g}"
        if math.isclose(cost, self.optimum, rel_tol=1e-9):
            gap = "0% (optimal)"
        else:
            gap = f"{(cost - self.optimum) / abs(self.optimum):.2%}" if self.optimum else f"{cost:.5g}"
        return f"{world.cost_name}: best {cost:.5g}, {exact}, gap {gap}"

    def progress(self, generation: Generation) -> str:
        recipe = f"{self.label}, population {self.recipe.population}, mutation rate {self.recipe.mutation_rate:g}"
        work = f"{generation.evaluations:,} evaluations in {generation.seconds:.2g} s"
        return f"{recipe}; generation {generation.number} of {self.frames[-1].number}, {work}"
