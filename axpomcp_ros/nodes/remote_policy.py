"""A planner in another process, reached through its query_policy service."""

import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import History, Model
from axpomcp_ros.planning.policy import Answer, Status
from axpomcp_ros.srv import QueryPolicy

BATCH = 16  # histories in a call, so that an abandoned request leaves the planner little to finish


class RemotePolicy:
    """For use from a thread other than the one that spins the client's node."""

    def __init__(self, client: Any, model: Model, *, patience: float, time_limit: float) -> None:
        self.client, self.model, self.time_limit = client, model, time_limit
        self.deadline = time.monotonic() + time_limit
        wait = min(patience, time_limit)
        if not client.wait_for_service(timeout_sec=wait):
            raise InputError(f"no planner offers {client.srv_name} after {wait:g} s; start one in this namespace")

    def query(self, histories: Sequence[History], seeds: Sequence[int]) -> list[Answer]:
        starts = range(0, len(histories), BATCH)
        return [answer for i in starts for answer in self._call(histories[i : i + BATCH], seeds[i : i + BATCH])]

    def _call(self, histories: Sequence[History], seeds: Sequence[int]) -> list[Answer]:
        request = QueryPolicy.Request(
            model=self.model.fingerprint,
            lengths=[len(history) for history in histories],
            actions=[action for history in histories for action, _ in history],
            observations=[observation for history in histories for _, observation in history],
            seeds=list(seeds),
        )
        future, arrived = self.client.call_async(request), threading.Event()
        future.add_done_callback(lambda _: arrived.set())
        while not (future.done() or arrived.wait(0.05)):
            gone = not self.client.service_is_ready()
            if gone or time.monotonic() > self.deadline:
                self.client.remove_pending_request(future)
                late = f"the time limit of {self.time_limit:g} s ran out while waiting for the planner"
                raise InputError("the planner stopped during synthesis" if gone else late)
        response = future.result()
        if not response.success:
            raise InputError(response.message)
        features = np.reshape(response.features, (len(histories), -1))
        q = np.reshape(response.q, (len(histories), -1)) if len(response.q) else [None] * len(histories)
        return list(map(Answer, map(Status, response.statuses), response.actions, features, q))
