"""An old model against a new one, on the same rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import reportgen
from reportgen.comparison.paired import paired_difference
from reportgen.measures.metrics import metric_for
from reportgen.rows import Rows
from tests.changes.quarters import counted, quarter, reviewed
from tests.changes.test_other_rows import opening
from tests.studies.review.planted import fit

ROWS, TARGET = quarter(1)
KEPT = ["age", "region", "flat"]


@pytest.fixture(scope="module")
def smaller(train):
    return fit((train[0][KEPT], train[1]), n_estimators=15, num_leaves=5)


@pytest.fixture(scope="module")
def retrained(smaller, train):
    return reviewed(smaller, (ROWS[KEPT], TARGET), (train[0][KEPT], train[1]))


def test_the_paired_results_are_those_of_the_models_own_predictions(
    approved, retrained, model, smaller
):
    found = reportgen.compare(approved, retrained)
    old, new = model.predict(ROWS), smaller.predict(ROWS[KEPT])
    (mae,) = (score for score in found.scores if score.metric == "mae")
    gaps = np.abs(TARGET - new) - np.abs(TARGET - old)
    assert mae.new == pytest.approx(mean_absolute_error(TARGET, new))
    assert mae.difference == pytest.approx(gaps.mean())
    assert mae.high - mae.difference == pytest.approx(1.963 * gaps.sem(), rel=1e-3)
    moved = np.mean(np.abs(new - old) > found.paired.material)
    assert found.paired.moved == pytest.approx(moved, abs=6e-4)
    assert next(iter(found.paired.contributions)) == "income"
    said = " ".join(opening(found))
    for words in ("scores worse", "Removed from the model: income", "num_leaves 8 → 5"):
        assert words in said


def test_two_lone_records_say_what_they_can(approved, retrained, tmp_path):
    for name, record in (("old", approved), ("new", retrained)):
        (tmp_path / f"{name}.json").write_bytes(record.to_json())
    found = reportgen.compare(tmp_path / "old.json", tmp_path / "new.json")
    assert found.same_rows and found.paired is None and found.drift is None
    assert {("feature", "income"), ("score", "r2")} <= set(counted(found))
    said = " ".join(opening(found))
    assert "num_leaves 8 → 5" in said and "SHAP changed most for Years lived" in said


def test_other_rows_are_never_paired(fresh, retrained):
    found = reportgen.compare(fresh, retrained)
    assert not found.same_rows and found.paired is None and found.drift.mode is None


def test_a_few_moved_predictions_are_not_counted_out(approved, model, train):
    class Nudged:
        feature_names_in_ = np.array(list(ROWS))

        def predict(self, rows):
            return model.predict(rows) + 5 * (rows.age >= ROWS.age.nlargest(3).min())

    config = {"shap": {"rows": 40, "background_rows": 10, "audit_rows": 0}}
    found = reportgen.compare(approved, reviewed(Nudged(), (ROWS, TARGET), config=config))
    assert found.paired.moved is None and "Only a few predictions" in " ".join(opening(found))


def test_the_interval_covers_the_true_difference_of_grouped_rows():
    """A customer's five rows are copies, so they say no more than one."""
    rng, groups, covered = np.random.default_rng(0), np.repeat(np.arange(150), 5), []
    frame, truth = pd.DataFrame(index=groups), (1.2 - 1) * np.sqrt(2 / np.pi)
    for _ in range(400):
        old, new = (rng.normal(0, spread, 150)[groups] for spread in (1, 1.2))
        rows = Rows(frame, np.zeros(len(groups)), groups=groups)
        found = paired_difference(metric_for("regression", "mae"), rows, old, new)
        covered.append(found.low <= truth <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98
