"""How an experiment's scores and errors move as its models train."""

from collections.abc import Callable

import numpy as np

from reportgen.record.experiment import Trial, TrialStage
from reportgen.render import charts
from reportgen.render.charts.style import SERIES_LOOKS
from reportgen.render.document import Block, Figure, Findings, NumberColumn, Section, TableBlock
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
    staged = [trial for trial in view.trials.all if trial.stages]
    if not staged:
        return {}
    at = _moments(staged)
    held = {f"at_{moment}": _mean(stages, "misattribution") for moment, stages in at.items()}
    if any(stage.truth.row_error is None for stage in at["last"]):
        return {20: view.words("finding.stage_shares", **held)}
    errors = {f"error_{moment}": _mean(stages, "row_error") for moment, stages in at.items()}
    before = sum(a.round < b.round for a, b in zip(at["closest"], at["best"], strict=True))
    return {20: view.words("finding.stages", **held, **errors, before=before, trials=len(staged))}


def _moments(trials: list[Trial]) -> dict[str, list[TrialStage]]:
    return {
        "best": [next(s for s in t.stages if s.round == t.best_round) for t in trials],
        # The checkpoint whose SHAP values are nearest to the truth, row by row.
        "closest": [min(t.stages, key=lambda s: s.truth.row_error or 0) for t in trials],
        "last": [trial.stages[-1] for trial in trials],
    }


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
                charts.lines.RoundCurve(rounds, values.mean(axis=0), look, marked=nearest)
            )
        if label := view.condition(condition):
            key.append((label, look))
    stamp = view.methods_stamp([view.experiment.stage_mode] if view.experiment.stage_mode else [])
    panels = [panel for panel, _ in readings]
    caption = words("stages.trial_figure", shown=len(panels[0].curves), total=len(by_condition))
    figure = Figure("stages", caption, stamp, caption)
    return charts.lines.curves_by_round(figure, panels, key, words("stages.round"))


def _stage_table(view: ExperimentView, by_condition: dict[int, list[Trial]]) -> TableBlock:
    words, conditions = view.words, [_moments(trials) for trials in by_condition.values()]

    def cell(at: dict[str, list[TrialStage]], name: str, moment: str) -> str:
        if (name == "row_error" or moment == "closest") and np.isnan(
            _mean(at["last"], "row_error")
        ):
            return ABSENT
        if name == "round":
            return fixed(np.median([stage.round for stage in at[moment]]), 0)
        return percent(_mean(at[moment], name))

    columns = []
    for name, group, moments in (
        ("round", "stages.round", ["best", "closest"]),
        ("misattribution", "truth.misattribution", ["best", "last"]),
        ("row_error", "truth.row_error", ["best", "closest", "last"]),
    ):
        for moment in moments:
            cells = [cell(at, name, moment) for at in conditions]
            columns.append(NumberColumn(words(f"stages.{moment}"), cells, words(group)))
    return condition_table(view, words("stages.table"), columns, list(by_condition))
