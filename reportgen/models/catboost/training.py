"""CatBoost's training parameters, and training."""

import inspect
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import import_extra
from reportgen.models.base import Column
from reportgen.models.codes import CodedColumn, codes_of
from reportgen.models.columns import matrix_of, rounded_to_float32
from reportgen.models.options import MAX_ROUNDS, PATIENCE
from reportgen.models.plumbing import check_known
from reportgen.rows import Indices, Rows
from reportgen.terms import Task

LOSSES: Mapping[Task, str] = {"regression": "RMSE", "binary": "Logloss", "multiclass": "MultiClass"}
ALIASES: Mapping[str, str] = {
    **dict.fromkeys(("n_estimators", "num_boost_round", "num_trees"), "iterations"),
    "max_depth": "depth",
    "eta": "learning_rate",
    "objective": "loss_function",
    "random_state": "random_seed",
    "reg_lambda": "l2_leaf_reg",
    "colsample_bylevel": "rsm",
    "max_bin": "border_count",
    "num_leaves": "max_leaves",
    "min_child_samples": "min_data_in_leaf",
}
RUNNING: Mapping[str, Any] = {
    "thread_count": 1,
    "logging_level": "Silent",
    "allow_writing_files": False,
}
# These concern files, machines, logging and labels. They never come from a model or a config.
NOT_OF_THE_FIT = frozenset(
    """thread_count logging_level allow_writing_files verbose silent metric_period train_dir
    task_type devices device_config save_snapshot snapshot_file snapshot_interval input_borders
    output_borders class_names classes_count target_border cat_features text_features
    embedding_features callback custom_metric custom_loss""".split()  # noqa: SIM905
)
STOPPING = (
    "od_type",
    "od_wait",
    "od_pval",
    "early_stopping_rounds",
    "use_best_model",
    "eval_metric",
)
# CatBoost chooses these from the data and the number of rounds, which a refit may change.
CHOSEN = (
    *("loss_function", "learning_rate", "depth", "l2_leaf_reg", "random_seed", "boosting_type"),
    *("leaf_estimation_iterations", "max_ctr_complexity", "model_shrink_rate", "class_weights"),
)
BY_COLUMN = (
    *("monotone_constraints", "feature_weights"),
    *("first_feature_use_penalties", "per_object_feature_penalties"),
)
PREFIXED_BY_COLUMN = ("per_float_feature_quantization", "per_feature_ctr")


def library() -> ModuleType:
    return import_extra("catboost", "catboost")


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    if not params:
        return {}
    check_known(params, inspect.signature(library().CatBoostClassifier).parameters, "CatBoost")
    return {ALIASES.get(k, k): v for k, v in params.items() if k not in NOT_OF_THE_FIT}


def stored_params(native: Any) -> dict[str, Any]:
    """Those that were asked for, and those that CatBoost chose, in its own normal form."""
    asked = json.loads(native.get_metadata()["params"]).get("flat_params", {})
    resolved = native.get_all_params()
    wanted = {*asked, *CHOSEN, *BY_COLUMN} - NOT_OF_THE_FIT - {*STOPPING}
    params = {name: value for name, value in resolved.items() if name in wanted}
    if "auto_class_weights" in params:
        params.pop("class_weights", None)
    shortest = {k: float(str(np.float32(v))) for k, v in params.items() if isinstance(v, float)}
    return params | shortest | {"iterations": native.tree_count_}


def for_fit(
    task: Task, params: Mapping[str, Any], seed: int, *, stops_early: bool
) -> dict[str, Any]:
    settings: dict[str, Any] = {"loss_function": LOSSES[task], "random_seed": seed}
    if stops_early:
        settings |= {"iterations": MAX_ROUNDS, "early_stopping_rounds": PATIENCE}
    return settings | checked(params)


def for_refit(
    params: Mapping[str, Any], sources: Sequence[int], seed: int | None
) -> dict[str, Any]:
    kept = {name: value for name, value in params.items() if name not in STOPPING}
    moves = [(str(source), index) for index, source in enumerate(sources)]
    for name in kept.keys() & {*BY_COLUMN}:
        kept[name] = {new: kept[name][old] for old, new in moves if old in kept[name]}
    for name in kept.keys() & {*PREFIXED_BY_COLUMN}:
        # CatBoost writes an option with no value, which it then cannot read.
        texts = (text.replace("dev_max_subset_size_for_build_borders=,", "") for text in kept[name])
        options = dict(text.split(":", 1) for text in texts)
        kept[name] = [f"{new}:{options[old]}" for old, new in moves if old in options]
    if "ignored_features" in kept:
        kept["ignored_features"] = [
            new for old, new in moves if int(old) in kept["ignored_features"]
        ]
    kept = {name: value for name, value in kept.items() if value not in ({}, [])}
    return kept if seed is None else kept | {"random_seed": seed}


def pool(
    frame: pd.DataFrame, columns: Sequence[Column], labelled: Sequence[int], **more: Any
) -> Any:
    """Rows for CatBoost, by position. It hashes the labels of the `labelled` columns as text."""
    table: dict[int, Any] = {}
    for index, (column, (_, values)) in enumerate(zip(columns, frame.items(), strict=True)):
        if index in labelled:
            table[index] = _texts(values, column)
        else:
            numbers = matrix_of(values.to_frame(), [column])[:, 0]
            table[index] = rounded_to_float32(numbers).astype(np.float32)
    rows = pd.DataFrame(table, copy=False)
    return library().Pool(rows, cat_features=list(labelled), thread_count=1, **more)


def _texts(values: pd.Series, column: Column) -> pd.Categorical:
    """CatBoost refuses NaN and floats as labels; `astype(str)` is how users get past that."""
    is_coded = isinstance(column, CodedColumn)
    codes = dict(zip(column.levels, codes_of(column), strict=True)) if is_coded else {}
    labels = [_text(codes.get(label, label)) for label in values.array.categories.tolist()]
    places, dtype = _distinct((*labels, "nan"))
    return pd.Categorical.from_codes(places[values.array.codes], dtype=dtype, validate=False)


@lru_cache(maxsize=256)
def _distinct(texts: tuple[str, ...]) -> tuple[Indices, pd.CategoricalDtype]:
    """Making a column's type takes longer than predicting a thousand rows."""
    places, distinct = pd.factorize(np.array(texts, dtype=object))
    return places, pd.CategoricalDtype(pd.Index(distinct, dtype=object))


def _text(label: Any) -> str:
    """As CatBoost writes a label before it hashes it: True is 1."""
    is_whole = isinstance(label, bool | np.bool_ | float) and float(label).is_integer()
    return str(int(label) if is_whole else label)


def train(
    params: Mapping[str, Any],
    columns: Sequence[Column],
    labelled: Sequence[int],
    sample: Rows,
    validation: Rows | None = None,
    threads: int = 1,
) -> Any:
    def learned(rows: Rows) -> Any:
        known = {"label": rows.target, "weight": rows.weights, "baseline": rows.offset}
        return pool(rows.frame, columns, labelled, **known)

    native = library().CatBoost({**params, **RUNNING, "thread_count": threads})
    return native.fit(learned(sample), eval_set=validation and learned(validation))
