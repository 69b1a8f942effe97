"""Skills, paths, dribbling and a match: the virtual soccer game of Zhou and Wen (2017)."""

from gaworkbench.soccer.dribbling import Dribble, dribble, potential_field, straight_run
from gaworkbench.soccer.files import load, read, read_tracking, write
from gaworkbench.soccer.match import TEAMS, Match, Team, play
from gaworkbench.soccer.problem import Obstacle, Patch, Path, PathProblem, Scene, best_path, generate
from gaworkbench.soccer.recipes import PATH_IMPROVED, PATH_PAPER, SKILL_IMPROVED, SKILL_PAPER
from gaworkbench.soccer.skills import SKILLS, Plan, SkillProblem, State, best_skills, generate_state

__all__ = [
    "PATH_IMPROVED",
    "PATH_PAPER",
    "SKILLS",
    "SKILL_IMPROVED",
    "SKILL_PAPER",
    "TEAMS",
    "Dribble",
    "Match",
    "Obstacle",
    "Patch",
    "Path",
    "PathProblem",
    "Plan",
    "Scene",
    "SkillProblem",
    "State",
    "Team",
    "best_path",
    "best_skills",
    "dribble",
    "generate",
    "generate_state",
    "load",
    "play",
    "potential_field",
    "read",
    "read_tracking",
    "straight_run",
    "write",
]
