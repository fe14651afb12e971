"""The experiment that `reportgen init` proposes for a model and its data, as a config's tables."""

from dataclasses import dataclass
from typing import Any

from reportgen.config.file import make_config
from reportgen.config.schema import Config
from reportgen.inputs.names import match_names
from reportgen.rows import Rows
from reportgen.studies.experiment.imitation import (
    by_importance,
    imitate,
    model_score,
    outcome_of,
    planted_task,
)
from reportgen.studies.experiment.learner import Learner, learner_like
from reportgen.studies.experiment.population import Population, read_population
from reportgen.studies.experiment.settings import UNBOOSTED
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.subject.building import subject_from_files

_LARGE_LEAF = 20


@dataclass(frozen=True)
class Proposal:
    subject: Subject
    score: float  # the model's, which the noise is matched to
    formula: list[str]  # its lines
    noise: float | None
    features: list[str]  # empty if they are the file's columns as they stand
    categorical: list[str]
    learner: Learner
    axis: tuple[str, list[Any]]


def propose(review: Config, *, trust_pickle: bool) -> Proposal:
    """Trials draw from the training rows if there are any, since the model was sized for those."""
    subject = subject_from_files(review, trust_pickle=trust_pickle)
    task, known = planted_task(subject), subject.known
    categorical, population = _population(review, subject)
    found = match_names(population.table, subject.features)
    names = [None if index is None else population.table.names[index] for index in found]
    usable = {c: name for c, name in enumerate(names) if name and name in population.frame}
    features = list(usable.values())
    learner = learner_like(subject.model, task, same_columns=len(usable) == len(names))
    rows = Rows(population.frame.take(known.places - 1)[features], outcome_of(subject, known))
    order = [usable[column] for column in by_importance(subject) if column in usable]
    score = model_score(subject)
    imitation = imitate(rows, order, task, learner, score, population.gate)
    is_whole = features == [name for name in population.table.names if name != subject.target_name]
    return Proposal(
        subject,
        score,
        imitation.lines,
        imitation.noise,
        [] if is_whole else features,
        categorical,
        learner,
        _simpler(learner),
    )


def _population(review: Config, subject: Subject) -> tuple[list[str], Population]:
    """The model's columns, and those that it takes as labels though they do not read as such."""
    given = review.data.train or review.data.path or ""
    data = review.data.model_dump(include={"target", "encoding"})

    def read(categorical: list[str]) -> Population:
        config = make_config(
            {"data": data | {"categorical": categorical}}, folder=review.locate(".")
        )
        return read_population(config, given, subject.features, subject.features)

    population = read([])
    labelled = [c.name for c in subject.model.columns if c.kind in ("category", "code")]
    found = (index for index in match_names(population.table, labelled) if index is not None)
    names = (population.table.names[index] for index in found)
    categorical = [name for name in names if name not in population.frame.select_dtypes("category")]
    return categorical, read(categorical) if categorical else population


def _simpler(learner: Learner) -> tuple[str, list[Any]]:
    """An axis from the model as it is to one with less room to fit noise."""
    if learner.library in UNBOOSTED:
        leaf = learner.params.get("min_samples_leaf", 1)
        larger = max(4 * leaf, _LARGE_LEAF) if isinstance(leaf, int) else min(4 * leaf, 0.49)
        return "model.params.min_samples_leaf", [leaf, larger]
    rounds = learner.params["n_estimators"]
    return "model.params.n_estimators", [rounds, rounds // 2 or 2]
