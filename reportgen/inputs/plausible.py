"""Rows that a model accepts, but of which a review would say nothing true."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.completion import recognised
from reportgen.inputs.names import fold, name_key
from reportgen.inputs.table import Origin, listed, spell
from reportgen.models.base import Column, Model

_FEWEST_ROWS = 10
_LEAST_SHARE = 0.05  # of all rows, in a column that is mostly empty
_MANY_LEVELS = 20
_PROBED_ROWS = 2000
_LEAST_GAIN = 0.05
_DATED = re.compile(r"(?<!\d)(19|20)\d\d(\d\d){0,2}(?!\d)|\d\d?[-/.]\w{1,3}[-/.]\d\d")
_PERIOD_NAME = re.compile(
    r"year|quarter|month|week(?!day|end)|period|season|cohort|vintage|[年月週期]"
)


def require_plausible(config: Config, model: Model, frame: pd.DataFrame, origin: Origin) -> None:
    """Refuse an aligned frame with a column of unknown labels, or of numbers out of all range."""
    meant = [*config.data.new_labels, config.data.id, config.stability.column]
    exempt = {name_key(name) for name in meant if name}
    _require_finite_gain(model, origin, config.data.target or "y")
    for index, column in enumerate(model.columns):
        values = frame[column.name]
        if values.dtype.kind == "f":
            where = f"{origin.name}, column {column.name!r}"
            limits.require_magnitude(where, values.to_numpy(), limits.FEATURE)
        elif column.levels and name_key(column.name) not in exempt:
            _require_known(column, values, origin)
            if index in getattr(model, "cat_features", ()):
                _require_recognised(model, frame, index, origin)


def _require_finite_gain(model: Model, origin: Origin, target: str) -> None:
    """Gain grows with the target's square, and boosters keep it in float32."""
    if model.has("gain") and not np.isfinite(model.gain()).all():
        raise DataError(
            f"{origin.name}, column {target!r}: the target is so large that the model's gain "
            "overflowed in training. Rescale the target, and train on that."
        )


def _require_known(column: Column, values: pd.Series, origin: Origin) -> None:
    unknown = values[values.notna() & ~values.isin(column.levels)]
    least = min(max(_FEWEST_ROWS, _LEAST_SHARE * len(values)), len(values) / 2)
    if len(unknown) <= max(values.count() / 2, least):
        return
    counts = unknown.astype(object).value_counts()
    new, known = [spell(label) for label in counts.index], [spell(x) for x in column.levels]
    if _are_later_periods(column.name, new, known) or _are_new_ids(new, known, len(unknown)):
        return
    raise DataError(
        f"{origin.name}, column {column.name!r}: {len(unknown):,} of {len(values):,} rows have "
        f"labels that the model never saw, such as {listed(new, 3)}. It knows {listed(known, 3)}. "
        f"{_causes(origin)}"
    )


def _require_recognised(model: Model, frame: pd.DataFrame, index: int, origin: Origin) -> None:
    """CatBoost stores only hashes. It knows no label of a column if each acts as a made-up one."""
    rows = frame.iloc[:: 1 + len(frame) // _PROBED_ROWS]
    name, values = model.columns[index].name, rows.iloc[:, index].dropna()
    if origin.guessed and (foreign := values[[not spell(x).isascii() for x in values]]).size:
        values = foreign if len(foreign) > len(values) / 2 else values
    labels = [spell(label) for label in values.unique()]
    is_dated = _PERIOD_NAME.search(fold(name)) or any(map(_DATED.search, labels))
    are_serials = len(labels) > _MANY_LEVELS and all(map(str.isascii, labels))
    if is_dated or are_serials or not 2 <= len(labels) <= len(values) / 2:
        return
    if not recognised(model, rows.loc[values.index], index, values.array).any():
        gain = model.gain()
        if gain[index] > _LEAST_GAIN * gain.sum():
            raise DataError(
                f"{origin.name}, column {name!r}: the model relies on this column, but treats "
                f"{listed(labels, 3)} as labels that it never saw. {_causes(origin)}"
            )


def _causes(origin: Origin) -> str:
    return (
        "The usual causes are a wrong text encoding (set data.encoding, or pass --encoding), "
        "codes in place of labels, another spelling, or another column of this name."
        f"{origin.encoding_hint} If the labels are meant to be new, list the column in "
        "data.new_labels."
    )


def _are_later_periods(name: str, new: list[str], known: list[str]) -> bool:
    if _are_respelled(new, known) or not _share_characters(new, known):
        return False
    if _mostly([bool(_DATED.search(label)) for label in known]):
        return _mostly([bool(_DATED.search(label)) for label in new])
    return bool(_PERIOD_NAME.search(fold(name))) and _share_forms(new, known, _period_form)


def _are_new_ids(new: list[str], known: list[str], rows: int) -> bool:
    """Names that hardly recur, or serial numbers such as C-0042, of which the model knows many."""
    if len(known) <= _MANY_LEVELS or _are_respelled(new, known):
        return False
    if len(new) > rows / 2:
        return _share_characters(new, known)
    return _share_forms(new, known, _serial_form)


def _are_respelled(new: list[str], known: list[str]) -> bool:
    keys = {name_key(label).lstrip("0") for label in known}
    return _mostly([name_key(label).lstrip("0") in keys for label in new])


def _share_characters(new: list[str], known: list[str]) -> bool:
    """Text in the wrong encoding has characters that the model's labels lack."""
    alphabet = set("".join(known))
    foreign = Counter(character for label in new for character in label if not character.isascii())
    return not foreign or sum(foreign[c] for c in alphabet) > foreign.total() / 4


def _period_form(label: str) -> str:
    """What Sep and Oct share, or W9 and W10, but not Sep and September."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]", "a", label))


def _serial_form(label: str) -> str:
    """A label without its decimal or hexadecimal numbers."""
    return re.sub(r"(?i)[\da-f]+", lambda run: run[0] if run[0].isalpha() else "0", label)


def _share_forms(new: list[str], known: list[str], form: Callable[[str], str]) -> bool:
    forms = set(map(form, known))
    return _mostly([form(label) in forms for label in new])


def _mostly(flags: list[bool]) -> bool:
    return bool(np.mean(flags) > 0.5)
