import dataclasses

import networkx as nx
import numpy as np
import pytest

from gaworkbench import labs, routes


@pytest.fixture
def town():
    return routes.load("town58")


@pytest.fixture
def odd_names():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("$a$", "<script>", 1), ("<script>", "it's \"|", 1), ("$a$", "it's \"|", 2.2)])
    return routes.RouteProblem(graph, "$a$", "it's \"|")


def use(lab, tool, *points):
    lab.edit(**lab._world.tools[tool](lab.settings, np.array(points, dtype=float)))


def test_the_mouse_edits_the_lab_and_its_file_reads_back(town, tmp_path):
    pos = {node: np.array(place) for node, place in town.nodes(data="pos")}
    lab = labs.routes(delay_weight=3)
    use(lab, "Delay roads", *np.linspace(pos[0], pos[6], 50), *np.linspace(pos[6], pos[12], 50))
    assert set(lab.problem.delayed) == {*town.graph["delayed"], (0, 6), (6, 12)}
    use(lab, "Delay roads", (pos[0] + pos[6]) / 2)
    use(lab, "Move goal", pos[57], pos[40] + 0.1)
    use(lab, "Move start", pos[3])
    problem = lab.result.problem
    assert (problem.start, problem.goal, set(problem.delayed)) == (3, 40, {*town.graph["delayed"], (6, 12)})
    lab.save(tmp_path / "mine.graphml")
    saved = routes.read(tmp_path / "mine.graphml").graph
    assert (saved["start"], saved["goal"], saved["delay_weight"]) == (3, 40, 3)
    assert set(saved["delayed"]) == set(problem.delayed)
    exec(lab.code, names := {})
    assert names["result"].history.equals(lab.result.history)
    lab.close()


@pytest.mark.parametrize("cost", [None, lambda route: len(route.nodes)])
def test_a_lab_on_ones_own_problem_recovers_from_a_cut_off_goal(cost, odd_names):
    lab = labs.routes(dataclasses.replace(odd_names, cost=cost))
    lab.edit(start="<script>", goal="$a$")
    assert "No route leads" in str(lab.error)
    lab.edit(start="$a$", goal="it's \"|")
    exec(lab.code, names := {"lab": lab})
    assert names["result"].best == lab.result.best
    assert len(lab.result.best.nodes) == (2 if cost else 3)
    lab.close()
