import contextlib
import csv
import math
import unicodedata
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from routes.enumeration import assert_valid, odd_graphs

import gaworkbench as gw
from gaworkbench import routes

CSV = "from,to,length\nNA,007,1.5\n007,서울,2\n서울,北京,0\n"
EDGES = [("NA", "007", 1.5), ("007", "서울", 2.0), ("서울", "北京", 0.0)]
TNTP = """<NUMBER OF NODES> 4
<FIRST THRU NODE> 3
<NUMBER OF LINKS> 4
<END OF METADATA>
~ init term capacity length time b power speed toll type ;
1 2 9 10 1 0 0 0 0 1 ;
2 4 9 20 1 0 0 0 0 1;
1 3 9 30 2.5 0 0 0 0 1 ;
3 4 9 40 0 0 0 0 0 1 ;
"""
DIMACS = "c a sample\np sp 3 3\na 1 2 7\na 1 2 4\na 2 3 1\n"
GRAPHML = """<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="l" for="edge" attr.name="length" attr.type="string"><default>8</default></key>
<key id="x" for="node" attr.name="x" attr.type="string"/><key id="y" for="node" attr.name="y" attr.type="string"/>
<graph edgedefault="directed">
<node id="1"><data key="x">-1.5</data><data key="y">2</data></node><node id="2"/>
<edge source="1" target="2" id="0"><data key="l">3.5</data></edge><edge source="1" target="2" id="0"/>
</graph></graphml>
"""
NODES = {
    "n.csv": "Y,Node,X\n2,1,-1.5\n4,2,3\n",
    "n.tntp": "node X Y ;\n1 -1.5 2 ;\n2 3 4 ;\n",
    "n.co": "c places\np aux sp co 2\nv 1 -1.5 2\nv 2 3 4\n",
    "n.geojson": '{"features": [{"properties": {"id": 1}, "geometry": {"coordinates": [-1.5, 2]}},'
    '{"id": 2, "geometry": {"coordinates": [3, 4, 99]}}]}',
}
SAMPLES = {"e.csv": CSV, "e.tntp": TNTP, "e.gr": DIMACS, "e.graphml": GRAPHML}


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


def edges(graph):
    return list(graph.edges(data="weight"))


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n").strip(),
        CSV.replace("\n", "  \n\n,,\n"),
        CSV.replace(",", ";").replace("1.5", "1,5"),
        CSV.replace("1.5", '"1,5"').replace("NA", '"NA"'),
        CSV.replace(",", "\t").encode("utf-16"),
        "Roads of the north, 2009\n\n" + CSV.replace("from,to,length", " Source , TARGET , Travel Time (min)"),
        CSV.replace("from,to,length", "u,v,distance_km"),
        CSV.replace("서울", unicodedata.normalize("NFD", "서울"), 1),
        "id,to,source,from,cost\n1,007,survey,NA,1.5\n2,서울,,007,2\n3,北京,,서울,0\n",
    ],
)
def test_ordinary_files_read_like_the_clean_one(content, save):
    graph = routes.read(save("ROADS.CSV", content))
    assert edges(graph) == EDGES and type(graph) is nx.Graph


def test_data_frames_read_like_files():
    roads = pd.DataFrame(EDGES, columns=["From", "To", "Length (km)"])
    places = pd.DataFrame({"x": [1.234, None], "y": [2, None]}, pd.Index(["007", "NA"], name="id"))
    for frame in roads, roads.set_index(["From", "To"]), roads.convert_dtypes():
        graph = routes.read(frame, nodes=places, decimal=",")
        assert edges(graph) == EDGES and nx.get_node_attributes(graph, "pos") == {"007": (1.234, 2)}
    assert edges(routes.read(pd.DataFrame({"u": [1], "v": [2.0], "cost": [math.inf]}))) == [(1, 2, math.inf)]
    with pytest.raises(ValueError, match=r"row 1, column 'Length \(km\)' is empty"):
        routes.read(roads.replace(2.0, math.nan))


def test_another_encoding_is_asked_for(save):
    path = save("e.csv", CSV.encode("cp949"))
    with pytest.raises(ValueError, match=r"line 3.*encoding="):
        routes.read(path)
    assert edges(routes.read(path, encoding="cp949")) == EDGES


