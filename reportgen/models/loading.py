"""Models from Python objects and from files."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import (
    ConfigError,
    ModelError,
    ReportgenError,
    check_openmp,
    import_extra,
    import_library,
)
from reportgen.models.base import Model
from reportgen.models.codes import Labels, with_categories
from reportgen.models.file_formats import Format, content_of, format_of
from reportgen.models.mlflow_folder import model_file
from reportgen.models.options import Supplement, UnknownKindError, declined_kind
from reportgen.models.own_predictions import overriding_class
from reportgen.models.plumbing import quiet
from reportgen.models.sandbox import check_in_sandbox, library_complaint, use
from reportgen.models.saved_objects import check_trees
from reportgen.models.savers import Saver, other_savers
from reportgen.models.trees import DamageError, require
from reportgen.models.unreadable import (
    UnknownLayoutError,
    unknown_layout,
    unreadable_native,
    unreadable_objects,
)
from reportgen.versions import MODEL_PACKAGES, version_of

# The module of a model's class, or of one of its bases, and the reader that takes it.
READERS = (
    ("lightgbm.", "lightgbm.model"),
    ("xgboost.", "xgboost.model"),
    ("catboost.", "catboost.model"),
    ("sklearn.ensemble", "sklearn.model"),
    ("sklearn.tree", "sklearn.model"),
)
# These hold other models, which they read with the function that they are given.
HOLDERS = (
    ("sklearn.pipeline", "pipeline.model"),
    ("sklearn.ensemble._voting", "averages.ensembles"),
    ("sklearn.ensemble._bagging", "averages.ensembles"),
    ("sklearn.ensemble._weight_boosting", "averages.ensembles"),
    ("sklearn.calibration", "wrappers.reading"),
    ("sklearn.compose._target", "wrappers.reading"),
    ("sklearn.frozen", "wrappers.reading"),
    ("sklearn.model_selection._classification_threshold", "wrappers.reading"),
)
# These readers check every index before native code sees the file.
SELF_CHECKED = ("lightgbm.model", "xgboost.model", "averages.folds")


def from_object(
    obj: Any,
    *,
    missing: float | None = None,
    categories: Mapping[str, Labels] | None = None,
    params: Mapping[str, Any] | None = None,
    data: Any = None,
) -> Model:
    """Read a fitted model, which is never changed.

    `missing`, `categories` and `params` say what the model does not store. The Categoricals of a
    frame given as `data` only help to place the labels that the model does store, and a
    Pipeline's steps get their numbers in the form that `data` has.
    """
    if isinstance(obj, Model):
        return obj
    dtypes = data.dtypes.items() if isinstance(data, pd.DataFrame) else ()
    found = {str(n): list(t.categories) for n, t in dtypes if isinstance(t, pd.CategoricalDtype)}
    options = Supplement(missing, categories or {}, params or {}, found, data)
    return _completed(read_loaded(obj, options), options)


def load_model(
    path: Path | Sequence[Path],
    *,
    trust_pickle: bool = False,
    missing: float | None = None,
    categories: Mapping[str, Labels] | None = None,
    params: Mapping[str, Any] | None = None,
) -> Model:
    """Read a model's file, whose content says which format it has, or its MLflow folder.

    Several paths are fold models, whose predictions are averaged.
    """
    options = Supplement(missing, categories or {}, params or {})
    paths, members = [path] if isinstance(path, Path) else list(path), []
    if not paths or len({os.path.realpath(each) for each in paths}) < len(paths):
        fault = "names one model twice" if paths else "is an empty list"
        raise ConfigError(f"model.path {fault}. Give each fold model once.")
    for each in paths:
        with _naming(each.name if len(paths) == 1 else str(each)):
            file = model_file(each) if each.is_dir() else each
            members.append(_read_file(file, options, trust_pickle))
    with _naming(", ".join(each.name for each in paths)):
        model = members[0] if len(paths) == 1 else _folds().averaged(members, options)
        return _completed(model, options)


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except ReportgenError as error:
        raise type(error)(f"{source}: {error}") from error


def _folds() -> ModuleType:
    return reader_named("averages.folds")


def _read_member(obj: Any, options: Supplement) -> Model:
    """One of a list. A class of the user's that has its own `predict` is taken at its word."""
    if isinstance(obj, Model):
        return obj
    if isinstance(obj, str | Path):
        raise ModelError(
            "The list holds a path. Give the trained models themselves, or list their files in "
            "model.path and call reportgen.build."
        )
    if hasattr(obj, "__dict__") and overriding_class(obj, "predict", "predict_proba"):
        return reader_named("predicting.model").from_object(obj, options)
    return read_loaded(obj, options)


def read_loaded(obj: Any, options: Supplement) -> Model:
    """`read_object` for a whole model. Its library holds it, so a failure here is no damage."""
    if isinstance(obj, list | tuple):
        return _folds().averaged([_read_member(member, options) for member in obj], options)
    if type(obj).__name__ == "CVBooster":  # It answers to any attribute, so it cannot be probed.
        members = [read_loaded(booster, options) for booster in obj.boosters]
        return _folds().averaged(members, options, "CVBooster")
    try:
        return read_object(obj, options)
    except UnknownKindError:
        return reader_named("predicting.model").from_object(obj, options)
    except (ReportgenError, MemoryError):
        raise
    except Exception as error:
        if model := reader_named("predicting.model").if_it_predicts(obj, options):
            return model
        raise unknown_layout(_package_reading(error), error) from error


