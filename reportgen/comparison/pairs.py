"""Finding which results of two records belong together."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from statistics import fmean
from typing import Literal

from pydantic import JsonValue

from reportgen.comparison.movements import Counterparts, Results
from reportgen.errors import RecordError
from reportgen.record.changes import Movement
from reportgen.record.common import Importance, Setting
from reportgen.record.experiment import Experiment
from reportgen.record.outcomes import FurtherScore
from reportgen.record.review import Evidence, Review, Score
from reportgen.record.schema import Document

BySeed = dict[int, Results]


def pair_results(old: Document, new: Document) -> tuple[list[Counterparts], list[Movement]]:
    """The pairs, and what has no counterpart. Raises RecordError, with a clause, if none has."""
    unpaired: list[Movement] = []
    if isinstance(old.study, Review) and isinstance(new.study, Review):
        pairs = [_pair_reviews(old.study, new.study)]
    elif isinstance(old.study, Experiment) and isinstance(new.study, Experiment):
        axes = list(dict.fromkeys([*old.study.axes, *new.study.axes]))
        pairs, unpaired = _pair_conditions(
            _by_condition(old.study, old.settings, axes),
            _by_condition(new.study, new.settings, axes),
        )
    else:
        raise RecordError("one is an experiment and the other a review")

    sides = [pair.old for pair in pairs], [pair.new for pair in pairs]
    methods = [{method for results in side for method in results.shares} for side in sides]
    features = [
        {feature for results in side for shares in results.shares.values() for feature in shares}
        for side in sides
    ]
    if not any(any(pair.shares()) for pair in pairs):
        lacking = "method" if features[0] & features[1] else "feature"
        raise RecordError(f"they have no {lacking} in common")
    return pairs, [*unpaired, *_one_sided("method", *methods), *_one_sided("feature", *features)]


def _one_sided(
    kind: Literal["feature", "method", "condition"], old: Collection[str], new: Collection[str]
) -> Iterator[Movement]:
    """A result that is gone can no longer be confirmed. One that is added contradicts nothing."""
    for name in sorted({*old} - {*new}):
        yield Movement(kind=kind, subject=name, old=True, new=None, counts=True)
    for name in sorted({*new} - {*old}):
        yield Movement(kind=kind, subject=name, old=None, new=True, counts=kind == "feature")


def _results(importance: Iterable[Importance], scores: dict[str, float]) -> Results:
    results = Results({}, {}, scores)
    for row in importance:
        results.shares.setdefault(row.method, {})[row.feature] = row.share
        results.ranks.setdefault(row.method, {})[row.feature] = row.rank
    return results


def scores_of(review: Review, among: Iterable[Review]) -> list[Score | FurtherScore]:
    """Deviances of two families are not one score, and are left out."""
    powers = {each.outcomes.deviance_power for each in among if each.outcomes}
    further = review.outcomes.scores if review.outcomes and len(powers) == 1 else []
    return [*review.scores, *further]


def evidence_of(review: Review) -> dict[str, Evidence]:
    """A group goes by its members, since its name may only say where it came in the list."""
    items = [*review.evidence, *review.groups] if review.has_target else []
    return {" + ".join(sorted(item.members)) or item.name: item for item in items}


def _pair_reviews(old: Review, new: Review) -> Counterparts:
    if old.model.task != new.model.task:
        raise RecordError(f"one reviews a {old.model.task} model, the other a {new.model.task} one")
    before, after = (
        _results(
            review.importance,
            {score.metric: score.held_out for score in scores_of(review, (old, new))},
        )
        for review in (old, new)
    )
    if not (old.has_target and new.has_target):  # one of them has no verdicts
        return Counterparts(before, after)
    # A feature in one record only is reported as that, not in its own or its group's verdict too.
    common = evidence_of(old).keys() & evidence_of(new).keys()
    same_features = {item.name for item in old.evidence} == {item.name for item in new.evidence}
    rules_differ = old.verdict_rule != new.verdict_rule
    for results, review in ((before, old), (after, new)):
        verdicts: dict[str, str] = {
            name: item.verdict
            for name, item in evidence_of(review).items()
            if same_features or name in common
        }
        # Under two rules, the one word makes two claims.
        claims = {"replaceable": f"replaceable_by_{review.verdict_rule}"} if rules_differ else {}
        results.verdicts = {name: claims.get(said, said) for name, said in verdicts.items()}
    return Counterparts(before, after)


def _by_condition(study: Experiment, settings: list[Setting], axes: list[str]) -> dict[str, BySeed]:
    """An axis that only the other record has takes the one value that this record used."""
    used = {setting.key: setting.used for setting in settings}
    fixed = {axis: used.get(f"experiment.params.{axis}", used.get(axis)) for axis in axes}
    labels = {index: _label(fixed | values) for index, values in enumerate(study.conditions)}
    found: dict[str, BySeed] = defaultdict(dict)
    for trial in study.trials:
        if trial.condition not in labels:
            raise RecordError("one is damaged, with a trial that belongs to no condition")
        scores: dict[str, float] = {study.metric: trial.held_out_score}
        found[labels[trial.condition]][trial.seed] = _results(trial.importance, scores)
    return found


def _label(condition: dict[str, JsonValue]) -> str:
    def text(value: JsonValue) -> str:
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # 0 and 0.0 are the same condition
        return value if isinstance(value, str) else json.dumps(value, sort_keys=True)

    return ", ".join(f"{axis}={text(value)}" for axis, value in condition.items())


def _pair_conditions(
    old: dict[str, BySeed], new: dict[str, BySeed]
) -> tuple[list[Counterparts], list[Movement]]:
    if len(old) == len(new) == 1 and old.keys() != new.keys():
        # A grid of one condition is only a setting, and that setting changed.
        return _pair_seeds("", *old.values(), *new.values()), []
    pairs = [
        pair for label in new if label in old for pair in _pair_seeds(label, old[label], new[label])
    ]
    if not pairs:
        raise RecordError("their grids have no condition in common")
    return pairs, list(_one_sided("condition", old, new))


def _pair_seeds(label: str, old: BySeed, new: BySeed) -> list[Counterparts]:
    prefix = f"{label}, " if label else ""
    pairs = [
        Counterparts(old[seed], new[seed], f"{prefix}seed={seed}") for seed in new if seed in old
    ]
    if old.keys() != new.keys():
        # The report states means, and other seeds move them even if every common trial holds.
        pairs.append(Counterparts(_mean(old), _mean(new), label or None, is_charted=not pairs))
    return pairs


def _mean(by_seed: BySeed) -> Results:
    trials = list(by_seed.values())
    scores = {metric: fmean(t.scores[metric] for t in trials) for metric in trials[0].scores}
    mean = Results({}, {}, scores)
    for method, features in trials[0].shares.items():
        shares = {f: fmean(t.shares.get(method, {}).get(f, 0) for t in trials) for f in features}
        descending = sorted(shares.values(), reverse=True)
        mean.shares[method] = shares
        mean.ranks[method] = {f: descending.index(share) + 1 for f, share in shares.items()}
    return mean
