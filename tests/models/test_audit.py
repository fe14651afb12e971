import numpy as np
import pytest
import shap
from xgboost import XGBClassifier

from reportgen.measures import exactness
from reportgen.measures.shap import explain
from reportgen.models import audit
from reportgen.models.loading import from_object
from reportgen.terms import MODES
from tests.models.zoo import case, table, xgb


def checked(model, frame):
    results = [
        exactness.check_exactness(model, frame, m, frame, explain(model, frame, m, frame), 4)
        for m in MODES
    ]
    check = exactness.exactness_checks(results)[1]
    assert check.status == "passed"
    return check.facts.get("by", "shap")


def test_many_classes_are_audited_in_short_calls_of_bounded_sum(monkeypatch):
    X, _ = table("plain")
    model = from_object(xgb(XGBClassifier, n_estimators=2).fit(X, np.arange(len(X)) % 30))
    monkeypatch.setattr(exactness, "AUDIT_WALKS_PER_ROW", 20_000)
    monkeypatch.setattr(audit, "WALKS_PER_CALL", 40_000)
    walks, shap_values = [], shap.TreeExplainer.shap_values

    def counted(explainer, rows, **options):
        if explainer.data is not None:
            walks.append(len(rows) * len(explainer.data) * 60 * 30)
        return shap_values(explainer, rows, **options)

    monkeypatch.setattr(shap.TreeExplainer, "shap_values", counted)
    assert checked(model, X[:50]) == "shap"
    assert 0 < max(walks) <= 40_000 < sum(walks) <= 4 * 20_000


def test_a_mode_that_shap_gets_wrong_is_audited_by_enumeration():
    found = case("lightgbm-sets")
    assert checked(found.model, found.frame[:20]) == "both"


@pytest.mark.parametrize("obstacle", ["size", "version"])
def test_a_model_that_shap_cannot_hold_is_audited_by_enumeration(obstacle, monkeypatch):
    if obstacle == "size":
        monkeypatch.setattr(audit, "MAX_CELLS", 10)
    else:  # As shap 0.49 does with the base score of XGBoost 3.1.
        monkeypatch.setattr(shap, "TreeExplainer", lambda *_, **__: float("[5E-1]"))
    found = case("lightgbm")
    assert checked(from_object(found.estimator), found.frame[:20]) == "enumeration"
