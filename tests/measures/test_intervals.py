import numpy as np
import pytest
from scipy import stats

from reportgen.measures.intervals import Family, degrees_of_freedom, standard_error
from reportgen.rows import Rows


def findings(true_loss, family, trials):
    losses = np.random.default_rng(0).normal(true_loss, 1, (trials, family.size, 50))
    return np.array(
        [[family.effect(r.mean(), standard_error(r)).low > 0 for r in t] for t in losses]
    )


def test_bounds_are_students_t_with_alpha_shared_out():
    losses = np.random.default_rng(0).normal(size=30)
    effect = Family(10, 0.05, 29).effect(losses.mean(), standard_error(losses))
    bounds = stats.ttest_1samp(losses, 0).confidence_interval(1 - 2 * 0.05 / 10)
    assert (effect.low, effect.high) == pytest.approx(bounds)


def test_the_detectable_loss_is_found_four_times_in_five():
    family = Family(5, 0.05, 49)
    detectable = family.effect(0, 1 / np.sqrt(50)).detectable
    assert findings(detectable, family, 400).mean() == pytest.approx(0.8, abs=0.03)


def test_rounding_error_is_no_finding():
    assert Family(1, 0.05, 99).effect(1e-16, 1e-19).low == 0


def test_a_tiny_loss_in_tiny_units_is_still_a_finding():
    assert Family(1, 0.05, 99, scale=1e-15).effect(1e-16, 1e-19).low > 0


def test_one_row_is_no_finding():
    assert Family(1, 0.05, 0).effect(5.0, standard_error(np.array([5.0]))).low < 0


def test_rare_classes_and_uneven_weights_lower_the_degrees_of_freedom():
    target = (np.arange(100) < 5).astype(int)
    assert degrees_of_freedom("log_loss", Rows(None, target)) == 99
    assert degrees_of_freedom("auc", Rows(None, target)) == 4
    assert (
        degrees_of_freedom("r2", Rows(None, target, np.where(np.arange(100) < 10, 3.0, 0.0))) == 9
    )
