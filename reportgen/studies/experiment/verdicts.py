"""The verdicts that a review would give on a trial's model. The review's own code gives them."""

from collections.abc import Sequence

from reportgen.config.file import make_config
from reportgen.record.experiment import TrialVerdict, TrialVerdicts
from reportgen.record.review import DropDesign
from reportgen.studies.experiment.fitted import Fitted
from reportgen.studies.review.analyses.fidelity import as_refitted, reproduce
from reportgen.studies.review.analyses.groups import find_groups
from reportgen.studies.review.analyses.shuffles import shuffle
from reportgen.studies.review.run import sampled_rows
from reportgen.studies.review.settings import Settings, resolve
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.verdicts import decide
from reportgen.tasks.runner import Runner


def trial_verdicts(fitted: Fitted, order: Sequence[int]) -> TrialVerdicts:
    """`order` lists every column, the most important first."""
    return judge(*review_of(fitted), order)


def review_of(fitted: Fitted) -> tuple[Subject, Settings]:
    subject = _subject(fitted)
    config = make_config(fitted.settings.review or {}, {"seed": fitted.seed})
    return subject, resolve(config, subject)


def judge(subject: Subject, settings: Settings, order: Sequence[int]) -> TrialVerdicts:
    """The steps of a review that its verdicts rest on, and no others."""
    sampled = sampled_rows(subject, settings)
    grouping = find_groups(sampled, settings, [], order)
    shuffles = shuffle(subject.model, sampled.held_out, grouping, settings, 1)
    runner, refitted = Runner(), sampled
    if settings.refit.length or settings.refit.levels:
        refitted = as_refitted(sampled, reproduce(sampled, settings, runner))
    found = decide(sampled, refitted, settings, list(order), grouping, shuffles, runner)
    design = found.design if isinstance(found.design, DropDesign) else None
    return TrialVerdicts(
        margin=design and design.margin,
        refits=design.refits if design else 0,
        shortened=refitted.model.refit_length is not None,
        rounded=refitted.train is not sampled.train,
        features=[
            TrialVerdict(
                feature=item.name,
                verdict=item.verdict,
                loss=item.refit and item.refit.value,
                low=item.refit and item.refit.low,
                high=item.refit and item.refit.high,
            )
            for item in sorted(found.features, key=lambda item: subject.features.index(item.name))
        ],
    )


def _subject(fitted: Fitted) -> Subject:
    is_binary = fitted.model.task == "binary"
    return Subject(
        model=fitted.model,
        origin="submitted",
        held_out=fitted.held_out,
        train=fitted.training,
        target_name="y",
        classes=["0", "1"] if is_binary else [],
        positive=1 if is_binary else None,
        rows_without_target=0,
        ignored_columns=[],
        inputs=[],
        used={},
    )
