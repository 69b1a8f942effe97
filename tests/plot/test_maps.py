import io
import warnings
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from PIL import Image

from gaworkbench import grids, plot, routes, slime, soccer
from gaworkbench.plot import style

NAME = "_<b>$\\x$|"
FORK = slime.Maze([[0, 0, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 0, 0]], (0, 0), (4, 0))


def frames(animation):
    return Image.open(io.BytesIO(animation.data)).n_frames


def colour_at(ax, x, y):
    across, up = ax.transData.transform((x, y))
    return np.asarray(ax.figure.canvas.buffer_rgba())[-int(up), int(across), :3].astype(int)


def test_a_grid_names_each_path_and_its_outcome(legend):
    problem = grids.GridProblem(grids.Grid([[1, 1, 1, 1]], [[0, 1, 0, 0]], (0, 0), (3, 0)), delay_weight=2)
    ax = plot.grid(problem, {"$x^$": grids.astar(problem), "lost": grids.Path(problem, [(0, 0), (1, 0)])})
    assert legend(ax) == ["slow cells", "start", "goal", r"\$x^\$: cost 4.0", "lost: did not arrive"]
    with pytest.raises(ValueError, match="Grid"):
        plot.grid(FORK)


def test_terrain_is_shaded_by_its_cost_and_named(legend):
    ax = plot.grid(grids.Grid([[1, 1, 1, 1, 1, 0]], [[0, 0, 0, 0, 1, 0]], costs=[[0.5, 1, 2, 5, 2, 9]]))
    assert legend(ax) == ["slow cells", "terrain × 0.5", "terrain × 2", "terrain × 5"]
    _, floor, mud, water, _, wall = colours = [colour_at(ax, x, 0) for x in range(6)]
    assert floor.sum() > mud.sum() > water.sum() > wall.sum()
    assert len(set(map(tuple, colours))) == 6


def test_a_terrain_of_many_costs_names_a_few_with_its_extremes(legend):
    entries = legend(plot.grid(grids.Grid(np.ones((10, 10), bool), costs=np.arange(2, 102).reshape(10, 10))))
    assert (len(entries), entries[0], entries[-1]) == (5, "terrain × 2", "terrain × 101")


def test_rays_are_sorted_into_clear_and_blocked():
    ax = plot.rays(grids.Grid([[1, 0, 1], [1, 1, 1]]), [((0, 0), (0, 1)), ((0, 0), (1, 1)), ((0, 0), (2, 0))])
    assert {each.get_label(): len(each.get_segments()) for each in ax.collections} == {"clear ray": 1, "blocked ray": 2}


def test_routes_sets_and_fronts_are_drawn_through_their_points(legend):
    town = routes.load("town58")
    slowed = routes.RouteProblem(town, 0, 57, town.graph["delayed"], 1.5)
    route = routes.dijkstra(slowed)
    ax = plot.route(route, route)
    assert legend(ax) == ["delayed", "start", "goal", "GA: cost 19.9", "Dijkstra: cost 19.9"]
    assert ax.lines[-1].get_xydata().tolist() == [list(town.nodes[node]["pos"]) for node in route.nodes]
    found = [route, routes.dijkstra(replace(slowed, delay_weight=1))]
    assert len(legend(plot.route_set(found))) == 3 + 2
    assert plot.route_front(found).lines[0].get_xydata().tolist() == [[each.length, each.delay] for each in found]


def test_genes_are_drawn_as_a_route_or_a_loop(legend):
    graph = nx.cycle_graph(4)
    nx.set_edge_attributes(graph, 1, "weight")
    problem = routes.RouteProblem(graph, 0, 2)
    assert "route" in legend(plot.route_genes(problem, [1, 2, 1, 0]))
    assert "lethal loop" in legend(plot.route_genes(problem, [1, 0, 1, 0]))
    with pytest.raises(ValueError, match="from 0 to 3"):
        plot.route_genes(problem, [1, 2, 1, 9])


def test_a_street_follows_its_geometry_either_way():
    graph = nx.Graph([(1, 2, {"weight": 1, "geometry": "LINESTRING (0 0, 0.5 -1e0, 2 0)"})])
    nx.set_node_attributes(graph, {1: (0, 0), 2: (2, 0)}, "pos")
    ax = plot.route(routes.dijkstra(routes.RouteProblem(graph, 2, 1)))
    assert ax.lines[-1].get_xydata().tolist() == [[2, 0], [0.5, -1], [0, 0]]


@pytest.mark.parametrize("graph", [nx.empty_graph(1), nx.path_graph(2), nx.empty_graph(5), nx.grid_2d_graph(12, 12)])
@pytest.mark.parametrize("placed", [0, 1])
def test_a_graph_without_coordinates_gets_a_place_for_each_node(graph, placed):
    graph = graph.copy()
    nx.set_node_attributes(graph, dict.fromkeys(list(graph)[:placed], (3, 4)), "pos")
    places = plot.graph(graph).collections[-1].get_offsets()
    assert np.isfinite(places).all() and len(np.unique(places, axis=0)) == len(graph)


