"""How often the verdicts are right, on simulated data whose truth is known.

    python benchmarks/verdicts.py [--data-sets 200] [DESIGN ...]

Every verdict comes from the review's own code.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.models.fitting import fit_model
from reportgen.rows import Rows
from reportgen.studies.review.analyses.drops import drop_columns
from reportgen.studies.review.analyses.groups import find_groups
from reportgen.studies.review.analyses.shuffles import shuffle
from reportgen.studies.review.settings import resolve
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.verdicts import judge
from reportgen.tasks.runner import Runner
from reportgen.terms import Library, Task, Verdict

Table = tuple[pd.DataFrame, np.ndarray]  # features, and a continuous outcome
Learner = tuple[Library, dict[str, Any]]


def reference(rng: np.random.Generator, rows: int) -> Table:
    """The reference experiment at rho 0.99, with a weak independent feature `w` added."""
    frame = _normal(rng, rows, ["x1", "x2", "z1", "z2", "z3", "w"])
    frame["x2"] = 0.99 * frame.x1 + np.sqrt(1 - 0.99**2) * frame.x2
    return frame, (3 * frame.x1 + 0.25 * frame.w).to_numpy() + rng.normal(size=rows)


def copies(rng: np.random.Generator, rows: int) -> Table:
    frame = _normal(rng, rows, ["a", "x1", "z1", "z2", "z3"])
    frame["b"] = frame.a
    return frame, (2 * frame.a + frame.x1).to_numpy() + rng.normal(size=rows)


def wide(rng: np.random.Generator, rows: int) -> Table:
    """Twenty noise columns. Cut at 0, about one outcome in twenty is positive."""
    frame = _normal(rng, rows, ["x1", *(f"z{i}" for i in range(1, 21))])
    return frame, frame.x1.to_numpy() - 2.3 + rng.normal(size=rows)


def _normal(rng: np.random.Generator, rows: int, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)


@dataclass(frozen=True)
class Design:
    draw: Callable[[np.random.Generator, int], Table]
    task: Task
    rows: int
    learners: tuple[Learner, ...]  # taken in turn
    dropped: tuple[str, ...]


REFERENCE: Learner = ("lightgbm", {"n_estimators": 300, "learning_rate": 0.05})
SHORTER: Learner = ("lightgbm", {"n_estimators": 50, "learning_rate": 0.1})
SMALL: Learner = ("lightgbm", {"n_estimators": 30, "num_leaves": 8})
SUBSAMPLING: tuple[Learner, ...] = (
    SMALL,
    ("lightgbm", SMALL[1] | {"colsample_bytree": 0.5}),
    ("random_forest", {"n_estimators": 15, "max_features": 1, "max_depth": 5}),
)
DESIGNS = {
    "reference-regression": Design(reference, "regression", 6000, (REFERENCE,), ("x1", "x2", "w")),
    "reference-binary": Design(reference, "binary", 6000, (SHORTER,), ("x1", "x2", "w")),
    "larger-binary": Design(reference, "binary", 30_000, (SHORTER,), ("x1", "x2", "w")),
    "copies-regression": Design(copies, "regression", 1000, SUBSAMPLING, ("a", "b", "a + b")),
    "copies-binary": Design(copies, "binary", 1000, SUBSAMPLING, ("a", "b", "a + b")),
    "wide-regression": Design(wide, "regression", 1000, (SMALL,), ()),
    "wide-binary": Design(wide, "binary", 1000, (SMALL,), ()),
}


def subject_of(design: Design, seed: int) -> Subject:
    frame, outcome = design.draw(np.random.default_rng(seed), design.rows)
    is_binary = design.task == "binary"
    rows = np.arange(design.rows)
    whole = Rows(frame, (outcome > 0).astype(np.intp) if is_binary else outcome, None, rows + 1)
    train, held_out = (whole.take(part) for part in np.split(rows, [design.rows * 7 // 10]))
    library, params = design.learners[seed % len(design.learners)]
    return Subject(
        model=fit_model(library, design.task, train, params=params, seed=seed),
        origin="submitted",
        held_out=held_out,
        train=train,
        target_name="y",
        classes=["0", "1"] if is_binary else [],
        positive=1 if is_binary else None,
        rows_without_target=0,
        ignored_columns=[],
        inputs=[],
        used={},
    )


def verdicts_of(design: Design, seed: int) -> dict[str, Verdict]:
    subject, config = subject_of(design, seed), Config(seed=seed)
    settings, order = resolve(config, subject), list(range(len(subject.features)))
    grouping = find_groups(subject, settings, [], order)
    shuffles = shuffle(subject.model, subject.held_out, grouping, settings, 1)
    drops = drop_columns(subject, settings, grouping, shuffles, Runner())
    features, groups = judge(subject.features, order, grouping, shuffles, drops.by_columns)
    return {evidence.name: evidence.verdict for evidence in features + groups}


def rates(design: Design, data_sets: int) -> dict[str, float]:
    seen: dict[str, list[bool]] = defaultdict(list)
    for seed in range(data_sets):
        found = verdicts_of(design, seed)
        false = [v not in ("no_evidence", "unused") for name, v in found.items() if name[0] == "z"]
        seen["noise features with a finding"] += false
        seen["data sets with any such feature"].append(any(false))
        for name in design.dropped:
            seen[f"{name} needed"].append(found[name] == "needed")
        if "w" in found:
            seen["w needed or replaceable"].append(found["w"] in ("needed", "replaceable"))
        if "a + b" in found:
            seen["a and b both needed"].append(found["a"] == found["b"] == "needed")
    return {name: float(np.mean(outcomes)) for name, outcomes in seen.items()}


@click.command(help=__doc__)
@click.option("--data-sets", default=200, show_default=True)
@click.argument("designs", nargs=-1, type=click.Choice(list(DESIGNS)))
def main(data_sets: int, designs: tuple[str, ...]) -> None:
    for name in designs or DESIGNS:
        click.echo(f"{name}: {data_sets} data sets of {DESIGNS[name].rows:,} rows")
        for measure, rate in rates(DESIGNS[name], data_sets).items():
            click.echo(f"  {measure:<34}{rate:7.1%}")


if __name__ == "__main__":
    main()
