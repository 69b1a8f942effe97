"""Sliders over a live picture: a lab for each world, and the shell for one of your own."""

from gaworkbench.labs._grids import grids
from gaworkbench.labs._routes import routes
from gaworkbench.labs._slime import slime
from gaworkbench.labs._soccer import soccer
from gaworkbench.labs.lab import Lab
from gaworkbench.labs.world import Slider, World

__all__ = ["Lab", "Slider", "World", "grids", "routes", "slime", "soccer"]
