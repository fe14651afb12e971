"""What `reportgen init` writes: a shipped example, or a commented config for the user's files."""

import json
import os
import re
import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.config.file import make_config, subtable
from reportgen.config.schema import Config, DataConfig
from reportgen.errors import ConfigError, DataError, suggestion
from reportgen.shipped import shipped

if TYPE_CHECKING:
    from reportgen.inputs.table import Table
    from reportgen.models.base import Model
    from reportgen.studies.experiment.proposal import Proposal

# The settings that a first review may want, each with an example; None stands for its default.
_OFFERED: dict[str, dict[str, Any]] = {
    "report": {
        "title": "Review of the model",
        "purpose": "What the predictions are used for",
        "owner": "The team that trained it",
        "reviewers": ["Model risk"],
        "language": None,
        "paper": None,
    },
    "model": {"path": "model.txt", "library": None, "params": {"learning_rate": 0.05}},
    "data": {
        "path": "test.csv",
        "target": "outcome",
        "train": "train.csv",
        "names": ["age", "income", "outcome"],
        "exclude": None,
        "categorical": None,
        "id": "id",
        "weight": "weight",
        "task": "regression",
        "positive_class": "Yes",
        "metric": "rmse",
        "test_size": None,
        "encoding": "cp932",
    },
    "shap": {"rows": 10_000, "background_rows": 2000},
    "permutation": {"repeats": None},
    "refit": {"enabled": None, "max_features": None},
    "stability": {"repeats": None},
    "cases": {"rows": [1, 2]},
    "privacy": {"show_values": None},
}
_ONLY_FOR_FITTING = {"model.library", "data.categorical", "data.task", "data.test_size"}
_NAMES_SHOWN = 40
_WIDTH = 98


@dataclass
class _Draft:
    """By dotted key: what is set, what is offered in a comment, and what to say about it."""

    settled: dict[str, Any] = field(default_factory=dict)
    examples: dict[str, Any] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)


def write_example(name: str, path: Path | None) -> Path:
    examples = {
        entry.name.removesuffix(".toml"): entry
        for entry in shipped("examples").iterdir()
        if entry.name.endswith(".toml")
    }
    if name not in examples:
        raise ConfigError(
            f"There is no example {name!r}.{suggestion(name, examples)} "
            f"Valid choices: {', '.join(sorted(examples))}."
        )
    return _create(path or Path(f"{name}.toml"), examples[name].read_text(encoding="utf-8"))


def write_starter(path: Path | None, *, experiment: bool = False, **sources: Any) -> Path:
    path = path or Path("reportgen.toml")
    text_of = experiment_config if experiment else starter_config
    return _create(path, text_of(path.parent, **sources))


def _create(path: Path, text: str) -> Path:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}. Name another file: reportgen init FILE"
        ) from None
    return path


def starter_config(
    folder: Path,
    *,
    model: Path | list[Path] | None,
    data: Path | None,
    target: str | None,
    train: Path | None,
    trust_pickle: bool,
    encoding: str | None = None,
) -> str:
    """The text of a config that will lie in `folder`. The files are read, and so checked."""
    draft = _Draft()
    for key, path in (("model.path", model), ("data.path", data), ("data.train", train)):
        if path is not None:
            draft.settled[key] = _spelled(path, lambda each: _relative(each, folder))
    if target is not None:
        draft.settled["data.target"] = target
    if encoding is not None:
        draft.settled["data.encoding"] = encoding
    loaded = None if model is None else _describe_model(draft, model, trust_pickle)
    if data is not None:
        _describe_data(draft, data, target, loaded)
    lines = [
        "# A review of one model. Build it with: reportgen build --config THIS_FILE",
        "# Paths are relative to this file. To use a setting, remove the # before it.",
    ]
    for table, keys in _OFFERED.items():
        lines += ["", f"[{table}]"]
        for key in keys:
            lines += _entry(draft, table, key)
    return "\n".join(lines) + "\n"


