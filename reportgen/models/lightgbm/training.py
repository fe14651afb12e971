"""LightGBM's training parameters, and training."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import PureWindowsPath
from types import ModuleType
from typing import Any

import numpy as np

from reportgen.errors import ConfigError, import_library
from reportgen.models.base import Column
from reportgen.models.columns import following, matrix_of
from reportgen.models.lightgbm import private
from reportgen.models.options import MAX_ROUNDS, PATIENCE, class_count, same_fraction
from reportgen.models.plumbing import check_known
from reportgen.rows import Rows
from reportgen.terms import Task

# These concern files, machines and logging. They are never taken from a model or a config.
NOT_OF_THE_FIT = frozenset(
    """config task data valid input_model output_model output_result snapshot_freq save_binary
    header label_column weight_column group_column ignore_column two_round pre_partition
    parser_config_file precise_float_parser convert_model convert_model_language
    tree_learner num_machines machines machine_list_filename local_listen_port time_out
    device_type gpu_platform_id gpu_device_id gpu_device_id_list gpu_use_dp num_gpu num_threads
    force_col_wise force_row_wise histogram_pool_size deterministic verbosity metric_freq
    is_provide_training_metric saved_feature_importance_type categorical_feature""".split()  # noqa: SIM905
)
FILES = ("forcedsplits_filename", "forcedbins_filename")
STOPPING = ("metric", "early_stopping_round", "early_stopping_min_delta", "first_metric_only")
DERIVED_SEEDS = (
    *("bagging_seed", "feature_fraction_seed", "extra_seed"),
    *("drop_seed", "data_random_seed", "objective_seed"),
)
PER_COLUMN = (
    *("monotone_constraints", "feature_contri", "max_bin_by_feature"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
)
ALWAYS_SHOWN = (
    *("boosting", "objective", "num_iterations", "learning_rate"),
    *("num_leaves", "max_depth", "min_data_in_leaf", "seed"),
)
# Left alone, LightGBM times two ways to build histograms and takes the faster.
RUNNING: Mapping[str, Any] = {
    "num_threads": 1,
    "verbosity": -1,
    "force_col_wise": True,
    "deterministic": True,  # the same trees on any number of threads
}


def library() -> ModuleType:
    return import_library("lightgbm")


@cache
def _main_names() -> dict[str, str]:
    names = {alias: name for name, aliases in private.aliases().items() for alias in aliases}
    return names | {"class_weight": "class_weight"}


def canonical(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of the fit under their main names, which win over aliases."""
    names = _main_names()
    given = {key: value for key, value in params.items() if key in names and value is not None}
    merged = {names[key]: value for key, value in given.items()}
    merged |= {key: value for key, value in given.items() if names[key] == key}
    return {name: value for name, value in merged.items() if name not in NOT_OF_THE_FIT}


