import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reportgen.measures.association import associations, basis, clusters, exact_copies


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def strength(*columns):
    bases = [basis(pd.Series(column), column.dtype.kind != "f") for column in columns]
    return associations(bases)[0, 1]


def test_one_formula_gives_the_three_classic_measures(rng):
    x = rng.normal(size=5000)
    y = rng.normal(size=5000) - x
    few, many = np.digitize(x, [-1, 1]), np.digitize(y, [-1, 0, 1, 2])
    assert strength(x, np.exp(y)) == pytest.approx(-stats.spearmanr(x, y).statistic, abs=2e-3)
    cramer = stats.contingency.association(pd.crosstab(few, many))
    assert strength(few, many) == pytest.approx(cramer, abs=2e-3)
    ranks = pd.Series(x).rank()
    ratio = ranks.groupby(many).transform("mean").std() / ranks.std()
    assert strength(x, many) == pytest.approx(ratio, abs=2e-3)


def test_many_levels_are_not_associated_by_chance(rng):
    assert strength(rng.integers(40, size=300), rng.normal(size=300)) < 0.25


def test_a_chain_of_links_is_not_one_cluster():
    strengths = np.array([[1, 0.9, 0.3], [0.9, 1, 0.8], [0.3, 0.8, 1]])
    assert clusters(strengths, 0.7) == [([0, 1], 0.9), ([2], 1.0)]
    assert clusters(strengths, 0.5) == [([0, 1, 2], 0.55)]


def test_copies_must_agree_in_every_row_of_every_frame(rng):
    x, label = rng.normal(size=600), rng.integers(3, size=600)
    frame = pd.DataFrame(
        {
            "x": x,
            "rescaled": -np.exp(x),
            "edited": np.where(np.arange(600) == 599, np.nan, x),
            "label": pd.Categorical(label),
            "renamed": pd.Categorical(np.array(list("cab"))[label]),
            "one": 1.0,
            "two": 2.0,
        }
    )
    assert exact_copies([frame[:300], frame[300:]]) == [[0, 1], [3, 4]]
