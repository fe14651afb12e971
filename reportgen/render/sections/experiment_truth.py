"""An experiment's methods scored against the truth, at the end of training and along it."""

from collections.abc import Callable

import numpy as np

from reportgen.record.experiment import Trial, TrialStage
from reportgen.render.charts.lines import Curve, CurvePanel, curves_by_round
from reportgen.render.charts.sheet import Caption
from reportgen.render.charts.style import SERIES_LOOKS
from reportgen.render.document import Badge, Block, Column, Figure, Section, Table, text_column
from reportgen.render.numbers import ABSENT, fixed, percent
from reportgen.render.sections.experiment_charts import (
    MOST_CONDITIONS,
    condition_caption,
    condition_cells,
    condition_columns,
    condition_figures,
    truth_measure,
)
from reportgen.render.trials import best_stage, closest_stage
from reportgen.render.views import ExperimentView

Reading = Callable[[TrialStage], float | None]


def truth(view: ExperimentView) -> Section:
    words, methods, trials = view.words, view.experiment.methods, view.trials
    measures = [truth_measure(view, name, methods) for name in ("misattribution", "share_error")]
    if np.isfinite(trials.truth_score(view.lead_method, "row_error")).any():
        measures.append(truth_measure(view, "row_error", view.modes))
    rows: list[list[str | Badge]] = []
    for method in methods:
        wrong, pairs = (trials.truth_score(method, n).sum() for n in ("rank_errors", "rank_pairs"))
        rows.append(
            [
                view.method(method),
                percent(trials.truth_score(method, "misattribution").mean(), 2),
                percent(trials.truth_score(method, "share_error").mean(), 2),
                words("of", count=int(wrong), total=int(pairs)),
                percent(trials.truth_score(method, "row_error").mean(), 2),
            ]
        )
    names = ("misattribution", "share_error", "rank_errors", "row_error")
    columns = [
        text_column(words("method_column")),
        *(Column(words(f"truth.{n}")) for n in names),
    ]
    blocks: list[Block] = [
        Table(words("truth.table"), columns, rows),
        *condition_figures(view, "truth", words("truth.figure"), measures, methods),
    ]
    return Section("truth", words("truth.title"), words("truth.guide"), blocks)


def stages(view: ExperimentView) -> Section | None:
    by_condition: dict[int, list[Trial]] = {}
    for trial in view.trials.all:
        if trial.stages:
            by_condition.setdefault(trial.condition, []).append(trial)
    if not by_condition:
        return None
    blocks: list[Block] = [_stage_figure(view, by_condition), _stage_table(view, by_condition)]
    return Section("stages", view.words("stages.title"), view.words("stages.trial_guide"), blocks)


def _stage_figure(view: ExperimentView, by_condition: dict[int, list[Trial]]) -> Figure:
    words = view.words
    readings: list[tuple[CurvePanel, Reading]] = [
        (CurvePanel(words("stages.held_out", metric=view.metric)), lambda s: s.held_out_score),
        (CurvePanel(words("truth.misattribution"), percent=True), lambda s: s.truth.misattribution),
        (CurvePanel(words("truth.row_error"), percent=True), lambda s: s.truth.row_error),
    ]
    key = []
    for (condition, trials), look in zip(by_condition.items(), SERIES_LOOKS, strict=False):
        at_round = [{stage.round: stage for stage in trial.stages} for trial in trials]
        rounds = sorted(set.intersection(*(set(stages) for stages in at_round)))
        best = np.median([trial.best_round or 1 for trial in trials])
        nearest = int(np.abs(np.log(np.array(rounds) / best)).argmin())
        for panel, read in readings:
            values = np.array([[read(stages[r]) for r in rounds] for stages in at_round], float)
            panel.curves.append(Curve(rounds, values.mean(axis=0), look, marked=nearest))
        if label := view.condition(condition):
            key.append((label, look))
    stamp = view.methods_stamp([view.experiment.stage_mode] if view.experiment.stage_mode else [])
    panels = [panel for panel, _ in readings]
    svg = curves_by_round(Caption("stages", stamp), panels, key, words("stages.round"))
    caption = words("stages.trial_figure", shown=len(panels[0].curves), total=len(by_condition))
    return Figure("stages", caption, stamp, caption, svg)


def _stage_table(view: ExperimentView, by_condition: dict[int, list[Trial]]) -> Table:
    words = view.words
    rounds, wrong, error = (
        words(k) for k in ("stages.round", "truth.misattribution", "truth.row_error")
    )
    best, closest, last = (words(f"stages.{key}") for key in ("best", "closest", "last"))
    headings = [(rounds, best), (rounds, closest), (wrong, best), (wrong, last)]
    headings += [(error, best), (error, closest), (error, last)]
    rows: list[list[str | Badge]] = []
    for condition, trials in list(by_condition.items())[:MOST_CONDITIONS]:
        moments = [(best_stage(t), closest_stage(t), t.stages[-1]) for t in trials]
        at_best, at_closest, at_last = zip(*moments, strict=True)
        by_row = all(stage.truth.row_error is not None for stage in at_last)
        rows.append(
            [
                *condition_cells(view, condition),
                fixed(np.median([s.round for s in at_best]), 0),
                fixed(np.median([s.round for s in at_closest]), 0) if by_row else ABSENT,
                *(
                    percent(np.mean([s.truth.misattribution for s in at]))
                    for at in (at_best, at_last)
                ),
                *(
                    percent(np.mean([s.truth.row_error for s in at])) if by_row else ABSENT
                    for at in (at_best, at_closest, at_last)
                ),
            ]
        )
    columns = [*condition_columns(view), *(Column(title, group=group) for group, title in headings)]
    return Table(condition_caption(view, words("stages.table")), columns, rows)
