"""A small table of customers, with what makes real ones awkward, and ways to review it."""

import io
import tarfile
import zipfile

import lightgbm
import numpy as np
import pandas as pd

from reportgen.config.file import make_config
from reportgen.studies.review.subject.building import subject_from_files

LABELS = ["city", "plan", "region", "zip"]


def customers(rows=200):
    random = np.random.default_rng(0)
    charge = random.normal(50, 40, rows).round(2)
    return pd.DataFrame(
        {
            "id": [f"C-{row:04}" for row in range(rows)],
            "monthly charge": charge,
            "income": random.integers(500, 200_000, rows),
            "score": np.where(
                random.random(rows) < 0.1, np.nan, random.uniform(1, 2, rows).round(3)
            ),
            "city": random.choice(["Zürich", "Köln, Süd", "Genève", "Santa Fé"], rows),
            "plan": random.choice(["None", "Basic", "Gold"], rows),
            "region": random.choice(["NA", "EU", "APAC"], rows),
            "zip": random.choice(["01234", "00501", "90210"], rows),
            "churn": np.where(charge + random.normal(0, 20, rows) > 50, "Yes", "No"),
        }
    )


def features(table):
    return table.drop(columns=["id", "churn"]).astype(dict.fromkeys(LABELS, "category"))


def classifier(X, y, **params):
    settings = {"n_estimators": 10, "min_child_samples": 5, "min_data_per_group": 5, **params}
    return lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **settings).fit(X, y)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return file.getvalue()


def subject_in(folder, table=None, *, model=None, tables=None, **data):
    """The subject of `table`, saved as CSV, or of the file that `path` names."""
    if table is not None:
        table.to_csv(folder / "data.csv", index=False)
    settings = {"params": {"n_estimators": 10}}
    if model is not None:
        model.booster_.save_model(folder / "model.txt")
        settings = {"path": "model.txt"}
    given = {"data": {"path": "data.csv", "target": "churn", **data}, "model": settings}
    config = make_config(given, tables, folder=folder)
    return subject_from_files(config, trust_pickle=False)
