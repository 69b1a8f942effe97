"""Maps made of cells, as grids and the slime share them: masks, the step rule, mazes and file formats."""
