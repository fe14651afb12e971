"""An experiment's findings. Each sentence is chosen, and filled in, from the trials."""

from collections import Counter

import numpy as np

from reportgen.record.experiment import TrialStage
from reportgen.render.numbers import percent
from reportgen.render.trials import Floats, best_stage, closest_stage
from reportgen.render.values import written
from reportgen.render.views import ExperimentView, Tracked
from reportgen.terms import Method

MOST_FINDINGS = 5
# Below this, a share of the importance rounds to nothing in the sentence that would state it.
VISIBLE_SHARE = 0.005


def findings(view: ExperimentView) -> list[str]:
    found = [leader(view), stages(view), mode_gap(view), noise(view), proxy(view)]
    found += [against_truth(view), strongest_axis(view)]
    if not view.noise or not view.trials.with_role("proxy") or len(view.experiment.axes) > 1:
        # With no proxy to follow along one axis, the effect of the axes is the news.
        found.insert(2, found.pop())
    return list(filter(None, found))[:MOST_FINDINGS]


def leader(view: ExperimentView) -> str:
    trials, words = view.trials, view.words
    firsts = Counter(name for names in trials.leaders.values() for name in names)
    total = firsts.total()
    named = [(name, count) for name, count in firsts.most_common() if name is not None]
    if not named:
        return words("finding.no_leader", total=total)
    name, count = named[0]
    sentences = [words("finding.leader", feature=name, count=count, total=total)]
    if len(named) > 1:
        rival, wins = named[1]
        under = [view.inline_method(m) for m, names in trials.leaders.items() if rival in names]
        key = "runner_up_under" if 2 * len(under) <= len(trials.leaders) else "runner_up"
        sentences.append(words(f"finding.{key}", feature=rival, count=wins, methods=under))
    if idle := [name for name, _ in named if not np.nanmax(trials.share(None, [name]))]:
        sentences.append(words("finding.false_leader", features=idle))
    if trials.has_both_modes:
        sentences.append(order_by_mode(view))
    return words.sentences(*sentences)


def order_by_mode(view: ExperimentView) -> str:
    trials = view.trials
    leaders = zip(*(trials.leaders[mode] for mode in view.modes), strict=True)
    changed = sum(path != interventional for path, interventional in leaders)
    reordered = int(trials.modes_order_differs(trials.with_role("signal", "proxy")).sum())
    key = "changed_leader" if changed else "changed_order" if reordered else "kept_order"
    return view.words(f"finding.{key}", count=changed or reordered, trials=len(trials.all))


def mode_gap(view: ExperimentView) -> str | None:
    """Of the proxy that differs most, since the mode is supposed to matter there."""
    trials = view.trials
    if not trials.has_both_modes:
        return None
    sizes = {name: trials.gap([name]).by_condition.size for name in trials.roles}
    overall = max(sizes, key=sizes.__getitem__)
    feature = max(trials.with_role("proxy"), key=sizes.__getitem__, default=overall)
    gap = trials.gap([feature])
    return view.words.sentences(
        view.words(
            "finding.mode_gap",
            feature=feature,
            mean=gap.by_condition.size,
            at=view.at_condition(gap.by_condition.where),
            single=gap.by_trial.size,
            trial=view.trial(gap.by_trial.where),
            higher=gap.interventional_higher,
            trials=gap.trials,
        ),
        view.words("finding.largest_gap", feature=overall, mean=sizes[overall])
        if overall != feature
        else None,
    )


def noise(view: ExperimentView) -> str | None:
    if not view.noise:
        return None
    words = view.words
    clauses = []
    for key, methods in families(view).items():
        means = condition_means(view, view.noise, methods)
        clauses.append(words(f"finding.under.{key}", share=percent_range(view, means)))
    return words("finding.noise", features=view.noise.features, clauses=clauses)


def proxy(view: ExperimentView) -> str | None:
    trials, words, method = view.trials, view.words, view.experiment.methods[0]
    proxies = trials.with_role("proxy")
    if not proxies:
        return None
    name = max(proxies, key=lambda name: np.nanmean(trials.share(method, [name])))
    clauses = [
        words(
            f"finding.under.{key}",
            share=percent_range(view, condition_means(view, Tracked(name, [name]), methods)),
        )
        for key, methods in families(view).items()
    ]
    sentence = words("finding.proxy", feature=name, clauses=clauses)
    if len(view.experiment.conditions) < 2:
        return sentence
    means = trials.by_condition(trials.share(method, [name]))
    highest = view.condition(int(np.nanargmax(means)))
    return words.sentences(
        sentence, words("finding.proxy_peak", method=view.method(method), place=highest)
    )


