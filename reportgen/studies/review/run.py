"""A review of one model: every analysis is called here, once, with what it uses."""

from dataclasses import replace

import numpy as np
from pydantic import JsonValue

from reportgen.config.file import flatten
from reportgen.config.schema import Config
from reportgen.measures.exactness import exactness_checks
from reportgen.measures.game import PRIMER_PAYOFFS, solve_game
from reportgen.measures.people import People
from reportgen.measures.sampling import generator, sample_of
from reportgen.measures.shares import importance_rows
from reportgen.models.plumbing import quiet
from reportgen.record.common import Importance
from reportgen.record.review import Review
from reportgen.rows import Rows
from reportgen.studies.outcome import Outcome
from reportgen.studies.review.analyses import attribution, cases, effects, performance, summary
from reportgen.studies.review.analyses.directions import check_names, find_directions
from reportgen.studies.review.analyses.drift import measure_drift, training_sample
from reportgen.studies.review.analyses.groups import find_groups, named_groups
from reportgen.studies.review.analyses.outcomes import compare_outcomes
from reportgen.studies.review.analyses.proxies import find_proxies
from reportgen.studies.review.analyses.reasons import give_reasons, plan_reasons
from reportgen.studies.review.analyses.segments import Sliced, break_down
from reportgen.studies.review.analyses.shuffles import Shuffles, shuffle
from reportgen.studies.review.analyses.splits import column_splits
from reportgen.studies.review.analyses.stages import stages
from reportgen.studies.review.chart_rows import chart_rows
from reportgen.studies.review.checks import skipped
from reportgen.studies.review.checks.data import data_checks
from reportgen.studies.review.checks.model import model_checks
from reportgen.studies.review.kept_predictions import with_predictions
from reportgen.studies.review.refitted import Refitted
from reportgen.studies.review.release import Release
from reportgen.studies.review.settings import LEADING, Settings, resolve, settings_used
from reportgen.studies.review.skips import Skip, Skips
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.untested import NO_SHUFFLES
from reportgen.studies.review.verdicts import Verdicts
from reportgen.tasks.runner import Runner, Start


def run_review(subject: Subject, config: Config, runner: Runner) -> Outcome:
    release = Release(subject, config)
    # Not every library's warnings can be silenced thread by thread.
    with quiet(), runner.side_by_side() as start:
        outcome = _analyse(release.subject, config, runner, start)
    return release.outcome(outcome)