def in_effect(params: Mapping[str, Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """`params` without the aliases that LightGBM passed over. The model's `texts` tell which."""
    names, stored = _main_names(), stored_params(texts)
    counts = Counter(names.get(key) for key, value in params.items() if value is not None)
    contested = {key for key in params if names.get(key) in stored and counts[names[key]] > 1}
    return {
        key: value
        for key, value in params.items()
        if key not in contested or _rounds_to(value, stored[names[key]])
    }


def _rounds_to(value: Any, stored: Any) -> bool:
    """The text has six digits of a number."""
    if isinstance(value, float) and isinstance(stored, int | float):
        return math.isclose(value, stored, rel_tol=1e-5)
    return np.array_equal(value, stored)


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    """A user's parameters. Those that only say how to run, such as n_jobs, are dropped."""
    if not params:
        return {}
    check_known(
        params, (key for key, name in _main_names().items() if name not in FILES), "LightGBM"
    )
    for name, value in params.items():
        # The C API takes all parameters as one string, parted by white space.
        if any(len(text.split()) != 1 for text in _texts_in(value)):
            raise ConfigError(f"model.params: {name} = {value!r} must be a single word.")
    return canonical(params)


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return _texts_in(list(value.items()))
    if isinstance(value, list | tuple | set):
        return [text for item in value for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def stored_params(texts: Mapping[str, str]) -> dict[str, Any]:
    """The parameters at the end of a model's text, each in its own type."""
    return {
        name: _parsed(name, text)
        for name, text in texts.items()
        if name in _main_names() and name not in NOT_OF_THE_FIT and len(text.split()) == 1
    }


def _parsed(name: str, text: str) -> Any:
    if name in FILES:
        return text
    if isinstance(_defaults().get(name), bool):
        return text == "1"
    try:
        return json.loads(f"[{text}]" if name in (*PER_COLUMN, "interaction_constraints") else text)
    except ValueError:
        return text


@cache
def _defaults() -> dict[str, Any]:
    """As the installed LightGBM states them for a model of one round."""
    lightgbm = library()
    rows = lightgbm.Dataset(np.zeros((1, 1)), np.zeros(1))
    text = lightgbm.train(dict(RUNNING), rows, 1).model_to_string()
    return private.loaded_params(lightgbm.Booster(model_str=text))


def notable(params: Mapping[str, Any]) -> dict[str, Any]:
    """The main parameters, and whichever of the other hundred are not at their defaults."""
    defaults = _defaults()
    return {
        # A folder can name its user. Windows paths are parted at either kind of slash.
        name: PureWindowsPath(value).name if name in FILES else value
        for name, value in params.items()
        if name in ALWAYS_SHOWN
        or (
            name not in STOPPING + DERIVED_SEEDS
            and not np.array_equal(value, defaults.get(name, ()))
        )
    }


def for_fit(
    task: Task, sample: Rows, params: Mapping[str, Any], seed: int, *, stops_early: bool
) -> dict[str, Any]:
    settings: dict[str, Any] = {"objective": task, "num_iterations": 100, "seed": seed}
    if task == "multiclass":
        settings["num_class"] = class_count(sample)
    if stops_early:
        settings |= {"num_iterations": MAX_ROUNDS, "early_stopping_round": PATIENCE}
    return settings | checked(params)


def why_no_refit(params: Mapping[str, Any]) -> str | None:
    if params.get("objective") in ("custom", "none") or callable(params.get("objective")):
        return "The model's custom objective is not stored with it."
    if any(params.get(name) for name in FILES):
        return "The model was trained with a file of forced splits or bins."
    return None


def for_refit(
    params: Mapping[str, Any], sources: Sequence[int], seed: int | None
) -> dict[str, Any]:
    dropped = STOPPING + (() if seed is None else DERIVED_SEEDS)
    kept = {name: value for name, value in params.items() if name not in dropped}
    if seed is not None:
        kept["seed"] = seed
    for name in kept.keys() & {*PER_COLUMN, "interaction_constraints"}:
        value = kept[name]
        if isinstance(value, str):
            value = json.loads(f"[{value}]")
        is_per_column = name in PER_COLUMN and len(value)
        kept[name] = [value[i] for i in sources] if is_per_column else following(value, sources)
    return kept


def same_candidates(params: Mapping[str, Any], before: int, after: int) -> dict[str, float]:
    names = ("feature_fraction", "feature_fraction_bynode") if before != after else ()
    return same_fraction(params, names, lambda part: part * before + 0.5, after)


def train(
    params: Mapping[str, Any],
    columns: Sequence[Column],
    sets: list[int],
    sample: Rows,
    validation: Rows | None = None,
    asked: int = 0,
    threads: int = 1,
) -> Any:
    """The Booster. It gets a bare matrix, since LightGBM refuses many column names.

    LightGBM discards a round that finds no split, so a refit may use all the rounds that were
    first `asked` for to reach its number of trees.
    """
    lightgbm = library()
    settings = {**params, **RUNNING, "num_threads": threads}
    rounds = settings["num_iterations"]
    if not isinstance(rounds, int | np.integer) or rounds < 1:
        raise ValueError(f"the number of rounds must be a whole number above 0, not {rounds!r}")

    def dataset(rows: Rows, reference: Any = None) -> Any:
        return lightgbm.Dataset(
            matrix_of(rows.frame, columns),
            rows.target,
            weight=rows.weights,
            init_score=rows.offset,
            reference=reference,
            categorical_feature=sets,
            params=settings,
        )

    training = dataset(sample)
    if validation is not None:
        held_out = [dataset(validation, training)]
        return lightgbm.train(settings, training, valid_sets=held_out, keep_training_booster=True)
    attempts = min(max(asked, int(rounds)), int(rounds) + MAX_ROUNDS)
    booster = lightgbm.Booster(settings | {"metric": "none", "num_iterations": attempts}, training)
    for _ in range(attempts):
        booster.update()
        if booster.current_iteration() == rounds:
            break
    return booster
