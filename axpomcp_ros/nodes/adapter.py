"""What every node shares: checked parameters, its own signals, and a plain message for bad input."""

import concurrent.futures
import itertools
import json
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import S, validate
from axpomcp_ros.nodes import BAD_INPUT, SHARED_PARAMETERS
from axpomcp_ros.nodes.messages import DISCOVERY

TICK = 0.05  # seconds
IDLE_TICK = 0.5  # for a node that has no use for one; each costs CPU
LINGER = 0.3  # before leaving the graph, since Fast DDS drops a departed publisher's unread messages
_BUILT_IN = ("start_type_description_service", "qos_overrides.")
T = TypeVar("T")


class Adapter(Node):
    def __init__(self, name: str, *, tick: float = TICK) -> None:
        super().__init__(
            name, parameter_overrides=_launch_arguments(), automatically_declare_parameters_from_overrides=True
        )
        self.stopping = False
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        # On the steady clock, so it also runs while simulated time stands still. It lets signals in, too.
        self.ticker = self.create_timer(tick, self.tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def read(self, schema: type[S], defaults: Mapping[str, Any] | None = None) -> S:
        """The node's parameters, which are fixed from here on. `defaults` stand in for the schema's own."""
        # As text, so that 1 serves for 1.0, and true does not.
        given = {
            name: str(parameter.value)
            for name, parameter in self.get_parameters_by_prefix("").items()
            if name in schema.model_fields or not (name in SHARED_PARAMETERS or name.startswith(_BUILT_IN))
        }
        try:
            settings = validate(schema, {**(defaults or {}), **given})
        except InputError as error:
            raise InputError(f"{_sources()}: {error}") from None
        for name, value in settings.model_dump(mode="json", exclude_none=True).items():
            if name not in given:
                self.declare_parameter(name, json.dumps(value) if isinstance(value, list | dict) else value)
        refusal = SetParametersResult(successful=False, reason="parameters are read once, at start-up")
        self.add_on_set_parameters_callback(lambda _: refusal)
        return settings

    def tick(self) -> None:
        """Called every `tick` seconds."""

    def tick_every(self, seconds: float) -> None:
        """Counted from now."""
        self.ticker.timer_period_ns = round(seconds * 1e9)
        self.ticker.reset()

    def work(self) -> None:
        while not self.stopping:
            self.spinner.spin_once()

    def finish(self) -> None:
        """Called once, however the node ends, while it can still publish."""

    def spin_until(self, done: Callable[[], bool], seconds: float) -> bool:
        """Never from inside a callback."""
        end = time.monotonic() + seconds
        while not done() and not self.stopping and (left := end - time.monotonic()) > 0:
            self.spinner.spin_once(timeout_sec=left if left < TICK else None)
        return done()

    def ask(self, kind: Any, service: str, **fields: Any) -> Any:
        """None with no answer. The first one is lost if the server has not yet discovered who asks."""
        client = self.create_client(kind, service)
        for _ in range(4 if self.spin_until(client.service_is_ready, DISCOVERY) else 0):
            answer = client.call_async(kind.Request(**fields))
            if self.spin_until(answer.done, 1.0):
                return answer.result()
        return None

    async def in_background(self, job: Callable[[], T]) -> T:
        """Runs `job` in a thread, so that the node's other callbacks go on."""
        done, outcome = Future(executor=self.spinner), concurrent.futures.Future[T]()

        def work() -> None:
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)
            if not self.stopping:
                done.set_result(True)
                self.spinner.wake()

        threading.Thread(target=work, daemon=True).start()  # a daemon, unlike a pool's, does not hold up a stop
        await done
        return outcome.result()


def _launch_arguments() -> list[Parameter]:
    """KEY=VALUE before the ROS arguments. Among parameter files, the order of their keys decides; these always win."""
    words = itertools.takewhile(lambda word: word != "--ros-args", sys.argv[1:])
    pairs = [word.partition("=")[::2] for word in words if re.match(r"\w+=", word)]
    return [Parameter(key, value={"true": True, "false": False}.get(value.lower(), value)) for key, value in pairs]


def _sources() -> str:
    """rclpy does not say which of them a value came from."""
    files = [path for flag, path in itertools.pairwise(sys.argv) if flag == "--params-file"]
    return f"parameters (from the command line, or {', '.join(files)})" if files else "parameters"


def avoid_shared_memory() -> None:
    """For the nodes that guard the motors. Call it before `run`.

    Fast DDS sends to a process on the same machine under a lock in shared memory. If any process hangs or dies while it
    holds that lock, the next sender waits for a second or more. UDP has no such lock.
    """
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")


def _without_a_log_file(name: str) -> list[str]:
    """ROS arguments for that, if its folder cannot be written. rclpy would not start with one."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    folder = os.path.expanduser(os.environ.get("ROS_LOG_DIR") or os.path.join(home, "log"))
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        print(f"{name}: keeps no log file, since {folder} cannot be written: {error.strerror}", file=sys.stderr)
        return ["--ros-args", "--disable-external-lib-logs"]
    return []


def run(name: str, make: Callable[[], Adapter]) -> None:
    """rclpy's own signal handlers would end the context before a node could send its last message."""
    nodes: list[Adapter] = []

    def on_signal(*_: object) -> None:
        if not nodes:
            os._exit(0)  # nothing has been sent yet, and an exception would be lost inside a compiler's callback
        nodes[0].stopping = True

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, on_signal)
    try:
        try:
            rclpy.init(args=[*sys.argv, *_without_a_log_file(name)], signal_handler_options=SignalHandlerOptions.NO)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"its ROS arguments cannot be used: {str(error).split(', at ')[0]}") from None
        nodes.append(make())
        nodes[0].work()
    except InputError as error:
        print(f"{name}: error: {error}", file=sys.stderr, flush=True)
        sys.exit(BAD_INPUT)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for node in nodes:
            node.stopping = True
            node.finish()
            time.sleep(LINGER)
            node.destroy_node()
        rclpy.try_shutdown()
