"""Random Pipelines and wrappers over columns of every type. Their steps can be pickled."""

import numpy as np
import pandas as pd
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests.models.zoo import cat, lgb, skl, xgb

ROWS = 400


def columns(random):
    """Each type of column, with the codes from 0 to 3 that its values stand for."""
    made = {}

    def add(name, values, dtype=None, gaps=False):
        codes = random.integers(4, size=ROWS)
        cells = np.array(values, dtype=object)[codes]
        if gaps:
            cells[codes == 3] = None
        series = pd.Series(cells, dtype=object)
        made[name] = series.astype(dtype) if dtype else series.infer_objects(), codes

    add("int", [10, 20, 30, 41])
    add("huge", [2**60 + step for step in range(4)])
    add("bool", [True, False, False, True])
    add("text", ["Oslo", "Lima", "NA", "San José"])
    add("gappy_text", ["red", "green", "blue", ""], object, gaps=True)
    add("digits", ["10", "20", "30", "41"])
    add("padded", ["007", "010", "200", "041"])
    add("category", ["low", "mid", "high", "top"], "category")
    add("int_category", [3, 5, 8, 13], pd.CategoricalDtype([3, 5, 8, 13]))
    add("nullable", [1, 2, 3, 0], "Int64", gaps=True)
    add("nullable_bool", [True, False, True, False], "boolean", gaps=True)
    add("date", pd.to_datetime(["2023-01-31", "2023-04-01", "2024-07-15", "2024-11-30"]))
    add("duration", pd.to_timedelta([1, 30, 50, 999], unit="h"))
    smooth = random.normal(size=ROWS)
    made["float32"] = pd.Series(smooth, dtype=np.float32), smooth
    coarse = random.normal(size=ROWS).round(1)
    made["rounded_float32"] = pd.Series(coarse, dtype=np.float32), coarse
    made["float"] = pd.Series(rounded := random.normal(size=ROWS).round(1)), rounded
    return made


def as_text(frame):
    return frame.astype(object).map(str)


def lower_case(frame):
    return frame.apply(lambda column: column.str.lower())


def last_bits(frame):
    return frame & 3


def negated(frame):
    return (~frame).astype(float)


def months(frame):
    return frame.apply(lambda column: column.dt.month)


def hours(frame):
    return frame.apply(lambda column: column.dt.total_seconds() / 3600)


def codes(frame):
    return frame.apply(lambda column: column.cat.codes)


def thirds(frame):
    return frame / 3


def as_floats(frame):
    return frame.astype(float)


class Means(TransformerMixin, BaseEstimator):
    """A step of the user's own, which knows labels and does not record its columns."""

    def fit(self, X, y):
        target = pd.Series(np.asarray(y, dtype=float), X.index)
        self.means_ = {name: target.groupby(X[name], observed=True).mean().to_dict() for name in X}
        return self

    def transform(self, X):
        return X.apply(lambda c: c.astype(object).map(self.means_[c.name]).astype(float).fillna(0))


def one_hot(*before):
    encoder = pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(*map(pre.FunctionTransformer, before), encoder)


def steps_for(name):
    own = pre.FunctionTransformer
    labels = [one_hot(), one_hot(as_text), Means()]
    numbers = [pre.StandardScaler(), pre.MinMaxScaler(), own(thirds), "passthrough"]
    filled = SimpleImputer(missing_values=None, strategy="constant", fill_value="none")
    return {
        "int": [*labels, own(last_bits), pre.StandardScaler()],
        "huge": [own(last_bits), one_hot(as_text)],
        "bool": [*labels, own(negated)],
        "text": [*labels, one_hot(lower_case), TfidfVectorizer()],
        "gappy_text": [*labels, make_pipeline(filled, one_hot())],
        "digits": [*labels, one_hot(lower_case), TfidfVectorizer()],
        "padded": [*labels, one_hot(lower_case)],
        "category": [*labels, own(codes), pre.OrdinalEncoder()],
        "int_category": [*labels, own(codes)],
        "nullable": [one_hot(as_text), Means(), own(as_floats), SimpleImputer()],
        "nullable_bool": [one_hot(as_text), Means(), own(negated)],
        "date": [own(months), one_hot(months), one_hot(as_text), Means()],
        "duration": [own(hours)],
    }.get(name, numbers)


def pick(random, choices):
    return choices[random.integers(len(choices))]


def random_case(seed):
    """An unfitted model, its rows and its target."""
    random = np.random.default_rng(seed)
    made = columns(random)
    is_bare = seed % 5 == 4
    plain = ["int", "bool", "category", "int_category", "nullable", "float32", "float"]
    names = random.choice(plain if is_bare else list(made), 4, replace=False).tolist()
    X = pd.DataFrame({name: made[name][0] for name in names})
    y = sum(np.sin(2 * made[name][1]) for name in names) + 0.1 * random.normal(size=ROWS)
    trees = [
        lgb(),
        xgb(max_depth=5),
        skl(HistGradientBoostingRegressor, categorical_features="from_dtype"),
    ]
    if is_bare:
        labelled = [name for name in names if "category" in name]
        trees[1].set_params(enable_categorical=True)
        model = pick(random, [*trees, cat(cat_features=labelled)])
    else:
        steps = [(pick(random, steps_for(name)), name) for name in names]
        parts = [(s, name if isinstance(s, TfidfVectorizer) else [name]) for s, name in steps]
        final = pick(random, [*trees, skl(RandomForestRegressor), cat()])
        model = make_pipeline(make_column_transformer(*parts, sparse_threshold=0), final)
        if seed % 5 == 3 and "CatBoost" not in type(final).__name__:
            model = GridSearchCV(model, {}, cv=2)
    return model, X, y