def against_truth(view: ExperimentView) -> str:
    """Ranks compare across methods. Shares do not: only SHAP is on the truth's scale."""
    words, trials, methods = view.words, view.trials, view.experiment.methods
    wrong = {method: int(trials.truth_score(method, "rank_errors").sum()) for method in methods}
    pairs = int(trials.truth_score(methods[0], "rank_pairs").sum())

    def clauses(values: dict[Method, str]) -> list[str]:
        return [
            words("finding.under.method", share=value, method=view.inline_method(method))
            for method, value in values.items()
        ]

    misplaced: dict[Method, str] = {
        mode: percent(trials.truth_score(mode, "share_error").mean()) for mode in view.modes
    }
    counts = clauses({method: f"{count:,}" for method, count in wrong.items()})
    key = "finding.rank_errors" if any(wrong.values()) else "finding.no_rank_errors"
    return words.sentences(
        words("finding.share_error", clauses=clauses(misplaced)) if misplaced else None,
        words(key, pairs=pairs, clauses=counts),
    )


def telling_error(view: ExperimentView) -> str:
    """The error against the truth that the grid moves by the larger factor."""

    def factor(name: str) -> float:
        means = view.trials.by_condition(view.trials.truth_score(view.lead_method, name))
        return float(means.max() / max(means.min(), VISIBLE_SHARE))

    return max(view.error_names, key=factor)


def strongest_axis(view: ExperimentView) -> str | None:
    """The axis along which the distance from the truth moves most."""
    words, trials, method = view.words, view.trials, view.lead_method

    def by_level(axis: str, name: str) -> Floats:
        positions = trials.levels(axis)[1]
        return np.bincount(positions, trials.truth_score(method, name)) / np.bincount(positions)

    axes = [axis for axis in view.experiment.axes if len(trials.levels(axis)[0]) > 1]
    if not axes:
        return None
    moving = [
        name
        for name in (telling_error(view), *view.error_names)
        if any(np.ptp(by_level(axis, name)) >= VISIBLE_SHARE for axis in axes)
    ]
    if not moving:
        return words("finding.no_axis", axes=list(map(view.axis, axes)))
    axis = max(axes, key=lambda axis: np.ptp(by_level(axis, moving[0])))
    means, levels = by_level(axis, moving[0]), trials.levels(axis)[0]
    best, worst = int(means.argmin()), int(means.argmax())
    moves = [
        words(
            f"finding.moves.{name}",
            start=by_level(axis, name)[best],
            end=by_level(axis, name)[worst],
        )
        for name in view.error_names
    ]
    return words(
        "finding.axis" if len(axes) > 1 else "finding.only_axis",
        axis=view.axis(axis),
        method=view.inline_method(method),
        best=written(levels[best]),
        worst=written(levels[worst]),
        moves=moves,
    )


def stages(view: ExperimentView) -> str | None:
    staged = [trial for trial in view.trials.all if trial.stages]
    if not staged:
        return None
    best, closest = list(map(best_stage, staged)), list(map(closest_stage, staged))
    last = [trial.stages[-1] for trial in staged]

    def mean(checkpoints: list[TrialStage], name: str) -> float:
        return float(np.mean([getattr(stage.truth, name) for stage in checkpoints]))

    held = {"at_best": mean(best, "misattribution"), "at_last": mean(last, "misattribution")}
    if any(stage.truth.row_error is None for stage in last):
        return view.words("finding.stage_shares", **held)
    return view.words(
        "finding.stages",
        **held,
        error_best=mean(best, "row_error"),
        error_last=mean(last, "row_error"),
        error_closest=mean(closest, "row_error"),
        before=sum(low.round < top.round for low, top in zip(closest, best, strict=True)),
        trials=len(staged),
    )


def families(view: ExperimentView) -> dict[str, list[Method]]:
    """The methods, with the two modes of SHAP as one."""
    grouped: dict[str, list[Method]] = {}
    for method in view.experiment.methods:
        grouped.setdefault("shap" if method in view.modes else method, []).append(method)
    return grouped


def condition_means(view: ExperimentView, tracked: Tracked, methods: list[Method]) -> Floats:
    shares = (view.trials.share(method, tracked.features) for method in methods)
    return np.concatenate([view.trials.by_condition(share) for share in shares])


def percent_range(view: ExperimentView, shares: Floats, spec: str = "pct") -> str:
    ends = (np.nanmin(shares), np.nanmax(shares))
    low, high = (view.words.format_field(float(end), spec) for end in ends)
    return low if low == high else view.words("range", low=low, high=high)
