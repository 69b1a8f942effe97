"""What notebooks 01 and 07 promise a reader who works through them, or brings a map."""

import matplotlib.pyplot as plt
import nbformat
import networkx as nx
import numpy as np
import pytest

import gaworkbench as gw
from gaworkbench import labs, routes
from gaworkbench._files import bundled


def run_cells(notebook, *marks, **parameters):
    """Run the parameters, the imports, and each cell that holds one of these texts. Return the names that they made."""
    cells = nbformat.read(bundled("notebooks") / f"{notebook}.ipynb", 4).cells
    first, imports, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    names = {}
    exec(first, names)
    names |= parameters
    for source in [imports, *(source for source in rest if any(mark in source for mark in marks))]:
        exec(source, names)
    plt.close("all")
    return names


@pytest.fixture(scope="module")
def lesson():
    functions = "follow", "cost", "random_walk", "first_population", "spin", "cross", "mutate", "check_splice", "splice"
    return run_cells("01_routes_lee2009", "town =", "toy =", "LEE =", *(f"def {name}(" for name in functions))


@pytest.fixture
def delayed_road(tmp_path):
    """From A to B is 10 by a road that was saved with β = 4, and 20 by way of C."""
    roads = nx.Graph()
    roads.add_weighted_edges_from([("A", "B", 10), ("A", "C", 10), ("C", "B", 10)])
    routes.write(routes.RouteProblem(roads, "A", "B", [("A", "B")], 4), tmp_path / "roads.graphml")
    return str(tmp_path / "roads.graphml")


def test_the_pages_ga_is_the_compiled_one(lesson):
    page, problem, rng = lesson["LEE"], lesson["slowed"], np.random.default_rng(0)
    genomes = page.encoding.initialise(problem, 50, rng)
    assert np.allclose(page.encoding.cost(problem, genomes, rng), routes.PAPER.encoding.cost(problem, genomes, rng))
    # Random walks average about twice the best cost, so without breeding the population's mean would stay far off.
    for recipe in page, routes.PAPER:
        means = gw.evolve(problem, recipe.replace(max_generations=20), seed=0).history["mean"]
        assert means.iloc[-1] < 1.15 * routes.dijkstra(problem).cost < 0.8 * means.iloc[0]


def test_the_lab_of_the_pages_ga_offers_no_crossover_rate(lesson):
    def shown(lab):
        return {name for name, slider in lab.sliders.items() if slider.layout.display != "none"}

    assert "crossover_rate" in shown(labs.routes(lesson["slowed"]))
    assert "crossover_rate" not in shown(labs.routes(lesson["slowed"], recipes={"mine": lesson["LEE"]}))


def test_exercise_3_takes_a_splice_and_refuses_trying_again_or_copying(lesson):
    lesson["check_splice"](lesson["splice"])
    for wrong in lambda *arguments: lesson["cross"](*arguments), lambda problem, mother, father, rng: mother:
        with pytest.raises(AssertionError):
            lesson["check_splice"](wrong)


@pytest.mark.parametrize(("passed", "cost"), [(None, 20), (1.5, 15)])
def test_a_delay_weight_that_is_passed_beats_the_saved_one(delayed_road, passed, cost):
    route = run_cells("01_routes_lee2009", "lab = ", map_file=delayed_road, delay_weight=passed)
    assert routes.dijkstra(route["lab"].problem).cost == cost
    patrol = run_cells("07_patrols", "routes.read(", graph_file=delayed_road, stops="A; B", delay_weight=passed)
    assert patrol["yours"].distances.tolist() == [[0, cost], [cost, 0]]


def test_ends_from_the_command_line_are_nodes_of_the_labs_map():
    settings = run_cells("01_routes_lee2009", "lab = ", start="3", goal="50")["lab"].settings
    assert (settings["start"], settings["goal"]) == (3, 50)


def test_random_stops_can_all_be_reached(tmp_path):
    """Node 4 lies behind a node that cannot be passed through, and node 5 behind a closed road."""
    roads = nx.Graph()
    roads.add_weighted_edges_from([(0, 1, 1), (1, 2, 1), (2, 3, 1), (3, 4, 1), (0, 5, np.inf)])
    roads.nodes[3]["through"] = False
    routes.write(roads, tmp_path / "zones.graphml")
    names = run_cells("07_patrols", "routes.read(", graph_file=str(tmp_path / "zones.graphml"))
    assert sorted(names["yours"].stops) == [0, 1, 2]


def test_a_patrol_names_its_file_its_unit_and_its_stops_in_order(tmp_path, capsys):
    file = tmp_path / "ring.csv"
    file.write_text("from,to,Length (km),oneway\nMill,Gate,1,yes\nGate,Well,2,yes\nWell,Mill,4,yes\n")
    run_cells("07_patrols", "routes.read(", "tour = gw", graph_file=str(file), stops="Mill; Well; Gate", settings={})
    heading, order = capsys.readouterr().out.splitlines()
    assert all(part in heading for part in ("ring.csv", "costs 7 ", "Length (km)"))
    assert order == "Mill → Gate → Well → Mill"