def experiment_config(
    folder: Path,
    *,
    model: Path | list[Path] | None,
    data: Path | None,
    target: str | None,
    train: Path | None,
    trust_pickle: bool,
    encoding: str | None = None,
) -> str:
    """The text of an experiment that plants a target like the model's on the data's columns."""
    from reportgen.studies.experiment.proposal import propose

    if data is None or target is None:
        raise ConfigError(
            "--experiment needs --data and --target, and usually --model and --train."
        )
    given = {"model.path": model, "data.path": data, "data.train": train}
    given_text = {key: _spelled(path, str) for key, path in given.items() if path}
    review = make_config({"data": {"target": target, "encoding": encoding}}, given_text)
    proposal = propose(review, trust_pickle=trust_pickle)
    reading = {"target": target, "categorical": proposal.categorical, "encoding": encoding}
    lines = [
        "# How far can importance be trusted on these columns? Each trial draws rows from the",
        "# file, plants a known target and fits a model like yours.",
        "# Build it with: reportgen build --config THIS_FILE",
        *("", "[experiment]", f"data = {_toml(_relative(train or data, folder))}"),
        *_formula_lines(proposal),
        "seeds = [0, 1, 2, 3, 4]",
        *_comment(
            'Add "verdicts" to see what a review would say. It refits each model many times.'
        ),
        'methods = ["tree_path_dependent", "interventional", "permutation"]',
        *("", "[experiment.grid]"),
        *_comment("Page one says what each axis did, against its first value."),
        f"{_toml(proposal.axis[0])} = {_toml(proposal.axis[1])}",
        "# noise_features = [0, 20]",
        *("", "[data]"),
        *_comment("The real target is left out of the features."),
        *(f"{key} = {_toml(value)}" for key, value in reading.items() if value),
        f"task = {_toml('binary' if proposal.noise is None else 'regression')}",
        *("", "[model]", f"library = {_toml(proposal.learner.library)}"),
        *("", "[model.params]", *_parameter_lines(proposal)),
    ]
    return "\n".join(lines) + "\n"


def _formula_lines(proposal: "Proposal") -> list[str]:
    is_binary = proposal.noise is None
    lines = [
        *_comment(
            "The model's leading features, weighed by a regression of the real target. The columns "
            "that it leaves out are the nulls. "
            + ("It is a log-odds, whose size is" if is_binary else "The noise is")
            + f" matched to the model's held-out {'AUC' if is_binary else 'R²'} of "
            f"{proposal.score:.3f}."
            + " It stands for the commonest class, against all the others."
            * (proposal.subject.model.task == "multiclass")
        ),
        'formula = """',
        *(f"  {_toml(line)[1:-1]}" for line in proposal.formula),
        '"""',
    ]
    if not is_binary:
        lines.append(f"params = {_toml({'noise': proposal.noise})}")
    if proposal.features:
        lines += ["features = [", *(f"  {_toml(name)}," for name in proposal.features), "]"]
    return lines


def _parameter_lines(proposal: "Proposal") -> list[str]:
    model, learner = proposal.subject.model, proposal.learner
    remarks = [
        "The model's file lacks some of its parameters: add them here." * model.assumes_defaults,
        "The model is an average, and trials fit its first member alone." * learner.is_member,
        "Trials fit the trees alone, without the Pipeline's steps." * model.has_steps,
        f"These do not suit the planted target, and are left out: {_some(learner.dropped)}."
        * bool(learner.dropped),
    ]
    pairs = (f"{_key(name)} = {_toml(value)}" for name, value in learner.params.items())
    return [*_comment(" ".join(filter(None, remarks))), *pairs]


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="## ", subsequent_indent="## ")


def _describe_model(draft: _Draft, path: Path | list[Path], trust_pickle: bool) -> "Model":
    from reportgen.models.loading import load_model

    model = load_model(path, trust_pickle=trust_pickle)
    draft.hidden |= _ONLY_FOR_FITTING
    draft.remarks["model.path"] = (
        f"This is a {model.package} {model.estimator} ({model.task}) of {len(model.columns)} "
        f"columns, which match the data's by {'name' if model.has_names else 'position'}."
        + " If it is a pickle, build with --trust-pickle."
        * trust_pickle
    )
    _describe_task(draft, model.task, list(map(str, model.classes or ())))
    return model


