"""Numbers and settings as a reader sees them. Rounding happens here and nowhere else."""

import json
import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from typing import Any

from reportgen.render.document import Number

MINUS = "\N{MINUS SIGN}"
MOST_DECIMALS = 15
ABSENT = "\N{EN DASH}"


def fixed(value: float | None, decimals: int, *, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    return Number.of(f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", MINUS), value)


def percent(value: float | None, decimals: int = 1) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    return Number.of(fixed(100 * value, decimals) + "%", value)


def significant(value: float, digits: int = 3, *, rounded: bool = False) -> str:
    """So many significant digits, with an exponent only for the very small."""
    if value == 0:
        return Number.of("0", value)
    if abs(value) < 1e-5:
        return Number.of(f"{value:.1e}".replace("-", MINUS), value)
    decimals = decimals_for([value], digits)
    return fixed(value, unpadded(value, decimals) if rounded else decimals)


def as_recorded(value: float) -> str:
    """Up to five digits of a number that was rounded for privacy."""
    return significant(value, 5, rounded=True)


def decimals_for(values: Iterable[float | None], digits: int = 4) -> int:
    """The decimals that give the largest value so many digits; a column shares them, to align."""
    largest = max((abs(value) for value in values if value and not math.isnan(value)), default=1)
    return min(max(digits - 1 - math.floor(math.log10(largest)), 0), MOST_DECIMALS)


def unpadded(value: float, decimals: int) -> int:
    """No more decimals than a rounded value has: zeros after them would claim precision."""
    exact = (n for n in range(decimals) if math.isclose(round(value, n), value))
    return next(exact, decimals)


def compact(value: float) -> str:
    """A tick label."""
    for scale, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(scale, 1e4):
            return f"{value / scale:.7g}{suffix}".replace("-", MINUS)
    return f"{value:z.7g}".replace("-", MINUS)


def written(value: Any) -> str:
    """A setting's value, much as it is typed."""
    if isinstance(value, list):
        return ", ".join(map(as_item, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={as_item(item)}" for key, item in value.items())
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)


def as_item(value: Any) -> str:
    """The same, set off where it could be taken for the commas around it."""
    if isinstance(value, list | dict):
        return f"[{written(value)}]"
    if isinstance(value, str) and ("," in value or not any(map(str.isalnum, value))):
        return json.dumps(value, ensure_ascii=False)
    return written(value)


def rounded_up(limit: float) -> str:
    """An upper limit in two digits, which rounding must not make smaller."""
    return significant(float(Context(2, ROUND_CEILING).create_decimal(repr(limit))), 2)
