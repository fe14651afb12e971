"""What several sections take from a record, and the reader's words for its terms."""

MODES = ("tree_path_dependent", "interventional")
METHODS = {
    "tree_path_dependent": "Path-dependent",
    "interventional": "Interventional",
    "permutation": "Permutation",
    "drop_column": "Drop-column",
    "gain": "Gain",
}
FULL_NAMES = {method: name + " SHAP" * (method in MODES) for method, name in METHODS.items()}
METRICS = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "log_loss": "log loss",
    "auc": "AUC",
    "accuracy": "accuracy",
    "pr_auc": "PR-AUC",
    "gini": "Gini",
    "ks": "KS",
    "brier": "Brier score",
    "deviance": "deviance (squared error)",
}


def spoken(term):
    return term.replace("_", " ")


def inline(method):
    return FULL_NAMES[method][0].lower() + FULL_NAMES[method][1:]


def listed(names):
    """A sentence names five and counts the rest, unless only one is left."""
    return list(names) if len(names) <= 6 else [*names[:5], len(names) - 5]


def importance(results, method, field="share"):
    """By feature, in a review or a trial."""
    return {item.feature: item[field] for item in results.importance if item.method == method}


def shares(review, names, method=None):
    """By default, under the mode that orders the report."""
    every = importance(review, method or review.attribution.mode)
    return {name: every[name] for name in names}


def leading(record, most=None):
    """The features that a review shows one by one. It does not pool a single leftover."""
    share = importance(record.study, record.study.attribution.mode)
    names = sorted(share, key=lambda name: -share[name])
    count = min(record.presentation.top_features, most or len(names))
    return names if len(names) == count + 1 else names[:count]


def evidence(review, names):
    by_name = {item.name: item for item in review.evidence}
    return [by_name[name] for name in names]


def without(fields, *keys):
    return {key: value for key, value in fields.items() if key not in keys}


def shap_stamp(review, modes, *, rows=None, label=None):
    """What a stamp says of SHAP values. A binary model always names the explained class."""
    made = review.attribution
    label = made.outputs[0] if review.model.task == "binary" else label
    return [
        *(METHODS[mode].lower() for mode in modes),
        *([label] if label else []),
        rows or made.rows,
        *([made.background_rows] if "interventional" in modes else []),
    ]


def shuffle_stamp(review):
    return [METRICS[review.verdict_metric], review.permutation_rows, review.permutation_repeats]


def modes_finding(review):
    """Page one may state it, and so does its section. The same goes for the next."""
    path, interventional = (importance(review, mode) for mode in MODES)
    leaders = dict.fromkeys(max(share, key=share.get) for share in (path, interventional))
    gaps = {name: abs(interventional[name] - path[name]) for name in path}
    return [*leaders, 100 * max(gaps.values()), "points", max(gaps, key=gaps.get)]


def stability_finding(review):
    if not review.stability:
        return None
    top = max(review.stability.features, key=lambda item: item.first)
    return [top.feature, top.first, review.stability.refits, top.low_share, top.high_share]
