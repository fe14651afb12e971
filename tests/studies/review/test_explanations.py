import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import precision_score, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from reportgen.errors import ConfigError
from reportgen.record import rows as names
from reportgen.studies.review.analyses.attribution import attribution, explain_held_out
from reportgen.studies.review.chart_rows import similarity_order
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.workload import Workload
from reportgen.terms import MODES
from tests.studies.review.planted import (
    NO_REFITS,
    SMALL,
    evidence,
    fit,
    halves,
    importance,
    normal,
    outcome_of,
    review_of,
    skips,
    subject_of,
)


@pytest.fixture(scope="module")
def table():
    X, noise = normal(["up", "down", "p", "q"])
    return X, 2 * X.up - X.down + 2 * (X.p > 0) * (X.q > 0) + 0.3 * noise


@pytest.fixture(scope="module")
def reviewed(table):
    train, held_out = halves(*table)
    model = fit(train, n_estimators=60)
    return model, train, held_out, outcome_of(model, train, held_out, **NO_REFITS)


def test_multiclass_importance_is_the_weighted_sum_over_classes_of_the_librarys_values(table):
    weights = np.random.default_rng(1).uniform(0, 3, len(table[0]))
    train, (X, y, w) = halves(table[0], np.digitize(table[1], [-1, 1]), weights)
    model = fit(train)
    review = outcome_of(model, train, (X, y, w), **NO_REFITS).study
    own = model.predict(X, pred_contrib=True).reshape(len(X), 3, -1)[:, :, :-1]
    sizes = np.average(np.abs(own), axis=0, weights=w)
    assert [*importance(review, MODES[0]).values()] == pytest.approx(sizes.sum(axis=0))
    by_class = [row.value for row in review.class_importance if row.method == MODES[0]]
    assert by_class == pytest.approx(sizes.ravel())
    precision = precision_score(y, model.predict(X), average=None, sample_weight=w)
    assert [c.precision for c in review.class_scores] == pytest.approx(precision)
    auc = roc_auc_score(y == 2, model.predict_proba(X)[:, 2], sample_weight=w)
    assert review.class_scores[2].auc == pytest.approx(auc)


def test_the_background_follows_the_weights(table):
    train, held_out = halves(*table, np.where(table[0].up > 0, 9.0, 1.0))
    model = fit(train)
    review = outcome_of(model, train, held_out, **NO_REFITS).study
    expected = np.average(model.predict(train[0]), weights=train[2])
    assert review.attribution.base_values["interventional"] == pytest.approx([expected], abs=0.15)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("forest", [False, True])
def test_a_binary_model_is_explained_for_its_positive_class(table, positive, forest):
    train, held_out = halves(table[0], (table[1] > 0).astype(int))
    model = fit(train, RandomForestClassifier(5, max_depth=4, random_state=0) if forest else None)
    settings = {"data": {"positive_class": positive}, "cases": {"rows": [3, 4]}, **NO_REFITS}
    review = outcome_of(model, train, held_out, **settings).study
    chance = model.predict_proba(held_out[0])[:, positive]
    assert review.attribution.outputs == [str(positive)]
    assert (review.dependence[0].trend > 0) == bool(positive)
    cases = {case.reason: case for case in review.cases}
    for reason, rows in {
        "highest": slice(540, 600),
        "middle": slice(270, 330),
        "lowest": slice(60),
    }.items():
        band = cases[f"{reason}_band"]
        assert (band.rows, band.part, band.position) == (60, 0.1, None)
        assert band.prediction == pytest.approx(np.sort(chance)[rows].mean(), abs=0.002)
        for mode in MODES:
            total = sum(each.values[mode] for each in band.contributions)
            base = review.attribution.base_values[mode][0]
            assert base + total == pytest.approx(band.raw, abs=0.03)
    for case in review.cases[-2:]:
        p = chance[case.position - 1]
        assert case.raw == pytest.approx(p if forest else np.log(p / (1 - p)))
        for mode in MODES:
            total = sum(each.values[mode] for each in case.contributions) + case.rest[mode]
            assert review.attribution.base_values[mode][0] + total == pytest.approx(case.raw)


def test_a_wide_models_rows_and_cases_add_up_with_the_rest_pooled():
    X, noise = normal([f"x{i}" for i in range(60)], rows=600)
    train, held_out = halves(X, X.sum(axis=1) + noise)
    model = fit(train)
    settings = {"shap": {"rows": 100}, "cases": {"rows": [7]}, **NO_REFITS}
    outcome = outcome_of(model, train, held_out, **settings)
    review, rows, predictions = outcome.study, outcome.rows, model.predict(held_out[0])
    for mode in MODES:
        [base] = review.attribution.base_values[mode]
        listed = [names.shap_column(mode, 0, each.name) for each in review.evidence[:40]]
        totals = base + rows[[*listed, names.rest_column(mode, 0)]].sum(axis=1)
        assert totals.to_numpy() == pytest.approx(predictions[rows[names.POSITION] - 1])
        case = review.cases[-1]
        total = base + case.rest[mode] + sum(each.values[mode] for each in case.contributions)
        assert (case.reason, case.rest_features) == ("chosen", 20)
        assert total == pytest.approx(predictions[6])


