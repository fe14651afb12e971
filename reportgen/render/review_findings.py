"""A review's findings. Each sentence is chosen, and filled in, from the evidence."""

from reportgen.record.review import Evidence
from reportgen.render.views import ReviewView

MOST_FINDINGS = 5


def findings(view: ReviewView) -> list[str]:
    found = [attributed(view), needed(view), replaceable(view), relied_on(view)]
    found += [without_evidence(view), modes(view), stability(view)]
    return list(filter(None, found))[:MOST_FINDINGS]


def attributed(view: ReviewView) -> str:
    leaders = [item.name for item in view.review.evidence[:3] if view.share(item.name) > 0]
    if not leaders:
        return view.words("finding.nothing_used")
    shares = [
        view.words("finding.with_share", feature=name, share=view.share(name)) for name in leaders
    ]
    key = "finding.attributed" if view.modes else "finding.shuffled"
    return view.words(key, shares=shares, method=view.inline_method(view.lead_method))


def needed(view: ReviewView) -> str | None:
    words, evidence = view.words, view.review.evidence
    if not any(item.refit for item in evidence):
        return None
    sentences = [words("finding.none_needed")]
    if ranked := _needed_by_loss(evidence):
        names = [item.name for item, _ in ranked]
        facts = {"first": names[0], "metric": view.verdict_metric, "loss": view.loss(ranked[0][1])}
        sentences = [words("finding.needed", count=len(names), features=names, **facts)]
    # The group that most needs pointing out is one whose members each look dispensable.
    single = {item.name for item, _ in ranked}
    for group, loss in _needed_by_loss(view.review.groups):
        if single.isdisjoint(group.members):
            facts = {"metric": view.verdict_metric, "loss": view.loss(loss)}
            sentences.append(words("finding.needed_group", features=group.members, **facts))
            break
    return words.sentences(*sentences)


def _needed_by_loss(evidence: list[Evidence]) -> list[tuple[Evidence, float]]:
    found = [
        (item, item.refit.value) for item in evidence if item.refit and item.verdict == "needed"
    ]
    return sorted(found, key=lambda pair: -pair[1])


def replaceable(view: ReviewView) -> str | None:
    found = [(e, e.refit) for e in view.review.evidence if e.refit and e.verdict == "replaceable"]
    if not found:
        return None
    words, names = view.words, [item.name for item, _ in found]
    first, refit = max(found, key=lambda pair: pair[0].shuffle.value)
    improved, sequel = refit.high < 0, None
    if first.stand_ins:
        sequel = words("finding.stand_ins", features=first.stand_ins)
    elif refit.detectable and not improved:
        sequel = words("finding.no_stand_ins", loss=_missable(view, refit.detectable))
    return words.sentences(
        words("finding.replaceable", count=len(names), features=names),
        words(
            "finding.better_without" if improved else "finding.replaceable_example",
            feature=first.name,
            metric=view.verdict_metric,
            shuffled=view.loss(first.shuffle.value),
            refitted=view.loss(-refit.value if improved else refit.value),
        ),
        sequel,
        words("finding.not_together") if len(names) > 1 else None,
    )


def _missable(view: ReviewView, detectable: float) -> str:
    """On a handful of rows, the bound can exceed all the AUC that there is to lose."""
    return view.loss(min(detectable, 1) if view.review.verdict_metric == "auc" else detectable)


def relied_on(view: ReviewView) -> str | None:
    names = view.with_verdict("relied_on")
    if names:
        return view.words("finding.relied_on", count=len(names), features=names)
    return None if view.with_verdict("needed", "replaceable") else view.words("finding.none_relied")


def without_evidence(view: ReviewView) -> str | None:
    items = [item for item in view.review.evidence if item.verdict == "no_evidence"]
    unused = view.with_verdict("unused")
    words, sentences = view.words, []
    if items:
        sentences.append(
            words(
                "finding.no_evidence" if view.modes else "finding.no_evidence_without_shap",
                count=len(items),
                share=sum(view.share(item.name) for item in items),
                metric=view.verdict_metric,
                detectable=_missable(view, max(item.shuffle.detectable for item in items)),
            )
        )
        hidden = [
            group.members
            for group in view.review.groups
            if group.verdict not in ("no_evidence", "unused")
            and set(group.members) <= {*unused, *(item.name for item in items)}
        ]
        if hidden:
            sentences.append(words("finding.hidden_group", features=hidden[0]))
    if unused:
        sentences.append(words("finding.unused", features=unused))
    return words.sentences(*sentences)


def modes(view: ReviewView) -> str | None:
    gap = view.review.mode_gap
    if not gap or not view.share(view.review.evidence[0].name):
        return None
    path, interventional = (
        min(view.importance[mode].values(), key=lambda item: item.rank).feature
        for mode in view.modes
    )
    return view.words(
        "finding.modes_agree" if path == interventional else "finding.modes_differ",
        path=path,
        interventional=interventional,
        gap=100 * gap.share_gap,
        feature=gap.feature,
    )


def stability(view: ReviewView) -> str | None:
    if not view.review.stability:
        return None
    top = max(view.review.stability.features, key=lambda item: item.first)
    if not top.first:
        return None
    return view.words(
        "finding.stability",
        feature=top.feature,
        first=top.first,
        refits=view.review.stability.refits,
        low=top.low_share,
        high=top.high_share,
    )
