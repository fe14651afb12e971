"""XGBoost's training parameters, and training on one thread."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from reportgen.errors import import_extra
from reportgen.models.base import Column
from reportgen.models.columns import following, matrix_of, rounded_to_float32
from reportgen.models.options import MAX_ROUNDS, PATIENCE, class_count, same_fraction
from reportgen.models.plumbing import check_known, quiet
from reportgen.models.xgboost.document import ModelJson
from reportgen.rows import Floats, Rows
from reportgen.terms import Task

OBJECTIVES: Mapping[Task, str] = {
    "regression": "reg:squarederror",
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
}
ALIASES: Mapping[str, str] = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "random_state": "seed",
    "num_boost_round": "n_estimators",
}
DART = ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type")
OF_THE_FIT = frozenset(
    """objective booster tree_method multi_strategy num_parallel_tree num_class base_score seed
    n_estimators learning_rate max_depth max_leaves grow_policy max_bin min_child_weight gamma
    reg_lambda reg_alpha max_delta_step subsample sampling_method colsample_bytree
    colsample_bylevel colsample_bynode max_cat_to_onehot max_cat_threshold monotone_constraints
    interaction_constraints feature_weights scale_pos_weight tweedie_variance_power huber_slope
    quantile_alpha expectile_alpha eval_metric early_stopping_rounds""".split()  # noqa: SIM905
).union(DART)
# Accepted, so that a training script's parameters can be pasted, but of no effect here.
OF_RUNNING = ("n_jobs", "nthread", "verbosity", "device", "enable_categorical")
RUNNING: dict[str, Any] = {"nthread": 1, "verbosity": 0}


def library() -> ModuleType:
    return import_extra("xgboost", "xgboost")


def canonical(params: Mapping[str, Any]) -> dict[str, Any]:
    named = {ALIASES.get(key, key): value for key, value in params.items() if value is not None}
    return {name: value for name, value in named.items() if name in OF_THE_FIT}


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    check_known(params, [*OF_THE_FIT, *ALIASES, *OF_RUNNING], "XGBoost")
    named = canonical(params)
    return named | {"max_depth": 0} if named.get("max_depth") == -1 else named


def stored_params(document: ModelJson) -> dict[str, Any]:
    """What even a file holds."""
    objective = document.learner["objective"]
    params = {"objective": objective["name"], **canonical(dict(_leaves(objective)))}
    if document.n_parallel > 1:
        params["num_parallel_tree"] = document.n_parallel
    if document.leaf_size > 1:
        params["multi_strategy"] = "multi_output_tree"
    if not _estimated_intercept(document):
        params["base_score"] = document.base_score.tolist()
    return params


def _estimated_intercept(document: ModelJson) -> bool:
    """The flag is older than the estimate, which came in 2.0, and in 3.1 for several classes."""
    if document.is_before_2 or (document.n_outputs > 1 and (document.base_score == 0.5).all()):
        return False
    is_log = document.learner["objective"]["name"] in ("count:poisson", "reg:gamma", "reg:tweedie")
    if is_log and document.version < (3,):  # Later releases would estimate quite another one.
        return False
    return bool(document.shape.get("boost_from_average", "0") != "0")


def configured_params(booster: Any) -> dict[str, Any]:
    """What a Booster was trained with, or only XGBoost's defaults if it was loaded from a file."""
    params = canonical(dict(_leaves(json.loads(booster.save_config())["learner"])))
    is_dart = params.get("rate_drop") or params.get("one_drop")
    ignored = ("base_score", "num_class", *(() if is_dart else DART))
    return {name: value for name, value in params.items() if name not in ignored and value != ""}


def are_defaults(params: Mapping[str, Any]) -> bool:
    """Whether the parameters say no more than a Booster's file does."""
    return all(params.get(name, value) == value for name, value in defaults().items())


@cache
def defaults() -> dict[str, Any]:
    with quiet():  # 3.5 warns of a parameter that earlier releases need.
        params = configured_params(library().Booster({"num_feature": 1, "nthread": 1}))
    in_file = ("objective", "booster", "num_parallel_tree", "scale_pos_weight", "max_delta_step")
    return {name: value for name, value in params.items() if name not in in_file}


