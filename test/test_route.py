import json
import math
import re

import numpy as np
import pytest
from recordings import drive, simulated_messages, write_bag
from samples import site, write_map

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.site.cutting import cut
from axpomcp_ros.site.graph_file import from_graph
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.waypoints import read_waypoints


def lengths(path):
    return [segment.lengths for segment in load_model(path).file.segments]


def test_waypoints_are_cut_at_corners_and_at_about_a_metre(axpomcp, tmp_path):
    (tmp_path / "w.csv").write_text("\ufeffAisle 4\r\nX;Y\r\n1;4\r\n2,5;4,01\r\n4,3;4\r\n4,3;4\r\n\r\n4,3;5,8\r\n")
    result = axpomcp("route", "w.csv", "-o", "site.yaml", "--map", write_map(tmp_path))
    assert lengths(tmp_path / "site.yaml") == [[1.1] * 3, [0.9] * 2]
    assert not load_model(tmp_path / "site.yaml").file.calibrated
    assert (tmp_path / result["preview"]).read_bytes().startswith(b"\x89PNG")
    assert "also an input" in axpomcp("route", "w.csv", "-o", "map.yaml", "--map", "map.yaml", fails=True)


def test_a_segment_column_takes_the_place_of_corners(tmp_path):
    (tmp_path / "w.csv").write_text("x,y,segment\n0,0,dock\n1,0,\n1,1,hall\n1,2,Hall\n1,4,end\n")
    assert [segment["lengths"] for segment in cut(*read_waypoints(tmp_path / "w.csv")[:2])] == [[1, 1], [1, 1, 1]]


def test_a_rounded_corner_is_still_a_corner():
    arc = [(4 + math.sin(a), 1 - math.cos(a)) for a in np.linspace(0, math.pi / 2, 30)]
    found = cut(np.array([(0, 0), *arc, (5, 5)]))
    assert 2 <= len(found) <= 3
    assert sum(sum(segment["lengths"]) for segment in found) == pytest.approx(8 + math.pi / 2, abs=0.03)


@pytest.mark.parametrize("points", [[(1, 1)], [(1, 1), (1, 1)], [(0, 0), (1e7, 0)]])
def test_a_route_of_no_length_or_far_too_much_is_refused(points):
    with pytest.raises(InputError, match=r"two points or more|beyond the limit"):
        cut(np.array(points, float))


def test_a_graph_gives_the_shortest_directed_way(tmp_path):
    places = {1: (0, 0), 2: (1, 5), 3: (1, 1), 4: (2, 0)}
    nodes = [{"properties": {"id": i}, "geometry": {"type": "Point", "coordinates": at}} for i, at in places.items()]
    edges = [{"properties": {"startid": a, "endid": b}} for a, b in [(1, 2), (2, 4), (1, 3), (3, 4)]]
    (tmp_path / "g.geojson").write_text(json.dumps({"features": nodes + edges}))
    assert from_graph(tmp_path / "g.geojson", ["1", "4"])[1] == ["1", "3", "4"]
    assert from_graph(tmp_path / "g.geojson", ["1", "2", "4"])[0].tolist() == [[0, 0], [1, 5], [2, 0]]
    with pytest.raises(InputError, match="no edges lead from node 4 to node 1"):
        from_graph(tmp_path / "g.geojson", ["4", "1"])


@pytest.mark.parametrize(("storage", "as_tf"), [("mcap", True), ("sqlite3", False)])
def test_a_bag_gives_the_route_that_was_driven(axpomcp, tmp_path, storage, as_tf):
    write_bag(
        tmp_path / "bag",
        simulated_messages(site([(1, 1), (5, 1), (5, 4)]), None, 1, levels=[2], as_tf=as_tf),
        storage=storage,
    )
    axpomcp("route", "bag", "-o", "site.yaml")
    first, second = load_model(tmp_path / "site.yaml").file.segments
    assert np.array([first.path[0], second.path[0], second.path[-1]]) == pytest.approx(
        np.array([(1, 1), (5, 1), (5, 4)]), abs=0.3
    )


def test_map_rows_count_from_the_bottom(tmp_path):
    static = load_map(write_map(tmp_path))
    assert static.has_wall(np.array([5, 5, 5, -9.0]), np.array([1.3, 1.5, 6.5, 2])).tolist() == [
        False,
        True,
        False,
        False,
    ]


def test_both_nav2_graphs_import_and_the_depot_can_be_driven(axpomcp, tmp_path, data):
    assert axpomcp("route", data / "nav2" / "turtlebot3_graph.geojson", "-o", "tb3.yaml")["metres"] > 2
    axpomcp("route", data / "nav2" / "depot_graph.geojson", "-o", "depot.yaml")
    model, static = load_model(tmp_path / "depot.yaml"), load_map(data / "nav2" / "depot.yaml")
    observer = Observer(model)
    observer.on_map(static)
    for tick, (robot, scan) in enumerate(drive(model, static, np.random.default_rng(0), lambda _: 0.26)):
        observer.on_scan(read_beams(scan), tick / 5)
        observer.on_pose(robot.pose, tick / 5)
    assert observer.run.step == model.steps > 20
    assert sum(seen == 1 for seen in observer.run.observations) == pytest.approx(len(robot.clutter), abs=3)


@pytest.mark.parametrize(
    ("points", "message"),
    [("5,0.5\n5,5", r"through a wall of the map at \(5.00, 1.4"), ("20,20\n25,20", r"off the map at \(20.00, 20.00\)")],
)
def test_a_route_through_a_wall_or_off_the_map_is_refused_with_the_place(tmp_path, axpomcp, points, message):
    write_map(tmp_path)
    (tmp_path / "way.csv").write_text(f"x,y\n{points}\n")
    assert re.search(message, axpomcp("route", "way.csv", "--map", "map.yaml", "-o", "out.yaml", fails=True))
    assert not (tmp_path / "out.yaml").exists()


def graph(path, nodes, edges):
    points = [{"properties": each, "geometry": {"type": "Point", "coordinates": at}} for each, at in nodes]
    lines = [{"properties": each, "geometry": {"type": "MultiLineString"}} for each in edges]
    path.write_text(json.dumps({"features": lines + points}))
    return path


def test_a_graph_from_nav2s_exporter_is_read_and_a_node_in_another_frame_is_named(tmp_path):
    exported = {"startid": -1, "endid": -1, "frame": None}
    nodes = [(exported | {"id": 0}, [0, 0]), (exported | {"id": 1.0, "frame": "/map"}, [3, 4, 0])]
    edges = [{"id": 7, "startid": 0.0, "endid": 1, "cost": 2.0}]
    assert from_graph(graph(tmp_path / "g.geojson", nodes, edges))[0].tolist() == [[0, 0], [3, 4]]
    nodes.append(({"id": 2, "frame": "dock"}, [1, 1]))
    with pytest.raises(InputError, match="node 2 is in the frame 'dock', not in 'map'"):
        from_graph(graph(tmp_path / "g.geojson", nodes, edges))


def test_waypoints_from_the_rviz_panel_keep_the_files_order(axpomcp, tmp_path):
    entry = "  waypoint{0}:\n    pose:\n      - {0}\n      - 1e-05\n      - 0\n    orientation: [1, 0, 0, 0]\n"
    (tmp_path / "w.yaml").write_text("waypoints:\n" + "".join(map(entry.format, range(12))))
    assert axpomcp("route", "w.yaml", "-o", "route.yaml")["metres"] == 11
    assert "RViz panel" in axpomcp("route", write_map(tmp_path), "-o", "route.yaml", fails=True)
