"""Which messages have been counted, so that one which is given twice counts once."""

import bisect
from collections.abc import Iterable, Iterator

Stretch = tuple[str, int, int]  # a run, and the first and the last of its numbers


class Seen:
    """It keeps stretches of numbers, so it grows with the gaps in a recording and not with its length."""

    def __init__(self, stretches: Iterable[Stretch] = ()) -> None:
        self._runs: dict[str, list[list[int]]] = {}
        self.repeats = 0
        for run, first, last in stretches:
            bisect.insort(self._runs.setdefault(run, []), [first, last])

    def __iter__(self) -> Iterator[Stretch]:
        """The run that was begun last comes last."""
        return ((run, first, last) for run, stretches in self._runs.items() for first, last in stretches)

    def is_new(self, run: str, number: int) -> bool:
        """From then on it is not."""
        stretches = self._runs.setdefault(run, [])
        after = bisect.bisect_right(stretches, number, key=lambda stretch: stretch[0])
        if after and number <= stretches[after - 1][1]:
            self.repeats += 1
            return False
        if after and number == stretches[after - 1][1] + 1:
            stretches[after - 1][1] = number
        else:
            stretches.insert(after, [number, number])
        return True
