import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import operators, slime
from gaworkbench.slime import recipes, rules
from gaworkbench.slime.problem import WALL

RECIPES = {"paper": slime.PAPER, "lamarckian": slime.LAMARCKIAN, "improved": slime.IMPROVED}
every_recipe = pytest.mark.parametrize(
    "recipe", [recipe.replace(population=8, max_generations=3) for recipe in RECIPES.values()], ids=RECIPES
)


@pytest.fixture(scope="module")
def training():
    return slime.generate_many(150, seed=0)


@pytest.fixture(scope="module")
def bred(training):
    return gw.evolve(slime.MazeProblem(training), slime.IMPROVED, seed=1)


@pytest.fixture
def problem():
    return slime.MazeProblem([slime.load("marsh"), slime.generate(7, seed=0)], max_steps=200)


def test_improved_beats_the_driest_neighbour_on_unseen_mazes(training, bred):
    unseen = slime.generate_many(500, seed=1, unlike=training)
    walks = bred.best.walks(unseen, seed=0)
    assert walks.solved.mean() >= 0.99
    assert walks.steps.mean() <= 0.9 * slime.baselines()["driest neighbour"].walks(unseen, seed=0).steps.mean()
    assert bred.history.filter(like="walks").sum().sum() <= 1_000_000
    assert bred.history.successes[0] < 0.5 * bred.history.walks[0]  # It did not start out knowing how.


def test_improved_solves_contest_mazes_it_never_saw(bred, public_data):
    contest = [slime.read(file) for file in sorted((public_data / "micromouse" / "classic").iterdir())]
    assert bred.best.walks(contest, repeats=20, max_steps=5000, seed=0).solved.mean() >= 0.9


def test_the_winners_cost_is_that_of_fresh_walks_on_the_mazes_as_given():
    maze = slime.load("marsh")
    for recipe in RECIPES.values():
        result = gw.evolve(slime.MazeProblem(maze, delay_weight=3), recipe.replace(max_generations=10), seed=0)
        costs = result.best.walks(maze, repeats=2000, delay_weight=3, seed=9).cost
        assert result.best.cost == result.cost == pytest.approx(costs.mean(), abs=4 * costs.std() / 50**0.5 + 1e-9)


@pytest.fixture
def kernel_calls(monkeypatch):
    """The terrain, the number of walks and the step limit of each call to the compiled simulator."""
    calls, walk = [], rules._walk

    def spy(tables, rows, terrain, exits, course, learning, seed, first, end, *rest):
        calls.append((terrain, end - first, course[-1]))
        walk(tables, rows, terrain, exits, course, learning, seed, first, end, *rest)

    monkeypatch.setattr(rules, "_walk", spy)
    return calls


@every_recipe
def test_training_walks_only_the_problems_mazes(recipe, training, kernel_calls):
    gw.evolve(slime.MazeProblem(training[:30]), recipe, seed=0)
    walked = {(terrain.reshape(17, 17)[1:-1, 1:-1] == WALL).tobytes() for terrain, _, _ in kernel_calls}
    assert walked == {maze.walls.tobytes() for maze in training[:30]}


@every_recipe
def test_the_history_counts_every_walk(recipe, problem, kernel_calls):
    counted = gw.evolve(problem, recipe, seed=0).history.filter(like="walks").sum().sum()
    assert counted == sum(walks for _, walks, _ in kernel_calls)


def test_long_work_returns_to_python_often_enough_for_ctrl_c(kernel_calls, monkeypatch):
    agent, maze = slime.Slime.from_rule(lambda _: None), slime.load("memory")
    whole = agent.walks(maze, repeats=100, seed=0)
    kernel_calls.clear()
    monkeypatch.setattr(rules, "BATCH_STEPS", 9000)
    assert agent.walks(maze, repeats=100, seed=0).equals(whole)
    assert max(walks * limit for _, walks, limit in kernel_calls) <= 9000


@every_recipe
def test_any_number_of_threads_gives_one_result(recipe, training, kernel_calls, monkeypatch):
    results, calls = [], []
    for threads in "137":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(gw.evolve(slime.MazeProblem(training[:3]), recipe, seed=0))
        calls.append(len(kernel_calls))
        kernel_calls.clear()
    assert calls[0] < calls[2]  # The work really was shared out.
    for result in results[1:]:
        assert result.history.equals(results[0].history)
        assert (result.population.genomes == results[0].population.genomes).all()


def test_a_roaming_slime_starts_within_reach_and_its_exit_is_not():
    pockets, rng = slime.Maze([[0, 0, 1, 0], [1, 1, 1, 0]], (0, 0), (1, 0)), np.random.default_rng(0)
    _, starts, exits, *_ = zip(*(recipes._roam(pockets, 7, rng) for _ in range(500)), strict=True)
    assert set(starts) == {(0, 0), (1, 0)}
    assert {exit for (exit,) in exits} == set(product(range(-1, 5), range(-1, 3))) - {(0, 0), (1, 0)}


