"""The model's file in a folder that MLflow saved. Nothing outside the folder is ever read."""

import os
from pathlib import Path
from typing import Any

from reportgen.errors import ModelError

MANIFEST = "MLmodel"
MAX_MANIFEST_BYTES = 16 * 2**20
# Each flavour, and the key under which it names its file.
FLAVOURS = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data", "catboost": "data"}

_AGAIN = "Copy the whole folder again."


def model_file(folder: Path) -> Path:
    try:
        if not os.path.lexists(folder / MANIFEST):
            raise ModelError(
                f"This is a folder with no {MANIFEST} file. Give a model's file, or the folder in "
                f"which MLflow wrote {MANIFEST}. Give fold models one by one."
            )
        _require_no_way_out(folder)
        name = _named_file(_flavours(folder / MANIFEST))
        if not _is_inside(folder / name, folder):
            raise ModelError(f"Its {MANIFEST} names {name!r}, which is outside it. {_AGAIN}")
        if not (folder / name).is_file():
            raise ModelError(f"Its {MANIFEST} names {name!r}, which is no file in it. {_AGAIN}")
    except OSError as error:
        raise ModelError(f"The folder cannot be read: {error.strerror}. Check it.") from error
    return folder / name


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _require_no_way_out(folder: Path) -> None:
    """Of all that it holds, since the record has a hash of the whole folder."""
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink() and not (_is_inside(path, folder) and path.is_file()):
                raise ModelError(
                    f"{path.relative_to(folder).as_posix()} is a link to something other than a "
                    "file in this folder. Copy the folder with its links resolved."
                )


def _flavours(manifest: Path) -> dict[Any, Any]:
    import yaml

    damaged = ModelError(f"Its {MANIFEST} is damaged, or was not written by MLflow. {_AGAIN}")
    if not manifest.is_file() or manifest.stat().st_size > MAX_MANIFEST_BYTES:
        raise damaged
    try:
        # This loader builds nothing but texts, lists and tables.
        content = yaml.load(manifest.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise damaged from error
    if not isinstance(content, dict) or not isinstance(content.get("flavors"), dict):
        raise damaged
    return content["flavors"]


def _named_file(flavours: dict[Any, Any]) -> str:
    for flavour, key in FLAVOURS.items():
        if isinstance(settings := flavours.get(flavour), dict):
            if not isinstance(name := settings.get(key), str) or "\0" in name:
                raise ModelError(f"Its {MANIFEST} names no file for the {flavour} model. {_AGAIN}")
            return name
    raise ModelError(
        f"The MLflow model has the flavours {list(flavours)[:4]}, and reportgen reads "
        f"{', '.join(FLAVOURS)}. Load it with MLflow, and pass it to reportgen.review in Python."
    )
