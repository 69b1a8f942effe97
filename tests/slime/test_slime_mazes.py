import dataclasses
import io
import pickle
import runpy

import networkx as nx
import numpy as np
import pytest
from PIL import Image

import gaworkbench as gw
from gaworkbench import slime
from gaworkbench._files import bundled


def passages(maze):
    graph = nx.grid_2d_graph(maze.width, maze.height)
    graph.remove_nodes_from((x, y) for y, x in np.argwhere(maze.walls))
    return graph


def images(maze):
    return {np.rot90(walls, turns).tobytes() for walls in (maze.walls, maze.walls.T) for turns in range(4)}


@pytest.mark.parametrize("size", [5, 7, 15, 31])
@pytest.mark.parametrize("kind", ["perfect", "looped", "roomy"])
def test_generators_keep_their_word(kind, size):
    for seed in range(5):
        maze = slime.generate(size, kind, seed=seed)
        assert maze == slime.generate(size, kind, seed=seed)
        assert (maze.start, maze.goals) == ((1, 1), ((size - 2, size - 2),))
        assert maze.walls[[0, -1]].all() and maze.walls[:, [0, -1]].all()
        assert nx.is_connected(passages(maze))
        assert nx.is_tree(passages(maze)) == (kind == "perfect")
        assert maze.walls[::2, ::2].all() == (kind != "roomy")


def test_sets_share_no_maze_even_turned_or_mirrored():
    # At this size repeats are common, and the same seed would repeat every one.
    training = slime.generate_many(12, 9, "perfect", seed=0)
    test = slime.generate_many(5, 9, "perfect", seed=0, unlike=training)
    assert len({min(images(maze)) for maze in training + test}) == 17


def test_a_set_draws_equally_from_the_generators():
    assert [nx.is_tree(passages(maze)) for maze in slime.generate_many(6, seed=0)] == [True, False, False] * 2


def test_bundled_mazes_are_what_their_names_say():
    script = runpy.run_path(str(bundled("data") / "mazes" / "make_mazes.py"))
    reflex, memory, marsh = map(slime.load, ("reflex", "memory", "marsh"))
    assert script["reflexes_suffice"](reflex, [reflex.start], {})
    assert not script["reflexes_suffice"](memory, [memory.start], {})
    assert script["dry_steps"](memory) > 900
    for maze in marsh, next(script["marshes"]()):  # The generator need not dig the same mazes as when it was picked.
        walks = (slime.shortest_walk(maze, delay_weight=beta) for beta in (1.5, 3))
        assert [maze.delayed[walk.cells[:, 1], walk.cells[:, 0]].any() for walk in walks] == [True, False]


def test_a_maze_is_a_frozen_value_with_a_picture():
    walls = np.array([[0, 1, 0], [0, 0, 0]])
    maze = slime.Maze(walls, (0, 0), [(2, 1), (2, 0)])
    walls[1, 1] = 1
    copy = pickle.loads(pickle.dumps(maze))
    assert copy == maze == slime.Maze([[0, 1, 0], [0, 0, 0]], [0, 0], np.array([(2, 0), (2, 1)]))
    assert not copy.walls.flags.writeable
    assert dataclasses.replace(maze, start=(1, 1)).start == (1, 1)
    picture = Image.open(io.BytesIO(maze._repr_png_()))
    assert picture.width / picture.height == 1.5


def test_a_problem_does_not_copy_its_mazes():
    maze = slime.generate(201, seed=0)
    problem = slime.MazeProblem([maze] * 10_000, max_steps=10)  # 400 million blocks, if it did.
    assert gw.evolve(problem, slime.PAPER.replace(population=2, max_generations=1), seed=0).history.walks[0] == 16
    assert all(each is maze for each in problem.mazes)


def test_a_closed_maze_says_that_there_is_no_way():
    with pytest.raises(gw.NoRouteError, match=r"No way leads from the start \(0, 0\) to an exit"):
        slime.Maze([[0, 1], [1, 0]], (0, 0), (1, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: slime.Maze([[0, 0]], None, (1, 0)), "no start"),
        (lambda: slime.Maze([[0, 0]], (0, 0), []), "no exit"),
        (lambda: slime.Maze([[0, 1]], (0, 0), (1, 0)), "in a wall"),
        (lambda: slime.Maze([[0, 0]], (-1, 0), (1, 0)), "off the map"),
        (lambda: slime.Maze([[0, 0]], (0, 0), 1), "two whole numbers"),
        (lambda: slime.Maze([[0, 0]], (0, 0), (1, 0), [[0]]), "shape"),
        (lambda: slime.Maze(np.zeros((99, 99)), (0, 0), np.argwhere(np.ones((99, 99)))), "limit is 4,096"),
        (lambda: slime.generate(14), "odd"),
        (lambda: slime.generate(3), "at least 5"),
        (lambda: slime.generate(100_001), "limit"),
        (lambda: slime.generate(15, "twisty"), "kind"),
        (lambda: slime.generate_many(50, 5), "only"),
        (lambda: slime.generate_many(10**9), "limit"),
        (lambda: slime.load("labyrinth"), "marsh, memory, reflex"),
    ],
)
def test_bad_mazes_say_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call()
