"""An experiment's set-up, and how well its models predict."""

from reportgen.record.experiment import RELATED
from reportgen.render.document import Block, Code, Paragraph, Section
from reportgen.render.experiment.arrays import ROLES
from reportgen.render.experiment.conditions import condition_table, four_decimals
from reportgen.render.experiment.view import ExperimentView


def section(view: ExperimentView) -> Section:
    words, trials = view.words, view.trials
    phrases = "population" if view.experiment.population else "set_up"
    roles = [
        words(
            f"{'set_up' if role == 'signal' else phrases}.{role}",
            features=features,
            related=RELATED,
        )
        for role in ROLES
        if (features := trials.with_role(role))
    ]
    rows = words(
        "set_up.rows", training=view.count("training_rows"), held_out=view.count("held_out_rows")
    )
    names = ("held_out_score", "baseline_score", "training_score")
    columns = [
        four_decimals(words(f"score.{n}"), trials.by_condition(trials.field(n))) for n in names
    ]
    table = condition_table(view, words("set_up.table", metric=view.metric), columns)
    formula: list[Block] = [Code(view.experiment.formula)] if view.experiment.formula else []
    blocks = [*formula, Paragraph(words.sentences(*roles, rows, *_of_the_data(view))), table]
    return Section(blocks, words(f"{phrases}.guide"), words("set_up.title"))


def _of_the_data(view: ExperimentView) -> list[str | None]:
    if not (population := view.experiment.population):
        return []
    most = max(trial.training_rows + trial.held_out_rows for trial in view.trials.all)
    return [
        view.words("population.repeated", rows=population.rows) if most > population.rows else None,
        view.words("population.gaps") if population.fills_gaps else None,
    ]
