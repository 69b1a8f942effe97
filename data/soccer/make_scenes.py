"""Write the scenes that `soccer.load` offers: python data/soccer/make_scenes.py."""

from pathlib import Path

import numpy as np

from gaworkbench.soccer import Obstacle, Patch, Scene, write


def arc(centre: tuple[float, float], radius: float, degrees: range) -> list[Obstacle]:
    """Defenders who stand shoulder to shoulder on part of a circle."""
    angles = np.radians(degrees)
    places = centre + radius * np.column_stack((np.cos(angles), np.sin(angles)))
    return [Obstacle(place) for place in places.round(2).tolist()]


SCENES = {
    "midfield": Scene(
        start=(0, 0),
        target=(50, 0),
        obstacles=[
            Obstacle((12, 1), 2, (1, -0.5)),
            Obstacle((20, -7), 2.5, (0.5, 2.5)),
            Obstacle((31, 8), 2.5, (0, -2)),
            Obstacle((39, -1), 2, (-1.5, 0.5)),
        ],
        target_velocity=(0, 0.5),
        delayed=Patch((26, -1), 4.5),
    ),
    "cup": Scene((0, 0), (50, 0), arc((22, 0), 7, range(-100, 101, 25))),
    "ring": Scene((0, 0), (50, 0), arc((50, 0), 7, range(0, 360, 24))),
}

if __name__ == "__main__":
    for name, scene in SCENES.items():
        write(scene, Path(__file__).with_name(f"{name}.json"))
