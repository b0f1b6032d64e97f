"""Scan, observer, planner, shield and base, each in its own process."""

import importlib.util
import itertools
import os
import time

import numpy as np
import pytest
from axpomcp_ros.msg import Observation, Progress, RunSummary, Verdict
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from recordings import carmen_log, drive
from rosgraph_msgs.msg import Clock
from samples import site, write_map
from sensor_msgs.msg import LaserScan
from visualization_msgs.msg import MarkerArray

from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.nodes.messages import LATEST, RECENT, to_stamp
from axpomcp_ros.site.cutting import cut
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.route import Route


def publishers(graph, **kinds):
    found = {topic: graph.node.create_publisher(kind, topic, RECENT) for topic, kind in kinds.items()}
    graph.wait(lambda: all(each.get_subscription_count() for each in found.values()), "the observer")
    graph.spin(0.5)
    return found


def scan_message(stamp, scan, frame=""):
    message = LaserScan(**scan._asdict() | {"ranges": scan.ranges.tolist()})
    message.header.stamp, message.header.frame_id = to_stamp(stamp), frame
    return message


def pose_message(stamp, pose, kind=PoseStamped):
    message = kind()
    message.header.stamp, message.header.frame_id = to_stamp(stamp), "map"
    place = getattr(message.pose, "pose", message.pose)
    place.position.x, place.position.y = pose.x, pose.y
    place.orientation.z, place.orientation.w = float(np.sin(pose.yaw / 2)), float(np.cos(pose.yaw / 2))
    return message


def test_the_robot_speeds_up_only_where_its_laser_finds_the_way_clear(graph):
    route = cut(np.array([(7.0, 1.0), (10, 1.0), (10, 4)]))  # the first three metres pass close to the rack
    route = [segment | {"prior": prior} for segment, prior in zip(route, [[1, 0, 0], [0, 0, 1]], strict=True)]
    sensor = {"free": [1, 0.5, 0], "obstacle": [0, 0.5, 1]}
    site([(0, 0), (1, 0)], segments=route, observations=sensor).file.save(graph.folder / "truth.yaml")
    site([(7, 1), (10, 1), (10, 4)], observations={"free": [0.95, 0.1, 0.05], "obstacle": [0.05, 0.9, 0.95]}).file.save(
        model := graph.folder / "site.yaml"
    )
    summaries, histories = graph.listen(RunSummary, "run_summary"), graph.listen(Observation, "observation")
    markers = graph.listen(MarkerArray, "markers")
    for name, own in {"observer": {}, "planner": {}, "markers": {}, "shield": {"rules": "none"}}.items():
        graph.start(name, "simulation", model=model, **own)
    graph.meet("observer", "planner", "markers", "shield")
    world = {"model": graph.folder / "truth.yaml", "map": write_map(graph.folder)}
    graph.start("simulator", "simulation", **world, laser=True, real_time_factor=100)
    graph.wait(lambda: summaries and histories and len(histories[-1].observations) == 6, "the drive")
    graph.spin(0.5)  # for the last markers
    assert list(histories[-1].observations) == [0, 0, 0, 1, 1, 1]
    assert (summaries[0].speeds[2], list(summaries[0].speeds[3:]), summaries[0].late_steps) == (2, [0, 0, 0], 0)
    colours = {marker.id: marker.color for array in markers for marker in array.markers if marker.ns == "route"}
    assert colours[0].g > colours[0].r
    assert colours[1].r > colours[1].g


@pytest.mark.skipif(not importlib.util.find_spec("tf2_ros"), reason="tf2_ros is on no package registry")
def test_the_pose_and_the_lasers_mount_come_from_tf(graph):
    from tf2_msgs.msg import TFMessage

    def transform(stamp, parent, child, pose):
        source, message = pose_message(stamp, pose), TransformStamped(child_frame_id=child)
        message.header.stamp, message.header.frame_id = source.header.stamp, parent
        message.transform.translation.x, message.transform.translation.y = pose.x, pose.y
        message.transform.rotation = source.pose.orientation
        return message

    model, mount = site([(0, 0), (4, 0)]), Pose(-0.1, 0.2, 3.0)
    model.file.save(graph.folder / "site.yaml")
    histories = graph.listen(Observation, "observation")
    graph.start("observer", "robot", model=graph.folder / "site.yaml", remap={"/tf": "tf"})
    out = publishers(graph, scan=LaserScan, tf=TFMessage)
    for robot, scan in drive(model, None, np.random.default_rng(2), lambda _: 0.26, period=0.3, mount=mount):
        now = time.time()
        out["tf"].publish(
            TFMessage(
                transforms=[transform(now, "map", "base_link", robot.pose), transform(now, "base_link", "laser", mount)]
            )
        )
        out["scan"].publish(scan_message(now, scan, "laser"))
        graph.spin(0.08)
    assert list(histories[-1].observations) == [int(step in robot.clutter[:, 0].astype(int)) for step in range(4)]
    assert 0 < len(robot.clutter) < 4


