"""One file of a recording: its topics, and their messages as bytes."""

import contextlib
import shutil
import sqlite3
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import zstandard
from mcap import records
from mcap.exceptions import EndOfFile, McapError
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from axpomcp_ros.bags.finding import PACKED, kind_of
from axpomcp_ros.driving.journal import FORMAT
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.leftovers import scratch_folder

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no message in CDR begins so
RECOVERY = {
    ".mcap": "`mcap recover`",
    ".db3": "sqlite3's `.recover`",
    ".bag": "`rosbag reindex`",
}
_OURS = {
    kind: fields
    for path in (Path(__file__).parent / "msg").glob("*.msg")
    for kind, fields in get_types_from_msg(path.read_text(), f"axpomcp_ros/msg/{path.stem}").items()
}
TYPES = get_typestore(Stores.LATEST)
TYPES.register(_OURS)


class Channel(NamedTuple):
    topic: str
    kind: str  # such as sensor_msgs/msg/LaserScan
    messages: int


class Raw(NamedTuple):
    topic: str
    kind: str
    time: float  # at which it was recorded
    content: bytes


class Storage(Protocol):
    channels: list[Channel]

    def messages(self, topics: Collection[str]) -> Iterator[Raw]: ...

    def decode(self, raw: Raw) -> Any: ...


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Storage]:
    with ExitStack() as stack:
        kind = kind_of(path)
        if path.suffix.lower() == PACKED:
            plain = stack.enter_context(scratch_folder()) / path.stem
            with zstandard.open(path) as packed, plain.open("wb") as file:
                shutil.copyfileobj(packed, file)
            path = plain
        readers: dict[str, Callable[[Path, ExitStack], Storage]] = {".mcap": _Mcap, ".db3": _Sqlite, ".bag": _Ros1}
        yield readers[kind](path, stack)


class _Cdr:
    """A bag's own definitions are not needed: the standard types have never changed, and ours begin with a format."""

    def decode(self, raw: Raw) -> Any:
        content = raw.content
        if content[:4] == ZSTD_MAGIC:
            content = zstandard.decompress(content)
        if raw.kind in _OURS and content[4] != FORMAT:
            raise InputError(f"{raw.topic} is of format {content[4]}, and this version of axpomcp_ros reads {FORMAT}")
        return TYPES.deserialize_cdr(content, raw.kind)


class _Mcap(_Cdr):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._file = stack.enter_context(path.open("rb"))
        self._reader, summary = SeekingReader(self._file, validate_crcs=True), None
        with contextlib.suppress(McapError, EndOfFile, struct.error, OSError, ValueError):  # the recorder was cut off
            summary = self._reader.get_summary()
        self._indexed = bool(summary and summary.statistics and summary.schemas and summary.chunk_indexes)
        counts: dict[tuple[str, str], int] = {}
        if summary and summary.statistics and self._indexed:
            for key, channel in summary.channels.items():
                place = channel.topic, _kind(channel, summary.schemas.get(channel.schema_id))
                counts[place] = counts.get(place, 0) + summary.statistics.channel_message_counts.get(key, 0)
        else:
            for channel, kind, message in self._in_file_order():
                counts.setdefault((channel.topic, kind), 0)
                if message is not None:
                    counts[channel.topic, kind] += 1
        self.channels = [Channel(*place, count) for place, count in counts.items()]

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        if self._indexed:
            for schema, channel, message in self._reader.iter_messages(set(topics)):
                yield Raw(channel.topic, _kind(channel, schema), message.log_time * 1e-9, message.data)
            return
        for channel, kind, found in self._in_file_order():
            if found and channel.topic in topics:
                yield Raw(channel.topic, kind, found.log_time * 1e-9, found.data)

    def _in_file_order(self) -> Iterator[tuple[records.Channel, str, records.Message | None]]:
        """Each channel and each message, up to the end of the last whole chunk."""
        self._file.seek(0)
        schemas: dict[int, records.Schema] = {}
        channels: dict[int, tuple[records.Channel, str]] = {}
        try:
            for record in StreamReader(self._file).records:
                if isinstance(record, records.Schema):
                    schemas[record.id] = record
                elif isinstance(record, records.Channel):
                    channels[record.id] = record, _kind(record, schemas.get(record.schema_id))
                    yield *channels[record.id], None
                elif isinstance(record, records.Message):
                    yield *channels[record.channel_id], record
        except Exception:  # each of its decoders has its own word for running out of bytes
            if self._file.read(1):
                raise


def _kind(channel: records.Channel, schema: records.Schema | None) -> str:
    return schema.name if schema and channel.message_encoding == "cdr" else f"{channel.message_encoding}, not cdr"


class _Sqlite(_Cdr):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        address = f"{path.resolve().as_uri()}?immutable=1"
        journals = [Path(f"{path}-{ending}") for ending in ("wal", "journal")]
        if journals := [journal for journal in journals if journal.exists() and journal.stat().st_size]:
            # The recorder was cut off. SQLite mends that by writing, so it is given a copy.
            folder = stack.enter_context(scratch_folder())
            for file in (path, *journals):
                shutil.copyfile(file, folder / file.name)
            address = (folder / path.name).as_uri()
        self._database = stack.enter_context(contextlib.closing(sqlite3.connect(address, uri=True)))
        self._topics = {
            key: (name, kind) for key, name, kind in self._database.execute("SELECT id, name, type FROM topics")
        }
        counts = dict(self._database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        self.channels = [Channel(*topic, counts.get(key, 0)) for key, topic in self._topics.items()]

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        keys = [key for key, (topic, _) in self._topics.items() if topic in topics]
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({','.join('?' * len(keys))})"
        for key, time, content in self._database.execute(f"{query} ORDER BY timestamp", keys):
            yield Raw(*self._topics[key], time * 1e-9, content)


class _Ros1:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._reader, self._types = stack.enter_context(rosbag1.Reader(path)), get_typestore(Stores.EMPTY)
        self.channels = [Channel(each.topic, each.msgtype, each.msgcount) for each in self._reader.connections]

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        wanted = [each for each in self._reader.connections if each.topic in topics]
        for each in wanted:
            self._types.register(get_types_from_msg(each.msgdef.data, each.msgtype))
        for each, time, content in self._reader.messages(wanted) if wanted else []:
            yield Raw(each.topic, each.msgtype, time * 1e-9, content)

    def decode(self, raw: Raw) -> Any:
        return self._types.deserialize_ros1(raw.content, raw.kind)
