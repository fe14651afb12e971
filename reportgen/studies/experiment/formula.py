"""Arithmetic on features, read from text. It is parsed and walked, never run as code."""

import ast
import keyword
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError, suggestion

MAX_LENGTH = 4000
MAX_DEPTH = 200

CONSTANTS = {"pi": np.pi}
# A label in quotes, which is passed over, or a name in backticks.
_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`((?:``|[^`])+)`""")


def standard(values: Any) -> Any:
    """Less the mean, over the standard deviation. A binding fixes both, as those of the file."""
    return (values - np.mean(values)) / np.std(values)


@dataclass(frozen=True)
class HasLabel:
    """Whether a column holds one of some labels. A gap holds none."""

    labels: tuple[str | float, ...]
    negated: bool

    def __call__(self, values: Any) -> Any:
        return np.logical_or.reduce([values == label for label in self.labels]) != self.negated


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
    "clip": (np.clip, 3),
    "missing": (pd.isna, 1),
    "standard": (standard, 1),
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

    @property
    def needs_data(self) -> bool:
        """Whether it asks about labels, gaps or scales, which only a file has."""
        is_own = isinstance(self.head, HasLabel) or self.head in (pd.isna, standard)
        return is_own or any(operand.needs_data for operand in self.operands)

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


def quoted(name: str) -> str:
    """A column's name as a formula writes it."""
    is_plain = name.isidentifier() and not keyword.iskeyword(name) and name not in CONSTANTS
    return name if is_plain else f"`{name.replace('`', '``')}`"


def parse_formula(text: str, *, on_data: bool = False) -> Formula:
    """The formula in `text`, or a ConfigError that quotes the part at fault."""
    formula = _parsed(text)
    if not on_data and formula.needs_data:
        raise ConfigError(
            f"The formula {text!r} uses labels, `in`, missing() or standard(), which need real "
            "columns. Name their file in experiment.data."
        )
    return formula


@lru_cache(maxsize=256)
def _parsed(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise ConfigError(
            f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Shorten it, or write the scenario as a Python function."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # of Python's syntax, which this is not
            tree = ast.parse(_QUOTED.sub(_as_python, " ".join(text.split())), mode="eval")
        return _convert(tree.body, depth=0)
    except ConfigError:
        raise
    except (SyntaxError, ValueError, OverflowError) as error:
        raise ConfigError(
            f"The formula {text!r} cannot be read: {error.args[0]}. "
            "Write only the right-hand side, with every operator, as in '3*x1 + x2**2'. "
            "Put a name with spaces or signs between backticks."
        ) from None
    except (RecursionError, MemoryError):
        raise ConfigError(
            f"The formula nests more than {MAX_DEPTH} operations. "
            "Simplify it, or write the scenario as a Python function."
        ) from None


def _as_python(found: re.Match[str]) -> str:
    return found[1] or f"(column({found[2].replace('``', '`')!r}))"


def _convert(node: ast.expr, depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(node, ast.Name):
        return Formula(CONSTANTS.get(node.id, node.id))
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return Formula(float(node.value))
    match node:
        case ast.Call(ast.Name("column"), [ast.Constant(str(name))], []):
            return Formula(name)
    function, operands = _operation(node)
    return Formula(function, tuple(_convert(operand, depth + 1) for operand in operands))


def _operation(node: ast.expr) -> tuple[Callable[..., Any], list[ast.expr]]:
    match node:
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [operand]
        case ast.Compare(
            left, [ast.Eq() | ast.NotEq() as relation], [ast.Constant(str(label))]
        ) | ast.Compare(ast.Constant(str(label)), [ast.Eq() | ast.NotEq() as relation], [left]):
            return HasLabel((label,), negated=isinstance(relation, ast.NotEq)), [left]
        case ast.Compare(left, [ast.In() | ast.NotIn() as among], [right]) if _labels(right):
            return HasLabel(_labels(right), negated=isinstance(among, ast.NotIn)), [left]
        case ast.Compare(left, [relation], [right]) if type(relation) in _OPERATORS:
            return _OPERATORS[type(relation)], [left, right]
        case ast.Call(ast.Name(name), arguments, []):
            return _function(name, len(arguments)), arguments
    raise ConfigError(
        f"The formula cannot hold {ast.unparse(node)!r}. Use numbers, names, + - * /, "
        f"** for a power, one comparison at a time, and {', '.join(FUNCTIONS)}."
    )


def _labels(node: ast.expr) -> tuple[str | float, ...]:
    """Those that a list holds; none if it holds anything else."""
    items = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    values = [item.value if isinstance(item, ast.Constant) else None for item in items]
    labels = tuple(value for value in values if isinstance(value, str | int | float))
    return labels if len(labels) == len(values) else ()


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
