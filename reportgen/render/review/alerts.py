"""The warnings of page one: the gravest first, each with the section that holds its evidence."""

from reportgen.record.common import Check
from reportgen.render.messages import message_of, title_of
from reportgen.render.questions import Answer
from reportgen.render.shared.view import View

# These make other numbers untrustworthy, or the model unfit for use. The rest keep their order.
_GRAVEST = (
    "additivity",
    "target_leak",
    "perfect_score",
    "beyond_thresholds",
    "weak_model",
    "miscalibrated",
    "unexpected_direction",
    "train_overlap",
    "shared_groups",
    "proxy",
    "weak_segment",
)
_EVIDENCE = {
    "weak_model": "performance",
    "overfit": "performance",
    "perfect_score": "performance",
    "miscalibrated": "performance",
    "unexpected_direction": "effects",
    "modes_disagree": "modes",
    "refit_mismatch": "verdicts",
    "feature_drift": "drift",
    "weak_segment": "segments",
    "proxy": "segments",
}


def warnings(view: View, most_checks: int, most_of_each: int) -> list[Answer]:
    by_code: dict[str, list[Check]] = {code: [] for code in _GRAVEST}
    for check in view.record.warnings:
        by_code.setdefault(check.code, []).append(check)
    groups = [alike for alike in by_code.values() if alike]
    shown = most_checks + (len(groups) == most_checks + 1)
    answers = [answer for alike in groups[:shown] for answer in _told(view, alike, most_of_each)]
    if titles := [title_of(alike[0], view.words) for alike in groups[shown:]]:
        answers.append(Answer(view.words("front.more_warnings", checks=titles), ("checks",)))
    return answers


def _told(view: View, alike: list[Check], most: int) -> list[Answer]:
    words, code = view.words, alike[0].code
    texts = [message_of(check, words) for check in alike[:most]]
    if rest := alike[most:]:
        named = {check.feature for check in alike[:most]}
        others = list({c.feature: None for c in rest if c.feature and c.feature not in named})
        more = words("front.alike", count=len(rest))
        more = words("front.alike_named", features=others) if others else more
        texts[-1] = words.sentences(texts[-1], more)
    return [Answer(text, (_EVIDENCE.get(code, "checks"), "checks")) for text in texts]
