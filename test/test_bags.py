"""Bags as recorders leave them. Each must give what a clean bag of the same drive gives, or say why it cannot."""

import math
import shutil
import sqlite3

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from recordings import STORE, cloud_message, footprint_message, pose_message, scan_message, tf_message, write_bag
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from axpomcp_ros.bags.finding import recordings
from axpomcp_ros.bags.reading import read_bag
from axpomcp_ros.bags.topics import Choices
from axpomcp_ros.calibration.events import Located, Outlined, Scanned
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.robot_file import RobotFile
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.simulation.laser import Scan
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.site.line import Pose

MOUNT, COUNT = Pose(0.25, 0.0, 1.5), 120


def drive(robot="", *, y=0.0, late=0.0, mounted=True, frame="laser"):
    """12 m along x."""
    if mounted:
        yield f"{robot}/tf_static", tf_message(0, "base_link", "laser", MOUNT)
    for tick in range(COUNT):
        stamp = 100 + tick / 10
        yield f"{robot}/tf", tf_message(stamp + 1, "map", "odom", Pose(0, y, 0))
        yield f"{robot}/tf", tf_message(stamp, "odom", "base_link", Pose(tick / 10, 0, 0))
        yield f"{robot}/scan", scan_message(stamp - late, Scan(np.full(8, 1 + tick / 100), 0.0, 0.1), frame)


def read(*paths, settings=None, **choices):
    """The poses, and each scan's stamp, first range and mount."""
    events = [
        event for each in recordings(paths) for event in read_bag(each, Choices(**choices), settings or Sensing())
    ]
    poses = [(each.stamp, *each.pose) for each in events if isinstance(each, Located)]
    scans = [(each.stamp, each.beams.ranges[0], *each.mount.pose) for each in events if isinstance(each, Scanned)]
    return np.round(poses, 3).tolist(), np.round(scans, 3).tolist()


def expected(ticks=range(COUNT), y=0.0):
    poses = [(100 + tick / 10, tick / 10, y, 0) for tick in ticks]
    return np.round(poses, 3).tolist(), np.round(
        [(100 + tick / 10, 1 + tick / 100, *MOUNT) for tick in ticks], 3
    ).tolist()


def write_mcap(path, messages, *, pack=lambda content: content, **options):
    """With a service's events among them, whose definition no reader can parse."""
    with path.open("wb") as file:
        writer, channels = McapWriter(file, **options), {}
        writer.start("ros2")
        schema = writer.register_schema("nav_msgs/srv/GetMap_Event", "unknown", b"---")
        writer.add_message(writer.register_channel("/map/_service_event", "cdr", schema), 1, b"?", 1)
        for time, (topic, message) in enumerate(messages, 2):
            if topic not in channels:
                channels[topic] = writer.register_channel(
                    topic, "cdr", writer.register_schema(message.__msgtype__, "", b"")
                )
            writer.add_message(
                channels[topic], time, pack(bytes(STORE.serialize_cdr(message, message.__msgtype__))), time
            )
        writer.finish()
    return path


def split(folder, storage):
    """In twelve parts, so that their numbers do not sort as text."""
    messages, ending = list(drive()), {"mcap": "mcap", "sqlite3": "db3"}[storage]
    (folder / "bag").mkdir()
    for part in range(12):
        own = write_bag(folder / f"p{part}", messages[1 + 30 * part if part else 0 : 31 + 30 * part], storage=storage)
        next(own.glob(f"*.{ending}")).rename(folder / "bag" / f"bag_{part}.{ending}")
    shutil.copy(folder / "p0" / "metadata.yaml", folder / "bag")  # which names one file, and the wrong one
    return sorted((folder / "bag").glob(f"*.{ending}"))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_split_bag_is_read_whole_or_in_parts_whatever_its_metadata_says(tmp_path, storage, packed):
    parts = split(tmp_path, storage)
    if packed:
        for part in parts:
            part.with_name(f"{part.name}.zstd").write_bytes(zstandard.compress(part.read_bytes()))
            part.unlink()
        parts = [part.with_name(f"{part.name}.zstd") for part in parts]
    assert read(tmp_path / "bag") == read(*parts) == read(tmp_path / "bag" / "metadata.yaml") == expected()
    (tmp_path / "bag" / "metadata.yaml").unlink()
    assert read(tmp_path / "bag") == expected()
    assert read(parts[-1]) == expected(range(90, 100))  # with the mount from the first part


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pack": zstandard.compress},
        {"use_chunking": False},
        {"use_statistics": False},
        {"compression": CompressionType.LZ4},
    ],
    ids=["plain", "each message packed", "no chunks", "no statistics", "lz4"],
)
def test_each_way_of_writing_mcap_is_read_beside_service_events(tmp_path, options):
    assert read(write_mcap(tmp_path / "drive.mcap", drive(), **options)) == expected()


