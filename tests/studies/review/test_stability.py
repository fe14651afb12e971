import numpy as np
import pytest

from reportgen.errors import ConfigError
from reportgen.measures.splitting import cut_folds
from reportgen.studies.review.settings import resolve
from tests.studies.review.planted import fit, halves, normal, review_of, skips, subject_of


def folds_of(y=None, column=None, **stability):
    X, noise = normal("ab", rows=600)
    y = X.a + noise if y is None else y
    model = fit(halves(X, y)[0], n_estimators=2)
    if column is not None:
        X, stability["column"] = X.assign(when=column), "when"
    subject, config = subject_of(model, *halves(X, y), stability=stability)
    kind, rng = resolve(config, subject).stability.split, np.random.default_rng(0)
    repeats = [cut_folds(subject.train, kind, 3, rng, len(subject.classes)) for _ in range(2)]
    return repeats[0] + repeats[1]


def test_each_repeat_scores_every_row_once_and_cuts_afresh():
    scored = [fold.scored for fold in folds_of()]
    first, second = np.concatenate(scored[:3]), np.concatenate(scored[3:])
    assert sorted(first) == sorted(second) == list(range(300))
    assert not (first == second).all()


def test_stratified_folds_share_out_a_rare_class():
    y = np.arange(600) % 50 == 0
    assert [y[fold.scored].sum() for fold in folds_of(y)] == [2] * 6


def test_no_group_is_both_learned_and_scored():
    groups = np.random.default_rng(0).integers(20, size=600)
    folds = folds_of(column=groups, split="grouped")
    assert len(folds) == 6
    for learned, scored in folds:
        assert not set(groups[learned]) & set(groups[scored])


def test_time_folds_learn_only_from_the_past_and_differ_between_repeats():
    times = np.random.default_rng(0).integers(40, size=600)
    folds = folds_of(column=times, split="time")
    assert len({tuple(fold.learned) for fold in folds}) == 6
    for learned, scored in folds:
        assert times[learned].max() < times[scored].min()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": "stratified"}, "needs classes"),
        ({"split": "grouped"}, r"data\.group"),
        ({"column": np.arange(600)}, "do not use it"),
    ],
)
def test_folds_that_cannot_be_cut_are_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        folds_of(**settings)


def test_equal_features_trade_first_place_and_noise_cancels_out_of_fold():
    X, noise = normal("abz")
    found = review_of(X, X.a + X.b + noise, stability={"repeats": 4, "folds": 3}).stability
    a, b, z = sorted(found.features, key=lambda each: each.feature)
    assert (found.refits, len(found.scores), a.first + b.first) == (12, 12, 12)
    assert a.first and b.first
    assert (z.best_rank, z.worst_rank) == (3, 3)
    assert z.low_share < z.mean_share < z.high_share
    assert z.out_of_fold_share < 0.9 * z.mean_share
    assert np.mean(found.scores) == pytest.approx(2 / 3, abs=0.1)


def test_too_few_training_rows_skip_it():
    X, noise = normal("ab", rows=40)
    assert skips(review_of(X, X.a + noise, stability={"repeats": 1}))["stability"] == "too_few_rows"
