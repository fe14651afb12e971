import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from tests.studies.review.planted import NO_REFITS, fit, halves, normal, outcome_of

CODES = {
    "weak_model",
    "overfit",
    "train_overlap",
    "identifier",
    "target_leak",
    "unseen_categories",
    "code_mismatch",
    "new_missing",
    "few_rows",
    "modes_disagree",
    "refit_mismatch",
}
TASKS = pytest.mark.parametrize("as_task", [lambda y: y, lambda y: y > 0], ids=["number", "class"])


def clean():
    X, noise = normal("ab", rows=2000)
    rng = np.random.default_rng(1)
    X["code"] = rng.integers(5, size=len(X))
    X["label"] = pd.Categorical(rng.choice(list("pqr"), len(X)))
    X["salary"] = rng.integers(20_000, 900_000, len(X))
    return X, 1.5 * X.a + 0.5 * X.b + np.array([1, -1, 0, 1, -1])[X.code] + noise


def warnings(train, held_out, model=None, **settings):
    model = fit(train) if model is None else model
    checks = outcome_of(model, train, held_out, **(settings or NO_REFITS)).checks
    return {(c.code, c.feature): c.facts for c in checks if c.status == "warning"}


@TASKS
def test_every_check_passes_on_clean_data(as_task):
    X, y = clean()
    train, held_out = halves(X, as_task(y))
    checks = outcome_of(fit(train), train, held_out, refit={"max_features": 1}).checks
    assert sorted((c.code, c.status) for c in checks if c.code in CODES) == sorted(
        (code, "passed") for code in CODES
    )


def test_checks_that_need_training_rows_say_so():
    train, held_out = halves(*clean())
    checks = outcome_of(fit(train), None, held_out).checks
    lacking = {c.code for c in checks if c.reason == "no_training_data"}
    assert lacking >= {"overfit", "train_overlap", "code_mismatch", "refit_mismatch"}


@TASKS
def test_a_model_of_noise_is_weak(as_task):
    X, noise = normal("ab")
    assert ("weak_model", None) in warnings(*halves(X, as_task(noise)))


@TASKS
def test_a_model_that_memorises_is_overfit(as_task):
    X, noise = normal("abc")
    train, held_out = halves(X, as_task(X.a + 1.5 * noise))
    model = fit(train, num_leaves=100, min_child_samples=2)
    assert warnings(train, held_out, model)["overfit", None]["training"] > 0.95


def test_a_random_forest_is_not_overfit_for_fitting_its_training_rows():
    X, noise = normal("abc")
    train, held_out = halves(X, X.a + 1.2 * noise > 0)
    model = fit(train, RandomForestClassifier(20, random_state=0))
    assert model.score(*train) > 0.98
    assert ("overfit", None) not in warnings(train, held_out, model)


def test_training_rows_among_the_held_out_are_counted():
    X, y = clean()
    rows = [*range(1980), *range(20)]
    assert warnings(*halves(X.iloc[rows], y.iloc[rows])) == {
        ("train_overlap", None): {"rows": 20, "share": 0.02}
    }


def test_rows_duplicated_before_the_split_are_overlap():
    X, y = clean()
    rows = np.random.default_rng(0).permutation([*range(1700), *range(300)])
    assert ("train_overlap", None) in warnings(*halves(X.iloc[rows], y.iloc[rows]))


@pytest.mark.parametrize("columns", [3, 12, 20])
def test_coincidental_duplicates_among_few_values_are_not_overlap(columns):
    X, common = normal([f"x{i}" for i in range(columns)], rows=2000)
    X = (X.add(1.5 * common, axis=0) > 0).astype(int)
    train, held_out = halves(X, common > 0)
    assert len(held_out[0].merge(train[0].drop_duplicates())) > 200
    assert ("train_overlap", None) not in warnings(train, held_out)


