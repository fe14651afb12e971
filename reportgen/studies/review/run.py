"""A review of one model, step by step."""

import numpy as np

from reportgen.config import Config
from reportgen.measures.exactness import exactness_checks
from reportgen.measures.game import PRIMER_PAYOFFS, solve_game
from reportgen.measures.shares import importance_rows
from reportgen.record.common import Importance
from reportgen.record.review import ColumnSplits, Review, Stages
from reportgen.studies.outcome import Outcome
from reportgen.studies.review.cases import Cases, chosen_rows
from reportgen.studies.review.chart_rows import chart_rows
from reportgen.studies.review.checks_data import data_checks
from reportgen.studies.review.checks_model import model_checks
from reportgen.studies.review.context import LEADING, Context
from reportgen.studies.review.effects import Paired, dependence, pair_up
from reportgen.studies.review.explained import (
    Explained,
    attribution,
    class_importance,
    explain_held_out,
    mode_gap,
)
from reportgen.studies.review.folds import fold_kind
from reportgen.studies.review.grouping import find_groups, named_groups
from reportgen.studies.review.people import people_behind
from reportgen.studies.review.performance import class_scores, measure_performance, scores
from reportgen.studies.review.refits import Refits, Refitter
from reportgen.studies.review.release import Release
from reportgen.studies.review.settings import settings_used
from reportgen.studies.review.shuffles import Shuffles, shuffle
from reportgen.studies.review.skips import Skips
from reportgen.studies.review.splits import column_splits
from reportgen.studies.review.stages import stages
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.summary import data_summary, model_summary
from reportgen.studies.review.verdicts import judge
from reportgen.tasks.runner import Runner
from reportgen.terms import MODES


def run_review(subject: Subject, config: Config, runner: Runner) -> Outcome:
    release = Release(subject, config)
    return release.outcome(_run(release.subject, config, runner))


def _run(subject: Subject, config: Config, runner: Runner) -> Outcome:
    context, skips = Context(subject, config, runner), Skips()
    # Whatever can be wrong with the config is found before the work starts.
    named, chosen, kind = named_groups(context), chosen_rows(context), fold_kind(context)

    performance = measure_performance(context)
    explained = None
    with skips.if_unsupported("shap"):
        explained = explain_held_out(context, chosen)
    order = _by_size(explained.importance()) if explained else list(range(len(context.features)))
    grouping = find_groups(context, named, order)
    shuffles = shuffle(context, grouping)
    if explained is None:
        order = _by_size(shuffles.importance)
    leading = order[:LEADING]

    refits = Refitter(context, order, grouping, shuffles, explained, kind, skips).run()
    evidence, groups = judge(context, order, grouping, shuffles, refits.drops)
    paired = _paired(context, explained, leading, skips)
    people, cases = np.empty(0), []
    if explained:
        model, gate, raw = subject.model, context.gate, context.view.of(performance.raw)
        people = people_behind(model, context.forest, explained.sample, context.training, gate)
        made = Cases(subject, explained, raw, performance, people, gate)
        cases = made.averages() + [made.single(row, config.privacy.show_values) for row in chosen]
    review = Review(
        model=model_summary(context),
        data=data_summary(context),
        metric=context.metric.name,
        verdict_metric=context.verdict_metric.name,
        alpha=config.verdicts.alpha,
        scores=scores(context, performance),
        class_scores=class_scores(context, performance.held_out),
        importance=_importance(context, explained, shuffles, refits),
        class_importance=class_importance(context, explained) if explained else [],
        permutation_rows=len(context.tested),
        permutation_repeats=config.permutation.repeats,
        evidence=evidence,
        groups=groups,
        attribution=attribution(context, explained) if explained else None,
        mode_gap=mode_gap(context, explained) if explained else None,
        refit=refits.fidelity,
        noise_line=refits.noise_line,
        stability=refits.stability,
        dependence=dependence(context, explained, leading, paired) if explained else [],
        interactions=paired.summary if paired else None,
        cases=cases,
        splits=_splits(context, order, skips),
        stages=_stages(context, explained, leading, skips),
        primer=solve_game(PRIMER_PAYOFFS),
        skipped=skips.listed,
    )
    exactness = explained.exactness if explained else []
    return Outcome(
        study=review,
        used=settings_used(context, review, refits, exactness),
        packages={subject.model.package},
        exactness=exactness,
        checks=[
            *subject.checks,
            *exactness_checks(exactness),
            *model_checks(context, performance, explained, refits),
            *data_checks(context, order),
        ],
        rows=chart_rows(context, explained, leading, paired, people),
        inputs=subject.inputs,
    )


def _by_size(values: np.ndarray) -> list[int]:
    return np.argsort(-values, kind="stable").tolist()


def _importance(
    context: Context, explained: Explained | None, shuffles: Shuffles, refits: Refits
) -> list[Importance]:
    features, rows = context.features, []
    if explained:
        for mode in MODES:
            rows += importance_rows(mode, features, explained.importance(mode))
    rows += importance_rows("permutation", features, shuffles.importance)
    if dropped := sorted(columns for columns in refits.drops if len(columns) == 1):
        losses = np.array([refits.drops[columns].loss for columns in dropped])
        rows += importance_rows("drop_column", [features[c] for (c,) in dropped], losses)
    if context.gain is not None:
        rows += importance_rows("gain", features, context.gain)
    return rows


def _paired(
    context: Context, explained: Explained | None, leading: list[int], skips: Skips
) -> Paired | None:
    if explained is None:
        skips.like("shap", "interactions")
    elif not context.config.shap.interaction_rows:
        skips.add("interactions", reason="disabled")
    else:
        with skips.if_unsupported("interactions"):
            return pair_up(context, explained, leading)
    return None


def _splits(context: Context, order: list[int], skips: Skips) -> list[ColumnSplits]:
    with skips.if_unsupported("splits"):
        return column_splits(context, order)
    return []


def _stages(
    context: Context, explained: Explained | None, leading: list[int], skips: Skips
) -> Stages | None:
    if not context.model.rounds:
        skips.add("stages", reason="not_boosted")
    elif explained is None:
        skips.like("shap", "stages")
    else:
        with skips.if_unsupported("stages"):
            return stages(context, explained, leading, context.model.rounds)
    return None
