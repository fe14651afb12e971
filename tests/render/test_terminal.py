import pytest

import reportgen
from reportgen.render.terminal import print_encodings
from tests.inputs.samples import customers


@pytest.mark.parametrize(
    ("saved_as", "asked", "is_printed"),
    [("cp1252", None, True), ("cp1252", "cp1252", False), ("utf-8", None, False)],
)
def test_a_detected_legacy_encoding_is_printed(saved_as, asked, is_printed, tmp_path, capsys):
    customers(60)[["city", "churn"]].to_csv(tmp_path / "a.csv", index=False, encoding=saved_as)
    config = {
        "data": {"path": str(tmp_path / "a.csv"), "target": "churn", "encoding": asked},
        "model": {"params": {"n_estimators": 2}},
        "refit": {"enabled": False},
        "shap": {"audit_rows": 0},
    }
    record = reportgen.build(config, n_jobs=1, cache=False)
    capsys.readouterr()
    print_encodings(record)
    assert ("a.csv was read as cp1252" in capsys.readouterr().out) == is_printed