def test_a_workbook_with_a_sheet_of_coordinates(tmp_path):
    book = openpyxl.Workbook()
    for row in [("My roads",), (), ("From", "To", "Length"), *EDGES]:
        book.active.append(row)
    book.save(path := tmp_path / "roads.XLSX")
    assert edges(routes.read(path)) == EDGES
    places = book.create_sheet("places")
    for row in [("name", "lat", "lon"), ("007", 37.5, 127), ("NA", None, None)]:
        places.append(row)
    book.save(path)
    with pytest.raises(ValueError, match="sheet="):
        routes.read(path)
    graph = routes.read(path, sheet="Sheet", nodes=path, node_sheet="places")
    assert nx.get_node_attributes(graph, "pos") == {"007": (127, 37.5)}


def test_numbers_stored_in_a_workbook_are_plain_ids(tmp_path):
    book = openpyxl.Workbook()
    for row in [("u", "v", "cost"), ("1.0", 2, 1.234), (2, "gate", "1,5")]:
        book.active.append(row)
    book.active["A2"].data_type = "n"  # As Google Sheets stores the number 1.
    book.save(path := tmp_path / "roads.xlsx")
    graph = routes.read(path)
    assert edges(graph) == [("1", "2", 1.234), ("2", "gate", 1.5)] and set(map(type, graph)) == {str}


def test_a_map_saved_in_a_later_format_is_refused(town, tmp_path):
    routes.write(town, path := tmp_path / "town.graphml")
    assert routes.read(path).graph.keys() == town.graph.keys()
    later = nx.read_graphml(path)
    later.graph["gaworkbench_format"] += 1
    nx.write_graphml(later, path)
    with pytest.raises(ValueError, match="format 2"):
        routes.read(path)


@pytest.mark.parametrize(("ids", "nodes"), [("12,-3", {12, -3}), ("12,007", {"12", "007"}), ("1,2.0", {1, 2})])
def test_ids_become_ints_only_if_all_print_back(ids, nodes, save):
    assert set(routes.read(save("e.csv", f"u,v,cost\n{ids},1\n"))) == nodes


CASES = Path(__file__).with_name("cases")
RING = "a,b,{},1\nb,c,{},4\nc,a,{},4\n"


def cost(graph, start, goal):
    return routes.dijkstra(routes.RouteProblem(graph, start, goal)).cost


@pytest.mark.parametrize(
    ("name", "options", "ends", "expected"),
    [
        ("gephi_edges.csv", {}, "ba", 8),
        ("gephi_edges.csv", {"directed": False}, "ba", 1),
        ("gmns_link.csv", {}, "ba", 8),
        ("nested.graphml", {}, "ab", 3),
        ("gephi_weight.graphml", {"weight": "length"}, "ab", 200),
        ("float_ids.csv", {}, (1, 3), 2),
        ("other_columns.tntp", {"weight": "critical_speed"}, (1, 2), 35),
        ("no_first_thru.tntp", {}, (1, 2), 2),
        ("mixed_false.graphml", {}, "ba", 1),
        ("mixed_false.graphml", {}, "cb", 5),
        ("mixed_false.graphml", {"directed": True}, "ba", 8),
        ("default_all.graphml", {}, "ac", 3),
        ("no_namespace.graphml", {}, "ab", 1),
        ("nan_place.graphml", {}, "ab", 1),
    ],
)
def test_files_as_other_programs_save_them(name, options, ends, expected):
    assert cost(routes.read(CASES / name, **options), *ends) == expected


@pytest.mark.parametrize(("name", "x"), [("total_nodes.csv", 1), ("osmnx_nodes.geojson", 2)])
def test_a_file_of_coordinates_adds_no_nodes(name, x):
    graph = routes.read(CASES / "roads.csv", nodes=CASES / name)
    assert list(graph) == [11, 12] and graph.nodes[12]["pos"][0] == x


