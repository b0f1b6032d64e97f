"""A way through one of Nav2's route graphs."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing
from axpomcp_ros.files.text import PathLike, read_text


def from_graph(path: PathLike, nodes: Sequence[str] = (), frame: str = "map") -> tuple[np.ndarray, list[str]]:
    """The shortest way through `nodes` in order, and the ids along it. With none: from the first to the farthest."""
    places, edges = _read_graph(path, frame)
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


def _read_graph(path: PathLike, frame: str) -> tuple[dict[str, tuple[float, float]], set[tuple[str, str]]]:
    """As in Nav2, a point is a node, and an edge is directed and runs straight, whatever line it carries."""
    text = read_text(path, megabytes=32)
    places, edges, strays = {}, set(), []
    try:
        for feature in json.loads(text)["features"]:
            properties, geometry = feature["properties"] or {}, feature.get("geometry") or {}
            if geometry.get("type") == "Point":
                name, (x, y, *_) = _id(properties["id"]), map(float, geometry["coordinates"])
                if name in places or not abs(x) + abs(y) < 1e12:
                    raise ValueError(f"node {name} is repeated, or not at a finite place")
                places[name] = x, y
                if (own := (properties.get("frame") or frame).lstrip("/")) != frame:
                    strays.append(f"node {name} is in the frame {own[:80]!r}")
            elif "startid" in properties or "LineString" in geometry.get("type", ""):
                edges.add((_id(properties["startid"]), _id(properties["endid"])))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"is not a Nav2 route graph: {fault}") from None
    if strays:
        way_out = "Give its place in that one" if len(strays) < len(places) else "If that is the map's, --set map_frame"
        raise InputError(f"{strays[0]}, not in '{frame}', and only a running robot's TF could move it. {way_out}")
    if not edges:
        raise InputError("is a graph with no edges")
    return places, edges


def _id(value: Any) -> str:
    """GIS tools write whole numbers as 1.0 in a column that has gaps."""
    return str(value).removesuffix(".0")
