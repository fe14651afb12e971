"""From a study's outcome to its record: settings, versions, date, command and presentation."""

import base64
import os
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pydantic import JsonValue

from reportgen.config.file import flatten
from reportgen.config.schema import Config
from reportgen.errors import ConfigError, suggestion
from reportgen.record.common import Input, Presentation, Setting
from reportgen.record.privacy import without_paths
from reportgen.record.review import Review
from reportgen.render.labelling import labels_of
from reportgen.render.outline import DEFAULT_SECTIONS, SECTION_NAMES, TEMPLATE_NAMES
from reportgen.result import Record
from reportgen.studies.outcome import Outcome
from reportgen.versions import versions_of

# The config key, and the command-line option, that names each input.
PATH_KEYS = {"model": "model.path", "data": "data.path", "train": "data.train"}
# The other keys of [data] that have an option of their name.
DATA_OPTIONS = ("target", "prediction", "offset", "encoding")
LOGO_LIMIT = 1_000_000


def record_of(
    outcome: Outcome, config: Config, presentation: Presentation, command: str | None
) -> Record:
    tables = _tables_that_affect_results(config, outcome.inputs)
    for key in outcome.study.withheld_settings if isinstance(outcome.study, Review) else []:
        table, name = key.split(".")
        tables[table][name] = outcome.used[key]
    used = outcome.used
    if not isinstance(outcome.study, Review):  # no fit takes a path, so none is needed again
        used = {k: without_paths(v) if k.startswith("model.") else v for k, v in used.items()}
        tables |= {name: without_paths(table) for name, table in tables.items() if name == "model"}
    settings = _settings(tables, used)
    if config.cases.ids and not config.privacy.show_values:
        _withhold_ids(tables, settings, outcome)
    record = Record(
        id="",
        created=build_date(),
        command=command,
        config=tables,
        presentation=presentation,
        settings=settings,
        versions=versions_of(outcome.packages),
        inputs=outcome.inputs,
        exactness=outcome.exactness,
        checks=outcome.checks,
        study=outcome.study,
        rows=outcome.rows,
        trust_templates=True,
    )
    if outcome.reasons is not None:
        from reportgen.render.reasons_file import reasons_csv

        record.reasons_csv = reasons_csv(outcome.reasons, labels_of(record))
    record.id = record.content_id()
    return record


