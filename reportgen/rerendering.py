"""Reports from saved records, with nothing computed again."""

from pathlib import Path

from reportgen.building import write
from reportgen.errors import BuildError, ConfigError
from reportgen.presentation import read_templates
from reportgen.record.changes import Comparison
from reportgen.record.folder import check_writable
from reportgen.record.loading import load, load_rows
from reportgen.record.schema import Record
from reportgen.render.files import comparison_file, is_comparison_file
from reportgen.terms import Format, Language


def render_saved(
    source: Path,
    output: Path | None,
    formats: list[Format] | None,
    language: Language | None,
    templates: Path | None,
) -> Record:
    record = load(source)
    record._rows = load_rows(record)
    if language:
        record.presentation.language = language
    if templates:
        record.presentation.templates = read_templates(templates)
    folder = output or record.folder or Path("output", source.stem)
    formats = formats or ["html", "pdf"]
    check_writable(folder, formats)
    write(record, folder, formats)
    return record


def write_comparison(comparison: Comparison, path: Path, language: Language) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".html", ".pdf"):
        raise ConfigError(f"{path}: --output should end in .html or .pdf.")
    if path.exists() and not is_comparison_file(path):
        raise ConfigError(f"{path} exists and is not a comparison. Choose another --output.")
    content = comparison_file(comparison, "pdf" if suffix == ".pdf" else "html", language)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise BuildError(f"{path}: {error.strerror}. Choose another --output.") from None
