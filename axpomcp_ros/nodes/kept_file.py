"""Swaps the shield's rules or limits while it runs, and keeps what was put in force for a shield that is restarted."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import read_bytes, replacing
from axpomcp_ros.files.yaml_file import MAX_MEGABYTES
from axpomcp_ros.models.model import digest
from axpomcp_ros.nodes.adapter import Adapter, T
from axpomcp_ros.nodes.messages import MAX_TEXT
from axpomcp_ros.shield.decision import NO_RULES

_NONE = NO_RULES.encode()
_START_TIME = 19  # among the fields of /proc/PID/stat that follow the name


class KeptFile:
    """Of the node's `kind`, rules or limits. It holds while the process that started the node lives, and gives it the
    same model and file. So a respawn finds it, and a new launch does not.
    """

    def __init__(self, node: Adapter, kind: str, model: str, given: str) -> None:
        self._node, self._kind, name = node, kind, node.get_fully_qualified_name()
        folder = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "axpomcp" / "in_force"
        parent = Path(f"/proc/{os.getppid()}/stat")
        # A process id comes round again, but not with the same starting time.
        started = parent.read_text().rpartition(")")[2].split()[_START_TIME] if parent.exists() else ""
        key = digest(name, kind, os.environ.get("ROS_DOMAIN_ID", ""), model, given, str(os.getppid()), started)
        self._path, self._given = folder / f"{key}.yaml", given
        if self.source != given:
            node.get_logger().warning(f"Restarted with what load_{kind} last put in force, not with {given}.")

    @property
    def source(self) -> str:
        """What to start with."""
        if not self._path.exists():
            return self._given
        return str(self._path) if self._path.read_bytes() != _NONE else NO_RULES

    async def replace(self, path: str, read: Callable[[str], T], use: Callable[[T], None], response: Any) -> None:
        """Fills in the response's `success` and `message`."""
        kind = self._kind
        try:
            if not 0 < len(path) <= MAX_TEXT:
                raise InputError(f"path must be a file of {kind} or 'none', of at most {MAX_TEXT} characters")
            # In a thread, so that a large file or a slow disk does not hold up the commands.
            use(await self._node.in_background(lambda: read(path)))
            response.success, response.message = True, f"the {kind} are in force"
            await self._node.in_background(lambda: self._keep(path))
        except InputError as error:
            outcome = (
                f"{response.message}, but a restart would undo that" if response.success else f"the old {kind} stay"
            )
            response.message = f"{outcome}: {error}"
        self._node.get_logger().info(f"load_{kind}: {response.message}")

    def drop(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def _keep(self, source: str) -> None:
        """A copy, since the file itself may change or go."""
        content = _NONE if source.lower() == NO_RULES else read_bytes(source, megabytes=MAX_MEGABYTES)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self._path.parent}: cannot be made: {error.strerror}") from None
        with replacing(self._path, "wb") as file:
            file.write(content)