def _analyse(subject: Subject, config: Config, runner: Runner, start: Start) -> Outcome:
    # Whatever can be wrong with the config is found before the work starts.
    settings, model, features = resolve(config, subject), subject.model, subject.features
    check_names(subject, config.expect, config.report.labels)
    named, chosen = (
        named_groups(settings.groups.named, features),
        cases.chosen_rows(subject.held_out, settings.cases),
    )
    plan = plan_reasons(subject, config.reasons, named, settings)
    sampled, skips, threads, gate = (
        sampled_rows(subject, settings),
        Skips(),
        runner.jobs,
        settings.gate,
    )

    refitted = Refitted(sampled, settings, runner, start)
    runner.begin("Explaining the model", part_done=0.25)
    unscored = Skip(subject.unscored) if subject.unscored else None
    scored = skips.unless(
        "scores", unscored or performance.measure_performance(subject, sampled.train, threads)
    )
    # It fills the core that the steps on one thread leave idle.
    described = start(lambda: summary.data_summary(subject, config.data.weight, gate))
    earlier = training_sample(sampled, settings)
    shap = attribution.explain_held_out(subject, settings, chosen, earlier, threads)
    explained = skips.unless("shap", shap)
    order = _by_size(explained.importance()) if explained else list(range(len(features)))
    runner.begin("Shuffling columns", part_done=0.5)
    grouping = find_groups(sampled, settings, named, order)
    shuffles = NO_SHUFFLES
    if scored:
        shuffles = shuffle(model, sampled.held_out, grouping, settings, threads)
    order = order if explained else _by_size(shuffles.importance)
    leading = order[:LEADING]
    refitted.go_on(shap, order, grouping, shuffles)
    runner.begin("Measuring effects", part_done=0.6)
    pairs = effects.pair_up(subject, shap, leading, settings.shap.interaction_rows, threads)
    paired = None if isinstance(pairs, Skip) else pairs
    everyone, people, told = People(model, sampled.train, gate, threads), np.empty(0), []
    if explained:
        people = everyone.behind(explained.sample)
        made = cases.Cases(subject, explained, scored, people, gate)
        told = made.listed(chosen, settings.privacy.show_values)
    snapshot, drift, drifted = measure_drift(sampled, settings, explained, people, threads)
    outcomes, calibrated = None, skipped("miscalibrated", subject.unscored or "no_target")
    if scored:
        outcomes, calibrated = compare_outcomes(subject, scored, everyone, gate)
    directions, expected = find_directions(
        subject, explained, shuffles.errors_above_zero, people, config.expect, gate
    )
    sliced = Sliced(subject, shap, config.segments, settings, threads)
    (segments, weak), (protected, proxies) = break_down(sliced), find_proxies(sliced)
    staged = stages(sampled, settings, shap, leading, threads)
    if plan:
        runner.begin("Giving reasons")
    given = plan and give_reasons(subject, sampled, plan, shap.background, settings, runner)

    runner.begin("Refitting")
    refit, verdicts = refitted.fidelity(), refitted.verdicts()
    reproduced = None if isinstance(refit, Skip) else refit
    design = skips.unless("drop_column", verdicts.design)
    selection = skips.unless("selection", refitted.selection())
    noise = skips.unless("noise_line", refitted.noise())
    if stable := skips.unless("stability", refitted.stability()):
        stable.features = [stable.features[column] for column in order]
    skips.unless("interactions", pairs)
    runner.begin("Checking", part_done=0.9)

    review = Review(
        model=summary.model_summary(subject),
        data=described(),
        metric=settings.metric.name,
        verdict_metric=settings.verdict_metric.name,
        alpha=settings.verdicts.alpha,
        verdict_rule="margin",
        scores=performance.scores(scored, model.task, settings.metric) if scored else [],
        class_scores=performance.class_scores(scored.held_out, subject.classes, gate)
        if scored
        else [],
        outcomes=outcomes,
        snapshot=snapshot,
        drift=drift,
        directions=directions,
        segments=segments,
        protected=protected,
        reasons=given and given.summary,
        importance=_importance(subject, explained, shuffles, verdicts),
        class_importance=attribution.class_importance(subject, explained) if explained else [],
        permutation_rows=len(sampled.held_out) if scored else 0,
        permutation_repeats=settings.permutation.repeats if scored else 0,
        evidence=verdicts.features,
        groups=verdicts.groups,
        no_evidence=verdicts.no_evidence,
        drop_design=design,
        selection=selection,
        attribution=explained and attribution.attribution(subject, settings, explained, threads),
        mode_gap=explained and attribution.mode_gap(explained, features),
        refit=reproduced and reproduced.summary,
        noise_line=noise,
        stability=stable,
        dependence=effects.dependence(subject, explained, leading, paired, gate)
        if explained
        else [],
        interactions=paired and paired.summary,
        cases=told,
        splits=skips.unless("splits", column_splits(subject, order, gate)) or [],
        stages=skips.unless("stages", staged),
        primer=solve_game(PRIMER_PAYOFFS),
        skipped=skips.listed,
    )
    exactness = explained.exactness if explained else []
    asked: dict[str, JsonValue] = {"expect": {**config.expect}} if config.expect else {}
    if segments or protected:
        asked |= flatten({"segments": config.segments.model_dump()})
    if given:
        asked |= flatten({"reasons": config.reasons.model_dump()})
    return Outcome(
        study=review,
        used=subject.used | asked | settings_used(settings, sampled, review, exactness),
        packages=model.packages,
        exactness=exactness,
        checks=[
            *subject.checks,
            *exactness_checks(exactness),
            *model_checks(subject, settings, scored, explained, reproduced),
            *drifted,
            calibrated,
            *expected,
            *weak,
            *proxies,
            *data_checks(subject, sampled, settings, order),
        ],
        rows=with_predictions(
            chart_rows(subject, explained, leading, paired, people, gate), subject, threads
        ),
        inputs=subject.inputs,
        reasons=given and given.lines,
    )


def sampled_rows(subject: Subject, settings: Settings) -> Subject:
    """The subject with only the rows that shuffles and refits learn from and are scored on."""

    def sample(rows: Rows, count: int, purpose: str) -> Rows:
        return sample_of(rows, count, generator(settings.seed, purpose), subject.model.task)

    return replace(
        subject,
        held_out=sample(subject.held_out, settings.permutation.rows, "tested"),
        train=subject.train and sample(subject.train, settings.refit.rows, "training"),
    )


def _by_size(values: np.ndarray) -> list[int]:
    return np.argsort(-values, kind="stable").tolist()


def _importance(
    subject: Subject,
    explained: attribution.Explained | None,
    shuffles: Shuffles,
    verdicts: Verdicts,
) -> list[Importance]:
    features, rows = subject.features, []
    if explained:
        for mode in explained.modes:
            rows += importance_rows(mode, features, explained.importance(mode))
    if not subject.unscored:
        rows += importance_rows("permutation", features, shuffles.importance)
    if losses := verdicts.score_losses:
        rows += importance_rows("drop_column", [features[c] for c in losses], [*losses.values()])
    if subject.model.has("gain"):
        rows += importance_rows("gain", features, subject.model.gain())
    return rows
