"""Starts the installed nodes as processes on a private graph, for the demo, the tests and the benchmarks."""

import ctypes
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import rclpy
import yaml
from ament_index_python import get_package_prefix, get_package_share_directory
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile

from axpomcp_ros.nodes import LOOPBACK_ONLY

_PR_SET_PDEATHSIG = 1


class Graph:
    """A namespace and a DDS domain on loopback, and a node of its own to watch them with."""

    def __init__(self) -> None:
        os.environ.update(LOOPBACK_ONLY)
        profile = str(Path(get_package_share_directory("axpomcp_ros"), "config", "one_machine.xml"))
        os.environ[
            "FASTDDS_DEFAULT_PROFILES_FILE"
            if os.environ.get("ROS_DISTRO", "") >= "kilted"
            else "FASTRTPS_DEFAULT_PROFILES_FILE"
        ] = profile
        self.domain = 1 + os.getpid() % 100
        self.namespace = f"/axpomcp_{secrets.token_hex(4)}"
        self._scratch = tempfile.TemporaryDirectory(prefix="axpomcp-")
        self.folder = Path(self._scratch.name)
        self.environment = os.environ | {
            "ROS_DOMAIN_ID": str(self.domain),
            "ROS_HOME": str(self.folder),
            "ROS_LOG_DIR": str(self.folder),
        }
        self.processes: dict[subprocess.Popen, Path] = {}
        self._clients: dict[str, Any] = {}
        self.context = rclpy.Context()
        self.context.init(args=[], domain_id=self.domain, initialize_logging=False)
        self.node = rclpy.create_node("watcher", namespace=self.namespace, context=self.context, enable_rosout=False)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self.processes)
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
        self._scratch.cleanup()

    def start(
        self, name: str, config: str | Path, *, remap: Mapping[str, str] | None = None, **parameters: Any
    ) -> subprocess.Popen:
        """A node, with a parameter file (by path, or by name from config/) and then `parameters`."""
        if isinstance(config, str):
            config = Path(get_package_share_directory("axpomcp_ros"), "config", f"{config}.yaml")
        command = [sys.executable, f"{get_package_prefix('axpomcp_ros')}/lib/axpomcp_ros/{name}"]
        command += ["--ros-args", "--params-file", str(config)]
        # As a second file, like launch_ros: on the command line they would lose to a file's more specific keys.
        overrides = self.folder / f"{name}-{len(self.processes)}.yaml"
        values = {key: str(value) if isinstance(value, Path) else value for key, value in parameters.items()}
        overrides.write_text(yaml.safe_dump({f"/**/{name}": {"ros__parameters": values}}))
        if values:
            command += ["--params-file", str(overrides)]
        for source, target in {
            "__ns": self.namespace,
            "/clock": "clock",
            "/diagnostics": "diagnostics",
            **(remap or {}),
        }.items():
            command += ["-r", f"{source}:={target}"]
        return self.spawn(command)

    def spawn(self, command: list[str]) -> subprocess.Popen:
        log, prctl = self.folder / f"{len(self.processes)}.log", ctypes.CDLL(None).prctl
        with log.open("w") as file:
            process = subprocess.Popen(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),  # none outlives a killed parent
            )
        self.processes[process] = log
        return process

    def output(self, process: subprocess.Popen) -> str:
        return self.processes[process].read_text()

    def stop(self, *processes: subprocess.Popen) -> None:
        for process in processes:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def listen(self, kind: Any, topic: str, qos: Any = None) -> list[Any]:
        """A list that fills with the topic's messages while the graph waits."""
        heard: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos or QoSProfile(depth=1000))
        return heard

    def spin(self, seconds: float, until: Callable[[], Any] = lambda: False) -> Any:
        end = time.monotonic() + seconds
        while not (result := until()) and (left := end - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=min(left, 0.02))
        return result

    def wait(self, until: Callable[[], Any], what: str, seconds: float = 60) -> Any:
        if result := self.spin(seconds, until):
            return result
        logs = "".join(log.read_text() for log in self.processes.values())
        raise TimeoutError(f"waited {seconds:g} s for {what}. The nodes said:\n{logs}")

    def meet(self, *names: str) -> None:
        """Waits for these nodes to be up, and gives them a moment to discover one another."""
        self.wait(
            lambda: {(name, self.namespace) for name in names} <= set(self.node.get_node_names_and_namespaces()),
            " and ".join(names),
        )
        self.spin(0.5)

    def forget(self, service: str) -> None:
        """For when another process is going to offer it."""
        self.node.destroy_client(self._clients.pop(service))

    def call(self, kind: Any, service: str, seconds: float = 60, **fields: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.wait(self._clients[service].service_is_ready, service, seconds)
            self.spin(0.3)  # an answer is lost if the server has not yet discovered its client
        client = self._clients[service]
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done, f"an answer from {service}", seconds)
        return future.result()
