"""From a formula's text to its syntax tree. Python's grammar reads it, and nothing is executed."""

import ast
import itertools
import re
import warnings
from collections.abc import Sequence
from keyword import iskeyword
from typing import NamedTuple, NoReturn

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import index_of
from axpomcp_ros.models import Model
from axpomcp_ros.rules.formula import Comparison, Formula, Junction, Variable

MAX_CHARACTERS = 4000
MAX_DEPTH = 50

_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*"})
# For each comparison: whether the left side is the larger, whether it is strict, and its words.
_ORDERS: dict[type, tuple[bool, bool, str]] = {
    ast.GtE: (True, False, "is at least"),
    ast.Gt: (True, True, "is above"),
    ast.LtE: (False, False, "is at most"),
    ast.Lt: (False, True, "is below"),
}
_OPPOSITES: dict[type, type] = {ast.GtE: ast.Lt, ast.Gt: ast.LtE, ast.Eq: ast.NotEq}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


class _Amount(NamedTuple):
    """A side of a comparison: rows over the features and 1, by variable, with "" for the constant."""

    rows: dict[str, np.ndarray]
    words: tuple[str, ...]
    is_sum: bool = False
    unit: str = ""  # if it is one feature that has a unit

    @property
    def bracketed(self) -> tuple[str, ...]:
        return ("(", *self.words, ")") if self.is_sum else self.words

    def beside(self, other: "_Amount") -> tuple[str, ...]:
        """Its words. A number takes the unit of what it is compared with."""
        return (*self.bracketed, other.unit) if other.unit and not self.has_features else self.words

    @property
    def has_features(self) -> bool:
        return any(row[:-1].any() for row in self.rows.values())

    @property
    def has_variables(self) -> bool:
        return any(self.rows)


def quoted(name: str) -> str:
    """As it must stand between the brackets of a formula."""
    return name if name.isidentifier() and not iskeyword(name.lower()) else repr(name)


def parse(text: str, model: Model, *, features: bool = True, zones: Sequence[str] | None = None) -> Formula:
    """`features=False` is for `where`, which constrains the variables alone.

    With `zones`, it may ask inside(ZONE). Each is a further feature after the model's, of 1 or 0.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the formula is longer than the limit of {MAX_CHARACTERS:,} characters")
    text = " ".join(text.translate(_SIGNS).split())
    text = re.sub(r"""("[^"]*"|'[^']*')|\b(?i:and|or|not)\b""", lambda m: m[1] or m[0].lower(), text)
    parser = _Parser(text, model, features, zones)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text, mode="eval")
    except SyntaxError as error:
        hint = "; compare with <=, >=, <, > or ==" if re.search(r"(?<![<>=!])=(?!=)", text) else ""
        parser.fail_at((error.offset or len(text) + 1) - 1, f"the formula cannot be read here{hint}")
    except (RecursionError, MemoryError, ValueError):
        raise InputError(f"the formula is not plain text, or is deeper than the limit of {MAX_DEPTH}") from None
    with np.errstate(all="ignore"):
        return parser.formula(tree.body, negated=False, depth=0)


