"""Each method's shares, and the feature that it puts first."""

from collections import Counter

import numpy as np

from reportgen.render.charts.style import METHOD_LOOKS, REFERENCE
from reportgen.render.document import (
    Block,
    Figure,
    Findings,
    NumberColumn,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.experiment.conditions import (
    Quantity,
    condition_figures,
    condition_table,
    four_decimals,
    trial_lines,
)
from reportgen.render.experiment.modes import order_by_mode
from reportgen.render.experiment.view import ExperimentView, Tracked
from reportgen.render.numbers import ABSENT
from reportgen.render.tables import CsvTables


def section(view: ExperimentView) -> Section:
    blocks: list[Block] = [] if shows_every_share(view) else [*share_figures(view)]
    for method in view.methods:
        columns = [four_decimals(c.label, view.means(method, c.features)) for c in view.columns]
        caption = view.words("shares.table", method=view.method(method))
        blocks.append(condition_table(view, caption, columns))
    return Section([*blocks, _leaders(view)])


def tables(view: ExperimentView) -> CsvTables:
    return {"importance": trial_lines(view, lambda trial: trial.importance)}


def shows_every_share(view: ExperimentView) -> bool:
    """Whether page one has room for a panel of each tracked share."""
    return len(view.tracked) <= 3 and len(view.experiment.axes) <= 1


def share_figures(view: ExperimentView) -> list[Figure]:
    measures = [_share_measure(view, tracked) for tracked in view.tracked]
    caption, tall = view.words("shares.figure"), not view.record.baseline
    return condition_figures(view, "shares", caption, measures, view.methods, tall=tall)


def _share_measure(view: ExperimentView, tracked: Tracked) -> Quantity:
    looks = [*((method, METHOD_LOOKS[method]) for method in view.methods), (None, REFERENCE)]
    series = [(view.trials.share(method, tracked.features), look) for method, look in looks]
    return Quantity(tracked.label, series)


def _leaders(view: ExperimentView) -> TableBlock:
    words, leaders = view.words, view.trials.leaders
    counts = {method: Counter(names) for method, names in leaders.items()}
    names = [name for name, _ in sum(counts.values(), Counter[str | None]()).most_common(10)]
    labels = [words("shares.tie") if name is None else name for name in names]
    columns = [TableColumn(words("feature"), labels)]
    for method, count in counts.items():
        cells = [str(count[name] or ABSENT) for name in names]
        columns.append(NumberColumn(view.short_method(method), cells))
    return TableBlock(words("shares.leaders", trials=len(view.trials.all)), columns)


def findings(view: ExperimentView) -> Findings:
    trials, words = view.trials, view.words
    firsts = Counter(name for names in trials.leaders.values() for name in names)
    total = firsts.total()
    named = [(name, count) for name, count in firsts.most_common() if name is not None]
    if not named:
        return {10: words("finding.no_leader", total=total)}
    name, count = named[0]
    sentences = [words("finding.leader", feature=name, count=count, total=total)]
    if len(named) > 1:
        rival, wins = named[1]
        under = [view.inline_method(m) for m, names in trials.leaders.items() if rival in names]
        key = "runner_up_under" if 2 * len(under) <= len(trials.leaders) else "runner_up"
        sentences.append(words(f"finding.{key}", feature=rival, count=wins, methods=under))
    if idle := [name for name, _ in named if not np.nanmax(trials.share(None, [name]))]:
        sentences.append(words("finding.false_leader", features=idle))
    if trials.has_both_modes:
        sentences.append(order_by_mode(view))
    # On real columns the leader matters less than the nulls do, unless it is one of them.
    is_alarming = view.experiment.population and trials.with_role("signal") and name in idle
    return {5 if is_alarming else 10: words.sentences(*sentences)}
