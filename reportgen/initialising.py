"""Writing a first config: a shipped example, or one for the user's own files."""

from pathlib import Path
from typing import Any

from reportgen.errors import ConfigError, suggestion
from reportgen.shipped import shipped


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


def write_starter(path: Path | None, **sources: Any) -> Path:
    from reportgen.starter import starter_config

    path = path or Path("reportgen.toml")
    return _create(path, starter_config(path.parent, **sources))


def _create(path: Path, text: str) -> Path:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}. Name another file: reportgen init FILE"
        ) from None
    return path