def _package_reading(error: Exception) -> str:
    """By the innermost reader that the error passed through, as a Pipeline's may be any."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    found = (name for module in modules[::-1] for name in MODEL_PACKAGES if name in module)
    return next(found, "scikit-learn")


def read_object(obj: Any, options: Supplement) -> Model:
    inner = _unwrapped(obj)
    _check_leaf_shares(inner)
    modules = [kind.__module__ for kind in type(inner).__mro__]
    for prefix, reader in HOLDERS + READERS:
        if any(module.startswith(prefix) for module in modules):
            read = [read_object] if (prefix, reader) in HOLDERS else []
            model = reader_named(reader).from_object(inner, options, *read)
            model.original = obj
            return model
    raise declined_kind(inner)


def _unwrapped(obj: Any) -> Any:
    """A finished parameter search predicts with its best estimator."""
    is_search = type(obj).__module__.startswith("sklearn.model_selection")
    return getattr(obj, "best_estimator_", obj) if is_search else obj


def _check_leaf_shares(obj: Any) -> None:
    """Before 1.4 a tree stored counts, which later releases give out as probabilities."""
    members = getattr(obj, "estimators_", None)
    tree = members[0] if isinstance(members, list) and members else obj
    is_classifier = hasattr(tree, "tree_") and hasattr(tree, "classes_")
    if is_classifier and not np.allclose(tree.tree_.value.sum(axis=-1), 1):
        raise ModelError(
            f"The {type(obj).__name__} was trained by scikit-learn 1.3 or earlier, whose trees "
            f"hold counts. Under {version_of('scikit-learn')} its probabilities do not add up to "
            "1, even from its own predict_proba. Train it again under 1.5 or later."
        )


def reader_named(name: str) -> ModuleType:
    return import_module(f"reportgen.models.{name}")


def _read_file(path: Path, options: Supplement, trust_pickle: bool) -> Model:
    content = content_of(path)
    kind = format_of(content)
    if kind.name == "pickle" and not trust_pickle:
        raise ModelError(
            "This is a pickle or joblib file, and opening one runs whatever code it holds. If you "
            "trust its source, pass --trust-pickle on the command line. Otherwise ask for the "
            "model in its library's own format, or in skops."
        )
    if kind.library == "lightgbm":
        import_library(kind.library)
    elif kind.library:
        import_extra(kind.library, kind.library)
    savers = other_savers(content)
    for saver in savers:
        if saver.is_misread:
            raise ModelError(f"The installed XGBoost would misread this model's intercept. {saver}")
    try:
        if kind.reader not in SELF_CHECKED:
            check_in_sandbox(path, kind.reader)
        model = read_content(content, kind, options)
        if savers and not kind.library:
            _check_attributes(model)
    except UnknownLayoutError as error:
        raise ModelError(" ".join(map(str, [error, *savers]))) from error
    except (ReportgenError, MemoryError):
        raise
    except Exception as error:  # A parser meets damage in more ways than can be listed.
        check_openmp(error)
        if kind.library:
            complaint = library_complaint(path, kind.library)
            if complaint is None and not isinstance(error, DamageError):
                boosters = reader_named("predicting.boosters")
                if found := boosters.from_bytes(content, kind.library, options):
                    return found
            raise unreadable_native(error, complaint, kind, savers) from error
        raise unreadable_objects(error, kind, savers) from error
    _warn_of_sklearn(model, savers)
    return model


def read_content(content: bytes, kind: Format, options: Supplement) -> Model:
    with quiet():
        if kind.library:
            model = reader_named(kind.reader).from_bytes(content, options)
        else:
            check_trees(obj := reader_named(kind.reader).load(content))
            model = read_loaded(obj, options)
    for column in model.columns:
        require(len(set(column.levels)) == len(column.levels), "a label occurs twice")
    names = {column.name for column in model.columns}
    require(len(names) == len(model.columns), "a column's name occurs twice")
    return model


def _check_attributes(model: Model) -> None:
    """An object from another version may load, and lack an attribute or pass a wrong keyword."""
    if model.untyped:  # Its own steps would fail on random rows in the same ways.
        return
    for step in (use, lambda copy: copy.forest, lambda copy: copy.params):
        try:
            with quiet():
                step(model.copy())
        except Exception as error:  # A Pipeline may well refuse random rows.
            cause = error.__cause__ or error
            if isinstance(cause, AttributeError) or "unexpected keyword argument" in str(cause):
                raise cause from None


def _warn_of_sklearn(model: Model, savers: list[Saver]) -> None:
    """scikit-learn's own warning, once for the file and not for each of its estimators."""
    for saver in savers:
        if saver.package == "scikit-learn":
            from sklearn.exceptions import InconsistentVersionWarning

            warning = InconsistentVersionWarning(
                estimator_name=model.estimator,
                current_sklearn_version=saver.installed,
                original_sklearn_version=saver.saved,
            )
            warnings.warn(warning, stacklevel=2)


def _completed(model: Model, options: Supplement) -> Model:
    """Give the columns that store no labels those of `categories`."""
    if options.missing is not None and "xgboost" not in model.packages:
        raise ConfigError(
            f"model.missing is only for XGBoost, and this model is from {model.package}. Remove it."
        )
    return with_categories(model, options.categories) if options.categories else model
