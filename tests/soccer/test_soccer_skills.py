import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import soccer

TEAM, OPPONENTS = [(0, 0), (10, 5), (-10, 0), (-20, 3)], [(3, 4), (12, -8), (18, 0), (-6, 9)]


def test_the_papers_example_decodes_to_skills_2_1_3_4():
    plan = soccer.SkillProblem(soccer.State(TEAM, OPPONENTS, holder=0)).plan([0, 1, 0, 0, 1, 0, 1, 1])
    assert [soccer.SKILLS.index(skill) + 1 for skill in plan.skills] == [2, 1, 3, 4]


def test_a_rush_scores_as_printed_and_the_fitness_is_the_sum():
    problem = soccer.SkillProblem(soccer.State(TEAM, OPPONENTS, ball=(3, 4)))
    rushes = [100 - math.dist(player, (3, 4)) - 3 * math.dist((3, 4), (-25, 0)) for player in TEAM]
    assert problem.scores[:, 2] == pytest.approx(rushes)
    assert problem.plan([1, 0] * 4).cost == pytest.approx(-sum(rushes))


@pytest.mark.parametrize("seed", range(6))
def test_only_the_holder_shoots_or_passes_in_a_best_plan(seed):
    state = soccer.generate_state(4, seed=seed, attacking=seed % 2 == 0)
    skills = soccer.best_skills(soccer.SkillProblem(state)).skills
    assert {skill for player, skill in enumerate(skills) if player != state.holder} <= {"rush", "defend"}


@pytest.mark.parametrize("players", [1, 2, 4, 8])
@pytest.mark.parametrize("attacking", [False, True])
@pytest.mark.parametrize("teamwork", [False, True])
def test_best_skills_is_the_first_least_of_all_chromosomes(teamwork, attacking, players):
    plans = np.array(list(itertools.product([0, 1], repeat=2 * players)))
    states = [soccer.generate_state(players, seed=seed, attacking=attacking) for seed in range(20)]
    huddle = replace(states[0], team=[(1, 1)] * players)  # Full of ties.
    for problem in (soccer.SkillProblem(state, teamwork) for state in [*states, huddle]):
        assert soccer.best_skills(problem) == problem.plan(plans[problem.costs(plans).argmin()])


def test_without_teamwork_each_of_eleven_takes_his_own_best():
    problem = soccer.SkillProblem(soccer.generate_state(11, seed=1))
    assert soccer.best_skills(problem).cost == pytest.approx(-problem.scores.max(axis=1).sum())


def test_two_need_not_chase_one_ball():
    state = soccer.State([(0, 1), (0, -1)], [(1, 0)], ball=(1, 0))
    assert soccer.best_skills(soccer.SkillProblem(state)).skills == ("rush", "rush")
    together = soccer.SkillProblem(state, teamwork=True)
    assert together.plan([1, 0, 1, 0]).cost == pytest.approx(40 - together.scores[:, 2].sum())
    assert soccer.best_skills(together).skills.count("rush") == 1


def test_a_pass_needs_a_receiver():
    problem = soccer.SkillProblem(soccer.State([(-10, 0), (15, 0)], [(-9, 0)], holder=0), teamwork=True)
    offered, alone = problem.plan([0, 1, 0, 1]), problem.plan([0, 1, 0, 0])
    assert (problem.receiver(offered.skills), problem.receiver(alone.skills)) == (1, None)
    assert -offered.cost - problem.scores[1, 1] == pytest.approx(100 - 3 * 1 - 25 - 3 * 10)
    assert -alone.cost - problem.scores[1, 0] < problem.scores[0, 2]


def test_the_first_population_has_no_duplicates_and_so_at_most_256():
    problem = soccer.SkillProblem(soccer.generate_state(4, seed=1))
    result = gw.evolve(problem, soccer.SKILL_PAPER.replace(population=256, max_generations=0), seed=1)
    assert len(np.unique(result.population.genomes, axis=0)) == 256
    assert result.best == soccer.best_skills(problem)
    with pytest.raises(ValueError, match="population=256 or less"):
        gw.evolve(problem, soccer.SKILL_PAPER.replace(population=257))


def test_the_improved_recipe_solves_eleven_players_within_the_papers_budget():
    problem = soccer.SkillProblem(soccer.generate_state(11, seed=2), teamwork=True)
    result = gw.evolve(problem, soccer.SKILL_IMPROVED, seed=1)
    assert result.best == soccer.best_skills(problem)
    assert result.evaluations == gw.evolve(problem, soccer.SKILL_PAPER, seed=1).evaluations == 10_020


@pytest.mark.parametrize("genes", [[2] * 8, [-1] * 8, [0] * 7, [0.5] * 8])
def test_a_users_operator_cannot_slip_bad_bits_to_the_kernel(genes):
    recipe = soccer.SKILL_PAPER.replace(mutate=lambda problem, plans, rate, rng: np.tile(genes, (len(plans), 1)))
    with pytest.raises(ValueError, match=r"gene|shape"):
        gw.evolve(soccer.SkillProblem(soccer.generate_state(4, seed=1)), recipe)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"holder": 4}, "holder is at most 3"),
        ({"holder": None}, "either holder="),
        ({"ball": (0, 0)}, "either holder="),
        ({"team": [(0, math.nan)]}, r"y of team\[0\]"),
        ({"team": TEAM * 3}, "1 to 11 players"),
        ({"opponents": []}, "1 to 11 players"),
        ({"pitch": (50, 0)}, "y of pitch must be above 0"),
    ],
)
def test_a_bad_state_is_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        soccer.State(**{"team": TEAM, "opponents": OPPONENTS, "holder": 0, **changes})
