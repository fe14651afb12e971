"""Values that one person has are planted, and looked for in every file that is fit to forward."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from pypdf import PdfReader
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import reportgen
from reportgen.record import rows as names
from reportgen.record.privacy import Gate
from reportgen.render.files import files_of
from reportgen.render.review.blurring import blurred_rows
from reportgen.studies.review import run
from reportgen.studies.review.skips import Skip
from tests.small import pdf_text, presented
from tests.studies.review.planted import NO_REFITS, SMALL, outcome_of

PAY, SEVERANCE, AGE, WEIGHT = 987654.0, 87163.0, 73129.0, 561793.0
QUICK = {"shap": {"audit_rows": 0}, "permutation": {"repeats": 1}, **NO_REFITS}


def staff(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(20, 65, rows), "severance": np.nan})
    return X, pd.Series(700 * X.age + rng.normal(0, 3000, rows), name="pay")


def grown_tree(model=None, weights=None):
    """Thirty held-out rows reach the leaf of the top earner."""
    (X, y), (rows, truth) = staff(300, 0), staff(200, 1)
    X.loc[0, "age"], y[0], rows.loc[:29, "age"] = 70, PAY, np.linspace(70, 71, 30)
    model = model or DecisionTreeRegressor(random_state=0)
    model.fit(X[["age"]], y, sample_weight=weights)
    assert model.predict(rows[["age"]][:30]) == pytest.approx(PAY, rel=1e-3)
    return model, (X[["age"]], y), (rows[["age"]], truth)


def review_of_a_grown_tree():
    model, (X, y), held_out = grown_tree()
    # Refits that lack the top earner differ from the model by about that pay.
    config = QUICK | {"refit": {}, "stability": {"repeats": 0}}
    return reportgen.review(model, *held_out, train=(X[1:], y[1:]), config=config)


def review_of_sparse_rows(severance=SEVERANCE, age=AGE, count=200):
    (X, y), (rows, truth) = staff(400, 0), staff(count, 1)
    X.loc[:60, "severance"], y[:61] = np.linspace(5e4, 7e4, 61), y[:61] + 3e4
    rows.loc[3, "severance"], rows.loc[4, "age"], truth[5] = severance, age, PAY
    weights = np.where(rows.index == 3, WEIGHT, 4e5)
    rows["person"] = [f"SECRET-{row}" for row in rows.index]
    config = QUICK | {"data": {"id": "person"}, "cases": {"ids": ["SECRET-7"]}}
    model = LGBMRegressor(**SMALL | {"n_estimators": 5}).fit(X, y)
    return reportgen.review(model, rows, truth, sample_weight=weights, config=config)


def review_of_a_heavy_row():
    model, _, (rows, truth) = grown_tree()
    truth[0], weights = SEVERANCE, np.where(rows.index == 0, WEIGHT, 0.1)
    return reportgen.review(model, rows, truth, sample_weight=weights, config=QUICK)


def review_of_rare_labels():
    X, y = staff(500, 0)
    X["town"] = pd.Categorical(
        np.where(X.index % 100, np.where(y > 3e4, "Ely", "Rye"), "SECRET town")
    )
    X, y = X[["age", "town"]], pd.qcut(y, 2, labels=["Cold", "Flu"]).astype(str)
    y[[1, 2, 3, 499]] = "SECRET disease"
    weights = {"Cold": 1, "Flu": 1, "SECRET disease": 5}
    model = LGBMClassifier(**SMALL | {"n_estimators": 3}, class_weight=weights).fit(
        X[:300], y[:300]
    )
    listed = {"town": [*X.town.cat.categories], "pay": [*weights]}
    config = QUICK | {"model": {"categories": listed}}
    return reportgen.review(model, X[300:], y[300:], config=config)


def forwarded(record, language, formats):
    """The text of each file, without the pictures and fonts that are embedded in it."""
    files = files_of(presented(record, language=language), formats)[0]
    del files["rows.parquet"]
    if pdf := files.pop("report.pdf", None):
        files["attachment"] = PdfReader(io.BytesIO(pdf)).attachments["record.json"][0]
        files["pdf"] = " ".join(pdf_text(pdf)).encode()
    embedded = r"base64,[\s\w+/=]*|\b[0-9a-f]{16,}\b|(?:#|id=\")\w+"
    return {name: re.sub(embedded, "", content.decode()) for name, content in files.items()}


def planted_in(text):
    """Numbers within a thousandth of a planted one, or with its digits at any scale."""
    text = re.sub(r' d="[^"]*"| (?:x|y|transform)="[^"]*"', "", text)  # places on the page
    scales = {"": 1, "k": 1e3, "M": 1e6}
    found = re.findall(r"(\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)([kM]?)", text)
    numbers = {float(digits.replace(",", "")) * scales[suffix] for digits, suffix in found}
    return re.findall("SECRET.{0,8}", text) + [
        number
        for number in numbers
        for value in (PAY, SEVERANCE, AGE, WEIGHT)
        if abs(number / value - 1) < 1e-3 or f"{number:.5e}"[:7] == f"{value:.5e}"[:7]
    ]


@pytest.mark.parametrize(
    ("review", "language", "formats"),
    [
        (review_of_a_grown_tree, "en", ["html", "pdf"]),
        (review_of_rare_labels, "ja", ["html", "pdf"]),
        (review_of_sparse_rows, "en", ["html"]),
        (review_of_a_heavy_row, "en", ["html"]),
        (lambda: review_of_sparse_rows(count=25), "ja", ["html"]),
        (lambda: review_of_sparse_rows(count=8), "en", ["html"]),
    ],
    ids=["grown tree", "rare labels", "sparse", "heavy", "small", "tiny"],
)
def test_no_planted_value_is_forwarded(review, language, formats):
    texts = forwarded(review(), language, formats)
    assert {name: found for name, text in texts.items() if (found := planted_in(text))} == {}


def test_a_review_that_one_row_decides_says_so():
    assert (
        "One row has most of the weight"
        in presented(review_of_a_heavy_row(), sections=[])._repr_html_()
    )


def test_the_search_finds_what_a_minimum_of_one_lets_through():
    model, _, held_out = grown_tree()
    record = reportgen.review(model, *held_out, config=QUICK | {"privacy": {"min_level_rows": 1}})
    assert planted_in(presented(record, sections=["cases"])._repr_html_())


def test_no_chart_moves_with_one_persons_values():
    def charts(record):
        files = files_of(presented(record, sections=["effects", "interactions"]), [])[0]
        drawn = {name: content for name, content in files.items() if name.endswith(".svg")}
        return {name: svg.replace(record.id.encode(), b"") for name, svg in drawn.items()}

    first = charts(review_of_sparse_rows())
    assert "charts/dependence-1.svg" in first
    assert first == charts(review_of_sparse_rows(severance=99_000.0, age=500.0))


@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (DecisionTreeRegressor(), 1.0),
        (DecisionTreeRegressor(), 500.0),
        (XGBRegressor(n_estimators=15, learning_rate=1, n_jobs=1, tree_method="exact"), 1.0),
    ],
    ids=["tree", "weighted", "boosted"],
)
@pytest.mark.parametrize("has_training", [True, False])
def test_rows_that_share_one_persons_leaf_count_as_one(model, weight, has_training):
    model, train, held_out = grown_tree(model, np.full(300, weight))
    weighted = (*train, np.full(300, weight)), (*held_out, np.full(200, weight))
    outcome = outcome_of(model, weighted[0] if has_training else None, weighted[1], **NO_REFITS)
    assert outcome.rows[names.PEOPLE][:30].sum() == pytest.approx(1, abs=0.1)
    assert outcome.study.cases[0].rows >= 39
    # Rows saved in format 1 do not say how many people they stand for.
    for rows in (outcome.rows, outcome.rows.drop(columns=names.PEOPLE)):
        assert blurred_rows(rows, outcome.study, Gate(10)).abs().max().max() < PAY / 5


def test_a_rare_class_keeps_its_place_but_not_its_name_or_scores():
    record = review_of_rare_labels()
    review = record.study
    assert review.data.classes == review.attribution.outputs == ["Cold", "Flu", "…3"]
    assert review.model.params["class_weight"] == {"Cold": 1, "Flu": 1, "…3": 5}
    assert [score.recall is None for score in review.class_scores] == [False, False, True]
    assert [case.output for case in review.cases] == [0, 1]
    assert review.withheld_settings == ["model.categories"]
    assert "rare class 3" in presented(record, sections=["performance"])._repr_html_()


@pytest.mark.parametrize(("labels", "shown"), [("No Yes", "Yes"), ("Healthy SECRET", "…2")])
def test_a_rare_positive_class_is_named_only_if_the_other_implies_it(labels, shown):
    X, y = staff(200, 0)
    X, y = X[["age"]], np.where(X.index % 40, *labels.split())
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    outcome = outcome_of(model, None, (X, y), data={"positive_class": labels.split()[1]})
    assert outcome.study.data.positive_class == outcome.used["data.positive_class"] == shown


@pytest.mark.parametrize(
    "quoted",
    [
        "SECRET town",
        "'SECRET disease'",
        "/home/SECRET",
        "'/Users/A SECRET'",
        r"C:\Users\A SECRET\x.json",
        r"\\SECRET\share",
        "~SECRET/x",
        "hdfs://SECRET:9000/x",
    ],
)
def test_a_librarys_words_lose_their_labels_and_paths(quoted, monkeypatch):
    skip = Skip("unsupported", f"It cannot read and/or split {quoted} here.")
    monkeypatch.setattr(run.attribution, "explain_held_out", lambda *_: skip)
    detail = review_of_rare_labels().study.skipped[0].detail
    assert re.fullmatch("It cannot read and/or split '?…3?'? here.", detail)


def test_a_folder_in_the_parameters_is_withheld(tmp_path):
    params = {"n_estimators": 3, "machine_list_filename": str(tmp_path / "hosts.txt")}
    record = reportgen.review(None, *staff(200, 0), config=QUICK | {"model": {"params": params}})
    assert record.study.withheld_settings == ["model.params"]
    assert tmp_path.name.encode() not in record.to_json()


def test_a_band_names_what_its_rows_have_in_common():
    X, y = staff(1200, 0)
    X["plan"] = pd.Categorical(np.where(X.index % 3, "yearly", "monthly"))
    X.loc[X.index % 3 > 0, "severance"] = 5.0
    model = LGBMRegressor(**SMALL).fit(X, y + 1e5 * (X.plan == "monthly"))
    highest, _, lowest = outcome_of(model, None, (X, y)).study.cases
    top, bottom = ({each.feature: each for each in c.contributions} for c in (highest, lowest))
    assert (top["plan"].typical, top["plan"].typical_part) == ("monthly", 1)
    assert (top["severance"].band, bottom["severance"].typical) == ("missing", 5)
    ages = X.age[np.argsort(model.predict(X))[-120:]]
    assert top["age"].typical == pytest.approx(ages.median(), abs=1)
