import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from slime.literal import draws_of, literal_walk

import gaworkbench as gw
from gaworkbench import slime

seeds = st.integers(0, 2**32)


@st.composite
def mazes(draw):
    """Any shape, no border, scattered walls and mud, and up to three exits."""
    rng = np.random.default_rng(draw(seeds))
    shape = draw(st.integers(1, 12)), draw(st.integers(2, 12))
    walls = rng.random(shape) < draw(st.sampled_from([0.0, 0.15, 0.3]))
    free = rng.permutation(np.argwhere(~walls)[:, ::-1])
    assume(len(free) > 1)
    try:
        return slime.Maze(walls, free[0], free[1 : 1 + draw(st.integers(1, 3))], rng.random(shape) < 0.3)
    except gw.NoRouteError:
        assume(False)


def patchy_slime(seed, **senses):
    """Random rules for half of the situations."""
    rng = np.random.default_rng(seed)
    moves = iter(rng.choice(list("EWSN"), (2000, 10)).view("U10").ravel().tolist())
    return slime.Slime.from_rule(lambda _: next(moves) if rng.random() < 0.5 else None, **senses)


def graph_of(maze, beta):
    graph = nx.grid_2d_graph(maze.width, maze.height).to_directed()
    graph.remove_nodes_from((x, y) for y, x in np.argwhere(maze.walls))
    nx.set_edge_attributes(graph, {(a, b): beta if maze.delayed[b[::-1]] else 1 for a, b in graph.edges}, "weight")
    return graph


@given(mazes(), seeds, st.sampled_from([0, 1, 2, 7, 100]), st.sampled_from(["shared", "fixed"]))
def test_simulator_follows_the_post_step_for_step(maze, seed, drying_time, ties):
    agent = patchy_slime(seed, drying_time=drying_time, ties=ties)
    walk = agent.walk(maze, max_steps=300, delay_weight=2.5, seed=seed)
    cells, fitness = literal_walk(
        agent.rules, maze, draws_of(seed), max_steps=300, drying_time=drying_time, ties=ties, beta=2.5
    )
    assert list(map(tuple, walk.cells.tolist())) == cells
    assert walk.cost == -fitness
    assert walk.solved == (cells[-1] in maze.goals)


@given(st.lists(mazes(), min_size=2, max_size=4), seeds)
def test_a_batch_leaves_no_wetness_or_rules_behind(several, seed):
    agent = patchy_slime(seed)
    table = agent.walks(several, repeats=2, max_steps=60, delay_weight=3, seed=seed)
    walks = [
        literal_walk(agent.rules, several[i], draws_of(seed, k), max_steps=60, beta=3) for k, i in enumerate(table.maze)
    ]
    assert table.cost.tolist() == [-fitness for _, fitness in walks]
    assert table.steps.tolist() == [len(cells) - 1 for cells, _ in walks]


@pytest.mark.parametrize(
    ("recipe", "reading"),
    [(slime.PAPER, {})]
    + [(slime.LAMARCKIAN, each) for each in ({}, {"use": "any move"}, {"use": "nothing"}, {"disuse": False})],
)
@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_training_keeps_the_rules_of_a_literal_life(recipe, reading, dtype):
    problem = slime.MazeProblem(slime.load("marsh"), delay_weight=2)
    genomes = recipe.encoding.initialise(problem, 1, None).astype(dtype)
    (cost,) = recipe.encoding.cost(problem, genomes, np.random.default_rng(5), **reading).values
    rules = {}
    life = {"use": "new cell", "disuse": True} | reading if recipe is slime.LAMARCKIAN else {}
    _, fitness = literal_walk(rules, problem.mazes[0], draws_of(5), beta=2, **life)
    assert cost == -fitness
    assert recipe.encoding.decode(problem, genomes[0], cost).rules == rules


def test_walking_changes_neither_the_slime_nor_the_next_walk():
    agent, maze = patchy_slime(2), slime.load("memory")
    before, first = agent.rules, agent.walk(maze, seed=1)
    assert set(first.situations) - set(before)  # It did have to invent rules.
    assert agent.walk(maze, seed=2) != first
    assert agent.walk(maze, seed=1) == first
    assert agent.rules == before
    assert not pickle.loads(pickle.dumps(agent)).table.flags.writeable


def test_a_slime_saved_with_the_release_still_finds_its_way():
    agent = slime.Slime.load(Path(__file__).parents[1] / "released" / "slime.json")
    costs = agent.walks(slime.load("memory"), repeats=500, seed=0).cost
    assert costs.median() == pytest.approx(-932, abs=8)  # The release's walks cost -932, -924 and -932.