@pytest.mark.parametrize("compression", list(CompressionType))
def test_what_is_whole_of_a_crashed_mcap_is_read(tmp_path, compression):
    content = write_mcap(tmp_path / "drive.mcap", drive(), chunk_size=2000, compression=compression).read_bytes()
    for size in range(len(content) // 2, len(content) // 2 + 900, 71):
        (tmp_path / "drive.mcap").write_bytes(content[:size])
        scans = read(tmp_path / "drive.mcap")[1]
        assert 40 < len(scans) < COUNT
        assert scans == expected()[1][: len(scans)]
    (tmp_path / "drive.mcap").write_bytes(content[:300])
    with pytest.raises(InputError, match="mcap recover"):
        read(tmp_path / "drive.mcap")


def test_an_empty_last_part_of_a_crashed_bag_costs_nothing(tmp_path):
    split(tmp_path, "mcap")
    (tmp_path / "bag" / "bag_12.mcap").touch()
    assert read(tmp_path / "bag") == expected()


def test_a_crashed_sqlite_bag_is_read_with_what_its_log_still_holds(tmp_path):
    path = next(write_bag(tmp_path / "bag", drive(), storage="sqlite3").glob("*.db3"))
    recorder = sqlite3.connect(path, isolation_level=None)
    rows = recorder.execute("SELECT * FROM messages WHERE id > 100").fetchall()
    recorder.executescript("DELETE FROM messages WHERE id > 100; PRAGMA journal_mode = WAL")
    recorder.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
    crashed = shutil.copytree(tmp_path / "bag", tmp_path / "crashed #1?")
    recorder.close()
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert read(crashed) == expected()
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match=r"damaged or unfinished.*\.recover"):
        read(path)


def test_a_ros_1_bag_is_read_by_route_too(tmp_path, axpomcp):
    old = get_typestore(Stores.ROS1_NOETIC)
    old.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    with rosbag1.Writer(tmp_path / "drive.bag") as bag:
        topics = {}
        for order, (topic, message) in enumerate(drive()):
            kind = message.__msgtype__
            topics[topic] = topics.get(topic) or bag.add_connection(topic, kind, typestore=old)
            bag.write(topics[topic], 10**9 + order, STORE.cdr_to_ros1(STORE.serialize_cdr(message, kind), kind))
    assert read(tmp_path / "drive.bag") == expected()
    assert axpomcp("route", "drive.bag", "-o", "route.yaml")["metres"] == pytest.approx(11.9)
    (tmp_path / "cut.bag.active").write_bytes((tmp_path / "drive.bag").read_bytes()[:9000])
    assert "rosbag reindex" in axpomcp("route", "cut.bag.active", "-o", "route.yaml", fails=True)


def test_a_missing_mount_is_asked_for(tmp_path):
    bag = write_bag(tmp_path / "bag", drive(mounted=False))
    with pytest.raises(InputError, match=r"frame 'laser' is on 'base_link'.*laser_x"):
        read(bag)
    assert read(bag, settings=Sensing(laser_x=0.25, laser_yaw=1.5)) == expected()
    scans = [(topic, message) for topic, message in drive() if topic == "/scan"]
    with pytest.raises(InputError, match="it has no TF"):
        read(write_bag(tmp_path / "plain", [("/pose", pose_message(100, MOUNT)), *scans[:3]]))


@pytest.mark.parametrize("late", [3.0, -0.8, -1e9])
def test_scans_on_another_clock_are_refused_until_the_offset_is_given(tmp_path, late):
    bag = write_bag(tmp_path / "bag", drive(late=late), gap=1 / 30)
    with pytest.raises(InputError, match=f"{abs(late):,.1f} s {'behind' if late > 0 else 'ahead of'} its poses"):
        read(bag)
    assert read(bag, scan_offset=late) == expected()


def test_a_slow_laser_and_sparse_poses_are_no_offset(tmp_path):
    messages = [each for order, each in enumerate(drive(late=0.3)) if each[0] != "/tf" or order % 60 in (1, 2)]
    assert len(read(write_bag(tmp_path / "bag", messages))[1]) == COUNT


@pytest.mark.parametrize("first", ["/r1", ""])
def test_of_two_robots_only_the_one_that_is_named_is_read(tmp_path, first):
    bag = write_bag(
        tmp_path / "bag", (each for pair in zip(drive(first), drive("/r2", y=5), strict=True) for each in pair)
    )
    with pytest.raises(InputError, match=r"several robots.*/r2/.*--namespace"):
        read(bag)
    assert read(bag, namespace=first or "/") == expected()
    assert read(bag, namespace="r2") == read(bag, pose="/r2/tf") == read(bag, scan="r2/scan") == expected(y=5)


