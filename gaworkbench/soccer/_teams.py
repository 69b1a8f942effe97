"""A team is a way to choose skills and a way to choose paths."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from gaworkbench._engine import GA, check_count
from gaworkbench.soccer._improved import PATH_IMPROVED, SKILL_IMPROVED
from gaworkbench.soccer._paper import PATH_PAPER, SKILL_PAPER
from gaworkbench.soccer._planners import Planner, straight_run
from gaworkbench.soccer._skills import SKILLS, SkillProblem


@dataclass(frozen=True, repr=False)
class Team:
    """Four players and what drives them.

    Parameters
    ----------
    skills : GA or function
        A skill recipe, or `(problem, rng) -> four skill names`.
    paths : GA or function
        The planner of the player on the ball, as for `dribble`.
    teamwork : bool
        Passed on to each `SkillProblem`.
    generations : int or None
        How long a recipe evolves for one decision. None leaves it to the recipe's own limits.
    """

    name: str
    skills: GA | Callable[[SkillProblem, Generator], Sequence[str]]
    paths: GA | Planner = straight_run
    teamwork: bool = False
    generations: int | None = 20

    def __post_init__(self) -> None:
        for part in ("skills", "paths"):
            if not isinstance(chooser := getattr(self, part), GA) and not callable(chooser):
                raise ValueError(f"{part} is a recipe or a function, but got {chooser!r}.")
        if self.generations is not None:
            check_count("generations", self.generations, least=0)

    def __repr__(self) -> str:
        return f"Team({self.name!r})"


def greedy_skills(problem: SkillProblem, rng: Generator) -> list[str]:
    """Let each player take the skill that scores best for him alone."""
    return [SKILLS[skill] for skill in problem.scores.argmax(axis=1)]


def random_skills(problem: SkillProblem, rng: Generator) -> list[str]:
    """Let each player take any skill that he can use."""
    return [SKILLS[rng.choice(np.flatnonzero(usable))] for usable in problem.usable]


TEAMS: Mapping[str, Team] = MappingProxyType(
    {
        "paper": Team("paper", SKILL_PAPER, PATH_PAPER, generations=None),
        "improved": Team("improved", SKILL_IMPROVED, PATH_IMPROVED),
        "greedy": Team("greedy", greedy_skills),
        "random": Team("random", random_skills),
    }
)


def check_team(team: Team | str) -> Team:
    """Look up a name, and pass a team through."""
    if isinstance(team, Team):
        return team
    if not isinstance(team, str) or team not in TEAMS:
        raise ValueError(f"A team is a soccer.Team or one of {', '.join(map(repr, TEAMS))}, but got {team!r:.80}.")
    return TEAMS[team]
