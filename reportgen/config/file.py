"""Reading a config, and saying what is wrong with a bad one."""

import copy
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reportgen.config.schema import Config, TomlTable, paths_in
from reportgen.errors import ConfigError, suggestion

_DEEPEST = 32
_PATHS = [
    *(("data", key) for key in ("path", "train")),
    *(("report", key) for key in ("logo", "templates", "output")),
    ("model", "path"),
    ("experiment", "data"),
]
_BACKSLASHES = (
    " Between double quotes, a backslash starts an escape. Put a Windows path in single quotes, "
    "as in 'data\\test.csv', or write it with forward slashes."
)


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config in a TOML file, with `overrides` given by dotted key."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        tables = tomllib.loads(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. `reportgen init` writes a config.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: a TOML file must be UTF-8. Save it as UTF-8.") from None
    except ValueError as error:  # also of an integer with thousands of digits
        hint = _BACKSLASHES if _blames_backslash(str(error), text) else ""
        raise ConfigError(f"{path}: not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise _too_deep(str(path)) from None
    return make_config(tables, overrides, folder=path.parent, source=str(path))


def make_config(
    tables: Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    *,
    folder: Path = Path(),
    source: str = "Settings",
) -> Config:
    """A validated config from nested tables; `source` names them in an error."""
    if _is_too_deep(tables):
        raise _too_deep(source)
    merged = copy.deepcopy(dict(tables))
    for key, value in (overrides or {}).items():
        *parents, leaf = key.split(".")
        table = merged
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise ConfigError(f"{source}: cannot set {key}, because {parent} is not a table.")
        table[leaf] = value
    if isinstance(experiment := merged.get("experiment"), dict) and isinstance(
        experiment.get("grid"), dict
    ):
        # TOML nests an unquoted dotted key, which is how people write an axis.
        experiment["grid"] = flatten(experiment["grid"])
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        raise ConfigError(f"{source}: " + "\n".join(_problems(error.errors()))) from None
    _refuse_escaped_paths(config, source)
    config._folder = folder
    return config


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def subtable(table: type[TomlTable], key: str) -> type[TomlTable] | None:
    """The type of the table under `key`, if that key holds one."""
    annotation = table.model_fields[key].annotation
    options = (annotation, *get_args(annotation))
    return next((o for o in options if isinstance(o, type) and issubclass(o, TomlTable)), None)


def _is_too_deep(value: Any, depth: int = 0) -> bool:
    if not isinstance(value, Mapping | list):
        return False
    items = value.values() if isinstance(value, Mapping) else value
    return depth > _DEEPEST or any(_is_too_deep(item, depth + 1) for item in items)


def _too_deep(source: str) -> ConfigError:
    return ConfigError(
        f"{source}: tables or lists nest more than {_DEEPEST} deep, which no setting does. "
        "Check that this is a config."
    )


def _blames_backslash(problem: str, text: str) -> bool:
    place = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    return re.search(r'".*\\', line) is not None


def _refuse_escaped_paths(config: Config, source: str) -> None:
    r"""In "data\test.csv", TOML reads \t as a tab."""
    for table, key in _PATHS:
        for path in paths_in(getattr(getattr(config, table), key, None)):
            if re.search(r"[\0-\x1f]", path):
                raise ConfigError(
                    f"{source}: {table}.{key} = {path!r} holds a control character.{_BACKSLASHES}"
                )


def _problems(errors: list[ErrorDetails]) -> list[str]:
    by_key: dict[str, list[ErrorDetails]] = {}
    for error in errors:
        by_key.setdefault(_key_of(error)[0], []).append(error)
    return [_describe(key, alternatives) for key, alternatives in by_key.items()]


def _key_of(error: ErrorDetails) -> tuple[str, type[TomlTable]]:
    """The dotted key, without pydantic's labels for union members, and the table that holds it."""
    table: type[TomlTable] = Config
    parts = [str(part) for part in error["loc"]]
    for depth, part in enumerate(parts):
        if part not in table.model_fields:
            return ".".join(parts[: depth + 1]), table
        inner = subtable(table, part)
        if inner is None:
            is_mapping = isinstance(table.model_fields[part].default, dict)
            return ".".join(parts[: depth + 1 + is_mapping]), table
        table = inner
    return ".".join(parts), table


def _describe(key: str, alternatives: list[ErrorDetails]) -> str:
    first = alternatives[0]
    if first["type"] == "extra_forbidden":
        choices = list(_key_of(first)[1].model_fields)
        name = str(first["loc"][-1])
        hint = _other_table_with(name) or suggestion(name, choices)
        return f"unknown key {key!r}.{hint} Valid keys here: {', '.join(choices)}."
    if first["type"] == "value_error":
        return f"{first['ctx']['error']}."
    if first["type"] == "model_type":
        return f"{key} = {first['input']!r} is not valid: it should be a table, [{key}]."
    wanted = dict.fromkeys(error["msg"].removeprefix("Input should be ") for error in alternatives)
    verb = "it should be " if first["msg"].startswith("Input should be ") else ""
    hint = ""
    if first["type"] == "literal_error":
        hint = suggestion(str(first["input"]), first["ctx"]["expected"].split("'")[1::2])
    return f"{key} = {first['input']!r} is not valid: {verb}{' or '.join(wanted)}.{hint}"


def _other_table_with(name: str) -> str:
    homes = [
        f"[{key}]"
        for key in Config.model_fields
        if (table := subtable(Config, key)) and name in table.model_fields
    ]
    return f" It belongs under {' or '.join(homes)}." if homes else ""
