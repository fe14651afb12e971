"""The commands. Each imports its work late, so that `--help` answers at once."""

import atexit
import functools
import gc
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reportgen import __version__
from reportgen.errors import BuildError, ReportgenError

if TYPE_CHECKING:
    from reportgen.record.schema import Bundle

PATH = click.Path(path_type=Path)
LANGUAGE = click.option(
    "--language", type=click.Choice(["en", "ja"]), help="The report's language."
)
MODEL = click.option(
    "--model",
    type=PATH,
    multiple=True,
    callback=lambda _context, _option, paths: [*paths] if paths[1:] else next(iter(paths), None),
    help="A model's file or MLflow folder; repeat it for fold models. Default: fit LightGBM.",
)
TRUST_PICKLE = click.option(
    "--trust-pickle", is_flag=True, help="Load a pickle or joblib model, which runs its code."
)
ENCODING = click.option(
    "--encoding", metavar="NAME", help="The data's text encoding. Default: detected."
)
JOBS = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers. Default: all cores."
)


def _formats(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    choice = click.Choice(["html", "pdf"], case_sensitive=False)
    return None if text is None else [choice(name.strip()) for name in text.split(",")]


FORMATS = click.option(
    "--format", "formats", callback=_formats, metavar="html,pdf", help="The reports to write."
)


def reporting_errors(command: Callable[..., int | None]) -> Callable[..., None]:
    """Add --quiet and --verbose, and turn every failure into a message and an exit code."""

    @click.option("--quiet", "-q", is_flag=True, help="Print only errors.")
    @click.option("--verbose", "-v", is_flag=True, help="Print timings, and tracebacks.")
    @functools.wraps(command)
    def wrapper(quiet: bool, verbose: bool, **options: Any) -> None:
        if verbose:
            logging.getLogger("reportgen").setLevel(logging.INFO)
            logging.basicConfig(format="%(relativeCreated)8.0f ms  %(message)s")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
                code = command(quiet=quiet, **options)
        except KeyboardInterrupt:
            click.echo("Interrupted. No partial report was written.", err=True)
            code = 130
        except click.ClickException:
            raise
        except Exception as error:
            logging.getLogger("reportgen").info("Failed", exc_info=True)
            known = error if isinstance(error, ReportgenError) else _unexpected(error)
            click.echo(f"Error: {known}", err=True)
            code = known.exit_code
        _exit(code or 0)

    return wrapper


def _exit(code: int) -> None:
    """After a failure a worker may be deep in a fit, which a normal exit would wait for."""
    if code > 1 and any(thread.name.startswith("reportgen") for thread in threading.enumerate()):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)


def _unexpected(error: Exception) -> BuildError:
    return BuildError(
        f"could not finish ({type(error).__name__}: {error}). Run with --verbose for the traceback."
    )


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="reportgen")
def main() -> None:
    """Write the analysis record of a tree model's feature importance, as HTML and PDF.

    \b
    Example:
      reportgen build --model model.txt --data test.csv --target Churn

    \b
    Exit codes:
      0  done
      1  results differ, or a check warned under --strict
      2  bad config, model or data
      3  could not finish
    """
    # Imports and page layout make millions of objects that live on; scanning them is wasted.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)


@main.command()
@click.option("--config", type=PATH, help="A TOML file. Other options override it.")
@MODEL
@click.option("--data", type=PATH, help="The held-out rows; with no model, all rows.")
@click.option("--target", metavar="NAME", help="The column that the model predicts.")
@click.option("--train", type=PATH, help="The training rows, for refits.")
@click.option("--prediction", metavar="NAME", help="A column of recorded predictions, to match.")
@click.option("--offset", metavar="NAME", help="A column added to the raw output.")
@ENCODING
@click.option("--output", type=PATH, help="The output folder. Default: output/NAME.")
@FORMATS
@LANGUAGE
@JOBS
@click.option("--baseline", type=PATH, help="An earlier record. Exit 1 if the results differ.")
@click.option("--strict", is_flag=True, help="Exit 1 if a check warns.")
@click.option("--no-cache", is_flag=True, help="Recompute every trial and refit.")
@TRUST_PICKLE
@click.option("--scheduler", metavar="ADDRESS", help="Run trials and refits on a Dask cluster.")
@reporting_errors
def build(config: Path | None, output: Path | None, quiet: bool, **given: Any) -> int:
    """Run an experiment, or review a model, and write the report.

    \b
    Examples:
      reportgen build --config article.toml
      reportgen build --model model.txt --data test.csv --target Churn --train train.csv
      reportgen build --data churn.csv --target Churn
    """
    from reportgen.building import Options, build_from_files
    from reportgen.recording import DATA_OPTIONS, PATH_KEYS
    from reportgen.render.terminal import print_summary

    # A config's paths are relative to the config, and an option's to the working folder.
    def located(path: Path | list[Path]) -> Any:
        if isinstance(path, list):
            return list(map(located, path))
        return str(path.absolute() if config else path)

    settings = {key: located(given[role]) for role, key in PATH_KEYS.items() if given[role]}
    keys = {option: f"data.{option}" for option in DATA_OPTIONS}
    keys |= {"formats": "report.formats", "language": "report.language"}
    settings |= {key: given[option] for option, key in keys.items() if given[option] is not None}
    options = Options(
        given["jobs"], not given["no_cache"], given["scheduler"], not quiet, given["baseline"]
    )
    record = build_from_files(config, settings, output, options, trust_pickle=given["trust_pickle"])
    if not quiet:
        print_summary(record)
    changed = record.baseline is not None and not record.baseline.agree
    return int(changed or (given["strict"] and bool(record.warnings)))


