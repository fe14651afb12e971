"""The closed vocabularies that the config, the studies and the record share."""

from typing import Literal, get_args

Mode = Literal["tree_path_dependent", "interventional"]
Method = Literal["tree_path_dependent", "interventional", "permutation", "drop_column", "gain"]
Task = Literal["regression", "binary", "multiclass"]
MetricName = Literal["r2", "rmse", "mae", "log_loss", "auc", "accuracy"]
Verdict = Literal["needed", "replaceable", "undecided", "relied_on", "no_evidence", "unused"]
SplitKind = Literal["random", "stratified", "grouped", "time"]
VerdictRule = Literal["zero", "margin"]
Language = Literal["en", "ja"]
Format = Literal["html", "pdf"]
Library = Literal[
    "lightgbm",
    "xgboost",
    "catboost",
    "random_forest",
    "extra_trees",
    "gradient_boosting",
    "hist_gradient_boosting",
    "decision_tree",
]
# What the raw output, and so a SHAP value, is measured in. `score` is any other margin.
Unit = Literal[
    "target", "log_odds", "probability", "score",
    "log_target", "log1p_target", "sqrt_target", "transformed_target",
]  # fmt: skip
# What stands between the trees' own prediction and the model's.
Wrapping = Literal["sigmoid", "isotonic", "temperature", "target_transform"]
# What weighs the branches in the path-dependent mode.
Cover = Literal["rows", "hessian", "weight", "mixed"]
# Where a missing value, or a label that training never saw, goes.
Route = Literal["learned", "as_zero", "as_missing", "with_rest", "imputed", "refused", "unused"]
# `signal` enters the target; `proxy` only correlates with a signal; `noise` does neither.
Role = Literal["signal", "proxy", "noise"]

MODES: tuple[Mode, ...] = get_args(Mode)
METHODS: tuple[Method, ...] = get_args(Method)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
LOSSES: frozenset[MetricName] = frozenset({"rmse", "mae", "log_loss"})
