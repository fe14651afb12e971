"""Small data sets whose truth is known, and reviews of them."""

import lightgbm
import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.studies.review.run import run_review
from reportgen.studies.review.subject.building import subject_from_objects
from reportgen.tasks.runner import Runner

SMALL = {"n_estimators": 25, "num_leaves": 8, "learning_rate": 0.2, "n_jobs": 1, "verbose": -1}
NO_REFITS = {"refit": {"enabled": False}}


def normal(names, rows=1200, seed=0):
    """Independent features, and noise for a target."""
    draws = np.random.default_rng(seed).normal(size=(rows, len(names) + 1))
    return pd.DataFrame(draws[:, 1:], columns=list(names)), draws[:, 0]


def halves(X, y, weights=None):
    """(training, held out), each as (X, y) or (X, y, weights)."""
    parts = [X, pd.Series(np.asarray(y), name="y")] + ([] if weights is None else [weights])
    half = len(X) // 2
    return tuple(p[:half] for p in parts), tuple(p[half:] for p in parts)


def fit(train, model=None, **params):
    is_regression = pd.api.types.is_float_dtype(train[1])
    kind = lightgbm.LGBMRegressor if is_regression else lightgbm.LGBMClassifier
    model = kind(**SMALL | params) if model is None else model
    return model.fit(*train[:2], **({"sample_weight": train[2]} if len(train) > 2 else {}))


def subject_of(model, train, held_out, **settings):
    settings["shap"] = {"audit_rows": 0} | settings.get("shap", {})
    settings.setdefault("stability", {"repeats": 0})
    config = Config.model_validate(settings)
    X, y, *weights = held_out
    subject = subject_from_objects(
        config, model, X, y, train=train, weights=weights[0] if weights else None
    )
    return subject, config


def outcome_of(model, train, held_out, runner=None, **settings):
    return run_review(*subject_of(model, train, held_out, **settings), runner or Runner())


def review_of(X, y, model=None, **settings):
    train, held_out = halves(X, y)
    return outcome_of(fit(train, model), train, held_out, **settings).study


def evidence(review):
    return {each.name: each for each in review.evidence + review.groups}


def importance(review, method):
    return {row.feature: row.value for row in review.importance if row.method == method}


def skips(review):
    return {skipped.analysis: skipped.reason for skipped in review.skipped}
