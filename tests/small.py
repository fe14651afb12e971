"""Small studies that many tests share."""

import io

import lightgbm
import numpy as np
import pandas as pd
from pypdf import PdfReader

EXPERIMENT = {
    "experiment": {"rows": 400, "seeds": [0, 1], "stages": True, "grid": {"rho": [0.0, 0.9]}},
    "model": {"params": {"n_estimators": 20, "num_leaves": 7}},
    "shap": {"rows": 40, "background_rows": 20, "audit_rows": 2},
}
EXPERIMENT_TOML = """
[report]
sections = []

[experiment]
rows = 300
seeds = [0]
grid = { rho = [0.0, 0.9] }

[model]
params = { n_estimators = 10 }

[shap]
rows = 30
background_rows = 20
audit_rows = 0
"""
QUICK_REVIEW = {
    "report": {"owner": "<b>Risk</b>", "purpose": "{{ 6*7 }}", "notes": "<img src=x>\n\nSecond."},
    "model": {"params": {"n_estimators": 30, "num_leaves": 7, "learning_rate": 0.2}},
    "stability": {"repeats": 1, "folds": 2},
}
AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    "{{ 7*7 }}",
    "$a_b$",
    "=1+1",
    "契約者の過去十二か月間における平均月額利用料金（税込）",
    "Łódź",
]
RARE_LABEL = "Only-Mrs-Nakamura"
EXTREME_VALUE = 98765.4321


def awkward_rows(count=900):
    """Three classes, a category, missing values, a correlated pair and one identifiable row."""
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.normal(size=(count, 6)), columns=AWKWARD_NAMES)
    rows["Łódź"] = rows["$a_b$"] + 0.2 * rows["Łódź"]
    labels = generator.choice(["<i>", "=2+2", "$x$"], count).astype(object)
    score = rows.iloc[:, 0] + rows.iloc[:, 2] * rows.iloc[:, 4] + 1.5 * (labels == "=2+2")
    labels[::150] = RARE_LABEL
    rows["=1+1"] = pd.Categorical(labels)
    rows.iloc[::7, 4] = np.nan
    rows.iloc[5::300, 0] = EXTREME_VALUE
    return rows, pd.qcut(score, 3, labels=["<u>", "+1", "高"]).astype(str).rename("@target")


def write_churn_files(folder, count=600):
    """Writes churn.csv, its two parts train.csv and test.csv, and model.txt."""
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "tenure": generator.integers(1, 72, count),
            "charges": generator.uniform(20, 120, count).round(2),
            "Contract": pd.Categorical(generator.choice(["month", "year"], count)),
        }
    )
    risk = 2.5 * (rows["Contract"] == "month") - rows["tenure"] / 15 + generator.normal(size=count)
    table = rows.assign(Churn=np.where(risk > -1, "Yes", "No"))
    train, test = table[: count // 2], table[count // 2 :]
    model = lightgbm.LGBMClassifier(n_estimators=20, num_leaves=4, verbose=-1, n_jobs=1)
    model.fit(train[rows.columns], train["Churn"]).booster_.save_model(folder / "model.txt")
    for name, part in {"churn": table, "train": train, "test": test}.items():
        part.to_csv(folder / f"{name}.csv", index=False)


def pdf_text(content):
    """The text of each page, on one line."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]


def presented(record, **changes):
    """A copy of a record with another presentation."""
    return record.model_copy(
        update={"presentation": record.presentation.model_copy(update=changes)}
    )
