"""Models from Python objects and from files."""

import codecs
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from reportgen.errors import (
    ConfigError,
    ModelError,
    ReportgenError,
    suggestion,
)
from reportgen.models.base import Column, Model
from reportgen.models.options import Options, declined_kind
from reportgen.models.plumbing import first_line, quiet
from reportgen.models.trees import DamageError, require
from reportgen.models.trial import check_by_trial

MAX_FILE_BYTES = 8 * 2**30
# The module of a model's class, or of one of its bases, and the reader that takes it.
READERS = (
    ("lightgbm.", "lightgbm_model"),
    ("xgboost.", "xgboost_model"),
    ("catboost.", "catboost_model"),
    ("sklearn.pipeline", "pipeline_model"),
    ("sklearn.ensemble", "sklearn_model"),
    ("sklearn.tree", "sklearn_model"),
)
# How a file starts, the format's name and its reader. A file's name is never relied on.
FORMATS = (
    (rb"tree\r?\n", "LightGBM text", "lightgbm_model"),
    (rb"CBM1", "CatBoost", "catboost_model"),
    (rb'\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"', "CatBoost", "catboost_model"),
    (rb'\{(\s*"|[LlIiU].{1,8})(learner|version|Config|Model)', "XGBoost", "xgboost_model"),
    (rb"PK\x03\x04", "skops", "skops_file"),
    # Plain, or compressed in one of joblib's ways: zlib, gzip, bz2, xz, lzma, lz4.
    (
        rb"\x80[\x02-\x05]|cc?opy_?reg\n|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\]\x00|\x04\x22M",
        "pickle",
        "pickle_file",
    ),
)
# These readers check every index before native code sees the file.
SELF_CHECKED = ("lightgbm_model", "xgboost_model")


def from_object(
    obj: Any,
    *,
    missing: float | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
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
    options = Options(missing, categories or {}, params or {}, found, data)
    try:
        return _completed(read_object(obj, options), options)
    except DamageError as error:
        raise ModelError(f"The model is damaged: {error}. Train or load it again.") from error


def read_model(model: Any, X: Any = None) -> Model:
    """Convert a fitted model once, to pass to `shap_values` and the like in its place.

    It is a snapshot: read the model again after training it further. Give some rows as `X` if a
    Pipeline takes float32 or sparse rows, since its steps compute differently on those.
    """
    return from_object(model, data=X)


def load_model(
    path: Path,
    *,
    trust_pickle: bool = False,
    missing: float | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    data: Any = None,
) -> Model:
    """Read a model's file, whose content says which format it has.

    A Pipeline's steps get their numbers in the form that `data` has.
    """
    options = Options(missing, categories or {}, params or {}, rows=data)
    try:
        return _completed(_read_file(path, options, trust_pickle), options)
    except ReportgenError as error:
        raise type(error)(f"{path.name}: {error}") from error


def read_object(obj: Any, options: Options) -> Model:
    obj = _unwrapped(obj)
    modules = [kind.__module__ for kind in type(obj).__mro__]
    for prefix, reader in READERS:
        if any(module.startswith(prefix) for module in modules):
            return reader_named(reader).from_object(obj, options)
    raise declined_kind(obj)


def _unwrapped(obj: Any) -> Any:
    """A finished parameter search predicts with its best estimator."""
    is_search = type(obj).__module__.startswith("sklearn.model_selection")
    return getattr(obj, "best_estimator_", obj) if is_search else obj


def reader_named(name: str) -> ModuleType:
    return import_module(f"reportgen.models.{name}")


def _read_file(path: Path, options: Options, trust_pickle: bool) -> Model:
    content = content_of(path)
    name, reader = _format_of(content)
    if name == "pickle" and not trust_pickle:
        raise ModelError(
            "This is a pickle or joblib file, and opening one runs whatever code it holds. If you "
            "trust its source, pass --trust-pickle on the command line. Otherwise ask for the "
            "model in its library's own format, or in skops."
        )
    try:
        if reader not in SELF_CHECKED:
            check_by_trial(path, reader)
        with quiet():
            model = reader_named(reader).from_bytes(content, options)
        for column in model.columns:
            require(len(set(column.levels)) == len(column.levels), "a label occurs twice")
        names = {column.name for column in model.columns}
        require(len(names) == len(model.columns), "a column's name occurs twice")
        return model
    except ReportgenError:
        raise
    except Exception as error:  # A parser meets damage in more ways than can be listed.
        cause = first_line(error)
        if not isinstance(error, DamageError):
            cause = f"{type(error).__name__}: {cause}"
        raise ModelError(
            f"This {name} model file is damaged ({cause}). Copy it again, or save the model again."
        ) from error


def content_of(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise ModelError("There is no such model file. Check the path.")
        if path.stat().st_size > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES // 2**30
            raise ModelError(f"The file is over the limit of {limit} GB. Use a smaller model.")
        return path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise ModelError(f"The file cannot be read: {error.strerror}. Check it.") from error


def _format_of(content: bytes) -> tuple[str, str]:
    for start, name, reader in FORMATS:
        if re.match(start, content, flags=re.DOTALL):
            return name, reader
    if re.match(rb'\{\s*"name":\s*"tree"|\[\s*\{\s*"nodeid"|booster\[0\]', content):
        raise ModelError(
            "This is a dump, which lacks part of the model. Save the model with save_model()."
        )
    raise ModelError(
        f"{'This is not a model in a known format' if content else 'The file is empty'}. Save the "
        "model as LightGBM text, XGBoost JSON or UBJ, CatBoost cbm or JSON, or skops."
    )


def _completed(model: Model, options: Options) -> Model:
    """Give the columns that store no labels those of `categories`."""
    if options.missing is not None and model.package != "xgboost":
        raise ConfigError(
            f"model.missing is only for XGBoost, and this model is from {model.package}. Remove it."
        )
    if not options.categories:
        return model
    labels = dict(options.categories)
    names = [column.name for column in model.columns]
    columns = list(model.columns)
    for name, levels in labels.items():
        stored = name if name in names else name.replace(" ", "_")
        if stored not in names:
            raise ConfigError(
                f"model.categories: the model has no column {name!r}.{suggestion(name, names)}"
            )
        if len(set(levels)) != len(levels):
            raise ConfigError(f"model.categories: {name!r} lists a label twice. List each once.")
        columns[names.index(stored)] = Column(stored, "category", tuple(levels))
    return model.for_columns(columns).changed(has_names=model.has_names)
