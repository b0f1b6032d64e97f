"""Why a robot was not on its route, so that a recording which yields little can say what went wrong."""

from collections import Counter

from axpomcp_ros.site.line import Pose


class RunBreaks:
    def __init__(self) -> None:
        self._searches = Counter[str]()  # poses that belonged to no run
        self._breaks = Counter[str]()  # runs that ended early, by cause
        self._first: dict[str, Pose] = {}

    def looked_for_route(self, *, near: bool, against: bool) -> None:
        self._searches["against" if near and against else "near" if near else "far"] += 1

    def broke_off(self, cause: str, pose: Pose) -> None:
        self._breaks[cause] += 1
        self._first.setdefault(cause, pose)

    @property
    def breaks(self) -> str:
        """A sentence, or nothing if no run broke off."""
        causes = [
            f"{count:,} because {cause}, first at ({self._first[cause].x:.1f}, {self._first[cause].y:.1f})"
            for cause, count in self._breaks.most_common()
        ]
        return f"Runs that broke off before the route's end: {'; '.join(causes)}." if causes else ""

    @property
    def advice(self) -> str:
        """To add to the complaint that too little of the route was driven."""
        against, near, far = (self._searches[kind] for kind in ("against", "near", "far"))
        if against > near + self._breaks.total():
            return ". The robot faced against the route's direction: drive it the other way, or reverse its points"
        if self._breaks:
            return f". {self.breaks.removesuffix('.')}"
        if far and not near:
            return ". The robot was never within max_offset of the route. Are the poses in the route's frame?"
        return ""
