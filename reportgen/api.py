"""Building records from Python."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.building import Options, build_from_files, run, study_of_files
from reportgen.config.file import make_config, read_config
from reportgen.config.schema import Config
from reportgen.errors import ConfigError
from reportgen.render.terminal import print_encodings
from reportgen.result import Record
from reportgen.studies.outcome import Outcome
from reportgen.tasks.runner import Runner
from reportgen.terms import Format, Language

if TYPE_CHECKING:
    from reportgen.studies.experiment.scenario import Sample

Settings = str | Path | Mapping[str, Any]


def build(
    config: Settings,
    output: str | Path | None = None,
    *,
    scenario: "Callable[..., Sample] | None" = None,
    formats: Sequence[Format] | None = None,
    language: Language | None = None,
    baseline: str | Path | Record | None = None,
    n_jobs: int | None = None,
    cache: bool = True,
    trust_pickle: bool = False,
    scheduler: str | None = None,
    progress: bool = False,
) -> Record:
    """Run the experiment or review that a config describes, as `reportgen build` does.

    `config` is a TOML file, or its tables as a dict. A file's report goes to `output/NAME` by
    default; a dict's is written only if there is an `output`. `scenario` generates an
    experiment's data in place of `experiment.scenario`.
    """
    overrides = _report_overrides(formats, language)
    options = Options(n_jobs, cache, scheduler, progress, baseline)
    if not isinstance(config, Mapping):
        record = build_from_files(
            Path(config), overrides, output, options, trust_pickle=trust_pickle, scenario=scenario
        )
    else:
        settings = make_config(config, overrides)
        study = study_of_files(trust_pickle=trust_pickle, scenario=scenario)
        record = run(study, settings, settings.output_folder(output), options)
    print_encodings(record)
    return record


def review(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    train: Any = None,
    sample_weight: Any = None,
    output: str | Path | None = None,
    config: Settings | None = None,
    formats: Sequence[Format] | None = None,
    language: Language | None = None,
    baseline: str | Path | Record | None = None,
    n_jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    progress: bool = False,
) -> Record:
    """Review a fitted model on the held-out rows `X` and `y`. Without `y`, nothing is scored.

    `train` is `X`, `(X, y)` or `(X, y, sample_weight)`; refits need its `y`. With `model=None`,
    LightGBM is fitted first. `config` is a TOML file or its tables as a dict. Files are written
    only if there is an `output`; in a notebook, the record shows its report either way.
    """
    from reportgen.studies.review.run import run_review
    from reportgen.studies.review.subject.building import subject_from_objects

    overrides = _report_overrides(formats, language)
    if isinstance(config, str | Path):
        settings = read_config(Path(config), overrides)
    else:
        settings = make_config(config or {}, overrides)
    if settings.experiment:
        raise ConfigError("A review takes no [experiment] table. Use reportgen.build for that.")

    def study(config: Config, runner: Runner) -> Outcome:
        subject = subject_from_objects(
            config, model, X, y, train=train, weights=sample_weight, threads=runner.jobs
        )
        return run_review(subject, config, runner)

    options = Options(n_jobs, cache, scheduler, progress, baseline)
    return run(study, settings, settings.output_folder(output), options)


def _report_overrides(
    formats: Sequence[Format] | None, language: Language | None
) -> dict[str, Any]:
    listed = formats.split(",") if isinstance(formats, str) else formats and list(formats)
    given = {"report.formats": listed, "report.language": language}
    return {key: value for key, value in given.items() if value is not None}
