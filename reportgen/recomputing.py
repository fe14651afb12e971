"""Running a saved record's study again. The record may be anyone's, so its paths are checked."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from reportgen.config.file import flatten, make_config, read_config
from reportgen.config.schema import Config, paths_in
from reportgen.errors import RecordError
from reportgen.record.review import Review
from reportgen.record.schema import Bundle
from reportgen.recording import PATH_KEYS


@dataclass(frozen=True)
class Reach:
    """What a record may have read: the inputs folder, and whatever else the user named."""

    folder: Path
    allowed: Sequence[Path]

    def checked(self, path: str) -> Path:
        """Where a path of the record leads. Raises RecordError if that is out of reach."""
        named = self.folder / os.path.expanduser(path)  # noqa: PTH111 (never raises)
        self._check_inside(named, path)
        for parent, folders, files in os.walk(named, followlinks=True):  # a Parquet folder
            for name in (*folders, *files):
                self._check_inside(Path(parent, name), path)
        return named

    def _check_inside(self, file: Path, path: str) -> None:
        real = Path(os.path.realpath(file))
        if not any(real.is_relative_to(root.resolve()) for root in (self.folder, *self.allowed)):
            raise RecordError(
                f"The record names {path!r}, which leads to {str(real)!r}, outside the inputs "
                f"folder {self.folder.resolve()}. If you mean it to be read, name it with --allow."
            )


def config_to_recompute(record: Bundle, reach: Reach) -> Config:
    """The settings that a record holds. Raises RecordError if they lead out of `reach`."""
    if record.command is None:
        raise RecordError(
            f"Record {record.id} was built from Python objects, which it does not hold. "
            "Build it again in Python, and compare the two with `reportgen diff`."
        )
    # [report] can name a logo and templates, and no result depends on it.
    tables = {name: table for name, table in record.config.items() if name != "report"}
    withheld = _withheld_settings(record, record.command, reach)
    config = make_config(tables, withheld, folder=reach.folder, source=f"Record {record.id}")
    asked = flatten(config.as_asked())
    paths = [file.path for file in record.inputs]
    paths += [path for key in PATH_KEYS.values() for path in paths_in(asked.get(key))]
    paths.append(config.experiment.file if config.experiment else None)
    for path in filter(None, paths):
        if not reach.checked(path).exists():
            raise RecordError(
                f"The record names {path!r}, which is not in {reach.folder.resolve()}. "
                "Give the folder that its paths start from with --inputs."
            )
    return config


def _withheld_settings(record: Bundle, command: str, reach: Reach) -> dict[str, Any]:
    """Those that the record leaves out for privacy, from the config that it was built with."""
    keys = record.study.withheld_settings if isinstance(record.study, Review) else []
    if not keys:
        return {}
    name = dict(pairwise(shlex.split(command))).get("--config", "its config")
    if not (file := reach.checked(name)).is_file():
        raise RecordError(
            f"Record {record.id} withholds {', '.join(keys)}, which can name a rare label or "
            f"a folder. Put {name} in the inputs folder."
        )
    tables: dict[str, Any] = read_config(file).model_dump(mode="json")
    return {key: tables[table][leaf] for key in keys for table, leaf in [key.split(".")]}
