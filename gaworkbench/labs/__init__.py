"""Sliders over a live picture: a lab for each world, and the shell for one of your own."""

from gaworkbench.labs.builtin import grids, routes, slime, soccer
from gaworkbench.labs.lab import Lab
from gaworkbench.labs.world import Slider, World

__all__ = ["Lab", "Slider", "World", "grids", "routes", "slime", "soccer"]
