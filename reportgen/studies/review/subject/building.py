"""From a config, or from Python objects, to the subject of a review."""

from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from reportgen.config.schema import Config, paths_in
from reportgen.errors import ConfigError, DataError
from reportgen.inputs.digest import printable_path
from reportgen.inputs.names import name_key
from reportgen.inputs.source import Source, file_source, object_source, require_named_columns
from reportgen.measures.metrics import metric_for
from reportgen.models.base import Model
from reportgen.models.codes import in_code_order
from reportgen.models.loading import from_object, load_model
from reportgen.models.predicting.overrides import by_trees_or_predict
from reportgen.output.parts import hash_input
from reportgen.record.common import Input
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.subject.dummies import with_dummies_joined
from reportgen.studies.review.subject.fitted import fitted_subject
from reportgen.studies.review.subject.submitted import submitted_subject


def subject_from_files(config: Config, *, trust_pickle: bool, threads: int = 1) -> Subject:
    settings = config.data
    if settings.path is None:
        raise ConfigError("A review needs data.path. Set it in the config, or pass --data.")
    model, model_input = None, []
    if config.model.path is not None:
        given = paths_in(config.model.path)
        paths, unstored = list(map(config.locate, given)), _unstored(config, settings.target or "")
        model = load_model(paths, trust_pickle=trust_pickle, **unstored)
        content, shown = model.fingerprint(), (printable_path(p, config.locate(".")) for p in given)
        model_input = [
            Input(role="model", path=name, sha256=hash_input(path), content_sha256=content)
            for name, path in zip(shown, paths, strict=True)
        ]
    features = [column.name for column in model.columns] if model and model.has_names else []
    data = file_source(config, "data", settings.path, settings.target, features)
    train = None
    if settings.train is not None:
        train = file_source(config, "train", settings.train, settings.target, features)
    return _subject(config, model, model_input, data, train, threads)


def subject_from_objects(
    config: Config, model: Any, X: Any, y: Any, *, train: Any, weights: Any = None, threads: int = 1
) -> Subject:
    """`y` and `weights` hold a value for each row, or name a column of `X`. Either may be None."""
    data = object_source(config, "data", X, y, weights)
    if hasattr(train, "shape"):  # the rows alone, among whose columns the target may be
        is_among = isinstance(y, str) and y in getattr(train, "columns", ())
        train = (train, y if is_among else None)
    if train is not None and not (isinstance(train, tuple | list) and len(train) in (2, 3)):
        raise DataError("train must be X, (X, y) or (X, y, weights). Give the training rows so.")
    model_input, gap = [], 0.0
    if model is not None:
        model = from_object(model, data=X, **_unstored(config, data.target.name))
        content, gap = model.fingerprint(), model.sparse_gap
        model_input = [Input(role="model", path=None, sha256=content, content_sha256=content)]
        if gap != 0 and hasattr(X, "toarray"):  # only the model says what absent entries are
            data = object_source(config, "data", X, y, weights, gap=gap)
    training = None if train is None else object_source(config, "train", *train, gap=gap)
    return _subject(config, model, model_input, data, training, threads)


def _subject(
    config: Config,
    model: Model | None,
    model_input: list[Input],
    data: Source,
    train: Source | None,
    threads: int,
) -> Subject:
    require_named_columns(config, [data, train] if train else [data])
    if model is None:
        subject = fitted_subject(config, data, train, threads)
    else:
        classes = _classes(config, data.target.name)
        subject = by_trees_or_predict(
            model, lambda read: submitted_subject(config, read, data, train, classes, threads)
        )
    subject = with_dummies_joined(config, subject)
    used = _settings_used(config, subject) | subject.used
    return replace(subject, inputs=model_input + subject.inputs, used=dict(sorted(used.items())))


def _unstored(config: Config, target: str) -> dict[str, Any]:
    """What the config says of the model that its file may not."""
    categories = config.model.categories.items()
    return {
        "missing": config.model.missing,
        "categories": {k: labels for k, labels in categories if name_key(k) != name_key(target)},
        "params": config.model.params,
    }


def _classes(config: Config, target: str) -> list[str | int]:
    categories = config.model.categories.items()
    return next(
        (
            in_code_order(labels)
            for name, labels in categories
            if name_key(name) == name_key(target)
        ),
        [],
    )


def _settings_used(config: Config, subject: Subject) -> dict[str, JsonValue]:
    asked = config.as_asked()
    used: dict[str, JsonValue] = {
        f"{table}.{key}": value
        for table in ("data", "model")
        for key, value in asked.get(table, {}).items()
        if key not in ("path", "train", "test_size", "library")
    }
    used["data.task"] = subject.model.task
    if subject.target_name:
        used["data.target"] = subject.target_name
    if not subject.unscored:
        used["data.metric"] = metric_for(subject.model.task, config.data.metric).name
    if subject.positive is not None:
        used["data.positive_class"] = subject.classes[subject.positive]
    return used
