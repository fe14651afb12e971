import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from reportgen.render.messages import message_of, remedy_of
from reportgen.render.wording import Words, plain
from tests.studies.review.planted import NO_REFITS, fit, halves, normal, outcome_of

CODES = {
    "weak_model",
    "beyond_thresholds",
    "perfect_score",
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
    X.loc[1985:, "b"] = X.loc[::50, "salary"] = np.nan
    assert warnings(*halves(X, y)) == {("new_missing", "b"): {"rows": 15}}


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


def said(model, train, held_out):
    """Each warning with its remedy in English, by code and feature. Japanese must format too."""
    checks = outcome_of(model, train, held_out, **NO_REFITS).checks
    for words in (Words("ja"), Words("en")):
        sentences = {
            (c.code, c.feature): plain(f"{message_of(c, words)} {remedy_of(c, words)}")
            for c in checks
            if c.status == "warning"
        }
    return sentences


@TASKS
@pytest.mark.parametrize("side", ["above", "below"])
def test_a_scaler_outside_the_model_is_blamed_in_place_of_the_model(as_task, side):
    scaled, noise = normal("ab")
    raw, y = 50 + 5 * scaled, as_task(scaled.a + scaled.b + 0.5 * noise)
    trained_on, given = (scaled, raw) if side == "above" else (raw, scaled)
    found = said(fit(halves(trained_on, y)[0]), None, halves(given, y)[1])
    for name in "ab":
        assert found["beyond_thresholds", name].startswith(f"Every value of {name} lies {side}")
    assert "thresholds" in found["weak_model", None]
    assert "improve" not in found["weak_model", None]


def test_one_column_in_other_units_is_found_though_the_model_still_scores():
    train, (X, y) = halves(*clean())
    found = said(fit(train), None, (X.assign(b=X.b + 273), y))
    assert [feature for code, feature in found if code == "beyond_thresholds"] == ["b"]
    assert ("weak_model", None) not in found


def test_a_few_values_within_the_thresholds_do_not_hide_a_scaler():
    raw = pd.DataFrame({"a": np.random.default_rng(0).uniform(0, 100, 1200)})
    y = raw.a + 15 * normal("")[1]
    found = said(fit(halves((raw - 50) / 29, y)[0]), None, halves(raw, y)[1])
    assert found["beyond_thresholds", "a"].startswith("Nearly every value")


def test_a_scaler_inside_the_model_and_splits_in_a_tail_are_in_range():
    X, noise = normal("ab", rows=3000)
    train, held_out = halves(50 + 5 * X, X.a + noise)
    assert not said(make_pipeline(StandardScaler(), fit(train)).fit(*train), None, held_out)
    train, held_out = halves(X, X.a > 2)
    model = XGBClassifier(n_estimators=3, max_depth=1, scale_pos_weight=40).fit(*train)
    assert ("beyond_thresholds", "a") not in said(model, None, held_out)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_model_scored_on_its_own_training_rows_is_too_good(classes):
    X, noise = normal("abc")
    y = X.a + noise
    train, held_out = halves(X, pd.qcut(y, classes, labels=False) if classes else y)
    model = (DecisionTreeClassifier if classes else DecisionTreeRegressor)().fit(*train)
    assert "1.00000" in said(model, None, train)["perfect_score", None]
    assert ("perfect_score", None) not in said(model, None, held_out)


@pytest.mark.parametrize("form", ["sum", "product"])
def test_a_target_computed_from_three_columns_is_a_leak(form):
    X, noise = normal("abcde")
    X = np.exp(X / 2)
    X["proxy"] = X.a + X.b + X.c + 0.8 * noise
    y = (X.a + 2 * X.b + X.c if form == "sum" else X.a * X.b / X.c).round(2)
    X.loc[::9, "b"] = np.nan
    train, held_out = halves(X, y)
    (message,) = [m for (code, _), m in said(fit(train), None, held_out).items() if "leak" in code]
    named = message.split(".")[0].rpartition(" of ")[2]
    assert form in message and set(named.replace(" and", ",").split(", ")) == set("abc")


def test_a_noisy_sum_is_no_leak_though_one_row_dwarfs_the_rest():
    X, noise = normal("abc")
    X.loc[1000] = 5000
    train, held_out = halves(X, X.sum(axis=1) + 2 * noise)
    assert not [code for code, _ in said(fit(train), None, held_out) if code == "target_leak"]


def test_no_check_counts_fewer_rows_than_a_label_needs():
    X, _ = clean()
    train, (X, y) = halves(X, np.arange(len(X)) % 250 == 0)
    X = X.assign(label=["new"] * 6 + X.label.tolist()[6:], b=X.b.mask(X.index == 1500))
    found = warnings(train, (X, y))
    assert found["new_missing", "b"] == found["unseen_categories", "label"] == {"fewer_than": 10}
    assert found["few_rows", None] == {"rows": 1000, "minimum": 20, "fewer_than": 10}
    sentences = said(fit(train), train, (X, y))
    assert sum("fewer than 10" in sentence for sentence in sentences.values()) == 3
    lowered = warnings(train, (X, y), privacy={"min_level_rows": 1}, **NO_REFITS)
    assert lowered["new_missing", "b"] == {"rows": 1}
