"""The appendix of all trials."""

from reportgen.render.document import Block, Section, TableBlock, TableColumn
from reportgen.render.experiment.conditions import condition_columns, four_decimals
from reportgen.render.experiment.view import ExperimentView, Tracked
from reportgen.render.tables import CsvTables
from reportgen.terms import Method

MOST_TRIALS = 120
CHARACTERS_ACROSS = 115


def section(view: ExperimentView) -> Section:
    methods = view.methods
    # A total is left out where its parts are listed.
    items = view.columns[:-1] if len(view.columns) > len(view.tracked) else view.columns
    labels = (view.condition(index) for index in range(len(view.experiment.conditions)))
    room = CHARACTERS_ACROSS - max(map(len, labels))
    # A heading wraps between its words, but not inside one.
    widths = (max(map(len, ["0.0000", *item.label.split()])) + 1 for item in items)
    together = max(room // sum(widths), 1)
    blocks: list[Block] = [
        _trial_table(view, methods[start : start + together], items)
        for start in range(0, len(methods), together)
    ]
    return Section(blocks, appendix=True)


def tables(view: ExperimentView) -> CsvTables:
    lists = {"condition", "features", "importance", "truth", "stages", "verdicts"}
    conditions = view.experiment.conditions
    lines = (
        conditions[t.condition] | {"seed": t.seed} | t.model_dump(exclude=lists)
        for t in view.trials.all
    )
    return {"trials": lines}


def _trial_table(view: ExperimentView, methods: list[Method], items: list[Tracked]) -> TableBlock:
    trials, shown = view.trials, view.trials.all[:MOST_TRIALS]
    columns = condition_columns(view, [trial.condition for trial in shown])
    columns.append(TableColumn("seed", [str(trial.seed) for trial in shown]))
    columns += [
        four_decimals(item.label, trials.share(m, item.features)[:MOST_TRIALS], view.method(m))
        for m in methods
        for item in items
    ]
    caption = view.words("trials.table", shown=len(shown), total=len(trials.all))
    return TableBlock(caption, columns, dense=True)