def _leaves(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Every setting of a nested config. XGBoost writes them all as text."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _leaves(value)
        elif isinstance(value, str):
            try:
                number = json.loads(value)
            except ValueError:
                number = value
            yield key, float(str(np.float32(number))) if isinstance(number, float) else number


def for_fit(
    task: Task, sample: Rows, params: Mapping[str, Any], seed: int, *, stops_early: bool
) -> dict[str, Any]:
    settings: dict[str, Any] = {"objective": OBJECTIVES[task], "n_estimators": 100, "seed": seed}
    if task == "multiclass":
        settings["num_class"] = class_count(sample)
    if stops_early:
        settings |= {"n_estimators": MAX_ROUNDS, "early_stopping_rounds": PATIENCE}
    return settings | checked(params)


def by_position(params: Mapping[str, Any], columns: Sequence[Column]) -> dict[str, Any]:
    """The per-column parameters as plain lists, whichever of their forms was given."""
    names = [column.name for column in columns]
    result = dict(params)
    signs, groups = (params.get(f"{kind}_constraints") for kind in ("monotone", "interaction"))
    if isinstance(signs, str):
        signs = [int(sign) for sign in signs.strip("()[]").split(",") if sign.strip()]
    elif isinstance(signs, Mapping):
        signs = [signs.get(name, 0) for name in names]
    if signs is not None:
        result["monotone_constraints"] = [*signs, *[0] * (len(names) - len(signs))]
        if not any(signs):
            del result["monotone_constraints"]
    if groups:
        result["interaction_constraints"] = [
            [names.index(member) if isinstance(member, str) else member for member in group]
            for group in (json.loads(groups) if isinstance(groups, str) else groups)
        ]
    return result


def for_refit(
    params: Mapping[str, Any], sources: Sequence[int], seed: int | None
) -> dict[str, Any]:
    kept = {name: value for name, value in params.items() if name != "early_stopping_rounds"}
    for name in kept.keys() & {"monotone_constraints", "feature_weights"}:
        kept[name] = [kept[name][source] for source in sources]
    if "interaction_constraints" in kept:
        kept["interaction_constraints"] = following(kept["interaction_constraints"], sources)
    return kept if seed is None else kept | {"seed": seed}


def same_candidates(params: Mapping[str, Any], before: int, after: int) -> dict[str, float]:
    names = ("colsample_bytree", "colsample_bylevel", "colsample_bynode") if before != after else ()
    return same_fraction(
        params, names, lambda part: float(np.float32(part) * np.float32(before)), after
    )


def encoded(frame: Any, columns: Sequence[Column], missing: float | None) -> Floats:
    matrix = rounded_to_float32(matrix_of(frame, columns))
    if missing is not None:
        matrix[matrix == float(np.float32(missing))] = np.nan
    for index, column in enumerate(columns):
        if column.kind == "code":  # -0.5 is in no set, though it would be truncated to 0.
            matrix[matrix[:, index] < 0, index] = -1
    return matrix


def train(
    params: Mapping[str, Any],
    columns: Sequence[Column],
    types: list[str],
    missing: float | None,
    sample: Rows,
    validation: Rows | None = None,
) -> Any:
    """The Booster. It gets a bare matrix, since XGBoost refuses many column names."""
    xgboost = library()
    settings: dict[str, Any] = by_position(params, columns) | RUNNING
    rounds, patience = settings.pop("n_estimators"), settings.pop("early_stopping_rounds", None)
    feature_weights = settings.pop("feature_weights", None)
    if "monotone_constraints" in settings:
        settings["monotone_constraints"] = tuple(settings["monotone_constraints"])
    if np.ndim(score := settings.get("base_score", 0)) and len(set(score)) == 1:
        settings["base_score"] = score[0]  # Releases before 3.1 take no list.
    for name in settings.keys() & {"interaction_constraints", "base_score", "quantile_alpha"}:
        settings[name] = json.dumps(settings[name])

    def matrix(rows: Rows) -> Any:
        return _matrix(encoded(rows.frame, columns, missing), types, rows, feature_weights)

    return xgboost.train(
        settings,
        matrix(sample),
        rounds,
        evals=validation and [(matrix(validation), "validation")],
        early_stopping_rounds=validation and patience,
        verbose_eval=False,
    )


def recounted(booster: Any, rows: Floats, types: list[str], sample: Rows) -> Any:
    """The same trees, with the covers that the sample's encoded `rows` give them."""
    settings = {"process_type": "update", "updater": "refresh", "refresh_leaf": 0}
    matrix, rounds = _matrix(rows, types, sample), booster.num_boosted_rounds()
    return library().train(settings | RUNNING, matrix, rounds, xgb_model=booster)


def _matrix(rows: Floats, types: list[str], sample: Rows, feature_weights: Any = None) -> Any:
    return library().DMatrix(
        rows,
        sample.target,
        weight=sample.weights,
        base_margin=sample.offset,
        feature_types=types,
        feature_weights=feature_weights,
        enable_categorical=True,
        nthread=1,
    )
