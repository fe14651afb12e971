"""An experiment's methods scored against the truth."""

import numpy as np

from reportgen.record.privacy import Floats
from reportgen.render.document import Findings, NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.experiment.conditions import condition_figures, trial_lines, truth_measure
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import percent, written
from reportgen.render.tables import CsvTables
from reportgen.terms import Method

# Below this, a share of the importance rounds to nothing in the sentence that would state it.
VISIBLE_SHARE = 0.005


def section(view: ExperimentView) -> Section:
    words, methods, trials = view.words, view.methods, view.trials
    measures = [truth_measure(view, name, methods) for name in ("misattribution", "share_error")]
    if np.isfinite(trials.truth_score(view.lead_method, "row_error")).any():
        measures.append(truth_measure(view, "row_error", view.modes))
    figures = condition_figures(view, "truth", words("truth.figure"), measures, methods)
    return Section([_table(view), *figures])


def tables(view: ExperimentView) -> CsvTables:
    return {
        "truth": trial_lines(view, lambda trial: trial.features),
        "truth_scores": trial_lines(view, lambda trial: trial.truth),
    }


def findings(view: ExperimentView) -> Findings:
    # With no proxy to follow along one axis, the effect of the axes is the news.
    is_news = not view.noise or not view.trials.with_role("proxy") or len(view.experiment.axes) > 1
    return {60: _against_truth(view), 25 if is_news else 70: _strongest_axis(view)}


def _table(view: ExperimentView) -> TableBlock:
    words, score = view.words, view.trials.truth_score

    def cell(method: Method, name: str) -> str:
        if name != "rank_errors":
            return percent(score(method, name).mean(), 2)
        wrong, pairs = (int(score(method, n).sum()) for n in ("rank_errors", "rank_pairs"))
        return words("of", count=wrong, total=pairs)

    columns = [TableColumn(words("method_column"), [view.method(m) for m in view.methods])]
    for name in ("misattribution", "share_error", "rank_errors", "row_error"):
        columns.append(NumberColumn(words(f"truth.{name}"), [cell(m, name) for m in view.methods]))
    return TableBlock(words("truth.table"), columns)


def _against_truth(view: ExperimentView) -> str:
    """Ranks compare across methods. Shares do not: only SHAP is on the truth's scale."""
    words, trials, methods = view.words, view.trials, view.methods
    wrong = {method: int(trials.truth_score(method, "rank_errors").sum()) for method in methods}
    pairs = int(trials.truth_score(methods[0], "rank_pairs").sum())

    def clauses(values: dict[Method, str]) -> list[str]:
        return [
            words("finding.under.method", share=value, method=view.inline_method(method))
            for method, value in values.items()
        ]

    misplaced: dict[Method, str] = {
        mode: percent(trials.truth_score(mode, "share_error").mean()) for mode in view.modes
    }
    counts = clauses({method: f"{count:,}" for method, count in wrong.items()})
    key = "finding.rank_errors" if any(wrong.values()) else "finding.no_rank_errors"
    return words.sentences(
        words("finding.share_error", clauses=clauses(misplaced)) if misplaced else None,
        words(key, pairs=pairs, clauses=counts),
    )


def telling_error(view: ExperimentView) -> str:
    """The error against the truth that the grid moves by the larger factor."""

    def factor(name: str) -> float:
        means = view.trials.by_condition(view.trials.truth_score(view.lead_method, name))
        return float(means.max() / max(means.min(), VISIBLE_SHARE))

    return max(view.error_names, key=factor)


def _strongest_axis(view: ExperimentView) -> str | None:
    """The axis along which the distance from the truth moves most."""
    words, trials, method = view.words, view.trials, view.lead_method

    def by_level(axis: str, name: str) -> Floats:
        positions = trials.levels(axis)[1]
        return np.bincount(positions, trials.truth_score(method, name)) / np.bincount(positions)

    if not (axes := view.varied_axes):
        return None
    moving = [
        name
        for name in (telling_error(view), *view.error_names)
        if any(np.ptp(by_level(axis, name)) >= VISIBLE_SHARE for axis in axes)
    ]
    if not moving:
        return words("finding.no_axis", axes=list(map(view.axis, axes)))
    axis = max(axes, key=lambda axis: np.ptp(by_level(axis, moving[0])))
    means, levels = by_level(axis, moving[0]), trials.levels(axis)[0]
    best, worst = int(means.argmin()), int(means.argmax())
    moves = [
        words(
            f"finding.moves.{name}",
            start=by_level(axis, name)[best],
            end=by_level(axis, name)[worst],
        )
        for name in view.error_names
    ]
    return words(
        "finding.axis" if len(axes) > 1 else "finding.only_axis",
        axis=view.axis(axis),
        method=view.inline_method(method),
        best=written(levels[best]),
        worst=written(levels[worst]),
        moves=moves,
    )
