"""Slimes that nobody bred. They have the same senses as the rest, and never bump."""

from gaworkbench.slime._senses import CLOCKWISE, Situation
from gaworkbench.slime._slime import Slime


def baselines(drying_time: int = 100) -> dict[str, Slime]:
    """Return the "random walk", the "wall follower" and the "driest neighbour", by name.

    Examples
    --------
    >>> from gaworkbench import slime
    >>> baselines()["wall follower"].walk(slime.generate(15, "perfect", seed=1)).solved
    True
    """
    return {
        "random walk": Slime.from_rule(_any_free_side, drying_time=0),
        "wall follower": Slime.from_rule(_left_hand_on_the_wall, drying_time=2),  # It only needs its last cell.
        "driest neighbour": Slime.from_rule(_driest_sides, drying_time=drying_time),
    }


def _any_free_side(situation: Situation) -> str:
    return situation.free


def _left_hand_on_the_wall(situation: Situation) -> str:
    """Take the first free side clockwise from the way it came: left, else straight on, else right, else back."""
    is_first_step = situation.ranks.count(0) > 1  # With no trail yet, it turns its back on a wall.
    behind = (situation.walls or "N")[0] if is_first_step else min(situation.free, key=situation.rank)
    return next(side for side in (2 * CLOCKWISE)[CLOCKWISE.index(behind) + 1 :] if side in situation.free)


def _driest_sides(situation: Situation) -> str:
    driest = max(map(situation.rank, situation.free))
    return "".join(side for side in situation.free if situation.rank(side) == driest)
