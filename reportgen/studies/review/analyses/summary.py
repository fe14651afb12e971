"""The model and the data, as the record describes them."""

import numpy as np

from reportgen.record.privacy import Gate
from reportgen.record.review import ClassThreshold, ColumnSummary, DataSummary, ModelSummary
from reportgen.studies.review.profile import Profile
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.workload import Workload


def model_summary(subject: Subject) -> ModelSummary:
    model, size = subject.model, Workload.of(subject.model)
    return ModelSummary(
        origin=subject.origin,
        package=model.package,
        estimator=model.estimator,
        objective=model.objective,
        task=model.task,
        unit=model.unit,
        cover=model.cover,
        trees=size.trees if size.leaves else None,
        leaves=size.leaves,
        rounds=model.rounds,
        rounds_stored=model.rounds_stored,
        params=model.params,
        wrappers=[*model.wrappers],
        is_linked=model.is_linked,
        threshold=_threshold(subject),
    )


def _threshold(subject: Subject) -> ClassThreshold | None:
    """Rounded, since a tuned one may be a training row's own probability."""
    if (own := subject.model.threshold) is None:
        return None
    return ClassThreshold(label=subject.classes[own.index], probability=round(own.value, 3))


def data_summary(subject: Subject, weight: str | None, gate: Gate) -> DataSummary:
    groups = subject.held_out.groups
    weighted = subject.held_out.weights is not None
    return DataSummary(
        target=subject.target_name,
        held_out_rows=len(subject.held_out),
        training_rows=None if subject.train is None else len(subject.train),
        rows_without_target=subject.rows_without_target,
        weight=(weight or "weights") if weighted else None,
        group=subject.group_column,
        groups=None if groups is None else len(np.unique(groups)),
        order=subject.order_column,
        classes=subject.classes,
        positive_class=None if subject.positive is None else subject.classes[subject.positive],
        ignored_columns=subject.ignored_columns,
        columns=[
            _column_summary(column.name, Profile.of(subject.held_out, column, gate))
            for column in subject.model.columns
        ],
    )


def _column_summary(feature: str, profile: Profile) -> ColumnSummary:
    present = profile.values.dropna()
    return ColumnSummary(
        feature=feature,
        kind="category" if profile.is_label else "number",
        missing=1 - len(present) / len(profile.values),
        # Sorting is several times faster than hashing a million distinct numbers.
        distinct=present.nunique() if profile.is_label else len(np.unique(present.to_numpy())),
        quartiles=profile.quartiles(),
        commonest=next(iter(profile.common.values()), None) if profile.is_label else None,
    )
