"""Which columns of a LightGBM model are categories, and with which labels."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from reportgen.errors import ModelError
from reportgen.models.base import Column
from reportgen.models.columns import plain_labels
from reportgen.models.lightgbm import text as lightgbm_text
from reportgen.models.lightgbm.text import ModelText
from reportgen.models.trees import MAX_CATEGORY_CODE, require


def set_columns(text: ModelText) -> set[int]:
    """The columns that LightGBM was told to split as sets."""
    binned = {index for index, info in enumerate(text.infos) if info[0] != "[" and info != "none"}
    listed = text.parameters().get("categorical_feature", "")
    indices = map(int, listed.split(",")) if re.fullmatch(r"\d+(,\d+)*", listed) else ()
    return binned | {index for index in indices if text.infos[index] == "none"}


def read_columns(
    text: ModelText, labels: Sequence[Sequence[Any]], named: Collection[str]
) -> tuple[Column, ...]:
    """`labels` are the stored level lists; `named` are columns known to be categories."""
    sets = set_columns(text)
    hinted = {name.replace(" ", "_") for name in named}
    levels = dict(zip(_owners(text, labels, sets, hinted), labels, strict=True))
    saw_missing = _saw_missing(text)
    return tuple(
        Column(name, "category", plain_labels(levels[index]), saw_missing.get(index))
        if index in levels
        else Column(name, "code" if index in sets else "number", (), saw_missing.get(index))
        for index, name in enumerate(text.names)
    )


def trained_codes(info: str) -> tuple[bool, int]:
    """Whether a column had the code 0 in training, and its highest code, from its `info`."""
    values = [] if info == "none" else [float(value) for value in info.strip("[]").split(":")]
    return 0 in values, int(np.clip(max(values, default=0), 0, MAX_CATEGORY_CODE))


def _saw_missing(text: ModelText) -> dict[int, bool]:
    """Known from the splits, for a column that is split as a number."""
    if text.parameters().get("use_missing") == "0":
        return {}
    decision = text.ints("decision_type")
    kind = decision >> 2 & 3
    tells = (decision & lightgbm_text.IS_SET == 0) & (kind != lightgbm_text.ZERO_IS_MISSING)
    known = np.full(len(text.names), -1)
    known[text.ints("split_feature")[tells]] = kind[tells] == lightgbm_text.NAN_IS_MISSING
    return {index: bool(saw) for index, saw in enumerate(known.tolist()) if saw >= 0}


def _owners(
    text: ModelText, labels: Sequence[Sequence[Any]], sets: set[int], hinted: set[str]
) -> list[int]:
    """The column of each list of labels.

    LightGBM stores the lists in column order, but not their columns. They are usually those
    that are split as sets, but an ordered Categorical is split as a number, and integers can be
    split as sets. So the likeliest assignment is found, and a tie is refused.
    """
    if not labels:
        return []
    low, high = np.array([_code_range(info) for info in text.infos]).T
    is_set = np.isin(np.arange(len(low)), list(sets))
    bonus = 4 * is_set + 16 * np.isin(text.names, list(hinted))
    fits = [
        np.where(high < len(levels), bonus + (high >= 0) + (high - low + 1 == len(levels)), -np.inf)
        for levels in labels
    ]
    earliest = _best_assignment(fits)
    latest = [len(low) - 1 - i for i in _best_assignment([f[::-1] for f in fits[::-1]])][::-1]
    for levels, one, other in zip(labels, earliest, latest, strict=True):
        # A column that was constant in training is never split, so either choice would do.
        if one != other and max(high[one], high[other]) >= 0:
            raise ModelError(
                f"LightGBM did not store whether the labels {list(levels)[:3]} belong to "
                f"{text.names[one]!r} or to {text.names[other]!r}. "
                "List that column's labels under [model.categories] in a config."
            )
    return earliest


def _code_range(info: str) -> tuple[float, float]:
    """The lowest and highest code in training; infinite if the values cannot be codes."""
    if info == "none":
        return 0, -1
    values = [float(value) for value in info.strip("[]").split(":")]
    if info[0] != "[":
        return 0, max(values)
    are_codes = all(value >= 0 and value.is_integer() for value in values)
    return (values[0], values[1]) if are_codes else (0, np.inf)


def _best_assignment(fits: list[np.ndarray]) -> list[int]:
    """Ascending columns, one for each row of `fits`, with the highest total; the earliest such."""
    totals, before = [], np.zeros(len(fits[0]))
    for fit in fits:
        totals.append(before + fit)
        before = np.append(-np.inf, np.maximum.accumulate(totals[-1])[:-1])
    require(np.isfinite(totals[-1].max()), "its category labels fit none of its columns")
    columns = [len(before)]
    for total in reversed(totals):
        columns.append(int(total[: columns[-1]].argmax()))
    return columns[:0:-1]
