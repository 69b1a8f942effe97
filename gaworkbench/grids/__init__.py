"""Paths on occupancy grids, after Ko and Lee (2019)."""

from gaworkbench.grids._world import Grid

__all__ = ["Grid"]
