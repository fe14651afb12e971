"""The subject with each set of dummies as the one column that it stands for."""

from dataclasses import replace

from reportgen.config.schema import Config
from reportgen.errors import ConfigError, suggestion
from reportgen.inputs.dummies import find_dummies
from reportgen.inputs.names import name_key
from reportgen.models.dummies import Dummies, DummiesModel
from reportgen.rows import Rows
from reportgen.studies.review.subject import Subject


def with_dummies_joined(config: Config, subject: Subject) -> Subject:
    if not (sets := _to_join(config, subject)):
        return subject
    model = DummiesModel(subject.model, sets)

    def joined(rows: Rows) -> Rows:
        return replace(rows, frame=model.joined(rows.frame))

    places = {column.name: at for at, column in enumerate(model.columns)}
    named = {
        key: each
        if each.feature is None
        else replace(each, feature=places[subject.features[each.feature]])
        for key, each in subject.named.items()
    }
    return replace(
        subject,
        model=model,
        held_out=joined(subject.held_out),
        train=subject.train and joined(subject.train),
        others=subject.others and joined(subject.others),
        date=named.get(config.data.date or ""),
        named=named,
        used=subject.used | {"data.dummies": [each.name for each in sets]},
    )


def _to_join(config: Config, subject: Subject) -> list[Dummies]:
    """A set stays apart if the config says so, or speaks of one of its dummies."""
    apart = config.data.separate_dummies
    if apart is True:
        return []
    sides = filter(None, (subject.held_out, subject.train, subject.others))
    sets, features = find_dummies([rows.frame for rows in sides]), subject.features
    for name in apart or ():
        if not any(name_key(f).startswith(name_key(name.rstrip("*"))) for f in features):
            raise ConfigError(
                f"data.separate_dummies lists {name!r}, and no feature's name starts so."
                + (suggestion(name, [each.name for each in sets]) or " Remove it.")
            )
    members = (member for group in config.groups.named.values() for member in group)
    spoken = {*(apart or ()), *members, *config.expect, *config.report.labels, *subject.named}
    keys = set(map(name_key, spoken))
    single = {at for at, feature in enumerate(features) if name_key(feature) in keys}
    separate = set(map(name_key, apart or ()))
    return [s for s in sets if single.isdisjoint(s.columns) and name_key(s.name) not in separate]