def test_a_laser_that_is_on_another_robot_of_one_tree_is_refused(tmp_path):
    other = [("/tf_static", tf_message(0, "map", "r2/laser", MOUNT))]
    with pytest.raises(InputError, match="'r2/laser'"):
        read(write_bag(tmp_path / "bag", [*other, *drive(frame="r2/laser")]))


def test_what_is_no_bag_is_named(tmp_path):
    write_bag(tmp_path / "monday", drive())
    (tmp_path / "notes.txt").touch()
    for path, words in [("", "one by one: monday"), ("notes.txt", "is not a bag"), ("tuesday", "no such file")]:
        with pytest.raises(InputError, match=words):
            read(tmp_path / path)


@pytest.mark.parametrize(("missing", "message"), [("/scan", "no LaserScan"), ("/tf", "no poses")])
def test_a_bag_with_no_laser_or_no_poses_says_what_it_does_have(tmp_path, missing, message):
    write_bag(tmp_path / "bag", [(topic, each) for topic, each in drive() if topic != missing])
    other = r"/tf \(TFMessage\)" if missing == "/scan" else r"/scan \(LaserScan\)"
    with pytest.raises(InputError, match=rf"{message}.* It has {other}, /tf_static"):
        read(tmp_path / "bag")


REAR, SQUARE = Pose(-0.5, 0, 3.0), [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)]


def well_equipped(frame="odom"):
    """With a second laser, a lidar, and a footprint that doubles half way."""
    yield "/tf_static", tf_message(0, "base_link", "rear", REAR)
    yield "/tf_static", tf_message(0, "base_link", "lidar", Pose(0.1, 0, math.pi / 2))
    for topic, message in drive():
        yield topic, message
        if topic == "/scan":
            stamp = seconds(message.header.stamp)
            yield "/rear_scan", scan_message(stamp, Scan(np.ones(8), 0.0, 0.1), "rear")
            yield "/points", cloud_message(stamp, [(2, 0, 1)], "lidar")
            corners = np.multiply(SQUARE, 1 + (stamp > 105)) + np.array([stamp - 100, 0])
            yield "/local_costmap/published_footprint", footprint_message(stamp, corners, frame)


@pytest.mark.parametrize(
    ("choices", "topics"),
    [
        ({}, {"/scan", "/rear_scan"}),
        ({"scan": "points, /scan"}, {"/scan", "/points"}),
        ({"robot": RobotFile(scan="rear_scan", clouds="/points")}, {"/rear_scan", "/points"}),
        ({"robot": RobotFile(scan="renamed")}, {"/scan", "/rear_scan"}),
    ],
    ids=["every laser", "chosen", "the robot file's", "none of the robot file's"],
)
def test_each_sensor_of_a_bag_is_read_with_its_own_place(tmp_path, choices, topics):
    (bag,) = recordings([write_bag(tmp_path / "bag", well_equipped())])
    scans = {
        each.name.split()[0]: each for each in read_bag(bag, Choices(**choices), Sensing()) if isinstance(each, Scanned)
    }
    assert scans.keys() == topics
    if rear := scans.get("/rear_scan"):
        assert rear.mount.pose == pytest.approx(REAR)
    if cloud := scans.get("/points"):
        assert cloud.beams.transform @ (*cloud.beams.points[:, 0], 1) == pytest.approx((0.1, 2, 1, 1))


def test_two_topics_of_one_laser_must_be_chosen_between(tmp_path):
    twice = [(topic + suffix, each) for topic, each in drive() for suffix in ("", "_raw")[: 1 + (topic == "/scan")]]
    with pytest.raises(InputError, match="--scan-topic"):
        read(write_bag(tmp_path / "bag", twice))


def test_the_footprint_is_read_if_the_robot_file_names_its_topic(tmp_path):
    def footprints(name, robot, **options):
        (bag,) = recordings([write_bag(tmp_path / name, well_equipped(**options))])
        events = read_bag(bag, Choices(robot=robot), Sensing())
        return [each.footprint for each in events if isinstance(each, Outlined)]

    stated = RobotFile(footprint_topic="local_costmap/published_footprint")
    assert footprints("a", RobotFile()) == []
    assert np.array(footprints("b", stated)) == pytest.approx(np.array([SQUARE, np.multiply(SQUARE, 2)]), abs=2e-3)
    with pytest.raises(InputError, match="footprint in 'elsewhere'"):
        footprints("c", stated, frame="elsewhere")
