"""An experiment's set-up, its shares, and the appendix of all trials."""

from collections import Counter

from reportgen.render.document import (
    Badge,
    Block,
    Code,
    Column,
    Paragraph,
    Section,
    Table,
    text_column,
)
from reportgen.render.numbers import ABSENT, fixed
from reportgen.render.sections.experiment_charts import (
    condition_caption,
    condition_cells,
    condition_columns,
    condition_rows,
)
from reportgen.render.sections.experiment_front import share_figures, shows_every_share
from reportgen.render.trials import ROLES
from reportgen.render.views import ExperimentView, Tracked
from reportgen.terms import Method

MOST_TRIALS = 120
CHARACTERS_ACROSS = 115


def set_up(view: ExperimentView) -> Section:
    words, trials = view.words, view.trials
    roles = [
        words(f"set_up.{role}", features=features)
        for role in ROLES
        if (features := trials.with_role(role))
    ]
    rows = words(
        "set_up.rows", training=view.count("training_rows"), held_out=view.count("held_out_rows")
    )
    names = ("held_out_score", "baseline_score", "training_score")
    scores = [[fixed(mean, 4) for mean in trials.by_condition(trials.field(n))] for n in names]
    table = Table(
        condition_caption(view, words("set_up.table", metric=view.metric)),
        [*condition_columns(view), *(Column(words(f"score.{name}")) for name in names)],
        condition_rows(view, scores),
    )
    formula: list[Block] = [Code(view.experiment.formula)] if view.experiment.formula else []
    blocks = [*formula, Paragraph(words.sentences(*roles, rows)), table]
    return Section("performance", words("set_up.title"), words("set_up.guide"), blocks)


def shares(view: ExperimentView) -> Section:
    words, trials = view.words, view.trials
    blocks: list[Block] = [] if shows_every_share(view) else [*share_figures(view)]
    for method in view.experiment.methods:
        means = [trials.by_condition(trials.share(method, item.features)) for item in view.columns]
        blocks.append(
            Table(
                condition_caption(view, words("shares.table", method=view.method(method))),
                [*condition_columns(view), *(Column(item.label) for item in view.columns)],
                condition_rows(view, [[fixed(mean, 4) for mean in column] for column in means]),
            )
        )
    blocks.append(_leaders(view))
    return Section("shares", words("shares.title"), words("shares.guide"), blocks)


def all_trials(view: ExperimentView) -> Section:
    words, methods = view.words, view.experiment.methods
    # A total is left out where its parts are listed.
    items = view.columns[:-1] if len(view.columns) > len(view.tracked) else view.columns
    labels = (view.condition(index) for index in range(len(view.experiment.conditions)))
    room = CHARACTERS_ACROSS - max(map(len, labels))
    together = max(room // (len("0.0000 ") * len(items)), 1)
    blocks: list[Block] = [
        _trial_table(view, methods[start : start + together], items)
        for start in range(0, len(methods), together)
    ]
    return Section("trials", words("trials.title"), words("trials.guide"), blocks, appendix=True)


def _trial_table(view: ExperimentView, methods: list[Method], items: list[Tracked]) -> Table:
    words, trials = view.words, view.trials
    columns = [
        *condition_columns(view),
        text_column("seed"),
        *(Column(item.label, group=view.method(method)) for method in methods for item in items),
    ]
    values = [trials.share(method, item.features) for method in methods for item in items]
    rows: list[list[str | Badge]] = [
        [
            *condition_cells(view, trial.condition),
            str(trial.seed),
            *(fixed(column[index], 4) for column in values),
        ]
        for index, trial in enumerate(trials.all[:MOST_TRIALS])
    ]
    caption = words("trials.table", shown=len(rows), total=len(trials.all))
    return Table(caption, columns, rows, dense=True)


def _leaders(view: ExperimentView) -> Table:
    words, leaders = view.words, view.trials.leaders
    counts = {method: Counter(names) for method, names in leaders.items()}
    names = [name for name, _ in sum(counts.values(), Counter[str | None]()).most_common(10)]
    rows: list[list[str | Badge]] = [
        [
            words("shares.tie") if name is None else name,
            *(str(counts[method][name] or ABSENT) for method in leaders),
        ]
        for name in names
    ]
    columns = [text_column(words("feature")), *(Column(view.short_method(m)) for m in leaders)]
    return Table(words("shares.leaders", trials=len(view.trials.all)), columns, rows)