def build_date() -> str:
    """Today in UTC, or the day of SOURCE_DATE_EPOCH."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError):
        raise ConfigError(
            f"SOURCE_DATE_EPOCH = {epoch!r} is not valid: it should be whole seconds since 1970."
        ) from None
    return moment.date().isoformat()


def rebuild_command(
    config_name: str | None, overrides: dict[str, Any], inputs: list[Input], trust_pickle: bool
) -> str:
    """The command without options that leave the record alone, and with paths fit to forward."""
    words = ["reportgen", "build", *(["--config", config_name] if config_name else [])]
    for source in inputs:
        if PATH_KEYS[source.role] in overrides and source.path:
            words += [f"--{source.role}", source.path]
    for option in DATA_OPTIONS:
        if f"data.{option}" in overrides:
            words += [f"--{option}", overrides[f"data.{option}"]]
    return shlex.join([*words, *(["--trust-pickle"] if trust_pickle else [])])


def _tables_that_affect_results(config: Config, inputs: list[Input]) -> dict[str, Any]:
    tables = {
        name: table
        for name, table in config.as_asked().items()
        if name not in ("report", "compare")
    }
    paths: dict[str, Any] = {source.role: source.path for source in inputs}
    if len(folds := [source.path for source in inputs if source.role == "model"]) > 1:
        paths["model"] = folds
    for role, dotted in PATH_KEYS.items():
        table, key = dotted.split(".")
        # The path as typed may hold a home folder; the input's own never does.
        if tables.get(table, {}).pop(key, None) and paths.get(role):  # type: ignore[call-overload]
            tables[table][key] = paths[role]  # type: ignore[index]
    if config.experiment and config.experiment.file:
        tables["experiment"]["data"] = paths.get("data")
    return tables


def _withhold_ids(tables: dict[str, Any], settings: list[Setting], outcome: Outcome) -> None:
    """An id names an individual. Positions pick the same rows if the study is run again."""
    cases = outcome.study.cases if isinstance(outcome.study, Review) else []
    tables["cases"] = {"rows": [case.position for case in cases if case.reason == "chosen"]}
    for setting in settings:
        if setting.key == "cases.ids":
            setting.asked = setting.used


def _settings(tables: dict[str, Any], used: dict[str, JsonValue]) -> list[Setting]:
    """Every setting that applied, then any that the user set to no effect."""
    grid = tables.get("experiment", {}).get("grid", {})
    # An axis with a bare name is a parameter of the scenario.
    keys = {axis: axis if "." in axis else f"experiment.params.{axis}" for axis in grid}
    axes = {keys[axis]: values for axis, values in grid.items()}
    applied = [
        Setting(key=key, asked=axes.get(key, _look_up(tables, key)), used=value)
        for key, value in used.items()
    ]
    covered = {
        *used,
        *PATH_KEYS.values(),
        "experiment.data",
        *(f"experiment.grid.{a}" for a in grid if keys[a] in used),
    }
    idle = [
        Setting(key=key, asked=value, used=None)
        for key, value in flatten(tables).items()
        if not any(key == other or key.startswith(f"{other}.") for other in covered)
    ]
    return sorted(applied + idle, key=lambda setting: setting.key)


def _look_up(tables: dict[str, Any], key: str) -> Any:
    table, _, rest = key.partition(".")
    if key in tables or not rest:
        return tables.get(key)
    inner = tables.get(table)
    return _look_up(inner, rest) if isinstance(inner, dict) else None


def presentation_of(config: Config) -> Presentation:
    report = config.report
    for name in report.sections or []:
        if name not in (DEFAULT_SECTIONS, *SECTION_NAMES):
            raise ConfigError(
                f"report.sections: {name!r} is not a section.{suggestion(name, SECTION_NAMES)} "
                f"Valid names: {DEFAULT_SECTIONS}, {', '.join(SECTION_NAMES)}."
            )
    return Presentation(
        **report.model_dump(exclude={"logo", "templates", "formats", "output"}),
        logo=_logo(config.locate(report.logo)) if report.logo else None,
        templates=read_templates(config.locate(report.templates)) if report.templates else {},
    )


def read_templates(folder: Path) -> dict[str, str]:
    from reportgen.render.html import check_template

    if not folder.is_dir():
        raise ConfigError(f"{folder}: no such folder of templates. Correct report.templates.")
    templates = {}
    for path in sorted(p for p in folder.iterdir() if p.suffix in (".html", ".css")):
        if path.name not in TEMPLATE_NAMES:
            raise ConfigError(
                f"{path}: this name overrides nothing.{suggestion(path.name, TEMPLATE_NAMES)} "
                f"Valid names: {', '.join(TEMPLATE_NAMES)}."
            )
        try:
            templates[path.name] = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise ConfigError(f"{path}: cannot be read as UTF-8 text ({error}).") from None
        if path.suffix == ".html":
            check_template(path, templates[path.name])
    return templates


def _logo(path: Path) -> str:
    try:
        if path.stat().st_size > LOGO_LIMIT:
            raise ConfigError(f"{path}: a logo may be 1 MB at most. Save a smaller one.")
        media_type = _media_type(path)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file. Correct report.logo.") from None
    except (OSError, SyntaxError):
        raise ConfigError(f"{path}: not a readable PNG, JPEG or SVG image.") from None
    return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _media_type(path: Path) -> str:
    from PIL import Image

    if path.suffix.lower() == ".svg":
        ElementTree.parse(path)
        return "image/svg+xml"
    with Image.open(path, formats=("PNG", "JPEG")) as image:
        image.load()
        return str(image.get_format_mimetype())
