"""Makes the worlds in this folder: `python data/grids/make.py`. Each one's seed is its size.

The rooms and the maze that ship come from commit dd62a08. Another version may dig others of the same kind.
"""

from pathlib import Path

from gaworkbench import grids

WORLDS = [  # Name, size, kind, and the share of mud.
    ("world", 20, "blocks", 0.0),
    ("world", 50, "blocks", 0.0),
    ("world", 100, "blocks", 0.0),
    ("marsh", 40, "blocks", 0.3),
    ("rooms", 41, "rooms", 0.0),
    ("maze", 31, "maze", 0.0),
]

if __name__ == "__main__":
    for name, size, kind, mud in WORLDS:
        grids.write(grids.generate(size, kind, mud=mud, seed=size), Path(__file__).with_name(f"{name}{size}.txt"))