@pytest.mark.parametrize(
    ("column", "cells", "b_to_a", "c_to_b"),
    [
        ("Type", ["Undirected", "Directed", "Directed"], 1, 5),
        ("oneway", ["yes", "", "no"], 8, 4),
        ("One-way", ["TRUE", "False", "True"], 8, 4),
        ("oneway", ["-1", "0.0", "0"], 1, 4),
        ("dir_flag", ["0", "1", "1"], 1, 5),
        ("two_way", ["no", "yes", ""], 8, 4),
        ("direction", ["one-way", "both", "forward"], 8, 4),
        ("direction", ["north", "east", "south"], 1, 4),
        ("type", ["1", "0", "street"], 1, 4),
    ],
)
def test_each_edge_runs_the_way_that_its_row_says(column, cells, b_to_a, c_to_b, save):
    table = save("e.csv", f"from,to,{column},length\n" + RING.format(*cells))
    ring = [(u, v, {column: way, "length": w}) for u, v, way, w in csv.reader(RING.format(*cells).split())]
    for graph in routes.read(table), routes.read(save("e.graphml", as_graphml(ring))):
        if graph.name == "e.csv" or "" not in cells:
            assert (cost(graph, "b", "a"), cost(graph, "c", "b")) == (b_to_a, c_to_b)
    assert cost(routes.read(table, directed=True), "b", "a") == 8
    assert cost(routes.read(table, directed=False), "b", "a") == 1


def as_graphml(edges):
    return "\n".join(nx.generate_graphml(nx.DiGraph(edges))).replace('"directed"', '"undirected"')


def test_a_map_that_we_saved_keeps_its_directions_and_weights(save):
    routes.write(nx.Graph([("a", "b", {"weight": 1, "length": 7, "oneway": True})]), path := save("e.graphml", ""))
    assert cost(routes.read(path), "b", "a") == 1


@pytest.mark.parametrize(
    "header",
    [
        "~ init_node term_node free_flow_time length capacity ;",
        "~ A B time length lanes",
        "~ Init node Term node Free Flow Time (min) Length (ft) Capacity ;",
        "~ surveyed from north to south\n~\tTail\tHead\tfftt(min)\tLength (ft)\tRoad capacity\t;\n~ zones",
    ],
)
def test_tntp_columns_go_by_the_header(header, save):
    path = save("e.tntp", f"<NUMBER OF LINKS> 1\n<END OF METADATA>\n{header}\n1 2 3 4 5 ;\n")
    assert edges(routes.read(path)) == [(1, 2, 3)] and edges(routes.read(path, weight="length")) == [(1, 2, 4)]


def test_named_columns_and_parallel_edges(save):
    path = save("e.csv", 'A,B,a0,length\n1,2,"1,234",9\n1,2,inf,9\n2,1,5,9\n')
    graph = routes.read(path, source="a", target="B", weight="a0", directed=True, decimal=".")
    assert edges(graph) == [(1, 2, 1234), (1, 2, math.inf), (2, 1, 5)]
    assert edges(routes.read(path, source="A", target="B", weight=1)) == [(1, 2, 1)] * 3


def test_tntp_goes_by_time_and_not_through_zones(save):
    path = save("e.tntp", TNTP)
    route = routes.dijkstra(routes.RouteProblem(routes.read(path), 1, 4))
    assert (route.nodes, route.cost) == ((1, 3, 4), 2.5)
    assert routes.dijkstra(routes.RouteProblem(routes.read(path, weight="Length"), 1, 4)).cost == 70
    assert routes.dijkstra(routes.RouteProblem(routes.read(path, directed=False), 4, 1)).cost == 2.5


def test_graphml_keeps_edges_that_share_an_id_and_uses_defaults(save):
    graph = routes.read(save("e.graphml", GRAPHML))
    assert edges(graph) == [(1, 2, 3.5), (1, 2, 8)] and graph.nodes[1]["pos"] == (-1.5, 2)