def test_the_edge_is_a_wall_and_a_bump_repeats_the_cell():
    walk = slime.Slime.from_rule(lambda _: "N").walk(slime.Maze([[0, 0]], (0, 0), (1, 0)), max_steps=3)
    assert walk.cells.tolist() == [[0, 0]] * 4
    assert (walk.solved, walk.steps, walk.bumps, walk.cost) == (False, 3, 3, 30)


def test_the_last_step_may_reach_the_exit():
    east, corridor = slime.Slime.from_rule(lambda _: "E"), slime.Maze([[0] * 4], (0, 0), (3, 0))
    assert [east.walk(corridor, max_steps=limit).solved for limit in (0, 2, 3)] == [False, False, True]
    assert east.walk(corridor).wetness().tolist() == [[97, 98, 99, 100]]
    assert east.walk(corridor).wetness(1).tolist() == [[99, 100, 0, 0]]


def test_a_start_on_the_exit_needs_no_step():
    maze = slime.Maze([[0]], (0, 0), (0, 0))
    for walk in (patchy_slime(0).walk(maze), slime.shortest_walk(maze)):
        assert (walk.solved, walk.cells.tolist(), walk.length) == (True, [[0, 0]], 0)


def test_the_step_limit_grows_with_the_maze():
    north = slime.Slime.from_rule(lambda _: "N")
    assert [north.walk(slime.generate(size, seed=0)).steps for size in (5, 15, 33)] == [900, 900, 4 * 33 * 33]


@given(mazes(), st.sampled_from([0.5, 1.0, 4.0]), seeds)
def test_shortest_walk_agrees_with_networkx_and_no_slime_beats_it(maze, beta, seed):
    graph = graph_of(maze, beta)
    lengths = nx.single_source_dijkstra_path_length(graph, maze.start)
    best = slime.shortest_walk(maze, delay_weight=beta)
    assert best.length == min(lengths[goal] for goal in maze.goals if goal in lengths)
    assert best.solved and nx.is_path(graph, list(map(tuple, best.cells.tolist())))
    assert patchy_slime(seed).walk(maze, delay_weight=beta, seed=seed).cost >= best.cost


def test_wall_follower_keeps_its_left_hand_on_the_wall():
    follower = slime.baselines()["wall follower"]
    for maze in slime.generate_many(12, seed=0):
        cells = follower.walk(maze).cells
        (x, y), (dx, dy) = cells[1], cells[1] - cells[0]
        for expected in cells[2:].tolist():
            turns = (dy, -dx), (dx, dy), (-dy, dx), (-dx, -dy)
            dx, dy = next((a, b) for a, b in turns if not maze.walls[y + b, x + a])
            x, y = x + dx, y + dy
            assert [x, y] == expected
        assert (x, y) in maze.goals


def test_driest_neighbour_steps_to_a_driest_neighbour():
    maze = slime.generate(21, "roomy", seed=3)
    walk = slime.baselines(drying_time=30)["driest neighbour"].walk(maze, seed=0)
    graph = graph_of(maze, 1)
    for step in range(walk.steps):
        wet = walk.wetness(step).T
        assert wet[*walk.cells[step + 1]] == min(wet[cell] for cell in graph[tuple(walk.cells[step])])


def test_random_walk_takes_the_square_of_a_corridors_length():
    steps = slime.baselines()["random walk"].walks(slime.Maze([[0] * 7], (0, 0), (6, 0)), repeats=20_000, seed=0).steps
    assert steps.mean() == pytest.approx(36, abs=0.8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent, maze: agent.walk("maze.txt"), "slime.Maze"),
        (lambda agent, maze: agent.walk(maze, max_steps=-1), "max_steps"),
        (lambda agent, maze: agent.walk(maze, max_steps=10**12), "max_steps is at most"),
        (lambda agent, maze: agent.walk(maze, delay_weight=0), "delay_weight"),
        (lambda agent, maze: agent.walks(maze, repeats=10**10), "repeats"),
        (lambda agent, maze: agent.walks([]), "empty"),
        (lambda agent, maze: slime.LAMARCKIAN.encoding.cost(None, None, None, use="luck"), "use is one of"),
        (lambda agent, maze: slime.Slime(agent.table[:5]), "1,144 situations"),
        (lambda agent, maze: slime.Slime(agent.table.astype(int) + 256), "0 to 3"),
        (lambda agent, maze: slime.Slime(agent.table, drying_time=10**30), "drying_time"),
        (lambda agent, maze: slime.Slime.from_rule(lambda _: "EXE"), "letters of"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(patchy_slime(0), slime.load("reflex"))
