"""Small, awkward models of every kind, each with its library's own predictions as the truth."""

import warnings
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import sklearn
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble as ens
from sklearn import preprocessing as pre
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from reportgen.inputs.align import align, encode_target
from reportgen.models.loading import from_object
from tests import oracle

ROWS = 400
LEVELS = [f"L{index:02}" for index in range(40)]
HAS_SET_SPLITS = "categorical_features" in DecisionTreeRegressor().get_params()
SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))


def table(form, seed=0):
    """`plain`: numbers; `gaps`: with NaN; `labels`: a Categorical too; `text`: it as text."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, ROWS))
    common = random.choice([0, 3, 4, 7, 20, 33, 35, 39], size=ROWS)
    code = np.where(random.random(ROWS) < 0.2, np.arange(ROWS) % len(LEVELS), common)
    code[: len(LEVELS)] = np.arange(len(LEVELS))
    b = np.round(b)  # Many zeros, and many values on a threshold.
    signal = a + b * (c > 0) + 1.5 * (code % 3 == 0) + 0.3 * random.normal(size=ROWS)
    frame = pd.DataFrame({"a": a, "b": b, "kind": code.astype(float), "c": c})
    if form != "plain":
        frame.loc[random.random(ROWS) < 0.15, "a"] = np.nan
    if form in ("labels", "text"):
        code[random.random(ROWS) < 0.05] = -1
        frame["kind"] = pd.Categorical.from_codes(code, LEVELS)
    if form == "text":
        frame["kind"] = frame["kind"].astype(object)
    if form == "filled":
        frame["kind"] = np.array(LEVELS, dtype=object)[code % 6]
    return frame, signal


def target_of(signal, kind):
    return {
        "number": signal,
        "positive": np.exp(signal / 2),
        "rate": 1 / (1 + np.exp(-signal)),
        "two": (signal > 0.5).astype(int),
        "three": np.digitize(signal, [0, 1]),
        "words": np.array(["low", "mid", "high"])[np.digitize(signal, [0, 1])],
    }[kind]


@dataclass
class Kind:
    estimator: Any
    form: str = "gaps"
    target: str = "number"
    weighted: bool = False
    fit: dict = field(default_factory=dict)


def lgb(kind=LGBMRegressor, **params):
    small = {"n_estimators": 5, "num_leaves": 6, "min_child_samples": 5, "min_data_per_group": 5}
    return kind(**small | {"n_jobs": 1, "verbose": -1} | params)


def xgb(kind=XGBRegressor, **params):
    return kind(**{"n_estimators": 5, "max_depth": 3, "n_jobs": 1} | params)


def cat(kind=CatBoostRegressor, **params):
    small = {"iterations": 5, "depth": 3, "thread_count": 1}
    return kind(**small | {"verbose": 0, "allow_writing_files": False} | params)


def skl(kind, **params):
    rounds = {name: 4 for name in ("n_estimators", "max_iter") if name in kind().get_params()}
    return kind(**rounds | {"max_depth": 4, "random_state": 0} | params)


def piped(encoder, final, numbers="passthrough", **options):
    steps = make_column_transformer((encoder, ["kind"]), (numbers, ["c", "a", "b"]), **options)
    return make_pipeline(steps, final)


def one_hot(**params):
    return pre.OneHotEncoder(handle_unknown="ignore", **params)


def kinds():
    hist, hist_classes = ens.HistGradientBoostingRegressor, ens.HistGradientBoostingClassifier
    boost, boost_classes = ens.GradientBoostingRegressor, ens.GradientBoostingClassifier
    bagging = {"subsample": 0.7, "subsample_freq": 1, "random_state": 3}
    signs = [1, 0, 0, -1]
    imputed = make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler())
    by_dtype = make_column_transformer(
        (one_hot(max_categories=6), make_column_selector(dtype_exclude="number")),
        remainder=imputed,
    )
    passed = make_column_transformer(
        (pre.StandardScaler(), ["c"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    union = make_union(pre.KBinsDiscretizer(3), pre.FunctionTransformer(np.tanh))
    by_type = {"categorical_features": "from_dtype"}
    folds = {"cv": KFold(3)} if SKLEARN >= (1, 9) else {"cv": 3, "shuffle": False}
    found = {
        "lightgbm": Kind(lgb(), weighted=True),
        "lightgbm-sets": Kind(lgb(**bagging), "labels"),
        "lightgbm-codes": Kind(lgb(), fit={"categorical_feature": ["kind"]}),
        "lightgbm-never-missing": Kind(lgb(), "plain"),
        "lightgbm-zero-missing": Kind(lgb(zero_as_missing=True)),
        "lightgbm-binary": Kind(lgb(LGBMClassifier, class_weight="balanced"), target="two"),
        "lightgbm-sigmoid": Kind(lgb(LGBMClassifier, sigmoid=2), target="two"),
        "lightgbm-classes": Kind(lgb(LGBMClassifier, class_weight={"mid": 3}), "labels", "words"),
        "lightgbm-one-vs-all": Kind(lgb(LGBMClassifier, objective="ova"), target="three"),
        "lightgbm-rf": Kind(lgb(LGBMClassifier, boosting_type="rf", **bagging), target="two"),
        "lightgbm-dart": Kind(lgb(boosting_type="dart", drop_rate=0.5, skip_drop=0)),
        "lightgbm-sqrt": Kind(lgb(reg_sqrt=True)),
        "lightgbm-poisson": Kind(lgb(objective="poisson"), target="positive"),
        "lightgbm-tweedie": Kind(lgb(objective="tweedie"), target="positive"),
        "lightgbm-quantile": Kind(lgb(objective="quantile", alpha=0.8)),
        "lightgbm-rate": Kind(lgb(objective="cross_entropy"), target="rate"),
        "lightgbm-softplus": Kind(lgb(objective="cross_entropy_lambda"), target="rate"),
        "lightgbm-no-split": Kind(lgb(min_child_samples=ROWS)),
        "lightgbm-constrained": Kind(
            lgb(monotone_constraints=signs, interaction_constraints=[[0, 1], [2, 3]])
        ),
        "xgboost": Kind(xgb(subsample=0.8, random_state=2), weighted=True),
        "xgboost-sets": Kind(xgb(enable_categorical=True), "labels"),
        "xgboost-binary": Kind(xgb(XGBClassifier, base_score=0.2), target="two"),
        "xgboost-classes": Kind(xgb(XGBClassifier), target="three"),
        "xgboost-dart": Kind(xgb(booster="dart", rate_drop=0.5)),
        "xgboost-missing": Kind(xgb(missing=-1.0)),
        "xgboost-parallel": Kind(
            xgb(XGBClassifier, num_parallel_tree=2, subsample=0.7), target="three"
        ),
        "xgboost-vectors": Kind(
            xgb(XGBClassifier, multi_strategy="multi_output_tree"), target="three"
        ),
        "xgboost-pruned": Kind(xgb(tree_method="exact", gamma=8, max_depth=5)),
        "xgboost-poisson": Kind(xgb(objective="count:poisson"), target="positive"),
        "xgboost-tweedie": Kind(xgb(objective="reg:tweedie"), target="positive"),
        "xgboost-quantile": Kind(xgb(objective="reg:quantileerror", quantile_alpha=0.8)),
        "xgboost-rate": Kind(xgb(objective="reg:logistic"), target="rate"),
        "xgboost-constrained": Kind(
            xgb(monotone_constraints={"a": 1}, interaction_constraints=[["a", "b"], ["kind", "c"]])
        ),
        "catboost": Kind(cat(), weighted=True),
        "catboost-nan-max": Kind(cat(nan_mode="Max", depth=6)),
        "catboost-depthwise": Kind(cat(grow_policy="Depthwise")),
        "catboost-lossguide": Kind(
            cat(CatBoostClassifier, grow_policy="Lossguide"), target="three"
        ),
        "catboost-binary": Kind(cat(CatBoostClassifier, scale_pos_weight=2), target="two"),
        "catboost-classes": Kind(cat(CatBoostClassifier), target="words"),
        "catboost-one-vs-all": Kind(
            cat(CatBoostClassifier, loss_function="MultiClassOneVsAll"), target="three"
        ),
        "catboost-poisson": Kind(cat(loss_function="Poisson"), target="positive"),
        "catboost-quantile": Kind(cat(loss_function="Quantile:alpha=0.8")),
        "catboost-constrained": Kind(
            cat(
                monotone_constraints={"c": -1},
                feature_weights={"a": 0.5},
                per_float_feature_quantization=["3:border_count=7"],
            )
        ),
        "tree": Kind(skl(DecisionTreeRegressor), weighted=True),
        "tree-classes": Kind(skl(DecisionTreeClassifier), target="words"),
        "forest": Kind(skl(ens.RandomForestRegressor, max_features=4, n_jobs=2)),
        "forest-binary": Kind(skl(ens.RandomForestClassifier), target="two", weighted=True),
        "forest-never-missing": Kind(skl(ens.RandomForestRegressor, monotonic_cst=signs), "plain"),
        "extra": Kind(
            skl(ens.ExtraTreesClassifier, class_weight={"mid": 3, "low": 1, "high": 1}),
            "gaps" if SKLEARN >= (1, 6) else "plain",
            target="words",
        ),
        "boosting": Kind(skl(boost, subsample=0.8), "plain"),
        "boosting-stopped": Kind(skl(boost, n_estimators=50, n_iter_no_change=1, tol=0.1), "plain"),
        "boosting-zero": Kind(skl(boost, init="zero", loss="quantile"), "plain"),
        "boosting-binary": Kind(skl(boost_classes), "plain", "two"),
        "boosting-exponential": Kind(skl(boost_classes, loss="exponential"), "plain", "two"),
        "boosting-classes": Kind(skl(boost_classes), "plain", "words"),
        "hist": Kind(skl(hist, monotonic_cst={"a": 1}, interaction_cst=[[0, 1]]), weighted=True),
        "hist-sets": Kind(skl(hist, early_stopping=True, **by_type), "labels"),
        "hist-poisson": Kind(skl(hist, loss="poisson"), target="positive"),
        "hist-binary": Kind(skl(hist_classes), target="two"),
        "hist-classes": Kind(skl(hist_classes, **by_type), "labels", "words"),
        "pipeline-one-hot": Kind(piped(one_hot(), skl(boost), imputed), "text"),
        "pipeline-sparse-xgboost": Kind(piped(one_hot(), xgb(), sparse_threshold=1), "text"),
        "pipeline-by-dtype": Kind(make_pipeline(by_dtype, lgb(LGBMClassifier)), "text", "words"),
        "pipeline-ordinal": Kind(
            piped(pre.OrdinalEncoder(), skl(hist, categorical_features=[0])), "text"
        ),
        "pipeline-target": Kind(piped(pre.TargetEncoder(**folds), cat()), "text"),
        "pipeline-passed": Kind(make_pipeline(passed, lgb()), "labels"),
        "pipeline-scaled": Kind(
            make_pipeline(pre.RobustScaler(), xgb(monotone_constraints="(1,0,0,-1)"))
        ),
        "pipeline-selected": Kind(make_pipeline(SelectKBest(f_regression, k=2), lgb()), "plain"),
        "pipeline-union": Kind(make_pipeline(union, skl(ens.ExtraTreesRegressor)), "plain"),
    }
    if HAS_SET_SPLITS:
        sets = {"categorical_features": ["kind"]}
        found["tree-sets"] = Kind(skl(DecisionTreeRegressor, **sets), "labels")
        found["forest-sets"] = Kind(skl(ens.RandomForestClassifier, **sets), "labels", "two")
        found["extra-hashed-sets"] = Kind(skl(ens.ExtraTreesRegressor, **sets), "labels")
    if xgboost.__version__.split(".") < ["3", "2"]:  # It stores no covers for vector leaves.
        del found["xgboost-vectors"]
    return found


NAMES = list(kinds())


@dataclass
class Case:
    """A fitted estimator, its training rows, and other rows with gaps where it takes them."""

    estimator: Any
    train: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray | None
    X: pd.DataFrame
    y_other: np.ndarray

    def __post_init__(self):
        self.model = from_object(self.estimator)
        self.frame = align(self.X, self.model)
        self.train_frame = align(self.train, self.model)
        self.target = encode_target(self.y, self.model)

    def own_predictions(self, X):
        predict = "predict_proba" if hasattr(self.estimator, "predict_proba") else "predict"
        with warnings.catch_warnings(action="ignore"):
            return getattr(self.estimator, predict)(X)


def trained(kind):
    train, signal = table(kind.form)
    y = target_of(signal, kind.target)
    weights = np.random.default_rng(5).uniform(0.2, 3, ROWS) if kind.weighted else None
    with warnings.catch_warnings(action="ignore"):
        kind.estimator.fit(
            train, y, **kind.fit, **({"sample_weight": weights} if kind.weighted else {})
        )
    takes_gaps = isinstance(kind.estimator, LGBMRegressor | ens.RandomForestRegressor)
    takes_gaps &= SKLEARN >= (1, 6) or getattr(kind.estimator, "monotonic_cst", None) is None
    X, signal = table("gaps" if kind.form == "plain" and takes_gaps else kind.form, seed=1)
    return Case(kind.estimator, train, y, weights, X, target_of(signal, kind.target))


@cache
def case(name):
    return trained(kinds()[name])


def assert_close(actual, expected, tolerance):
    scale = max(1, np.abs(expected).max())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def assert_reads(model, X, raw):
    """Both the forest and `raw_predict` give the library's raw output for the user's rows."""
    frame = align(X, model)
    expected = np.reshape(raw, (len(X), -1))
    assert_close(model.raw_predict(frame), expected, model.tolerance)
    assert_close(oracle.predict(model.forest, model.encode(frame)), expected, model.tolerance)
