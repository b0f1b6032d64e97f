"""Where a route comes from: a waypoint CSV, or a path through a Nav2 route graph."""

import itertools
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from axpomcp_ros.files.csv_file import read_table
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing, plain
from axpomcp_ros.files.text import PathLike, read_text


def from_csv(path: PathLike) -> tuple[np.ndarray, list[int] | None]:
    """The points; and with a `segment` column, those at which it changes. An empty cell continues the segment."""
    table = read_table(path, ["x", "y"])
    points = np.column_stack([table.numbers("x"), table.numbers("y")])
    for name in table.columns.keys() - {"segment"}:
        if name.startswith("seg") or sorted(name) == sorted("segment"):
            raise InputError(f"has a column '{name}'; did you mean 'segment'?")
    if "segment" not in table.columns:
        return points, None
    labels = [(row, label) for row, label in enumerate(table.convert("segment", plain)) if label]
    return points, [row for (_, before), (row, label) in itertools.pairwise(labels) if label != before]


def from_graph(path: PathLike, nodes: Sequence[str] = ()) -> tuple[np.ndarray, list[str]]:
    """The shortest way through `nodes` in order, and the ids along it. With none: from the first to the farthest."""
    from scipy.sparse import csgraph, csr_matrix

    places, edges = _read_graph(path)
    ids = list(places)
    index = {name: i for i, name in enumerate(ids)}
    for name in [*nodes, *(end for edge in edges for end in edge)]:
        if name not in index:
            raise InputError(f"has no node {name}; its nodes are {listing(ids)}")
    if len(nodes) == 1:
        raise InputError("a route needs two nodes or more")
    lengths = [math.dist(places[a], places[b]) + 1e-9 for a, b in edges]
    graph = csr_matrix((lengths, np.array([(index[a], index[b]) for a, b in edges]).T), shape=(len(ids),) * 2)
    farthest = np.nan_to_num(csgraph.dijkstra(graph, indices=0), posinf=-1).argmax()
    way, *stops = [index[name] for name in nodes] or [0, farthest]
    route = [way]
    for stop in stops:
        before, leg = csgraph.dijkstra(graph, indices=route[-1], return_predecessors=True)[1], [stop]
        while leg[-1] != route[-1]:
            if before[leg[-1]] < 0:
                raise InputError(f"no edges lead from node {ids[route[-1]]} to node {ids[stop]}")
            leg.append(before[leg[-1]])
        route += leg[-2::-1]
    return np.array([places[ids[i]] for i in route]), [ids[i] for i in route]


def _read_graph(path: PathLike) -> tuple[dict[str, tuple[float, float]], set[tuple[str, str]]]:
    """As in Nav2, an edge is directed and runs straight between its nodes, whatever geometry it carries."""
    text = read_text(path, megabytes=32)
    places, edges = {}, set()
    try:
        features: Any = json.loads(text)["features"]
        for feature in features:
            properties = feature["properties"]
            if "startid" in properties:
                edges.add((str(properties["startid"]), str(properties["endid"])))
            elif feature["geometry"]["type"] == "Point":
                x, y, *_ = map(float, feature["geometry"]["coordinates"])
                if str(properties["id"]) in places or not abs(x) + abs(y) < 1e12:
                    raise ValueError(f"node {properties['id']} is repeated, or not at a finite place")
                places[str(properties["id"])] = x, y
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError) as error:
        raise InputError(f"is not a Nav2 route graph: {'it lacks ' * isinstance(error, KeyError)}{error}") from None
    if not edges:
        raise InputError("is a graph with no edges")
    return places, edges
