"""How often a review's verdicts fall on each kind of feature."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

from reportgen.record.experiment import TrialVerdict
from reportgen.render.document import (
    Block,
    Findings,
    NumberColumn,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.experiment.arrays import ROLES
from reportgen.render.experiment.conditions import condition_columns, condition_table
from reportgen.render.experiment.view import MOST_TRACKED, ExperimentView
from reportgen.render.numbers import ABSENT, percent
from reportgen.render.tables import CsvTables
from reportgen.terms import VERDICTS, Role, Verdict

PDF_ROWS = 12
# A feature whose mean loss is so many margins should never be called replaceable.
CLEARLY_WORTH = 2


@dataclass(frozen=True)
class _Case:
    """One feature in one trial."""

    condition: int
    seed: int
    role: Role
    margin: float | None
    said: TrialVerdict


def section(view: ExperimentView) -> Section | None:
    if not view.trials.has_verdicts:
        return None
    words, cases = view.words, list(_cases(view))
    by_condition = defaultdict(list)
    for case in cases:
        by_condition[case.condition].append(case)
    conditions = list(by_condition.values())
    blocks: list[Block] = [_rates(view), _needed(view, conditions), _errors(view, conditions)]
    judged = [trial.verdicts for trial in view.trials.all if trial.verdicts]
    counts = {
        "trial_verdicts.shortened": sum(each.shortened for each in judged),
        "trial_verdicts.rounded": sum(each.rounded for each in judged),
    }
    notes = (words(key, count=n, total=len(view.trials.all)) for key, n in counts.items() if n)
    guide = words.sentences(words("trial_verdicts.guide"), *notes)
    return Section(blocks, guide, words("trial_verdicts.title"))


def tables(view: ExperimentView) -> CsvTables:
    conditions = view.experiment.conditions
    return {
        "trial_verdicts": (
            conditions[case.condition]
            | {"seed": case.seed, "feature": case.said.feature, "role": case.role}
            | case.said.model_dump()
            | {"margin": case.margin}
            for case in _cases(view)
        ),
        "verdict_rates": (
            conditions[condition]
            | {"role": role, "verdict": verdict, "count": counts[verdict], "total": counts.total()}
            | {"rate": counts[verdict] / counts.total()}
            for (condition, role), counts in _counts(view).items()
            for verdict in VERDICTS
        ),
    }


def findings(view: ExperimentView) -> Findings:
    if not view.trials.has_verdicts:
        return {}
    words, cases = view.words, list(_cases(view))
    real = [case.said.verdict == "needed" for case in cases if case.role == "signal"]
    false = _null_needed(cases)
    return {
        7: words.sentences(
            words("trial_verdicts.real", count=sum(real), total=len(real)) if real else None,
            words("trial_verdicts.null", count=sum(false), total=len(false)) if false else None,
        )
    }


def _cases(view: ExperimentView) -> Iterator[_Case]:
    for trial in view.trials.all:
        if judged := trial.verdicts:
            for truth, said in zip(trial.features, judged.features, strict=True):
                yield _Case(trial.condition, trial.seed, truth.role, judged.margin, said)


def _counts(view: ExperimentView) -> dict[tuple[int, Role], Counter[Verdict]]:
    counts: dict[tuple[int, Role], Counter[Verdict]] = defaultdict(Counter)
    for case in sorted(_cases(view), key=lambda case: (case.condition, ROLES.index(case.role))):
        counts[case.condition, case.role][case.said.verdict] += 1
    return counts


def _null_needed(cases: Iterable[_Case]) -> list[bool]:
    """For each trial with a feature that contributes nothing, whether any such was needed."""
    trials: dict[tuple[int, int], bool] = defaultdict(bool)
    for case in cases:
        if case.role != "signal":
            trials[case.condition, case.seed] |= case.said.verdict == "needed"
    return list(trials.values())


def _rates(view: ExperimentView) -> TableBlock:
    words, counts = view.words, _counts(view)
    kinds = [words(f"trial_verdicts.role.{role}") for _, role in counts]
    columns = [
        *condition_columns(view, [condition for condition, _ in counts]),
        TableColumn(words("trial_verdicts.kind"), kinds),
        NumberColumn(words("trial_verdicts.cases"), [f"{c.total():,}" for c in counts.values()]),
    ]
    for verdict in VERDICTS:
        if any(count[verdict] for count in counts.values()) or verdict == "needed":
            cells = [percent(count[verdict] / count.total()) for count in counts.values()]
            columns.append(NumberColumn(words(f"verdict.{verdict}"), cells))
    return TableBlock(words("trial_verdicts.rates"), columns, pdf_rows=PDF_ROWS)


def _needed(view: ExperimentView, conditions: list[list[_Case]]) -> TableBlock:
    columns = []
    for name in view.trials.with_role("signal")[:MOST_TRACKED]:
        needed = (
            [case.said.verdict == "needed" for case in cases if case.said.feature == name]
            for cases in conditions
        )
        columns.append(NumberColumn(name, [_of(view, outcomes) for outcomes in needed]))
    false = [_of(view, _null_needed(cases)) for cases in conditions]
    columns.append(NumberColumn(view.words("trial_verdicts.any_null"), false))
    return condition_table(view, view.words("trial_verdicts.needed"), columns)


def _errors(view: ExperimentView, conditions: list[list[_Case]]) -> TableBlock:
    words, dismissed, missed = view.words, [], []
    for cases in conditions:
        worth = _mean_losses(cases)
        margin = fmean([case.margin for case in cases if case.margin is not None] or [0])
        large = {name for name, loss in worth.items() if loss >= CLEARLY_WORTH * margin}
        real = [case.said for case in cases if case.role == "signal" and case.said.feature in large]
        dismissed.append(_of(view, [said.verdict == "replaceable" for said in real]))
        limits = [(case.said.high, case.said.feature) for case in cases]
        missed.append(_of(view, [high < worth[name] for high, name in limits if high is not None]))
    columns = [
        NumberColumn(words("trial_verdicts.dismissed", margins=CLEARLY_WORTH), dismissed),
        NumberColumn(words("trial_verdicts.missed"), missed),
    ]
    table = condition_table(view, words("trial_verdicts.errors"), columns)
    table.html_only = True
    return table


def _mean_losses(cases: list[_Case]) -> dict[str, float]:
    losses = defaultdict(list)
    for case in cases:
        if case.said.loss is not None:
            losses[case.said.feature].append(case.said.loss)
    return {name: fmean(values) for name, values in losses.items()}


def _of(view: ExperimentView, outcomes: list[bool]) -> str:
    return view.words("of", count=sum(outcomes), total=len(outcomes)) if outcomes else ABSENT
