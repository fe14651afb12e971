"""Further scores against scikit-learn, their errors against the bootstrap, and calibration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn import metrics

from reportgen.measures.calibration import Forecast
from reportgen.measures.further_scores import FURTHER_SCORES, deviance, interval_for, power_of
from reportgen.measures.metrics import metric_for
from reportgen.measures.score_intervals import interval_of
from reportgen.rows import Rows


def forecast(seed=0, count=2000, centre=-1.0):
    """True probabilities, with ties."""
    generator, ones = np.random.default_rng(seed), np.ones(count)
    chance = expit(centre + generator.normal(size=count).round(1))
    return Forecast(chance, 1.0 * (generator.random(count) < chance), ones, None, ones, True)


def warns(found):
    return found.is_off_overall() or found.is_off_in(found.bands(10))


def widest_gap(events, chance, sample_weight):
    false, true, _ = metrics.roc_curve(events, chance, sample_weight=sample_weight)
    return np.abs(true - false).max()


REFERENCES = {
    "pr_auc": metrics.average_precision_score,
    "brier": metrics.brier_score_loss,
    "gini": lambda *given, **named: 2 * metrics.roc_auc_score(*given, **named) - 1,
    "ks": widest_gap,
}
SAMPLE = forecast(count=800)
EVENTS, CHANCE = SAMPLE.observed == 1, SAMPLE.predicted
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, len(EVENTS))


@pytest.mark.parametrize("name", FURTHER_SCORES)
def test_a_score_equals_scikit_learns_and_its_error_the_bootstraps(name):
    measure = FURTHER_SCORES[name]
    rows = Rows(pd.DataFrame(), EVENTS.astype(np.intp), WEIGHTS)
    found = interval_for(name, measure(EVENTS, CHANCE, WEIGHTS), rows)
    assert found.value == pytest.approx(REFERENCES[name](EVENTS, CHANCE, sample_weight=WEIGHTS))
    draws = np.random.default_rng(2).integers(len(EVENTS), size=(300, len(EVENTS)))
    spread = np.std([measure(EVENTS[d], CHANCE[d], WEIGHTS[d])[0] for d in draws])
    assert found.error == pytest.approx(spread, rel=0.2)
    assert found.low < found.value < found.high
    assert found.high - found.low == pytest.approx(2 * 1.96 * found.error, rel=0.05)


@pytest.mark.parametrize("power", [0, 1, 1.5, 2])
def test_the_deviance_equals_scikit_learns(power):
    target = np.random.default_rng(3).poisson(3 * CHANCE) + 0.5 * (power == 2)
    expected = metrics.mean_tweedie_deviance(target, CHANCE, sample_weight=WEIGHTS, power=power)
    assert deviance(target, CHANCE, WEIGHTS, power)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("objective", "params", "power"),
    [
        ("regression", {}, 0),
        ("count:poisson", {}, 1),
        ("reg:gamma", {}, 2),
        ("tweedie", {"tweedie_variance_power": 1.2}, 1.2),
        ("Tweedie:variance_power=1.9", {}, 1.9),
    ],
)
def test_the_deviance_follows_the_objective(objective, params, power):
    assert power_of(objective, params) == power


def accuracy(rows, **fields):
    chance = np.column_stack([1 - CHANCE[rows], CHANCE[rows]])
    given = Rows(pd.DataFrame(), EVENTS[rows].astype(np.intp), **fields)
    return interval_of(metric_for("binary", "accuracy"), given, chance)


def test_the_interval_of_accuracy_is_wilsons():
    found = accuracy(slice(None))
    expected = binomtest(round(found.value * 800), 800).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-3)


def test_copies_within_a_group_narrow_no_interval():
    copies = np.repeat(np.arange(800), 4)
    assert accuracy(copies, groups=copies) == pytest.approx(accuracy(slice(None)), rel=1e-3)
    assert accuracy(copies).error == pytest.approx(accuracy(slice(None)).error / 2, rel=0.01)


@pytest.mark.parametrize(("count", "centre"), [(100, -1), (1000, -1), (1000, -4.5)])
def test_true_probabilities_seldom_warn(count, centre):
    assert sum(warns(forecast(seed, count, centre)) for seed in range(60)) <= 3


def test_a_gap_must_be_both_material_and_beyond_chance():
    def shifted(count, by):
        found = forecast(count=count)
        return replace(found, predicted=expit(logit(found.predicted) + by))

    slight = shifted(100_000, 0.1)
    assert slight.gap > 5 * slight.gap_error and not warns(slight)
    assert warns(shifted(2000, 0.5))
    unproven = shifted(30, 0.5)
    assert abs(unproven.gap) > 0.05 and not warns(unproven)


def test_overconfidence_is_found_in_the_bands_though_the_means_agree():
    found = forecast(centre=0)
    bold = replace(found, predicted=expit(2.5 * logit(found.predicted)))
    assert not bold.is_off_overall()
    assert bold.is_off_in(bold.bands(10))