def test_names_stay_text(legend):
    ax = plot.graph(nx.DiGraph([("$a$", "<script>"), ("<script>", NAME)], start="$a$", goal=NAME))
    assert legend(ax) == ["start", "goal"]
    assert {r"\$a\$", "<script>"} < {text.get_text() for text in ax.texts}


def test_missing_letters_get_one_warning_that_says_what_to_install(monkeypatch):
    monkeypatch.setattr(style, "KOREAN_FONTS", ())
    monkeypatch.setattr(style, "CHINESE_FONTS", ())
    with mpl.rc_context({"font.family": ["DejaVu Sans"]}), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        style._use_installed_fonts.cache_clear()
        style._say_what_to_install.cache_clear()
        plot.graph(nx.path_graph(["Zürich", "β"])).figure.canvas.draw()
        assert not caught
        for names in ["서울", "부산"], ["대전", "北京"]:
            plot.graph(nx.path_graph(names)).figure.canvas.draw()
    style._use_installed_fonts.cache_clear()
    assert ["fonts-noto-cjk" in str(each.message) for each in caught] == [True]


def test_a_route_on_a_large_map_names_its_ends_and_what_fits_between():
    graph = nx.relabel_nodes(routes.generate(300, seed=0), "Junction number {}".format)
    route = routes.dijkstra(routes.RouteProblem(graph, "Junction number 0", "Junction number 299"))
    ax = plot.route(route)
    ax.figure.canvas.draw()
    names = [text.get_text() for text in ax.texts]
    assert names[:2] == [route.nodes[0], route.nodes[-1]] and len(names) > 5 and {*names} < {*route.nodes}
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_maze_names_its_walks(legend):
    walk = slime.Slime.from_rule(lambda _: "S").walk(FORK, max_steps=5)
    entries = legend(plot.maze(FORK, walk, slime.shortest_walk(FORK)))
    assert {"slime: lost after 5 steps", "bumps: 3", "shortest: 4 steps", "exit"} <= {*entries}


def test_a_trail_has_a_frame_for_each_step_and_rules_come_commonest_first():
    agent = slime.Slime.from_rule(lambda _: "E")
    walk = agent.walk(FORK)
    assert frames(plot.slime_trail(walk)) == 5
    texts = [text.get_text() for text in plot.slime_rules(agent, walk.situations).texts]
    assert texts == ["100%", "75.0% of the uses", "100%", "25.0% of the uses"]


def test_pitch_and_formation_draw_what_they_are_given(legend):
    problem = soccer.PathProblem(soccer.load("midfield"))
    path = soccer.best_path(problem)
    ax = plot.pitch(problem, {NAME: path})
    assert legend(ax)[-1] == style.plain(NAME)
    assert np.array_equal(ax.lines[-1].get_xydata(), path.points)
    assert len(ax.patches) == 5
    skills = soccer.SkillProblem(soccer.generate_state(4, seed=1))
    ax = plot.formation(skills, skills.plan([0, 1, 0, 0, 1, 0, 1, 1]))
    drawn = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert drawn["shoot"] == [list(skills.state.team[1])]


def test_animations_have_a_frame_for_each_moment():
    run = soccer.dribble(soccer.Scene((0, 0), (7, 0), [soccer.Obstacle((4, 5))]), soccer.straight_run)
    match = soccer.play(replace(soccer.TEAMS["greedy"], name=NAME), "random", seed=1, seconds=1)
    assert (frames(plot.animate_dribble({NAME: run}, fps=4)), frames(plot.animate_match(match))) == (5, 6)


def test_a_match_shows_its_ball_its_speed_and_its_goals(monkeypatch, legend):
    match = soccer.play("greedy", "random", seed=1, seconds=4)
    match = replace(match, scores=np.column_stack([match.times > 2.95, match.times > 0.95]).astype(int))
    monkeypatch.setattr("gaworkbench.plot.pitches.animate", lambda *parts, fps: (*parts, fps))
    background, draw, ticks, fps = plot.animate_match(match, speed_up=4)
    ax = plt.axes()
    background(ax)
    assert "ball" in legend(ax)
    assert (len(ticks) - 1) / fps == pytest.approx(1)
    titles = [draw(tick, ax) or ax.get_title() for tick in (9, 10, 40)]
    assert "4× speed" in titles[0]
    goals = [title.split("Goals: ")[1] for title in titles]
    assert goals == ["none yet", "random at 1 s", "random at 1 s, greedy at 3 s"]
