"""Arithmetic on features, read from text. It is parsed and walked, never run as code."""

import ast
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, suggestion

MAX_LENGTH = 4000
MAX_DEPTH = 200

CONSTANTS = {"pi": np.pi}
# Each function, with the number of its arguments.
FUNCTIONS: Mapping[str, tuple[Callable[..., Any], int]] = {
    "abs": (np.abs, 1),
    "sign": (np.sign, 1),
    "floor": (np.floor, 1),
    "sqrt": (np.sqrt, 1),
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "sin": (np.sin, 1),
    "cos": (np.cos, 1),
    "tanh": (np.tanh, 1),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "xor": (np.logical_xor, 2),
    "where": (np.where, 3),
}
_OPERATORS: Mapping[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


@dataclass(frozen=True)
class Formula:
    """A number, a name, or a NumPy function of other formulas."""

    head: float | str | Callable[..., Any]
    operands: tuple["Formula", ...] = ()

    @property
    def names(self) -> list[str]:
        """The names that it uses, in order of appearance."""
        if isinstance(self.head, str):
            return [self.head]
        return list(dict.fromkeys(name for operand in self.operands for name in operand.names))

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """Its value as floats, broadcast over `values`; NaN where it is undefined."""
        if not callable(self.head):
            return values[self.head] if isinstance(self.head, str) else self.head
        operands = [operand.evaluate(values) for operand in self.operands]
        with np.errstate(all="ignore"):
            return np.asarray(self.head(*operands), dtype=np.float64)

    def terms(
        self, features: Collection[str], parameters: Mapping[str, float]
    ) -> dict[tuple[str, ...], Callable[..., Any]]:
        """Functions that add up to it, but for a constant, by the features that each takes."""
        summands: dict[tuple[str, ...], list[Formula]] = {}
        for summand in self._summands(features):
            if names := tuple(sorted(name for name in summand.names if name in features)):
                summands.setdefault(names, []).append(summand)
        return {names: partial(_add, parts, names, parameters) for names, parts in summands.items()}

    def _summands(self, features: Collection[str]) -> Iterator["Formula"]:
        """Sums taken apart, also where a constant multiplies or divides them."""
        varying = [i for i, part in enumerate(self.operands) if set(part.names) & set(features)]
        is_scaled = (self.head is np.multiply and len(varying) == 1) or (
            self.head in (np.divide, np.negative, np.positive) and varying == [0]
        )
        if self.head is np.add:
            for operand in self.operands:
                yield from operand._summands(features)
        elif self.head is np.subtract:
            yield from self.operands[0]._summands(features)
            yield from Formula(np.negative, self.operands[1:])._summands(features)
        elif is_scaled:
            before, after = self.operands[: varying[0]], self.operands[varying[0] + 1 :]
            for summand in self.operands[varying[0]]._summands(features):
                yield Formula(self.head, (*before, summand, *after))
        else:
            yield self


def _add(
    parts: list[Formula], names: tuple[str, ...], parameters: Mapping[str, float], *columns: Any
) -> Any:
    values = {**parameters, **dict(zip(names, columns, strict=True))}
    return sum(part.evaluate(values) for part in parts)


@lru_cache(maxsize=256)
def parse_formula(text: str) -> Formula:
    """The formula in `text`, or a ConfigError that quotes the part at fault."""
    if len(text) > MAX_LENGTH:
        raise ConfigError(
            f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Shorten it, or write the scenario as a Python function."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # of Python's syntax, which this is not
            tree = ast.parse(" ".join(text.split()), mode="eval")
        return _convert(tree.body, depth=0)
    except ConfigError:
        raise
    except (SyntaxError, ValueError, OverflowError) as error:
        raise ConfigError(
            f"The formula {text!r} cannot be read: {error.args[0]}. "
            "Write only the right-hand side, with every operator, as in '3*x1 + x2**2'."
        ) from None
    except (RecursionError, MemoryError):
        raise ConfigError(
            f"The formula nests more than {MAX_DEPTH} operations. "
            "Simplify it, or write the scenario as a Python function."
        ) from None


def _convert(node: ast.expr, depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(node, ast.Name):
        return Formula(CONSTANTS.get(node.id, node.id))
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return Formula(float(node.value))
    function, operands = _operation(node)
    return Formula(function, tuple(_convert(operand, depth + 1) for operand in operands))


def _operation(node: ast.expr) -> tuple[Callable[..., Any], list[ast.expr]]:
    match node:
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [operand]
        case ast.Compare(left, [relation], [right]) if type(relation) in _OPERATORS:
            return _OPERATORS[type(relation)], [left, right]
        case ast.Call(ast.Name(name), arguments, []):
            return _function(name, len(arguments)), arguments
    raise ConfigError(
        f"The formula cannot hold {ast.unparse(node)!r}. Use numbers, names, + - * /, "
        f"** for a power, one comparison at a time, and {', '.join(FUNCTIONS)}."
    )


def _function(name: str, given: int) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise ConfigError(
            f"The formula calls the unknown function {name!r}.{suggestion(name, FUNCTIONS)} "
            f"The functions are {', '.join(FUNCTIONS)}."
        )
    function, wanted = FUNCTIONS[name]
    if given != wanted:
        raise ConfigError(f"The formula gives {name}() {given} arguments, but it takes {wanted}.")
    return function