class _Parser:
    def __init__(self, text: str, model: Model, features: bool, zones: Sequence[str] | None) -> None:
        self.text, self.model, self.features, self.zones = text, model, features, zones
        self.one = np.append(np.zeros(len(model.feature_names) + len(zones or ())), 1)

    def fail_at(self, column: int, problem: str) -> NoReturn:
        start = max(0, column - 60)
        excerpt = self.text[start : column + 40]
        raise InputError(f"column {column + 1}: {problem}\n    {excerpt}\n    {' ' * (column - start)}^") from None

    def fail(self, node: ast.expr, problem: str) -> NoReturn:
        self.fail_at(len(self.text.encode()[: node.col_offset].decode()), problem)

    def descend(self, node: ast.expr, depth: int) -> int:
        if depth >= MAX_DEPTH:
            self.fail(node, f"the formula is deeper than the limit of {MAX_DEPTH}")
        if isinstance(node, ast.Tuple) and node.elts:
            self.fail(node.elts[-1], "a comma has no meaning here; write decimals with a point, as in 0.9")
        return depth + 1

    def formula(self, node: ast.expr, *, negated: bool, depth: int) -> Formula:
        depth = self.descend(node, depth)
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return self.formula(node.operand, negated=not negated, depth=depth)
            case ast.BoolOp():
                parts = [self.formula(part, negated=negated, depth=depth) for part in node.values]
                return Junction(isinstance(node.op, ast.And) != negated, tuple(parts))
            case ast.Compare() if all(type(op) in _OPPOSITES for op in node.ops):
                sides = [self.amount(side, depth) for side in [node.left, *node.comparators]]
                parts = [
                    self.comparison(node, left, _OPPOSITES[type(op)] if negated else type(op), right)
                    for op, (left, right) in zip(node.ops, itertools.pairwise(sides), strict=True)
                ]
                return parts[0] if len(parts) == 1 else Junction(not negated, tuple(parts))
            case ast.Call(func=ast.Name(id=name), args=[zone], keywords=[]) if name.lower() == "inside":
                return self.inside(zone, negated=negated)
        example = "p(0) >= x1" if self.zones is None else "person_distance < 1.5, or inside(ZONE)"
        self.fail(node, f"expected a comparison, such as {example}")

    def inside(self, zone: ast.expr, *, negated: bool) -> Formula:
        if self.zones is None:
            self.fail(zone, "zones belong in a file of limits, and not in a rule")
        try:
            index = index_of(str(self.word(zone)), self.zones, "zone", by_index=False)
        except InputError as error:
            self.fail(zone, str(error))
        row = -self.one / 2
        row[len(self.model.feature_names) + index] = 1
        words = "the robot is", "outside" if negated else "inside", self.zones[index]
        return Comparison(-row if negated else row, {}, True, words)

    def word(self, argument: ast.expr) -> str | int:
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str | int):
            return str(argument.value) if isinstance(argument.value, bool) else argument.value
        return ast.get_source_segment(self.text, argument) or ""  # keeps the hyphen in tiger-left

    def comparison(self, node: ast.expr, left: _Amount, op: type, right: _Amount) -> Formula:
        if op not in _ORDERS:
            halves = (ast.GtE, ast.LtE) if op is ast.Eq else (ast.Gt, ast.Lt)
            return Junction(op is ast.Eq, tuple(self.comparison(node, left, half, right) for half in halves))
        larger, strict, words = _ORDERS[op]
        rows = _subtracted(left, right) if larger else _subtracted(right, left)
        if not all((np.abs(row) <= 1e30).all() for row in rows.values()):
            self.fail(node, "a number is too large")
        constant = rows.pop("", 0 * self.one)
        coefficients = {variable: row for variable, row in rows.items() if row.any()}
        return Comparison(constant, coefficients, strict, (*left.beside(right), words, *right.beside(left)))

    def amount(self, node: ast.expr, depth: int) -> _Amount:
        depth = self.descend(node, depth)
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool) and number < 1e30:
                return _Amount({"": number * self.one}, (f"{number:g}",))
            case ast.Name(id=name) if name.lower().startswith("x") and name not in self.model.extras:
                return _Amount({name.lower(): self.one}, (Variable(name.lower()),))
            case ast.Name(id=name):
                return self.feature(node, name, None)
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
                return self.feature(node, name, argument)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.amount(node.operand, depth)
            case ast.UnaryOp(op=ast.USub()):
                inner = self.amount(node.operand, depth)
                return _Amount(_subtracted(_Amount({}, ()), inner), ("-", *inner.bracketed))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                # A long sum is one level deep, however Python nests it.
                operands: list[tuple[ast.expr, bool]] = []
                while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
                    operands.insert(0, (node.right, isinstance(node.op, ast.Sub)))
                    node = node.left
                total = self.amount(node, depth)
                for operand, minus in operands:
                    other = self.amount(operand, depth)
                    words = (*total.words, "-", *other.bracketed) if minus else (*total.words, "+", *other.words)
                    total = _Amount(_subtracted(total, other, sign=1 if minus else -1), words, is_sum=True)
                return total
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return self.product(node, self.amount(node.left, depth), self.amount(node.right, depth))
        self.fail(node, "expected a number, a variable such as x1, a feature such as p(0), or + - * / of these")

    def feature(self, node: ast.expr, name: str, argument: ast.expr | None) -> _Amount:
        try:
            term = self.model.term(name.lower(), self.word(argument) if argument else None)
        except InputError as error:
            hint = "" if argument or self.zones is not None else " (free variables begin with x)"
            self.fail(argument if argument and name.lower() in self.model.functions else node, f"{error}{hint}")
        if not self.features:
            self.fail(node, "'where' constrains the variables, and cannot use a feature")
        row = np.pad(term.weights, (0, len(self.one) - len(term.weights)))
        return _Amount({"": row}, (term.phrase,), unit=term.unit)

    def product(self, node: ast.BinOp, left: _Amount, right: _Amount) -> _Amount:
        if isinstance(node.op, ast.Div):
            if right.has_features or right.has_variables or not right.rows[""][-1]:
                self.fail(node.right, "divide only by a number other than 0; multiply the other side instead")
            rows = {variable: row / right.rows[""][-1] for variable, row in left.rows.items()}
            return _Amount(rows, (*left.bracketed, "divided by", *right.bracketed))
        if (left.has_features and right.has_features) or (left.has_variables and right.has_variables):
            self.fail(node.right, "the arithmetic must be linear: no product of two variables or of two features")
        rows = {}
        for (first, a), (second, b) in itertools.product(left.rows.items(), right.rows.items()):
            rows[first or second] = a * b[-1] if left.has_features else b * a[-1]
        return _Amount(rows, (*left.bracketed, "times", *right.bracketed))


def _subtracted(left: _Amount, right: _Amount, sign: int = 1) -> dict[str, np.ndarray]:
    return left.rows | {name: left.rows.get(name, 0) - sign * row for name, row in right.rows.items()}
