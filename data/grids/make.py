"""Makes the worlds in this folder: `python data/grids/make.py`. Each has the seed of its size."""

from pathlib import Path

from gaworkbench import grids

WORLDS = [
    ("world", "blocks", 20),
    ("world", "blocks", 50),
    ("world", "blocks", 100),
    ("rooms", "rooms", 41),
    ("maze", "maze", 31),
]

if __name__ == "__main__":
    for name, kind, size in WORLDS:
        grids.write(grids.generate(size, kind, seed=size), Path(__file__).with_name(f"{name}{size}.txt"))
