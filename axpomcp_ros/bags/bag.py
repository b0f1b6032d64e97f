"""A whole recording, as one stream of messages."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from axpomcp_ros.bags.finding import Recording, kind_of
from axpomcp_ros.bags.storage import RECOVERY, Storage, opened
from axpomcp_ros.files.errors import InputError


class Message(NamedTuple):
    topic: str
    time: float  # at which it was recorded
    content: Any


class Bag:
    """Only one of its parts is open, and unpacked, at a time. Use it in a `with`."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._stack = recording, contextlib.ExitStack()
        self._open: tuple[Path, Storage] | None = None
        self.kinds: dict[str, str] = {}  # each topic's type, without its package
        self.counts = Counter[str]()
        self._topics_in: dict[Path, set[str]] = {}

    def __enter__(self) -> "Bag":
        parts, start = self._recording.parts, self._recording.start
        with contextlib.ExitStack() as on_error:
            on_error.push(self)
            for part in reversed([start, *parts] if start else parts):  # so that the first stays open
                with self._reading(part) as storage:
                    self.kinds.update({each.topic: each.kind.rpartition("/")[2] for each in storage.channels})
                    self._topics_in[part] = {each.topic for each in storage.channels if each.messages}
                    for each in storage.channels:
                        self.counts[each.topic] += each.messages
            if not self.counts.total():
                tool = RECOVERY[kind_of(parts[0])]
                raise InputError(f"has no whole message. If its recorder was cut off, {tool} may find some")
            on_error.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def named(self, *kinds: str) -> list[str]:
        """The topics of these types that have a message."""
        return sorted(topic for topic, kind in self.kinds.items() if kind in kinds and self.counts[topic])

    def messages(self, topics: Collection[str], *, once: Collection[str] = ()) -> Iterator[Message]:
        """In recorded order. What is published only `once` is also taken from a first part that was left out."""
        start = self._recording.start
        sources = [(start, once)] if start else []
        for part, wanted in sources + [(part, topics) for part in self._recording.parts]:
            if self._topics_in[part].intersection(wanted):
                with self._reading(part) as storage:
                    for raw in storage.messages(wanted):
                        yield Message(raw.topic, raw.time, storage.decode(raw))

    def first(self, topic: str) -> Any:
        return next(self.messages([topic], once=[topic])).content

    @contextlib.contextmanager
    def _reading(self, part: Path) -> Iterator[Storage]:
        try:
            if not self._open or self._open[0] != part:
                self._stack.close()
                self._open = part, self._stack.enter_context(opened(part))
            yield self._open[1]
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{part.name} cannot be read: {error.strerror or error}") from None
        except Exception as error:  # a damaged bag fails in whichever of many decoders meets the damage
            cause = str(error).rstrip(".") or type(error).__name__
            way_out = f"Recover it with {RECOVERY[kind_of(part)]}, or give the other files without it"
            raise InputError(f"{part.name} is damaged or unfinished ({cause[:200]}). {way_out}") from None