def test_poses_in_another_frame_give_no_progress(graph):
    site([(0, 0), (4, 0)]).file.save(graph.folder / "site.yaml")
    heard = graph.listen(Progress, "progress")
    observer = graph.start(
        "observer", "robot", model=graph.folder / "site.yaml", pose_source="pose_with_covariance", map_frame="site"
    )
    out = publishers(graph, pose=PoseWithCovarianceStamped)
    out["pose"].publish(pose_message(5, Pose(9.0, 9.0, 0), PoseWithCovarianceStamped))
    graph.wait(lambda: "map_frame is 'site'" in graph.output(observer), "the complaint")
    assert heard == []


def replay(graph, data, name, count=None):
    """An Intel Research Lab log through the three nodes, on the route of its corrected poses."""
    corrected = [pose[:2] for _, pose, _ in carmen_log(data / "laser" / "intel_corrected.clf.bz2")]
    model = site([(0, 0), (1, 0)], segments=cut(np.array(corrected), tolerance=0.1), prior=[30, 1, 1])
    model.file.save(graph.folder / "site.yaml")
    histories, progress = graph.listen(Observation, "observation"), graph.listen(Progress, "progress")
    verdicts = graph.listen(Verdict, "verdict")
    for node, own in {"observer": {"pose_source": "pose"}, "planner": {}, "shield": {"rules": "none"}}.items():
        graph.start(node, "simulation", model=graph.folder / "site.yaml", **own)
    graph.wait(lambda: graph.node.count_publishers(f"{graph.namespace}/action") and verdicts, "the planner")
    out = publishers(graph, scan=LaserScan, pose=PoseStamped)
    clock = graph.node.create_publisher(Clock, "clock", LATEST)
    graph.meet("observer", "planner", "shield")
    log = list(itertools.islice(carmen_log(data / "laser" / f"intel_{name}.clf.bz2"), count))
    for stamp, pose, scan in log:
        seen = len(progress)
        clock.publish(Clock(clock=to_stamp(stamp)))
        out["scan"].publish(scan_message(stamp, scan))
        out["pose"].publish(pose_message(stamp, pose))
        graph.spin(0.5 if name == "corrected" else 0.02, lambda seen=seen: len(progress) > seen)
        graph.spin(0.004)
    assert [process.poll() for process in graph.processes] == [None] * 3
    return model, log, histories, verdicts


def test_the_intel_lab_replays_with_one_observation_for_each_subsegment(graph, data):
    model, _, histories, verdicts = replay(graph, data, "corrected")
    assert len({history.run for history in histories}) == 1
    assert len(histories[-1].observations) == model.steps
    assert list(histories[-1].observations).count(UNKNOWN) < model.steps / 10
    assert len({verdict.step for verdict in verdicts if verdict.requested >= 0}) > model.steps / 2


def test_its_raw_log_gives_permits_only_near_their_own_step(graph, data):
    """Set AXPOMCP_SCANS for more than the log's beginning. It has 13,631."""
    model, log, _, verdicts = replay(graph, data, "raw", int(os.environ.get("AXPOMCP_SCANS", 900)))
    route, stamps = Route(model), np.array([stamp for stamp, _, _ in log])
    permits = [verdict for verdict in verdicts if verdict.permitted]
    assert permits
    assert (np.diff(stamps) < 0).any()
    for verdict in permits:
        age = seconds(verdict.stamp) - stamps
        current = np.array([log[i][1][:2] for i in np.flatnonzero((age >= -0.051) & (age <= 0.501))])
        assert route.project(current, *route.edges[verdict.step : verdict.step + 2]).distances.min() <= 0.5 + 0.15
