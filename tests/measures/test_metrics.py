from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

from reportgen.errors import ConfigError, DataError
from reportgen.measures.metrics import metric_for, metrics_for
from reportgen.measures.predictions import constant
from reportgen.measures.shares import importance_rows
from reportgen.rows import Rows

TASKS = {"regression": 0, "binary": 2, "multiclass": 4}
CASES = [(task, metric.name) for task in TASKS for metric in metrics_for(task)]


def auc(y, p, **weights):
    return metrics.roc_auc_score(y, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr", **weights)


SKLEARN = {
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "log_loss": metrics.log_loss,
    "auc": auc,
    "accuracy": lambda y, p, **weights: metrics.accuracy_score(y, p.argmax(axis=1), **weights),
}


def sample(task, rows=200):
    """With many ties, and probabilities of exactly 0 and 1."""
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=rows) / 2
    if task == "regression":
        y = rng.normal(size=rows)
        return y, y + rng.normal(size=rows), weights
    y = rng.integers(TASKS[task], size=rows)
    votes = [rng.multinomial(5, 0.6 / TASKS[task] + 0.4 * row) for row in np.eye(TASKS[task])[y]]
    return y, np.array(votes) / 5, weights


@pytest.mark.parametrize(("task", "name"), CASES)
def test_scores_equal_scikit_learns(task, name):
    y, predictions, weights = sample(task)
    for w in (None, weights):
        expected = SKLEARN[name](y, predictions, sample_weight=w)
        assert metric_for(task, name).score(y, predictions, w) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("task", "name"), CASES)
def test_influence_is_how_fast_a_rows_weight_worsens_the_score(task, name):
    y, predictions, weights = sample(task, rows=60)
    metric = metric_for(task, name)
    score = partial(metric.score, y, predictions)
    for w in (None, weights):
        given = np.ones(60) if w is None else w
        nudges = 1e-5 * np.diag(given)
        slopes = [
            metric.loss_of(score(given - step), score(given + step)) / 2e-5 for step in nudges
        ]
        assert_allclose(metric.influence(y, predictions, w), 60 * np.array(slopes), atol=1e-6)


@pytest.mark.parametrize("error", [0.0, 1.0])
def test_r2_of_a_constant_target_is_finite_as_in_scikit_learn(error):
    y = np.ones(4)
    assert metric_for("regression", "r2").score(y, y + error) == metrics.r2_score(y, y + error)


def test_auc_of_one_class_is_refused():
    with pytest.raises(DataError, match="one class"):
        metric_for("binary", "auc").score(np.ones(3, int), np.full((3, 2), 0.5))


def test_a_metric_of_another_task_is_refused_with_the_choices():
    with pytest.raises(ConfigError, match=r"'auc'.*r2, rmse, mae"):
        metric_for("regression", "auc")


@pytest.mark.parametrize("task", TASKS)
def test_the_baseline_equals_scikit_learns_dummy(task):
    y, _, weights = sample(task)
    dummy = (DummyClassifier() if TASKS[task] else DummyRegressor()).fit(y, y, weights)
    expected = dummy.predict_proba(y[:3]) if TASKS[task] else dummy.predict(y[:3])
    found = constant(Rows(None, y, weights), Rows(None, y[:3]), TASKS[task] or 0)
    assert_allclose(found.predictions, expected)


def test_negative_values_keep_their_rank_and_get_no_share():
    rows = importance_rows("permutation", "abcde", [1, -1, 2, 1, 0])
    assert_array_equal([row.share for row in rows], [0.25, 0, 0.5, 0.25, 0])
    assert [row.rank for row in rows] == [2, 5, 1, 2, 4]
    assert [row.share for row in importance_rows("gain", "ab", [0, -1])] == [0, 0]
