"""A build or a render, from the study or the saved record to the published folder."""

import io
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.comparison.compare import compare
from reportgen.comparison.history import history_of
from reportgen.config.file import make_config, read_config
from reportgen.config.schema import Config, paths_in
from reportgen.errors import BuildError, ConfigError
from reportgen.output.folder import check_writable
from reportgen.output.loading import load_rows
from reportgen.output.manifest import REASONS
from reportgen.record.changes import Comparison
from reportgen.record.common import Input
from reportgen.recording import (
    build_date,
    presentation_of,
    read_templates,
    rebuild_command,
    record_of,
)
from reportgen.render.press import Press, open_press
from reportgen.render.writing import write
from reportgen.result import Record, load
from reportgen.studies.outcome import Outcome
from reportgen.tasks.runner import Runner, open_runner
from reportgen.terms import Format, Language

if TYPE_CHECKING:
    from reportgen.studies.experiment.scenario import Sample

log = logging.getLogger(__name__)

USUAL_RENDERING_SECONDS = 3.0

Study = Callable[[Config, Runner], Outcome]


@dataclass(frozen=True)
class Options:
    """How to run. None of these changes a result."""

    jobs: int | None = None
    cache: bool = True
    scheduler: str | None = None
    progress: bool = False
    baseline: str | Path | Record | None = None


def build_from_files(
    config_path: Path | None,
    overrides: dict[str, Any],
    output: str | Path | None,
    options: Options,
    *,
    trust_pickle: bool,
    scenario: "Callable[..., Sample] | None" = None,
) -> Record:
    """Build from a config file, from `overrides` by dotted key, or from both."""
    if config_path:
        config = read_config(config_path, overrides)
    else:
        config = make_config({}, overrides, source="Options")
    if not config.experiment and not config.data.path:
        raise ConfigError(
            f"{config_path or 'Options'}: nothing to build. "
            "Give [experiment], or the data to review with --data or [data] path."
        )
    source = str(config_path or next(iter(paths_in(config.model.path)), config.data.path))
    name = Path(re.sub(r"(\.tar)?\.(gz|bz2|xz|zst|zip)$", "", source)).stem
    folder = config.output_folder(output) or Path("output", name)

    def command(inputs: list[Input]) -> str | None:
        config_name = config_path.name if config_path else None
        return None if scenario else rebuild_command(config_name, overrides, inputs, trust_pickle)

    study = study_of_files(trust_pickle=trust_pickle, scenario=scenario)
    try:
        return run(study, config, folder, options, command)
    except ConfigError as error:
        # A study finds some faults in its settings, but does not know which file held them.
        if not config_path or str(config_path) in str(error):
            raise
        raise ConfigError(f"{config_path}: {error}") from None


def study_of_files(*, trust_pickle: bool, scenario: "Callable[..., Sample] | None" = None) -> Study:
    """The study that a config describes by itself."""

    def study(config: Config, runner: Runner) -> Outcome:
        if config.experiment:
            from reportgen.studies.experiment.run import run_experiment

            return run_experiment(config, runner, scenario)
        if scenario:
            raise ConfigError("A scenario needs a config with an [experiment] table.")
        from reportgen.studies.review.run import run_review
        from reportgen.studies.review.subject.building import subject_from_files

        subject = subject_from_files(config, trust_pickle=trust_pickle, threads=runner.jobs)
        return run_review(subject, config, runner)

    return study


def run(
    study: Study,
    config: Config,
    folder: Path | None,
    options: Options,
    command: Callable[[list[Input]], str | None] = lambda _: None,
) -> Record:
    """Run a study, and write its report if there is a folder."""
    # Whatever can be refused is refused before the work.
    build_date()
    presentation = presentation_of(config)
    baseline = load(options.baseline) if options.baseline else None
    if folder:
        check_writable(
            folder, config.report.formats, [REASONS] * (config.reasons.cutoff is not None)
        )

    formats = config.report.formats if folder else []
    with (
        _captured_log() as log_text,
        open_press(formats, options.jobs) as press,
        open_runner(
            jobs=options.jobs,
            cache=options.cache,
            scheduler=options.scheduler,
            progress=options.progress,
        ) as runner,
    ):
        runner.progress.seconds_after = USUAL_RENDERING_SECONDS if folder else 0.0
        runner.begin("Reading the inputs")
        with _timed("study"):
            outcome = study(config, runner)
        record = record_of(outcome, config, presentation, command(outcome.inputs))
        record.history = history_of(record, folder) if folder else []
        try:
            if baseline:
                record.baseline = compare(baseline, record, **config.compare.model_dump())
        finally:
            # A baseline that cannot be compared is an error, but the work is kept.
            if folder:
                runner.begin("Writing the report")
                write(record, folder, formats, press, log_text)
    return record


def render_saved(
    source: Path,
    output: Path | None,
    formats: list[Format] | None,
    language: Language | None,
    templates: Path | None,
    trust_templates: bool,
    press: Press | None = None,
) -> Record:
    record = load(source, trust_templates=trust_templates or templates is not None)
    load_rows(record)
    if language:
        record.presentation.language = language
    if templates:
        record.presentation.templates = read_templates(templates)
    folder = output or record.folder or Path("output", source.stem)
    formats = formats or ["html", "pdf"]
    check_writable(folder, formats)
    write(record, folder, formats, press)
    return record


def write_comparison(comparison: Comparison, path: Path, language: Language) -> None:
    from reportgen.render.files import comparison_file, is_comparison_file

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


@contextmanager
def _timed(stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    log.info("%s took %.2f s", stage, time.perf_counter() - start)


@contextmanager
def _captured_log() -> Iterator[io.StringIO]:
    logger = logging.getLogger("reportgen")
    handler = logging.StreamHandler(text := io.StringIO())
    handler.setFormatter(logging.Formatter("%(relativeCreated)8.0f ms  %(name)s: %(message)s"))
    level = logger.level
    logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
    logger.addHandler(handler)
    try:
        yield text
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