def test_improved_learns_a_users_own_mixed_list():
    hall = np.zeros((9, 30), bool)
    hall[1:, 10] = hall[:-1, 20] = True
    large = slime.generate(25, "perfect", seed=0)
    own = [slime.Maze(hall, (29, 4), [(0, 8), (3, 8)]), slime.Maze(large.walls, (23, 1), (11, 11)), slime.load("marsh")]
    agent = gw.evolve(slime.MazeProblem(own), slime.IMPROVED, seed=0).best
    assert agent.walks(own, repeats=50, seed=1).groupby("maze").solved.mean().min() >= 0.95
    assert agent.walks(slime.generate_many(100, seed=0, unlike=own), seed=1).solved.mean() >= 0.99


def test_memory_is_what_solves_the_memory_maze():
    maze = slime.load("memory")
    dry, wet = (gw.evolve(slime.MazeProblem(maze, drying_time=t), slime.LAMARCKIAN, seed=0).best for t in (0, 100))
    assert dry.walks(maze, repeats=100, seed=0).solved.mean() < 0.5
    assert wet.walk(maze, seed=0).steps == slime.shortest_walk(maze).steps


@every_recipe
@pytest.mark.parametrize("ties", ["shared", "fixed"])
def test_one_seed_gives_one_result(recipe, problem, ties):
    problem = dataclasses.replace(problem, ties=ties)
    first = gw.evolve(problem, recipe, seed=3)
    second = gw.evolve(*pickle.loads(pickle.dumps((problem, recipe))), seed=3)
    assert first.best == second.best != gw.evolve(problem, recipe, seed=4).best
    assert first.history.equals(second.history)
    assert first.history.moves.add(first.history.bumps).le(200 * first.history.walks).all()


@every_recipe
def test_mutation_rate_sets_how_much_changes(recipe, problem):
    genomes = gw.evolve(problem, recipe, seed=0).population.genomes
    before, known = genomes.copy(), genomes >= 0
    mutants = [recipe.mutate(problem, genomes, rate, np.random.default_rng(0)) for rate in (0, 0.2, 1)]
    none, some, most = ((mutant != genomes)[known].mean() for mutant in mutants)
    assert none == 0 < some < 0.4 and most > 0.7
    assert (genomes == before).all() and (mutants[2][~known] == -1).all()


def test_crossover_passes_on_whole_rules_and_loses_none(problem):
    mothers, fathers = np.full((2, 200, 1144, 10), -1, np.int8)
    mothers[:, [0, 1]], fathers[:, [1, 2]] = 0, 3
    parents = problem, mothers.reshape(200, -1), fathers.reshape(200, -1)
    children = slime.PAPER.crossover(*parents, 1.0, np.random.default_rng(0)).reshape(mothers.shape)
    assert (children[:, 0] == 0).all() and (children[:, 2] == 3).all() and (children[:, 3:] == -1).all()
    assert set(children[:, 1].sum(axis=1).tolist()) == {0, 30}
    assert (slime.PAPER.crossover(*parents, 0.0, np.random.default_rng(0)) == parents[1]).all()


@every_recipe
def test_random_search_is_a_control(recipe, problem):
    assert gw.evolve(problem, operators.random_search(recipe, 60), seed=0).evaluations <= 60


@every_recipe
@pytest.mark.parametrize(
    "spoil", [lambda g: g + 9, lambda g: g - 9, lambda g: g / 2, lambda g: g[:, :-1], lambda g: g.astype(int) + 256]
)
def test_a_users_operator_cannot_reach_the_kernel_with_nonsense(recipe, problem, spoil):
    broken = recipe.replace(mutate=lambda problem, genomes, rate, rng: spoil(genomes), survive=operators.elitism(0))
    with pytest.raises(ValueError, match="mutate=<lambda>"):
        gw.evolve(problem, broken, seed=0)


def test_a_store_tells_a_changed_maze_from_an_equal_one(tmp_path):
    def stored_run(mud):
        problems = {"mine": slime.MazeProblem(slime.Maze([[0, 0, 0]], (0, 0), (2, 0), [[0, mud, 0]]), delay_weight=3)}
        recipes = {"short": slime.IMPROVED.replace(max_generations=3)}
        with ThreadPoolExecutor(1) as pool:
            return gw.sweep(problems, recipes, 1, executor=pool, store=tmp_path / "runs.sqlite", progress=False)

    first, muddy, again = map(stored_run, (0, 1, 0))
    assert (first.cost[0], muddy.cost[0]) == (-998, -996)
    assert again.equals(first)  # Its seconds too.


def test_a_half_empty_rule_is_refused(problem):
    with pytest.raises(ValueError, match="empty slots"):
        gw.evolve(problem, slime.PAPER.replace(mutate=operators.redraw(4)), seed=0)


@every_recipe
def test_refusals_come_before_the_run(recipe, problem):
    with pytest.raises(ValueError, match="2 GiB"):
        gw.evolve(problem, recipe.replace(population=10**6))
    with pytest.raises(ValueError, match="MazeProblem"):
        gw.evolve(problem.mazes[0], recipe)


@pytest.mark.parametrize(
    "bad",
    [{"mazes": []}, {"mazes": "a.txt"}, {"delay_weight": -1}, {"drying_time": 0.5}, {"max_steps": 0}, {"ties": 1}],
)
def test_a_problem_checks_its_arguments(problem, bad):
    with pytest.raises(ValueError, match="(?i)" + next(iter(bad)).removesuffix("s")):
        dataclasses.replace(problem, **bad)
