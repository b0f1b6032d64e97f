"""Branch and bound over the variables' cells, to discard what cannot be optimal before z3 begins.

Within a box of cells most beliefs are accepted throughout or rejected throughout, and most of the rest
hang on one variable, whose best cell a running sum finds. Together they bound the box's violations from
below. Every optimal assignment lies in a box that survives.
"""

import heapq
import itertools
import time
from functools import reduce
from typing import NamedTuple

import numpy as np

from axpomcp_ros.rules import formula
from axpomcp_ros.rules.formula import Comparison
from axpomcp_ros.synthesis.enclosing import Enclosure, enclose, widest
from axpomcp_ros.synthesis.problem import Clauses, Problem

SMALL = 64  # distinct beliefs in a problem that z3 takes whole
LEAF = 2  # beliefs that hang on several comparisons, in a box that is not split further
OPEN = 1 << 20  # added to a comparison's number, so that a sum of such numbers also counts them
DECIDED = np.int32(0)  # that sum, for a belief that hangs on none

Box = dict[str, tuple[int, int]]  # each variable's first and last cell


class Narrowed(NamedTuple):
    boxes: list[Box]
    best: Box | None  # a single cell for each variable: the best assignment met on the way
    complete: bool
    enclosure: Enclosure


def bounds(problem: Problem, rule: Clauses, box: Box, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[2, row]: whether the formula holds throughout the box, and whether it may hold somewhere in it.
    And [row]: the sum of OPEN + number over the comparisons that it hangs on."""
    numbers = itertools.count(OPEN)

    def compare(comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
        if comparison in problem.spans:
            first, last = box[next(iter(comparison.coefficients))]
            span, ends = problem.spans[comparison], np.array([[first], [last]], np.int32)
            truth = (span.low[rows] <= ends) & (ends[::-1] <= span.high[rows])
        elif comparison.coefficients:
            truth = np.repeat([[False], [True]], len(rows), axis=1)
        else:
            truth = np.tile(comparison.holds(rule.features[rows], {}), (2, 1))
        return truth, np.where(truth[0] != truth[1], np.int32(next(numbers)), DECIDED)

    def join(operator: np.ufunc, parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        truths, hangs = zip(*parts, strict=True)
        truth = reduce(operator, truths)
        return truth, np.where(truth[0] != truth[1], reduce(np.add, hangs), DECIDED)

    return formula.fold(rule.formula, compare, lambda p: join(np.bitwise_and, p), lambda p: join(np.bitwise_or, p))


def narrow(problem: Problem, deadline: float) -> Narrowed:
    whole = {variable: (0, len(thresholds.at)) for variable, thresholds in problem.thresholds.items()}
    everything = [np.arange(len(rule.features)) for rule in problem.rules]
    comparisons = [c for rule in problem.rules for c in formula.comparisons(rule.formula)]
    if sum(map(len, everything)) <= SMALL:
        return Narrowed([whole], None, True, widest(problem))
    if any(len(c.coefficients) > 1 for c in comparisons):
        return Narrowed([whole], None, True, enclose(problem, deadline))

    for constraint in problem.constraints:
        if isinstance(constraint, Comparison) and constraint in problem.spans:
            (variable,), span = constraint.coefficients, problem.spans[constraint]
            whole[variable] = (max(whole[variable][0], int(span.low[0])), min(whole[variable][1], int(span.high[0])))
    if any(first > last for first, last in whole.values()):
        return Narrowed([], None, True, widest(problem))

    search = _Search(problem)
    search.add(whole, 0, everything)
    leaves = []
    while search.heap and search.heap[0].floor <= search.fewest:
        node = heapq.heappop(search.heap)
        if node.floor < search.fewest:
            search.try_point(node)
        if time.monotonic() > deadline:
            return Narrowed([search.best or whole], search.best, False, widest(problem))
        box = search.trimmed(node)
        if sum(map(len, node.joint)) <= LEAF:
            leaves.append(node)
        elif any(2 * (box[v][1] - box[v][0]) < node.box[v][1] - node.box[v][0] for v in box):
            search.add(box, node.settled, node.undecided)
        else:
            for half in search.halves(box, node.joint):
                search.add(half, node.settled, node.undecided)
    boxes = [search.trimmed(leaf) for leaf in leaves if leaf.floor <= search.fewest]
    return Narrowed(boxes, search.best, True, widest(problem))


class _Node(NamedTuple):
    floor: int
    order: int
    box: Box
    settled: int  # violations among the beliefs that the box decides
    undecided: list[np.ndarray]  # for each rule
    joint: list[np.ndarray]  # of those, the ones that hang on several comparisons
    excess: dict[str, tuple[np.ndarray, np.ndarray]]  # cells where a variable's own cost changes, and that cost


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.heap: list[_Node] = []
        self.order = itertools.count(0, -1)
        self.fewest = np.inf
        self.best: Box | None = None
        # For each rule and comparison with a variable: its number and variable, and for each belief the first
        # cell past its cut, and the change in violations there.
        self.steps: list[list[tuple[int, str, np.ndarray, np.ndarray]]] = []
        for rule in problem.rules:
            self.steps.append([])
            for number, comparison in enumerate(formula.comparisons(rule.formula), OPEN):
                if comparison.coefficients:
                    low, high = problem.spans[comparison]
                    change = np.where(low > 0, 1, -1) * (rule.unwanted - rule.wanted)
                    self.steps[-1].append(
                        (number, next(iter(comparison.coefficients)), np.where(low > 0, low, high + 1), change)
                    )

    def add(self, box: Box, settled: int, candidates: list[np.ndarray]) -> None:
        if not self.feasible(box):
            return
        undecided, joint, floor = [], [], 0
        cells = {variable: [np.array([first])] for variable, (first, _) in box.items()}
        changes = {variable: [np.zeros(1, int)] for variable in box}
        for rule, steps, rows in zip(self.problem.rules, self.steps, candidates, strict=True):
            (surely, maybe), hangs = bounds(self.problem, rule, box, rows)
            settled += int(rule.unwanted[rows[surely]].sum() + rule.wanted[rows[~maybe]].sum())
            undecided.append(rows[hangs > 0])
            joint.append(rows[hangs >= 2 * OPEN])
            floor += int(np.minimum(rule.wanted[undecided[-1]], rule.unwanted[undecided[-1]]).sum())
            for number, variable, cell, change in steps:
                own = rows[hangs == number]
                cells[variable].append(cell[own])
                changes[variable].append(change[own])
        excess = {}
        for variable in box:
            places, steps_there = np.concatenate(cells[variable]), np.concatenate(changes[variable])
            order = places.argsort()
            places = places[order]
            last = np.append(places[1:] != places[:-1], True)
            cost = steps_there[order].cumsum()[last] - steps_there[steps_there < 0].sum()
            floor += int(cost.min())
            excess[variable] = places[last], cost - cost.min()
        if settled + floor <= self.fewest:
            heapq.heappush(self.heap, _Node(settled + floor, next(self.order), box, settled, undecided, joint, excess))

    def trimmed(self, node: _Node) -> Box:
        """The box without the outer cells that cost a variable too much on its own."""
        box = {}
        for variable, (places, excess) in node.excess.items():
            kept = np.flatnonzero(excess <= self.fewest - node.floor)
            last = places[kept[-1] + 1] - 1 if kept[-1] + 1 < len(places) else node.box[variable][1]
            box[variable] = int(places[kept[0]]), int(last)
        return box

    def halves(self, box: Box, joint: list[np.ndarray]) -> list[Box]:
        """Split at the median cut of the variable that the most beliefs in `joint` hang on."""
        inside: dict[str, np.ndarray] = {variable: np.zeros(0, int) for variable in box}
        for steps, rows in zip(self.steps, joint, strict=True):
            for _, variable, cell, _ in steps:
                cells, (first, last) = cell[rows], box[variable]
                inside[variable] = np.append(inside[variable], cells[(first < cells) & (cells <= last)])
        variable, cells = max(inside.items(), key=lambda item: len(item[1]))
        if not len(cells):
            return [box]  # trimming has left none
        middle, (first, last) = int(np.sort(cells)[len(cells) // 2]), box[variable]
        return [box | {variable: (first, middle - 1)}, box | {variable: (middle, last)}]

    def try_point(self, node: _Node) -> None:
        """Each variable's own best cell gives an assignment, which may be the best so far."""
        cells = {variable: int(places[excess.argmin()]) for variable, (places, excess) in node.excess.items()}
        point, cost = {variable: (cell, cell) for variable, cell in cells.items()}, node.floor
        for rule, rows in zip(self.problem.rules, node.joint, strict=True):
            accepted, difference = (
                bounds(self.problem, rule, point, rows)[0][0],
                rule.unwanted[rows] - rule.wanted[rows],
            )
            cost += int(np.maximum(np.where(accepted, difference, -difference), 0).sum())
        if cost < self.fewest and self.feasible(point, surely=True):
            self.fewest, self.best = cost, point

    def feasible(self, box: Box, surely: bool = False) -> bool:
        """Whether `where` may hold in the box; with `surely`, whether it holds at a corner."""

        def truth(comparison: Comparison) -> bool:
            values = {}
            for variable, row in comparison.coefficients.items():
                upward = surely or bool(row[-1] > 0)
                values[variable] = self.problem.thresholds[variable].edge(box[variable][1 if upward else 0], upward)
            margin = comparison.margin(self.problem.nothing[0], values)
            return bool(comparison.holds(self.problem.nothing[0], values) if surely else not margin < -1e-9)

        return all(formula.combine(constraint, truth) for constraint in self.problem.constraints)