def _describe_data(draft: _Draft, path: Path, target: str | None, model: "Model | None") -> None:
    from reportgen.inputs.formats.files import read_table
    from reportgen.inputs.names import find_column, is_unnamed, match_names
    from reportgen.inputs.source import lacks_header

    features = [column.name for column in model.columns] if model and model.has_names else []
    known = [*features, *filter(None, [target])]
    settings = DataConfig(encoding=draft.settled.get("data.encoding"))
    table = read_table(path, str(path), settings, known)
    if guessed := table.origin.guessed:
        draft.examples["data.encoding"] = guessed
        draft.remarks["data.encoding"] = f"This file was read as {guessed}."
    if lacks_header(table, known):
        numbered = [f"column_{number}" for number in range(1, len(table.names))]
        leading = features if len(features) == len(numbered) else numbered
        draft.examples["data.names"] = [*leading, target or "outcome"]
        draft.remarks["data.names"] = "This file has none: correct these names and remove the #."
        return
    draft.hidden.add("data.names")
    draft.remarks["data.path"] = f"It has {len(table):,} rows of {_some(table.names)}."
    taken = set(match_names(table, features))
    spare = [i for i, name in enumerate(table.names) if i not in taken and not is_unnamed(name)]
    if target is None and not (features and len(spare) == 1):
        if spare:
            draft.examples["data.target"] = table.names[spare[-1]]
        draft.remarks["data.target"] = "A build needs it: name the column and remove the #."
        return
    index = spare[0] if target is None else find_column(table, target, "--target")
    draft.settled["data.target"] = table.names[index]
    _describe_columns(draft, table, index, [other for other in spare if other != index], model)


def _describe_columns(
    draft: _Draft, table: "Table", target: int, others: list[int], model: "Model | None"
) -> None:
    from reportgen.inputs.features import infer_features, missing_words
    from reportgen.inputs.target import labelled, seen_labels
    from reportgen.inputs.task import targets_to_fit

    if model is not None:
        if model.task == "binary":
            _describe_task(draft, "binary", seen_labels([labelled(table.column(target), model)]))
        return
    words = missing_words(table)
    task, classes, _ = targets_to_fit([table.column(target)], None, words)
    _describe_task(draft, task, classes)
    draft.examples["data.task"] = task
    draft.remarks["data.task"] = f"Here that is {task}."
    # A column that cannot be read is for the build to report, once there is a config to edit.
    left_out: dict[int, str] = {}
    for index in others:
        with suppress(DataError):
            left_out |= infer_features(table, [index], (), words)[1]
    if names := [table.names[index] for index, why in left_out.items() if why == "identifier"]:
        draft.examples["data.id"] = names[0]
        draft.remarks["data.exclude"] = f"Identifiers are left out anyway: {_some(names)}."


def _describe_task(draft: _Draft, task: str, classes: list[str]) -> None:
    draft.examples["data.metric"] = "rmse" if task == "regression" else "log_loss"
    if task != "binary":
        draft.hidden.add("data.positive_class")
    elif classes:
        draft.examples["data.positive_class"] = classes[-1]
        draft.remarks["data.positive_class"] = f"The classes are {_some(classes)}."


def _entry(draft: _Draft, table: str, key: str) -> list[str]:
    dotted = f"{table}.{key}"
    settings = subtable(Config, table)
    if dotted in draft.hidden or settings is None:
        return []
    about = settings.model_fields[key]
    lines = _comment(f"{about.description} {draft.remarks.get(dotted, '')}")
    if dotted in draft.settled:
        return [*lines, f"{key} = {_toml(draft.settled[dotted])}"]
    example = draft.examples.get(dotted, _OFFERED[table][key])
    return [*lines, f"# {key} = {_toml(about.default if example is None else example)}"]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + " }"
        )
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(_toml, names[:_NAMES_SHOWN])) + rest


def _spelled(path: Path | list[Path], spell: Callable[[Path], str]) -> str | list[str]:
    return list(map(spell, path)) if isinstance(path, list) else spell(path)


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return path.absolute().as_posix()
