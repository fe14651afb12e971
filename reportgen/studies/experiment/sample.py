"""A scenario's sample, checked and put into one form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError, suggestion
from reportgen.measures.splitting import Fold
from reportgen.rows import Floats, Indices
from reportgen.studies.experiment.formula import parse_formula
from reportgen.studies.experiment.scenario import Sample
from reportgen.studies.experiment.truth import MAX_TERM_FEATURES, Terms
from reportgen.terms import Task

# Some libraries sum squares of the target in float32.
MAX_TARGET = 1e15


@dataclass(frozen=True)
class CheckedSample:
    features: pd.DataFrame  # floats and Categoricals
    scored: pd.DataFrame  # the same columns, as they read after training
    target: Floats
    terms: Terms
    proxies: frozenset[str]
    sorted_by: str | None
    split: Fold | None = None  # if the draw has made it already
    origins: Indices | None = None  # each row's place in the file, if rows repeat


def check_sample(sample: object, task: Task) -> CheckedSample:
    if not isinstance(sample, Sample):
        raise ConfigError(
            f"The scenario returned a {type(sample).__name__}. "
            "Return reportgen.Sample(features, target, truth)."
        )
    rows = np.size(sample.target)
    target = _numbers("target", sample.target, rows)
    if task == "binary" and not np.isin(target, (0, 1)).all():
        raise ConfigError('With data.task = "binary", the target should hold only 0 and 1.')
    if np.abs(target).max(initial=0) > MAX_TARGET:
        raise ConfigError(
            f"The scenario's target reaches {np.abs(target).max():.3g}, and the limit is "
            f"{MAX_TARGET:g}. Scale it down."
        )
    features = _frame("features", sample.features, rows)
    scored = features
    if sample.scored_as is not None:
        _check_names("scored_as", sample.scored_as, features)
        scored = features.copy()
        scored[list(sample.scored_as)] = _frame("scored_as", sample.scored_as, rows)
    proxies = [sample.proxies] if isinstance(sample.proxies, str) else sample.proxies
    _check_names("proxies", proxies, features)
    _check_names("sorted_by", [sample.sorted_by] if sample.sorted_by else [], features)
    terms = _terms(sample.truth, features)
    return CheckedSample(features, scored, target, terms, frozenset(proxies), sample.sorted_by)


def _frame(part: str, columns: Any, rows: int) -> pd.DataFrame:
    names = list(columns.keys()) if isinstance(columns, pd.DataFrame | Mapping) else []
    if not names or len(set(names)) < len(names) or not all(isinstance(n, str) for n in names):
        raise ConfigError(
            f"The sample's {part} should be a DataFrame or a dict of columns, "
            "each under a name of its own that is text."
        )
    return pd.DataFrame({name: _column(name, columns[name], rows) for name in names})


def _column(name: str, values: Any, rows: int) -> Floats | pd.Categorical:
    if np.shape(values) != (rows,):
        raise ConfigError(
            f"The sample's column {name!r} has the shape {np.shape(values)}, but the target "
            f"has {rows} rows. Give one value for each row."
        )
    series = pd.Series(values)
    if pd.api.types.is_numeric_dtype(series):
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    return pd.Categorical(series)


def _numbers(part: str, values: Any, rows: int) -> Floats:
    array = np.asarray(values)
    if array.shape != (rows,) or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ConfigError(f"The sample's {part} should be one finite number for each row.")
    return array.astype(np.float64)


def _check_names(part: str, names: Iterable[str], features: pd.DataFrame) -> None:
    for name in names:
        if name not in features.columns:
            raise ConfigError(
                f"The sample's {part} names {name!r}, which is not one of its features."
                + suggestion(str(name), features.columns)
            )


def _terms(truth: Any, features: pd.DataFrame) -> Terms:
    if isinstance(truth, str):
        formula = parse_formula(truth)
        _check_names("truth", formula.names, features.select_dtypes("number"))
        truth = formula.terms(formula.names, {})
    if not isinstance(truth, Mapping | pd.DataFrame):
        raise ConfigError(
            "The sample's truth should be a formula or a dict of terms, "
            'such as "2*a + a*b" or {"a": 2 * a, ("a", "b"): lambda a, b: a * b}.'
        )
    terms = {}
    for key, term in truth.items():
        names = key if isinstance(key, tuple) else (key,)
        _check_names("truth", names, features)
        if len(names) > MAX_TERM_FEATURES:
            raise ConfigError(
                f"One term of the true function joins {len(names)} features "
                f"({', '.join(names)}). Exact contributions are computed for at most "
                f"{MAX_TERM_FEATURES} in a term. Write it as a sum of smaller terms."
            )
        if not names or len(set(names)) < len(names) or (len(names) > 1 and not callable(term)):
            raise ConfigError(
                f"The sample's truth for {key!r} should be a function of different features, "
                "since its effect has to be divided among them."
            )
        terms[names] = term if callable(term) else _numbers(f"truth[{key!r}]", term, len(features))
    return terms
