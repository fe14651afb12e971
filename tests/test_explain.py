from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import inspection, metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import reportgen
from reportgen.errors import ConfigError, DataError
from reportgen.terms import MODES
from tests import oracle

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)).round(1), columns=["a", "b", "c"])
SIGNAL = X.a * X.b + X.c + RNG.normal(size=400)
TARGETS = {
    "regression": SIGNAL,
    "binary": np.where(SIGNAL > 0, "yes", "no"),
    "multiclass": np.digitize(SIGNAL, [-1, 1]) * 10,
}
WEIGHTS = RNG.uniform(size=400)
LABELLED = X.assign(c=pd.cut(X.c, [-9, -1, 0, 1], labels=["low", "middle", "high"]))
QUICK = {"n_estimators": 10, "n_jobs": 1, "verbose": -1}
MODELS = {
    "regression": (LGBMRegressor(**QUICK), LABELLED, "regression"),
    "linear leaves": (LGBMRegressor(**QUICK, linear_tree=True), LABELLED, "regression"),
    "binary": (LGBMClassifier(**QUICK), LABELLED, "binary"),
    "multiclass": (LGBMClassifier(**QUICK), LABELLED, "multiclass"),
    "forest": (RandomForestClassifier(6, random_state=0), X, "binary"),
    "tree": (DecisionTreeClassifier(max_depth=4, random_state=0), X, "multiclass"),
}


@cache
def fitted(name):
    """The model, with held-out rows and their target."""
    model, rows, task = MODELS[name]
    return model.fit(rows[:250], TARGETS[task][:250]), rows[250:], TARGETS[task][250:]


@pytest.mark.parametrize("weights", [None, WEIGHTS[250:]], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "scoring"),
    [
        ("regression", None),
        ("regression", "neg_root_mean_squared_error"),
        ("regression", "neg_mean_absolute_error"),
        ("regression", "neg_mean_squared_error"),
        ("linear leaves", "r2"),
        ("binary", None),
        ("binary", "roc_auc"),
        ("binary", "neg_log_loss"),
        ("binary", metrics.make_scorer(metrics.f1_score, pos_label="no")),
        ("multiclass", "roc_auc_ovr"),
        ("multiclass", "f1_macro"),
        ("forest", "roc_auc"),
        ("forest", "accuracy"),
        ("tree", "roc_auc_ovr"),
        ("tree", "neg_log_loss"),
    ],
)
def test_permutation_importance_equals_scikit_learns(name, scoring, weights):
    arguments = {"n_repeats": 2, "random_state": 7, "scoring": scoring, "sample_weight": weights}
    ours = reportgen.permutation_importance(*fitted(name), **arguments, n_jobs=2)
    theirs = inspection.permutation_importance(*fitted(name), **arguments)
    assert theirs.importances.any()
    for key in theirs:
        assert_allclose(ours[key], theirs[key], atol=1e-9)


@pytest.mark.parametrize("name", ["regression", "binary", "multiclass", "forest"])
def test_values_have_shaps_shape_and_use_the_whole_background(name):
    model, rows, _ = fitted(name)
    predict = model.predict_proba if name == "forest" else partial(model.predict, raw_score=True)
    found = reportgen.shap_values(model, rows[:4], mode="interventional", background=rows)
    expected, _ = oracle.shapley(oracle.interventional_game(predict, rows[:4], rows), 3)
    assert_same(found.values, expected.squeeze())
    totals = found.values.sum(axis=1) + found.base_values
    assert_same(totals, predict(rows[:4]))


def assert_same(actual, expected):
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, atol=1e-9)


def test_interactions_equal_shaps():
    import shap

    model, rows, _ = fitted("tree")
    found = reportgen.shap_interaction_values(model, rows, mode="tree_path_dependent")
    explainer = shap.TreeExplainer(model, feature_perturbation="tree_path_dependent")
    assert_same(found.values, explainer.shap_interaction_values(rows))
    assert_allclose(found.base_values[0], explainer.expected_value)


def test_results_follow_the_columns_as_they_were_given():
    model, rows, y = fitted("regression")
    other = rows.assign(id="row")[["c", "id", "a", "b"]]

    def results(rows):
        values = reportgen.shap_values(model, rows, mode=MODES[0])
        assert values.feature_names == list(rows.columns)
        pairs = reportgen.shap_interaction_values(model, rows, mode=MODES[0]).values
        losses = reportgen.permutation_importance(model, rows, y, random_state=0).importances
        return values.values.T, pairs[:, list(rows.columns).index("a")].T, losses

    for moved, plain in zip(results(other), results(rows), strict=True):
        assert_array_equal(moved[[2, 3, 0]], plain)
        assert not moved[1].any()


def test_shaps_own_plots_take_the_values():
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    model, rows, _ = fitted("binary")
    explanation = reportgen.shap_values(model, rows, mode=MODES[0]).to_shap()
    labelled = int(rows.c.notna().argmax())
    for plot, part, text in [
        (shap.plots.beeswarm, explanation, "b"),
        (shap.plots.waterfall, explanation[labelled], rows.c.iloc[labelled]),
        (shap.plots.scatter, explanation[:, "c"], "middle"),
    ]:
        plot(part, show=False)
        ticks = [t for ax in plt.gcf().axes for t in ax.get_xticklabels() + ax.get_yticklabels()]
        assert any(text in tick.get_text() for tick in ticks)
        plt.close("all")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "interventionl"}, "Did you mean 'interventional'"),
        ({"mode": "interventional"}, "needs a background"),
        ({"mode": "interventional", "background": LABELLED[:0]}, "no rows"),
        ({"mode": MODES[0], "background": LABELLED}, "takes no background"),
        ({"mode": MODES[0], "n_jobs": 0}, "n_jobs is 0"),
        ({"mode": MODES[0], "X": LABELLED[:0]}, "no rows"),
    ],
)
def test_bad_arguments_for_shap_values_are_named(arguments, message):
    with pytest.raises((ConfigError, DataError), match=message):
        reportgen.shap_values(fitted("regression")[0], **{"X": LABELLED} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scoring": "r22"}, "Did you mean 'r2'"),
        ({"scoring": "roc_auc"}, "cannot score this regression model"),
        ({"n_repeats": 0}, "n_repeats is 0"),
        ({"random_state": -1}, "random_state is -1"),
        ({"y": SIGNAL[:5]}, "y has 5 values"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2 values"),
    ],
)
def test_bad_arguments_for_permutation_importance_are_named(arguments, message):
    given = {"X": LABELLED, "y": SIGNAL} | arguments
    with pytest.raises((ConfigError, DataError), match=message):
        reportgen.permutation_importance(fitted("regression")[0], **given)