@pytest.mark.parametrize("name", NODES)
def test_coordinates_in_each_format(name, save):
    graph = routes.read(save("e.gr", DIMACS), nodes=save(name, NODES[name]))
    assert edges(graph) == [(1, 2, 7), (1, 2, 4), (2, 3, 1)]
    assert nx.get_node_attributes(graph, "pos") == {1: (-1.5, 2), 2: (3, 4)}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("e.csv", "u,v,length,time\n1,2,3,4\n", {}, r"\['length', 'time'\].*weight="),
        ("e.csv", "u,v,Weight,Time (s)\n1,2,3,4\n", {}, "several likely weights"),
        ("e.csv", "u,v,from,to,cost\n1,2,3,4,5\n", {}, "source= and target="),
        ("e.csv", "u,v,lanes\n1,2,3\n", {}, "weight=1"),
        ("e.csv", "1,2,3\n", {}, "source= and target="),
        ("e.csv", 'u,v,cost\n1,2,"1,234"\n', {}, "line 2.*decimal="),
        ("e.csv", "u,v,cost\n1,2,3\n2,3,\n", {}, "line 3.*empty.*weight="),
        ("e.csv", "u,v,cost\n1,2,-3\n", {}, "line 2.*negative"),
        ("e.csv", "u,v,cost\n1,2,nan\n", {}, "line 2"),
        ("e.csv", "u,v,cost\n1,,3\n", {}, "line 2, column 'v'"),
        ("e.csv", "u,v,oneway,cost\n1,2,yes,3\n2,3,often,3\n", {}, "line 3: 'oneway' is 'often'.*directed="),
        ("e.csv", "u,v,oneway,directed,cost\n1,2,yes,no,3\n", {}, "line 2.*disagree"),
        ("e.csv", "u,v,cost\ngate,2.0,3\n2,3,1\n", {}, "both the node 2 and the node 2.0"),
        ("e.tntp", (CASES / "other_columns.tntp").read_text(), {"weight": "toll"}, "no weight 'toll'.*lanes"),
        ("e.graphml", (CASES / "gephi_weight.graphml").read_text(), {}, "several likely weights"),
        ("e.graphml", (CASES / "nested.graphml").read_text(), {"directed": True}, "two-way"),
        ("e.graphml", GRAPHML.replace("</graph>", "</graph><graph/>"), {}, "2 graphs"),
        ("e.graphml", GRAPHML.replace("</graph>", "<hyperedge/></graph>"), {}, "hyperedges"),
        ("e.csv", "u,v,cost\n", {}, "no edges"),
        ("e.csv", CSV, {"weight": "speed"}, "no column named 'speed'"),
        ("e.csv", CSV, {"directed": "false"}, "True or False"),
        ("e.tntp", TNTP.rpartition("3 4 9")[0], {}, "declares 4 edges but lists 3"),
        ("e.tntp", TNTP[:-10], {}, "line 9: expected 10 values"),
        ("e.tntp", TNTP.replace("LINKS> 4", "LINKS> 9999999999"), {}, "limit is 2,000,000"),
        ("e.tntp", TNTP.replace("capacity", "road capacity"), {}, "10 values to a link"),
        ("e.tntp", NODES["n.tntp"], {}, "END OF METADATA"),
        ("e.tntp", TNTP, {"source": "A"}, "source=.* for edge lists"),
        ("e.gr", "p sp 2 9999999999\n", {}, "limit is 2,000,000"),
        ("e.gr", DIMACS + "a 3 1 1\n", {}, "line 6.*goes on"),
        ("e.gr", DIMACS.replace("a 2 3", "a 2 4"), {}, "line 5.*outside"),
        pytest.param("e.graphml", "<node/>" * 2_000_001, {}, "2,000,001 nodes", id="too many nodes"),
        pytest.param("e.csv", "u,v" + ",c" * 99_998 + "\n1,2" * 201, {}, "more than 200 rows", id="too many cells"),
        ("e.graphml", GRAPHML[:-30], {}, "cannot be read as GraphML"),
        ("e.graphml", GRAPHML.replace(">3.5<", "><"), {}, "edge '1' to '2'.*empty"),
        ("e.graphml", GRAPHML.replace("<graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml'), {}, "entities"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(name, content, options, message, save):
    with pytest.raises(ValueError, match=message):
        routes.read(save(name, content), **options)


@pytest.mark.parametrize(("rows", "message"), [("8,0,0\n", "none of the nodes"), ("1,0,0\n1,0,1\n", "line 3.*already")])
def test_doubtful_coordinates_are_refused(rows, message, save):
    with pytest.raises(ValueError, match=message):
        routes.read(save("e.gr", DIMACS), nodes=save("n.csv", "id,x,y\n" + rows))


@pytest.mark.parametrize("name", SAMPLES | NODES)
@given(st.data())
def test_a_damaged_file_gives_a_graph_or_a_value_error(name, save, data):
    content = bytearray((SAMPLES | NODES)[name].encode())
    scraps = st.binary(max_size=2) | st.sampled_from([b"\n", b'"', b",", b"-", b"9" * 30, b"1e999", b"null", b" "])
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(0, len(content)))
        content[place : place + data.draw(st.integers(0, 12))] = data.draw(scraps)
    path = save(name, bytes(content))
    with contextlib.suppress(ValueError):
        graph = routes.read(path) if name in SAMPLES else routes.read(save("ok.gr", DIMACS), nodes=path)
        assert all(weight >= 0 for *_, weight in edges(graph))
        assert routes.dijkstra(routes.RouteProblem(graph, next(iter(graph)), list(graph)[-1])).cost >= 0


@given(odd_graphs(), st.sampled_from(["", "<script>&\"'$|서울 "]))
def test_a_written_problem_reads_back(save, case, prefix):
    graph, start, goal = case
    graph = nx.relabel_nodes(graph, lambda node: prefix + node)
    graph.nodes[prefix + start]["through"] = False
    problem = routes.RouteProblem(graph, prefix + start, prefix + goal, list(graph.edges())[::2], 2.5)
    routes.write(problem, path := save("saved.graphml", ""))
    saved = routes.read(path)
    again = routes.RouteProblem(saved, *(saved.graph[name] for name in ("start", "goal", "delayed", "delay_weight")))
    assert saved.number_of_edges() == graph.number_of_edges()
    assert dict(saved.nodes(data=True)) == dict(graph.nodes(data=True))
    assert [route.cost for route in routes.yen(again, 5)] == pytest.approx([r.cost for r in routes.yen(problem, 5)])


PUBLIC = {
    "tntp/Braess_net.tntp": (4, 5, {}),
    "tntp/SiouxFalls_net.tntp": (24, 76, {"nodes": "tntp/SiouxFalls_node.tntp"}),
    "tntp/friedrichshain-center_net.tntp": (224, 523, {"nodes": "tntp/friedrichshain-center_node.tntp"}),
    "tntp/Anaheim_net.tntp": (416, 914, {"nodes": "tntp/anaheim_nodes.geojson"}),
    "tntp/ChicagoSketch_net.tntp": (933, 2950, {"nodes": "tntp/ChicagoSketch_node.tntp"}),
    "tntp/Barcelona_net.tntp": (930, 2522, {}),
    "dimacs/rome99.gr": (3353, 8870, {}),
    "osmnx/piedmont.graphml": (353, 948, {}),
    "osmnx/network_old_osmnx.graphml": (500, 916, {}),
    "csv-edges/sleeping-giant/edgelist_sleeping_giant.csv": (
        78,
        133,
        {"nodes": "csv-edges/sleeping-giant/nodelist_sleeping_giant.csv"},
    ),
    "csv-edges/sioux-falls/SiouxFalls_net.csv": (
        24,
        76,
        {
            "source": "A",
            "target": "B",
            "weight": "a0",
            "directed": True,
            "nodes": "csv-edges/sioux-falls/SiouxFalls_node.csv",
        },
    ),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_networks(name, public_data):
    nodes, links, options = PUBLIC[name]
    places = {"nodes": public_data / options["nodes"]} if "nodes" in options else {}
    graph = routes.read(public_data / name, **options | places)
    assert (len(graph), graph.number_of_edges()) == (nodes, links)
    assert len(nx.get_node_attributes(graph, "pos")) == (nodes if places or "osmnx" in name else 0)
    start = next(iter(graph))
    allowed = nx.subgraph_view(graph, filter_edge=lambda u, *_: u == start or graph.nodes[u].get("through", True))
    lengths = nx.single_source_dijkstra_path_length(allowed, start)
    goal = max(lengths, key=lengths.get)
    problem = routes.RouteProblem(graph, start, goal)
    assert routes.dijkstra(problem).cost == pytest.approx(lengths[goal])
    found = [gw.evolve(problem, routes.IMPROVED, seed=seed).best for seed in range(20 if "rome" in name else 5)]
    costs = sorted(assert_valid(route, allowed, start, goal) for route in found)
    assert costs == pytest.approx(sorted(route.cost for route in found))
    gaps = np.array(costs) / lengths[goal] - 1
    if "rome" in name:  # Large, with no coordinates. Of 40 other seeds 34 came within 5%, and none in generation 0.
        assert gaps.min() > -1e-9 and (gaps <= 0.05).sum() >= 13
    else:
        assert gaps == pytest.approx(0, abs=1e-9)
