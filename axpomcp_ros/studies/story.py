"""A near miss in sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def story(m: Any) -> Iterator[str]:
    """Of a NearMiss message."""
    known = f"had been known for a person for {m.seen_for:.1f} s" if m.seen_for else "were known for a person only then"
    yield f"At {m.speed:.2f} m/s, somebody was {m.gap:.2f} m away, inside the stopping field. They {known}."
    if m.shadow:
        yield "The shield was in shadow mode, so it did not slow the robot."
    times, *_, requested, permitted = np.reshape(m.track, (-1, 6)).T
    if not len(times):
        return
    cause, outside = m.causes.split()[-1], np.reshape(m.outside, (len(times), -1))
    asked = (
        f"asked for {_speed(m, requested[-1])} {_since(times, requested)}" if requested[-1] >= 0 else "had not answered"
    )
    yield f"The planner {asked}. The shield permitted {_speed(m, permitted[-1])} {_since(times, permitted)} ({cause})."
    for level, rule in enumerate(m.rules):
        if rule and outside[-1, level]:
            yield f"Not met {_since(times, outside[:, level] > 0)}, by {outside[-1, level]:.3g} in the end: {rule}"
        elif rule:
            yield f"Met {_since(times, outside[:, level] > 0)}: {rule}"
    if not any(m.rules):
        yield "No rules were in force."


def _since(times: np.ndarray, values: np.ndarray) -> str:
    """For how long the last of the values has held."""
    others = np.flatnonzero(values != values[-1])
    return f"from {max(-times[others[-1] + 1], 0):.1f} s before" if len(others) else "throughout"


def _speed(m: Any, level: float) -> str:
    return m.speeds[int(level)] if 0 <= level < len(m.speeds) else "an unknown speed"
