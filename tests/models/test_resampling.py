"""Refits of Pipelines with imbalanced-learn's samplers, against its own training."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.preprocessing import StandardScaler

from reportgen.errors import UnsupportedModelError
from reportgen.inputs.align import align
from reportgen.measures.shap import explain
from reportgen.models.base import copy_name
from reportgen.models.loading import from_object
from reportgen.rows import Rows

imblearn = pytest.importorskip("imblearn")

RNG = np.random.default_rng(0)
GIVEN = pd.DataFrame(RNG.normal(size=(400, 3)), columns=["a", "b", "c"])
IS_RARE = GIVEN.a + GIVEN.b / 2 + 0.5 * RNG.normal(size=400) > 1.2
TARGET = np.where(IS_RARE, "rare", "usual")
SAMPLERS = {
    "smote": lambda: imblearn.over_sampling.SMOTE(random_state=1),
    "over": lambda: imblearn.over_sampling.RandomOverSampler(random_state=1),
    "by label": lambda: imblearn.under_sampling.RandomUnderSampler(
        sampling_strategy={"usual": 90}, random_state=1
    ),
    "cleaning": lambda: imblearn.combine.SMOTEENN(random_state=1),
}


def trees():
    return LGBMClassifier(n_estimators=8, num_leaves=4, verbose=-1, n_jobs=1)


def pipeline(name):
    return imblearn.pipeline.make_pipeline(StandardScaler(), SAMPLERS[name](), trees())


def read(name):
    model = from_object(pipeline(name).fit(GIVEN, TARGET))
    return model, Rows(align(GIVEN, model), (~IS_RARE).to_numpy(int))


@pytest.mark.parametrize("dropped", [[], [1]])
@pytest.mark.parametrize("name", SAMPLERS)
def test_a_refit_resamples_as_training_does(name, dropped):
    (model, rows), given = read(name), GIVEN.drop(columns=GIVEN.columns[dropped])
    expected = pipeline(name).fit(given[50:], TARGET[50:]).predict_proba(given)
    rows = rows.without(dropped)
    found = model.refit(rows.take(slice(50, None))).predict(rows.frame)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_shuffled_copy_earns_little(name):
    model, rows = read(name)
    frame = rows.frame.assign(**{copy_name("a"): rows.frame.a.to_numpy()[::-1]})
    refitted = model.refit(replace(rows, frame=frame), seed=2)
    sizes = np.abs(explain(refitted, frame, "tree_path_dependent").values).mean(axis=(0, 2))
    assert sizes[-1] < sizes[0] / 10


def test_weights_follow_the_rows_that_are_drawn():
    (model, rows), weights, sampler = read("over"), RNG.uniform(0.2, 3, 400), SAMPLERS["over"]()
    scaled = StandardScaler().fit_transform(GIVEN)
    drawn = sampler.fit_resample(scaled, TARGET)
    own = trees().fit(*drawn, sample_weight=weights[sampler.sample_indices_])
    found = model.refit(replace(rows, weights=weights)).predict(rows.frame)
    np.testing.assert_allclose(found, own.predict_proba(scaled), atol=1e-9)


def test_made_up_rows_cannot_be_weighed():
    model, rows = read("smote")
    with pytest.raises(UnsupportedModelError, match="makes up rows"):
        model.refit(replace(rows, weights=RNG.uniform(0.2, 3, 400)))
