"""The true optimum of each problem, to set beside a GA's answer."""

from itertools import pairwise

import numpy as np

from gaworkbench._checks import check_type
from gaworkbench._jit import kernel
from gaworkbench._population import Genomes
from gaworkbench.soccer.problem import Floats, Path, PathProblem, weighted_length
from gaworkbench.soccer.skills import NO_ONE, PASS, RECEIVE, Plan, SkillProblem, plan_fitness, to_bits


def best_skills(problem: SkillProblem) -> Plan:
    """Find the plan of least cost by branch and bound. Of several that tie, it is the lowest as a binary number.

    Examples
    --------
    >>> from gaworkbench import soccer
    >>> state = soccer.State(team=[(0, 0), (-15, 0)], opponents=[(2, 1)], ball=(2, 1))
    >>> best_skills(soccer.SkillProblem(state)).skills
    ('rush', 'defend')
    """
    scores, crowding, passer = check_type(problem, SkillProblem)._tables
    gains = np.array([scores] * (len(scores) + 1))
    if passer != NO_ONE:  # Until the plan is whole, a pass is taken to find the best receiver.
        gains[0, passer, PASS] = scores[:, RECEIVE].max()
    return problem.plan(to_bits(_branch_and_bound(gains, scores, crowding, passer), 2).ravel())


@kernel
def _branch_and_bound(gains: Floats, scores: Floats, crowding: Floats, passer: int) -> Genomes:
    """Give the players their skills in turn, and go back as soon as the rest cannot make up the best plan so far.

    `gains[k]` holds the scores less crowding with the first k players, and `totals[k]` the most that those k can score.
    Crowding only ever takes points away, so the rest can add no more than if they did not crowd one another.
    """
    players = len(scores)
    totals, skills = np.zeros(players + 1), np.full(players, -1)
    best, best_fitness, player = skills.copy(), -np.inf, 0
    while player >= 0:
        skill = skills[player] = skills[player] + 1
        if skill == 4:
            skills[player], player = -1, player - 1
            continue
        bound = totals[player + 1] = totals[player] + gains[player, player, skill]
        for other in range(player + 1, players):
            most = -np.inf
            for his in range(4):
                gains[player + 1, other, his] = gains[player, other, his] - crowding[player, skill, other, his]
                most = max(most, gains[player + 1, other, his])
            bound += most
        if bound < best_fitness - 1e-9 * abs(best_fitness):  # The margin is for rounding.
            continue
        if player < players - 1:
            player += 1
            continue
        fitness = plan_fitness(skills, scores, crowding, passer)
        if fitness > best_fitness:
            best, best_fitness = skills.copy(), fitness
    return best


def best_path(problem: PathProblem) -> Path:
    """Find the lattice path of least cost.

    The best path is the shortest of those that have its clearance. So find the shortest path, shut out every point
    with as little clearance as that path has, and repeat until a line has no point left.

    Examples
    --------
    >>> from gaworkbench import soccer
    >>> scene = soccer.Scene((0, 0), (50, 0), [soccer.Obstacle((20, 1), radius=2)])
    >>> path = best_path(soccer.PathProblem(scene))
    >>> round(path.length, 1), path.safe
    (50.8, True)
    """
    clearances, lines = check_type(problem, PathProblem)._clearances, pairwise(problem._layers[..., None])
    steps = [weighted_length(here, there.T - here, problem._slowness) for here, there in lines]
    candidates, least = [], -np.inf
    while (clearances > least).any(axis=1).all():
        candidates.append(_shortest(steps, np.where(clearances > least, 0, np.inf)))
        least = clearances[range(1, problem.lines + 1), candidates[-1]].min()
    return problem.path(candidates[problem.costs(np.array(candidates)).argmin()])


def _shortest(steps: list[Floats], tolls: Floats) -> Genomes:
    """Dynamic programming, line by line. A point that is shut has an infinite toll."""
    lengths, paths = tolls[0], np.zeros((tolls.shape[1], len(steps)), int)  # The shortest way to each point of a line.
    for line, step in enumerate(steps):
        ways = lengths[:, None] + step
        came_from = ways.argmin(axis=0)
        lengths, paths = ways.min(axis=0) + tolls[line + 1], paths[came_from]
        paths[:, line] = came_from
    return paths[0, 1:]
