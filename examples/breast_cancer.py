"""Review a LightGBM model of the Wisconsin breast cancer data, which scikit-learn bundles.

The data are by Wolberg, Street and Mangasarian, from the UCI Machine Learning Repository. Its 30
measurements are strongly correlated, so few are needed alone: look at the verdicts on groups.

Run with: python examples/breast_cancer.py
"""

from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import reportgen

data = load_breast_cancer(as_frame=True)
diagnosis = data.target.map(dict(enumerate(data.target_names))).rename("diagnosis")
X_train, X_test, y_train, y_test = train_test_split(
    data.data, diagnosis, test_size=0.4, stratify=diagnosis, random_state=0
)
model = LGBMClassifier(n_estimators=60, num_leaves=7, verbose=-1).fit(X_train, y_train)

record = reportgen.review(
    model,
    X_test,
    y_test,
    train=(X_train, y_train),
    output="output/breast_cancer",
    config={
        "report": {"purpose": "Tell malignant from benign masses by the shape of their cells."},
        "data": {"positive_class": "malignant"},
    },
)
print(*record.findings, f"The report is in {record.folder}", sep="\n")
