"""Where the two modes of SHAP part."""

from reportgen.render.document import (
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.experiment.conditions import (
    NEUTRAL,
    Quantity,
    condition_figures,
    condition_table,
    four_decimals,
)
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import fixed
from reportgen.terms import MODES


def section(view: ExperimentView) -> Section | None:
    trials, words = view.trials, view.words
    if not trials.has_both_modes:
        return None
    by_gap = sorted(view.tracked, key=lambda item: -trials.gap(item.features).by_condition.size)
    widest = by_gap[: 3 if len(view.experiment.axes) < 2 else 2]
    measures = [
        Quantity(item.label, [(trials.mode_difference(item.features), NEUTRAL)], signed=True)
        for item in view.tracked
        if item in widest
    ]
    row_gaps = trials.by_condition(trials.field("row_gap"))
    summary = words.sentences(
        order_by_mode(view), words("modes.row_gap", share=view.span(row_gaps))
    )
    figures = condition_figures(view, "modes", words("modes.trial_figure"), measures, [*view.modes])
    return Section([Paragraph(summary), *figures, _peaks(view), _gaps_by_condition(view)])


def order_by_mode(view: ExperimentView) -> str:
    trials = view.trials
    leaders = zip(*(trials.leaders[mode] for mode in view.modes), strict=True)
    changed = sum(path != interventional for path, interventional in leaders)
    reordered = int(trials.modes_order_differs(trials.with_role("signal", "proxy")).sum())
    key = "changed_leader" if changed else "changed_order" if reordered else "kept_order"
    return view.words(f"finding.{key}", count=changed or reordered, trials=len(trials.all))


def findings(view: ExperimentView) -> Findings:
    """Of the proxy that differs most, since the mode is supposed to matter there."""
    trials = view.trials
    if not trials.has_both_modes:
        return {}
    sizes = {name: trials.gap([name]).by_condition.size for name in trials.roles}
    overall = max(sizes, key=sizes.__getitem__)
    feature = max(trials.with_role("proxy"), key=sizes.__getitem__, default=overall)
    gap = trials.gap([feature])
    sentence = view.words(
        "finding.mode_gap",
        feature=feature,
        mean=gap.by_condition.size,
        at=view.at_condition(gap.by_condition.where),
        single=gap.by_trial.size,
        trial=view.trial(gap.by_trial.where),
        higher=gap.interventional_higher,
        trials=gap.trials,
    )
    largest = view.words("finding.largest_gap", feature=overall, mean=sizes[overall])
    return {30: view.words.sentences(sentence, largest if overall != feature else None)}


def _peaks(view: ExperimentView) -> TableBlock:
    words = view.words
    means, single = words("modes.seed_means"), words("modes.one_trial")
    path, interventional = map(view.short_method, MODES)
    size, where = words("modes.gap"), words("modes.where")
    gaps = [view.trials.gap(item.features) for item in view.tracked]
    higher = [words("of", count=gap.interventional_higher, total=gap.trials) for gap in gaps]
    columns = [
        TableColumn(words("feature"), [item.label for item in view.tracked]),
        NumberColumn(size, [fixed(gap.by_condition.size, 6) for gap in gaps], means),
        TableColumn(where, [view.condition(gap.by_condition.where) for gap in gaps], means),
        four_decimals(size, [gap.by_trial.size for gap in gaps], single),
        TableColumn(where, [view.trial(gap.by_trial.where) for gap in gaps], single),
        four_decimals(path, [gap.path_share for gap in gaps], single),
        four_decimals(interventional, [gap.interventional_share for gap in gaps], single),
        NumberColumn(words("modes.higher"), higher),
    ]
    return TableBlock(words("modes.peaks"), columns, totals=int(view.noise is not None))


def _gaps_by_condition(view: ExperimentView) -> TableBlock:
    columns = []
    for item in view.tracked:
        gaps = view.trials.by_condition(view.trials.mode_difference(item.features))
        columns.append(four_decimals(item.label, gaps, signed=True))
    return condition_table(view, view.words("modes.by_condition"), columns)
