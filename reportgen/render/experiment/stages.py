"""How an experiment's scores and errors move as its models train."""

from collections.abc import Callable

import numpy as np

from reportgen.record.experiment import Trial, TrialStage
from reportgen.render import charts
from reportgen.render.charts.style import SERIES_LOOKS
from reportgen.render.document import Block, Figure, Findings, NumberColumn, Section, Table
from reportgen.render.experiment.arrays import best_stage, closest_stage
from reportgen.render.experiment.conditions import condition_table, trial_lines
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import ABSENT, fixed, percent
from reportgen.render.tables import CsvTables

Reading = Callable[[TrialStage], float | None]


def section(view: ExperimentView) -> Section | None:
    by_condition: dict[int, list[Trial]] = {}
    for trial in view.trials.all:
        if trial.stages:
            by_condition.setdefault(trial.condition, []).append(trial)
    if not by_condition:
        return None
    blocks: list[Block] = [_stage_figure(view, by_condition), _stage_table(view, by_condition)]
    return Section(blocks, view.words("stages.trial_guide"))


def tables(view: ExperimentView) -> CsvTables:
    return {"stages": trial_lines(view, lambda trial: trial.stages)}


def findings(view: ExperimentView) -> Findings:
    return {20: _finding(view)}


def _finding(view: ExperimentView) -> str | None:
    staged = [trial for trial in view.trials.all if trial.stages]
    if not staged:
        return None
    best, closest = list(map(best_stage, staged)), list(map(closest_stage, staged))
    last = [trial.stages[-1] for trial in staged]

    held = {"at_best": _mean(best, "misattribution"), "at_last": _mean(last, "misattribution")}
    if any(stage.truth.row_error is None for stage in last):
        return view.words("finding.stage_shares", **held)
    return view.words(
        "finding.stages",
        **held,
        error_best=_mean(best, "row_error"),
        error_last=_mean(last, "row_error"),
        error_closest=_mean(closest, "row_error"),
        before=sum(low.round < top.round for low, top in zip(closest, best, strict=True)),
        trials=len(staged),
    )


def _mean(checkpoints: list[TrialStage], name: str) -> float:
    """NaN if a checkpoint lacks it."""
    return float(np.array([getattr(stage.truth, name) for stage in checkpoints], float).mean())


def _stage_figure(view: ExperimentView, by_condition: dict[int, list[Trial]]) -> Figure:
    words = view.words
    readings: list[tuple[charts.lines.CurvePanel, Reading]] = [
        (
            charts.lines.CurvePanel(words("stages.held_out", metric=view.metric)),
            lambda s: s.held_out_score,
        ),
        (
            charts.lines.CurvePanel(words("truth.misattribution"), percent=True),
            lambda s: s.truth.misattribution,
        ),
        (
            charts.lines.CurvePanel(words("truth.row_error"), percent=True),
            lambda s: s.truth.row_error,
        ),
    ]
    key = []
    for (condition, trials), look in zip(by_condition.items(), SERIES_LOOKS, strict=False):
        at_round = [{stage.round: stage for stage in trial.stages} for trial in trials]
        rounds = sorted(set.intersection(*(set(stages) for stages in at_round)))
        best = np.median([trial.best_round or 1 for trial in trials])
        nearest = int(np.abs(np.log(np.array(rounds) / best)).argmin())
        for panel, read in readings:
            values = np.array([[read(stages[r]) for r in rounds] for stages in at_round], float)
            panel.curves.append(
                charts.lines.Curve(rounds, values.mean(axis=0), look, marked=nearest)
            )
        if label := view.condition(condition):
            key.append((label, look))
    stamp = view.methods_stamp([view.experiment.stage_mode] if view.experiment.stage_mode else [])
    panels = [panel for panel, _ in readings]
    caption = words("stages.trial_figure", shown=len(panels[0].curves), total=len(by_condition))
    figure = Figure("stages", caption, stamp, caption)
    return charts.lines.curves_by_round(figure, panels, key, words("stages.round"))


def _stage_table(view: ExperimentView, by_condition: dict[int, list[Trial]]) -> Table:
    words, groups = view.words, by_condition.values()
    at = {
        "best": [list(map(best_stage, trials)) for trials in groups],
        "closest": [list(map(closest_stage, trials)) for trials in groups],
        "last": [[trial.stages[-1] for trial in trials] for trials in groups],
    }
    by_row = [np.isfinite(_mean(stages, "row_error")) for stages in at["last"]]

    def column(name: str, moment: str) -> NumberColumn:
        cells = [
            fixed(np.median([s.round for s in stages]), 0)
            if name == "round"
            else percent(_mean(stages, name))
            for stages in at[moment]
        ]
        if name == "row_error" or moment == "closest":
            cells = [cell if known else ABSENT for cell, known in zip(cells, by_row, strict=True)]
        group = words("stages.round" if name == "round" else f"truth.{name}")
        return NumberColumn(words(f"stages.{moment}"), cells, group)

    shown = {"round": ["best", "closest"], "misattribution": ["best", "last"], "row_error": [*at]}
    columns = [column(name, moment) for name, moments in shown.items() for moment in moments]
    return condition_table(view, words("stages.table"), columns, list(by_condition))