def test_identifiers_are_found_by_their_labels_their_density_or_their_name():
    X, y = clean()
    rng = np.random.default_rng(0)
    X["customer"] = pd.Categorical([f"c{i}" for i in range(len(X))])
    X["serial"] = rng.permutation(len(X)) + 1000
    X["orderId"] = rng.integers(10**9, size=len(X))
    assert warnings(*halves(X, y)) == {
        ("identifier", name): {"distinct": 1000, "rows": 1000}
        for name in ("customer", "serial", "orderId")
    }


@pytest.mark.parametrize("kind", ["number", "skewed", "class", "classes", "missing"])
def test_a_column_that_gives_away_the_target_is_a_leak(kind):
    X, y = clean()
    flipped = np.arange(len(X)) % 40 == 0
    y, X["leak"] = {
        "number": (y, y + 0.1 * X.b),
        "skewed": (np.exp(y), y),
        "class": (y > 0, ((y > 0) ^ flipped).astype(int)),
        "classes": (np.digitize(y, [-1, 1]), np.digitize(y, [-1, 1]) * 2 % 3),
        "missing": (y > 0, X.b.where(y > 0)),
    }[kind]
    assert [f for code, f in warnings(*halves(X, y)) if code == "target_leak"] == ["leak"]


@TASKS
def test_a_strong_honest_feature_is_no_leak(as_task):
    X, noise = normal("ab")
    assert not warnings(*halves(X, as_task(3 * X.a + noise)))


def test_unseen_labels_are_counted():
    train, (X, y) = halves(*clean())
    X = X.assign(label=["new"] * 20 + ["newer"] * 10 + X.label.tolist()[30:])
    assert warnings(train, (X, y)) == {("unseen_categories", "label"): {"levels": 2, "rows": 30}}


@TASKS
def test_codes_that_shift_are_found_by_the_target_when_their_frequencies_stay(as_task):
    X, y = clean()
    train, (X, y) = halves(X, as_task(y))
    found = warnings(train, (X.assign(code=(X.code + 1) % 5), y))
    assert [feature for code, feature in found if code == "code_mismatch"] == ["code"]


def test_codes_that_swap_are_found_by_their_frequencies_when_the_target_ignores_them():
    X, y = clean()
    X["region"] = np.random.default_rng(2).choice(3, len(X), p=[0.6, 0.3, 0.1])
    train, (X, y) = halves(X, y)
    found = warnings(train, (X.assign(region=2 - X.region), y))
    assert found["code_mismatch", "region"]["distance"] == pytest.approx(0.5, abs=0.06)


def test_missing_values_are_new_only_if_training_had_none():
    X, y = clean()
    X.loc[1995:, "b"] = X.loc[::50, "salary"] = np.nan
    assert warnings(*halves(X, y)) == {("new_missing", "b"): {"rows": 5}}


def test_few_rows_names_the_bound_that_was_missed():
    X, y = clean()
    train, held_out = halves(X, y)
    few = warnings(train, tuple(part[:50] for part in held_out))
    assert few["few_rows", None] == {"rows": 50, "minimum": 200}
    rare = warnings(*halves(X, np.arange(len(X)) % 100 == 0))
    assert rare["few_rows", None] == {"rows": 1000, "smallest_class": 10, "minimum": 20}


def test_modes_that_swap_two_leaders_are_named():
    X, noise = normal("ab")
    train, held_out = halves(X, 2 * X.a + 1.6 * X.b + noise)
    # Against a background far out in b, that feature leads; by the trees' own counts, a does.
    order = np.argsort(train[0].b.to_numpy())
    train = tuple(part.iloc[order] for part in train)
    shap = {"background_rows": 10, "background_choice": "first"}
    found = warnings(train, held_out, shap=shap, **NO_REFITS)
    assert found["modes_disagree", "b"]["other"] == "a"


def test_training_rows_that_are_not_the_models_own_show_in_the_refit():
    train, held_out = halves(*clean())
    other = (train[0], train[1] - 1.5 * train[0].a)
    facts = warnings(other, held_out, fit(train), refit={"max_features": 1})["refit_mismatch", None]
    assert facts["refit"] < facts["held_out"] - 0.2
