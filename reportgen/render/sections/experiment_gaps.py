"""Where an experiment's methods part: the two modes, and the features that contribute nothing."""

import numpy as np

from reportgen.render.document import Badge, Block, Column, Paragraph, Section, Table, text_column
from reportgen.render.experiment_findings import (
    condition_means,
    families,
    order_by_mode,
    percent_range,
)
from reportgen.render.numbers import fixed
from reportgen.render.sections.experiment_charts import (
    NEUTRAL,
    Measure,
    condition_caption,
    condition_columns,
    condition_figures,
    condition_rows,
)
from reportgen.render.views import ExperimentView, Tracked


def modes(view: ExperimentView) -> Section | None:
    trials, words = view.trials, view.words
    if not trials.has_both_modes:
        return None
    by_gap = sorted(view.tracked, key=lambda item: -trials.gap(item.features).by_condition.size)
    widest = by_gap[: 3 if len(view.experiment.axes) < 2 else 2]
    measures = [
        Measure(item.label, [(trials.mode_difference(item.features), NEUTRAL)], signed=True)
        for item in view.tracked
        if item in widest
    ]
    row_gaps = trials.by_condition(trials.field("row_gap"))
    summary = words.sentences(
        order_by_mode(view), words("modes.row_gap", share=percent_range(view, row_gaps))
    )
    figures = condition_figures(view, "modes", words("modes.trial_figure"), measures, [*view.modes])
    blocks: list[Block] = [Paragraph(summary), *figures, _peaks(view), _gaps_by_condition(view)]
    return Section("modes", words("modes.title"), words("modes.guide"), blocks)


def misattribution(view: ExperimentView) -> Section | None:
    words, proxies = view.words, view.trials.with_role("proxy")
    idle = [item for item in view.tracked if item is view.noise or set(item.features) <= {*proxies}]
    if not idle:
        return None
    blocks: list[Block] = [_extremes(view, idle)]
    if view.noise:
        blocks.insert(0, Paragraph(_noise_by_family(view, view.noise)))
        blocks.append(_noise_by_condition(view, view.noise))
    title, guide = words("misattribution.title"), words("misattribution.guide")
    return Section("misattribution", title, guide, blocks)


def _peaks(view: ExperimentView) -> Table:
    words = view.words
    means, single = words("modes.seed_means"), words("modes.one_trial")
    columns = [
        text_column(words("feature")),
        Column(words("modes.gap"), group=means),
        Column(words("modes.where"), numeric=False, group=means),
        Column(words("modes.gap"), group=single),
        Column(words("modes.where"), numeric=False, group=single),
        Column(view.short_method("tree_path_dependent"), group=single),
        Column(view.short_method("interventional"), group=single),
        Column(words("modes.higher")),
    ]
    rows: list[list[str | Badge]] = []
    for item in view.tracked:
        gap = view.trials.gap(item.features)
        rows.append(
            [
                item.label,
                fixed(gap.by_condition.size, 6),
                view.condition(gap.by_condition.where),
                fixed(gap.by_trial.size, 4),
                view.trial(gap.by_trial.where),
                fixed(gap.path_share, 4),
                fixed(gap.interventional_share, 4),
                words("of", count=gap.interventional_higher, total=gap.trials),
            ]
        )
    return Table(words("modes.peaks"), columns, rows)


def _gaps_by_condition(view: ExperimentView) -> Table:
    trials = view.trials
    gaps = [trials.by_condition(trials.mode_difference(item.features)) for item in view.tracked]
    return Table(
        condition_caption(view, view.words("modes.by_condition")),
        [*condition_columns(view), *(Column(item.label) for item in view.tracked)],
        condition_rows(view, [[fixed(gap, 4, signed=True) for gap in column] for column in gaps]),
    )


def _noise_by_family(view: ExperimentView, noise: Tracked) -> str:
    sentences = []
    for key, methods in families(view).items():
        shares = np.concatenate([view.trials.share(method, noise.features) for method in methods])
        sentences.append(
            view.words(
                "misattribution.ranges",
                features=noise.features,
                method="SHAP" if key == "shap" else view.inline_method(methods[0]),
                by_condition=percent_range(view, condition_means(view, noise, methods)),
                by_trial=percent_range(view, shares, ".2%"),
            )
        )
    return view.words.sentences(*sentences)


def _extremes(view: ExperimentView, items: list[Tracked]) -> Table:
    words, trials = view.words, view.trials
    ends = [
        Column(words(end), group=words(f"misattribution.{scope}"))
        for scope in ("by_condition", "by_trial")
        for end in ("lowest", "highest")
    ]
    columns = [text_column(words("feature")), text_column(words("method_column")), *ends]
    rows: list[list[str | Badge]] = []
    for item in items:
        for method in view.experiment.methods:
            shares = trials.share(method, item.features)
            ranges = [
                fixed(end(values), 4)
                for values in (trials.by_condition(shares), shares)
                for end in (np.nanmin, np.nanmax)
            ]
            zeros = words(
                "of", count=int((shares == 0).sum()), total=int(np.isfinite(shares).sum())
            )
            rows.append([item.label, view.method(method), *ranges, zeros])
    columns.append(Column(words("misattribution.zeros")))
    return Table(words("misattribution.extremes"), columns, rows)


def _noise_by_condition(view: ExperimentView, noise: Tracked) -> Table:
    words, trials = view.words, view.trials
    means = {
        method: trials.by_condition(trials.share(method, noise.features))
        for method in view.experiment.methods
    }
    columns = [Column(view.short_method(m), group=words("share")) for m in means]
    cells = [[fixed(value, 4) for value in values] for values in means.values()]
    for other in ("tree_path_dependent", "permutation"):
        if "interventional" in means and other in means:
            group = words("misattribution.gap")
            columns.append(Column(view.short_method(other), group=group))
            cells.append([fixed(abs(gap), 4) for gap in means["interventional"] - means[other]])
    caption = condition_caption(view, words("misattribution.noise", features=noise.features))
    return Table(caption, [*condition_columns(view), *columns], condition_rows(view, cells))
