"""Keeps the rules that `load_rules` put in force, for a shield that is restarted."""

import contextlib
import os
from pathlib import Path

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import read_bytes, replacing
from axpomcp_ros.files.yaml_file import MAX_MEGABYTES
from axpomcp_ros.models.model import digest
from axpomcp_ros.shield.decision import NO_RULES

_NONE = NO_RULES.encode()
_START_TIME = 19  # among the fields of /proc/PID/stat that follow the name


class KeptRules:
    """They hold for the node `name` while the process that started it lives, and gives it the same model and rules.

    So a respawn finds them, and a new launch does not.
    """

    def __init__(self, name: str, model: str, given: str) -> None:
        folder = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "axpomcp" / "in_force"
        parent = Path(f"/proc/{os.getppid()}/stat")
        # A process id comes round again, but not with the same starting time.
        started = parent.read_text().rpartition(")")[2].split()[_START_TIME] if parent.exists() else ""
        key = digest(name, os.environ.get("ROS_DOMAIN_ID", ""), model, given, str(os.getppid()), started)
        self._path, self._given = folder / f"{key}.yaml", given

    @property
    def source(self) -> str:
        """What to start with."""
        if not self._path.exists():
            return self._given
        return str(self._path) if self._path.read_bytes() != _NONE else NO_RULES

    def drop(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def keep(self, source: str) -> None:
        """A copy, since the file itself may change or go."""
        content = _NONE if source.lower() == NO_RULES else read_bytes(source, megabytes=MAX_MEGABYTES)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self._path.parent}: cannot be made: {error.strerror}") from None
        with replacing(self._path, "wb") as file:
            file.write(content)
