"""An experiment's methods scored against the truth."""

import numpy as np

from reportgen.record.privacy import Floats
from reportgen.render.document import Findings, NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.experiment.conditions import condition_figures, trial_lines, truth_measure
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import percent
from reportgen.render.tables import CsvTables
from reportgen.terms import Method

# An error below this is as good as none, and is no base for a ratio.
VISIBLE_SHARE = 0.005


def section(view: ExperimentView) -> Section:
    words, methods, trials = view.words, view.methods, view.trials
    measures = [truth_measure(view, "misattribution", methods)]
    if trials.with_role("signal"):
        measures.append(truth_measure(view, "share_error", methods))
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
    if not view.trials.with_role("signal"):
        return {5: view.words("finding.no_truth")}
    return {8 if view.experiment.population else 60: _against_truth(view)}


def _mean(values: Floats) -> float | None:
    """Over the trials that have one."""
    return float(np.nanmean(values)) if np.isfinite(values).any() else None


def _table(view: ExperimentView) -> TableBlock:
    words, score = view.words, view.trials.truth_score

    def cell(method: Method, name: str) -> str:
        if name != "rank_errors":
            return percent(_mean(score(method, name)), 2)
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
        mode: percent(_mean(trials.truth_score(mode, "share_error"))) for mode in view.modes
    }
    counts = clauses({method: f"{count:,}" for method, count in wrong.items()})
    key = "finding.rank_errors" if any(wrong.values()) else "finding.no_rank_errors"
    return words.sentences(
        words("finding.share_error", clauses=clauses(misplaced)) if misplaced else None,
        words(key, pairs=pairs, clauses=counts) if pairs else None,
    )


def telling_error(view: ExperimentView) -> str:
    """The error against the truth that the grid moves by the larger factor."""

    def factor(name: str) -> float:
        means = view.trials.by_condition(view.trials.truth_score(view.lead_method, name))
        return float(means.max() / max(means.min(), VISIBLE_SHARE))

    return max(view.error_names, key=factor, default="misattribution")
