"""A planner in a process of its own, so that its queries never hold Python's lock while the robot needs a decision."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Model
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import LocalPolicy
from axpomcp_ros.planning.settings import Settings

NICENESS = 10  # the robot's own decisions come first


class Questions(NamedTuple):
    """Histories, laid end to end."""

    lengths: Sequence[int]
    actions: Sequence[int]
    observations: Sequence[int]
    seeds: Sequence[int]


class Answers(NamedTuple):
    statuses: np.ndarray  # [history]
    actions: np.ndarray  # [history]
    features: np.ndarray  # [history, feature]
    q: np.ndarray  # [history, action]


class BackgroundPlanner:
    """Its process starts with the first question, and ends with this one. For one caller at a time."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._line: Connection | None = None

    def ask(self, questions: Questions) -> Answers:
        try:
            self._line = self._line or self._start()
            self._line.send(questions)
            answers = self._line.recv()
        except (EOFError, OSError):
            self._line = None
            raise InputError("the process that answers queries has ended; the next query starts another") from None
        if isinstance(answers, InputError):
            raise answers
        return answers

    def _start(self) -> Connection:
        from joblib import wrap_non_picklable_objects  # a user's model holds functions

        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        model = wrap_non_picklable_objects(self._model, keep_wrapper=False)
        context.Process(target=_serve, args=(theirs, model, self._settings), daemon=True).start()
        theirs.close()
        return ours


def _serve(line: Connection, model: Model, settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.nice(NICENESS)
    policy = LocalPolicy(Planner(model, settings))
    while True:
        try:
            line.send(_answer(policy, line.recv(), len(model.actions)))
        except InputError as error:
            line.send(error)
        except (EOFError, OSError):
            return


def _answer(policy: LocalPolicy, questions: Questions, actions: int) -> Answers:
    steps = zip(questions.actions, questions.observations, strict=True)
    answers = policy.query([list(itertools.islice(steps, length)) for length in questions.lengths], questions.seeds)
    return Answers(
        np.array([answer.status for answer in answers], np.uint8),
        np.array([answer.action for answer in answers], np.int16),
        np.array([answer.features for answer in answers], float),
        np.array([np.full(actions, np.nan) if answer.q is None else answer.q for answer in answers], float),
    )


def _end_with_parent() -> None:
    """Even if that is killed in the middle of a long batch."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)