def test_a_case_that_is_not_held_out_is_refused(table):
    with pytest.raises(ConfigError, match=r"cases\.rows lists 601"):
        review_of(*table, cases={"rows": [601]})


def test_the_planted_interaction_is_the_strongest_pair(reviewed):
    review, rows = reviewed[-1].study, reviewed[-1].rows
    pair, effects = review.interactions.pairs[0], {d.feature: d for d in review.dependence}
    assert {pair.first, pair.second} == {"p", "q"}
    assert rows[names.pair_column(0)].abs().mean() == pytest.approx(pair.value)
    assert (effects["p"].partner, effects["q"].partner) == ("q", "p")
    assert effects["up"].trend > 0.95 and effects["down"].trend < -0.95


def test_each_stage_is_the_library_cut_at_that_round(reviewed):
    model, train, (X, y), outcome = reviewed
    stages = outcome.study.stages.checkpoints
    for stage in (stages[0], stages[5], stages[-1]):
        on_training = r2_score(train[1], model.predict(train[0], num_iteration=stage.round))
        assert stage.training_score == pytest.approx(on_training)
        assert stage.held_out_score == pytest.approx(
            r2_score(y, model.predict(X, num_iteration=stage.round))
        )
    final = {i.feature: i.share for i in outcome.study.importance if i.method == "interventional"}
    assert (stages[-1].round, stages[-1].shares) == (60, pytest.approx(final))
    assert stages[0].shares["up"] > final["up"] + 0.1


def test_the_recorded_sampling_error_is_the_spread_over_seeds(reviewed):
    model, train, held_out, whole = reviewed
    shares, errors = [], []
    for seed in range(25):
        shap = {"rows": 150, "background_rows": 50}
        subject, config = subject_of(model, train, held_out, seed=seed, shap=shap)
        settings = resolve(config, subject)
        explained = explain_held_out(subject, settings, [], None, 1)
        shares.append(explained.importance() / explained.importance().sum())
        errors.append(attribution(subject, settings, explained, 1).sampling_error)
    assert np.mean(errors) == pytest.approx(np.std(shares, axis=0, ddof=1).max(), rel=0.4)
    assert whole.study.attribution.sampling_error == 0


def test_similar_rows_lie_together_with_the_highest_first():
    kinds = np.random.default_rng(0).permutation(np.arange(30) % 3)
    values = kinds[:, None, None] + np.random.default_rng(1).normal(0, 0.01, (30, 2, 1))
    assert kinds[np.argsort(similarity_order(values))].tolist() == [2] * 10 + [1] * 10 + [0] * 10


def test_levels_that_the_model_never_separates_are_those_it_predicts_alike():
    X, _ = normal("a", rows=2000)
    X["label"] = pd.Categorical(np.random.default_rng(0).choice([*"pqrs", None], len(X)))
    train, held_out = halves(X, 1.0 * X.label.isin(["p", "q"]))
    model = fit(train, num_leaves=2)
    review = outcome_of(model, train, held_out, **NO_REFITS).study
    label, unused = review.splits
    probe = pd.DataFrame({"a": 0.0, "label": pd.Categorical([*"pqrs", None])})
    p, q, r, s, missing = model.predict(probe)
    assert p == q != r == s == missing
    assert (label.treatment, label.splits, label.levels) == ("set", 25, 4)
    assert (label.never_separated, label.never_separated_levels) == ([["p", "q"], ["r", "s"]], 4)
    assert label.missing_like in ("r", "s")
    assert (unused.treatment, unused.splits) == ("unused", 0)


def test_linear_trees_get_shap_values_from_their_predictions(table):
    review = review_of(*table, lightgbm.LGBMRegressor(**SMALL, linear_tree=True))
    assert review.attribution.source == "enumeration" and review.cases and not review.mode_gap
    assert (review.evidence[0].name, evidence(review)["up"].verdict) == ("up", "needed")
    unsupported = {name for name, reason in skips(review).items() if reason == "unsupported"}
    assert unsupported == {"interactions", "splits", "stages"}


def test_a_pipeline_that_mixes_columns_gets_verdicts_without_gain(table):
    review = review_of(
        *table, make_pipeline(PCA(), DecisionTreeRegressor(max_depth=5, random_state=0))
    )
    assert evidence(review)["up"].verdict == "needed"
    assert not importance(review, "gain")


def test_a_model_that_never_splits_uses_nothing(table):
    review = review_of(*table, lightgbm.LGBMRegressor(**SMALL, min_child_samples=10_000))
    assert {each.verdict for each in review.evidence} == {"unused"}


def test_larger_models_are_given_fewer_rows():
    usual, deep, wide = (
        Workload(leaves, 100, columns, outputs=1)
        for leaves, columns in [(15_000, 100), (1_000_000, 100), (15_000, 10_000)]
    )
    assert (usual.explained_rows(), usual.background_rows()) == (10_000, 10_000)
    assert (deep.explained_rows(), deep.background_rows()) == (850, 850)
    assert (wide.explained_rows(), wide.shuffled_rows()) == (2_000, 2_000)