@main.command()
@click.argument("file", type=PATH, required=False)
@click.option("--example", metavar="NAME", help="Write a shipped example, such as `article`.")
@click.option("--experiment", is_flag=True, help="Test the methods on the data's columns instead.")
@MODEL
@click.option("--data", type=PATH, help="The held-out rows.")
@click.option("--target", metavar="NAME", help="The column that the model predicts.")
@click.option("--train", type=PATH, help="The training rows.")
@ENCODING
@TRUST_PICKLE
@reporting_errors
def init(file: Path | None, example: str | None, quiet: bool, **given: Any) -> None:
    """Write a commented config. It never overwrites a file.

    \b
    Examples:
      reportgen init --model model.txt --data test.csv --target Churn
      reportgen init --experiment --model model.txt --data test.csv --target Churn
      reportgen init --example article
    """
    from reportgen.starter import write_example, write_starter

    path = write_example(example, file) if example else write_starter(file, **given)
    if not quiet:
        click.echo(f"Wrote {path}. Build it with: reportgen build --config {path}")


@main.command()
@click.argument("record", type=PATH)
@click.option("--output", type=PATH, help="The output folder. Default: the record's own.")
@FORMATS
@LANGUAGE
@click.option("--templates", type=PATH, help="A folder that overrides sections or adds CSS.")
@click.option("--trust-templates", is_flag=True, help="Run the templates that the record holds.")
@reporting_errors
def render(record: Path, quiet: bool, **given: Any) -> None:
    """Write the report of a saved RECORD again: a folder, its record.json, or a PDF.

    \b
    Example:
      reportgen render output/article --language ja --output output/article-ja
    """
    from reportgen.render.press import open_press

    # Opened first, so that the two processes import side by side.
    with open_press(given["formats"] or ["pdf"]) as press:
        from reportgen.building import render_saved
        from reportgen.render.terminal import print_files

        rendered = render_saved(record, press=press, **given)
    if not quiet:
        if not rendered.trust_templates:
            _mention_templates(rendered, "unused", "how_to_use")
        print_files(rendered)


@main.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--share-tolerance", type=click.FloatRange(min=0), help="Default: 0.005.")
@click.option("--score-tolerance", type=click.FloatRange(min=0), help="Default: 0.005.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@click.option("--output", type=PATH, help="Also write a comparison: an .html or .pdf file.")
@LANGUAGE
@reporting_errors
def diff(
    old: Path,
    new: Path,
    as_json: bool,
    output: Path | None,
    language: Any,
    quiet: bool,
    **tolerances: float | None,
) -> int:
    """Say what changed between two records. Exit 1 if their results differ.

    \b
    Example:
      reportgen diff last-quarter.pdf output/churn --output changes.pdf
    """
    from reportgen.comparison.compare import compare
    from reportgen.render.terminal import print_comparison

    comparison = compare(old, new, **{k: v for k, v in tolerances.items() if v is not None})
    if output:
        from reportgen.building import write_comparison

        write_comparison(comparison, output, language or "en")
    if as_json:
        click.echo(comparison.model_dump_json(indent=1))
    elif not quiet:
        print_comparison(comparison, language or "en")
    return int(not comparison.agree)


@main.command()
@click.argument("record", type=PATH)
@click.option("--inputs", type=PATH, help="The folder that the inputs' paths start from.")
@click.option("--recompute", is_flag=True, help="Also run the study again, and compare.")
@click.option(
    "--allow", type=PATH, multiple=True, help="Let --recompute read this file or folder too."
)
@TRUST_PICKLE
@JOBS
@reporting_errors
def verify(
    record: Path,
    inputs: Path | None,
    recompute: bool,
    allow: tuple[Path, ...],
    trust_pickle: bool,
    jobs: int | None,
    quiet: bool,
) -> int:
    """Check a RECORD's files and inputs against their hashes. Exit 1 if any differs.

    Hashes detect accidents. They are no signature.

    \b
    Example:
      reportgen verify output/article --recompute
    """
    from reportgen.comparison.compare import compare
    from reportgen.output.loading import load_unchecked
    from reportgen.output.verify import find_inputs_folder, verify_files
    from reportgen.render.terminal import print_comparison, print_verified

    saved, config = load_unchecked(record), None
    if recompute:
        from reportgen.recomputing import Reach, config_to_recompute

        inputs = inputs or find_inputs_folder(saved, nearby=True)
        config = config_to_recompute(saved, Reach(inputs, allow))
    results = verify_files(record, saved, inputs)
    if not quiet:
        print_verified(results)
        _mention_templates(saved, "held")
    sound = all(result.status in ("ok", "not_checked") for result in results)
    if config:
        from reportgen.building import Options, run, study_of_files

        options = Options(jobs, cache=False, progress=not quiet)
        again = run(study_of_files(trust_pickle=trust_pickle), config, None, options)
        comparison = compare(saved, again)
        comparison.with_templates = []  # said above
        if not quiet:
            print_comparison(comparison, "en")
        sound = sound and comparison.agree
    return int(not sound)


def _mention_templates(record: "Bundle", *phrases: str) -> None:
    from reportgen.render.wording import Words, plain

    if names := list(record.presentation.custom_templates):
        words = Words("en")
        sentences = (words(f"templates.{phrase}", names=names, id=record.id) for phrase in phrases)
        click.echo(plain(words.sentences(*sentences)))
